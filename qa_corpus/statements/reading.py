"""Reading a question and its options before they are rewritten.

A question is parted around the phrase that its question word heads ("which of the sailors", "how many ships"). Each
option is classed by the kind of phrase that it is.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from qa_corpus.english.lexicon import BE, DO, PARTICLES, SUBJECT_PRONOUNS, WH_ADVERBS, WH_WORDS, word_set
from qa_corpus.statements.words import (
    Word,
    Words,
    at,
    closing_comma,
    conjugated,
    finite_verb,
    follows_noun_phrase,
    head,
    inner_capitals,
    is_adverb,
    is_infinitive,
    is_plural,
    is_verb_phrase,
    join,
    lowered,
    positive,
    singular,
    skip_adverbs,
    split,
    starts_with_common_word,
    word,
)

# What follows the first question is an aside: "Why or why not?", "(see Act 2)".
_ASIDE = re.compile(r"(?<=\w)\? (?:\([^()]*\)|(?:If so, |And )?[Ww]hy(?: or why not)?\??)$")
# The options give the reason themselves: "Leeds, because she has work there".
_AND_WHY = re.compile(r",? and why\?$")
_WHEN_AND_WHERE = re.compile(r"^(?:when and where|where and when)\b", re.IGNORECASE)
# A blank after a whole question is only the line to write the answer on.
_ANSWER_LINE = re.compile(r" ?\? ?_[_ .]*$")
_STOP_IN_QUOTES = re.compile(r"(?:[?.]|(?<=[”\"]))(?=[”\"]$)")
_GLUED_BLANK = re.compile(r"(?<=[^\W_])(?=__|_(?!\w))|(?:(?<=__)|(?<=\s_)|(?<=^_))(?=[^\W_])")
_QUOTED_BLANK = re.compile(r'(?<! ) ?" _+ "')
_EMPHASIS = re.compile(
    r"\b(?:NOT|[A-Z]+N[’']T|(?<=is )True|(?<=not )True|TRUE|FALSE|WRONG|RIGHT|(?:IN)?CORRECT|EXCEPT|BEST|LEAST|MOST)\b"
)
_WHAT_TIME = re.compile(r"^what time(?= (?:do|does|did|will)\b| (?:is|are|was|were) \w+ \w+ing\b)", re.IGNORECASE)
_SECOND_QUESTION_WORD = re.compile(r"\b(who|whom|what|where|how) (?:or what|or whom?|else)\b", re.IGNORECASE)

_ABBREVIATIONS = ("Jr.", "Sr.", ".m.", ".S.", ".C.", ".D.", "etc.")
_NAME_WORDS = word_set("name names named nickname called")
_EMBEDDERS = word_set("that whether if how why what where who")

_POINTERS = word_set("of the following followings these those one ones them below")
_PEOPLE = word_set("character characters person people man men woman women")
_NEEDED_NOUNS = word_set("""kind kinds type types sort sorts reason reasons excuse explanation advice name title word
    lecture speech lesson role position job argument answer""")
_DESCRIBED_NOUNS = word_set("ancestry army century descent empire ethnicity floor nationality")
_ORDINAL_OR_NATIONAL = re.compile(r"(?:the )?(?:\w+th|\w*(?:first|second|third)|[A-Z]\w+(?:an|ish|ese|ch))")


class Statement(NamedTuple):
    text: str
    rule: str


@dataclass(frozen=True, slots=True)
class Question:
    words: Words
    has_question_mark: bool


@dataclass(frozen=True, slots=True)
class Fronted:
    """ "At dawn, | to | which | port does Ada sail"."""

    lead: Words
    preposition: Words
    asks: str
    rest: Words


class Kind(Enum):
    NOUN = auto()
    ADJECTIVE = auto()
    VERB = auto()
    GERUND = auto()
    INFINITIVE = auto()
    ADVERBIAL = auto()
    EMBEDDED = auto()
    SENTENCE = auto()


@dataclass(frozen=True, slots=True)
class Option:
    words: Words
    kind: Kind
    plural: bool

    @property
    def text(self) -> str:
        return join(self.words)

    @property
    def first(self) -> str:
        return at(self.words, 0).key

    @property
    def is_clause(self) -> bool:
        return self.kind in (Kind.SENTENCE, Kind.EMBEDDED)

    @property
    def complement(self) -> str:
        """The option as it stands after a verb."""
        if self.kind is Kind.VERB and self.words[0].can_be("VB"):
            negation = 2 if self.text.startswith("do not ") else 0
            return join("not to" if negation else "to", self.words[negation:])
        first = at(self.words, 0)
        second = at(self.words, 1)
        may_be_noun = first.is_noun and not (second.can_be("DET", "POSS", "PRON") or second.key in PARTICLES | {"on"})
        if self.kind is Kind.VERB and first.can_be("VBZ") and not first.can_be("AUX") and not may_be_noun:
            return join("to", conjugated(self.words, "VB"))
        return f"that {self.text}" if self.kind is Kind.SENTENCE else self.text


Rewriter = Callable[[Option], Statement]


def read_question(text: str) -> Question:
    text = _ASIDE.sub("?", _ANSWER_LINE.sub("?", " ".join(_GLUED_BLANK.sub(" ", text).split())))
    text = _WHEN_AND_WHERE.sub("where", _AND_WHY.sub("?", text))
    text = _EMPHASIS.sub(lambda match: match[0].lower(), _QUOTED_BLANK.sub(' "_"', text))
    text = _WHAT_TIME.sub("when", _SECOND_QUESTION_WORD.sub(r"\1", text))
    words = split(_STOP_IN_QUOTES.sub("", text).rstrip("?.…: "))
    if starts_with_common_word(words, inner_capitals(words)):
        words = lowered(words)
    words = [word(item.key) if _opens_sentence(words, index) else item for index, item in enumerate(words)]
    return Question(words, text.rstrip('”" ').endswith("?"))


def _opens_sentence(words: Words, index: int) -> bool:
    return words[index].key in WH_WORDS and _follows_break(words, index)


def _follows_break(words: Words, index: int) -> bool:
    previous = at(words, index - 1).text
    return not previous or previous.rstrip('”"').endswith((",", ":", ";", ".", "!", "?"))


def fronted(question: Question) -> Fronted | None:
    words = question.words
    for index, item in enumerate(words):
        if item.key not in WH_WORDS:
            continue
        start = _phrase_start(words, index)
        lead, rest = words[:start], words[index + 1 :]
        if at(rest, 0).key == "," and word(",") in rest[1:]:
            aside_end = rest.index(word(","), 1) + 1
            lead, rest = lead + rest[1:aside_end], rest[aside_end:]
        if rest and _asks(item.key, rest, _follows_break(words, start), question.has_question_mark):
            return Fronted(lead, words[start:index], item.key, rest)
    return None


def _phrase_start(words: Words, index: int) -> int:
    """Where "to whom" or "at the foot of which hill" begins."""
    if not at(words, index - 1).can_be("PREP"):
        return index
    start = next(start for start in range(index - 1, -1, -1) if _follows_break(words, start))
    is_inverted = any(item.key in DO for item in words[index + 1 : index + 5])
    return start if is_inverted and words[start].can_be("PREP") and words[index - 1].key == "of" else index - 1


def _asks(question_word: str, rest: Words, opens_clause: bool, has_question_mark: bool) -> bool:
    """Tells a question from a relative or a leading clause: "when Ada sings, ..."."""
    verb = skip_adverbs(rest, 0)
    inverted = at(rest, verb).can_be("AUX") and at(rest, verb + 1).can_be("DET", "NAME", "PRON", "POSS")
    if not opens_clause:
        return inverted and (question_word not in ("who", "which") or rest[verb].verb == "do") and has_question_mark
    if question_word in WH_ADVERBS - {"how"}:
        return at(rest, verb).can_be("AUX") or any(item.key in ("do", "does", "did") for item in rest[:4])
    asked_later = any(
        item.key == "," and at(rest, index + 1).key in ("what", "how", "why") for index, item in enumerate(rest)
    )
    return (has_question_mark or inverted or not rest[-1].can_be("AUX", "PREP", "PUNCT")) and not asked_later


def read_options(texts: Sequence[str], question: Words, names: Collection[str] = ()) -> list[Option]:
    cased = _in_sentence_case([split(_without_stop(text)) for text in texts], question, names)
    kinds = [_kind(words) for words in cased]
    kinds = [_like_the_others(words, kind, kinds) for words, kind in zip(cased, kinds, strict=True)]
    return [_option(words, kind, question) for words, kind in zip(cased, kinds, strict=True)]


def _in_sentence_case(written: list[Words], question: Words, known: Collection[str]) -> list[Words]:
    names = inner_capitals(question).union(map(str.lower, known), *map(inner_capitals, written))
    common = [lowered(words) for words in written if starts_with_common_word(words, names)]
    among_verbs = any(map(is_verb_phrase, common))
    # Among names, a lone word such as "Sparrow" is one more name.
    capitals = sum(at(words, 0).text.istitle() for words in written) - len(common)
    among_names = 2 * capitals >= len(written) or any(item.key in _NAME_WORDS for item in question)
    return [
        lowered(words)
        if starts_with_common_word(words, names, among_verbs) and not (among_names and _may_be_name(words))
        else words
        for words in written
    ]


def _option(words: Words, kind: Kind, question: Words) -> Option:
    if kind in (Kind.NOUN, Kind.ADJECTIVE) and _lacks_and(words, question):
        comma = max(index for index, item in enumerate(words) if item.key == ",")
        words = [*words[:comma], word("and"), *words[comma + 1 :]]
    return Option(words, kind, kind is Kind.NOUN and is_plural(words))


def _lacks_and(words: Words, question: Words) -> bool:
    """Two items may be a town and its country, or a name and its description, so they need the question's word."""
    starts = [at(words, index + 1) for index, item in enumerate(words) if item.key == ","]
    if not starts or any(item.can_be("CONJ", "WH", "PREP") or item.key == ";" for item in words):
        return False
    if any(not item.text or item.can_be("NUM") or item.key.rstrip(".") in ("jr", "sr", "etc") for item in starts):
        return False
    asked = {item.key for item in question}
    if "respectively" in asked or sum(item.key.startswith("_") for item in question) > 1 or "order" in asked:
        return False
    are_names = not asked.isdisjoint(("who", "whom", "characters")) and starts[0].can_be("NAME")
    is_pair = "two" in asked or (are_names and words[0].can_be("NAME") and words[-1].can_be("NAME"))
    return len(starts) > 1 or is_pair


