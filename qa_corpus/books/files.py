"""A book's file as raw text, within the stated limit, and a text with the headings that its file marks."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from qa_corpus.english.text import Span
from qa_corpus.sources.files import decode, read_text
from qa_corpus.support.errors import InputError

MAX_BOOK_BYTES = 64 * 2**20

_WEB_PAGE = re.compile(r"\s*<(?:!--|(?:!doctype|\?xml|html|head|body|title|meta|script|div|h1|p)\b)", re.IGNORECASE)
_DOCUMENT_SIGNATURES = ("%PDF-", "{\\rtf")

# A heading's offset, depth and text.
Mark = tuple[int, int, str]


def read_book_file(path: Path) -> str:
    return _plain_text(read_text(path, MAX_BOOK_BYTES), str(path))


def decode_book(data: bytes, name: str) -> str:
    if len(data) > MAX_BOOK_BYTES:
        raise InputError(
            f"{name} is past the size limit of {MAX_BOOK_BYTES // 2**20} MiB. Split it into smaller files."
        )
    return _plain_text(decode(data, name), name)


def normalise_line_ends(text: str) -> str:
    """A file that was converted for Windows twice has two carriage returns to a line."""
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _plain_text(text: str, name: str) -> str:
    if _WEB_PAGE.match(text):
        raise InputError(
            f"{name} is a web page, not a plain-text book. Download the book's plain-text file again, "
            "or end the name of a book in HTML in .html."
        )
    if text.startswith(_DOCUMENT_SIGNATURES):
        raise InputError(f"{name} is a PDF or RTF document. Save it again as UTF-8 text.")
    return unicodedata.normalize("NFC", normalise_line_ends(text))


@dataclass(frozen=True, slots=True)
class MarkedText:
    """`headings` are in the order of their offsets."""

    text: str
    headings: tuple[Mark, ...] = ()
    contents: str = ""
    """The contents lists that were cut from the text, which are evidence of its chapters."""

    def keeping(self, spans: Iterable[Span]) -> "MarkedText":
        """The spans' texts, one after another. A heading that starts outside them is dropped."""
        return replace(join_marked([self._part(start, end) for start, end in spans], ""), contents=self.contents)

    def _part(self, start: int, end: int) -> "MarkedText":
        inside = tuple((at - start, depth, label) for at, depth, label in self.headings if start <= at < end)
        return MarkedText(self.text[start:end], inside)


def join_marked(parts: Sequence[MarkedText], separator: str) -> MarkedText:
    headings, start = list[Mark](), 0
    for part in parts:
        headings += [(start + at, depth, label) for at, depth, label in part.headings]
        start += len(part.text) + len(separator)
    return MarkedText(separator.join(part.text for part in parts), tuple(headings))
