"""Title pages, with their imprints and credits. A dedication or an epigraph among them is the author's."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from qa_corpus.books.matter.blocks import (
    APART,
    DEDICATION,
    WIDE,
    Block,
    Stretch,
    is_title_like,
    opens_chapter,
    plain,
    text_of,
)
from qa_corpus.books.matter.evidence import Identity
from qa_corpus.books.matter.lists import list_kind
from qa_corpus.books.matter.prefaces import is_preface

TITLE_PAGE = "title page"

_BY = re.compile(r"[\W_]*by(?![^\W_])[\W_]*(.*)", re.IGNORECASE | re.DOTALL)
_CREDIT = (
    r"publish(?:ed|ers)|copyright\w*|edition|edited|translated|illustrat\w+|engraved|printed|reprint\w*|rights reserved"
    r"|author of|(?:introduction|foreword|preface|notes|books) by|same author|co|ltd|inc"
)
# A chapter's title may hold one of these too.
_WEAK_CREDIT = (
    r"press|company|library|librarian|congress|university|college|professor|new york|boston|philadelphia|chicago|london"
)
_IMPRINT = re.compile(rf"\b(?:{_CREDIT}|{_WEAK_CREDIT})\b")
_IMPRINT_SENTENCE = re.compile(
    r"(?:(?:first|originally) (?:published|printed)|copyright|all rights|entered according|printed (?:in|by|for)"
    r"|(?:translated|edited|illustrated|published) (?:by|from|with|into|in)|with (?:\S+ ){0,3}(?:introduction|foreword"
    r"|illustrations|notes)|author of|this (?:text|edition))\b"
)
_BRACKETED = re.compile(r"\[(?:illustration|picture|frontispiece|note)", re.IGNORECASE)
_YEAR = re.compile(r"(?:1[4-9]|20)\d\d|m[cdlxvi]{3,}")
_LONGEST_PAGE = 4000
_LONGEST_IMPRINT = 320


def by_line(blocks: list[Block]) -> str:
    """The first name that follows "by" at the head of a book."""
    for block, following in pairwise(blocks[:9]):
        if re.search(r"(?i)translated|rendered|done into|edited", block.text):
            break
        if _is_by_line(block) and (match := _BY.match(block.text)):
            return match[1] or following.lines[0]
    return ""


def page_starts(blocks: list[Block], identity: Identity) -> Iterator[int]:
    """Where a title page follows other text, as a later volume's does: the title, with a by-line close below it.

    Before the first chapter the title may be worded otherwise, and the author's name or an imprint will do.
    """
    first_chapter = next((at for at in range(len(blocks)) if opens_chapter(blocks, at)), 0)
    for at, block in enumerate(blocks):
        if not at or not block.is_heading or (at >= first_chapter and block.gap < APART):
            continue
        below = list(takewhile(lambda each: not _is_prose(each), blocks[at + 1 : at + 5]))
        if identity.is_title(block):
            if any(_is_by_line(each) or (at < first_chapter and _is_imprint(each)) for each in below):
                yield at
        elif at < first_chapter and block.gap >= APART and not _is_dedication_or_epigraph(block, identity):
            names = [text_of(below[place : place + 2]) for place, each in enumerate(below) if _is_by_line(each)]
            if any(map(identity.is_author, names)) and any(map(_is_imprint, blocks[at + 1 : at + 8])):
                yield at


def title_page(blocks: list[Block], start: int, identity: Identity) -> Iterator[Stretch]:
    """From `start` to the last line that is plainly a title page's, and on to a gap if only such lines remain."""
    stop = _page_limit(blocks, start, identity)
    signs = [at for at in range(start, stop) if _is_sign(blocks, at, identity)]
    if not signs:
        return
    end = signs[-1] + 1
    gap = next((at for at in range(end, min(stop + 1, len(blocks))) if blocks[at].gap >= APART), end)
    if stop < len(blocks) and list_kind(blocks[stop]) and all(block.is_heading for block in blocks[end:stop]):
        end = stop
    elif all(block.is_short and is_title_like(block.text) for block in blocks[end:gap]) and _ends_page(blocks, gap):
        end = gap
    is_authors = False
    for at in range(start, end):
        block, above = blocks[at], text_of(blocks[start:at])
        is_credit = above.count("[") > above.count("]") or bool(_IMPRINT_SENTENCE.match(plain(block.text)))
        is_credit = is_credit or above.rstrip("_").lower().endswith("author of")
        if _is_dedication_or_epigraph(block, identity) and not is_credit:
            is_authors = True
        elif (block.gap >= APART and block.is_short) or (at in signs and not _signs_dedication(block, identity)):
            is_authors = False
        if not is_authors:
            yield Stretch(at, at + 1, TITLE_PAGE)


