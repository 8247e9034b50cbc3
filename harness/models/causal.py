"""A causal language model, and the probe that chooses how it is read.

Each shortcut is tried on a short text, and is taken only if it agrees with a plain forward pass. Past the length for
which the probe speaks, each option gets a plain pass of its own.
"""

import inspect
import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from copy import deepcopy
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

from harness.models.cpu_kernels import has_int8_layers, unrounded_int8_inputs
from harness.models.likelihoods import WALKS, lone_log_likelihoods, plain_log_likelihoods, shared_log_likelihoods
from harness.models.loading import LoadedModel, cache_argument, cache_name, rope_settings
from harness.models.reading import longrope_layers, takes_prefix_attention
from harness.models.tokenizing import CausalInputs, Request

logger = logging.getLogger(__name__)

_PROBE = [
    Request((*range(3, 15), 20, 21, 22), ((5, 6, 7, 8), (5, 9, 10), (11, 12, 13))),
    Request((*range(3, 15), 23, 24), ((6, 7, 8), (9,))),
]
_FAILURES = (RuntimeError, ValueError, TypeError, AttributeError, LookupError, AssertionError)
_HALF_TYPES = (torch.bfloat16, torch.float16)
_FLOAT32_ROUNDING = 1e-5
# Words in the names of windows that only slide, which a cache follows exactly, and of settings that are no lengths.
_HARMLESS_WINDOWS = {"sliding", "attention", "conv", "layers"}


class CausalModel(CausalInputs):
    """`path` is the quickest way to read it that the probe accepts: "packed", "cached" or "plain"."""

    def __init__(self, model: LoadedModel, chat_template: bool) -> None:
        super().__init__(model.tokenizer, chat_template)
        self.model, self._looks_ahead = model, looks_ahead(model.network.config)
        self.path, self.fused = ("plain", False) if self._looks_ahead else _quickest_path(model)
        self.vouched_length = 0 if self._looks_ahead else vouched_length(model.network.config)
        self._has_long_positions = bool(longrope_layers(model.network))
        if self.path == "plain":
            logger.info("This model cannot share a context between options, so each is read with its own copy.")
        elif not self._has_long_positions and self.vouched_length < (model.max_length or math.inf):
            logger.info("Past %d tokens, this model reads each option with its own context.", self.vouched_length)

    def fits(self, request: Request) -> bool:
        return self.model.within_limit(len(request.prompt) + max(map(len, request.continuations)) - 1)

    def way_to_read(self, prompt_tokens: int, answer_tokens: int) -> str:
        """One of "shared", "long" (shared, at longrope's second set of positions), "plain" (batched) or "lone"."""
        if prompt_tokens + answer_tokens <= self.vouched_length:
            return "plain" if self.path == "plain" else "shared"
        is_long = self._has_long_positions and prompt_tokens > self.vouched_length
        return "long" if is_long and self.path != "plain" else "lone"

    def log_likelihoods(self, requests: Sequence[Request]) -> list[list[float]]:
        by_way: dict[str, dict[int, Request]] = defaultdict(dict)
        for index, request in enumerate(requests):
            by_way[self.way_to_read(len(request.prompt), max(map(len, request.continuations)))][index] = request
        totals: dict[int, list[float]] = {}
        for way, alike in by_way.items():
            totals.update(zip(alike, self._read(list(alike.values()), way), strict=True))
        return [totals[index] for index in range(len(requests))]

    def _read(self, requests: list[Request], way: str) -> list[list[float]]:
        if way == "lone":
            return lone_log_likelihoods(self.model, requests, self._looks_ahead)
        if way == "plain":
            return plain_log_likelihoods(self.model, requests)
        return shared_log_likelihoods(self.model, requests, WALKS[self.path], self.fused, long_positions=way == "long")


def _quickest_path(model: LoadedModel) -> tuple[str, bool]:
    """The path, and whether it can attend with `prefix_attention`."""
    network = model.network
    candidates = ["packed", "cached"] if _can_be_packed(network) else ["cached"]
    plain, exact = _scores(model, "plain"), _plain_without_rounding(model)
    for path, fused in product(candidates, [True, False]):
        with suppress(*_FAILURES):
            if fused and not takes_prefix_attention(model):
                continue
            if not np.allclose(_scores(model, path, fused), plain, atol=1e-3, rtol=_rounding(network)):
                continue
            if path == "cached" and _drops_recurrent_state(network):
                continue
            if exact is None:
                return path, fused
            with _without_rounding(network):
                if np.allclose(_scores(model, path, fused), exact, atol=1e-3, rtol=_FLOAT32_ROUNDING):
                    return path, fused
    return "plain", False


