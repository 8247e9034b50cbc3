"""Training a classic reader from scratch: its settings, its first weights, and the choice among restarts."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import TrainerCallback
from transformers.trainer_pt_utils import DistributedLengthGroupedSampler

from harness.baselines.classic_readers import (
    PickingReader,
    first_answer,
    new_reader,
    open_reader,
    read_config,
    save_reader,
)
from harness.baselines.picking_networks import MemoryNetwork, Restarts
from harness.baselines.trainable import CLASSIC, Architecture, ReaderConfig, architecture_of
from harness.baselines.words import VectorSource, find_vectors
from harness.context.fitter import fitted_once
from harness.questions import Example, Question
from harness.runs.training_record import Record
from harness.scorers.spans import SpanReader
from harness.settings import ModelSettings
from harness.training.data import Item
from harness.training.job import Job, Saver
from harness.training.settings import TrainingRequest
from harness.training.span_readers import SpanJob, SpanObjective
from qa_corpus.checkpoints import Checkpoint
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import hash_value

logger = logging.getLogger(__name__)

_CPU = torch.device("cpu")
_USUAL = {"accumulate": 1, "warmup": 0.02, "weight_decay": 0.0}


@dataclass(frozen=True)
class ClassicJob(SpanJob):
    vectors: VectorSource | None = None

    @classmethod
    def from_request(cls, request: TrainingRequest) -> Job:
        start, is_new = request.checkpoint, request.checkpoint.name in CLASSIC
        architecture = _architecture(start, bool(request.chosen.get("paper_network")))
        allowed = ["word_vectors", "paper_network"] if is_new else []
        request.refuse_special_settings(*allowed, *(["restarts"] if architecture.training.get("restarts") else []))
        if request.chosen.get("lora"):
            raise InputError(f"--lora is for hub models, not {start.name}. Leave it out.")
        settings = replace(request.settings(**_USUAL | architecture.training), mixed_precision=False)
        if not (data := request.training_data).is_open:
            raise InputError(
                f"{start.name} answers in words, and {data.config} has options or pairs. Use --config open."
            )
        if architecture.marked and is_new:
            # The published network has the same name, and its checkpoints do not fit this one.
            start = replace(start, weights_hash=f"{start.weights_hash} {hash_value(architecture.sizes)}")
        if settings.word_vectors is None:
            return cls(start, data, settings, request.seeds, request.folder)
        # The run is keyed on the vectors' content, and its record names no path.
        name = str(settings.word_vectors)
        vectors = find_vectors(name, settings.trust_remote_code)
        settings = replace(settings, word_vectors=Path(name).name if Path(name).expanduser().exists() else name)
        start = replace(start, weights_hash=f"{start.weights_hash} {vectors.weights_hash}")
        return cls(start, data, settings, request.seeds, request.folder, vectors)

    def _objective(self, reader: SpanReader | PickingReader) -> Any:
        if isinstance(reader, SpanReader):
            return SpanObjective(reader)
        return PickingObjective(reader, self.settings.overflow)

    def _reader(self, loading: ModelSettings) -> tuple[SpanReader | PickingReader, Saver]:
        if self.checkpoint.name not in CLASSIC:
            return open_reader(self.checkpoint, loading), partial(_save, read_config(self.checkpoint))
        examples = [item.example for item in self.data.train]
        as_published, restarts = bool(self.settings.paper_network), self.settings.restarts or 1
        reader, config = new_reader(self.checkpoint.name, examples, self.vectors, loading, as_published, restarts)
        return reader, partial(_save, config)

    def _start(self, seed: int, checkpoints: Path) -> tuple[Any, Record, Saver]:
        trainer, described, save = super()._start(seed, checkpoints)
        objective, size = trainer.data_collator, self.settings.batch_size
        if isinstance(objective, SpanObjective):
            # A recurrent layer's step takes as long as its batch's longest context. This sampler's order depends only
            # on the seed and the epoch, so a resumed run has the same. The Trainer divides it among processes.
            lengths = [len(item.example.question.context) for item in trainer.train_dataset]
            sampler = DistributedLengthGroupedSampler(size, num_replicas=1, rank=0, seed=seed, lengths=lengths)
            trainer._get_train_sampler = lambda *_: sampler
        elif isinstance(trainer.model, MemoryNetwork | Restarts):
            known = [item for item in trainer.eval_dataset or [] if objective.has_target(item.example)]
            trainer.add_callback(_MemoryTraining(objective, known or trainer.train_dataset, size))
        return trainer, described | {"auto_class": None}, save


def _architecture(start: Checkpoint, as_published: bool) -> Architecture:
    if start.name in CLASSIC:
        return architecture_of(start.name, as_published)
    saved = read_config(start)
    own = architecture_of(saved.reader, not saved.marked)
    return own._replace(training=own.training | {"restarts": None})


class PickingObjective:
    """For a reader that picks among the answers that it met in training."""

    unusable = "whose answer is not among those that the reader can give"

    def __init__(self, reader: PickingReader, overflow: str) -> None:
        self._reader, self._overflow = reader, overflow
        self._numbers = {answer: number for number, answer in enumerate(reader.answers)}
        self._ready: dict[str, tuple[Question, int]] = {}

    def has_target(self, example: Example) -> bool:
        return first_answer(example) in self._numbers

    def guessing_loss(self, examples: Sequence[Example]) -> float:
        counts = Counter(map(first_answer, examples)).values()
        return sum(count / len(examples) * math.log(len(examples) / count) for count in counts)

    def __call__(self, items: Sequence[Item]) -> dict[str, Tensor]:
        questions, labels = zip(*(self._targets(item.example) for item in items), strict=True)
        return self._reader.encoder.collate(questions, _CPU) | {"labels": torch.tensor(labels)}

    def _targets(self, example: Example) -> tuple[Question, int]:
        if example.question.id not in self._ready:
            question, _ = fitted_once(example.question, self._reader, self._overflow)
            self._ready[example.question.id] = question, self._numbers[first_answer(example)]
        return self._ready[example.question.id]

    @staticmethod
    def loss(logits: Tensor, labels: Tensor) -> Tensor:
        """Restarts that train side by side add a last dimension, and all have the same labels."""
        return cross_entropy(logits, labels if logits.ndim == 2 else labels[:, None].expand(-1, logits.shape[2]))


def _save(config: ReaderConfig, network: torch.nn.Module, folder: Path) -> None:
    save_reader(config, network.kept if isinstance(network, Restarts) else network, folder)


class _MemoryTraining(TrainerCallback):
    """Runs the linear start, and keeps the last weights of the restart that does best on `items`.

    As in the paper, no earlier epoch is kept: on a hundred validation questions it would win by luck.
    """

    def __init__(self, objective: PickingObjective, items: Sequence[Item], batch_size: int) -> None:
        self._objective, self._items, self._batch_size = objective, items, batch_size

    def on_step_begin(self, args: Any, state: Any, control: Any, model: Any, **_: Any) -> None:
        model.progress = state.global_step / state.max_steps

    def on_step_end(self, args: Any, state: Any, control: Any, model: Any, **_: Any) -> None:
        if state.global_step == state.max_steps and isinstance(model, Restarts):
            chances = self._chances(model.eval(), args.device)
            model.best.copy_(chances.argmax())
            shown = ", ".join(f"{chance:.3f}" for chance in chances.tolist())
            logger.info("Kept restart %d. The right answer's mean probability in each: %s.", int(model.best) + 1, shown)

    def on_epoch_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if state.global_step < state.max_steps:
            control.should_evaluate = control.should_save = False

    @torch.no_grad()
    def _chances(self, model: Restarts, device: torch.device) -> torch.Tensor:
        """On few questions, this is steadier than accuracy, and has no ties."""
        chances = []
        for first in range(0, len(self._items), self._batch_size):
            batch = self._objective(self._items[first : first + self._batch_size])
            logits = model.of_each(batch["sentences"].to(device), batch["question"].to(device))
            chances.append(logits.softmax(1).cpu()[torch.arange(len(logits)), batch["labels"]])
        return torch.cat(chances).mean(0)
