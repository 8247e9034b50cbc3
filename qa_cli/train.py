"""`sparknotes-qa train`."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from qa_cli import flags
from qa_cli.evaluate import default_data
from qa_cli.printing import aligned, is_first_process, with_interval
from qa_corpus.support.formatting import counted

_Number = int | None


def train(
    context: Context,
    model: Annotated[
        str,
        Argument(
            metavar="MODEL",
            help="The model or adapter to start from, as a hub id or a folder. Or a network to train from scratch: "
            "baseline:memory-network, baseline:attentive-reader, baseline:bidaf, baseline:r-net, "
            "baseline:r-net-lstm, baseline:bookqa or baseline:bookqa-pretrained.",
        ),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the trained model and its checkpoints.")],
    data: Annotated[
        str | None,
        Option(
            metavar="DIR_OR_HUB_ID",
            help="A dataset, or the folder of SuperGLUE or of one of its tasks. Default: ./sparknotes_qa.",
        ),
    ] = None,
    config: flags.Config = None,
    preset: Annotated[
        str,
        Option(
            metavar="NAME",
            help="A set of settings: default, thesis (those of Mann 2020) or paper (a classic reader's published "
            "sizes). Other flags override it.",
        ),
    ] = "default",
    seed: Annotated[
        list[int] | None,
        Option(
            metavar="N",
            help="The random seed. Repeat it to train several times, and get the mean and spread. Default: 0.",
        ),
    ] = None,
    limit: Annotated[
        _Number, Option(metavar="N", help="Use only a sample of N rows from each split and each task.")
    ] = None,
    epochs: Annotated[_Number, Option(metavar="N", help="Passes over the training data. Default: 2.")] = None,
    max_steps: Annotated[_Number, Option(metavar="N", help="Train for this many steps, in place of epochs.")] = None,
    learning_rate: Annotated[
        float | None,
        Option(
            metavar="RATE",
            help="The peak learning rate. Default: 2e-5, or 3e-4 with --lora. For an encoder-decoder it is 1e-4, or "
            "5e-4 with --lora.",
        ),
    ] = None,
    batch_size: Annotated[
        _Number, Option(metavar="N", help="Questions in one step, over all devices together. Default: 8.")
    ] = None,
    accumulate: Annotated[
        _Number, Option(metavar="N", help="Read each batch in N pieces. Raise it to save memory.")
    ] = None,
    max_length: Annotated[
        _Number,
        Option(
            metavar="N",
            help="The most tokens in one input. Default: 256, or for a language model its own limit up to 1,024.",
        ),
    ] = None,
    overflow: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="What to do with a context that is too long: retrieve (keep its best passages) or truncate (keep "
            "its beginning). Default: retrieve.",
        ),
    ] = None,
    warmup: Annotated[
        float | None,
        Option(metavar="SHARE", help="The share of the steps over which the learning rate rises. Default: 0.1."),
    ] = None,
    weight_decay: Annotated[
        float | None, Option(metavar="RATE", help="The optimiser's weight decay. Default: 0.01.")
    ] = None,
    lora: Annotated[
        _Number,
        Option(
            metavar="RANK",
            help="Train a LoRA adapter of this rank, in place of all the weights. An encoder's adapter is merged "
            "into the saved model.",
        ),
    ] = None,
    scorer: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="What a language model learns to give: the right option's letter (letters) or its text "
            "(likelihood). Default: the scorer that `evaluate` would choose.",
        ),
    ] = None,
    word_vectors: Annotated[
        str | None,
        Option(
            metavar="FILE_OR_MODEL",
            help="Word vectors for a classic reader: a text file, a spaCy model or a hub model.",
        ),
    ] = None,
    restarts: Annotated[
        _Number,
        Option(
            metavar="N",
            help="For baseline:memory-network, train N networks and keep the best on validation. Default: 10.",
        ),
    ] = None,
    mixed_precision: Annotated[
        bool, Option(help="Compute in bfloat16 where the device has it. On other GPUs, an encoder uses float16.")
    ] = True,
    save_steps: Annotated[
        _Number, Option(metavar="N", help="Save a checkpoint every N steps, as well as after each epoch. Default: 100.")
    ] = None,
    report_to: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="Send the training log to a tool such as tensorboard or wandb. Repeat it for several."
        ),
    ] = None,
    revision: flags.Revision = None,
    device: Annotated[
        str, Option(metavar="NAME", help="Where to train: auto or cpu. Choose GPUs with CUDA_VISIBLE_DEVICES.")
    ] = "auto",
    trust_remote_code: flags.RemoteCode = False,
    as_json: flags.Json = False,
) -> None:
    """Fine-tune a model, or train a small one from scratch.

    The folder that it writes is a model that `evaluate` and `ask` take. If training is interrupted, repeat the command
    to resume it.
    """
    from harness import run_training
    from harness.training.settings import TrainingSettings

    settings: dict[str, Any] = {field.name: context.params.get(field.name) for field in fields(TrainingSettings)}
    settings |= {"config": config, "preset": preset, "seed": seed or 0, "limit": limit, "revision": revision}
    record = run_training(model, out=out, data=data or default_data(), **settings)
    # Launchers number their processes, and only the first reports.
    if is_first_process():
        print(json.dumps(record, indent=2) if as_json else _describe(record))


def _describe(record: dict[str, Any]) -> str:
    header = ["seed", "step kept", f"validation {record.get('metric', 'accuracy')}", "final loss"]
    rows = [
        [run["seed"], f"{run['best_step']} of {run['steps']}", _accuracy(run), f"{run['loss']:.3f}"]
        for run in record["runs"]
    ]
    lines = [
        f"{record['model']} on {record['config']}: {counted(record['n_train'], 'example')}",
        aligned([header, *rows]),
    ]
    if record["accuracy_sd"] is not None:
        spread = f"mean {record['accuracy_mean']:.3f}, standard deviation {record['accuracy_sd']:.3f}"
        lines.append(f"Over {len(rows)} seeds: {spread}. The model is that of seed {record['best_seed']}.")
    return "\n".join([*lines, *(f"Note: {note}" for note in record["notes"]), f"Model: {record['model_folder']}"])


def _accuracy(run: dict[str, Any]) -> str:
    return "-" if run["accuracy"] is None else with_interval(run["accuracy"], run["accuracy_interval"])
