"""`gutenberg_chapters`: each question with the chapters that its section covers, or that hold its evidence."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from qa_corpus.books.alignment import Layout, headings_over, layout_of
from qa_corpus.building.configuration import TEXTS, Configuration, Row, excerpt_of, question_columns, questions_of
from qa_corpus.configurations.gutenberg import ALIGNMENT_COLUMNS, BOOK_COLUMNS, alignment_columns, book_columns
from qa_corpus.english.text import Span, overlaps
from qa_corpus.records import Question, Section, Work
from qa_corpus.retrieval.selection import joined


class Chapters(Configuration):
    needs_books = True
    is_oracle = True
    remedy = "It needs books (--books DIR or --mirror URL), and sections with names such as 'Chapters 1-3'."
    columns = Configuration.columns | {"context_chapters": TEXTS} | BOOK_COLUMNS | ALIGNMENT_COLUMNS

    def section_drop_reason(self, work: Work, section: Section) -> str | None:
        reason = super().section_drop_reason(work, section)
        is_placed = not reason and self.cached(layout_of, work).alignment_of(section) is not None
        if reason or is_placed or any(question.evidence for question in section.questions):
            return reason
        return "section not found in the book" if section.name or section.paragraphs else "no section"

    def question_drop_reason(self, work: Work, question: Question) -> str | None:
        return "the book has no chapters" if question.evidence and not self.cached(layout_of, work).chapters else None

    def rows(self, work: Work, split: str) -> Iterator[Row]:
        layout = self.cached(layout_of, work)
        context_of = cache(lambda spans: excerpt_of(layout.book.text, list(spans)))
        for section, question in questions_of(work):
            context = context_of(chapters_for(question, section, layout))
            yield question_columns(work, section, question) | excerpt_columns(layout, section, context)


def chapters_for(question: Question, section: Section, layout: Layout) -> tuple[Span, ...]:
    """Those that hold its evidence, or else those of its section, or else the whole book."""
    text = layout.book.text
    if question.evidence:
        # Text before the first chapter or after the last counts as a chapter of its own.
        edges = sorted({0, len(text), *(edge for each in layout.chapters for edge in (each.start, each.end))})
        return tuple(joined(text, (span for span in pairwise(edges) if overlaps(span, question.evidence))))
    alignment = layout.alignment_of(section)
    return ((alignment.start, alignment.end) if alignment else (0, len(text)),)


def excerpt_columns(layout: Layout, section: Section, context: Row) -> Row:
    spans = [(span["start"], span["end"]) for span in context["context_spans"]]
    row = context | {"context_chapters": headings_over(layout.chapters, spans)}
    return row | book_columns(layout.book) | alignment_columns(layout.alignment_of(section))
