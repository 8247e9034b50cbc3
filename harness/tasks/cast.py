"""A question whose options are a book's characters, and finding them in its text."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field

from harness.questions import Question
from qa_corpus.characters.aliases import Aliases, Mention, find_characters
from qa_corpus.english.text import Span, sentence_spans
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import hash_value


@dataclass(frozen=True, slots=True)
class CastQuestion(Question):
    """For each option, the ways in which the book writes it, and how often it does so."""

    aliases: Aliases
    mentions: tuple[int, ...]
    book: str = field(default="", repr=False, kw_only=True)
    """The whole text, if the rows have it."""


def sentences_with_characters(text: str, aliases: Aliases) -> list[tuple[str, list[Mention]]]:
    """Each sentence that names somebody, as its other words and its mentions."""
    spans = sentence_spans(text)
    starts = [start for start, _ in spans]
    within: dict[int, list[Mention]] = {}
    for mention in find_characters(text, aliases):
        within.setdefault(bisect_right(starts, mention.start) - 1, []).append(mention)
    return [(without_mentions(text, spans[at], mentions), mentions) for at, mentions in within.items()]


def without_mentions(text: str, span: Span, mentions: list[Mention]) -> str:
    edges = [span[0], *(edge for mention in mentions for edge in (mention.start, mention.end)), span[1]]
    return " ".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def books_hash(questions: Iterable[Question]) -> list[str]:
    """Empty without books. It is no part of `rows_hash`, so runs on rows with and without their books are alike."""
    return sorted(map(hash_value, {each.book for each in questions if isinstance(each, CastQuestion) and each.book}))


def require_cast(question: Question, model: str) -> CastQuestion:
    if not isinstance(question, CastQuestion):
        raise InputError(f"{model} ranks a book's characters, and these rows have none. Use --config gutenberg_who.")
    return question


def require_books(questions: Iterable[Question]) -> None:
    """One row of each work stores its book, and a filter that drops that row would lower the work's score."""
    for question in questions:
        if isinstance(question, CastQuestion) and question.context and not question.book:
            raise InputError(
                f"No row of {question.title!r} has its book_text, which a build stores on a work's first row only. "
                "Choose the rows with --where, which keeps the books, or copy book_text to a row that you keep."
            )
