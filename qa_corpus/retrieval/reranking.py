"""A cross-encoder, which reads the query with each of BM25's best passages."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from qa_corpus.checkpoints import find_checkpoint, has_head, torch_device
from qa_corpus.retrieval.bm25 import Bm25
from qa_corpus.retrieval.dense import VectorCache
from qa_corpus.retrieval.selection import best_first
from qa_corpus.retrieval.settings import RetrievalSettings
from qa_corpus.support.errors import InputError

CANDIDATES = 20

_BELOW_ANY_LOGIT = -1e6


class Reranker:
    def __init__(self, settings: RetrievalSettings) -> None:
        self._checkpoint = find_checkpoint(str(settings.retriever_model), None, settings.trust_remote_code)
        self._device = settings.device
        self.weights_hash: str | None = self._checkpoint.weights_hash
        self._cache = VectorCache(["rerank", self.weights_hash])

    def score(self, passages: Sequence[str], queries: Sequence[str]) -> np.ndarray:
        lexical = Bm25().score(passages, queries)
        places = [(row, column) for row, scores in enumerate(lexical) for column in best_first(scores)[:CANDIDATES]]
        pairs = [json.dumps([queries[row], passages[column]]) for row, column in places]
        scores = lexical + _BELOW_ANY_LOGIT
        scores[tuple(zip(*places, strict=True))] = self._cache.vectors(pairs, self._read)[:, 0]
        return scores

    def _read(self, pairs: list[str]) -> np.ndarray:
        texts = [json.loads(pair) for pair in pairs]
        options = {"batch_size": 8, "show_progress_bar": False, "activation_fn": lambda logits: logits}
        return self._model.predict(texts, **options)[:, None]

    @cached_property
    def _model(self) -> Any:
        from sentence_transformers import CrossEncoder

        checkpoint, device = self._checkpoint, str(torch_device(self._device))
        config = checkpoint.config()
        if not has_head(config, "ForSequenceClassification") or config.num_labels != 1:
            raise InputError(f"{checkpoint.name} is not a reranker: it gives no single score to a pair. Use another.")
        with checkpoint.explaining_errors():
            return CrossEncoder(checkpoint.name, device=device, **checkpoint.loading_options)
