"""Loading a transformers model for scoring or training: its class, its tokenizer, its devices and its input limit."""

import atexit
import inspect
import logging
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

import torch
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoTokenizer,
)

from harness.models.cpu_kernels import advise_on_dtype, tune_for_cpu
from harness.models.in_memory import InMemory
from harness.processes import has_several_processes
from harness.settings import ModelSettings
from qa_corpus.checkpoints import Adapter, Checkpoint, TooLargeError, has_head, torch_device
from qa_corpus.english.text import count_words
from qa_corpus.support.errors import InputError, is_out_of_memory, require_known

logger = logging.getLogger(__name__)

T = TypeVar("T")

# A tokenizer with no limit declares 1e30.
_UNDECLARED = 10**8
_CPU_BATCH_TOKENS = 1024
_ACCELERATOR_BATCH_TOKENS = 8192
_FEWEST_BATCH_TOKENS = 64
# The widths of flan-t5-base and granite-3.3-2b.
_NARROWEST_SEQ2SEQ, _NARROWEST_CAUSAL = 768, 2048

_DEVICE_MAPS = ("auto", "balanced", "sequential")


@dataclass
class LoadedModel:
    """`untrained` names the weights that the checkpoint lacked, and that are therefore random."""

    network: Any
    tokenizer: Any
    max_length: int | None
    batch_tokens: int
    untrained: Sequence[str]

    def within_limit(self, tokens: int) -> bool:
        return self.max_length is None or tokens <= self.max_length

    def has_too_many_words(self, text: str) -> bool:
        """A word is a token at least, so a novel is known not to fit without being tokenised."""
        return self.max_length is not None and _count_words(text) > self.max_length

    def shrinking_batches(self, job: Callable[[], T]) -> T:
        """Runs `job`, which reads `batch_tokens`, and halves that for good whenever memory runs out."""
        while True:
            try:
                return job()
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error) or self.batch_tokens <= _FEWEST_BATCH_TOKENS:
                    raise
            # Outside the handler, whose traceback holds the failed batch's tensors.
            self.batch_tokens //= 2
            logger.warning("Out of memory. Going on with batches of %d tokens.", self.batch_tokens)


# Questions on one book come together.
@lru_cache(1)
def _count_words(text: str) -> int:
    return count_words(text, (0, len(text)))


def is_vision_language_model(config: Any) -> bool:
    """A decoder that takes images, and also reads text alone. A captioner, such as BLIP, needs an image."""
    kind = MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING.get(type(config), None)
    return kind is not None and not config.is_encoder_decoder and kind.main_input_name != "pixel_values"


def causal_class(config: Any, checkpoint: Checkpoint | None = None) -> Any:
    """The auto class that loads a causal model.

    Of one that also takes images, the causal table may have nothing, or only the text part, whose layers have other
    names than those that an adapter of the whole model gives.
    """
    if is_vision_language_model(config) and (
        type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING
        or (isinstance(checkpoint, Adapter) and any(".language_model." in name for name in checkpoint.shapes))
    ):
        return AutoModelForImageTextToText
    return AutoModelForCausalLM


def keeps_choices_in_bfloat16(config: Any) -> bool:
    """Whether it is a language model as wide as one that was measured to keep 98% of its choices."""
    width = getattr(config.get_text_config(), "hidden_size", None) or 0
    narrowest = _NARROWEST_SEQ2SEQ if config.is_encoder_decoder else _NARROWEST_CAUSAL
    return width >= narrowest and has_head(config, "ForCausalLM", "LMHeadModel", "ForConditionalGeneration")


