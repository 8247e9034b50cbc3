"""Text as the classic readers see it: tokens, numbered and spelled in bytes, and the vectors they start from."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel
from wordfreq import top_n_list

from harness.baselines.layers import FIRST_WORD, NO_ANSWER, PADDING, SPELLING_BYTES, UNKNOWN
from harness.baselines.matching import TOKEN, marks
from harness.models.batching import padded
from harness.models.loading import load_tokenizer
from harness.questions import Question
from harness.scorers.spans import Window, window_slices
from qa_corpus.checkpoints import Checkpoint, find_checkpoint
from qa_corpus.english.text import sentences
from qa_corpus.support.errors import InputError, first_line
from qa_corpus.support.storage import hash_file
from qa_corpus.support.word_vectors import WordVectors

_CPU = torch.device("cpu")
_LEAST_ROOM = 8
_COMMON_WORDS = 50_000
_SUFFIXES = {".txt", ".vec", ".gz", ".zip", ".bin"}


def lowered_tokens(text: str) -> list[str]:
    return [token.lower() for token in TOKEN.findall(text)]


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.numbers = {word: number for number, word in enumerate(words, FIRST_WORD)}

    def numbered(self, tokens: Sequence[str]) -> list[int]:
        """A recurrent layer needs a step to take, so an empty text is one unknown word."""
        return [self.numbers.get(token.lower(), UNKNOWN) for token in tokens] or [UNKNOWN]

    def matrix(self, texts: Sequence[str]) -> Tensor:
        """A row of words for each text, with no punctuation."""
        return padded([self.numbered(re.findall(r"\w+", text)) for text in texts or [""]], _CPU)


class TextEncoder:
    """For the readers that pick an answer. Each names the forms of the text that it `reads`."""

    def __init__(self, vocabulary: Vocabulary, reads: Sequence[str]) -> None:
        self._vocabulary, self._reads = vocabulary, reads
        # These networks are so small that reading the text again in every epoch would take most of the time.
        self.encode = lru_cache(2**16)(self._encode)

    def _encode(self, question: Question) -> dict[str, Tensor]:
        forms = {
            "question": lambda: self._vocabulary.matrix([question.text])[0],
            "context": lambda: torch.tensor(self._vocabulary.numbered(TOKEN.findall(question.context))),
            "sentences": lambda: self._vocabulary.matrix(sentences(question.context)),
        }
        return {name: forms[name]() for name in self._reads}

    def collate(self, questions: Sequence[Question], device: torch.device) -> dict[str, Tensor]:
        encoded = list(map(self.encode, questions))
        return {name: _stacked([each[name] for each in encoded]).to(device) for name in self._reads}


def _stacked(tensors: list[Tensor]) -> Tensor:
    shape = [max(sizes) for sizes in zip(*(tensor.shape for tensor in tensors), strict=True)]
    batch = torch.full([len(tensors), *shape], PADDING)
    for row, tensor in zip(batch.numpy(), tensors, strict=True):
        row[tuple(map(slice, tensor.shape))] = tensor.numpy()
    return batch


class WordWindows:
    """For the readers that mark a span. A window's context is led by the token that stands for "no answer"."""

    def __init__(self, vocabulary: Vocabulary, max_length: int, marked: bool) -> None:
        self._vocabulary, self._max_length, self._marked = vocabulary, max_length, marked

    def has_room(self, question: Question) -> bool:
        return len(TOKEN.findall(question.text)) + _LEAST_ROOM <= self._max_length

    def windows(self, question: Question) -> list[Window]:
        asked, tokens = TOKEN.findall(question.text) or [""], list(TOKEN.finditer(question.context))
        marked = marks(question.context, question.text) if self._marked else None
        windows = []
        for part in window_slices(len(tokens), self._max_length - len(asked) - 1):
            inputs: dict[str, Any] = {"question": asked, "context": ["", *(each[0] for each in tokens[part])]}
            if marked:
                inputs["context_marks"] = _led_by_zeros(marked[0][part], len(inputs["context"]))
                inputs["question_marks"] = _led_by_zeros(marked[1], len(asked))
            windows.append(Window(inputs, [each.span() for each in tokens[part]], 1, 0))
        return windows

    def collate(self, inputs: Sequence[dict[str, Any]], device: torch.device) -> dict[str, Tensor]:
        spellings: dict[str, int] = {}
        batch = {}
        for name in ["context", "question"]:
            batch[name] = padded([self._vocabulary.numbered(each[name]) for each in inputs], device)
            places = [[spellings.setdefault(token, len(spellings)) for token in each[name]] for each in inputs]
            batch[f"{name}_spelled"] = padded(places, device)
            if self._marked:
                batch[f"{name}_marks"] = pad_sequence([each[f"{name}_marks"] for each in inputs], True).to(device)
        batch["context"][:, 0] = NO_ANSWER
        spelled = [token.encode(errors="replace")[:SPELLING_BYTES].ljust(SPELLING_BYTES, b"\0") for token in spellings]
        return batch | {"spellings": torch.tensor(list(map(list, spelled)), device=device)}


