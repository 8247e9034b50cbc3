"""Stored files: atomic writes, versioned JSON, the cache folder, and hashes that are the same on every machine."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from qa_corpus.support.errors import InputError


def write_atomically(path: Path, content: str | bytes) -> None:
    unfinished = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        unfinished.write_bytes(content.encode() if isinstance(content, str) else content)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    write_atomically(path, json.dumps(value, indent=2, allow_nan=False) + "\n")


def read_versioned_json(path: Path, kind: str, newest_version: int) -> dict[str, Any] | None:
    """The JSON file, or None if it is missing, damaged or not of this kind."""
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    if not isinstance(document, dict) or document.get("format") != kind:
        return None
    if document.get("format_version") not in range(1, newest_version + 1):
        raise InputError(
            f"{path} has format version {document.get('format_version')!r}, and this release reads up to "
            f"{newest_version}. Upgrade sparknotes-qa, or choose another folder."
        )
    return document


def cache_folder(name: str) -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sparknotes-qa"
    folder = Path(os.environ.get("SPARKNOTES_QA_CACHE") or default) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def hash_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def hash_value(value: object) -> str:
    return hash_bytes(json.dumps(value, sort_keys=True).encode())


def hash_values(values: Iterable[object]) -> str:
    """For a sequence too large to hold as one string."""
    digest = hashlib.sha256()
    for value in values:
        digest.update(json.dumps(value, sort_keys=True).encode() + b"\n")
    return digest.hexdigest()


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_fraction(*parts: object) -> float:
    """A number in [0, 1), uniform over inputs."""
    return int(hash_value(parts)[:12], 16) / 16**12
