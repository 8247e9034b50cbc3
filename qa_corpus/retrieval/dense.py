"""Cosine similarity between a query's vector and a passage's, for any encoder.
Vectors on disk, by model and text, so that nothing is embedded twice.
"""

import hashlib
import logging
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache
from typing import Any, Protocol

import numpy as np

from qa_corpus.english.text import sentences
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import cache_folder, hash_value

logger = logging.getLogger(__name__)

_VERSION = 1
# Saved as it goes, so that a killed build of a long book keeps its work.
_TEXTS_AT_ONCE = 512


class Encoder(Protocol):
    def encode(self, texts: Sequence[str], role: str) -> np.ndarray:
        """The role is "query" or "passage"."""
        ...


class DenseRetriever:
    def __init__(self, method: object, weights_hash: str, load: Callable[[], Encoder], pooling: str) -> None:
        self.weights_hash: str | None = weights_hash
        self._caches = {role: VectorCache([method, weights_hash, role]) for role in ["query", "passage"]}
        # A build whose vectors are all cached never loads the model.
        self._encoder = cache(load)
        self.pooling = pooling

    def score(self, passages: Sequence[str], queries: Sequence[str]) -> np.ndarray:
        parts = [[passage] if self.pooling == "whole" else sentences(passage) or [""] for passage in passages]
        starts = np.cumsum([0, *map(len, parts[:-1])])
        vectors = self._vectors([text for part in parts for text in part], "passage")
        asked = unit_length(self._vectors(queries, "query"))
        if self.pooling == "best-sentence":
            return np.maximum.reduceat(asked @ unit_length(vectors).T, starts, axis=1)
        # A cosine ignores length, so the sum and the mean of the sentences' vectors score alike.
        return asked @ unit_length(np.add.reduceat(vectors, starts)).T

    def _vectors(self, texts: Sequence[str], role: str) -> np.ndarray:
        return self._caches[role].vectors(texts, lambda batch: self._encoder().encode(batch, role)).astype(float)


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


class VectorCache:
    def __init__(self, model: object) -> None:
        """`model` is all that a vector depends on besides its text."""
        self._path = cache_folder("vectors") / f"v{_VERSION}-{hash_value(model)[:32]}.sqlite"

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
