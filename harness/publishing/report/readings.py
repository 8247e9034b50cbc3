"""What each run was given of a question's context, and which of that the report shows.

A page cannot hold whole novels. Of a long reading it shows the evidence and the run's citations or, where there are
neither, the passages that best match the question. A text is stored once, however many readings show it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain, pairwise
from typing import Any, NamedTuple

from harness.questions import Question
from harness.runs.results import Results
from harness.tasks.predictions import Prediction
from qa_corpus.english.text import Span, texts_of
from qa_corpus.retrieval.book_text import BookText
from qa_corpus.retrieval.proximity import proximity_scores
from qa_corpus.retrieval.selection import best_first, joined
from qa_corpus.retrieval.terms import TermPlaces
from qa_corpus.support.formatting import counted

MOST_CONTEXT_CHARACTERS = 40_000
# Past this in all, each answer gets an equal share of the page, and never less than the least.
_PAGE_CHARACTERS, _LEAST_SHARE = 6_000_000, 2_000
_EXCERPT_PASSAGES, _PASSAGE_WORDS = 5, 60
_MARGIN, _MOST_CITATIONS = 160, 8

_Indexer = Callable[[str], tuple[list[Span], TermPlaces]]


class Asked(NamedTuple):
    """A question as one run had it. The spans are offsets into its context."""

    question: Question
    results: Results
    prediction: Prediction
    section: Span | None = None
    evidence: Sequence[Span] = ()
    decoys: Sequence[Span] = ()
    cited: Sequence[Span] = ()


class Reading(NamedTuple):
    context: str
    given: str
    """How much the run was given, in words."""
    shown: tuple[Span, ...]
    caveat: str = ""
    """Set wherever what is shown is not exactly what was given."""


def share_of_page(answers: int) -> int:
    """The characters that one answer's excerpt or trace may take, among so many answers."""
    return min(MOST_CONTEXT_CHARACTERS, max(_LEAST_SHARE, _PAGE_CHARACTERS // answers))


def readings(all_asked: Sequence[Asked]) -> list[Reading]:
    """One for each. A book is indexed once, however many runs read it."""
    whole = list(map(_as_given, all_asked))
    showable = _spans_by_context(each for each in whole if _length(each.shown) <= MOST_CONTEXT_CHARACTERS)
    fits = sum(_length(joined(context, spans)) for context, spans in showable.items()) <= _PAGE_CHARACTERS
    share, indexer = share_of_page(len(all_asked)), cache(_indexed)
    longest = MOST_CONTEXT_CHARACTERS if fits else share
    return [
        _in_full(reading) if _length(reading.shown) <= longest else _excerpt(reading, asked, share, indexer)
        for reading, asked in zip(whole, all_asked, strict=True)
    ]


def evidence_reading(asked: Asked) -> Reading:
    """A question's evidence with the words around it, whatever the runs read."""
    context = asked.question.context
    return Reading(context, "", tuple(joined(context, _widened(context, asked.evidence))))


def _as_given(asked: Asked) -> Reading:
    context, results, prediction = asked.question.context, asked.results, asked.prediction
    if not context:
        return Reading("", "no context", ())
    spans, size = [(0, len(context))], counted(len(context), "character")
    name = "the sentences chosen for its shortlist" if results.shortlist else "the context"
    recorded = prediction.context_spans
    if recorded is not None:
        spans = joined(context, ((start, end) for start, end in recorded))
    given, caveat = f"all of {name} ({size})", ""
    if prediction.server_truncated:
        given, caveat = f"part of {name} ({size})", "The server dropped part of the input, and did not say which."
    elif prediction.truncated and results.overflow == "windows":
        given += ", one window at a time"
    elif recorded is not None:
        given = f"{counted(len(spans), 'part')} of {name} ({_length(spans):,} of {size})"
    elif prediction.truncated:
        given, caveat = f"part of {name} ({size})", "The run did not record which part."
    return Reading(context, given, tuple(spans), caveat)


def _in_full(reading: Reading) -> Reading:
    if not reading.caveat:
        return reading
    return reading._replace(caveat=f"{reading.caveat} Below is the whole input, before it was cut.")


def _excerpt(reading: Reading, asked: Asked, share: int, indexer: _Indexer) -> Reading:
    """It holds nothing that the run was not given."""
    if asked.evidence or asked.cited:
        longest = share // max(1, min(len(asked.cited), _MOST_CITATIONS))
        cited = [(start, min(end, start + longest)) for start, end in asked.cited[:_MOST_CITATIONS]]
        wanted = _widened(reading.context, [*asked.evidence, *cited])
        spans = [span for bounds in wanted for span in _within(reading.shown, bounds)]
        held = "the evidence and the run's citations" if cited else "the evidence"
        below = f"Below are the parts of it that hold {held}." if spans else "None of the evidence is in it."
        if cited != list(asked.cited):
            below += " The citations are cut short."
    else:
        in_section = _within(reading.shown, asked.section or (0, 0))
        spans = _best_passages(asked.question, in_section or reading.shown, indexer)
        source = " of the question's own chapters" if in_section else ""
        below = (
            f"Below are the passages{source} that best match the question and its options. "
            "The report chose them, not the run."
        )
    caveat = f"{reading.caveat or 'That is too long for this page.'} {below}"
    return reading._replace(shown=tuple(joined(reading.context, spans)), caveat=caveat)


def _widened(context: str, spans: Iterable[Span]) -> list[Span]:
    """Each with a margin on both sides, which ends between two words where it can."""
    found = []
    for start, end in spans:
        first, last = max(0, start - _MARGIN), min(len(context), end + _MARGIN)
        first = max(first, context.find(" ", first, start) + 1) if first else 0
        last = max(end, context.rfind(" ", end, last)) if last < len(context) else last
        found.append((first, last))
    return found


def _length(spans: Sequence[Span]) -> int:
    return sum(end - start for start, end in spans)


def _within(spans: Sequence[Span], bounds: Span) -> list[Span]:
    cut = ((max(start, bounds[0]), min(end, bounds[1])) for start, end in spans)
    return [(start, end) for start, end in cut if start < end]


def _indexed(context: str) -> tuple[list[Span], TermPlaces]:
    passages = BookText(context).chunks(_PASSAGE_WORDS)
    return passages, TermPlaces(texts_of(context, passages))


def _best_passages(question: Question, allowed: Sequence[Span], indexer: _Indexer) -> list[Span]:
    passages, index = indexer(question.context)
    best: list[Span] = []
    for place in best_first(proximity_scores(index, question.text, question.options)):
        start, end = passages[place]
        # A text with no spaces is one passage.
        best += _within(allowed, (start, min(end, start + MOST_CONTEXT_CHARACTERS // _EXCERPT_PASSAGES)))
        if len(best) >= _EXCERPT_PASSAGES:
            break
    return best


def _spans_by_context(all_read: Iterable[Reading]) -> dict[str, set[Span]]:
    spans: dict[str, set[Span]] = defaultdict(set)
    for reading in all_read:
        spans[reading.context].update(reading.shown)
    return spans


class Pieces:
    """The shown text, cut wherever a part or a mark begins or ends. A span is then a range of `texts`."""

    def __init__(self, all_read: Iterable[Reading], marks: Iterable[tuple[str, Span]] = ()) -> None:
        spans = _spans_by_context(all_read)
        cuts = {context: set(chain.from_iterable(own)) for context, own in spans.items()}
        for context, span in marks:
            cuts[context].update(span)
        self.texts: list[str] = []
        self._at: dict[tuple[str, int], int] = {}
        for context, own in spans.items():
            shown_until, reach = dict(sorted(own)), 0
            for start, end in pairwise([*sorted(cuts[context]), len(context)]):
                self._at[context, start] = len(self.texts)
                if start < (reach := max(reach, shown_until.get(start, 0))):
                    self.texts.append(context[start:end])

    def ranges(self, context: str, spans: Iterable[Span]) -> list[list[int]]:
        return [[self._at[context, offset] for offset in span] for span in spans]

    def stored(self, reading: Reading) -> dict[str, Any]:
        """`gaps` are the characters left out before, between and after the `parts`."""
        edges = [0, *chain.from_iterable(reading.shown), len(reading.context)]
        gaps = zip(edges[::2], edges[1::2], strict=True)
        return {
            "given": reading.given,
            "caveat": reading.caveat,
            "parts": self.ranges(reading.context, reading.shown),
            "gaps": [0 if reading.context[start:end].isspace() else end - start for start, end in gaps],
        }
