"""Placing a guide's sections by their names alone.

The chapters that each name refers to are looked up, and a name that does not fit the book's structure is doubted.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from qa_corpus.books.chapters import Chapter
from qa_corpus.books.dates import Date, dates_in, with_years
from qa_corpus.books.headings import CLOSINGS, CONTAINERS, NAMED, OPENINGS, TITLE, UNITS, Division
from qa_corpus.books.section_names import ANY_UNIT, Reference, SectionName, parse_section_name
from qa_corpus.english.lexicon import ARTICLES
from qa_corpus.english.text import Span, plain_words

# Where no date has a year, years count from 0.
_UNSTATED_YEARS = 999


@dataclass(frozen=True, slots=True)
class Claim:
    """What a section's name says. `span` is None where the book has no such place."""

    span: Span | None
    method: str = "name"
    # It reads as a place in a book, unlike "Analysis" or "Themes".
    is_place: bool = True
    partial: bool = False
    renumbered: bool = False
    doubted: bool = False


def claims_of(chapters: Sequence[Chapter], names: Sequence[str]) -> list[Claim]:
    index = ChapterIndex(chapters)
    parsed = {name: parse_section_name(name) for name in names}
    hits = {name: _find(index, name, parsed[name]) for name in parsed}
    found = {name: hit for name, (hit, _) in hits.items() if hit}
    doubted = _doubted(index, parsed, found)
    shared = _shared(found, parsed) | {
        n for n, (_, method) in hits.items() if method == "title" and _is_story_part(parsed[n])
    }
    claims = {
        name: _claim(chapters, hit, method, parsed[name], partial=name in shared, doubted=name in doubted)
        for name, (hit, method) in hits.items()
    }
    return [claims[name] for name in names]


@dataclass(frozen=True, slots=True)
class Found:
    """Chapters `first` to `last`, by their places in the book."""

    first: int
    last: int
    # The guide numbers or labels them in another way than the book does.
    renumbered: bool = False
    # The name does not fit: it runs past the last scene, or skips chapters that the guide takes for neighbours.
    misfit: bool = False


def _claim(
    chapters: Sequence[Chapter], hit: Found | None, method: str, name: SectionName, *, partial: bool, doubted: bool
) -> Claim:
    if not hit:
        return Claim(None, is_place=bool(name.ranges or name.dates))
    span = (chapters[hit.first].start, chapters[hit.last].end)
    return Claim(span, method, partial=partial, renumbered=hit.renumbered, doubted=doubted)


