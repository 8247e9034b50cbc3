"""Simulates correlated works, to see how often the intervals hold the truth and `compare` finds a false difference."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import typer
from scipy import optimize, special, stats

from qa_corpus.support.formatting import markdown_table
from qa_corpus.support.intervals import mean_interval, paired_difference

# Questions on each test work of the real data: those with summaries, and those with books.
DESIGNS = [[15, 30, 50, 45, 25], [95, 80, 95, 100, 75, 95, 109, 25, 70]]
REAL_SPREAD = 0.35
# Two systems tend to fail on the same questions.
QUESTION_CORRELATION = 0.5


@dataclass(frozen=True)
class System:
    accuracy: float
    """Over all the works that could be drawn: the truth."""
    own_spread: float = 0
    """The standard deviation, in logits, of what suits this system alone about a work."""


ACCURACIES = [0.3, 0.5, 0.7, 0.9]
SPREADS = [REAL_SPREAD, 2 * REAL_SPREAD, 0]
PAIRS = {
    "equal on every work": (System(0.6), System(0.6)),
    "equal on average, each with its own sd of 0.25": (System(0.6, 0.25), System(0.6, 0.25)),
    "equal on average, each with its own sd of 0.5": (System(0.6, 0.5), System(0.6, 0.5)),
    "equal on average at 0.85, one with its own sd of 0.5": (System(0.85, 0.5), System(0.85)),
    "0.05 apart, each with its own sd of 0.25": (System(0.65, 0.25), System(0.6, 0.25)),
    "0.10 apart, each with its own sd of 0.25": (System(0.7, 0.25), System(0.6, 0.25)),
    "0.20 apart, each with its own sd of 0.25": (System(0.8, 0.25), System(0.6, 0.25)),
}


def main(trials: Annotated[int, typer.Option(min=1, help="For each cell.")] = 10_000, seed: int = 0) -> None:
    random = np.random.default_rng(seed)
    names = [f"{len(sizes)} works" for sizes in DESIGNS]
    print("Intervals that hold the truth (their mean width)")
    rows = [
        [spread, accuracy, *(_coverage(System(accuracy), spread, sizes, trials, random) for sizes in DESIGNS)]
        for spread in SPREADS
        for accuracy in ACCURACIES
    ]
    print(markdown_table(["sd between works", "accuracy", *names], rows))
    print("\nComparisons with p < 0.05 (intervals that hold the true difference)")
    rows = [[name, *(_findings(pair, sizes, trials, random) for sizes in DESIGNS)] for name, pair in PAIRS.items()]
    print(markdown_table(["the two systems", *names], rows))


def _coverage(system: System, spread: float, sizes: list[int], trials: int, random: np.random.Generator) -> str:
    works = _works(sizes)
    draws = _draws([system], spread, sizes, trials, random)
    low, high = np.array([mean_interval(correct, works) for (correct,) in draws]).T
    return f"{np.mean((low <= system.accuracy) & (system.accuracy <= high)):.1%} ({np.mean(high - low):.2f})"


def _findings(pair: tuple[System, System], sizes: list[int], trials: int, random: np.random.Generator) -> str:
    works, truth = _works(sizes), pair[0].accuracy - pair[1].accuracy
    found = [
        paired_difference(one - other, works) for one, other in _draws([*pair], REAL_SPREAD, sizes, trials, random)
    ]
    p_values, low, high = (np.array([each[name] for each in found]) for name in ["p", "low", "high"])
    return f"{np.mean(p_values < 0.05):.1%} ({np.mean((low <= truth) & (truth <= high)):.1%})"


def _works(sizes: list[int]) -> list[str]:
    return [str(work) for work, size in enumerate(sizes) for _ in range(size)]


def _draws(
    systems: list[System], spread: float, sizes: list[int], trials: int, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """For each trial, new works and questions, and a row of ones and zeros for each system."""
    centres = np.array([[_centre(each.accuracy, np.hypot(spread, each.own_spread))] for each in systems])
    own_spreads = np.array([[each.own_spread] for each in systems])
    for _ in range(trials):
        own = own_spreads * random.normal(size=(len(systems), len(sizes)))
        chances = np.repeat(special.expit(centres + random.normal(0, spread, len(sizes)) + own), sizes, axis=1)
        shared, apart = random.normal(size=sum(sizes)), random.normal(size=chances.shape)
        difficulty = QUESTION_CORRELATION**0.5 * shared + (1 - QUESTION_CORRELATION) ** 0.5 * apart
        yield (special.ndtr(difficulty) < chances).astype(float)


def _centre(accuracy: float, spread: float) -> float:
    """The logit around which works must vary for their mean accuracy to be this."""
    offsets = spread * stats.norm.ppf((np.arange(10_000) + 0.5) / 10_000)
    return float(optimize.brentq(lambda centre: special.expit(centre + offsets).mean() - accuracy, -10, 10))


if __name__ == "__main__":
    typer.run(main)
