"""Models and adapters from the hub or a folder: pinning one to its exact weights, loading it, and choosing its device.

torch and transformers are imported on use, so that importing this module loads neither.
"""

import json
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from qa_corpus.support.errors import InputError, first_line, is_out_of_memory
from qa_corpus.support.storage import hash_file, hash_values

# What peft may save of the embeddings or the output layer, and the axis that runs over the tokens.
_VOCABULARY_AXES = {"weight": 0, "base_layer.weight": 0, "lora_embedding_A": 1, "lora_B.weight": 0}
# peft saves resized embeddings under a second name too, which its strict check would take for a stray weight.
_SAVED_TWICE = {r"\.modules_to_save\.(weight|bias)$": r".\1"}

_MODEL_SUFFIXES = {".bin", ".jinja", ".json", ".model", ".py", ".safetensors", ".spm", ".tiktoken", ".txt"}
_CONFIG, _ADAPTER_CONFIG = "config.json", "adapter_config.json"
_WHOLE_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
# By an adapter's task type.
_HEADS = {"SEQ_CLS": "ForSequenceClassification", "QUESTION_ANS": "ForQuestionAnswering"}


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
        """The shapes of the weights that it holds, by their names."""
        from peft import load_peft_weights

        with self.explaining_errors():
            weights = load_peft_weights(self.name, device="cpu", revision=self.commit)
        return {name: tuple(weight.shape) for name, weight in weights.items()}

    def apply(self, network: Any) -> None:
        """Changes `network` in place. The adapter is merged only in float32: a narrower type would round it away."""
        import torch

        wrapped = self.wrap(network)
        whole = not hasattr(network, "hf_quantizer") and not hasattr(network, "hf_device_map")
        if whole and network.dtype == torch.float32:
            _untie_adapted_weights(network)
            with self.explaining_errors(), warnings.catch_warnings():
                # We untied them, or, as in flan-T5, they never were tied, whatever the configuration says.
                warnings.filterwarnings("ignore", "Input and output embeddings are no longer tied")
                wrapped.merge_and_unload().requires_grad_()

    def wrap(self, network: Any, trainable: bool = False) -> Any:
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
        """The vocabulary on which it was trained, which may have been resized either way, or to a round number."""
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


def find_checkpoint(name: str | Path, revision: str | None = None, trust_remote_code: bool = False) -> Checkpoint:
    """The model or adapter that `name` means now, pinned so that every later read finds the same files."""
    found = _pinned(name, revision, trust_remote_code)
    return _with_base(found) if _is_adapter(found) else found


def _pinned(name: str | Path, revision: str | None, trust_remote_code: bool) -> Checkpoint:
    folder = Path(name).expanduser()
    if not folder.is_dir():
        commit = _hub_commit(str(name), revision)
        return Checkpoint(str(name), commit, commit, trust_remote_code)
    if revision:
        raise InputError(f"{name} is a local folder, which has no revisions. Leave out --revision.")
    if not (folder / _CONFIG).is_file() and not (folder / _ADAPTER_CONFIG).is_file():
        raise InputError(f"{name} is not a model: it has no config.json. Give the folder that save_pretrained wrote.")
    return Checkpoint(str(folder), None, _hash_model_files(folder), trust_remote_code)


def _is_adapter(checkpoint: Checkpoint) -> bool:
    """A folder that holds a whole model as well is left to transformers, which applies the adapter to that."""
    is_whole = not checkpoint.commit and any(any(Path(checkpoint.name).glob(each)) for each in _WHOLE_WEIGHTS)
    return not is_whole and checkpoint.file(_ADAPTER_CONFIG) is not None


