"""BookQA's memory network with and without pretraining, as means over several seeds, paired by question.

python benchmarks/bookqa_pretraining.py CLASSICS_BUILD LITERARYQA_BUILD OUT
"""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from harness import run_evaluation, run_training
from harness.runs.folder import read_run
from harness.tasks.predictions import Prediction
from qa_corpus.support.intervals import mean_interval, paired_difference

PLAIN, PRETRAINED, FREQUENCY = "bookqa", "bookqa-pretrained", "book-frequency"


def predictions_of(model: str | Path, data: Path, out: Path, closed_book: bool = False) -> list[Prediction]:
    run_evaluation(model, data=data, config="gutenberg_who", closed_book=closed_book, out=out)
    return read_run(out).predictions


def report(data: Path, models: Path, runs: Path, seeds: int) -> None:
    frequency = predictions_of(f"baseline:{FREQUENCY}", data, runs / FREQUENCY)
    works, by_system = [each.work_id for each in frequency], {FREQUENCY: [frequency]}
    for name in [PLAIN, PRETRAINED]:
        for system, closed_book in {name: False, f"{name}-closed-book": True}.items():
            by_system[system] = [
                predictions_of(models / name / f"seed-{seed}", data, runs / system / f"seed-{seed}", closed_book)
                for seed in range(seeds)
            ]
    ranks = {system: np.array([[each.rank for each in run] for run in own]) for system, own in by_system.items()}
    for metric, most in {"P@1": 1, "P@5": 5, "MRR": None}.items():
        credit = {system: (own <= most if most else 1 / own).mean(axis=0) for system, own in ranks.items()}
        for system, own in credit.items():
            print(f"{metric}, {system}: {own.mean():.3f} {np.round(mean_interval(own.tolist(), works) or [], 3)}")
        for first, second in [(PLAIN, FREQUENCY), (PRETRAINED, PLAIN)]:
            difference = paired_difference((credit[first] - credit[second]).tolist(), works)
            print(f"{metric}, {first} less {second}: {difference}", flush=True)


def main(classics: Path, literaryqa: Path, out: Path, seeds: Annotated[int, typer.Option(min=2)] = 5) -> None:
    for name in [PLAIN, PRETRAINED]:
        run_training(f"baseline:{name}", data=classics, config="gutenberg_who", out=out / name, seed=range(seeds))
    for name, data in {"literaryqa": literaryqa, "classics": classics}.items():
        print(name)
        report(data, out, out / "runs" / name, seeds)


if __name__ == "__main__":
    typer.run(main)
