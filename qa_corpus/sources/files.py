"""A user's file as bytes, text or JSON, within the stated limits.

JSON that is too large to hold as text is read as a stream, since a benchmark may repeat a whole novel in each of its
rows.
"""

import gzip
import io
import json
import re
import reprlib
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, TextIO

import charset_normalizer

from qa_corpus.support.errors import InputError

MAX_SOURCE_BYTES = 2**30

_LONG_TEXT = 1_000
STREAM_BLOCK = 2**22
_SPACE = re.compile(r"\s*")


def read_text(path: Path, max_bytes: int = MAX_SOURCE_BYTES) -> str:
    return decode(read_bytes(path, max_bytes), path)


def decode(data: bytes, path: Path | str) -> str:
    readings = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
    # Bytes are not valid UTF-8 by chance, though the library may rank their mojibake higher.
    text = min(readings, key=lambda each: each.encoding != "utf_8" or b"\0" in data, default=None)
    if text is None or "\0" in str(text):
        raise InputError(f"{path} is not text, or holds NUL bytes. Save it again as UTF-8 text.")
    if not str(text).strip():
        raise InputError(f"{path} is empty. Download or save it again.")
    return str(text)


def read_bytes(path: Path, max_bytes: int = MAX_SOURCE_BYTES) -> bytes:
    with open_binary(path, max_bytes) as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise _too_large_error(path, max_bytes)
    return data


@contextmanager
def open_binary(path: Path, max_bytes: int = MAX_SOURCE_BYTES) -> Iterator[Any]:
    """A binary stream, unzipped where the name says so."""
    try:
        if path.stat().st_size > max_bytes:
            raise _too_large_error(path, max_bytes)
        with gzip.open(path) if path.suffix.lower() in {".gz", ".tgz"} else path.open("rb") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"{path} is not a whole gzip file ({error}). Download it again, or remove .gz from a plain file's name."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def _too_large_error(path: Path, max_bytes: int) -> InputError:
    return InputError(f"{path} is past the size limit of {max_bytes // 2**20:,} MiB. Split it into smaller files.")


def parse_json(text: str, path: Path, first_line: int = 1, object_hook: Callable[[Any], Any] | None = None) -> Any:
    try:
        return json.loads(text, object_hook=object_hook)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {first_line + error.lineno - 1}, column {error.colno}: not valid JSON ({error.msg}). "
            "JSON has no comments or code fences, and no comma after a last item. "
            "If the file was cut short, download or save it again."
        ) from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}: the JSON is nested too deeply, or has an endless number. Check the file.") from error


def refuse_repeated_keys(text: str, path: Path) -> None:
    """A JSON reader keeps only the last value of a key."""

    def check(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, uses in Counter(key for key, _ in pairs).items():
            if uses > 1:
                values = " and ".join(reprlib.repr(value) for name, value in pairs if name == key)
                raise InputError(f"{path}: the key {key[:80]!r} is repeated in one object ({values[:200]}). Keep one.")
        return dict(pairs)

    json.loads(text, object_pairs_hook=check)


class SharedTexts:
    """Gives an object back with one copy of each long text among all the objects that it has seen."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}

    def __call__(self, fields: dict[str, Any]) -> dict[str, Any]:
        for name, value in fields.items():
            if isinstance(value, str) and len(value) >= _LONG_TEXT:
                fields[name] = self._texts.setdefault(value, value)
        return fields


def streamed_lines(path: Path) -> Iterator[str]:
    with _opened_as_text(path) as file:
        while line := file.readline(MAX_SOURCE_BYTES + 1):
            _check_size(file, path)
            yield line


def streamed_items(path: Path) -> Iterator[Any]:
    """The objects of a file that is one array of them."""
    decoder = json.JSONDecoder(object_hook=SharedTexts())
    with _opened_as_text(path) as file:
        rest = file.read(STREAM_BLOCK).lstrip().removeprefix("[")
        for number in count(1):
            while not (parsed := _first_item(rest, decoder)):
                # Doubling keeps the time linear where an item spans many blocks.
                if not (more := file.read(max(STREAM_BLOCK, len(rest)))):
                    raise InputError(
                        f"{path}, item {number}: not valid JSON. If the file was cut short, download or save it again."
                    )
                _check_size(file, path)
                rest += more
            item, separator, rest = parsed
            yield item
            if separator == "]":
                break
        if (rest + file.read(STREAM_BLOCK)).strip():
            raise InputError(f"{path}: there is more after the end of the JSON array. Save each in a file of its own.")


def _first_item(text: str, decoder: json.JSONDecoder) -> tuple[Any, str, str] | None:
    """The item, the comma or bracket after it, and the rest. None if the text does not hold that much."""
    try:
        item, end = decoder.raw_decode(text, _after_space(text, 0))
    except (ValueError, RecursionError):
        return None
    end = _after_space(text, end)
    return (item, text[end], text[end + 1 :]) if text.startswith((",", "]"), end) else None


def _after_space(text: str, start: int) -> int:
    space = _SPACE.match(text, start)
    return space.end() if space else start


def _check_size(file: TextIO, path: Path) -> None:
    if file.buffer.tell() > MAX_SOURCE_BYTES:
        raise _too_large_error(path, MAX_SOURCE_BYTES)


@contextmanager
def _opened_as_text(path: Path) -> Iterator[TextIO]:
    with open_binary(path) as file:
        encoding = json.detect_encoding(file.read(4))
        file.seek(0)
        try:
            yield io.TextIOWrapper(file, encoding)
        except UnicodeError as error:
            raise InputError(f"{path} is not valid {encoding} text. Download it again, or save it as UTF-8.") from error
