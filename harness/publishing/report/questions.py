"""The report's list of questions, as the page's script reads it.

A run stores no text, so its questions are first found again in its dataset.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from harness.baselines.mentions import book_of
from harness.publishing.labels import settings_of
from harness.publishing.report.readings import Asked, Pieces, evidence_reading, readings, share_of_page
from harness.questions import Example, Question
from harness.runs.folder import Run
from harness.tasks import TASKS, make_task
from harness.tasks.cast import CastQuestion, require_cast
from harness.tasks.evidence import evidence_in_context
from harness.tasks.predictions import UNANSWERED, Prediction
from harness.tasks.rows import Rows, is_flagged, question_rows, rows_hash
from harness.tasks.shortlist import shortlisted
from qa_corpus.records import ENTAILED
from qa_corpus.support.errors import InputError
from qa_corpus.support.formatting import counted

_REMEDY = "Give --data the build that it was run on, or --scores-only to leave the questions out."
_MOST_REPLY_CHARACTERS = 4_000
_LEAST_STEP_CHARACTERS = 200


class Texts(NamedTuple):
    """What the dataset adds to one run."""

    examples: dict[str, Example]
    asked: dict[str, Asked]
    titles: dict[str, str]
    flagged: dict[str, dict[str, Any]]
    """The rows that the errata flag, whether or not the run asked them."""


def texts_of_run(run: Run, rows_of: Callable[[Run], Rows]) -> Texts:
    results = run.results
    try:
        rows = rows_of(run)
    except InputError as error:
        raise InputError(f"Cannot show the questions of {run.folder}. {_REMEDY}\nCause: {error}") from error
    # With its threshold given, a task has no need of the validation split.
    settings = replace(settings_of(results).task, threshold=results.threshold)
    found = make_task(rows, results.limit, settings, results.excluded_ids).examples
    if rows_hash(found) != results.rows_hash:
        raise InputError(f"{rows.place} does not hold the rows that {run.folder} was run on. {_REMEDY}")
    examples = {each.question.id: each for each in found}
    asked = {each.id: _asked(run, each, examples[each.id]) for each in run.predictions}
    flagged = {row["id"]: row for _, row in question_rows(rows) if is_flagged(row)}
    return Texts(examples, asked, titles_in(rows), flagged)


def titles_in(rows: Rows) -> dict[str, str]:
    return {row["work_id"]: str(row["title"]) for row in rows.rows if row.get("title")}


def _asked(run: Run, prediction: Prediction, example: Example) -> Asked:
    """A model reads a "Who" question as a shortlist with a few sentences, and a reader looks for it in its book."""
    question, results = example.question, run.results
    if results.shortlist:
        return Asked(shortlisted(require_cast(question, "The report"), results.shortlist["words"]), results, prediction)
    if isinstance(question, CastQuestion) and results.source.kind == "reader":
        return Asked(replace(question, context=book_of(question)), results, prediction)
    if not question.context:
        return Asked(question, results, prediction)
    cited = [(start, end) for start, end in prediction.evidence or ()]
    return Asked(question, results, prediction, example.section, evidence_in_context(example), example.decoys, cited)


def question_list(runs: Sequence[Run], texts: Sequence[Texts]) -> dict[str, Any]:
    """The runs are on the same questions. Readings are stored apart and named by number, since many are shared."""
    ids = [each.id for each in runs[0].predictions]
    all_asked = [own.asked[key] for key in ids for own in texts]
    read = readings(all_asked)
    # The runs may have had different contexts. The one with most of the evidence shows it.
    fullest = {key: max((own.asked[key] for own in texts), key=_evidence_held) for key in ids}
    evidence = {key: evidence_reading(asked) for key, asked in fullest.items() if asked.evidence}
    numbers = {reading: number for number, reading in enumerate(dict.fromkeys([*read, *evidence.values()]))}
    marks = ((each.question.context, span) for each in all_asked for span in chain(*_marks(each).values()))
    pieces, share = Pieces(numbers, marks), share_of_page(len(all_asked))

    def marked(asked: Asked) -> dict[str, Any]:
        return {name: pieces.ranges(asked.question.context, spans) for name, spans in _marks(asked).items() if spans}

    questions = {key: _question(texts, key) for key in ids}
    for asked, reading in zip(all_asked, read, strict=True):
        answer = _answer(asked, share) | {"reading": numbers[reading], "marks": marked(asked)}
        questions[asked.prediction.id]["answers"].append(answer)
    for key, reading in evidence.items():
        questions[key]["evidence"] = {"reading": numbers[reading], "marks": marked(fullest[key]._replace(cited=()))}
    excluded = {key for run in runs for key in run.results.excluded_ids} - questions.keys()
    return {
        "questions": list(questions.values()),
        "leftOut": [_left_out(row) for key, row in texts[0].flagged.items() if key in excluded],
        "readings": list(map(pieces.stored, numbers)),
        "pieces": pieces.texts,
    }


def _evidence_held(asked: Asked) -> int:
    return sum(end - start for start, end in asked.evidence)


def _marks(asked: Asked) -> dict[str, Sequence[tuple[int, int]]]:
    return {"evidence": asked.evidence, "decoy": asked.decoys, "cited": asked.cited}


def _question(texts: Sequence[Texts], key: str) -> dict[str, Any]:
    shown: list[Question] = [own.examples[key].question for own in texts]
    first = texts[0].asked[key]
    prediction, text, options = first.prediction, shown[0].text, list(shown[0].options)
    if TASKS[first.results.task].holds_pairs:
        text, options = options[0], ["not entailed"]
        options.insert(ENTAILED, "entailed")
    # Configurations such as coref reword a question and keep its id.
    versions = [" / ".join(filter(None, [each.text, *each.options])) for each in shown]
    word = prediction.question_word
    asks = f"asks “{word}”" if word and word != "other" else None
    return {
        "id": key,
        "work": prediction.work_id,
        "title": texts[0].titles.get(prediction.work_id, prediction.work_id),
        "kinds": list(filter(None, [prediction.kind, asks, prediction.about])),
        "flag": _flag(texts[0].flagged[key]) if key in texts[0].flagged else "",
        "text": text,
        "options": options,
        "label": prediction.label,
        "reworded": [[run, version] for run, version in enumerate(versions) if version != versions[0]],
        "answers": [],
    }


def _left_out(row: dict[str, Any]) -> dict[str, Any]:
    """A flagged question that no run was asked."""
    return {
        "id": row["id"],
        "work": row["work_id"],
        "title": str(row.get("title") or row["work_id"]),
        "kinds": [],
        "flag": _flag(row),
        "text": row.get("question") or row.get("hypothesis") or "",
        "options": row.get("options") or [],
        "label": row["label"] if row.get("options") else row.get("answers") or [],
        "reworded": [],
        "answers": [],
    }


def _flag(row: dict[str, Any]) -> str:
    return f"{row['flag']}: {row['erratum']}"


def _answer(asked: Asked, share: int) -> dict[str, Any]:
    prediction = asked.prediction
    best = prediction.scores.count(max(prediction.scores, default=0))
    known = {
        "tied": best if best > 1 and prediction.prediction != UNANSWERED else None,
        "drawn": prediction.drawn or None,
        "closedBook": prediction.controls.get("closed_book"),
        "reply": _shortened(prediction.reply or prediction.answer_text),
        "reasoning": _shortened(prediction.reasoning),
        "cause": prediction.cause,
        "error": _shortened(prediction.error),
        "recall": prediction.evidence_recall,
        "citations": None if prediction.evidence is None else len(prediction.evidence),
        "spent": _spent(prediction),
        "trace": _trace(prediction.trace, share) if prediction.trace else None,
        "steps": len(prediction.trace) if prediction.trace else None,
    }
    return {
        "prediction": prediction.prediction,
        "credit": TASKS[asked.results.task].credit(prediction),
        "scores": [float(f"{score:.4g}") for score in prediction.scores],
    } | {name: value for name, value in known.items() if value is not None}


def _spent(prediction: Prediction) -> str | None:
    read = prediction.input_tokens or prediction.prompt_tokens
    written = prediction.output_tokens or prediction.completion_tokens
    parts = [
        f"read {counted(read, 'token')}" if read else "",
        f"wrote {counted(written, 'token')}" if written else "",
        f"cost {prediction.cost:.4g}" if prediction.cost else "",
    ]
    if not any(parts):
        return None
    if (together := prediction.questions_asked or 1) > 1:
        parts.append(f"for {together} questions together")
    return ", ".join(filter(None, parts)) + (" (self-reported)" if prediction.self_reported else "")


def _trace(steps: Sequence[Any], share: int) -> list[str]:
    """Each step as text. Together they keep to the answer's share of the page."""
    kept = steps[: share // _LEAST_STEP_CHARACTERS]
    return [_shortened(_step(each), share // len(kept)) or "" for each in kept]


def _step(step: Any) -> str:
    def as_text(value: Any) -> str:
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    if isinstance(step, dict):
        return "\n".join(f"{name}: {as_text(value)}" for name, value in step.items())
    return as_text(step)


def _shortened(text: str | None, most: int = _MOST_REPLY_CHARACTERS) -> str | None:
    """A long text loses its middle, because a reply's answer and an error's cause are at its end."""
    if text is None or len(text) <= most:
        return text
    half = most // 2
    return f"{text[:half]}\n[… {counted(len(text) - 2 * half, 'character')} not shown …]\n{text[-half:]}"
