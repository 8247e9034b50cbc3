"""Reading a study guide's name for a section, such as "Act I, scene v–Act II, scene i"."""

import re
from dataclasses import dataclass, field

from qa_corpus.books.dates import DATE, Date, dates_in
from qa_corpus.books.headings import (
    CONTAINERS,
    NAMED,
    NAMED_WORDS,
    NUMBERED_WORDS,
    UNITS,
    Division,
    kind_of,
    pattern_of,
)
from qa_corpus.english.lexicon import NUMBER, ORDINAL, style_of, value_of

# The kind of a number that has no word before it, as in "Induction I–II".
ANY_UNIT = "unit"
Reference = tuple[Division, ...]

_LONGEST_NAME = 500
_PUNCTUATION = " .:,-–—"
_KIND = pattern_of(NUMBERED_WORDS)
_TOKEN = re.compile(
    rf"\b(?P<ordinal>{ORDINAL})\s+(?P<counted>{_KIND}|epilogue)\b(?!\s+{NUMBER})"
    rf"|\b(?P<kind>{_KIND})s?\b\.?\s*(?:the\s+)?(?P<first>{NUMBER})"
    rf"|\b(?P<named>{pattern_of(NAMED_WORDS)})\b"
    rf"|\b(?P<number>{NUMBER})"
    r"|(?P<through>[-–—‒−]+|\b(?:to|through)\b)|(?P<also>[&;]|\band\b)|(?P<comma>,)|(?P<word>[^\W_][\w'’]*)",
    re.IGNORECASE,
)
_NUMBERED = re.compile(rf"\b{_KIND}s?\b\.?\s*\d+(?:[-–]\d+)?", re.IGNORECASE)
_HUGE_NUMBER = re.compile(r"\d{5}")
_PART_OF = re.compile(r"(?i)\b(?:continued|cont\b|(?:first|second) half|lines?\s*\d|pages?\s*\d)")


@dataclass(frozen=True, slots=True)
class SectionName:
    # Each runs from the start of one division to the end of another.
    ranges: tuple[tuple[Reference, Reference], ...]
    # It covers only some of what it names: "Part 1 (continued)", "scene iv, lines 1-440".
    partial: bool
    # The words before its first number, and after its last.
    lead: str
    title: str
    # The dates of the letters or entries that it names, within its ranges: "Book 1: March 2–9".
    dates: tuple[Date, ...] = ()


def parse_section_name(name: str) -> SectionName:
    reader = _Reader()
    readable = name if len(name) <= _LONGEST_NAME and not _HUGE_NUMBER.search(name) else ""
    undated, dates = _split_dates(readable)
    tokens = list(_TOKEN.finditer(undated))
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        reader.read(token, before_word=following is not None and following.lastgroup == "word")
    ranges = tuple((pair[0], pair[-1]) for pair in reader.ranges)
    partial = reader.subdivided or bool(_PART_OF.search(name))
    lead, title = name[: reader.lead_end], name[reader.title_start :]
    return SectionName(ranges, partial, lead.strip(_PUNCTUATION), title.strip(_PUNCTUATION), dates)


def _split_dates(name: str) -> tuple[str, tuple[Date, ...]]:
    """The name with a word in place of each date. In "Book 1 - 2 March" the first number is the book's."""
    numbered = _NUMBERED.sub(lambda match: "z" * len(match[0]), name)
    undated = list(name)
    for date in DATE.finditer(numbered):
        undated[date.start() : date.end()] = "z" * len(date[0])
    return "".join(undated), tuple(dates_in(numbered))


