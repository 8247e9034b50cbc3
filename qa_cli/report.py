"""`sparknotes-qa report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def report(
    runs: Annotated[
        list[Path],
        Argument(metavar="RUN", help="Run folders, or a sweep's folder. Each run is compared with the first."),
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The file to write. Its name must end in .html.")] = Path(
        "report.html"
    ),
    data: Annotated[
        str | None, Option(metavar="DIR_OR_HUB_ID", help="The runs' dataset, if it has moved since.")
    ] = None,
    scores_only: Annotated[
        bool,
        Option(
            "--scores-only",
            help="Leave out the questions and all of the dataset's text, so that you may publish the page.",
        ),
    ] = False,
) -> None:
    """Write a web page for browsing runs and their errors.

    It is one HTML file with the runs' scores, plots and a searchable list of questions. It needs no network.
    """
    from harness.publishing.report.page import write_report

    write_report(runs, out.expanduser(), data=data, scores_only=scores_only)
    print(f"Wrote {out}")
    if not scores_only:
        print("It holds the dataset's text and answers. For a page that you may publish, add --scores-only.")
