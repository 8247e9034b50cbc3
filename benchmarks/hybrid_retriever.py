"""Fits and measures the `hybrid` retriever on a build of `novels`, and measures whether edits show by their style.

Only the training works are fitted on, and only the validation works are measured on.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import typer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from harness.runs.folder import read_run
from harness.tasks.evidence import evidence_recall
from harness.tasks.rows import open_rows
from qa_corpus.english.text import Span
from qa_corpus.retrieval.hybrid import WEIGHTS, Hybrid
from qa_corpus.retrieval.selection import Passages, within_budget
from qa_corpus.retrieval.settings import Query, RetrievalSettings
from qa_corpus.support.formatting import format_interval
from qa_corpus.support.intervals import mean_interval

WEIGHT_DECAY, BUDGET = 0.003, 2000

app = typer.Typer(add_completion=False)


class Example(NamedTuple):
    features: torch.Tensor
    """Options × passages × WEIGHTS."""
    label: int
    answer: list[int]
    """The passages of the answering edit."""


def answering_edits(book: dict[str, Any]) -> list[list[Span]]:
    """A row's evidence does not say which spans are edits and which are quotes. The quiz has them in the same order."""
    quiz = json.loads((files("qa_corpus") / f"novels/quizzes/{book['gutenberg_id']}.json").read_bytes())
    written, found = {each["question"]: each for each in quiz["questions"]}, []
    for question in book["questions"]:
        own = written.get(question["question"]) or written[question["source_question"]]
        edits = [edit["find"] for edit in own["edits"] if not edit.get("decoy")]
        places = zip(sorted(edits + own["quotes"]), question["evidence"], strict=True)
        found.append([(start, end) for place, (start, end) in places if place in edits])
    return found


def passages_at(spans: Sequence[Span], edit: Sequence[int]) -> list[int]:
    """Those that hold a few words of it."""
    starts, ends = np.array(spans).T
    shared = np.minimum(ends, edit[1]) - np.maximum(starts, edit[0])
    return np.flatnonzero(shared >= min(20, shared.max())).tolist()


def examples_of(book: dict[str, Any], spans: Sequence[Span], features: Iterable[Any]) -> Iterator[Example]:
    for question, [edit], own in zip(book["questions"], answering_edits(book), features, strict=True):
        yield Example(torch.as_tensor(own).float(), question["label"], passages_at(spans, edit))


def fit_weights(examples: Sequence[Example]) -> dict[str, float]:
    """The answering edit, under the right option, is to outrank every other passage and option."""
    weights = torch.zeros(len(WEIGHTS), requires_grad=True)
    optimizer = torch.optim.LBFGS([weights], max_iter=30, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        value = sum(_loss(each.features @ weights, each) for each in examples) / len(examples)
        (value := value + WEIGHT_DECAY * weights.square().sum()).backward()
        return value

    optimizer.step(loss)
    return {name: round(weight, 2) for name, weight in zip(WEIGHTS, weights.tolist(), strict=True)}


def _loss(logits: torch.Tensor, example: Example) -> torch.Tensor:
    return logits.flatten().logsumexp(0) - logits[example.label, example.answer].logsumexp(0)


@app.command()
def fit(data: Path) -> None:
    """Print the retriever's WEIGHTS."""
    retriever, examples = Hybrid(RetrievalSettings(retriever_model=Hybrid.default_model)), list[Example]()
    for book in open_rows(data, "gutenberg", "train").rows:
        passages = Passages(book["text"])
        queries = [Query(each["question"], tuple(each["options"])) for each in book["questions"]]
        examples += examples_of(book, passages.spans, map(retriever.index(passages.texts).features, queries))
    print(json.dumps(fit_weights(examples), indent=4))


@app.command()
def edits(runs: list[Path]) -> None:
    """For runs of `retrieval` whose largest budget is 2,000 words or more: how often 2,000 hold the answering edit."""
    for run in map(read_run, runs):
        ranked, found, works = {each.id: each.evidence or [] for each in run.predictions}, [], []
        for book in open_rows(run.results.data, "gutenberg", run.results.split).rows:
            for question, spans in zip(book["questions"], answering_edits(book), strict=True):
                best = [(start, end) for start, end in ranked[question["id"]]]
                found.append(evidence_recall(spans, within_budget(book["text"], best, BUDGET)))
                works.append(book["work_id"])
        print(f"{run.results.model}: {np.mean(found):.3f} {format_interval(mean_interval(found, works))}")


@app.command()
def style(data: Path) -> None:
    """How well a classifier that sees no question tells the passages with an edit from the others."""
    train, validation = (list(open_rows(data, "gutenberg", split).rows) for split in ["train", "validation"])
    shapes = TfidfVectorizer(token_pattern=r"\w+|[^\w\s]+", ngram_range=(1, 3), min_df=5, sublinear_tf=True)
    marked = [_marked(book) for book in train]
    rows = shapes.fit_transform([text for passages, _ in marked for text in passages.texts])
    model = LogisticRegression(class_weight="balanced", C=0.3).fit(rows, np.concatenate([own for _, own in marked]))
    figures = []
    for book in validation:
        passages, is_edited = _marked(book)
        scores = model.decision_function(shapes.transform(passages.texts))
        best = passages.best(scores, BUDGET)
        found = np.mean([evidence_recall(spans, best) for spans in answering_edits(book)])
        lengths = [len(text.split()) for text in passages.texts]
        figures.append(
            [*(roc_auc_score(is_edited, each) for each in (scores, lengths)), found, BUDGET / passages.words]
        )
    names = ["AUC", "AUC of length alone", f"answering edits in its best {BUDGET:,} words", "the same by chance"]
    for name, figure in zip(names, np.array(figures).mean(axis=0), strict=True):
        print(f"{name}: {figure:.3f}")


def _marked(book: dict[str, Any]) -> tuple[Passages, np.ndarray]:
    passages = Passages(book["text"])
    spans = [span for own in [*answering_edits(book), *(each["decoys"] for each in book["questions"])] for span in own]
    edited = [place for span in spans for place in passages_at(passages.spans, span)]
    return passages, np.isin(np.arange(len(passages.spans)), edited)


if __name__ == "__main__":
    app()
