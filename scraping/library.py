"""Giving each work its book, and recording what became of the search.

A `Library` is the folder, catalogue, overrides and mirror that a user gave, as one place to find and fetch books. The
folder may hold a few files, or a whole rsync'd mirror.
"""

import gzip
import logging
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from qa_corpus.books.files import MarkedText, decode_book, join_marked
from qa_corpus.books.formats import MARKUP_READERS, identify_markup
from qa_corpus.ids import normal_title
from qa_corpus.linking.catalog import Catalog, Choice, choose
from qa_corpus.linking.editions import Edition, edition_of, pins_of
from qa_corpus.linking.pairings import CarriedBook
from qa_corpus.records import Book, Corpus, Drops, Link, Pin, Place, Work
from qa_corpus.sources.pins import read_overrides
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import hash_value
from scraping.downloads import DownloadError
from scraping.gutenberg import Copy, Mirror, MissingBookError, copy_of_bytes, copy_of_file, read_catalog

logger = logging.getLogger(__name__)

_VOLUME_BREAK = "\n\n\n"
# A source can ask for hundreds of books, and a line for each would bury every other warning.
_MISSING_BOOKS_NAMED = 5
_FAILURES: dict[type[InputError], str] = {MissingBookError: "missing", DownloadError: "not downloaded"}

_TEXT_ENDING = r"\.txt(?:\.utf-?8)?(?:\.gz)?"
_BOOK_FILE = re.compile(rf"([^.].*)(?:{_TEXT_ENDING}|{'|'.join(map(re.escape, MARKUP_READERS))})", re.IGNORECASE)
_NUMBERED = re.compile(r"(?:pg)?(\d{1,7})(?:-[08h]|-images(?:-3)?)?", re.IGNORECASE)
_HEADER_BYTES = 2**15


@dataclass(frozen=True, kw_only=True)
class BookSources:
    """With nothing set, only the books that sources carry themselves are used."""

    books: str | Path | None = None
    catalog: str | Path | None = None
    links: str | Path | None = None
    mirror: str | Path | None = None


class BookFolder:
    """Files are known by their path within the folder. A header is read only when a name is not enough."""

    def __init__(self, root: Path, paths: list[Path]) -> None:
        self.root = root
        self.unreadable: dict[str, InputError] = {}
        self._described: dict[str, Edition] = {}
        self._by_number: dict[int | None, list[str]] = defaultdict(list)
        self._by_title: dict[str, list[str]] = defaultdict(list)
        for path in sorted(paths, key=_preference):
            self._by_number[_number(path.name)].append(path.relative_to(root).as_posix())
            self._by_title[_title_key(_stem(path.name))].append(path.relative_to(root).as_posix())

    def has(self, number: int | None) -> bool:
        return number is not None and number in self._by_number

    def files_of(self, number: int) -> list[str]:
        unnumbered = self._by_number.get(None, [])
        return self._by_number.get(number) or [
            file for file in unnumbered if self._describe(file).gutenberg_id == number
        ]

    def editions(self, besides: Container[int | None]) -> list[Edition]:
        files = (file for number, own in self._by_number.items() if number not in besides for file in own)
        return [edition for edition in map(self._describe, files) if edition.title]

    def named_after(self, title: str) -> list[Edition]:
        """Here "1984.txt" is a title, so only a header gives a number."""
        return [self._read_header(file) for file in self._by_title.get(_title_key(title), [])]

    def _describe(self, file: str) -> Edition:
        if file not in self._described:
            edition = self._read_header(file)
            number = None if edition.title == _stem(Path(file).name) else _number(Path(file).name)
            self._described[file] = replace(edition, gutenberg_id=number or edition.gutenberg_id)
        return self._described[file]

    def _read_header(self, file: str) -> Edition:
        try:
            path = self.root / file
            if _is_markup(path):
                header, raw = identify_markup(path)
                return edition_of(raw, file, header)
            return edition_of(_opening(path), file)
        except InputError as error:
            self.unreadable[file] = error
            return Edition(None, "", "", file=file)


