"""What calamine does not tell of an .xlsx or .ods workbook: its size in memory, hidden rows, formats and formulas."""

import posixpath
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from lxml import etree

from qa_corpus.sources.cell_formats import BUILT_IN_FORMATS
from qa_corpus.support.errors import InputError

MAX_WORKBOOK_BYTES = 256 * 2**20
MAX_CELLS = 5_000_000
NO_VALUE = "a formula with no saved value"

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"


@dataclass(slots=True)
class SheetMarkup:
    """Cells are known by their row and column, which count from 1."""

    height: int = 0
    width: int = 0
    hidden_rows: set[int] = field(default_factory=set)
    formats: dict[tuple[int, int], str] = field(default_factory=dict)
    """An .xlsx file has a number's format, and an .ods file has the text that is `shown`."""
    shown: dict[tuple[int, int], str] = field(default_factory=dict)
    faults: dict[tuple[int, int], str] = field(default_factory=dict)


@dataclass(slots=True)
class _Size:
    """Calamine allocates the whole rectangle around a sheet's cells, and copies a shared text for each use."""

    path: Path
    cells: int = 0
    characters: int = 0

    def add(self, sheet: SheetMarkup, row: int, column: int, characters: int) -> None:
        self.characters += characters
        if self.characters > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{self.path} is past the limit of {MAX_WORKBOOK_BYTES // 2**20} MiB of text by row {row:,}, counting "
                "a text each time that it is repeated. Give a long summary only on its first row, or split the file."
            )
        if row > sheet.height or column > sheet.width:
            self.cells -= sheet.height * sheet.width
            sheet.height, sheet.width = max(sheet.height, row), max(sheet.width, column)
            self.cells += sheet.height * sheet.width
        if self.cells > MAX_CELLS:
            raise InputError(
                f"{self.path} is past the limit of {MAX_CELLS:,} cells: a sheet reaches row {sheet.height:,} and "
                f"column {sheet.width:,}. Delete any stray cell far from the table, or save the table as CSV."
            )


def read_markup(archive: zipfile.ZipFile, path: Path) -> dict[str, SheetMarkup]:
    """By the sheets' names. It refuses a workbook that is too large to open."""
    if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_WORKBOOK_BYTES // 2**20} MiB unpacked. Save it as CSV.")
    read = _ods_sheets if "content.xml" in archive.namelist() else _xlsx_sheets
    return dict(read(archive, _Size(path)))


def _elements(archive: zipfile.ZipFile, part: str, *tags: str) -> Iterator[Any]:
    """Each element is emptied after its turn. The names of an archive's parts have no letter case."""
    for name in archive.namelist():
        if name.replace("\\", "/").lower() == part.lower():
            for _, element in etree.iterparse(archive.open(name), tag=tags, resolve_entities=False):
                yield element
                element.clear()


def _related_parts(archive: zipfile.ZipFile, part: str) -> dict[str, str]:
    """By the id of each relationship, and by its kind."""
    folder, name = posixpath.split(part)
    return {
        key: posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/")
        for link in _elements(archive, posixpath.join(folder, "_rels", f"{name}.rels"), "{*}Relationship")
        for key in (link.get("Id"), posixpath.basename(link.get("Type", "")))
    }


def _xlsx_sheets(archive: zipfile.ZipFile, size: _Size) -> Iterator[tuple[str, SheetMarkup]]:
    workbook = _related_parts(archive, "").get("officeDocument", "xl/workbook.xml")
    parts = {"sharedStrings": "xl/sharedStrings.xml", "styles": "xl/styles.xml"} | _related_parts(archive, workbook)
    texts = _elements(archive, parts["sharedStrings"], "{*}si")
    lengths = {str(index): sum(map(len, text.itertext())) for index, text in enumerate(texts)}
    formats = _xlsx_formats(archive, parts["styles"])
    for sheet in _elements(archive, workbook, "{*}sheet"):
        link = next((value for name, value in sheet.items() if name.endswith("}id")), "")
        yield sheet.get("name"), _xlsx_sheet(_elements(archive, parts[link], "{*}row"), lengths, formats, size)


