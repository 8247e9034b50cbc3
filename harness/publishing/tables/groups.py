"""The groups of questions by which a table is broken down."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from harness.publishing.tables.cells import Group
from harness.runs.folder import Run
from harness.tasks.columns import column_values
from harness.tasks.predictions import Prediction
from harness.tasks.rows import Rows, open_rows
from qa_corpus.support.errors import InputError

_MOST_GROUPS, _LONGEST_NAME = 500, 300
_MOST_UNBINNED, _BINS = 8, 4
_NO_VALUE = "(no value)"
# A run stores these itself. A dataset's own column of the same name comes first.
_STORED: dict[str, Callable[[Prediction], Any]] = {
    "kind": lambda each: each.kind,
    "about": lambda each: each.about,
    "category": lambda each: each.categories,
    "question_word": lambda each: each.question_word,
    "evidence_place": lambda each: each.evidence_place,
}

_Source = tuple[str, str, str]


def groups_by(column: str, runs: Sequence[Run], data: str | Path | None = None) -> dict[str, Group]:
    """In the order of their values. A question whose value is a list is in the group of each item."""
    values = _values(column, runs, data)
    # Each question counts once, so that the bins do not depend on how many systems answered it.
    asked = {(_source(run), each.id): values[run.folder][each.id] for run in runs for each in run.predictions}
    items = [item for own in asked.values() for item in own]
    name_of = _namer(items)
    names = list(dict.fromkeys(map(name_of, sorted(items, key=_order))))
    if not all(asked.values()):
        names.append(_NO_VALUE)
    if len(names) > _MOST_GROUPS or any(len(name) > _LONGEST_NAME for name in names):
        raise InputError(
            f"--by takes up to {_MOST_GROUPS} values of up to {_LONGEST_NAME} characters, and {column!r} has more or "
            "longer ones. Choose another column."
        )
    groups_of = {
        (folder, question): set(map(name_of, own)) or {_NO_VALUE}
        for folder, by_question in values.items()
        for question, own in by_question.items()
    }

    def group(name: str) -> Group:
        return lambda run, each: name in groups_of[run.folder, each.id]

    return {name: group(name) for name in names}


def _source(run: Run) -> _Source:
    return run.results.data, run.results.config, run.results.split


def _values(column: str, runs: Sequence[Run], data: str | Path | None) -> dict[Path, dict[str, list[Any]]]:
    """By run and question. A configuration that lacks the column has no values, as long as another has some."""
    found: dict[_Source, dict[str, Any] | None] = {}
    faults = []
    for source in sorted(set(map(_source, runs))):
        rows = _rows(source, data, needed=column not in _STORED)
        try:
            found[source] = column_values(rows, column) if rows else None
        except InputError as error:
            found[source] = None
            faults.append(error)
    if len(faults) == len(found) and column not in _STORED:
        raise faults[0]
    return {run.folder: _of_run(column, run, found[_source(run)]) for run in runs}


def _rows(source: _Source, data: str | Path | None, needed: bool) -> Rows | None:
    stored, config, split = source
    try:
        return open_rows(data or stored, config, split)
    except InputError as error:
        if needed or data:
            raise InputError(f"--by reads the runs' dataset. If it has moved, give it as --data. ({error})") from error
        return None


def _of_run(column: str, run: Run, by_id: dict[str, Any] | None) -> dict[str, list[Any]]:
    if by_id is None:
        by_id = {each.id: _STORED[column](each) if column in _STORED else None for each in run.predictions}
    if missing := [each.id for each in run.predictions if each.id not in by_id]:
        raise InputError(
            f"The dataset lacks {len(missing):,} of the questions of {run.folder}, such as {missing[0]}. "
            "Give --data the dataset on which the run was made."
        )
    return {each.id: _items(by_id[each.id]) for each in run.predictions}


def _items(value: Any) -> list[Any]:
    items = [_as_number(each) for each in (value if isinstance(value, list) else [value])]
    return [each for each in items if each not in (None, "") and not (_is_number(each) and not math.isfinite(each))]


def _as_number(value: Any) -> Any:
    """A spreadsheet's numbers arrive as text. One that would not be written back the same, such as 007, is a name."""
    if not isinstance(value, str):
        return value
    for kind in (int, float):
        try:
            if str(number := kind(value)) == value.strip() and math.isfinite(number):
                return number
        except (ValueError, OverflowError):
            continue
    return value.strip()


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _order(value: Any) -> tuple[int, float, str, str]:
    return (0, value, "", "") if _is_number(value) else (1, 0, str(value).casefold(), str(value))


def _namer(items: list[Any]) -> Callable[[Any], str]:
    numbers = list(filter(_is_number, items))
    if len(set(numbers)) <= _MOST_UNBINNED or any(isinstance(each, str) for each in items):
        return lambda value: _number(value) if _is_number(value) else str(value)
    edges = bin_edges(numbers)
    between = [f"{_number(low)} to under {_number(high)}" for low, high in pairwise(edges)]
    names = [f"under {_number(edges[0])}", *between, f"{_number(edges[-1])} or more"]
    return lambda value: names[bisect_right(edges, value)]


def bin_edges(numbers: Sequence[float]) -> list[float]:
    """Round numbers near the quartiles, so that the bins hold about as many questions each."""
    lowest, shares = min(numbers), np.arange(1, _BINS) / _BINS
    quartiles = sorted(set(np.quantile(numbers, shares, method="higher").tolist()) - {lowest})
    quartiles = quartiles or [min(set(numbers) - {lowest})]
    closest = min(high - low for low, high in pairwise([lowest, *quartiles]))
    return sorted({round(each, -math.floor(math.log10(closest / 2))) for each in quartiles})


def _number(value: float) -> str:
    """Without a comma in four digits, which may be a year."""
    return f"{value:,.12g}" if abs(value) >= 10_000 else f"{value:.12g}"
