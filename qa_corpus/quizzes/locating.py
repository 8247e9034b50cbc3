"""Finding a quiz's edits and quotes in its book."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from rapidfuzz import fuzz

from qa_corpus.english.text import Span
from qa_corpus.records import Question

_PARAGRAPH_BREAK = re.compile(r"\n[^\S\n]*\n")
_WORDS_OF_CONTEXT = 5
_REPEATS_SHOWN = 3
# The search for the nearest text takes time in proportion to this.
_COMPARED_CHARACTERS = 200


@dataclass(frozen=True, slots=True)
class Sites:
    """Where a question's edits and quotes lie in the unedited book."""

    edits: tuple[Span, ...]
    quotes: tuple[Span, ...]


class NotLocatedError(ValueError):
    """Words that are not in the book exactly once."""


def locate(questions: Sequence[Question], text: str) -> tuple[dict[int, Sites], list[tuple[int, str]]]:
    """The sites of each sound question, by its index, and the faults of the others."""
    sites, faults = dict[int, Sites](), list[tuple[int, str]]()
    for index, question in enumerate(questions):
        spans = []
        for name, words in _wanted(question):
            try:
                spans.append(find_once(words, text))
            except NotLocatedError as error:
                faults.append((index, f"{name}: {error}"))
        if len(spans) == len(question.edits) + len(question.quotes):
            sites[index] = Sites(tuple(spans[: len(question.edits)]), tuple(spans[len(question.edits) :]))
    faults += _overlaps(questions, sites, text)
    faulty = {index for index, _ in faults}
    return {index: each for index, each in sites.items() if index not in faulty}, sorted(faults)


def find_once(words: str, text: str) -> Span:
    """Any white space matches any other, but the words must lie within one paragraph."""
    matches = list(islice(_occurrences(words, text), _REPEATS_SHOWN + 1))
    inside = [match for match in matches if not _PARAGRAPH_BREAK.search(match[0])]
    if len(inside) == 1:
        return inside[0].span()
    if inside:
        places = " and ".join(repr(_with_context(text, match.span())) for match in inside[:_REPEATS_SHOWN])
        raise NotLocatedError(f"{words!r} is in the book more than once, as in {places}. Add words to single one out.")
    if matches:
        raise NotLocatedError(f"{words!r} runs over the end of a paragraph. Keep to the words of one paragraph.")
    raise NotLocatedError(
        f"{words!r} is not in the book. The nearest text is {_nearest(words, text)!r}. Copy it exactly."
    )


def _occurrences(words: str, text: str) -> Iterator[re.Match[str]]:
    """Those that overlap each other too."""
    pattern, start = re.compile(r"\s+".join(map(re.escape, words.split()))), 0
    while match := pattern.search(text, start):
        yield match
        start = match.start() + 1


def _wanted(question: Question) -> list[tuple[str, str]]:
    edits = [(f"edit {number}", edit.find) for number, edit in enumerate(question.edits, 1)]
    return edits + [(f"quote {number}", quote) for number, quote in enumerate(question.quotes, 1)]


def _overlaps(questions: Sequence[Question], sites: dict[int, Sites], text: str) -> Iterator[tuple[int, str]]:
    """Two quotes may overlap, since neither is changed."""
    placed = sorted(
        (span, index, name)
        for index, each in sites.items()
        for span, (name, _) in zip(each.edits + each.quotes, _wanted(questions[index]), strict=True)
    )
    for at, (span, index, name) in enumerate(placed):
        for other_span, other_index, other_name in islice(placed, at + 1, None):
            if other_span[0] >= span[1]:
                break
            if name.startswith("edit") or other_name.startswith("edit"):
                (earlier, its_name), (later, own_name) = sorted([(index, name), (other_index, other_name)])
                shared = _with_context(text, (other_span[0], min(span[1], other_span[1])))
                place = questions[earlier].place
                other = f"{its_name} of {place.position if place.source == questions[later].place.source else place}"
                yield later, f"{own_name} overlaps {other}, in {shared!r}. Shorten or move one of them."


def _nearest(words: str, text: str) -> str:
    flat = " ".join(text.split())
    best = fuzz.partial_ratio_alignment(" ".join(words.split())[:_COMPARED_CHARACTERS], flat)
    return _with_context(flat, (best.dest_start, best.dest_end), 2) if best else ""


def _with_context(text: str, span: Span, words: int = _WORDS_OF_CONTEXT) -> str:
    before = re.search(rf"(?:\S+\s+){{0,{words}}}\S*\Z", text[max(0, span[0] - 30 * words) : span[0]])
    after = re.match(rf"\S*(?:\s+\S+){{0,{words}}}", text[span[1] : span[1] + 30 * words])
    assert before and after
    return " ".join((before[0] + text[span[0] : span[1]] + after[0]).split())
