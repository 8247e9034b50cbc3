"""What every training job does: it trains each seed in turn, in an output folder that no other run may touch."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from transformers.utils.logging import set_tqdm_hook

from harness.models.loading import LoadedModel
from harness.processes import process_group
from harness.runs.folder import locked
from harness.runs.training_record import Record, record_in, record_of, seen_in_training, write_record
from harness.scorers.protocol import Scorer
from harness.tasks.rows import questions_hash, rows_hash, sample_over_works
from harness.training.data import Item, TrainingData
from harness.training.results import best_run, seed_outcome, summary, write_card
from harness.training.settings import TrainingRequest, TrainingSettings
from harness.training.trainer import train
from qa_corpus.checkpoints import Checkpoint
from qa_corpus.support.storage import hash_value

logger = logging.getLogger(__name__)

Saver = Callable[[Any, Path], None]


def save_transformer(model: LoadedModel, network: Any, folder: Path) -> None:
    network.save_pretrained(folder)
    model.tokenizer.save_pretrained(folder)


def items_that_fit(items: Sequence[Item], scorer: Scorer) -> list[Item]:
    """The items whose question and options fit, since only context is ever cut."""
    return [item for item in items if scorer.fits(replace(item.example.question, context=""))]


@contextmanager
def _without_saving_bars() -> Iterator[None]:
    """transformers draws a bar for each checkpoint, through the middle of ours."""
    earlier = set_tqdm_hook(lambda bar, arguments, options: bar(*arguments, **options | {"disable": True}))
    try:
        yield
    finally:
        set_tqdm_hook(earlier)


@dataclass(frozen=True)
class Job:
    """A subclass says how it is planned from a request, and how one seed's training starts."""

    checkpoint: Checkpoint
    data: TrainingData
    settings: TrainingSettings
    seeds: list[int]
    folder: Path

    @classmethod
    def from_request(cls, request: TrainingRequest) -> "Job":
        """Refuses what this kind of job cannot do, and settles the defaults that depend on the model."""
        raise NotImplementedError

    def run(self, named: Record) -> Record:
        key = self._key()
        record_in(self.folder, key)
        with locked(self.folder) if self._is_first_process() else nullcontext():
            record = record_in(self.folder, key) or {}
            if record.get("finished"):
                logger.info("%s holds this run: the same model, data and settings. Nothing was trained.", self.folder)
                return record
            # No process may start on a seed before all have read which seeds are done.
            process_group(self.settings.device).wait_for_everyone()
            for seed in self.seeds[len(record.get("runs", [])) :]:
                record = self._train_seed(seed, named | {"run_key": key} | record)
            return self._finish(record)

    def _key(self) -> str:
        splits = [[item.example for item in items] for items in (self.data.train, self.data.validation)]
        rows = [(questions_hash(examples), rows_hash(examples)) for examples in splits]
        return hash_value([self.checkpoint.weights_hash, rows, self.settings.affecting_weights(), self.seeds])

    def _start(self, seed: int, checkpoints: Path) -> tuple[Any, Record, Saver]:
        """The Trainer, what the record says of its model and data, and how its network is saved."""
        raise NotImplementedError

    @_without_saving_bars()
    def _train_seed(self, seed: int, record: Record) -> Record:
        checkpoints = self.folder / "checkpoints" / f"seed-{seed}"
        trainer, described, save = self._start(seed, checkpoints)
        record = self._store({"finished": False, "runs": []} | record | described)
        started = time.perf_counter()
        network = self._kept(train(trainer, checkpoints))
        run = seed_outcome(trainer.state, seed, record["guessing_loss"]) | {"seconds": time.perf_counter() - started}
        runs = [*record["runs"], run]
        homes = [self.folder / f"seed-{seed}"] if len(self.seeds) > 1 else []
        if best_run(runs) is run:
            homes.append(self.folder)
        for home in homes if self._is_first_process() else []:
            save(network, home)
            write_record(home, record | {"runs": record["runs"] if home == self.folder else [run]})
        return self._store(record | {"runs": runs})

    def _kept(self, network: Any) -> Any:
        """An encoder's adapters are merged into it, beside its new head."""
        return network.merge_and_unload() if hasattr(network, "merge_and_unload") else network

    def _validation_sample(self, items: list[Item]) -> list[Item]:
        """A short trial validates on no more than it trains on, or validation would be nearly all of it."""
        most = self.settings.max_steps and self.settings.max_steps * self.settings.batch_size
        chosen = {example.question.id for example in sample_over_works([item.example for item in items], most, seed=0)}
        return [item for item in items if item.example.question.id in chosen]

    def _described(self, model: LoadedModel, usable: TrainingData, data: TrainingData) -> Record:
        """What the record says of a run. `usable` is the data that fits, and `data` that with validation sampled."""
        examples = [item.example for item in data.train]
        return {
            "model_revision": self.checkpoint.commit,
            "weights_hash": self.checkpoint.weights_hash,
            "config": data.config,
            "auto_class": "AutoModelForSequenceClassification" if data.labels else "AutoModelForMultipleChoice",
            "settings": self.settings.affecting_weights() | {"max_length": model.max_length},
            "seeds": self.seeds,
            "n_train": len(data.train),
            "n_validation": len(data.validation),
            "n_in_validation": len(usable.validation),
            "too_long": len(self.data.train + self.data.validation) - len(usable.train + usable.validation),
            "model_written": sum(example.is_demonstration for example in examples),
            "rows_hash": rows_hash(examples),
            "metric": "accuracy",
            "versions": {name: version(name) for name in ["torch", "transformers", "accelerate"]},
            "seen": seen_in_training(examples, record_of(self.checkpoint)),
        }

    def _finish(self, record: Record) -> Record:
        record = record | summary(record) | {"finished": True}
        if self._is_first_process():
            write_card(self.folder, record, self.data.titles)
        return self._store(record)

    def _store(self, record: Record) -> Record:
        return write_record(self.folder, record) if self._is_first_process() else record

    def _is_first_process(self) -> bool:
        return process_group(self.settings.device).is_main_process