def _with_base(adapter: Checkpoint) -> Adapter:
    place = f"{adapter.name}/{_ADAPTER_CONFIG}"
    remedy = f"Give its hub id or its folder as base_model_name_or_path in {place}."
    try:
        config = json.loads(Path(adapter.file(_ADAPTER_CONFIG) or "").read_bytes())
        name, revision = config.get("base_model_name_or_path"), config.get("revision")
    except (OSError, ValueError, RecursionError, AttributeError) as error:
        raise InputError(f"{place} is damaged ({first_line(error)}). Save the adapter again.") from error
    if not name or not isinstance(name, str):
        raise InputError(f"The adapter {adapter.name} does not name its base model. {remedy}")
    if "num_virtual_tokens" in config or config.get("alora_invocation_tokens"):
        raise InputError(f"The adapter {adapter.name} acts on the prompt. Only one that changes weights can be used.")
    try:
        base = _pinned(name, None if Path(name).expanduser().is_dir() else revision, adapter.trust_remote_code)
    except InputError as error:
        raise InputError(f"The adapter {adapter.name} needs its base model, {name}. {remedy} {error}") from error
    if _is_adapter(base):
        raise InputError(f"The base model of {adapter.name}, {name}, is itself an adapter. {remedy}")
    if (head := _HEADS.get(str(config.get("task_type")))) and not has_head(base.config(), head):
        raise InputError(
            f"The adapter {adapter.name} adds a head that {name} lacks. Merge the two with peft's merge_and_unload, "
            "and give the folder in which you save the result."
        )
    both = hash_values([adapter.weights_hash, base.weights_hash])
    return Adapter(adapter.name, adapter.commit, both, adapter.trust_remote_code, base=base)


def _hub_commit(name: str, revision: str | None) -> str:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    try:
        try:
            return Path(hf_hub_download(name, _CONFIG, revision=revision)).parent.name
        except EntryNotFoundError as missing:
            with suppress(EntryNotFoundError):
                return Path(hf_hub_download(name, _ADAPTER_CONFIG, revision=revision)).parent.name
            raise missing
    except Exception as error:  # The client raises its own errors, its HTTP library's and ValueError.
        raise InputError(
            f"Unknown model {name!r}{f' at revision {revision!r}' if revision else ''}: it is no local folder, and the "
            f"hub did not give it ({first_line(error.__cause__ or error)}). "
            "Check the spelling and the network, and run `hf auth login` for a private or gated model."
        ) from error


def _hash_model_files(folder: Path) -> str:
    """The top level and the sentence-transformers modules. Other subfolders may hold checkpoints or runs."""
    folders = {folder}
    if (folder / "modules.json").is_file():
        try:
            folders |= {folder / module["path"] for module in json.loads((folder / "modules.json").read_bytes())}
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{folder / 'modules.json'} is damaged. Save the model again.") from error
    files = sorted(path for each in folders for path in each.glob("*") if path.suffix in _MODEL_SUFFIXES)
    return hash_values((path.relative_to(folder).as_posix(), hash_file(path)) for path in files if path.is_file())


def torch_device(name: str) -> Any:
    import torch

    if name == "auto":
        # Two calls, since torch 2.6 has no `check_available`.
        return torch.accelerator.current_accelerator() if torch.accelerator.is_available() else torch.device("cpu")
    try:
        torch.ones(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"Cannot use the device {name!r}: {first_line(error)} Try --device auto or cpu.") from error
    return torch.device(name)


def has_bfloat16(device_type: str) -> bool:
    """Whether the hardware has it. Where it is emulated, it is slower than float32."""
    import torch

    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device_type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def default_dtype(device: Any) -> str:
    """bfloat16 on an accelerator that has it. Never float16, which overflows in models such as T5 and Gemma."""
    import torch

    if device.type not in ("mps", "xpu"):
        return "bfloat16" if device.type == "cuda" and has_bfloat16("cuda") else "float32"
    try:  # Tried, since torch's ways of asking these devices differ between its versions.
        torch.ones(1, dtype=torch.bfloat16, device=device).add(1).item()
    except (RuntimeError, TypeError):
        return "float32"
    return "bfloat16"
