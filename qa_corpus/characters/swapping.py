"""Invented names in place of a work's own, so that a model cannot answer from its memory of the work.

An invented word is as long as the one that it replaces, so every offset into a text stays true.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import count

from qa_corpus.characters import find_cast
from qa_corpus.characters.names import find_mentions, gender_of_given_name, parse_name
from qa_corpus.english.lexicon import (
    AUXILIARIES,
    FUNCTION_WORDS,
    NEVER_NAMES,
    PERSON_NOUNS,
    PLACE_NOUNS,
    TITLES,
    Gender,
)
from qa_corpus.english.text import fold_accents
from qa_corpus.english.vocabulary import is_dictionary_word, is_finite_verb
from qa_corpus.support.storage import hash_fraction

_LETTERS = re.compile(r"[^\W\d_]+")
# Quiz sources glue words together: "doesMara" has two pieces.
_PIECE = re.compile(r"[^\W\d_][^\W\d_A-Z]+|[^\W\d_]+")
_INSIDE_SENTENCE = re.compile(r"(?:[^\W_]|[,;]|\bM(?:r|rs|s)\.|\bDr\.)[ \r\n]?\Z")
_FOLLOWING = re.compile(r"(['’]s\b)|\s+([^\W\d_]+)")
_CAPITALISED = re.compile(r"[^\W\d_a-z][^\W\d_]+")
_AFTER_NAME = re.compile(r"(?: | and | of )[A-Z][a-z]|, (?:the|an?|who|his|her) ")
# The capitalised words that are a whole option, or that lead it as its subject or owner.
_NAMING = re.compile(r"(?:[^\W\d_a-z][\w.-]*+ ?)++(?=\Z|[,'’]|(?:and|of|is|was|has) )")
_AFFIXED = [
    re.compile(r"(?:un|re|dis|mis|non|over|under|pre)(.{4,})"),
    re.compile(r"(.{4,}?)(?:ness|less|ful|able|ly|ism|ment|ship|i[sz](?:e[sd]?|ing))"),
]
_EPITHETS = ("dear", "first", "good", "great", "little", "old", "poor", "second", "third", "young")
_SHORTEST_GLUED = 4

_CONSONANTS, _VOWELS = "bdfgklmnprstvz", "aeiou"
_ATTEMPTS = 200


class NameSwap:
    def __init__(self, texts: Sequence[str], seed: object, option_sets: Iterable[Sequence[str]] = ()) -> None:
        """`texts` are all of one work's: the book, its summaries, and its questions with their `option_sets`."""
        self._written = Counter(word for text in texts for word in _LETTERS.findall(text))
        genders: dict[str, Gender | None] = {}
        for text in texts:
            genders = self._names_in(text) | genders
        found = {word for word in genders if not self._is_glued(word, genders)}
        proven = {word for text in texts for word in self._used_as_names(text, found)}
        proven |= {word for options in option_sets for word in _beside_names(options, proven) & found}
        names = {word: genders[word] for word in proven}
        self._invented = invent_words(names, {word.lower() for word in self._written}, seed)

    def __call__(self, text: str) -> str:
        return _PIECE.sub(self._swapped, text)

    def _names_in(self, text: str) -> dict[str, Gender | None]:
        """The words that may be names, less those that are plainly no person's."""
        cast = find_cast(text)
        things = {part for name in cast.other_names for part in name.parts}
        strangers = {word for mention in find_mentions(text) for word in _words_of(mention.written)} - things
        found = {word: gender_of_given_name(word) for word in strangers if not _is_common(word)}
        for character in reversed(cast.characters):
            for alias in character.aliases:
                sure = len(character.mentions) > 1 or parse_name(alias).title
                found |= {word: gender_of_given_name(word) for word in _words_of(alias) if sure or not _is_common(word)}
        return {word: gender for word, gender in found.items() if _may_be_name(word)}

    def _used_as_names(self, text: str, words: set[str]) -> set[str]:
        """Any word has a capital where it opens a sentence or an option, so there it must also act as a name does."""
        used = set[str]()
        for match in _CAPITALISED.finditer(text):
            word = _key(match[0])
            if word in used or word not in words:
                continue
            is_rare = not _seems_ordinary(word) and not self._written[word]
            starts_line = text[match.start() - 1 : match.start()] == "\n"
            is_inside = _is_inside_sentence(match) and (is_rare or not starts_line)
            acts = (is_rare or self._count(word) > self._written[word] + 1) and _acts(match)
            speaks = self._count(word) > self._written[word] + 2 and _is_label(match)
            if is_inside or acts or speaks or gender_of_given_name(word) or (is_rare and _stands_as_name(match)):
                used.add(word)
        return used

    def _is_glued(self, word: str, names: dict[str, Gender | None]) -> bool:
        """Rarer than the name that it starts with, which tells "Marasays" from "Marabel"."""
        return any(
            word[:cut] in names and _is_tail(word[cut:]) and self._count(word) < min(3, self._count(word[:cut]))
            for cut in range(_SHORTEST_GLUED, len(word))
        )

    def _count(self, word: str) -> int:
        return self._written[word.capitalize()]

    def _swapped(self, match: re.Match[str]) -> str:
        written, word = match[0], _key(match[0])
        if word in self._invented:
            return _in_case_of(written, self._invented[word]) if self._is_name_here(word, match) else written
        if written.istitle() and word.endswith("s") and word[:-1] in self._invented and _is_inside_sentence(match):
            return self._invented[word[:-1]].capitalize() + "s"
        if written[0].isupper() and not _is_common(word):
            for cut in range(len(word) - 1, 2, -1):
                if word[:cut] in self._invented and not _is_common(word[:cut]) and _is_tail(word[cut:]):
                    return _in_case_of(written[:cut], self._invented[word[:cut]]) + written[cut:]
        return written

    def _is_name_here(self, word: str, match: re.Match[str]) -> bool:
        """For a name that is also a word, as Rose and Will are."""
        mostly_a_name = self._count(word) > self._written[word]
        if match[0].islower():
            return mostly_a_name and not _is_common(word) and len(word) > 3
        if not _is_common(word) or _is_inside_sentence(match):
            return True
        following = _FOLLOWING.match(match.string, match.end())
        if not following or following[1]:
            return True
        acts = following[2] in AUXILIARIES or following[2] == "and" or is_finite_verb(following[2])
        return acts or (word not in AUXILIARIES and (mostly_a_name or _key(following[2]) in self._invented))


