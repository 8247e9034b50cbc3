"""Saved pages as sources. Nothing here uses the network.

The pages may be in a crawl's folder, in a WARC file, or in the files that wget or a browser left.
"""

import email
import gzip
import io
import os
import pickle
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from io import BufferedIOBase
from pathlib import Path
from typing import Any

from warcio.archiveiterator import WARCIterator
from warcio.exceptions import ArchiveLoadFailed

from qa_corpus.records import Drops, Place, Source, SourceInfo
from qa_corpus.sources.files import read_bytes
from qa_corpus.sources.source_file import SUFFIXES, suffix_of
from qa_corpus.support.errors import InputError
from qa_corpus.support.formatting import progress_bar
from qa_corpus.support.storage import hash_bytes, hash_values
from scraping.pages import crawl_folder
from scraping.pages.addresses import Address, address_of, capture_time
from scraping.pages.crawl_folder import LOG_NAME, NOTE_NAME, CrawlFolder, PageError, SavedPage, read_note, time_digits
from scraping.pages.guides import quizzes_of
from scraping.pages.parsing import MAX_PAGE_BYTES, Document, Page, parse_page, stated_address

_NOT_OF_THE_SITE = {crawl_folder.UNKNOWN_LAYOUT, crawl_folder.NOT_HTML, crawl_folder.CUT_SHORT}

MAX_FILES = 1_000_000

_HTML = re.compile(r"\.[rx]?html?(?:$|[?@]|%3F|\.\d+$|\.gz$)|quickquiz_id(?:=|%3D)", re.IGNORECASE)
_MHTML = re.compile(r"\.mht(?:ml)?$", re.IGNORECASE)
_WARC = re.compile(r"\.warc(?:\.gz)?$", re.IGNORECASE)
# wget keeps NAME.orig beside a converted page.
_PASSED_OVER = re.compile(r"^\.|^__MACOSX$|\.orig$")
_SIDE_PAGE = re.compile(r"(?:context|summary|characters?|canalysis|themes|quotes|facts|study|bibliography)(?:/|$)")


def holds_pages(path: Path) -> bool:
    """Another task's folder may have a stray HTML file, so where there are data files too, a page must be a guide's."""
    if path.name in (NOTE_NAME, LOG_NAME, "pages") and read_note(path.parent):
        raise InputError(f"{path} is only a part of a crawl. Name its folder, {path.parent}.")
    if not path.is_dir():
        return path.is_file() and _is_page_file(path)
    files = list(_files_under(path))
    if path in files or not any(map(_is_data, files)):
        return any(map(_holds_page, files))
    outcomes = (_parsed(saved, "") for saved in _saved_in(path, Drops()))
    return any(isinstance(outcome, Page) or outcome not in _NOT_OF_THE_SITE for outcome in outcomes)


def read_pages(paths: Sequence[Path]) -> list[Source]:
    """A source for each path. A section may run over two paths, so they are read as one: the first has the quizzes."""
    pages, drops = list[Page](), Drops()
    infos = [_read(path, pages, drops) for path in paths]
    quizzes = quizzes_of(pages, drops)
    if not quizzes:
        raise InputError(_nothing_found(paths, drops))
    return [Source(infos[0], quizzes, drops), *(Source(info, [], Drops()) for info in infos[1:])]


def _read(path: Path, pages: list[Page], drops: Drops) -> SourceInfo:
    source, hashes = _name_of(path), []
    # Text that is kept between one tree and the next fragments the heap, and slows each parse more than the last.
    packed, count = io.BytesIO(), 0
    found = _saved_in(path, drops)
    for saved in progress_bar(found, desc=f"Reading {source}", unit=" pages", delay=2, mininterval=1, leave=False):
        hashes.append((saved.name, hash_bytes(saved.data)))
        outcome = _parsed(saved, source)
        if isinstance(outcome, Page):
            pickle.dump(outcome, packed)
            count += 1
        else:
            drops.add("page", outcome, Place(source, saved.name))
    packed.seek(0)
    pages.extend(pickle.load(packed) for _ in range(count))
    return SourceInfo(source, hash_values(hashes))


