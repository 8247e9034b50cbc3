"""The list of questions, as the page's script reads it."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any

from harness.publishing.report.readings import Reading, readings
from harness.publishing.report.texts import Texts
from harness.runs.folder import Run
from harness.tasks import TASKS
from harness.tasks.predictions import UNANSWERED, Prediction
from qa_corpus.english.text import Span
from qa_corpus.records import ENTAILED
from qa_corpus.support.formatting import counted

_MOST_REPLY_CHARACTERS = 4_000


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
