"""From ranked passages to a context."""

from collections.abc import Iterable, Sequence

import numpy as np

from qa_corpus.english.text import Span, count_words, texts_of
from qa_corpus.records import PARAGRAPH_BREAK
from qa_corpus.retrieval.retrievers import Retriever


def score_passages(retriever: Retriever, passages: Sequence[str], queries: Sequence[Sequence[str]]) -> np.ndarray:
    """A row for each question. A question with several queries gives each passage its best score."""
    if len(passages) < 2 or not queries:
        return np.zeros((len(queries), len(passages)))
    scores = retriever.score(passages, [query for group in queries for query in group])
    return np.maximum.reduceat(scores, np.cumsum([0, *map(len, queries[:-1])]), axis=0)


def best_first(scores: np.ndarray) -> np.ndarray:
    """Ties, and differences that are only rounding, go to the earlier passage."""
    return np.argsort(-scores.round(9), kind="stable")


def within_budget(text: str, ranked: Iterable[Span], budget: int) -> list[Span]:
    """The best passage, and the next ones for as long as they fit, in reading order. Overlaps count once."""
    chosen: list[Span] = []
    for span in ranked:
        widened = joined(text, [*chosen, span])
        if chosen and sum(count_words(text, part) for part in widened) > budget:
            break
        chosen = widened
    return chosen


def joined(text: str, spans: Iterable[Span]) -> list[Span]:
    """In reading order, with spans that overlap or touch made one."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and (start <= merged[-1][1] or _only_space_between(text, merged[-1][1], start)):
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def context_of(text: str, spans: Iterable[Span]) -> str:
    return PARAGRAPH_BREAK.join(texts_of(text, spans))


def _only_space_between(text: str, start: int, end: int) -> bool:
    return end - start < 100 and text[start:end].isspace()
