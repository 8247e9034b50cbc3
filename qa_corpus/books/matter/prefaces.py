"""Introductions, prefaces and afterwords that somebody other than the author wrote."""

import re
from collections.abc import Container, Iterator
from itertools import pairwise

from qa_corpus.books.matter.blocks import (
    APART,
    DEDICATION,
    NUMERAL,
    WIDE,
    Block,
    Stretch,
    is_chapter_title,
    is_title_like,
    plain,
    text_of,
)
from qa_corpus.books.matter.evidence import Identity, is_scholarly, scholarly_words, signature_in
from qa_corpus.books.matter.lists import list_kind

INTRODUCTION = "another writer's introduction or afterword"

_ROLE = r"(?:translator|editor|publisher)(?:'s|s)?"
_HEADING = re.compile(
    rf"(?:the |an? )?(?:{_ROLE} |general |critical |bi(?:bli)?ographical |introductory |prefatory |editorial )*"
    r"(?:preface|introduction|foreword|afterword|note|appendix|chronology|biography|memoir|appreciation"
    r"|(?:(?<=al )|(?<=ory ))(?:sketch|notice|essay|study|remarks))"
    r"(?: (?:to|by|on|of) .*)?|about the author|chief events .*|introductory"
)
_TRANSLATING = re.compile(r"translat|editor|edited")
_LARGEST_SHARE = 0.4
# Characters for each word of an editor's vocabulary, or for each mention of the author.
_SCHOLARLY, _VERY_SCHOLARLY, _OFTEN_NAMED = 1500, 300, 5000
_SIGNATURE_LINES = 4
_SHORT_SECTION = 1500
_OPENING_OF_ESSAY = 15  # Paragraphs.


def is_preface(block: Block, identity: Identity) -> bool:
    if not block.is_heading:
        return False
    is_life = re.match(r"(?:the |a )?(?:life|memoir|sketch) of ", block.label)
    about = (is_life and not identity.is_author(identity.title)) or re.match(r"on \w+'s ", block.label)
    return bool(_HEADING.fullmatch(block.label) or (about and identity.is_author(block.text)))


def find_prefaces(blocks: list[Block], identity: Identity, taken: Container[int]) -> Iterator[Stretch]:
    """`taken` has the blocks of title pages and lists, whose lines only look like headings."""
    stop, in_front = 0, True
    for at, block in enumerate(blocks):
        if at < stop or at in taken:
            continue
        in_front = in_front and not block.is_division and block.start < _LARGEST_SHARE * blocks[-1].end
        if is_preface(block, identity):
            if is_chapter_title(blocks, at, taken):
                continue
        elif not (in_front and _opens_essay(blocks, at, identity, is_first=at == stop or at - 1 in taken)):
            continue
        end = _foreign_end(blocks, at, identity, follows_another=0 < stop == at)
        if end and blocks[end - 1].end - block.start <= _LARGEST_SHARE * blocks[-1].end:
            yield Stretch(at, stop := end, INTRODUCTION)


def _opens_essay(blocks: list[Block], at: int, identity: Identity, *, is_first: bool) -> bool:
    """A critic may give an introduction any title, or none, so its text has to be plainly about the author's work."""
    block = blocks[at]
    if not (block.is_heading or is_first) or block.opens_authors_part or DEDICATION.match(block.label):
        return False
    # A life, or an author's story of their own, may name the author too.
    if identity.is_author(identity.title) or not (is_first or block.gap >= APART):
        return False
    # The first pages must name the author. Without this, each heading of a play would search the whole book.
    if not identity.mentions(text_of(blocks[at : at + _OPENING_OF_ESSAY])):
        return False
    section = blocks[at : _section_edges(blocks, at, identity)[1]]
    if any(each.gap >= WIDE and not each.is_short for each in section[2:3]) or _is_narrative(section):
        return False
    text = text_of([each for each in section if not is_title_like(each.text)])
    mentions = identity.mentions(text)
    return mentions > 2 and mentions * _SCHOLARLY >= len(text) and is_scholarly(text, 2 * _VERY_SCHOLARLY)


def _is_narrative(section: list[Block]) -> bool:
    speeches = sum(block.text[0] in "\"“‘'" for block in section)
    return 4 * speeches > len(section)


def _foreign_end(blocks: list[Block], heading: int, identity: Identity, *, follows_another: bool) -> int | None:
    """The first section decides. Each further one must show that it belongs, since the story may begin with it."""
    edges = _section_edges(blocks, heading, identity)
    if edges[1] == heading + 1:
        return None
    if not _is_foreign(blocks[heading : edges[1]], identity, follows_another=follows_another):
        # A long essay may open with the times, and come to the author later.
        later = _last_of_essay(blocks, edges, identity)
        if later is None or not _is_foreign(blocks[heading : edges[later]], identity, follows_another=follows_another):
            return None
        del edges[1:later]
    end = edges[1]
    numeral = blocks[heading + 1].number == (NUMERAL, 1)
    reach = edges[_last_of_essay(blocks, edges, identity) or 0]
    for count, (start, stop) in enumerate(pairwise(edges[1:]), 2):
        section = blocks[start:stop]
        if _signature(blocks[heading:start]):
            break
        if stop <= reach or (numeral and section[0].number == (NUMERAL, count)) or _continues(section, identity):
            end = stop
        elif section[0].is_heading or section[-1].end - section[0].start > _SHORT_SECTION:
            break
    return _after_signature(blocks, heading, end) or end


