"""Taking a book's notes and note marks out of its markup, where they would run into the story's words.

An element is a note if its type, role or class says so, or if a note mark links to it. A link is a mark if it says so
too, or if it is set as one: raised, in brackets, or a sign such as a dagger.
"""

import re
from collections.abc import Iterator, Mapping

from qa_corpus.books.formats.markup import (
    HEADING_TAGS,
    Element,
    is_page_number,
    line_ends_around,
    resolve_link,
    types_of,
    words_of,
)

_NOTE_TYPE = re.compile(
    r"(?:doc-|z3998:)?(?:(?:foot|end|rear|side)?notes?|marginalia|annotation|noteref|annoref|backlink|referrer)"
)
# A bare "note" is missing, because it may be a note that one character leaves for another.
_NOTE_CLASS = re.compile(
    r"(?:mso|sd|_id)?(?:(?:foot|end|side|margin(?:al)?|trans?)[-_]?notes?(?:[-_]?[a-z]*\d*|[-_\d]*)"
    r"|(?:fn|ftn|note)[-_]?(?:anchor|ref|mark|num|link|call)\w*|fn\d*|ftn\d*|[ft]notes?|marginalia)"
)
_NOTES_HEADING = re.compile(r"\W*(?:foot ?|end ?)?notes?\b(?: (?:to|on|for) .*)?\W*", re.IGNORECASE)
_SIGNS = "*†‡§¶‖⁎∗#↩↑←^\ufe0e\ufe0f"
_RAISED_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_RAISE = str.maketrans("0123456789", _RAISED_DIGITS)
_ONE_MARK = rf"(?:(?:(?:foot)?note|fn?|n)\.? ?)?[\d{_RAISED_DIGITS}]{{1,4}}[a-z]?|[ivxl]{{1,6}}|([a-z])\1?|[{_SIGNS}]+"
_MARK = re.compile(rf"[\[({{]? ?(?:{_ONE_MARK})\.? ?[\])}}]?", re.IGNORECASE)
_UNLINKED_MARK = re.compile(rf"[\[(]?(?:\d{{1,3}}(?:, ?\d{{1,3}})*|[{_SIGNS}]+)[\])]?|\[\w\]")
_RAISED_STYLE = re.compile(r"\bsup(?:er(?:script)?)?\d*\b", re.IGNORECASE)
# After a number or a unit, a raised digit is a power.
_ENDS_WORD = re.compile(r"(?:[^\W\d_]{3}|[.,;:!?\"'”’)…—])\Z")
_PAGE_ANCHOR = re.compile(r"(?:page|pg)[-_]?[\divx]+$", re.IGNORECASE)
_BRACKETS = ("[]", "()", "{}")
_CELLS = ("td", "th")
_NOTE_BOXES = ("li", "aside", "dd", "td", "tr")


def remove_notes(documents: Mapping[str, Element]) -> None:
    """`documents` are a book's, by name and in reading order. They are changed in place."""
    book = _Book(documents)
    notes = {element for element in book.order if _says_it_is_a_note(element) and not _is_link(element)}
    marks = []
    for name, root in documents.items():
        for link in filter(_is_link, root.iter("a")):
            if not notes.isdisjoint(_wrapper(link).iterancestors()):
                continue
            target = book.target(link, name)
            note = _note_at(target) if target is not None and book.order[target] > book.order[link] else None
            if _says_it_is_a_note(link) or _is_mark(link, name, note, book):
                # A link that holds the story's own words keeps them.
                if not words_of(link) or _MARK.fullmatch(words_of(link)):
                    marks.append(_wrapper(link))
                if note is not None and note not in link.iterancestors():
                    notes.add(note)
    for root in documents.values():
        _remove_from(root, notes)
    for mark in marks:
        _remove(mark)
    for root in documents.values():
        _settle_raised_numbers(root)


class _Book:
    def __init__(self, documents: Mapping[str, Element]) -> None:
        self.documents = documents
        self.order: dict[Element, int] = {}
        self._named: dict[tuple[str, str], Element] = {}
        self._homes = {root: name for name, root in documents.items()}
        for name, root in documents.items():
            for element in root.iter("*"):
                self.order[element] = len(self.order)
                for anchor in filter(None, [element.get("id"), element.get("name")]):
                    self._named.setdefault((name, anchor), element)

    def target(self, link: Element, document: str) -> Element | None:
        member, fragment = resolve_link(link.get("href"), document)
        # A page that was saved under another name still links to itself by the old one.
        return self._named.get((document if len(self.documents) == 1 else member, fragment))

    def links_back(self, note: Element, link: Element) -> bool:
        document, near = self._homes[note.getroottree().getroot()], _block_of(link)
        targets = (self.target(back, document) for back in filter(_is_link, note.iter("a")))
        return any(target is not None and _block_of(target) is near for target in targets)


def _is_link(element: Element) -> bool:
    return element.tag == "a" and "href" in element.attrib


def _says_it_is_a_note(element: Element) -> bool:
    if any(map(_NOTE_TYPE.fullmatch, types_of(element))):
        return True
    names = [name for name in element.get("class", "").lower().split() if _NOTE_CLASS.fullmatch(name)]
    if not names:
        return "mso-element:footnote" in element.get("style", "").replace(" ", "")
    # A box that was never closed takes in the chapters after it.
    return all(_NOTES_HEADING.fullmatch(words_of(heading)) for heading in element.iterdescendants(*HEADING_TAGS))


