"""The model that training starts from: an encoder with a new head, or with an NLI model's head carried over."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
import transformers
from transformers import AutoModelForMultipleChoice
from transformers import AutoModelForSequenceClassification as AutoClassifier

from harness.models.loading import LoadedModel, load_trainable
from harness.scorers import entailment_index, is_causal
from harness.settings import ModelSettings
from harness.training.settings import USUAL_MAX_LENGTH, TrainingSettings
from qa_corpus.checkpoints import Checkpoint, has_head
from qa_corpus.records import ENTAILMENT_LABELS
from qa_corpus.support.errors import InputError

logger = logging.getLogger(__name__)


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
    usual = min(USUAL_MAX_LENGTH, model.max_length or USUAL_MAX_LENGTH)
    return replace(model, max_length=settings.max_length or usual)


def with_adapters(network: Any, rank: int) -> Any:
    from peft import LoraConfig, get_peft_model

    layers = _linear_layers(network)
    # The layers of the encoder's stack are numbered. The rest are the head, which is trained whole.
    stack = [name for name in layers if any(part.isdigit() for part in name.split("."))]
    head = [name for name in layers if name not in stack]
    return get_peft_model(network, LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=stack, modules_to_save=head))


@torch.no_grad()
def _carry_head(source: Any, model: LoadedModel, labels: Sequence[str]) -> None:
    """The two classes name their last layers differently, so those are paired by their order."""
    *old_layers, old_last = _linear_layers(source).values()
    *new_layers, (_, new_last) = _linear_layers(model.network).items()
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


def _linear_layers(network: Any) -> dict[str, torch.nn.Linear]:
    return {name: layer for name, layer in network.named_modules() if isinstance(layer, torch.nn.Linear)}
