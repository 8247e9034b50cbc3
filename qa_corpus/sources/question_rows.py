"""Which column of a question table holds which field."""

import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from qa_corpus.records import Drops
from qa_corpus.sources.given_columns import ABSENT, FIELDS, names_in, refusal, value_at, without
from qa_corpus.sources.source_file import DELIMITED, SourceFile
from qa_corpus.sources.spreadsheet_habits import as_displayed, filled_down, with_sections_undated
from qa_corpus.sources.table_options import as_option_cells, refuse_misspelt_options
from qa_corpus.sources.table_rows import (
    QUESTION_TABLE,
    UNNAMED,
    Layout,
    NoHeaderError,
    Row,
    Table,
    delimited_tables,
    name_key,
    option_run,
    read_tables,
    refuse_faulty_cells,
    standard_names,
)
from qa_corpus.sources.workbooks import WORKBOOKS
from qa_corpus.support.errors import InputError

logger = logging.getLogger(__name__)

_ANSWERS = {"answer", "label", "answernumber"}
# These may mean something else, so they count only where no column has one of the field's usual names.
_LOOSE_NAMES = {
    "title": "novel|play|story|poem|text|shortstory|literarywork|(?:novel|play|story|text)title|"
    "(?:book|work|novel|play|story)name|(?:title|name)of(?:the)?(?:book|work|novel|play|story)",
    "author": "writer|playwright|poet|novelist|authors|authors?name|bookauthor|(?:written)?by",
    "section": "sections|(?:section|chapter)(?:name|title|number|no|range)|ch|chap|acts?|actscene|canto|part",
    "summary": "story|synopsis|plot|(?:plot|chapter|section)summary|summarytext",
    "answer": "key|solution|ans|right(?:answer|option)|correct(?:choice|letter|ans|response)|answerletter",
}
_LONGEST_TITLE = 150


def question_rows(file: SourceFile, given: Mapping[str, str], drops: Drops) -> list[Row]:
    is_grid = file.suffix in WORKBOOKS or (file.suffix in DELIMITED and not file.records)
    tables = _grid_tables(file, given, drops) if is_grid else _object_tables(file, given)
    if not (tables := [table for table in tables if table.rows]):
        raise InputError(f"{file.path} is an empty table: it has no rows of questions. Add some under the header.")
    first = _record(tables[0].header, tables[0].rows[0][0])
    if unknown := [field for field in given if field not in FIELDS]:
        raise refusal(file.path, f"--column has no field {unknown[0]!r}.", first, given)
    groups = [_rows(table, given) for table in tables]
    if file.suffix in WORKBOOKS:
        lacks = [_lacking([table], rows, given) for table, rows in zip(tables, groups, strict=True)]
        groups = groups if all(lacks) else list(_question_sheets(groups, lacks, drops))
    if lacking := _lacking(tables, [row for rows in groups for row in rows], given):
        raise refusal(file.path, f"the table has no column for {lacking}.", first, given)
    rows = [row for group in groups for row in (filled_down(group) if is_grid else group)]
    if file.suffix in WORKBOOKS:  # Only now, since a hidden row may hold the title of the rows below it.
        rows = as_displayed(rows, {place for table in tables for place in table.hidden}, drops)
    refuse_faulty_cells(rows)
    return with_sections_undated(_without_blank_columns(rows))


def _grid_tables(file: SourceFile, given: Mapping[str, str], drops: Drops) -> list[Table]:
    layout = _layout(given)
    try:
        if file.suffix in WORKBOOKS:
            return read_tables(file.path, layout, drops)
        return delimited_tables(file.text, file.path, layout)
    except NoHeaderError as error:
        cause = str(error).removeprefix(f"{file.path}: ")
        raise refusal(file.path, cause, dict.fromkeys(error.likely_header, ""), given) from None


def _layout(given: Mapping[str, str]) -> Layout:
    """The header is the row that has the given names."""
    question = given.get("question", "question")
    names = {name_key(each): list[str]() for name in given.values() for each in name.split(",")}
    names[name_key(question)] = [name_key(question.partition(".")[0]), *QUESTION_TABLE.synonyms.get(question, [])]
    return replace(QUESTION_TABLE, synonyms=QUESTION_TABLE.synonyms | names, required=question)


def wrapped_rows(document: object) -> list[Any]:
    """The rows of a document such as {"version": 2, "data": [...]}."""
    values = document.values() if isinstance(document, dict) else []
    lists = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    return lists[0] if len(lists) == 1 else []


def _object_tables(file: SourceFile, given: Mapping[str, str]) -> list[Table]:
    records = file.records
    is_row = len(records) != 1 or value_at(file.first_record, given.get("question", "question")) is not ABSENT
    if not is_row and (wrapped := wrapped_rows(file.first_record)):
        records = [(value, file.at(f"item {number}")) for number, value in enumerate(wrapped, start=1)]
    tables: list[Table] = []
    for value, place in records:
        if not isinstance(value, dict):
            raise InputError(
                f"{place}: wrong shape. Each row is an object with fields such as: {QUESTION_TABLE.example}."
            )
        if not tables or tables[-1].header != list(value):
            tables.append(Table(list(value), place))
        tables[-1].rows.append((list(value.values()), place))
    return tables


