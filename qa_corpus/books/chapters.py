"""Cutting a book into its smallest divisions: chapters, scenes, letters, cantos or stories.

They come from the headings that the file marks, as an EPUB's table of contents does, or else from those that the text
shows.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from statistics import median
from typing import Any

from qa_corpus.books.files import MarkedText
from qa_corpus.books.headings import (
    BACK_MATTER,
    CLOSINGS,
    CONTAINERS,
    EMPTY_BODY,
    NAMED,
    NUMERAL,
    OPENINGS,
    TITLE,
    UNITS,
    Division,
    Heading,
    marked_heading,
    with_title,
)
from qa_corpus.books.outline import FRONT_ESSAY, choose_headings
from qa_corpus.records import Book

# Up to this many characters under a part's heading, such as an epigraph or a stage set, go with its first chapter.
_PREAMBLE = 5000
# Depths run from 0 for the outermost part. A preface or an epilogue may stand outside every part.
_INNERMOST = len(CONTAINERS)
_OUTSIDE = _INNERMOST + 1

_NUMBERED = frozenset(CONTAINERS + UNITS)
_APPARATUS = re.compile(
    r"(?:(?:table of |list of )?(?:contents|illustrations|characters)|cover(?: page)?|(?:half[- ]?)?title[- ]?(?:page)?"
    r"|(?:un)?copyright(?: page| notice)?|imprint|colophon|dedication|epigraph|frontispiece|acknowledge?ments?|the end"
    r"|finis|bibliography|further reading|chronology|(?:about|also by|praise for) th(?:e|is) (?:author|book|publisher)"
    r"|(?:also by|dramatis person|(?:a )?note on the|transcriber).*|.*project gutenberg.*)\W*",
    re.IGNORECASE,
)
# A heading with this share of its level under it is the book's title, not one of its parts.
_WHOLE_BOOK = 0.8
# A title page or a dedication is this many times shorter than the usual chapter.
_SLIGHT = 8


@dataclass(frozen=True, slots=True)
class Chapter:
    heading: str
    start: int
    end: int
    # Its parents, outermost first, and then itself.
    path: tuple[Division, ...] = ()


def chapters_of(book: Book | MarkedText) -> list[Chapter]:
    """The file's own chapters. Where it marks none, or only the book's parts, those that the text shows."""
    marked = marked_chapters(MarkedText(book.text, book.headings))
    has_units = any(chapter.path[-1].kind in UNITS for chapter in marked)
    if has_units and max(chapter.end - chapter.start for chapter in marked) < _WHOLE_BOOK * len(book.text):
        return marked
    return max(marked, find_chapters(book.text, book.contents), key=len)


def find_chapters(text: str, contents: str = "") -> list[Chapter]:
    """Chapters in order, without the title page, contents and end notes. Empty if the text is not divided.

    `contents` is the book's contents list, if that has been cut out of the text.
    """
    headings = choose_headings(text, contents)
    end = headings.pop().start if headings and headings[-1].kind == BACK_MATTER else len(text)
    return _chapters_under(_titled(headings, text, end), end)


def _chapters_under(headings: list[Heading], end: int) -> list[Chapter]:
    """The chapters that these headings open, the last of them ending at `end`."""
    openings = list(_openings(headings))
    ends = [start for start, _ in openings[1:]] + [end]
    chapters = [_chapter(path, start, end) for (start, path), end in zip(openings, ends, strict=False) if start < end]
    return chapters if len(chapters) > 1 else []


def _titled(headings: list[Heading], text: str, end: int) -> list[Heading]:
    titled: list[Heading] = []
    # "Conclusion" under "Chapter 24" is that chapter's title, so only numbered headings bound the search for one.
    for heading, following in zip(headings, [*headings[1:], None], strict=False):
        if not titled or heading.start >= titled[-1].end or heading.start == titled[-1].start:
            may_be_title = following and following.kind in NAMED and heading.kind in UNITS
            titled.append(with_title(heading, text, following.start if following and not may_be_title else end))
    return titled


def _openings(headings: list[Heading]) -> Iterator[tuple[int, list[Heading]]]:
    """Each chapter's start and path. A part's first chapter starts at the part's heading."""
    depths = _depths(headings)
    parents: list[tuple[int, Heading]] = []
    start = None
    for heading, following in zip(headings, [*headings[1:], None], strict=False):
        depth = _depth(heading, following, depths, in_new_part=start is not None)
        parents = [*(parent for parent in parents if parent[0] < depth != _OUTSIDE), (depth, heading)]
        start = heading.start if start is None else start
        if not (following and _leads_into(heading, depth, following, depths)):
            yield start, [parent for _, parent in parents]
            start = None


