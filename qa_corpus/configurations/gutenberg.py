"""`gutenberg`: a row for each book, with its text, its chapters and all its questions."""

from collections.abc import Iterator
from functools import lru_cache

import datasets

from qa_corpus.books.alignment import Alignment, layout_of
from qa_corpus.building.configuration import (
    NUMBER,
    NUMBERS,
    QUESTION_COLUMNS,
    TEXT,
    Configuration,
    Row,
    question_columns,
    questions_of,
    work_columns,
)
from qa_corpus.english.text import WORD
from qa_corpus.records import Book, Question, Work

BOOK_COLUMNS = {"gutenberg_id": NUMBER, "gutenberg_ids": NUMBERS, "form": TEXT, "book_words": NUMBER, "flaws": TEXT}
ALIGNMENT_COLUMNS = {"section_start": NUMBER, "section_end": NUMBER, "alignment_method": TEXT}
ALIGNMENT_COLUMNS |= {"alignment_confidence": datasets.Value("float64")}
_WORK_COLUMNS = dict.fromkeys(["work_id", "title", "author"], TEXT)
NESTED_COLUMNS = {name: kind for name, kind in QUESTION_COLUMNS.items() if name not in _WORK_COLUMNS}
NESTED_COLUMNS |= ALIGNMENT_COLUMNS
_CHAPTER = {"heading": TEXT, "start": NUMBER, "end": NUMBER}


class WholeBook(Configuration):
    needs_books = True
    remedy = "It needs the works' books: give --books DIR or --mirror URL."
    columns = {"id": TEXT} | _WORK_COLUMNS | BOOK_COLUMNS
    columns |= {"text": TEXT, "chapters": datasets.List(_CHAPTER), "questions": datasets.List(NESTED_COLUMNS)}

    def rows(self, work: Work, split: str) -> Iterator[Row]:
        layout = self.cached(layout_of, work)
        questions = [
            question_columns(work, section, question)
            | self.answer_columns(question)
            | alignment_columns(layout.alignment_of(section))
            for section, question in questions_of(work)
        ]
        chapters = [{"heading": each.heading, "start": each.start, "end": each.end} for each in layout.chapters]
        row = {"id": work.id, "text": layout.book.text, "chapters": chapters, "questions": questions}
        yield row | work_columns(work) | book_columns(layout.book)

    def answer_columns(self, question: Question) -> Row:
        return {"label": question.label}


def book_columns(book: Book) -> Row:
    ids = {"gutenberg_id": next(iter(book.gutenberg_ids), None), "gutenberg_ids": book.gutenberg_ids}
    return ids | {"form": book.form, "book_words": _count_words(book.text), "flaws": book.flaws}


@lru_cache(1)
def _count_words(text: str) -> int:
    return sum(1 for _ in WORD.finditer(text))


def alignment_columns(found: Alignment | None) -> Row:
    values = [found.start, found.end, found.method, found.confidence] if found else [None] * len(ALIGNMENT_COLUMNS)
    return dict(zip(ALIGNMENT_COLUMNS, values, strict=True))
