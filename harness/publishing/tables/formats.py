"""A table as Markdown, LaTeX or CSV. Names stay text in each."""

import csv
import io
import logging
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import count, product
from string import ascii_lowercase

from harness.publishing.tables.cells import Cell, Heading, Row, Table
from harness.runs.significance import LEVEL
from qa_corpus.sources.swag import escape_formula
from qa_corpus.support import formatting

logger = logging.getLogger(__name__)

_MARKS = (
    "Bold is the best in its column. † marks a score that a paired test over works cannot tell from the best "
    f"(p of {LEVEL} or more)."
)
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


def as_markdown(table: Table) -> str:
    letters = _note_letters(table)

    def marks(notes: Sequence[str]) -> str:
        return f" ({', '.join(letters[note] for note in notes)})" * bool(notes)

    def shown(cell: Cell, heading: Heading) -> str:
        value, interval = _numbers(cell)
        marked = {"best": f"**{value}**", "tied": f"{value}†"}.get(cell.mark, value) or "–"
        return f"{marked} {interval}".rstrip() + marks(_own_notes(cell, heading))

    def escaped(text: str) -> str:
        return formatting.escape_markdown(one_line(text))

    header = [escaped(name) + marks(notes) for name, notes in _header(table)]
    lines = [header, ["---"] * len(header)]
    for group, rows in table.blocks.items():
        for row in rows:
            name = f"↳ {row.control}" if row.control else escaped(row.system)
            cells = map(shown, row.cells, table.headings)
            lines.append([escaped(group) * (row is rows[0])] * bool(table.by) + [name, *cells])
    parts = ["\n".join(f"| {' | '.join(line)} |" for line in lines), escaped(_caption(table))]
    notes = [*table.notes, *(f"({letter}) {note}" for note, letter in letters.items())]
    return "\n\n".join(filter(None, [*parts, "\n".join(f"- {escaped(note)}" for note in notes)])) + "\n"


def as_latex(table: Table) -> str:
    letters = _note_letters(table)

    def raised(notes: Sequence[str], is_tied: bool = False) -> str:
        signs = ",".join([r"\dag"] * is_tied + [letters[note] for note in notes])
        return rf"\textsuperscript{{{signs}}}" * bool(signs)

    def shown(cell: Cell, heading: Heading) -> str:
        value, interval = (each.replace("-", r"\textminus{}") for each in _numbers(cell))
        marked = rf"\textbf{{{value}}}" if cell.mark == "best" else value or "--"
        marked += raised(_own_notes(cell, heading), cell.mark == "tied")
        return marked + rf" {{\scriptsize {interval}}}" * bool(interval)

    def line(group: str, row: Row) -> str:
        name = rf"\quad {row.control}" if row.control else _latex(row.system)
        return " & ".join([_latex(group)] * bool(table.by) + [name, *map(shown, row.cells, table.headings)]) + r" \\"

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
    for group, rows in table.blocks.items():
        lines += [r"\midrule", *(line(group * (row is rows[0]), row) for row in rows)]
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
    header = [table.by] * bool(table.by) + ["system", "control"]
    for name, metric, _ in table.headings:
        header += [f"{name} {part}" for part in [metric, "low", "high", "mark", "notes"]]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_csv_text, [*header, "notes"]))
    for group, rows in table.blocks.items():
        for row in rows:
            names = map(_csv_text, [group] * bool(table.by) + [row.system, row.control])
            figures = [part for cell in row.cells for part in _csv_cell(cell)]
            writer.writerow([*names, *figures, _csv_text(" ".join(table.notes)) * (row is rows[0])])
    return text.getvalue()


FORMATS: dict[str, Callable[[Table], str]] = {"md": as_markdown, "csv": as_csv, "latex": as_latex}


def _metrics(table: Table) -> list[str]:
    return list(dict.fromkeys(heading.metric for heading in table.headings))


def _header(table: Table) -> list[tuple[str, Sequence[str]]]:
    """Each column's name and notes."""

    def named(heading: Heading) -> str:
        return heading.name + f" ({heading.metric})" * (len(_metrics(table)) > 1)

    first: list[tuple[str, Sequence[str]]] = [(name, ()) for name in [table.by, "system"] if name]
    return first + [(named(heading), heading.notes) for heading in table.headings]


def _own_notes(cell: Cell, heading: Heading) -> list[str]:
    return [note for note in cell.notes if note not in heading.notes]


def _caption(table: Table) -> str:
    what = " or ".join(_metrics(table)) + f" by {table.by}" * bool(table.by)
    marks = f" {_MARKS}" * any(cell.mark for cell in _cells(table))
    return f"{what[0].upper()}{what[1:]}, with 95% intervals over works.{marks}"


def _cells(table: Table) -> Iterator[Cell]:
    return (cell for rows in table.blocks.values() for row in rows for cell in row.cells)


def _note_letters(table: Table) -> dict[str, str]:
    letters = ("".join(each) for length in count(1) for each in product(ascii_lowercase, repeat=length))
    notes = [note for heading in table.headings for note in heading.notes]
    notes += [note for cell in _cells(table) for note in cell.notes]
    return dict(zip(dict.fromkeys(notes), letters, strict=False))


def _numbers(cell: Cell) -> tuple[str, str]:
    form = "," if isinstance(cell.value, int) else "+.3f" if cell.is_difference else ".3f"
    interval = f"[{cell.interval[0]:{form}}, {cell.interval[1]:{form}}]" if cell.interval else ""
    return "" if cell.value is None else f"{cell.value:{form}}", interval


def one_line(text: str) -> str:
    """A control character would be a command to the terminal."""
    return "".join(filter(str.isprintable, " ".join(unicodedata.normalize("NFC", text).split())))


def _latex(text: str) -> str:
    escaped = "".join(_LATEX.get(character, character) for character in one_line(text))
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # Two of these would be set as one sign.


def _csv_text(text: str) -> str:
    return escape_formula(one_line(text))


def _csv_cell(cell: Cell) -> list[object]:
    low, high = cell.interval or (None, None)
    numbers = [each if each is None else round(each, 6) for each in (cell.value, low, high)]
    return [*numbers, cell.mark, _csv_text(" ".join(cell.notes))]
