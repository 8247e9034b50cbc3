"""Quicker layers for scoring on a CPU, and advice on the number types for which the CPU has instructions.

Linear layers go through oneDNN, in float32 or int8. DeBERTa's and T5's attention give the same sums as transformers',
without the work that it repeats. These layers have no gradients, so training gets only `fuse_gelu`.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any

import torch
from torch import nn
from transformers.activations import NewGELUActivation
from transformers.models.deberta_v2.modeling_deberta_v2 import DebertaV2Encoder, DisentangledSelfAttention
from transformers.models.t5.modeling_t5 import T5Attention, T5LayerCrossAttention
from transformers.pytorch_utils import Conv1D

from qa_corpus.support.errors import InputError

logger = logging.getLogger(__name__)

# Under this many rows, preparing oneDNN's kernel takes longer than it saves.
_FEWEST_ROWS = 32
_INPUT_MOST, _INPUT_ZERO = 127, 128
# Without VNNI, a CPU adds two products in 16 bits, which weights of 8 bits would overflow.
_WEIGHT_MOST = 63


def onednn_has(instructions: str) -> bool:
    """`AVX` stands for AVX2 and AVX-512."""
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith(instructions)


def onednn_linear(
    inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None, activation: str = "none"
) -> torch.Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, activation, [], "")


def tune_for_cpu(network: Any, int8: bool) -> None:
    if int8 and not onednn_has("AVX"):
        raise InputError("--dtype int8 needs an x86 processor with AVX2. Use --dtype float32.")
    fuse_gelu(network)
    _replace_deberta_attention(network)
    folded = _replace_t5_attention(network)
    # A model names the layers whose values are too large for a narrow type.
    delicate = set(getattr(network, "_keep_in_fp32_modules", None) or ())
    for name, layer in list(network.named_modules()):
        path = name.split(".")
        if type(layer) in (nn.Linear, Conv1D) and layer.weight.dtype == torch.float32:
            # The stack's layers are numbered. The rest are the head, where rounding would reach the score directly.
            if int8 and any(part.isdigit() for part in path) and not delicate & set(path) and layer not in folded:
                network.set_submodule(name, _Int8Linear(layer))
            # With AVX2 alone, MKL is the quicker.
            elif type(layer) is nn.Linear and onednn_has("AVX512"):
                layer.__class__ = _OneDnnLinear


def fuse_gelu(network: nn.Module) -> None:
    """Replaces GELU's chain of operations by one kernel of the same function."""
    for name, layer in list(network.named_modules()):
        if type(layer) is NewGELUActivation:
            network.set_submodule(name, nn.GELU(approximate="tanh"))


class _OneDnnLinear(nn.Linear):
    """torch sends float32 products to MKL, which runs at half of oneDNN's speed on AMD's AVX-512 processors."""

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if inputs.numel() < _FEWEST_ROWS * self.in_features:
            return super().forward(inputs)
        return onednn_linear(inputs, self.weight, self.bias)


class _Int8Linear(nn.Module):
    """Each token has a scale of its own, so a score does not depend on the rest of its batch."""

    refinements = 0
    """How many more products it takes, each of what the one before lost in rounding its inputs."""

    def __init__(self, layer: nn.Linear | Conv1D) -> None:
        super().__init__()
        # GPT-2's Conv1D is a linear layer with its weights transposed.
        self._is_transposed = type(layer) is Conv1D
        weight = layer.weight.detach().T if self._is_transposed else layer.weight.detach()
        scales = _largest(weight) / _WEIGHT_MOST
        rounded = (weight / scales).round_().to(torch.int8).contiguous()
        self.out_features, self.in_features = map(int, weight.shape)
        self.packed, self.bias = torch.ops.onednn.qlinear_prepack(rounded, None), layer.bias
        self.scales, self.zeros = scales.flatten(), torch.zeros(len(scales), dtype=torch.long)

    @cached_property
    def weight(self) -> torch.Tensor:
        """Unpacked for the models, such as Mamba, that use a layer's weights without calling the layer."""
        # Through the kernel, since the packed layout differs between processors.
        by_input = self.forward(torch.eye(self.in_features)) - (0 if self.bias is None else self.bias.detach())
        return by_input if self._is_transposed else by_input.T.contiguous()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if not inputs.numel():  # An expert to which no token was sent.
            return inputs.new_zeros(*inputs.shape[:-1], self.out_features)
        rows = inputs.reshape(-1, self.in_features).contiguous()
        outputs = self._product(rows)
        for _ in range(self.refinements):
            unsigned, scales = _rounded(rows)
            rows = rows - (unsigned.float() - _INPUT_ZERO) * scales
            outputs += self._product(rows)
        return (outputs if self.bias is None else outputs.add_(self.bias)).view(*inputs.shape[:-1], -1)

    def _product(self, rows: torch.Tensor) -> torch.Tensor:
        unsigned, scales = _rounded(rows)
        return torch.ops.onednn.qlinear_pointwise(
            unsigned, 1.0, _INPUT_ZERO, self.packed, self.scales, self.zeros, None, 1.0, 0, rows.dtype, "none", [], ""
        ).mul_(scales)


