"""How passages are ranked, and what is searched for. Each setting is a flag of `build` and of `retrieval`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from qa_corpus.support.errors import InputError, require_known
from qa_corpus.support.user_code import is_reference, name_of

POOLINGS = ("best-sentence", "mean", "sum", "whole")
# What the retriever "auto" means.
SUMMARY_RETRIEVER, BOOK_RETRIEVER = "bm25", "proximity"
# The words in a passage of a book.
PASSAGE_WORDS = 30


class Query(NamedTuple):
    question: str
    options: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        """For a retriever that does not tell the question from the options."""
        return " ".join(filter(None, [self.question, *self.options]))


# Each makes a question's queries from its text and its options. None is given the label.
QUERIES: dict[str, Callable[[str, Sequence[str]], list[Query]]] = {
    "question": lambda question, options: [Query(question)],
    "all-options": lambda question, options: [Query(question, tuple(options))],
    "each-option": lambda question, options: [Query(question, (option,)) for option in options] or [Query(question)],
}
OPTION_QUERIES = ("all-options", "each-option")
# These are given the right option, so they are for training rows only.
ANSWER_QUERIES: dict[str, Callable[[str, str], list[Query]]] = {
    "correct-option": lambda question, answer: [Query("", (answer,))],
    "question-and-correct-option": lambda question, answer: [Query(question, (answer,))],
}


@dataclass(frozen=True, kw_only=True)
class RetrievalSettings:
    retriever: Any = "bm25"
    """A name, or a user's own object."""
    retriever_model: str | Path | None = None
    word_vectors: str | Path | None = None
    pooling: str = "best-sentence"
    query: str = "all-options"
    device: str = "auto"
    trust_remote_code: bool = False

    def __post_init__(self) -> None:
        if self.query in ANSWER_QUERIES:
            raise InputError(
                f"--query {self.query} would give the answer away. It is for training rows: use build's --train-query."
            )
        require_known("query", self.query, QUERIES)
        require_known("pooling", self.pooling, POOLINGS)

    @property
    def leaves_choice(self) -> bool:
        """Whether each kind of text gets the retriever that suits it."""
        return not is_custom(self.retriever) and str(self.retriever).lower() == "auto"

    def with_default(self, retriever: str) -> Self:
        """These settings, with `retriever` in place of "auto"."""
        return replace(self, retriever=retriever) if self.leaves_choice else self


def is_custom(retriever: Any) -> bool:
    """Whether it is a user's own object or `mine.py:Name`, and not the name of a retriever or a model."""
    return is_reference(retriever) or not isinstance(retriever, str | Path)


def retriever_name(retriever: Any) -> str:
    return name_of(retriever) if is_custom(retriever) else str(retriever)
