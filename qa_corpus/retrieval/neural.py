"""Retrievers that run a neural model: dense ones, their fusion with BM25, and a reranker.

What a model computes is kept on disk, so a build whose vectors are all cached never loads the model.
"""

import hashlib
import json
import logging
import re
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from qa_corpus.checkpoints import Checkpoint, find_checkpoint, has_head, torch_device
from qa_corpus.english.text import sentences
from qa_corpus.retrieval.lexical import Bm25
from qa_corpus.retrieval.retrievers import Retriever
from qa_corpus.retrieval.selection import best_first
from qa_corpus.retrieval.settings import Query, RetrievalSettings
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import cache_folder, hash_value

logger = logging.getLogger(__name__)

# The reranker reads this many of BM25's best passages.
CANDIDATES = 20

_BATCH = 16
_BELOW_ANY_LOGIT = -1e6
_FUSION_DAMPING = 60
# Among a few passages the two rankings often just swap places. BM25, the stronger alone, then decides.
_DENSE_WEIGHT = 0.99
# These families give their prefixes only in their cards' prose. Newer models declare them as prompts.
_UNDECLARED_PREFIXES = {
    r"\be5-(small|base|large)(?!-instruct)": ("query: ", "passage: "),
    r"\bbge-(small|base|large)-en": ("Represent this sentence for searching relevant passages: ", ""),
    r"\bnomic-embed-text": ("search_query: ", "search_document: "),
}
_CACHE_VERSION = 1
# The cache is saved as it grows, so that a killed build of a long book keeps its work.
_TEXTS_AT_ONCE = 512


class Encoder(Protocol):
    def encode(self, texts: Sequence[str], role: str) -> np.ndarray:
        """The role is "query" or "passage"."""
        ...


class DenseRetriever(Retriever):
    """Ranks by the cosine similarity of a query's vector and a passage's. A subclass gives the encoder."""

    def __init__(self, settings: RetrievalSettings, method: object, weights_hash: str) -> None:
        """`method` is whatever a vector depends on besides the weights and its text."""
        super().__init__(settings)
        self.weights_hash, self.pooling = weights_hash, settings.pooling
        self._caches = {role: VectorCache([method, weights_hash, role]) for role in ["query", "passage"]}

    @cached_property
    def encoder(self) -> Encoder:
        raise NotImplementedError

    def score(self, passages: Sequence[str], queries: Sequence[Query]) -> np.ndarray:
        parts = [[passage] if self.pooling == "whole" else sentences(passage) or [""] for passage in passages]
        starts = np.cumsum([0, *map(len, parts[:-1])])
        vectors = self._vectors([text for part in parts for text in part], "passage")
        asked = unit_length(self._vectors([query.text for query in queries], "query"))
        if self.pooling == "best-sentence":
            return np.maximum.reduceat(asked @ unit_length(vectors).T, starts, axis=1)
        # A cosine ignores length, so the sum and the mean of the sentences' vectors score alike.
        return asked @ unit_length(np.add.reduceat(vectors, starts)).T

    def _vectors(self, texts: Sequence[str], role: str) -> np.ndarray:
        return self._caches[role].vectors(texts, lambda batch: self.encoder.encode(batch, role)).astype(float)


class BertRetriever(DenseRetriever):
    default_model = "google-bert/bert-base-uncased"

    def __init__(self, settings: RetrievalSettings) -> None:
        self._checkpoint = _checkpoint_of(settings)
        super().__init__(settings, "bert", self._checkpoint.weights_hash)

    @cached_property
    def encoder(self) -> Encoder:
        return _BertEncoder(self._checkpoint, self.settings.device)


class SentenceRetriever(DenseRetriever):
    default_model = "sentence-transformers/bert-base-nli-mean-tokens"

    def __init__(self, settings: RetrievalSettings) -> None:
        self._checkpoint = _checkpoint_of(settings)
        method = ["sentence-transformers", _undeclared_prefixes(self._checkpoint.name)]
        super().__init__(settings, method, self._checkpoint.weights_hash)

    @cached_property
    def encoder(self) -> Encoder:
        return SentenceEncoder(self._checkpoint, self.settings.device)


class RankFusion(SentenceRetriever):
    """Reciprocal rank fusion of BM25 and a sentence-transformers model."""

    default_model = "sentence-transformers/all-MiniLM-L6-v2"

    def score(self, passages: Sequence[str], queries: Sequence[Query]) -> np.ndarray:
        from scipy.stats import rankdata

        both = Bm25().score(passages, queries), super().score(passages, queries)
        lexical, dense = (rankdata(-scores.round(9), axis=1) for scores in both)
        return 1 / (_FUSION_DAMPING + lexical) + _DENSE_WEIGHT / (_FUSION_DAMPING + dense)


class Reranker(Retriever):
    """A cross-encoder, which reads the query with each of BM25's best passages. The rest keep BM25's order."""

    default_model = "cross-encoder/ms-marco-MiniLM-L6-v2"

    def __init__(self, settings: RetrievalSettings) -> None:
        super().__init__(settings)
        self._checkpoint = _checkpoint_of(settings)
        self.weights_hash = self._checkpoint.weights_hash
        self._cache = VectorCache(["rerank", self.weights_hash])

    def score(self, passages: Sequence[str], queries: Sequence[Query]) -> np.ndarray:
        lexical = Bm25().score(passages, queries)
        places = [(row, column) for row, scores in enumerate(lexical) for column in best_first(scores)[:CANDIDATES]]
        pairs = [json.dumps([queries[row].text, passages[column]]) for row, column in places]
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

        checkpoint, device = self._checkpoint, str(torch_device(self.settings.device))
        config = checkpoint.config()
        if not has_head(config, "ForSequenceClassification") or config.num_labels != 1:
            raise InputError(f"{checkpoint.name} is not a reranker: it gives no single score to a pair. Use another.")
        with checkpoint.explaining_errors():
            return CrossEncoder(checkpoint.name, device=device, **checkpoint.loading_options)


