"""Project Gutenberg's books and its catalogue, from a file or from a mirror.

A mirror is asked by Project Gutenberg's rules for robots: not the main site, and slowly. The catalogue may be its own
pg_catalog.csv, or gutenbergr's metadata table.
"""

import logging
import re
import time
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from qa_corpus.books.cleaning import clean_book
from qa_corpus.books.files import MAX_BOOK_BYTES, Mark, decode_book
from qa_corpus.books.formats import read_book
from qa_corpus.linking.editions import Edition, edition_of, is_english
from qa_corpus.sources.files import read_text
from qa_corpus.sources.pins import parse_pin
from qa_corpus.sources.table_rows import Layout, Row, delimited_rows
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import hash_bytes, hash_file
from scraping.downloads import DownloadCache, DownloadError, download, is_closed_to_robots

logger = logging.getLogger(__name__)

PAUSE_SECONDS = 2.0

_CATALOG_PATHS = ["cache/epub/feeds/pg_catalog.csv.gz", "cache/epub/feeds/pg_catalog.csv"]
_MAX_CATALOG_BYTES = 2**28
_ABSENT = {404, 410}
_REFUSED = {401, 403, 429}
# A reply of 200 fails by being cut short.
_WORTH_RETRYING = {None, 200, 500, 502, 503, 504}

_LAYOUT = Layout(
    synonyms={
        "gutenbergid": ["text", "id"],
        "title": [],
        "author": ["authors"],
        "alias": ["aliases"],
        "language": [],
        "type": [],
        "hastext": [],
        "gutenbergbookshelf": [],
    },
    required="title",
    example="Text#, Type, Title, Language, Authors (as in pg_catalog.csv), or gutenberg_id, title, author, language",
)
_HELPER = re.compile(r"\[(?!(?:dubious )?author\]|pseud)[^\]]*\]\s*$", re.IGNORECASE)
# Later numbers that lack a category are texts too new to have one.
_LAST_RECORDING = 30_000


@dataclass(frozen=True, slots=True)
class Copy:
    """`text` is cleaned; `sha256` is of the bytes before that."""

    edition: Edition
    text: str
    sha256: str
    headings: tuple[Mark, ...] = ()


class MissingBookError(InputError):
    """No copy exists, as opposed to a copy that cannot be used."""


def copy_of_file(path: Path) -> Copy:
    book = read_book(path)
    edition = edition_of(book.raw, path.name, book.header)
    return Copy(edition, book.cleaned.text, hash_file(path), book.cleaned.headings)


def copy_of_bytes(data: bytes, origin: str, file: str) -> Copy:
    raw = decode_book(data, origin)
    return Copy(edition_of(raw, file), clean_book(raw, origin), hash_bytes(data))


class Mirror:
    def __init__(self, url: str) -> None:
        self._url = _checked(url)
        self._cache = DownloadCache("gutenberg")
        self._next_request = 0.0
        self._stopped = False

    def book(self, number: int) -> Copy:
        if path := self._cache.find(str(number)):
            return copy_of_bytes(path.read_bytes(), str(path), path.name)
        url, data = self._first_of(book_paths(number), MAX_BOOK_BYTES)
        copy = copy_of_bytes(data, url, url.rpartition("/")[2])
        self._cache.keep(str(number), copy.edition.file, data)
        return copy

    def catalog(self) -> list[Edition]:
        try:
            path = self._cache.find("catalog") or self._download_catalog()
            return read_catalog(path)
        except InputError as error:
            self._cache.forget("catalog")
            raise InputError(
                f"No catalogue from {self._url}: {error} Try another mirror, or give pg_catalog.csv with --catalog."
            ) from error

    def _download_catalog(self) -> Path:
        _, data = self._first_of(_CATALOG_PATHS, _MAX_CATALOG_BYTES)
        # Some servers send the .gz file as a compressed reply, which arrives unpacked.
        return self._cache.keep("catalog", "pg_catalog.csv" + (".gz" if data.startswith(b"\x1f\x8b") else ""), data)

    def _first_of(self, paths: list[str], max_bytes: int) -> tuple[str, bytes]:
        for url in (f"{self._url}/{path}" for path in paths):
            if (data := self._fetch(url, max_bytes)) is not None:
                return url, data
        raise MissingBookError(f"{self._url} has none of {', '.join(paths)}.")

    def _fetch(self, url: str, max_bytes: int, retries: int = 1) -> bytes | None:
        """None if the mirror lacks the file. A mirror that refuses us or stays silent is not asked again."""
        if self._stopped:
            raise DownloadError(url, "the mirror refused an earlier request or did not reply to it")
        try:
            return self._request(url, max_bytes)
        except DownloadError as error:
            if error.status in _ABSENT:
                return None
            if retries and error.status in _WORTH_RETRYING:
                return self._fetch(url, max_bytes, retries - 1)
            if error.status is None or error.status in _REFUSED:
                self._stopped = True
            raise

    def _request(self, url: str, max_bytes: int) -> bytes:
        time.sleep(max(0.0, self._next_request - time.monotonic()))
        logger.info("Downloading %s", url)
        try:
            return download(url, max_bytes, retry=False)
        finally:
            self._next_request = time.monotonic() + PAUSE_SECONDS


