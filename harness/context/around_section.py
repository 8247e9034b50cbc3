"""`--overflow around-section`: a question's evidence or chapters, and as much of the book around them as fits."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from harness.context.limits import Fits, most_for_all, reads_any_length
from harness.context.overflows import Spans
from harness.endpoints.scoring import EndpointScorer
from harness.questions import Key, Question
from harness.scorers.protocol import Scorer, fits_by_characters
from harness.tasks.protocol import Task
from qa_corpus.english.text import Span, texts_of
from qa_corpus.retrieval.book_text import GAP
from qa_corpus.retrieval.selection import joined
from qa_corpus.support.errors import InputError
from qa_corpus.support.formatting import progress_bar

# A context grows in steps of about a quarter of a percent of the length, up to ten characters for each token.
_STEPS, _MOST_CHARACTERS_PER_TOKEN = 1000, 10


class LeftOut(NamedTuple):
    """Question ids, by the reason."""

    chapters_unknown: list[str]
    chapters_too_long: list[str]


def require_sections(task: Task, place: str) -> None:
    if not any(example.sources for example in task.examples):
        raise InputError(
            f"--overflow around-section needs whole books, with each question's evidence or its section_start and "
            f"section_end, and no question of {place} has them. Use --config gutenberg, or another --overflow."
        )


def left_out(task: Task, scorer: Scorer, max_length: int | None) -> LeftOut:
    """The questions whose chapters `scorer` cannot be shown whole."""
    asked = {question.key: question for question in task.questions(scorer.capabilities)}
    fits, found = _fits(scorer, list(asked.values()), max_length), LeftOut([], [])
    for example in progress_bar(task.examples, desc="Measuring chapters", unit="question", delay=1):
        question = asked[example.question.key]
        if not (sources := example.sources):
            found.chapters_unknown.append(question.id)
        elif not fits(replace(question, context=_excerpt(question.context, sources))):
            found.chapters_too_long.append(question.id)
    if sum(map(len, found)) == len(task.examples):
        raise InputError(
            f"No question is left: the chapters of {len(found.chapters_too_long):,} are past "
            f"{max_length or scorer.max_length} tokens, and those of {len(found.chapters_unknown):,} are unknown. "
            "Raise the shortest --max-length."
        )
    return found


def with_sections(
    task: Task, scorer: Scorer, max_length: int | None, controls: Sequence[str]
) -> tuple[list[Question], dict[Key, Spans]]:
    """All of the task's questions as they are asked, and by id the part of the book that each was given."""
    asked = {question.key: question for question in task.questions(scorer.capabilities)}
    fits = _fits(scorer, list(asked.values()), max_length)
    by_section: dict[tuple[str, tuple[Span, ...]], list[Question]] = defaultdict(list)
    for example in task.examples:
        if example.question.context and example.sources:
            by_section[example.question.context, tuple(example.sources)].append(asked[example.question.key])
    parts: dict[Key, Spans] = {}
    for (book, sources), questions in progress_bar(by_section.items(), desc="Fitting", unit="section", delay=1):
        requests = scorer.bundled(questions) if isinstance(scorer, EndpointScorer) else questions
        spans = _widest(requests, sources, fits, max_length or scorer.max_length or len(book))
        context = _excerpt(book, spans)
        for question in questions if spans != [(0, len(book))] else ():
            for key in (Key(question.id, variant) for variant in ["", *controls]):
                if key in asked and asked[key].context:
                    asked[key], parts[key] = replace(asked[key], context=context), list(map(list, spans))
    return list(asked.values()), parts


def _fits(scorer: Scorer, questions: list[Question], max_length: int | None) -> Fits:
    """A model of any length has no limit of its own, so it is held to the one that a user's function has."""
    if reads_any_length(scorer, questions, max_length):
        return lambda question: fits_by_characters(question, max_length)
    return scorer.fits


def _widest(questions: list[Question], sources: Sequence[Span], fits: Fits, max_length: int) -> list[Span]:
    """The same spans for all of the questions. Each source grows by as much as the others."""
    book, step = questions[0].context, -(-max_length * _MOST_CHARACTERS_PER_TOKEN // _STEPS)

    def grown(steps: int) -> list[Span]:
        return joined(book, (widened(book, span, steps * step // len(sources)) for span in sources))

    # Sources that grow into each other add less, so each must be free to take all of the room.
    most = min(_STEPS, -(-len(book) // step)) * len(sources)
    return grown(most_for_all(questions, fits, lambda steps: _excerpt(book, grown(steps)), most)[0])


def _excerpt(book: str, spans: Sequence[Span]) -> str:
    return GAP.join(texts_of(book, joined(book, spans)))


def in_book(excerpt_spans: Spans, parts: Spans) -> Spans:
    """Spans of the excerpt that is made of `parts`, as spans of the book."""
    found, position = [], 0
    for start, end in parts:
        shifted = (
            [max(start, start + first - position), min(end, start + last - position)] for first, last in excerpt_spans
        )
        found += [span for span in shifted if span[0] < span[1]]
        position += end - start + len(GAP)
    return found


def widened(book: str, section: Span, extra: int) -> Span:
    """By up to `extra` characters in whole words: half on each side, or more on one where the book ends."""
    first, last = section
    before = min(first, max(extra // 2, extra - (len(book) - last)))
    start, end = first - before, min(len(book), last + extra - before)
    while 0 < start < first and not book[start - 1].isspace():
        start += 1
    while last < end < len(book) and not book[end].isspace():
        end -= 1
    return start, end
