"""Question tables: a row for each question, with or without its summary.

An answer may be a letter, a number from 0 or from 1, or the option's own text.
"""

import ast
import json
import logging
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from qa_corpus.english.text import clean, comparable, split_paragraphs
from qa_corpus.records import Book, Drops, Place, Question, Quiz, Source, SourceInfo
from qa_corpus.sources import passages
from qa_corpus.sources.fields import MAX_QUESTION_CHARACTERS, check_size, split_name, summary_paragraphs
from qa_corpus.sources.pins import parse_pin
from qa_corpus.sources.question_rows import as_option_cells, question_rows, without_marks
from qa_corpus.sources.source_file import SourceFile
from qa_corpus.sources.table_rows import Row
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import hash_file

logger = logging.getLogger(__name__)

# The columns that may hold the answer, and the number of the first option in each.
_ANSWER_COLUMNS = {"label": 0, "answernumber": 1, "answer": None}

_LETTER = re.compile(r"(?:option |answer |choice )?[(\[]?([a-z])[.)\]]?", re.IGNORECASE | re.ASCII)
_NUMBER = re.compile(r"(-?\d{1,9})(?:[.,]0*|\))?(?:[eE]\+?0+)?")
_MARKED_TEXTS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in [
        r"(?:option |answer |choice )?[(\[]?(?P<mark>[a-z]|\d\d?)"
        r"(?:[)\]] ?[.:–—-]? ?| ?[.:,=–—-]? |[.:–—-](?=\D))(?P<text>.+)",
        r"(?P<text>.+?) ?[(\[](?:option )?(?P<mark>[a-z])[)\]]",
    ]
]
_NUMBERING_REMEDY = "Use letters, or name the column 'label' (counts from 0) or 'answer_number' (counts from 1)."


def read_question_table(file: SourceFile, columns: Mapping[str, str]) -> Source:
    drops = Drops()
    rows = question_rows(file, columns, drops)
    has_options = any("options" in row.cells or row.option_columns for row in rows)
    questions = (
        _choice_questions(list(map(_with_listed_options, rows)), drops) if has_options else _open_questions(rows)
    )
    summaries: dict[str, tuple[str, ...]] = {}
    book_of = cache(_book)
    quizzes = []
    for row, question in zip(rows, questions, strict=True):
        summary = _text(row, "summary")
        if summary not in summaries:
            summaries[summary] = tuple(summary_paragraphs(split_paragraphs(summary), row.place, drops).values())
        quizzes.append(_quiz(row, question, summaries[summary], book_of(_text(row, "fulltext"))))
    _require_one_book_each(quizzes)
    model_written = any(quiz.questions[0].model_written for quiz in quizzes)
    return Source(SourceInfo(file.path.name, hash_file(file.path), model_written=model_written), quizzes, drops)


def _choice_questions(rows: list[Row], drops: Drops) -> list[Question]:
    as_read = [row_options(row) for row in rows]
    options = list(map(without_marks, as_read))
    # Options that start "1.", "2." say themselves where the answers' numbers start.
    numbered = all(
        read != shown and read[0].lstrip("([")[0] == "1" for read, shown in zip(as_read, options, strict=True) if read
    )
    from_one = numbered and not any(_text(row, "answer").strip() == "0" for row in rows)
    labels = row_labels(rows, options, 1 if from_one else None)
    questions = []
    for row, read, shown, label in zip(rows, as_read, options, labels, strict=True):
        if read != shown:
            drops.add("option mark", "a letter or number before each option's text", row.place)
        questions.append(Question(clean(_text(row, "question")), shown, label, row.place, read_as=read))
    return questions


def _open_questions(rows: list[Row]) -> list[Question]:
    values = [next((row.cells[name] for name in _ANSWER_COLUMNS if name in row.cells), None) for row in rows]
    answers = [
        [_scalar(each, "answer", row.place) for each in (value if isinstance(value, list) else [value])]
        for row, value in zip(rows, values, strict=True)
    ]
    if all(_is_mark(answer.strip()) for each in answers for answer in each if answer):
        raise InputError(
            f"{rows[0].place}: the answers are letters or numbers, but no column holds the options. "
            f"Add --column options=NAME. The other columns are: {', '.join(rows[0].extra) or 'none'}."
        )
    logger.warning("%s has no options, so its questions are read as open ones.", rows[0].place.source)
    return [
        passages.open_question(text, each, row.place)
        if (text := _text(row, "question")).strip()
        else Question("", (), None, row.place)
        for row, each in zip(rows, answers, strict=True)
    ]


