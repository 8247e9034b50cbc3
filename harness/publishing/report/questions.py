"""The report's list of questions, as the page's script reads it.

A run stores no text, so its questions are first found again in its dataset. Then come the parts of each context that
the page shows, and last the list itself, in which every text is stored once.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from harness.baselines.mentions import book_of
from harness.evaluation.novel import NAME as NOVEL_READER
from harness.publishing.labels import settings_of
from harness.questions import Example, Question
from harness.runs.folder import Run
from harness.runs.results import Results
from harness.tasks import TASKS, make_task
from harness.tasks.cast import CastQuestion, require_cast
from harness.tasks.predictions import UNANSWERED, Prediction
from harness.tasks.rows import Rows, open_rows, rows_hash
from harness.tasks.shortlist import shortlisted
from qa_corpus.english.text import Span, texts_of
from qa_corpus.records import ENTAILED
from qa_corpus.retrieval.book_text import BookText
from qa_corpus.retrieval.proximity import proximity_scores
from qa_corpus.retrieval.selection import best_first, joined
from qa_corpus.retrieval.terms import TermPlaces
from qa_corpus.support.errors import InputError
from qa_corpus.support.formatting import counted

_REMEDY = "Give --data the build that it was run on, or --scores-only to leave the questions out."

MOST_CONTEXT_CHARACTERS = 40_000
_EXCERPT_PASSAGES, _PASSAGE_WORDS = 5, 60

_Indexer = Callable[[str], tuple[list[Span], TermPlaces]]

_MOST_REPLY_CHARACTERS = 4_000


class Texts(NamedTuple):
    questions: dict[str, Question]
    as_asked: dict[str, Question]
    """The same, but for a "Who" question that a model read as a shortlist with a few sentences, or in its book."""
    titles: dict[str, str]
    sections: dict[str, Span]
    """Where each question's chapters lie in its context, if that is a whole book."""


def text_finder(data: str | Path | None) -> Callable[[Run], Texts]:
    """`data` stands in for the dataset that each run names."""
    opened = cache(open_rows)

    def find(run: Run) -> Texts:
        place = data or run.results.data
        try:
            rows = opened(place, run.results.config, run.results.split)
        except InputError as error:
            raise InputError(f"Cannot show the questions of {run.folder}. {_REMEDY}\nCause: {error}") from error
        examples = _examples(run, rows)
        questions = {each.question.id: each.question for each in examples}
        sections = {each.question.id: each.section for each in examples if each.section}
        return Texts(questions, _as_asked(run, questions), _titles(rows), sections)

    return find


def _examples(run: Run, rows: Rows) -> list[Example]:
    # With its threshold given, a task has no need of the validation split.
    settings = replace(settings_of(run.results).task, threshold=run.results.threshold)
    examples = make_task(rows, run.results.limit, settings, run.results.excluded_ids).examples
    if rows_hash(examples) != run.results.rows_hash:
        raise InputError(f"{rows.place} does not hold the rows that {run.folder} was run on. {_REMEDY}")
    return examples


def _as_asked(run: Run, questions: dict[str, Question]) -> dict[str, Question]:
    def asked(question: Question) -> Question:
        if shortlist := run.results.shortlist:
            return shortlisted(require_cast(question, "The report"), shortlist["words"])
        if isinstance(question, CastQuestion) and run.results.model.startswith(NOVEL_READER):
            return replace(question, context=book_of(question))
        return question

    return {key: asked(each) for key, each in questions.items()}


def _titles(rows: Rows) -> dict[str, str]:
    return {row["work_id"]: str(row["title"]) for row in rows.rows if row.get("title")}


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
    return joined(question.context, best)