@dataclass
class _Reader:
    ranges: list[list[Reference]] = field(default_factory=list)
    # What joins the next division to the last: "through", "also", "comma" or nothing.
    joint: str = ""
    # Words have come since the last division, so a number here is part of a title.
    in_title: bool = False
    style: str = ""
    lead_end: int = 0
    title_start: int = 0
    subdivided: bool = False
    tight_dash: bool = False

    def read(self, token: re.Match[str], *, before_word: bool) -> None:
        if not self.ranges:
            self.lead_end = token.start()
        if token["counted"]:
            self._add(Division(kind_of(token["counted"]), value_of(token["ordinal"])))
        elif token["kind"]:
            self._add(Division(kind_of(token["kind"]), value_of(token["first"])), style_of(token["first"]))
        elif token["named"] and self._takes_name(before_word):
            self._add(Division(kind_of(token["named"])))
        elif token["number"] and (kind := self._kind_of_number(token["number"], before_word)):
            self._add(Division(kind, value_of(token["number"])), style_of(token["number"]))
        elif token.lastgroup in ("through", "also", "comma"):
            self.joint, self.tight_dash = token.lastgroup, token.string[token.end() :][:1].isalnum()
        elif token[0].lower() != "the":
            self.in_title, self.joint = True, ""
        if not self.in_title and not self.joint and token.lastgroup != "word":
            self.title_start = token.end()

    @property
    def _last(self) -> Reference:
        return self.ranges[-1][-1] if self.ranges else ()

    def _takes_name(self, before_word: bool) -> bool:
        """In "Chapter 24: Conclusion" the last word is only a title."""
        if not self._last:
            return not self.in_title or bool(self.joint)
        return (bool(self.joint) or self._last[-1].kind in CONTAINERS) and not before_word

    def _kind_of_number(self, numeral: str, before_word: bool) -> str:
        if self.in_title:
            return ""
        if not self._last:
            return "" if before_word else ANY_UNIT
        last = self._last[-1]
        if not self.joint or last.number is None:
            return ANY_UNIT if last.kind in NAMED or (last.kind in CONTAINERS and not before_word) else ""
        if style_of(numeral) != self.style and last.kind in CONTAINERS and not before_word:
            return ANY_UNIT
        return last.kind if style_of(numeral) == self.style or not before_word else ""

    def _add(self, division: Division, style: str = "") -> None:
        if self._is_guides_own_part(division):
            self.subdivided = True
        elif self._last == (division,) and self.in_title and not self.joint:
            return
        elif self._is_inside_last(division) and self.joint == "through" and self.in_title and self.tight_dash:
            # "Part I, Dedication–Chapter 4" runs from the start of the part.
            self.ranges[-1].append((*self._last, division))
        elif self._is_inside_last(division):
            self.ranges[-1][-1] = (*self._last, division)
        elif self.joint == "through" and self.ranges:
            self.ranges[-1].append(self._beside_last(division))
        else:
            self.ranges.append([self._beside_last(division)])
        self.joint, self.in_title, self.style = "", False, style

    def _is_guides_own_part(self, division: Division) -> bool:
        """Guides cut a long act or chapter in pieces: "Act I, Part Two"."""
        after_unit = bool(self._last) and self._last[-1].kind in ("act", *UNITS)
        return division.kind == "part" and after_unit and self.joint in ("", "comma") and self._last[0].kind != "part"

    def _is_inside_last(self, division: Division) -> bool:
        if not self._last or any(outer.kind == division.kind for outer in self._last):
            return False
        last = self._last[-1].kind
        if last in NAMED:
            holds_units = last in ("epilogue", "induction") or division.kind == ANY_UNIT
            return holds_units and division.kind not in (*NAMED, *CONTAINERS) and self.joint in ("", "comma")
        if division.kind in NAMED:
            return last in CONTAINERS and self.joint in ("", "comma")
        return last in CONTAINERS and self.joint != "also"

    def _beside_last(self, division: Division) -> Reference:
        """A division keeps the parents of the one before it: "Act I, scenes i–iii"."""
        kinds = [outer.kind for outer in self._last]
        if division.kind in kinds:
            return (*self._last[: kinds.index(division.kind)], division)
        return (division,) if division.kind in CONTAINERS else (*self._last[:-1], division)
