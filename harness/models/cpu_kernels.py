"""Quicker layers for a CPU. Those of `tune_for_cpu` have no gradients, so training never gets them."""

from functools import cached_property
from typing import Any

import torch
from torch import nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from harness.models.deberta_attention import quicken_deberta
from harness.models.t5_attention import quicken_t5
from qa_corpus.support.errors import InputError

# Under this many rows, preparing oneDNN's kernel takes longer than it saves.
_FEWEST_ROWS = 32
_INPUT_MOST, _INPUT_ZERO = 127, 128
# Without VNNI, a CPU adds two products in 16 bits, which weights of 8 bits would overflow.
_WEIGHT_MOST = 63


class _OneDnnLinear(nn.Linear):
    """torch sends float32 products to MKL, which runs at half of oneDNN's speed on AMD's AVX-512 processors."""

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if inputs.numel() < _FEWEST_ROWS * self.in_features:
            return super().forward(inputs)
        return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")


class _Int8Linear(nn.Module):
    """Each token has a scale of its own, so a score does not depend on the rest of its batch."""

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
        scales = _largest(rows) / _INPUT_MOST
        # oneDNN is quick only with unsigned inputs. The cast cuts decimals off, so a half makes it round.
        # It goes by way of int16, since torch's direct cast is three times slower.
        unsigned = (rows * (1 / scales)).add_(_INPUT_ZERO + 0.5).to(torch.int16).to(torch.uint8)
        outputs = torch.ops.onednn.qlinear_pointwise(
            unsigned, 1.0, _INPUT_ZERO, self.packed, self.scales, self.zeros, None, 1.0, 0, rows.dtype, "none", [], ""
        ).mul_(scales)
        return (outputs if self.bias is None else outputs.add_(self.bias)).view(*inputs.shape[:-1], -1)


def _largest(rows: torch.Tensor) -> torch.Tensor:
    return torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True)).clamp_min_(1e-12)


def has_int8_layers(network: Any) -> bool:
    return any(isinstance(layer, _Int8Linear) for layer in network.modules())


def fuse_gelu(network: nn.Module) -> None:
    """The same function, in one pass."""
    for name, layer in list(network.named_modules()):
        if type(layer) is NewGELUActivation:
            network.set_submodule(name, nn.GELU(approximate="tanh"))


def tune_for_cpu(network: Any, int8: bool) -> None:
    has_onednn = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    # With AVX2 alone, MKL is the quicker.
    has_avx512 = has_onednn and torch.backends.cpu.get_cpu_capability() == "AVX512"
    if int8 and not has_onednn:
        raise InputError("--dtype int8 needs an x86 processor with AVX2. Use --dtype float32.")
    fuse_gelu(network)
    quicken_deberta(network)
    folded = quicken_t5(network)
    # A model names the layers whose values are too large for a narrow type.
    delicate = set(getattr(network, "_keep_in_fp32_modules", None) or ())
    for name, layer in list(network.named_modules()):
        path = name.split(".")
        if type(layer) in (nn.Linear, Conv1D) and layer.weight.dtype == torch.float32:
            # The stack's layers are numbered. The rest are the head, where rounding would reach the score directly.
            if int8 and any(part.isdigit() for part in path) and not delicate & set(path) and layer not in folded:
                network.set_submodule(name, _Int8Linear(layer))
            elif has_avx512 and type(layer) is nn.Linear:
                layer.__class__ = _OneDnnLinear
