"""What a user asks of a training run. Each setting is a flag of `train` and a keyword of `run_training`."""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.training.data import TrainingData, open_training_data
from qa_corpus.checkpoints import Checkpoint
from qa_corpus.support.errors import InputError, require_known, require_positive

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    # Mann (2020), with transformers' defaults of the time where the thesis names no value.
    "thesis": {
        "learning_rate": 5e-5,
        "batch_size": 16,
        "epochs": 3,
        "max_length": 80,
        "overflow": "truncate",
        "warmup": 0.0,
        "weight_decay": 0.0,
    },
    # A classic reader with its published sizes and inputs.
    "paper": {"paper_network": True},
}
_RATE, _LORA_RATE = 2e-5, 3e-4
# These change how the work is done or shown, so a run resumes across them.
_INCIDENTAL = {"accumulate", "device", "save_steps", "report_to"}
# These suit only some models, and every other job refuses them.
_SPECIAL = {
    "word_vectors": "--word-vectors is for a reader that starts from scratch, not {model}. Leave it out.",
    "paper_network": "--preset paper is for a reader that starts from scratch, not {model}. Leave it out.",
    "restarts": "--restarts is for baseline:memory-network. To train {model} several times, repeat --seed.",
    "scorer": "--scorer chooses a language model's prompt, and {model} takes none. Leave it out.",
}


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    learning_rate: float | None = None
    batch_size: int = 8
    accumulate: int | None = None
    epochs: int = 2
    max_steps: int | None = None
    max_length: int | None = None
    overflow: str = "retrieve"
    warmup: float = 0.1
    weight_decay: float = 0.01
    lora: int | None = None
    scorer: str | None = None
    word_vectors: str | None = None
    restarts: int | None = None
    paper_network: bool | None = None
    mixed_precision: bool = True
    save_steps: int = 100
    report_to: tuple[str, ...] = ()
    device: str = "auto"
    trust_remote_code: bool = False

    def __post_init__(self) -> None:
        counts = ["batch_size", "accumulate", "epochs", "max_steps", "max_length", "lora", "restarts", "save_steps"]
        require_positive(**{name: getattr(self, name) for name in counts})
        require_known("--overflow", self.overflow, ["retrieve", "truncate"])
        if not (0 < self.rate < math.inf and 0 <= self.warmup < 1 and 0 <= self.weight_decay < math.inf):
            raise InputError("--learning-rate must be above 0, --weight-decay 0 or more, and --warmup a share under 1.")
        if ":" in self.device:
            raise InputError(f"Training takes no --device {self.device}. Choose devices with CUDA_VISIBLE_DEVICES.")

    @property
    def rate(self) -> float:
        return (_LORA_RATE if self.lora else _RATE) if self.learning_rate is None else self.learning_rate

    def affecting_weights(self) -> dict[str, Any]:
        values = asdict(self) | {"learning_rate": self.rate}
        # Left out where unset, so that an encoder's run from an earlier release keeps its key.
        unset = {name for name in ["scorer", "restarts", "paper_network"] if values[name] is None}
        return {name: value for name, value in values.items() if name not in _INCIDENTAL | unset}


def chosen_settings(preset: str, given: dict[str, Any]) -> dict[str, Any]:
    """The settings that the user or the preset names. What the user gave goes before the preset."""
    require_known("preset", preset, PRESETS)
    chosen = PRESETS[preset] | {name: value for name, value in given.items() if value is not None}
    loggers = chosen.get("report_to", ())
    chosen["report_to"] = (loggers,) if isinstance(loggers, str) else tuple(loggers)
    TrainingSettings(**chosen)  # A bad value is refused before anything is opened.
    return chosen


@dataclass(frozen=True)
class TrainingRequest:
    """One `train` command, before the defaults of its model are known."""

    checkpoint: Checkpoint
    data: str | Path
    config: str | None
    limit: int | None
    chosen: dict[str, Any]
    seeds: list[int]
    folder: Path

    @cached_property
    def training_data(self) -> TrainingData:
        return open_training_data(self.data, self.config, self.limit)

    def settings(self, **defaults: Any) -> TrainingSettings:
        return TrainingSettings(**defaults | self.chosen)

    def refuse_special_settings(self, *allowed: str) -> None:
        for name, message in _SPECIAL.items():
            if self.chosen.get(name) and name not in allowed:
                raise InputError(message.format(model=self.checkpoint.name))
