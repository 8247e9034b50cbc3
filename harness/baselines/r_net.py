"""R-NET (Wang et al. 2017). Its attention is by dot products, so that it runs for all words at once."""

from typing import Any

import torch
from torch import Tensor, nn

from harness.baselines.classic import ReaderConfig
from harness.baselines.layers import BothWays, SpanLogits, SpanReader, WordsAndLetters, attended, with_marks
from harness.baselines.matching import MARKS


class RNet(SpanReader):
    def __init__(
        self, config: ReaderConfig, cell: str, layers: int, width: int, dropout: float = 0.2, **embedding: Any
    ) -> None:
        super().__init__()
        self.embedding = WordsAndLetters(config, **embedding)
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
        return self.standardise(torch.cat(self.encoder.each_layer(with_marks(words, marks), mask), -1), mask)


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
