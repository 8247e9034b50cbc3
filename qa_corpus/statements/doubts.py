"""Signs that the rules misread a question. A check mends nothing: it only makes the rewrite fall back.

Some checks ask whether the option fits the place that it was given. The others ask whether the question was read
rightly and became a whole sentence.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from qa_corpus.english.lexicon import (
    BE,
    DO,
    LINKING,
    NAMES_THAT_ARE_WORDS,
    PARTICLES,
    PERSON_NOUNS,
    TAKE_CLAUSES,
    WH_ADVERBS,
    WH_PRONOUNS,
    WH_WORDS,
    word_set,
)
from qa_corpus.english.vocabulary import english_frequency, is_dictionary_word
from qa_corpus.statements.clauses import Clause, uninverted
from qa_corpus.statements.reading import Kind, Option, Question, Statement, fronted, split_phrase
from qa_corpus.statements.words import NOTHING, Word, Words, at, head, is_infinitive, is_verb_phrase, split, word

_CLAUSES = (Kind.SENTENCE, Kind.EMBEDDED)
_STATES = LINKING - {"be"} | word_set("act behave")
_TAKE_ROLES = word_set("achieve adopt assume have hold take use wear")
# A noun is taken to be countable if its plural is at least this frequent beside its singular.
_COUNTABLE_RATIO = 0.2

_QUOTATION = re.compile(r'“[^“”]*”|"[^"]*"')
_LOOSE_MARK = re.compile(r'[“”"?_]|\(s\)|\bis/are\b|^(?:Complete|Finish|Fill in) th')
_RELATIVES = WH_PRONOUNS | {"that"}
# Rarer strings are mostly glued or misspelt words.
_RAREST_WORD = 5e-8


class Parse(NamedTuple):
    """How the rules divide a question: "In Leeds, | what | trade | does Ada learn"."""

    words: Words
    lead: Words
    asks: str
    noun: Words
    rest: Words
    clause: Clause | None


@dataclass(frozen=True, slots=True)
class Draft:
    """`before` and `after` are the statement's words around the option, or empty if the option was reworded."""

    parse: Parse
    knows_names: bool
    option: Option
    others: list[Option]
    statement: Statement
    words: Words
    before: Words
    after: Words

    @property
    def previous(self) -> Word:
        return at(self.before, len(self.before) - 1)

    @property
    def following(self) -> Word:
        return at(self.after, 0)

    def is_from(self, *rule_endings: str) -> bool:
        return self.statement.rule.endswith(rule_endings)


def find_doubt(
    question: Question, options: Sequence[Option], statements: Sequence[Statement], knows_names: bool
) -> str:
    """The first reason to doubt any of a question's statements, or an empty string."""
    made = _drafts(question, options, statements, knows_names)
    return next((reason for reason, check in _CHECKS.items() if any(map(check, made))), "")


def _drafts(
    question: Question, options: Sequence[Option], statements: Sequence[Statement], knows_names: bool
) -> list[Draft]:
    parse, made = _parse(question), []
    for option, statement in zip(options, statements, strict=True):
        words, others = split(statement.text.rstrip(".")), [other for other in options if other is not option]
        made.append(Draft(parse, knows_names, option, others, statement, words, *_around(words, option)))
    return made


def _parse(question: Question) -> Parse:
    parts = fronted(question)
    if parts is None:
        return Parse(question.words, [], "", [], [], None)
    if parts.asks in WH_ADVERBS and parts.rest[0].key not in ("many", "much"):
        return Parse(question.words, parts.lead, parts.asks, [], parts.rest, uninverted(parts.rest))
    phrase, rest = split_phrase(parts.asks, parts.rest)
    return Parse(question.words, parts.lead, phrase.name, phrase.noun, rest, uninverted(rest))


def _around(words: Words, option: Option) -> tuple[Words, Words]:
    """The first of several words is not compared, since it may have been inflected."""
    keys, wanted = [item.key for item in words], [item.key for item in option.words]
    starts = [start for start in range(len(keys)) if keys[start + 1 : start + len(wanted)] == wanted[1:]]
    exact = [start for start in starts if keys[start] == wanted[0]]
    start = next(reversed(exact or (starts if wanted[1:] else [])), None)
    return ([], []) if start is None else (words[:start], words[start + len(wanted) :])


