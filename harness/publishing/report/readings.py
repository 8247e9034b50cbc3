"""What a run was given of a question's context, and which of that the page shows."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from harness.publishing.report.texts import Texts
from harness.questions import Question
from harness.runs.folder import Run
from harness.runs.results import Results
from harness.tasks.predictions import Prediction
from qa_corpus.english.text import Span, texts_of
from qa_corpus.retrieval.book_text import BookText
from qa_corpus.retrieval.proximity import ProximityIndex
from qa_corpus.retrieval.selection import best_first, joined
from qa_corpus.support.formatting import counted

MOST_CONTEXT_CHARACTERS = 40_000
_EXCERPT_PASSAGES, _PASSAGE_WORDS = 5, 60

_Indexer = Callable[[str], tuple[list[Span], ProximityIndex]]


class Reading(NamedTuple):
    context: str
    given: str
    """How much the run was given, in words."""
    shown: tuple[Span, ...]
    caveat: str = ""
    """Set wherever what is shown is not exactly what was given."""


def readings(runs: Sequence[Run], texts: Sequence[Texts]) -> list[dict[str, Reading]]:
    """For each run, by question id. A book is indexed once, however many runs read it."""
    indexer = cache(_indexed)
    return [
        {each.id: _reading(run.results, each, own, indexer) for each in run.predictions}
        for run, own in zip(runs, texts, strict=True)
    ]


def _reading(results: Results, prediction: Prediction, texts: Texts, indexer: _Indexer) -> Reading:
    question = texts.as_asked[prediction.id]
    context = question.context
    if not context:
        return Reading("", "no context", ())
    spans, given, caveat = _given(results, prediction, context)
    if _length(spans) > MOST_CONTEXT_CHARACTERS:
        in_section = _within(spans, texts.sections.get(prediction.id, (0, 0)))
        source = " of the question's own chapters" * bool(in_section)
        spans = _best_passages(question, in_section or spans, indexer)
        caveat = (
            f"{caveat or 'That is too long for this page.'} Below are the passages{source} that best match the "
            "question and its options. The report chose them, not the run."
        )
    elif caveat:
        caveat += " Below is the whole input, before it was cut."
    return Reading(context, given, tuple(spans), caveat)


def _given(results: Results, prediction: Prediction, context: str) -> tuple[list[Span], str, str]:
    spans, size = [(0, len(context))], counted(len(context), "character")
    name = "the sentences chosen for its shortlist" if results.shortlist else "the context"
    recorded = prediction.context_spans
    if recorded is not None:
        spans = joined(context, ((start, end) for start, end in recorded))
    if prediction.server_truncated:
        return spans, f"part of {name} ({size})", "The server dropped part of the input, and did not say which."
    if prediction.truncated and results.overflow == "windows":
        return spans, f"all of {name} ({size}), one window at a time", ""
    if recorded is not None:
        return spans, f"{counted(len(spans), 'part')} of {name} ({_length(spans):,} of {size})", ""
    if prediction.truncated:
        return spans, f"part of {name} ({size})", "The run did not record which part."
    return spans, f"all of {name} ({size})", ""


def _length(spans: Sequence[Span]) -> int:
    return sum(end - start for start, end in spans)


def _within(spans: Sequence[Span], bounds: Span) -> list[Span]:
    cut = ((max(start, bounds[0]), min(end, bounds[1])) for start, end in spans)
    return [(start, end) for start, end in cut if start < end]


def _indexed(context: str) -> tuple[list[Span], ProximityIndex]:
    passages = BookText(context).chunks(_PASSAGE_WORDS)
    return passages, ProximityIndex(texts_of(context, passages))


def _best_passages(question: Question, allowed: Sequence[Span], indexer: _Indexer) -> list[Span]:
    passages, index = indexer(question.context)
    best: list[Span] = []
    for place in best_first(index.scores(question.text, question.options)):
        start, end = passages[place]
        # A text with no spaces is one passage.
        best += _within(allowed, (start, min(end, start + MOST_CONTEXT_CHARACTERS // _EXCERPT_PASSAGES)))
        if len(best) >= _EXCERPT_PASSAGES:
            break
    return joined(question.context, best)