class ChapterIndex:
    def __init__(self, chapters: Sequence[Chapter]) -> None:
        self.chapters = chapters
        self._kinds = {division.kind for chapter in chapters for division in chapter.path}
        self._titles: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for place, chapter in enumerate(chapters):
            for division in chapter.path:
                for words in {_title_words(division.title), _title_words(division.subtitle)}:
                    self._titles[words].append(place)

    def by_number(self, name: SectionName) -> Found | None:
        found = [self._range(*pair) for pair in name.ranges]
        if any(not hit and not _is_optional(pair) for hit, pair in zip(found, name.ranges, strict=True)):
            return None
        return self._joined([hit for hit in found if hit])

    def by_number_in(self, story: Found, name: SectionName) -> Found | None:
        """For a story that has numbered chapters of its own."""
        hit = ChapterIndex(self.chapters[story.first : story.last + 1]).by_number(name)
        if not hit or hit.renumbered or story.first == story.last:
            return None
        return replace(hit, first=story.first + hit.first, last=story.first + hit.last)

    def by_title(self, name: str) -> Found | None:
        """The chapters whose titles make up most of the name."""
        words, at, matched, found = _title_words(name[:500]), 0, 0, []
        while at < len(words):
            end = next((end for end in range(len(words), at, -1) if self._titled(words[at:end])), at)
            if hit := self._titled(words[at:end]):
                found.append(hit)
            matched, at = matched + end - at, max(end, at + 1)
        return self._joined(found, skips_fit=len(found) == 2) if 2 * matched > len(words) else self._short_for(words)

    def by_date(self, start: Date, end: Date, within: Found | None) -> Found | None:
        """The letters or entries from one date to another. None if the dates fit two years equally well."""
        places = [at for at in self.dates if not within or within.first <= at <= within.last]
        has_years = bool(places) and (self.dates[places[0]].year or 0) > _UNSTATED_YEARS
        start, end = with_years([start, end])
        stated = has_years and (start.year or 0) > _UNSTATED_YEARS
        fits = defaultdict(list)
        for year in {start.year or 0} if stated else {self.dates[at].year or 0 for at in places}:
            first, last = (year, start.day), (year + (end.year or 0) - (start.year or 0), end.day)
            days = {at: (self.dates[at].year or 0, self.dates[at].day) for at in places}
            if inside := [at for at in places if first <= days[at] <= last]:
                fits[(days[inside[0]] == first) + (days[inside[-1]] == last)].append(Found(inside[0], inside[-1]))
        best = fits[max(fits)] if fits else []
        return best[0] if len(best) == 1 else None

    @cached_property
    def dates(self) -> dict[int, Date]:
        """The date of each chapter that has one in its title."""
        titles = {at: chapter.path[-1].title for at, chapter in enumerate(self.chapters) if chapter.path}
        dated = {at: dates[0] for at, title in titles.items() if (dates := dates_in(title))}
        return dict(zip(dated, with_years(list(dated.values())), strict=True))

    def parent_of(self, reference: Reference) -> Found | None:
        """The chapters among which `reference` ought to be."""
        if len(reference) > 1:
            return self.look_up(reference[:-1])
        return Found(0, len(self.chapters) - 1) if self.chapters else None

    def look_up(self, reference: Reference) -> Found | None:
        places, renumbered = list(range(len(self.chapters))), False
        for division in reference:
            if exact := self._exactly(division, places):
                places = exact
            elif division.kind in CLOSINGS and len(reference) > 1 and division is reference[-1]:
                return self.look_up((division,))
            else:
                places, renumbered = self._loosely(division, places, is_last=division is reference[-1]), True
        return Found(places[0], places[-1], renumbered) if places else None

    def _titled(self, words: tuple[str, ...]) -> Found | None:
        places = self._titles.get(words) if words else None
        return Found(places[0], places[-1]) if places and _is_run(places) else None

    def _short_for(self, words: tuple[str, ...]) -> Found | None:
        """A guide may drop the start of a title: "The Adventure of"."""
        titles = [title for title in self._titles if len(words) > 1 and title[-len(words) :] == words]
        return self._titled(titles[0]) if len(titles) == 1 else None

    def _range(self, start: Reference, end: Reference) -> Found | None:
        first, last = self.look_up(start), self.look_up(end)
        if start != end:
            first, last = first or self._open_end(start), last or self._open_end(end)
        if not first or not last or first.first > last.last:
            return None
        return Found(first.first, last.last, first.renumbered or last.renumbered, first.misfit or last.misfit)

    def _open_end(self, reference: Reference) -> Found | None:
        """What stands for a range's end that this edition lacks."""
        parent, kind = self.parent_of(reference), reference[-1].kind
        if not parent or (kind not in NAMED and len(reference) == 1):
            return None
        place = parent.first if kind in OPENINGS else parent.last
        return Found(place, place, parent.renumbered, misfit=kind not in NAMED)

    def _joined(self, found: list[Found], *, skips_fit: bool = False) -> Found | None:
        if not found:
            return None
        found = sorted(found, key=lambda hit: hit.first)
        skipped = [self.chapters[place] for a, b in pairwise(found) for place in range(a.last + 1, b.first)]
        misfit = any(hit.misfit for hit in found) or (any(map(_is_story, skipped)) and not skips_fit)
        return Found(found[0].first, max(hit.last for hit in found), any(hit.renumbered for hit in found), misfit)

    def _exactly(self, wanted: Division, places: list[int]) -> list[int]:
        if wanted.number and wanted.kind in ("chapter", ANY_UNIT):
            counted = [
                at
                for at in places
                if any(d.counted and d.kind != "letter" and d.kind in UNITS for d in self.chapters[at].path)
            ]
            if counted:
                return counted[wanted.number - 1 : wanted.number]
        matching = [place for place in places if any(_is(wanted, found) for found in self.chapters[place].path)]
        if wanted.kind in NAMED and matching and not _is_run(matching):
            # The author's own preface is the one next to the story.
            return matching[-1:] if wanted.kind in OPENINGS else []
        return matching if _is_run(matching) else []

    def _loosely(self, wanted: Division, places: list[int], *, is_last: bool) -> list[int]:
        if wanted.number is None or wanted.kind in NAMED:
            return []
        if wanted.kind in CONTAINERS:
            if wanted.kind in self._kinds:
                return self._nth(wanted.kind, wanted.number, places)
            if others := [kind for kind in CONTAINERS if kind in self._kinds and "act" not in (kind, wanted.kind)]:
                return self._nth(others[-1], wanted.number, places)
            if not is_last:
                return places
        kinds = [wanted.kind, "chapter", "scene", "canto", "section", "letter", TITLE, "book"]
        kind = next((kind for kind in kinds if any(self.chapters[at].path[-1].kind == kind for at in places)), "")
        return self._nth(kind, wanted.number, places)

    def _nth(self, kind: str, number: int, places: list[int]) -> list[int]:
        """Counts divisions of a kind straight through, whatever numbers they bear."""
        groups: dict[object, list[int]] = defaultdict(list)
        for place in places:
            path = self.chapters[place].path
            if depths := [depth for depth, division in enumerate(path) if division.kind == kind]:
                groups[path[: depths[0] + 1]].append(place)
        return list(groups.values())[number - 1] if 0 < number <= len(groups) else []