def vouched_length(config: Any) -> float:
    """The longest input for which the probe speaks. Past it, how a token is read depends on the whole input's length.

    Some models change their positions there. Others start to choose among the keys, and break ties by their number.
    """
    lengths = selective_windows(config)
    for rope in rope_settings(config):
        if rope["rope_type"] == "longrope":
            lengths.append(rope["original_max_position_embeddings"])
        elif rope["rope_type"] == "dynamic":
            lengths.append(config.get_text_config().max_position_embeddings)
    return min(lengths, default=math.inf)


def selective_windows(config: Any) -> list[int]:
    """The lengths past which the model attends to only some of the keys."""
    settings = config.get_text_config().to_dict()
    sizes = {name: size for name, size in settings.items() if type(size) is int and size > 0}
    return [size for name, size in sizes.items() if _is_selective_window(name, settings)]


def _is_selective_window(name: str, settings: dict[str, Any]) -> bool:
    words = set(name.split("_"))
    is_for_local_layers = "local" in (settings.get("attention_layers") or ())
    return name == "index_topk" or ("window" in words and not words & _HARMLESS_WINDOWS and not is_for_local_layers)


def looks_ahead(config: Any) -> bool:
    """Whether a token sees those after it, as in PaliGemma. It would then see the very token that it predicts."""
    return getattr(config.get_text_config(), "use_bidirectional_attention", None) in (True, "all")


def _can_be_packed(network: Any) -> bool:
    """It must attend to the whole text, with no recurrent state, at positions and under a mask that we can set."""
    config = network.config.get_text_config()
    layers = getattr(config, "layer_types", None) or getattr(config, "attention_layers", None)
    windowed = getattr(config, "sliding_window", None) or getattr(config, "attention_chunk_size", None)
    partial = set(layers) - {"full_attention", "global"} if layers else windowed
    settable = not getattr(config, "alibi", False) and "position_ids" in inspect.signature(network.forward).parameters
    # FlashAttention would take our mask for padding, and a failed assertion on a GPU cannot be caught.
    takes_mask = config._attn_implementation in ("sdpa", "eager")
    return settable and takes_mask and not partial and not getattr(network, "_is_stateful", False)


def _scores(model: LoadedModel, path: str, fused: bool = False) -> np.ndarray:
    if path == "plain":
        return np.concatenate(plain_log_likelihoods(replace(model, batch_tokens=1024), _PROBE))
    return np.concatenate(shared_log_likelihoods(replace(model, batch_tokens=20), _PROBE, WALKS[path], fused))


def _rounding(network: Any) -> float:
    """How far two orders of the same sums may differ. In int8, the least difference can move a value a whole step."""
    return 0.06 if has_int8_layers(network) else _FLOAT32_ROUNDING if network.dtype == torch.float32 else 0.03


def _plain_without_rounding(model: LoadedModel) -> np.ndarray | None:
    """The plain scores in float32's precision, for a model in int8 or half precision, where rounding hides errors.

    None for any other, and if a kernel has no float32 or there is no memory for the widest layer.
    """
    network = model.network
    if has_int8_layers(network) or (network.dtype in _HALF_TYPES and not hasattr(network, "hf_quantizer")):
        with suppress(*_FAILURES), _without_rounding(network):
            return _scores(model, "plain")
    return None


def _without_rounding(network: Any) -> AbstractContextManager[Any]:
    return unrounded_int8_inputs(network) if has_int8_layers(network) else _Float32Arithmetic()


class _Float32Arithmetic(TorchFunctionMode):
    """Within it, activations are in float32. A weight is widened only while it is used, so the model stays as it is."""

    def __torch_function__(self, function: Any, _: Any, arguments: Any = (), options: Any = None) -> Any:
        given = (arguments, options or {})
        types = {each.dtype for each in tree_leaves(given) if isinstance(each, torch.Tensor)}
        if torch.float32 in types or types.isdisjoint(_HALF_TYPES):
            given = tree_map(_widened, given)
        result = function(*given[0], **given[1])
        return result.float() if function is torch.nn.functional.embedding else result


def _widened(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.float() if value.dtype in _HALF_TYPES else value
    return torch.float32 if isinstance(value, torch.dtype) and value in _HALF_TYPES else value


@torch.inference_mode()
def _drops_recurrent_state(network: Any) -> bool:
    """Mamba's layers start from an empty state when given several tokens, whatever the cache holds.

    In half precision that error can pass for rounding. So the state is spoiled, which a model that reads it must show.
    """
    tokens = torch.tensor([_PROBE[0].prompt], device=network.device)
    cache = network(input_ids=tokens, use_cache=True)[cache_name(network)]
    spoiled = deepcopy(cache)
    layers = [getattr(layer, "recurrent_states", {}) for layer in getattr(spoiled, "layers", [])]
    states = [state for layer in layers for state in layer.values() if state is not None]
    if not states:
        return False
    for state in states:
        state.fill_(torch.nan)
    clean, after = (network(input_ids=tokens, **cache_argument(network, each)).logits for each in (cache, spoiled))
    return torch.allclose(after, clean, atol=0.05, rtol=0.05)
