"""Fits the weights of the `learned` retriever on a build of `classics`, or cross-validates the fit.

No question says which passage answers it. The fit raises the probability that some passage in the question's chapters
supports its right option. Where the chapters are unknown, the questions beside it in the quiz suggest a place.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import typer
from scipy.special import softmax
from torch.nn.utils.rnn import pad_sequence

from harness.tasks.rows import open_rows
from qa_corpus.building.settings import PASSAGE_BUDGET
from qa_corpus.english.text import texts_of
from qa_corpus.retrieval.book_text import BookText
from qa_corpus.retrieval.learned import (
    FITTED_WORDS,
    SHAPES,
    WEIGHTS_FILE,
    FeatureExtractor,
    Features,
    LearnedSearch,
    Model,
    evidence,
)
from qa_corpus.retrieval.measuring import measure_books
from qa_corpus.retrieval.proximity import proximity_scores
from qa_corpus.retrieval.retrievers import Retriever
from qa_corpus.retrieval.settings import Query
from qa_corpus.support.intervals import mean_interval

SAMPLED_PASSAGES, BATCH, EPOCHS, LEARNING_RATE, WEIGHT_DECAY = 96, 32, 8, 0.01, 0.1
# Chosen on the validation works.
SCENE_WEIGHT, PROXIMITY_WEIGHT = 1.0, 1.0
# A book is cut into this many stretches to follow a quiz's progress through it.
STRETCHES = 100

app = typer.Typer()


@dataclass(frozen=True)
class Example:
    """A question with a sample of its book's passages. Each array has a value for each of them."""

    features: Features
    label: int
    stretches: np.ndarray
    log_weights: np.ndarray
    """Of how many of the book's passages each stands for."""
    log_prior: np.ndarray
    """0 where the answer may well be, and less elsewhere."""
    has_chapters: bool


def examples_of(book: dict[str, Any]) -> list[Example]:
    spans = BookText(book["text"]).chunks(FITTED_WORDS)
    passages, middles = texts_of(book["text"], spans), np.mean(spans, axis=1)
    index = FeatureExtractor(passages)
    random = np.random.default_rng(0)
    examples = []
    for question in book["questions"]:
        asked, has_chapters = (question["question"], question["options"]), question["section_start"] is not None
        first, last = (question["section_start"], question["section_end"]) if has_chapters else (0, np.inf)
        inside = (first <= middles) & (middles < last)
        drawn, log_weights = _sample(proximity_scores(index.places, *asked), inside, random)
        whole = index.features(*asked)
        features = whole._replace(matches=whole.matches[..., drawn], passages=whole.passages[drawn])
        stretches, log_prior = drawn * STRETCHES // len(spans), np.where(inside[drawn], 0, -30)
        examples.append(Example(features, question["label"], stretches, log_weights, log_prior, has_chapters))
    return examples


