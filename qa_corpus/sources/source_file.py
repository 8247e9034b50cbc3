"""The files of a source: one file, or those of a folder or a tar archive.

Each is read once, however many readers look at it. An archive is read in memory, and nothing is extracted. The note
beside an export says which files it wrote, and what their columns cannot say.
"""

import hashlib
import io
import json
import re
import tarfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from qa_corpus.records import Place
from qa_corpus.sources.fields import split_in_names
from qa_corpus.sources.files import (
    MAX_SOURCE_BYTES,
    SharedTexts,
    decode,
    open_binary,
    parse_json,
    read_bytes,
    streamed_items,
    streamed_lines,
)
from qa_corpus.support.errors import InputError, first_line
from qa_corpus.support.storage import hash_bytes, read_versioned_json, write_json

# QuALITY's files end in the name of their split.
_JSON_LINES = (".jsonl", ".ndjson", ".train", ".dev", ".test")
DELIMITED = (".csv", ".tsv", ".txt")
SUFFIXES = (".json", *_JSON_LINES, *DELIMITED, ".parquet")
# JSON past this size is read as a stream.
STREAMED_FROM_BYTES = 2**25

_JSON_OBJECT = re.compile(r'\s*\{\s*"')
_OBJECT_ON_EACH_LINE = re.compile(r"\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\{")
_ARRAY_OF_OBJECTS = re.compile(r"\s*\[\s*\{")
_RACE_LEVELS = {"high", "middle"}

ARCHIVES = (".tar", ".tgz")
MAX_MEMBERS = 100_000

# MCTest's statements repeat its questions in another form.
_NOT_DATA = re.compile(r"\.|__macosx$|readme|licen[cs]e|statements$|.*\.statements\.", re.IGNORECASE)

EXPORT_NOTE = "export.json"

_NOTE_KIND = "sparknotes-qa export"
_NOTE_VERSION = 1


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@dataclass
class SourceFile:
    """`root` is what the user named: this file, or its folder or archive."""

    path: Path
    root: Path
    archive: Mapping[Path, bytes] | None = None
    companions: list["SourceFile"] = field(default_factory=list)

    @cached_property
    def name(self) -> str:
        return self.path.name if self.path == self.root else self.path.relative_to(self.root).as_posix()

    @cached_property
    def suffix(self) -> str:
        return suffix_of(self.path)

    @cached_property
    def data(self) -> bytes:
        return read_bytes(self.path) if self.archive is None else self.archive[self.path]

    @cached_property
    def text(self) -> str:
        return decode(self.data, self.path)

    @cached_property
    def document(self) -> Any:
        if self._large_opening and _ARRAY_OF_OBJECTS.match(self._large_opening):
            return list(streamed_items(self.path))
        return parse_json(self.text, self.path, object_hook=SharedTexts())

    @cached_property
    def sha256(self) -> str:
        if not self._large_opening:
            return hash_bytes(self.data)
        with open_binary(self.path) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @cached_property
    def _large_opening(self) -> str:
        """The start of a JSON file that is read as a stream. Empty for any other file."""
        if self.archive is not None or self.suffix not in (".json", *_JSON_LINES):
            return ""
        with open_binary(self.path) as file:
            start = file.read(STREAMED_FROM_BYTES)
        if len(start) < STREAMED_FROM_BYTES:
            return ""
        # Only its brackets matter, and ASCII takes the least memory.
        return start.decode(json.detect_encoding(start), "replace").encode("ascii", "replace").decode()

    @cached_property
    def is_json_lines(self) -> bool:
        """`datasets` writes lines to a .json file, and pandas an array to a .jsonl one."""
        if self.suffix == ".json":
            return bool(_OBJECT_ON_EACH_LINE.match(self._large_opening or self.text))
        return self.suffix in _JSON_LINES and not _ARRAY_OF_OBJECTS.match(self._large_opening or self.text)

    @cached_property
    def records(self) -> list[tuple[Any, Place]]:
        """The file's JSON values or Parquet rows, with one copy of each long text. A delimited table has none."""
        if self.suffix == ".parquet":
            return self._numbered(_parquet_rows(self.data, self.path), "row")
        if self.is_json_lines:
            shared = SharedTexts()
            return [(parse_json(line, self.path, at, shared), self.at(f"line {at}")) for at, line in self.lines()]
        if self.suffix in (".json", *_JSON_LINES) or (self.suffix == ".txt" and _JSON_OBJECT.match(self.text)):
            return self._numbered(self.document if isinstance(self.document, list) else [self.document], "item")
        return []

    @property
    def first_record(self) -> dict[str, Any]:
        return self.records[0][0] if self.records and isinstance(self.records[0][0], dict) else {}

    @cached_property
    def split(self) -> str | None:
        """Folders above the source are the user's own, such as /home/dev, except in RACE's dev/high."""
        root = self.root.resolve()
        names = [*reversed(self.path.relative_to(self.root).parts), self.root.name or root.name]
        level = root.parent if self.path == self.root else root
        return split_in_names([*names, level.parent.name] if level.name in _RACE_LEVELS else names, self.path)

    def lines(self) -> Iterator[tuple[int, str]]:
        lines = streamed_lines(self.path) if self._large_opening else io.StringIO(self.text, newline=None)
        return ((number, line) for number, line in enumerate(lines, start=1) if line.strip())

    def at(self, position: str) -> Place:
        return Place(self.name, position)

    def companion(self, suffix: str) -> "SourceFile | None":
        """The file of the same name with another suffix, which then counts in the source's hash."""
        stem = Path(self.path.name.removesuffix(".gz")).stem
        return self.first_of(self.path.with_name(stem + ending) for ending in [suffix, suffix.upper(), f"{suffix}.gz"])

    def first_of(self, paths: Iterable[Path]) -> "SourceFile | None":
        """The first of these files that exists, which then counts in the source's hash."""
        for path in paths:
            if path.is_file() if self.archive is None else path in self.archive:
                root = self.root if path.is_relative_to(self.root) else path
                self.companions.append(replace(self, path=path, root=root, companions=[]))
                return self.companions[-1]
        return None

    def _numbered(self, values: list[Any], noun: str) -> list[tuple[Any, Place]]:
        return [(value, self.at(f"{noun} {number}")) for number, value in enumerate(values, start=1)]