def _last_of_essay(blocks: list[Block], edges: list[int], identity: Identity) -> int | None:
    """Which edge ends the last section about the author that is reached through an essay's prose alone."""
    last = None
    for place, (start, stop) in enumerate(pairwise(edges), 1):
        section = blocks[start:stop]
        text = text_of(section)
        if _discusses_author(text, identity):
            last = place
        elif _is_narrative(section) or not is_scholarly(text, _SCHOLARLY):
            break
        if _signature(section):
            break
    return last


def _section_edges(blocks: list[Block], heading: int, identity: Identity) -> list[int]:
    """Where the preface's sections start, and then where something else surely does."""
    edges, body = [heading], None
    for at in range(heading + 1, len(blocks)):
        block = blocks[at]
        if block.is_division or block.opens_authors_part or list_kind(block) or is_preface(block, identity):
            return [*_without_minor(blocks, edges, at), at]
        if body is None:
            body = None if block.is_short else at
        elif identity.is_title(block):
            return [*_without_minor(blocks, edges, at), at]
        elif block.gap >= WIDE or (block.is_heading and not _is_closing_line(blocks, at)):
            edges.append(at)
    return [*edges, len(blocks)]


def _without_minor(blocks: list[Block], edges: list[int], limit: int) -> list[int]:
    """Where the work plainly opens after the preface, a heading with less space than the preface's is a subheading."""
    if (number := blocks[limit].number) and number[1] > 1:
        return edges
    own = min(blocks[edges[0]].gap, WIDE)
    return [at for at in edges if blocks[at].gap >= own or (blocks[at].number or [""])[0] == NUMERAL]


def _is_closing_line(blocks: list[Block], at: int) -> bool:
    """A signature, a place or a date: no text follows it before the next gap."""
    if blocks[at].gap > APART or blocks[at].number:
        return False
    for block in blocks[at + 1 : at + 1 + _SIGNATURE_LINES]:
        if block.gap >= APART and block.is_heading:
            return True
        if not block.is_short:
            return False
    return at + _SIGNATURE_LINES >= len(blocks) or bool(signature_in(blocks[at]))


def _signature(section: list[Block]) -> str:
    closing = []
    for block in reversed(section[2:][-_SIGNATURE_LINES:]):
        if not block.is_short:
            break
        closing.append(block)
    return next((name for block in reversed(closing) if (name := signature_in(block))), "")


def _after_signature(blocks: list[Block], heading: int, end: int) -> int | None:
    """What follows a signature after a gap, such as a half-title or a dedication, is no part of the preface."""
    last = next((at for at in range(end - 1, heading, -1) if not blocks[at].is_short), end)
    return next((at for at in range(last + 2, end) if blocks[at].gap >= WIDE), None)


def _is_foreign(section: list[Block], identity: Identity, *, follows_another: bool) -> bool:
    """A made-up editor signs and talks of manuscripts too, but is not on the title page and never names the author."""
    heading, text = section[0].label, text_of(section[1:])
    opening = " ".join(block.label for block in section[:3] if is_title_like(block.text))
    stated = re.search(r"\bby (.+)", opening)
    signer = _signature(section)
    if re.search(r"author's|the author\b", opening) or (signer and identity.is_author(signer)):
        return False
    if re.search(r"\bthe author\W*\Z", text[-80:], re.IGNORECASE) or (stated and identity.is_author(stated[1])):
        return False
    words, mentions = scholarly_words(text), identity.mentions(text)
    translating = sum(bool(_TRANSLATING.match(word)) for word in words)
    has_editor = identity.credits(r"translat|edited|editor|rendered|done into")
    outsider = bool(stated or signer or re.match(rf"(?:the )?{_ROLE} ", heading))
    return any(
        [
            _discusses_author(text, identity),
            mentions and (translating > 1 or (outsider and len(words) > 1)),
            signer and identity.credits_signer(signer),
            stated and words,
            "introduction" in heading
            and identity.credits(r"introduction (?:\w+ ){0,2}by")
            and mentions + len(words) > 1,
            has_editor and (translating > 1 or (outsider and words) or (translating and len(text) < _SHORT_SECTION)),
            follows_another and translating and (signer or len(text) < _SHORT_SECTION),
            signer and translating > 1 and is_scholarly(text, _VERY_SCHOLARLY) and "introduction" in heading,
            translating > 2 and translating * _VERY_SCHOLARLY >= len(text),
        ]
    )


def _discusses_author(text: str, identity: Identity) -> bool:
    mentions = identity.mentions(text)
    return mentions > 1 and mentions * _OFTEN_NAMED >= len(text) and is_scholarly(text, _SCHOLARLY)


def _continues(section: list[Block], identity: Identity) -> bool:
    text = text_of(section)
    if len(text) < _SHORT_SECTION and (initials := re.search(r"(?:[A-Z]\. ?){2,3}\Z", text)):
        return not identity.is_author(initials[0])
    if re.search(r"\b(?:dedicated|inscribed)\b", plain(text[:400])) or all(block.is_short for block in section):
        return False
    return _discusses_author(text, identity) or (len(scholarly_words(text)) > 3 and is_scholarly(text, _VERY_SCHOLARLY))