def _name_of(path: Path) -> str:
    return path.name if path.name not in ("", "..") else path.resolve().name


def _saved_in(path: Path, drops: Drops) -> Iterator[SavedPage]:
    if not path.is_dir():
        yield from _saved_pages(path, path.name)
        return
    for file in _files_under(path):
        name = file.relative_to(path).as_posix()
        if _holds_page(file):
            yield from _saved_pages(file, name)
        elif _is_data(file):
            drops.add("file", "not a saved page", Place(_name_of(path), name))


def _holds_page(path: Path) -> bool:
    return _is_page_file(path) or path.is_dir()


def _is_data(path: Path) -> bool:
    return suffix_of(path) in SUFFIXES and path.name != "robots.txt"


def _parsed(saved: SavedPage, source: str) -> Page | str:
    """The page, or the name of its problem."""
    if saved.problem:
        return saved.problem
    try:
        document = Document(saved.data)
        page = parse_page(document, saved.address or stated_address(document), Place(source, saved.name))
    except PageError as error:
        return error.reason
    return replace(page, time=saved.time)


def _nothing_found(paths: Sequence[Path], drops: Drops) -> str:
    named = [drop for drop in drops.items if drop.kind != "paragraph"]
    example_of = {drop.reason: drop.place.position for drop in reversed(named)}
    causes = [
        f" Left out: {reason} ({sum(drop.reason == reason for drop in named):,}, such as {example!r})."
        for reason, example in sorted(example_of.items())
    ]
    where = f"{paths[0]} and {len(paths) - 1:,} more" if len(paths) > 1 else str(paths[0])
    return (
        f"{where}: no page holds a section's summary or a quiz.{''.join(causes)} "
        "Save the guide's section and quiz pages, as a browser shows them."
    )


def _is_page_file(path: Path) -> bool:
    if any(pattern.search(path.name) for pattern in (_HTML, _MHTML, _WARC)):
        return True
    return not path.suffix and _address_of_file(path) is not None


def _files_under(root: Path) -> Iterator[Path]:
    """In a fixed order. A crawl's folder counts as one file."""
    count = 0
    for parent, folders, names in os.walk(root):
        count += len(names)
        if count > MAX_FILES:
            raise InputError(f"{root} is past the limit of {MAX_FILES:,} files. Name smaller folders.")
        if _is_crawl(Path(parent), names):
            folders.clear()
            yield Path(parent)
        else:
            # A browser keeps the frames and images of NAME.html in NAME_files.
            attached = {f"{name.rpartition('.')[0]}_files" for name in names}
            folders[:] = sorted(name for name in folders if not (_PASSED_OVER.search(name) or name in attached))
            paths = (Path(parent, name) for name in sorted(names) if not _PASSED_OVER.search(name))
            yield from filter(Path.is_file, paths)


def _is_crawl(folder: Path, names: list[str]) -> bool:
    if NOTE_NAME in names and read_note(folder):
        return True
    if LOG_NAME in names and (folder / "pages").is_dir():
        raise InputError(f"{folder / NOTE_NAME} is missing or damaged. Run the crawl again: it keeps the pages it has.")
    return False


def _saved_pages(path: Path, name: str) -> Iterator[SavedPage]:
    if path.is_dir():
        yield from CrawlFolder(path).saved_pages()
    elif _WARC.search(path.name):
        yield from _warc_pages(path, name)
    else:
        yield _page_of_file(path, name)


