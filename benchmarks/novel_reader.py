"""Fits the one weight of `reader:novel`, and times the reader. `hybrid_retriever.py` fits its retriever."""

import tempfile
from pathlib import Path

import numpy as np
import typer
from measuring import measure, processor
from scipy.optimize import minimize
from scipy.special import log_softmax
from who_ranker import development_questions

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
def speed(novels: str, dtype: str = "auto") -> None:
    """One whole command, for the questions on the training work that is nearest to 100,000 words."""
    book = min(open_rows(novels, "gutenberg", "train").rows, key=lambda each: abs(each["book_words"] - _TIMED_WORDS))
    flags = ["--split", "train", "--where", f"work_id={book['work_id']}", "--dtype", dtype]
    with tempfile.TemporaryDirectory() as out:
        cost = measure("evaluate", "reader:novel", "--data", novels, "--config", "gutenberg", *flags, "--out", out)
    print(f"{processor()}: {book['title']}, {book['book_words']:,} words, {len(book['questions'])} questions, {cost}")


if __name__ == "__main__":
    app()
