"""Finds where, in a long text, the question's words and one option's words come together.

A novel seldom says in one passage what a quiz asks: the names are a page earlier, the deed is here. So a word counts
for a passage at four distances, each weighted by how little of the text lies that near to the word.
"""

from collections.abc import Sequence

import numpy as np

from qa_corpus.retrieval.settings import parts_of
from qa_corpus.retrieval.terms import TermPlaces

# In words. The first stands for "inside the passage".
_REACHES = np.array([[0.01], [40], [200], [1000]], dtype=np.float32)
# Rounded from a log-linear fit that predicts the right option on the training works.
_QUESTION_WEIGHTS = np.array([0.1, 0.2, 0.3, 0.25])
_OPTION_WEIGHTS = np.array([0.6, 0.3, 0.9, 0.8])
_TOGETHER_WEIGHT = 0.15
_RARITY_IF_ABSENT = 7.0


class ProximityIndex:
    def __init__(self, passages: Sequence[str] | TermPlaces) -> None:
        """The passages are one text's, in reading order."""
        self._places = passages if isinstance(passages, TermPlaces) else TermPlaces(passages)

    def by_option(self, question: str, options: Sequence[str]) -> np.ndarray:
        """A row for each option and a column for each passage."""
        asked = self._places.vocabulary.terms(question)
        offered = [self._places.vocabulary.terms(option) for option in options or [""]]
        # A word of the question, or of every option, tells no option from another.
        shared = set(asked).union(set.intersection(*map(set, offered)) if len(offered) > 1 else ())
        near_question, _ = self._nearness(asked)
        rows = []
        for terms in offered:
            near_option, most = self._nearness([term for term in terms if term not in shared])
            together = _TOGETHER_WEIGHT * np.sqrt(near_question[0] * near_option[0])
            # Divided, so that a long option does not win by its length alone.
            rows.append(together + _OPTION_WEIGHTS @ near_option / np.sqrt(1 + most))
        return np.array(rows) + _QUESTION_WEIGHTS @ near_question

    def scores(self, question: str, options: Sequence[str]) -> np.ndarray:
        return self.by_option(question, options).max(axis=0)

    def _nearness(self, terms: Sequence[str]) -> tuple[np.ndarray, float]:
        """A row for each reach, and what a passage with every term would have in the first."""
        total, most = np.zeros((len(_REACHES), len(self._places.starts))), 0.0
        for term in terms:
            if term in self._places.of_term:
                distances, _ = self._places.distances(self._places.of_term[term])
                near = np.exp(-np.minimum(distances.astype(np.float32) / _REACHES, 50))
                rarity = -np.log((near.sum(axis=1, keepdims=True) + 0.5) / (near.shape[1] + 1))
                total += near * rarity
            most += float(rarity[0, 0]) if term in self._places.of_term else _RARITY_IF_ABSENT
        return total, most


class Proximity:
    weights_hash: str | None = None

    def score(self, passages: Sequence[str], queries: Sequence[str]) -> np.ndarray:
        index = ProximityIndex(passages)
        return np.array([index.scores(*parts_of(query)) for query in queries])