def _page_of_file(path: Path, name: str) -> SavedPage:
    is_bundle = bool(_MHTML.search(path.name))
    # A bundle holds the page's images too.
    limit = MAX_PAGE_BYTES * (16 if is_bundle else 1)
    try:
        data = read_bytes(path, limit)
    except InputError:
        return SavedPage(name, problem=crawl_folder.TOO_LARGE if path.stat().st_size > limit else crawl_folder.DAMAGED)
    if is_bundle:
        return _page_of_bundle(data, name)
    return SavedPage(name, _address_of_file(path), data, capture_time(path.absolute().as_posix()))


def _page_of_bundle(data: bytes, name: str) -> SavedPage:
    for part in email.message_from_bytes(data).walk():
        if part.get_content_type() == "text/html" and isinstance(html := part.get_payload(decode=True), bytes):
            url = str(part.get("Content-Location", ""))
            return SavedPage(name, address_of(url), html, capture_time(url))
    return SavedPage(name, problem=crawl_folder.NOT_HTML)


def _address_of_file(path: Path) -> Address | None:
    """A folder of the user's own may be called "drama", so an unfamiliar name below one is no address."""
    address = address_of(os.path.abspath(path).replace(os.sep, "/").replace("#", "%23"))  # noqa: PTH100
    if address is None or address.kind == "other":
        return address if address and _SIDE_PAGE.match(address.name) else None
    is_named_as_guide = not path.suffix or path.name.startswith("index.")
    return address if address.kind != "guide" or is_named_as_guide else None


class _Stream:
    """warcio takes a cut gzip file for a whole one, and refuses one that was gzipped in one piece. So we unzip."""

    def __init__(self, file: BufferedIOBase) -> None:
        self._file = file
        self.is_damaged = False

    def read(self, size: int) -> bytes:
        try:
            return b"" if self.is_damaged else self._file.read1(size)
        except (EOFError, gzip.BadGzipFile, zlib.error):
            self.is_damaged = True
            return b""


def _warc_pages(path: Path, name: str) -> Iterator[SavedPage]:
    """A crawler that was killed leaves a cut file. The records before the cut are good."""
    count = 0
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        stream = _Stream(file)
        try:
            for record in WARCIterator(stream):
                count += 1
                if _is_page(record):
                    yield _page(record)
                stream.is_damaged |= _is_incomplete(record)
        # warcio meets a record that was cut before its address with an AttributeError.
        except (ArchiveLoadFailed, AttributeError):
            stream.is_damaged = True
    if not count:
        raise InputError(f"{path} is not a WARC file. Download it again, or check that .gz is rightly in its name.")
    if stream.is_damaged:
        yield SavedPage(f"{name}, from record {count} on", problem=crawl_folder.DAMAGED)


def _is_page(record: Any) -> bool:
    """A revisit record only repeats an earlier one, and a redirect's target has a record of its own."""
    if record.rec_type == "resource":
        return "html" in (record.content_type or "")
    if record.rec_type != "response" or not record.http_headers or _status(record) in range(300, 400):
        return False
    url = record.rec_headers.get_header("WARC-Target-URI", "")
    return "html" in record.http_headers.get_header("Content-Type", "html").lower() and not url.endswith("/robots.txt")


def _status(record: Any) -> int:
    code = record.http_headers.get_statuscode() if record.http_headers else "200"
    return int(code) if code.isdecimal() else 0


def _page(record: Any) -> SavedPage:
    header = record.rec_headers.get_header
    url = header("WARC-Target-URI", "")
    if _status(record) != 200:
        return SavedPage(url, problem=crawl_folder.problem_of_status(_status(record)))
    data = record.content_stream().read(MAX_PAGE_BYTES + 1)
    if header("WARC-Truncated") or _is_incomplete(record):
        return SavedPage(url, problem=crawl_folder.CUT_SHORT)
    return SavedPage(url, address_of(url), data, capture_time(url) or time_digits(header("WARC-Date", "")))


def _is_incomplete(record: Any) -> bool:
    while record.raw_stream.read(2**16):
        pass
    return record.length is None or record.raw_stream.limit > 0
