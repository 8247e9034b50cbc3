"""Fingerprints of a build, and checking one build against another.

A fingerprint is the id, split and hashes of a row, and holds no text. With the settings and sources of the build, they
let someone who may not be sent its text confirm that their own build has the same rows.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import pyarrow.parquet as pq
from pydantic import BaseModel, ValidationError

import qa_corpus
from harness.publishing.hub_client import client
from harness.runs.results import first_fault
from qa_corpus.building.card import make_card
from qa_corpus.building.manifest import MANIFEST_NAME, Manifest, listed_files, read_manifest
from qa_corpus.support.errors import InputError, require_known
from qa_corpus.support.storage import hash_file, hash_value, read_versioned_json, write_atomically

FINGERPRINTS_NAME = "fingerprints.json"
SHIPPED = {name: Path(qa_corpus.__file__).with_name(name) / FINGERPRINTS_NAME for name in ["novels", "classics"]}
"""Those of each benchmark. To stay small, they hold one entry for all the rows of a work."""
MAX_BYTES = 500 * 2**20

_KIND = "sparknotes-qa fingerprints"
_KIND_BY_WORK = "sparknotes-qa fingerprints by work"
_VERSION = 1
_REBUILD = "Run sparknotes-qa build again."
_HASH_LENGTH = 12
# Frozen with the format. Columns that are added later change no fingerprint.
_ASKED = ["question", "options", "hypothesis"]
_CONTEXT = ["context", "premise", "text"]
# Hashed with the question, or four guesses would reveal a label to someone who lacks the text.
_ANSWER = [*_ASKED, "label", "answers"]


class Row(NamedTuple):
    id: str
    work_id: str
    question: str
    context: str
    answer: str


class Source(BaseModel):
    name: str
    sha256: str


class Fingerprints(BaseModel):
    format: str = _KIND
    format_version: int = _VERSION
    settings: dict[str, str | int | float | bool | None]
    sources: list[Source]
    configs: dict[str, dict[str, list[Row]]]

    def as_bytes(self) -> bytes:
        return self.model_dump_json().encode() + b"\n"


def fingerprints_of(folder: Path) -> Fingerprints:
    manifest = checked_manifest(folder)
    configs = {
        name: {split: list(_rows(folder, entry["files"])) for split, entry in splits.items()}
        for name, splits in manifest["configs"].items()
    }
    return Fingerprints(settings=manifest["settings"], sources=manifest["sources"], configs=configs)


def write_fingerprints(folder: Path, out: Path) -> Fingerprints:
    if out.exists() and read_versioned_json(out, _KIND, _VERSION) is None:
        raise InputError(f"{out} is not a file of fingerprints, and is left as it is. Choose another --out.")
    fingerprints = fingerprints_of(folder)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, fingerprints.as_bytes())
    return fingerprints


def read_fingerprints(path: Path) -> Fingerprints:
    remedy = "`sparknotes-qa fingerprint` writes one."
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is past {MAX_BYTES // 2**20} MB, the limit for a file of fingerprints.")
    document = read_versioned_json(path, _KIND, _VERSION)
    if document is None:
        raise InputError(f"{path} is not a file of fingerprints, or is damaged. {remedy}")
    try:
        return Fingerprints.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{path}, {first_fault(error)} {remedy}") from error


def _rows(folder: Path, files: list[dict[str, str]]) -> Iterator[Row]:
    for file in files:
        # Small batches, because a row may hold a novel.
        for batch in pq.ParquetFile(folder / file["path"]).iter_batches(batch_size=50):
            for row in batch.to_pylist():
                yield Row(
                    row["id"], row["work_id"], *(_hash_of_columns(row, names) for names in [_ASKED, _CONTEXT, _ANSWER])
                )


def _hash_of_columns(row: dict[str, Any], names: list[str]) -> str:
    parts = [[part.get(name) for name in names] for part in [row, *row.get("questions", [])]]
    return hash_value(parts)[:_HASH_LENGTH]


def shipped_fingerprints(benchmark: str) -> Fingerprints:
    return Fingerprints.model_validate_json(SHIPPED[benchmark].read_bytes())


def fingerprints_by_work(folder: Path) -> Fingerprints:
    by_row = fingerprints_of(folder)
    configs = {
        name: {split: _by_work(rows) for split, rows in splits.items()} for name, splits in by_row.configs.items()
    }
    return by_row.model_copy(update={"format": _KIND_BY_WORK, "configs": configs})


def _by_work(rows: list[Row]) -> list[Row]:
    rows_of: dict[str, list[Row]] = defaultdict(list)
    for row in sorted(rows):
        rows_of[row.work_id].append(row)
    return [
        Row(work_id, work_id, *(_hash_of_part(rows_of[work_id], part) for part in ["question", "context", "answer"]))
        for work_id in sorted(rows_of)
    ]


def _hash_of_part(rows: list[Row], part: str) -> str:
    return hash_value([[row.id, getattr(row, part)] for row in rows])[:_HASH_LENGTH]


def checked_manifest(folder: Path) -> Manifest:
    """The manifest of a build whose files are all in the folder, and whose rows are as they were built."""
    if not folder.exists():
        raise InputError(f"There is no dataset folder {folder}. Check the path, or make one with sparknotes-qa build.")
    manifest = read_manifest(folder)
    if manifest is None:
        raise InputError(f"{folder} is not a build, or its {MANIFEST_NAME} is damaged. {_REBUILD}")
    try:
        entries = [entry for splits in manifest["configs"].values() for entry in splits.values()]
        hashes = {file["path"]: file["sha256"] for entry in entries for file in entry["files"]}
        names = [PurePosixPath(name) for name in sorted({*listed_files(manifest), *hashes})]
        # It reads every other part of the manifest.
        make_card(manifest)
    except (KeyError, TypeError, AttributeError, StopIteration) as error:
        raise InputError(f"{folder / MANIFEST_NAME} is damaged. {_REBUILD}") from error
    for name in names:
        if name.is_absolute() or ".." in name.parts:
            raise InputError(f"{folder / MANIFEST_NAME} lists {name}, which is outside its folder. {_REBUILD}")
        if not (folder / name).is_file():
            raise InputError(f"{folder / name} is missing. {_REBUILD}")
    for path, sha256 in hashes.items():
        if hash_file(folder / path) != sha256:
            raise InputError(f"{folder / path} has changed since it was built. {_REBUILD}")
    return manifest


class Outcome(NamedTuple):
    rows: int
    """In the reference."""
    differences: dict[str, list[str]]
    """The ids of the rows that differ, by the way in which they do."""


class Verification(NamedTuple):
    configs: dict[str, Outcome]
    clues: list[str]
    unit: str = "rows"
    """What the outcomes count and name: rows, or works where the reference has one entry for each."""

    @property
    def matches(self) -> bool:
        return not any(outcome.differences for outcome in self.configs.values())


def verify_build(folder: Path, reference: str, configs: Sequence[str] = ()) -> Verification:
    """Compares the named configurations, or all of the reference's. The order of rows does not count."""
    by_work = reference in SHIPPED
    theirs = shipped_fingerprints(reference) if by_work else _open_reference(reference)
    if not any(rows for splits in theirs.configs.values() for rows in splits.values()):
        raise InputError(f"{reference} lists no rows, so it can verify nothing. Get a whole copy.")
    for name in configs:
        require_known("configuration", name, theirs.configs)
    ours = fingerprints_by_work(folder) if by_work else fingerprints_of(folder)
    outcomes = {name: _compare(ours.configs.get(name, {}), theirs.configs[name]) for name in configs or theirs.configs}
    lacking = ", ".join(name for name in outcomes if name not in ours.configs)
    clues = _clues(ours, theirs)
    if lacking:
        clues.insert(0, f"Your build lacks {lacking}. Build again, or choose what to check with --config.")
    return Verification(outcomes, clues, "works" if by_work else "rows")


