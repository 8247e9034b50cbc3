"""What a training run reports: each seed's outcome, whether it learned anything, and the model's card.

A run has collapsed if its loss stays where guessing would put it. Several tasks are each validated apart, since a
pooled score is little more than the largest's.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import yaml
from matplotlib.figure import Figure

from harness.runs.training_record import Record
from harness.training.data import Item, guessing_accuracy
from qa_corpus.support.formatting import escape_markdown, markdown_table
from qa_corpus.support.intervals import mean_interval
from qa_corpus.support.storage import write_atomically

Run = dict[str, Any]

LANGUAGE_MODEL_REMEDY = "Start from a larger or instruction-tuned model, train for longer, or change --learning-rate."

_BOUNDS = ["eval_accuracy_low", "eval_accuracy_high"]

# By the run's metric.
REMEDIES = {
    "accuracy": "Start from an NLI model such as cross-encoder/nli-deberta-v3-base, or train on a larger source such "
    "as RACE first. Otherwise lower --learning-rate, keep a --warmup, and try several values of --seed.",
    "F1": "Train for longer, lower --learning-rate, or try several values of --seed.",
}

_FEWEST_STEPS = 20
_LEAST_GAIN = 0.03

_PLOT_NAME = "loss.png"
_MOST_WORKS_LISTED = 500


def seed_outcome(state: Any, seed: int, guessing_loss: float) -> Run:
    kept = state.best_global_step or state.global_step
    validated = {name: value for each in state.log_history if each["step"] == kept for name, value in each.items()}
    return {
        "seed": seed,
        "steps": state.global_step,
        "best_step": kept,
        "accuracy": validated.get("eval_accuracy"),
        "accuracy_interval": [validated[name] for name in _BOUNDS if name in validated] or None,
        **({"tasks": tasks} if (tasks := task_outcomes(validated)) else {}),
        "loss": final_loss(state.log_history),
        "collapsed": has_collapsed(state.log_history, guessing_loss),
        "losses": [list(point) for point in losses(state.log_history)],
    }


def best_run(runs: list[Run]) -> Run:
    return max(runs, key=lambda run: run["accuracy"] or 0)


def summary(record: Record) -> Record:
    runs = record["runs"]
    accuracies = [run["accuracy"] for run in runs if run["accuracy"] is not None]
    return {
        "best_seed": best_run(runs)["seed"],
        "accuracy_mean": fmean(accuracies) if accuracies else None,
        "accuracy_sd": stdev(accuracies) if len(accuracies) > 1 else None,
        "collapsed": best_run(runs)["collapsed"],
        "notes": _notes(record) + task_notes(best_run(runs)),
    }


def _notes(record: Record) -> list[str]:
    stuck = ", ".join(str(run["seed"]) for run in record["runs"] if run["collapsed"])
    collapse = f"Training collapsed (seed {stuck}): the loss ended no better than guessing, "
    validated, available = record["n_validation"], record["n_in_validation"]
    too_long, length = record["too_long"], record["settings"]["max_length"]
    remedy = LANGUAGE_MODEL_REMEDY if record.get("scorer") else REMEDIES[record["metric"]]
    moved = record.get("wrong_offsets")
    notes = {
        **{f"Left out {count:,} questions {cause}.": count for cause, count in record.get("unusable", {}).items()},
        f"{moved} questions have an answer offset that is wrong. Their answers were found by their text.": moved,
        f"{collapse}{record['guessing_loss']:.2f}. {remedy}": stuck,
        f"Left out {too_long:,} examples whose question and option alone are past {length} tokens.": too_long,
        f"So few steps are validated on a sample: {validated:,} of {available:,} examples.": validated < available,
        "The training questions include model-written ones: a demonstration.": record["model_written"],
    }
    return [note for note, applies in notes.items() if applies]


def losses(history: Sequence[dict[str, Any]]) -> list[tuple[int, float]]:
    return [(entry["step"], entry["loss"]) for entry in history if "loss" in entry]


def final_loss(history: Sequence[dict[str, Any]]) -> float:
    """Over the last quarter of the run, because one batch's loss is noise."""
    logged = losses(history)
    return fmean(loss for _, loss in logged[len(logged) * 3 // 4 :])


def has_collapsed(history: Sequence[dict[str, Any]], guessing_loss: float) -> bool:
    logged = losses(history)
    if not logged or logged[-1][0] < _FEWEST_STEPS:
        return False
    return final_loss(history) > guessing_loss * (1 - _LEAST_GAIN) and not any(map(_beats_guessing, history))


def _beats_guessing(entry: dict[str, Any]) -> bool:
    """Logits that are still small can rank the options well while the loss has hardly moved.

    Of several tasks, one is enough: those that stay at chance hold up the mean loss, but the encoder has learned.
    """
    if tasks := task_outcomes(entry):
        return any(task["learned"] for task in tasks.values())
    return entry.get("eval_accuracy_low", 0) > entry.get("eval_guessing_accuracy", 1)


def task_metrics(items: Sequence[Item], predictions: Sequence[int]) -> dict[str, float]:
    """Each task's figures as `NAME/TASK`, and the tasks' mean as `accuracy`. Nothing where there is one task."""
    by_task: dict[str, list[tuple[Item, float]]] = defaultdict(list)
    for item, prediction in zip(items, predictions, strict=True):
        by_task[item.task].append((item, float(prediction == item.example.label)))
    if len(by_task) < 2:
        return {}
    metrics: dict[str, float] = {}
    for task, judged in by_task.items():
        own, correct = zip(*judged, strict=True)
        interval = mean_interval(correct, [item.example.work_id for item in own])
        metrics |= {f"accuracy/{task}": fmean(correct), f"guessing_accuracy/{task}": guessing_accuracy(own)}
        metrics |= {f"accuracy_low/{task}": interval[0]} if interval else {}
    return metrics | {"accuracy": fmean(metrics[f"accuracy/{task}"] for task in by_task)}


def task_outcomes(logged: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """From the Trainer's log of one validation. A task is `learned` when its whole interval is above guessing."""
    tasks = [name.removeprefix("eval_accuracy/") for name in logged if name.startswith("eval_accuracy/")]
    return {
        task: {
            "accuracy": logged[f"eval_accuracy/{task}"],
            "guessing_accuracy": logged[f"eval_guessing_accuracy/{task}"],
            "learned": logged.get(f"eval_accuracy_low/{task}", 0) > logged[f"eval_guessing_accuracy/{task}"],
        }
        for task in tasks
    }


def task_notes(run: dict[str, Any]) -> list[str]:
    tasks = run.get("tasks", {})
    scores = [f"{task} {own['accuracy']:.3f} ({own['guessing_accuracy']:.3f})" for task, own in tasks.items()]
    unlearned = [task for task, own in tasks.items() if not own["learned"]]
    notes = {
        f"Validation accuracy is the tasks' mean. Each, with its commonest label's share: {', '.join(scores)}.": scores,
        f"Not clearly above guessing: {', '.join(unlearned)}.": unlearned,
    }
    return [note for note, applies in notes.items() if applies]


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
