"""From ranked passages to a context that fits a budget of words."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from qa_corpus.english.text import Span, count_words, texts_of
from qa_corpus.records import PARAGRAPH_BREAK
from qa_corpus.retrieval.book_text import LONGEST_SENTENCE, BookText
from qa_corpus.retrieval.settings import PASSAGE_WORDS

# Spans with more white space than this between them stay apart.
_LONGEST_SPACE = 99


class Passages:
    """A book, cut into passages of whole sentences and about `size` words. Scores come in the order of `spans`."""

    def __init__(self, text: str, size: int = PASSAGE_WORDS, longest_sentence: int = LONGEST_SENTENCE) -> None:
        self.book, self._size = BookText(text, longest_sentence), size

    @cached_property
    def spans(self) -> list[Span]:
        return self.book.chunks(self._size)

    @cached_property
    def texts(self) -> tuple[str, ...]:
        return tuple(texts_of(self.book.text, self.spans))

    @cached_property
    def places(self) -> dict[Span, int]:
        return {span: place for place, span in enumerate(self.spans)}

    @cached_property
    def words(self) -> int:
        return len(self.book.text.split())

    def ranked(self, scores: np.ndarray) -> list[Span]:
        return [self.spans[place] for place in best_first(scores).tolist()]

    def best(self, scores: np.ndarray, budget: int) -> list[Span]:
        """The best passages that fit a budget of words, in reading order. `book.context` makes them readable."""
        return within_budget(self.book.text, self.ranked(scores), budget)


def best_first(scores: np.ndarray) -> np.ndarray:
    """Ties, and differences that are only rounding, go to the earlier passage."""
    return np.argsort(-scores.round(9), kind="stable")


def within_budget(text: str, ranked: Iterable[Span], budget: int) -> list[Span]:
    """The spans of `first_within_budget`, joined and in reading order."""
    return joined(text, first_within_budget(text, ranked, budget))


def first_within_budget(text: str, ranked: Iterable[Span], budget: int) -> list[Span]:
    """The best span, and the next ones for as long as they fit a budget of words. Overlaps count once."""
    chosen: list[Span] = []
    covered = Coverage(text)
    for span in ranked:
        for part in covered.add(span):
            budget -= count_words(text, part)
        if chosen and budget < 0:
            break
        chosen.append(span)
    return chosen


class Coverage:
    """The characters of a text that the spans so far have covered."""

    def __init__(self, text: str) -> None:
        self._covered = bytearray(len(text))

    def add(self, span: Span) -> Iterator[Span]:
        """Covers the span as it yields the parts of it that are new."""
        start, end = span
        while (start := self._covered.find(0, start, end)) >= 0:
            stop = self._covered.find(1, start, end)
            stop = end if stop < 0 else stop
            self._covered[start:stop] = b"\1" * (stop - start)
            yield start, stop
            start = stop


def joined(text: str, spans: Iterable[Span]) -> list[Span]:
    """In reading order, with spans that overlap or have only white space between them made one."""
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
    return end - start <= _LONGEST_SPACE and text[start:end].isspace()
