"""What spreadsheets do to a table: one value for a group of rows, hidden rows, formats, and ranges made into dates."""

import logging
import re
from collections import defaultdict
from dataclasses import replace
from itertools import groupby, pairwise

from qa_corpus.english.text import comparable
from qa_corpus.records import Drops, Place
from qa_corpus.sources.table_rows import Row
from qa_corpus.sources.workbooks import FaultyCell, FormattedCell
from qa_corpus.support.errors import InputError

logger = logging.getLogger(__name__)

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})t?\.?"
_YEAR = r"(?P<year>[12]\d{3})"
_MIDNIGHT = r"(?:[ T]0?0:00(?::00(?:\.0+)?)?Z?)?"
_DATES = [
    re.compile(pattern + _MIDNIGHT, re.IGNORECASE)
    for pattern in [
        rf"(?P<day>\d\d?)(?:[-/]|\. ?){_MONTH}(?:[-/](?P<year>\d\d|\d{{4}}))?",
        rf"{_MONTH}[-/](?P<day>\d\d?)",
        rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)",
        r"(?P<month>\d\d?)/(?P<day>\d\d?)/(?P<year>\d\d|\d{4})",
        rf"(?P<month>\d\d?)[-.](?P<day>\d\d?)[-.]{_YEAR}",
    ]
]
# A spreadsheet gives a range the year in which it was typed. An earlier date is the novel's own.
_FIRST_YEAR = 2010
# These are not text for a reader, so their formats would only hide their values.
_READ_BY_VALUE = {"section", "gutenbergid", "label", "answernumber", "modelwritten"}


def as_displayed(rows: list[Row], hidden: set[Place], drops: Drops) -> list[Row]:
    """A workbook's rows as its author sees them: without the hidden ones, and with 50% for 0.5."""
    shown = [_with_formats(row) for row in rows if row.place not in hidden]
    left_out = [row.place for row in rows if row.place in hidden]
    if not shown:
        raise InputError(f"{left_out[0]}: every row of questions is hidden. Show them, or clear the filter.")
    for place in left_out:
        drops.add("question", "hidden row", place)
    if left_out:
        message = "%s: hidden rows are left out (%d in all). To use them, show them or clear the filter."
        logger.warning(message, left_out[0], len(left_out))
    unknown = [
        row.place
        for row in shown
        if any(isinstance(cell, FormattedCell) and cell.shown is None for cell in row.cells.values())
    ]
    if unknown:
        message = "%s: a cell's format is not applied, so its plain value is read (%d rows in all). Type it as text."
        logger.warning(message, unknown[0], len(unknown))
    return shown


def _with_formats(row: Row) -> Row:
    formatted = {
        name: str(cell) if name in _READ_BY_VALUE else cell.shown or cell
        for name, cell in row.cells.items()
        if isinstance(cell, FormattedCell)
    }
    extra = {name: "" if isinstance(cell, FaultyCell) else str(cell) for name, cell in row.extra.items()}
    return Row(row.cells | formatted, row.place, extra)


def filled_down(rows: list[Row]) -> list[Row]:
    """A blank cell takes the value above it, unless the table repeats that value wherever it holds."""
    titled = _with_works(rows)
    repeats = {column: _repeats(titled, column) for column in ("section", "summary")}
    filled: list[Row] = []
    for _, group in groupby(zip(titled, rows, strict=True), lambda pair: _work(pair[0])):
        work, written = map(list, zip(*group, strict=True))
        sparse_title = any(_value(row, "title") for row in work) and not all(_value(row, "title") for row in written)
        sparse = [each for each in repeats if not (_repeats(work, each) if sparse_title else repeats[each])]
        filled.append(work[0])
        for row in work[1:]:
            is_same_section = _agree(row, filled[-1], "section", "summary")
            is_same_section &= "section" in sparse or _value(row, "section") == _value(filled[-1], "section")
            filled.append(_taking(row, filled[-1], *sparse) if is_same_section else row)
    if changed := [row.place for row, written in zip(filled, rows, strict=True) if row.cells != written.cells]:
        logger.warning(
            "%s: blank titles, authors, sections or summaries take the value above them, here and in %d more rows.",
            changed[0],
            len(changed) - 1,
        )
    return filled