def _sample(scores: np.ndarray, inside: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Importance sampling: the passages that `proximity` likes are sure to be drawn, and any other may be."""
    chances = 0.45 * softmax(scores) + 0.4 * softmax(scores / 2) + 0.15 / len(scores)
    chances = 0.85 * chances + 0.15 * chances * inside / (chances @ inside or 1)
    for _ in range(30):
        chances = np.minimum(chances * SAMPLED_PASSAGES / chances.sum(), 1)
    chances *= SAMPLED_PASSAGES / chances.sum()
    drawn = np.cumsum(chances).searchsorted(random.random() + np.arange(SAMPLED_PASSAGES)).clip(max=len(scores) - 1)
    return drawn, -np.log(chances[drawn])


def fit_model(quizzes: Sequence[list[Example]]) -> Model:
    first = fit_network([each for quiz in quizzes for each in quiz])
    second = fit_network([each for quiz in quizzes for each in placed_by_order(quiz, first)])
    return Model(second, SCENE_WEIGHT, PROXIMITY_WEIGHT)


def fit_network(examples: list[Example]) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    weights = {name: (torch.rand(shape) * 2 - 1) / max(shape[0], 25) ** 0.5 for name, shape in SHAPES.items()}
    # It starts out liking every match.
    weights["question_matches"][:, 0], weights["option_matches"][:, 0] = 0.05, 0.1
    for name in ["agreement", "cues"]:
        weights[name].zero_()
    ordered = sorted(examples, key=lambda each: len(each.features.terms))
    batches = [_batch(ordered[start : start + BATCH]) for start in range(0, len(ordered), BATCH)]
    optimizer = torch.optim.AdamW([each.requires_grad_() for each in weights.values()], weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, EPOCHS * len(batches), pct_start=0.15)
    for _ in range(EPOCHS):
        for number in torch.randperm(len(batches)).tolist():
            optimizer.zero_grad()
            _loss(weights, *batches[number]).backward()
            optimizer.step()
            schedule.step()
    return {name: each.detach().numpy() for name, each in weights.items()}


def _batch(examples: list[Example]) -> tuple[Any, ...]:
    def stacked(arrays: Sequence[np.ndarray]) -> torch.Tensor:
        return pad_sequence([torch.tensor(each, dtype=torch.float32) for each in arrays], batch_first=True)

    features = Features(*map(stacked, zip(*(each.features for each in examples), strict=True)))
    log_weights, log_prior = (
        stacked([getattr(each, name) for each in examples]) for name in ["log_weights", "log_prior"]
    )
    return features, torch.tensor([each.label for each in examples]), log_weights, log_prior


def _loss(weights: dict[str, Any], features: Features, labels: Any, log_weights: Any, log_prior: Any) -> Any:
    """That the evidence is in the right place and for the right option, and that it is in the right place at all."""
    logits = evidence(weights, features, torch) + log_weights[:, None]
    placed = (logits + log_prior[:, None]).logsumexp(2) - logits.logsumexp((1, 2))[:, None]
    return -(placed[torch.arange(len(labels)), labels] + placed.logsumexp(1)).mean()


def placed_by_order(quiz: list[Example], network: dict[str, np.ndarray]) -> list[Example]:
    """Most of a quiz follows its book. A hidden Markov model places each question from the others' evidence alone."""
    likelihoods = []
    for each in quiz:
        support = softmax(evidence(network, each.features)[each.label] + each.log_weights + each.log_prior)
        # The last state is for the parts of a quiz that follow no order.
        likelihoods.append(np.append(0.75 * STRETCHES * np.bincount(each.stretches, support, STRETCHES) + 0.25, 1))
    steps = np.arange(STRETCHES) - np.arange(STRETCHES)[:, None]
    moves = np.full((STRETCHES + 1, STRETCHES + 1), 0.02)
    moves[:-1, :-1] = 0.96 * softmax(-abs(steps - 1) / 2.2, axis=1) + 0.02 / STRETCHES
    moves[-1, :-1], moves[-1, -1] = 0.03 / STRETCHES, 0.97
    forward, backward = [np.append(np.full(STRETCHES, 1 / STRETCHES), 1)], [np.ones(STRETCHES + 1)]
    for earlier, later in zip(likelihoods[:-1], likelihoods[:0:-1], strict=True):
        ahead, behind = (forward[-1] * earlier) @ moves, moves @ (backward[-1] * later)
        forward.append(ahead / ahead.sum())
        backward.append(behind / behind.sum())
    states = np.array(forward) * np.array(backward[::-1])
    priors = states[:, :-1] + states[:, -1:] / STRETCHES
    return [
        each if each.has_chapters else replace(each, log_prior=np.log(prior / prior.max() + 0.01)[each.stretches])
        for each, prior in zip(quiz, priors, strict=True)
    ]


@dataclass
class Fitted(Retriever):
    """A retriever with weights that are not the shipped ones."""

    model: Model

    def score(self, passages: Sequence[str], queries: Sequence[Query]) -> np.ndarray:
        search = LearnedSearch(passages, self.model)
        return np.array([search(*query).overall for query in queries])


@app.command()
def fit(data: Path, out: Path = WEIGHTS_FILE) -> None:
    """On the training works alone."""
    quizzes = [examples_of(book) for book in open_rows(data, "gutenberg", "train").rows]
    out.write_text(fit_model(quizzes).as_json())


@app.command()
def cross_validate(data: Path, folds: int = 4) -> None:
    """The share of retrieved words in the right chapters, for training and validation works left out of the fit."""
    books = [book for split in ["train", "validation"] for book in open_rows(data, "gutenberg", split).rows]
    quizzes, shares, works = [examples_of(book) for book in books], [], []
    for fold in range(folds):
        fitted = Fitted(fit_model([quiz for number, quiz in enumerate(quizzes) if number % folds != fold]))
        for book, quiz in zip(books[fold::folds], quizzes[fold::folds], strict=True):
            if any(each.has_chapters for each in quiz):
                found = measure_books([book], fitted, "all-options", (FITTED_WORDS, PASSAGE_BUDGET), book["title"])
                shares += [found["share"]] * found["n"]
                works += [book["work_id"]] * found["n"]
    print(f"{len(works)} questions, {len(set(works))} works: {np.mean(shares):.3f}", mean_interval(shares, works))


if __name__ == "__main__":
    app()
