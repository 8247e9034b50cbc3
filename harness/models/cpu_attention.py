"""Attention to a long run of keys on a CPU, through oneDNN.

torch's own kernel goes through MKL, which reaches a third of this speed on AMD's processors. Here a block of keys takes
two matrix products and nothing else, because oneDNN applies the softmax's exponential before it rounds the first one.
It offers no exponential, but the sigmoid of a number far below zero is the same thing. So every logit is lowered by a
reference, which is an extra column of the queries. An extra column of the values sums the softmax's denominator.
"""

import math
from functools import cache

import torch
from torch.nn.functional import pad

from harness.models.cpu_kernels import onednn_has, onednn_linear
from qa_corpus.checkpoints import has_bfloat16

# float32 keeps exponents down to -87, and under -14 it cannot tell a sigmoid from an exponential.
_HEADROOM, _HIGHEST_LOGIT = 45.0, -14.0
# The weights of one block stay in the processor's cache.
_BLOCK_WEIGHTS = 2**20
_FEWEST_QUERIES, _FEWEST_KEYS = 256, 512


def suits_blocks(query: torch.Tensor, key: torch.Tensor) -> bool:
    is_large = query.shape[-2] >= _FEWEST_QUERIES and key.shape[-2] >= _FEWEST_KEYS
    return is_large and query.device.type == "cpu" and query.dtype in _quick_types()


@cache
def _quick_types() -> set[torch.dtype]:
    """With AMX, torch's kernel uses oneDNN already."""
    if not onednn_has("AVX512") or torch.cpu._is_amx_tile_supported():
        return set()
    return {torch.float32, torch.bfloat16} if has_bfloat16("cpu") else {torch.float32}


def attend_in_blocks(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float | None, known_totals: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor] | None:
    """The output, and the logarithm of each query's softmax denominator. Every query sees every key.

    `known_totals` are those logarithms for the other keys that the queries see. A key whose logit is far below them
    counts for nothing. If one is too far above them, the result is None.
    """
    reference = (known_totals + _HEADROOM).to(query.dtype)[..., None]
    # bfloat16 is multiplied in pairs, so two columns cost no more than one.
    query = torch.cat([query * (scale or query.shape[-1] ** -0.5), pad(-reference, (0, 1))], dim=-1)
    sums = torch.zeros(*query.shape[:-1], value.shape[-1] + 1)
    size = max(_FEWEST_KEYS, _BLOCK_WEIGHTS // query.shape[-2])
    by_head = (each.flatten(0, 1) for each in (query, key, value, sums))
    for queries, keys, values, own_sums in zip(*by_head, strict=True):
        for some_keys, some_values in zip(keys.split(size), values.split(size), strict=True):
            weights = onednn_linear(queries, pad(some_keys, (0, 2), value=1.0), activation="sigmoid")
            own_sums += onednn_linear(weights, pad(some_values, (0, 1), value=1.0).T)
    totals = sums[..., -1:].clamp_min(torch.finfo(sums.dtype).tiny)
    if totals.max() > math.exp(_HIGHEST_LOGIT):
        return None
    return sums[..., :-1] / totals, (totals.log() + reference)[..., 0]