def book_paths(number: int) -> list[str]:
    """The generated collection, then the main one, where 1342 lies in 1/3/4/1342 and 7 in 0/7."""
    folder = "/".join([*(str(number)[:-1] or "0"), str(number)])
    return [f"cache/epub/{number}/pg{number}.txt", *(f"{folder}/{number}{kind}.txt" for kind in ("-0", "-8", ""))]


def _checked(url: str) -> str:
    try:
        is_web_address = urlsplit(url).scheme in ("http", "https") and bool(urlsplit(url).hostname)
    except ValueError:
        is_web_address = False
    if not is_web_address:
        raise InputError(f"--mirror {url} is not an http:// or https:// address. For a folder, use --books.")
    if is_closed_to_robots(url):
        raise InputError(
            f"--mirror {url} is Project Gutenberg's own site, which is for people only and blocks robots. "
            "Choose one from its list of mirrors, or download the books yourself and use --books."
        )
    return url.rstrip("/")


def read_catalog(path: Path) -> list[Edition]:
    """The text editions. gutenbergr has a row for each author of a book."""
    rows = delimited_rows(read_text(path), path, _LAYOUT)
    if not rows or not {"gutenbergid", "author"} <= rows[0].cells.keys():
        raise InputError(f"{path} is not a catalogue. It needs rows under the columns {_LAYOUT.example}.")
    rows_of: dict[int, list[Row]] = defaultdict(list)
    for row in filter(_is_text, rows):
        rows_of[_number(row)].append(row)
    if not rows_of:
        raise InputError(f"{path} lists no text with a title. Check that it is the right file.")
    categorised = sum(map(_has_category, rows)) * 2 > len(rows)
    return [_edition(number, own, categorised) for number, own in rows_of.items()]


def _is_text(row: Row) -> bool:
    kind, has_text = (row.cells.get(name, "").strip().lower() for name in ("type", "hastext"))
    return kind in ("", "text") and has_text not in ("false", "no", "0") and bool(row.cells["title"].strip())


def _number(row: Row) -> int:
    cell = row.cells["gutenbergid"]
    if cell.isdecimal() and len(cell) < 8:
        return int(cell)
    pin = parse_pin(cell, row.place)
    if pin is None or len(pin.gutenberg_ids) != 1:
        raise InputError(f"{row.place}: {cell[:80]!r} is not a book's number. Correct or remove the row.")
    return pin.gutenberg_ids[0]


def _has_category(row: Row) -> bool:
    """gutenbergr has no column for a book's type and says that recordings have text, but only texts have a category."""
    return "Category:" in row.cells.get("gutenbergbookshelf", "")


def _edition(number: int, rows: list[Row], categorised: bool) -> Edition:
    people = [person.strip() for row in rows for person in row.cells["author"].split(";")]
    return Edition(
        gutenberg_id=number,
        title=unicodedata.normalize("NFKC", rows[0].cells["title"]).strip(),
        author="; ".join(dict.fromkeys(person for person in people if person and not _HELPER.search(person))),
        english=any(is_english(row.cells.get("language", "")) for row in rows),
        may_be_audio=categorised and number < _LAST_RECORDING and not _has_category(rows[0]),
        aliases="; ".join(alias for row in rows if (alias := row.cells.get("alias"))).replace("/", ";"),
    )