def splits_phrase(draft: Draft) -> bool:
    """What follows belongs with words before the option: "Ada asks to be paid of Ben"."""
    option, following = draft.option, draft.following
    if draft.is_from("what-do", "in-place") and option.kind is Kind.VERB:
        return following.key in ("with", "for", "about") and at(draft.after, 1).can_be("NAME", "PRON", "DET")
    if draft.is_from("how"):
        return option.kind is Kind.ADJECTIVE and following.can_be("VBN")
    if not draft.is_from("-object", "in-place") or draft.parse.asks in ("how-many", "whose"):
        return False
    if draft.is_from("-object") and _leaves_gap(draft.after):
        return True
    if not following.can_be("PREP") or following.can_be("SUB"):
        return following.key == "and" or (draft.previous.key == "at" and following.key in ("first", "last"))
    has_clause = option.kind in (*_CLAUSES, Kind.INFINITIVE) or any(item.can_be("SUB") for item in option.words)
    return has_clause or following.key == "of"


def _leaves_gap(after: Words) -> bool:
    """A later verb or preposition has no object, so the option may have belonged there: "Ada stops a sign to paint"."""
    if is_infinitive(after, 0) or (at(after, 0).key == "to" and at(after, 1).text[:1] in ("“", '"')):
        return not at(after, 2).text or at(after, 2).can_be("SUB", "PUNCT")
    return at(after, 0).can_be("PREP") and (not after[1:] or after[1].can_be("PREP") or after[1].key == "instead")


def is_wrong_kind(draft: Draft) -> bool:
    """The rule has no good place for this kind of phrase, and joined it with a guess: "Ada is in dead"."""
    kind, previous, clause = draft.option.kind, draft.previous, draft.parse.clause
    verb = clause.verb if clause else ""
    if draft.is_from("how", "why", "where") and kind is Kind.ADJECTIVE:
        return previous.key in ("being", "in", "to")
    if draft.is_from("how"):
        return (kind is Kind.NOUN and previous.key == "through") or (verb in _STATES and previous.key == "by")
    if draft.is_from("why"):
        return draft.option.first == "so" and at(draft.option.words, 1).key in ("much", "many")
    if draft.is_from("unfinished"):
        return kind is Kind.SENTENCE and previous.is_noun and not previous.verb
    if draft.parse.asks == "how-many" or draft.is_from("-subject"):
        return kind in (Kind.SENTENCE, Kind.VERB)
    if draft.is_from("-cleft") and kind is Kind.NOUN:
        return draft.is_from("whose-cleft") or (not draft.parse.noun and "do" in (verb, draft.parse.words[-1].verb))
    if kind is Kind.VERB and draft.is_from("-cleft", "-object", "-be"):
        return previous.key in BE or previous.verb == "do"
    return draft.is_from("-object") and _reports_a_report(draft)


def _reports_a_report(draft: Draft) -> bool:
    """ "What does Ada say? She tells the truth" does not mean that Ada says that she tells the truth."""
    words = draft.option.words
    is_deed = draft.option.first in ("he", "she", "they") and not at(words, 1).can_be("AUX")
    clause = draft.parse.clause
    return is_deed and draft.option.kind is Kind.SENTENCE and bool(clause and clause.verb in TAKE_CLAUSES)


def is_odd_one_out(draft: Draft) -> bool:
    """Options are mostly parallel, so a lone sentence among nouns, or the reverse, may have been misread."""
    kind, others = draft.option.kind, [other.kind for other in draft.others]
    if len(others) < 2 or draft.is_from("blank", "unfinished", "above", "yes-no", "true-false"):
        return False
    if kind in (Kind.SENTENCE, Kind.VERB):
        return 2 * others.count(Kind.NOUN) > len(others)
    return kind is Kind.NOUN and 2 * sum(each in _CLAUSES for each in others) > len(others)


def needs_dropped_noun(draft: Draft) -> bool:
    """ "Which alias does Ada use" does not ask whom she uses."""
    words = draft.option.words
    is_name = words[0].can_be("NAME") and words[-1].can_be("NAME")
    is_object = draft.is_from("what-object", "which-object") and draft.previous.verb in _TAKE_ROLES
    return bool(draft.parse.noun) and is_name and is_object


def lacks_article(draft: Draft) -> bool:
    """An option may be "Princess" or "Farm", but a sentence needs "the princess" or "a farm"."""
    words, previous = draft.option.words, draft.previous
    is_role = previous.key in BE | {"as"} and draft.parse.asks != "who"
    if is_role or previous.can_be("DET", "POSS", "JJ") or draft.is_from("blank", "unfinished", "what-do"):
        return False
    if draft.option.kind is not Kind.NOUN or (words[1:] and not words[1].can_be("PREP", "VBN")):
        return False
    is_title = words[0].key in PERSON_NOUNS and words[0].key != "god"
    return is_title or (words[0].text.islower() and previous.key != "by" and _is_countable(words[0]))


