"""A book in EPUB 2 or 3: its metadata, its documents in reading order, and its table of contents."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from qa_corpus.books.formats.archive import Archive, damaged, open_archive, resolve
from qa_corpus.books.formats.markup import Element, types_of, words_of
from qa_corpus.books.formats.metadata import completed, header_from
from qa_corpus.books.formats.notes import remove_notes
from qa_corpus.books.formats.rendering import Rendering
from qa_corpus.books.headers import Header, read_header
from qa_corpus.books.marked_chapters import marked_chapters
from qa_corpus.books.marked_text import MarkedText

_log = logging.getLogger(__name__)

_NCX = "application/x-dtbncx+xml"
_OPF_ROLE = "{http://www.idpf.org/2007/opf}role"

# A member and a fragment in it, a depth and a label.
_Entry = tuple[tuple[str, str], int, str]


def read_epub_header(path: Path) -> Header:
    with open_archive(path) as archive:
        return _header(archive.xml(_package_member(archive, path)))


def read_epub(path: Path) -> tuple[Header, MarkedText]:
    rendering = Rendering()
    with open_archive(path) as archive:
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
    return completed(_header(package), read_header(text)), book


def _package_member(archive: Archive, path: Path) -> str:
    for rootfile in archive.xml("META-INF/container.xml").iter("{*}rootfile"):
        return resolve(rootfile.get("full-path", ""), "")[0]
    raise damaged(path, "META-INF/container.xml names no package")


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
    return header_from("".join(stated("title")[:1]), authors, stated("identifier"), "".join(stated("language")[:1]))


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
            yield resolve(item.get("href", ""), base)[0]


def _tables_of_contents(archive: Archive, items: dict[str, Element], base: str) -> Iterator[Iterator[_Entry]]:
    """EPUB 3's navigation document, then EPUB 2's NCX."""
    navigation = [(item, _nav_entries) for item in items.values() if "nav" in item.get("properties", "").split()]
    ncx = [(item, _ncx_entries) for item in items.values() if item.get("media-type") == _NCX]
    for item, entries in navigation[:1] + ncx[:1]:
        if archive.has(member := resolve(item.get("href", ""), base)[0]):
            yield entries(archive.html(member), member)


def _nav_entries(root: Element, member: str) -> Iterator[_Entry]:
    lists = sorted(root.iter("nav"), key=lambda nav: not types_of(nav) & {"toc", "doc-toc"})
    for entry in lists[0].iter("li") if lists else []:
        # A part may have no page of its own, and then starts with its first chapter.
        if (link := entry.find(".//a[@href]")) is not None:
            label = words_of(entry[0]) if entry[0].tag != "ol" else (entry.text or "").strip()
            yield resolve(link.get("href"), member), len(list(entry.iterancestors("li"))) + 1, label


def _ncx_entries(root: Element, member: str) -> Iterator[_Entry]:
    for point in root.iter("navpoint"):
        label, content = point.find("navlabel"), point.find(".//content")
        if label is not None and content is not None:
            depth = len(list(point.iterancestors("navpoint"))) + 1
            yield resolve(content.get("src", ""), member), depth, words_of(label)


def _marked(entries: Iterator[_Entry], rendering: Rendering, text: str) -> MarkedText:
    """An entry whose fragment is lost starts with its document, unless another entry does."""
    marks, documents = [], set[str]()
    for (member, fragment), depth, label in entries:
        start = None if member in documents else rendering.anchors.get((member, ""))
        documents.add(member)
        if (offset := rendering.anchors.get((member, fragment), start)) is not None and label:
            marks.append((offset, depth, label))
    return MarkedText(text, tuple(sorted(marks, key=lambda mark: mark[0])))
