"""From items to batches, by the code that evaluation uses."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import torch

from harness.models.batching import padded
from harness.questions import Question
from harness.scorers.pairs import PairScorer
from harness.scorers.protocol import Scorer
from harness.training.items import Item

NO_SLOT = -1
_CPU = torch.device("cpu")


def with_room(items: Sequence[Item], scorer: Scorer) -> list[Item]:
    """Those whose question and options fit, since only context is ever cut."""
    return [item for item in items if scorer.fits(replace(item.example.question, context=""))]


class Collator:
    """Items are encoded as they are drawn, so that a few steps on a large dataset start at once."""

    def __init__(self, scorer: PairScorer, fit: Callable[[Question], Question], width: int) -> None:
        self._scorer, self._fit, self._width = scorer, fit, width

    def __call__(self, items: Sequence[Item]) -> dict[str, torch.Tensor]:
        """A row for each option. `slots` gives each item's logits by their place among those of all rows."""
        pairs: list[dict[str, list[int]]] = []
        slots = []
        for item in items:
            shown = self._fit(item.example.question)
            rows = range(len(pairs), len(pairs) + len(shown.options))
            slots.append([row * self._width + output for row in rows for output in item.outputs])
            pairs += self._scorer.encoder.encode(shown)
        labels = torch.tensor([item.example.label for item in items])
        return self._scorer.encoder.collate(pairs, _CPU) | {"slots": padded(slots, _CPU, NO_SLOT), "labels": labels}