def _beside_names(options: Sequence[str], names: set[str]) -> set[str]:
    """A question's options are of one kind. A real name among invented ones would stand out as the wrong answer."""
    openings = [{_key(word) for word in _LETTERS.findall(match[0])} for match in map(_NAMING.match, options) if match]
    ordinary = {
        word for words in openings for word in words if _seems_ordinary(word) and not gender_of_given_name(word)
    }
    if not any(word in names and word not in ordinary for words in openings for word in words):
        return set()
    return set[str]().union(*openings) - ordinary


def _acts(word: re.Match[str]) -> bool:
    following = _FOLLOWING.match(word.string, word.end())
    return bool(following and (following[1] or following[2] in AUXILIARIES or is_finite_verb(following[2])))


def _is_label(word: re.Match[str]) -> bool:
    """A speaker's name, perhaps cut short, at the head of a line."""
    before = word.string[max(0, word.start() - 10) : word.start()]
    return before.rstrip(" _").endswith("\n") and word.string.startswith((".", ":"), word.end())


def _stands_as_name(word: re.Match[str]) -> bool:
    """As a speaker in a play, the first of several names, or one that is described: "Corwin, the miller"."""
    return word[0].isupper() or bool(_AFTER_NAME.match(word.string, word.end()))


def _is_inside_sentence(word: re.Match[str]) -> bool:
    return bool(_INSIDE_SENTENCE.search(word.string, max(0, word.start() - 6), word.start()))


def _words_of(name: str) -> list[str]:
    return [word for part in parse_name(name).parts for word in _LETTERS.findall(part)]


def _key(written: str) -> str:
    folded = fold_accents(written).lower()
    return folded if len(folded) == len(written) else written


def _is_common(word: str) -> bool:
    return is_dictionary_word(word) or word in PERSON_NOUNS


def _seems_ordinary(word: str) -> bool:
    """The dictionary lacks many words that are made from its own."""
    stems = [match[1] for pattern in _AFFIXED if (match := pattern.fullmatch(word))]
    return _is_common(word) or any(_seems_ordinary(stem) or _is_common(stem[:-1] + "y") for stem in stems)


def _may_be_name(word: str) -> bool:
    """Roles, such as the Nurse and the Ghost, are no names."""
    ordinary = any(word in words for words in (PERSON_NOUNS, NEVER_NAMES, PLACE_NOUNS, _EPITHETS))
    return len(word) > 1 and not ordinary and (word not in FUNCTION_WORDS or word in ("will", "may"))


def _is_tail(letters: str) -> bool:
    return letters in ("s", "es") or letters in FUNCTION_WORDS or (len(letters) > 2 and is_dictionary_word(letters))


def _in_case_of(written: str, word: str) -> str:
    return word.upper() if written.isupper() else word.capitalize() if written[0].isupper() else word


def invent_words(names: Mapping[str, Gender | None], taken: Collection[str], seed: object) -> dict[str, str]:
    """For each name a different word of its length, which is in no dictionary and is not `taken`."""
    invented: dict[str, str] = {}
    used: set[str] = set()
    for name in sorted(names):
        for attempt in count():
            word = _invented(name, names[name], [seed, attempt])
            known = word in taken or word in TITLES or is_dictionary_word(word) or gender_of_given_name(word)
            # There are few words of two letters, and a long book may leave none free.
            if word != name and (attempt > _ATTEMPTS or not (known or word in used)):
                break
        invented[name] = word
        used.add(word)
    return invented


def _invented(name: str, gender: Gender | None, seed: object) -> str:
    """Each letter depends only on those up to it, so "Liz" stays short for "Lizzy", and a misspelling stays close."""
    letters = [_VOWELS if place % 2 else _CONSONANTS for place in range(len(name))]
    word = "".join(each[int(hash_fraction(seed, name[: at + 1]) * len(each))] for at, each in enumerate(letters))
    return word[:-1] + "a" if gender == "female" else re.sub(r"a\Z", "o", word) if gender else word
