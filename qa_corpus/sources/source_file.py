"""One file of a source, on disk or in an archive, read once however many formats look at it."""

import hashlib
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from qa_corpus.records import Place
from qa_corpus.sources.fields import split_in_names
from qa_corpus.sources.files import MAX_SOURCE_BYTES, decode, opened, parse_json, read_bytes
from qa_corpus.sources.large_json import SharedTexts, streamed_items, streamed_lines
from qa_corpus.support.errors import InputError, first_line
from qa_corpus.support.storage import hash_bytes

# QuALITY's files end in the name of their split.
JSON_LINES = (".jsonl", ".ndjson", ".train", ".dev", ".test")
DELIMITED = (".csv", ".tsv", ".txt")
SUFFIXES = (".json", *JSON_LINES, *DELIMITED, ".parquet")
# JSON past this size is read as a stream.
STREAMED_FROM_BYTES = 2**25

_JSON_OBJECT = re.compile(r'\s*\{\s*"')
_OBJECT_ON_EACH_LINE = re.compile(r"\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\{")
_ARRAY_OF_OBJECTS = re.compile(r"\s*\[\s*\{")
_RACE_LEVELS = {"high", "middle"}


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
        with opened(self.path) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @cached_property
    def _large_opening(self) -> str:
        """The start of a JSON file that is read as a stream. Empty for any other file."""
        if self.archive is not None or self.suffix not in (".json", *JSON_LINES):
            return ""
        with opened(self.path) as file:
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
        return self.suffix in JSON_LINES and not _ARRAY_OF_OBJECTS.match(self._large_opening or self.text)

    @cached_property
    def records(self) -> list[tuple[Any, Place]]:
        """The file's JSON values or Parquet rows, with one copy of each long text. A delimited table has none."""
        if self.suffix == ".parquet":
            return self._numbered(_parquet_rows(self.data, self.path), "row")
        if self.is_json_lines:
            shared = SharedTexts()
            return [(parse_json(line, self.path, at, shared), self.at(f"line {at}")) for at, line in self.lines()]
        if self.suffix in (".json", *JSON_LINES) or (self.suffix == ".txt" and _JSON_OBJECT.match(self.text)):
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
        return split_in_names(names + [level.parent.name] * (level.name in _RACE_LEVELS), self.path)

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
