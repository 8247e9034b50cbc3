"""Drawing an edition of a quiz's book.

The quiz's edits and quotes are located in the book. One version of each question's edits is written into it, which
gives the question its key and its evidence.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice

from rapidfuzz import fuzz

from qa_corpus.books.files import MarkedText
from qa_corpus.english.text import Span, paragraph_spans
from qa_corpus.records import Corpus, Question
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import hash_value

_FAULTS_SHOWN = 10
# A line that ends sooner than this was ended on purpose, as in verse or a heading.
_SHORTEST_WRAPPED_LINE = 45

_PARAGRAPH_BREAK = re.compile(r"\n[^\S\n]*\n")
_WORDS_OF_CONTEXT = 5
_REPEATS_SHOWN = 3
# The search for the nearest text takes time in proportion to this.
_COMPARED_CHARACTERS = 200


def draw_editions(corpus: Corpus, seed: int) -> None:
    """Changes the books and the questions of quiz files in place."""
    if seed and not corpus.has_quiz_files:
        raise InputError(
            "--edition is for quiz files, such as those of novels, and these sources have none. Leave it out."
        )
    for work in corpus.works:
        places = [(each.questions, at) for each in work.sections for at, own in enumerate(each.questions) if own.edits]
        if not (places and (book := work.book)):
            continue
        questions = [own[at] for own, at in places]
        edited, drawn = draw_edition(
            MarkedText(book.text, book.headings), questions, list(map(work.id_of, questions)), seed
        )
        work.book = replace(book, text=edited.text, headings=edited.headings)
        for (own, at), question in zip(places, drawn, strict=True):
            own[at] = question


def draw_edition(
    book: MarkedText, questions: Sequence[Question], ids: Sequence[str], seed: int
) -> tuple[MarkedText, list[Question]]:
    """The edited book, and the questions with their labels and their evidence in it."""
    book = unwrapped(book)
    sites, faults = locate(questions, book.text)
    if faults:
        lines = [f"{questions[index].place}, {fault}" for index, fault in faults]
        more = [f"There are {len(lines) - _FAULTS_SHOWN} more such faults."] if len(lines) > _FAULTS_SHOWN else []
        raise InputError("\n".join(lines[:_FAULTS_SHOWN] + more))
    keys = draw_keys(ids, [len(question.options) for question in questions], seed)
    rewriting = _Rewriting(
        [
            (span, edit.versions[key])
            for index, (question, key) in enumerate(zip(questions, keys, strict=True))
            for edit, span in zip(question.edits, sites[index].edits, strict=True)
        ]
    )
    drawn = []
    for index, (question, key) in enumerate(zip(questions, keys, strict=True)):
        edits = list(zip(question.edits, map(rewriting.moved_span, sites[index].edits), strict=True))
        evidence = [span for edit, span in edits if not edit.decoy] + list(
            map(rewriting.moved_span, sites[index].quotes)
        )
        decoys = [span for edit, span in edits if edit.decoy]
        drawn.append(
            replace(question, label=key, edition=seed, evidence=tuple(sorted(evidence)), decoys=tuple(sorted(decoys)))
        )
    return rewriting.applied_to(book), drawn


def draw_keys(ids: Sequence[str], option_counts: Sequence[int], seed: int) -> list[int]:
    """The keys of one book's questions, spread evenly over the options.

    Published scores rest on this draw, so it is frozen. It uses hashes, since `random` may change with Python.
    """
    groups = defaultdict[int, list[int]](list)
    for index in sorted(range(len(ids)), key=lambda index: hash_value(["edition", seed, ids[index]])):
        groups[option_counts[index]].append(index)
    keys = [0] * len(ids)
    for count, indexes in groups.items():
        # The options that get one key more than the others differ from book to book.
        options = sorted(range(count), key=lambda option: hash_value(["option", seed, min(ids), option]))
        for rank, index in enumerate(indexes):
            keys[index] = options[rank % count]
    return keys


def unwrapped(book: MarkedText) -> MarkedText:
    """Each paragraph of prose on one line. In a hard-wrapped text, the length of a line would give an edit away."""
    replacements = []
    for start, end in paragraph_spans(book.text):
        *lines, _ = book.text[book.text.rfind("\n", 0, start) + 1 : end].split("\n")
        long_lines = sum(len(line) >= _SHORTEST_WRAPPED_LINE for line in lines)
        if 2 * long_lines >= len(lines):
            replacements.append(((start, end), " ".join(book.text[start:end].split())))
    return _Rewriting(replacements).applied_to(book)


class _Rewriting:
    """Replacements of stretches that do not overlap, and where they move the text's offsets to."""

    def __init__(self, replacements: list[tuple[Span, str]]) -> None:
        self._replacements = sorted(replacements)
        self._ends = [end for (_, end), _ in self._replacements]
        self._growth = [0, *accumulate(len(words) - (end - start) for (start, end), words in self._replacements)]

    def moved(self, offset: int) -> int:
        return offset + self._growth[bisect_right(self._ends, offset)]

    def moved_span(self, span: Span) -> Span:
        return self.moved(span[0]), self.moved(span[1])

    def applied_to(self, book: MarkedText) -> MarkedText:
        pieces, position = [], 0
        for (start, end), words in self._replacements:
            pieces += [book.text[position:start], words]
            position = end
        headings = tuple((self.moved(at), depth, label) for at, depth, label in book.headings)
        return replace(book, text="".join([*pieces, book.text[position:]]), headings=headings)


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