def _depths(headings: Sequence[Heading]) -> dict[str, int]:
    """Parts may hold books or books parts: the rarer kind is the outer one."""
    counts = Counter(heading.kind for heading in headings)
    containers = sorted((kind for kind in CONTAINERS if counts[kind]), key=counts.__getitem__)
    return {kind: depth for depth, kind in enumerate(containers)} | dict.fromkeys(UNITS, _INNERMOST)


def _depth(heading: Heading, following: Heading | None, depths: dict[str, int], *, in_new_part: bool) -> int:
    if heading.kind in depths:
        return depths[heading.kind]
    if in_new_part:
        return _INNERMOST
    restarts = following is not None and following.kind in UNITS and following.number == 1
    if following and restarts and (heading.kind in CLOSINGS or following.start - heading.end < EMPTY_BODY):
        return 0 if heading.kind in CLOSINGS or heading.kind == "induction" else _INNERMOST
    ends_part = following is not None and following.kind in UNITS
    return _INNERMOST if ends_part else _OUTSIDE


def _leads_into(heading: Heading, depth: int, following: Heading, depths: dict[str, int]) -> bool:
    gap = following.start - heading.end
    if depth in (_OUTSIDE, _INNERMOST):
        return False
    if following.kind in OPENINGS:
        return gap < EMPTY_BODY
    # Where the first scene has no heading of its own, the text before the second is that scene.
    missing_first = following.kind == "scene" and following.number != 1 and gap >= EMPTY_BODY
    return depths.get(following.kind, -1) > depth and gap < _PREAMBLE and not missing_first


def _chapter(path: list[Heading], start: int, end: int) -> Chapter:
    labels = ", ".join(heading.label for heading in path if heading.label)
    own = path[-1].division
    title = "" if own.title == path[-1].label else own.title
    heading = ". ".join(filter(None, [labels, title.rstrip(".") if own.subtitle else title, own.subtitle]))
    return Chapter(heading, start, end, tuple(heading.division for heading in path))


@dataclass(slots=True)
class _Entry:
    """`headings` has two items for "Act I, Scene 2". `end` is where the last of its children ends."""

    headings: list[Heading]
    depth: int
    end: int
    children: list["_Entry"] = field(default_factory=list)

    @property
    def own(self) -> Heading:
        return self.headings[-1]

    @property
    def size(self) -> int:
        return self.end - self.own.start

    def holds(self, kinds: frozenset[str]) -> bool:
        return any(child.own.kind in kinds or child.holds(kinds) for child in self.children)


def marked_chapters(book: MarkedText) -> list[Chapter]:
    headings = list(_divisions(_tree(book)))
    sizes = _sizes(headings, len(book.text))
    story = _story(headings, sizes)
    if not story:
        return []
    end = story[-1].start + sizes[story[-1].start]
    return _chapters_under(_counted([heading for heading in story if heading.kind != BACK_MATTER]), end)


def _tree(book: MarkedText) -> list[_Entry]:
    top, parents = list[_Entry](), list[_Entry]()
    read = [_headings_at(book.text, offset, label) for offset, _, label in book.headings]
    has_numerals = any(headings[-1].kind == NUMERAL and headings[-1].number == 2 for headings in read)
    for (offset, depth, label), headings in zip(book.headings, read, strict=True):
        entry = _Entry(headings, depth, len(book.text))
        if entry.own.kind == NUMERAL and not has_numerals:  # "I Am Born", or "1984".
            entry.headings = [replace(entry.own, division=Division(TITLE, None, label), label="")]
        if parents and _is_title_of(entry.own, parents[-1], book.text, depth):
            numbered = parents[-1].own
            parents[-1].headings[-1] = replace(_with_division(numbered, title=label), end=entry.own.end)
            continue
        while parents and (parents[-1].depth >= depth or parents[-1].own.kind == BACK_MATTER):
            parents.pop().end = offset
        (parents[-1].children if parents else top).append(entry)
        parents.append(entry)
    return top


