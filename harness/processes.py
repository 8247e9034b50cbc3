"""The group of processes that `accelerate launch` or `torchrun` starts, for training and evaluation alike."""

import atexit
import os
from datetime import timedelta
from typing import Any

from qa_corpus.checkpoints import torch_device

# One process may wait this long for another. If one dies, the launcher stops the rest.
_LONGEST_WAIT = timedelta(days=7)


def has_several_processes() -> bool:
    return int(os.environ.get("WORLD_SIZE", "1")) > 1


def process_group(device: str) -> Any:
    """This process's place in the group, as accelerate's `PartialState`. The first call opens the group."""
    from accelerate import PartialState

    atexit.unregister(_close_group)
    atexit.register(_close_group)
    return PartialState(cpu=torch_device(device).type == "cpu", timeout=_LONGEST_WAIT)


def _close_group() -> None:
    """Gloo's threads can abort a process that exits while its group is open."""
    from torch import distributed

    if distributed.is_available() and distributed.is_initialized():
        distributed.destroy_process_group()
