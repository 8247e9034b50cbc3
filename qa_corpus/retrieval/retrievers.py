"""What every retriever does.
Retrievers by name. A new method is one module and one line in `_RETRIEVERS`.
A user's own retriever, with its scores checked.
"""

import pkgutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from qa_corpus.retrieval.settings import AUTOMATIC, RetrievalSettings, is_custom
from qa_corpus.support.errors import InputError
from qa_corpus.support.user_code import call_user_code, instance_of, is_reference, load_reference, name_of

# What makes each, and its default model. Named, not imported: the default build loads no neural library.
_RETRIEVERS = {
    "bm25": ("bm25:Bm25", None),
    "proximity": ("proximity:Proximity", None),
    "learned": ("learned:Learned", None),
    "tfidf": ("tfidf:Tfidf", None),
    "tfidf-pair": ("tfidf:PairTfidf", None),
    "bert": ("bert:bert_retriever", "google-bert/bert-base-uncased"),
    "sbert": ("sentence_encoder:sentence_retriever", "sentence-transformers/bert-base-nli-mean-tokens"),
    "infersent": ("infersent:infersent_retriever", ""),
    "fusion": ("fusion:RankFusion", "sentence-transformers/all-MiniLM-L6-v2"),
    "rerank": ("reranking:Reranker", "cross-encoder/ms-marco-MiniLM-L6-v2"),
}
_SPELLINGS = {"auto": AUTOMATIC[0], "tf-idf": "tfidf", "sentence-bert": "sbert", "cross-encoder": "rerank"}


class Retriever(Protocol):
    weights_hash: str | None

    def score(self, passages: Sequence[str], queries: Sequence[str]) -> np.ndarray:
        """A row for each query and a column for each passage. Higher is better. Neither list is empty."""
        ...


def make_retriever(settings: RetrievalSettings) -> Retriever:
    if is_custom(settings.retriever):
        if settings.retriever_model or settings.word_vectors:
            raise InputError("Your own retriever loads its own model. Leave out --retriever-model and --word-vectors.")
        return CustomRetriever(settings.retriever)
    name = _SPELLINGS.get(spelt := str(settings.retriever).lower(), spelt)
    if name not in _RETRIEVERS:
        return make_retriever(_for_model(settings))
    place, default_model = _RETRIEVERS[name]
    if settings.word_vectors and name != "infersent":
        raise InputError("--word-vectors is only for --retriever infersent. Leave it out.")
    if settings.retriever_model and default_model is None:
        raise InputError(f"The {name} retriever uses no model. Leave out --retriever-model, or set --retriever.")
    make = pkgutil.resolve_name(f"{__package__}.{place}")
    if default_model is None:
        return make()
    return make(replace(settings, retriever_model=settings.retriever_model or default_model))


def for_books(settings: RetrievalSettings, made: Retriever) -> Retriever:
    """The retriever that was made from these settings, unless they leave the choice to us."""
    return make_retriever(replace(settings, retriever=AUTOMATIC[1])) if settings.leaves_choice else made


def _for_model(settings: RetrievalSettings) -> RetrievalSettings:
    """A model's id or folder stands for the retriever that suits it."""
    model = str(settings.retriever)
    if "/" not in model and not Path(model).is_dir():
        raise InputError(
            f"Unknown retriever {model!r}. Choose from: {', '.join(_RETRIEVERS)}, "
            "a sentence-transformers model as owner/name or a folder, or your own as mine.py:Name."
        )
    if settings.retriever_model:
        raise InputError("--retriever and --retriever-model both name a model. Leave one out.")
    from qa_corpus.checkpoints import find_checkpoint, has_head

    config = find_checkpoint(model, None, settings.trust_remote_code).config()
    name = "rerank" if has_head(config, "ForSequenceClassification") else "sbert"
    return replace(settings, retriever=name, retriever_model=model)


class CustomRetriever:
    weights_hash: str | None = None

    def __init__(self, given: Any) -> None:
        """`given` is an object with a `score` method, its class, or `mine.py:Name`."""
        self._name = name_of(given)
        self._own = load_reference(given) if is_reference(given) else instance_of(given)
        if not callable(getattr(self._own, "score", None)):
            raise InputError(f"The retriever {self._name} has no method score(passages, queries). Add one.")

    def score(self, passages: Sequence[str], queries: Sequence[str]) -> np.ndarray:
        given = call_user_code(
            self._own.score, list(passages), list(queries), failure=f"The retriever {self._name} failed."
        )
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
