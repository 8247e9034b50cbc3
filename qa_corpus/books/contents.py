"""Reading a contents list, and telling it from the headings that it lists."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from qa_corpus.books.headings import CONTAINERS, NUMERAL, OPENINGS, SPACED_LINE, TITLE, Heading, is_title, undecorated
from qa_corpus.english.lexicon import ROMAN
from qa_corpus.english.text import Span

# Characters between two entries. Old books describe each chapter at length.
_LONGEST_ENTRY = 1200
_BARE_ENTRY = 150
_FRONT_SHARE = 0.1

_TITLE_PAGE = 2000
_LONGEST_LIST = 30_000
_LIST_HEADING = re.compile(r"(?im)^[^\w\n]{0,60}(?:table of )?contents[^\w\n]*$")
_NUMBERING = re.compile(rf"^(?:(?:chapter )?(?:\d+|{ROMAN})\.|\d+ )|(?<=[ .])\d+$")
_DESCRIPTION = re.compile(r",|--|[—(:]| by ")

_Key = tuple[str, str, int]


@dataclass(frozen=True, slots=True)
class ContentsList:
    # The ways in which each entry may be worded over its chapter, as `entry_key` gives them.
    entries: list[set[str]]
    # Where the list stands in the text, with the title page above it.
    span: Span = (0, 0)

    def covers(self, offset: int) -> bool:
        return self.span[0] <= offset < self.span[1]


def read_contents(text: str, cut_out: str = "") -> ContentsList:
    """The list that was cut out of the text, or else the one near its start."""
    heading = None if cut_out else _LIST_HEADING.search(text, 0, max(_TITLE_PAGE, len(text) // 4))
    lines = _listed_lines(text, heading.end()) if heading else []
    if heading and lines:
        start = heading.start() if heading.start() > _TITLE_PAGE else 0
        return ContentsList(_entries([line[2] for line in lines]), (start, lines[-1].end()))
    return ContentsList(_entries([line for line in cut_out.splitlines() if not _LIST_HEADING.match(line)]))


def entry_key(line: str) -> str:
    """A title's words, without its number, its page, its case and its punctuation."""
    return " ".join(re.findall(r"[^\W_]+", _NUMBERING.sub("", line.strip().lower())))


def _entries(lines: list[str]) -> list[set[str]]:
    """An entry may go on to describe its chapter: "HANDS, concerning Wing"."""
    entries = [{entry_key(line), entry_key(_DESCRIPTION.split(line)[0])} - {"", "page"} for line in lines]
    return [entry for entry in entries if entry]


def _listed_lines(text: str, start: int) -> list[re.Match[str]]:
    """Up to the first wide gap, the first heading that the list has named, or the first prose."""
    lines = list(SPACED_LINE.finditer(text, start, start + len(text[start : start + _LONGEST_LIST].rstrip())))
    first_keys: set[str] = set()
    for count, (line, following) in enumerate(pairwise(lines)):
        gap = line[1].count("\n") - 1
        if (gap > 0 and entry_key(line[2]) in first_keys) or (gap > 2 and count > 1):
            return lines[:count]
        if _is_prose(line, following):
            return lines[: max(0, count - 1)]  # The line above the prose may be its heading.
        first_keys.update(*_entries([line[2]] if count < 3 else []))
    return []


def _is_prose(line: re.Match[str], following: re.Match[str]) -> bool:
    runs_on = following[1] == "\n" and following[2][0].islower()
    return len(line[2]) > (55 if runs_on else 150) and not is_title(undecorated(line[2]))


def without_contents(headings: Sequence[Heading], size: int) -> list[Heading]:
    listed, spared = bytearray(size), set()
    for run in _crowded_runs([heading for heading in headings if heading.kind != TITLE], size):
        steps = _steps(run)
        if _is_contents(run, steps, size):
            start, end = run[0].start, run[-1 - _opening_headings(run, steps)].end
            listed[start:end] = b"\1" * (end - start)
            spared |= _bystanders(run, steps)
    return [heading for heading in headings if not listed[heading.start] or heading.start in spared]


def _bystanders(run: list[Heading], steps: set[_Key]) -> set[int]:
    """A real heading next to numbered footnotes, or to "1 Witch" and "2 Witch", is no part of that list."""
    counted = {key[:2] for key in steps}
    if any(kind != NUMERAL for kind, _ in counted):
        return set()
    return {heading.start for heading in run if heading.number and _key(heading)[:2] not in counted}


def _crowded_runs(headings: list[Heading], size: int) -> Iterator[list[Heading]]:
    # Relative to the usual chapter, so that a book of sonnets is not one long list.
    room = min(_LONGEST_ENTRY, max(8, size // (5 * len(headings) + 1)))
    run: list[Heading] = []
    for heading in headings:
        if run and heading.start - run[-1].end > room:
            yield run
            run = []
        run.append(heading)
    if run:
        yield run


def _is_contents(run: list[Heading], steps: set[_Key], size: int) -> bool:
    if not steps:
        return False
    bare = (run[-1].start - run[0].end) / (len(run) - 1) < _BARE_ENTRY
    if run[0].start < size * _FRONT_SHARE:
        return bare or len(steps) > 1 or any(kind in CONTAINERS for kind, _, _ in steps)
    return len(steps) > (1 if bare else 5)


def _steps(run: list[Heading]) -> set[_Key]:
    """The numbers that come after the one below them."""
    seen, steps = set(), set()
    for kind, style, number in (_key(heading) for heading in run if heading.number):
        if (kind, style, number - 1) in seen:
            steps.add((kind, style, number))
        seen.add((kind, style, number))
    return steps


def _key(heading: Heading) -> _Key:
    return heading.kind, heading.numeral_style, heading.number or 0


def _opening_headings(run: list[Heading], steps: set[_Key]) -> int:
    """How many at the run's end are the book's own first headings, such as "Part I" and "Chapter I"."""
    kinds: list[str] = []
    for before, heading in zip(run[-2::-1], run[:0:-1], strict=True):
        last_entry = heading.kind == "scene" and _key(before) in steps and before.kind == "act"
        # A second volume's own list is followed by "Volume II".
        later_part = kinds and heading.kind in CONTAINERS and _key(heading) not in steps
        if heading.kind in kinds or last_entry or not (heading.kind in OPENINGS or heading.number == 1 or later_part):
            break
        kinds.append(heading.kind)
    return len(kinds)
