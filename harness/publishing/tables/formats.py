"""From folders of runs to a table in Markdown, LaTeX or CSV. Names stay text in each."""

import csv
import io
import logging
import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import count, product
from pathlib import Path
from string import ascii_lowercase

from harness.publishing.tables.cells import Cell, Heading, Row, Table, make_table
from harness.publishing.tables.groups import groups_by
from harness.publishing.tables.layout import lay_out
from harness.runs.comparison import LEVEL
from harness.runs.folder import find_runs
from qa_corpus.sources.swag import escape_formula
from qa_corpus.support.errors import InputError, require_known
from qa_corpus.support.formatting import escape_markdown

logger = logging.getLogger(__name__)

_MARKS = (
    "Bold is the best in its column. † marks a score that a paired test over works cannot tell from the best "
    f"(p of {LEVEL} or more)."
)
_POOLED = "Repeats, seeds and editions of one system are pooled, and SD is the standard deviation of their scores."
_LATEX = {character: f"\\{character}" for character in "_&%#${}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "†": r"\dag{}",
    # At the start of a row, these would be read as part of the line break before it.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
_BEYOND_PDFLATEX = re.compile("[^\0-\u017f–—‘’“”…†]")


def table_text(
    places: Sequence[str | Path],
    form: str = "md",
    *,
    by: str | None = None,
    data: str | Path | None = None,
    cost: bool = False,
) -> str:
    require_known("--format", form, _FORMATS)
    if data is not None and by is None:
        raise InputError("--data is where --by finds its column. Give both, or neither.")
    runs, unfinished = find_runs(places)
    layout = lay_out(runs, joins_configs=cost, joins_lengths=cost)
    groups = None if by is None else groups_by(by, [run for pool in layout.pools.values() for run in pool.runs], data)
    return _FORMATS[form](make_table(layout, unfinished, by=by or "", groups=groups, cost=cost))


def as_markdown(table: Table) -> str:
    letters = _note_letters(table)

    def marks(notes: Sequence[str]) -> str:
        return f" ({', '.join(letters[note] for note in notes)})" if notes else ""

    def shown(cell: Cell, heading: Heading, row: Row) -> str:
        value, interval = _numbers(cell)
        marked = {"best": f"**{value}**", "tied": f"{value}†"}.get(cell.mark, value)
        return f"{marked or _blank(heading, row, '–')} {interval}".rstrip() + marks(_own_notes(cell, heading))

    def escaped(text: str) -> str:
        return escape_markdown(one_line(text))

    header = [escaped(name) + marks(notes) for name, notes in _header(table)]
    lines = [header, ["---"] * len(header)]
    for group, row in _rows(table):
        name = f"↳ {row.detail}" if row.detail else escaped(row.system)
        cells = (shown(cell, heading, row) for cell, heading in zip(row.cells, table.headings, strict=True))
        lines.append([*map(escaped, group), name, *cells])
    parts = ["\n".join(f"| {' | '.join(line)} |" for line in lines), escaped(_caption(table))]
    notes = [*table.notes, *(f"({letter}) {note}" for note, letter in letters.items())]
    return "\n\n".join(filter(None, [*parts, "\n".join(f"- {escaped(note)}" for note in notes)])) + "\n"


def as_latex(table: Table) -> str:
    letters = _note_letters(table)

    def raised(notes: Sequence[str], is_tied: bool = False) -> str:
        signs = ([r"\dag"] if is_tied else []) + [letters[note] for note in notes]
        return rf"\textsuperscript{{{','.join(signs)}}}" if signs else ""

    def shown(cell: Cell, heading: Heading, row: Row) -> str:
        value, interval = (each.replace("-", r"\textminus{}") for each in _numbers(cell))
        marked = rf"\textbf{{{value}}}" if cell.mark == "best" else value or _blank(heading, row, "--")
        marked += raised(_own_notes(cell, heading), cell.mark == "tied")
        return rf"{marked} {{\scriptsize {interval}}}" if interval else marked

    header = _header(table)
    lines = [
        r"\begin{table}",
        r"\centering\small",
        # It needs no package. With booktabs it has finer rules, and with graphicx it shrinks to the page.
        "".join(rf"\providecommand{{\{rule}}}{{\hline}}" for rule in ["toprule", "midrule", "bottomrule"]),
        r"\providecommand{\resizebox}[2]{}",
        rf"\caption{{{_latex(_caption(table))}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\ignorespaces",
        rf"\begin{{tabular}}{{{'l' * len(header)}}}",
        r"\toprule",
        " & ".join(_latex(name) + raised(notes) for name, notes in header) + r" \\",
    ]
    for group, row in _rows(table):
        if any(row is rows[0] for rows in table.blocks.values()):
            lines.append(r"\midrule")
        name = rf"\quad {row.detail}" if row.detail else _latex(row.system)
        cells = (shown(cell, heading, row) for cell, heading in zip(row.cells, table.headings, strict=True))
        lines.append(" & ".join([*map(_latex, group), name, *cells]) + r" \\")
    lines += [r"\bottomrule", r"\end{tabular}}"]
    notes = [*map(_latex, table.notes), *(rf"\textsuperscript{{{at}}} {_latex(note)}" for note, at in letters.items())]
    if notes:
        lines += [r"\par\smallskip\footnotesize\raggedright", *(rf"{note}\par" for note in notes)]
    text = "\n".join([*lines, r"\end{table}", ""])
    if beyond := _BEYOND_PDFLATEX.search(text):
        logger.warning("A name has %s, which pdfLaTeX lacks. Use LuaLaTeX or XeLaTeX, and a font with it.", beyond[0])
    return text


def as_csv(table: Table) -> str:
    """A number has a cell of its own, so that a spreadsheet can work with it."""
    spread = ["runs", "sd"] if any(cell.runs > 1 for cell in _cells(table)) else []
    header = [*filter(None, [table.by]), "system", "control"]
    fields = []
    for heading in table.headings:
        if heading.is_headline:
            parts = ["low", "high", *spread, "mark", "notes"]
            prefix = heading.name
        else:
            parts = ["low", "high"] if heading.metric == "evidence recall" else ["notes"]
            prefix = f"{heading.name} {heading.metric}"
        header += [f"{heading.name} {heading.metric}", *(f"{prefix} {part}" for part in parts)]
        fields.append(["value", *parts])
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_csv_text, [*header, "notes"]))
    for group, rows in table.blocks.items():
        for row in rows:
            names = [group, row.system, row.detail] if table.by else [row.system, row.detail]
            figures = [_csv_fields(cell)[part] for cell, own in zip(row.cells, fields, strict=True) for part in own]
            notes = " ".join(table.notes) if row is rows[0] else ""
            writer.writerow([*map(_csv_text, names), *figures, _csv_text(notes)])
    return text.getvalue()