def _quiz(row: Row, question: Question, paragraphs: tuple[str, ...], book: Book | None) -> Quiz:
    title = clean(_text(row, "title"))
    if question.text and (question.options or question.is_open) and not (title or paragraphs or book):
        raise InputError(f"{row.place}: the question has no title and no summary. Fill in the title on every row.")
    if question.is_open and paragraphs:
        question = passages.on_passage(question, " ".join(paragraphs))
    model_written = _text(row, "modelwritten").strip().lower() in {"true", "yes", "1"}
    return Quiz(
        title=title,
        author=clean(_text(row, "author")),
        section=clean(_text(row, "section")),
        paragraphs=paragraphs,
        questions=(replace(question, model_written=model_written, extra=row.extra),),
        place=row.place,
        split=split_name(_text(row, "split"), row.place),
        pin=parse_pin(_pin_text(row), row.place),
        book=book,
    )


def _book(raw: str) -> Book | None:
    return passages.book_of(raw) if raw.strip() else None


def _require_one_book_each(quizzes: list[Quiz]) -> None:
    books: dict[str, tuple[str, Place]] = {}
    for quiz in quizzes:
        if quiz.book:
            sha256, place = books.setdefault(quiz.work_id, (quiz.book.sha256, quiz.place))
            if sha256 != quiz.book.sha256:
                raise InputError(
                    f"{quiz.place}: the book of {quiz.title!r} differs from that in {place.position}. Give each book "
                    "a title of its own. If the column holds passages, name it with --column summary=NAME."
                )


def _pin_text(row: Row) -> str:
    value = row.cells.get("gutenbergid")
    return "; ".join(map(str, value)) if isinstance(value, list) else _text(row, "gutenbergid")


def _text(row: Row, column: str) -> str:
    value = row.cells.get(column)
    if isinstance(value, list) and (column in ("summary", "fulltext") or len(value) <= 1):
        return "\n\n".join(_scalar(paragraph, column, row.place) for paragraph in value)
    return _scalar(value, column, row.place)


def _scalar(value: Any, column: str, place: Place) -> str:
    if isinstance(value, list | dict):
        raise InputError(f"{place}: wrong shape: {column!r} holds a list or an object. Make it text or a number.")
    return "" if value is None else str(value)


def row_options(row: Row) -> tuple[str, ...]:
    row = _with_listed_options(row)
    values = row.cells.get("options") or [row.cells[name] for name in row.option_columns]
    options = [clean(_scalar(value, "options", row.place)) for value in values]
    while options and not options[-1]:  # A true-or-false question leaves c and d empty.
        options.pop()
    check_size(_text(row, "question"), options, row.place)
    return tuple(options)


def _with_listed_options(row: Row) -> Row:
    if not (value := row.cells.get("options")):
        return row
    value = _parsed(value) if isinstance(value, str) else value
    if isinstance(value, list):
        return replace(row, cells=row.cells | {"options": value})
    if isinstance(value, dict):
        others = {name: cell for name, cell in row.cells.items() if name not in ("options", *row.option_columns)}
        return replace(row, cells=as_option_cells(value, others))
    raise InputError(f'{row.place}: \'options\' is not a JSON list. Write ["one", "two"], or use columns a, b, c.')


def _parsed(cell: str) -> Any:
    """pandas writes a list as Python does. NumPy's has no commas, which Python would read as one long text."""
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        value = ast.literal_eval(cell[:MAX_QUESTION_CHARACTERS].strip())
        return value if len(value) > 1 else None
    return None


def row_labels(rows: list[Row], options: list[tuple[str, ...]], numbered_from: int | None = None) -> list[int | None]:
    labels: list[int | None] = [None] * len(rows)
    # Columns named option1, option2... say themselves where the numbers start.
    first_columns = {column for row in rows for column in row.option_columns[:1]}
    if first_columns in ({"0"}, {"1"}):
        numbered_from = int(first_columns.pop())
    for column, first_number in _ANSWER_COLUMNS.items():
        answers = {
            index: AnswerCell(value, options[index], row.place)
            for index, row in enumerate(rows)
            if (value := clean(_text(row, column))) and options[index]
        }
        resolved = _resolve_answers(list(answers.values()), numbered_from if first_number is None else first_number)
        for index, label in zip(answers, resolved, strict=True):
            if labels[index] not in (None, label):
                raise InputError(f"{rows[index].place}: two answer columns disagree. Correct or remove one.")
            labels[index] = label
    return labels


