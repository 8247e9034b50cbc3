"""One page, of any kind and generation, as a record.

A section's page gives its headings and paragraphs, without advertisements and pull quotes. A quiz's page gives its
questions, and an index the guides that it lists.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from lxml import etree
from lxml.cssselect import CSSSelector

from qa_corpus.english.text import clean
from qa_corpus.records import Place, Question
from qa_corpus.sources.files import decode
from qa_corpus.support.errors import InputError
from scraping.pages import crawl_folder, layouts
from scraping.pages.addresses import Address, Kind, address_of, resolve
from scraping.pages.crawl_folder import PageError
from scraping.pages.layouts import LAYOUTS, NOT_PROSE_NAME, NOT_PROSE_TAGS, UNSEEN_TAGS, Layout

_SAVED_FROM = re.compile(r"<!--\s*(?:saved from url=\(\d+\)|Page saved with SingleFile\s+url: )(\S+?)\s*(?:-->|\n)")
_PAGE_NUMBER = re.compile(r"[\s,:(–—-]{0,5}\bpage (\d{1,3})(?: of \d+)?\b\)?", re.IGNORECASE)
_NEARBY_LINKS = "//a/@href[contains(., 'quick') or contains(., 'page/') or contains(., 'page=')]"

Element = Any

MAX_PAGE_BYTES = 2**23
_BLOCK_TAGS = frozenset({"p", "div", "section", "article", "ul", "ol", "li", "dl", "dt", "dd", "table", "tr", "hr"})
_SPACED_TAGS = frozenset({"br", "td", "th"})

_OPENING = re.compile(r"<(?:html|body|!doctype)\b", re.IGNORECASE)
_CLOSING = re.compile(r"</(?:html|body)\s*>", re.IGNORECASE)
_CLASS = re.compile(r"\.([\w-]+)")

BOLD_LEVEL = 7

_LEVELS = {f"h{level}": level for level in range(1, 7)}
_NOT_PROSE = re.compile(NOT_PROSE_NAME, re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?…][\"'”’)\]]*$")
_PROMOTION = re.compile(
    r"(?:^|(?<=[.!?”\"’] ))\(?(?:See Important Quotations Explained|Read (?:a translation of|more about"
    r"|an in-depth|(?:an? )?(?:important|key) quot)|Take (?:the|a) .{0,80}Quick Quiz)",
    re.IGNORECASE,
)
_INVITATION = re.compile(r"\(?(?:Read|See|Take|Watch|Explore|Learn|Discover|Check out|Test your|Get|Buy) ")
_LONGEST_LINE = 200

_NUMBER = re.compile(r"(?:question )?\d{1,3}(?: of \d{1,3}\b[.:]?|[.):](?!\d))\s*", re.IGNORECASE)

_BY = re.compile(r"^by\b:?\s*", re.IGNORECASE)
_CARD_DEPTH = 2


@dataclass(frozen=True, slots=True)
class Block:
    """`level` is a heading's, or 0 for a paragraph. The text is not yet repaired, since half of it is never used."""

    text: str
    level: int = 0
    is_promotion: bool = False


@dataclass(frozen=True, slots=True)
class Entry:
    title: str
    author: str
    link: str


@dataclass(frozen=True, slots=True)
class Page:
    address: Address
    place: Place
    title: str = ""
    author: str = ""
    name: str = ""
    generation: int | None = None
    time: str = ""
    blocks: tuple[Block, ...] = ()
    questions: tuple[Question, ...] = ()
    entries: tuple[Entry, ...] = ()
    links: tuple[Address, ...] = ()
    """To quizzes, and to later pages of sections."""


@dataclass
class _Run:
    """The text between two block tags."""

    tag: str
    pieces: list[str] = field(default_factory=list)
    linked: int = 0
    bold: int = 0


