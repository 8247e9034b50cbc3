"""A workbook's sheets as rows of text, within the stated limits."""

import io
import zipfile
import zlib
from dataclasses import dataclass
from datetime import datetime, time
from pathlib import Path
from typing import Any

from lxml import etree
from python_calamine import CalamineError, CalamineWorkbook, CellError, MergedCellsNotSupported, SheetVisibleEnum

from qa_corpus.sources.cell_formats import as_shown
from qa_corpus.sources.files import read_bytes
from qa_corpus.sources.workbook_markup import MAX_WORKBOOK_BYTES, SheetMarkup, read_markup
from qa_corpus.support.errors import InputError, first_line

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")

_FAULTS = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    etree.XMLSyntaxError,
    OSError,
    RuntimeError,
    ValueError,
    KeyError,
)


class FaultyCell(str):
    """A cell with no value. Its text says what it has instead."""


class FormattedCell(str):
    """A number or a date, whose text is its plain value."""

    shown: str | None
    """None if its format is not understood."""


@dataclass(frozen=True, slots=True)
class Sheet:
    name: str
    rows: list[list[str]]
    hidden: bool
    hidden_rows: set[int]
    """They count from 1."""


def read_sheets(path: Path) -> list[Sheet]:
    data = read_bytes(path, MAX_WORKBOOK_BYTES)
    try:
        markups = read_markup(zipfile.ZipFile(io.BytesIO(data)), path) if data.startswith(b"PK") else {}
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = []
        for each in book.sheets_metadata:
            markup, hidden = markups.get(each.name, SheetMarkup()), each.visible != SheetVisibleEnum.Visible
            sheets.append(Sheet(each.name, _rows(book, each.name, markup), hidden, markup.hidden_rows))
        return sheets
    except InputError:
        raise
    except _FAULTS as error:
        raise InputError(
            f"{path} is not a whole workbook, or has a password ({first_line(error)}). "
            "Save it again as .xlsx with no password. If it is a CSV file, end its name in .csv."
        ) from error


def _rows(book: CalamineWorkbook, name: str, markup: SheetMarkup) -> list[list[str]]:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # Calamine reads none from an ODS file.
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    values: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    # Calamine's rectangle leaves out a formula that has no value.
    values += [[] for _ in range(len(values), markup.height)]
    rows = [
        [
            _cell(value, (number, column), markup)
            for column, value in enumerate(row + [""] * (markup.width - len(row)), 1)
        ]
        for number, row in enumerate(values, 1)
    ]
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    return rows


def _cell(value: Any, position: tuple[int, int], markup: SheetMarkup) -> str:
    if position in markup.faults:
        return FaultyCell(markup.faults[position])
    if isinstance(value, CellError):
        return FaultyCell(value.value)
    if isinstance(value, str) or not (position in markup.shown or position in markup.formats):
        return _as_text(value)
    cell = FormattedCell(_as_text(value))
    cell.shown = markup.shown.get(position) or as_shown(value, markup.formats[position])
    return cell


def _as_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # The digits that a spreadsheet shows: 1984, not 1984.0.
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return value.isoformat("minutes") if isinstance(value, time) and not value.second else str(value)
