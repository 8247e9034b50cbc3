"""Headings without numbers.

A title is a line that the contents list names, or that the layout sets apart. A letter or a diary's entry is headed by
a date, in the calendar's order. Where a book has numbers too, its titles may still mark stories or parts.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from statistics import median, median_low

from qa_corpus.books.contents import ContentsList, entry_key
from qa_corpus.books.dates import DATE, dates_in, follows
from qa_corpus.books.headings import (
    CONTAINERS,
    EMPTY_BODY,
    NAMED,
    NUMERAL,
    SHORTEST_CHAPTER,
    SPACED_LINE,
    TITLE,
    TOP_OF_FILE,
    Division,
    Heading,
    Line,
    divides_evenly,
    if_spread_out,
    in_order,
    is_title,
    standing_title,
    undecorated,
    with_bodies,
)

# Titled pieces that fill this much of a book are other stories, not the front matter of the numbered one.
_OTHER_STORIES = 0.25

# Blank lines above a heading that stands out from any break in the text.
_PROMINENT = 3
# Blank lines above, and whether in capitals.
_STYLES = [(_PROMINENT, True), (_PROMINENT, False), (2, True), (2, False), (1, True)]
_SHORTEST_SONG = 100
_BYLINE = re.compile(r"(?i:by)(?: [A-Z]|$)")
_SCENE = re.compile(r"(?:SCENE|Scene)(?: ?[.:—–-]+ ?(?=[A-Z])|\.?$)")

_LONGEST_DATE_LINE = 80
# After the date of an entry that runs on in the same line: "April 3.--Rain all day."
_RUNS_ON = re.compile(r"\.?\)? ?(?:--|[—–:])|\.(?= [A-Z“\"'‘]|$)")
_UNDER_A_PLACE = re.compile(r"[^\n]{1,40},\n[^\n]{1,80}(?=\n|\Z)")
_WEEKDAY = re.compile(
    r"(?i)\b(?:mon|tues|wednes|thurs|fri|satur|sun)day(?: (?:morning|evening|night|noon))?,?(?: the)?"
)
_IN_ORDER = 0.6


@dataclass
class Titles:
    """Searches the first `size` characters of a book."""

    lines: Sequence[Line]
    possible: Sequence[Heading]
    contents: ContentsList
    size: int

    def dividing(self) -> list[Heading]:
        """The titles that divide the whole book, if any do."""
        listed = self.listed()
        if 2 * len(listed) < len(self.contents.entries) - len(self._named) or not if_spread_out(listed, self.size):
            return self._by_layout() or if_spread_out(self.scenes(), self.size)
        return self._with_their_like(listed)

    def listed(self, blank_lines: int = 0) -> list[Heading]:
        """For each entry of the contents list, the most prominent line that repeats it."""
        wanted = Counter(key for keys in self.contents.entries for key in keys)
        found: dict[str, list[Heading]] = {}
        for line in self._free_lines if wanted else []:
            if (
                line.blank_lines_before >= blank_lines
                and line.opens_block
                and (line.closes_block or is_title(line.words))
            ):
                title = self._plain.get(line.start) or standing_title(line)
                if (key := entry_key(title.division.title)) in wanted and line.start >= self.contents.span[1]:
                    found.setdefault(key, []).append(title)
        best = [sorted(same, key=lambda title: -title.blank_lines_before)[: wanted[key]] for key, same in found.items()]
        titles = in_order(title for same in best for title in same)
        return with_bodies(titles, self._named, self.size, _SHORTEST_SONG)

    def scenes(self) -> list[Heading]:
        """Lines such as "SCENE.--A garden", which have no number."""
        return [standing_title(line) for line in self._free_lines if line.opens_block and _SCENE.match(line.words)]

    @cached_property
    def _plain(self) -> dict[int, Heading]:
        return {heading.start: heading for heading in self.possible if heading.kind == TITLE}

    @cached_property
    def _named(self) -> list[Heading]:
        return [heading for heading in self.possible if heading.kind in NAMED and heading.clear]

    @cached_property
    def _free_lines(self) -> list[Line]:
        """Those that are no other kind of heading. "I Meet the Heron" only seems to start with a numeral."""
        others = [heading for heading in self.possible if heading.kind != TITLE and heading.clear]
        taken = {heading.start for heading in others if heading.kind != NUMERAL or not heading.division.title}
        return [
            line
            for line in self.lines
            if line.start < self.size and line.start not in taken and not self.contents.covers(line.start)
        ]

    @cached_property
    def _candidates(self) -> list[Heading]:
        titles = [
            self._plain.get(line.start) or _title_at(line, under)
            for line, under in pairwise([*self._free_lines, None])
            if line
        ]
        return [title for title in titles if title]

    @cached_property
    def _unrepeated(self) -> list[Heading]:
        """A line that keeps coming back is a speaker's name, unless it addresses a letter or names a narrator."""
        uses = Counter(title.division.title.rstrip(".") for title in self._candidates)
        return [
            title
            for title in self._candidates
            if uses[title.division.title.rstrip(".")] < 3
            or (title.division.is_address and title.blank_lines_before > 1)
            or (title.division.title[-1].isalpha() and title.blank_lines_before >= _PROMINENT)
        ]

    def _by_layout(self) -> list[Heading]:
        """The titles in the most prominent style that divides the book."""
        for blank_lines, capitals in _STYLES:
            styled = self._styled(self._unrepeated, blank_lines, capitals)
            # Where most lines of a style are speakers' names, so are the rarer ones.
            if 2 * len(styled) <= len(self._styled(self._candidates, blank_lines, capitals)):
                continue
            found = self._without_title_page(with_bodies(styled, self._named, self.size))
            fewest, largest = (2, 0.7) if blank_lines == _PROMINENT else (3, 0.45)
            found = self._with_their_like(found) if len(found) >= fewest else []
            if if_spread_out(found, self.size) and divides_evenly(found, self.size, largest):
                return found
        return []

    def _without_title_page(self, titles: list[Heading]) -> list[Heading]:
        """The book's own title has a byline under it, and too little else for a chapter."""
        under = [line for line in self.lines[:8] if titles and 0 < line.start - titles[0].end < EMPTY_BODY]
        if not any(_BYLINE.match(line.words) for line in under):
            return titles
        return with_bodies(titles[:1], [*titles, *self._named], self.size, SHORTEST_CHAPTER) + titles[1:]

    def _styled(self, titles: list[Heading], blank_lines: int, capitals: bool) -> list[Heading]:
        titles = [title for title in titles if title.blank_lines_before >= blank_lines]
        if capitals:
            return [title for title in titles if title.division.title.isupper() and title.start in self._plain]
        # “Stop, thief!” may be a line of dialogue, unless the book keeps so wide a gap for its headings.
        if blank_lines > 1 and self._is_kept_for(titles, blank_lines):
            return titles
        return [title for title in titles if title.start in self._plain and not title.division.ends_a_sentence]

    def _is_kept_for(self, titles: list[Heading], blank_lines: int) -> bool:
        """Whether most gaps of this size are above these titles."""
        return 3 * len(titles) > 2 * sum(line.blank_lines_before >= blank_lines for line in self._free_lines)

    def _with_their_like(self, titles: list[Heading]) -> list[Heading]:
        """Adds what is set as far apart as these titles, whatever its case or length: a song between two stories."""
        blank_lines = median_low(title.blank_lines_before for title in titles)
        if blank_lines < 2:
            return titles
        like = self._styled(self._unrepeated, blank_lines, capitals=False)
        if blank_lines < _PROMINENT and not self._is_kept_for(like, blank_lines):
            return titles
        # Before the first of them, only a long piece is more than a title page or a dedication.
        first = min(h.start for h in [titles[0], *with_bodies(like, self._named + titles, self.size, SHORTEST_CHAPTER)])
        like = [title for title in like if title.start >= first]
        everything = in_order({title.start: title for title in like + titles}.values())
        kept = with_bodies(everything, self._named, self.size, _SHORTEST_SONG)
        return [_from_line_above(title, everything, kept) for title in kept]


