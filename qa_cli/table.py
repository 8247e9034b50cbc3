"""`sparknotes-qa table` and `sparknotes-qa plot`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_Runs = Annotated[
    list[Path], Argument(metavar="DIR_OR_RUN", help="Run folders, or folders that hold them, such as a sweep's --out.")
]


def table(
    runs: _Runs,
    form: Annotated[str, Option("--format", metavar="NAME", help="md (Markdown), csv or latex.")] = "md",
    by: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="Break the scores down by a column of the dataset, such as kind or form, or by length or work.",
        ),
    ] = None,
    data: Annotated[
        str | None, Option(metavar="DIR_OR_HUB_ID", help="With --by, the runs' dataset, if it has moved since.")
    ] = None,
) -> None:
    """Print runs as a Markdown, CSV or LaTeX table.

    It has a row for each system and a column for each configuration, with intervals and controls. The best score is
    marked, and so are those that are statistically tied with it.
    """
    from harness.publishing.tables.writing import table_text

    print(table_text(runs, form, by=by, data=data), end="")


def plot(
    runs: _Runs,
    out: Annotated[
        Path, Option(metavar="FILE", help="The file to write. Its name must end in .pdf, .svg or .png.")
    ] = Path("plot.pdf"),
    against: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Draw only one panel: length or place. Default: each panel for which the runs have the data.",
        ),
    ] = None,
) -> None:
    """Draw scores against the length of the input.

    It needs runs at several values of --max-length, as `sweep` makes them. A second panel shows the score against the
    place of the question's evidence or chapters in the book.
    """
    from harness.publishing.tables.writing import write_plot

    write_plot(runs, out.expanduser(), against=against)
    print(f"Wrote {out}")