def _parquet_rows(data: bytes, path: Path) -> list[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    rows, size, shared = list[Any](), 0, SharedTexts()
    try:
        for batch in pq.ParquetFile(pa.BufferReader(data)).iter_batches(batch_size=32):
            size += batch.nbytes
            if size > MAX_SOURCE_BYTES:
                raise InputError(f"{path} is past the size limit of {MAX_SOURCE_BYTES // 2**20:,} MiB. Split it.")
            rows += map(shared, batch.to_pylist())
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{path} is not a whole Parquet file ({first_line(error)}). Download it again.") from error
    return rows


def files_in(root: Path) -> Iterator[SourceFile]:
    archive = None if root.is_dir() else _members(root)
    for path in sorted(_within_limits(root) if archive is None else archive):
        is_data = path.name != EXPORT_NOTE and not any(map(_NOT_DATA.match, path.relative_to(root).parts))
        if is_data and suffix_of(path) in SUFFIXES:
            yield SourceFile(path, root, archive)


def _within_limits(folder: Path) -> Iterator[Path]:
    for count, path in enumerate(folder.rglob("*"), start=1):
        _check_limits(folder, count)
        if path.is_file():
            yield path


def _members(path: Path) -> dict[Path, bytes]:
    members, size = {}, 0
    try:
        with tarfile.open(fileobj=io.BytesIO(read_bytes(path)), mode="r:") as archive:
            for count, member in enumerate(archive, start=1):
                size += member.size
                _check_limits(path, count, size)
                if member.isfile() and (content := archive.extractfile(member)):
                    members[path / member.name.lstrip("/")] = content.read()
    except tarfile.TarError as error:
        raise InputError(f"{path} is not a whole tar archive ({first_line(error)}). Download it again.") from error
    return members


def _check_limits(root: Path, count: int, size: int = 0) -> None:
    if count > MAX_MEMBERS or size > MAX_SOURCE_BYTES:
        limit = f"{MAX_MEMBERS:,} files" if count > MAX_MEMBERS else f"{MAX_SOURCE_BYTES // 2**20:,} MiB"
        raise InputError(f"{root} is past the limit of {limit}. Name smaller folders or archives.")


class ExportNote(BaseModel):
    config: str
    sha256: dict[str, str]
    model_written_ids: list[str]


def write_export_note(folder: Path, note: ExportNote) -> None:
    write_json(folder / EXPORT_NOTE, {"format": _NOTE_KIND, "format_version": _NOTE_VERSION} | note.model_dump())


def read_export_note(folder: Path) -> ExportNote | None:
    stored = read_versioned_json(folder / EXPORT_NOTE, _NOTE_KIND, _NOTE_VERSION)
    try:
        return ExportNote.model_validate(stored)
    except ValidationError:
        return None