def unnumbered_headings(text: str, titles: Titles) -> list[Heading]:
    """Dates divide a book unless it has titles that stand further apart, as stories told in diaries do."""
    dated, titled = _dated_entries(text, titles.possible, titles.size), titles.dividing()
    starts = {entry.start for entry in dated}
    apart = [title for title in titled if title.start not in starts and not dates_in(title.division.title)]
    if dated and (len(apart) < 3 or _usual_gap(apart) <= _usual_gap(dated)):
        return _numbered_as("letter", dated)
    return titled


def unnumbered_in(containers: list[Heading], text: str, titles: Titles) -> list[Heading]:
    """What divides the parts, if they have several each. One title under each part is that part's own."""
    is_play = any(part.kind == "act" for part in containers)
    found = _scenes(titles) if is_play else unnumbered_headings(text, titles)
    found = [heading for heading in found if heading.start > containers[0].start]
    if len(found) <= len(containers) * (1 if is_play else 1.5):
        return []
    if found[0].kind != TITLE:
        return found
    edges = pairwise([*(part.start for part in containers), titles.size])
    groups = [[heading for heading in found if start < heading.start < end] for start, end in edges]
    return [heading for group in groups for heading in _numbered_as("scene" if is_play else "chapter", group)]


def _scenes(titles: Titles) -> list[Heading]:
    """Only a wide gap tells a scene's title from a speaker's name."""
    return titles.scenes() or titles.listed() or [h for h in titles.dividing() if h.blank_lines_before >= _PROMINENT]


