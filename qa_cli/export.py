"""`sparknotes-qa export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from qa_cli import flags
from qa_cli.build import DEFAULT_FOLDER
from qa_cli.printing import aligned
from qa_corpus.support.formatting import counted


def export(
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder, or an earlier export to replace.")],
    data: Annotated[str, Option(metavar="DIR_OR_HUB_ID", help="The dataset.")] = str(DEFAULT_FOLDER),
    config: flags.Config = None,
    file_format: Annotated[
        str | None,
        Option("--format", metavar="NAME", help="swag or superglue. Default: the one that suits the configuration."),
    ] = None,
) -> None:
    """Write a dataset in the formats of other tools.

    Questions become SWAG-style CSV, as in Mann (2020), and the rte configuration becomes SuperGLUE's JSONL. Each split
    gets a file.
    """
    from harness.publishing.exporting import export_dataset

    if config is None and file_format == "superglue":
        config = "rte"
    exported = export_dataset(data, out, config=config, file_format=file_format)
    print(f"Exported {exported.config} to {out}")
    print(aligned([name, counted(count, exported.noun)] for name, count in exported.rows.items()))
