"""The sources that are known by a name and not by a path. Their downloads are pinned by git hash, and cached.

Each reader is told whether the build needs books.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import qa_corpus
from qa_corpus.books.files import normalise_line_ends
from qa_corpus.ids import question_id
from qa_corpus.quizzes.packing import shipped_quizzes, story_of, unpacked
from qa_corpus.records import Book, Drops, Question, Quiz, Source, SourceInfo
from qa_corpus.sources import read_source
from qa_corpus.sources.classics import (
    DOCUMENTS_FILE,
    QUIZ_FILE,
    Classics,
    PinnedEdition,
    pinned_editions,
    section_names,
)
from qa_corpus.sources.quiz_files import quiz_of
from qa_corpus.sources.source_file import SourceFile
from qa_corpus.support.formatting import progress_bar
from qa_corpus.support.storage import hash_bytes, hash_file, hash_value
from scraping.downloads import Host, PinnedFile, fetch_pinned, github
from scraping.gutenberg import copy_of_file

_QUIZ_FOLDER = "ahathaway821/w266-gutenberg-quiz/c64de819edee8a5b6735121bbf0901e1afa7b7dd/library/scraping"
CLASSICS_QUIZZES = [
    PinnedFile(f"{_QUIZ_FOLDER}/{QUIZ_FILE}", "e107d1728412830fefcdeffc1749fbc44d234059", 1_518_777),
    PinnedFile(f"{_QUIZ_FOLDER}/{DOCUMENTS_FILE}", "1934f270d2ad312d751f7f34c4152134e27da261", 8_581),
]

_THESIS_ADDRESS = "https://raw.githubusercontent.com/ymann/sparknotesqa/da9a9abc82799766727e042ee64838d17e630887/data"
_THESIS_HOST = Host("thesis", _THESIS_ADDRESS, "SPARKNOTES_QA_THESIS_URL")
_SUMMARIES, _BOOKS = "sparknotes_dataset.json.gz", "gutenberg_dataset.json.gz"
THESIS_HASHES = {
    _SUMMARIES: "628563ba12e46a46904087ec785896293f853ba5",
    _BOOKS: "0c3e387bb08d7076be74f4abaa6d5105f6dd39c9",
}

SAMPLE_FOLDER = Path(qa_corpus.__file__).with_name("sample")


def read_novels(with_books: bool) -> list[Source]:
    """The quizzes that ship with the package. They hold offsets into their books, so those are always needed."""
    packed = shipped_quizzes()
    books = list(zip(packed, fetch_novels(packed), strict=True))
    quizzes = [_novel_quiz(*each) for each in progress_bar(books, "Reading books", unit="book", delay=2)]
    return [Source(SourceInfo("novels", hash_value(packed), "CC-BY-4.0", True, quiz_files=True), quizzes, Drops())]


def fetch_novels(quizzes: list[dict[str, Any]]) -> list[Path]:
    files = [PinnedFile(each["path"], each["git_hash"], each["bytes"]) for each in (quiz["file"] for quiz in quizzes)]
    return fetch_pinned(github("novels"), files)


def file_text(quiz: dict[str, Any], path: Path) -> str:
    """The text that a packed quiz's offsets count in. The encoding is pinned, because a guess could move them."""
    return normalise_line_ends(path.read_bytes().decode(quiz["file"]["encoding"]))


def _novel_quiz(packed: dict[str, Any], path: Path) -> Quiz:
    text = file_text(packed, path)
    book = Book((packed["gutenberg_id"],), story_of(packed["story"], text), hash_file(path), "novels", "novel")
    return replace(quiz_of(unpacked(packed, text), f"novels, {packed['title']}"), pin=None, book=book)


def read_classics(with_books: bool) -> list[Source]:
    """Real study-guide quizzes on 53 books."""
    editions, sections = pinned_editions(), section_names()
    quiz_path, _, *book_paths = fetch_classics(with_books)
    pairs = list(zip(editions, book_paths, strict=False))
    books = {
        each.title: _classic_book(each, path)
        for each, path in progress_bar(pairs, "Reading books", unit="book", delay=2)
    }
    published = Classics().read(SourceFile(quiz_path, quiz_path))
    # The quiz file's own choice of books gives way to the pinned editions.
    quizzes = [replace(quiz, pin=None, book=books.get(quiz.title)) for quiz in published]
    info = SourceInfo(
        "classics", hash_value([[file.git_hash for file in CLASSICS_QUIZZES + _classic_files()], sections])
    )
    return [Source(info, [part for quiz in quizzes for part in _by_section(quiz, sections)], Drops())]


def fetch_classics(with_books: bool) -> list[Path]:
    """The quiz file, its table of works, and then the books in the order of their editions."""
    return fetch_pinned(github("classics"), CLASSICS_QUIZZES + (_classic_files() if with_books else []))


def _classic_files() -> list[PinnedFile]:
    return [PinnedFile(each.path, each.git_hash, each.size) for each in pinned_editions()]


def _classic_book(edition: PinnedEdition, path: Path) -> Book:
    copy = copy_of_file(path)
    return Book((edition.gutenberg_id,), copy.text, copy.sha256, "source", edition.form, edition.flaws)


def _by_section(quiz: Quiz, sections: dict[str, str]) -> Iterator[Quiz]:
    work_id, grouped = quiz.work_id, defaultdict[str, list[Question]](list)
    for question in quiz.questions:
        grouped[sections.get(question_id(work_id, question.text, question.particulars), "")].append(question)
    return (replace(quiz, section=name, questions=tuple(questions)) for name, questions in grouped.items())


def read_thesis(with_books: bool) -> list[Source]:
    """The files that Mann (2020) published."""
    files = [PinnedFile(name, git_hash) for name, git_hash in THESIS_HASHES.items() if with_books or name != _BOOKS]
    return list(map(read_source, fetch_pinned(_THESIS_HOST, files)))


def read_sample(with_books: bool) -> list[Source]:
    """A model-written demonstration, in the thesis's format and as one quiz file. NAME.txt is the book of NAME.json."""
    parts = {path.stem: read_source(path) for path in sorted(SAMPLE_FOLDER.glob("*.json"))}
    books = {path.stem: _read_story(path) for path in sorted(SAMPLE_FOLDER.glob("*.txt"))}
    infos = [part.info for part in parts.values()]
    sha256 = hash_value([info.sha256 for info in infos] + [book.sha256 for book in books.values()])
    quizzes = [replace(quiz, book=books.get(name)) for name, part in parts.items() for quiz in part.quizzes]
    drops = Drops([drop for part in parts.values() for drop in part.drops.items])
    return [Source(SourceInfo("sample", sha256, infos[0].rights, True), quizzes, drops)]


def _read_story(path: Path) -> Book:
    text = path.read_text(encoding="utf-8").strip()
    return Book((), text, hash_bytes(text.encode()), linked_by="sample", form="story")