def _rounded(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Each row in 8 bits, and its scale."""
    scales = _largest(rows) / _INPUT_MOST
    # oneDNN is quick only with unsigned inputs. The cast cuts decimals off, so a half makes it round.
    # It goes by way of int16, since torch's direct cast is three times slower.
    return (rows * (1 / scales)).add_(_INPUT_ZERO + 0.5).to(torch.int16).to(torch.uint8), scales


def _largest(rows: torch.Tensor) -> torch.Tensor:
    return torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True)).clamp_min_(1e-12)


def has_int8_layers(network: Any) -> bool:
    return any(isinstance(layer, _Int8Linear) for layer in network.modules())


@contextmanager
def unrounded_int8_inputs(network: Any) -> Iterator[None]:
    """Within it, int8 layers read their inputs to about float32's precision, at three times the cost."""
    layers = [layer for layer in network.modules() if isinstance(layer, _Int8Linear)]
    try:
        for layer in layers:
            layer.refinements = 2
        yield
    finally:
        for layer in layers:
            layer.refinements = 0


class _DebertaAttention(DisentangledSelfAttention):
    first_token_only = False
    """Set on the last layer of a model whose head reads one token."""
    position_keys: torch.Tensor
    position_queries: torch.Tensor

    def forward(
        self, hidden_states: torch.Tensor, attention_mask: torch.Tensor, *_: Any, relative_pos: torch.Tensor, **__: Any
    ) -> tuple[torch.Tensor, None]:
        asking = hidden_states[:, :1] if self.first_token_only else hidden_states
        queries, keys = self.by_head(self.query_proj(asking)), self.by_head(self.key_proj(hidden_states))
        values, count = self.by_head(self.value_proj(hidden_states)), asking.shape[1]
        distances = (relative_pos[0, :count] + self.pos_ebd_size).clamp_(0, 2 * self.pos_ebd_size - 1)
        # Only the distances that occur at this length are multiplied.
        least, most = map(int, distances.aminmax())
        used, places = slice(least, most + 1), distances.sub_(least)
        bias = _by_distance(queries, self.position_keys[:, used], places)
        bias += _by_distance(keys, self.position_queries[:, used], places.T.contiguous()).mT
        if not (visible := attention_mask[:, :, :count].bool()).all():
            bias.masked_fill_(~visible, torch.finfo(bias.dtype).min)
        read = nn.functional.scaled_dot_product_attention(queries, keys, values, bias, scale=self.scale)
        return read.transpose(1, 2).flatten(2), None

    @property
    def scale(self) -> float:
        return float((3 * self.attention_head_size) ** -0.5)

    def by_head(self, states: torch.Tensor) -> torch.Tensor:
        return states.unflatten(-1, (self.num_attention_heads, -1)).transpose(-3, -2)


def _by_distance(states: torch.Tensor, positions: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    """For each pair of tokens, the product of the first's state with the position at `places`."""
    return (states @ positions.mT).gather(-1, places.expand(*states.shape[:2], -1, -1))


@torch.no_grad()
def _replace_deberta_attention(network: Any) -> None:
    """The projections of the positions depend on the weights alone, so they are made once."""
    encoders: list[Any] = [each for each in network.modules() if type(each) is DebertaV2Encoder]
    for encoder in encoders:
        for attention in encoder.modules():
            if type(attention) is DisentangledSelfAttention and _is_usual_deberta(attention):
                _project_positions(attention, encoder.get_rel_embedding())


def _is_usual_deberta(attention: Any) -> bool:
    """As in every published model of versions 2 and 3."""
    has_both = all(kind in attention.pos_att_type for kind in ["c2p", "p2c"])
    return bool(attention.relative_attention and attention.share_att_key and has_both)


def _project_positions(attention: Any, positions: torch.Tensor) -> None:
    attention.__class__ = _DebertaAttention
    for name, project in [("position_keys", attention.key_proj), ("position_queries", attention.query_proj)]:
        projected = attention.by_head(project(positions[: 2 * attention.pos_ebd_size])) * attention.scale
        attention.register_buffer(name, projected.contiguous(), persistent=False)


class _FoldedCrossAttention(T5Attention):
    """Multiplies the few queries by the key weights, so that the input's many tokens need no keys and no values."""

    def forward(self, hidden_states: torch.Tensor, **given: Any) -> tuple[Any, ...]:
        states, mask = given["key_value_states"], given.get("mask")
        (length, width), steps = states.shape[1:], hidden_states.shape[1]
        is_cheaper = 2 * steps * (self.inner_dim + self.n_heads * length) < length * self.inner_dim
        if not is_cheaper or any(given.get(name) is not None for name in ["cache", "past_key_values"]):
            return super().forward(hidden_states, **given)
        keys, values = (layer.weight.view(self.n_heads, -1, width) for layer in (self.k, self.v))
        queries = torch.einsum("bthd,hdw->bhtw", self.q(hidden_states).unflatten(-1, (self.n_heads, -1)), keys)
        scores = (queries.flatten(1, 2) @ states.mT).unflatten(1, (self.n_heads, steps))
        if mask is not None:
            scores = scores.masked_fill(~mask, -torch.inf) if mask.dtype == torch.bool else scores + mask
        read = (scores.softmax(-1).flatten(1, 2) @ states).unflatten(1, (self.n_heads, steps))
        return self.o(torch.einsum("bhtw,hdw->bthd", read, values).flatten(2)), None, None


def _replace_t5_attention(network: nn.Module) -> set[nn.Module]:
    """Returns the layers whose weights it uses directly, which gain nothing from int8."""
    for layer in network.modules():
        if type(layer) is T5Attention and layer.has_relative_attention_bias:
            layer.get_submodule("relative_attention_bias").register_forward_hook(_stored_by_head)
        # An adapter's layer is more than its weight.
        elif type(layer) is T5LayerCrossAttention and _has_plain_projections(layer.EncDecAttention):
            layer.EncDecAttention.__class__ = _FoldedCrossAttention
    return {part for each in network.modules() if type(each) is _FoldedCrossAttention for part in (each.k, each.v)}


def _has_plain_projections(attention: T5Attention) -> bool:
    return type(attention.k) is type(attention.v) is nn.Linear


def _stored_by_head(_: nn.Module, __: Any, bias: torch.Tensor) -> torch.Tensor:
    """In the order that attention needs. Otherwise every layer makes its own copy in that order."""
    return bias.permute(2, 0, 1).contiguous().permute(1, 2, 0)


def quick_types() -> set[str] | None:
    """None if it is no x86 processor, since torch says too little about others."""
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return None
    # Older versions of torch have only the private calls.
    listed: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    found = {
        "bfloat16": torch.cpu._is_avx512_bf16_supported() or listed.get("amx_bf16"),
        "float16": listed.get("avx512_fp16") or listed.get("amx_fp16"),
        "int8": torch.cpu._is_vnni_supported() or listed.get("avx_vnni"),
    }
    return {name for name, is_quick in found.items() if is_quick}


@cache
def advise_on_dtype(dtype: str) -> None:
    """Says if another number type would be faster here, once in a process."""
    if (quick := quick_types()) is None or dtype in quick:
        return
    better = " or ".join(f"--dtype {name}" for name in ["bfloat16", "int8"] if name in quick)
    if dtype == "int8":
        logger.info("This CPU lacks VNNI, the instructions made for int8, so --dtype int8 gains less here.")
    elif dtype != "float32":
        logger.warning(
            f"This CPU has no instructions for {dtype}, so it may run several times slower than float32. "
            f"Unless memory is short, use {better or '--dtype float32'}."
        )
    elif better:
        logger.info(f"This CPU has instructions for {better}, which may be much faster, and moves scores a little.")