def _is_countable(noun: Word) -> bool:
    frequent_plural = english_frequency(f"{noun.key}s") > _COUNTABLE_RATIO * english_frequency(noun.key)
    return noun.can_be("NN") and not noun.can_be("JJ") and frequent_plural


def has_unclear_number(draft: Draft) -> bool:
    """A subject that was read as singular though it has an "and", or as plural though it is one person's title."""
    option = draft.option
    if not draft.is_from("who-subject", "what-subject", "which-subject") or option.kind is not Kind.NOUN:
        return False
    if option.plural:
        return head(option.words).can_be("NAME") and any(item.key in ("de", "von") for item in option.words)
    keys = [item.key for item in option.words]
    return option.first in ("all", "both") or ("and" in keys and keys.count(option.first) > 1)


def lacks_conjunction(draft: Draft) -> bool:
    """ "Bread, cheese" will do as an option, but not inside a sentence."""
    words = draft.option.words
    is_pair = len(words) == 3 and words[1].key == "," and words[2].text.islower()
    return is_pair and words[0].text.islower()


def has_unclear_capital(draft: Draft) -> bool:
    """A name may have lost its capital, or a common word may have kept one."""
    if not draft.before or draft.is_from("above"):
        return False
    if draft.option.text[0].islower():
        return not draft.knows_names and _may_be_name(draft)
    return _may_be_common(draft)


def _may_be_name(draft: Draft) -> bool:
    """A bare singular noun that owns, acts or stands among names: "sparrow's boat", "sparrow is ill"."""
    first, second = draft.option.words[0], at(draft.option.words, 1)
    if not first.text.islower():
        return True
    if first.can_be("POSS"):
        return len(first.key) > 2 and word(first.key[:-2]).can_be("NN") and first.key.endswith("'s")
    if not second.text and not first.can_be("PRON", "NUM"):
        return 2 * sum(other.words[0].can_be("NAME") for other in draft.others) > len(draft.others) > 1
    acts = draft.option.kind is Kind.SENTENCE and second.can_be("VBZ", "VBD", "AUX")
    return acts and first.can_be("NN") and not first.can_be("NNS") and not first.can_be("JJ")


def _may_be_common(draft: Draft) -> bool:
    """A capital among bare common nouns, or on a lone word of the dictionary that answers "what" or "where"."""
    first, *rest = draft.option.words
    if not first.can_be("NAME") or at(rest, 0).can_be("NAME") or draft.option.kind is Kind.SENTENCE:
        return False
    openings = [other.words[0] for other in draft.others]
    if len(openings) > 1 and all(item.text.islower() and not item.can_be("DET") for item in openings):
        return True
    is_word = is_dictionary_word(first.key) and first.key not in NAMES_THAT_ARE_WORDS
    return is_word and not rest and draft.parse.asks in ("what", "where") and not draft.is_from("-be", "-cleft")


def has_loose_punctuation(draft: Draft) -> bool:
    """An unmatched quotation mark, a question mark, a blank or a quiz's instruction is left."""
    return bool(_LOOSE_MARK.search(_QUOTATION.sub("", draft.statement.text)))


def has_open_aside(draft: Draft) -> bool:
    """Nothing shows where an opening phrase ends, or the option follows a comma that no other closes."""
    lead, rest = draft.parse.lead, draft.parse.rest
    if lead and not lead[-1].text.rstrip('”"').endswith((",", ":", ";", ".", "!", "?")):
        return True
    if draft.is_from("-subject") or not draft.before or any(item.key in ",:" for item in draft.before[-2:]):
        return False
    return any(item.text.startswith("(") for item in rest) or (_commas(rest) - _commas(draft.after)) % 2 == 1


def _commas(words: Words) -> int:
    """Those of a list do not count."""
    places = [index for index, item in enumerate(words) if item.key == ","]
    return sum(all(later.key != "and" for later in words[place + 1 : place + 4]) for place in places)


def has_unknown_word(draft: Draft) -> bool:
    """Its part of speech was a guess."""
    common = (
        item.key for item in draft.parse.words + draft.option.words if item.text.isalpha() and item.text.islower()
    )
    return any(not is_dictionary_word(key) and english_frequency(key) < _RAREST_WORD for key in common)


def asks_twice(draft: Draft) -> bool:
    words = draft.parse.words
    return any(
        item.key == "and"
        and any(earlier.key in WH_WORDS for earlier in words[:index])
        and any(later.key in WH_WORDS for later in words[index + 1 : index + 3])
        and any(later.can_be("AUX") for later in words[index + 2 : index + 5])
        for index, item in enumerate(words)
    )