def load_model(auto_class: Any, checkpoint: Checkpoint, settings: ModelSettings, **options: Any) -> LoadedModel:
    """The model, ready for scoring. On a CPU it gets quicker layers, which cannot be trained."""
    if isinstance(checkpoint, InMemory):
        network, tokenizer = checkpoint.as_loaded_by(auto_class), checkpoint.tokenizer
        tokenizer.padding_side, batch_tokens = "right", settings.batch_tokens or default_batch_tokens(network.device)
        return LoadedModel(network, tokenizer, input_limit(network, tokenizer, settings.max_length), batch_tokens, ())
    quantised = bool(_quantisation(checkpoint.config()))
    try:
        model = load_trainable(auto_class, checkpoint, settings, **options)
    except TooLargeError as error:
        raise InputError(f"{error} {_ways_to_fit(settings, quantised)}".rstrip()) from error
    tune(model.network, settings, quantised)
    return model


def tune(network: Any, settings: ModelSettings, quantised: bool = False) -> None:
    # Our layers would read packed weights as plain ones, and miss those that accelerate fetches from the disk.
    if quantised or _quantisation(network.config) or is_spread(network):
        if settings.dtype == "int8":
            raise InputError("--dtype int8 is not for a model that is quantised, or spread over devices. Leave it out.")
        return
    if type(head := network.get_output_embeddings()) is torch.nn.Linear and head.weight.dtype == torch.bfloat16:
        head.__class__ = _UnroundedLinear
    if network.device.type == "cpu":
        tune_for_cpu(network, settings.dtype == "int8")
        advise_on_dtype(settings.number_type)
    elif settings.dtype == "int8":
        raise InputError("--dtype int8 is for CPUs. Add --device cpu, or use --dtype bfloat16.")


class _UnroundedLinear(torch.nn.Linear):
    """A language model's logits in bfloat16 are about an eighth apart, so close options would tie."""

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rounded = torch.nn.functional.linear(rows := inputs.reshape(-1, self.in_features), self.weight)
        # The kernel sums in float32, so this second product gives what the first lost in rounding.
        outputs = rounded.float() + torch.addmm(rounded, rows, self.weight.T, beta=-1)
        return (outputs if self.bias is None else outputs + self.bias).view(*inputs.shape[:-1], self.out_features)


def load_trainable(auto_class: Any, checkpoint: Checkpoint, settings: ModelSettings, **options: Any) -> LoadedModel:
    options |= _placement_options(settings)
    tokenizer, quantisation = load_tokenizer(checkpoint), _quantisation(checkpoint.config())
    dtype = getattr(torch, settings.float_type)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        network, report = checkpoint.load(
            auto_class, dtype="auto" if quantisation else dtype, output_loading_info=True, **options
        )
    # transformers passes over a method that it does not know, and leaves the weights' scales unread.
    if quantisation and not hasattr(network, "hf_quantizer") and report["unexpected_keys"]:
        raise InputError(
            f"{checkpoint.name} is quantised with {quantisation.get('quant_method')}, which transformers cannot read. "
            "Upgrade transformers, or serve the model and use --endpoint."
        )
    if quantisation and network.dtype != dtype:
        logger.warning("%s is quantised, so it keeps its own %s in place of %s.", checkpoint.name, network.dtype, dtype)
    # Inputs go to the first layer's device, and a layer that was left on the disk has none.
    if network.device.type == "meta":
        raise TooLargeError(f"Not even the first layer of {checkpoint.name} fits in memory. Free some.")
    return LoadedModel(
        network=network.eval(),
        tokenizer=tokenizer,
        max_length=input_limit(network, tokenizer, settings.max_length),
        batch_tokens=settings.batch_tokens or default_batch_tokens(network.device),
        untrained=sorted([*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]),
    )


def _quantisation(config: Any) -> Any:
    own, text = (getattr(each, "quantization_config", None) for each in [config, config.get_text_config(decoder=True)])
    return own or text


def load_tokenizer(checkpoint: Checkpoint) -> Any:
    tokenizer = checkpoint.tokenizer if isinstance(checkpoint, InMemory) else checkpoint.load(AutoTokenizer)
    # Given no vocabulary file, transformers makes a tokenizer that reads every word as unknown.
    if not set(tokenizer.encode("the a", add_special_tokens=False)) - set(tokenizer.all_special_ids):
        raise InputError(f"{checkpoint.name} has no usable tokenizer. Save the tokenizer into the model's folder.")
    tokenizer.padding_side = "right"
    return tokenizer


