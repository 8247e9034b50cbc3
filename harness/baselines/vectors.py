"""Word vectors for a reader to start from: a GloVe or fastText file, a spaCy model, or a hub model's embeddings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor
from transformers import AutoModel
from wordfreq import top_n_list

from harness.models.loading import load_tokenizer
from qa_corpus.checkpoints import Checkpoint, find_checkpoint
from qa_corpus.support.errors import InputError, first_line
from qa_corpus.support.storage import hash_file
from qa_corpus.support.word_vectors import WordVectors

_COMMON_WORDS = 50_000
_SUFFIXES = {".txt", ".vec", ".gz", ".zip", ".bin"}


@dataclass(frozen=True)
class VectorSource:
    read: Callable[[list[str], int], dict[str, Tensor]]
    weights_hash: str

    def vectors(self, words: Iterable[str], with_common: bool) -> dict[str, Tensor]:
        """For those of the words that it has, and the commonest, which new texts will use."""
        return self.read(list(words), _COMMON_WORDS * with_common)


def find_vectors(name: str, trust_remote_code: bool) -> VectorSource:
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
