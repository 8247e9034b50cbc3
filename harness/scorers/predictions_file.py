"""Answers that were made elsewhere, read from a file by question id."""

import ast
import json
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from harness.outputs import Answer, Capabilities, no_answer
from harness.questions import Key, Question
from harness.scorers.answers import checked_answer
from harness.scorers.protocol import Fit, Scorer
from harness.tasks.controls import controls_of
from harness.tasks.predictions import UNANSWERED
from harness.tasks.ties import drawn_choice, leaders
from qa_corpus.english.text import plain_words
from qa_corpus.sources.files import refuse_repeated_keys
from qa_corpus.sources.passages import option_named
from qa_corpus.sources.source_file import DELIMITED, SourceFile
from qa_corpus.sources.table_rows import UNNAMED, Layout, Row, object_row, read_rows
from qa_corpus.sources.workbooks import WORKBOOKS
from qa_corpus.support.errors import InputError

_LAYOUT = Layout(
    {
        "id": ["questionid", "qid"],
        "prediction": ["pred", "choice"],
        "inputtokens": ["prompttokens"],
        "outputtokens": ["completiontokens"],
        **{name: [] for name in ["answer", "scores", "controls", "evidence", "cost", "trace", "error"]},
    },
    required="id",
    example="id, prediction",
)
_NUMBER = re.compile(r"[-+]?(?:\d{1,20}(?:\.\d*|,0{1,2})?|\.\d+)(?:e[-+]?\d{1,3})?", re.IGNORECASE)
_GROUPED_DIGITS = re.compile(r"[1-9]\d{0,2}(?:[,.\s'’]\d{3})+")
# How pandas, R and Python write a missing value.
_MISSING = {"", "nan", "na", "n/a", "<na>", "null", "none"}
_DETAILS = ["evidence", "input_tokens", "output_tokens", "cost", "self_reported", "trace"]
_MOST_NAMED = 10

_Reading = Callable[[float, tuple[str, ...]], int | None]
"""Gives the option that a number stands for."""


