"""The author's work alone: a book without the front and back matter that others added. In doubt, text is kept."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from qa_corpus.books.files import MarkedText
from qa_corpus.books.matter.advertisements import find_closing_advertisements, find_opening_advertisements
from qa_corpus.books.matter.blocks import Block, Stretch, blocks_of, text_of
from qa_corpus.books.matter.end_matter import find_captions, find_end_matter, find_footnotes
from qa_corpus.books.matter.evidence import Identity
from qa_corpus.books.matter.lists import CONTENTS, find_lists
from qa_corpus.books.matter.prefaces import find_prefaces
from qa_corpus.books.matter.title_pages import TITLE_PAGE, by_line, page_starts, title_page
from qa_corpus.english.text import Span

_QUOTED_WORDS = 8


@dataclass(frozen=True, slots=True)
class Cut:
    reason: str
    start: int
    text: str

    def describe(self) -> str:
        words = self.text.split()
        shown = words if len(words) <= 2 * _QUOTED_WORDS else [*words[:_QUOTED_WORDS], "...", *words[-_QUOTED_WORDS:]]
        return f"{len(words):,} {'word' if len(words) == 1 else 'words'}: {' '.join(shown)}"


def authors_text(book: MarkedText, title: str = "", author: str = "") -> tuple[MarkedText, list[Cut]]:
    """The kept text, whose `contents` holds the contents lists, and the cuts with their offsets in `book`."""
    blocks = blocks_of(book)
    reasons = _reasons(book.text, blocks, title, author) if blocks else {}
    if not reasons or len(reasons) == len(blocks):
        return book, []
    cuts = []
    for reason, group in groupby(range(len(blocks)), reasons.get):
        if reason:
            run = list(group)
            start, end = blocks[run[0]].start, blocks[run[-1]].end
            cuts.append(Cut(reason, start, book.text[start:end]))
    contents = "\n\n".join(filter(None, [book.contents, *(cut.text for cut in cuts if cut.reason == CONTENTS)]))
    return replace(book.keeping(_kept_spans(book.text, blocks, reasons)), contents=contents), cuts


def _reasons(text: str, blocks: list[Block], title: str, author: str) -> dict[int, str]:
    """Why each block is cut, by its index. The first reason found stands."""
    reasons: dict[int, str] = {}

    def cut(stretches: Iterable[Stretch]) -> None:
        for stretch in list(stretches):
            for at in range(stretch.first, stretch.stop):
                reasons.setdefault(at, stretch.reason)

    identity = Identity(title or (blocks[0].text if blocks[0].is_heading else ""), author or by_line(blocks))
    cut(find_lists(blocks))
    for start in [0, *page_starts(blocks, identity)]:
        cut(title_page(blocks, start, identity))
    page = text_of([blocks[at] for at in sorted(reasons) if reasons[at] == TITLE_PAGE])
    identity = replace(identity, title_page=page)
    cut(find_prefaces(blocks, identity, reasons))
    cut(find_end_matter(blocks, identity, reasons))
    cut(find_opening_advertisements(blocks))
    cut(find_closing_advertisements(blocks, reasons))
    cut(find_captions(blocks, reasons))
    cut(find_footnotes(text, blocks, identity))
    return reasons


def _kept_spans(text: str, blocks: list[Block], reasons: dict[int, str]) -> Iterator[Span]:
    """Where text is cut, the wider of the gaps around it stays, since gaps tell where chapters begin."""
    end = None
    for is_cut, group in groupby(range(len(blocks)), reasons.__contains__):
        run = [blocks[at] for at in group]
        if is_cut:
            continue
        line_start = text.rfind("\n", 0, run[0].start) + 1
        if end is not None:
            above = len(text[:line_start].rstrip())
            below = text.rfind("\n", 0, next(block.start for block in blocks if block.start > end)) + 1
            yield max((end, below), (above, line_start), key=lambda gap: text.count("\n", *gap))
        end = run[-1].end
        yield line_start, end
    if text.endswith("\n"):
        yield len(text) - 1, len(text)
