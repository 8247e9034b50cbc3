"""Loading a pinned model or adapter, with clear errors."""

import json
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from qa_corpus.support.errors import InputError, first_line, is_out_of_memory

# What peft may save of the embeddings or the output layer, and the axis that runs over the tokens.
_VOCABULARY_AXES = {"weight": 0, "base_layer.weight": 0, "lora_embedding_A": 1, "lora_B.weight": 0}
# peft saves resized embeddings under a second name too, which its strict check would take for a stray weight.
_SAVED_TWICE = {r"\.modules_to_save\.(weight|bias)$": r".\1"}


class TooLargeError(InputError):
    """A model's weights do not fit in memory. A caller may add the flags of its own command that help."""


@dataclass(frozen=True)
class Checkpoint:
    """`weights_hash` changes whenever the weights do: it is the hub's commit, or a hash of the folder's files."""

    name: str
    commit: str | None
    weights_hash: str
    trust_remote_code: bool = False

    @property
    def loading_options(self) -> dict[str, Any]:
        return {"revision": self.commit, "trust_remote_code": self.trust_remote_code}

    def load(self, auto_class: Any, **options: Any) -> Any:
        from transformers import AutoTokenizer

        with self.explaining_errors():
            if auto_class is not AutoTokenizer:
                return auto_class.from_pretrained(self.name, **self.loading_options, **options)
            # Where mistral-common is installed, Mistral's models would get a class that has no templates or offsets.
            tokenizer = AutoTokenizer.from_pretrained(
                self.name, mistral_format=False, **self.loading_options, **options
            )
            tokenizer.chat_template = tokenizer.chat_template or self.processors_chat_template()
            return tokenizer

    def processors_chat_template(self) -> str | None:
        """A model that takes images may keep its template in a file that no tokenizer reads."""
        path = self.file("chat_template.json")
        return json.loads(path.read_bytes())["chat_template"] if path else None

    def config(self) -> Any:
        from transformers import AutoConfig

        return self.load(AutoConfig)

    def file(self, name: str) -> Path | None:
        from transformers.utils import cached_file

        try:
            found = cached_file(self.name, name, revision=self.commit)
        except OSError:
            return None
        return Path(found) if found else None

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        import transformers

        verbosity = transformers.logging.get_verbosity()
        # Its report of missing weights is replaced by a warning of ours.
        transformers.logging.set_verbosity_error()
        try:
            yield
        except Exception as error:  # transformers, safetensors, tokenizers and the hub's client share no base class.
            if "trust_remote_code" in str(error) and not self.trust_remote_code:
                remedy = "It needs to run its own code. If you trust it, pass --trust-remote-code."
                raise InputError(f"Cannot load {self.name}. {remedy}") from error
            if isinstance(error, RuntimeError | MemoryError) and is_out_of_memory(error):
                cause = f"Out of memory while loading {self.name} ({first_line(error)})."
                raise TooLargeError(f"{cause} Free some, or choose a smaller model.") from error
            remedy = "Check that its files are whole and that it is the right kind of model."
            if isinstance(error, ImportError):
                remedy = "Install the missing library, and run again."
            raise InputError(f"Cannot load {self.name}: {first_line(error).rstrip('.')}. {remedy}") from error
        finally:
            transformers.logging.set_verbosity(verbosity)


@dataclass(frozen=True)
class Adapter(Checkpoint):
    """A PEFT adapter, which loads as its base model with the adapter applied. `weights_hash` covers both."""

    base: Checkpoint = field(kw_only=True)

    def load(self, auto_class: Any, **options: Any) -> Any:
        from transformers import AutoTokenizer

        if auto_class is AutoTokenizer:
            own = self.file("tokenizer_config.json")
            return super().load(auto_class, config=self.config(), **options) if own else self.base.load(auto_class)
        loaded = self.base.load(auto_class, **options)
        self.apply(loaded[0] if options.get("output_loading_info") else loaded)
        return loaded

    def config(self) -> Any:
        return self.base.config()

    def processors_chat_template(self) -> str | None:
        return super().processors_chat_template() or self.base.processors_chat_template()

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Of the weights that it holds, by their names."""
        from peft import load_peft_weights

        with self.explaining_errors():
            weights = load_peft_weights(self.name, device="cpu", revision=self.commit)
        return {name: tuple(weight.shape) for name, weight in weights.items()}

    def apply(self, network: Any) -> None:
        """In place. Only float32 weights take the adapter in, because a narrower type would round much of it away."""
        import torch

        wrapped = self.over(network)
        whole = not hasattr(network, "hf_quantizer") and not hasattr(network, "hf_device_map")
        if whole and network.dtype == torch.float32:
            _untie_adapted_weights(network)
            with self.explaining_errors(), warnings.catch_warnings():
                # We untied them, or, as in flan-T5, they never were tied, whatever the configuration says.
                warnings.filterwarnings("ignore", "Input and output embeddings are no longer tied")
                wrapped.merge_and_unload().requires_grad_()

    def over(self, network: Any, trainable: bool = False) -> Any:
        """The PeftModel that holds this adapter and `network`, a copy of its base model."""
        from peft import PeftConfig, PeftModel

        if (tokens := self._vocabulary_size(network)) != len(network.get_input_embeddings().weight):
            network.resize_token_embeddings(tokens, mean_resizing=False)
        with self.explaining_errors():
            config = PeftConfig.from_pretrained(self.name, revision=self.commit)
            names = getattr(network, "_checkpoint_conversion_mapping", None) or {}
            where = {"revision": self.commit, "torch_device": str(network.device), "key_mapping": names | _SAVED_TWICE}
            return PeftModel.from_pretrained(
                network, self.name, is_trainable=trainable, config=config, strict_adapter_check="error", **where
            )

    def _vocabulary_size(self, network: Any) -> int:
        """That of the model on which it was trained, which may have been resized either way, or to a round number."""
        from transformers import AutoTokenizer

        ends = (network.get_input_embeddings(), network.get_output_embeddings())
        for name, layer in network.named_modules():
            for weight, axis in _VOCABULARY_AXES.items():
                if layer in ends and (shape := self.shapes.get(f"base_model.model.{name}.{weight}")):
                    return shape[axis]
        rows = len(ends[0].weight)
        tokens = len(self.load(AutoTokenizer)) if self.file("tokenizer_config.json") else 0
        return tokens if tokens > rows and tokens > len(self.base.load(AutoTokenizer)) else rows


def _untie_adapted_weights(network: Any) -> None:
    """Merging into a weight that two layers share, as tied embeddings do, would change both of them."""
    from peft.tuners.tuners_utils import BaseTunerLayer
    from torch.nn import Parameter

    uses = Counter(id(weight) for _, weight in network.named_parameters(remove_duplicate=False))
    for layer in [each.get_base_layer() for each in network.modules() if isinstance(each, BaseTunerLayer)]:
        if uses[id(getattr(layer, "weight", None))] > 1:
            layer.weight = Parameter(layer.weight.detach().clone())


def has_head(config: Any, *endings: str) -> bool:
    return any(name.endswith(endings) for name in config.architectures or [])
