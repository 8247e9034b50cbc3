"""How passages are ranked. Each setting is a flag of `build` and of `retrieval`.
What is searched for. A question with several queries gives each passage its best score.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from qa_corpus.support.errors import InputError, require_known
from qa_corpus.support.user_code import is_reference, name_of

POOLINGS = ("best-sentence", "mean", "sum", "whole")
# What the retriever "auto" means for summaries, and for books.
AUTOMATIC = ("bm25", "proximity")


# These are never given the label.
QUERIES: dict[str, Callable[[str, Sequence[str]], list[str]]] = {
    "question": lambda question, options: [Query(question)],
    "all-options": lambda question, options: [Query(question, *options)],
    "each-option": lambda question, options: [Query(question, option) for option in options],
}

# For training rows only.
ANSWER_QUERIES: dict[str, Callable[[str, str], list[str]]] = {
    "correct-option": lambda question, answer: [Query("", answer)],
    "question-and-correct-option": lambda question, answer: [Query(question, answer)],
}


def is_custom(retriever: Any) -> bool:
    return is_reference(retriever) or not isinstance(retriever, str | Path)


def retriever_name(retriever: Any) -> str:
    return name_of(retriever) if is_custom(retriever) else str(retriever)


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


class Query(str):
    """The text to search for. It keeps its parts, for a retriever that tells the question from the options."""

    question: str
    options: tuple[str, ...]

    def __new__(cls, question: str, *options: str) -> Self:
        query = super().__new__(cls, " ".join(filter(None, [question, *options])))
        query.question, query.options = question, options
        return query


def parts_of(query: str) -> tuple[str, tuple[str, ...]]:
    """The question and the options. A plain string is a question alone."""
    return (query.question, query.options) if isinstance(query, Query) else (query, ())
