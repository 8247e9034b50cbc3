"""A user's own retriever, with its scores checked."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qa_corpus.support.errors import InputError
from qa_corpus.support.user_code import call, instance_of, is_reference, load_reference, name_of


class CustomRetriever:
    weights_hash: str | None = None

    def __init__(self, given: Any) -> None:
        """`given` is an object with a `score` method, its class, or `mine.py:Name`."""
        self._name = name_of(given)
        self._own = load_reference(given) if is_reference(given) else instance_of(given)
        if not callable(getattr(self._own, "score", None)):
            raise InputError(f"The retriever {self._name} has no method score(passages, queries). Add one.")

    def score(self, passages: Sequence[str], queries: Sequence[str]) -> np.ndarray:
        given = call(self._own.score, list(passages), list(queries), failure=f"The retriever {self._name} failed.")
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
