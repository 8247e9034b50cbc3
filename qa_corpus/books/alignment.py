"""Aligning a study guide's sections to spans of the book, from their names and summaries. No span beats a wrong one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from qa_corpus.books.chapters import Chapter
from qa_corpus.books.edges import Landmarks, Stretch, settle
from qa_corpus.books.name_alignment import Claim, claims_of
from qa_corpus.books.text_alignment import BlockIndex, Comparison, Match
from qa_corpus.english.text import Span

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


@dataclass(frozen=True, slots=True)
class Alignment:
    start: int
    end: int
    # "name", "title" or "summary"; "name+summary" or "title+summary" where the two agree.
    method: str
    # For ranking and filtering; not a calibrated probability.
    confidence: float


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


def _with_settled_edges(
    placed: list[Alignment | None], claims: list[Claim], comparisons: list[Comparison], landmarks: Landmarks
) -> list[Alignment | None]:
    stretches = {at: _stretch(found, claims[at], comparisons[at]) for at, found in enumerate(placed) if found}
    settle(list(stretches.values()), landmarks)
    return [found and _moved(found, stretches[at], claims[at]) for at, found in enumerate(placed)]


def _stretch(found: Alignment, claim: Claim, comparison: Comparison) -> Stretch:
    inside = claim.span and claim.span[0] <= found.start and found.end <= claim.span[1]
    movable = found.method == "summary" or claim.doubted
    return Stretch(found.start, found.end, comparison, movable, named=claim.span if inside else None)


def _moved(found: Alignment, stretch: Stretch, claim: Claim) -> Alignment:
    if not stretch.movable:
        return found
    method = f"{claim.method}+summary" if (stretch.start, stretch.end) == claim.span else "summary"
    return Alignment(stretch.start, stretch.end, method, found.confidence)
