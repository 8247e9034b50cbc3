"""What every retriever does, how one is made from its name, and the checks on a user's own."""

import inspect
import operator
import re
import reprlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, islice, zip_longest
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from qa_corpus.english.text import Span, texts_of
from qa_corpus.records import PARAGRAPH_BREAK
from qa_corpus.retrieval import RETRIEVERS
from qa_corpus.retrieval.selection import Coverage, best_first
from qa_corpus.retrieval.settings import (
    BOOK_RETRIEVER,
    SUMMARY_RETRIEVER,
    Query,
    RetrievalSettings,
    is_custom,
)
from qa_corpus.support.errors import InputError
from qa_corpus.support.registry import load_part
from qa_corpus.support.user_code import call_user_code, instance_of, is_reference, load_reference, name_of

# A user's spans are taken this many words at a time, so that one which crosses a budget is cut there.
_PIECE = re.compile(r"\s*(?:\S+\s*){1,10}")
_MOST_SPANS = 1_000_000

Queries = Sequence[Sequence[Query]]
"""For each question, its queries."""


class Retriever:
    """A subclass has `score`, and a line in `RETRIEVERS`."""

    default_model: ClassVar[str | None] = None
    """What `--retriever-model` is unless it is given."""
    reads_word_vectors: ClassVar[bool] = False
    does_own_chunking: ClassVar[bool] = False
    weights_hash: str | None = None
    pooling: str | None = None

    def __init__(self, settings: RetrievalSettings | None = None) -> None:
        self.settings = settings or RetrievalSettings()

    def score(self, passages: Sequence[str], queries: Sequence[Query]) -> np.ndarray:
        """A row for each query and a column for each passage. Higher is better. Neither list is empty."""
        raise NotImplementedError

    def rank(self, text: str, passages: Sequence[Span], queries: Queries) -> list[list[Span]]:
        """For each question, spans of the text, best first. They are `passages`, unless it does its own chunking."""
        return rank_passages(self, text, passages, queries)


def rank_passages(retriever: Retriever, text: str, passages: Sequence[Span], queries: Queries) -> list[list[Span]]:
    """For each question, these passages of the text, best first."""
    scores = score_passages(retriever, texts_of(text, passages), queries)
    return [[passages[place] for place in best_first(row).tolist()] for row in scores]


def score_passages(retriever: Retriever, passages: Sequence[str], queries: Queries) -> np.ndarray:
    """A row for each question. A question with several queries gives each passage its best score."""
    if len(passages) < 2 or not queries:
        return np.zeros((len(queries), len(passages)))
    scores = retriever.score(passages, [query for group in queries for query in group])
    return np.maximum.reduceat(scores, np.cumsum([0, *map(len, queries[:-1])]), axis=0)


def make_retriever(settings: RetrievalSettings) -> Retriever:
    """The retriever "auto" is the one for summaries here. `for_books` gives the other."""
    if is_custom(settings.retriever):
        return _own_retriever(settings)
    settings = settings.with_default(SUMMARY_RETRIEVER)
    name = str(settings.retriever).lower()
    if name not in RETRIEVERS:
        return make_retriever(_for_model(settings))
    kind: type[Retriever] = load_part("retriever", name, RETRIEVERS, __package__)
    if settings.word_vectors and not kind.reads_word_vectors:
        raise InputError("--word-vectors is only for --retriever infersent. Leave it out.")
    if settings.retriever_model and not (kind.default_model or kind.reads_word_vectors):
        raise InputError(f"The {name} retriever uses no model. Leave out --retriever-model, or set --retriever.")
    return kind(replace(settings, retriever_model=settings.retriever_model or kind.default_model))


def for_books(settings: RetrievalSettings, made: Retriever) -> Retriever:
    """The retriever that was made from these settings, unless they leave the choice to us."""
    return make_retriever(settings.with_default(BOOK_RETRIEVER)) if settings.leaves_choice else made


def _for_model(settings: RetrievalSettings) -> RetrievalSettings:
    """A model's id or folder stands for the retriever that suits it."""
    model = str(settings.retriever)
    if "/" not in model and not Path(model).is_dir():
        raise InputError(
            f"Unknown retriever {model!r}. Choose from: {', '.join(RETRIEVERS)}, "
            "a sentence-transformers model as owner/name or a folder, or your own as mine.py:Name."
        )
    if settings.retriever_model:
        raise InputError("--retriever and --retriever-model both name a model. Leave one out.")
    from qa_corpus.checkpoints import find_checkpoint, has_head

    config = find_checkpoint(model, None, settings.trust_remote_code).config()
    name = "rerank" if has_head(config, "ForSequenceClassification") else "sbert"
    return replace(settings, retriever=name, retriever_model=model)