class PredictionsScorer(Scorer):
    capabilities = Capabilities(answers_in_words=True, prompted=True, gives_confidence=False, reads_every_option=True)

    def __init__(self, path: Path, asked: Sequence[Question], in_split: Collection[str], controls: list[str]) -> None:
        """`asked` may be a sample of the questions `in_split`."""
        rows = _read(path)
        ids = [str(row.cells["id"]).strip() for row in rows]
        _check_ids(path, ids, [question.id for question in asked], in_split)
        self._rows = dict(zip(map(Key, ids), rows, strict=True))
        self._details = {question.key: _details(self._rows[question.key], question) for question in asked}
        self._original: dict[Key, Question] = {}
        for question in asked:
            for name in controls_of(question, controls):
                self._rows[Key(question.id, name)] = _control_row(self._rows[question.key], name)
                self._original[Key(question.id, name)] = question
        # "2" may be an index or an option's text, and "A" a letter or a text. The file as a whole tells which.
        answers = [row.cells.get("prediction") for row in rows]
        self._has_texts = any(map(_is_text, answers))
        self.only_chooses = not self._has_texts and any(answer not in (None, "") for answer in answers)
        self._all_numbers = {number for answer in answers if (number := _number(answer)) is not None} - {UNANSWERED}
        numbered = [
            (number, question)
            for question in asked
            if question.options
            and (number := _number(self._rows[question.key].cells.get("prediction"))) in self._all_numbers
        ]
        self._reading = self._reading_of(numbered)
        self.notes = self._doubts(numbered) + self._unused_scores(asked)

    def stream(self, contexts: Sequence[list[Question]], fit: Fit) -> Iterator[dict[Key, Answer]]:
        yield {question.key: self._scored(question) for questions in contexts for question in questions}

    def _reading_of(self, numbered: list[tuple[float, Question]]) -> _Reading:
        """A number is an index, unless the file gives its other answers as text, or only the texts fit."""
        is_text = [_by_text(number, question.options) is not None for number, question in numbered]
        if self._has_texts:
            return _by_text if any(is_text) else _from_zero
        return _by_text if all(is_text) and not _fits(_from_zero, numbered) else _from_zero

    def _doubts(self, numbered: list[tuple[float, Question]]) -> list[str]:
        """A note, if the numbers could all mean something else and no scores bear them out."""
        if self._has_texts or not _fits(self._reading, numbered) or all(self._graded(each) for _, each in numbered):
            return []
        others = [
            meaning
            for reading, meaning in _MEANINGS.items()
            if _fits(reading, numbered)
            and not (reading is _from_one and 0 in self._all_numbers)
            and any(reading(number, each.options) != self._reading(number, each.options) for number, each in numbered)
        ]
        if not others:
            return []
        return [
            f"The file's numbers are read as {_MEANINGS[self._reading]}, but may be {' or '.join(others)}. "
            "If they are, give the options' letters instead."
        ]

    def _unused_scores(self, asked: Sequence[Question]) -> list[str]:
        unused = [
            row.place
            for question in asked
            if question.options
            and (row := self._rows[question.key])
            and _has_several_scores(row)
            and self._choice(question) not in (None, UNANSWERED)
            and not self._graded(question)
        ]
        if not unused:
            return []
        return [
            f"{len(unused)} of {len(asked)} predictions are scored without their scores, which favour another option "
            f"or are not a number for each option. The first is in {unused[0].position}."
        ]

    def _scored(self, shown: Question) -> Answer:
        question = self._original.get(shown.key, shown)
        details = self._details.get(shown.key, Answer())
        with self._naming_row(shown):
            scored = no_answer(question.options, details.error) if details.error else self._answer(shown, question)
        scored = replace(scored, **{name: getattr(details, name) for name in _DETAILS})
        if question.options == shown.options:
            return scored
        return replace(scored, scores=[scored.scores[question.options.index(option)] for option in shown.options])

    @contextmanager
    def _naming_row(self, shown: Question) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except ValueError as fault:
            place, question = self._rows[shown.key].place, self._original.get(shown.key, shown)
            raise InputError(f"{place}: the answer to question {question.id} is {fault}.") from None

    def _answer(self, shown: Question, question: Question) -> Answer:
        cells = self._rows[shown.key].cells
        answer, scores = cells.get("prediction"), _listed(cells.get("scores"))
        if answer in (None, "") and not scores and (reply := _reply(self._rows[shown.key], question)):
            return checked_answer(Answer(text=reply), question)
        if not question.options:
            return checked_answer(str(answer) if isinstance(answer, int | float) else answer or "", question)
        index = self._choice(shown)
        if index is None and scores:
            return checked_answer(scores, question)
        if index in (None, UNANSWERED):
            return no_answer(question.options)
        graded = self._graded(shown)
        return _with_winner(graded, index, question) if graded else checked_answer(index, question)

    def _graded(self, shown: Question) -> Answer | None:
        """The prediction stands. Scores beside it rank the other options, if they agree with it."""
        scores, index = _listed(self._rows[shown.key].cells.get("scores")), self._choice(shown)
        with suppress(ValueError):
            if isinstance(scores, list) and index in leaders((graded := checked_answer(scores, shown)).scores):
                return graded
        return None

    def _choice(self, shown: Question) -> Any:
        """An index, a list of scores or None. A control's number is always an index."""
        answer, question = self._rows[shown.key].cells.get("prediction"), self._original.get(shown.key, shown)
        with self._naming_row(shown):
            if (number := _number(answer)) is not None:
                return _numbered_option(
                    number, question.options, _from_zero if question is not shown else self._reading
                )
            if isinstance(answer, str):
                return self._named_option(answer.strip(), question.options)
        return _listed(answer)

    def _named_option(self, answer: str, options: tuple[str, ...]) -> Any:
        if self._has_texts and (index := option_named(answer, options)) is not None:
            return index
        letters = list(ascii_uppercase[: len(options)])
        if (letter := "".join(plain_words(answer)).upper()) in letters:
            return letters.index(letter)
        if answer and not answer.startswith("["):
            raise ValueError(
                f"{answer[:80]!r}, which is no option's index, letter or text. Correct it, or leave it empty"
            )
        return _listed(answer)


def _number(cell: Any) -> float | None:
    """As JSON, a spreadsheet or numpy.savetxt writes it."""
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text := str(cell).strip()) else None


def _is_text(answer: Any) -> bool:
    if not isinstance(answer, str) or _number(answer) is not None or isinstance(_listed(answer), list):
        return False
    return len("".join(plain_words(answer))) > 1 or (bool(answer.strip()) and not re.search("[A-Za-z]", answer))


