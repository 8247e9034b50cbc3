"""Fits the weights of `baseline:character-ranker`, and prints them with a cross-validation over books.

python benchmarks/who_ranker.py LITERARYQA_BUILD CLASSICS_BUILD
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer
from scipy.optimize import minimize
from scipy.special import log_softmax

from harness.baselines.who_ranker import features_of
from harness.tasks.cast import CastQuestion, require_cast
from harness.tasks.ranking import rank_of, ranking_examples
from harness.tasks.rows import open_rows, split_names

FOLDS, PENALTY = 5, 2.0


class Case(NamedTuple):
    book: int
    is_quiz: bool
    features: np.ndarray
    label: int


class Asked(NamedTuple):
    book: int
    is_quiz: bool
    question: CastQuestion
    label: int


def development_questions(literaryqa: Path, classics: Path) -> Iterator[Asked]:
    """A book that either dataset tests on is left out of both."""
    splits = [open_rows(data, "gutenberg_who", split) for data in (literaryqa, classics) for split in _splits(data)]
    held_out = {row["gutenberg_id"] for rows in splits if rows.split == "test" for row in rows.rows}
    for rows in (each for each in splits if each.split != "test"):
        books, is_quiz = {row["work_id"]: row["gutenberg_id"] for row in rows.rows}, rows.data == classics
        for example in (each for each in ranking_examples(rows)[0] if books[each.work_id] not in held_out):
            yield Asked(books[example.work_id], is_quiz, require_cast(example.question, "The fit"), example.label)


def read_cases(literaryqa: Path, classics: Path) -> tuple[list[str], list[Case]]:
    names, cases = list[str](), []
    for book, is_quiz, question, label in development_questions(literaryqa, classics):
        features = features_of(question)
        # Quizzes ask more about minor characters. This last column takes that up, and its weight is not kept.
        columns = np.column_stack([*features.values(), features["mentions"] * is_quiz])
        names = list(features)
        cases.append(Case(book, is_quiz, columns, label))
    return names, cases


def _splits(data: Path) -> list[str]:
    return split_names(data, "gutenberg_who")


def fitted(cases: list[Case]) -> np.ndarray:
    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        total, gradient = PENALTY * weights @ weights / 2, PENALTY * weights
        for case in cases:
            logs = log_softmax(case.features @ weights)
            total -= logs[case.label]
            gradient += np.exp(logs) @ case.features - case.features[case.label]
        return total, gradient

    return minimize(loss, np.zeros(cases[0].features.shape[1]), jac=True, method="L-BFGS-B", tol=1e-6).x[:-1]


def main(literaryqa: Path, classics: Path) -> None:
    names, cases = read_cases(literaryqa, classics)
    books = sorted({case.book for case in cases})
    ranks: dict[str, list[int]] = {"literaryqa": [], "classics": []}
    for fold in range(FOLDS):
        weights = fitted([case for case in cases if case.book not in books[fold::FOLDS]])
        for case in (case for case in cases if case.book in books[fold::FOLDS]):
            scores = (case.features[:, :-1] @ weights).tolist()
            ranks["classics" if case.is_quiz else "literaryqa"].append(rank_of(case.label, scores))
    print(f"# {len(cases)} questions on {len(books)} books")
    for source, each in ranks.items():
        print(f"# {source}: n {len(each)}, P@1 {each.count(1) / len(each):.3f}, MRR {np.mean(1 / np.array(each)):.3f}")
    print("WEIGHTS =", {name: round(float(weight), 2) for name, weight in zip(names, fitted(cases), strict=True)})


if __name__ == "__main__":
    typer.run(main)