def question_list(runs: Sequence[Run], texts: Sequence[Texts]) -> dict[str, Any]:
    """The runs are on the same questions."""
    name = runs[0].results.task
    by_id = [{each.id: each for each in run.predictions} for run in runs]
    read = readings(runs, texts)
    numbers: dict[Reading, int] = {}
    questions = []
    for first in runs[0].predictions:
        answers = [
            _answer(name, own[first.id]) | {"reading": numbers.setdefault(reading[first.id], len(numbers))}
            for own, reading in zip(by_id, read, strict=True)
        ]
        questions.append(_question(name, first, texts) | {"answers": answers})
    return {"questions": questions} | stored_once(list(numbers))


def stored_once(all_read: list[Reading]) -> dict[str, Any]:
    """Contexts are cut wherever a shown part begins or ends, so a text is stored once however the parts overlap.

    A reading's `parts` are ranges of those pieces, and `gaps` the characters left out before, between and after them.
    """
    spans: dict[str, set[Span]] = defaultdict(set)
    for reading in all_read:
        spans[reading.context].update(reading.shown)
    pieces: list[str] = []
    piece_at: dict[tuple[str, int], int] = {}
    for context, own in spans.items():
        cuts = sorted({offset for span in own for offset in span})
        shown_until = dict(sorted(own))
        reach = 0
        for start, end in pairwise([*cuts, len(context)]):
            piece_at[context, start] = len(pieces)
            if start < (reach := max(reach, shown_until.get(start, 0))):
                pieces.append(context[start:end])

    def stored(reading: Reading) -> dict[str, Any]:
        edges = [0, *chain.from_iterable(reading.shown), len(reading.context)]
        gaps = zip(edges[::2], edges[1::2], strict=True)
        return {
            "given": reading.given,
            "caveat": reading.caveat,
            "parts": [[piece_at[reading.context, offset] for offset in span] for span in reading.shown],
            "gaps": [0 if reading.context[start:end].isspace() else end - start for start, end in gaps],
        }

    return {"pieces": pieces, "readings": list(map(stored, all_read))}


def _question(task: str, prediction: Prediction, texts: Sequence[Texts]) -> dict[str, Any]:
    shown = [text.questions[prediction.id] for text in texts]
    text, options = shown[0].text, list(shown[0].options)
    if TASKS[task].holds_pairs:
        text, options = options[0], ["not entailed"]
        options.insert(ENTAILED, "entailed")
    # Configurations such as coref reword a question and keep its id.
    versions = [" / ".join(filter(None, [each.text, *each.options])) for each in shown]
    return {
        "id": prediction.id,
        "work": prediction.work_id,
        "title": texts[0].titles.get(prediction.work_id, prediction.work_id),
        "kinds": [*prediction.categories, *filter(None, [prediction.kind, prediction.question_word, prediction.about])],
        "text": text,
        "options": options,
        "label": prediction.label,
        "reworded": [[run, version] for run, version in enumerate(versions) if version != versions[0]],
    }


def _answer(task: str, prediction: Prediction) -> dict[str, Any]:
    best = prediction.scores.count(max(prediction.scores, default=0))
    known = {
        "tied": best if best > 1 and prediction.prediction != UNANSWERED else None,
        "drawn": prediction.drawn or None,
        "closedBook": prediction.controls.get("closed_book"),
        "reply": _shortened(prediction.reply),
        "reasoning": _shortened(prediction.reasoning),
        "cause": prediction.cause,
    }
    return {
        "prediction": prediction.prediction,
        "credit": TASKS[task].credit(prediction),
        "scores": [float(f"{score:.4g}") for score in prediction.scores],
    } | {name: value for name, value in known.items() if value is not None}


def _shortened(reply: str | None) -> str | None:
    """A long reply loses its middle, because the answer is at its end."""
    if reply is None or (lost := len(reply) - _MOST_REPLY_CHARACTERS) <= 0:
        return reply
    half = _MOST_REPLY_CHARACTERS // 2
    return f"{reply[:half]}\n[… {counted(lost, 'character')} not shown …]\n{reply[-half:]}"
