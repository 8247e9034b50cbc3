"""`sparknotes-qa submit`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from qa_cli.printing import printable

SUBMISSIONS = Path("submissions")


def submit(
    run: Annotated[Path, Argument(metavar="RUN", help="The folder of a run on a whole split.")],
    out: Annotated[
        Path, Option(metavar="PATH", help="A folder for the submission, or a file name that ends in .json.")
    ] = SUBMISSIONS,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace another submission of the same file name.")] = False,
    name: Annotated[
        str | None,
        Option(
            metavar="TEXT",
            help="The system's name on the leaderboard. Default: the run's --name, or else its model's name.",
        ),
    ] = None,
    dataset_id: Annotated[
        str | None, Option(metavar="OWNER/NAME", help="The dataset's id on the hub, if the run read it from a folder.")
    ] = None,
    to: Annotated[
        str | None,
        Option(
            metavar="OWNER/NAME", help="Also open a pull request that adds the submission to this dataset on the hub."
        ),
    ] = None,
    to_model: Annotated[
        str | None,
        Option(
            metavar="OWNER/NAME",
            help="Also open a pull request that adds the .eval_results entry to this model on the hub.",
        ),
    ] = None,
) -> None:
    """Turn a run into a submission for a leaderboard.

    The submission holds the predictions, but no text. Where it can, the command also writes the .eval_results entry
    that shows the score on the model's hub page. Nothing is sent without --to or --to-model.
    """
    from harness.publishing.leaderboard import submitting

    prepared = submitting.prepare(run, name=name, dataset_id=dataset_id)
    if to_model:
        submitting.require_entry(prepared, to_model)
    path, entry_path = submitting.write_files(prepared, out.expanduser(), overwrite)
    lines = [
        f"Wrote {path}: {prepared.submission.model.name}, with no question, context, label or path",
        f"Wrote {entry_path}, for the model's repository" if entry_path else submitting.why_no_entry(prepared),
    ]
    print(printable("\n".join(lines)))
    if to:
        print(f"Opened {submitting.propose_submission(prepared, to)}")
    if to_model:
        print(f"Opened {submitting.propose_entry(prepared, to_model)}")
