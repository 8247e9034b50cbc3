"""From folders of runs to a table's text, or to a figure's file."""

import logging
from collections.abc import Sequence
from pathlib import Path

from harness.publishing.tables.cells import make_table, unfinished_notes
from harness.publishing.tables.curves import make_curves
from harness.publishing.tables.formats import FORMATS
from harness.publishing.tables.groups import groups_by
from harness.publishing.tables.layout import lay_out
from harness.runs.finding import find_runs
from qa_corpus.support.errors import InputError, require_known
from qa_corpus.support.storage import write_atomically

logger = logging.getLogger(__name__)


def table_text(
    places: Sequence[str | Path], form: str = "md", *, by: str | None = None, data: str | Path | None = None
) -> str:
    require_known("--format", form, FORMATS)
    if data is not None and by is None:
        raise InputError("--data is where --by finds its column. Give both, or neither.")
    runs, unfinished = find_runs(places)
    layout = lay_out(runs)
    groups = None if by is None else groups_by(by, list(layout.runs.values()), data)
    return FORMATS[form](make_table(layout, unfinished, by or "", groups))


def write_plot(places: Sequence[str | Path], out: Path, *, against: str | None = None) -> None:
    from harness.publishing.tables.drawing import CREATOR, METADATA, draw  # A table needs no matplotlib.

    form = out.suffix.lower().removeprefix(".")
    if form not in METADATA or out.is_dir():
        raise InputError(f"Cannot write a figure to {out}. Give --out a file that ends in .pdf, .svg or .png.")
    if out.exists() and out.stat().st_size and CREATOR.encode() not in out.read_bytes():
        raise InputError(f"{out} is not a figure from sparknotes-qa, and is left as it is. Choose another --out.")
    runs, unfinished = find_runs(places)
    curves = make_curves(lay_out(runs), against)
    withheld = [f"{run.folder} is left out: its answer keys are withheld." for run in runs if not run.results.is_scored]
    for note in [*unfinished_notes(unfinished), *withheld, *curves.notes]:
        logger.warning(note)
    picture = draw(curves, form)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, picture)