class Library:
    """Opening one checks what the user gave. The mirror is not asked until a book or the catalogue is needed."""

    def __init__(self, sources: BookSources) -> None:
        self.is_given = sources != BookSources()
        self.has_books = replace(sources, links=None) != BookSources()
        self.overrides = [] if sources.links is None else read_overrides(Path(sources.links).expanduser())
        self._folders = [] if sources.books is None else _open_folders(Path(sources.books).expanduser())
        self._mirror = None if sources.mirror is None else Mirror(str(sources.mirror))
        self._listed = None if sources.catalog is None else read_catalog(Path(sources.catalog).expanduser())
        self._opened: set[str] = set()

    def find(self, title: str, author: str) -> tuple[Choice, str]:
        """The choice, and what made it. A file's name counts where nothing better is in the folder."""
        choice = self._catalog.find(title, author, partial(_is_in, self._folders[:1]))
        for found, linked_by in self._choices(choice, title, author):
            if found.editions:
                return found, linked_by
            choice = replace(choice, candidates=choice.candidates or (() if choice.editions else found.candidates))
        return _with_origin(choice)

    def fetch(self, edition: Edition) -> Copy:
        """The first copy that can be used. If none can, the first one's error."""
        errors: list[InputError] = []
        for read in self._readers(edition):
            try:
                copy = read()
            except InputError as error:
                errors.append(error)
                continue
            for earlier in errors:
                logger.warning("%s Using %s instead.", earlier, copy.edition.file)
            return copy
        raise errors[0] if errors else self._missing(edition)

    def unidentified(self) -> dict[str, InputError]:
        """Files whose header could not be read, and that no work led to."""
        unreadable = {file: error for folder in self._folders for file, error in folder.unreadable.items()}
        return {file: error for file, error in sorted(unreadable.items()) if file not in self._opened}

    def _choices(self, first: Choice, title: str, author: str) -> Iterator[tuple[Choice, str]]:
        """Choices from the folder alone, best first: a plain text by any clue comes before an EPUB or a page."""
        if not self._folders:
            return
        texts, markup = self._folders
        yield from _if_in([texts], first)
        yield from _named_after(texts, title, author)
        yield from _if_in(self._folders, self._catalog.find(title, author, partial(_is_in, self._folders)))
        yield _with_origin(self._markup_catalog.find(title, author, lambda edition: True))
        yield from _named_after(markup, title, author)

    @cached_property
    def _listing(self) -> list[Edition]:
        return self._listed if self._listed is not None else self._mirror.catalog() if self._mirror else []

    @cached_property
    def _catalog(self) -> Catalog:
        return Catalog(self._listing + self._unlisted(self._folders[:1]))

    @cached_property
    def _markup_catalog(self) -> Catalog:
        return Catalog(self._unlisted(self._folders[1:]))

    def _unlisted(self, folders: list[BookFolder]) -> list[Edition]:
        numbers = {edition.gutenberg_id for edition in self._listing}
        return [edition for folder in folders for edition in folder.editions(besides=numbers)]

    def _readers(self, edition: Edition) -> Iterator[Callable[[], Copy]]:
        number = edition.gutenberg_id
        if edition.file and self._folders:
            yield partial(self._read, self._folders[0], edition.file)
        for folder in self._folders:
            files = folder.files_of(number) if number else []
            yield from (partial(self._read, folder, file) for file in files if file != edition.file)
        if self._mirror and number:
            yield partial(self._mirror.book, number)

    def _read(self, folder: BookFolder, file: str) -> Copy:
        self._opened.add(file)
        return copy_of_file(folder.root / file)

    def _missing(self, edition: Edition) -> MissingBookError:
        file = f"{edition.gutenberg_id}.txt"
        if not self._folders:
            return MissingBookError(f"There is nowhere to get {file} from. Give --books or --mirror.")
        return MissingBookError(f"{self._folders[0].root / file} is missing. Add it, or give --mirror.")


