"""BM25 over stemmed words.
BM25F (Robertson et al. 2004): a term's weighted counts in a passage's fields are summed before they saturate.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

import bm25s
import numpy as np
from bm25s.stopwords import STOPWORDS_EN

from qa_corpus.english.text import STEMMER, plain_words

# It sets its own logger to DEBUG, and would log a line for every summary.
logging.getLogger("bm25s").setLevel(logging.WARNING)

_STOP_WORDS = frozenset(STOPWORDS_EN)


_SATURATION, _LENGTH_PENALTY = 1.5, 0.75

Field = Sequence[Sequence[Hashable]]


def stems(text: str) -> list[str]:
    # A single letter is the tail of "Pip's" or "don't"; a single digit may be the answer.
    words = [word for word in plain_words(text) if word not in _STOP_WORDS and (len(word) > 1 or word.isdigit())]
    return STEMMER.stemWords(words)


class Bm25:
    weights_hash: str | None = None

    def score(self, passages: Sequence[str], queries: Sequence[str]) -> np.ndarray:
        scores = np.zeros((len(queries), len(passages)))
        documents = [stems(passage) for passage in passages]
        if any(documents):
            index = bm25s.BM25(k1=1.5, b=0.75, method="lucene")
            index.index(documents, show_progress=False)
            for row, query in enumerate(queries):
                if terms := stems(query):
                    scores[row] = index.get_scores(terms)
        return scores


class Bm25F:
    def __init__(self, fields: Sequence[tuple[Field, float]]) -> None:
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
