"""Whether a build has the same rows as someone else's, and if not, what may be the cause."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness.publishing.hub.fingerprints import FINGERPRINTS_NAME, Fingerprints, Row, fingerprints_of, read_fingerprints
from harness.publishing.hub.shipped_fingerprints import SHIPPED, fingerprints_by_work, shipped_fingerprints
from harness.publishing.hub_client import client
from qa_corpus.building.manifest import MANIFEST_NAME
from qa_corpus.support.errors import InputError, require_known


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
    """On the named configurations, or all of the reference's. The order of rows does not count."""
    by_work = reference in SHIPPED
    theirs = shipped_fingerprints(reference) if by_work else _reference(reference)
    if not any(rows for splits in theirs.configs.values() for rows in splits.values()):
        raise InputError(f"{reference} lists no rows, so it can verify nothing. Get a whole copy.")
    for name in configs:
        require_known("configuration", name, theirs.configs)
    ours = fingerprints_by_work(folder) if by_work else fingerprints_of(folder)
    outcomes = {name: _compare(ours.configs.get(name, {}), theirs.configs[name]) for name in configs or theirs.configs}
    lacking = ", ".join(name for name in outcomes if name not in ours.configs)
    remedy = [f"Your build lacks {lacking}. Build again, or choose what to check with --config."] * bool(lacking)
    return Verification(outcomes, remedy + _clues(ours, theirs), "works" if by_work else "rows")


def _reference(name: str) -> Fingerprints:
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