def _open_reference(name: str) -> Fingerprints:
    path = Path(name).expanduser()
    if (path / MANIFEST_NAME).exists():
        return fingerprints_of(path)
    if (path / FINGERPRINTS_NAME).exists():
        return read_fingerprints(path / FINGERPRINTS_NAME)
    if path.is_file():
        return read_fingerprints(path)
    if path.exists() or "/" not in name or name.startswith((".", "/", "~")) or path.suffix == ".json":
        raise InputError(f"{name} is not a file of fingerprints, a build or a hub id. Check the name.")
    with client(name) as hub:
        if FINGERPRINTS_NAME not in hub.list_repo_files(name, repo_type="dataset"):
            raise InputError(
                f"{name} has no {FINGERPRINTS_NAME}. If it is a whole build, fetch it and give its folder: "
                f"hf download {name} --repo-type dataset --local-dir FOLDER"
            )
        downloaded = hub.hf_hub_download(name, FINGERPRINTS_NAME, repo_type="dataset")
    return read_fingerprints(Path(downloaded))


def _compare(our_splits: dict[str, list[Row]], their_splits: dict[str, list[Row]]) -> Outcome:
    # With the split, because `--split-by question` gives a book a row in each.
    ours, theirs = (
        {(row.id, split): row for split, rows in splits.items() for row in rows}
        for splits in (our_splits, their_splits)
    )
    only_ours, only_theirs = (
        {row_id for row_id, _ in a.keys() - b.keys()} for a, b in [(ours, theirs), (theirs, ours)]
    )
    differences: dict[str, list[str]] = defaultdict(list)
    differences["missing"] += only_theirs - only_ours
    differences["extra"] += only_ours - only_theirs
    differences["in another split"] += only_ours & only_theirs
    for key in ours.keys() & theirs.keys():
        for part in _differing_parts(ours[key], theirs[key]):
            differences[f"with another {part}"].append(key[0])
    return Outcome(len(theirs), {way: sorted(ids) for way, ids in sorted(differences.items()) if ids})


def _differing_parts(ours: Row, theirs: Row) -> list[str]:
    parts = [part for part in Row._fields if getattr(ours, part) != getattr(theirs, part)]
    # The answer's hash covers the question too.
    return [part for part in parts if not (part == "answer" and "question" in parts)]


def _clues(ours: Fingerprints, theirs: Fingerprints) -> list[str]:
    settings = [
        f"{name} is {ours.settings[name]} in your build, and {value} in the reference."
        for name, value in theirs.settings.items()
        if ours.settings.get(name, value) != value
    ]
    sources = [
        f"Only {whose} has the source {source.name} with SHA-256 {source.sha256[:16]}…"
        for whose, one, other in [("your build", ours, theirs), ("the reference", theirs, ours)]
        for source in one.sources
        if source.sha256 not in {each.sha256 for each in other.sources}
    ]
    return settings + sources
