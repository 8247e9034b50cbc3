"""A publisher's advertisements before the story, and those after it under any heading or none."""

import re
from collections.abc import Container, Iterator

from qa_corpus.books.matter.blocks import APART, DEDICATION, WIDE, Block, Stretch, is_title_like, text_of
from qa_corpus.books.matter.lists import list_kind

ADVERTISEMENT = "advertisement"

_SELLING = re.compile(
    r"\$ ?\d|\b\d+_?s\._?|\b(?:cloth|\d+mo|\d+vo|price|cents|postpaid|net|illustrat(?:ed|ions)|publishers?|printed"
    r"|printers?|editions?|author of|series|volumes?|catalogue|press|ltd|limited|booksellers|bookstores)\b"
    r"|(?:&|and) co\b",
    re.IGNORECASE,
)
# What a story's own sentences hardly ever hold: a format, a price that ends a line, a by-line or a review's source.
_TRADE = re.compile(
    r"\b\d+(?:mo|vo)\b|(?:\$ ?\d[\d.]*|\b\d+_?[sd]\.|\bcents|\bnet|\bpostpaid)[._]*$"
    r"|^[ _]*(?:(?:edited |prepared )?by (?-i:[A-Z][\w.]* +[A-Z])|author of |(?:with [\w -]{,30})?illustrat\w+ by )"
    r"|(?:[\"”’'] ?(?:--|—) ?_?|[\"”’']\s+_)(?-i:[A-Z])[\w\s.,'’()-]{3,45}_?\.?\Z",
    re.IGNORECASE | re.MULTILINE,
)
_PRICE = re.compile(r"(?:\$ ?\d[\d. ]*|\b\d+_?[sd]\._?|\d cents\.?)(?: net\.?)?$", re.MULTILINE)
_PRINTER = re.compile(r"^[\W_]*printed (?:by|in|at)\b|\b(?:printers?|ltd|limited)\b|(?:&|\band) (?:co|sons)\b", re.I)
_BOOK_TALK = re.compile(
    r"\b(?:stor(?:y|ies)|novels?|books?|tales?|romances?|read(?:ers?|ing|able)|authors?|plot|hero(?:ine)?|characters?)\b",
    re.IGNORECASE,
)
_DIALOGUE = re.compile(r"[\"“‘'].*?[,?!][\"”’']\s+(?:\w+\s+){0,2}(?:said|asked|cried|replied|answered)\b", re.DOTALL)
_DATED_ENTRY = re.compile(r"\. +(?:1[5-9]|20)\d\d$", re.MULTILINE)
_HEADING = re.compile(
    r"(?:\w+ ){0,2}(?:books|works|novels|stories|tales)(?: etc)? (?:by|(?:of|in) th(?:is|e same) series)\b.*"
    r"|(?:also )?by the same (?:author|writer)|also by .*|uniform with this .*"
    r"|(?:some )?(?:opinions of the press|press (?:opinions|notices))\b.*|(?:advance )?praise for .*"
)
_RULE = re.compile(r"[\s*_=~—-]+")
# The characters of text that one sign of each kind vouches for.
_FOR_TRADE, _FOR_SELLING, _FOR_TALK = 400, 200, 100
_FEWEST_TRADE_SIGNS = 3
_LARGEST_SHARE = 0.25
_FRONT = 15_000
# Characters of plain story after which no advertisement is looked for, going back from the end.
_LARGEST_DEFICIT = 20_000


def find_opening_advertisements(blocks: list[Block]) -> Iterator[Stretch]:
    """Before the first chapter, from their heading for as long as titles, prices and reviews follow.

    Under any other heading, only a list of titles with their prices is one.
    """
    for at, block in enumerate(blocks):
        if block.is_division or block.start > _FRONT:
            return
        if not (block.is_short and is_title_like(block.text)):
            continue
        end = at + 1
        while end < len(blocks) and _is_entry(blocks[end], follows_heading=end == at + 1):
            end += 1
        if not _HEADING.fullmatch(block.label):
            priced = [place for place in range(at, end) if _is_priced_title(blocks[place])]
            if len(priced) >= _FEWEST_TRADE_SIGNS and priced[0] <= at + 1:
                yield Stretch(at if block.label.startswith("by ") else priced[0], priced[-1] + 1, ADVERTISEMENT)
        # With prose right under it, the heading is a collection's title: "Stories by Ada Verney".
        elif end > at + 1 and (end == len(blocks) or blocks[end].gap >= APART or list_kind(blocks[end])):
            yield Stretch(at, end, ADVERTISEMENT)


