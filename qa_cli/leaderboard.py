"""`sparknotes-qa leaderboard`."""

import json
import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from qa_cli import flags
from qa_cli.build import DEFAULT_FOLDER
from qa_cli.printing import aligned, printable
from qa_cli.submit import SUBMISSIONS
from qa_corpus.support.errors import InputError
from qa_corpus.support.formatting import counted

logger = logging.getLogger(__name__)


def leaderboard(
    submissions: Annotated[
        list[Path] | None,
        Argument(metavar="SUBMISSION", help="Files that `submit` wrote, or folders of them. Default: ./submissions."),
    ] = None,
    data: Annotated[
        list[str] | None,
        Option(
            metavar="DIR_OR_HUB_ID",
            help="The dataset that has the answer keys. Repeat it for several. Default: ./sparknotes_qa.",
        ),
    ] = None,
    out: Annotated[
        Path, Option(metavar="DIR", help="The folder for the leaderboard, as a web page, Markdown and JSON.")
    ] = Path("leaderboard"),
    strict: Annotated[bool, Option("--strict", help="Write nothing and fail if any submission is rejected.")] = False,
    as_json: flags.Json = False,
    submit_to: Annotated[
        str | None,
        Option(
            metavar="PLACE",
            help="Where the page tells people to send a submission: a hub dataset (OWNER/NAME), a URL or an email "
            "address.",
        ),
    ] = None,
    project_url: Annotated[
        str | None,
        Option(
            metavar="URL",
            help="The https:// address of the git repository of sparknotes-qa, which the page links to and tells "
            "people to install from.",
        ),
    ] = None,
) -> None:
    """Rank submissions in a leaderboard.

    It checks each submission, computes its score again from its predictions, and marks the systems that are
    statistically tied. Systems that read the whole book, passages or as agents are ranked together, with their
    tokens. Those that had no text, had no options or were told where the answer is get boards of their own.
    """
    from harness.publishing.leaderboard.page import PAGE_NAME, require_replaceable, write_leaderboard
    from harness.publishing.leaderboard.ranking import make_leaderboard

    out = out.expanduser()
    require_replaceable(out)
    made = make_leaderboard(submissions or [SUBMISSIONS], data or [DEFAULT_FOLDER], submit_to, project_url)
    for each in made["rejected"]:
        logger.warning("Rejected %s. %s", each["file"], each["reason"])
    if made["rejected"] and (strict or not made["boards"]):
        raise InputError(
            f"Rejected {counted(len(made['rejected']), 'submission')}, and wrote nothing. "
            "Check that --data is the build that the runs used, or submit them again."
        )
    write_leaderboard(made, out)
    if project_url is None:
        logger.info("The page does not say where to get sparknotes-qa. Before you publish it, add --project-url.")
    if submit_to is None:
        logger.info("The page does not say where to send a submission. Before you publish it, add --submit-to.")
    print(json.dumps(made, indent=2) if as_json else f"{_describe(made)}\n\nWrote {out / PAGE_NAME}")


def _describe(made: dict[str, Any]) -> str:
    from harness.publishing.leaderboard.page import rows, size, title

    parts = [
        [f"{title(board)}: {size(board)}", aligned(rows(board)), *(f"Note: {note}" for note in board["notes"])]
        for board in made["boards"]
    ]
    return printable("\n\n".join(map("\n".join, parts)))