_FORMATS: dict[str, Callable[[Table], str]] = {"md": as_markdown, "csv": as_csv, "latex": as_latex}


def _rows(table: Table) -> Iterator[tuple[list[str], Row]]:
    """Each row, after its cell in the column of groups if there is one. A group is named in its first row."""
    for group, rows in table.blocks.items():
        for row in rows:
            yield ([group if row is rows[0] else ""] if table.by else []), row


def _cells(table: Table) -> Iterator[Cell]:
    return (cell for _, row in _rows(table) for cell in row.cells)


def _metrics(table: Table) -> list[str]:
    return list(dict.fromkeys(heading.metric for heading in table.headings if heading.is_headline))


def _has_costs(table: Table) -> bool:
    return not all(heading.is_headline for heading in table.headings)


def _header(table: Table) -> list[tuple[str, Sequence[str]]]:
    """Each column's name and notes."""

    def named(heading: Heading) -> str:
        if not heading.is_headline:
            return heading.metric
        return f"{heading.name} ({heading.metric})" if len(_metrics(table)) > 1 or _has_costs(table) else heading.name

    first: list[tuple[str, Sequence[str]]] = [(name, ()) for name in [table.by, "system"] if name]
    return first + [(named(heading), heading.notes) for heading in table.headings]


def _caption(table: Table) -> str:
    what = " or ".join(_metrics(table)) + (f" by {table.by}" if table.by else "")
    sentences = {
        f"{what[0].upper()}{what[1:]}, with 95% intervals over works.": True,
        "Words, tokens and cost are means for one question.": _has_costs(table),
        _POOLED: any(cell.runs > 1 for cell in _cells(table)),
        _MARKS: any(cell.mark for cell in _cells(table)),
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def _own_notes(cell: Cell, heading: Heading) -> list[str]:
    return [note for note in cell.notes if note not in heading.notes]


def _note_letters(table: Table) -> dict[str, str]:
    letters = ("".join(each) for length in count(1) for each in product(ascii_lowercase, repeat=length))
    notes = [note for heading in table.headings for note in heading.notes]
    notes += [note for cell in _cells(table) for note in cell.notes]
    return dict(zip(dict.fromkeys(notes), letters, strict=False))


def _blank(heading: Heading, row: Row, dash: str) -> str:
    """A dash stands for a figure that is missing. A row such as chance has none to give for tokens."""
    return dash if heading.is_headline or row.is_system else ""


def _numbers(cell: Cell) -> tuple[str, str]:
    """The value, and what is said of its uncertainty."""
    if cell.value is None:
        return "", ""
    if cell.style in ("count", "price"):
        return f"{cell.value:,.0f}" if cell.style == "count" else significant(cell.value), ""
    form = "+.3f" if cell.style == "difference" else ".3f"
    parts = [f"[{cell.interval[0]:{form}}, {cell.interval[1]:{form}}]"] if cell.interval else []
    if cell.spread is not None:
        parts.append(f"SD {cell.spread:.3f} over {cell.runs} runs")
    return f"{cell.value:{form}}", ", ".join(parts)


def significant(number: float) -> str:
    """To three digits or the nearest whole, with no exponent: 0.000214, 2.5 or 160,000."""
    decimals = max(0, 2 - math.floor(math.log10(number))) if number > 0 else 0
    text = f"{number:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def one_line(text: str) -> str:
    """A control character would be a command to the terminal."""
    return "".join(filter(str.isprintable, " ".join(unicodedata.normalize("NFC", text).split())))


def _latex(text: str) -> str:
    escaped = "".join(_LATEX.get(character, character) for character in one_line(text))
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # Two of these would be set as one sign.


def _csv_text(text: str) -> str:
    return escape_formula(one_line(text))


def _csv_fields(cell: Cell) -> dict[str, object]:
    low, high = cell.interval or (None, None)
    numbers = {"value": cell.value, "low": low, "high": high, "sd": cell.spread}
    digits = 12 if cell.style == "price" else 6
    rounded = {name: None if each is None else round(each, digits) for name, each in numbers.items()}
    runs = None if cell.spread is None else cell.runs
    return rounded | {"runs": runs, "mark": cell.mark, "notes": _csv_text(" ".join(cell.notes))}
