"""One training run, from a model's name to a folder that is itself a model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.baselines.trainable import TRAINABLE, trainable_start
from harness.runs.training_record import Record
from harness.scorers import is_causal
from harness.tasks.in_memory import located
from harness.training import job_class
from harness.training.settings import TrainingRequest, chosen_settings
from qa_corpus.checkpoints import find_checkpoint, has_head
from qa_corpus.support.errors import InputError, require_positive

_OTHER_HEADS = ("ForSequenceClassification", "ForQuestionAnswering", "ForMultipleChoice", "EncoderModel")


def run_training(
    model: str | Path,
    *,
    out: str | Path,
    data: Any = "sparknotes_qa",
    config: str | None = None,
    preset: str = "default",
    seed: int | Sequence[int] = 0,
    limit: int | None = None,
    revision: str | None = None,
    **settings: Any,
) -> Record:
    """Fine-tune a model, and save it in `out`. Returns the content of training.json, and `model_folder`.

    `settings` are the other flags of `sparknotes-qa train`, such as `max_steps`. Bad input raises `InputError`.
    """
    chosen = chosen_settings(preset, settings)
    seeds = [seed] if isinstance(seed, int) else list(dict.fromkeys(seed))
    if not seeds or not all(0 <= each < 2**32 for each in seeds):
        raise InputError("--seed must be from 0 to 4294967295.")
    require_positive(limit=limit)
    if str(model).startswith("baseline:") and model not in TRAINABLE:
        raise InputError(
            f"{model} has no weights to train. Give a hub model such as google/flan-t5-base, or one of "
            f"{', '.join(TRAINABLE)}."
        )
    data, _ = located(data, config, "train")
    folder = Path(out).expanduser()
    named = {"data": _without_path(data), "model": _without_path(model), "preset": preset, "limit": limit}
    if start := trainable_start(model, revision):
        family, checkpoint = start
        request = TrainingRequest(checkpoint, data, config or family.config, limit, chosen, seeds, folder)
        job = family.name
    else:
        checkpoint = find_checkpoint(model, revision, chosen.get("trust_remote_code", False))
        request = TrainingRequest(checkpoint, data, config, limit, chosen, seeds, folder)
        job = _job_for(request)
    return job_class(job).from_request(request).run(named) | {"model_folder": str(folder)}


def _job_for(request: TrainingRequest) -> str:
    """The name of the job that trains this hub model on this data."""
    is_open, checkpoint = request.training_data.is_open, request.checkpoint
    config = checkpoint.config()
    generates = config.is_encoder_decoder or is_causal(config)
    if generates and not has_head(config, *_OTHER_HEADS) and not checkpoint.file("modules.json"):
        return "language-model"
    return "span" if is_open else "encoder"


def _without_path(name: str | Path) -> str:
    """The record and the card travel with the model, so they tell nothing of this machine."""
    path = Path(name).expanduser()
    return path.resolve().name if path.exists() else str(name)
