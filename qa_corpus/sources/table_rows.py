"""Finding the header and the rows of a table, however it was saved."""

import csv
import io
import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice, takewhile
from pathlib import Path
from string import ascii_lowercase
from typing import Any

from qa_corpus.english.text import plain_words
from qa_corpus.records import Drops, Place
from qa_corpus.sources.files import MAX_SOURCE_BYTES, read_text
from qa_corpus.sources.source_file import suffix_of
from qa_corpus.sources.workbooks import WORKBOOKS, FaultyCell, read_sheets
from qa_corpus.support.errors import InputError

MAX_ROWS_ABOVE_HEADER = 50

_SEPARATORS = ",\t;|"
_SYNONYMS = {
    "title": ["work", "book", "booktitle", "worktitle"],
    "author": [],
    "section": ["chapter", "chapters", "chapterscovered"],
    "summary": ["context", "passage"],
    "question": ["questiontext"],
    "options": ["choices", "answers"],
    "answer": ["correct", "correctanswer", "correctoption", "answerkey"],
    "label": [],
    "answernumber": [],
    "split": [],
    "modelwritten": [],
    "gutenbergid": ["gutenbergids"],
}
_OPTION_COLUMN = re.compile(r"(?:option|choice|answer|ending)?([a-z])|(?:option|choice|answer|ending)(\d\d?)")
# Files that were joined keep a byte-order mark in the middle, where it also hides the first cell's quotation marks.
_AROUND_NAME = '\ufeff" \t'
# What a spreadsheet writes into a CSV file in place of a value.
_ERROR_VALUE = re.compile(r"#(?:N/A|NAME\?|(?:REF|DIV/0|VALUE|NUM|NULL|SPILL|CALC|ERROR)!)|Err:5\d\d")
_MOST_NAMED = 10
UNNAMED = re.compile(r"\s*|Unnamed: \d+|__index_level_\d+__")
"""The name of a column that has none, such as a data frame's index."""


def name_key(name: str) -> str:
    return "".join(plain_words(name.removeprefix("ï»¿")))


@dataclass(frozen=True)
class Layout:
    """A kind of table: its columns' standard names with their synonyms, and the one that marks the header."""

    synonyms: dict[str, list[str]]
    required: str
    example: str
    has_options: bool = False

    @cached_property
    def _columns(self) -> dict[str, str]:
        return {name: column for column, synonyms in self.synonyms.items() for name in [column, *synonyms]}

    def standard_name(self, name: str) -> str | None:
        key = name_key(name)
        option = _OPTION_COLUMN.fullmatch(key) if self.has_options else None
        return self._columns.get(key) or (option and (option[1] or str(int(option[2]))))


QUESTION_TABLE = Layout(_SYNONYMS, "question", "title, author, section, question, a, b, c, d, answer", has_options=True)


@dataclass(frozen=True, slots=True)
class Row:
    """Known columns by their standard name. An option's column is named by its letter or number alone."""

    cells: dict[str, Any]
    place: Place
    extra: dict[str, Any] = field(default_factory=dict)

    @property
    def option_columns(self) -> list[str]:
        """The run a, b, c or 1, 2, 3, so that a stray column named x or n is no option."""
        return option_run(self.cells)


@dataclass(frozen=True, slots=True)
class Table:
    """The rows under one header, as they were written."""

    header: list[str]
    place: Place
    rows: list[tuple[list[Any], Place]] = field(default_factory=list)
    hidden: frozenset[Place] = frozenset()
    """The rows that a workbook does not show."""


class NoHeaderError(InputError):
    def __init__(self, path: Path, layout: Layout, first_rows: Iterable[list[str]]) -> None:
        super().__init__(
            f"{path}: no header with a {layout.required!r} column in the first {MAX_ROWS_ABOVE_HEADER} rows. "
            f"A table starts with column names such as: {layout.example}."
        )
        names = ([cell.strip() for cell in row if 0 < len(cell.strip()) < 100] for row in first_rows)
        self.likely_header: list[str] = max(names, key=len, default=[])


