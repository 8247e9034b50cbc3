"""Which column of a question table holds which field.

A column is known by its name, or by `--column FIELD=NAME`. A table that lacks a field is refused with the flags that
would read it, and one with a misspelt option's column is refused too.
"""

import json
import logging
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from string import ascii_lowercase
from typing import Any

from rapidfuzz.distance import OSA

from qa_corpus.english.text import plain_words
from qa_corpus.records import Drops
from qa_corpus.sources.source_file import DELIMITED, SourceFile
from qa_corpus.sources.spreadsheet_habits import as_displayed, filled_down, with_sections_undated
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

_FIELDS = ("question", "options", "answer", "summary", "book", "title", "author", "section")
_ABSENT: Any = object()

_DEEPEST_SHOWN = 4
_MOST_SHOWN = 60
_BOOK_CHARACTERS = 30_000
# Only for proposing flags, which the user reads before anything is built.
_HINTS = {
    "question": "question|prompt|query|stem|input|ask|^q$",
    "options": "opt|choice|candidate|alternative|ending",
    "answer": "answer|gold|correct|key|label|target|solution|truth|right|output",
    "title": "title|novel|work|name",
    "author": "author|writer",
    "section": "section|chapter",
    "summary": "summary|context|passage|article|text|story|doc|body|book",
}

# "1.5", "1 - 2", "1:30" and "A.D. 100" start with no mark.
_MARKED = re.compile(
    r"(?:option |choice )?[(\[]?(?P<mark>[a-z]|[ivx]+|\d\d?)"
    r"(?P<end>\.?[)\]][.:]? ?|[.:] |\.(?=[^\W\d_]{2})|(?<=\D) ?[-–—] | ?[-–—] (?=\D))(?P<text>.+)",
    re.IGNORECASE,
)
_SEQUENCES = [
    list(ascii_lowercase),
    [str(number) for number in range(1, 27)],
    ["i", "ii", "iii", "iv", "v", "vi", "vii", "viii"],
]
_OPTION_WORDS = ("option", "choice", "answer", "ending", "alternative")


def question_rows(file: SourceFile, given: Mapping[str, str], drops: Drops) -> list[Row]:
    is_grid = file.suffix in WORKBOOKS or (file.suffix in DELIMITED and not file.records)
    tables = _grid_tables(file, given, drops) if is_grid else _object_tables(file, given)
    if not (tables := [table for table in tables if table.rows]):
        raise InputError(f"{file.path} is an empty table: it has no rows of questions. Add some under the header.")
    first = _record(tables[0].header, tables[0].rows[0][0])
    if unknown := [field for field in given if field not in _FIELDS]:
        raise _column_refusal(file.path, f"--column has no field {unknown[0]!r}.", first, given)
    groups = [_rows(table, given) for table in tables]
    if file.suffix in WORKBOOKS:
        lacks = [_lacking([table], rows, given) for table, rows in zip(tables, groups, strict=True)]
        groups = groups if all(lacks) else list(_question_sheets(groups, lacks, drops))
    if lacking := _lacking(tables, [row for rows in groups for row in rows], given):
        raise _column_refusal(file.path, f"the table has no column for {lacking}.", first, given)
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
        raise _column_refusal(file.path, cause, dict.fromkeys(error.likely_header, ""), given) from None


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
    is_row = len(records) != 1 or _value_at(file.first_record, given.get("question", "question")) is not _ABSENT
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
            values = {name: _value_at(record, name) for name in _names_in(record, field, given[field])}
            found = {name: None if value is _ABSENT else value for name, value in values.items()}
            for name in found:
                extra = _without_column(extra, name)
            if len(found) > 1:
                known = as_option_cells(found, known)
            elif found and _ABSENT not in values.values():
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
        _refuse_misspelt_options(table, elsewhere | columns)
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
        for name in _names_in(first, field, names):
            records = (_record(table.header, cells) for table in tables for cells, _ in table.rows)
            if all(_value_at(record, name) is _ABSENT for record in records):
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


