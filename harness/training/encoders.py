"""Fine-tuning an encoder to choose among options or to classify a pair of texts.

It starts with a new head, or with an NLI model's head carried over. Its batches are made by the code that evaluation
uses.
"""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoModelForMultipleChoice, Trainer
from transformers import AutoModelForSequenceClassification as AutoClassifier

from harness.context.fitter import fit_on_demand
from harness.models.batching import in_groups_by_length, padded
from harness.models.loading import LoadedModel, load_trainable
from harness.questions import Question
from harness.runs.training_record import Record
from harness.scorers import entailment_index, is_causal
from harness.scorers.pairs import PairScorer, choice_logit, finish_first_token_only
from harness.settings import ModelSettings
from harness.training.data import Item, guessing_loss
from harness.training.job import Job, Saver, items_that_fit, save_transformer
from harness.training.settings import TrainingRequest, TrainingSettings
from harness.training.trainer import TrainingMonitor, accuracy_metrics, build_trainer, linear_layers, trainer_arguments
from qa_corpus.checkpoints import Checkpoint, has_head
from qa_corpus.records import ENTAILMENT_LABELS
from qa_corpus.support.errors import InputError

logger = logging.getLogger(__name__)

_USUAL_MAX_LENGTH = 256
_NO_SLOT = -1
_CPU = torch.device("cpu")


@dataclass(frozen=True)
class EncoderJob(Job):
    @classmethod
    def from_request(cls, request: TrainingRequest) -> Job:
        request.refuse_special_settings()
        require_encoder(request.checkpoint)
        return cls(request.checkpoint, request.training_data, request.settings(), request.seeds, request.folder)

    def _start(self, seed: int, checkpoints: Path) -> tuple[Any, Record, Saver]:
        settings = self.settings
        model = starting_model(self.checkpoint, self.data.labels, settings, seed)
        scorer = PairScorer(model, choice_logit)
        train, validation = (items_that_fit(items, scorer) for items in (self.data.train, self.data.validation))
        if not train:
            raise InputError(f"No question and option fit in {model.max_length} tokens. Raise --max-length.")
        usable = replace(self.data, train=train, validation=validation)
        data = replace(usable, validation=self._validation_sample(validation))
        finish_first_token_only(model.network)
        fit = fit_on_demand((item.example.question for item in train + data.validation), scorer, settings.overflow)
        guessing = guessing_loss(train)
        trainer = build_trainer(
            partial(_SlotTrainer, not data.labels),
            model,
            data,
            settings,
            args=trainer_arguments(data, settings, seed, checkpoints),
            data_collator=_PairCollator(scorer, fit, len(data.labels) or 1),
            compute_metrics=lambda outcome: accuracy_metrics(data.validation, outcome.predictions),
            callbacks=[TrainingMonitor(settings.save_steps, guessing)],
        )
        described = self._described(model, usable, data) | {"guessing_loss": guessing}
        return trainer, described, partial(save_transformer, model)


def require_encoder(checkpoint: Checkpoint) -> None:
    config = checkpoint.config()
    known = type(config) in transformers.MODEL_FOR_MULTIPLE_CHOICE_MAPPING or checkpoint.trust_remote_code
    if config.is_encoder_decoder or is_causal(config) or not known:
        raise InputError(
            f"{checkpoint.name} is a {config.model_type} model, and train takes a text encoder such as "
            "FacebookAI/roberta-base, an NLI model made from one, or a language model with no other head."
        )


def starting_model(checkpoint: Checkpoint, labels: Sequence[str], settings: TrainingSettings, seed: int) -> LoadedModel:
    loading = ModelSettings(device="cpu", dtype="float32", max_length=settings.max_length, seed=seed)
    names = labels or ["score"]
    options = {"id2label": dict(enumerate(names)), "label2id": {name: index for index, name in enumerate(names)}}
    auto_class = AutoClassifier if labels else AutoModelForMultipleChoice
    model = load_trainable(auto_class, checkpoint, loading, ignore_mismatched_sizes=True, **options)
    config = checkpoint.config()
    if has_head(config, "ForSequenceClassification") and entailment_index(config) is not None:
        _carry_head(load_trainable(AutoClassifier, checkpoint, loading).network, model, labels)
    usual = min(_USUAL_MAX_LENGTH, model.max_length or _USUAL_MAX_LENGTH)
    return replace(model, max_length=settings.max_length or usual)