class Document:
    def __init__(self, data: bytes) -> None:
        if len(data) > MAX_PAGE_BYTES:
            raise PageError(crawl_folder.TOO_LARGE)
        try:
            self.html = decode(data, "page")
        except InputError as error:
            raise PageError(crawl_folder.NOT_HTML) from error
        parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
        self.root: Element = etree.fromstring(self.html.encode(), parser)
        if self.root is None:
            raise PageError(crawl_folder.NOT_HTML)
        # lxml would give the part before the limit, and raise nothing.
        if parser.error_log.filter_from_fatals():
            raise PageError(crawl_folder.TOO_DEEP)

    @property
    def is_cut_short(self) -> bool:
        return bool(_OPENING.search(self.html)) and not _CLOSING.search(self.html)

    def select(self, css: str) -> list[Element]:
        """Searching the text for a class is far quicker than searching the tree, and most are of other layouts."""
        return _select(self.root, css) if all(name in self.html for name in _CLASS.findall(css)) else []

    def first_text(self, selectors: Iterable[str]) -> str:
        return _first_text(element for css in selectors for element in self.select(css))


def parse_page(document: Document, address: Address | None, place: Place) -> Page:
    """Raises PageError for a page that is not what its address promises. With no address, the content decides."""
    names = [(document.first_text(layout.section), layout.since) for layout in LAYOUTS]
    name, generation = next(((name, since) for name, since in names if name), ("", None))
    bodies = _bodies(document)
    elements = enumerate(document.select(layouts.QUESTION), start=1)
    page = Page(
        address=address or Address("other"),
        place=place,
        title=document.first_text(css for layout in LAYOUTS for css in layout.title),
        author=_without_by(document.first_text(css for layout in LAYOUTS for css in layout.author)),
        name=_PAGE_NUMBER.sub("", name),
        generation=generation,
        blocks=_blocks_of(bodies),
        questions=tuple(
            _question_of(each, Place(place.source, f"{place.position}, question {n}")) for n, each in elements
        ),
        entries=entries_of(document) if address is None or address.kind == "index" else (),
    )
    page = replace(page, address=_completed(address, page, document))
    if problem := _problem(page, document, bodies, is_located=address is not None):
        raise PageError(problem)
    blocks = page.blocks if page.address.kind == "section" else ()
    return replace(page, blocks=blocks, links=_nearby_links(document, page.address))


def stated_address(document: Document) -> Address | None:
    """Where a page says that it came from, for a file whose path does not."""
    stated = [*_SAVED_FROM.findall(document.html[:2000]), *document.root.xpath("//link[@rel='canonical']/@href")]
    return next(filter(None, map(address_of, map(str, stated))), None)


def _bodies(document: Document) -> list[Element]:
    found = {body for css in {layout.body for layout in LAYOUTS} for body in document.select(css)}
    outermost = {body for body in found if found.isdisjoint(body.iterancestors())}
    return [body for body in document.root.iter("div") if body in outermost] if len(outermost) > 1 else [*outermost]


def _has_prose(page: Page) -> bool:
    return any(not (block.level or block.is_promotion) for block in page.blocks)


def _completed(address: Address | None, page: Page, document: Document) -> Address:
    """A browser's copy of a quiz or of a later page may state only the address of the section's first page."""
    address = address or Address(_kind_by_content(page))
    if address.kind == "section" and page.questions and (not _has_prose(page) or "quiz" in page.name.lower()):
        return replace(address, kind="quiz")
    if address.kind == "section" and address.part == 1 and (part := _PAGE_NUMBER.search(_window_title(document))):
        return replace(address, part=int(part[1]))
    return address


def _kind_by_content(page: Page) -> Kind:
    found: dict[Kind, object] = {
        "section": page.name and _has_prose(page),
        "quiz": page.questions,
        "index": page.entries,
        "guide": page.title and not page.name,
    }
    return next((kind for kind, evidence in found.items() if evidence), "other")


def _window_title(document: Document) -> str:
    return " ".join((document.root.findtext(".//title") or "").split())


