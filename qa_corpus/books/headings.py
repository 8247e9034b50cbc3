"""The kinds of division that books have, and every line that looks like the heading of one.

`outline.py` decides which of those lines are headings, from their sequence and from how they are spaced through the
book.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from qa_corpus.books.dates import DATE
from qa_corpus.english.lexicon import NUMBER, ORDINAL, style_of, value_of

NUMERAL = "numeral"
BACK_MATTER = "back matter"
# A line, after the white space above it.
SPACED_LINE = re.compile(r"(\s*)(\S[^\n]*)")

# The first line stands as far apart as any, in blank lines.
TOP_OF_FILE = 99

_LONGEST_LINE = 200
_LONGEST_TITLE = 400
_LONGEST_PLAIN_TITLE = 90
_LINE = re.compile(r"\S[^\n]*")
_BLANK_AFTER = re.compile(r"[^\S\n]*(?:\n[^\S\n]*(?:\n|\Z)|\Z)")
_BLOCK = re.compile(r"\s*(\S[^\n]*(?:\n[^\S\n]*\S[^\n]*)*)")
_DECORATION = re.compile(r"[_*#=~]|\[\d+\]")
_AFTER_BOOK_TITLE = re.compile(rf"[A-Z][A-Z ,'’.:-]* (?P<kind>PART|BOOK|VOLUME) (?P<number>(?i:{NUMBER}))\.?$")
# A picture's caption may stand inside the heading's tags.
_AFTER_CAPTION = re.compile(rf"(?<=[.!?”’\"] )(?:CHAPTER|Chapter) (?i:{NUMBER})\.?$")
_BARE = re.compile(rf"(?:[-—§] *|\[ )?(?P<number>{NUMBER})(?: *[-—]+$| \]$)?", re.IGNORECASE)
_BACK_MATTER = re.compile(
    r"(?i:(?:explanatory |textual |(?:editor|translator|author)['’]s )?(?:foot|end)?notes|appendix|glossary|index"
    r"|addend(?:um|a)|vocabulary|bibliography|commentary|annotations|abbreviations)"
    r"(?! FROM | OF AN? )(?: [A-Z ]+| (?:to|on) (?:the )?[A-Z][\w ]+)?[.:]?"
)
_LIST = re.compile(r"(?i)(?:table of |list of )?(?:contents|illustrations)\b|dramatis person|the end\W*$")
_DAY = re.compile(rf"\d+(?:st|nd|rd|th)\b|{DATE.pattern}", DATE.flags)
_SEPARATORS = " .:,;-—–"
_QUOTES = "\"“”'‘’"
_MINOR_WORDS = 4

# Outermost first.
CONTAINERS = ("volume", "part", "book", "act")
UNITS = ("canto", "letter", "chapter", "scene", "section")
TITLE = "title"

NUMBERED_WORDS = {
    **{kind: kind for kind in CONTAINERS + UNITS},
    **dict.fromkeys(["vol"], "volume"),
    **dict.fromkeys(["phase", "epoch", "period"], "part"),
    **dict.fromkeys(["actus"], "act"),
    **dict.fromkeys(["scena", "scoena", "scaena", "scœna", "scæna"], "scene"),
    **dict.fromkeys(["ch", "chap", "stave", "adventure", "story", "episode", "fit", "fytte", "lecture"], "chapter"),
}
_OPENING_WORDS = {
    **dict.fromkeys(["prologue", "prelude", "proem"], "prologue"),
    **dict.fromkeys(["preface", "foreword", "prefatory note", "author's note", "author's preface"], "preface"),
    **dict.fromkeys(["introduction", "introductory note", "introductory"], "introduction"),
    **{word: word for word in ["induction", "notice", "explanatory", "etymology", "extracts"]},
}
_CLOSING_WORDS = {
    **dict.fromkeys(["epilogue", "finale", "sequel", "conclusion"], "epilogue"),
    **dict.fromkeys(["afterword", "postscript"], "afterword"),
}
NAMED_WORDS = _OPENING_WORDS | _CLOSING_WORDS
OPENINGS = frozenset(_OPENING_WORDS.values())
CLOSINGS = frozenset(_CLOSING_WORDS.values())
NAMED = OPENINGS | CLOSINGS

SHORTEST_CHAPTER = 1500
# Two headings with fewer characters between them are one above the other.
EMPTY_BODY = 200


@dataclass(frozen=True, slots=True)
class Division:
    """One level of a chapter's place in its book: book 2, or chapter 4, or the epilogue."""

    kind: str
    number: int | None = None
    title: str = ""
    # The book gives it only a title or a date, and its number is its place among its like.
    counted: bool = False
    # A second line of its heading: the name of the story under "BOOK III. THE DIARY", or a letter's address.
    subtitle: str = ""

    @property
    def is_address(self) -> bool:
        """Whether its title reads like "To Dr. Lewis" or "Anna to Marta"."""
        return bool(re.search(r"(?i)\bto \w", self.title))

    @property
    def ends_a_sentence(self) -> bool:
        return self.title.rstrip("\"”'’").endswith((".", "!", "?"))


