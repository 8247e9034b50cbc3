"""`sparknotes-qa report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def report(
    runs: Annotated[
        list[Path],
        Argument(metavar="RUN", help="Run folders, or a sweep's folder. Each run is compared with the best."),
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
            help="Leave out the questions, replies, traces and all of the dataset's text but the works' titles, so "
            "that you may publish the page.",
        ),
    ] = False,
) -> None:
    """Write a web page for browsing runs and their errors.

    It is one HTML file, which needs no network. It names the best run, plots the scores, and lists the questions with
    each run's answer, evidence and trace.
    """
    from harness.publishing.report.page import write_report

    write_report(runs, out.expanduser(), data=data, scores_only=scores_only)
    print(f"Wrote {out}")
    if not scores_only:
        print("It holds the dataset's text and answers. For a page that you may publish, add --scores-only.")