def _without_stop(text: str) -> str:
    return text if text.endswith(_ABBREVIATIONS) else text.rstrip(". ")


def _may_be_name(words: Words) -> bool:
    return not lowered(words)[0].can_be("PRON", "DET") and (len(words) == 1 or words[0].can_be("POSS"))


def _kind(words: Words) -> Kind:
    first, core = at(words, 0), at(words, skip_adverbs(words, 0))
    if first.key in _EMBEDDERS and len(words) > 2:
        return Kind.EMBEDDED
    if is_infinitive(words, int(first.key == "not")):
        return Kind.INFINITIVE
    if (first.key == "so" and not core.can_be("JJ")) or (core.can_be("PREP", "SUB") and not _is_estimate(words)):
        return Kind.SENTENCE if first.key != "because" and _has_main_clause(words) else Kind.ADVERBIAL
    if first.key in SUBJECT_PRONOUNS and len(words) > 1 and not words[1].can_be("CONJ"):
        return Kind.SENTENCE
    if all(item.can_be("JJ", "RB", "VBN", "CONJ", "PUNCT") and not item.can_be("NUM") for item in words):
        return Kind.VERB if first.can_be("VB") and not first.can_be("JJ") else Kind.ADJECTIVE
    verb = finite_verb(words)
    if (is_verb_phrase(words) and verb != 1) or first.can_be("AUX"):
        return Kind.VERB
    if verb is not None and not (first.can_be("VBG") and not words[verb].can_be("AUX")):
        return Kind.SENTENCE
    if core.can_be("VBG"):
        return Kind.GERUND
    described = core.can_be("JJ", "VBN") and not core.is_noun and at(words, 1).can_be("PREP")
    return Kind.ADJECTIVE if described else Kind.NOUN


