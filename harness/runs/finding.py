"""The runs in the folders that a user names, at any depth."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from harness.runs.folder import PREDICTIONS_NAME, RESULTS_NAME, Run, journal_files, read_results, read_run
from harness.tasks.predictions import with_keys
from qa_corpus.support.errors import InputError


class Found(NamedTuple):
    runs: list[Run]
    """With only the predictions that count in a score, so with none where every key is withheld."""
    unfinished: list[str]
    """Their folders' names."""


def find_runs(places: Sequence[str | Path]) -> Found:
    runs, unfinished = [], []
    for folder in sorted({folder.resolve() for place in places for folder in run_folders(place)}):
        if journal_files(folder) and read_results(folder) is None:
            unfinished.append(folder.name)
        else:
            run = read_run(folder)
            runs.append(run._replace(predictions=with_keys(run.predictions)))
    if not runs:
        raise InputError(f"No run is finished yet: {', '.join(unfinished)}. Repeat the command with --resume.")
    return Found(runs, sorted(unfinished))


def run_folders(place: str | Path) -> list[Path]:
    path = Path(place).expanduser()
    folder = path.parent if path.is_file() and path.name in {RESULTS_NAME, PREDICTIONS_NAME} else path
    if not folder.is_dir():
        raise InputError(f"{place} is not a folder. Name a run's folder, or a folder that holds runs.")
    if not (found := [each for each in _folders_under(folder) if _is_run(each)]):
        raise InputError(f"There is no run in {place}. `evaluate` and `sweep` write them.")
    return found


def _folders_under(top: Path) -> Iterator[Path]:
    """Follows links, each folder once. Hidden folders, such as a virtual environment, are passed over."""
    seen = set()
    for name, below, _ in os.walk(top, followlinks=True):
        folder = Path(name).resolve()
        below[:] = [] if folder in seen else [each for each in below if not each.startswith(".")]
        seen.add(folder)
        yield folder


def _is_run(folder: Path) -> bool:
    """A damaged run counts, so that it is refused and does not go missing from a table."""
    has_both = (folder / RESULTS_NAME).is_file() and (folder / PREDICTIONS_NAME).is_file()
    return has_both or bool(journal_files(folder)) or read_results(folder) is not None