def _led_by_zeros(rows: np.ndarray, length: int) -> Tensor:
    """For the tokens that no text has: "no answer", and the one word of an empty question."""
    return torch.from_numpy(np.concatenate([np.zeros((length - len(rows), rows.shape[1]), rows.dtype), rows]))


@dataclass(frozen=True)
class VectorSource:
    """Word vectors for a reader to start from."""

    read: Callable[[list[str], int], dict[str, Tensor]]
    weights_hash: str

    def vectors(self, words: Iterable[str], with_common: bool) -> dict[str, Tensor]:
        """For those of the words that it has, and the commonest, which new texts will use."""
        return self.read(list(words), _COMMON_WORDS * with_common)


def find_vectors(name: str, trust_remote_code: bool) -> VectorSource:
    """From a GloVe or fastText file, a spaCy model, or the embeddings of a model on the hub."""
    path = Path(name).expanduser()
    if path.is_file():
        return VectorSource(partial(_from_file, path), hash_file(path))
    # An installed spaCy package keeps its model one folder down.
    if table := next((each for depth in ["", "*/"] for each in sorted(path.glob(f"{depth}vocab/vectors"))), None):
        return VectorSource(partial(_from_spacy, table.parent), hash_file(table))
    if path.suffix in _SUFFIXES and not path.is_dir():
        raise InputError(f"{name} does not exist. Give --word-vectors a text file of vectors, or a model.")
    checkpoint = find_checkpoint(name, None, trust_remote_code)
    return VectorSource(partial(_from_model, checkpoint), checkpoint.weights_hash)


def _from_file(path: Path, words: list[str], most: int) -> dict[str, Tensor]:
    """Such a file lists its commonest words first."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        # fastText's first line has only two fields: the counts.
        lines = (fields for line in file if len(fields := line.split()) > 2)
        first = next(lines, ["", ""])
        common = [first[0], *(fields[0] for fields in islice(lines, most))][:most]
    found = WordVectors(path, len(first) - 1).of([*words, *(word for word in common if word == word.lower())])
    if found.keys().isdisjoint(words):
        raise InputError(f"{path} has none of the training words. Give vectors for their language, in lower case.")
    return {word: torch.from_numpy(found[word]) for word in sorted(found)}


def _from_spacy(folder: Path, words: list[str], most: int) -> dict[str, Tensor]:
    try:
        from spacy.vocab import Vocab
    except ImportError as error:
        raise InputError(f"{folder.parent} is a spaCy model. To read its vectors, run: pip install spacy") from error
    try:
        vocab = Vocab().from_disk(folder, exclude=["strings", "lookups"])
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{folder} is damaged ({first_line(error)}). Install the spaCy model again.") from error
    if not any(map(vocab.has_vector, words)):
        raise InputError(
            f"{folder.parent} has vectors for none of the training words. Give a model such as en_core_web_md: "
            "those that end in _sm have no vectors."
        )
    wanted = sorted({*words, *top_n_list("en", most)[:most]})
    return {word: torch.tensor(vocab.get_vector(word)) for word in wanted if vocab.has_vector(word)}


def _from_model(checkpoint: Checkpoint, words: list[str], most: int) -> dict[str, Tensor]:
    """A word's vector is the mean of its pieces'."""
    tokenizer = load_tokenizer(checkpoint)
    table = checkpoint.load(AutoModel).get_input_embeddings().weight.detach().float()
    common = (tokenizer.decode([token]).strip().lower() for token in range(min(most, len(tokenizer))))
    wanted = sorted({*words, *(word for word in common if word.isalnum())})
    pieces = tokenizer([f" {word}" for word in wanted], add_special_tokens=False)["input_ids"]
    return {word: table[own].mean(0) for word, own in zip(wanted, pieces, strict=True) if own}
