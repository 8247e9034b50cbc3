"""A causal model's way through a text, a piece at a time. If memory runs out, only that piece is read again."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from harness.models.loading import LoadedModel, cache_argument, cache_name
from harness.models.prefix_attention import prefix_attention
from harness.models.shared_cache import forked, keep_only, make_shared

NO_PLACES = np.zeros(0, dtype=int)


@dataclass
class Reading:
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
        return replace(self, cache=forked(self.cache))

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
            advanced, done = self.model.shrinking_batches(next_piece)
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
            make_shared(outputs[cache_name(network)], self.room)
        self.cache, self.length = outputs[cache_name(network)], self.length + len(tokens)
        return outputs.logits[0].float()

    def forget(self, unneeded: np.ndarray) -> None:
        """Drops those of the last keys that are marked."""
        if unneeded.any():
            start = self.length - len(unneeded)
            first, kept = start + int(unneeded.argmax()), start + np.flatnonzero(~unneeded)
            keep_only(self.cache, first, torch.from_numpy(kept[kept > first]))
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
        states, positions = (*arguments, *options.values())
        far = layer.config.rope_parameters["original_max_position_embeddings"]
        return (states, torch.nn.functional.pad(positions, (0, 1), value=far)), {}

    with ExitStack() as hooks:
        for layer in longrope_layers(network):
            hooks.enter_context(layer.register_forward_pre_hook(add_far_position, with_kwargs=True))
            hooks.enter_context(layer.register_forward_hook(lambda _, __, waves: tuple(w[:, :-1] for w in waves)))
        yield


@contextmanager
def logits_only_at(network: Any, places: np.ndarray) -> Iterator[None]:
    """`places` are in the flattened batch."""
    # A hook on the last layer keeps whatever the model does after it, such as scaling or capping the logits.
    # An index on the CPU serves whichever device has that layer.
    with network.get_output_embeddings().register_forward_pre_hook(
        lambda _, inputs: (inputs[0].flatten(0, 1)[torch.tensor(places)][None], *inputs[1:])
    ):
        yield
