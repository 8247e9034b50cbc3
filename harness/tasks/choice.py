"""Multiple choice: the option with the highest score is the answer."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import prod
from statistics import fmean
from typing import Any, ClassVar

from harness.outputs import Answer, Capabilities
from harness.questions import Key, Question
from harness.settings import TaskSettings
from harness.tasks.breakdown import breakdown, kinds_of, mean_metric
from harness.tasks.controls import control_predictions, control_questions, control_results
from harness.tasks.predictions import Prediction, prediction_of, with_keys
from harness.tasks.protocol import Task, require_words
from harness.tasks.rows import Rows, choice_examples, sample_over_works, without_context
from harness.tasks.ties import count_ties
from qa_corpus.support.errors import InputError


class ChoiceTask(Task):
    name = "choice"
    required_columns: ClassVar = set()

    def __init__(self, rows: Rows, limit: int | None, settings: TaskSettings) -> None:
        if settings.threshold is not None:
            raise InputError(f"--threshold is for entailment pairs, and {rows.config} has none. Leave it out.")
        available = choice_examples(rows)
        self.n_in_split, self._settings = len(available), settings
        self.examples = sample_over_works(available, limit, settings.seed)
        self.hides_options = settings.hide_options
        if settings.control_names and not any(example.has_key for example in self.examples):
            raise InputError(f"Controls need answer keys, and those of {rows.place} are withheld. Leave them out.")
        self._kinds = [kinds_of(example) for example in self.examples]
        if settings.closed_book:
            self.examples = [without_context(example) for example in self.examples]

    def questions(self, scorer: Capabilities) -> list[Question]:
        asked = [example.question for example in self.examples]
        asked += [control for question in asked for control in control_questions(question, self._settings)]
        if self.hides_options:
            require_words(scorer)
        return list(map(self.shown, asked))

    def outcome(self, scored: Mapping[Key, Answer]) -> tuple[list[Prediction], dict[str, Any]]:
        predictions = []
        for example, kinds in zip(self.examples, self._kinds, strict=True):
            own = scored[example.question.key]
            controls = control_predictions(example.question, scored, self._settings)
            chosen, drawn = self.choice_of(example.question.id, own)
            predictions.append(prediction_of(example, own, chosen, **kinds, **controls, **drawn))
        keyed = with_keys(predictions)
        withheld = {"withheld": len(predictions) - len(keyed)} if len(keyed) < len(predictions) else {}
        controls = control_results(keyed, self._settings.control_names)
        return predictions, {
            "breakdown": breakdown(keyed),
            "controls": controls,
            "ties": count_ties(predictions),
        } | withheld

    @staticmethod
    def metrics(predictions: Sequence[Prediction]) -> dict[str, Any]:
        from harness.tasks.metrics import ChoiceAccuracy, of_predictions  # The `evaluate` library imports torch.

        if not (keyed := with_keys(predictions)):
            return {}
        return of_predictions(ChoiceAccuracy, keyed) | ChoiceTask.floors(keyed) | pair_metrics(keyed)

    @classmethod
    def floors(cls, predictions: Sequence[Prediction]) -> dict[str, Any]:
        return {"chance": fmean(1 / len(each.scores) for each in predictions)}


def pair_metrics(predictions: Sequence[Prediction]) -> dict[str, Any]:
    """Empty where no two questions of a work share a `pair_id`."""
    grouped: dict[tuple[str, str], list[Prediction]] = defaultdict(list)
    for each in predictions:
        if each.pair_id is not None:
            grouped[each.work_id, each.pair_id].append(each)
    pairs = [members for members in grouped.values() if len(members) == 2]
    if not pairs:
        return {}
    both_right = [float(all(each.prediction == each.label for each in pair)) for pair in pairs]
    chance = fmean(prod(1 / len(each.scores) for each in pair) for pair in pairs)
    accuracy = mean_metric("pair_accuracy", both_right, [pair[0].work_id for pair in pairs])
    return accuracy | {"pair_chance": chance, "pairs": len(pairs)}
