"""Training BookQA's network: first on questions generated from the training books, if asked, then on the real ones."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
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
from harness.settings import flag_of
from harness.tasks.cast import CastQuestion, books_hash, require_cast
from harness.tasks.ranking import ranking_examples
from harness.tasks.rows import Rows, open_rows, sample_over_works
from harness.training.data import Item, TrainingData, guessing_loss, require_training_split, titles_of
from harness.training.job import Job, Saver
from harness.training.settings import TrainingRequest, TrainingSettings
from harness.training.trainer import TrainingMonitor, train, trainer_arguments
from qa_corpus.characters import Cast, Character
from qa_corpus.characters.aliases import find_characters
from qa_corpus.english.text import Span
from qa_corpus.support.errors import InputError
from qa_corpus.support.intervals import mean_interval
from qa_corpus.support.storage import hash_value, hash_values
from qa_corpus.who_questions import FURTHER_FORMS, generate_questions

_PRETRAINED = "baseline:bookqa-pretrained"
_TRAINING = {"batch_size": 32, "accumulate": 1, "epochs": 10, "weight_decay": 0.0}
_PRETRAINING_EPOCHS = 2
_FOR_OTHER_MODELS = ("lora", "max_length", "overflow")

Features = tuple[Any, int]

_MOST_QUESTIONS = 100_000


@dataclass(frozen=True)
class BookQAJob(Job):
    generated: list[Item] = field(default_factory=list)

    @classmethod
    def from_request(cls, request: TrainingRequest) -> Job:
        checkpoint, data, config, limit = request.checkpoint, request.data, request.config, request.limit
        request.refuse_special_settings()
        if unfit := [flag_of(name) for name in _FOR_OTHER_MODELS if name in request.chosen]:
            raise InputError(f"{checkpoint.name} takes no {' or '.join(unfit)}. Leave it out.")
        splits = require_training_split(data, config)
        rows = open_rows(data, config, "train")
        validation = ranking_examples(open_rows(data, config, "validation"))[0] if "validation" in splits else []
        real = ranking_examples(rows)[0]
        generated = _pretraining_examples(rows, real) if checkpoint.name == _PRETRAINED else []
        settings = request.settings(**_TRAINING, learning_rate=network_of(checkpoint).learning_rate)
        opened = TrainingData(rows.config, (), _items(real, limit), _items(validation, limit), titles_of(rows))
        settings = replace(settings, mixed_precision=False)
        return cls(checkpoint, opened, settings, request.seeds, request.folder, _items(generated, limit))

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


class _RankTrainer(Trainer):
    def compute_loss(self, model: Any, inputs: dict[str, Any], return_outputs: bool = False, **_: Any) -> Any:
        logits = model(**{name: tensor for name, tensor in inputs.items() if name != "labels"})
        loss = torch.nn.functional.cross_entropy(logits, inputs["labels"])
        return (loss, {"predictions": logits.argmax(-1)}) if return_outputs else loss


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
        callbacks=[TrainingMonitor(settings.save_steps, guessing_loss(data.train))],
    )
    trainer.remove_callback(PrinterCallback)
    return trainer


def _features(network: Any, items: list[Item]) -> list[Features]:
    examples = [item.example for item in items]
    return [(network.memories_of(require_cast(each.question, "The network")), each.label) for each in examples]


def _batch(collate: Any, features: list[Features]) -> dict[str, torch.Tensor]:
    memories, labels = zip(*features, strict=True)
    return collate(memories) | {"labels": torch.tensor(labels)}


def questions_from_books(examples: Sequence[Example]) -> list[Example]:
    """All that the examples' books give, up to an equal share of the limit for each."""
    asked = [(each.work_id, each.question) for each in examples]
    books = {work: question for work, question in asked if isinstance(question, CastQuestion) and question.book}
    return [
        made
        for work, each in books.items()
        for made in _questions_from_book(work, each, max(1, _MOST_QUESTIONS // len(books)))
    ]


def _questions_from_book(work_id: str, asked: CastQuestion, count: int) -> Iterator[Example]:
    spans: dict[int, list[Span]] = defaultdict(list)
    for mention in find_characters(asked.book, asked.aliases):
        spans[mention.option].append((mention.start, mention.end))
    cast = Cast(tuple(Character(asked.options[at], asked.aliases[at], None, tuple(each)) for at, each in spans.items()))
    for number, (text, answer, (start, end)) in enumerate(generate_questions(asked.book, cast, count, FURTHER_FORMS)):
        question = replace(asked, id=f"{work_id} generated {number}", text=text, context=asked.book[start:end])
        yield Example(question, work_id, asked.options.index(answer.name))