def _checkpoint_of(settings: RetrievalSettings) -> Checkpoint:
    return find_checkpoint(str(settings.retriever_model), None, settings.trust_remote_code)


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


class _BertEncoder:
    """A text's vector is the mean of the last four layers, over its tokens."""

    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        from transformers import AutoModel, AutoTokenizer

        self._tokenizer = checkpoint.load(AutoTokenizer)
        self._network = checkpoint.load(AutoModel).to(torch_device(device)).eval().requires_grad_(False)

    def encode(self, texts: Sequence[str], role: str) -> np.ndarray:
        return np.concatenate([self._encode(texts[start : start + _BATCH]) for start in range(0, len(texts), _BATCH)])

    def _encode(self, texts: Sequence[str]) -> np.ndarray:
        inputs = self._tokenizer(list(texts), padding=True, truncation=True, return_tensors="pt")
        layers = self._network(**inputs.to(self._network.device), output_hidden_states=True).hidden_states[-4:]
        mask = inputs["attention_mask"][..., None]
        return ((sum(layers) / len(layers) * mask).sum(1) / mask.sum(1)).float().cpu().numpy()


class SentenceEncoder:
    """A sentence-transformers model, with the prefixes that it asks for."""

    def __init__(self, checkpoint: Checkpoint, device: str = "auto", dtype: str = "float32") -> None:
        from sentence_transformers import SentenceTransformer

        options = {"device": str(torch_device(device)), "model_kwargs": {"dtype": dtype}}
        with checkpoint.explaining_errors():
            self.model = SentenceTransformer(checkpoint.name, **checkpoint.loading_options, **options)
        self.prefixes = _prefixes(checkpoint.name, self.model.prompts, self.model.default_prompt_name)

    def encode(self, texts: Sequence[str], role: str) -> np.ndarray:
        return self.model.encode(list(texts), prompt=self.prefixes[role], batch_size=_BATCH, show_progress_bar=False)


def _prefixes(name: str, prompts: dict[str, str], default: str | None) -> dict[str, str]:
    query, passage = (
        next((prompts[key] for key in [*keys, default] if key and prompts.get(key)), "")
        for keys in (["query"], ["document", "passage", "corpus"])
    )
    if not (query or passage):
        query, passage = _undeclared_prefixes(name)
    return {"query": query, "passage": passage}


def _undeclared_prefixes(name: str) -> tuple[str, str]:
    return next((pair for family, pair in _UNDECLARED_PREFIXES.items() if re.search(family, name.lower())), ("", ""))


class VectorCache:
    """Vectors on disk, by model and text. Each has a checksum, its seal, and a damaged one is made again."""

    def __init__(self, model: object) -> None:
        """`model` is all that a vector depends on besides its text."""
        self._path = cache_folder("vectors") / f"v{_CACHE_VERSION}-{hash_value(model)[:32]}.sqlite"

    def vectors(self, texts: Sequence[str], embed: Callable[[list[str]], np.ndarray]) -> np.ndarray:
        keys = {text: hashlib.sha256(f"{self._path.name}{text}".encode()).digest() for text in texts}
        found = self._using(lambda database: _read(database, keys))
        missing = sorted(keys.keys() - found.keys(), key=lambda text: (len(text), text))
        for start in range(0, len(missing), _TEXTS_AT_ONCE):
            batch = missing[start : start + _TEXTS_AT_ONCE]
            made = dict(zip(batch, (vector.tobytes() for vector in embed(batch).astype("<f4")), strict=True))
            self._store([(keys[text], vector, _seal(keys[text], vector)) for text, vector in made.items()])
            found |= made
        return np.stack([np.frombuffer(found[text], "<f4") for text in texts])

    def _store(self, rows: list[tuple[bytes, bytes, bytes]]) -> None:
        self._using(lambda database: database.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", rows))

    def _using(self, work: Callable[[sqlite3.Connection], Any]) -> Any:
        try:
            return self._in_transaction(work)
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            logger.warning("The cache %s is damaged (%s), and is being rebuilt.", self._path, error)
            self._path.unlink(missing_ok=True)
        try:
            return self._in_transaction(work)
        except sqlite3.DatabaseError as error:
            raise InputError(f"Cannot use {self._path}: {error}. Set SPARKNOTES_QA_CACHE to another folder.") from error

    def _in_transaction(self, work: Callable[[sqlite3.Connection], Any]) -> Any:
        with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
            database.execute("PRAGMA synchronous = OFF")  # The seals catch what a power cut would spoil.
            database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, seal BLOB)")
            return work(database)


def _read(database: sqlite3.Connection, keys: dict[str, bytes]) -> dict[str, bytes]:
    found = {}
    for text, key in keys.items():
        row = database.execute("SELECT vector, seal FROM vectors WHERE key = ?", [key]).fetchone()
        if row and isinstance(row[0], bytes) and row[1] == _seal(key, row[0]):
            found[text] = row[0]
    return found


def _seal(key: bytes, vector: bytes) -> bytes:
    return hashlib.sha256(key + vector).digest()[:8]