def _value_at(value: Any, name: str) -> Any:
    """A dot leads into an object, to a list's item by its number from 0, or to that field of each item."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, list):
        first, _, rest = name.partition(".")
        if first.isdecimal() and int(first[:9]) < len(value):
            return _value_at(value[int(first[:9])], rest) if rest else value[int(first[:9])]
        found = [_value_at(item, name) if isinstance(item, dict) else _ABSENT for item in value]
        return found if found and _ABSENT not in found else _ABSENT
    key, rest = _step(value, name)
    return _ABSENT if key is None else _value_at(value[key], rest) if rest else value[key]


def _without_column(record: dict[str, Any], name: str) -> dict[str, Any]:
    """What is left for the extra columns. A book inside an object must not be kept on every row."""
    key, rest = _step(record, name)
    left = _without_column(record[key], rest) if key is not None and rest and isinstance(record[key], dict) else None
    return {each: left if each == key else value for each, value in record.items() if each != key or left}


def _step(record: Any, name: str) -> tuple[str | None, str]:
    """The key that the name starts with, and the rest of the name. A key may itself hold dots."""
    if not isinstance(record, dict):
        return None, ""
    if name in record:
        return name, ""
    for head, rest in [(name, ""), *((name[: dot.start()], name[dot.end() :]) for dot in re.finditer(r"\.", name))]:
        keys = [head] if head in record else [key for key in record if name_key(key) == name_key(head) != ""]
        if len(keys) == 1:
            return keys[0], rest
    return None, ""


def _names_in(record: dict[str, Any], field: str, name: str) -> list[str]:
    several = field == "options" and _value_at(record, name) is _ABSENT
    return [each.strip() for each in name.split(",") if each.strip()] if several else [name]


def _column_refusal(path: Path, cause: str, record: dict[str, Any], given: Mapping[str, str]) -> InputError:
    """`record` is the file's first row."""
    values = dict(_nested(record))
    shown = ", ".join(list(values)[:_MOST_SHOWN]) + (", ..." if len(values) > _MOST_SHOWN else "")
    sound = {field: name for field, name in given.items() if field in _FIELDS and set(name.split(",")) <= set(values)}
    flags = [f"--column {shlex.quote(f'{field}={name}')}" for field, name in _proposed(values, sound).items()]
    return InputError(
        f"{path}: {cause}\nIts columns are: {shown or 'none'}. Rename them, or say which is which, for example:\n"
        f"  sparknotes-qa build {shlex.quote(str(path))} {' '.join(flags)}\nThe fields are {', '.join(_FIELDS)}."
    )


