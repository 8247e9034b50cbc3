"""Whether two titles by one author name the same work, or parts that make it whole.

Titles are compared as words, without articles and with numbers as digits.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import TypeVar

from rapidfuzz.distance import OSA

from qa_corpus.english.lexicon import ARTICLES, CARDINALS, MULTIPLIERS, ORDINAL, ORDINALS, number_of
from qa_corpus.english.text import plain_words

_OR = r"[,;:.\n]\s*or\b[,:]?|\bor,"
_SUBTITLE = re.compile(rf"({_OR}|[(\[])|[:;\n—)\]]|--|\s[-–]\s|(?<=\w{{4}})\.\s|,\s*complete\b", re.IGNORECASE)
_AFTERTHOUGHT = re.compile(r",(?!\d)|\s(?=and (?:other|selected)\b|or\b|in (?:prose|verse)\b)", re.IGNORECASE)
_MOVED_ARTICLE = re.compile(r",\s*(?:the|an?)\s*$|\$b", re.IGNORECASE)
_DERIVED = re.compile(
    r"\b(?:retold|one syllable|dramati[sz]\w+|adapt(?:ed|ation)|(?<!un)abridge\w+|condensed|founded on|arranged for"
    r"|young (?:folks|people|readers)|junior|for (?:boys|children)|every child|selections|extracts|excerpts?"
    r"|original manuscript|audio|sequel(?= to)|prefaces|notes (?:to|on))\b",
    re.IGNORECASE,
)
_CONTINUES = {"into", "from", "by", "in"}
_DESCRIBES = {"and", "or", "of", "in", "by", "to"}

Words = tuple[str, ...]

_FOREIGN_ARTICLES = {"le", "la", "les", "el", "los", "las", "il", "der", "das"}
_ABBREVIATIONS = {"dr": "doctor", "st": "saint", "mister": "mr", "capt": "captain"}
_SILENT = re.compile(r"['’‘`]|(?<=\d),(?=\d{3})")

_Item = TypeVar("_Item")

_NUMBER = rf"(?:\d{{1,3}}|[ivxl]+|{'|'.join(CARDINALS + ORDINALS)})\b"
_KIND = r"vol(?:ume)?s?\b|v(?=\.\s*\d)|tome\b|parts?\b|pt\b|books?\b|chapters?\b|cantos?\b|day(?= \d)"
# As scholars write it: 1 Henry IV.
_PART_BEFORE_NAME = re.compile(r"^([1-3]) (\w+ [IVX]+)$")
_MARK = re.compile(
    rf"\b(?P<kind>{_KIND})\.?\s*(?:the )?(?P<first>{_NUMBER})"
    rf"(?:\s*(?:[-–&,]|to|and)\s*(?:day )?(?P<last>{_NUMBER}|the last))*"
    rf"(?:[.,]?\s*[(\[]?(?:of|/)\s*(?P<total>{_NUMBER})[)\]]?)?"
    rf"|\b(?P<ordinal>{ORDINAL}) (?P<noun>part|series|volume)\b(?: of\b)?",
    re.IGNORECASE,
)


class Fit(IntEnum):
    CLOSE = 0
    LOOSE = 1
    RELATED = 2
    NONE = 3


@dataclass(frozen=True, slots=True)
class Part:
    """`first` to `last` of `total`. A part of a part is `nested`."""

    kind: str
    first: int
    last: int
    total: int | None
    nested: bool


@dataclass(frozen=True, slots=True)
class Title:
    main: Words
    subtitle: Words
    other_names: tuple[Words, ...]
    short: Words
    afterthought_describes: bool
    part: Part | None
    derived: frozenset[str]


def _title_words(text: str) -> Words:
    spelled = _SILENT.sub("", text).casefold().replace("&", " and ").replace("æ", "ae").replace("œ", "oe")
    words = [_ABBREVIATIONS.get(word, word) for word in plain_words(spelled) if word not in ARTICLES]
    return _with_digits(words[1:] if len(words) > 1 and words[0] in _FOREIGN_ARTICLES else words)


def _with_digits(words: list[str]) -> Words:
    result: list[str] = []
    for word in words:
        if word in MULTIPLIERS and result and result[-1].isdecimal():
            result[-1] = str((number_of(result[-1]) or 0) * MULTIPLIERS[word])
        else:
            result.append(str(MULTIPLIERS.get(word) or number_of(word) or word))
    return tuple(result)


# What older titles put before the name that the work is known by. "Further" and "story" mark other works.
_FRAME = frozenset(
    _title_words(
        "life death adventures opinions fortunes misfortunes history historie tragedy tragedie tragical comedy case "
        "strange surprising personal famous renowned true most lamentable excellent interesting narrative epic tale "
        "ingenious wonderful gentleman king on and of"
    )
)
_GENRE = frozenset(
    _title_words("novel play romance tale story poem memoir autobiography tragedy comedy study complete")
)


@lru_cache(maxsize=2**16)
def parse_title(title: str, author: str) -> Title:
    text, part = _split_off_part(_MOVED_ARTICLE.sub("", title))
    author_words = set(_title_words(author))
    (main, _), *rest = _segments(text)
    short, afterthought = [*_AFTERTHOUGHT.split(main, maxsplit=1), ""][:2]
    subtitles = [(words, is_name) for segment, is_name in rest if not _GENRE.issuperset(words := _title_words(segment))]
    return Title(
        main=_without_author(_title_words(main), author_words),
        subtitle=tuple(word for words, _ in subtitles for word in words),
        other_names=tuple(words for words, is_name in subtitles if is_name or len(subtitles) == 1),
        short=_without_author(_title_words(short), author_words),
        afterthought_describes=_describes(afterthought),
        part=part,
        derived=frozenset(mark.lower() for mark in _DERIVED.findall(title)),
    )


def fit(wanted: Title, found: Title) -> Fit:
    """Volumes and adaptations are left for the caller to judge."""
    if _same_words(wanted.main + wanted.subtitle, found.main + found.subtitle):
        return Fit.CLOSE
    if _same_name(wanted.main, found.main) or _runs_on(wanted.main, found.short):
        return Fit.CLOSE if _subtitles_agree(wanted, found) else Fit.RELATED
    if _same_when_shortened(wanted, found) or is_other_name(wanted, found) or is_other_name(found, wanted):
        return Fit.LOOSE
    return Fit.RELATED if _overlap(wanted, found) else Fit.NONE


def is_other_name(title: Title, other: Title) -> bool:
    """An alternative or original title, or a volume's own title within a series."""
    return not title.subtitle and any(_same_words(title.main, name) for name in other.other_names)


