"""Placing a guide's sections by their names alone, and doubting those that do not fit the book's structure."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from qa_corpus.books.chapters import Chapter
from qa_corpus.books.divisions import CONTAINERS, NAMED
from qa_corpus.books.references import ChapterIndex, Found
from qa_corpus.books.section_names import Reference, SectionName, parse_section_name
from qa_corpus.english.text import Span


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


def _claim(
    chapters: Sequence[Chapter], hit: Found | None, method: str, name: SectionName, *, partial: bool, doubted: bool
) -> Claim:
    if not hit:
        return Claim(None, is_place=bool(name.ranges or name.dates))
    span = (chapters[hit.first].start, chapters[hit.last].end)
    return Claim(span, method, partial=partial, renumbered=hit.renumbered, doubted=doubted)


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
