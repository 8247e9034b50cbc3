"""Aligning a study guide's sections to spans of the book, from their names and summaries.

Each section is placed alone, and then the edges between neighbours are settled. No span is better than a wrong one.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from qa_corpus.books.chapters import Chapter, chapters_of
from qa_corpus.books.name_alignment import Claim, claims_of
from qa_corpus.books.text_alignment import BLOCK_SIZE, BlockIndex, Comparison, Match
from qa_corpus.english.text import Span, overlaps
from qa_corpus.records import Book, Section, Work

# A shorter summary can neither place a section nor overrule its name.
_FEWEST_SENTENCES = 4
# Agreement is a summary's best score inside the named span, as a share of its best score anywhere.
_AGREES_FULLY = 0.97
_AGREES = 0.85
_CONTRADICTS = 0.5
# The least share of a doubted span that its summary must run through.
_FILLS = 0.8
# Firmness is how far the best match outscores its rivals, as a share of its own score.
_FIRM = 0.2
_FIRM_UNNAMED = 0.4

_NAMED_REACH = 20 * BLOCK_SIZE
_MOST_CUTS = 40
# In the units of a match's score: a cut at a heading wins over one that fits the words slightly better.
_HEADING_BONUS = 1.5


@dataclass(frozen=True, slots=True)
class Alignment:
    start: int
    end: int
    # "name", "title" or "summary"; "name+summary" or "title+summary" where the two agree.
    method: str
    # For ranking and filtering; not a calibrated probability.
    confidence: float


@dataclass(frozen=True)
class Layout:
    book: Book
    chapters: list[Chapter]
    alignments: dict[tuple[str, str], Alignment | None]

    def alignment_of(self, section: Section) -> Alignment | None:
        return self.alignments[section.name, section.summary]


def layout_of(work: Work) -> Layout:
    """Only names and summaries place a section: never a question or its answer."""
    assert work.book is not None
    chapters = chapters_of(work.book)
    sections = [(section.name, section.summary) for section in work.sections]
    alignments = align_sections(work.book.text, chapters, sections)
    return Layout(work.book, chapters, dict(zip(sections, alignments, strict=True)))


def headings_over(chapters: Sequence[Chapter], spans: Sequence[Span]) -> list[str]:
    return [each.heading for each in chapters if overlaps((each.start, each.end), spans)]


def align_sections(
    text: str, chapters: Sequence[Chapter], sections: Sequence[tuple[str, str]]
) -> list[Alignment | None]:
    """A span or None for each (name, summary). Either may be empty."""
    claims = claims_of(chapters, [name for name, _ in sections])
    if not text.strip() or not any(summary.strip() for _, summary in sections):
        return [_by_name(claim) for claim in claims]
    boundaries = [*(chapter.start for chapter in chapters), chapters[-1].end] if chapters else [0, len(text)]
    index = BlockIndex(text, boundaries)
    comparisons = [index.compare(summary) for _, summary in sections]
    placed = [_place(claim, comparison) for claim, comparison in zip(claims, comparisons, strict=True)]
    placed = _place_between_neighbours(placed, claims, comparisons, (boundaries[0], boundaries[-1]))
    return _with_settled_edges(placed, claims, comparisons, Landmarks(boundaries, index.edges))


def _by_name(claim: Claim) -> Alignment | None:
    if not claim.span or claim.doubted:
        return None
    return Alignment(*claim.span, claim.method, 0.5 if claim.partial else 0.6 if claim.renumbered else 0.8)


def _place(claim: Claim, comparison: Comparison) -> Alignment | None:
    best = comparison.best()
    if comparison.sentence_count < _FEWEST_SENTENCES or best.score <= 0:
        return _by_name(claim)
    by_summary = _by_summary(comparison, best, _FIRM if claim.is_place else _FIRM_UNNAMED)
    if not claim.span:
        return by_summary
    agreement = comparison.best(claim.span).score / best.score
    if claim.doubted and by_summary and agreement < _AGREES_FULLY:
        return by_summary
    if agreement >= _AGREES:
        return _confirmed(claim, claim.span, comparison.best(claim.span, roomy=True), agreement, by_summary)
    kept = _by_name(claim) if agreement >= _CONTRADICTS and not claim.partial else None
    return by_summary or (kept and replace(kept, confidence=round(kept.confidence * agreement, 2)))


def _confirmed(claim: Claim, span: Span, inside: Match, agreement: float, by_summary: Alignment | None) -> Alignment:
    filled = (inside.end - inside.start) / max(1, span[1] - span[0])
    if (claim.partial or claim.doubted) and filled < _FILLS:
        small_part = by_summary if filled < _FILLS / 4 and claim.doubted else None
        return small_part or Alignment(inside.start, inside.end, "summary", 0.7)
    return Alignment(*span, f"{claim.method}+summary", round(agreement * (0.8 if claim.doubted else 1), 2))


def _by_summary(comparison: Comparison, best: Match, firm: float) -> Alignment | None:
    firmness = 1 - max(comparison.best_elsewhere(best), comparison.best_backwards()) / best.score
    return Alignment(best.start, best.end, "summary", round(0.4 + firmness / 2, 2)) if firmness >= firm else None


def _place_between_neighbours(
    placed: list[Alignment | None], claims: list[Claim], comparisons: list[Comparison], whole: Span
) -> list[Alignment | None]:
    """A summary too faint to search the whole book with may be clear in the gap between its neighbours."""
    result = list(placed)
    for at, (claim, comparison) in enumerate(zip(claims, comparisons, strict=True)):
        if placed[at] or not claim.is_place or comparison.sentence_count < _FEWEST_SENTENCES:
            continue
        start = next((found.end for found in reversed(result[:at]) if found), whole[0])
        end = next((found.start for found in placed[at:] if found), whole[1])
        if 0 < end - start < (whole[1] - whole[0]) / 2:
            inside = comparison.best((start, end), roomy=True)
            if inside.score > _AGREES * comparison.best().score:
                result[at] = Alignment(inside.start, inside.end, "summary", 0.4)
    return result


@dataclass(frozen=True, slots=True)
class Landmarks:
    headings: list[int]
    blocks: list[int]


def _with_settled_edges(
    placed: list[Alignment | None], claims: list[Claim], comparisons: list[Comparison], landmarks: Landmarks
) -> list[Alignment | None]:
    stretches = {at: _stretch(found, claims[at], comparisons[at]) for at, found in enumerate(placed) if found}
    _settle_edges(list(stretches.values()), landmarks)
    return [found and _moved(found, stretches[at], claims[at]) for at, found in enumerate(placed)]


@dataclass(slots=True)
class Stretch:
    start: int
    end: int
    comparison: Comparison
    movable: bool
    named: Span | None

    @property
    def reach(self) -> int:
        """How far an end may move outward. A summary seldom mentions a section's first and last lines."""
        return max(3 * BLOCK_SIZE, (self.end - self.start) // 3) if self.movable else 0


def _stretch(found: Alignment, claim: Claim, comparison: Comparison) -> Stretch:
    inside = claim.span and claim.span[0] <= found.start and found.end <= claim.span[1]
    movable = found.method == "summary" or claim.doubted
    return Stretch(found.start, found.end, comparison, movable, named=claim.span if inside else None)


def _moved(found: Alignment, stretch: Stretch, claim: Claim) -> Alignment:
    if not stretch.movable:
        return found
    method = f"{claim.method}+summary" if (stretch.start, stretch.end) == claim.span else "summary"
    return Alignment(stretch.start, stretch.end, method, found.confidence)


def _settle_edges(stretches: list[Stretch], landmarks: Landmarks) -> None:
    """Neighbours that overlap or nearly meet get one cut between them. A free end moves out to a landmark."""
    for stretch in stretches:
        if stretch.movable:
            _shrink_around_others(stretch, stretches)
    ordered = sorted(stretches, key=lambda stretch: stretch.start + stretch.end)
    cuts = [None, *(_cut(before, after, landmarks) for before, after in pairwise(ordered)), None]
    limits = [(0, 0), *((stretch.start, stretch.end) for stretch in ordered), (landmarks.blocks[-1], 0)]
    for at, stretch in enumerate(ordered):
        if stretch.movable:
            start = cuts[at] or _free_end(stretch, -1, limits[at][1], landmarks)
            end = cuts[at + 1] or _free_end(stretch, 1, limits[at + 2][0], landmarks)
            stretch.start, stretch.end = (start, end) if start < end else (stretch.start, stretch.end)


def _shrink_around_others(stretch: Stretch, stretches: list[Stretch]) -> None:
    """A match that swallows another section has strayed, and keeps the side that fits its summary better."""
    for other in stretches:
        if other is not stretch and stretch.start <= other.start and other.end <= stretch.end:
            sides = [(stretch.start, other.start), (other.end, stretch.end)]
            score, side = max((stretch.comparison.best(side).score, side) for side in sides)
            if score > stretch.comparison.best((stretch.start, stretch.end)).score / 3 and side[0] < side[1]:
                stretch.start, stretch.end = side


def _cut(before: Stretch, after: Stretch, landmarks: Landmarks) -> int | None:
    overlap = before.end - after.start
    same_place = overlap > 0.8 * max(before.end - before.start, after.end - after.start)
    if same_place or before.end > after.end or before.start > after.start or -overlap > before.reach + after.reach:
        return None
    if not (before.movable and after.movable):
        return after.start if before.movable else before.end
    low, high = sorted([before.end, after.start])
    low, high = max(before.start + 1, low - 2 * BLOCK_SIZE), min(after.end - 1, high + 2 * BLOCK_SIZE)
    headings, blocks = _between(landmarks.headings, low, high), _between(landmarks.blocks, low, high)
    options = [(cut, _HEADING_BONUS) for cut in headings] + [(cut, 0) for cut in blocks]
    return max(options, key=lambda option: _fit(before, after, option[0]) + option[1], default=(None, 0))[0]


def _fit(before: Stretch, after: Stretch, cut: int) -> float:
    """Among cuts that fit equally, the one midway between the two matches."""
    first = before.comparison.best((before.start, cut), roomy=True)
    second = after.comparison.best((cut, after.end), roomy=True)
    return first.score + second.score - abs(2 * cut - first.end - second.start) * 1e-6


def _between(offsets: list[int], low: int, high: int) -> list[int]:
    inside = offsets[bisect_left(offsets, low) : bisect_right(offsets, high)]
    return inside[:: 1 + len(inside) // _MOST_CUTS]


def _free_end(stretch: Stretch, outward: int, neighbour: int, landmarks: Landmarks) -> int:
    edge = stretch.end if outward > 0 else stretch.start
    if stretch.named:
        named = stretch.named[outward > 0]
        if 0 <= (named - edge) * outward <= min(_NAMED_REACH, (neighbour - edge) * outward):
            return named
    # Moving inward loses text, so it may only undo a small overshoot.
    low, high = sorted([edge - outward * 2 * BLOCK_SIZE, edge + outward * stretch.reach])
    if headings := _between(landmarks.headings, low, high):
        return min(headings, key=lambda heading: abs(heading - edge))
    at = bisect_left(landmarks.blocks, edge) + outward
    return landmarks.blocks[min(max(at, 0), len(landmarks.blocks) - 1)]
