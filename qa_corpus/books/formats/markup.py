"""HTML as a tree, what each of its elements is to a reader, and its rendering as plain text with headings."""

import html
import posixpath
import re
import unicodedata
from typing import Any
from urllib.parse import unquote

from lxml import etree

from qa_corpus.books.files import Mark, normalise_line_ends
from qa_corpus.support.errors import InputError

Element = Any

MAX_TAGS = 1_000_000
HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")

_BLOCK_TAGS = frozenset(
    {*HEADING_TAGS, "p", "div", "section", "article", "aside", "header", "footer", "main", "blockquote", "pre", "hr"}
    | {"ul", "ol", "dl", "table", "caption", "figure", "figcaption", "address", "center", "hgroup", "body"}
)
_LINE_TAGS = frozenset({"li", "tr", "dt", "dd"})
_UNSEEN_TAGS = frozenset(
    {"head", "title", "script", "style", "nav", "noscript", "template", "svg", "rt", "rp", "epub:case"}
)
_NAVIGATION = frozenset({"toc", "doc-toc", "landmarks", "page-list", "navigation"})
_MARGIN_NUMBERS = frozenset({"pagenum", "pageno", "page-number", "pagenumber", "x-ebookmaker-pageno", "linenum"})
_PAGE_BREAKS = frozenset({"pagebreak", "doc-pagebreak"})
_LONGEST_NUMBER = 20
_VERSE_LINE = re.compile(r"i\d+|line|verse|verse-?line")
_DROP_CAPITAL = re.compile(r"drop-?_?cap|initial")
_INITIAL = re.compile(r"[\"'“‘]?[A-ZÀ-Þ]")
_HIDING_STYLE = re.compile(r"display\s*:\s*none")

_DECLARATIONS = re.compile(r"<!doctype[^<>\[]{0,500}\[.{0,100000}?\]\s*>", re.IGNORECASE | re.DOTALL)
_SELF_CLOSED = re.compile(r"<(?!br\b)([a-z][\w:]*+)([^<>]*)/>", re.IGNORECASE)
_CDATA = re.compile(r"<!\[CDATA\[(.*?)\]\]>", re.DOTALL)
_KNOWN_PREFIX = re.compile(
    r"""xmlns:([\w.-]+)\s*=\s*["']http://www\.(?:w3\.org/(?:1999/xhtml|2000/svg)|daisy\.org/z3986/2005/ncx/)["']"""
)
_OPENING = re.compile(r"<body\b", re.IGNORECASE)
_CLOSING = re.compile(r"</(?:html|body)\s*>", re.IGNORECASE)

_SPACE = re.compile(r"[ \t\n\r\f\xa0]+")
_INVISIBLE = re.compile("[\xad\u200b\u2060\ufeff]")
# As in Project Gutenberg's plain texts, whose cleaning takes three blank lines for a new section.
_BEFORE_HEADING = 4


def parse_html(source: str, name: str) -> Element:
    """XHTML too: an HTML parser knows &nbsp; without a DTD, and it neither expands entities nor fetches anything."""
    if source.count("<") > MAX_TAGS:
        raise InputError(f"{name} has more than {MAX_TAGS:,} tags. Save the book as plain text.")
    source = _without_xml_forms(source)
    if _OPENING.search(source) and not _CLOSING.search(source):
        raise InputError(f"{name} has no closing </body> or </html>: it was cut short. Download or save it again.")
    source = _SELF_CLOSED.sub(r"<\1\2></\1>", _DECLARATIONS.sub("", source[:200_000], count=1) + source[200_000:])
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, no_network=True)
    root = etree.fromstring(normalise_line_ends(source).encode(), parser)
    # lxml would give the part before its limit, and raise nothing.
    if parser.error_log.filter_from_fatals():
        raise InputError(f"{name} nests its tags more than 255 deep, or has an endless one. Save it as plain text.")
    return etree.Element("html") if root is None else root


