"""A workbook's sheets as rows of text, as their author sees them.

Calamine reads the values. What it does not tell comes from the markup of an .xlsx or .ods file, which is read first:
the size in memory, hidden rows, formulas with no value, and the format in which each number or date is shown.
"""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time
from decimal import ROUND_HALF_UP, Decimal, localcontext
from itertools import product
from pathlib import Path
from typing import Any

from lxml import etree
from python_calamine import CalamineError, CalamineWorkbook, CellError, MergedCellsNotSupported, SheetVisibleEnum

from qa_corpus.sources.files import read_bytes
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

MAX_WORKBOOK_BYTES = 256 * 2**20
MAX_CELLS = 5_000_000
_NO_VALUE = "a formula with no saved value"

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"

# A workbook names these by number alone. The others are general, or depend on the country of whoever opens it.
_BUILT_IN_FORMATS = {
    "1": "0",
    "2": "0.00",
    "3": "#,##0",
    "4": "#,##0.00",
    "9": "0%",
    "10": "0.00%",
    "11": "0.00E+00",
    "12": "# ?/?",
    "13": "# ??/??",
    "15": "d-mmm-yy",
    "16": "d-mmm",
    "17": "mmm-yy",
    "18": "h:mm AM/PM",
    "19": "h:mm:ss AM/PM",
    "20": "h:mm",
    "21": "h:mm:ss",
    "37": "#,##0;(#,##0)",
    "38": "#,##0;(#,##0)",
    "39": "#,##0.00;(#,##0.00)",
    "40": "#,##0.00;(#,##0.00)",
    "45": "mm:ss",
    "46": "[h]:mm:ss",
    "48": "##0.0E+0",
}

_DIGITS = re.compile(r"(?P<whole>[0#?]+(?:,[0#?]+)*)?(?:\.(?P<fraction>[0#?]+))?")
_DATE_PART = re.compile(r"y+|m+|d+|h+|s+|am/pm", re.IGNORECASE)
_TOKEN = re.compile(
    rf'"[^"]*"|[\\_*].|\[[^\]]*\]|general|{_DATE_PART.pattern}|\.?[0#?][0#?,]*(?:\.[0#?]+)?|.', re.IGNORECASE
)
_CONDITION_OR_DURATION = re.compile(r"\[(?:[<>=].*|h+|m+|s+)\]", re.IGNORECASE)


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
        markups = _read_markup(zipfile.ZipFile(io.BytesIO(data)), path) if data.startswith(b"PK") else {}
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


def _read_markup(archive: zipfile.ZipFile, path: Path) -> dict[str, SheetMarkup]:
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
    codes, styles = dict(_BUILT_IN_FORMATS), list[str]()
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
                sheet.faults[row, column] = _NO_VALUE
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
        sheet.faults |= dict.fromkeys(product(rows, columns), _NO_VALUE)
    elif text and kind in ("float", "percentage", "currency", "date", "time"):
        sheet.shown |= dict.fromkeys(product(rows, columns), text)


def as_shown(value: object, code: str) -> str | None:
    """None for a format that is not followed here: a fraction, an exponent, a duration or a condition."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if _CONDITION_OR_DURATION.fullmatch(token):
            return None
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    if isinstance(value, time):
        return _shown_date(datetime.combine(date.min, value), sections[0])
    if isinstance(value, date):
        return _shown_date(value if isinstance(value, datetime) else datetime.combine(value, time()), sections[0])
    if not isinstance(value, int | float):
        return None
    # The second section is for negative numbers, and the third for zero.
    if value < 0 and len(sections) > 1:
        return _shown_number(-value, sections[1])
    return _shown_number(value, sections[2 if value == 0 and len(sections) > 2 else 0])


def _shown_number(value: float, tokens: list[str]) -> str | None:
    number = Decimal(f"{abs(value) * 100 ** tokens.count('%'):.15g}")
    places = [token for token in tokens if token.lower() == "general" or token.lstrip(".")[:1] in ("0", "#", "?")]
    if len(places) > 1:
        return None
    digits = f"{number:f}"
    if places and places[0].lower() != "general":
        if not (pattern := _DIGITS.fullmatch(places[0])):
            return None
        digits = _digits(number, pattern["whole"] or "", pattern["fraction"] or "")
    text = "".join(digits if token in places else _literal(token) for token in tokens).strip()
    return f"-{text}" if value < 0 else text


def _digits(number: Decimal, whole: str, fraction: str) -> str:
    """A 0 in the pattern is a digit that is always shown."""
    with localcontext(rounding=ROUND_HALF_UP):
        before, _, after = format(number, f"{',' if ',' in whole else ''}.{len(fraction)}f").partition(".")
    before, after = before.lstrip("0").zfill(whole.count("0")), after.rstrip("0").ljust(fraction.count("0"), "0")
    return f"{before}.{after}" if after else before


def _shown_date(moment: datetime, tokens: list[str]) -> str:
    parts = [token.lower() for token in tokens if _DATE_PART.fullmatch(token)]
    hour = (moment.hour - 1) % 12 + 1 if "am/pm" in parts else moment.hour
    numbers = {"y": moment.year % 100, "m": moment.month, "d": moment.day, "h": hour, "s": moment.second}
    names = {"y": str(moment.year), "m": f"{moment:%B}", "d": f"{moment:%A}"}
    shown = []
    for before, part, after in zip(["", *parts], parts, [*parts[1:], ""], strict=False):
        if part == "am/pm":
            shown.append("AM" if moment.hour < 12 else "PM")
        elif len(part) > 2 and part[0] in names:
            shown.append(names[part[0]][:3] if part in ("mmm", "ddd") else names[part[0]])
        else:
            is_minute = part[0] == "m" and (before.startswith("h") or after.startswith("s"))
            shown.append(str(moment.minute if is_minute else numbers[part[0]]).zfill(len(part)))
    return "".join(shown.pop(0) if _DATE_PART.fullmatch(token) else _literal(token) for token in tokens).strip()


def _literal(token: str) -> str:
    """[$£-809] is a currency sign. Colours and padding are no part of the text."""
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    return "" if token[0] in "[_*" else token.removeprefix("\\").strip('"')