@torch.no_grad()
def _carry_head(source: Any, model: LoadedModel, labels: Sequence[str]) -> None:
    """The two classes name their last layers differently, so those are paired by their order."""
    *old_layers, old_last = linear_layers(source).values()
    *new_layers, (_, new_last) = linear_layers(model.network).items()
    if new_layers and f"{new_layers[-1][0]}.weight" in model.untrained:
        if new_layers[-1][1].weight.shape != old_layers[-1].weight.shape:
            logger.warning("This architecture's NLI head cannot be carried over, so the head starts untrained.")
            return
        new_layers[-1][1].load_state_dict(old_layers[-1].state_dict())
    for row, label in enumerate(labels or ENTAILMENT_LABELS[:1]):
        if old_rows := _rows_meaning(label, source.config):
            new_last.weight[row], new_last.bias[row] = old_last.weight[old_rows].mean(0), old_last.bias[old_rows].mean()
    logger.info("The NLI head is carried over: training starts from its entailment logit.")


def _rows_meaning(label: str, config: Any) -> list[int]:
    rows = {str(name).lower(): int(index) for index, name in config.id2label.items()}
    if label.lower() in rows:
        return [rows[label.lower()]]
    entailed, not_entailed = ENTAILMENT_LABELS
    if label not in (entailed, not_entailed):
        return []
    return [row for row in rows.values() if (row == entailment_index(config)) == (label == entailed)]


class _PairCollator:
    """Items are encoded as they are drawn, so that a few steps on a large dataset start at once."""

    def __init__(self, scorer: PairScorer, fit: Callable[[Question], Question], width: int) -> None:
        self._scorer, self._fit, self._width = scorer, fit, width

    def __call__(self, items: Sequence[Item]) -> dict[str, torch.Tensor]:
        """A row for each option. `slots` gives each item's logits by their place among those of all rows."""
        pairs: list[dict[str, list[int]]] = []
        slots = []
        for item in items:
            shown = self._fit(item.example.question)
            rows = range(len(pairs), len(pairs) + len(shown.options))
            slots.append([row * self._width + output for row in rows for output in item.outputs])
            pairs += self._scorer.encoder.encode(shown)
        labels = torch.tensor([item.example.label for item in items])
        return self._scorer.encoder.collate(pairs, _CPU) | {"slots": padded(slots, _CPU, _NO_SLOT), "labels": labels}


class _SlotTrainer(Trainer):
    def __init__(self, chooses: bool, **options: Any) -> None:
        super().__init__(**options)
        self._chooses = chooses
        # Our loss is a mean, which the Trainer must divide among accumulated batches.
        self.model_accepts_loss_kwargs = False

    def compute_loss(self, model: Any, inputs: dict[str, Any], return_outputs: bool = False, **_: Any) -> Any:
        pairs = {name: tensor for name, tensor in inputs.items() if name not in {"slots", "labels"}}
        # On a CPU, padding costs as much as text. Wrapped for several processes, a network may be called only once.
        is_grouped = self.args.device.type == "cpu" and self.args.world_size == 1
        logits = in_groups_by_length(partial(self._logits, model), pairs) if is_grouped else self._logits(model, pairs)
        scores = logits.flatten().float()[inputs["slots"]].masked_fill(inputs["slots"] == _NO_SLOT, -math.inf)
        loss = torch.nn.functional.cross_entropy(scores, inputs["labels"])
        return (loss, {"predictions": scores.argmax(-1)}) if return_outputs else loss

    def _logits(self, model: Any, pairs: dict[str, torch.Tensor]) -> torch.Tensor:
        return choice_logit(model, pairs) if self._chooses else model(**pairs).logits
