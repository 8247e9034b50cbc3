"""The `classics` source: real quizzes on 53 books, from pinned downloads.
The `novels` source: the quizzes that ship with the package, on books from pinned downloads.
The files that Mann (2020) published, checked against their git hashes and cached.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from qa_corpus.books.files import normalise_line_ends
from qa_corpus.ids import question_id
from qa_corpus.quizzes.packing import shipped_quizzes, story_of, unpacked
from qa_corpus.records import Book, Drops, Question, Quiz, Source, SourceInfo
from qa_corpus.sources import read_source
from qa_corpus.sources.classics import DOCUMENTS_FILE, QUIZ_FILE, PinnedEdition, pinned_editions, section_names
from qa_corpus.sources.quiz_files import quiz_of
from qa_corpus.support.formatting import progress_bar
from qa_corpus.support.storage import hash_file, hash_value
from scraping.downloads import Host, PinnedFile, fetch_pinned, github
from scraping.gutenberg import copy_of_file

_QUIZ_FOLDER = "ahathaway821/w266-gutenberg-quiz/c64de819edee8a5b6735121bbf0901e1afa7b7dd/library/scraping"
_QUIZZES = [
    PinnedFile(f"{_QUIZ_FOLDER}/{QUIZ_FILE}", "e107d1728412830fefcdeffc1749fbc44d234059", 1_518_777),
    PinnedFile(f"{_QUIZ_FOLDER}/{DOCUMENTS_FILE}", "1934f270d2ad312d751f7f34c4152134e27da261", 8_581),
]


_ADDRESS = "https://raw.githubusercontent.com/ymann/sparknotesqa/da9a9abc82799766727e042ee64838d17e630887/data"
_HOST = Host("thesis", _ADDRESS, "SPARKNOTES_QA_THESIS_URL")
_SUMMARIES, _BOOKS = "sparknotes_dataset.json.gz", "gutenberg_dataset.json.gz"
_GIT_HASHES = {
    _SUMMARIES: "628563ba12e46a46904087ec785896293f853ba5",
    _BOOKS: "0c3e387bb08d7076be74f4abaa6d5105f6dd39c9",
}


def fetch_classics(with_books: bool) -> list[Path]:
    """The quiz file, its table of works, and then the books in the order of their editions."""
    return fetch_pinned(github("classics"), _QUIZZES + (_book_files() if with_books else []))


def read_classics(with_books: bool) -> Source:
    editions, sections = pinned_editions(), section_names()
    quiz_path, _, *book_paths = fetch_classics(with_books)
    pairs = list(zip(editions, book_paths, strict=False))
    books = {each.title: _book(each, path) for each, path in progress_bar(pairs, "Reading books", unit="book", delay=2)}
    published = read_source(quiz_path)
    # The quiz file's own choice of books gives way to the pinned editions.
    quizzes = [replace(quiz, pin=None, book=books.get(quiz.title)) for quiz in published.quizzes]
    info = SourceInfo("classics", hash_value([[file.git_hash for file in _QUIZZES + _book_files()], sections]))
    return Source(info, [part for quiz in quizzes for part in _by_section(quiz, sections)], published.drops)


def _book_files() -> list[PinnedFile]:
    return [PinnedFile(each.path, each.git_hash, each.size) for each in pinned_editions()]


def _book(edition: PinnedEdition, path: Path) -> Book:
    copy = copy_of_file(path)
    return Book((edition.gutenberg_id,), copy.text, copy.sha256, "source", edition.form, edition.flaws)


def _by_section(quiz: Quiz, sections: dict[str, str]) -> Iterator[Quiz]:
    work_id, grouped = quiz.work_id, defaultdict[str, list[Question]](list)
    for question in quiz.questions:
        grouped[sections.get(question_id(work_id, question.text, question.particulars), "")].append(question)
    return (replace(quiz, section=name, questions=tuple(questions)) for name, questions in grouped.items())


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


def thesis_files(with_books: bool) -> list[Path]:
    files = [PinnedFile(name, git_hash) for name, git_hash in _GIT_HASHES.items() if with_books or name != _BOOKS]
    return fetch_pinned(_HOST, files)