@dataclass(frozen=True, slots=True)
class Heading:
    division: Division
    label: str
    start: int
    end: int
    blank_lines_before: int
    # Set apart from the prose around it, as a heading should be.
    clear: bool
    numeral_style: str = ""

    @property
    def kind(self) -> str:
        return self.division.kind

    @property
    def number(self) -> int | None:
        return self.division.number


@dataclass(frozen=True, slots=True)
class Line:
    words: str
    start: int
    end: int
    blank_lines_before: int
    opens_block: bool
    closes_block: bool

    @property
    def may_be_title(self) -> bool:
        """Alone and short, in any case, and not a whole sentence."""
        start = self.words.lstrip(_QUOTES)[:1]
        if not (self.opens_block and self.closes_block and (start.isupper() or start.isdigit())) or _LIST.match(
            self.words
        ):
            return False
        end = self.words.rstrip(_QUOTES)[-1]
        return len(self.words) <= _LONGEST_PLAIN_TITLE and (end.isalnum() or end in "!?" or is_title(self.words))


def pattern_of(words: dict[str, str]) -> str:
    return "(?:" + "|".join(sorted(words, key=len, reverse=True)).replace("'", "['’]") + ")"


_KIND, _NAME = pattern_of(NUMBERED_WORDS), pattern_of(NAMED_WORDS)
_KEYWORD = re.compile(
    rf"(?P<kind>{_KIND})\b\.? ?(?:the )?(?:(?<=scene )\d\.(?=[ivx\d]))?(?P<number>{NUMBER}|last\b)", re.IGNORECASE
)
_ORDINAL_FIRST = re.compile(rf"(?:the )?(?P<number>{ORDINAL}) (?P<kind>{_KIND}|epilogue)\b", re.IGNORECASE)
_NAMED = re.compile(rf"(?:the |translator['’]s |editor['’]s )?(?P<kind>{_NAME})\b", re.IGNORECASE)


def headings_among(lines: Iterable[Line], text: str) -> list[Heading]:
    found: list[Heading] = []
    above = None
    for line in lines:
        if found and found[-1].clear and line.start - found[-1].end < 80 and text[found[-1].end : line.start].isspace():
            line = replace(line, opens_block=True)
        elif above and line.closes_block and line.start - above.end < 40 and _NAMED.fullmatch(line.words):
            line = replace(line, opens_block=True)  # Right under the book's title.
        found += _numbered(line) or _bare_numeral(line) or _named(line) or _title(line, text)
        above = line if line.blank_lines_before > 1 and is_title(line.words) else None
    return found


def standing_title(line: Line) -> Heading:
    return _heading(line, Division(TITLE, None, line.words), "", clear=True)


