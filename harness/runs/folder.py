"""The run folder: its results, its predictions and the journal from which a killed run resumes, and finding runs."""

import glob
import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from filelock import FileLock, Timeout

from harness.outputs import Answer
from harness.questions import Key
from harness.runs.results import KIND, VERSION, Results, first_fault
from harness.tasks.controls import stored_scores
from harness.tasks.predictions import Prediction, with_keys
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import hash_file, read_versioned_json, write_atomically, write_json

RESULTS_NAME = "results.json"
PREDICTIONS_NAME = "predictions.jsonl"
_NEXT_RESULTS_NAME = ".results.next.json"
_SUPERSEDED_NAME = ".superseded"
_JOURNAL_VERSION = 2

_Stored = TypeVar("_Stored", Results, Prediction)


class Run(NamedTuple):
    folder: Path
    results: Results
    predictions: list[Prediction]


class Journal:
    """Named by the run's key, so that no other weights, rows or settings can take up its scores."""

    def __init__(self, folder: Path, key: str | None = None, worker: int = 0) -> None:
        """Each worker writes a file of its own and reads them all, so a run resumes with any number of workers.

        With no `key`, it reads the journals of every unfinished run in the folder.
        """
        self._key, self.path = key, folder / f"progress-{(key or '')[:32]}-{worker}.jsonl"
        self.scored: dict[Key, Answer] = {}
        self.seconds = 0.0
        # Workers run side by side, so the time is the slowest's.
        self.seconds = max(map(self._read, journal_files(folder, key)), default=0.0)

    def _read(self, path: Path) -> float:
        self.seconds = 0.0
        for line in path.read_bytes().splitlines():
            try:
                self._take(json.loads(line))
            except (ValueError, KeyError, TypeError, AttributeError):
                continue  # A kill cut this line short, and its questions are scored again.
        return self.seconds

    def remove(self) -> None:
        for path in journal_files(self.path.parent, self._key):
            path.unlink(missing_ok=True)

    def add(self, scored: dict[Key, Answer], seconds: float) -> None:
        answers = [key._asdict() | {"answer": answer.as_stored()} for key, answer in scored.items()]
        entry = {"format_version": _JOURNAL_VERSION, "seconds": seconds, "answers": answers}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a", encoding="utf-8") as file:
            # The break comes first, to end any line that was cut short.
            file.write("\n" + json.dumps(entry))
        self.scored |= scored
        self.seconds += seconds

    def _take(self, entry: dict[str, Any]) -> None:
        """A question on which the system failed is not taken up, so that it is asked again."""
        stored = entry["answers"] if "answers" in entry else map(_from_version_1, entry["scored"].items())
        answers = {Key(each["id"], each["variant"]): Answer.from_stored(each["answer"]) for each in stored}
        self.scored |= {key: answer for key, answer in answers.items() if answer.error is None}
        self.seconds += entry["seconds"]


def _from_version_1(item: tuple[str, list[Any]]) -> dict[str, Any]:
    """It had the variant at the end of the id, and an answer's fields in a list."""
    name, values = item
    key = re.fullmatch(r"(.*) \((closed_book|options_only|reordered|validation|shortlist)\)", name, re.DOTALL)
    answer = dict(zip(["scores", "truncated", "reply", "text", "declined", "context_spans"], values, strict=False))
    return {"id": key[1] if key else name, "variant": key[2] if key else "", "answer": answer}


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    ours = read_results(folder) is not None or journal_files(folder)
    for name in [RESULTS_NAME, PREDICTIONS_NAME]:
        if (folder / name).exists() and not ours:
            raise InputError(f"{folder / name} is damaged, or not from sparknotes-qa. Move it, or use another --out.")
    with locked(folder):
        yield


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock", blocking=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise InputError(f"Another run is writing to {folder}. Wait for it, or choose another --out.") from error
    try:
        yield
    finally:
        lock.release()


