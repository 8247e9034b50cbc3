"""RTE after multi-task training on SuperGLUE, beside RTE alone, and both models on the quizzes' `rte` pairs.

python benchmarks/transfer.py MODEL SUPERGLUE QUIZZES OUT [--recipe alone|multi-task] [--seeds N] [--trial]
"""

import argparse
import gc
import json
import logging
import random
import shutil
from pathlib import Path
from typing import Any

import datasets

import sparknotes_qa
from harness import run_evaluation, run_training
from harness.training.data import task_folders
from qa_corpus.support.storage import hash_fraction

RECIPES = ["alone", "multi-task"]
HELD_OUT = 0.1
MAX_LENGTH = 96
# Epochs are short, so there are no checkpoints within one.
SHARED: dict[str, Any] = {"learning_rate": 2e-5, "accumulate": 1, "max_length": MAX_LENGTH, "save_steps": 10_000}
MULTI_TASK_STAGE = {"batch_size": 16, "epochs": 3}
RTE_STAGE = {"batch_size": 16, "epochs": 2}
# As in the thesis, the classifier's own decision counts, and no threshold is fitted.
SCORING: dict[str, Any] = {"config": "rte", "max_length": MAX_LENGTH, "threshold": 0}
TRIAL = {"batch_size": 2, "epochs": 1, "limit": 4}


def read_rows(file: Path) -> list[dict[str, Any]]:
    return list(map(json.loads, file.read_bytes().splitlines()))


def write_rows(file: Path, rows: list[dict[str, Any]]) -> None:
    file.write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def with_rte_held_out(superglue: Path, out: Path) -> Path:
    """A copy in which a tenth of RTE's training premises choose the epoch. RTE's validation set chooses nothing."""
    for name, folder in task_folders(superglue).items():
        (out / name).mkdir(parents=True, exist_ok=True)
        for file in [*folder.glob("train.jsonl"), *folder.glob("val.jsonl")]:
            shutil.copyfile(file, out / name / file.name)
    rows = read_rows(out / "RTE/train.jsonl")
    for name, held_out in [("train.jsonl", False), ("val.jsonl", True)]:
        own = [row for row in rows if (hash_fraction("held out", row["premise"]) < HELD_OUT) == held_out]
        write_rows(out / "RTE" / name, own)
    return out


def thin_multirc(folder: Path) -> None:
    """Keeps one answer for each passage. Its inputs are the longest, and would take most of a CPU's time."""
    draw = random.Random(0)
    for file in sorted(folder.glob("*.jsonl")):
        rows = read_rows(file)
        for row in rows:
            question = draw.choice([each for each in row["passage"]["questions"] if each["answers"]])
            row["passage"]["questions"] = [question | {"answers": [draw.choice(question["answers"])]}]
        write_rows(file, rows)


def trained(model: str | Path, data: Path, out: Path, **settings: Any) -> dict[str, Any]:
    record = run_training(model, data=data, out=out, **SHARED | settings)
    gc.collect()  # The Trainer is in a cycle, and holds its network on the device.
    return record


def figure(results: dict[str, Any], metric: str) -> str:
    interval = results["metrics"].get(f"{metric}_interval")
    return f"{results['metrics'][metric]:.3f}" + (f" [{interval[0]:.3f}, {interval[1]:.3f}]" if interval else "")


def run_recipe(recipe: str, given: argparse.Namespace) -> None:
    folder, trial = given.out / recipe, TRIAL if given.trial else {}
    tasks, start = with_rte_held_out(given.superglue, folder / "superglue"), given.model
    sparknotes_qa.build(task_folders(given.superglue)["RTE"] / "val.jsonl", out=folder / "rte", configs="rte")
    if recipe == "multi-task":
        thin_multirc(tasks / "MultiRC")
        start = folder / "all-tasks"
        record = trained(given.model, tasks, start, **MULTI_TASK_STAGE | trial)
        print(f"{record['config']}: collapsed {record['collapsed']}.", *record["notes"], flush=True)
    for seed in range(given.seeds):
        model = folder / f"seed-{seed}"
        record = trained(start, tasks / "RTE", model, seed=seed, **RTE_STAGE | trial)
        scoring: dict[str, Any] = SCORING | {"limit": trial.get("limit")}
        runs = given.out / "runs" / f"{recipe}-{seed}"
        rte = run_evaluation(model, data=folder / "rte", split="validation", out=runs / "RTE", **scoring)
        ours = run_evaluation(model, data=given.quizzes, split=given.split, out=runs / "quizzes", **scoring)
        figures = [figure(ours, metric) for metric in ["f1", "precision", "recall", "accuracy", "question_accuracy"]]
        held_out = f"{record['runs'][0]['accuracy']:.3f}"
        print(recipe, seed, record["collapsed"], held_out, figure(rte, "accuracy"), *figures, sep=" | ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("superglue", type=Path)
    parser.add_argument("quizzes", help="a dataset with the rte configuration")
    parser.add_argument("out", type=Path)
    parser.add_argument("--recipe", choices=RECIPES, action="append")
    parser.add_argument("--seeds", type=int, default=1, help="of the RTE stage")
    parser.add_argument("--split", default="test", help="of the quizzes")
    parser.add_argument("--trial", action="store_true", help="a few examples, to see that everything runs")
    given = parser.parse_args()
    datasets.disable_progress_bars()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("harness").setLevel(logging.INFO)
    print(
        "recipe | seed | collapsed | held-out RTE | RTE validation | F1 | precision | recall | accuracy | best option"
    )
    for recipe in given.recipe or RECIPES:
        run_recipe(recipe, given)


if __name__ == "__main__":
    main()
