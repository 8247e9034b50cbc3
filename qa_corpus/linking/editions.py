"""A book that a work might be linked to, and whether its author is the work's.

Where a user has pinned a work to a book, the pin that holds for it is settled here too.
"""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

from rapidfuzz.distance import JaroWinkler, Levenshtein

from qa_corpus.books.headers import Header, read_header
from qa_corpus.english.lexicon import NAME_PARTICLES
from qa_corpus.english.text import plain_words
from qa_corpus.ids import normal_title, work_id
from qa_corpus.linking.titles import Fit, fit, parse_title
from qa_corpus.records import Pin, Work
from qa_corpus.sources.pins import Override
from qa_corpus.support.errors import InputError

logger = logging.getLogger(__name__)

# The longest licence of the 1990s, and a title page after it.
_OPENING_CHARACTERS = 16_000

# SparkNotes gives "Literature" as the author of anonymous works.
_NOBODY = {"anonymous", "anon", "unknown", "various", "literature", "traditional", "author", "authors"}
_HONORIFICS = {"sir", "lady", "lord", "dame", "mr", "mrs", "miss", "dr", "rev", "saint", "st", "jr", "sr", "pere"}
_RANKS = {"brothers", "graf", "count", "baron", "baroness", "bart", "active", "approximately", "bce", "bc", "century"}
_PARTICLES = NAME_PARTICLES - {"del", "della"} | {"of", "the"}
_NOT_NAMES = _HONORIFICS | _RANKS | _PARTICLES
_HELPERS = re.compile(r"\b(?:translated|edited|illustrated|trans\.|with an? ).*", re.IGNORECASE | re.DOTALL)
_BETWEEN_PEOPLE = re.compile(r"[;&\n]|\s(?:and|with|aka|a\.k\.a\.)\s", re.IGNORECASE)
_BRACKETED = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_JOINED_PARTICLE = re.compile(r"\b(De|Du|La|Le|Van|Von)(?=[A-Z][a-z])")
# Applied in order, these level the usual transliterations: Dostoyevsky and Dostoevski, Tchekoff and Chekhov.
_SOUNDS = [
    ("ø", "o"),
    ("ł", "l"),
    ("[yj]", "i"),
    ("w|(?<=.)ff?$", "v"),
    ("ph", "f"),
    ("tch", "ch"),
    ("kh|ck", "k"),
    ("[ia]e|æ", "e"),
    (r"(.)\1", r"\1"),
]


@dataclass(frozen=True, slots=True)
class Name:
    words: tuple[str, ...]
    surnames: tuple[str, ...]
    inverted: bool


@dataclass(frozen=True, slots=True)
class Edition:
    """`file` names the copy that described it, if no catalogue did. `opening` stands in for a missing author."""

    gutenberg_id: int | None
    title: str
    author: str
    english: bool = True
    may_be_audio: bool = False
    aliases: str = ""
    file: str = ""
    opening: str = ""

    @property
    def credit(self) -> str:
        return f"{self.author}; {self.aliases}" if self.aliases else self.author

    def is_by(self, author: str) -> bool:
        if is_anonymous(self.author):
            return is_anonymous(author) or _is_named_in(author, self.opening)
        return same_author(author, self.credit)

    def is_by_another(self, author: str) -> bool:
        return not is_anonymous(self.author) and not is_anonymous(author) and not self.is_by(author)

    def is_plainly_not(self, title: str, author: str) -> bool:
        wanted, found = parse_title(title, author), parse_title(self.title, self.author)
        return self.is_by_another(author) or bool(title and self.title and fit(wanted, found) is Fit.NONE)


def edition_of(raw: str, file: str, header: Header | None = None) -> Edition:
    """What a text's own header says, or the `header` that its file's metadata gives."""
    header = header or read_header(raw)
    opening = raw[:_OPENING_CHARACTERS] if is_anonymous(header.author) else ""
    return Edition(
        header.gutenberg_id, header.title, header.author, is_english(header.language), file=file, opening=opening
    )


def is_english(language: str) -> bool:
    return not language.strip() or not {"en", "eng", "english"}.isdisjoint(plain_words(language))


def is_anonymous(author: str) -> bool:
    return not names_in(author)


@lru_cache(maxsize=2**12)
def same_author(one: str, other: str) -> bool:
    """Whether the two credits, each of one or more people, have a person in common."""
    return any(_same_person(*pair) for pair in product(names_in(one), names_in(other)))


def _is_named_in(author: str, text: str) -> bool:
    words = {_sound(word) for word in set(plain_words(text))}
    return any(name.surnames[-1] in words for name in names_in(author))


@lru_cache(maxsize=2**16)
def names_in(author: str) -> tuple[Name, ...]:
    """Each person of a credit, and each name in brackets: that is where a pen name's owner is given."""
    credit = _JOINED_PARTICLE.sub(r"\1 ", _HELPERS.sub("", author))
    people = [*_BETWEEN_PEOPLE.split(_BRACKETED.sub(" ", credit)), *_BRACKETED.findall(credit)]
    return tuple(name for person in people for name in _readings(person))


