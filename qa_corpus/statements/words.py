"""Text as words that know their possible parts of speech, and the small grammar that the rewriting rules share.

It tells where phrases end and which words are verbs, puts a verb in another number or tense, and tells a name's capital
from one that only opens a sentence. Glued words are parted and contractions opened first.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache

from lemminflect import getAllLemmas, getInflection

from qa_corpus.english import lexicon
from qa_corpus.english.lexicon import (
    ARTICLES,
    CARDINALS,
    IRREGULAR_PLURALS,
    MULTIPLIERS,
    NAMES_THAT_ARE_WORDS,
    SUBJECT_PRONOUNS,
    TAKE_CLAUSES,
    USUALLY_NOUNS,
    word_set,
)
from qa_corpus.english.splitting import Splitter
from qa_corpus.english.vocabulary import Vocabulary, lemmas, verb_tags

VERB_TAGS = frozenset({"VB", "VBZ", "VBD", "VBN", "VBG"})
_CACHED_WORDS = 1 << 16
# A quotation or a parenthesis is one word, so that nothing inside it is rewritten.
_TOKEN = re.compile(r"""(?:“[^“”]*”|"[^"]*"|(?<!\w)‘[^‘’]*’(?!\w)|\([^()]*\)|(?<=\d)[,:]\d|[^\s,;:])+|[,;:]""")
_NEGATIVE_STEMS = {"ca": "can", "wo": "will", "sha": "shall"}
_FUNCTION_WORDS = {
    "AUX": lexicon.BE | lexicon.DO | lexicon.HAVE | lexicon.MODALS,
    "DET": lexicon.DETERMINERS - word_set("most such that thy") | word_set("much few"),
    "PRON": lexicon.PRONOUNS - word_set("mine ours thee thine thou ye yours")
    | word_set("all both her oneself others ourselves there these this those"),
    "PREP": lexicon.PREPOSITIONS - word_set("concerning unto")
    | word_set("according alongside amidst amongst atop since than underneath until via"),
    "SUB": lexicon.SUBORDINATORS | word_set("after before despite"),
    "WH": lexicon.WH_WORDS | word_set("whether that"),
    "CONJ": lexicon.COORDINATORS,
    "NUM": frozenset({"zero", *CARDINALS, *MULTIPLIERS}),
    "RB": lexicon.ADVERBS
    | word_set(
        "almost already always even just later often once quite rather really seldom sometimes soon still twice"
    ),
}
_OPEN_CLASS_TOO = lexicon.DO | lexicon.HAVE | {"like"}
_SUFFIX_TAGS = {"ing": ("VBG",), "ed": ("VBN", "VBD", "JJ"), "ly": ("RB",), "s": ("NNS",)}

_PLURALS = IRREGULAR_PLURALS | word_set("they we you these those both")
_COMPOUND_SUBORDINATORS = {
    tuple(pair.split("_"))
    for pair in word_set("in_order so_that according_to as_soon as_if as_though each_time every_time the_moment")
}
# These have a second life as adjectives or nouns, but are adverbs before a verb.
_PREVERBAL_ADVERBS = word_set("first last most best next least now then further")
_CLAUSE_OPENERS = word_set("what why how whether")

_AGREEING = {"is": "are", "was": "were", "has": "have", "does": "do"}

_COMMON_ENDINGS = ("tion", "ness", "ment", "ship", "ism", "ity", "ous", "ful", "less", "ized", "ically")
_TITLES = word_set("""aunt baron captain cardinal colonel count countess doctor duchess duke father friar general judge
    king lady lord major master miss mistress mother nurse prince princess queen saint sir sister uncle""")

_CONTRACTION = re.compile(r"\b(what|who|where|how|why|when|he|she|it|they|there)[’'](s|re|ll)\b", re.IGNORECASE)
_OPENED = {"s": "is", "re": "are", "ll": "will"}
_PARTICIPLE_OF_HAVE = re.compile(r" (?:been|got|had|come|become|fallen|arrived|returned|died|\w+ed (?:an?|the))\b")