def marked_heading(label: str, start: int, end: int) -> list[Heading]:
    """Reads what is known to be a heading, so neither its case nor its length counts against it."""
    words = undecorated(label)[:_LONGEST_TITLE]
    line = Line(words[:1].upper() + words[1:], start, end, 3, opens_block=True, closes_block=True)
    if found := words and (_numbered(line) or _bare_numeral(line) or _named(line)):
        return found
    if match := _KEYWORD.match(line.words) or _AFTER_CAPTION.search(line.words):
        [heading] = _numbered(replace(line, words=match[0]))
        return [replace(heading, division=replace(heading.division, title=words[match.end() :].lstrip(_SEPARATORS)))]
    return [_heading(line, Division(TITLE, None, words), "", clear=True)]


def with_title(heading: Heading, text: str, limit: int) -> Heading:
    """Completes a title that is wrapped, or that stands under its heading. Nothing past `limit` is read."""
    block = _BLOCK.match(text, heading.end, min(limit, heading.end + _LONGEST_TITLE + 1))
    if not block or block.end() - heading.end > _LONGEST_TITLE or heading.number is None or heading.division.counted:
        return heading
    more, title = undecorated(block[1]), heading.division.title
    wrapped = text.count("\n", heading.end, block.start(1)) == 1
    in_sentence_case = more[:1].isupper() and more[-1].isalpha() and len(more) <= _LONGEST_PLAIN_TITLE
    if (
        not (is_title(more) or (in_sentence_case and not wrapped and "\n" not in block[1]))
        or _BARE.fullmatch(more.rstrip("."))
        or (heading.kind in ("act", "scene") and not wrapped)
    ):
        return heading
    if title and not wrapped:
        named = replace(heading, division=replace(heading.division, subtitle=more), end=block.end())
        return named if heading.kind in CONTAINERS else heading
    return replace(heading, division=replace(heading.division, title=f"{title} {more}".strip()), end=block.end())


def short_lines(text: str) -> Iterator[Line]:
    # A file with a paragraph on each line has no blank lines to set a heading apart.
    unspaced = len(re.findall(r"\n[^\S\n]*\n", text)) * 5000 <= len(text)
    previous_end = 0
    for line in _LINE.finditer(text):
        start, end = line.span()
        blank_lines = text.count("\n", previous_end, start) - 1 if previous_end else TOP_OF_FILE
        previous_end = end
        if end - start <= _LONGEST_LINE and (
            blank_lines or unspaced or (end - start < 60 and not line[0][0].islower())
        ):
            alone = unspaced or bool(_BLANK_AFTER.match(text, end))
            yield Line(undecorated(line[0]), start, end, blank_lines, unspaced or blank_lines > 0, alone)


def undecorated(line: str) -> str:
    return " ".join(_DECORATION.sub("", line).split())


def _numbered(line: Line) -> list[Heading]:
    match = _KEYWORD.match(line.words) or _ORDINAL_FIRST.match(line.words) or _AFTER_BOOK_TITLE.match(line.words)
    if not match or line.words[0].islower():
        return []
    rest = line.words[match.end() :]
    title = rest.lstrip(_SEPARATORS)
    number = None if match["number"].lower() == "last" else value_of(match["number"])
    division = Division(kind_of(match["kind"]), number)
    if _KEYWORD.match(title) and (inner := _numbered(replace(line, words=title))):
        return [_heading(line, division, match[0], clear=inner[0].clear), *inner]
    if "]" in title and "[" not in title:
        return []
    capitalised = not title[:1].islower() or (rest[0] in "-—" and is_title(title[0].upper() + title[1:]))
    if title and not (is_title(title) or (rest[0] in ".:-—" and capitalised)):
        return []
    clear = line.opens_block and (line.closes_block or not title or match[0].isupper() or is_title(title))
    return [_heading(line, replace(division, title=title), match[0].rstrip("."), clear=clear)]


