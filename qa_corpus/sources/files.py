"""A user's file as text or JSON, within the stated limits."""

import gzip
import json
import reprlib
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import charset_normalizer

from qa_corpus.support.errors import InputError

MAX_SOURCE_BYTES = 2**30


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
    with opened(path, max_bytes) as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise too_large(path, max_bytes)
    return data


@contextmanager
def opened(path: Path, max_bytes: int = MAX_SOURCE_BYTES) -> Iterator[Any]:
    """A binary stream, unzipped where the name says so."""
    try:
        if path.stat().st_size > max_bytes:
            raise too_large(path, max_bytes)
        with gzip.open(path) if path.suffix.lower() in {".gz", ".tgz"} else path.open("rb") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"{path} is not a whole gzip file ({error}). Download it again, or remove .gz from a plain file's name."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def too_large(path: Path, max_bytes: int) -> InputError:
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
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                values = " and ".join(reprlib.repr(value) for name, value in pairs if name == key)
                raise InputError(f"{path}: the key {key[:80]!r} is repeated in one object ({values[:200]}). Keep one.")
        return dict(pairs)

    json.loads(text, object_pairs_hook=check)