def option_run(names: Container[str | None]) -> list[str]:
    numbers = map(str, range(0 if "0" in names else 1, 100))
    return list(takewhile(names.__contains__, ascii_lowercase if "a" in names else numbers))


def read_rows(path: Path, layout: Layout) -> list[Row]:
    """The rows of a delimited file or a workbook."""
    rows = _standard_rows(read_tables(path, layout, Drops()), layout)
    refuse_faulty_cells(rows)
    return rows


def refuse_faulty_cells(rows: list[Row]) -> None:
    """Read as a blank or as text, a spreadsheet's error would change a question. Unknown columns may have them."""
    faults = [
        f"{row.place}: {name!r} is {cell}"
        for row in rows
        for name, cell in row.cells.items()
        if isinstance(cell, FaultyCell) or (isinstance(cell, str) and _ERROR_VALUE.fullmatch(cell))
    ]
    if faults:
        more = [f"and {len(faults) - _MOST_NAMED:,} more"] if len(faults) > _MOST_NAMED else []
        remedy = "These cells have no value. Type their values in, or mend the formulas and save from a spreadsheet."
        raise InputError("\n".join([remedy, *faults[:_MOST_NAMED], *more]))


def delimited_rows(text: str, path: Path, layout: Layout = QUESTION_TABLE) -> list[Row]:
    return _standard_rows(delimited_tables(text, path, layout), layout)


def read_tables(path: Path, layout: Layout, drops: Drops) -> list[Table]:
    if suffix_of(path) not in WORKBOOKS:
        return delimited_tables(read_text(path), path, layout)
    tables, sheets = [], read_sheets(path)
    for sheet in sheets:
        headers = list(_headers_among(sheet.rows, layout))
        if headers and not sheet.hidden:
            _, index = max(headers, key=lambda header: len(header[0]))
            places = [Place(path.name, f"sheet {sheet.name!r}, row {at}") for at in range(1, len(sheet.rows) + 1)]
            hidden = frozenset(place for at, place in enumerate(places, 1) if at in sheet.hidden_rows)
            found = _split(list(zip(sheet.rows, places, strict=True)), index, layout, "")
            tables += [replace(table, hidden=hidden) for table in found]
        elif sheet.rows:
            drops.add("sheet", "hidden" if sheet.hidden else "no table", Place(path.name, f"sheet {sheet.name!r}"))
    if not tables:
        shown = (sheet.rows[:MAX_ROWS_ABOVE_HEADER] for sheet in sheets if not sheet.hidden)
        raise NoHeaderError(path, layout, chain.from_iterable(shown))
    return tables


def delimited_tables(text: str, path: Path, layout: Layout) -> list[Table]:
    separator, header_index = _find_header(text, path, layout)
    rows = [(cells, Place(path.name, f"line {line}")) for line, cells in _records(text, separator, path)]
    return _split(rows, header_index, layout, separator)


def _split(rows: list[tuple[list[str], Place]], header_index: int, layout: Layout, separator: str) -> list[Table]:
    """Tables that were joined have a header each, and may order their columns differently."""
    header = rows[header_index][0]
    required = layout.standard_name(layout.required)
    spellings = {layout.required, *(_bare(name) for name in header if layout.standard_name(name) == required)}
    tables: list[Table] = []
    for index, (cells, place) in enumerate(rows):
        named = any(len(cell) < 100 and _bare(cell) in spellings for cell in cells)
        if index == header_index or (named and _is_header(cells, header, layout)):
            tables.append(Table([cell.removeprefix("ï»¿").strip(_AROUND_NAME) for cell in cells], place))
        elif tables and any(cell.strip() for cell in cells):
            width = len(tables[-1].header)
            if any(cell.strip() for cell in cells[width:]):
                raise InputError(
                    f"{place}: {len(cells)} cells under {width} column names. "
                    f"Put double quotes around any text that contains {separator!r}."
                )
            tables[-1].rows.append((cells[:width] + [""] * (width - len(cells)), place))
    return tables


def _bare(name: str) -> str:
    return name.removeprefix("ï»¿").strip(_AROUND_NAME).casefold()