def _is_estimate(words: Words) -> bool:
    return words[0].key in ("about", "around", "over", "under") and at(words, 1).can_be("NUM")


def _has_main_clause(words: Words) -> bool:
    comma = next((index for index, item in enumerate(words) if item.key == ","), len(words))
    return finite_verb(words[comma + 1 :]) is not None


def _may_be_verb(words: Words, index: int) -> bool:
    previous = words[index - 1]
    modified = words[index].is_noun and previous.can_be("JJ", "PREP", "POSS") and at(words, index - 2).key == "of"
    return words[index].can_be("VB", "VBZ", "VBD") and not modified and previous.key not in ("of", "a", "an", "the")


def _like_the_others(words: Words, kind: Kind, kinds: list[Kind]) -> Kind:
    """Options are mostly parallel, which settles "Dance" and "The ship sinks"."""
    first, others = at(words, 0), len(kinds) - 1
    if kind in (Kind.NOUN, Kind.ADJECTIVE) and first.can_be("VB", "VBZ", "VBD") and 2 * kinds.count(Kind.VERB) > others:
        return Kind.VERB
    if kind is Kind.SENTENCE and first.can_be("VB") and first.is_surely_verb and kinds.count(Kind.VERB) == others:
        return Kind.VERB
    may_be_sentence = any(_may_be_verb(words, index) for index in range(1, len(words)))
    if kind is Kind.NOUN and may_be_sentence and 2 * kinds.count(Kind.SENTENCE) > others:
        return Kind.SENTENCE
    if kind is Kind.VERB and first.is_noun and kinds.count(Kind.NOUN) == others > 1:
        return Kind.NOUN
    return kind


