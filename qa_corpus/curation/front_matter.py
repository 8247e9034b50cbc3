"""Cutting each book down to its author's work."""

from dataclasses import replace

from qa_corpus.books.marked_text import MarkedText
from qa_corpus.books.matter import authors_text
from qa_corpus.records import Book, Change, Corpus

CUT = "cut from a book"


def cut_front_matter(corpus: Corpus) -> None:
    for work in corpus.works:
        if (book := work.book) is None or _is_as_published(book):
            continue
        kept, cuts = authors_text(MarkedText(book.text, book.headings, book.contents), work.title, work.author)
        if cuts:
            work.book = replace(book, text=kept.text, headings=kept.headings, contents=kept.contents)
            corpus.changes += [Change(CUT, cut.reason, work.title, cut.describe()) for cut in cuts]


def _is_as_published(book: Book) -> bool:
    """A text inside another benchmark's file stays whole, so that a score compares with the published ones.

    `novels` pins where each of its stories begins and ends.
    """
    return book.linked_by == "novels" or (book.linked_by == "source" and not book.gutenberg_ids)
