"""A build's text-free manifest: the id, split and hashes of each row, with the settings and sources that made them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.parquet as pq
from pydantic import BaseModel, ValidationError

from harness.publishing.hub.builds import checked_manifest
from harness.runs.results import first_fault
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import hash_value, read_versioned_json, write_atomically

FINGERPRINTS_NAME = "fingerprints.json"
MAX_BYTES = 500 * 2**20

_KIND = "sparknotes-qa fingerprints"
_VERSION = 1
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
                yield Row(row["id"], row["work_id"], *(_hash(row, names) for names in [_ASKED, _CONTEXT, _ANSWER]))


def _hash(row: dict[str, Any], names: list[str]) -> str:
    parts = [[part.get(name) for name in names] for part in [row, *row.get("questions", [])]]
    return hash_value(parts)[:_HASH_LENGTH]
