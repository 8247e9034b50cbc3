"""Text as the classic readers see it: words and punctuation marks, numbered, and spelled in bytes."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from harness.baselines.layers import FIRST_WORD, NO_ANSWER, PADDING, SPELLING_BYTES, UNKNOWN
from harness.baselines.matching import TOKEN, marks
from harness.models.batching import padded
from harness.questions import Question
from harness.scorers.spans import Window, window_slices
from qa_corpus.english.text import sentences

_CPU = torch.device("cpu")
_LEAST_ROOM = 8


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
