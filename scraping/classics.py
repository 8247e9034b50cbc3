"""The `classics` source: real quizzes on 53 books, from pinned downloads."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from qa_corpus.ids import question_id
from qa_corpus.records import Book, Question, Quiz, Source, SourceInfo
from qa_corpus.sources import read_source
from qa_corpus.sources.classics import DOCUMENTS_FILE, QUIZ_FILE, PinnedEdition, pinned_editions, section_names
from qa_corpus.support.hashing import hash_value
from qa_corpus.support.progress import progress_bar
from scraping.copies import copy_of_file
from scraping.pinned import PinnedFile, fetch_pinned, github

_QUIZ_FOLDER = "ahathaway821/w266-gutenberg-quiz/c64de819edee8a5b6735121bbf0901e1afa7b7dd/library/scraping"
_QUIZZES = [
    PinnedFile(f"{_QUIZ_FOLDER}/{QUIZ_FILE}", "e107d1728412830fefcdeffc1749fbc44d234059", 1_518_777),
    PinnedFile(f"{_QUIZ_FOLDER}/{DOCUMENTS_FILE}", "1934f270d2ad312d751f7f34c4152134e27da261", 8_581),
]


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
