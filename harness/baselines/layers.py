"""Parts that the classic readers share. None lets padding reach a real position."""

import torch
from torch import Tensor, nn

from harness.baselines.trainable import ReaderConfig

PADDING, UNKNOWN, NO_ANSWER = 0, 1, 2
FIRST_WORD = 3
SPELLING_BYTES = 16

# Finite, so that a row with nothing to attend to gives no NaN.
_IMPOSSIBLE = -1e4
_USUAL_VECTOR_SIZE = 100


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
