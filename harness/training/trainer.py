"""One seed's training with `transformers.Trainer`: its arguments, its progress and its checkpoints."""

import json
import logging
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments
from transformers.trainer_utils import EvalLoopOutput

from harness.models.loading import LoadedModel
from harness.processes import process_group
from harness.scorers.protocol import without_cudnn_attention
from harness.tasks.metrics import ChoiceAccuracy, compute
from harness.training.data import Item, TrainingData, guessing_accuracy
from harness.training.results import REMEDIES, has_collapsed, task_metrics
from harness.training.settings import TrainingSettings
from qa_corpus.checkpoints import has_bfloat16, torch_device
from qa_corpus.support.errors import InputError, first_line, is_out_of_memory
from qa_corpus.support.formatting import progress_bar

logger = logging.getLogger(__name__)

_QUESTIONS_AT_ONCE = {"cpu": 2}
_QUESTIONS_ON_AN_ACCELERATOR = 8
_LOSS_POINTS = 200


def trainer_arguments(data: TrainingData, settings: TrainingSettings, seed: int, checkpoints: Path) -> Any:
    device = torch_device(settings.device).type
    at_once, pieces = _divide_batch(settings, device)
    steps = settings.max_steps or settings.epochs * math.ceil(len(data.train) / settings.batch_size)
    bfloat16 = settings.mixed_precision and has_bfloat16(device)
    return TrainingArguments(
        output_dir=str(checkpoints),
        per_device_train_batch_size=at_once,
        per_device_eval_batch_size=at_once,
        gradient_accumulation_steps=pieces,
        num_train_epochs=settings.epochs,
        max_steps=settings.max_steps or -1,
        learning_rate=settings.rate,
        warmup_steps=math.ceil(settings.warmup * steps),
        weight_decay=settings.weight_decay,
        bf16=bfloat16,
        fp16=settings.mixed_precision and device == "cuda" and not bfloat16,
        eval_strategy="epoch" if data.validation else "no",
        save_strategy="epoch",
        save_total_limit=2,
        load_best_model_at_end=bool(data.validation),
        metric_for_best_model="accuracy" if data.validation else None,
        logging_steps=max(1, steps // _LOSS_POINTS),
        logging_nan_inf_filter=False,
        report_to=list(settings.report_to) or "none",
        disable_tqdm=True,
        seed=seed,
        use_cpu=device == "cpu",
        dataloader_pin_memory=device == "cuda",
        remove_unused_columns=False,
        label_names=["labels"],
        ddp_find_unused_parameters=False,
    )


def _divide_batch(settings: TrainingSettings, device: str) -> tuple[int, int]:
    """Questions on a device at once, and such pieces in a step. The step is the same on any number of devices."""
    processes = process_group(settings.device).num_processes
    # Without a launcher, the Trainer spreads a batch over every GPU that it sees.
    devices = torch.cuda.device_count() if device == "cuda" and processes == 1 else processes
    share, rest = divmod(settings.batch_size, devices * (settings.accumulate or 1))
    if rest:
        raise InputError(
            f"--batch-size {settings.batch_size} does not divide among {devices} device(s) and "
            f"{settings.accumulate or 1} accumulated piece(s). Make it a multiple of their product."
        )
    if settings.accumulate:
        return share, settings.accumulate
    most = _QUESTIONS_AT_ONCE.get(device, _QUESTIONS_ON_AN_ACCELERATOR)
    at_once = max(size for size in range(1, most + 1) if share % size == 0)
    return at_once, share // at_once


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


class TrainingMonitor(TrainerCallback):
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
    """Trains, resuming from the last checkpoint if there is one, and returns the best network."""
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


def build_trainer(
    trainer_class: Any, model: LoadedModel, data: TrainingData, settings: TrainingSettings, **options: Any
) -> Any:
    torch.manual_seed(options["args"].seed)  # Adapters start at random.
    try:
        trainer = trainer_class(
            model=_with_adapters(model.network, settings.lora) if settings.lora else model.network,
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


def _with_adapters(network: Any, rank: int) -> Any:
    """An encoder with LoRA on its stack."""
    from peft import LoraConfig, get_peft_model

    layers = linear_layers(network)
    # The layers of the encoder's stack are numbered. The rest are the head, which is trained whole.
    stack = [name for name in layers if any(part.isdigit() for part in name.split("."))]
    head = [name for name in layers if name not in stack]
    return get_peft_model(network, LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=stack, modules_to_save=head))


def linear_layers(network: Any) -> dict[str, torch.nn.Linear]:
    return {name: layer for name, layer in network.named_modules() if isinstance(layer, torch.nn.Linear)}
