"""What the scorers that answer in words share."""

from collections.abc import Sequence

from harness.questions import Question
from qa_corpus.support.errors import InputError


class TextAnswer(list[float]):
    """The row for a question with no options: one score, for `text`. Above 0, it would rather answer than not."""

    def __init__(self, text: str, score: float) -> None:
        super().__init__([score])
        self.text = text


def best_answer(rows: Sequence[TextAnswer]) -> TextAnswer:
    """Of one question's windows. Most hold no evidence, so any answer goes before none."""
    return max(rows, key=lambda row: (bool(row.text), row[0]))


def require_no_options(questions: Sequence[Question]) -> None:
    if any(question.options for question in questions):
        raise InputError("This reader answers in words and does not choose. Use --config open, or give it no options.")
