"""Retrievers that match the words of a query and a passage: BM25, and the cosine similarity of TF-IDF vectors."""

import logging
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from typing import Any

import bm25s
import numpy as np
from bm25s.stopwords import STOPWORDS_EN

from qa_corpus.english.text import STEMMER, plain_words
from qa_corpus.retrieval.retrievers import Retriever
from qa_corpus.retrieval.settings import Query

# It sets its own logger to DEBUG, and would log a line for every summary.
logging.getLogger("bm25s").setLevel(logging.WARNING)

_STOP_WORDS = frozenset(STOPWORDS_EN)
# BM25's k1 and b.
_SATURATION, _LENGTH_PENALTY = 1.5, 0.75
# scikit-learn's smoothed weight for a word that is in one of two texts. A word in both weighs 1.
_UNSHARED_WEIGHT = np.log(3 / 2) + 1


def stems(text: str) -> list[str]:
    # A single letter is the tail of "Pip's" or "don't"; a single digit may be the answer.
    words = [word for word in plain_words(text) if word not in _STOP_WORDS and (len(word) > 1 or word.isdigit())]
    return STEMMER.stemWords(words)


class Bm25(Retriever):
    def score(self, passages: Sequence[str], queries: Sequence[Query]) -> np.ndarray:
        scores = np.zeros((len(queries), len(passages)))
        if index := _bm25_index(tuple(passages)):
            for row, query in enumerate(queries):
                if terms := stems(query.text):
                    scores[row] = index.get_scores(terms)
        return scores


# An agent searches its book many times, and its threads may be in the next books already.
@lru_cache(4)
def _bm25_index(passages: tuple[str, ...]) -> Any:
    if not any(documents := [stems(passage) for passage in passages]):
        return None
    index = bm25s.BM25(k1=_SATURATION, b=_LENGTH_PENALTY, method="lucene")
    index.index(documents, show_progress=False)
    return index


class Bm25F:
    """BM25 over passages with several fields, which bm25s lacks (Robertson et al. 2004).

    A term's weighted counts in the fields are summed before they saturate.
    """

    def __init__(self, fields: Sequence[tuple[Sequence[Sequence[Hashable]], float]]) -> None:
        """Each field has the terms of every passage, and a weight."""
        self._size = len(fields[0][0])
        self._counts: dict[Hashable, Counter[int]] = defaultdict(Counter)
        for field, weight in fields:
            usual_length = sum(map(len, field)) / max(self._size, 1) or 1
            for passage, terms in enumerate(field):
                worth = weight / (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * len(terms) / usual_length)
                for term in terms:
                    self._counts[term][passage] += worth  # type: ignore[assignment]

    def scores(self, terms: Iterable[Hashable]) -> np.ndarray:
        scores = np.zeros(self._size)
        for term in dict.fromkeys(terms):
            if found := self._counts.get(term):
                rarity = np.log(1 + (self._size - len(found) + 0.5) / (len(found) + 0.5))
                counts = np.array(list(found.values()))
                scores[list(found)] += rarity * counts / (_SATURATION + counts)
        return scores


class Tfidf(Retriever):
    """Words are weighted by how rare they are among the passages."""

    def score(self, passages: Sequence[str], queries: Sequence[Query]) -> np.ndarray:
        from sklearn.feature_extraction.text import TfidfVectorizer

        vectorizer = TfidfVectorizer()
        if not any(map(vectorizer.build_analyzer(), passages)):
            return np.zeros((len(queries), len(passages)))
        vectors = vectorizer.fit_transform(passages)
        return (vectorizer.transform([query.text for query in queries]) @ vectors.T).toarray()


class PairTfidf(Retriever):
    """As in Mann (2020): a vectorizer is fitted to each passage and query alone. This is its closed form."""

    def score(self, passages: Sequence[str], queries: Sequence[Query]) -> np.ndarray:
        from sklearn.feature_extraction.text import CountVectorizer

        vectorizer = CountVectorizer(dtype=float)
        if not any(map(vectorizer.build_analyzer(), passages)):
            return np.zeros((len(queries), len(passages)))
        counts = vectorizer.fit_transform([*(query.text for query in queries), *passages])
        asked, offered = counts[: len(queries)], counts[len(queries) :]
        norms = np.sqrt(_squared_norms(asked, offered) * _squared_norms(offered, asked).T)
        return (asked @ offered.T).toarray() / np.maximum(norms, 1e-12)


def _squared_norms(texts: Any, others: Any) -> np.ndarray:
    """From two sparse matrices of counts: each text's squared norm when it is paired with each of the others."""
    squares = texts.power(2)
    shared = (squares @ others.sign().T).toarray()
    return shared + _UNSHARED_WEIGHT**2 * (np.asarray(squares.sum(axis=1)) - shared)
