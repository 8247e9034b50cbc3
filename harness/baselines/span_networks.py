"""The classic readers that mark the answer's span in the context: BiDAF and R-NET."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from harness.baselines.layers import FIRST_WORD, PADDING, UNKNOWN, BothWays, WordTable, attended, masked
from harness.baselines.matching import MARKS
from harness.baselines.trainable import ReaderConfig


class SpanLogits(NamedTuple):
    start_logits: Tensor
    end_logits: Tensor


class SpanNetwork(nn.Module, ABC):
    """Encodes a context and a question in the same way, and then marks the answer's span."""

    embedding: "_WordsAndLetters"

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


class Bidaf(SpanNetwork):
    """Bidirectional attention flow (Seo et al. 2016)."""

    def __init__(self, config: ReaderConfig, width: int, dropout: float = 0.2, **embedding: Any) -> None:
        super().__init__()
        self.embedding = _WordsAndLetters(config, **embedding)
        self.highways = nn.Sequential(_Highway(self.embedding.size), _Highway(self.embedding.size))
        self.encoder = BothWays(self.embedding.size + MARKS * config.marked, width, dropout=dropout)
        self.similarity = nn.Parameter(torch.randn(3, 2 * width) / (2 * width) ** 0.5)
        self.modelling = BothWays(8 * width, width, layers=2, dropout=dropout)
        self.end_modelling = BothWays(2 * width, width, dropout=dropout)
        self.start, self.end = nn.Linear(10 * width, 1), nn.Linear(10 * width, 1)

    def _spans(self, passage: Tensor, query: Tensor, in_context: Tensor, in_question: Tensor) -> SpanLogits:
        flow = self._flow(passage, query, in_context, in_question)
        modelled = self.modelling(flow, in_context)
        starts = self.start(torch.cat([flow, modelled], -1))
        ends = self.end(torch.cat([flow, self.end_modelling(modelled, in_context)], -1))
        return SpanLogits(starts[..., 0], ends[..., 0])

    def _encoded(self, words: Tensor, marks: Tensor | None, mask: Tensor) -> Tensor:
        return self.encoder(_with_marks(self.highways(words), marks), mask)

    def _flow(self, passage: Tensor, query: Tensor, in_context: Tensor, in_question: Tensor) -> Tensor:
        # w · [h; u; h * u] for each pair of words, without making the pairs.
        of_passage, of_query, of_both = self.similarity
        scores = (passage @ of_passage)[:, :, None] + (query @ of_query)[:, None] + (passage * of_both) @ query.mT
        from_query = attended(scores, in_question, query)
        from_passage = attended(masked(scores, in_question[:, None]).amax(-1)[:, None], in_context, passage)
        return torch.cat([passage, from_query, passage * from_query, passage * from_passage], -1)


class _Highway(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.layer = nn.Linear(size, 2 * size)

    def forward(self, inputs: Tensor) -> Tensor:
        changed, gate = self.layer(inputs).chunk(2, -1)
        return torch.lerp(inputs, changed.relu(), gate.sigmoid())


class RNet(SpanNetwork):
    """R-NET (Wang et al. 2017). Its attention is by dot products, so that it runs for all words at once."""

    def __init__(
        self, config: ReaderConfig, cell: str, layers: int, width: int, dropout: float = 0.2, **embedding: Any
    ) -> None:
        super().__init__()
        self.embedding = _WordsAndLetters(config, **embedding)
        self.encoder = BothWays(self.embedding.size + MARKS * config.marked, width, cell, layers, dropout)
        encoded = 2 * width * layers
        self.question_matching = _GatedAttention(encoded, width, cell, dropout)
        self.self_matching = _GatedAttention(2 * width, width, cell, dropout)
        self.question_pooling = nn.Sequential(nn.Linear(encoded, width), nn.Tanh(), nn.Linear(width, 1))
        self.pointer = _Pointer(2 * width, encoded, width)
        self.standardise = _Standardise()

    def _spans(self, passage: Tensor, query: Tensor, in_context: Tensor, in_question: Tensor) -> SpanLogits:
        passage = self.standardise(self.question_matching(passage, in_context, query, in_question), in_context)
        passage = self.standardise(self.self_matching(passage, in_context, passage, in_context), in_context)
        return self.pointer(passage, in_context, attended(self.question_pooling(query).mT, in_question, query)[:, 0])

    def _encoded(self, words: Tensor, marks: Tensor | None, mask: Tensor) -> Tensor:
        return self.standardise(torch.cat(self.encoder.each_layer(_with_marks(words, marks), mask), -1), mask)


class _Standardise(nn.Module):
    """Each feature over a text's words. Without it, the stacked layers saturate and every word looks the same."""

    def __init__(self) -> None:
        super().__init__()
        self.enabled = nn.Buffer(torch.ones(()))
        self.register_load_state_dict_pre_hook(_off_in_format_1)

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        shares = (mask / mask.sum(1, keepdim=True))[:, None]
        centred = words - shares @ words
        return centred * (shares @ centred.square() + 1e-3).rsqrt() if self.enabled else words


def _off_in_format_1(module: nn.Module, weights: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """The networks of format version 1 were trained without it."""
    weights.setdefault(f"{prefix}enabled", torch.zeros(()))


class _GatedAttention(nn.Module):
    """Each word is joined to what it attends to in `memory`. A gate lets through the parts that matter."""

    def __init__(self, size: int, width: int, cell: str, dropout: float) -> None:
        super().__init__()
        self.projection = nn.Sequential(nn.Linear(size, width, bias=False), nn.ReLU())
        self.gate = nn.Linear(2 * size, 2 * size)
        self.recurrent = BothWays(2 * size, width, cell, dropout=dropout)

    def forward(self, words: Tensor, mask: Tensor, memory: Tensor, in_memory: Tensor) -> Tensor:
        queries, keys = self.projection(words), self.projection(memory)
        joined = torch.cat([words, attended(queries @ keys.mT / keys.shape[-1] ** 0.5, in_memory, memory)], -1)
        return self.recurrent(joined * self.gate(joined).sigmoid(), mask)


class _Pointer(nn.Module):
    """It points at the start from the question's state, reads what is there, and points at the end."""

    def __init__(self, size: int, state_size: int, width: int) -> None:
        super().__init__()
        self.of_words, self.of_state = nn.Linear(size, width), nn.Linear(state_size, width, bias=False)
        self.weights = nn.Linear(width, 1, bias=False)
        self.step = nn.GRUCell(size, state_size)

    def forward(self, passage: Tensor, mask: Tensor, state: Tensor) -> SpanLogits:
        keys = self.of_words(passage)
        starts = self._logits(keys, state)
        state = self.step(attended(starts[:, None], mask, passage)[:, 0], state)
        return SpanLogits(starts, self._logits(keys, state))

    def _logits(self, keys: Tensor, state: Tensor) -> Tensor:
        return self.weights((keys + self.of_state(state)[:, None]).tanh())[..., 0]


class _WordsAndLetters(nn.Module):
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


def _with_marks(words: Tensor, marks: Tensor | None) -> Tensor:
    return words if marks is None else torch.cat([words, marks], -1)