def _readings(person: str) -> list[Name]:
    parts = [part for part in person.split(",") if _words(part)]
    if len(parts) < 2:
        return [_in_spoken_order(part) for part in parts]
    inverted = Name(_words(person), _words(parts[0]) + _joined_surname(parts[0]), inverted=True)
    may_be_a_list = all(len(_words(part)) > 1 for part in parts)
    return [inverted, *(map(_in_spoken_order, parts) if may_be_a_list else [])]


def _in_spoken_order(person: str) -> Name:
    words = _words(person)
    # The last two, for Cervantes Saavedra.
    surnames = tuple(word for word in words[1:][-2:] if len(word) > 1) or words[-1:]
    return Name(words, _joined_surname(person) + surnames, inverted=False)


def _words(text: str) -> tuple[str, ...]:
    words = [word for word in plain_words(text) if not word[0].isdigit()]
    if _NOBODY.issuperset(words):
        return ()
    return tuple(_sound(word) for word in words if word not in _NOT_NAMES)


def _joined_surname(text: str) -> tuple[str, ...]:
    """Du Bois is also written Dubois."""
    words = plain_words(text)
    return (_sound("".join(words[-2:])),) if len(words) > 1 and words[-2] in _PARTICLES else ()


@lru_cache(maxsize=2**16)
def _sound(word: str) -> str:
    for spelling, sound in _SOUNDS:
        word = re.sub(spelling, sound, word)
    return word


def _same_person(one: Name, other: Name) -> bool:
    if sorted(one.words) == sorted(other.words) or _is_first_name(one, other) or _is_first_name(other, one):
        return True
    return any(
        _same_surname(mine, theirs) and _given_names_agree(_given(one, mine), _given(other, theirs))
        for mine, theirs in product(one.surnames, other.surnames)
    )


def _is_first_name(single: Name, full: Name) -> bool:
    """Dante for Dante Alighieri. A catalogue inverts the names of those who go by a surname: Greene, Homer."""
    return not full.inverted and single.words == full.words[:1] and len(single.words[0]) > 2


def _same_surname(one: str, other: str) -> bool:
    """One letter may differ in a long name, or one vowel in a shorter: Vergil is Virgil, but Barker is not Barber."""
    length = min(len(one), len(other))
    if length < 6 or Levenshtein.distance(one, other) > 1:
        return one == other
    return length > 7 or re.sub("[aeiou]", "", one) == re.sub("[aeiou]", "", other)


def _given(name: Name, surname: str) -> list[str]:
    return [word for word in name.words if word != surname and not (len(word) > 2 and surname.endswith(word))]


def _given_names_agree(mine: list[str], theirs: list[str]) -> bool:
    """Authors drop first names as well as middle ones, so one side's first need only be among the other's."""
    if not mine or not theirs:
        return True
    pairs = [*product(mine[:1], theirs), *product(mine, theirs[:1])]
    return any(_same_given_name(one, other) for one, other in pairs)


def _same_given_name(one: str, other: str) -> bool:
    if min(len(one), len(other)) == 1:
        return one[0] == other[0]
    return JaroWinkler.similarity(one, other) >= 0.8


def pins_of(works: Sequence[Work], overrides: Sequence[Override]) -> dict[str, tuple[Pin, str]]:
    """By work id, the pin and what set it. The overrides file wins over a table."""
    overriding: dict[str, list[Pin]] = {}
    for override in overrides:
        for work in _works_meant(override, works):
            overriding.setdefault(work.id, []).append(override.pin)
    return {
        work.id: (_agreed(work, pins), "overrides" if work.id in overriding else "table")
        for work in works
        if (pins := overriding.get(work.id) or work.pins)
    }


def _works_meant(override: Override, works: Sequence[Work]) -> list[Work]:
    exact_id, title = work_id(override.title, override.author), normal_title(override.title)
    namesakes = [work for work in works if normal_title(work.title) == title]
    meant = [work for work in namesakes if work.id == exact_id] or [
        work for work in namesakes if not (override.author and work.author) or same_author(override.author, work.author)
    ]
    if len(meant) > 1 and not override.author:
        raise InputError(f"{override.pin.place}: several works are called {override.title!r}. Add the author.")
    if not meant:
        logger.warning(
            "%s: no source has the work %r by that author. Check the spelling.", override.pin.place, override.title
        )
    return meant


def _agreed(work: Work, pins: Sequence[Pin]) -> Pin:
    other = next((pin for pin in pins if pin.gutenberg_ids != pins[0].gutenberg_ids), None)
    if other:
        raise InputError(
            f"{pins[0].place} and {other.place} give {work.title!r} different gutenberg_ids. "
            "Make them agree; a work's volumes go in one cell, in order (815; 816)."
        )
    return pins[0]