def _nested(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        yield prefix + key, value
        if prefix.count(".") < _DEEPEST_SHOWN:
            if isinstance(value, dict):
                yield from _nested(value, f"{prefix}{key}.")
            elif isinstance(value, list) and value and isinstance(value[0], dict):
                yield from ((f"{prefix}{key}.{each}", [item]) for each, item in value[0].items())


def _proposed(values: dict[str, Any], given: dict[str, str]) -> dict[str, str]:
    chosen = dict(given)
    for field, hint in _HINTS.items():
        taken = {name for names in chosen.values() for name in names.split(",")}
        free = [name for name in values if name not in taken and _fits(field, values[name])]
        found = [name for name in free if QUESTION_TABLE.standard_name(name) == field]
        found = found or [name for name in free if re.search(hint, name_key(name.rpartition(".")[2]))]
        if field == "options":
            lists = [name for name in found + free if isinstance(values[name], list | dict)]
            lettered = [name for name in free if len(QUESTION_TABLE.standard_name(name) or "long") < 3]
            found = [name for name in lists if name in found] or [",".join(found or lettered or lists[:1])]
        elif field == "question":
            found += [name for name in free if str(values[name]).rstrip().endswith("?")]
        if field not in chosen and (any(found) or field in _FIELDS[:3]):
            chosen[field] = next(filter(None, found), "NAME")
    if "summary" not in given and len(str(values.get(chosen.get("summary", ""), ""))) > _BOOK_CHARACTERS:
        chosen.setdefault("book", chosen.pop("summary"))
    if not chosen.keys() & {"title", "summary", "book"}:
        chosen["title"] = "NAME"
    return chosen


def _fits(field: str, value: Any) -> bool:
    if isinstance(value, dict | list):
        items = list(value.values() if isinstance(value, dict) else value)
        flat = not any(isinstance(item, dict | list) for item in items)
        return flat and (field == "options" or (isinstance(value, list) and field in ("answer", "summary")))
    return field == "summary" or len(str(value)) < _BOOK_CHARACTERS


def without_marks(options: tuple[str, ...]) -> tuple[str, ...]:
    """Only a whole sequence is marks: one option that starts "A. Smith" is a name."""
    marked = [found for option in options if (found := _MARKED.fullmatch(option))]
    marks = [found["mark"].lower() for found in marked]
    if len(options) > 1 and len(marks) == len(options) and any(marks == each[: len(marks)] for each in _SEQUENCES):
        return tuple(found["text"] for found in marked)
    return options


def as_option_cells(options: Mapping[Any, Any], cells: dict[str, Any]) -> dict[str, Any]:
    """`cells` with these named options. Letters or numbers give their order; any other name may be the answer."""
    marks = [name if name.isdigit() else QUESTION_TABLE.standard_name(name) for name in map(str, options)]
    if len(option_run(marks)) == len(marks):
        return cells | dict(zip(map(str, marks), options.values(), strict=True))
    by_name = {str(name).casefold(): text for name, text in options.items()}
    answer = str(cells.get("answer")).strip().casefold()
    named = answer in by_name and answer not in (str(text).casefold() for text in options.values())
    return cells | {"options": list(options.values())} | ({"answer": by_name[answer]} if named else {})


def _refuse_misspelt_options(table: Table, columns: Mapping[int, str]) -> None:
    """`columns` are those that will be read. Passing over an option would silently make every question easier."""
    run = option_run(list(columns.values()))
    last = next((index for index, name in columns.items() if run and name == run[-1]), None)
    for index, name in enumerate(table.header):
        if index in columns or not any(str(cells[index] or "").strip() for cells, _ in table.rows):
            continue
        beside = last is not None and index == last + 1
        nameless = beside and not name_key(name) and index + 1 in columns
        if nameless or _looks_like_option(name, run, beside):
            names = ",".join(table.header[index] for index, column in columns.items() if column in run)
            raise InputError(
                f"{table.place}: column {index + 1}, {name!r}, looks like an option, but its name is not in the "
                "sequence a, b, c or 1, 2, 3. Correct the name. If it is no option, rename it, or list those that are: "
                f'--column "options={names or "NAME,NAME"}".'
            )


def _looks_like_option(name: str, run: list[str], beside: bool) -> bool:
    key, words = name_key(name), plain_words(name)
    if not key or words[-1] in ("id", "answered"):
        return False
    due = [*ascii_lowercase[len(run) : len(run) + 2], str(int(run[-1]) + 1 if run and run[0] != "a" else len(run) + 1)]
    if key in due[:2] and run[:1] == ["a"]:
        return True
    if any(key.endswith(mark) and _is_option_word(key.removesuffix(mark)) for mark in due):
        return True
    # Right after the options, less will do: "Option", "Option C.1", "dd" or "D (optional)".
    marked = _is_option_word(words[0]) and words[0] != "answer" and all(len(word) < 3 for word in words[1:2])
    return beside and (marked or _is_option_word(key[:-1]) or len(set(key)) == 1 or words[0] in [*due, *run[-1:]])


def _is_option_word(word: str) -> bool:
    return len(word) > 2 and any(each.startswith(word) or OSA.distance(word, each) <= 2 for each in _OPTION_WORDS)
