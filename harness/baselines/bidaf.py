"""Bidirectional attention flow (Seo et al. 2016)."""

from typing import Any

import torch
from torch import Tensor, nn

from harness.baselines.classic import ReaderConfig
from harness.baselines.layers import BothWays, SpanLogits, SpanReader, WordsAndLetters, attended, masked, with_marks
from harness.baselines.matching import MARKS


class Bidaf(SpanReader):
    def __init__(self, config: ReaderConfig, width: int, dropout: float = 0.2, **embedding: Any) -> None:
        super().__init__()
        self.embedding = WordsAndLetters(config, **embedding)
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
        return self.encoder(with_marks(self.highways(words), marks), mask)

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
