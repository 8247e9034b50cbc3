"""A source's other columns, which stay on its rows."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import datasets
import pyarrow as pa

from qa_corpus.building.columns import EXTRA, FLAG, NUMBER, TEXT, TEXTS, Row, with_question_columns
from qa_corpus.records import Question

# A dataset's columns tell the harness what its task is, so a source's own may not take these names.
_TASK_COLUMNS = {
    "answers",
    "aliases",
    "mentions",
    "hypothesis",
    "premise",
    "questions",
    "generated",
    "options",
    "label",
    "context",
}
_KINDS = {
    pa.bool_(): FLAG,
    pa.int64(): NUMBER,
    pa.float64(): datasets.Value("float64"),
    pa.string(): TEXT,
    pa.list_(pa.string()): TEXTS,
}


class SourceColumns:
    """One that has the name of a column of ours gets `source_` before it. Mixed or nested values become JSON text."""

    def __init__(self, questions: Iterable[Question], ours: Row) -> None:
        taken = {*_TASK_COLUMNS, *ours, *(ours["questions"].feature if "questions" in ours else ())}
        values: dict[str, list[Any]] = defaultdict(list)
        for question in questions:
            for name, value in question.extra.items():
                values[name].append(value)
        self._kinds = {name: _kind(each) for name, each in values.items()}
        self._names: dict[str, str] = {}
        for name in values:
            free = name
            while free in taken or (free != name and free in values):
                free = f"source_{free}"
            self._names[name] = free

    def added_to(self, ours: Row) -> Row:
        return with_question_columns(ours, {self._names[name]: kind or TEXT for name, kind in self._kinds.items()})

    def placed(self, row: Row) -> Row:
        if "questions" in row:
            return row | {"questions": list(map(self.placed, row["questions"]))}
        extra = row.get(EXTRA, {}).items()
        return row | {self._names[name]: value if self._kinds[name] else _text(value) for name, value in extra}


def _kind(values: list[Any]) -> Any:
    try:
        return _KINDS.get(pa.array(values).type)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        return None


def _text(value: Any) -> str | None:
    if value is None:
        return None
    text = json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict) else str(value)
    return text.encode(errors="replace").decode()
