"""What every scorer does."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

from harness.outputs import Answer, Capabilities
from harness.questions import Key, Question
from harness.tasks.prompts import Prompts
from qa_corpus.support.errors import InputError

# Where the tokenizer is unknown. English runs to about four characters a token, so three errs on the short side.
CHARACTERS_PER_TOKEN = 3

Fit = Callable[[Question], tuple[Question, bool]]
"""Gives a question as the scorer can read it, and whether it lost context."""


class Scorer:
    capabilities = Capabilities()
    prompts: Prompts | None = None
    """None unless it prompts a language model."""
    max_length: int | None = None
    untrained: Sequence[str] = ()
    """The names of weights that the checkpoint lacked, and that are therefore random."""

    @cached_property
    def tokenizer(self) -> Any:
        """That of its loaded model, which a scorer that prompts holds in its `language_model`. Otherwise None."""
        return getattr(getattr(getattr(self, "language_model", self), "model", None), "tokenizer", None)

    @cached_property
    def shares_contexts(self) -> bool:
        """Whether it reads a context once for all of the questions that it is given together."""
        return getattr(getattr(self, "language_model", None), "path", "plain") != "plain"

    def fits(self, question: Question) -> bool:
        """Whether the model can read all of it."""
        return True

    def answer(self, questions: Sequence[Question]) -> list[Answer]:
        """For each question, which must fit: a score for each option, or words and the confidence in them."""
        raise NotImplementedError

    def score(self, questions: Sequence[Question]) -> list[list[float]]:
        """Only the answers' scores. Higher is better."""
        return [list(answer.scores) for answer in self.answer(questions)]


@runtime_checkable
class Streaming(Protocol):
    """A scorer that sets its own pace."""

    def stream(self, contexts: Sequence[list[Question]], fit: Fit) -> Iterator[dict[Key, Answer]]: ...


def require_no_options(questions: Sequence[Question]) -> None:
    if any(question.options for question in questions):
        raise InputError("This reader answers in words and does not choose. Use --config open, or give it no options.")
