"""Parts that the classic readers share. None lets padding reach a real position."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn

from harness.baselines.classic import ReaderConfig

PADDING, UNKNOWN, NO_ANSWER = 0, 1, 2
FIRST_WORD = 3
SPELLING_BYTES = 16

# Finite, so that a row with nothing to attend to gives no NaN.
_IMPOSSIBLE = -1e4
_USUAL_VECTOR_SIZE = 100


class SpanLogits(NamedTuple):
    start_logits: Tensor
    end_logits: Tensor


def masked(scores: Tensor, mask: Tensor) -> Tensor:
    return scores.masked_fill(~mask, _IMPOSSIBLE)


def attended(scores: Tensor, mask: Tensor, values: Tensor) -> Tensor:
    """Scores are (batch, queries, places), the mask (batch, places) and values (batch, places, width)."""
    return masked(scores, mask[:, None]).softmax(-1) @ values


class WordTable(nn.Embedding):
    def __init__(self, config: ReaderConfig, size: int = _USUAL_VECTOR_SIZE, spread: float = 0.3) -> None:
        super().__init__(FIRST_WORD + len(config.words), config.vector_size or size, PADDING)
        self._spread = spread
        self.weight.data *= spread

    def start_from(self, vectors: dict[int, Tensor]) -> None:
        """They are scaled to the table's own spread, since each source has another."""
        given = torch.stack(list(vectors.values()))
        self.weight.data[list(vectors)] = given * self._spread / given.std().clamp_min(1e-9)


class WordsAndLetters(nn.Module):
    """A word's vector, beside a convolution over its bytes. Vectors that were given stay fixed, as in the papers.

    On little data, a `projection` narrows the two, and a share of the training words is read as `unknown`.
    """

    def __init__(
        self, config: ReaderConfig, filters: int = 100, projection: int | None = None, unknown: float = 0.0
    ) -> None:
        super().__init__()
        self.words = WordTable(config).requires_grad_(config.vector_size is None)
        self.letters = nn.Embedding(256, 16, PADDING)
        self.convolution = nn.Conv1d(16, filters, kernel_size=5, padding=1)
        joined = self.words.embedding_dim + filters
        self.projection = nn.Linear(joined, projection) if projection else nn.Identity()
        self.size, self._unknown = projection or joined, unknown

    def forward(self, words: Tensor, spelled_as: Tensor, spellings: Tensor) -> Tensor:
        """A batch has each of its `spellings` once, and `spelled_as` gives each word's."""
        shapes = self.convolution(self.letters(spellings).transpose(1, 2)).amax(-1).tanh()
        letters = nn.functional.embedding(spelled_as, shapes)
        if self.training and self._unknown:
            hidden = (torch.rand(words.shape, device=words.device) < self._unknown) & (words >= FIRST_WORD)
            words, letters = words.masked_fill(hidden, UNKNOWN), letters * ~hidden[..., None]
        return self.projection(torch.cat([self.words(words), letters], -1))


def with_marks(words: Tensor, marks: Tensor | None) -> Tensor:
    return words if marks is None else torch.cat([words, marks], -1)


class BothWays(nn.Module):
    """Bidirectional recurrent layers. Each row is reversed within its length, which a CPU runs faster than packing."""

    def __init__(self, inputs: int, width: int, cell: str = "LSTM", layers: int = 1, dropout: float = 0.2) -> None:
        super().__init__()
        kind = {"GRU": nn.GRU, "LSTM": nn.LSTM}[cell]
        sizes = [inputs, *[2 * width] * (layers - 1)]
        self.onward, self.backward = (
            nn.ModuleList(kind(size, width, batch_first=True) for size in sizes) for _ in "ab"
        )
        self.dropout = nn.Dropout1d(dropout)

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        return self.each_layer(inputs, mask)[-1]

    def each_layer(self, inputs: Tensor, mask: Tensor) -> list[Tensor]:
        places = torch.arange(mask.shape[1], device=mask.device)
        mirrored = torch.where(mask, mask.sum(1, keepdim=True) - 1 - places, places)[..., None]
        outputs = []
        for onward, backward in zip(self.onward, self.backward, strict=True):
            # A feature is dropped at every step of a row or at none.
            inputs = self.dropout(inputs.transpose(1, 2)).transpose(1, 2)
            inputs = torch.cat([onward(inputs)[0], _at(backward(_at(inputs, mirrored))[0], mirrored)], -1)
            outputs.append(inputs)
        return outputs


def _at(values: Tensor, places: Tensor) -> Tensor:
    return values.gather(1, places.expand_as(values))


class SpanReader(nn.Module, ABC):
    """Encodes a context and a question in the same way, and then marks the answer's span."""

    embedding: WordsAndLetters

    def forward(
        self,
        context: Tensor,
        question: Tensor,
        context_spelled: Tensor,
        question_spelled: Tensor,
        spellings: Tensor,
        context_marks: Tensor | None = None,
        question_marks: Tensor | None = None,
    ) -> SpanLogits:
        in_context, in_question = context != PADDING, question != PADDING
        passage = self._encoded(self.embedding(context, context_spelled, spellings), context_marks, in_context)
        query = self._encoded(self.embedding(question, question_spelled, spellings), question_marks, in_question)
        return self._spans(passage, query, in_context, in_question)

    @abstractmethod
    def _encoded(self, words: Tensor, marks: Tensor | None, mask: Tensor) -> Tensor: ...

    @abstractmethod
    def _spans(self, passage: Tensor, query: Tensor, in_context: Tensor, in_question: Tensor) -> SpanLogits: ...