def read_results(folder: Path) -> Results | None:
    stored = read_versioned_json(folder / _NEXT_RESULTS_NAME, KIND, VERSION)
    if stored is None or not _is_whole(folder, stored.get("predictions_hash")):
        stored = read_versioned_json(folder / RESULTS_NAME, KIND, VERSION)
    return None if stored is None else _validated(Results, stored, str(folder / RESULTS_NAME))


def _validated(kind: type[_Stored], stored: Any, place: str) -> _Stored:
    try:
        return kind.model_validate(json.loads(stored) if isinstance(stored, bytes) else stored, strict=True)
    except ValueError as error:
        raise InputError(f"{place} is damaged. {first_fault(error)} Run evaluate again, with another --out.") from error


def read_run(name: str | Path) -> Run:
    """From a run's folder, or a file in it."""
    path = Path(name).expanduser()
    folder = path.parent if path.name in {RESULTS_NAME, PREDICTIONS_NAME} else path
    results = read_results(folder)
    if results is None and journal_files(folder):
        raise InputError(f"The run in {folder} is unfinished. Repeat its evaluate command with --resume.")
    if not folder.exists():
        raise InputError(f"{folder} is not a run folder: it does not exist. Give the --out of an `evaluate` command.")
    if results is None and (inner := min(folder.glob(f"*/{RESULTS_NAME}"), default=None)):
        raise InputError(f"{folder} is not a run folder, but holds some. Name one of them, such as {inner.parent}.")
    if results is None:
        raise InputError(f"{folder} is not a run folder, or its {RESULTS_NAME} is damaged. `evaluate` writes one.")
    if not _is_whole(folder, results.predictions_hash):
        raise InputError(f"{folder / PREDICTIONS_NAME} is missing, or has changed since its run. Run evaluate again.")
    path = folder / PREDICTIONS_NAME
    lines = enumerate(path.read_bytes().splitlines(), 1)
    return Run(folder, results, [_validated(Prediction, line, f"{path}, line {number}") for number, line in lines])


def read_scored_run(name: str | Path) -> Run:
    """A run that has a score, with only the predictions that count in it."""
    run = read_run(name)
    if not run.results.is_scored:
        raise InputError(
            f"{run.folder} has no score, because its questions' answer keys are withheld. "
            f"Send its {PREDICTIONS_NAME} to the benchmark's authors, or evaluate on questions that have keys."
        )
    return run._replace(predictions=with_keys(run.predictions))


def read_answered_run(name: str | Path) -> Run:
    """A scored run of a system that answers questions."""
    run = read_scored_run(name)
    if run.results.search:
        raise InputError(f"{run.folder} is a run of a retriever alone, which has no answers. Use `table` or `compare`.")
    return run


def _is_whole(folder: Path, predictions_hash: str | None) -> bool:
    predictions = folder / PREDICTIONS_NAME
    return predictions.is_file() and hash_file(predictions) == predictions_hash


def finished_run(folder: Path) -> Results | None:
    results = read_results(folder)
    return results if results and _is_whole(folder, results.predictions_hash) else None


def journal_files(folder: Path, key: str | None = None) -> list[Path]:
    return sorted(folder.glob(f"progress-{(key or '')[:32]}*.jsonl"))


def supersede(folder: Path, key_to_keep: str | None = None) -> None:
    """For --overwrite. A finished run stays until the new one is written, marked so that no resume keeps it."""
    for path in set(journal_files(folder)) - set(journal_files(folder, key_to_keep) if key_to_keep else ()):
        path.unlink()
    if finished := finished_run(folder):
        write_atomically(folder / _SUPERSEDED_NAME, finished.predictions_hash)


def is_superseded(folder: Path) -> bool:
    mark, finished = folder / _SUPERSEDED_NAME, finished_run(folder)
    return finished is not None and mark.is_file() and mark.read_bytes() == finished.predictions_hash.encode()


