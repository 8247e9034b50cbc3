"""A work's book with its chapters, and the place of each of the work's sections in it."""

from collections.abc import Sequence
from dataclasses import dataclass

from qa_corpus.books.alignment import Alignment, align_sections
from qa_corpus.books.chapters import Chapter
from qa_corpus.books.marked_chapters import chapters_of
from qa_corpus.english.text import Span, overlaps
from qa_corpus.records import Book, Section, Work


@dataclass(frozen=True)
class Layout:
    book: Book
    chapters: list[Chapter]
    alignments: dict[tuple[str, str], Alignment | None]

    def alignment_of(self, section: Section) -> Alignment | None:
        return self.alignments[section.name, section.summary]


def lay_out(work: Work) -> Layout:
    """Only names and summaries place a section: never a question or its answer."""
    assert work.book is not None
    chapters = chapters_of(work.book)
    sections = [(section.name, section.summary) for section in work.sections]
    alignments = align_sections(work.book.text, chapters, sections)
    return Layout(work.book, chapters, dict(zip(sections, alignments, strict=True)))


def headings_over(chapters: Sequence[Chapter], spans: Sequence[Span]) -> list[str]:
    return [each.heading for each in chapters if overlaps((each.start, each.end), spans)]
