"""What is written beside a trained model for people to read: its card and its loss plot."""

from pathlib import Path
from typing import Any

import yaml
from matplotlib.figure import Figure

from harness.runs.training_record import Record
from qa_corpus.support.formatting import escape_markdown, markdown_table
from qa_corpus.support.storage import write_atomically

_PLOT_NAME = "loss.png"
_MOST_WORKS_LISTED = 500


def write_card(folder: Path, record: Record, titles: dict[str, str]) -> None:
    _plot(record).savefig(folder / _PLOT_NAME, dpi=110)
    base = {"base_model": record["model"]} if record["model_revision"] else {}
    library = "transformers" if record["auto_class"] else "sparknotes-qa"
    if adapter := record.get("adapter"):
        library, base = "peft", {"base_model": adapter["base"]} if adapter["base_revision"] else {}
    metadata = {"library_name": library, "language": ["en"], "tags": ["sparknotes-qa"], **base}
    runs = [[run["seed"], run["best_step"], _figure(run["accuracy"]), _figure(run["loss"])] for run in record["runs"]]
    parts = [
        f"---\n{yaml.safe_dump(metadata, sort_keys=False)}---",
        f"# {escape_markdown(record['model'])}, {'fine-tuned' if record['auto_class'] else 'trained'}",
        f"Trained by `sparknotes-qa train` on {record['n_train']:,} examples of {escape_markdown(record['data'])}, "
        f"configuration {escape_markdown(record['config'])}. {_usage(record)}",
        *(f"> {escape_markdown(note)}" for note in record["notes"]),
        f"## Validation\n\nThese are the weights of seed {record['best_seed']}. Validation chose them, so its "
        f"{record['metric']} is no test score.",
        markdown_table(["seed", "step kept", f"validation {record['metric']}", "final training loss"], runs),
        f"![Training loss]({_PLOT_NAME})",
        "## Settings",
        markdown_table(["setting", "value"], [pair for pair in record["settings"].items() if pair[1] is not None]),
        "## Training works",
        _works(record, titles),
    ]
    write_atomically(folder / "README.md", "\n\n".join(parts) + "\n")


def _usage(record: Record) -> str:
    auto_class = record["auto_class"]
    if scorer := record.get("scorer"):
        opened = f"Open it with `{auto_class}`."
        if adapter := record.get("adapter"):
            opened = f"It is an adapter for {escape_markdown(adapter['base'])}. Open the two with `peft.PeftModel`."
        return f"{opened} It learned the prompt of `sparknotes-qa evaluate --scorer {scorer}`."
    if auto_class is None:
        return "Give this folder to `sparknotes-qa evaluate` or `ask` as the model."
    pair = "the context, then the question and one option joined by a space, or the hypothesis"
    spans = auto_class == "AutoModelForQuestionAnswering"
    return f"Open it with `{auto_class}`. An input is a pair: {'the question, then the context' if spans else pair}."


def _figure(value: Any) -> str:
    return "-" if value is None else f"{value:.3f}"


def _works(record: Record, titles: dict[str, str]) -> str:
    works = record["seen"]["works"]
    named = sorted([titles[work], work] for work in works if titles.get(work))[:_MOST_WORKS_LISTED]
    summary = f"{len(works):,} works, with those of earlier stages. `training.json` has every id. Do not test on them."
    return f"{summary}\n\n{markdown_table(['title', 'work id'], named)}" if named else summary


def _plot(record: Record) -> Figure:
    figure = Figure((7, 3.5), layout="constrained")
    axes = figure.add_subplot(xlabel="step", ylabel="training loss")
    for run in record["runs"]:
        axes.plot(*zip(*run["losses"], strict=True), marker=".", linewidth=1, label=f"seed {run['seed']}")
    axes.axhline(record["guessing_loss"], color="grey", linestyle=":", label="guessing")
    axes.set_ylim(bottom=0)
    axes.legend()
    return figure
