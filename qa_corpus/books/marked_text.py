"""A text with the headings that its file marks, and edits that keep their offsets right."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from qa_corpus.english.text import Span

# A heading's offset, depth and text.
Mark = tuple[int, int, str]


@dataclass(frozen=True, slots=True)
class MarkedText:
    """`headings` are in the order of their offsets."""

    text: str
    headings: tuple[Mark, ...] = ()
    contents: str = ""
    """The contents lists that were cut from the text, which are evidence of its chapters."""

    def keeping(self, spans: Iterable[Span]) -> "MarkedText":
        """The spans' texts, one after another. A heading that starts outside them is dropped."""
        return replace(joined([self._part(start, end) for start, end in spans], ""), contents=self.contents)

    def _part(self, start: int, end: int) -> "MarkedText":
        inside = tuple((at - start, depth, label) for at, depth, label in self.headings if start <= at < end)
        return MarkedText(self.text[start:end], inside)


def joined(parts: Sequence[MarkedText], separator: str) -> MarkedText:
    headings, start = list[Mark](), 0
    for part in parts:
        headings += [(start + at, depth, label) for at, depth, label in part.headings]
        start += len(part.text) + len(separator)
    return MarkedText(separator.join(part.text for part in parts), tuple(headings))
