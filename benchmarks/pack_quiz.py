"""Turns a quiz of `novels` into an ordinary quiz file that can be read and mended, and packs that file again.

    python benchmarks/pack_quiz.py unpack 37190 quiz.json
    python benchmarks/pack_quiz.py pack quiz.json

After a change, raise the version in qa_corpus/novels/release.json and run benchmarks/fingerprints.py.
"""

import json
from pathlib import Path
from typing import Any

import typer

from qa_corpus.books.files import MarkedText
from qa_corpus.quizzes import packing
from qa_corpus.quizzes.editions import draw_edition
from qa_corpus.sources.quiz_files import quiz_of
from qa_corpus.support.storage import write_atomically
from scraping.named_sources import fetch_novels, file_text

app = typer.Typer(help=__doc__)


@app.command()
def unpack(gutenberg_id: int, out: Path) -> None:
    """OUT holds the author's sentences, so keep it out of the repository."""
    quiz = json.loads(_shipped(gutenberg_id).read_bytes())
    write_atomically(out, json.dumps(packing.unpacked(quiz, _text_of(quiz)), indent=1, ensure_ascii=False))


@app.command()
def pack(path: Path) -> None:
    quiz = json.loads(path.read_bytes())
    text, questions = _text_of(quiz), quiz_of(quiz, path.name).questions
    # It refuses a quiz that no build would take.
    draw_edition(MarkedText(packing.story_of(quiz["story"], text)), questions, [each.text for each in questions], 0)
    packed = packing.packed(quiz, text)
    if packing.unpacked(packed, text) != quiz:
        raise SystemExit(f"{path} does not come back as it was. Look for doubled spaces in its edits and quotes.")
    write_atomically(_shipped(quiz["gutenberg_id"]), _readable(packed))


def _shipped(gutenberg_id: int) -> Path:
    return packing.NOVELS / "quizzes" / f"{gutenberg_id}.json"


def _text_of(quiz: dict[str, Any]) -> str:
    return file_text(quiz, *fetch_novels([quiz]))


def _readable(packed: dict[str, Any]) -> str:
    """A line for each field and each edit, so that a correction makes a small diff."""

    def line(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)

    def question(entry: dict[str, Any]) -> str:
        edits = ",\n    ".join(map(line, entry["edits"]))
        fields = [
            f'"{name}": ' + (f"[\n    {edits}]" if name == "edits" else line(value)) for name, value in entry.items()
        ]
        return "  {" + ",\n   ".join(fields) + "}"

    head = "".join(f'"{name}": {line(value)},\n ' for name, value in packed.items() if name != "questions")
    return "{" + head + '"questions": [\n' + ",\n".join(map(question, packed["questions"])) + "\n ]}\n"


if __name__ == "__main__":
    app()
