"""The `novels` source: the quizzes that ship with the package, on books from pinned downloads."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from qa_corpus.books.files import normalise_line_ends
from qa_corpus.quizzes.packing import shipped_quizzes, story_of, unpacked
from qa_corpus.records import Book, Drops, Quiz, Source, SourceInfo
from qa_corpus.sources.quiz_files import quiz_of
from qa_corpus.support.hashing import hash_file, hash_value
from qa_corpus.support.progress import progress_bar
from scraping.pinned import PinnedFile, fetch_pinned, github


def fetch_books(quizzes: list[dict[str, Any]]) -> list[Path]:
    files = [PinnedFile(each["path"], each["git_hash"], each["bytes"]) for each in (quiz["file"] for quiz in quizzes)]
    return fetch_pinned(github("novels"), files)


def file_text(quiz: dict[str, Any], path: Path) -> str:
    """The text that a packed quiz's offsets count in. The encoding is pinned, because a guess could move them."""
    return normalise_line_ends(path.read_bytes().decode(quiz["file"]["encoding"]))


def read_novels() -> Source:
    packed = shipped_quizzes()
    books = list(zip(packed, fetch_books(packed), strict=True))
    quizzes = [_quiz(*each) for each in progress_bar(books, "Reading books", unit="book", delay=2)]
    return Source(SourceInfo("novels", hash_value(packed), "CC-BY-4.0", True, quiz_files=True), quizzes, Drops())


def _quiz(packed: dict[str, Any], path: Path) -> Quiz:
    text = file_text(packed, path)
    book = Book((packed["gutenberg_id"],), story_of(packed["story"], text), hash_file(path), "novels", "novel")
    return replace(quiz_of(unpacked(packed, text), f"novels, {packed['title']}"), pin=None, book=book)
