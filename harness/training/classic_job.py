"""Training a classic reader: its settings, its first weights, and the choice among restarts."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from transformers import TrainerCallback
from transformers.trainer_pt_utils import DistributedLengthGroupedSampler

from harness.baselines.classic import CLASSIC, Architecture, ReaderConfig, architecture_of
from harness.baselines.classic_readers import PickingReader, open_reader, read_config, save_reader
from harness.baselines.memory_network import MemoryNetwork, Restarts
from harness.baselines.new_readers import new_reader
from harness.baselines.vectors import VectorSource, find_vectors
from harness.runs.training_record import Record
from harness.scorers.spans import SpanReader
from harness.settings import ModelSettings
from harness.training.data import open_training_data
from harness.training.items import Item
from harness.training.job import Saver
from harness.training.objectives import PickingObjective, SpanObjective
from harness.training.reading import ReadingJob
from harness.training.settings import settings_from
from qa_corpus.checkpoints import Checkpoint
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import hash_value

logger = logging.getLogger(__name__)

_USUAL = {"accumulate": 1, "warmup": 0.02, "weight_decay": 0.0}


def classic_job(
    start: Checkpoint,
    data: str | Path,
    config: str,
    limit: int | None,
    given: dict[str, Any],
    seeds: list[int],
    folder: Path,
) -> ReadingJob:
    if given.get("lora"):
        raise InputError(f"--lora is for hub models, not {start.name}. Leave it out.")
    architecture = _architecture(start, bool(given.get("paper_network")))
    settings = settings_from("default", _USUAL | architecture.training | given | {"mixed_precision": False})
    opened = open_training_data(data, config, limit)
    if not opened.is_open:
        raise InputError(f"{start.name} answers in words, and {config} has options or pairs. Use --config open.")
    if architecture.marked and start.name in CLASSIC:
        # Its name once stood for the published network, whose checkpoints it cannot resume.
        start = replace(start, weights_hash=f"{start.weights_hash} {hash_value(architecture.sizes)}")
    if settings.word_vectors is None:
        return _ClassicJob(start, opened, settings, seeds, folder)
    # The run is keyed on the vectors' content, and its record names no path.
    name = str(settings.word_vectors)
    vectors = find_vectors(name, settings.trust_remote_code)
    settings = replace(settings, word_vectors=Path(name).name if Path(name).expanduser().exists() else name)
    start = replace(start, weights_hash=f"{start.weights_hash} {vectors.weights_hash}")
    return _ClassicJob(start, opened, settings, seeds, folder, vectors)


def _architecture(start: Checkpoint, as_published: bool) -> Architecture:
    if start.name in CLASSIC:
        return architecture_of(start.name, as_published)
    saved = read_config(start)
    own = architecture_of(saved.reader, not saved.marked)
    return own._replace(training=own.training | {"restarts": None})


@dataclass(frozen=True)
class _ClassicJob(ReadingJob):
    vectors: VectorSource | None = None

    def _check_model(self) -> None:
        """A classic reader is checked as it is made or opened."""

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