@dataclass(frozen=True, slots=True)
class AnswerCell:
    value: str
    options: tuple[str, ...]
    place: Place


_Reading = Callable[[AnswerCell], int | None]


def _resolve_answers(answers: Sequence[AnswerCell], first_number: int | None) -> list[int]:
    """Each answer's option, from 0. The whole column decides what one cell cannot: whether "2" is text or a place."""
    firsts = [0, 1] if first_number is None else [first_number]
    numberings = [_by_number(first) for first in firsts]
    readings = [_by_text, _by_letter, *numberings]
    fitting = _fitting(readings, answers)
    if first_number is not None and numberings[0] in fitting:
        fitting = numberings
    if not fitting:
        numbers = [answer for answer in answers if _NUMBER.fullmatch(answer.value) and _by_text(answer) is None]
        fitting = [_by_text, _by_letter]
        if numbers:
            # If no numbering fits, the one that fits most rows points at the row to blame.
            closest = max(numberings, key=lambda reading: sum(reading(answer) is not None for answer in numbers))
            fitting += _fitting(numberings, numbers) or [closest]
    return [_resolve(answer, fitting) for answer in answers]


def _is_mark(value: str) -> bool:
    """Whether it could only be an option's letter or place."""
    return bool(_LETTER.fullmatch(value) or re.fullmatch(r"\d(?:\.0)?", value))


def _fitting(readings: list[_Reading], answers: Sequence[AnswerCell]) -> list[_Reading]:
    return [reading for reading in readings if all(reading(answer) is not None for answer in answers)]


def _resolve(answer: AnswerCell, readings: list[_Reading]) -> int:
    labels = {label for reading in readings if (label := reading(answer)) is not None}
    if not labels:
        numbering = f" Numbers must all count from 0, or all from 1. {_NUMBERING_REMEDY}"
        raise InputError(
            f"{answer.place}: the answer {answer.value[:80]!r} is outside the {len(answer.options)} options. "
            "Give an option's letter, number or text, or leave the answer empty."
            + (numbering if _NUMBER.fullmatch(answer.value) else "")
        )
    if len(labels) > 1:
        meanings = " or ".join(repr(answer.options[label][:40]) for label in sorted(labels))
        raise InputError(
            f"{answer.place}: the answer {answer.value!r} is ambiguous: it may mean {meanings}. {_NUMBERING_REMEDY}"
        )
    return labels.pop()


def _by_text(answer: AnswerCell) -> int | None:
    """The text may have its letter or number with it, as in "B) The mill"."""
    if labels := _options_reading(answer.value, answer):
        return labels[0]
    for marked in filter(None, (pattern.fullmatch(answer.value) for pattern in _MARKED_TEXTS)):
        mark, text = marked["mark"].lower(), marked["text"]
        labels = _options_reading(text, answer) or _options_reading(text.strip('()"“”'), answer)
        for label in labels:
            if mark in (chr(ord("a") + label), str(label), str(label + 1)):
                return label
        if labels:
            raise InputError(
                f"{answer.place}: the answer {answer.value[:80]!r} has the text of option "
                f"{chr(ord('A') + labels[0])}, but says {mark.upper()}. Correct one or the other."
            )
    return None


def _options_reading(text: str, answer: AnswerCell) -> list[int]:
    wanted = comparable(text).rstrip(".")
    return [label for label, option in enumerate(answer.options) if comparable(option).rstrip(".") == wanted]


def _by_letter(answer: AnswerCell) -> int | None:
    letter = _LETTER.fullmatch(answer.value)
    return _within(answer, ord(letter[1].lower()) - ord("a")) if letter else None


def _by_number(first: int) -> _Reading:
    def read(answer: AnswerCell) -> int | None:
        number = _NUMBER.fullmatch(answer.value)
        return _within(answer, int(number[1]) - first) if number else None

    return read


def _within(answer: AnswerCell, label: int) -> int | None:
    return label if 0 <= label < len(answer.options) else None
