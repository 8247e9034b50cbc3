"""A retriever alone: how much of each question's evidence is among the first words that it finds."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, ClassVar

from harness.outputs import Answer, Capabilities
from harness.questions import Example, Key, Question
from harness.settings import TaskSettings
from harness.tasks.breakdown import groups, kinds_of, mean_metric
from harness.tasks.evidence import evidence_metrics, evidence_recall, words_in
from harness.tasks.predictions import UNANSWERED, Prediction, prediction_of
from harness.tasks.protocol import Task
from harness.tasks.rows import Rows, choice_examples, sample_over_works
from qa_corpus.english.text import Span, word_spans
from qa_corpus.retrieval.selection import first_within_budget
from qa_corpus.support.errors import InputError

BUDGETS = (500, 2000, 8000)


class RetrievalTask(Task):
    """A prediction chooses no option. Its `evidence` is what fits the largest budget, best first."""

    name = "retrieval"
    required_columns: ClassVar = {"evidence"}
    headline = compared_by = "evidence_recall"

    def __init__(self, rows: Rows, limit: int | None, settings: TaskSettings, budgets: Sequence[int] = BUDGETS) -> None:
        available = choice_examples(rows)
        if not (with_evidence := [example for example in available if example.evidence]):
            raise InputError(
                f"No question of {rows.place} has its evidence marked, so there is no evidence recall. Choose another "
                "--split, or use a dataset that is built from quiz files: sparknotes-qa build novels. To measure by "
                "chapters instead, give `retrieval` one --budget at most, and no --out."
            )
        self.budgets, self.n_in_split, self.n_selected = sorted(set(budgets)), len(available), len(with_evidence)
        self.examples = sample_over_works(with_evidence, limit, settings.seed)

    def questions(self, scorer: Capabilities) -> list[Question]:
        return [example.question for example in self.examples]

    def outcome(self, scored: Mapping[Key, Answer]) -> tuple[list[Prediction], dict[str, Any]]:
        """An answer's `evidence` is the retriever's ranking."""
        lengths = {book: len(book.split()) for book in {example.question.context for example in self.examples}}
        predictions = [
            self._prediction(each, scored[each.question.key], lengths[each.question.context]) for each in self.examples
        ]
        breakdown: dict[str, dict[str, Any]] = {}
        for grouping, name, members in groups(predictions):
            breakdown.setdefault(grouping, {})[name] = {"n": len(members)} | self.metrics(members)
        return predictions, {"metrics": self.metrics(predictions), "breakdown": breakdown}

    def _prediction(self, example: Example, answer: Answer, book_words: int) -> Prediction:
        book, ranked = example.question.context, [(start, end) for start, end in answer.evidence or ()]
        found = {budget: _first_words(book, ranked, budget) for budget in self.budgets}
        most = found[self.budgets[-1]]
        return prediction_of(
            example,
            Answer(evidence=list(map(list, most)), words_given=words_in(book, most)),
            UNANSWERED,
            **kinds_of(example),
            evidence_recall=evidence_recall(example.evidence, most),
            words_cited=words_in(book, most),
            recall_by_budget={str(budget): evidence_recall(example.evidence, own) for budget, own in found.items()},
            book_words=book_words,
        )

    @staticmethod
    def metrics(predictions: Sequence[Prediction]) -> dict[str, Any]:
        """Those at the largest budget, and `by_budget`."""
        by_budget = {budget: _at_budget(predictions, budget) for budget in predictions[0].recall_by_budget}
        return evidence_metrics(predictions) | by_budget[max(by_budget, key=int)] | {"by_budget": by_budget}

    @classmethod
    def floors(cls, predictions: Sequence[Prediction]) -> dict[str, Any]:
        return {"chance": _chance(predictions, max(map(int, predictions[0].recall_by_budget)))}

    @staticmethod
    def credit(prediction: Prediction) -> float:
        return prediction.evidence_recall or 0.0


def _at_budget(predictions: Sequence[Prediction], budget: str) -> dict[str, Any]:
    recalls, works = [each.recall_by_budget[budget] for each in predictions], [each.work_id for each in predictions]
    return mean_metric("evidence_recall", recalls, works) | {"chance": _chance(predictions, int(budget))}


def _chance(predictions: Sequence[Prediction], budget: int) -> float:
    """Passages that are drawn at random find as large a share of the evidence as they are of the book."""
    return fmean(budget / max(budget, each.book_words or 0) for each in predictions)


def _first_words(book: str, ranked: list[Span], budget: int) -> list[Span]:
    """What a reader would be given, except that even the best span is cut to the budget."""
    spans = first_within_budget(book, ranked, budget)
    if len(spans) == 1 and len(words := word_spans(book, spans[0])) > budget:
        return [(spans[0][0], words[budget - 1][1])]
    return spans
