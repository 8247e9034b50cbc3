"""A book in EPUB 2 or 3: its metadata, its documents in reading order, and its table of contents.

The zip archive is read in memory, within the stated limits.
"""

import logging
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

from lxml import etree

from qa_corpus.books.chapters import marked_chapters
from qa_corpus.books.files import MAX_BOOK_BYTES, MarkedText
from qa_corpus.books.formats.markup import MAX_TAGS, Element, Rendering, parse_html, resolve_link, types_of, words_of
from qa_corpus.books.formats.notes import remove_notes
from qa_corpus.books.headers import Header, header_from_metadata, merge_headers, read_header
from qa_corpus.sources.files import decode
from qa_corpus.support.errors import InputError, first_line

_log = logging.getLogger(__name__)

_NCX = "application/x-dtbncx+xml"
_OPF_ROLE = "{http://www.idpf.org/2007/opf}role"

# A member and a fragment in it, a depth and a label.
_Entry = tuple[tuple[str, str], int, str]

MAX_EPUB_BYTES = 2**29
MAX_MEMBERS = 20_000

_ENCRYPTION = "META-INF/encryption.xml"


def read_epub(path: Path) -> tuple[Header, MarkedText]:
    rendering = Rendering()
    with _open_archive(path) as archive:
        base = _package_member(archive, path)
        package = archive.xml(base)
        items = {item.get("id"): item for item in package.iter("{*}item")}
        documents = {member: archive.html(member) for member in dict.fromkeys(_spine(package, items, base, path))}
        remove_notes(documents)
        for member, root in documents.items():
            rendering.add(root, member)
        text = rendering.text
        listed = (_marked(entries, rendering, text) for entries in _tables_of_contents(archive, items, base))
        book = next(filter(marked_chapters, listed), MarkedText(text, tuple(rendering.headings)))
    return merge_headers(_header(package), read_header(text)), book


def read_epub_header(path: Path) -> Header:
    with _open_archive(path) as archive:
        return _header(archive.xml(_package_member(archive, path)))


class Archive:
    """Only the members that are asked for are unpacked, and never to disk, so pictures count for no limit."""

    def __init__(self, path: Path, members: zipfile.ZipFile) -> None:
        self._path, self._zip = path, members
        if len(members.infolist()) > MAX_MEMBERS:
            raise InputError(f"{path} holds more than {MAX_MEMBERS:,} files. Save the book as plain text.")
        self._members = {_member_key(info.filename): info for info in members.infolist()}
        self._bytes_left, self._tags_left = MAX_BOOK_BYTES, MAX_TAGS
        self._locked: set[str] = set()
        if self.has(_ENCRYPTION):  # It may list only fonts, in a book that is free of DRM.
            ciphers = self.xml(_ENCRYPTION).iter("{*}CipherReference")
            self._locked = {_member_key(unquote(cipher.get("URI", ""))) for cipher in ciphers}

    def has(self, member: str) -> bool:
        return _member_key(member) in self._members

    def xml(self, member: str) -> Element:
        parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False, remove_comments=True)
        try:
            return etree.fromstring(self._read(member).lstrip(), parser)
        except etree.XMLSyntaxError as error:
            raise _damaged_epub(self._path, f"{member}: {first_line(error)}") from error

    def html(self, member: str) -> Element:
        data, name = self._read(member), f"{self._path}, {member}"
        return parse_html(decode(data, name) if data.strip() else "", name)

    def _read(self, member: str) -> bytes:
        if (info := self._members.get(_member_key(member))) is None:
            raise _damaged_epub(self._path, f"it lacks {member}")
        if _member_key(member) in self._locked or info.flag_bits & 1:
            raise InputError(f"{self._path} is locked with DRM or a password. Use a copy of the book that is not.")
        # zipfile puts no bound on what one read of the other methods unpacks.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise _damaged_epub(self._path, f"{member} is compressed in a way that EPUB does not allow")
        self._bytes_left -= info.file_size
        if self._bytes_left < 0:
            raise self._too_large(f"{MAX_BOOK_BYTES // 2**20} MiB of text")
        with self._zip.open(info) as file:
            data = file.read(info.file_size + 1)
        self._tags_left -= data.count(b"<")
        if self._tags_left < 0:
            raise self._too_large(f"{MAX_TAGS:,} tags")
        return data

    def _too_large(self, limit: str) -> InputError:
        return InputError(f"{self._path} unpacks to more than the limit of {limit}. Split it into smaller books.")