@dataclass(frozen=True, slots=True)
class Word:
    """`tags` are Penn Treebank's for content words, with NAME, POSS, PUNCT and those of _FUNCTION_WORDS."""

    text: str
    key: str
    tags: frozenset[str]
    verb: str = ""

    def can_be(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)

    @property
    def is_noun(self) -> bool:
        return self.can_be("NN", "NNS")

    @property
    def is_surely_verb(self) -> bool:
        return bool(self.verb) and (self.verb in lexicon.USUALLY_VERBS or not self.can_be("NN", "NNS", "JJ"))

    @property
    def is_usually_noun(self) -> bool:
        return self.is_noun and self.verb in lexicon.USUALLY_NOUNS


Words = list[Word]
NOTHING = Word("", "", frozenset())


def at(words: Words, index: int) -> Word:
    return words[index] if 0 <= index < len(words) else NOTHING


def split(text: str) -> Words:
    return [word(token) for token in _TOKEN.findall(text)]


def join(*parts: str | Iterable[Word]) -> str:
    texts = (part if isinstance(part, str) else " ".join([item.text for item in part]) for part in parts)
    return " ".join(filter(None, texts)).replace(" ,", ",").replace(" ;", ";").replace(" :", ":")


@lru_cache(_CACHED_WORDS)
def word(text: str) -> Word:
    key = text.lower().replace("’", "'")
    if text in ",;:":
        return Word(text, key, frozenset({"PUNCT"}))
    if key.endswith(("'s", "s'")):
        return Word(text, key, frozenset({"POSS"}))
    if text[0].isdigit() or text[0] in "$£€":
        return Word(text, key, frozenset({"NUM"}))
    if not text[0].islower() and text != "I":
        return Word(text, key, frozenset({"NAME"}))
    if key.endswith("n't"):
        return Word(text, key, frozenset({"AUX"}))
    tags, verb = _dictionary_entry(key)
    return Word(text, key, tags or _guessed_tags(key), verb)


@lru_cache(_CACHED_WORDS)
def _dictionary_entry(key: str) -> tuple[frozenset[str], str]:
    """The tags of a lower-case word, none if it is unknown, and the verb that it may be a form of."""
    tags = {tag for tag, members in _FUNCTION_WORDS.items() if key in members}
    if tags and key not in _OPEN_CLASS_TOO:
        return frozenset(tags), ""
    parts = lemmas(key)
    tags |= {tag for part, tag in (("ADJ", "JJ"), ("ADV", "RB")) if part in parts}
    tags |= {"NN" if lemma == key else "NNS" for lemma in parts.get("NOUN", ()) if key not in _OPEN_CLASS_TOO}
    verb = (parts.get("VERB") or ("",))[0]
    if verb:
        tags |= verb_tags(key, verb) & VERB_TAGS | ({"VB"} if key == "found" else set())
    return frozenset(tags), verb


def _guessed_tags(key: str) -> frozenset[str]:
    if "-" in key and (tags := _dictionary_entry(key.rpartition("-")[2])[0] & {"NUM", "JJ", "NN", "NNS"}):
        return tags
    return frozenset(next((tags for suffix, tags in _SUFFIX_TAGS.items() if key.endswith(suffix)), ("NN",)))


def positive(auxiliary: Word) -> str:
    """An auxiliary without its "n't"."""
    stem = auxiliary.key.removesuffix("n't")
    return _NEGATIVE_STEMS.get(stem, stem)


@lru_cache(_CACHED_WORDS)
def inflect(verb: str, tag: str) -> Word:
    if verb == "be" and tag == "VBP":
        return word("are")
    text = next(iter(getInflection(verb, tag)), verb)
    return Word(text, text, frozenset({"VB" if tag == "VBP" else tag}), verb)


def singular(noun: Word) -> str:
    return next(iter(getAllLemmas(noun.key, "NOUN").get("NOUN", ())), noun.text)


def _is_function_word(key: str) -> bool:
    return not _dictionary_entry(key)[0].isdisjoint(("AUX", "DET", "PRON", "PREP", "SUB", "WH", "CONJ"))


