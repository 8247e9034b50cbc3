"""Notes, glossaries and indexes at the end of a book or of a part, and footnotes and captions within it."""

import re
from collections.abc import Container, Iterator

from qa_corpus.books.matter.advertisements import ADVERTISEMENT
from qa_corpus.books.matter.blocks import APART, NUMERAL, WIDE, Block, Stretch, is_chapter_title, plain, text_of
from qa_corpus.books.matter.evidence import Identity, is_scholarly, scholarly_words, signature_in

NOTES, GLOSSARY, INDEX, CAPTION = "notes", "glossary", "index or bibliography", "picture's caption"

_HEADINGS = {
    NOTES: re.compile(
        r"(?:(?:the )?(?:translator|editor)(?:'s|s)? |explanatory |textual |critical |additional )?"
        r"(?:(?:foot ?|end ?|line)notes?|notes|commentary)(?: (?:to|on|for|scene|act|\w+logue|[ivx\d]+)\b.*)?"
        r"|(?:list of )?abbreviations\b.*|errata|addend(?:a|um)"
    ),
    GLOSSARY: re.compile(
        r"(?:an? )?(?:pronouncing )?(?:glossary|vocabulary)(?: (?:of|and|to|\d+)\b.*)?|list of words\b.*"
    ),
    INDEX: re.compile(r"(?:general )?index(?: (?:of|to) .*)?|(?:select(?:ed)? )?bibliography(?: of .*)?"),
    ADVERTISEMENT: re.compile(
        r"advertisements|(?:\w+ )?(?:books|works|novels) by .*|by the same author"
        r"|.*\b(?:catalogue|list) of (?:\w+ )?books"
    ),
}
_NOTE = re.compile(
    r"\[(?:foot)?note\b|[\[{(]\w{1,3}[\]})]|\d+[.:]?\s|\*+ ?\w|_?(?:pp?|ll?|page|line|verse)\.? \d", re.IGNORECASE
)
_FOOTNOTE = re.compile(r"\[Footnote\b|(?P<mark>[\[{]\d{1,3}[\]}])(?=\s)|\*{1,3} ?(?=[^\s*][^*]*\Z)")
_SIGNED = re.compile(
    r"(?:[-—(\[]\s*_?(?:ed|editor|tr|trans|translator|(?:translator|editor)['’]s note))[\W_]*\Z", re.IGNORECASE
)
_CAPTION = re.compile(r"\[(?:Illustration|Picture|Frontispiece):([^\[\]]*)\]")
_QUOTED_RUN = 5
_NEAR = 20_000
_LARGEST_SHARE = 0.75
_FRONT_SHARE = 0.15


def end_matter_kind(block: Block) -> str:
    if not (block.is_heading or (block.gap >= WIDE and block.label)):
        return ""
    return next((kind for kind, heading in _HEADINGS.items() if heading.fullmatch(block.label)), "")


def find_end_matter(blocks: list[Block], identity: Identity, taken: Container[int]) -> Iterator[Stretch]:
    stop, numbers, seen = 0, dict[str, int](), set[str]()
    for at, block in enumerate(blocks):
        if at < stop or at in taken or not (block.may_be_heading or block.gap >= APART):
            continue
        if (kind := end_matter_kind(block)) and not is_chapter_title(blocks, at, taken):
            end = _section_end(blocks, at, numbers, seen, taken)
            is_first = block.start < _FRONT_SHARE * blocks[-1].end and not numbers and at - 1 in taken
            at_edge = end == len(blocks) or end in taken or is_first or 0 < stop >= at - 1
            fits = blocks[end - 1].end - block.start <= _LARGEST_SHARE * blocks[-1].end
            if fits and _is_matter(blocks[at:end], kind, identity, at_edge=at_edge):
                yield Stretch(at, stop := end, kind)
        elif block.number and (block.is_heading or block.is_division):
            numbers[block.number[0]] = block.number[1]
        if block.is_heading:
            seen.add(block.label)
    yield from _closing_verses(blocks, identity)