def _find(index: ChapterIndex, name: str, parsed: SectionName) -> tuple[Found | None, str]:
    """A title outranks a number, since editions renumber chapters more often than they rename them."""
    numbered, titled = index.by_number(parsed), index.by_title(parsed.title if parsed.ranges else name)
    if parsed.dates and not (numbered and parsed.ranges[-1][-1][-1].kind not in CONTAINERS):
        dated = index.by_date(parsed.dates[0], parsed.dates[-1], numbered)
        if dated or len(parsed.dates) > 1 or index.dates:
            return dated, "name"
    if _is_story_part(parsed) and (not numbered or numbered.renumbered) and (story := index.by_title(parsed.lead)):
        inside = index.by_number_in(story, parsed)
        return (inside, "name") if inside else (story, "title")
    if not numbered:
        return (titled or index.by_title(name), "title")
    one_chapter = numbered.first == numbered.last and len(parsed.ranges) == 1 and len(parsed.ranges[0][0]) == 1
    if titled and one_chapter and titled.first == titled.last and (numbered.renumbered or titled != numbered):
        return titled, "title"
    return numbered, "name"


def _is_story_part(name: SectionName) -> bool:
    return bool(name.lead and name.ranges and name.ranges[0][0][0].number)


def _shared(found: dict[str, Found], parsed: dict[str, SectionName]) -> set[str]:
    """Names that cover only some of their chapters: "Part 1 (continued)", and "Part 1" beside it."""
    continued = {(hit.first, hit.last) for name, hit in found.items() if parsed[name].partial}
    return {name for name, hit in found.items() if (hit.first, hit.last) in continued}


def _doubted(index: ChapterIndex, parsed: dict[str, SectionName], found: dict[str, Found]) -> set[str]:
    suspects = {*_miscounted(index, parsed, found), *_with_a_scene_over(index, parsed, found)}
    last_named = max((hit.last for name, hit in found.items() if parsed[name].ranges), default=0)
    unnamed_end = last_named < _last_numbered(index.chapters)
    swollen = _swollen(index.chapters, parsed, found)
    return _overlapping(found) | {
        name
        for name, hit in found.items()
        if hit.first <= swollen <= hit.last
        or ((hit.misfit or _ends_in_any(hit, suspects)) and not _is_whole_parts(index, parsed[name], hit))
        or (hit.renumbered and unnamed_end and not _is_safely_renumbered(index, parsed[name], hit))
    }


def _references(name: SectionName) -> Iterator[Reference]:
    return (reference for pair in name.ranges for reference in pair if reference[-1].kind not in NAMED)


def _miscounted(index: ChapterIndex, parsed: dict[str, SectionName], found: dict[str, Found]) -> Iterator[Found]:
    """Acts, parts or whole books that the guide divides in another way than this edition does."""
    for name, section in parsed.items():
        for reference in _references(section):
            missing = not index.look_up(reference) and reference[-1].kind not in CONTAINERS
            skips = name in found and found[name].misfit and len(section.ranges) > 1 and len(reference) == 1
            if (missing or skips) and (parent := index.parent_of(reference)):
                yield parent