@dataclass(frozen=True, slots=True)
class QuestionPhrase:
    name: str
    noun: Words
    chooses: bool = False

    @property
    def is_modifier(self) -> bool:
        """Whether the option goes before the noun instead of replacing it."""
        return self.name in ("whose", "how-many")

    @property
    def restricts(self) -> bool:
        return self.chooses or self.name == "which" or self.is_modifier

    def filled(self, option: Option) -> str:
        if self._is_described_by(option):
            return join(option.text, self.noun)
        if not self.is_modifier or not self.noun or any(item.key == head(self.noun).key for item in option.words):
            return option.text
        if self.name == "whose":
            if any(item.can_be("WH") for item in option.words):
                return join("the", self.noun, "of", option.text)
            owned = any(item.can_be("POSS") for item in option.words[-1:]) or option.text in ("his", "her", "their")
            return join(option.text if owned or option.text.endswith(" own") else f"{option.text}’s", self.noun)
        if option.text.endswith(("once", "twice", "thrice")):
            return option.text
        if option.first == "none" or option.text.endswith(" none"):
            return join(option.text if self.noun[0].key == "of" else option.text.replace("none", "no"), self.noun)
        if option.words and option.words[-1].can_be("NNS") and not option.words[-1].can_be("NUM"):
            return option.text
        if option.text in ("one", "1") and len(self.noun) == 1 and self.noun[0].can_be("NNS"):
            return join(option.text, singular(self.noun[0]))
        return join(option.text, "of" if option.text.endswith(("lot", "deal", "amount")) else "", self.noun)

    def _is_described_by(self, option: Option) -> bool:
        """ "The ninth" needs its "century", and "the Roman" its "empire"."""
        if len(self.noun) != 1 or self.is_modifier or self.noun[0].key not in _DESCRIBED_NOUNS:
            return False
        return bool(_ORDINAL_OR_NATIONAL.fullmatch(option.text))

    def is_plural_with(self, option: Option) -> bool | None:
        if self.name == "how-many":
            return False if option.text in ("one", "1") else None
        is_list = any(item.key == "," for item in option.words) and is_plural(self.noun)
        return None if self.name == "whose" else option.plural or is_list

    def reads_without_noun(self, option: Option) -> bool:
        """ "Ada keeps a crane" needs no "bird", but "Ada gets chorus girl" needs its "job"."""
        if not self.noun or self.is_modifier or head(self.noun).key in _PEOPLE:
            return True
        is_determined = at(option.words, 0).can_be("DET", "NAME", "POSS", "PRON", "NUM") or option.plural
        return option.kind is Kind.NOUN and is_determined and head(self.noun).key not in _NEEDED_NOUNS

    def cleft(self, clause: Words, tensed: Word, option: Option, relative: str = "that") -> str:
        """ "The job that Ada takes is ...", which holds wherever the gap is."""
        past = positive(tensed) in ("did", "was", "were") or (tensed.can_be("VBD") and not tensed.can_be("VB", "AUX"))
        plural = bool(self.noun) and not self.chooses and is_plural(self.noun)
        plural = option.plural if self.name == "who" else plural
        copula = ("is", "are", "was", "were")[2 * past + plural]
        comma = closing_comma(clause)
        if self.name == "how-many":
            opening, copula = (
                join("the number of" if plural else "the amount of", self.noun, "that"),
                "was" if past else "is",
            )
        elif self.noun and not self.chooses and not self.noun[0].can_be("PREP"):
            opening = join("the one whose", self.noun) if self.name == "whose" else join("the", self.noun, relative)
        else:
            opening = "what" if self.name != "who" else "the ones that" if plural else "the one that"
        return join(opening, clause, comma, copula, option.complement)


