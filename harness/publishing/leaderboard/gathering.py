"""From submission files to boards. A bad file is rejected with its reason, and the others still rank."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from harness.publishing.leaderboard.invitation import origin_of, require_destination
from harness.publishing.leaderboard.ranking import make_board
from harness.publishing.leaderboard.rescoring import Dataset, Rescored, rescore
from harness.publishing.leaderboard.submission import read_submission
from harness.runs.folder import RESULTS_NAME
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import hash_value

Leaderboard = dict[str, Any]

KIND = "sparknotes-qa leaderboard"
VERSION = 1
JSON_NAME = "leaderboard.json"


def make_leaderboard(sources: Sequence[Path], data: Sequence[str | Path], submit_to: str | None = None) -> Leaderboard:
    require_destination(submit_to)
    files = _named_files(sources)
    datasets = [Dataset(each) for each in data]
    boards: dict[tuple[int, str, str, bool], dict[str, Rescored]] = defaultdict(dict)
    seen: dict[str, str] = {}
    rejected = []
    for name, path in files.items():
        try:
            entry = rescore(read_submission(path), datasets)
            if (earlier := seen.setdefault(_identity(entry), name)) != name:
                raise InputError(f"It repeats {earlier}: the same weights, settings and scores.")
        except InputError as error:
            rejected.append({"file": name, "reason": _printable(str(error).replace(str(path), name))})
        else:
            rows, is_closed = entry.submission.dataset, bool(entry.submission.settings.get("closed_book"))
            boards[datasets.index(entry.dataset), rows.config, rows.split, is_closed][name] = entry
    ranked = [make_board(boards[key]) | {"origin": origin_of(data[key[0]])} for key in sorted(boards)]
    return {"format": KIND, "format_version": VERSION, "boards": ranked, "rejected": rejected, "submit_to": submit_to}


def _identity(entry: Rescored) -> str:
    submission = entry.submission
    answers = [[each.scores, each.prediction] for each in entry.predictions]
    rows = submission.dataset.model_dump(exclude={"id"})
    weights = submission.model.weights_hash if submission.model.source.is_pinned else submission.model.name
    return hash_value([weights, submission.scorer, submission.settings, rows, answers])


def _named_files(sources: Sequence[Path]) -> dict[str, Path]:
    """The names are published, so they start inside the folders that were given."""
    named: dict[str, Path] = {}
    for path, name in {path.resolve(): name for source in sources for path, name in _files_in(source)}.items():
        free, number = name, 1
        while free in named:
            number += 1
            free = f"{name} ({number})"
        named[free] = path
    if not named:
        raise InputError(f"There is no submission in {', '.join(map(str, sources))}. `sparknotes-qa submit` makes one.")
    return named


def _files_in(source: Path) -> Iterator[tuple[Path, str]]:
    source = source.expanduser()
    if not source.exists():
        raise InputError(f"There is no file or folder {source}. `sparknotes-qa submit RUN` makes a submission.")
    if (source / RESULTS_NAME).is_file():
        raise InputError(f"{source} is a run. Make its submission first: sparknotes-qa submit {source}")
    if not source.is_dir():
        yield source, _printable(source.name)
    for path in sorted(source.rglob("*.json")):
        inside = path.relative_to(source)
        if path.is_file() and path.name != JSON_NAME and not any(part.startswith(".") for part in inside.parts):
            yield path, _printable(inside.as_posix())


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in text)
