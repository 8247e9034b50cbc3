"""InferSent, version 2: a bidirectional LSTM over fastText vectors, max-pooled. The user supplies both files."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence

from qa_corpus.checkpoints import torch_device
from qa_corpus.retrieval.neural import DenseRetriever, Encoder
from qa_corpus.retrieval.settings import RetrievalSettings
from qa_corpus.support.errors import InputError, first_line
from qa_corpus.support.storage import hash_file, hash_value
from qa_corpus.support.word_vectors import WordVectors

_TOKEN = re.compile(r"\w+(?:-\w+)*|'\w+|\S")
_BATCH = 32


class InferSentRetriever(DenseRetriever):
    reads_word_vectors = True

    def __init__(self, settings: RetrievalSettings) -> None:
        if not (settings.retriever_model and settings.word_vectors):
            raise InputError(
                "InferSent needs two files: --retriever-model infersent2.pkl --word-vectors crawl-300d-2M.vec"
            )
        self._weights, self._word_vectors = Path(settings.retriever_model), Path(settings.word_vectors)
        super().__init__(settings, "infersent", hash_value([hash_file(self._weights), hash_file(self._word_vectors)]))

    @cached_property
    def encoder(self) -> Encoder:
        return InferSent(self._weights, self._word_vectors, self.settings.device)


class InferSent:
    def __init__(self, weights: Path, vectors: Path, device: str) -> None:
        self._device = torch_device(device)
        self._lstm = _load_lstm(weights).to(self._device)
        self._vectors = WordVectors(vectors, self._lstm.input_size)

    @torch.inference_mode()
    def encode(self, texts: Sequence[str], role: str) -> np.ndarray:
        sentences = [["<p>", *_TOKEN.findall(text.replace("’", "'")), "</p>"] for text in texts]
        known = self._vectors.of({word for words in sentences for word in words})
        nothing = [np.zeros(self._lstm.input_size, np.float32)]
        rows = [np.stack([known[word] for word in words if word in known] or nothing) for words in sentences]
        return np.concatenate([self._pooled(rows[start : start + _BATCH]) for start in range(0, len(rows), _BATCH)])

    def _pooled(self, rows: list[np.ndarray]) -> np.ndarray:
        packed = pack_sequence([torch.from_numpy(row) for row in rows], enforce_sorted=False).to(self._device)
        states, _ = pad_packed_sequence(self._lstm(packed)[0], padding_value=-torch.inf)
        return states.amax(0).cpu().numpy()


def _load_lstm(path: Path) -> torch.nn.LSTM:
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
        state = {name.removeprefix("enc_lstm."): tensor for name, tensor in stored.items()}
        lstm = torch.nn.LSTM(state["weight_ih_l0"].shape[1], state["weight_hh_l0"].shape[1], bidirectional=True)
        lstm.load_state_dict(state)
    except Exception as error:  # Unpickling a stray file can raise anything.
        raise InputError(
            f"{path} is not InferSent's weights ({type(error).__name__}: {first_line(error)[:60]}). "
            "It must hold only the tensors of enc_lstm, as infersent2.pkl does. Download it again."
        ) from error
    return lstm.eval()