def with_titles(units: list[Heading], titles: Titles) -> list[Heading]:
    """Adds the listed pieces that stand outside the count. In a collection, each story's title becomes a part."""
    gap, plain = _usual_gap(units), [heading for heading in titles.possible if heading.kind == TITLE]
    listed = _outside(with_bodies(titles.listed(gap), units, titles.size, SHORTEST_CHAPTER), units)
    counted = [
        title
        for title, unit in pairwise(in_order(units + plain))
        if title.kind == TITLE and unit.number == 1 and unit.start - title.end < EMPTY_BODY
    ]
    prominent = [title for title in plain if title.blank_lines_before >= max(gap, _PROMINENT)]
    others = listed or _outside(with_bodies(prominent, units, titles.size, SHORTEST_CHAPTER), units)
    several = len(counted) > 1 and restarts(units, [heading for heading in titles.possible if heading.kind in NAMED])
    if not several and not (counted and len(others) > 1 and _share(others, units, titles.size) > _OTHER_STORIES):
        return in_order(units + listed)
    stories = _numbered_as("part", in_order(counted + others))
    return in_order(units + [replace(story, label=story.division.title) for story in stories])


def _share(pieces: list[Heading], units: list[Heading], size: int) -> float:
    starts = {piece.start for piece in pieces}
    edges = pairwise([*(heading.start for heading in in_order(pieces + units)), size])
    return sum(end - start for start, end in edges if start in starts) / size


def _outside(titles: list[Heading], units: list[Heading]) -> list[Heading]:
    """The titles that are neither a numbered chapter's own nor between two chapters of one count."""
    outside = []
    for title in titles:
        at = bisect_left(units, title.start, key=lambda unit: unit.start)
        is_own = at > 0 and title.start - units[at - 1].end < EMPTY_BODY
        if not is_own and (at == len(units) or (units[at].number == 1 and units[at].start - title.end > EMPTY_BODY)):
            outside.append(title)
    return outside


def _usual_gap(headings: list[Heading]) -> int:
    return median_low(heading.blank_lines_before for heading in headings)


def _numbered_as(kind: str, headings: list[Heading]) -> list[Heading]:
    return [
        replace(heading, division=replace(heading.division, kind=kind, number=number, counted=True))
        for number, heading in enumerate(headings, 1)
    ]


def restarts(numerals: list[Heading], parents: list[Heading]) -> bool:
    """Whether the count starts again where no new part begins."""
    merged = in_order(numerals + parents)
    return any(after.number == 1 and before.kind == after.kind not in CONTAINERS for before, after in pairwise(merged))


def _title_at(line: Line, under: Line | None) -> Heading | None:
    """A prominent title may take two lines, or be underlined."""
    if line.may_be_title:
        return standing_title(line)
    if line.blank_lines_before < _PROMINENT or not under or under.opens_block or not under.closes_block:
        return None
    second = under.words.strip("-—")
    both = replace(line, words=f"{line.words} {second}".strip(), end=under.end, closes_block=True)
    is_one_block = under.start - line.end < EMPTY_BODY // 4 and not line.closes_block
    if not (is_one_block and is_title(both.words) and both.may_be_title):
        return None
    if line.words.isupper() and not second.isupper():
        return replace(standing_title(both), division=Division(TITLE, None, line.words, subtitle=second))
    return standing_title(both)