def _has_several_scores(row: Row) -> bool:
    """A run on entailment pairs stores one score for each, which ranks no options."""
    scores = _listed(row.cells.get("scores"))
    return isinstance(scores, list) and len(scores) > 1


def _from_zero(number: float, options: tuple[str, ...]) -> int | None:
    return int(number) if number in range(len(options)) else None


def _from_one(number: float, options: tuple[str, ...]) -> int | None:
    return _from_zero(number - 1, options)


def _by_text(number: float, options: tuple[str, ...]) -> int | None:
    return next((index for index, option in enumerate(options) if _number(option) == number), None)


_MEANINGS: dict[_Reading, str] = {
    _from_zero: "indexes that count from 0",
    _by_text: "the options' text",
    _from_one: "places that count from 1",
}


def _fits(reading: _Reading, numbered: list[tuple[float, Question]]) -> bool:
    return all(reading(number, question.options) is not None for number, question in numbered)


def _numbered_option(number: float, options: tuple[str, ...], reading: _Reading) -> int:
    if (index := reading(number, options)) is not None:
        return index
    if number == UNANSWERED:
        return UNANSWERED
    if reading is _by_text:
        raise ValueError(
            f"{number:g}, which is no option's text, as the other answers are. Correct it, or leave it empty"
        )
    raise ValueError(
        f"the index {number:g}, which is out of range. Give an index from 0 to {len(options) - 1}, or the option's "
        "letter. If your numbers count from 1, subtract 1 from each"
    )


def _listed(cell: Any) -> Any:
    """A list of scores may be JSON or as NumPy prints it, with no commas, and its numbers may be text."""
    cell = _from_json(cell)
    if isinstance(cell, str) and (inside := re.fullmatch(r"\s*\[(.*)\]\s*", cell, re.DOTALL)):
        cell = inside[1].replace(",", " ").split()
    if not isinstance(cell, list):
        return cell
    return [_number(each) if isinstance(each, str) and _number(each) is not None else each for each in cell]


def _with_winner(scored: Answer, index: int, question: Question) -> Answer:
    """Where the file has settled a tie otherwise than the draw would, its option gains the least that there is."""
    if drawn_choice(question.id, scored.scores) == index:
        return scored
    raised = [math.nextafter(score, math.inf) if at == index else score for at, score in enumerate(scored.scores)]
    return replace(scored, scores=raised)


def _from_json(cell: Any) -> Any:
    """A table's cell holds a list or an object as JSON."""
    if isinstance(cell, str):
        with suppress(ValueError, RecursionError):
            return json.loads(cell.strip() or "null")
    return cell


def _reply(row: Row, question: Question) -> str | None:
    """A column named `text` stands in for the prediction, unless it only repeats what was asked."""
    text = row.extra.get("text")
    return text if isinstance(text, str) and text.strip() not in (question.text, question.context.strip()) else None


def _details(row: Row, question: Question) -> Answer:
    """What the row cites, spent and did, and its error. A question that failed cites nothing."""
    cells = {name: cell for name, cell in row.cells.items() if str(cell).strip().casefold() not in _MISSING}
    error = str(cells.get("error", "")).strip()
    has_failed = bool(error) and error.casefold() != "false" and _number(error) != 0
    try:
        given = Answer(
            evidence=None if has_failed else _spans(cells.get("evidence")),
            input_tokens=_tokens(cells.get("inputtokens")),
            output_tokens=_tokens(cells.get("outputtokens")),
            cost=_cost(cells.get("cost")),
            trace=_structure(cells.get("trace")),
        )
        return replace(checked_answer(given, question), error=error if has_failed else None)
    except ValueError as fault:
        raise InputError(f"{row.place}: question {question.id} has {fault}.") from None


