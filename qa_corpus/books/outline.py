"""Choosing a book's real headings: those that count upward through the text.

Notes may go through the same cantos or chapters again, so their headings are told apart from the book's own.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from qa_corpus.books.contents import read_contents, without_contents
from qa_corpus.books.headings import (
    BACK_MATTER,
    CLOSINGS,
    CONTAINERS,
    EMPTY_BODY,
    NAMED,
    NUMERAL,
    OPENINGS,
    SHORTEST_CHAPTER,
    TITLE,
    UNITS,
    Division,
    Heading,
    divides_evenly,
    headings_among,
    if_spread_out,
    in_order,
    short_lines,
)
from qa_corpus.books.unnumbered import Titles, restarts, unnumbered_headings, unnumbered_in, with_titles

# A sequence earns 1 for a clear heading, and pays for each break in its counting.
_UNCLEAR_GAIN = 0.1
_RESTART_COST = 0.6
_STEP_COSTS = {1: 0.0, 2: 0.7, 3: 0.7}
_JUMP_COST = 0.9
_NUMERAL_JUMP_COST = 1.6
FRONT_ESSAY = 8000

# Notes may be several times as long as a poem.
_LEAST_STORY = 0.2
_ABOUT_THE_TEXT = re.compile(r"(?i)\b(?:notes|remarks|commentary|illustrations)\b(?! from | of an? )")


def choose_headings(text: str, contents: str = "") -> list[Heading]:
    """The headings of the book's divisions in order, with any heading of back matter last."""
    lines, size = list(short_lines(text)), len(text)
    possible = _with_titles_of_notes(without_contents(headings_among(lines, text), size))
    titles = Titles(lines, possible, read_contents(text, contents), size)
    main, back_matter = _without_notes(_divisions(text, titles), possible, size)
    if back_matter:
        end = back_matter[0].start
        possible = [heading for heading in possible if heading.start < end]
        main, _ = _without_notes(_divisions(text, replace(titles, possible=possible, size=end)), possible, end)
    if not main:
        return []
    named = [heading for heading in possible if heading.kind in NAMED and heading.clear]
    printed = {heading.label for heading in named if not titles.contents.covers(heading.start)}
    named = [heading for heading in named if heading.label not in printed or not titles.contents.covers(heading.start)]
    return _without_repeats(in_order(main + named + _front_essays(possible, main[0])), size) + back_matter