def split_phrase(asks: str, words: Words) -> tuple[QuestionPhrase, Words]:
    """The question word's phrase, and the rest of the question from its verb on."""
    name = {"whom": "who", "how": "how-many"}.get(asks, asks)
    words = words[asks == "how" :]
    start = _verb_start(words, needs_noun=name in ("whose", "how-many", "which"), is_person=name == "who")
    noun = words[:start]
    chooses = at(noun, 0).key in ("of", "one") and name != "how-many"
    if len(noun) > 1 and noun[0].can_be("POSS") and name != "how-many":
        name, noun = "whose", noun[1:]
    if chooses:
        noun = noun[next((index for index, item in enumerate(noun) if item.key not in _POINTERS), len(noun)) :]
    return QuestionPhrase(name, [] if name == "who" else noun, chooses), words[start:]


def _verb_start(words: Words, needs_noun: bool, is_person: bool) -> int:
    first = skip_adverbs(words, 0)
    opening, after = at(words, first), at(words, first + 1)
    if opening.can_be("AUX") or (is_person and not opening.can_be("PREP")):
        return 0
    if first and opening.can_be("VBZ") and not opening.is_noun:
        return 0
    auxiliary = next((index for index, item in enumerate(words) if item.can_be("AUX", "WH", "SUB")), len(words))
    if opening.key == "of" and at(words, auxiliary).can_be("WH"):
        auxiliary = next((index for index, item in enumerate(words) if item.key in DO), auxiliary)
    inverted = at(words, auxiliary).key in DO and at(words, auxiliary + 1).key != "not"
    if opening.can_be("VBZ", "VBD") and not needs_noun and not inverted and not after.can_be("AUX"):
        is_verb = after.can_be("VB", "VBD") and (after.is_surely_verb or not opening.is_surely_verb)
        is_noun = opening.can_be("NNS", "JJ") and (
            is_verb or after.key == "of" or (opening.can_be("JJ") and after.is_noun)
        )
        if not is_noun:
            return 0
    verbs = [] if inverted else [index for index in range(1, auxiliary) if _is_verb(words, index)]
    strong = [index for index in verbs if _is_strong(words, index)]
    start = next(iter(strong + ([auxiliary] if at(words, auxiliary).can_be("AUX") else verbs)), len(words))
    while start > 1 and is_adverb(words[start - 1]) and start < len(words):
        start -= 1
    return start


def _is_verb(words: Words, index: int) -> bool:
    previous = words[index - 1]
    if not words[index].can_be("VB", "VBZ", "VBD") or (
        previous.can_be("DET", "POSS", "PREP") and not previous.can_be("PRON")
    ):
        return False
    if words[index].can_be("VBZ") and previous.key in ("following", "these") and at(words, index + 1).can_be("AUX"):
        return False
    return follows_noun_phrase(words, index) or previous.is_noun or previous.key == "following"


def _is_strong(words: Words, index: int) -> bool:
    item, after = words[index], at(words, index + 1)
    if after.can_be("AUX") or (item.can_be("VBN") and after.key == "by"):
        return False
    if (
        item.can_be("VB")
        and not item.can_be("VBD")
        and not is_plural(words[:index])
        and "(s)" not in words[index - 1].key
    ):
        return False
    return (
        after.can_be("DET", "NAME", "POSS", "PRON") or not item.is_noun or (item.is_surely_verb and after.key != "of")
    )


def is_subject_question(phrase: QuestionPhrase, words: Words) -> bool:
    """Whether the verb comes straight away, with no subject of its own after it."""
    first = skip_adverbs(words, 0)
    if not at(words, first).can_be("AUX") or first:
        return True
    index = skip_adverbs(words, 1)
    after, following = at(words, index), at(words, index + 1)
    if not after.text or (words[1].key == "not" and words[0].key not in DO):
        return True
    if positive(words[0]) in BE:
        modifies = following.is_noun and not after.can_be("VBG", "VBN")
        return (
            after.can_be("VBG", "VBN", "JJ", "PREP") and not modifies and not after.can_be("NUM") and after.key != "of"
        )
    if words[0].verb == "have":
        return after.can_be("VBN") or after.key == "to" or (phrase.name == "who" and after.key in ("a", "an"))
    return (
        after.can_be("VB")
        and not (after.is_usually_noun and following.can_be("VB"))
        and (index > 1 or words[0].key not in DO)
    )
