"""`proximity`, which finds where a question's words and one option's words come together in a long text.

A novel seldom says in one passage what a quiz asks: the names are a page earlier, the deed is here. So a word counts
for a passage at four distances, each weighted by how little of the text lies that near to the word.
"""

from collections.abc import Sequence

import numpy as np

from qa_corpus.retrieval.retrievers import Retriever
from qa_corpus.retrieval.settings import Query
from qa_corpus.retrieval.terms import TermPlaces, term_places

# In words. The first stands for "inside the passage".
_REACHES = np.array([[0.01], [40], [200], [1000]], dtype=np.float32)
# Rounded from a log-linear fit that predicts the right option on the training works.
_QUESTION_WEIGHTS = np.array([0.1, 0.2, 0.3, 0.25])
_OPTION_WEIGHTS = np.array([0.6, 0.3, 0.9, 0.8])
_TOGETHER_WEIGHT = 0.15
_RARITY_IF_ABSENT = 7.0


class Proximity(Retriever):
    def score(self, passages: Sequence[str], queries: Sequence[Query]) -> np.ndarray:
        places = term_places(tuple(passages))
        return np.array([proximity_scores(places, query.question, query.options) for query in queries])


def proximity_scores(places: TermPlaces, question: str, options: Sequence[str]) -> np.ndarray:
    """A score for each passage: that of the option which it suits best."""
    asked = places.vocabulary.terms(question)
    offered = [places.vocabulary.terms(option) for option in options or [""]]
    # A word of the question, or of every option, tells no option from another.
    shared = set(asked).union(set.intersection(*map(set, offered)) if len(offered) > 1 else ())
    near_question, _ = _nearness(places, asked)
    by_option = []
    for terms in offered:
        near_option, most = _nearness(places, [term for term in terms if term not in shared])
        together = _TOGETHER_WEIGHT * np.sqrt(near_question[0] * near_option[0])
        # Divided, so that a long option does not win by its length alone.
        by_option.append(together + _OPTION_WEIGHTS @ near_option / np.sqrt(1 + most))
    return np.max(by_option, axis=0) + _QUESTION_WEIGHTS @ near_question


def _nearness(places: TermPlaces, terms: Sequence[str]) -> tuple[np.ndarray, float]:
    """A row for each reach, and what a passage with every term would have in the first."""
    total, most = np.zeros((len(_REACHES), len(places.starts))), 0.0
    for term in terms:
        if term not in places.of_term:
            most += _RARITY_IF_ABSENT
            continue
        distances, _ = places.distances(places.of_term[term])
        near = np.exp(-np.minimum(distances.astype(np.float32) / _REACHES, 50))
        rarity = -np.log((near.sum(axis=1, keepdims=True) + 0.5) / (near.shape[1] + 1))
        total += near * rarity
        most += float(rarity[0, 0])
    return total, most
