"""Settling where sections that were placed by their summaries begin and end."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import pairwise

from qa_corpus.books.text_alignment import BLOCK_SIZE, Comparison
from qa_corpus.english.text import Span

_NAMED_REACH = 20 * BLOCK_SIZE
_MOST_CUTS = 40
# In the units of a match's score: a cut at a heading wins over one that fits the words slightly better.
_HEADING_BONUS = 1.5


@dataclass(frozen=True, slots=True)
class Landmarks:
    headings: list[int]
    blocks: list[int]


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


def settle(stretches: list[Stretch], landmarks: Landmarks) -> None:
    """Neighbours that overlap or nearly meet get one cut between them. A free end moves out to a landmark."""
    for stretch in stretches:
        if stretch.movable:
            _give_way(stretch, stretches)
    ordered = sorted(stretches, key=lambda stretch: stretch.start + stretch.end)
    cuts = [None, *(_cut(before, after, landmarks) for before, after in pairwise(ordered)), None]
    limits = [(0, 0), *((stretch.start, stretch.end) for stretch in ordered), (landmarks.blocks[-1], 0)]
    for at, stretch in enumerate(ordered):
        if stretch.movable:
            start = cuts[at] or _free_end(stretch, -1, limits[at][1], landmarks)
            end = cuts[at + 1] or _free_end(stretch, 1, limits[at + 2][0], landmarks)
            stretch.start, stretch.end = (start, end) if start < end else (stretch.start, stretch.end)


def _give_way(stretch: Stretch, stretches: list[Stretch]) -> None:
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
