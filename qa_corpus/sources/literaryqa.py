"""LiteraryQA (Bonomo et al. 2025): a line for each book, with its summary and NarrativeQA's questions, cleaned."""

from collections.abc import Iterator
from typing import Any

from qa_corpus.english.text import clean
from qa_corpus.records import Place, Question
from qa_corpus.sources import passages
from qa_corpus.sources.fields import split_name
from qa_corpus.sources.pins import parse_pin
from qa_corpus.sources.source_file import SourceFile

_SECTION = "whole work"


class _Asked(passages.Shape):
    question: str
    answers: list[str]


class _Metadata(passages.Shape):
    author: str | None = None


class _Book(passages.Shape):
    title: str
    qas: list[Any]
    summary: str | None = None
    gutenberg_id: str | None = None
    split: str | None = None
    metadata: _Metadata | None = None


class LiteraryQA(passages.Reader):
    def recognises(self, file: SourceFile) -> bool:
        return file.first_record.keys() >= {"qas", "title"}

    def read(self, file: SourceFile) -> Iterator[passages.Passage]:
        for value, place in file.records:
            book = passages.validated(_Book, value, place)
            questions = [
                _question(each, passages.question_place(place, index + 1)) for index, each in enumerate(book.qas)
            ]
            yield passages.Passage(
                title=clean(book.title),
                author=clean((book.metadata and book.metadata.author) or ""),
                section=_SECTION,
                paragraphs=tuple(filter(None, map(clean, (book.summary or "").splitlines()))),
                questions=tuple(questions),
                place=place,
                split=split_name(book.split or "", place) or file.split,
                pin=parse_pin(book.gutenberg_id or "", place),
            )


def _question(value: Any, place: Place) -> Question:
    asked = passages.validated(_Asked, value, place)
    return passages.open_question(asked.question, asked.answers, place)