def cache_argument(network: Any, cache: Any) -> dict[str, Any]:
    return {cache_name(network): cache, "use_cache": True}


def cache_name(network: Any) -> str:
    """transformers is renaming this argument, and a model's own code may still have the old name."""
    return "cache" if "cache" in inspect.signature(network.forward).parameters else "past_key_values"


def default_batch_tokens(device: torch.device) -> int:
    return _CPU_BATCH_TOKENS if device.type == "cpu" else _ACCELERATOR_BATCH_TOKENS


def rope_settings(config: Any) -> list[dict[str, Any]]:
    """The settings of its rotary positions: one for the model, or one for each kind of layer."""
    rope = getattr(config.get_text_config(), "rope_parameters", None) or {}
    return [each for each in [rope, *rope.values()] if isinstance(each, dict) and "rope_type" in each]


def declared_positions(config: Any) -> int | None:
    """YaRN stretches the window by its factor, and `max_position_embeddings` may give the length before or after."""
    positions = getattr(config.get_text_config(), "max_position_embeddings", None)
    if positions is None or positions <= 0:
        return None
    stretched = [
        int((rope.get("factor") or 1) * rope.get("original_max_position_embeddings", positions))
        for rope in rope_settings(config)
        if rope["rope_type"] == "yarn"
    ]
    return max([positions, *stretched])


def input_limit(network: Any, tokenizer: Any, asked: int | None) -> int | None:
    """A model with relative positions, such as T5, may be asked to go past the length that it declares."""
    if positions := declared_positions(network.config):
        table = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
        padding = getattr(table, "padding_idx", None)
        positions -= 0 if padding is None else padding + 1  # RoBERTa counts positions from after its padding id.
        if asked and asked > positions:
            raise InputError(f"--max-length {asked} is past this model's {positions} positions. Lower it.")
        return asked or positions
    return asked or (tokenizer.model_max_length if tokenizer.model_max_length < _UNDECLARED else None)


def _placement_options(settings: ModelSettings) -> dict[str, Any]:
    """Where `from_pretrained` puts the weights. A quantised or spread model cannot be moved afterwards."""
    device = torch_device(settings.device)
    if settings.device_map is None:
        # With its number: weights are read in other threads, where "cuda" is the first GPU and not this process's.
        return {"device_map": torch.empty(0, device=device).device}
    require_known("--device-map", settings.device_map, _DEVICE_MAPS)
    if has_several_processes():
        raise InputError("--device-map spreads one copy of the model over the devices. Run it as a single process.")
    from accelerate.utils import get_max_memory

    memory = get_max_memory()
    if device.type == "cpu" or device.index is not None:
        memory = {place: size for place, size in memory.items() if place in ("cpu", device.index)}
    offloaded = tempfile.mkdtemp(prefix="sparknotes-qa-offload-")
    atexit.register(shutil.rmtree, offloaded, ignore_errors=True)
    return {"device_map": settings.device_map, "max_memory": memory, "offload_folder": offloaded}


def is_spread(network: Any) -> bool:
    """Whether it is on several devices, with accelerate's hooks to move each layer's inputs and fetch its weights."""
    return any(hasattr(layer, "_hf_hook") for layer in network.modules())


def _ways_to_fit(settings: ModelSettings, quantised: bool) -> str:
    """The flags that help when a model's weights do not fit in memory."""
    device, ways = torch_device(settings.device), []
    if settings.device_map is None:
        count = 0 if device.type == "cpu" else torch.accelerator.device_count()
        places = f"your {count} GPUs" if count > 1 else "main memory and the disk"
        alone = ", in a single process," if has_several_processes() else ""
        ways.append(f"--device-map auto{alone} spreads it over {places}.")
    if settings.float_type == "float32" and not quantised:
        ways.append("--dtype bfloat16 halves its size.")
    return " ".join(ways)