def _without_repeats(headings: list[Heading], size: int) -> list[Heading]:
    """A preface may be announced twice in a row, or have its title above it."""
    kept: list[Heading] = []
    for heading in headings:
        again = kept and heading.kind in OPENINGS and heading.start - kept[-1].end < min(200, size // 200)
        if not (again and kept[-1].kind in (heading.kind, TITLE)):
            kept.append(heading)
    return kept


def _divisions(text: str, titles: Titles) -> list[Heading]:
    """Numbers are the best evidence. Where no numbers divide the book or its parts, dates or titles may."""
    possible, size = list(titles.possible), titles.size
    containers = in_order(h for kind in CONTAINERS for h in if_spread_out(_counted(_of_kind(possible, kind)), size))
    units = _units(possible, containers, size)
    if containers:
        inner = units or _numerals(possible, containers, size) or unnumbered_in(containers, text, titles)
        return _once_each(in_order(containers + inner))
    if if_spread_out(units, size):
        return with_titles(units, titles)
    numerals = _numerals(possible, [], size)
    if numerals and not restarts(numerals, []):
        return with_titles(numerals, titles)
    return unnumbered_headings(text, titles) or numerals or units


def _once_each(headings: list[Heading]) -> list[Heading]:
    """A volume is often announced on a title page, and again above its first chapter."""
    repeated = {
        a.start for a, b in pairwise(headings) if a.kind in CONTAINERS and (a.kind, a.number) == (b.kind, b.number)
    }
    return [heading for heading in headings if heading.start not in repeated]


def _of_kind(possible: list[Heading], kind: str) -> list[Heading]:
    return [heading for heading in possible if heading.kind == kind]


def _units(possible: list[Heading], containers: list[Heading], size: int) -> list[Heading]:
    chosen = {kind: _counted(_of_kind(possible, kind)) for kind in UNITS}
    chosen["chapter"] = _with_bare_numerals(chosen["chapter"], _of_kind(possible, NUMERAL))
    chosen["chapter"] += _epilogue_numerals(possible, chosen["chapter"])
    if chosen["chapter"] or chosen["scene"]:
        chosen["section"] = []
    if len(chosen["chapter"]) > len(chosen["scene"]) and not _of_kind(containers, "act"):
        chosen["scene"] = []
    return in_order([heading for headings in chosen.values() if len(headings) > 1 for heading in headings])


def _counted(headings: list[Heading]) -> list[Heading]:
    """The subsequence that counts best, in one pass: only the best way to reach each number is kept."""
    headings = _mended(headings)
    reaching: dict[int, tuple[float, int]] = {0: (0.0, -1)}
    best, previous = (0.0, -1), []
    for index, heading in enumerate(headings):
        number = heading.number or 0
        ways = [(*reaching[number - back], cost) for back, cost in _STEP_COSTS.items() if number - back in reaching]
        score, before = max((score - cost, at) for score, at, cost in [*ways, (*best, _break_cost(heading))])
        reached = (round(score + (1 if heading.clear else _UNCLEAR_GAIN), 3), index)
        previous.append(before)
        reaching[number], best = max(reaching.get(number, reached), reached), max(best, reached)
    return [headings[index] for index in _path(previous, best[1])]


def _break_cost(heading: Heading) -> float:
    if heading.number == 1:
        return _RESTART_COST
    return _NUMERAL_JUMP_COST if heading.kind == NUMERAL else _JUMP_COST


def _mended(headings: list[Heading]) -> list[Heading]:
    """Numbers "Chapter the Last", and a misprinted heading between two that agree on its number."""
    mended: list[Heading] = []
    for heading, following in zip(headings, [*headings[1:], None], strict=False):
        expected = (mended[-1].number or 0) + 1 if mended else 1
        misprinted = mended and heading.clear and following and following.number == expected + 1
        if heading.number is None or (misprinted and heading.start - mended[-1].end > SHORTEST_CHAPTER):
            heading = replace(heading, division=replace(heading.division, number=expected))
        mended.append(heading)
    return mended


def _path(previous: list[int], index: int) -> list[int]:
    path = []
    while index >= 0:
        path.append(index)
        index = previous[index]
    return path[::-1]


def _with_bare_numerals(chapters: list[Heading], numerals: list[Heading]) -> list[Heading]:
    """Some books drop the word "Chapter" for one heading, or for the rest of the book."""
    result: list[Heading] = []
    upcoming = iter([*chapters[1:], None])
    following = None
    for heading in in_order(chapters + numerals):
        if heading.kind != NUMERAL:
            result.append(heading)
            following = next(upcoming)
        elif result and heading.clear and _fills_gap(heading, result[-1], following):
            result.append(_as_chapter(heading))
    return result


def _fills_gap(numeral: Heading, before: Heading, after: Heading | None) -> bool:
    if numeral.number != (before.number or 0) + 1:
        return False
    if after:
        return (after.number or 0) > (numeral.number or 0)
    return bool(numeral.division.title and before.division.title) and numeral.start - before.end > SHORTEST_CHAPTER


def _epilogue_numerals(possible: list[Heading], chapters: list[Heading]) -> list[Heading]:
    tail = [heading for heading in possible if chapters and heading.start > chapters[-1].start and heading.clear]
    for index, (heading, following) in enumerate(pairwise(tail)):
        if heading.kind in CLOSINGS and following.kind == NUMERAL and following.start - heading.end < 20:
            return [_as_chapter(numeral) for numeral in _counted(_of_kind(tail[index:], NUMERAL))]
    return []


def _as_chapter(numeral: Heading) -> Heading:
    return replace(numeral, division=replace(numeral.division, kind="chapter"))


def _numerals(possible: list[Heading], containers: list[Heading], size: int) -> list[Heading]:
    """Bare numerals of the one style that best divides the book. Others number subsections, stanzas or notes."""
    styles = defaultdict(list)
    for heading in _of_kind(possible, NUMERAL):
        if heading.clear:
            styles[heading.numeral_style].append(heading)
    sequences = [counted for headings in styles.values() if (counted := if_spread_out(_counted(headings), size))]
    if containers:
        most = size / min(SHORTEST_CHAPTER, size / 40)
        sequences = [found for found in sequences if 1.5 * len(containers) <= len(found) < most]
    else:
        sequences = [found for found in sequences if divides_evenly(found, size, largest=0.75)]
    parents = containers + [heading for heading in possible if heading.kind in NAMED]
    best = max(sequences, key=lambda found: (not restarts(found, parents), len(found)), default=[])
    return [_as_chapter(heading) for heading in best]


def _front_essays(possible: Sequence[Heading], first: Heading) -> list[Heading]:
    """Long pieces before the first chapter that have only a title of their own."""
    front = [h for h in possible if h.start < first.start and h.clear and h.blank_lines_before >= 3]
    ends = [heading.start for heading in front[1:]] + [first.start]
    return [h for h, end in zip(front, ends, strict=False) if h.kind == TITLE and end - h.end > FRONT_ESSAY]


def _with_titles_of_notes(possible: list[Heading]) -> list[Heading]:
    """A title such as "HISTORICAL NOTES" heads notes, and no story, if the next number has been used before."""
    result, seen, title_at = list(possible), set(), None
    for at, heading in enumerate(possible):
        if heading.kind == TITLE and heading.blank_lines_before > 1 and _ABOUT_THE_TEXT.search(heading.division.title):
            title_at = at if title_at is None else title_at
        elif heading.clear and heading.kind in (*CONTAINERS, *UNITS):
            place = (heading.kind, heading.number)
            if title_at is not None and place in seen and heading.number == 1:
                result[title_at] = replace(possible[title_at], division=Division(BACK_MATTER))
            seen.add(place)
            title_at = None
    return result


def _without_notes(main: list[Heading], possible: Sequence[Heading], size: int) -> tuple[list[Heading], list[Heading]]:
    """The book's own headings, and the heading of the notes or appendix after which it does not go on, if any."""
    notes = [heading for heading in possible if heading.kind == BACK_MATTER]
    own = _own(main, notes, possible) if notes else main
    after = max(own[-1].start, size * _LEAST_STORY) if own else size / 2
    return own, [heading for heading in notes if heading.start > after][:1]


def _own(main: list[Heading], notes: list[Heading], possible: Sequence[Heading]) -> list[Heading]:
    kinds = {heading.kind for heading in main}
    # A new story or volume may follow the notes to the last one, and count from 1 again.
    others = [h for h in possible if h.kind in (TITLE, *CONTAINERS) and h.kind not in kinds and h.clear]
    own, reached = list[Heading](), dict[str, int]()
    under, part_repeats, above = None, False, None
    for heading in in_order(main + notes + others):
        if heading.kind == BACK_MATTER:
            under = under or (heading if own else None)
        elif heading.kind not in kinds:
            above = heading
        elif under and _is_note(heading, under, above, reached, part_repeats=part_repeats):
            part_repeats |= heading.kind in CONTAINERS
        else:
            own.append(heading)
            reached[heading.kind], under, part_repeats = heading.number or 0, None, False
    return own


def _is_note(
    heading: Heading, under: Heading, above: Heading | None, reached: dict[str, int], *, part_repeats: bool
) -> bool:
    if heading.number is None or heading.division.counted:
        return heading.blank_lines_before < under.blank_lines_before
    is_titled = above and heading.start - above.end < EMPTY_BODY < above.start - under.end
    after_footnotes = under.label.lower().startswith("foot") and heading.start - under.end > EMPTY_BODY
    if heading.number == 1 and (is_titled or after_footnotes):
        return False
    return heading.number <= reached.get(heading.kind, 0) or (part_repeats and heading.kind not in CONTAINERS)
