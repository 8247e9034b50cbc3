"""From the sources that a user names to one corpus."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from qa_corpus.books.cleaning import clean_book
from qa_corpus.linking.pairings import settle_pairings
from qa_corpus.merging import merge
from qa_corpus.records import Corpus, Source
from qa_corpus.sources import read_source
from qa_corpus.support.registry import load_part
from scraping import NAMED_SOURCES
from scraping.library import BookSources, Library, link_books
from scraping.pages.source import holds_pages, read_pages

SourceNames = str | Path | Iterable[str | Path]


def gather_corpus(
    names: SourceNames, books: BookSources | None = None, columns: Mapping[str, str] | None = None
) -> Corpus:
    """With `books=None`, no book is looked for."""
    library = None if books is None else Library(books)
    listed = [names] if isinstance(names, str | Path) else names
    sources, carried = settle_pairings(_read_all(listed, books is not None, columns or {}))
    corpus = merge(sources)
    if library is not None and (library.is_given or carried or any(work.book for work in corpus.works)):
        link_books(corpus, library, carried)
    return corpus


def _read_all(names: Iterable[str | Path], with_books: bool, columns: Mapping[str, str]) -> list[Source]:
    """Saved pages are read together, in the place of the first: a quiz may be in one file, its section in another."""
    sources, page_paths, place = list[Source](), list[Path](), 0
    for name in names:
        if isinstance(name, str) and name in NAMED_SOURCES:
            sources += load_part("source", name, NAMED_SOURCES, "scraping")(with_books)
        elif holds_pages(path := Path(name).expanduser()):
            place = place if page_paths else len(sources)
            page_paths.append(path)
        else:
            source = read_source(path, columns)
            sources.append(_with_clean_books(source) if "book" in columns else source)
    sources[place:place] = read_pages(page_paths) if page_paths else []
    return sources


def _with_clean_books(source: Source) -> Source:
    cleaned = cache(lambda book: replace(book, text=clean_book(book.text, source.info.name)))
    return replace(source, quizzes=[replace(quiz, book=quiz.book and cleaned(quiz.book)) for quiz in source.quizzes])