def _is_mark(link: Element, document: str, note: Element | None, book: _Book) -> bool:
    """Not the number that opens a note or a line of the contents, nor that of "see page 12"."""
    if not _MARK.fullmatch(words := words_of(link)):
        return False
    wrapper = _wrapper(link)
    before = _text_before(wrapper)
    if not before.strip():
        return False
    around = [wrapper, *wrapper.iterdescendants()]
    if any(map(_is_raised, around)) or any(map(_says_it_is_a_note, around)) or words[0] in _SIGNS + _RAISED_DIGITS:
        return True
    if words_of(wrapper)[0] in "[({" or before[-1] + (wrapper.tail or "")[:1] in _BRACKETS:
        return True
    if before[-1].isspace() and before.rstrip()[-1].isalnum():
        return False
    if note is None:  # Notes that pop up are often in a document outside the reading order.
        return len(book.documents) > 1 and resolve_link(link.get("href"), document)[0] not in book.documents
    return any(map(_says_it_is_a_note, [note, *note.iterancestors()])) or book.links_back(note, link)


def _is_raised(element: Element) -> bool:
    return element.tag == "sup" or bool(_RAISED_STYLE.search(f"{element.get('class', '')} {element.get('style', '')}"))


def _is_block(element: Element) -> bool:
    return element.tag in _CELLS or line_ends_around(element) > 0 or element.getparent() is None


def _block_of(element: Element) -> Element:
    return next(filter(_is_block, [element, *element.iterancestors()]))


def _wrapper(link: Element) -> Element:
    """The link with what raises or brackets it. Several marks may share that."""
    while not _is_block(parent := link.getparent()):
        if re.search(r"\w", "".join(parent.xpath(".//text()[not(ancestor::a[@href])]"))):
            break
        if not all(_MARK.fullmatch(words_of(each)) for each in filter(_is_link, parent.iter("a"))):
            break
        if not _is_raised(parent) and not _MARK.fullmatch(words_of(parent)):
            break
        link = parent
    return link


def _texts_before(element: Element, block: Element) -> Iterator[str]:
    """Within the block, the nearest first."""
    while element is not block:
        for sibling in element.itersiblings(preceding=True):
            yield sibling.tail or ""
            yield "" if is_page_number(sibling) else "".join(sibling.itertext())
        element = element.getparent()
        yield element.text or ""


def _text_before(element: Element, block: Element | None = None) -> str:
    """Enough of it to hold a word, if there is one."""
    text = ""
    for piece in _texts_before(element, _block_of(element) if block is None else block):
        if (text := piece + text).strip():
            break
    return text


def _note_at(target: Element) -> Element | None:
    """The paragraph or the box that opens with a link's target."""
    if any(map(is_page_number, [target, *target.iterancestors()])) or _PAGE_ANCHOR.match(target.get("id", "")):
        return None
    note = _block_of(target)
    if note is not target and not words_of(target) and not (target.tail or "").strip():
        following = target.getnext()
        if following is not None and _is_block(following):  # An empty anchor stands above its note.
            note = target = following
    if re.search(r"\w", _text_before(target, note)) or note.tag in ("html", "body"):
        return None
    while (box := note.getparent()).tag in _NOTE_BOXES or _NOTE_CLASS.fullmatch(box.get("id", "").lower()):
        if _text_before(note, box).strip():
            break
        note = box
    return note if next(note.iter(*HEADING_TAGS), None) is None else None


def _remove_from(root: Element, notes: set[Element]) -> None:
    """A heading such as "Footnotes" goes with the notes under it."""
    heading = None
    for element in list(root.iter("*")):
        if element in notes:
            _remove(element)
            if heading is not None:
                _remove(heading)
            heading = None
        elif element.tag in HEADING_TAGS:
            heading = element if _NOTES_HEADING.fullmatch(words_of(element)) else None
        elif element.tag == "p" and notes.isdisjoint(element.iterancestors()):
            heading = None


def _settle_raised_numbers(root: Element) -> None:
    """One that follows a word is a mark with no link, and one that opens a later paragraph is its note.

    Any other stays raised, so that it cannot join the digits before it.
    """
    unanswered = set[str]()
    for raised in list(root.iter("sup")):
        if not _UNLINKED_MARK.fullmatch(mark := words_of(raised)):
            continue
        before = _text_before(raised)
        if not before.strip() and mark in unanswered and _block_of(raised).tag in ("p", "li"):
            unanswered.remove(mark)
            _remove(_block_of(raised))
        elif _ENDS_WORD.search(before[-3:]) or (before.strip() and not mark[0].isdigit()):
            unanswered.add(mark)
            _remove(raised)
        else:
            raised.clear(keep_tail=True)
            raised.text = mark.translate(_RAISE)


def _remove(element: Element) -> None:
    """The element is emptied, and loses any brackets around it. A block still parts the text on its two sides."""
    parent, previous, tail = element.getparent(), element.getprevious(), element.tail or ""
    holder, side = (parent, "text") if previous is None else (previous, "tail")
    if holder is not None and not _is_block(element):
        before = getattr(holder, side) or ""
        if before[-1:] + tail[:1] in _BRACKETS:
            before, tail = before[:-1], tail[1:]
        setattr(holder, side, before.rstrip() if tail[:1] in tuple(".,;:!?") else before)
    element.clear()
    element.tail = tail
    if element.tag in HEADING_TAGS:
        element.tag = "p"
