"""One seed's training: the Trainer, its arguments, and its checkpoints."""

import json
import logging
import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from transformers import PrinterCallback, Trainer, TrainerCallback
from transformers.trainer_utils import EvalLoopOutput

from harness.context.fitter import fit_on_demand
from harness.models.batching import in_groups_by_length
from harness.models.loading import LoadedModel, without_cudnn_attention
from harness.scorers.pairs import PairScorer, choice_logit, finish_first_token_only
from harness.tasks.metrics import ChoiceAccuracy, compute
from harness.training.collapse import REMEDIES, has_collapsed
from harness.training.heads import with_adapters
from harness.training.inputs import NO_SLOT, Collator
from harness.training.items import Item, TrainingData, guessing_accuracy, guessing_loss
from harness.training.multi_task import task_metrics
from harness.training.settings import TrainingSettings
from qa_corpus.support.errors import InputError, first_line, is_out_of_memory
from qa_corpus.support.formatting import progress_bar

logger = logging.getLogger(__name__)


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
        scores = logits.flatten().float()[inputs["slots"]].masked_fill(inputs["slots"] == NO_SLOT, -math.inf)
        loss = torch.nn.functional.cross_entropy(scores, inputs["labels"])
        return (loss, {"predictions": scores.argmax(-1)}) if return_outputs else loss

    def _logits(self, model: Any, pairs: dict[str, torch.Tensor]) -> torch.Tensor:
        return choice_logit(model, pairs) if self._chooses else model(**pairs).logits


class ScoringTrainer(Trainer):
    """`loss` takes the network's output and the labels. `validate` scores by the code that `evaluate` uses."""

    def __init__(self, loss: Callable[..., Any], validate: Callable[[], dict[str, float]], **options: Any) -> None:
        super().__init__(**options)
        self._loss, self._validate = loss, validate
        # Our loss is a mean, which the Trainer must divide among accumulated batches.
        self.model_accepts_loss_kwargs = False

    def compute_loss(self, model: Any, inputs: dict[str, Any], **_: Any) -> Any:
        return self._loss(model(**{name: each for name, each in inputs.items() if name != "labels"}), inputs["labels"])

    def _issue_warnings_after_load(self, load_result: Any) -> None:
        """Tied weights are stored once, and the Trainer would report their other names as missing."""
        tied = getattr(self.model, "all_tied_weights_keys", ())
        missing = [name for name in load_result.missing_keys if name not in tied]
        super()._issue_warnings_after_load(load_result._replace(missing_keys=missing))

    def evaluation_loop(self, *_: Any, **__: Any) -> Any:
        self.model.eval()
        return EvalLoopOutput(None, None, self._validate(), len(self.eval_dataset))


class Watcher(TrainerCallback):
    """Shows progress on standard error, saves within long epochs, and watches the loss."""

    def __init__(self, save_steps: int, guessing: float, metric: str = "accuracy", remedy: str | None = None) -> None:
        self._metric, self._remedy = metric, remedy or REMEDIES[metric]
        self._save_steps, self._guessing, self._warned = save_steps, guessing, False

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        quiet = not state.is_world_process_zero
        self._bar = progress_bar(
            desc="Training", total=state.max_steps, initial=state.global_step, unit="step", disable=quiet
        )

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._bar.update()
        # An epoch's end is saved after its validation.
        if state.global_step % self._save_steps == 0 and state.epoch % 1 and state.global_step < state.max_steps:
            control.should_save = True

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, Any], **_: Any) -> None:
        if "loss" in logs:
            self._bar.set_postfix(loss=f"{logs['loss']:.3f}", refresh=False)
            if not math.isfinite(logs["loss"]):
                raise InputError("The loss is no longer a number. Lower --learning-rate, or use --no-mixed-precision.")

    def on_evaluate(self, args: Any, state: Any, control: Any, metrics: dict[str, Any], **_: Any) -> None:
        if state.is_world_process_zero:
            logger.info("Step %d: validation %s %.3f.", state.global_step, self._metric, metrics["eval_accuracy"])
            stuck = state.global_step < state.max_steps and has_collapsed(state.log_history, self._guessing)
            if stuck and not self._warned:
                remedy = self._remedy
                logger.warning("The loss is still that of guessing, %.2f. If it stays so: %s", self._guessing, remedy)
                self._warned = True

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._bar.close()


@without_cudnn_attention()
def train(trainer: Any, checkpoints: Path) -> Any:
    """The best network."""
    if last := _last_whole_checkpoint(checkpoints):
        logger.info("Resuming from %s.", last)
    try:
        trainer.train(resume_from_checkpoint=last and str(last))
    except (RuntimeError, MemoryError) as error:
        if is_out_of_memory(error):
            raise InputError(
                f"Out of memory ({first_line(error)}). Raise --accumulate and run again: the checkpoints are kept, "
                "and training resumes. Or start anew with a lower --max-length, or with --lora 8."
            ) from error
        raise
    return trainer.model


def make_trainer(model: LoadedModel, data: TrainingData, settings: TrainingSettings, arguments: Any) -> Any:
    scorer = PairScorer(model, choice_logit)
    finish_first_token_only(model.network)
    fit = fit_on_demand((item.example.question for item in data.train + data.validation), scorer, settings.overflow)
    return assembled(
        partial(_SlotTrainer, not data.labels),
        model,
        data,
        settings,
        args=arguments,
        data_collator=Collator(scorer, fit, len(data.labels) or 1),
        compute_metrics=lambda outcome: accuracy_metrics(data.validation, outcome.predictions),
        callbacks=[Watcher(settings.save_steps, guessing_loss(data.train))],
    )


def assembled(kind: Any, model: LoadedModel, data: TrainingData, settings: TrainingSettings, **options: Any) -> Any:
    torch.manual_seed(options["args"].seed)  # Adapters start at random.
    try:
        trainer = kind(
            model=with_adapters(model.network, settings.lora) if settings.lora else model.network,
            train_dataset=data.train,
            eval_dataset=data.validation or None,
            processing_class=model.tokenizer,
            **options,
        )
    except (ValueError, RuntimeError, ImportError) as error:
        if not settings.report_to:
            raise
        raise InputError(f"Cannot use --report-to: {first_line(error)} Install the logger, or leave it out.") from error
    trainer.remove_callback(PrinterCallback)
    return trainer


def accuracy_metrics(items: Sequence[Item], predictions: Sequence[int]) -> dict[str, float]:
    if by_task := task_metrics(items, predictions):
        return by_task
    labels, work_ids = [item.example.label for item in items], [item.example.work_id for item in items]
    result = compute(ChoiceAccuracy, predictions=predictions, references=labels, work_ids=work_ids)
    # Loggers take only single numbers.
    bounds = zip(["accuracy_low", "accuracy_high"], result["accuracy_interval"] or [], strict=False)
    return {"accuracy": result["accuracy"], **dict(bounds), "guessing_accuracy": guessing_accuracy(items)}


def _last_whole_checkpoint(folder: Path) -> Path | None:
    """The Trainer writes its state last, so a checkpoint that a kill cut short has none."""
    steps = {}
    for state in folder.glob("checkpoint-*/trainer_state.json"):
        try:
            steps[state.parent] = json.loads(state.read_bytes())["global_step"]
        except ValueError:
            continue
    return max(steps, key=lambda path: steps[path], default=None)
