"""`--where`: choosing questions by the values of their columns."""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from harness.tasks.columns import column_values, suggestions
from harness.tasks.rows import Rows, is_flagged, question_columns, question_rows
from qa_corpus.records import ABOUT
from qa_corpus.support.errors import InputError

_CONDITION = re.compile(r"([^=!<>]+)(==?|!=|<=?|>=?)(?![=<>])(.*)", re.DOTALL)
_NUMBER = re.compile(r"[-+]?(\d{1,3}(,\d{3})+|\d{1,300})?\.?\d+(e[-+]?\d{1,2})?|\d{1,3}(,\d{3})+")
_ORDERS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
# These are no slips, even where a split happens to lack them.
_ALWAYS_KNOWN = {"", "true", "false", *ABOUT}


class _Condition(NamedTuple):
    typed: str
    column: str
    sign: str
    value: str


def selected_rows(rows: Rows, where: Sequence[str], excluded_ids: Sequence[str] = ()) -> Rows:
    """A row for each question that meets every condition."""
    met = [_ids_meeting(rows, _parsed(typed)) for typed in where]
    if met and not set.intersection(*met):
        counts = "; ".join(f"{typed} selects {len(ids):,}" for typed, ids in zip(where, met, strict=True))
        raise InputError(
            f"--where leaves no question of {rows.place}: {counts}. A question must meet every --where. "
            "For any one of several values, write NAME=A,B."
        )
    excluded = set(excluded_ids)
    kept = (row for row in _with_their_books(rows) if row["id"] not in excluded)
    if not (selected := [row for row in kept if all(row["id"] in ids for ids in met)]):
        raise InputError(f"The errata flag every such question of {rows.place} as faulty. --keep-flagged asks them.")
    return replace(rows, rows=selected, questions_in_split=None)


def flagged_ids(rows: Rows, where: Sequence[str] = ()) -> list[str]:
    """The questions that meet the conditions, and that the errata know to be faulty."""
    if not {"flag", "erratum"} <= question_columns(rows):
        return []
    flagged = [row["id"] for _, row in question_rows(rows) if is_flagged(row)]
    met = [_ids_meeting(rows, _parsed(typed)) for typed in where] if flagged else []
    return [key for key in flagged if all(key in ids for ids in met)]


def _with_their_books(rows: Rows) -> list[dict[str, Any]]:
    """Only one of a work's rows stores `book_text`, and that row may not be selected."""
    every = [row for _, row in question_rows(rows)]
    books = {row["work_id"]: {"book_text": row["book_text"]} for row in every if row.get("book_text")}
    return [row | books.get(row["work_id"], {}) for row in every]


def _parsed(typed: str) -> _Condition:
    if not (found := _CONDITION.fullmatch(typed.strip())):
        raise InputError(
            f"Cannot read --where {typed!r}. Write NAME=VALUE, NAME=A,B, NAME!=VALUE or a comparison such as "
            "'book_words<50000'. Put < and > in quotes, or the shell takes them."
        )
    return _Condition(typed, *(part.strip() for part in found.groups()))


def _ids_meeting(rows: Rows, condition: _Condition) -> set[str]:
    values = column_values(rows, condition.column)
    if condition.sign in _ORDERS:
        return _compared(values, condition)
    if condition.column == "work" and "work" not in question_columns(rows):
        values = {key: [values[key], work_id] for key, work_id in column_values(rows, "work_id").items()}
    items = {
        key: value if isinstance(value, list) and value else [value or _empty(value)] for key, value in values.items()
    }
    known = {_comparable(item): item for each in items.values() for item in each}
    wanted = _wanted(condition, known, rows.place)
    return {key for key, each in items.items() if wanted.isdisjoint(map(_comparable, each)) == (condition.sign == "!=")}


def _empty(value: Any) -> Any:
    return "" if value is None or value == [] else value


def _wanted(condition: _Condition, known: dict[str | float, Any], place: str) -> set[str | float]:
    """A title may hold commas, so the longest run of the list's parts that is a value counts as one."""
    parts, wanted = condition.value.split(","), set[str | float]()
    while parts:
        runs = ((count, _comparable(",".join(parts[:count]))) for count in range(len(parts), 0, -1))
        count, value = next((run for run in runs if run[1] in known), (1, _comparable(parts[0])))
        if value not in known and value not in _ALWAYS_KNOWN:
            near = suggestions(parts[0].strip(), sorted(map(str, known.values())))
            raise InputError(f"No question of {place} has {condition.column} {parts[0].strip()!r}. {near}")
        wanted.add(value)
        del parts[:count]
    return wanted


def _compared(values: dict[str, Any], condition: _Condition) -> set[str]:
    """A question with no value meets no comparison."""
    if (bound := _number(condition.value)) is None:
        raise InputError(
            f"--where {condition.typed!r} compares with {condition.value!r}, which is no number. Give one."
        )
    numbers = {key: _number(value) for key, value in values.items() if value not in (None, "")}
    if words := [values[key] for key, number in numbers.items() if number is None]:
        raise InputError(
            f"--where {condition.typed!r} needs numbers, and {condition.column} has {str(words[0])[:40]!r}. "
            "Use = or !=."
        )
    return {key for key, number in numbers.items() if number is not None and _ORDERS[condition.sign](number, bound)}


def _comparable(value: Any) -> str | float:
    """Case, spacing, quotes around it and the way a number is written make no difference."""
    text = " ".join(str(value).split()).replace("’", "'").strip("'\"").casefold()
    number = _number(text)
    return text if number is None else number


def _number(value: Any) -> float | None:
    text = str(value).strip()
    if not _NUMBER.fullmatch(text):
        return None
    # Long ids differ in digits that a float would lose.
    return int(text) if text.isdigit() else float(text.replace(",", ""))