def is_adverb(item: Word) -> bool:
    return item.key in _PREVERBAL_ADVERBS or item.tags == {"RB"} or (item.can_be("RB") and item.key.endswith("ly"))


def skip_adverbs(words: Words, index: int) -> int:
    while is_adverb(at(words, index)):
        index += 1
    return index


def can_end_noun_phrase(item: Word) -> bool:
    return item.can_be("NN", "NNS", "NAME", "PRON", "NUM") and item.key != "her"


def follows_noun_phrase(words: Words, index: int) -> bool:
    """Whether a noun phrase may end before this word, adverbs aside."""
    before = index - 1
    while before > 0 and is_adverb(words[before]) and not words[before - 1].can_be("DET", "POSS"):
        before -= 1
    previous = at(words, before)
    if previous.can_be("JJ") and previous.key not in _PLURALS and words[index].is_noun:
        return words[index].is_surely_verb and not at(words, index + 1).is_surely_verb and previous.is_noun
    return can_end_noun_phrase(previous) or previous.key in (",", "that")


def is_infinitive(words: Words, index: int) -> bool:
    verb_index = skip_adverbs(words, index + 1)
    verb, after = at(words, verb_index), at(words, verb_index + 1)
    if at(words, index).key != "to" or not verb.can_be("VB"):
        return False
    return not verb.is_usually_noun or after.can_be("DET", "PRON", "NAME", "POSS")


def finite_verb(words: Words, start: int = 1) -> int | None:
    """The verb of the clause that `words` begin, unless another clause opens first."""
    for index in range(start, len(words)):
        if words[index].key == "than" and not at(words, index + 1).can_be("NUM"):
            return None
        if words[index].can_be("WH", "SUB") or words[index].key in SUBJECT_PRONOUNS - {"it", "there", "i"}:
            if words[index - 1].can_be("CONJ"):
                continue
            return None
        if _is_finite(words, index):
            return index
    return None


def _is_finite(words: Words, index: int) -> bool:
    item, previous, after = words[index], words[index - 1], at(words, index + 1)
    if item.can_be("AUX"):
        return previous.key != "to" and not (item.key in ("will", "might") and not after.can_be("VB", "RB"))
    if not item.can_be("VB", "VBZ", "VBD") or not follows_noun_phrase(words, index):
        return False
    if previous.key in SUBJECT_PRONOUNS and index == 1:
        return True
    has_object = after.can_be("DET", "PRON", "NAME", "POSS") or after.key == "that" or is_infinitive(words, index + 1)
    if item.key in USUALLY_NOUNS and index == len(words) - 1 and not previous.can_be("NNS"):
        return False
    if item.can_be("VBD"):
        is_participle = (
            after.key == "by" or item.verb in ("name", "call") or not (has_object or words[0].can_be("NAME"))
        )
        has_purpose = item.verb in ("use", "design", "mean") and after.key == "to" and words[0].key in ARTICLES
        return not (item.can_be("VBN") and (is_participle or has_purpose))
    if item.can_be("VB") and not is_plural(words[:index]):
        return False
    if previous.key == "," or previous.can_be("NUM", "VBG") or (item.can_be("PREP") and not previous.can_be("NNS")):
        return not item.is_noun and not item.can_be("PREP")
    named = previous.can_be("NAME") and bool(after.text) and after.key != "of" and not item.is_usually_noun
    return has_object or named or not item.is_noun or (item.is_surely_verb and after.key not in ("", "of"))


def main_clause_end(words: Words, start: int = 0) -> int:
    """Where a comma or a subordinate clause ends the main clause."""
    for index in range(start + 1, len(words)):
        item, after = words[index], at(words, index + 1)
        if item.can_be("SUB") and after.text and not after.can_be("SUB"):
            return index - (words[index - 1].key in ("just", "right", "even", "immediately", "shortly", "soon"))
        if item.key == "," and not _is_among_names(words, index):
            return index
        if item.key == "the" and _is_occasion(words[index - 1], words[index + 1 : index + 4]):
            return index
        if (item.key, after.key) in _COMPOUND_SUBORDINATORS:
            return index
        if item.key in ("as", "so") and finite_verb(words[index + 1 :]) is not None:
            return index
    return len(words)


