"""BookQA's network as a MODEL: its folder, and scoring with it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file

from harness.baselines.hashed_memory import HashedMemory
from harness.baselines.key_value_memory import KeyValueMemory
from harness.baselines.trainable import BOOKQA
from harness.outputs import Capabilities
from harness.questions import Question
from harness.scorers.protocol import Scorer
from harness.settings import ModelSettings
from harness.tasks.cast import require_cast
from qa_corpus.checkpoints import Checkpoint, torch_device
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import read_versioned_json, write_json

_WEIGHTS, _CONFIG = "model.safetensors", "config.json"
_NETWORKS = {kind.format_version: kind for kind in (HashedMemory, KeyValueMemory)}


class BookQAScorer(Scorer):
    capabilities = Capabilities(reads_every_option=True)

    def __init__(self, checkpoint: Checkpoint, settings: ModelSettings) -> None:
        self._name, self._device = checkpoint.name, torch_device(settings.device)
        self._network = network_of(checkpoint).to(self._device).eval()

    @torch.inference_mode()
    def score(self, questions: Sequence[Question]) -> list[list[float]]:
        asked = [require_cast(question, self._name) for question in questions]
        batch = self._network.collate(list(map(self._network.memories_of, asked)))
        logits = self._network(**{name: tensor.to(self._device) for name, tensor in batch.items()})
        return [row[: len(question.options)] for row, question in zip(logits.tolist(), questions, strict=True)]


def network_of(checkpoint: Checkpoint) -> Any:
    config = checkpoint.file(_CONFIG)
    if not (stored := config and read_versioned_json(config, BOOKQA.kind, BOOKQA.version)):
        return KeyValueMemory()
    if (weights := checkpoint.file(_WEIGHTS)) is None:
        raise InputError(f"{checkpoint.name} has no {_WEIGHTS}. Copy the whole folder, or train it again.")
    network = _NETWORKS[stored["format_version"]]()
    with checkpoint.explaining_errors():
        network.load_state_dict(load_file(weights))
    return network


def save_network(network: Any, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    save_file(network.state_dict(), folder / _WEIGHTS)
    write_json(folder / _CONFIG, {"format": BOOKQA.kind, "format_version": network.format_version})