def _without_xml_forms(source: str) -> str:
    """An HTML parser takes CDATA for a comment, and <h:p> for an unknown tag."""
    head, closing, rest = source.rpartition("]]>")
    source = _CDATA.sub(lambda section: html.escape(section[1], quote=False), head + closing) + rest
    prefixes = set(_KNOWN_PREFIX.findall(source))
    return re.sub(r"(</?)([\w.-]+):", lambda tag: tag[1] if tag[2] in prefixes else tag[0], source)


def words_of(element: Element) -> str:
    return " ".join("".join(element.itertext()).split())


def types_of(element: Element) -> set[str]:
    """A book may give EPUB's `type` any prefix."""
    stated = [value for name, value in element.items() if name in ("role", "data-type") or name.endswith(":type")]
    return set(" ".join(stated).split())


def is_page_number(element: Element) -> bool:
    """Or a line's number."""
    is_named = _classes(element) & _MARGIN_NUMBERS or types_of(element) & _PAGE_BREAKS
    return bool(is_named) and len(words_of(element)) <= _LONGEST_NUMBER


def _is_unseen(element: Element) -> bool:
    """Whether it is hidden, or is navigation, or a number that would interrupt a sentence."""
    if element.tag in _UNSEEN_TAGS or "hidden" in element.attrib or _HIDING_STYLE.search(element.get("style", "")):
        return True
    is_box = element.tag in _BLOCK_TAGS and element.tag not in HEADING_TAGS
    return is_page_number(element) or (is_box and _is_navigation(element))


def line_ends_around(element: Element) -> int:
    """2 for a paragraph, 1 for a line of verse or of a list, and 0 for part of a line."""
    if element.tag in _LINE_TAGS:
        return 1
    is_block, parent = element.tag in _BLOCK_TAGS, element.getparent()
    in_stanza = is_block and parent is not None and "stanza" in _classes(parent)
    if in_stanza or any(map(_VERSE_LINE.fullmatch, _classes(element))):
        is_stanza = is_block and next(element.iterdescendants("br", "p", "div"), None) is not None
        return 2 if is_stanza else 1
    return 2 if is_block else 0


def _drop_capital(element: Element) -> str:
    """The letter, where the element is a picture of one or a box around one."""
    if element.tag == "img":
        letter = element.get("alt", "").strip()
    else:
        is_box = element.tag in _BLOCK_TAGS and _DROP_CAPITAL.search(element.get("class", ""))
        letter = words_of(element) if is_box else ""
    return letter if _INITIAL.fullmatch(letter) else ""


def _classes(element: Element) -> set[str]:
    return set(element.get("class", "").lower().split())


def _is_navigation(block: Element) -> bool:
    links = block.xpath(".//a[@href][not(contains(@href, ':'))]") if block.tag in ("p", "ul", "ol", "table") else []
    if block.tag == "table" and len(links) > 2:
        return 2 * len(links) > len(block.findall(".//tr")) and len(words_of(block)) < 150 * len(links)
    # A paragraph that can be linked to may be a heading that links back to the contents.
    if links and not block.xpath("descendant-or-self::*[@id or @name]"):
        return sum(len(words_of(link)) + 3 for link in links) > 0.9 * len(words_of(block))
    is_named = bool((types_of(block) | _classes(block) | {block.get("id")}) & _NAVIGATION)
    # An unclosed contents list takes in the rest of the book.
    return is_named and len(list(block.iter(*HEADING_TAGS))) < 2


def resolve_link(link: str, base: str) -> tuple[str, str]:
    """The member and the fragment that a link in the member `base` leads to."""
    target, _, fragment = link.partition("#")
    member = posixpath.normpath(posixpath.join(posixpath.dirname(base), unquote(target))) if target else base
    return member.lstrip("/"), unquote(fragment)


