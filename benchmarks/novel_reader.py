"""Fits, fine-tunes and times `reader:novel`. `hybrid_retriever.py` fits its retriever."""

import tempfile
from pathlib import Path

import numpy as np
import typer
from datasets import Dataset, DatasetDict, concatenate_datasets
from measuring import measure, processor
from scipy.optimize import minimize
from scipy.special import log_softmax
from who_ranker import development_questions

import gutenberg_qa
from harness import run_training
from harness.settings import Settings
from harness.systems import find_system
from harness.systems.novel_reader import MOST_TOKENS, RECIPE, Candidates, NovelReader
from harness.tasks.rows import open_rows
from qa_corpus.retrieval.learned import Learned

app = typer.Typer(add_completion=False)

_TIMED_WORDS = 100_000


@app.command()
def characters(literaryqa: Path, classics: Path, dtype: str = "auto") -> None:
    """Print the model's weight beside the character ranker, fitted on the ranker's own questions."""
    asked = sorted(development_questions(literaryqa, classics), key=lambda each: each.book)
    settings = Settings.from_flags(dtype=dtype, max_length=MOST_TOKENS)
    reader = NovelReader(find_system(RECIPE.model, settings).setup(settings).load(), Learned(), RECIPE)
    rows = []
    for each in asked:
        cast = Candidates.of(each.question)
        # Where the answer is not among the candidates, no weight can help.
        if each.label in cast.best:
            [read] = reader.answer([cast.question])
            rows.append(
                (np.stack([cast.ranking[cast.best], read.scores], axis=1), cast.best.tolist().index(each.label))
            )
    weights = minimize(
        lambda own: -np.mean([log_softmax(parts @ own)[label] for parts, label in rows]),
        [0.5, 0.5],
        bounds=[(0, 5)] * 2,
    ).x
    for name, own in {"ranker": [1, 0], "model": [0, 1], "sum": weights}.items():
        right = sum(np.argmax(parts @ own) == label for parts, label in rows)
        print(f"{name}: P@1 {right / len(asked):.3f} on {len(asked)} questions")
    print(f"character_weight: {weights[1] / weights[0]:.3f}")


@app.command()
def tune(out: Path, editions: int = 4) -> None:
    """Train an adapter for the reader's model, on the evidence of the questions that need one passage."""
    # A question has one id in every edition, and a dataset's rows each need their own.
    train = concatenate_datasets([_one_passage_questions("train", edition) for edition in range(editions)])
    train = train.map(lambda row: {"id": f"{row['id']}{row['edition']}"})
    data = DatasetDict(train=train, validation=_one_passage_questions("validation", 0))
    record = run_training(RECIPE.model, data=data, out=out, lora=16, epochs=1, max_length=512, learning_rate=3e-4)
    print(f"{record['n_train']} examples, validation accuracy {record['accuracy_mean']:.3f}")


def _one_passage_questions(split: str, edition: int) -> Dataset:
    rows = gutenberg_qa.load("gutenberg_evidence", sources="novels", split=split, edition=edition)
    return rows.filter(lambda row: row["kind"] in ("detail", "inference"))


@app.command()
def speed(novels: str, dtype: str = "auto") -> None:
    """One whole command, for the questions on the training work that is nearest to 100,000 words."""
    book = min(open_rows(novels, "gutenberg", "train").rows, key=lambda each: abs(each["book_words"] - _TIMED_WORDS))
    flags = ["--split", "train", "--where", f"work_id={book['work_id']}", "--dtype", dtype]
    with tempfile.TemporaryDirectory() as out:
        cost = measure("evaluate", "reader:novel", "--data", novels, "--config", "gutenberg", *flags, "--out", out)
    print(f"{processor()}: {book['title']}, {book['book_words']:,} words, {len(book['questions'])} questions, {cost}")


if __name__ == "__main__":
    app()