def _segments(text: str) -> list[tuple[str, bool]]:
    """The main title and each subtitle, with whether "or" or a bracket offers it as another name."""
    pieces = ["", *_SUBTITLE.split(text)]
    pairs = zip(pieces[1::2], pieces[::2], strict=True)
    return [(segment, bool(opener)) for segment, opener in pairs if _title_words(segment)] or [(text, False)]


def _without_author(words: Words, author: set[str]) -> Words:
    """The Odyssey of Homer, and Shakespeare's Sonnets."""
    if len(words) > 1 and words[0].endswith("s") and words[0][:-1] in author:
        return words[1:]
    ends = (index for index in range(1, len(words) - 1) if words[index] in ("of", "by"))
    return next((words[:index] for index in ends if author.issuperset(words[index + 1 :])), words)


def _describes(afterthought: str) -> bool:
    """True of ", a Foundling" and ", Prince of Tyre". A bare noun may mark a sequel: "Tom Sawyer, Detective"."""
    words = afterthought.lower().split()
    return bool(words) and (words[0] in ("a", "an", "the") or words[0][0].isdigit() or not _DESCRIBES.isdisjoint(words))


def _same_name(one: Words, other: Words) -> bool:
    bare_one, bare_other = (tuple(word for word in words if word != "adventures") for words in (one, other))
    return _same_words(bare_one, bare_other) or _is_framed(one, other) or _is_framed(other, one)