def _section_end(
    blocks: list[Block], heading: int, numbers: dict[str, int], seen: set[str], taken: Container[int]
) -> int:
    """Notes repeat the headings of the work. It goes on at the next number, or at a heading that is new."""
    own_gap, inner = min(blocks[heading].gap, WIDE), dict[str, int]()
    for at in range(heading + 1, len(blocks)):
        block = blocks[at]
        if at in taken and block.gap >= APART and not inner:
            return at
        if (len(block.text) > 200 and block.gap < APART) or end_matter_kind(block):
            continue
        is_subheading = bool(end_matter_kind(blocks[at - 1]))
        if block.number and (block.is_heading or (block.is_division and block.gap >= APART)):
            kind, number = block.number
            restarts = number <= numbers.get(kind, 0) and (is_subheading or inner or block.label in seen)
            is_next = numbers.get(kind) == number - 1 and " " not in block.label
            if kind == NUMERAL and (inner.keys() - {NUMERAL} or (block.gap < own_gap and not is_next)):
                continue
            if not restarts:
                return at
            inner[kind] = number
        elif block.is_heading and not is_subheading and not inner:
            is_new = block.gap >= own_gap and len(block.label) > 1 and block.label not in seen
            if is_new or block.opens_authors_part:
                return at
    return len(blocks)


def _is_matter(section: list[Block], kind: str, identity: Identity, *, at_edge: bool) -> bool:
    """A story may hold a character's notes or a newspaper's advertisements, so the heading alone is not enough."""
    body, text = section[1:], text_of(section[1:])
    speech = sum(len(block.text) for block in body if block.text[0] in "\"“‘'")
    if 4 * speech > len(text) and not is_scholarly(text, 500):
        return False
    if kind == ADVERTISEMENT:
        return at_edge or (identity.is_author(section[0].text) and len(text) < 2000)
    if kind != NOTES:
        return at_edge or all(len(block.text) < 400 for block in body)
    numbered = sum(len(block.text) for block in body if _NOTE.match(block.text) or "] " in block.text[:40])
    listed = at_edge and 2 * sum(len(block.text) for block in body if _is_table(block)) > len(text)
    return listed or 2 * numbered >= len(text) or is_scholarly(text, 800 if at_edge else 300)


def _is_table(block: Block) -> bool:
    return 2 * sum(len(line) < 45 for line in block.lines) > len(block.lines) > 1


def _closing_verses(blocks: list[Block], identity: Identity) -> Iterator[Stretch]:
    """A translator's own, which are signed."""
    signer = signature_in(blocks[-1])
    is_credited = signer.count(".") > 1 and identity.credits_signer(signer) and not identity.is_author(signer)
    if is_credited and len(blocks) > 2 and blocks[-2].gap >= APART:
        yield Stretch(len(blocks) - 2, len(blocks), NOTES)


def find_captions(blocks: list[Block], taken: Container[int]) -> Iterator[Stretch]:
    """Those that repeat words of the story, which would tell of a scene twice, and often before its time."""
    captions = {at: match for at, block in enumerate(blocks) if (match := _CAPTION.fullmatch(block.text))}
    if not captions:
        return
    story = plain(text_of([block for at, block in enumerate(blocks) if at not in captions and at not in taken]))
    for at, caption in captions.items():
        words = plain(caption[1]).split()
        runs = (" ".join(words[first : first + _QUOTED_RUN]) for first in range(len(words) - _QUOTED_RUN + 1))
        if any(run in story for run in runs):
            yield Stretch(at, at + 1, CAPTION)


def find_footnotes(text: str, blocks: list[Block], identity: Identity) -> Iterator[Stretch]:
    """Notes among the paragraphs, where they are plainly an editor's or a translator's."""
    has_editor = identity.credits(r"translat|edited|editor")
    for at, block in enumerate(blocks):
        if not (note := _FOOTNOTE.match(block.text)):
            continue
        # A paragraph of the story may open with a note's mark, but then nothing has referred to it yet.
        before = text[max(0, block.start - _NEAR) : block.start]
        if note["mark"] and not re.search(rf"\S ?{re.escape(note['mark'])}", before):
            continue
        if note[0].startswith("[Footnote") and not block.text.endswith("]"):
            continue
        personal = re.search(r"\b(?:I|my|me)\b|(?i:author['’]s note|marg\. note)", block.text)
        editorial = scholarly_words(block.text) if note[0][0] == "*" else not personal
        if _SIGNED.search(block.text[-40:]) or (has_editor and editorial):
            yield Stretch(at, at + 1, NOTES)
