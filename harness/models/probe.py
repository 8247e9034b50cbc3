"""Which shortcuts a causal model allows: each is tried on a short text, and must agree with a plain forward pass."""

import inspect
import math
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

from harness.models.causal_paths import WALKS, plain_log_likelihoods, shared_log_likelihoods
from harness.models.cpu_kernels import has_int8_layers
from harness.models.loading import LoadedModel, cache_argument, cache_name, rope_settings
from harness.models.prefix_attention import takes_prefix_attention
from harness.models.requests import Request

_PROBE = [
    Request((*range(3, 15), 20, 21, 22), ((5, 6, 7, 8), (5, 9, 10), (11, 12, 13))),
    Request((*range(3, 15), 23, 24), ((6, 7, 8), (9,))),
]
_FAILURES = (RuntimeError, ValueError, TypeError, AttributeError, LookupError, AssertionError)
_HALF_TYPES = (torch.bfloat16, torch.float16)
_FLOAT32_ROUNDING = 1e-5
# Words in the names of windows that only slide, which a cache follows exactly, and of settings that are no lengths.
_HARMLESS_WINDOWS = {"sliding", "attention", "conv", "layers"}


def quickest_path(model: LoadedModel) -> tuple[str, bool]:
    """And whether it attends with `prefix_attention`."""
    network = model.network
    candidates = ["packed", "cached"] if _can_be_packed(network) else ["cached"]
    plain, exact = _scores(model, "plain"), _plain_in_float32(model)
    for path, fused in product(candidates, [True, False] if takes_prefix_attention(network) else [False]):
        with suppress(*_FAILURES):
            if not np.allclose(_scores(model, path, fused), plain, atol=1e-3, rtol=_rounding(network)):
                continue
            if path == "cached" and _drops_recurrent_state(network):
                continue
            if exact is None:
                return path, fused
            with _Float32Arithmetic():
                if np.allclose(_scores(model, path, fused), exact, atol=1e-3, rtol=_FLOAT32_ROUNDING):
                    return path, fused
    return "plain", False


def vouched_length(config: Any) -> float:
    """The longest input for which the probe speaks. Past it, how a token is read depends on the whole input's length.

    Some models change their positions there. Others start to choose among the keys, and break ties by their number.
    """
    settings = config.get_text_config().to_dict()
    lengths = [
        size
        for name, size in settings.items()
        if type(size) is int and size > 0 and _is_selective_window(name, settings)
    ]
    for rope in rope_settings(config):
        if rope["rope_type"] == "longrope":
            lengths.append(rope["original_max_position_embeddings"])
        elif rope["rope_type"] == "dynamic":
            lengths.append(settings["max_position_embeddings"])
    return min(lengths, default=math.inf)


def _is_selective_window(name: str, settings: dict[str, Any]) -> bool:
    words = set(name.split("_"))
    is_for_local_layers = "local" in (settings.get("attention_layers") or ())
    return name == "index_topk" or ("window" in words and not words & _HARMLESS_WINDOWS and not is_for_local_layers)


def looks_ahead(network: Any) -> bool:
    """Whether a token sees those after it, as in PaliGemma. It would then see the very token that it predicts."""
    return getattr(network.config.get_text_config(), "use_bidirectional_attention", None) in (True, "all")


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


def _plain_in_float32(model: LoadedModel) -> np.ndarray | None:
    """For a model in half precision, whose rounding could hide a wrong path.

    None for any other, and if a kernel has no float32 or there is no memory for the widest layer.
    """
    if model.network.dtype in _HALF_TYPES and not hasattr(model.network, "hf_quantizer"):
        with suppress(*_FAILURES), _Float32Arithmetic():
            return _scores(model, "plain")
    return None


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