def _record(header: list[str], cells: list[Any]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for index, (name, cell) in enumerate(zip(header, cells, strict=True)):
        if not UNNAMED.fullmatch(name):
            record[f"{name} ({index + 1})" if name in record else name] = cell
    return record


def _rows(table: Table, given: Mapping[str, str]) -> list[Row]:
    columns = _known_columns(table, given)
    other_names = ["" if index in columns else name for index, name in enumerate(table.header)]
    rows = []
    for cells, place in table.rows:
        known, extra = {name: cells[index] for index, name in columns.items()}, _record(other_names, cells)
        record = _record(table.header, cells) if given else {}
        for field in sorted(given, key="options".__eq__):  # The answer may be the name of an option's column.
            values = {name: value_at(record, name) for name in names_in(record, field, given[field])}
            found = {name: None if value is ABSENT else value for name, value in values.items()}
            for name in found:
                extra = without(extra, name)
            if len(found) > 1:
                known = as_option_cells(found, known)
            elif found and ABSENT not in values.values():
                known[_cell_name(field, given[field])] = next(iter(found.values()))
        rows.append(Row(known, place, extra))
    return rows


def _cell_name(field: str, name: str) -> str:
    """`label` and `answer_number` still say where their numbers start."""
    own = QUESTION_TABLE.standard_name(name.rpartition(".")[2]) or ""
    return own if field == "answer" and own in _ANSWERS else "fulltext" if field == "book" else field


def _known_columns(table: Table, given: Mapping[str, str]) -> dict[int, str]:
    """The columns that are read by their own names, for the fields that were not given."""
    named = {name_key(each) for name in given.values() for each in [name, *name.split(",")]}
    # An option's column may also be given as the answer.
    header = ["" if name_key(name) in named and not _is_option(name) else name for name in table.header]
    settled = {*given, *(_ANSWERS if "answer" in given else ())}
    header = ["" if _is_option(name) and "options" in given else name for name in header]
    columns = standard_names(header, table.place, QUESTION_TABLE, settled)
    run = option_run(list(columns.values()))
    columns = {index: name for index, name in columns.items() if name in run or name in QUESTION_TABLE.synonyms}
    for field, pattern in _LOOSE_NAMES.items():
        if not (_ANSWERS if field == "answer" else {field}) & {*settled, *columns.values()}:
            free = (index for index, name in enumerate(header) if re.fullmatch(pattern, name_key(name)))
            fitting = [index for index in free if index not in columns and _could_be(field, table, index)]
            columns |= dict.fromkeys(fitting[:1], field)
    fields = {*given, *columns.values()}
    # A layout that is wholly unknown gets the refusal that proposes every flag.
    if "options" not in fields and "question" in fields and ("answer" in given or any(map(_is_option, header))):
        elsewhere = {index: "" for index, name in enumerate(table.header) if name_key(name) in named}
        refuse_misspelt_options(table, elsewhere | columns)
    return columns


def _is_option(name: str) -> bool:
    return QUESTION_TABLE.standard_name(name) not in (None, *QUESTION_TABLE.synonyms)


def _could_be(field: str, table: Table, index: int) -> bool:
    """A `story` is a title or the story itself."""
    values = [cells[index] for cells, _ in table.rows]
    if any(isinstance(value, list | dict) for value in values):
        return False
    is_long = any(len(str(value)) > _LONGEST_TITLE for value in values)
    if field == "summary":
        return is_long or name_key(table.header[index]) != "story"
    return field == "answer" or not is_long


def _lacking(tables: list[Table], rows: list[Row], given: Mapping[str, str]) -> str:
    first = _record(tables[0].header, tables[0].rows[0][0])
    for field, names in given.items():
        for name in names_in(first, field, names):
            records = (_record(table.header, cells) for table in tables for cells, _ in table.rows)
            if all(value_at(record, name) is ABSENT for record in records):
                return f"--column {field}: it has none named {name!r}"
    present = {name for row in rows for name in row.cells}
    needed = {"'question'": {"question"}, "options (a, b, c... or 'options')": {"options", "a", "1"}}
    if "answer" in given:  # Without options, the questions are open ones.
        needed.popitem()
    needed |= {"'answer'": _ANSWERS, "'title'": {"title", "summary", "fulltext"}}
    return ", ".join(name for name, columns in needed.items() if not columns & present)


def _question_sheets(groups: list[list[Row]], lacks: list[str], drops: Drops) -> Iterator[list[Row]]:
    for rows, lacking in zip(groups, lacks, strict=True):
        if lacking:
            logger.warning("%s: this table is left out, since it has no column for %s.", rows[0].place, lacking)
            drops.add("sheet", "not a question table", rows[0].place)
        else:
            yield rows


def _without_blank_columns(rows: list[Row]) -> list[Row]:
    filled = {
        name
        for row in rows
        for name, value in row.extra.items()
        if (value.strip() if isinstance(value, str) else value is not None)
    }
    return [replace(row, extra={name: value for name, value in row.extra.items() if name in filled}) for row in rows]
