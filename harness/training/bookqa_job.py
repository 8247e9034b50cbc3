"""Training BookQA's network: first on the generated questions, if asked, then on the real ones."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from transformers import PrinterCallback, Trainer

from harness.baselines.bookqa import network_of, save_network
from harness.models.loading import LoadedModel
from harness.questions import Example
from harness.runs.training_record import RECORD_NAME, Record, read_record
from harness.tasks.cast import books_hash, require_cast
from harness.tasks.ranking import ranking_examples
from harness.tasks.rows import Rows, open_rows, sample_over_works, split_names
from harness.training.arguments import trainer_arguments
from harness.training.book_questions import questions_from_books
from harness.training.items import Item, TrainingData, guessing_loss
from harness.training.job import Job, Saver
from harness.training.settings import TrainingSettings, settings_from
from harness.training.trainer import Watcher, train
from qa_corpus.checkpoints import Checkpoint
from qa_corpus.support.errors import InputError
from qa_corpus.support.intervals import mean_interval
from qa_corpus.support.storage import hash_value, hash_values

_PRETRAINED = "baseline:bookqa-pretrained"
_TRAINING = {"batch_size": 32, "accumulate": 1, "epochs": 10, "weight_decay": 0.0}
_PRETRAINING_EPOCHS = 2
_FOR_OTHER_MODELS = ("lora", "max_length", "overflow", "word_vectors")

Features = tuple[Any, int]


class _RankTrainer(Trainer):
    def compute_loss(self, model: Any, inputs: dict[str, Any], return_outputs: bool = False, **_: Any) -> Any:
        logits = model(**{name: tensor for name, tensor in inputs.items() if name != "labels"})
        loss = torch.nn.functional.cross_entropy(logits, inputs["labels"])
        return (loss, {"predictions": logits.argmax(-1)}) if return_outputs else loss


@dataclass(frozen=True)
class _BookQAJob(Job):
    generated: list[Item] = field(default_factory=list)

    def _check_model(self) -> None:
        network_of(self.checkpoint)

    def _key(self) -> str:
        made = [item.example for item in self.generated]
        asked = hash_values((each.question.text, each.question.context, each.label) for each in made)
        books = books_hash(item.example.question for item in self.data.train + self.data.validation)
        return hash_value([super()._key(), asked, books, network_of(self.checkpoint).format_version])

    def _start(self, seed: int, checkpoints: Path) -> tuple[Any, Record, Saver]:
        torch.manual_seed(seed)
        network = network_of(self.checkpoint)
        data = replace(self.data, validation=self._validation_sample(self.data.validation))
        described = self._described(LoadedModel(network, None, None, 0, ()), self.data, data)
        described |= {
            "auto_class": None,
            "guessing_loss": guessing_loss(data.train),
            "n_generated": len(self.generated),
        }
        if self.generated:
            # Stored first, so that the folder is known as this run's if it is killed while pretraining.
            self._store({"finished": False, "runs": [], "run_key": self._key()} | self._stored())
            settings, folder = replace(self.settings, epochs=_PRETRAINING_EPOCHS), checkpoints / "pretraining"
            train(_trainer(network, replace(data, train=self.generated, validation=[]), settings, seed, folder), folder)
        return _trainer(network, data, self.settings, seed, checkpoints), described, save_network

    def _stored(self) -> Record:
        return read_record(self.folder / RECORD_NAME) or {}


def make_job(
    checkpoint: Checkpoint,
    data: str | Path,
    config: str,
    limit: int | None,
    given: dict[str, Any],
    seeds: list[int],
    folder: Path,
) -> Job:
    chosen = {name: value for name, value in given.items() if value is not None}
    if unfit := [f"--{name.replace('_', '-')}" for name in _FOR_OTHER_MODELS if name in chosen]:
        raise InputError(f"{checkpoint.name} takes no {' or '.join(unfit)}. Leave it out.")
    splits = split_names(data, config)
    if "train" not in splits:
        raise InputError(f"{data} has no training split, only {', '.join(splits)}. Build it from more works.")
    rows = open_rows(data, config, "train")
    validation = ranking_examples(open_rows(data, config, "validation"))[0] if "validation" in splits else []
    real = ranking_examples(rows)[0]
    generated = _pretraining_examples(rows, real) if checkpoint.name == _PRETRAINED else []
    titles = {str(row.get("work_id")): str(row.get("title") or "") for row in rows.rows}
    usual = _TRAINING | {"learning_rate": network_of(checkpoint).learning_rate}
    settings = settings_from("default", usual | chosen | {"mixed_precision": False})
    opened = TrainingData(rows.config, (), _items(real, limit), _items(validation, limit), titles)
    return _BookQAJob(checkpoint, opened, settings, seeds, folder, _items(generated, limit))


def _pretraining_examples(rows: Rows, real: list[Example]) -> list[Example]:
    if examples := ranking_examples(rows, generated=True)[0] or questions_from_books(real):
        return examples
    raise InputError(
        f"{rows.data} has no generated questions to pretrain on, and no `book_text` that gives any. "
        "Build it again, or train baseline:bookqa."
    )


def _items(examples: list[Example], limit: int | None) -> list[Item]:
    return [Item(example) for example in sample_over_works(examples, limit, seed=0)]


def _trainer(network: Any, data: TrainingData, settings: TrainingSettings, seed: int, folder: Path) -> Any:
    def metrics(outcome: Any) -> dict[str, float]:
        right = (outcome.predictions == outcome.label_ids).astype(float)
        interval = mean_interval(right, [item.example.work_id for item in data.validation])
        return {"accuracy": right.mean(), **dict(zip(["accuracy_low", "accuracy_high"], interval or [], strict=False))}

    trainer = _RankTrainer(
        model=network,
        args=trainer_arguments(data, settings, seed, folder),
        train_dataset=_features(network, data.train),
        eval_dataset=_features(network, data.validation) or None,
        data_collator=partial(_batch, network.collate),
        compute_metrics=metrics,
        callbacks=[Watcher(settings.save_steps, guessing_loss(data.train))],
    )
    trainer.remove_callback(PrinterCallback)
    return trainer


def _features(network: Any, items: list[Item]) -> list[Features]:
    examples = [item.example for item in items]
    return [(network.memories_of(require_cast(each.question, "The network")), each.label) for each in examples]


def _batch(collate: Any, features: list[Features]) -> dict[str, torch.Tensor]:
    memories, labels = zip(*features, strict=True)
    return collate(memories) | {"labels": torch.tensor(labels)}
