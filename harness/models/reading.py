"""A causal model's way through a long text: read once, a piece at a time, and continued by any number of questions.

A `Reading` holds the text's keys and values in a cache that its forks share. If memory runs out, only one piece is read
again.

transformers uses the fused causal kernel only with an empty cache. After that it makes a mask as wide as the text, and
repeats the keys for each query head. `prefix_attention` attends to the cached prefix and to the last keys apart, and
weights the two results by their softmax denominators, which is exact.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.cache_utils import DynamicLayer
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import causal_mask_function, sdpa_mask

from harness.models.cpu_attention import attend_in_blocks, suits_blocks
from harness.models.loading import LoadedModel, cache_argument, cache_name

NO_PLACES = np.zeros(0, dtype=int)

_CACHE_GROWTH = 1.25

_PREFIX_ATTENTION = "prefix_sdpa"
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


class UnappliedOptionError(NotImplementedError):
    """The model gave its attention an option that `prefix_attention` would drop."""


@dataclass
class Reading:
    """A model that has read `length` tokens of a text."""

    model: LoadedModel
    fused: bool
    """Whether it attends with `prefix_attention`."""
    room: int = 0
    """The number of tokens for which its cache is made. More may follow."""
    long_positions: bool = False
    """Whether the whole text is long enough for longrope's second set of positions, though a first piece is not."""
    cache: Any = None
    length: int = 0
    longest_piece: int = sys.maxsize

    def fork(self) -> "Reading":
        """Goes on from here, and leaves this one as it is. Only the newest fork is valid."""
        return replace(self, cache=_forked(self.cache))

    def read(self, tokens: np.ndarray) -> None:
        self.in_pieces(len(tokens), lambda reading, piece: reading.logits(tokens[piece], NO_PLACES))

    def in_pieces(self, count: int, read: Callable[["Reading", np.ndarray], object]) -> None:
        """`read` is given a reading that has come so far, and the indexes of the next piece of `count` tokens."""
        done = 0

        def next_piece() -> tuple[Reading, int]:
            pieces = -((done - count) // max(1, min(self.model.batch_tokens // 2, self.longest_piece)))
            end, attempt = done - (done - count) // pieces, self.fork()
            read(attempt, np.arange(done, end))
            return attempt, end

        while done < count:
            try:
                advanced, done = self.model.shrinking_batches(next_piece)
            except UnappliedOptionError:  # Some models pass an option only once the text is long.
                self.fused = False
            else:
                self.cache, self.length = advanced.cache, advanced.length

    def logits(
        self, tokens: np.ndarray, places: np.ndarray, positions: np.ndarray | None = None, visible: Any = None
    ) -> torch.Tensor:
        """Reads the tokens in one pass, and gives the logits at some of their places.

        For tokens of several branches, `visible` has a row for each, and a column for each of the last keys, their
        own among them. The keys before those are seen by all.
        """
        network = self.model.network
        inputs = {"input_ids": _row(tokens, network), **cache_argument(network, self.cache)}
        if positions is not None:
            inputs |= {"position_ids": _row(positions, network), "attention_mask": self._mask(visible)}
        with (
            prefix_attention(network) if self.fused else nullcontext(),
            _at_long_positions(network) if self.long_positions else nullcontext(),
            logits_only_at(network, places),
        ):
            outputs = network(**inputs)
        if self.cache is None:
            _make_shared(outputs[cache_name(network)], self.room)
        self.cache, self.length = outputs[cache_name(network)], self.length + len(tokens)
        return outputs.logits[0].float()

    def forget(self, unneeded: np.ndarray) -> None:
        """Drops those of the last keys that are marked."""
        if unneeded.any():
            start = self.length - len(unneeded)
            first, kept = start + int(unneeded.argmax()), start + np.flatnonzero(~unneeded)
            _keep_only(self.cache, first, torch.from_numpy(kept[kept > first]))
            self.length = start + len(kept)

    def _mask(self, visible: np.ndarray) -> torch.Tensor | None:
        (count, keys), network = visible.shape, self.model.network
        if np.array_equal(visible, np.tri(count, keys, keys - count, dtype=bool)):
            return None
        hidden = torch.from_numpy(~visible).to(network.device)
        mask = torch.zeros(hidden.shape, dtype=network.dtype, device=network.device)
        mask.masked_fill_(hidden, torch.finfo(network.dtype).min)
        seen_by_all = self.length + count - keys
        return (mask if self.fused else torch.nn.functional.pad(mask, (seen_by_all, 0)))[None, None]


def _row(values: np.ndarray, network: Any) -> torch.Tensor:
    return torch.tensor(values[None], dtype=torch.long, device=network.device)


def longrope_layers(network: Any) -> list[Any]:
    return [layer for layer in network.modules() if getattr(layer, "rope_type", None) == "longrope"]


@contextmanager
def _at_long_positions(network: Any) -> Iterator[None]:
    """A longrope layer chooses by the largest position that it is given. So it gets one more, which is then cut off."""

    def add_far_position(layer: Any, arguments: Any, options: Any) -> tuple[Any, Any]:
        states, positions = list(arguments) + list(options.values())
        far = layer.config.rope_parameters["original_max_position_embeddings"]
        return (states, torch.nn.functional.pad(positions, (0, 1), value=far)), {}

    def cut_far_position(_: Any, __: Any, waves: Any) -> tuple[torch.Tensor, ...]:
        return tuple(wave[:, :-1] for wave in waves)

    with ExitStack() as hooks:
        for layer in longrope_layers(network):
            hooks.enter_context(layer.register_forward_pre_hook(add_far_position, with_kwargs=True))
            hooks.enter_context(layer.register_forward_hook(cut_far_position))
        yield


@contextmanager
def logits_only_at(network: Any, places: np.ndarray) -> Iterator[None]:
    """Within it, the model makes logits only at `places`, which count through the flattened batch."""
    # A hook on the last layer keeps whatever the model does after it, such as scaling or capping the logits.
    # An index on the CPU serves whichever device has that layer.
    with network.get_output_embeddings().register_forward_pre_hook(
        lambda _, inputs: (inputs[0].flatten(0, 1)[torch.tensor(places)][None], *inputs[1:])
    ):
        yield


class _SharedLayer(DynamicLayer):
    """Appends in place, where transformers' layer copies all that it holds. A fork differs only in its length."""

    def __init__(self, layer: DynamicLayer, room: int) -> None:
        self.stores = [_with_room(each, room) for each in (layer.keys, layer.values)]
        self.length, self.device, self.is_initialized = layer.get_seq_length(), layer.device, True

    keys = property(lambda self: self.stores[0][..., : self.length, :])
    values = property(lambda self: self.stores[1][..., : self.length, :])

    def get_seq_length(self) -> int:
        return self.length

    def update(self, keys: torch.Tensor, values: torch.Tensor, *_: Any, **__: Any) -> tuple[torch.Tensor, torch.Tensor]:
        end = self.length + keys.shape[-2]
        for place, new in enumerate([keys, values]):
            if end > self.stores[place].shape[-2]:
                self.stores[place] = _with_room(self.stores[place], int(end * _CACHE_GROWTH))
            self.stores[place][..., self.length : end, :] = new
        self.length = end
        return self.keys, self.values


def _with_room(states: torch.Tensor, room: int) -> torch.Tensor:
    store = states.new_empty(*states.shape[:-2], max(room, states.shape[-2]), states.shape[-1])
    store[..., : states.shape[-2], :] = states
    return store


def _make_shared(cache: Any, room: int) -> None:
    """For a cache that the model has just begun. `room` is the number of tokens that it is expected to hold."""
    for place, layer in enumerate(getattr(cache, "layers", [])):
        if type(layer) is DynamicLayer and layer.get_seq_length():
            cache.layers[place] = _SharedLayer(layer, room)


def _forked(cache: Any) -> Any:
    """A cache to go on from, which leaves this one as it is. Only the newest fork of a cache is valid.

    Keys and values are shared. What is copied does not grow with the text: counters and recurrent states.
    """
    names = ("stores", "keys", "values")
    shared = [vars(layer).get(name) for layer in getattr(cache, "layers", []) for name in names]
    return deepcopy(cache, {id(each): each for each in shared})


def _keep_only(cache: Any, first: int, later: torch.Tensor) -> None:
    """The first tokens stay where they are. Of the others, those at the places `later` move up behind them."""
    for layer in cache.layers:
        for store in layer.stores:  # The layers may be on several devices.
            store[..., first : first + len(later), :] = store.index_select(-2, later.to(store.device))
        layer.length = first + len(later)


@torch.inference_mode()
def takes_prefix_attention(model: LoadedModel) -> bool:
    """Whether its attention can be replaced, and is given no option that ours would drop."""
    network = model.network
    is_usual = network.config.get_text_config()._attn_implementation == "sdpa"
    if not (is_usual and network._can_set_attn_implementation() and network.device.type in ("cpu", "cuda")):
        return False
    reading = Reading(model, fused=True)
    reading.read(np.arange(3, 5))
    return reading.fused


@contextmanager
def prefix_attention(network: Any) -> Iterator[None]:
    """Within it, an additive mask may cover only the last keys. Every query sees the keys before those."""
    config = network.config.get_text_config()
    usual, config._attn_implementation = config._attn_implementation, _PREFIX_ATTENTION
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
    _require_applied(options)
    rows, heads, length, _ = query.shape
    prefix = key.shape[2] - (length if attention_mask is None else attention_mask.shape[-1])
    if not prefix or (length == 1 and attention_mask is None):
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    scale, groups = options.get("scaling"), heads // key.shape[1]
    late_keys, late_values = (each[:, :, prefix:].repeat_interleave(groups, dim=1) for each in (key, value))
    late, late_total = _attend(query, late_keys, late_values, scale, attention_mask is None, attention_mask)
    # The query heads of one key head go together, as more queries.
    grouped = query.reshape(rows, key.shape[1], groups * length, -1)
    early_keys, early_values = key[:, :, :prefix], value[:, :, :prefix]
    known = late_total.reshape(grouped.shape[:-1])
    quickly = suits_blocks(grouped, early_keys) and attend_in_blocks(grouped, early_keys, early_values, scale, known)
    early, early_total = quickly or _attend(grouped, early_keys, early_values, scale)
    share = (late_total - early_total.reshape(late_total.shape)).sigmoid()[..., None]
    merged = torch.lerp(early.reshape(late.shape).float(), late.float(), share)
    return merged.to(query.dtype).transpose(1, 2).contiguous(), None


def _require_applied(options: dict[str, Any]) -> None:
    """A dropped option, such as a choice of keys, may change nothing until the text is longer than any probe."""
    for name in options.keys() - _KNOWN_OPTIONS:
        if isinstance(options[name], torch.Tensor) or options[name]:
            raise UnappliedOptionError(f"Prefix attention does not apply {name}.")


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


AttentionInterface.register(_PREFIX_ATTENTION, _attention)
AttentionMaskInterface.register(_PREFIX_ATTENTION, _mask)