def _problem(page: Page, document: Document, bodies: list[Element], is_located: bool) -> str | None:
    has_content = bool(page.questions or page.entries or _has_prose(page))
    headings = [] if has_content else [_window_title(document), *map(_text_of, document.root.iter("h1", "h2", "h3"))]
    if problem := crawl_folder.problem_in_headings([page.name, page.title, *headings]):
        return problem
    if document.is_cut_short:
        return crawl_folder.CUT_SHORT
    if page.address.kind in ("section", "quiz") and _is_walled(page, document, bodies):
        return crawl_folder.PAYWALL
    if _is_as_promised(page, is_located):
        return None
    lines = map(_text_of, document.root.iter("h1", "h2", "h3", "h4", "p"))
    is_walled = _is_walled(page, document, bodies) or any(map(crawl_folder.asks_for_payment, lines))
    return crawl_folder.PAYWALL if is_walled else crawl_folder.UNKNOWN_LAYOUT


def _is_as_promised(page: Page, is_located: bool) -> bool:
    promised = {
        "section": _has_prose(page),
        "quiz": any(question.text and question.options for question in page.questions),
        "index": page.entries,
        "guide": page.title,
        "other": is_located,
    }
    return bool(promised[page.address.kind])


def _is_walled(page: Page, document: Document, bodies: list[Element]) -> bool:
    """A teaser above a wall would pass for a short summary. An offer in a hidden pop-up is no wall."""
    walls = document.select(layouts.PAYWALL)
    if "paywall" in document.html:
        walls += [wall for body in bodies for wall in _select(body, layouts.PAYWALL_IN_BODY)]
    hidden = set(document.select(layouts.HIDDEN)) if walls else set()
    is_shown = any(hidden.isdisjoint([wall, *wall.iterancestors()]) for wall in walls)
    return is_shown or any(crawl_folder.asks_for_payment(block.text) for block in page.blocks[-3:])


def _nearby_links(document: Document, own: Address) -> tuple[Address, ...]:
    base = f"http://site/{own.category or 'lit'}/{own.slug or 'guide'}/{own.name}".rstrip("/") + "/"
    targets = (resolve(base, link) for link in dict.fromkeys(map(str, document.root.xpath(_NEARBY_LINKS))))
    found = filter(None, map(address_of, filter(None, targets)))
    return tuple(link for link in found if (link.quiz_id or link.part > 1) and (not own.slug or _is_near(link, own)))


def _is_near(link: Address, own: Address) -> bool:
    """A folder's name need not be the guide's slug, so only a path with a category can tell."""
    return not own.category or link.slug in ("", own.slug)


def _select(element: Element, css: str) -> list[Element]:
    return _compiled(css)(element)


@cache
def _compiled(css: str) -> CSSSelector:
    return CSSSelector(css, translator="html")


def _first_text(elements: Iterable[Element]) -> str:
    return next(filter(None, map(_text_of, elements)), "")


def _text_of(element: Element) -> str:
    return clean("".join(_pieces(element)).strip())


def _pieces(element: Element) -> Iterator[str]:
    if element.tag in UNSEEN_TAGS:
        return
    gap = " " if element.tag in _BLOCK_TAGS or element.tag in _SPACED_TAGS else ""
    yield gap + (element.text or "")
    for child in element:
        yield from _pieces(child)
        yield child.tail or ""
    yield gap


def _blocks_of(bodies: list[Element]) -> tuple[Block, ...]:
    blocks: list[Block] = []
    for body in bodies:
        runs = [_Run(body.tag)]
        _walk(body, runs, body.tag, frozenset())
        for run in runs:
            _add(run, blocks)
    return tuple(blocks)


def _walk(element: Element, runs: list[_Run], block_tag: str, within: frozenset[str]) -> None:
    _extend(runs[-1], " " if element.tag in _SPACED_TAGS else "", within)
    _extend(runs[-1], element.text, within)
    for child in element:
        is_block = child.tag in _BLOCK_TAGS or child.tag in _LEVELS
        if child.tag in NOT_PROSE_TAGS or _NOT_PROSE.search(f"{child.get('class', '')} {child.get('id', '')}"):
            _extend(runs[-1], " " * is_block, within)
        elif is_block and block_tag not in _LEVELS:
            runs.append(_Run(child.tag))
            _walk(child, runs, child.tag, within)
            runs.append(_Run(block_tag))
        else:
            _walk(child, runs, block_tag, within | {"link" if child.get("href") else child.tag})
        _extend(runs[-1], child.tail, within)


