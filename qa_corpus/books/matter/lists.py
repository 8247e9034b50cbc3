"""Contents lists and lists of illustrations."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from qa_corpus.books.matter.blocks import (
    APART,
    NUMERAL,
    WIDE,
    Block,
    Stretch,
    is_title_like,
    numbering,
    opens_chapter,
    plain,
)
from qa_corpus.english.lexicon import NUMBER

CONTENTS, ILLUSTRATIONS = "contents list", "list of illustrations"

_HEADINGS = {
    CONTENTS: re.compile(
        r"(?:the )?(?:table of |list of |detailed )?contents(?: (?:of |to )?(?:the \w+ )?vol\w*(?: \w+)?| page)?"
        r"|navigation|(?:list|table|index) of (?:the )?chapters"
    ),
    ILLUSTRATIONS: re.compile(
        r"(?:list of (?:the )?|titled )?(?:full page )?illustrations(?: \w+ vol\w* \w+)?|list of plates"
    ),
}
_COLUMN_HEADS = re.compile(r"(?:(?:chapter|chap|page|facing|to face|no)\b ?)*")
_OTHER_HEADING = re.compile(r"(?:(?:index|chapters?|chap|page|stories)\b ?)+")
_LEADING_NUMBER = re.compile(rf"^(?:(?:chapter|chap|book|part|stave|adventure|canto|letter) )?(?:{NUMBER}) ", re.I)
_PAGE_NUMBER = re.compile(r"(?:\s\s|\. ?\.|\t)\s*(?:\d{1,4}|[ivx]+|_?Frontispiece_?)\.?$")
_KEY = 24
_LONGEST_ENTRY = 700
# A line that comes back more often is a speaker's name or a refrain.
_MOST_REPEATS = 3
_OPENING_BLOCKS = 30
_FEWEST_ENTRIES = 3


def list_kind(block: Block) -> str:
    first = block.text[:60].partition("\n")[0]
    return next((kind for kind, heading in _HEADINGS.items() if heading.fullmatch(plain(first))), "")


def find_lists(blocks: list[Block]) -> Iterator[Stretch]:
    reader, stop = _Reader(blocks), 0
    opening = next(
        (at for at, block in enumerate(blocks) if block.opens_authors_part or block.is_division), len(blocks)
    )
    first_chapter = next((at for at in range(len(blocks)) if opens_chapter(blocks, at)), _OPENING_BLOCKS)
    for at, block in enumerate(blocks):
        if at < stop:
            continue
        kind = (
            list_kind(block)
            if re.search(r"(?i)contents|illustrations|plates|navigation|chapters", block.text[:60])
            else ""
        )
        if kind and (end := reader.list_end(at, kind)):
            yield Stretch(at, stop := end, kind)
        elif at <= min(opening, _OPENING_BLOCKS) and reader.repeats_headings(at):
            yield Stretch(at, stop := reader.list_end(at, CONTENTS) or at + 1, CONTENTS)
        elif at < first_chapter and (end := reader.end_of_entries(at)):
            has_heading = at > stop and _OTHER_HEADING.fullmatch(blocks[at - 1].label or "-")
            yield Stretch(at - 1 if has_heading else at, stop := end, CONTENTS)


def _key(line: str) -> str:
    words = plain(_PAGE_NUMBER.sub("", line[:200]))
    return _LEADING_NUMBER.sub("", words)[:_KEY]


class _Reader:
    def __init__(self, blocks: list[Block]) -> None:
        self.blocks = blocks

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        """The paragraphs that might be headings, by their opening words."""
        places = defaultdict(list)
        for at, block in enumerate(self.blocks):
            if block.is_heading or (block.may_be_heading and block.number) or len(self.blocks[at - 1].text) < 20:
                for key in {_key(block.text), *map(_key, block.lines[:2] if len(block.lines) > 1 else [])}:
                    places[key].append(at)
        return places

    def _comes_later(self, line: str, at: int) -> bool:
        places = self._places.get(key, []) if (key := _key(line)) else []
        return 0 < len(places) - bisect_right(places, at) <= _MOST_REPEATS

    def repeats_headings(self, at: int) -> bool:
        """Whether it is a list without a heading."""
        lines = self.blocks[at].lines
        if len(lines) < 3 or not is_title_like(self.blocks[at].text):
            return False
        return 3 * sum(self._comes_later(line, at) for line in lines) > 2 * len(lines)

    def end_of_entries(self, start: int) -> int | None:
        """Of a list without a known heading, in which each entry is a paragraph that heads some later text."""
        end, seen = start, set[str]()
        for at in range(start, len(self.blocks)):
            block = self.blocks[at]
            if not block.is_short or (at > start and block.gap >= WIDE) or block.label in seen:
                break
            if (
                block.number
                and block.number[1] == 1
                and any(each.number == block.number for each in self.blocks[start:at])
            ):
                break
            if not (block.number or is_title_like(block.text)) or not self._comes_later(block.text, at):
                break
            end = at + 1
            seen.add(block.label)
        is_followed = end < len(self.blocks) and (self.blocks[end].is_heading or self.blocks[end].gap >= APART)
        numbered = sum(bool(block.number or _PAGE_NUMBER.search(block.text)) for block in self.blocks[start:end])
        # A cast list's names come back too, as speakers.
        is_cast = any(block.opens_authors_part for block in self.blocks[max(0, start - _OPENING_BLOCKS) : start])
        return end if is_followed and (numbered >= _FEWEST_ENTRIES or (end - start > 4 and not is_cast)) else None

    def list_end(self, heading: int, kind: str) -> int | None:
        """After the last sure entry. The real headings between it and the text's first paragraph stay."""
        blocks, end, entries = self.blocks, heading + 1, len(self.blocks[heading].lines) - 1
        numbers: dict[str, int] = {}
        follows = False
        listed, first, at = plain(blocks[heading].text), None, heading + 1
        for at in range(heading + 1, len(blocks)):
            block = blocks[at]
            if list_kind(block) or self._opens_text(at, first, kind) or self._is_listed_heading(at, listed):
                break
            # After a wide gap, a count that starts again or is of a new kind is the text's own.
            own = block.number if block.gap >= WIDE and (entries or numbers) else None
            if own and (own[1] == 1 or own[0] not in numbers):
                break
            describes_entry = follows and block.gap < APART and len(block.text) < _LONGEST_ENTRY // 2
            if not (describes_entry or self._may_be_entry(at, kind)):
                break
            number = numbering(block.lines[0])
            follows = number is not None and numbers.get(number[0]) == number[1] - 1
            if follows or self._is_sure_entry(at, listed, number):
                end, entries = at + 1, entries + len(block.lines)
            numbers |= [number] if number else []
            listed += " " + plain(block.text)
            if first is None and not _COLUMN_HEADS.fullmatch(plain(block.text)):
                first = block
        if kind == ILLUSTRATIONS and blocks[at].gap >= WIDE:  # Captions that give no page.
            end, entries = at, max(entries, at - heading - 1)
        end = self._past_stragglers(end, at)
        return end if entries > 1 or (end - heading > 2 and blocks[heading].gap >= APART) else None

    def _opens_text(self, at: int, first: Block | None, kind: str) -> bool:
        block = self.blocks[at]
        if first is None:
            return False
        if kind == ILLUSTRATIONS and (block.gap >= WIDE or (block.is_division and len(block.lines) < 3)):
            return True
        if block.opens_authors_part and not self._comes_later(block.text, at):
            return block.gap >= APART or not _PAGE_NUMBER.search(block.text)
        return plain(block.lines[0]) == plain(first.lines[0]) or (block.is_division and block.number == first.number)

    def _is_listed_heading(self, at: int, listed: str) -> bool:
        block, key = self.blocks[at], _key(self.blocks[at].text)
        is_named = (
            block.is_heading and not block.number and len(key) > _KEY // 2 and not _PAGE_NUMBER.search(block.text)
        )
        return is_named and f" {key}" in listed and not self._comes_later(block.text, at)

    def _may_be_entry(self, at: int, kind: str) -> bool:
        block = self.blocks[at]
        if block.is_short or self._is_list(at) or _PAGE_NUMBER.search(block.text[-40:]):
            return True
        if kind == ILLUSTRATIONS:
            return at > 0 and bool(list_kind(self.blocks[at - 1])) and block.gap < WIDE and _has_short_lines(block)
        entry = numbering(block.lines[0]) is not None or self._comes_later(block.text, at)
        return entry and len(block.text) <= _LONGEST_ENTRY

    def _is_list(self, at: int) -> bool:
        lines = self.blocks[at].lines
        entries = sum(
            bool(numbering(line) or _PAGE_NUMBER.search(line) or self._comes_later(line, at)) for line in lines
        )
        return entries > 1 and (2 * entries >= len(lines) or (len(lines) > 3 and is_title_like(self.blocks[at].text)))

    def _is_sure_entry(self, at: int, listed: str, number: tuple[str, int] | None) -> bool:
        block = self.blocks[at]
        if _PAGE_NUMBER.search(block.text[-40:]) and not (number and number[0] != NUMERAL and len(block.text) < 15):
            return True
        is_first = bool(list_kind(self.blocks[at - 1]))
        if (len(block.lines) > 2 and is_first) or ((len(block.lines) > 2 or is_first) and self._is_list(at)):
            return True
        is_new = f" {_key(block.text)}" not in listed and not (number and number[1] == 1)
        is_title = number or block.is_heading or (self.blocks[at - 1].number and block.gap < APART)
        return bool(is_new and is_title) and block.gap < WIDE and self._comes_later(block.text, at)

    def _past_stragglers(self, end: int, text_start: int) -> int:
        """Short lines between the last sure entry and a gap are entries too, unless they are a dedication."""
        for at in range(end, min(text_start + 1, len(self.blocks))):
            block = self.blocks[at]
            if (block.gap >= APART and block.is_short) or list_kind(block):
                return at
            is_dedication = at == end and re.match(r"(?i)[\W_]*(?:to|for|dedicat\w+) ", block.text)
            if is_dedication or (block.number and block.number[1] == 1):
                break
        return end


def _has_short_lines(block: Block) -> bool:
    return len(block.lines) > 2 and 2 * sum(len(line) < 55 for line in block.lines) > len(block.lines)