def _is_among_names(words: Words, comma: int) -> bool:
    after = at(words, comma + 1)
    ends_list = after.key == "and" and at(words, comma - 2).key == "," and at(words, comma - 3).can_be("NAME")
    return words[comma - 1].can_be("NAME") and (after.can_be("NAME") or ends_list)


def _is_occasion(previous: Word, words: Words) -> bool:
    """After "the", "first time they meet" opens a clause as "when" does."""
    if at(words, 0).key in ("night", "day", "morning", "evening") and not previous.can_be("AUX"):
        has_subject = at(words, 1).key in SUBJECT_PRONOUNS or at(words, 1).can_be("NAME")
        return has_subject and (previous.key == "like" or not previous.can_be("PREP"))
    return at(words, 1).key == "time" and at(words, 2).key in SUBJECT_PRONOUNS


def noun_phrase_end(words: Words, start: int) -> int:
    index = start
    if at(words, index).can_be("PRON") and not (words[index].can_be("DET") and at(words, index + 1).is_noun):
        return index + 1
    while index < len(words):
        item, previous = words[index], words[index - 1]
        linked = item.key in ("of", "and") or previous.key in ("of", "and")
        opens = item.can_be("PREP", "SUB", "WH", "PUNCT", "AUX", "DET", "PRON", "CONJ") or item.tags == {"RB"}
        follows_head = can_end_noun_phrase(previous) and not item.can_be("NN", "NNS", "NAME", "POSS", "JJ")
        if index > start and not linked and (opens or follows_head):
            break
        index += 1
    return index


def head(words: Words) -> Word:
    """The last word of a noun phrase before its modifiers."""
    for index in range(1, len(words)):
        reduced = words[index].can_be("VBG", "VBN") and words[index - 1].is_noun and not words[index].is_noun
        if words[index].can_be("PREP", "WH", "PUNCT", "SUB") or reduced:
            return words[index - 1]
    return at(words, len(words) - 1)


def is_plural(words: Words) -> bool:
    first, last = at(words, 0), head(words)
    if first.can_be("VBG") and len(words) > 1:
        return False
    stop = next((index for index, item in enumerate(words) if item.can_be("PREP", "WH")), len(words))
    keys = [item.key for item in words[:stop]]
    if "and" in keys:
        return first.key not in ("a", "an") or keys.count("a") + keys.count("an") > 1
    if first.key in ("a", "an", "one") or last.key.endswith(("ss", "us", "is", "news")):
        return False
    family = first.key == "the" and last.can_be("NAME") and last.text.endswith("s")
    return last.key in _PLURALS or family or (last.can_be("NNS") and (last.key.endswith("s") or not last.can_be("NN")))


def closing_comma(words: Words) -> str:
    """The comma that ends an aside which the question mark used to end."""
    commas = [index for index, item in enumerate(words) if item.key == ","]
    return "," if len(commas) % 2 and all(item.key != "and" for item in words[commas[-1] :]) else ""


def is_name(words: Words) -> bool:
    return bool(words) and all(item.can_be("NAME") or item.key in ("and", "de", "von", "van") for item in words)


def is_verb_phrase(words: Words) -> bool:
    index = skip_adverbs(words, 0)
    verb, after = at(words, index), at(words, index + 1)
    if not verb.can_be("VB", "VBZ", "VBD") or (after.key == "of" and verb.is_noun):
        return False
    if after.can_be("DET", "PRON", "NAME", "POSS") or after.key in _CLAUSE_OPENERS:
        return not verb.can_be("PREP")
    return verb.is_surely_verb and not verb.can_be("JJ", "PREP") and (bool(after.text) or not verb.is_noun)


