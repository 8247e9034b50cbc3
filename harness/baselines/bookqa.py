"""`baseline:bookqa`: the key-value memory network of Angelidis et al. (2019), over each book's own word vectors."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from entmax import sparsemax
from safetensors.torch import load_file, save_file
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from harness.baselines.hashed_memory import HashedMemory
from harness.baselines.mentions import MentionIndex, book_of, terms_in
from harness.baselines.trainable import BOOKQA
from harness.outputs import Answer, Capabilities
from harness.questions import Question
from harness.scorers.protocol import Scorer
from harness.settings import ModelSettings
from harness.tasks.cast import CastQuestion, require_cast, sentences_with_characters, without_mentions
from qa_corpus.characters.aliases import Aliases, Mention, find_characters
from qa_corpus.checkpoints import Checkpoint, torch_device
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import read_versioned_json, write_json

_WEIGHTS, _CONFIG = "model.safetensors", "config.json"

# A saved network depends on all of these: changing one needs a new version of its format.
_DIMENSIONS = 100
_WINDOW, _CONTEXT_SMOOTHING = 10, 0.75
_HOPS, _MOST_SENTENCES = 3, 200
# After its own dimensions, a vector says whether it is a character's, how prominent that is, and whether the question
# names it. Last comes a constant, which gives each matrix a bias.
_TRAITS = 3
_WIDTH = _DIMENSIONS + _TRAITS + 1
_SHARED_GAIN, _OWN_GAIN = 10.0, 0.1
_MASKED = -1e4


class BookQAScorer(Scorer):
    capabilities = Capabilities(reads_every_option=True)

    def __init__(self, checkpoint: Checkpoint, settings: ModelSettings) -> None:
        self._name, self._device = checkpoint.name, torch_device(settings.device)
        self._network = network_of(checkpoint).to(self._device).eval()

    @torch.inference_mode()
    def answer(self, questions: Sequence[Question]) -> list[Answer]:
        asked = [require_cast(question, self._name) for question in questions]
        batch = self._network.collate(list(map(self._network.memories_of, asked)))
        logits = self._network(**{name: tensor.to(self._device) for name, tensor in batch.items()})
        return [Answer(scores=row[: len(each.options)]) for row, each in zip(logits.tolist(), questions, strict=True)]


def network_of(checkpoint: Checkpoint) -> Any:
    """The saved network, of whichever format version, or a new one if nothing is saved."""
    config = checkpoint.file(_CONFIG)
    if not (stored := config and read_versioned_json(config, BOOKQA.kind, BOOKQA.version)):
        return KeyValueMemory()
    if (weights := checkpoint.file(_WEIGHTS)) is None:
        raise InputError(f"{checkpoint.name} has no {_WEIGHTS}. Copy the whole folder, or train it again.")
    network = HashedMemory() if stored["format_version"] == HashedMemory.format_version else KeyValueMemory()
    with checkpoint.explaining_errors():
        network.load_state_dict(load_file(weights))
    return network


def save_network(network: Any, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    save_file(network.state_dict(), folder / _WEIGHTS)
    write_json(folder / _CONFIG, {"format": BOOKQA.kind, "format_version": network.format_version})


class Memories(NamedTuple):
    query: np.ndarray
    keys: np.ndarray
    values: np.ndarray
    characters: np.ndarray
    """Without their traits, so that a book's questions share one array."""
    traits: np.ndarray


class KeyValueMemory(nn.Module):
    format_version, learning_rate = 2, 0.02

    def __init__(self) -> None:
        super().__init__()
        self.hops = nn.ModuleList(_Matrix(3.0) for _ in range(_HOPS))
        self.from_memory, self.from_query = _Matrix(1.0), _Matrix(0.0)

    def forward(self, query: Tensor, keys: Tensor, values: Tensor, candidates: Tensor) -> Tensor:
        """A logit for each candidate."""
        no_memory, no_candidate = values[..., _DIMENSIONS] == 0, candidates[..., _DIMENSIONS] == 0
        query, keys, values, candidates = (pad(each, (0, 1), value=1.0) for each in (query, keys, values, candidates))
        state = query
        for hop in self.hops:
            match = torch.einsum("bd,bsd->bs", hop(state), keys)
            read = torch.einsum("bs,bsd->bd", sparsemax(match.masked_fill(no_memory, _MASKED)), values)
            state = state + read
        wanted = self.from_memory(read) + self.from_query(query)
        return torch.einsum("bd,bcd->bc", wanted, candidates).masked_fill(no_candidate, _MASKED)

    @staticmethod
    def memories_of(question: CastQuestion) -> Memories:
        """A sentence's key is the mean vector of its tokens, and its value is that of its characters."""
        book, size = _vectors_of(book_of(question), question.aliases), len(question.options)
        named = find_characters(question.text, question.aliases)
        traits = np.zeros((size, _TRAITS), dtype=np.float32)
        traits[:, 0], traits[:, 1] = 1, 1 + np.log(np.array(question.mentions) / max(question.mentions)) / 2
        traits[[mention.option for mention in named], 2] = 1

        def mean(mentions: list[Mention], words: str = "") -> np.ndarray:
            characters = [mention.option for mention in mentions]
            rows = characters + [book.rows[term] for term in terms_in(words) if term in book.rows]
            return np.concatenate([book.table[rows].sum(axis=0), traits[characters].sum(axis=0)]) / max(len(rows), 1)

        sentences = sentences_with_characters(question.context, question.aliases)[:_MOST_SENTENCES] or [("", [])]
        return Memories(
            mean(named, without_mentions(question.text, (0, len(question.text)), named)),
            np.array([mean(mentions, words) for words, mentions in sentences]),
            np.array([mean(mentions) for _, mentions in sentences]),
            book.table[:size],
            traits,
        )

    @staticmethod
    def collate(batch: Sequence[Memories]) -> dict[str, Tensor]:
        def padded(arrays: Sequence[np.ndarray]) -> Tensor:
            return pad_sequence(list(map(torch.from_numpy, arrays)), batch_first=True)

        query, keys, values, characters, traits = map(padded, zip(*batch, strict=True))
        return {"query": query, "keys": keys, "values": values, "candidates": torch.cat([characters, traits], dim=-1)}


