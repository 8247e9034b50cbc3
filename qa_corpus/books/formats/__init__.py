"""A book's file of any format (plain text, EPUB or HTML) as its header and its cleaned text."""

from dataclasses import dataclass
from pathlib import Path

from qa_corpus.books.cleaning import clean_marked
from qa_corpus.books.files import MarkedText, read_book_file
from qa_corpus.books.formats.epub import read_epub, read_epub_header
from qa_corpus.books.formats.html import read_html
from qa_corpus.books.headers import Header, read_header
from qa_corpus.support.errors import InputError

MARKUP_READERS = {".epub": read_epub, ".html": read_html, ".htm": read_html, ".xhtml": read_html}


@dataclass(frozen=True, slots=True)
class BookFile:
    header: Header
    raw: str
    cleaned: MarkedText


def read_book(path: Path) -> BookFile:
    """The name's ending decides the format, so an error page that was saved as .txt is still refused."""
    header, raw = MARKUP_READERS.get(path.suffix.lower(), _read_plain)(path)
    if not raw.text.strip():
        raise InputError(f"{path} holds no text, as when its pages are pictures. Use another edition.")
    return BookFile(header, raw.text, clean_marked(raw, str(path)))


def identify_markup(path: Path) -> tuple[Header, str]:
    """The header and the raw text. An EPUB's text is read only if its metadata lacks the title or the author."""
    if path.suffix.lower() == ".epub" and (header := read_epub_header(path)).title and header.author:
        return header, ""
    header, raw = MARKUP_READERS[path.suffix.lower()](path)
    return header, raw.text


def _read_plain(path: Path) -> tuple[Header, MarkedText]:
    raw = read_book_file(path)
    return read_header(raw), MarkedText(raw.lstrip("\ufeff"))
