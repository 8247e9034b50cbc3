"""A book as its paragraphs, with what their wording and layout say about each."""

import re
from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from qa_corpus.books.files import MarkedText
from qa_corpus.english.lexicon import NUMBER, ORDINAL, value_of
from qa_corpus.english.text import paragraph_spans

LONGEST_HEADING = 120
# Blank lines above a paragraph that set it apart, and those that open a section.
APART, WIDE = 2, 3
NUMERAL = "numeral"
DEDICATION = re.compile(r"(?:to|for|in memory)\b|.*\b(?:dedicated|inscribed)\b")

_CHARACTERS_PER_BLANK_LINE = 5000
_LINE = re.compile(r"\S(?:[^\n]*\S)?")
_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)?")
_NOTE_MARK = re.compile(r"[\[{]\d+[\]}]")
_KIND = "chapter|chap|book|part|volume|vol|act|actus|scene|canto|letter|stave|section|phase|adventure"
_NUMBERED = [
    re.compile(rf"(?P<kind>{_KIND}) (?:the )?(?P<number>{NUMBER})\b", re.IGNORECASE),
    re.compile(rf"(?:the )?(?P<number>{ORDINAL}) (?P<kind>{_KIND})\b", re.IGNORECASE),
]
_NUMERAL = re.compile(r"[\W_]*(\d{1,3}|(?=[IVXLC])C{0,3}(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3}))(?:[.:)]|\s*$|\s+[^a-z])")
_RUNNING_TEXT = re.compile(r" [a-z]+ [a-z]{5}| [a-z]{2,}[,.!?][\"”’']")
_TWO_INITIALS = re.compile(r"[A-Z]\. ?[A-Z]\.")
_CAST = re.compile(
    r"(?:the )?(?:dramatis person\w+|cast(?: of characters)?|(?:list of )?(?:persons|characters|people)"
    r"(?: represented| (?:in|of) the \w+)?)"
)
_AUTHORS_PART = re.compile(
    r"(?:the )?(?:(?:prologue|epilogue|induction|proem|prelude|conclusion|postscript|dedication|argument|invocation)\b"
    r"|author's |\w+ (?:\w+ )?to the reader)|.*\bby the author$"
)
_MINOR_WORD = 4


def plain(text: str) -> str:
    """Its words in lower case, without punctuation or decoration."""
    return " ".join(_WORD.findall(_NOTE_MARK.sub("", text).replace("’", "'").lower()))


def is_title_like(text: str) -> bool:
    """In capitals, or with a capital on nearly every word but the short ones."""
    words = _WORD.findall(text)
    lower = [word for word in words if word[0].islower()]
    return 5 * sum(len(word) > _MINOR_WORD for word in lower) < len(words) and 5 * len(lower) <= 3 * len(words)


def numbering(line: str) -> tuple[str, int] | None:
    """The kind and number of a heading such as "Canto the Third" or "IV. The Storm"."""
    words = plain(line[:40])
    for pattern in _NUMBERED:
        if (match := pattern.match(words)) and (number := value_of(match["number"])):
            return match["kind"], number
    match = None if _TWO_INITIALS.match(line) else _NUMERAL.match(line)
    return (NUMERAL, number) if match and match[1] and (number := value_of(match[1])) else None


@dataclass(frozen=True)
class Block:
    start: int
    end: int
    text: str
    gap: int
    """The blank lines above it. A heading that its file marks counts as having many."""

    @cached_property
    def may_be_heading(self) -> bool:
        """A quick test that rules out nearly all of a story's paragraphs."""
        text = self.text
        return len(text) <= 4 * LONGEST_HEADING and (self.gap >= APART or not _RUNNING_TEXT.search(text, 0, 40))

    @cached_property
    def lines(self) -> list[str]:
        return _LINE.findall(self.text)

    @cached_property
    def is_short(self) -> bool:
        return len(self.text) <= 4 * LONGEST_HEADING and len(" ".join(self.text.split())) <= LONGEST_HEADING

    @cached_property
    def label(self) -> str:
        """The plain words of a paragraph that is short enough to be a heading."""
        return plain(self.text) if self.is_short else ""

    @cached_property
    def number(self) -> tuple[str, int] | None:
        first = self.lines[0]
        return numbering(first) if self.is_short or (len(first) < 60 and is_title_like(first)) else None

    @cached_property
    def is_heading(self) -> bool:
        if not self.may_be_heading or not self.label or self.text[0] in "[{(":
            return False
        return is_title_like(self.text) or (self.gap >= APART and self.number is not None)

    @property
    def is_division(self) -> bool:
        """A numbered heading that names its kind."""
        return self.number is not None and self.number[0] != NUMERAL and is_title_like(self.lines[0][:20])

    @property
    def opens_authors_part(self) -> bool:
        return self.is_heading and bool(_CAST.fullmatch(plain(self.lines[0])) or _AUTHORS_PART.match(self.label))


@dataclass(frozen=True, slots=True)
class Stretch:
    """The blocks from `first` up to `stop`, and why they are not the author's."""

    first: int
    stop: int
    reason: str


def blocks_of(book: MarkedText) -> list[Block]:
    text, spans = book.text, paragraph_spans(book.text)
    # Some files have a paragraph on each line, and no blank lines.
    unspaced = len(spans) * _CHARACTERS_PER_BLANK_LINE < len(text)
    marked = {at: max(APART, WIDE + 2 - depth) for at, depth, _ in book.headings}
    blocks, previous = [], 0
    for start, end in [line.span() for line in _LINE.finditer(text)] if unspaced else spans:
        gap = text.count("\n", previous, start) - (not unspaced) if previous else WIDE
        blocks.append(Block(start, end, text[start:end], marked.get(start, gap)))
        previous = end
    return blocks


def opens_chapter(blocks: list[Block], at: int) -> bool:
    """A division's heading with text under it, which its line in a contents list lacks."""
    if not (blocks[at].may_be_heading and blocks[at].is_division):
        return False
    below = takewhile(lambda block: not block.is_division, blocks[at + 1 : at + 12])
    return sum(len(block.text) for block in below if not is_title_like(block.text)) > 4 * LONGEST_HEADING


def is_chapter_title(blocks: list[Block], at: int, taken: Container[int]) -> bool:
    """Whether it stands right under a chapter's number, as "Notes" or "Introduction" may."""
    above = blocks[at - 1]
    return at > 0 and at - 1 not in taken and above.is_heading and bool(above.number) and blocks[at].gap < WIDE


def text_of(blocks: list[Block]) -> str:
    return "\n\n".join(block.text for block in blocks)
