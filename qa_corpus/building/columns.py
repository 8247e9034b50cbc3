"""The columns that most configurations share, and their values."""

from typing import Any

import datasets

from qa_corpus.english.spans import Span, texts_of
from qa_corpus.records import Question, Section, Work
from qa_corpus.retrieval.book_text import GAP, BookText
from qa_corpus.retrieval.selection import context_of

Row = dict[str, Any]

# Where a row holds its source's other columns, until the builder gives them their places.
EXTRA = "source columns"
TEXT, NUMBER, FLAG = map(datasets.Value, ["string", "int64", "bool"])
TEXTS, NUMBERS = datasets.List(TEXT), datasets.List(NUMBER)
QUESTION_COLUMNS = dict.fromkeys(["id", "work_id", "title", "author", "section", "question"], TEXT)
QUESTION_COLUMNS |= {"options": TEXTS, "label": NUMBER, "model_written": FLAG}
REVIEW_COLUMNS = dict.fromkeys(["about", "flag", "erratum"], TEXT)
QUESTION_COLUMNS |= REVIEW_COLUMNS | {"source_question": TEXT, "source_options": TEXTS, "source_label": NUMBER}
CHOICE_COLUMNS = {"options", "label", "source_options", "source_label"}
_OFFSETS = datasets.List(NUMBERS)
QUIZ_FILE_COLUMNS = {"kind": TEXT, "edition": NUMBER, "evidence": _OFFSETS, "decoys": _OFFSETS}
"""Only a configuration that holds questions from quiz files has these."""
SPANS = datasets.List({"start": NUMBER, "end": NUMBER})
CONTEXT_COLUMNS = {"context": TEXT, "context_spans": SPANS, "context_query": TEXT}


def work_columns(work: Work) -> Row:
    return {"work_id": work.id, "title": work.title, "author": work.author}


def question_columns(work: Work, section: Section, question: Question) -> Row:
    row = work_columns(work) | {"id": work.id_of(question), "section": section.name, "question": question.text}
    row |= {"options": question.options, "label": question.label, "model_written": question.model_written}
    row |= {"about": question.about, "flag": question.flag, "erratum": question.erratum}
    row |= {name: getattr(question, name) for name in QUIZ_FILE_COLUMNS}
    source = question.original or question
    originals = {"question": source.text, "options": source.options, "label": source.label}
    row |= {f"source_{name}": value if value != row[name] else None for name, value in originals.items()}
    return row | {EXTRA: question.extra}


def context_columns(text: str, spans: list[Span], query: str = "") -> Row:
    offsets = [{"start": start, "end": end} for start, end in spans]
    return {"context": context_of(text, spans), "context_spans": offsets, "context_query": query}


def excerpt_of(text: str, spans: list[Span]) -> Row:
    """The context columns for stretches of a book, word for word, with a mark at each gap."""
    return context_columns(text, spans) | {"context": GAP.join(texts_of(text, spans))}


def with_question_columns(columns: Row, added: Row) -> Row:
    """Where a row holds a list of questions, the columns go on each of those."""
    if "questions" in columns:
        return columns | {"questions": datasets.List(columns["questions"].feature | added)}
    return columns | added


def passage_columns(book: BookText, spans: list[Span], query: str = "") -> Row:
    return context_columns(book.text, spans, query) | {"context": book.context(spans)}
