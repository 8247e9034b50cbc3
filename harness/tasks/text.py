"""Answers in words, measured by exact match and F1. A reply that scores too low counts as "no answer"."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, ClassVar

import numpy as np

from harness.outputs import Answer, Capabilities, unanswered_cause
from harness.questions import Example, Key, Question
from harness.settings import TaskSettings
from harness.tasks.breakdown import kinds_of, mean_metric
from harness.tasks.predictions import UNANSWERED, Prediction, prediction_of
from harness.tasks.protocol import Task, in_validation, require_words, tuning_rows
from harness.tasks.rows import Rows, open_examples, sample_over_works, without_context
from qa_corpus.english.answers import Words, exact_match, is_answerable, word_f1
from qa_corpus.support.errors import InputError

UNANSWERABLE = "unanswerable"
JUDGED_METRIC = "judged_accuracy"
OWN_RULE_SINCE = 4
"""Before this scoring version, every answer was compared by SQuAD's rule."""


class TextTask(Task):
    name = "text"
    required_columns: ClassVar = {"answers"}
    headline = compared_by = "f1"
    in_words = True
    changed_in = OWN_RULE_SINCE

    def __init__(self, rows: Rows, limit: int | None, settings: TaskSettings) -> None:
        if settings.control_names:
            raise InputError(f"Controls need questions with options, and {rows.config} has none. Use --closed-book.")
        available = open_examples(rows)
        self._settings, self.n_in_split = settings, len(available)
        self.examples = self._sample(available, limit)
        self._kinds = {example.question.id: kinds_of(example) for example in available}
        self._may_decline = not all(is_answerable(example.references) for example in available)
        tuning = tuning_rows(rows, settings) if self._may_decline else None
        self.validation = self._sample(open_examples(tuning), limit) if tuning else []

    def _sample(self, available: list[Example], limit: int | None) -> list[Example]:
        sample = sample_over_works(available, limit, self._settings.seed)
        return list(map(without_context, sample)) if self._settings.closed_book else sample

    def questions(self, scorer: Capabilities) -> list[Question]:
        require_words(scorer)
        if not scorer.gives_confidence:
            self.validation = []
        asked = [each.question for each in self.examples]
        asked += [in_validation(each.question) for each in self.validation]
        if scorer.prompted and self._may_decline:
            return list(map(with_leave_to_decline, asked))
        return asked

    def outcome(self, scored: Mapping[Key, Answer]) -> tuple[list[Prediction], dict[str, Any]]:
        threshold, origin = self._threshold(scored)
        examples = [replace(each, from_squad=True) if self.squad_rule_for_all else each for each in self.examples]
        predictions = [
            text_prediction(each, scored[each.question.key], threshold, **self._kinds[each.question.id])
            for each in examples
        ]
        return predictions, {"threshold": threshold, "threshold_from": origin}

    def _threshold(self, scored: Mapping[Key, Answer]) -> tuple[float | None, str | None]:
        if self._settings.threshold is not None:
            return self._settings.threshold, "--threshold"
        if not self._may_decline:
            return None, None
        if len({is_answerable(example.references) for example in self.validation}) < 2:
            return 0.0, "the default"
        replies = [scored[in_validation(example.question).key] for example in self.validation]
        return best_threshold(replies, self.validation), "validation"

    @staticmethod
    def credit(prediction: Prediction) -> float:
        return _measured(word_f1, prediction)

    @staticmethod
    def metrics(predictions: Sequence[Prediction]) -> dict[str, Any]:
        answerable = [each for each in predictions if is_answerable(each.references, each.words)]
        unanswerable = [each for each in predictions if not is_answerable(each.references, each.words)]
        declined = [each.prediction != UNANSWERED and not each.words(str(each.prediction)) for each in unanswerable]
        return {
            **_figures(predictions),
            **_figures(answerable, "answerable_"),
            "answerable": len(answerable),
            "unanswerable_accuracy": fmean(declined) if declined else None,
            "no_answer_f1": len(declined) / len(predictions),
        }


def judged_credit(prediction: Prediction) -> float:
    """An answer is right if the judge finds that it agrees with a reference, or if it rightly declines."""
    if prediction.prediction in (UNANSWERED, "") or prediction.verdict is None:
        return _measured(exact_match, prediction)
    return float(prediction.verdict["match"] is not None)


def judged_metrics(predictions: Sequence[Prediction]) -> dict[str, Any]:
    return mean_metric(JUDGED_METRIC, list(map(judged_credit, predictions)), [each.work_id for each in predictions])


def with_leave_to_decline(question: Question) -> Question:
    return replace(question, text=f'{question.text} (If the text does not say, answer "{UNANSWERABLE}".)')


def text_prediction(example: Example, scored: Answer, threshold: float | None, **details: Any) -> Prediction:
    """A reply that was refused or cut off is wrong even where there is no answer. A submission shows it by no score."""
    details["squad_rule"] = example.from_squad
    if not scored.scores or (scored.reply and unanswered_cause(scored.reply) != "no option"):
        return prediction_of(example, replace(scored, scores=[]), UNANSWERED, **details)
    answers = threshold is None or max(scored.scores) > threshold
    return prediction_of(example, scored, scored.text if answers else "", **details)


def best_threshold(replies: Sequence[Answer], examples: Sequence[Example]) -> float:
    """Midway between the two scores that part answering from declining with the best F1."""
    gains = [
        word_f1(reply.text, each.references, each.words) - word_f1("", each.references, each.words)
        for reply, each in zip(replies, examples, strict=True)
    ]
    values, place = np.unique([reply.scores[0] for reply in replies], return_inverse=True)
    gain_from = np.append(np.cumsum(np.bincount(place, gains)[::-1])[::-1], 0)
    edges = np.concatenate([[values[0] - 2], values, [values[-1] + 2]])
    lowest = int(np.argmax(gain_from))
    return float(edges[lowest : lowest + 2].mean())


def _measured(measure: Callable[[str, list[str], Words], float], prediction: Prediction) -> float:
    if prediction.prediction == UNANSWERED:
        return 0.0
    return measure(str(prediction.prediction), prediction.references, prediction.words)


def _figures(predictions: Sequence[Prediction], prefix: str = "") -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for name, measure in {"exact_match": exact_match, "f1": word_f1}.items():
        values = [_measured(measure, each) for each in predictions]
        figures |= mean_metric(prefix + name, values, [each.work_id for each in predictions])
    return figures