def write_run(folder: Path, results: Results, predictions: list[Prediction]) -> None:
    """The results wait beside the old ones, so that a kill at any point leaves the old run or the new one."""
    lines = "".join(json.dumps(each.model_dump(exclude_unset=True)) + "\n" for each in predictions).encode()
    results.predictions_hash = hashlib.sha256(lines).hexdigest()
    waiting = folder / _NEXT_RESULTS_NAME
    if waiting.exists() and (current := read_results(folder)):  # An earlier write was killed.
        write_json(folder / RESULTS_NAME, current.as_stored())
    write_json(waiting, results.as_stored())
    write_atomically(folder / PREDICTIONS_NAME, lines)
    waiting.replace(folder / RESULTS_NAME)
    (folder / _SUPERSEDED_NAME).unlink(missing_ok=True)


class Found(NamedTuple):
    runs: list[Run]
    """With only the predictions that count in a score, so with none where every key is withheld."""
    unfinished: list[str]
    """Their folders' names."""


def find_runs(places: Sequence[str | Path]) -> Found:
    """The runs in the folders that a user names, at any depth."""
    runs, unfinished = [], []
    for folder in sorted({folder for place in places for folder in run_folders(place)}):
        if journal_files(folder) and read_results(folder) is None:
            unfinished.append(folder.name)
        else:
            run = read_run(folder)
            runs.append(run._replace(predictions=with_keys(run.predictions)))
    if not runs:
        raise InputError(f"No run is finished yet: {', '.join(unfinished)}. Repeat the command with --resume.")
    return Found(runs, sorted(unfinished))


def unfinished_notes(names: Sequence[str]) -> list[str]:
    return [f"Left out as unfinished: {', '.join(names)}. Repeat the command with --resume."] if names else []


def run_folders(place: str | Path) -> list[Path]:
    """`place` is a folder, a run's file, or a pattern for folders such as runs/*/mine-*."""
    if not (tops := _folders_named(place)):
        raise InputError(f"{place} is not a folder. Name a run's folder, or a folder that holds runs.")
    if not (found := [each for top in tops for each in _folders_under(top) if is_run(each)]):
        raise InputError(f"There is no run in {place}. `evaluate` and `sweep` write them.")
    return found


def holds_runs(place: str | Path) -> bool:
    """Whether it names any run besides the one whose folder or file it is."""
    path = Path(place).expanduser()
    found = (each for top in _folders_named(place) for each in _folders_under(top))
    return not path.is_file() and any(each != path.resolve() and is_run(each) for each in found)


def is_run(folder: Path) -> bool:
    """A damaged run counts, so that it is refused and does not go missing from a table."""
    has_both = (folder / RESULTS_NAME).is_file() and (folder / PREDICTIONS_NAME).is_file()
    return has_both or bool(journal_files(folder)) or read_results(folder) is not None


def _folders_named(place: str | Path) -> list[Path]:
    path = Path(place).expanduser()
    if path.is_file():
        return [path.parent] if path.name in {RESULTS_NAME, PREDICTIONS_NAME} else []
    if path.is_dir():
        return [path]
    return [Path(each) for each in sorted(glob.glob(f"{path}/"))]  # noqa: PTH207


def _folders_under(top: Path) -> Iterator[Path]:
    """Follows links, each folder once. Hidden folders, such as a virtual environment, are passed over."""
    seen = set()
    for name, below, _ in os.walk(top, followlinks=True):
        folder = Path(name).resolve()
        below[:] = [] if folder in seen else [each for each in below if not each.startswith(".")]
        seen.add(folder)
        yield folder


def answers_of(run: Run) -> dict[Key, Answer]:
    """What the run's predictions and controls were made from, by key."""
    stored: dict[Key, Answer] = {}
    for prediction in run.predictions:
        stored |= stored_scores(prediction, run.results.settings["seed"])
    return stored