def _with_works(rows: list[Row]) -> list[Row]:
    filled, titles_repeat = rows[:1], False
    for written_above, row in pairwise(rows):
        above = filled[-1]
        if _value(row, "title"):
            same_work = _value(row, "title") == _value(above, "title")
            is_repeat = bool(_value(written_above, "title")) and _agree(row, above, "section", "summary")
            titles_repeat = same_work and (titles_repeat or is_repeat)
        else:
            same_summary = _value(row, "summary") == _value(above, "summary") != ""
            has_work = bool(_value(above, "title") or _value(above, "fulltext"))
            same_work = has_work and (same_summary or not titles_repeat)
        same_work &= _agree(row, above, "fulltext") or not _value(above, "fulltext")
        same_work &= all(_agree(row, above, each) or not _value(above, each) for each in ("split", "gutenbergid"))
        same_work &= _agree(row, above, "author")
        filled.append(_taking(row, above, "title", "author", "fulltext") if same_work else row)
    return filled


def _value(row: Row, column: str) -> str:
    return str(row.cells.get(column) or "").strip()


def _work(row: Row) -> tuple[str, ...]:
    book = str(row.cells.get("fulltext") or "")  # Not stripped, which would copy it for every row.
    return comparable(_value(row, "title")), comparable(_value(row, "author")), book


def _agree(row: Row, above: Row, *columns: str) -> bool:
    return all(_value(row, column) in ("", _value(above, column)) for column in columns)


def _repeats(rows: list[Row], column: str) -> bool:
    values = [(_work(row), value) for row in rows if (value := _value(row, column))]
    return len(set(values)) < len(values)


def _taking(row: Row, above: Row, *columns: str) -> Row:
    taken = {column: above.cells[column] for column in columns if _value(above, column) and not _value(row, column)}
    return replace(row, cells=row.cells | taken)


def with_sections_undated(rows: list[Row]) -> list[Row]:
    """Typed into a spreadsheet, "1-2" becomes 2 January or 1 February. Either way, a range runs upwards."""
    dated: dict[tuple[str, ...], dict[str, tuple[re.Match[str], Row]]] = defaultdict(dict)
    for row in rows:
        section = _value(row, "section")
        if date := next(filter(None, (pattern.fullmatch(section) for pattern in _DATES)), None):
            dated[_work(row)].setdefault(section, (date, row))
    names: dict[tuple[tuple[str, ...], str], str] = {}
    for work, sections in dated.items():
        ranges = {section: _range_of(date) for section, (date, _) in sections.items()}
        # A diary's dates would make ranges that overlap.
        overlap = any(later[0] < earlier[1] for earlier, later in pairwise(sorted(set(filter(None, ranges.values())))))
        for section, (_, row) in sections.items():
            found = None if overlap else ranges[section]
            # After a word that names no division, numbers give no span.
            names[work, section] = name = f"{found[0]}-{found[1]}" if found else f"Dated {section}"
            outcome = f"It is read as {name}" if found else "Its numbers are not matched to chapters"
            message = "%s: the section %r looks like a range that a spreadsheet made a date. %s. Write 'Chapters 1-2'."
            logger.warning(message, row.place, section, outcome)
    renamed = (names.get((_work(row), _value(row, "section"))) if names else None for row in rows)
    return [
        replace(row, cells=row.cells | {"section": name}) if name else row
        for row, name in zip(rows, renamed, strict=True)
    ]


def _range_of(date: re.Match[str]) -> tuple[int, int] | None:
    month = int(date["month"]) if date["month"].isdigit() else _MONTHS.index(date["month"].lower()) + 1
    first, last = sorted([month, int(date["day"])])
    year = date.groupdict().get("year")
    # 1 February 2024 is also what becomes of "2-24", and "2. Jan" of "2.1".
    doubtful = year and (int(year if len(year) == 4 else f"20{year}") < _FIRST_YEAR or first == 1 == int(date["day"]))
    return None if doubtful or "." in date[0][:3] or not 0 < first < last else (first, last)
