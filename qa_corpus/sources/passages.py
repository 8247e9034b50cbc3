"""What the readers of published reading tasks share. A passage is a work with one section, whose summary it is.

Its paragraphs are found in HTML, or in plain text that may be hard-wrapped.
"""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from html.parser import HTMLParser
from itertools import pairwise
from statistics import median
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from qa_corpus.english.text import clean, comparable, split_paragraphs
from qa_corpus.records import Answer, Book, Drop, Pairing, Place, Question, Quiz
from qa_corpus.sources.fields import check_size
from qa_corpus.sources.source_file import SourceFile
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import hash_bytes, hash_value

WITHHELD = -1
"""The label of a question whose answer key is not published."""
TEST = "test"

_LETTER = re.compile(r"\(?([a-z])(?:\).*|\.?)", re.IGNORECASE | re.ASCII | re.DOTALL)

_WIDEST_WRAP = 100
_SENTENCE_END = re.compile(r"[.!?][\"'”’)\]]*$")
_BLOCKS = {"p", "div", "hr", "li", "tr", "dt", "dd", "pre", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6"}
_CELLS = {"td", "th"}
_UNSEEN = {"title", "script", "style"}


@dataclass(frozen=True, slots=True)
class Passage(Quiz):
    """A quiz from a published set, whose split is not the user's to mend."""

    licence: str = ""
    drops: tuple[Drop, ...] = ()
    pairings: tuple[Pairing, ...] = ()
    """Raw texts that may be its book. Linking checks and cleans them."""


class Reader(ABC):
    """Tells the files of one published layout by their content, and reads them."""

    # Only such a reader is offered a file that has a question and a title or a summary.
    resembles_question_table = False

    @abstractmethod
    def recognises(self, file: SourceFile) -> bool: ...

    @abstractmethod
    def read(self, file: SourceFile) -> Iterator[Passage]: ...


class Shape(BaseModel):
    # A year among the options may arrive as a number.
    model_config = ConfigDict(coerce_numbers_to_str=True)


_Shape = TypeVar("_Shape", bound=Shape)


def validated(shape: type[_Shape], value: Any, place: Place) -> _Shape:
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        cause = f"{where}: {problem['msg'].lower()}" if where else "expected an object"
        names = ", ".join(field.alias or name for name, field in shape.model_fields.items())
        raise InputError(f"{place}: wrong shape ({cause}). It should have {names}.") from error


def passage(paragraphs: Iterable[str], questions: Iterable[Question], place: Place, split: str | None) -> Passage:
    kept = tuple(filter(None, map(clean, paragraphs)))
    # Empty passages all share one work id, which must not tie their splits together.
    return Passage("", "", "", kept, tuple(questions), place, split if kept else None)


def question(text: str, options: Sequence[str], label: int | None, place: Place) -> Question:
    check_size(text, list(options), place)
    if label is not None and not 0 <= label < len(options):
        raise InputError(f"{place}: the answer is outside the {len(options)} options. Correct the answer.")
    return Question(clean(text), tuple(map(clean, options)), label, place)


def keyed_question(text: str, options: Sequence[str], label: int | None, place: Place) -> Question:
    """For a benchmark that may withhold its keys."""
    return replace(question(text, options, None if label == WITHHELD else label, place), label=label)


def option_named(answer: str, options: Sequence[str]) -> int | None:
    for form in (clean, _loosely):
        if form(answer) in (forms := [form(option) for option in options]):
            return forms.index(form(answer))
    return None


def _loosely(text: str) -> str:
    return comparable(clean(text)).rstrip(".")


def book_of(text: str) -> Book:
    """A benchmark's own text. It is not cleaned, so that a score compares with the published ones."""
    kept = unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))
    data = kept.encode(errors="replace")
    # Unless something changed, the book is the very string that the rows share.
    kept = text if (whole := data.decode()) == text else whole
    return Book((), kept, hash_bytes(data), "source")


def on_untitled_book(book: Book, question: Question) -> Passage:
    if not book.text or book.text.isspace():
        raise InputError(f"{question.place}: the context is empty. Give the row its text, or remove it.")
    return Passage("", "", "", (), (question,), question.place, TEST, book=book)


def other_columns(row: dict[str, Any], *used: str) -> dict[str, Any]:
    return {name: value for name, value in row.items() if name not in used}


def open_question(text: str, answers: Iterable[str], place: Place) -> Question:
    """For a source that has no unanswerable questions."""
    given = [answer for answer in map(clean, answers) if answer]
    check_size(text, [" ".join(given)], place)
    if not given:
        raise InputError(f"{place}: the question has no answer. Give it one, or remove it.")
    return Question(clean(text), (), None, place, answers=tuple(map(Answer, dict.fromkeys(given))))


def on_passage(question: Question, text: str) -> Question:
    return replace(question, passage_hash=hash_value(comparable(text))[:16])


def question_place(place: Place, number: int) -> Place:
    return Place(place.source, f"{place.position}, question {number}")


def letter_label(answer: str | None, place: Place) -> int | None:
    """From "B", or from "(B) and the option's text"."""
    if not answer or not answer.strip():
        return None
    letter = _LETTER.fullmatch(answer.strip())
    if not letter:
        raise InputError(f"{place}: the answer {answer[:80]!r} is not a letter. Give the option's letter, from A.")
    return ord(letter[1].lower()) - ord("a")


def require_one_each(place: Place, **lists: Sequence[Any]) -> None:
    if len({len(values) for values in lists.values()}) > 1:
        counts = ", ".join(f"{name} has {len(values)}" for name, values in lists.items())
        raise InputError(f"{place}: the lists differ in length ({counts}). Give each an entry for every question.")


def plain_paragraphs(text: str) -> list[str]:
    """A blank line ends a paragraph. So does a line break, unless it is a hard wrap."""
    lines = [line.strip() for line in text.splitlines()]
    width = _wrap_width(lines)
    ended = [line if _is_wrapped(line, after, width) else line + "\n" for line, after in pairwise([*lines, ""])]
    return split_paragraphs("\n".join(ended))


def _wrap_width(lines: list[str]) -> float | None:
    """A text is hard-wrapped if a third of its lines stop in mid-sentence, at the width of a page."""
    cut = [len(line) for line, after in pairwise(lines) if line and after and not _SENTENCE_END.search(line)]
    is_wrapped = cut and len(cut) * 3 >= sum(map(bool, lines)) and median(cut) <= _WIDEST_WRAP
    return median(cut) if is_wrapped else None


def _is_wrapped(line: str, after: str, width: float | None) -> bool:
    if not _SENTENCE_END.search(line):
        return width is not None or after[:1].islower()
    next_word = after.partition(" ")[0]
    return width is not None and width <= len(f"{line} {next_word}") and len(line) <= _WIDEST_WRAP


def html_paragraphs(html: str) -> list[str]:
    parser = _TextParser()
    parser.feed(html)
    parser.close()
    return split_paragraphs("".join(parser.parts))


class _TextParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._unseen = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._unseen = tag in _UNSEEN
        # One <br> wraps a line, and two make the blank line that ends a paragraph.
        self.parts.append("\n\n" if tag in _BLOCKS else "\n" if tag == "br" else " " if tag in _CELLS else "")

    def handle_endtag(self, tag: str) -> None:
        self._unseen = False
        self.parts.append("\n\n" if tag in _BLOCKS else "")

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.parts.append(re.sub(r"\s+", " ", data))
