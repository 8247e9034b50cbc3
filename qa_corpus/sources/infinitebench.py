"""InfiniteBench's En.MC and En.QA (Zhang et al. 2024). Each row repeats a whole novel, which has no title."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from qa_corpus.records import Place, Question
from qa_corpus.sources import passages
from qa_corpus.sources.source_file import SourceFile


class _Row(passages.Shape):
    context: str
    input: str
    options: list[str] | None = None
    answer: list[str] | str | None = None


class InfiniteBench(passages.Reader):
    def recognises(self, file: SourceFile) -> bool:
        keys = file.first_record.keys()
        return keys >= {"context", "input"} and bool(keys & {"answer", "options"})

    def read(self, file: SourceFile) -> Iterator[passages.Passage]:
        book_of = cache(passages.book_of)
        for value, place in file.records:
            row = passages.validated(_Row, value, place)
            question = replace(_question(row, place), extra=passages.other_columns(value, *_Row.model_fields))
            yield passages.on_untitled_book(book_of(row.context), question)


def _question(row: _Row, place: Place) -> Question:
    answers = [row.answer] if isinstance(row.answer, str) else row.answer or []
    if not row.options:
        return passages.open_question(row.input, answers, place)
    label = passages.option_named(answers[0], row.options) if any(answers) else passages.WITHHELD
    return passages.keyed_question(row.input, row.options, label, place)