def agreeing(predicate: Words, plural: bool) -> Words:
    """The predicate with its first verb in the subject's number."""
    index = skip_adverbs(predicate, 0)
    verb = at(predicate, index)
    if verb.can_be("AUX"):
        forms = _AGREEING if plural else {many: one for one, many in _AGREEING.items()}
        verb = (
            word(forms.get(positive(verb), "") + verb.key.removeprefix(positive(verb)))
            if positive(verb) in forms
            else verb
        )
    elif verb.verb and verb.can_be("VBZ" if plural else "VB") and not verb.can_be("VBD"):
        return conjugated(predicate, "VBP" if plural else "VBZ")
    return [*predicate[:index], verb, *predicate[index + 1 :]] if verb.text else predicate


def conjugated(phrase: Words, tag: str) -> Words:
    """A verb phrase with its verb, and those joined to it by "and", in another form."""
    first = skip_adverbs(phrase, 0)
    form = at(phrase, first).tags & {"VB", "VBZ", "VBD", "VBG"}
    result = list(phrase)
    for index in range(first, len(phrase)):
        item = phrase[index]
        if index > first and (item.can_be("WH", "SUB") or is_infinitive(phrase, index)):
            break
        # "Hide and wait" has two verbs, but "buy food and drink" has one.
        is_second = index == first + 2 and item.is_surely_verb
        joined = phrase[index - 1].key in ("and", "or", "then", ",") and item.tags & form
        if item.verb and (index == first or (joined and (is_second or is_verb_phrase(phrase[index:])))):
            result[index] = inflect(item.verb, tag)
    return result


def inner_capitals(words: Words) -> set[str]:
    """Words with a capital that no sentence gave them."""
    return {_stem(item.key) for item in words[1:] if item.text[0].isupper()}


def starts_with_common_word(words: Words, names: set[str], among_verbs: bool = False) -> bool:
    first, second = at(words, 0), at(words, 1)
    stem = _stem(first.key)
    if not first.text[:1].isupper() or stem == "i":
        return False
    if stem.endswith("n't") or (_is_function_word(stem) and stem not in NAMES_THAT_ARE_WORDS):
        return True
    if stem in ("will", "may") and second.can_be("VB", "PRON", "DET"):
        return True
    if stem in names or stem in NAMES_THAT_ARE_WORDS or first.text[1:2].isupper():
        return False
    if second.can_be("VBZ") and second.verb in TAKE_CLAUSES and not second.is_noun and not first.can_be("POSS"):
        return False
    if stem in _TITLES and (second.text[:1].isupper() or second.key in ("of", "de")):
        return False
    if second.key == "and" and at(words, 2).can_be("NAME") and at(words, 3).can_be("VB") and word(stem).can_be("NN"):
        return False
    if second.text[:1].isupper():
        lower = word(first.key)
        return (
            lower.is_surely_verb
            or (among_verbs and bool(lower.verb))
            or (lower.can_be("VBG", "VBZ", "NUM") and bool(lower.verb or lower.can_be("NUM")))
            or lower.tags == {"RB"}
        )
    return (
        bool(_dictionary_entry(stem)[0]) or stem.endswith(_COMMON_ENDINGS) or (len(stem) > 8 and stem.endswith("ing"))
    )


def _stem(key: str) -> str:
    return key.removesuffix("'s").rstrip("'.").partition("-")[0]


def lowered(words: Words) -> Words:
    text = words[0].text
    return [word(text.lower() if text.isupper() else text[0].lower() + text[1:]), *words[1:]]


def written_out(text: str, names: Collection[str]) -> str:
    return _CONTRACTION.sub(_opened, _splitter(frozenset(names))(" ".join(text.split())))


@lru_cache(4)
def _splitter(names: frozenset[str]) -> Splitter:
    """Kept between a work's questions, since it remembers the words that it has judged."""
    return Splitter(Vocabulary(names))


def _opened(match: re.Match[str]) -> str:
    is_has = match[2] == "s" and _PARTICIPLE_OF_HAVE.match(match.string, match.end())
    return f"{match[1]} {'has' if is_has else _OPENED[match[2].lower()]}"