def _with_a_scene_over(index: ChapterIndex, parsed: dict[str, SectionName], found: dict[str, Found]) -> Iterator[Found]:
    """Acts whose every scene but the last is named: this edition has cut one of the guide's scenes in two."""
    named = {place for hit in found.values() for place in range(hit.first, hit.last + 1)}
    for reference in {r for section in parsed.values() for r in _references(section) if r[-1].kind == "scene"}:
        act = index.parent_of(reference)
        if act and act.last - act.first > 1 and act.last not in named and act.last < max(named, default=0):
            yield from [act] if named.issuperset(range(act.first, act.last)) else []


def _ends_in_any(hit: Found, parents: set[Found]) -> bool:
    return any(parent.first < hit.first <= parent.last or parent.first <= hit.last <= parent.last for parent in parents)


def _is_whole_parts(index: ChapterIndex, name: SectionName, hit: Found) -> bool:
    """Scenes 1–11 are all of an act, even in an edition that gives it eight."""
    if not hit.misfit:
        return not hit.renumbered and all(reference[-1].kind in CONTAINERS for reference in _references(name))
    start, end = name.ranges[0] if len(name.ranges) == 1 else ((), ())
    parent = index.parent_of(start) if len(start) > 1 and start[:-1] == end[:-1] else None
    return parent is not None and (parent.first, parent.last) == (hit.first, hit.last) and hit.last > hit.first


def _is_safely_renumbered(index: ChapterIndex, name: SectionName, hit: Found) -> bool:
    """Whether there is only one way to read it, short of the guide's count matching the book's."""
    references = list(_references(name))
    if all(len(reference) > 1 for reference in references):
        parents = [index.parent_of(reference) for reference in references]
        return all(parent and not parent.renumbered for parent in parents)
    # "Part 2" of a novella in three chapters; of a long novel it would be the guide's own division.
    return 0 < sum(bool(chapter.path and chapter.path[-1].number) for chapter in index.chapters) <= 5


def _last_numbered(chapters: Sequence[Chapter]) -> int:
    numbered = [place for place, chapter in enumerate(chapters) if any(division.number for division in chapter.path)]
    return numbered[-1] if numbered else len(chapters) - 1


def _swollen(chapters: Sequence[Chapter], parsed: dict[str, SectionName], found: dict[str, Found]) -> int:
    """The place of a last chapter that holds all those whose headings this edition lacks, or -1."""
    if not chapters:
        return -1
    share = (chapters[-1].end - chapters[-1].start) / max(1, chapters[-1].end - chapters[0].start)
    lost = any(section.ranges and name not in found for name, section in parsed.items())
    return len(chapters) - 1 if len(chapters) > 3 and share > (0.35 if lost else 0.6) else -1


def _overlapping(found: dict[str, Found]) -> set[str]:
    """A guide's sections share at most a chapter at their edges. Ranges that share more count from different starts."""
    names: dict[tuple[int, int], list[str]] = defaultdict(list)
    for name, hit in found.items():
        names[hit.first, hit.last].append(name)
    clashing, furthest = set(), (0, -1)
    for places in sorted(names):
        if min(furthest[1], places[1]) > places[0]:
            clashing |= {furthest, places}
        furthest = max(furthest, places, key=lambda pair: pair[1])
    return {name for places in clashing for name in names[places]}


def _is(wanted: Division, found: Division) -> bool:
    same_kind = wanted.kind == found.kind or (wanted.kind == ANY_UNIT and found.kind in UNITS)
    same_kind |= found.counted and wanted.kind in CONTAINERS and found.kind in CONTAINERS
    return same_kind and (wanted.number is None or wanted.number == found.number)


def _is_run(places: list[int]) -> bool:
    return bool(places) and places[-1] - places[0] < len(places)


def _is_optional(pair: tuple[Reference, Reference]) -> bool:
    """Editions often lack a preface, or print an epilogue without a heading."""
    return all(reference[-1].kind in OPENINGS | CLOSINGS for reference in pair)


def _is_story(chapter: Chapter) -> bool:
    return any(division.number or division.kind == TITLE for division in chapter.path)


def _title_words(title: str) -> tuple[str, ...]:
    return tuple(word for word in plain_words(title) if word not in ARTICLES and word != "and")
