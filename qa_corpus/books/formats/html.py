"""A book in one HTML or XHTML file."""

import re
from pathlib import Path

from qa_corpus.books.files import MAX_BOOK_BYTES, MarkedText
from qa_corpus.books.formats.markup import Element, Rendering, parse_html, words_of
from qa_corpus.books.formats.notes import remove_notes
from qa_corpus.books.headers import Header, header_from_metadata, merge_headers, read_header, split_at_by
from qa_corpus.sources.files import read_text
from qa_corpus.support.errors import InputError

_SITE_NAME = re.compile(r"^(?:the )?project gutenberg(?:['’]s)?(?: e-?(?:book|text) of)? | \| .*", re.IGNORECASE)
_ERROR = re.compile(
    r"^(?:error\W*)?[45]\d\d\b|\b(?:not found|access denied|just a moment|too many requests|unavailable)\b"
    r"|^(?:forbidden|error)$",
    re.IGNORECASE,
)
_LONGEST_ERROR_PAGE = 3000


def read_html(path: Path) -> tuple[Header, MarkedText]:
    source = read_text(path, MAX_BOOK_BYTES)
    if "</" not in source and "<p" not in source.lower():
        raise InputError(f"{path} holds no HTML. If it is plain text, end its name in .txt.")
    root, rendering = parse_html(source, str(path)), Rendering()
    remove_notes({"": root})
    rendering.add(root)
    text, title = rendering.text, next(map(words_of, root.iter("title")), "")
    if len(text) < _LONGEST_ERROR_PAGE and (_ERROR.search(title) or _ERROR.search(text.partition("\n")[0][:40])):
        raise InputError(f"{path} is a server's error page, not a book. Download the book again.")
    return merge_headers(read_header(text), _header(root, title)), MarkedText(text, tuple(rendering.headings))


def _header(root: Element, page_title: str) -> Header:
    def stated(*names: str) -> list[str]:
        return [meta.get("content", "") for meta in root.iter("meta") if meta.get("name", "").lower() in names]

    authors = stated("dc.creator", "dcterms.creator", "author")
    title, author = split_at_by(_SITE_NAME.sub("", page_title))
    # The "by" of "Won by the Sword" leads to no author.
    if author and (author[0].islower() or (authors and author.split()[-1].strip(".") not in " ".join(authors))):
        title, author = _SITE_NAME.sub("", page_title), ""
    title = next(iter(stated("dc.title", "dcterms.title")), title)
    return header_from_metadata(
        title, authors or [author], stated("dcterms.source", "dc.identifier"), root.get("lang", "")
    )