def _tokens(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    if _GROUPED_DIGITS.fullmatch(text := cell.strip()):
        if re.fullmatch(r"\d+\.000", text):
            raise ValueError(f"{text} tokens, where the point may mark thousands or decimals. Write only the digits")
        return int(re.sub(r"\D", "", text))
    return cell if (number := _number(text)) is None else number


def _cost(cell: Any) -> Any:
    """It may have a currency's sign, and a decimal comma."""
    if not isinstance(cell, str):
        return cell
    text = re.sub(r"[$€£¥]", "", cell).strip()
    if "," in text and _GROUPED_DIGITS.fullmatch(text):
        raise ValueError(f"the cost {text}, whose comma may mark thousands or decimals. Use only a decimal point")
    return cell if (number := _number(text.replace(",", "."))) is None else number


def _spans(cell: Any) -> Any:
    """Pairs, or objects with a start and an end. NumPy prints pairs without commas, or each as array([start, end])."""
    if isinstance(cell, str):
        cell = _structure(re.sub(r"(?<=[\d\])])\s+(?=[\d\[(])", ",", re.sub(r"array|np\.int\d+", "", cell)))
    if not isinstance(cell, list):
        return cell
    pairs = ([each.get("start"), each["end"]] if isinstance(each, dict) and "end" in each else each for each in cell)
    return [list(map(_offset, pair)) if isinstance(pair, list | tuple) else pair for pair in pairs]


def _offset(cell: Any) -> Any:
    return int(number) if (number := _number(cell)) is not None and number.is_integer() else cell


def _structure(cell: Any) -> Any:
    """A list or an object as JSON, or as Python prints it, which the csv module and pandas do."""
    if isinstance(cell := _from_json(cell), str) and cell.lstrip().startswith(("[", "{", "((")):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return ast.literal_eval(cell.strip())
    return cell


def _read(path: Path) -> list[Row]:
    file = SourceFile(path, path)
    if file.suffix in DELIMITED + WORKBOOKS:
        rows = read_rows(path, _LAYOUT)
    elif len(file.records) == 1 and file.first_record and "id" not in map(_LAYOUT.standard_name, file.first_record):
        if file.suffix != ".parquet":
            refuse_repeated_keys(file.text, path)
        fields = {key: each if isinstance(each, dict) else {"pred": each} for key, each in file.first_record.items()}
        rows = [object_row(own | {"id": key}, file.at(f"id {key}"), _LAYOUT) for key, own in fields.items()]
    else:
        rows = [object_row(value, place, _LAYOUT) for value, place in file.records]
    rows = _with_answers_as_predictions(rows)
    faulty = [row.place for row in rows if "id" not in row.cells or not _has_outcome(row)]
    if faulty or not rows:
        raise InputError(
            f"{faulty[0] if faulty else path}: each row needs an id, and a prediction or scores. "
            'Use a CSV with the columns id and prediction, or JSONL such as {"id": "...", "prediction": 2}.'
        )
    return rows


def _has_outcome(row: Row) -> bool:
    return bool(row.cells.keys() & {"prediction", "scores"} or row.cells.get("error")) or "text" in row.extra


def _with_answers_as_predictions(rows: list[Row]) -> list[Row]:
    """A column named `answer` is often the key, so it is scored only where the file holds nothing else."""
    answered = [row for row in rows if "answer" in row.cells]
    if not answered or any(row.cells.keys() & {"prediction", "scores"} for row in rows):
        return rows
    if others := list(dict.fromkeys(name for row in rows for name in row.extra if not UNNAMED.fullmatch(name))):
        raise InputError(
            f"{answered[0].place}: which column holds the predictions? 'answer' may be the answer key, and the file "
            f"also has {', '.join(map(repr, others[:_MOST_NAMED]))}. Rename the one to score to 'prediction'."
        )
    return [
        Row({"prediction" if name == "answer" else name: cell for name, cell in row.cells.items()}, row.place)
        for row in rows
    ]


def _check_ids(path: Path, given: list[str], asked: list[str], in_split: Collection[str]) -> None:
    counts = Counter(given)
    faults = {
        "missing": [each for each in asked if each not in counts],
        "unknown": [each for each in counts if each not in in_split],
        "repeated": [each for each, count in counts.items() if count > 1],
    }
    found = [
        f"{len(ids):,} {fault}: {', '.join(each[:40] for each in ids[:_MOST_NAMED])}"
        + ", ..." * (len(ids) > _MOST_NAMED)
        for fault, ids in faults.items()
        if ids
    ]
    if found:
        remedy = "Check --config and --split. For a question that has no answer, give an empty prediction."
        raise InputError("\n".join([f"The ids in {path} are not those of the questions. {remedy}", *found]))


def _control_row(row: Row, name: str) -> Row:
    controls = _structure(row.cells.get("controls"))
    if not isinstance(controls, dict) or name not in controls:
        raise InputError(
            f'{row.place} has no answer for the control {name}. Add "controls": {{"{name}": INDEX}} to each row, '
            "or leave the control out."
        )
    return Row({"prediction": controls[name]}, row.place)