def _own_retriever(settings: RetrievalSettings) -> "CustomRetriever":
    """From an object, its class, or `mine.py:Name`."""
    if settings.retriever_model or settings.word_vectors:
        raise InputError("Your own retriever loads its own model. Leave out --retriever-model and --word-vectors.")
    given, name = settings.retriever, name_of(settings.retriever)
    own = load_reference(given) if is_reference(given) else instance_of(given)
    searches, scores = (callable(getattr(own, method, None)) for method in ["search", "score"])
    if not (searches or scores):
        raise InputError(
            f"The retriever {name} has no method search(book, query) or score(passages, queries). Add one."
        )
    # Where it has both, one is the other's helper.
    if searches and (not scores or "book" in inspect.signature(own.search).parameters):
        return _CustomSearch(own, name)
    return CustomRetriever(own, name)


class CustomRetriever(Retriever):
    """A user's object with `score(passages, queries)`. Its queries are plain strings, and its scores are checked."""

    def __init__(self, own: Any, name: str) -> None:
        super().__init__()
        self._own, self._name = own, name

    def score(self, passages: Sequence[str], queries: Sequence[Query]) -> np.ndarray:
        given = self._call(self._own.score, list(passages), [query.text for query in queries])
        try:
            scores = np.array(given.tolist() if hasattr(given, "tolist") else given, dtype=float)
        except (TypeError, ValueError):
            fault = f"a {type(given).__name__} that is not an array of numbers"
        else:
            if scores.shape == (len(queries), len(passages)) and not np.isnan(scores).any():
                return scores
            fault = "NaN" if np.isnan(scores).any() else f"an array of shape {scores.shape}"
        raise InputError(
            f"The retriever {self._name} returned {fault}. It must return a row for each of the {len(queries):,} "
            f"queries, with a number for each of the {len(passages):,} passages."
        )

    def _call(self, function: Any, *arguments: Any) -> Any:
        return call_user_code(function, *arguments, failure=f"The retriever {self._name} failed.")


class _CustomSearch(CustomRetriever):
    """A user's object with `search(book, query)`, which returns `(start, end)` pairs, best first."""

    does_own_chunking = True

    def rank(self, text: str, passages: Sequence[Span], queries: Queries) -> list[list[Span]]:
        """The results of a question's several queries take turns."""
        found = (zip_longest(*(self._search(text, query) for query in group)) for group in queries)
        return [_in_pieces(text, (span for turn in turns for span in turn if span)) for turns in found]

    def score(self, passages: Sequence[str], queries: Sequence[Query]) -> np.ndarray:
        """Where the passages are fixed, it searches them as one text. Each ranks as the best span that touches it."""
        text = PARAGRAPH_BREAK.join(passages)
        starts = np.array([0, *accumulate(len(passage) + len(PARAGRAPH_BREAK) for passage in passages[:-1])])
        ends = starts + np.array(list(map(len, passages)))
        scores = np.zeros((len(queries), len(passages)))
        for row, query in zip(scores, queries, strict=True):
            for worth, (start, end) in enumerate(reversed(self._search(text, query)), 1):
                row[ends.searchsorted(start, "right") : starts.searchsorted(end)] = worth
        return scores

    def _search(self, text: str, query: Query) -> list[Span]:
        found = self._call(self._own.search, text, query.text)
        if isinstance(found, str | set | dict) or not isinstance(found, Iterable):
            raise self._refusal(query, reprlib.repr(found), "Return a list of (start, end) pairs, best first.")
        spans = self._call(list, islice(found, _MOST_SPANS + 1))
        if len(spans) > _MOST_SPANS:
            raise self._refusal(query, f"more than {_MOST_SPANS:,} spans", "Return fewer.")
        return [self._checked(span, number, text, query) for number, span in enumerate(spans, 1)]

    def _checked(self, span: Any, number: int, text: str, query: Query) -> Span:
        try:
            start, end = map(operator.index, span)
        except (TypeError, ValueError):
            remedy = "Each result is a (start, end) pair of whole numbers, which count the book's characters."
        else:
            if 0 <= start <= end <= len(text):
                return start, end
            remedy = f"Offsets count the book's characters, so keep 0 <= start <= end <= len(book), here {len(text):,}."
        raise self._refusal(query, f"{reprlib.repr(span)} as result {number:,}", remedy)

    def _refusal(self, query: Query, fault: str, remedy: str) -> InputError:
        return InputError(f"The retriever {self._name} returned {fault} for the query {query.text[:80]!r}. {remedy}")


def _in_pieces(text: str, ranked: Iterable[Span]) -> list[Span]:
    """In the same order, without what an earlier span has covered."""
    covered = Coverage(text)
    parts = (part for span in ranked for part in covered.add(span))
    return [piece.span() for part in parts for piece in _pieces_of(text, part)]


def _pieces_of(text: str, span: Span) -> Iterable[re.Match[str]]:
    # Checked first, since the pattern would try every start in a stretch of white space.
    return () if text[slice(*span)].isspace() else _PIECE.finditer(text, *span)