def _package_member(archive: Archive, path: Path) -> str:
    for rootfile in archive.xml("META-INF/container.xml").iter("{*}rootfile"):
        return resolve_link(rootfile.get("full-path", ""), "")[0]
    raise _damaged_epub(path, "META-INF/container.xml names no package")


def _header(package: Element) -> Header:
    def stated(name: str) -> list[str]:
        return [words_of(element) for element in package.iter("{*}" + name)]

    roles = defaultdict[str, list[str]](list)
    for meta in package.iter("{*}meta"):
        if meta.get("property") == "role":
            roles[meta.get("refines", "").removeprefix("#")].append(words_of(meta))

    def is_author(creator: Element) -> bool:
        own = [*creator.get(_OPF_ROLE, "").split(), *roles[creator.get("id")]]
        return not own or "aut" in map(str.lower, own)

    authors = [words_of(creator) for creator in package.iter("{*}creator") if is_author(creator)]
    return header_from_metadata(
        "".join(stated("title")[:1]), authors, stated("identifier"), "".join(stated("language")[:1])
    )


def _spine(package: Element, items: dict[str, Element], base: str, path: Path) -> Iterator[str]:
    for reference in package.iter("{*}itemref"):
        if (item := items.get(reference.get("idref"))) is None:
            _log.warning(
                "%s: read without %r, which is in the spine of %s but not in its manifest. "
                "If that is part of the story, download the book again.",
                path,
                reference.get("idref"),
                base,
            )
        elif reference.get("linear") != "no" and not item.get("media-type", "").startswith("image/"):
            yield resolve_link(item.get("href", ""), base)[0]


def _tables_of_contents(archive: Archive, items: dict[str, Element], base: str) -> Iterator[Iterator[_Entry]]:
    """EPUB 3's navigation document, then EPUB 2's NCX."""
    navigation = [(item, _nav_entries) for item in items.values() if "nav" in item.get("properties", "").split()]
    ncx = [(item, _ncx_entries) for item in items.values() if item.get("media-type") == _NCX]
    for item, entries in navigation[:1] + ncx[:1]:
        if archive.has(member := resolve_link(item.get("href", ""), base)[0]):
            yield entries(archive.html(member), member)


def _nav_entries(root: Element, member: str) -> Iterator[_Entry]:
    lists = sorted(root.iter("nav"), key=lambda nav: not types_of(nav) & {"toc", "doc-toc"})
    for entry in lists[0].iter("li") if lists else []:
        # A part may have no page of its own, and then starts with its first chapter.
        if (link := entry.find(".//a[@href]")) is not None:
            label = words_of(entry[0]) if entry[0].tag != "ol" else (entry.text or "").strip()
            yield resolve_link(link.get("href"), member), len(list(entry.iterancestors("li"))) + 1, label


def _ncx_entries(root: Element, member: str) -> Iterator[_Entry]:
    for point in root.iter("navpoint"):
        label, content = point.find("navlabel"), point.find(".//content")
        if label is not None and content is not None:
            depth = len(list(point.iterancestors("navpoint"))) + 1
            yield resolve_link(content.get("src", ""), member), depth, words_of(label)


def _marked(entries: Iterator[_Entry], rendering: Rendering, text: str) -> MarkedText:
    """An entry whose fragment is lost starts with its document, unless another entry does."""
    marks, documents = [], set[str]()
    for (member, fragment), depth, label in entries:
        start = None if member in documents else rendering.anchors.get((member, ""))
        documents.add(member)
        if (offset := rendering.anchors.get((member, fragment), start)) is not None and label:
            marks.append((offset, depth, label))
    return MarkedText(text, tuple(sorted(marks, key=lambda mark: mark[0])))


@contextmanager
def _open_archive(path: Path) -> Iterator[Archive]:
    try:
        if path.stat().st_size > MAX_EPUB_BYTES:
            raise InputError(f"{path} is past the size limit of {MAX_EPUB_BYTES // 2**20} MiB. Save it as plain text.")
        with zipfile.ZipFile(path) as members:
            yield Archive(path, members)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError) as error:
        raise _damaged_epub(path, first_line(error)) from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path, or download it again.") from error


def _damaged_epub(path: Path, cause: str) -> InputError:
    return InputError(f"{path} is not a whole EPUB ({cause}). Download or save it again.")


def _member_key(member: str) -> str:
    """Books made on Windows or macOS are careless of case and of how accents are composed."""
    return unicodedata.normalize("NFC", member).casefold()