def link_books(corpus: Corpus, library: Library, carried: Sequence[CarriedBook]) -> None:
    pins = pins_of(corpus.works, library.overrides) if library.is_given else {}
    missing = 0
    for work in corpus.works:
        is_overridden = work.id in pins and pins[work.id][1] == "overrides"
        if work.book and not is_overridden:
            corpus.links.append(_link_to_carried(work, work.book))
            continue
        work.book = None
        own = [book for book in carried if book.work_id == work.id]
        plan = _pinned(*pins[work.id]) if work.id in pins else _search(work, library, own)
        link = _fetch_and_link(work, plan, partial(_fetch, library, own), corpus.drops, missing < _MISSING_BOOKS_NAMED)
        corpus.links.append(link)
        missing += link.status == "missing"
        if link.status in ("unsure", "not found") and work.title and (library.has_books or own):
            corpus.drops.add("book", link.status, _place(work))
    if missing > _MISSING_BOOKS_NAMED:
        logger.warning("In all, %d books are missing. A build's links.json names each.", missing)
    _report_the_rest(corpus, library)


@dataclass(frozen=True, slots=True)
class _Plan:
    choice: Choice
    linked_by: str
    pin: Pin | None = None


def _link_to_carried(work: Work, book: Book) -> Link:
    return Link(work.id, work.title, work.author, "linked", book.gutenberg_ids, book.linked_by, book.sha256)


def _pinned(pin: Pin, set_by: str) -> _Plan:
    return _Plan(Choice(tuple(Edition(number, "", "") for number in pin.gutenberg_ids)), set_by, pin)


def _search(work: Work, library: Library, own: list[CarriedBook]) -> _Plan:
    carried = choose(work.title, work.author, [book.edition for book in own], lambda edition: True)
    if carried.editions or not work.title:
        return _Plan(carried, "source")
    choice, linked_by = library.find(work.title, work.author)
    return _Plan(choice if choice.editions else Choice((), carried.candidates + choice.candidates), linked_by)


def _fetch(library: Library, own: list[CarriedBook], edition: Edition) -> Copy:
    for book in own:
        if edition == book.edition or (not edition.title and edition.gutenberg_id == book.edition.gutenberg_id):
            data = book.pairing.text.encode(errors="replace")
            return copy_of_bytes(data, f"{book.pairing.place} ({book.pairing.title!r})", book.edition.file)
    return library.fetch(edition)


def _fetch_and_link(
    work: Work, plan: _Plan, fetch: Callable[[Edition], Copy], drops: Drops, name_if_missing: bool
) -> Link:
    link = _link_of(work, plan)
    try:
        copies = [fetch(edition) for edition in plan.choice.editions]
    except InputError as error:
        status = _FAILURES.get(type(error), "unusable")
        drops.add("book", status, _place(work, link.gutenberg_ids))
        if name_if_missing or status != "missing":
            logger.warning("No book for %r: %s", work.title, error)
        return replace(link, status=status)
    if not copies:
        return link
    _warn_of_wrong_pin(work, plan.pin, copies)
    work.book = _joined(copies, link.gutenberg_ids, plan.linked_by)
    return replace(link, sha256=work.book.sha256, files=tuple(copy.edition.file for copy in copies))


def _link_of(work: Work, plan: _Plan) -> Link:
    editions, candidates = plan.choice.editions, plan.choice.candidates
    status = "linked" if editions else "no book" if plan.pin else "unsure" if candidates else "not found"
    numbers = tuple(edition.gutenberg_id for edition in editions if edition.gutenberg_id)
    linked_by = plan.linked_by if editions or plan.pin else None
    return Link(work.id, work.title, work.author, status, numbers, linked_by, candidates=candidates)


