"""What every scorer does."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

from harness.outputs import Answer, Capabilities
from harness.questions import Key, Question
from harness.tasks.prompts import Prompts
from qa_corpus.support.errors import InputError, first_line, is_out_of_memory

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


def fits_by_characters(question: Question, max_length: int | None) -> bool:
    length = sum(map(len, [question.context, question.text, *question.options]))
    return max_length is None or length <= max_length * CHARACTERS_PER_TOKEN


def checked_answers(scorer: Scorer, questions: list[Question]) -> list[Answer]:
    try:
        with without_cudnn_attention():
            answers = scorer.answer(questions)
    except (RuntimeError, MemoryError) as error:
        if is_out_of_memory(error):
            remedy = "Free some and run again to resume, or use --dtype bfloat16 or a lower --max-length."
            raise InputError(f"Out of memory ({first_line(error)}). {remedy}") from error
        raise
    for question, answer in zip(questions, answers, strict=True):
        if not all(map(math.isfinite, row := answer.scores)):
            raise InputError(f"The model gave {row} for question {question.key}. Use --dtype float32, or check it.")
    return answers


@contextmanager
def without_cudnn_attention() -> Iterator[None]:
    """Recent GPUs prefer cuDNN's attention, which compiles anew for each shape, and our batches vary in length."""
    if (torch := sys.modules.get("torch")) is None:  # Then no model is loaded.
        yield
        return
    earlier = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        torch.backends.cuda.enable_cudnn_sdp(earlier)
