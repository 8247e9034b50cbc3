"""Training on questions with no options: a span head on an encoder. The classic readers extend it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from transformers import AutoModelForQuestionAnswering

from harness.baselines.classic_readers import PickingReader
from harness.context.fitter import fitted_once
from harness.models.loading import default_batch_tokens, load_trainable
from harness.outputs import Scored
from harness.runs.training_record import Record
from harness.scorers.protocol import Scorer
from harness.scorers.readers import TextAnswer
from harness.scorers.spans import SpanReader, require_span_model, token_reader
from harness.settings import ModelSettings
from harness.tasks.text import TextTask, best_threshold, text_prediction
from harness.training.arguments import trainer_arguments
from harness.training.heads import require_encoder
from harness.training.inputs import with_room
from harness.training.items import Item
from harness.training.job import Job, Saver, save_transformer
from harness.training.objectives import PickingObjective, SpanObjective, has_wrong_offset
from harness.training.trainer import ScoringTrainer, Watcher, assembled
from qa_corpus.checkpoints import torch_device
from qa_corpus.support.errors import InputError

_METRIC = "F1"
_USUAL_MAX_LENGTH = 384


@dataclass(frozen=True)
class ReadingJob(Job):
    def _check_model(self) -> None:
        require_encoder(self.checkpoint)
        require_span_model(self.checkpoint)

    def _start(self, seed: int, checkpoints: Path) -> tuple[Any, Record, Saver]:
        loading = ModelSettings(device="cpu", dtype="float32", max_length=self.settings.max_length, seed=seed)
        reader, save = self._reader(loading)
        # The Trainer moves the network, so validation may take that device's batches.
        reader.model.batch_tokens = max(
            reader.model.batch_tokens, default_batch_tokens(torch_device(self.settings.device))
        )
        objective = (
            SpanObjective(reader)
            if isinstance(reader, SpanReader)
            else PickingObjective(reader, self.settings.overflow)
        )
        fitting = replace(
            self.data, train=with_room(self.data.train, reader), validation=with_room(self.data.validation, reader)
        )
        train = [item for item in fitting.train if objective.has_target(item.example)]
        if not train:
            raise InputError(f"There is nothing to train on, only questions past --max-length or {objective.unusable}.")
        data = replace(fitting, train=train, validation=self._validation_sample(fitting.validation))
        guessing = objective.guessing_loss([item.example for item in train])
        trainer = assembled(
            partial(
                ScoringTrainer,
                objective.loss,
                partial(validated_in_words, reader, data.validation, self.settings.overflow),
            ),
            reader.model,
            data,
            self.settings,
            args=trainer_arguments(data, self.settings, seed, checkpoints),
            data_collator=objective,
            callbacks=[Watcher(self.settings.save_steps, guessing, _METRIC)],
        )
        described = self._described(reader.model, fitting, data) | {
            "auto_class": "AutoModelForQuestionAnswering",
            "metric": _METRIC,
            "guessing_loss": guessing,
            "unusable": {objective.unusable: len(fitting.train) - len(train)},
            "wrong_offsets": sum(has_wrong_offset(item.example) for item in train),
        }
        return trainer, described, save

    def _reader(self, loading: ModelSettings) -> tuple[SpanReader | PickingReader, Saver]:
        model = load_trainable(AutoModelForQuestionAnswering, self.checkpoint, loading)
        usual = min(_USUAL_MAX_LENGTH, model.max_length or _USUAL_MAX_LENGTH)
        return token_reader(replace(model, max_length=loading.max_length or usual)), partial(save_transformer, model)


def validated_in_words(reader: Scorer, items: Sequence[Item], overflow: str) -> dict[str, float]:
    examples = [item.example for item in items]
    rows = reader.score([fitted_once(example.question, reader, overflow)[0] for example in examples])
    replies = [Scored(row, False, text=row.text) for row in rows if isinstance(row, TextAnswer)]
    may_decline = not all(example.references for example in examples)
    threshold = best_threshold(replies, examples) if may_decline else None
    metrics = TextTask.metrics([text_prediction(*pair, threshold) for pair in zip(examples, replies, strict=True)])
    # The record's `accuracy` is whichever metric chose the checkpoint.
    bounds = zip(["eval_accuracy_low", "eval_accuracy_high"], metrics["f1_interval"] or [], strict=False)
    return {"eval_accuracy": metrics["f1"], **dict(bounds)}