def _joined(copies: list[Copy], numbers: tuple[int, ...], linked_by: str) -> Book:
    whole = join_marked([MarkedText(copy.text, copy.headings) for copy in copies], _VOLUME_BREAK)
    sha256 = copies[0].sha256 if len(copies) == 1 else hash_value([copy.sha256 for copy in copies])
    # The headings of some volumes would hide the chapters of the others.
    headings = whole.headings if all(copy.headings for copy in copies) else ()
    return Book(numbers, whole.text, sha256, linked_by, headings=headings)


def _warn_of_wrong_pin(work: Work, pin: Pin | None, copies: list[Copy]) -> None:
    for edition in (copy.edition for copy in copies):
        if pin and edition.is_plainly_not(work.title, work.author):
            logger.warning(
                "%s pins %r to %s, whose header names %r by %s. It is used as pinned: check the number.",
                *(pin.place, work.title, edition.file, edition.title, edition.author or "nobody"),
            )


def _place(work: Work, numbers: tuple[int, ...] = ()) -> Place:
    return Place(work.title or work.id, f"book {', '.join(map(str, numbers))}".strip())


def _report_the_rest(corpus: Corpus, library: Library) -> None:
    for file, error in library.unidentified().items():
        corpus.drops.add("book", "unusable", Place(file, "whole file"))
        logger.warning("%s", error)
    unlinked = [link.title for link in corpus.links if link.status in ("unsure", "not found") and link.title]
    if unlinked and library.has_books:
        logger.warning(
            "No book was found for %d of %d works, such as %r. links.json lists any candidates; pin one with --links.",
            *(len(unlinked), len(corpus.works), min(unlinked)),
        )


def _is_in(folders: list[BookFolder], edition: Edition) -> bool:
    return bool(edition.file) or any(folder.has(edition.gutenberg_id) for folder in folders)


def _if_in(folders: list[BookFolder], choice: Choice) -> Iterator[tuple[Choice, str]]:
    if all(_is_in(folders, edition) for edition in choice.editions):
        yield _with_origin(choice)


def _named_after(folder: BookFolder, title: str, author: str) -> Iterator[tuple[Choice, str]]:
    for edition in folder.named_after(title):
        if not edition.is_plainly_not(title, author):
            yield Choice((edition,)), "file name"


def _with_origin(choice: Choice) -> tuple[Choice, str]:
    return choice, "header" if any(edition.file for edition in choice.editions) else "catalog"


def _open_folders(root: Path) -> list[BookFolder]:
    """The plain texts, and then the EPUB and HTML files, which are read only for works that have no plain text."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. --books takes the folder of the books' .txt, .epub or .html files.")
    paths = [path for path in root.rglob("*") if _is_book(path, root)]
    return [BookFolder(root, [path for path in paths if _is_markup(path) == markup]) for markup in (False, True)]


def _is_markup(path: Path) -> bool:
    return path.suffix.lower() in MARKUP_READERS


def _is_book(path: Path, root: Path) -> bool:
    hidden = any(part.startswith(".") for part in path.relative_to(root).parts)
    return bool(_BOOK_FILE.fullmatch(path.name)) and not hidden and path.is_file()


def _stem(name: str) -> str:
    return _BOOK_FILE.sub(r"\1", name)


def _number(name: str) -> int | None:
    numbered = _NUMBERED.fullmatch(_stem(name))
    return int(numbered[1]) if numbered else None


def _title_key(title: str) -> str:
    return normal_title(re.sub(r"[-_]", " ", title))


def _preference(path: Path) -> tuple[object, ...]:
    """A mirror keeps earlier releases in old/. UTF-8 (-0 and pg) keeps more of a text than Latin-1 (-8) or ASCII."""
    stem = _stem(path.name).lower()
    return path.parent.name == "old", not stem.endswith("-0"), not stem.startswith("pg"), not stem.endswith("-8"), path


def _opening(path: Path) -> str:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(_HEADER_BYTES)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path} ({error}). Save it again.") from error
    # Whole lines, so that no character is cut in half.
    return decode_book((data.rpartition(b"\n")[0] or data) if len(data) == _HEADER_BYTES else data, str(path))