def _is_framed(name: Words, title: Words) -> bool:
    frame = title[: max(len(title) - len(name), 0)]
    is_frame = _FRAME.issuperset(frame) and not {"of", "king", "on"}.isdisjoint((*frame, *name[:2]))
    return bool(frame) and is_frame and _same_words(name, title[len(frame) :])


def _runs_on(name: Words, title: Words) -> bool:
    """Gulliver's Travels into Several Remote Nations. A short addition may name another work."""
    start = int(title[:1] == ("on",)) - int(name[:1] == ("on",))
    name, title = name[max(-start, 0) :], title[max(start, 0) :]
    rest = title[len(name) :]
    return len(name) > 1 and len(rest) > 3 and rest[0] in _CONTINUES and _same_words(name, title[: len(name)])


def _subtitles_agree(one: Title, other: Title) -> bool:
    length = min(len(one.subtitle), len(other.subtitle))
    return not length or _same_words(one.subtitle[:length], other.subtitle[:length])


def _same_when_shortened(wanted: Title, found: Title) -> bool:
    if _same_words(wanted.short, found.main) or _is_framed(wanted.main, found.short):
        return True
    both_describe = wanted.afterthought_describes and _same_words(wanted.short, found.short)
    return found.afterthought_describes and (_same_words(wanted.main, found.short) or both_describe)


def _overlap(wanted: Title, found: Title) -> bool:
    mine, theirs = (set(words) - _FRAME - _DESCRIBES for words in (wanted.main, found.main + found.subtitle))
    shared = len(mine & theirs)
    return shared > 0 and (shared == len(mine) or shared * 2 >= max(len(mine), len(theirs)))


def _same_words(one: Words, other: Words) -> bool:
    if "".join(one) == "".join(other):
        return bool(one)
    return len(one) == len(other) and all(map(_same_word, one, other))


def _same_word(one: str, other: str) -> bool:
    """Spelling may vary, more in a longer word. Numbers may not: Henry V is not Henry VI."""
    if one.removesuffix("s") == other.removesuffix("s"):
        return True
    one, other = (word[:-2] + "y" if word.endswith("ie") else word for word in (one, other))
    length = min(len(one), len(other))
    allowed = (length >= 5) + (length >= 8)
    return one[0] == other[0] and (one + other).isalpha() and OSA.distance(one, other) <= allowed


def _split_off_part(title: str) -> tuple[str, Part | None]:
    title = _PART_BEFORE_NAME.sub(r"\2, Part \1", title)
    marks = list(_MARK.finditer(title))
    return _MARK.sub(" : ", title), _part(marks[0], nested=len(marks) > 1) if marks else None


def without_volume(title: str) -> str:
    """A volume is only a piece of a work, where a part may be a play of its own."""
    mark = _MARK.search(title)
    is_volume = mark is not None and (mark["kind"] or "").lower().startswith("v")
    return (mark and is_volume and title[: mark.start()].rstrip(" ,.:;-—([")) or title


def whole_run(parts: Sequence[tuple[Part, _Item]]) -> list[_Item]:
    """The items that run from the first part to the last without a gap, or none. The first of equals is taken."""
    starts = {part.first: (part, item) for part, item in reversed(parts) if not part.nested}
    run, reached = [], 0
    while reached + 1 in starts:
        part, item = starts[reached + 1]
        run.append(item)
        reached = max(part.last, part.first)
    end = max((max(part.last, part.total or 0) for part, _ in starts.values()), default=0)
    return run if len(run) > 1 and reached >= end else []


def _part(mark: re.Match[str], nested: bool) -> Part | None:
    # The first letter, so that "v.", "Vol." and "Volumes" are one kind.
    kind = (mark["kind"] or mark["noun"])[0].lower()
    first, last, total = (
        number_of((text or "").lower()) for text in (mark["first"] or mark["ordinal"], *mark.group("last", "total"))
    )
    part = Part(kind, first or 0, last or first or 0, total, nested)
    all_in_one = part.first == 1 and (part.last == total or (kind == "v" and part.last > 1 and total is None))
    return None if all_in_one and not nested else part
