"""Entailment pairs: each is judged against a threshold, and a question's answer is its best pair."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from harness.outputs import Answer, Capabilities
from harness.questions import Example, Key, Question
from harness.settings import TaskSettings
from harness.tasks.breakdown import mean_metric
from harness.tasks.predictions import UNANSWERED, Prediction, prediction_of
from harness.tasks.protocol import Task, chosen_option, in_validation, tuning_rows
from harness.tasks.rows import Rows, entailment_examples, sample_over_works, without_context
from harness.tasks.ties import count_ties, leaders
from qa_corpus.records import ENTAILED, NOT_ENTAILED
from qa_corpus.support.errors import InputError

_YES_OR_NO = 'Is this true, going by the text? "{}"'


class EntailmentTask(Task):
    name = "entailment"
    required_columns: ClassVar = {"hypothesis"}
    headline = "f1"
    holds_pairs = True

    def __init__(self, rows: Rows, limit: int | None, settings: TaskSettings) -> None:
        if settings.control_names:
            raise InputError(f"Controls need questions with options, and {rows.config} has pairs. Use --closed-book.")
        self._settings = settings
        self.examples, self._question_ids, self.n_in_split = _sample(rows, limit, settings)
        tuning = tuning_rows(rows, settings)
        self.validation = _sample(tuning, limit, settings)[0] if tuning else []

    def questions(self, scorer: Capabilities) -> list[Question]:
        if not scorer.gives_confidence:
            self.validation = []
        pairs = [each.question for each in self.examples]
        pairs += [in_validation(each.question) for each in self.validation]
        if scorer.prompted:
            return list(map(as_yes_or_no, pairs))
        return pairs

    def outcome(self, scored: Mapping[Key, Answer]) -> tuple[list[Prediction], dict[str, Any]]:
        threshold, origin = self._threshold(scored)
        predictions = []
        for example in self.examples:
            own = scored[example.question.key]
            score = _entailment_score(own)
            predicted = ENTAILED if score > threshold else NOT_ENTAILED
            predicted = UNANSWERED if chosen_option(own) == UNANSWERED else predicted
            question_id = self._question_ids.get(example.question.id)
            predictions.append(prediction_of(example, replace(own, scores=[score]), predicted, question_id=question_id))
        for question_id, pairs in _rival_pairs(predictions).items():
            best = leaders([pair.scores[0] for pair in pairs])
            if self.draws_ties and len(best) > 1 and _is_answered(pairs):
                pairs[min(best, key=self.tie_order(question_id))].drawn = True
        return predictions, {"threshold": threshold, "threshold_from": origin, "ties": count_ties(predictions)}

    def _threshold(self, scored: Mapping[Key, Answer]) -> tuple[float, str]:
        if self._settings.threshold is not None:
            return self._settings.threshold, "--threshold"
        if len({example.label for example in self.validation}) < 2:
            return 0.0, "the default"
        scores = [_entailment_score(scored[in_validation(example.question).key]) for example in self.validation]
        if set(scores) <= {-1, 0, 1}:  # These are decisions, which no threshold may overrule.
            return 0.0, "the default"
        return best_threshold(scores, [example.label == ENTAILED for example in self.validation]), "validation"

    @staticmethod
    def metrics(predictions: Sequence[Prediction]) -> dict[str, Any]:
        from harness.tasks.metrics import Entailment, of_predictions  # The `evaluate` library imports torch.

        correct, works = _best_options(predictions)
        per_question = mean_metric("question_accuracy", correct, works) | {"questions": len(correct)}
        return of_predictions(Entailment, predictions) | per_question


def as_yes_or_no(pair: Question) -> Question:
    """How a language model is asked. The pair's label is also the right option's index."""
    return replace(pair, text=_YES_OR_NO.format(pair.options[0]), options=("Yes", "No"))


def best_threshold(scores: Sequence[float], entailed: Sequence[bool]) -> float:
    """Midway between the two scores that part the pairs with the best F1."""
    values, place = np.unique(scores, return_inverse=True)
    hits, called = (np.cumsum(np.bincount(place, weights)[::-1])[::-1] for weights in (entailed, None))
    lowest = int(np.argmax(2 * hits / (called + sum(entailed))))
    return float((values[lowest] + values[lowest - 1]) / 2 if lowest else values[0] - 1)


def _sample(rows: Rows, limit: int | None, settings: TaskSettings) -> tuple[list[Example], dict[str, str], int]:
    """Pairs are drawn a question at a time. Also gives the question of each pair whose rivals are all there."""
    available = entailment_examples(rows)
    by_question: dict[str, list[tuple[Example, dict[str, Any]]]] = defaultdict(list)
    for example, row in zip(available, rows.rows, strict=True):
        by_question[str(row.get("question_id") or row["id"])].append((_shown(example, row, settings), row))
    firsts = [replace(pairs[0][0], question=Question(key, "", "", ())) for key, pairs in by_question.items()]
    examples: list[Example] = []
    question_ids: dict[str, str] = {}
    for first in sample_over_works(firsts, limit, settings.seed, in_turns=True):
        pairs = by_question[first.question.id]
        room = (limit or len(available)) - len(examples)
        examples += [example for example, _ in pairs[:room]]
        if len(pairs) <= room:
            question_ids |= {row["id"]: first.question.id for _, row in pairs if not row.get("unrelated")}
    return examples, question_ids, len(available)


def _shown(example: Example, row: dict[str, Any], settings: TaskSettings) -> Example:
    if settings.form == "concatenated":
        if not (isinstance(row.get("question"), str) and row.get("option")):
            raise InputError(f"Pair {row['id']} has no question and option to concatenate. Leave out --form.")
        example = replace(example, question=replace(example.question, options=(f"{row['question']} {row['option']}",)))
    return without_context(example) if settings.closed_book else example


def _entailment_score(scored: Answer) -> float:
    """A prompted model's is the log-odds of "Yes" against "No"."""
    return scored.scores[0] - sum(scored.scores[1:])


def _rival_pairs(predictions: Sequence[Prediction]) -> dict[str, list[Prediction]]:
    """By question, for each that has several pairs, of which one is entailed."""
    by_question: dict[str, list[Prediction]] = defaultdict(list)
    for prediction in predictions:
        if prediction.question_id:
            by_question[prediction.question_id].append(prediction)
    return {
        question_id: pairs
        for question_id, pairs in by_question.items()
        if len(pairs) > 1 and [pair.label for pair in pairs].count(ENTAILED) == 1
    }


def _is_answered(pairs: Sequence[Prediction]) -> bool:
    return any(pair.prediction != UNANSWERED for pair in pairs)


def _best_options(predictions: Sequence[Prediction]) -> tuple[list[float], list[str]]:
    """Each question's credit and work."""
    correct, works = [], []
    for pairs in _rival_pairs(predictions).values():
        best = max(pairs, key=lambda pair: (pair.scores[0], pair.drawn))
        correct.append(float(_is_answered(pairs) and best.label == ENTAILED))
        works.append(best.work_id)
    return correct, works
