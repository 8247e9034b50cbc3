"""A transformers model that the user has loaded. It is scored as it stands, and left as it was."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from qa_corpus.checkpoints import Checkpoint
from qa_corpus.support.errors import InputError


@dataclass(frozen=True)
class InMemory(Checkpoint):
    network: Any = None
    tokenizer: Any = None

    @property
    def _unwrapped(self) -> Any:
        """Without the wrapper that holds a peft adapter."""
        return self.network.get_base_model() if hasattr(self.network, "get_base_model") else self.network

    def config(self) -> Any:
        config = copy.copy(self._unwrapped.config)
        # The stored names are those of the files, which may have had another head. A subclass has its parents' head.
        config.architectures = [kind.__name__ for kind in type(self._unwrapped).__mro__]
        return config

    def file(self, name: str) -> None:
        return None

    def as_loaded_by(self, auto_class: Any) -> Any:
        wanted = auto_class._model_mapping.get(type(self._unwrapped.config), None)
        if wanted and not isinstance(self._unwrapped, wanted):
            raise InputError(
                f"The model is a {type(self._unwrapped).__name__}, which lacks the head that its scorer reads. "
                f"Load it with {auto_class.__name__}, or choose another scorer."
            )
        return self._unwrapped


def is_network(model: object) -> bool:
    return hasattr(model, "config") and hasattr(model, "save_pretrained") and hasattr(model, "parameters")


@contextmanager
def without_dropout(model: Any) -> Iterator[None]:
    """Each layer gets its mode back, so a training loop can go on."""
    modes = {layer: layer.training for layer in model.modules()} if is_network(model) else {}
    try:
        for layer in modes:
            layer.training = False
        yield
    finally:
        for layer, mode in modes.items():
            layer.training = mode