def _bare_numeral(line: Line) -> list[Heading]:
    if not (match := _BARE.match(line.words)) or match["number"][0].islower() or _DAY.match(line.words):
        return []
    rest, style = line.words[match.end() :], style_of(match["number"])
    title = rest.lstrip(_SEPARATORS)
    sentence_case = rest.startswith(". ") and title[:1].isupper() and line.closes_block and line.blank_lines_before > 1
    if title and (style == "word" or not (is_title(title) or sentence_case)):
        return []
    clear = line.opens_block and (line.closes_block or not title or title.isupper())
    heading = _heading(line, Division(NUMERAL, value_of(match["number"]), title), match["number"], clear=clear)
    return [replace(heading, numeral_style=style)]


def _named(line: Line) -> list[Heading]:
    if line.opens_block and line.closes_block and _BACK_MATTER.fullmatch(line.words):
        return [_heading(line, Division(BACK_MATTER), line.words, clear=True)]
    if not (match := _NAMED.match(line.words)) or not is_title(line.words):
        return []
    rest = line.words[match.end() :]
    title = rest.lstrip(_SEPARATORS)
    if title and not (rest[0] in ".:-—" or re.match(r"(?i)to |by |\(", title)):
        return []
    clear = line.opens_block and line.closes_block
    return [_heading(line, Division(kind_of(match["kind"]), None, title), match[0], clear=clear)]


def _title(line: Line, text: str) -> list[Heading]:
    if not line.opens_block or not is_title(line.words) or _LIST.match(line.words):
        return []
    if not line.closes_block:
        rest = _BLOCK.match(text, line.end, line.end + _LONGEST_LINE)
        if not rest or "\n" in rest[1] or not rest[1].isupper() or not line.words.isupper():
            return []
        line = replace(line, words=f"{line.words} {undecorated(rest[1])}", end=rest.end())
    if len(line.words) > _LONGEST_PLAIN_TITLE or line.words[-1] in ",:;-—" or line.words[0] in "[({":
        return []
    return [standing_title(line)]


def _heading(line: Line, division: Division, label: str, *, clear: bool) -> Heading:
    return Heading(division, label, line.start, line.end, line.blank_lines_before, clear)


def is_title(words: str) -> bool:
    """In capitals, or with a capital on every word but the short ones."""
    letters = re.findall(r"[^\W\d_][\w'’-]*", words)
    if not letters or not letters[0][0].isupper() or words.startswith("["):
        return False
    lower = [word for word in letters if word[0].islower()]
    return all(len(word) <= _MINOR_WORDS for word in lower) and 3 * len(lower) <= 2 * len(letters) - 2


def kind_of(word: str) -> str:
    word = word.lower().replace("’", "'")
    return NUMBERED_WORDS.get(word) or NAMED_WORDS.get(word, TITLE)


def in_order(headings: Iterable[Heading]) -> list[Heading]:
    return sorted(headings, key=lambda heading: (heading.start, heading.kind not in CONTAINERS))


def if_spread_out(headings: list[Heading], size: int) -> list[Heading]:
    """The headings if they divide most of the book; none if they huddle in one place, as a quoted list does."""
    if len(headings) < 2:
        return []
    reach = headings[-1].start - headings[0].start
    return headings if reach + 2 * reach / (len(headings) - 1) >= size / 2 else []


def divides_evenly(headings: Sequence[Heading], size: int, largest: float) -> bool:
    edges = [0, *(heading.start for heading in headings), size]
    return all(end - start < largest * size for start, end in pairwise(edges))


def with_bodies(
    headings: Sequence[Heading], others: Sequence[Heading], size: int, shortest: int = SHORTEST_CHAPTER // 2
) -> list[Heading]:
    """Those with some text under them before the next of either list."""
    starts = [*sorted(heading.start for heading in [*headings, *others] if heading.start < size), size]
    least = min(shortest, size // 40)
    return [h for h in headings if h.start < size and starts[bisect_right(starts, h.start)] - h.end > least]
