"""What a build says about itself. None of it holds a time or a path, so a build repeats byte for byte.

The manifest has the settings, sources and files, and tells what may be published; unknown rights count as restricted.
The reports list the drops, links and changes. A configuration's `Description` follows its rows to the hub and into
memory.
"""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from qa_corpus.records import Change, Drops, Link, SourceInfo, counts_by_reason
from qa_corpus.support.storage import hash_file, read_versioned_json, write_json

Manifest = dict[str, Any]

MANIFEST_NAME = "manifest.json"
CARD_NAME = "README.md"
DROPS_NAME = "drops.json"
LINKS_NAME = "links.json"
CHANGES_NAME = "changes.json"

_MANIFEST_KIND = "sparknotes-qa dataset"
_MANIFEST_VERSION = 1
_DROPS_VERSION = 1
_LINKS_VERSION = 1
_CHANGES_VERSION = 1

# As the hub spells them. Each lets anyone share the text, some on terms such as credit.
_OPEN_LICENCES = {"cc0-1.0", "cc-by-3.0", "cc-by-4.0", "cc-by-sa-3.0", "cc-by-sa-4.0", "apache-2.0", "mit"}
_BOOKS = "the books, of which some are under copyright"

_OPENING = "Built by sparknotes-qa: "


def make_manifest(settings: dict[str, Any], sources: list[SourceInfo], **contents: Any) -> Manifest:
    header = {"format": _MANIFEST_KIND, "format_version": _MANIFEST_VERSION}
    return header | {"settings": settings, "sources": [asdict(source) for source in sources]} | contents


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Written last, with the name of every other file, so that a later build knows what is its own to replace."""
    files = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    write_json(folder / MANIFEST_NAME, manifest | {"files": files, "card_sha256": hash_file(folder / CARD_NAME)})


def read_manifest(folder: Path) -> Manifest | None:
    return read_versioned_json(folder / MANIFEST_NAME, _MANIFEST_KIND, _MANIFEST_VERSION)


def _holds_books(manifest: Manifest) -> bool:
    # The first release stored no such entry, and marked the configurations with books by a prefix.
    return manifest.get("holds_books", any(name.startswith("gutenberg") for name in manifest["configs"]))


def is_demonstration(manifest: Manifest) -> bool:
    return any(source["model_written"] and not source.get("quiz_files") for source in manifest["sources"])


def source_names(manifest: Manifest) -> list[str]:
    return [source["name"] for source in manifest["sources"]]


def listed_files(manifest: Manifest) -> set[str]:
    return {MANIFEST_NAME, *manifest.get("files", [])}


def change_counts(changes: list[Change]) -> dict[str, dict[str, int]]:
    return counts_by_reason((change.kind, change.reason) for change in changes)


def write_reports(folder: Path, drops: Drops, links: list[Link], changes: list[Change]) -> None:
    if changes:
        report = {"format": "sparknotes-qa changes", "format_version": _CHANGES_VERSION}
        write_json(
            folder / CHANGES_NAME, report | {"counts": change_counts(changes), "items": list(map(asdict, changes))}
        )
    items = [{"kind": drop.kind, "reason": drop.reason, **asdict(drop.place)} for drop in drops.items]
    report = {"format": "sparknotes-qa drops", "format_version": _DROPS_VERSION}
    write_json(folder / DROPS_NAME, report | {"counts": drops.counts(), "items": items})
    if links:
        report = {"format": "sparknotes-qa links", "format_version": _LINKS_VERSION}
        write_json(folder / LINKS_NAME, report | {"links": [asdict(link) for link in links]})


def restricted_parts(manifest: Manifest) -> list[str]:
    sources = [source["name"] for source in manifest["sources"] if _spelt(source["rights"]) not in _OPEN_LICENCES]
    return [*sources, _BOOKS] if _holds_books(manifest) else sources


def licence_of(manifest: Manifest) -> str:
    licences = {_spelt(source["rights"]) for source in manifest["sources"]}
    return licences.pop() if len(licences) == 1 and not restricted_parts(manifest) else "other"


def _spelt(rights: str) -> str:
    return re.sub(r"[\s_]+", "-", rights.strip().lower())


class Description(BaseModel):
    format_version: int = 1
    settings: dict[str, bool | int | str] = {}
    """The settings of the build that changed these rows, where they are not the defaults."""
    questions: dict[str, int] = {}
    """How many each split has, by which a filtered copy is told from a whole one."""

    def as_text(self) -> str:
        return _OPENING + json.dumps(self.model_dump())


def read_description(text: str | None) -> Description | None:
    try:
        return Description.model_validate_json(text.removeprefix(_OPENING)) if text else None
    except ValidationError:
        return None


def as_flags(settings: dict[str, Any]) -> list[str]:
    """The words of `sparknotes-qa build` that give these settings."""
    words = []
    for name, value in settings.items():
        flag = name.replace("_", "-")
        words += [f"--{flag}"] if value is True else [f"--no-{flag}"] if value is False else [f"--{flag}", str(value)]
    return words
