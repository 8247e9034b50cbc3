"""Where a model's weights go as they are read: to one device, or spread over several."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from harness.settings import ModelSettings
from qa_corpus.checkpoints import torch_device
from qa_corpus.support.errors import InputError, require_known

_DEVICE_MAPS = ("auto", "balanced", "sequential")


def placement_options(settings: ModelSettings) -> dict[str, Any]:
    """For `from_pretrained`. A model is never moved afterwards, which a quantised or spread one does not allow."""
    device = torch_device(settings.device)
    if settings.device_map is None:
        # With its number: weights are read in other threads, where "cuda" is the first GPU and not this process's.
        return {"device_map": torch.empty(0, device=device).device}
    require_known("--device-map", settings.device_map, _DEVICE_MAPS)
    if _has_several_processes():
        raise InputError("--device-map spreads one copy of the model over the devices. Run it as a single process.")
    from accelerate.utils import get_max_memory

    memory = get_max_memory()
    if device.type == "cpu" or device.index is not None:
        memory = {place: size for place, size in memory.items() if place in ("cpu", device.index)}
    offloaded = tempfile.mkdtemp(prefix="sparknotes-qa-offload-")
    atexit.register(shutil.rmtree, offloaded, ignore_errors=True)
    return {"device_map": settings.device_map, "max_memory": memory, "offload_folder": offloaded}


def is_spread(network: Any) -> bool:
    """Then accelerate's hooks move each layer's inputs, and fetch the weights that were left off the device."""
    return any(hasattr(layer, "_hf_hook") for layer in network.modules())


def ways_to_fit(settings: ModelSettings, quantised: bool) -> str:
    """The flags that help when a model's weights do not fit in memory."""
    device, ways = torch_device(settings.device), []
    if settings.device_map is None:
        count = 0 if device.type == "cpu" else torch.accelerator.device_count()
        places = f"your {count} GPUs" if count > 1 else "main memory and the disk"
        ways.append(f"--device-map auto{', in a single process,' * _has_several_processes()} spreads it over {places}.")
    if settings.float_type == "float32" and not quantised:
        ways.append("--dtype bfloat16 halves its size.")
    return " ".join(ways)


@contextmanager
def without_cudnn_attention() -> Iterator[None]:
    """Recent GPUs prefer it, and it compiles anew for each shape. Nearly every batch of ours has another length."""
    earlier = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        torch.backends.cuda.enable_cudnn_sdp(earlier)


def _has_several_processes() -> bool:
    return int(os.environ.get("WORLD_SIZE", "1")) > 1