class Rendering:
    """Add a book's documents in reading order. A paragraph becomes one line, with a blank line after it."""

    def __init__(self) -> None:
        self.headings: list[Mark] = []
        # By document and id. The empty id is the document's start.
        self.anchors: dict[tuple[str, str], int] = {}
        self._pieces: list[str] = []
        self._size = 0
        self._document = ""
        # What is owed before the next visible character.
        self._line_ends, self._space, self._initial = 0, False, ""
        self._waiting: list[tuple[str, str]] = []

    @property
    def text(self) -> str:
        return "".join(self._pieces) + "\n"

    def add(self, root: Element, document: str = "") -> None:
        self._document = document
        self._waiting.append((document, ""))
        self._break(2)
        self._element(root, verbatim=False)

    def _element(self, element: Element, *, verbatim: bool) -> None:
        initial = _drop_capital(element)
        if initial or _is_unseen(element):
            self._waiting += [anchor for inner in element.iter() for anchor in self._anchors_of(inner)]
            self._initial = initial or self._initial
            return
        self._waiting += self._anchors_of(element)
        if element.tag in HEADING_TAGS:
            self._heading(element)
        elif element.tag == "br":
            self._line_ends += self._line_ends < _BEFORE_HEADING
        else:
            line_ends = line_ends_around(element)
            self._break(line_ends)
            self._space |= element.tag in ("td", "th")
            self._content(element, verbatim=verbatim or element.tag == "pre")
            self._break(line_ends)

    def _content(self, element: Element, *, verbatim: bool) -> None:
        quoted = element.tag == "q"
        self._write("“" * quoted + (element.text or ""), verbatim=verbatim)
        for child in element:
            self._element(child, verbatim=verbatim)
            self._write(child.tail or "", verbatim=verbatim)
        self._write("”" * quoted, verbatim=verbatim)

    def _heading(self, element: Element) -> None:
        self._break(_BEFORE_HEADING)
        first_piece, place = len(self._pieces), len(self.headings)
        self._content(element, verbatim=False)
        if shown := "".join(self._pieces[first_piece:]).lstrip():
            start = self._size - len(shown)
            # Before any headings inside it, which an unclosed tag may have taken in.
            self.headings.insert(place, (start, int(element.tag[1]), " ".join(shown.partition("\n" * 3)[0].split())))
            inside = {anchor for inner in element.iter() for anchor in self._anchors_of(inner)}
            self._waiting = [anchor for anchor in self._waiting if anchor not in inside]
            self.anchors |= dict.fromkeys(inside, start)
        self._break(2)

    def _anchors_of(self, element: Element) -> list[tuple[str, str]]:
        return [(self._document, name) for name in (element.get("id"), element.get("name")) if name]

    def _break(self, line_ends: int) -> None:
        self._line_ends = max(self._line_ends, line_ends)

    def _write(self, source: str, *, verbatim: bool) -> None:
        source = unicodedata.normalize("NFC", _INVISIBLE.sub("", source))
        if verbatim:
            for number, line in enumerate(source.split("\n")):
                self._line_ends += number > 0
                if line.strip():
                    self._emit(line)
            return
        spaced = _SPACE.sub(" ", source)
        if words := spaced.strip():
            # A pictured initial may be a word of its own: "I was".
            self._emit(" " + words if self._initial and source[0] == " " else words, spaced[0].isspace())
        self._space |= spaced[-1:].isspace()

    def _emit(self, words: str, after_space: bool = False) -> None:
        # Some books print the letter again after its picture.
        if not words.lstrip(" \"'“‘").startswith(self._initial[-1:]):
            words, after_space = self._initial + words, False
        elif self._initial:
            words = words.lstrip()
        gap = ("\n" * self._line_ends or (" " if self._space or after_space else "")) if self._pieces else ""
        for anchor in self._waiting:
            self.anchors.setdefault(anchor, self._size + len(gap))
        self._pieces.append(gap + words)
        self._size += len(gap) + len(words)
        self._line_ends, self._space, self._initial, self._waiting = 0, False, "", []