def _is_priced_title(block: Block) -> bool:
    return bool(_PRICE.search(block.text) and re.match(r"[\W_]*[A-Z'’ ]{7}", block.text))


def _is_entry(block: Block, *, follows_heading: bool) -> bool:
    if (block.gap >= WIDE and not follows_heading) or _is_the_authors(block) or list_kind(block):
        return False
    if DEDICATION.match(block.label) or (block.number and block.is_short):
        return False
    return is_title_like(block.text) or _is_trade(block) or (_balance(block) > 0 and bool(_SELLING.search(block.text)))


def _sells(blocks: list[Block]) -> bool:
    return sum(map(_balance, blocks)) >= 0 and any(_SELLING.search(each.text) or _is_trade(each) for each in blocks)


def find_closing_advertisements(blocks: list[Block], taken: Container[int]) -> Iterator[Stretch]:
    """The closing stretch in which the signs of a bookseller most outweigh the rest. It never holds a chapter."""
    best, start, balance, signs = 0, None, 0, 0
    for at in range(len(blocks) - 1, 0, -1):
        block = blocks[at]
        if _is_the_end(block):
            rest = blocks[at + 1 :]
            is_trade = rest and (_is_colophon(rest[0]) or _sells(rest) or _is_catalogue(rest))
            if is_trade or (signs >= _FEWEST_TRADE_SIGNS and _opens(blocks, at + 1)):
                start = at + 1
            break
        if blocks[-1].end - block.start > _LARGEST_SHARE * blocks[-1].end or _is_the_authors(block):
            break
        balance += 0 if at in taken else _balance(block)
        if balance < best - _LARGEST_DEFICIT:
            break
        signs += _is_trade(block)
        if balance >= best and signs >= _FEWEST_TRADE_SIGNS and _opens(blocks, at):
            best, start = balance, at
    if start is not None:
        yield Stretch(start, len(blocks), ADVERTISEMENT)
    elif len(blocks) > 1 and blocks[-1].gap >= APART and _is_colophon(blocks[-1]) and "print" in blocks[-1].label:
        yield Stretch(len(blocks) - 1, len(blocks), ADVERTISEMENT)


def _is_colophon(block: Block) -> bool:
    """A printer signs a book after the last of the author's text."""
    return block.is_short and is_title_like(block.text) and bool(_PRINTER.search(block.text))


def _is_the_end(block: Block) -> bool:
    return len(block.text) < 30 and block.label in ("the end", "finis")


def _is_the_authors(block: Block) -> bool:
    """An advertisement may name the volumes of a series."""
    is_chapter = block.is_division and block.number is not None and block.number[0] not in ("vol", "volume")
    return is_chapter or (block.opens_authors_part and not _is_trade(block) and not block.label.startswith("by "))


def _opens(blocks: list[Block], at: int) -> bool:
    """A rule or a heading, with talk of books right under it. The story's last scene may stand under one too."""
    block = blocks[at]
    is_set_off = block.gap >= APART or _RULE.fullmatch(blocks[at - 1].text) or _is_the_end(blocks[at - 1])
    if not (_RULE.fullmatch(block.text) or (block.is_heading and is_set_off)):
        return False
    for each in blocks[at : at + 8]:
        if _DIALOGUE.match(each.text):
            return False
        if _is_trade(each) or (_SELLING.search(each.text) and _balance(each) > 0):
            return True
        if _balance(each) < 0 and not is_title_like(each.text) and not _BOOK_TALK.search(each.text):
            return False
    return False


def _is_trade(block: Block) -> bool:
    return bool(_TRADE.search(block.text))


def _balance(block: Block) -> int:
    """The characters that its signs vouch for, less its own. Titles and rules count for neither side."""
    text = block.text
    vouched = _FOR_TRADE * len(_TRADE.findall(text)) + _FOR_SELLING * len(_SELLING.findall(text))
    vouched += _FOR_TALK * len(_BOOK_TALK.findall(text))
    return vouched if is_title_like(text) or _RULE.fullmatch(text) else vouched - len(text)


def _is_catalogue(blocks: list[Block]) -> bool:
    text = text_of(blocks)
    return 2 * len(_DATED_ENTRY.findall(text)) > sum(len(block.lines) for block in blocks) > 5
