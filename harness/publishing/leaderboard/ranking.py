"""From submission files to ranked boards. A bad file is rejected with its reason, and the others still rank."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

from harness.evaluation.plan import scoring_version
from harness.publishing.labels import (
    CONDITIONS,
    HUB_ID,
    conditions,
    how_scored,
    is_told_where,
    named_settings,
    shared_settings,
)
from harness.publishing.leaderboard.rescoring import Dataset, Rescored, rescore
from harness.publishing.leaderboard.submission import read_submission
from harness.runs.comparison import Contender, is_tie
from harness.runs.folder import RESULTS_NAME
from harness.runs.notes import authorship_notes
from harness.runs.results import judge_name
from harness.tasks.predictions import UNANSWERED
from harness.tasks.rows import questions_hash, rows_hash
from harness.tasks.ties import count_ties, were_drawn
from qa_corpus.building.manifest import read_manifest
from qa_corpus.configurations import configurations_with
from qa_corpus.support.errors import InputError
from qa_corpus.support.formatting import counted
from qa_corpus.support.intervals import interval_notes
from qa_corpus.support.storage import hash_value

Leaderboard = dict[str, Any]

KIND = "sparknotes-qa leaderboard"
VERSION = 1
JSON_NAME = "leaderboard.json"
# The sources that anyone can build by name.
_BUILT_BY_NAME = ("novels", "classics", "sample")
WEB_ADDRESS = r"https?://[^\s<>\"]+"
_EMAIL_ADDRESS = r"[\w.+-]+@[\w-]+(\.[\w-]+)+"

Board = dict[str, Any]


class Contest(NamedTuple):
    """What the entries of one board have in common, besides their dataset."""

    text: str
    """The configuration, or `gutenberg` for any whose systems find their own way in the whole book."""
    split: str
    conditions: tuple[str, ...]
    task: str
    questions_hash: str
    judge: str
    """Where the options were hidden, since a lenient judge raises every score."""


def make_leaderboard(
    sources: Sequence[Path], data: Sequence[str | Path], submit_to: str | None = None, project_url: str | None = None
) -> Leaderboard:
    _require_addresses(submit_to, project_url)
    files = _named_files(sources)
    datasets = [Dataset(each) for each in data]
    boards: dict[tuple[int, Contest], dict[str, Rescored]] = defaultdict(dict)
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
            boards[datasets.index(entry.dataset), _contest(entry)][name] = entry
    ranked = [
        make_board(contest, boards[place, contest]) | {"origin": origin_of(data[place])}
        for place, contest in sorted(boards)
    ]
    addresses = {"submit_to": submit_to, "project_url": project_url}
    return {"format": KIND, "format_version": VERSION, "boards": ranked, "rejected": rejected} | addresses


def _contest(entry: Rescored) -> Contest:
    rows, settings = entry.submission.dataset, entry.submission.settings
    was_told = is_told_where(rows.config, entry.build, settings)
    has_whole_book = rows.config in configurations_with(needs_books=True, is_oracle=False) and not was_told
    text = "gutenberg" if has_whole_book else rows.config
    found = tuple(conditions(settings, was_told))
    judge = judge_name(settings) if settings.get("hide_options") else ""
    return Contest(text, rows.split, found, entry.task.name, questions_hash(entry.task.examples), judge)


def origin_of(data: str | Path) -> dict[str, Any]:
    """Where others can get the dataset. It is published, so it holds no path and no name of a private source."""
    folder = Path(data).expanduser()
    if not folder.is_dir():
        return {"hub_id": str(data), "built_from": None}
    names = [source["name"] for source in (read_manifest(folder) or {}).get("sources", [])]
    return {"hub_id": None, "built_from": names[0] if len(names) == 1 and names[0] in _BUILT_BY_NAME else None}


def _require_addresses(submit_to: str | None, project_url: str | None) -> None:
    if project_url is not None and not re.fullmatch(WEB_ADDRESS, project_url):
        raise InputError(
            f"--project-url takes the https:// address of a git repository, not {project_url!r}. "
            "Correct it, or leave it out."
        )
    if submit_to is not None and not re.fullmatch(f"{HUB_ID}|{WEB_ADDRESS}|{_EMAIL_ADDRESS}", submit_to):
        raise InputError(
            "--submit-to takes a dataset repository on the hub (OWNER/NAME), an https:// address or an email "
            f"address, and {submit_to!r} is none of them. Correct it, or leave it out."
        )


def _identity(entry: Rescored) -> str:
    submission = entry.submission
    answers = [[each.scores, each.prediction] for each in entry.predictions]
    rows = submission.dataset.model_dump(exclude={"id"})
    weights = submission.model.weights_hash if submission.source.is_pinned else submission.model.name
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


def make_board(contest: Contest, by_file: dict[str, Rescored]) -> Board:
    configs = sorted({entry.submission.dataset.config for entry in by_file.values()})
    first = next(entry for entry in by_file.values() if entry.submission.dataset.config == configs[0])
    headline, examples = first.task.headline, first.task.examples
    build = shared_settings([entry.build for entry in by_file.values()])
    # Rounded, so that the order of a sum parts no equal scores.
    scores = {file: round(entry.metrics[headline], 12) for file, entry in by_file.items()}
    files = sorted(by_file, key=lambda file: (-scores[file], by_file[file].submission.model.name, file))
    ranks = [1 + sum(score > scores[file] for score in scores.values()) for file in files]
    tests = p_values([by_file[file] for file in files])
    entries = []
    for place, file in enumerate(files):
        tied = {ranks[other] for other, p in enumerate(tests[place]) if other != place and is_tie(p)}
        standing = {"rank": ranks[place], "tied_with": sorted(tied), "p_values": tests[place], "file": file}
        entries.append(standing | _entry(by_file[file], build, name_config=len(configs) > 1))
    works = len({example.work_id for example in examples})
    return {
        "dataset": first.dataset.name,
        "config": configs[0],
        "configs": configs,
        "split": contest.split,
        "build": build,
        "conditions": list(contest.conditions),
        "judge": contest.judge or None,
        "closed_book": bool(first.submission.settings.get("closed_book")),
        "questions_hash": contest.questions_hash,
        "rows_hash": rows_hash(examples),
        "task": first.task.name,
        "metric": headline,
        "n": len(examples),
        "works": works,
        "notes": _notes(first, contest) + interval_notes(works),
        "entries": entries,
    }


def _entry(entry: Rescored, shared_build: dict[str, Any], name_config: bool) -> dict[str, Any]:
    submission, model = entry.submission, entry.submission.model
    own_build = {name: value for name, value in entry.build.items() if name not in shared_build}
    details = [*named_settings(own_build), *how_scored(submission.scorer, submission.source, submission.settings)]
    return {
        "model": model.name,
        **model.model_dump(include={"revision", "weights_hash", "training_overlap"}),
        "scorer": submission.scorer,
        "settings": submission.settings,
        "config": submission.dataset.config,
        "build": entry.build,
        "rows_hash": submission.dataset.rows_hash,
        "details": [submission.dataset.config, *details] if name_config else details,
        "metrics": entry.metrics,
        "usage": submission.usage.model_dump(),
        "controls": entry.controls,
        "flags": _flags(entry),
    }


def _flags(entry: Rescored) -> list[str]:
    submission, overlap = entry.submission, entry.submission.model.training_overlap
    works, questions = (overlap.works, overlap.questions) if overlap else (0, 0)
    cut = sum(each.truncated for each in entry.predictions)
    empty = sum(each.prediction in (UNANSWERED, "") and each.label != [] for each in entry.predictions)
    ties, settled = count_ties(entry.predictions), "a draw" if were_drawn(entry.predictions) else "the first option"
    flags = {
        f"trained on {works:,} of these works and {questions:,} of these questions": works or questions,
        "untrained head": submission.model.untrained_head,
        "weights unknown": not submission.source.is_pinned,
        f"withheld: {', '.join(submission.withheld_settings)}": submission.withheld_settings,
        "threshold not from validation": submission.settings.get("threshold") is not None,
        f"scoring version {submission.scoring_version}": submission.scoring_version < scoring_version(entry.task),
        f"{counted(empty, 'question')} unanswered": empty,
        f"{counted(cut, 'input')} too long": cut,
        f"{counted(ties, 'tie')} between options, settled by {settled}": ties,
    }
    return [flag for flag, applies in flags.items() if applies]


def _notes(entry: Rescored, contest: Contest) -> list[str]:
    examples = entry.task.examples
    leaked = sum(example.chosen_with_answer for example in examples)
    flagged = entry.task.n_in_split - len(examples)
    notes = {
        f"The judge is {contest.judge}. Its verdicts are the submitters' word, and were not made again.": contest.judge,
        f"{flagged} questions are left out, because the errata flag them as faulty.": flagged,
        f"{leaked} of {len(examples)} contexts were chosen with the answer key, which inflates scores.": leaked,
        "This is not the test split, so systems may have been trained or tuned on it.": contest.split != "test",
    }
    return (
        [CONDITIONS[name] for name in contest.conditions]
        + authorship_notes(examples)
        + [note for note, applies in notes.items() if applies]
    )


def p_values(entries: Sequence[Rescored]) -> list[list[float | None]]:
    """For each pair's difference in the headline metric. None for an entry against itself, and with one work."""
    contenders = [Contender(type(each.task), each.predictions) for each in entries]
    found: list[list[float | None]] = [[None] * len(entries) for _ in entries]
    for one, other in combinations(range(len(entries)), 2):
        found[one][other] = found[other][one] = contenders[one].p_value(contenders[other])
    return found