def _xlsx_formats(archive: zipfile.ZipFile, part: str) -> dict[str, str]:
    """The number format of each style that has one."""
    codes, styles = dict(BUILT_IN_FORMATS), list[str]()
    for group in _elements(archive, part, "{*}numFmts", "{*}cellXfs"):
        codes |= {each.get("numFmtId"): each.get("formatCode", "") for each in group.iterchildren("{*}numFmt")}
        styles += [each.get("numFmtId") for each in group.iterchildren("{*}xf")]
    used = {str(index): codes.get(style, "") for index, style in enumerate(styles)}
    return {index: code for index, code in used.items() if code.lower() not in ("", "general", "@")}


def _xlsx_sheet(rows: Iterator[Any], lengths: dict[str, int], formats: dict[str, str], size: _Size) -> SheetMarkup:
    sheet, row = SheetMarkup(), 0
    for element in rows:
        row, column = int(element.get("r", row + 1)), 0
        if element.get("hidden") in ("1", "true"):
            sheet.hidden_rows.add(row)
        for cell in element:
            row, column = _position(name) if (name := cell.get("r")) else (row, column + 1)
            if not len(cell):
                continue
            kind, inside = cell.get("t", "n"), {str(each.tag).rpartition("}")[2]: each.text for each in cell}
            size.add(sheet, row, column, lengths.get(inside.get("v") or "", 0) if kind == "s" else 0)
            # A formula may give an empty text, which is a value.
            if "f" in inside and not (inside.get("v") or "is" in inside or (kind == "str" and "v" in inside)):
                sheet.faults[row, column] = NO_VALUE
            elif kind in ("n", "d") and (code := formats.get(cell.get("s", "0"))):
                sheet.formats[row, column] = code
    return sheet


def _position(name: str) -> tuple[int, int]:
    letters, column = name.rstrip("0123456789"), 0
    for letter in letters.upper():
        column = column * 26 + ord(letter) - ord("A") + 1
    return int(name[len(letters) :]), column


def _ods_sheets(archive: zipfile.ZipFile, size: _Size) -> Iterator[tuple[str, SheetMarkup]]:
    sheet, rows = SheetMarkup(), range(1, 1)
    for element in _elements(archive, "content.xml", f"{_TABLE}table", f"{_TABLE}table-row"):
        if element.tag == f"{_TABLE}table":
            yield element.get(f"{_TABLE}name"), sheet
            sheet, rows = SheetMarkup(), range(1, 1)
            continue
        rows, columns = _following(rows, element, "rows"), range(1, 1)
        for cell in element:
            columns = _following(columns, cell, "columns")
            if len(cell) or cell.get(f"{_OFFICE}value-type") or cell.get(f"{_TABLE}formula"):
                _add_ods_cell(cell, rows, columns, sheet, size)
        if element.get(f"{_TABLE}visibility", "visible") != "visible" and sheet.height == rows[-1]:
            sheet.hidden_rows.update(rows)


def _following(before: range, element: Any, noun: str) -> range:
    """One element may stand for many rows or columns."""
    return range(before.stop, before.stop + max(1, int(element.get(f"{_TABLE}number-{noun}-repeated", 1))))


def _add_ods_cell(cell: Any, rows: range, columns: range, sheet: SheetMarkup, size: _Size) -> None:
    kind = cell.get(f"{_OFFICE}value-type")
    text = "\n".join("".join(paragraph.itertext()) for paragraph in cell.iterchildren(f"{_TEXT}p"))
    spaces = sum(abs(int(run.get(f"{_TEXT}c", 1))) for run in cell.iter(f"{_TEXT}s"))
    length = max(len(text) + spaces, len(cell.get(f"{_OFFICE}string-value", "")))
    size.add(sheet, rows[-1], columns[-1], length * (rows.stop - rows.start) * (columns.stop - columns.start))
    if cell.get(_CALC_TYPE) == "error":
        sheet.faults |= dict.fromkeys(product(rows, columns), text or "an error")
    elif not kind and not len(cell):
        sheet.faults |= dict.fromkeys(product(rows, columns), NO_VALUE)
    elif text and kind in ("float", "percentage", "currency", "date", "time"):
        sheet.shown |= dict.fromkeys(product(rows, columns), text)
