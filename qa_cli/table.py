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
    cost: Annotated[
        bool,
        Option(
            "--cost",
            help="Put the tokens and the cost of a question beside each score. All runs on the same questions then "
            "share a column, whatever their configuration or length.",
        ),
    ] = False,
) -> None:
    """Print runs as a Markdown, CSV or LaTeX table.

    It has a row for each system and a column for each configuration, with intervals and controls. The best score is
    marked, and so are those that are statistically tied with it. Repeats, seeds and editions of one system are pooled
    into one row, with their spread.
    """
    from harness.publishing.tables.formats import table_text

    print(table_text(runs, form, by=by, data=data, cost=cost), end="")


def plot(
    runs: _Runs,
    out: Annotated[
        Path, Option(metavar="FILE", help="The file to write. Its name must end in .pdf, .svg or .png.")
    ] = Path("plot.pdf"),
    against: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The horizontal axis: tokens (input and output, for a question), cost, length (the tokens that were "
            "read) or place (of the evidence in the book). Default: a panel each for length and place.",
        ),
    ] = None,
) -> None:
    """Draw scores against tokens, cost or length.

    Each system has a point with a 95% interval, and a line joins its runs at several values of --max-length. A run that
    lacks the figure is named in a warning, and is not drawn.
    """
    from harness.publishing.tables.plots import write_plot

    write_plot(runs, out.expanduser(), against=against)
    print(f"Wrote {out}")