def _extend(run: _Run, text: str | None, within: frozenset[str]) -> None:
    if text:
        run.pieces.append(text)
        letters = sum(map(str.isalnum, text)) if within else 0
        run.linked += letters * ("link" in within)
        run.bold += letters * ("b" in within or "strong" in within)


def _add(run: _Run, blocks: list[Block]) -> None:
    text = _unwrapped("".join(run.pieces))
    if not text:
        return
    last = blocks[-1] if blocks else None
    if run.tag in _LEVELS:
        blocks.append(Block(text, _LEVELS[run.tag]))
    elif _is_promotion(text, run):
        blocks.append(Block(text, is_promotion=True))
    elif run.bold and len(text) <= _LONGEST_LINE and run.bold == _letters(text) and not _SENTENCE_END.search(text):
        blocks.append(Block(text, BOLD_LEVEL))
    elif run.tag in ("p", "li", "dd"):
        blocks += _without_promotion(text)
    elif not _SENTENCE_END.search(text):
        return  # A label, such as "Page 1 of 2".
    elif last and not (last.level or last.is_promotion or _SENTENCE_END.search(last.text)):
        # An advertisement within a paragraph closes it, and leaves the rest loose.
        blocks[-1] = replace(last, text=f"{last.text} {text}")
    else:
        blocks += _without_promotion(text)


def _unwrapped(text: str) -> str:
    """A line that ends in a hyphen or a dash runs on into the next, as in `clean`."""
    lines = [" ".join(words) for line in text.splitlines() if (words := line.split())]
    return "".join(line if re.fullmatch(r"\w[-—]", line[-2:]) else f"{line} " for line in lines).strip()


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))


def _is_promotion(text: str, run: _Run) -> bool:
    if not run.linked or len(text) > _LONGEST_LINE:
        return False
    return run.linked == _letters(text) or bool(_INVITATION.match(text))


def _without_promotion(text: str) -> list[Block]:
    """A promotion may be a paragraph's last sentence."""
    promotion = _PROMOTION.search(text, max(0, len(text) - 2 * _LONGEST_LINE))
    if promotion is None:
        return [Block(text)]
    before = text[: promotion.start()].strip()
    return ([Block(before)] if before else []) + [Block(text[promotion.start() :], is_promotion=True)]


def _question_of(element: Element, place: Place) -> Question:
    """A question with no right option, or several, has no label. Merging counts and drops it."""
    headings, options = _select(element, layouts.QUESTION_TEXT), _select(element, layouts.OPTION)
    right = [index for index, option in enumerate(options) if _select(option, layouts.RIGHT_OPTION)]
    text = _without_number(headings[0]) if headings else ""
    return Question(text, tuple(map(_text_of, options)), right[0] if len(right) == 1 else None, place)


def _without_number(heading: Element) -> str:
    text = _text_of(heading)
    for child in heading:
        label = _text_of(child)
        if _NUMBER.fullmatch(label) or (child.tag == "div" and label.isdecimal()):
            return text.removeprefix(label).strip() if text.startswith(label) else text.removesuffix(label).strip()
    number = _NUMBER.match(text)
    return text[number.end() :] if number else text


def entries_of(document: Document) -> tuple[Entry, ...]:
    found = (_entry(element, layout) for layout in LAYOUTS for element in document.select(layout.entry))
    return tuple(entry for entry in found if entry.title and entry.link not in ("", "#"))


def _without_by(author: str) -> str:
    return _BY.sub("", author)


def _entry(element: Element, layout: Layout) -> Entry:
    links = _select(element, "a[href]")
    title = _first_text(found for css in layout.entry_title for found in _select(element, css))
    authors = (found for part in _card(element, layout) for css in layout.entry_author for found in _select(part, css))
    author = _without_by(_first_text(authors))
    return Entry(title, "" if author == title else author, links[0].get("href").strip() if links else "")


def _card(element: Element, layout: Layout) -> list[Element]:
    """The entry and what follows it up to the next one, so that a work with no author never takes its neighbour's."""
    parts = [element]
    for level in [element, *element.iterancestors()][:_CARD_DEPTH]:
        for sibling in level.itersiblings():
            if _select(sibling, layout.entry):
                return parts
            parts.append(sibling)
    return parts