def _is_header(cells: list[str], header: list[str], layout: Layout) -> bool:
    """Letters do not count, since a question's options may be "A", "B" and "C"."""
    names = {key for cell in cells if len(key := name_key(cell)) > 1}
    known = {key for key in names if layout.standard_name(key)} | (names & set(map(name_key, header)))
    return cells == header or (len(known) > 1 and len(known) > len(names) / 2 and len(cells) > len(header) / 2)


def _standard_rows(tables: list[Table], layout: Layout) -> list[Row]:
    rows = []
    for table in tables:
        columns = standard_names(table.header, table.place, layout)
        rows += [_standard_row(table.header, cells, columns, place) for cells, place in table.rows]
    return rows


def _standard_row(header: list[str], cells: list[Any], columns: dict[int, str], place: Place) -> Row:
    extra = {name: cells[index] for index, name in enumerate(header) if index not in columns}
    return Row({name: cells[index] for index, name in columns.items()}, place, extra)


def header_columns(text: str, layout: Layout) -> set[str]:
    """The known columns of the table's header. There are none if the text is no such table."""
    return max((names for names, _, _ in _possible_headers(text, layout)), key=len, default=set())


def object_row(value: Any, place: Place, layout: Layout = QUESTION_TABLE) -> Row:
    if not isinstance(value, dict):
        raise InputError(f"{place}: wrong shape. Each row is an object with fields such as: {layout.example}.")
    return _standard_row(list(value), list(value.values()), standard_names(list(value), place, layout), place)


def _records(text: str, separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    # A lenient reader would take all that follows an unclosed quote as one cell; the extra line shows that it did.
    reader = csv.reader(io.StringIO(text + "\n\0", newline=None), delimiter=separator, skipinitialspace=True)
    line = 1
    for cells in reader:
        if cells and cells[-1].endswith("\n\0"):
            raise InputError(
                f"{path}, line {line}: a quotation mark is never closed. Close it, or save the file again."
            )
        if cells != ["\0"]:
            yield line, cells
        line = reader.line_num + 1


def _find_header(text: str, path: Path, layout: Layout) -> tuple[str, int]:
    """The separator and row that give the most known column names, the required one among them."""
    candidates = [(-len(names), index, separator) for names, index, separator in _possible_headers(text, layout)]
    if not candidates:
        raise NoHeaderError(path, layout, (row for each in _SEPARATORS for row in islice(_opening(text, each), 5)))
    _, index, separator = min(candidates)
    return separator, index


def _possible_headers(text: str, layout: Layout) -> Iterator[tuple[set[str], int, str]]:
    for separator in _SEPARATORS:
        yield from ((names, index, separator) for names, index in _headers_among(_opening(text, separator), layout))


def _opening(text: str, separator: str) -> Iterator[list[str]]:
    csv.field_size_limit(MAX_SOURCE_BYTES)
    return csv.reader(io.StringIO(text[: 2**20], newline=None), delimiter=separator, skipinitialspace=True)


def _headers_among(rows: Iterable[list[str]], layout: Layout) -> Iterator[tuple[set[str], int]]:
    for index, cells in enumerate(islice(rows, MAX_ROWS_ABOVE_HEADER + 1)):
        names = {name for cell in cells if len(cell) < 100 and (name := layout.standard_name(cell))}
        if layout.standard_name(layout.required) in names:
            yield names, index


def standard_names(header: list[str], place: Place, layout: Layout, unwanted: Container[str] = ()) -> dict[int, str]:
    claims: dict[str, list[int]] = {}
    for index, name in enumerate(header):
        if (column := layout.standard_name(name)) and column not in unwanted:
            claims.setdefault(column, []).append(index)
    columns = {}
    for column, indexes in claims.items():
        # Beside `title`, a column named `book` is something else.
        exact = [index for index in indexes if name_key(header[index]) == column] or indexes
        if len(exact) > 1:
            names = " and ".join(repr(header[index]) for index in exact)
            raise InputError(f"{place}: the columns {names} mean the same. Rename or remove one.")
        columns[exact[0]] = column
    return columns
