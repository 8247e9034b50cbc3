"""Batches of similar lengths under a token budget."""

from collections.abc import Callable, Iterator, Sequence

import torch

# A batch ends early rather than pad its shortest row by more than this share.
_MOST_PADDING = 0.15
# In training, one more pass through a network costs about as much as this many tokens, since every weight's gradient
# is written again.
_TOKENS_PER_PASS = 80


def batches_by_length(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Indexes, longest first, so that a run that will not fit in memory fails at once."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        width = lengths[batch[0]] if batch else 0
        if batch and (width * (len(batch) + 1) > budget or lengths[index] + 4 < width * (1 - _MOST_PADDING)):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def in_groups_by_length(
    network: Callable[[dict[str, torch.Tensor]], torch.Tensor], inputs: dict[str, torch.Tensor]
) -> torch.Tensor:
    """What `network` gives for a batch that is padded on the right, without reading most of the padding."""
    if "attention_mask" not in inputs:
        return network(inputs)
    lengths, order = inputs["attention_mask"].sum(dim=1).sort(descending=True, stable=True)
    outputs = [
        network({name: rows[order[start:end], : lengths[start]] for name, rows in inputs.items()})
        for start, end in _cheapest_groups(lengths.tolist())
    ]
    return torch.cat(outputs)[order.argsort()]


def _cheapest_groups(lengths: list[int]) -> list[tuple[int, int]]:
    """Of lengths that fall: the runs of rows with the least cost, in tokens read and in passes."""
    best: list[tuple[int, list[tuple[int, int]]]] = [(0, [])]
    for end in range(1, len(lengths) + 1):
        cost, start = min((best[at][0] + lengths[at] * (end - at), at) for at in range(end))
        best.append((cost + _TOKENS_PER_PASS, [*best[start][1], (start, end)]))
    return best[-1][1]


def padded(rows: Sequence[Sequence[int]], device: torch.device, value: int = 0) -> torch.Tensor:
    width = max(map(len, rows))
    return torch.tensor([[*row, *[value] * (width - len(row))] for row in rows], device=device)


def padding_mask(rows: Sequence[Sequence[int]], device: torch.device) -> torch.Tensor:
    return padded([[1] * len(row) for row in rows], device)