def _headings_at(text: str, offset: int, label: str) -> list[Heading]:
    line = text[offset : offset + 400].partition("\n")[0]
    headings = marked_heading(label, offset, offset + len(line))
    if headings[-1].kind != TITLE:
        return headings
    if _APPARATUS.fullmatch(label):
        return [_with_division(headings[-1], kind=BACK_MATTER)]
    # A table of contents may give only the title of what the page calls "Chapter 3".
    printed = marked_heading(line, offset, offset + len(line))[0]
    return [_with_division(printed, title=label)] if printed.kind in UNITS and not printed.division.title else headings


def _is_title_of(heading: Heading, above: _Entry, text: str, depth: int) -> bool:
    """Whether it is the title under a bare "Chapter 3". Under "Book II" it may be the first chapter's."""
    is_bare = above.own.kind in (*UNITS, NUMERAL) and not above.own.division.title and depth >= above.depth
    may_be_title = heading.kind == TITLE or heading.kind in NAMED
    return is_bare and may_be_title and not text[above.own.end : heading.start].strip()


def _divisions(entries: list[_Entry]) -> Iterator[Heading]:
    """The parts and chapters among siblings and below them. A chapter's own subsections are left out."""
    whole = sum(entry.size for entry in entries)
    bare = [entry for entry in entries if entry.own.kind in (TITLE, NUMERAL)]
    # Numbered sections divide only some of a collection's stories, but chapters divide each of a novel's parts.
    are_parts = 0.9 * sum(entry.size for entry in bare) < sum(entry.size for entry in bare if len(entry.children) > 1)
    for entry in entries:
        kind = entry.own.kind
        yield from entry.headings[:-1]
        if kind == TITLE and entry.children and entry.size > _WHOLE_BOOK * whole:
            yield from _divisions(entry.children)
        elif kind in (TITLE, NUMERAL) and (entry.holds(_NUMBERED) or (are_parts and len(entry.children) > 1)):
            yield _with_division(entry.own, kind="part", counted=kind == TITLE)
            yield from _divisions(entry.children)
        else:
            yield _with_division(entry.own, kind="chapter") if kind == NUMERAL else entry.own
            if kind in CONTAINERS or kind in CLOSINGS or entry.holds(_NUMBERED):
                yield from _divisions(entry.children)


def _sizes(headings: list[Heading], size: int) -> dict[int, int]:
    starts = sorted({heading.start for heading in headings})
    return {start: end - start for start, end in zip(starts, [*starts[1:], size], strict=False)}


def _story(headings: list[Heading], sizes: dict[int, int]) -> list[Heading]:
    """From the first division to the last, without title pages, notes and advertisements."""
    chapters = [sizes[heading.start] for heading in headings if heading.kind in (*UNITS, TITLE)]
    numbered = [heading.start for heading in headings if heading.kind in _NUMBERED]
    has_units = sum(heading.kind in UNITS for heading in headings) > 1
    least = FRONT_ESSAY if has_units else median(chapters or [0]) / _SLIGHT
    kept = [
        heading
        for heading in headings
        if heading.kind != TITLE or sizes[heading.start] >= least or (numbered and numbered[0] <= heading.start)
    ]
    real = [at for at, heading in enumerate(kept) if heading.kind != BACK_MATTER]
    if not real:
        return []
    first, last = kept[real[0]].start, kept[real[-1]].start
    return [heading for heading in (kept if numbered else headings) if first <= heading.start <= last]


def _counted(headings: list[Heading]) -> list[Heading]:
    """Numbers "Chapter the Last", and parts and chapters that have only titles. A repeated part is kept once."""
    only_titles = not any(heading.kind in UNITS for heading in headings)
    first_part = next((heading.start for heading in headings if heading.kind in CONTAINERS), 0)
    counters, latest, result = {"part": count(1), "chapter": count(1)}, dict[str, int | None](), []
    for heading in headings:
        if heading.kind == TITLE and only_titles and heading.start >= first_part:
            heading = _with_division(heading, kind="chapter", counted=True)
        if heading.division.counted:
            label = heading.division.title if heading.kind == "part" else ""
            heading = replace(_with_division(heading, number=next(counters[heading.kind])), label=label)
        elif heading.kind in _NUMBERED and heading.number is None:
            heading = _with_division(heading, number=(latest.get(heading.kind) or 0) + 1)
        if heading.kind not in CONTAINERS or latest.get(heading.kind) != heading.number:
            result.append(heading)
        latest[heading.kind] = heading.number
    return result


def _with_division(heading: Heading, **changes: Any) -> Heading:
    return replace(heading, division=replace(heading.division, **changes))