class _Matrix(nn.Module):
    """Each book has its own word vectors, so only a scale and the traits' weights can carry over between books.

    Those learn a hundred times faster than the other entries, which would otherwise memorise the training books.
    """

    def __init__(self, identity: float) -> None:
        super().__init__()
        self.identity = nn.Parameter(torch.tensor(identity / _SHARED_GAIN))
        self.entries = nn.Parameter(torch.zeros(_WIDTH, _WIDTH))
        self.gains = torch.full((_WIDTH, _WIDTH), _OWN_GAIN)
        self.gains[_DIMENSIONS:, _DIMENSIONS:] = _SHARED_GAIN

    def forward(self, vectors: Tensor) -> Tensor:
        own = pad(vectors[:, :_DIMENSIONS], (0, _WIDTH - _DIMENSIONS))
        return _SHARED_GAIN * self.identity * own + vectors @ (self.gains.to(vectors) * self.entries)


class BookVectors:
    """Word vectors trained on one book, in which each character is a single token whatever name it goes by.

    They factorise the pointwise mutual information of neighbouring tokens, which skip-gram training approximates (Levy
    and Goldberg 2014). `table` has a row for each character, in the options' order, then one for each of `rows`.
    """

    def __init__(self, text: str, aliases: Aliases) -> None:
        book = MentionIndex(text, aliases)
        places = {term: _outside_names(each, book) for term, each in book.places.items()}
        places = {term: each for term, each in places.items() if len(each)}
        self.rows = {term: row for row, term in enumerate(places, start=len(aliases))}
        tokens = np.concatenate([book.who, *(np.full(len(each), self.rows[term]) for term, each in places.items())])
        in_order = tokens[np.argsort(np.concatenate([book.starts, *places.values()]))]
        self.table = _trained(in_order, len(aliases) + len(places))


def _outside_names(places: np.ndarray, book: MentionIndex) -> np.ndarray:
    return places[np.searchsorted(book.starts, places, "right") == np.searchsorted(book.ends, places, "right")]


def _trained(tokens: np.ndarray, size: int) -> np.ndarray:
    table = np.zeros((size, _DIMENSIONS), dtype=np.float32)
    if len(tokens) > 1:
        left, strengths, _ = randomized_svd(_information(tokens, size), _DIMENSIONS, n_iter=3, random_state=0)
        table[:, : len(strengths)] = left * np.sqrt(strengths)
    return normalize(table)


def _information(tokens: np.ndarray, size: int) -> sparse.csr_array:
    """Positive pointwise mutual information. As in word2vec, a nearer neighbour counts for more."""
    gaps = range(1, _WINDOW + 1)
    pairs = np.concatenate([np.stack([tokens[:-gap], tokens[gap:]]) for gap in gaps], axis=1)
    weights = np.concatenate([np.full(len(tokens[gap:]), 1 - (gap - 1) / _WINDOW, dtype=np.float32) for gap in gaps])
    forward = sparse.csr_array((weights, tuple(pairs)), shape=(size, size))
    counts = (forward + forward.T).tocoo()
    totals = counts.sum(axis=1)
    as_context = totals**_CONTEXT_SMOOTHING / (totals**_CONTEXT_SMOOTHING).sum()
    counts.data = np.maximum(np.log(counts.data / totals[counts.row] / as_context[counts.col]), 0)
    return counts.tocsr()


# A run's questions are not ordered by book.
_vectors_of = lru_cache(256)(BookVectors)
