"""What every task does."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from harness.outputs import Answer, Capabilities
from harness.questions import Example, Key, Question
from harness.settings import TaskSettings
from harness.tasks.predictions import UNANSWERED, Prediction
from harness.tasks.rows import Rows, open_rows, split_names
from harness.tasks.ties import TieOrder, drawn_order, leaders
from qa_corpus.support.errors import InputError


class Task(ABC):
    name: ClassVar[str]
    required_columns: ClassVar[set[str]]
    """The columns that only this task's rows have."""
    headline: ClassVar[str] = "accuracy"
    """The metric that ranks systems. Its interval is under the same name with `_interval`."""
    compared_by: ClassVar[str] = "accuracy"
    """The metric that is the mean of `credit`."""

    changed_in: ClassVar[int] = 0
    """The last scoring version that changed this task alone, and so left the runs of the others valid."""

    in_words: ClassVar[bool] = False
    hides_options: bool = False
    holds_pairs: ClassVar[bool] = False
    draws_ties: bool = True
    """False only to score again what an earlier release scored."""
    squad_rule_for_all: bool = False
    """True only to verify what an earlier release submitted."""
    examples: list[Example]
    validation: Sequence[Example] = ()
    n_in_split: int
    n_selected: int | None = None
    """Where only some of the split's questions may be asked: their number, before any limit."""

    @abstractmethod
    def __init__(self, rows: Rows, limit: int | None, settings: TaskSettings) -> None: ...

    @abstractmethod
    def questions(self, scorer: Capabilities) -> list[Question]:
        """All that this kind of scorer must score. Each has a key of its own."""

    @abstractmethod
    def outcome(self, scored: Mapping[Key, Answer]) -> tuple[list[Prediction], dict[str, Any]]:
        """A prediction for each example, and what the task adds to the results."""

    @staticmethod
    @abstractmethod
    def metrics(predictions: Sequence[Prediction]) -> dict[str, Any]:
        """From the predictions alone, so that anyone who has the labels can score them again."""

    @classmethod
    def floors(cls, predictions: Sequence[Prediction]) -> dict[str, Any]:
        """Metrics that include what a system scores that reads nothing."""
        return cls.metrics(predictions)

    @staticmethod
    def credit(prediction: Prediction) -> float:
        """From 0 to 1. Two runs are compared by it."""
        return float(prediction.prediction == prediction.label)

    def shown(self, question: Question) -> Question:
        return replace(question, options=()) if self.hides_options else question

    def tie_order(self, question_id: str) -> TieOrder:
        return drawn_order(question_id) if self.draws_ties else float

    def choice_of(self, question_id: str, scored: Answer) -> tuple[int, dict[str, bool]]:
        """The chosen option, and the prediction's `drawn` where a draw chose it."""
        chosen = chosen_option(scored, self.tie_order(question_id))
        drawn = self.draws_ties and chosen != UNANSWERED and len(leaders(scored.scores)) > 1
        return chosen, {"drawn": True} if drawn else {}

    def other_rows(self) -> list[Example]:
        """Rows from outside the split on which the result depends."""
        return list(self.validation)


def require_words(scorer: Capabilities) -> None:
    if not scorer.answers_in_words:
        raise InputError(
            "These questions are asked with no options, and this scorer chooses among options. Use a span reader "
            "(--scorer span) or a generative model (--scorer generate)."
        )


def tuning_rows(rows: Rows, settings: TaskSettings) -> Rows | None:
    """The validation split, where a threshold is to be tuned on it."""
    tunes = settings.threshold is None and rows.split not in {"validation", "all"}
    can_tune = tunes and "validation" in split_names(rows.data, rows.config)
    return open_rows(rows.data, rows.config, "validation") if can_tune else None


def in_validation(question: Question) -> Question:
    return replace(question, variant="validation")


def chosen_option(scored: Answer, order: TieOrder = float) -> int:
    if scored.declined or (scored.reply and not any(scored.scores)):
        return UNANSWERED
    return min(leaders(scored.scores), key=order)
