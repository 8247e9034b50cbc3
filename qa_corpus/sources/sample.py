"""The bundled sample: a model-written demonstration, in the thesis's format and as one quiz file.

NAME.txt is the book of NAME.json.
"""

from dataclasses import replace
from pathlib import Path

from qa_corpus.records import Book, Drops, Source, SourceInfo
from qa_corpus.sources import read_source
from qa_corpus.support.storage import hash_bytes, hash_value

SAMPLE_FOLDER = Path(__file__).parent.parent / "sample"


def read_sample() -> Source:
    parts = {path.stem: read_source(path) for path in sorted(SAMPLE_FOLDER.glob("*.json"))}
    books = {path.stem: _read_story(path) for path in sorted(SAMPLE_FOLDER.glob("*.txt"))}
    infos = [part.info for part in parts.values()]
    sha256 = hash_value([info.sha256 for info in infos] + [book.sha256 for book in books.values()])
    quizzes = [replace(quiz, book=books.get(name)) for name, part in parts.items() for quiz in part.quizzes]
    drops = Drops([drop for part in parts.values() for drop in part.drops.items])
    return Source(SourceInfo("sample", sha256, infos[0].rights, True), quizzes, drops)


def _read_story(path: Path) -> Book:
    text = path.read_text(encoding="utf-8").strip()
    return Book((), text, hash_bytes(text.encode()), linked_by="sample", form="story")