def keeps_question_order(draft: Draft) -> bool:
    """As in "A storm does Ada foresee" and "Theft is Ada accused of"."""
    verb, first, second = (at(draft.parse.rest, index) for index in range(3))
    if draft.is_from("-subject") and verb.key in DO:
        return first.can_be("DET", "NAME", "POSS", "PRON") and bool(second.text)
    if draft.is_from("-subject") and verb.key in BE:
        return first.key == "it" or (first.can_be("NAME") and second.can_be("VBN", "VBG"))
    if draft.is_from("-cleft") and first.key in ("it", "not"):
        return not draft.parse.noun
    if draft.is_from("-be") and first.key in ("it", "there"):
        return bool(second.text)
    return at(draft.words, len(draft.words) - 1).key in WH_PRONOUNS


def has_rival_verb(draft: Draft) -> bool:
    """A word that was read as part of the subject, or as the noun after "what", may be the verb."""
    _, _, asks, noun, rest, clause = draft.parse
    if asks == "what" and at(noun, 0).can_be("VBZ") and noun[0].is_surely_verb and at(rest, 0).key not in DO:
        return True
    if draft.is_from("-be"):
        return at(rest, 1).can_be("NAME") and at(rest, 2).can_be("VBG")
    if not clause or draft.is_from("-subject"):
        return False
    if not clause.tense:
        # After "be", nothing marks where a subject with a relative clause ends.
        unclear = clause.predicate[:2] if draft.is_from("why", "-cleft") else clause.subject + clause.predicate[:2]
        return any(item.key in _RELATIVES for item in unclear)
    if any(first.can_be("NAME") and second.can_be("VB") for first, second in pairwise(clause.subject[:3])):
        return True
    return clause.tense != "VBP" and _has_tenseless_verb(clause.predicate)


def _has_tenseless_verb(predicate: Words) -> bool:
    """As in "sells the goat to Ben and buy a mule"."""
    for index, item in enumerate(predicate):
        if is_infinitive(predicate, index) or item.can_be("SUB", "WH"):
            return False
        if item.key in ("and", "but") and at(predicate, index + 1).can_be("VB"):
            return is_verb_phrase(predicate[index + 1 :]) and predicate[0].verb not in ("make", "let", "help", "see")
    return False


def strands_preposition(draft: Draft) -> bool:
    """As in "Ben is Ada in love with at the start" and "Ada's son mayor is of Leeds"."""
    rest, clause = draft.parse.rest, draft.parse.clause
    if draft.is_from("-be") and at(rest, 1).can_be("NAME"):
        return any(
            item.can_be("PREP") and item.key not in PARTICLES and (not after.text or after.can_be("PREP", "SUB"))
            for item, after in pairwise([*rest, NOTHING])
        )
    return bool(clause and draft.is_from("-object") and clause.verb == "be" and at(clause.predicate, 1).key == "of")


def strands_relative_clause(draft: Draft) -> bool:
    """In "what does Ada do that annoys Ben", the clause belongs to "what", which the statement lacks."""
    clause = draft.parse.clause
    if not clause or not draft.is_from("-object", "what-do") or at(draft.words, 0).key == "what":
        return False
    if draft.following.key in ("who", "whom", "whose") and draft.parse.asks != "who":
        return True
    words = clause.predicate[: clause.end]
    reports = any(item.verb in TAKE_CLAUSES for item in words)
    return any(
        item.key == "that"
        and (
            (draft.is_from("what-do") and at(words, index + 1).can_be("VBZ", "VBD", "AUX"))
            or (not reports and (index == clause.verb_index + 1 or at(words, index - 1).can_be("NAME")))
        )
        for index, item in enumerate(words)
    )


_CHECKS: dict[str, Callable[[Draft], bool]] = {
    "loose punctuation": has_loose_punctuation,
    "unknown word": has_unknown_word,
    "two questions in one": asks_twice,
    "unclosed aside": has_open_aside,
    "still a question": keeps_question_order,
    "unclear verb": has_rival_verb,
    "stranded preposition": strands_preposition,
    "stranded clause": strands_relative_clause,
    "option in mid-phrase": splits_phrase,
    "option does not fit": is_wrong_kind,
    "options differ in kind": is_odd_one_out,
    "dropped noun": needs_dropped_noun,
    "missing article": lacks_article,
    "missing conjunction": lacks_conjunction,
    "unclear number": has_unclear_number,
    "unclear capital": has_unclear_capital,
}
