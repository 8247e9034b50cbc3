"""LongBench v2 (Bai et al. 2024): four options on a long text. Some of the texts are novels, and none has a title."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from pydantic import Field

from qa_corpus.sources import passages
from qa_corpus.sources.source_file import SourceFile

_CHOICES = [f"choice_{letter}" for letter in "ABCD"]


class _Row(passages.Shape):
    context: str
    question: str
    a: str = Field(alias="choice_A")
    b: str = Field(alias="choice_B")
    c: str = Field(alias="choice_C")
    d: str = Field(alias="choice_D")
    answer: str | None = None


class LongBench(passages.Reader):
    resembles_question_table = True

    def recognises(self, file: SourceFile) -> bool:
        keys = file.first_record.keys()
        # A question table may have the same options, with a summary as its context.
        return keys >= {"context", "question", *_CHOICES} and bool(keys & {"_id", "domain", "sub_domain"})

    def read(self, file: SourceFile) -> Iterator[passages.Passage]:
        book_of = cache(passages.book_of)
        for value, place in file.records:
            row = passages.validated(_Row, value, place)
            label = passages.letter_label(row.answer, place)
            options = [row.a, row.b, row.c, row.d]
            question = passages.keyed_question(
                row.question, options, passages.WITHHELD if label is None else label, place
            )
            extra = passages.other_columns(value, "context", "question", "answer", *_CHOICES)
            yield passages.on_untitled_book(book_of(row.context), replace(question, extra=extra))
