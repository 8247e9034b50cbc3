"""Training a reader for questions with no options: a span head on an encoder. The classic readers extend this job."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import AutoModelForQuestionAnswering

from harness.context.fitter import fitted_once
from harness.models.loading import default_batch_tokens, load_trainable
from harness.questions import Example
from harness.runs.training_record import Record
from harness.scorers.protocol import Scorer
from harness.scorers.spans import SpanReader, Window, require_span_model, token_reader
from harness.settings import ModelSettings
from harness.tasks.text import TextTask, best_threshold, text_prediction
from harness.training.data import Item
from harness.training.encoders import require_encoder
from harness.training.job import Job, Saver, items_that_fit, save_transformer
from harness.training.settings import TrainingRequest
from harness.training.trainer import ScoringTrainer, TrainingMonitor, build_trainer, trainer_arguments
from qa_corpus.checkpoints import torch_device
from qa_corpus.english.answers import find_answer, is_at
from qa_corpus.english.text import Span
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import hash_fraction

_METRIC = "F1"
_USUAL_MAX_LENGTH = 384

_CPU = torch.device("cpu")
# The answer's and one more, which teaches where an answer is not.
_MOST_WINDOWS = 2


@dataclass(frozen=True)
class SpanJob(Job):
    @classmethod
    def from_request(cls, request: TrainingRequest) -> Job:
        request.refuse_special_settings()
        require_encoder(request.checkpoint)
        require_span_model(request.checkpoint)
        return cls(request.checkpoint, request.training_data, request.settings(), request.seeds, request.folder)

    def _start(self, seed: int, checkpoints: Path) -> tuple[Any, Record, Saver]:
        loading = ModelSettings(device="cpu", dtype="float32", max_length=self.settings.max_length, seed=seed)
        reader, save = self._reader(loading)
        # The Trainer moves the network, so validation may take that device's batches.
        reader.model.batch_tokens = max(
            reader.model.batch_tokens, default_batch_tokens(torch_device(self.settings.device))
        )
        objective = self._objective(reader)
        fitting = replace(
            self.data,
            train=items_that_fit(self.data.train, reader),
            validation=items_that_fit(self.data.validation, reader),
        )
        train = [item for item in fitting.train if objective.has_target(item.example)]
        if not train:
            raise InputError(f"There is nothing to train on, only questions past --max-length or {objective.unusable}.")
        data = replace(fitting, train=train, validation=self._validation_sample(fitting.validation))
        guessing = objective.guessing_loss([item.example for item in train])
        trainer = build_trainer(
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
            callbacks=[TrainingMonitor(self.settings.save_steps, guessing, _METRIC)],
        )
        described = self._described(reader.model, fitting, data) | {
            "auto_class": "AutoModelForQuestionAnswering",
            "metric": _METRIC,
            "guessing_loss": guessing,
            "unusable": {objective.unusable: len(fitting.train) - len(train)},
            "wrong_offsets": sum(has_wrong_offset(item.example) for item in train),
        }
        return trainer, described, save

    def _objective(self, reader: Any) -> Any:
        return SpanObjective(reader)

    def _reader(self, loading: ModelSettings) -> tuple[Any, Saver]:
        model = load_trainable(AutoModelForQuestionAnswering, self.checkpoint, loading)
        usual = min(_USUAL_MAX_LENGTH, model.max_length or _USUAL_MAX_LENGTH)
        return token_reader(replace(model, max_length=loading.max_length or usual)), partial(save_transformer, model)


def validated_in_words(reader: Scorer, items: Sequence[Item], overflow: str) -> dict[str, float]:
    examples = [item.example for item in items]
    replies = reader.answer([fitted_once(example.question, reader, overflow)[0] for example in examples])
    may_decline = not all(example.references for example in examples)
    threshold = best_threshold(replies, examples) if may_decline else None
    metrics = TextTask.metrics([text_prediction(*pair, threshold) for pair in zip(examples, replies, strict=True)])
    # The record's `accuracy` is whichever metric chose the checkpoint.
    bounds = zip(["eval_accuracy_low", "eval_accuracy_high"], metrics["f1_interval"] or [], strict=False)
    return {"eval_accuracy": metrics["f1"], **dict(bounds)}


class SpanObjective:
    """An objective says which examples have a target, collates a batch of them, and gives its loss."""

    unusable = "none of whose answers is in their context"

    def __init__(self, reader: SpanReader) -> None:
        self._encoder = reader.encoder

    def has_target(self, example: Example) -> bool:
        return bool(example.question.context.strip()) and (not example.answers or answer_span(example) is not None)

    def guessing_loss(self, examples: Sequence[Example]) -> float:
        return fmean(math.log(len(example.question.context.split()) + 1) for example in examples)

    def __call__(self, items: Sequence[Item]) -> dict[str, Tensor]:
        targets = [pair for item in items for pair in self._targets(item.example)]
        labels = [[*target, each.first, each.first + len(each.offsets), each.null] for each, target in targets]
        return self._encoder.collate([each.inputs for each, _ in targets], _CPU) | {"labels": torch.tensor(labels)}

    def _targets(self, example: Example) -> list[tuple[Window, Span]]:
        span, windows = answer_span(example), self._encoder.windows(example.question)
        held = sorted(
            ((window, _places(window, span)) for window in windows),
            key=lambda pair: (-len(pair[1]), hash_fraction(example.question.id, pair[0].offsets[0])),
        )
        # A second window with a part of the answer would teach a wrong span.
        chosen = held[:1] + [pair for pair in held[1:] if not pair[1]][: _MOST_WINDOWS - 1]
        return [(each, (places[0], places[-1]) if places else (each.null, each.null)) for each, places in chosen]

    @staticmethod
    def loss(output: Any, labels: Tensor) -> Tensor:
        start, end, first, last, null = labels.T[..., None]
        places = torch.arange(output.start_logits.shape[1], device=labels.device)
        barred = ((places < first) | (places >= last)) & (places != null)
        logits = torch.cat([output.start_logits, output.end_logits]).float().masked_fill(barred.repeat(2, 1), -math.inf)
        return cross_entropy(logits, torch.cat([start, end])[:, 0])


def answer_span(example: Example) -> Span | None:
    """Never an offset on trust: the context must have the answer's text there."""
    context = example.question.context
    answers = sorted(example.answers or (), key=lambda answer: not is_at(context, answer.text, answer.start))
    return next(filter(None, (find_answer(context, answer.text, answer.start) for answer in answers)), None)


def has_wrong_offset(example: Example) -> bool:
    marked = [answer for answer in example.answers or () if answer.start is not None]
    return not all(is_at(example.question.context, answer.text, answer.start) for answer in marked)


def _places(window: Window, span: Span | None) -> list[int]:
    start, end = span or (0, 0)
    return [place for place, (left, right) in enumerate(window.offsets, window.first) if left < end and right > start]