def _ends_page(blocks: list[Block], at: int) -> bool:
    """A gap above a paragraph may as well be the space under its heading."""
    return at < len(blocks) and (blocks[at].is_short or blocks[at].gap >= WIDE)


def _page_limit(blocks: list[Block], start: int, identity: Identity) -> int:
    for at in range(start, len(blocks)):
        block = blocks[at]
        if block.end - blocks[start].start > _LONGEST_PAGE or list_kind(block):
            return at
        is_credit = " by " in block.label and all(each.is_short for each in blocks[at + 1 : at + 2])
        if is_preface(block, identity) and not is_credit:
            return at
        if block.opens_authors_part or (block.number and not _is_by_line(block) and _heads_text(blocks, at)):
            return at
        if _is_prose(block) and len(set(_IMPRINT.findall(plain(block.text)))) < 2 and not _is_imprint(block):
            return at
    return len(blocks)


def _heads_text(blocks: list[Block], at: int) -> bool:
    """A title page may list the parts, or name its volume."""
    below = takewhile(lambda block: block.is_heading or block.text[0] == "[", blocks[at + 1 : at + 8])
    return not any(_is_imprint(block) or _is_by_line(block) for block in below if block.is_heading)


def _is_prose(block: Block) -> bool:
    return not block.is_short and not is_title_like(block.text)


def _is_sign(blocks: list[Block], at: int, identity: Identity) -> bool:
    block, before = blocks[at], blocks[at - 1].label if at else ""
    if _is_by_line(block) or _is_imprint(block) or (block.is_heading and re.search(r"\bby$", before)):
        return True
    # The line above the first paragraph may be the heading of a story or a diary's date.
    if at + 1 == len(blocks) or (blocks[at + 1].gap <= APART and not blocks[at + 1].is_heading):
        return False
    named = block.is_heading and identity.is_author(block.text)
    return named or identity.is_title(block) or bool(_YEAR.fullmatch(block.label))


def _is_by_line(block: Block) -> bool:
    match = _BY.match(block.text) if block.is_short else None
    if not match or re.match(r"(?i)the (?!author|same|rev|right|hon)", match[1]):
        return False
    return not match[1] or (match[1][0].isupper() and is_title_like(match[1]))


def _is_imprint(block: Block) -> bool:
    words = plain(block.text) if len(block.text) < 1000 else ""
    if _BRACKETED.match(block.text) or (_IMPRINT_SENTENCE.match(words) and len(words) <= _LONGEST_IMPRINT):
        return True
    found = _IMPRINT.findall(words) if is_title_like(block.text) or "copyright" in words else []
    return len(found) > 1 or any(re.fullmatch(_CREDIT, word) for word in found)


def _is_dedication_or_epigraph(block: Block, identity: Identity) -> bool:
    if identity.is_title(block):
        return False
    if DEDICATION.match(plain(block.text)) or re.match(r"(?i)scene\b", block.text):
        return True
    return block.text.lstrip("_")[:1] in "\"'“‘" or (block.text[-1] in ".!?" and _is_sentence(block))


def _is_sentence(block: Block) -> bool:
    return not is_title_like(block.text) and not _IMPRINT.search(plain(block.text))


def _signs_dedication(block: Block, identity: Identity) -> bool:
    return (
        block.gap < APART
        and not _is_imprint(block)
        and not identity.is_title(block)
        and (not _is_by_line(block) or block.label.endswith("the author"))
    )
