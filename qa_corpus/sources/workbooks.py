"""A workbook's sheets as rows of text, within the stated limits."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time
from pathlib import Path
from typing import Any

from lxml import etree
from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported, SheetVisibleEnum

from qa_corpus.sources.files import read_bytes
from qa_corpus.support.errors import InputError, first_line

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_WORKBOOK_BYTES = 256 * 2**20
MAX_CELLS = 5_000_000

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s(?:[^<>]*\s)?r=["']([A-Z]{1,7})(\d{1,10})["'][^<>]*(?<!/)>""")
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_FAULTS = (CalamineError, zipfile.BadZipFile, zlib.error, etree.XMLSyntaxError, OSError, RuntimeError, ValueError)


@dataclass(frozen=True, slots=True)
class Sheet:
    name: str
    rows: list[list[str]]
    hidden: bool


def read_sheets(path: Path) -> list[Sheet]:
    data = read_bytes(path, MAX_WORKBOOK_BYTES)
    try:
        if data.startswith(b"PK"):
            _check_size(zipfile.ZipFile(io.BytesIO(data)), path)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        return [
            Sheet(each.name, _rows(book, each.name), each.visible != SheetVisibleEnum.Visible)
            for each in book.sheets_metadata
        ]
    except InputError:
        raise
    except _FAULTS as error:
        raise InputError(
            f"{path} is not a whole workbook, or has a password ({first_line(error)}). "
            "Save it again as .xlsx with no password. If it is a CSV file, end its name in .csv."
        ) from error


def _check_size(archive: zipfile.ZipFile, path: Path) -> None:
    """Calamine allocates the whole rectangle around a sheet's cells, so that is measured before it opens the file."""
    if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_WORKBOOK_BYTES // 2**20} MiB unpacked. Save it as CSV.")
    cells = 0
    for name in archive.namelist():
        height = width = 0
        for row, column in _ods_cells(archive, name) if name == "content.xml" else _xlsx_cells(archive, name):
            height, width = max(height, row), max(width, column)
            if cells + height * width > MAX_CELLS:
                raise InputError(
                    f"{path} is past the limit of {MAX_CELLS:,} cells: a sheet reaches row {height:,} and column "
                    f"{width:,}. Delete any stray cell far from the table, or save the table as CSV."
                )
        cells += height * width


def _xlsx_cells(archive: zipfile.ZipFile, name: str) -> Iterator[tuple[int, int]]:
    for cell in _FILLED_CELL.finditer(archive.read(name) if name.endswith(".xml") else b""):
        yield int(cell[2]), sum((letter - 64) * 26**power for power, letter in enumerate(cell[1][::-1]))


def _ods_cells(archive: zipfile.ZipFile, name: str) -> Iterator[tuple[int, int]]:
    """The sheets count as if stacked. One element may stand for many rows or columns."""
    row = last_filled = 0
    tags = [f"{_ODS}table", f"{_ODS}table-row"]
    for _, element in etree.iterparse(archive.open(name), tag=tags, resolve_entities=False):
        if element.tag == tags[0]:
            row = last_filled
            continue
        row, column = row + int(element.get(f"{_ODS}number-rows-repeated", 1)), 0
        for cell in element:
            column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
            if cell.get(_ODS_TYPE):
                last_filled = row
                yield row, column
        element.clear()


def _rows(book: CalamineWorkbook, name: str) -> list[list[str]]:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # Calamine reads none from an ODS file.
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    rows = [list(map(_as_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    return rows


def _as_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # The digits that a spreadsheet shows: 1984, not 1984.0.
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return value.isoformat("minutes") if isinstance(value, time) and not value.second else str(value)
