"""Attention after a long prefix that every query sees, with no mask over the prefix and no copy of it.

transformers uses the fused causal kernel only with an empty cache. After that it makes a mask as wide as the text, and
repeats the keys for each query head. Here the prefix and the last keys are attended to apart, and the two results are
weighted by their softmax denominators, which is exact.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import causal_mask_function, sdpa_mask

_NAME = "prefix_sdpa"
_BIAS_ALIGNMENT = 16
_WIDEST_FLASH_HEAD = 256
# The scale is applied here and a window is in the mask. The others pass through a model without bearing on attention.
_KNOWN_OPTIONS = {
    "scaling",
    "sliding_window",
    "is_causal",
    "position_ids",
    "cache_position",
    "use_cache",
    "return_dict",
}


def takes_prefix_attention(network: Any) -> bool:
    usual = network.config.get_text_config()._attn_implementation == "sdpa"
    return usual and network._can_set_attn_implementation() and network.device.type in ("cpu", "cuda")


@contextmanager
def prefix_attention(network: Any) -> Iterator[None]:
    """Within it, an additive mask may cover only the last keys. Every query sees the keys before those."""
    config = network.config.get_text_config()
    usual, config._attn_implementation = config._attn_implementation, _NAME
    try:
        yield
    finally:
        config._attn_implementation = usual


def _mask(mask_function: Any = causal_mask_function, attention_mask: Any = None, **sizes: Any) -> torch.Tensor | None:
    if mask_function is causal_mask_function and attention_mask is None:
        return None
    return sdpa_mask(mask_function=mask_function, attention_mask=attention_mask, **sizes)


def _attention(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, attention_mask: Any, **options: Any
) -> tuple[torch.Tensor, None]:
    _require_known(options)
    rows, heads, length, _ = query.shape
    prefix = key.shape[2] - (length if attention_mask is None else attention_mask.shape[-1])
    if not prefix or (length == 1 and attention_mask is None):
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    scale, groups = options.get("scaling"), heads // key.shape[1]
    # The query heads of one key head go together, as more queries.
    folded = query.reshape(rows, key.shape[1], groups * length, -1)
    early, early_total = _attend(folded, key[:, :, :prefix], value[:, :, :prefix], scale)
    key, value = (each[:, :, prefix:].repeat_interleave(groups, dim=1) for each in (key, value))
    late, late_total = _attend(query, key, value, scale, causal=attention_mask is None, mask=attention_mask)
    share = (late_total - early_total.reshape(late_total.shape)).sigmoid()[..., None]
    merged = torch.lerp(early.reshape(late.shape).float(), late.float(), share)
    return merged.to(query.dtype).transpose(1, 2).contiguous(), None


def _require_known(options: dict[str, Any]) -> None:
    """A dropped option, such as a choice of keys, may change nothing until the text is longer than any probe."""
    for name in options.keys() - _KNOWN_OPTIONS:
        if isinstance(options[name], torch.Tensor) or options[name]:
            raise NotImplementedError(f"Prefix attention does not apply {name}.")


def _attend(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: Any, causal: bool = False, mask: Any = None
) -> tuple[torch.Tensor, torch.Tensor]:
    """The output, and the logarithm of each query's softmax denominator, which torch's public function drops."""
    kernels, width = torch.ops.aten, value.shape[-1]
    if query.device.type == "cpu":
        if width < key.shape[-1]:  # As in latent attention (MLA). This kernel takes one size.
            value = torch.nn.functional.pad(value, (0, key.shape[-1] - width))
        output, totals = kernels._scaled_dot_product_flash_attention_for_cpu(
            query, key, value, 0.0, causal, attn_mask=mask, scale=scale
        )
        return output[..., :width], totals
    suits_flash = mask is None and query.dtype != torch.float32 and key.shape[-1] == width <= _WIDEST_FLASH_HEAD
    if suits_flash and torch.cuda.get_device_capability(query.device) >= (8, 0):
        return kernels._scaled_dot_product_flash_attention(query, key, value, 0.0, causal, scale=scale)[:2]
    if mask is not None:
        aligned = torch.nn.functional.pad(mask, (0, -key.shape[2] % _BIAS_ALIGNMENT))[..., : key.shape[2]]
        mask = aligned.expand(*query.shape[:3], -1)
    output, totals, *_ = kernels._scaled_dot_product_efficient_attention(
        query, key, value, mask, True, 0.0, causal, scale=scale
    )
    return output, totals[..., : query.shape[2]]


AttentionInterface.register(_NAME, _attention)
AttentionMaskInterface.register(_NAME, _mask)
