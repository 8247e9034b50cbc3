"""Scoring the evidence: how much of what answers a question a system cited, or else was given to read.

Three texts are involved. A question's evidence is placed in its book. Its row's context is that book, or excerpts of
it. A system is shown that context, or a shortened form of it. Predictions hold offsets into the row's context.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from harness.questions import Example
from harness.tasks.breakdown import mean_metric
from harness.tasks.predictions import Prediction
from qa_corpus.english.text import Span
from qa_corpus.retrieval.book_text import GAP, GAP_MARK

EVIDENCE_METRICS = ("evidence_recall", "words_cited")

_WORD = re.compile(r"\S+")

_Spans = Iterable[Sequence[int]]


def evidence_recall(evidence: Sequence[Span], cited: _Spans) -> float:
    """The share of the evidence's spans that are at least half covered. Both are placed in one text."""
    parts = _union(cited)

    def is_found(start: int, end: int) -> bool:
        if start == end:  # An edit that only deletes words leaves a place with no length.
            return any(first <= start <= last for first, last in parts)
        return 2 * sum(max(0, min(end, last) - max(start, first)) for first, last in parts) >= end - start

    return fmean(is_found(*span) for span in evidence)


def words_in(text: str, spans: _Spans) -> int:
    """Spans that overlap count once, and the mark of a gap is no word."""
    return sum(
        len(piece.split()) - piece.count(GAP_MARK) for piece in (text[start:end] for start, end in _union(spans))
    )


def score_evidence(examples: Sequence[Example], predictions: Sequence[Prediction]) -> str | None:
    """Gives each prediction whose row has evidence its recall and its words. Returns "cited", "given" or None.

    A system that cites for any question is scored on its citations for all. Otherwise a question for which it cited
    nothing would be credited with the whole book.
    """
    cites, scored = any(each.evidence is not None for each in predictions), False
    for example, prediction in zip(examples, predictions, strict=True):
        spans = (prediction.evidence or []) if cites or prediction.error else _given(example, prediction)
        if not example.book_evidence or spans is None:
            continue
        prediction.evidence_recall = evidence_recall(example.book_evidence, _in_book(example, spans))
        is_counted = not cites and not prediction.error and prediction.words_given is not None
        prediction.words_cited = prediction.words_given if is_counted else words_in(example.question.context, spans)
        scored = True
    return ("cited" if cites else "given") if scored else None


def evidence_metrics(predictions: Sequence[Prediction]) -> dict[str, Any]:
    """Empty where no row has evidence."""
    if not (scored := [each for each in predictions if each.evidence_recall is not None]):
        return {}
    recalls, works = [each.evidence_recall or 0.0 for each in scored], [each.work_id for each in scored]
    words = fmean(each.words_cited or 0 for each in scored)
    return mean_metric("evidence_recall", recalls, works) | {"words_cited": words}


def evidence_in_context(example: Example) -> list[Span]:
    """The parts of a question's evidence that its row's context holds, as offsets into that context."""
    return _carried(example.book_evidence, [(book, own) for own, book in _pieces(example)])


def in_source(spans: _Spans, shown: str, source: str, parts: _Spans) -> list[list[int]]:
    """Offsets into `shown`, which was made of these `parts` of `source`, as offsets into `source`.

    Shortening unwraps lines, marks gaps and may name a speaker, but changes no word. So the words are matched in order.
    """
    words = ((part, word) for part, edges in enumerate(parts) for word in _WORD.finditer(source, *edges))
    waiting = [(part, word) for part, word in words if word[0] != GAP_MARK]
    starts: list[int] = []
    ends: list[int] = []
    for word in _WORD.finditer(shown):
        if len(starts) < len(waiting) and word[0] == waiting[len(starts)][1][0]:
            starts.append(word.start())
            ends.append(word.end())
    found: list[list[int]] = []
    for start, end in spans:
        by_part: dict[int, list[int]] = {}
        for at in range(bisect_right(ends, start), bisect_left(starts, end)):
            part, word = waiting[at]
            first, last = word.start() + max(0, start - starts[at]), word.end() - max(0, ends[at] - end)
            by_part.setdefault(part, [first, last])[1] = last
        found += by_part.values()
    return found


def _given(example: Example, prediction: Prediction) -> _Spans | None:
    """None for a run of an earlier release, which did not store what it kept of a long context."""
    if prediction.context_spans is not None:
        return prediction.context_spans
    is_unknown = prediction.truncated and not prediction.server_truncated
    return None if is_unknown else [(0, len(example.question.context))]


def _in_book(example: Example, spans: _Spans) -> list[Span]:
    return _carried(spans, _pieces(example))


def _pieces(example: Example) -> list[tuple[Span, Span]]:
    """Each stretch of the book that the row's context holds: its place in the context, and its place in the book."""
    context = example.question.context
    if not context:
        return []
    if example.excerpts is None:
        return [((0, len(context)), (0, len(context)))]
    lengths = list(map(len, context.split(GAP)))
    if len(lengths) != len(example.excerpts):  # The book has a gap's mark of its own.
        lengths = [end - start for start, end in example.excerpts]
    pieces, position = [], 0
    for length, excerpt in zip(lengths, example.excerpts, strict=True):
        pieces.append(((position, position + length), excerpt))
        position += length + len(GAP)
    return pieces


def _carried(spans: _Spans, pieces: list[tuple[Span, Span]]) -> list[Span]:
    """From the first place of each piece to its second.

    A passage that lost indentation or gained a speaker's name differs a little in length, and is scaled.
    """
    found = []
    for start, end in spans:
        for (first, last), (new_first, new_last) in pieces:
            if start < last and first < end:
                scale = (new_last - new_first) / max(1, last - first)
                edges = max(start, first) - first, min(end, last) - first
                found.append((new_first + round(edges[0] * scale), new_first + round(edges[1] * scale)))
    return found


def _union(spans: _Spans) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(map(tuple, spans)):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
