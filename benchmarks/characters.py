"""Times the finding of a book's characters, and draws swapped questions to be judged."""

import random
import time
from pathlib import Path

import typer

import sparknotes_qa
from qa_corpus.characters import find_cast
from scraping.gutenberg import copy_of_bytes

app = typer.Typer()


@app.command()
def speed(books: Path) -> None:
    """The longest book in a folder."""
    path = max(books.glob("*.txt"), key=lambda each: each.stat().st_size)
    text = copy_of_bytes(path.read_bytes(), str(path), path.name).text
    started = time.process_time()
    cast = find_cast(text)
    seconds = time.process_time() - started
    print(f"{path.name}: {len(text.split()):,} words, {len(cast)} characters, {seconds:.1f} CPU s")


@app.command()
def swaps(source: Path, draw: int = 100, seed: int = 0) -> None:
    """Random questions with their options, as --swap-names leaves them."""
    splits = sparknotes_qa.load("summary", sources=source, swap_names=True).values()
    rows = [row for split in splits for row in split]
    for number, row in enumerate(random.Random(seed).sample(rows, min(draw, len(rows))), 1):
        print(f"{number}. [{row['title']}] {row['question']} | {' | '.join(row['options'])}")


if __name__ == "__main__":
    app()