def _from_line_above(title: Heading, everything: list[Heading], kept: list[Heading]) -> Heading:
    """Of two titles with nothing between them, the upper one begins the chapter."""
    at = bisect_left(everything, title.start, key=lambda heading: heading.start)
    if title is kept[0] or title.start - everything[at - 1].end > EMPTY_BODY // 10:
        return title
    above = everything[at - 1]
    return replace(
        title, division=Division(TITLE, None, above.division.title, subtitle=title.division.title), start=above.start
    )


def _dated_entries(text: str, possible: Sequence[Heading], size: int) -> list[Heading]:
    """Empty unless dates divide the whole book, so that one story's diary or a few quoted letters do not."""
    dated = list(_dated_lines(text[:size].rstrip()))
    steps = [follows(*pair) for pair in pairwise(dates_in(heading.division.title)[0] for heading in dated)]
    if len(dated) < 3 or sum(steps) < _IN_ORDER * len(steps):
        return []
    if not if_spread_out(dated, size) or not divides_evenly(dated, size, largest=0.5):
        return []
    starts = {heading.start for heading in dated}
    titles = [heading for heading in possible if heading.kind == TITLE and heading.start not in starts]
    above = {_next_line(text, title): title for title in titles}
    entries = [_with_address(heading, above.get(heading.start)) for heading in dated]
    return in_order(entries + _undated(titles, entries, size))


def _dated_lines(text: str) -> Iterator[Heading]:
    for line in SPACED_LINE.finditer(text):
        blank_lines = line[1].count("\n") - 1 if line.start() else TOP_OF_FILE
        whole = _UNDER_A_PLACE.match(text, line.start(2)) or line
        words = undecorated(whole[0].lstrip()[: 2 * _LONGEST_DATE_LINE]).strip("()") if blank_lines > 0 else ""
        if label := _date_label(words):
            yield Heading(Division(TITLE, None, label), "", line.start(2), whole.end(), blank_lines, clear=True)


def _date_label(words: str) -> str:
    """The line if it is a date, perhaps with a place, a weekday or an hour; only its start if the entry runs on."""
    if not (date := DATE.search(words, 0, _LONGEST_DATE_LINE)) or words[0] in "\"“'‘[" or words[0].islower():
        return ""
    before, after = _WEEKDAY.sub("Day,", words[: date.start()]).rstrip(), words[date.end() :]
    if before and not (is_title(before) and (before[-1] in ",.:-—" or before.isupper())):
        return ""
    if len(words) < _LONGEST_DATE_LINE and (
        not re.search(r"[^\W\d_]{2}", after) or (len(after) < 25 and is_title(after))
    ):
        return words
    return words[: date.end()] if _RUNS_ON.match(after) else ""


def _next_line(text: str, heading: Heading) -> int:
    line = SPACED_LINE.match(text, heading.end)
    return line.start(2) if line else len(text)


def _with_address(entry: Heading, above: Heading | None) -> Heading:
    """A line above the date opens this letter if it stands apart from the last one. Otherwise it is a signature."""
    if not above or (above.blank_lines_before <= entry.blank_lines_before and not above.division.is_address):
        return entry
    division = replace(entry.division, subtitle=above.division.title)
    return replace(entry, division=division, start=above.start, blank_lines_before=above.blank_lines_before)


def _undated(titles: list[Heading], entries: list[Heading], size: int) -> list[Heading]:
    """Headings that are set like the dates around them, such as an editor's narrative among the letters."""
    blank_lines = median(entry.blank_lines_before for entry in entries)
    capitals = 2 * sum(entry.division.title.isupper() for entry in entries) > len(entries)
    uses = Counter(title.division.title for title in titles)
    alike = [
        title
        for title in titles
        if title.start > entries[0].start
        and title.blank_lines_before >= blank_lines
        and (title.blank_lines_before > 1 or (capitals and title.division.title.isupper()))
        and (title.blank_lines_before > 1 or (uses[title.division.title] == 1 and title.division.title.count(" ") > 1))
    ]
    starts = {entry.start for entry in entries}
    return with_bodies([title for title in alike if title.start not in starts], entries, size)
