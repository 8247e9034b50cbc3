"""HTTP downloads, and the cache that keeps them.

A pinned file is checked against its git hash and cached as it arrives, so a second try fetches only the rest. Any other
download is kept with its hash, so that a damaged one is noticed.
"""

import hashlib
import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from qa_corpus.support.errors import InputError
from qa_corpus.support.formatting import progress_bar
from qa_corpus.support.storage import cache_folder, hash_file, read_versioned_json, write_atomically, write_json

logger = logging.getLogger(__name__)

USER_AGENT = "sparknotes-qa (research benchmark builder)"

# Project Gutenberg's own site is for people, and blocks the address of a robot.
CLOSED_TO_ROBOTS = {"gutenberg.org", "www.gutenberg.org", "m.gutenberg.org", "gutenberg.net", "www.gutenberg.net"}
TIMEOUT_SECONDS = (10, 60)
RETRIES = Retry(total=2, backoff_factor=0.5, status_forcelist=[429, 500, 502, 503, 504], raise_on_status=False)

_MAX_BYTES = 2**28
# One dropped connection must not cost the other files, and a server that is down must not be asked for each.
_SILENCES_BEFORE_GIVING_UP = 3

_KIND = "sparknotes-qa download"
_VERSION = 1


class DownloadError(InputError):
    """`status` is the server's, 413 where the file is too large, or None where there was no reply."""

    def __init__(self, url: str, cause: str, status: int | None = None) -> None:
        super().__init__(f"Cannot download {url}: {cause}.")
        self.status = status


def is_closed_to_robots(url: str) -> bool:
    return (urlsplit(url).hostname or "").rstrip(".") in CLOSED_TO_ROBOTS


def download(url: str, max_bytes: int, retry: bool = True, count_bytes: Callable[[int], object] | None = None) -> bytes:
    """`count_bytes` is told the size of each piece. Without it, the file has a progress bar of its own."""
    if count_bytes is None:
        with progress_bar(desc=url.rpartition("/")[2], unit="B", unit_scale=True, delay=2, leave=False) as progress:
            return download(url, max_bytes, retry, progress.update)
    try:
        with requests.Session() as session:
            session.hooks["response"].append(_refuse_closed_redirect)
            for scheme in ("http://", "https://"):
                session.mount(scheme, HTTPAdapter(max_retries=RETRIES if retry else 0))
            with session.get(url, headers={"User-Agent": USER_AGENT}, stream=True, timeout=TIMEOUT_SECONDS) as reply:
                if reply.status_code != 200:
                    raise DownloadError(url, f"the server answered {reply.status_code}", reply.status_code)
                return _body(reply, url, max_bytes, count_bytes)
    except requests.exceptions.ChunkedEncodingError as error:
        raise DownloadError(url, "the download was cut short", 200) from error
    except requests.RequestException as error:
        raise DownloadError(url, f"no reply from the server ({type(error).__name__})") from error


def _refuse_closed_redirect(reply: requests.Response, **_: Any) -> None:
    if reply.is_redirect and is_closed_to_robots(target := urljoin(reply.url, reply.headers["Location"])):
        raise DownloadError(reply.url, f"it redirects to {target}, and that site does not allow robots", 403)


def _body(reply: requests.Response, url: str, max_bytes: int, count_bytes: Callable[[int], object]) -> bytes:
    body = bytearray()
    for piece in reply.iter_content(2**16):
        body += piece
        count_bytes(len(piece))
        if len(body) > max_bytes:
            raise DownloadError(url, f"it is past the size limit of {max_bytes // 2**20:,} MiB", 413)
    return bytes(body)


@dataclass(frozen=True, slots=True)
class PinnedFile:
    path: str
    """Under the host's address."""
    git_hash: str
    size: int = 0
    """In bytes, for the progress bar. 0 where it is not known."""

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name


@dataclass(frozen=True, slots=True)
class Host:
    source: str
    address: str
    variable: str
    """The environment variable that replaces `address`."""

    def url_of(self, file: PinnedFile) -> str:
        return f"{(os.environ.get(self.variable, '').strip() or self.address).rstrip('/')}/{file.path}"


def github(source: str) -> Host:
    return Host(source, "https://raw.githubusercontent.com", "SPARKNOTES_QA_RAW_URL")


def fetch_pinned(host: Host, files: Sequence[PinnedFile]) -> list[Path]:
    """The cached path of every file, or one error that names each file that could not be had."""
    folder = cache_folder(host.source)
    wanted = [file for file in files if not _is_cached(file, folder / file.name)]
    if wanted and (faults := _download_all(host, wanted, folder)):
        missing = [file for file in wanted if not (folder / file.name).exists()]
        place = f"save it as {folder / missing[0].name}" if len(missing) == 1 else f"save them in {folder}"
        raise InputError(
            "\n".join(faults) + f"\n{host.source!r} needs all its files, and lacks {len(missing)} of {len(files)}. "
            f"Run the command again to fetch only what is lacking, or set {host.variable} to a mirror. "
            f"If this machine is offline, download what is lacking elsewhere and {place}."
        )
    return [folder / file.name for file in files]


def git_hash(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def _is_cached(file: PinnedFile, path: Path) -> bool:
    if not path.is_file():
        return False
    if git_hash(path.read_bytes()) == file.git_hash:
        return True
    logger.warning("%s is damaged, so it is downloaded again.", path)
    path.unlink(missing_ok=True)
    return False


def _download_all(host: Host, files: list[PinnedFile], folder: Path) -> list[str]:
    faults, silences = list[str](), 0
    total = sum(file.size for file in files) or None
    with progress_bar(desc=f"Downloading {host.source}", total=total, unit="B", unit_scale=True) as progress:
        for done, file in enumerate(files):
            if silences == _SILENCES_BEFORE_GIVING_UP:
                return [*faults, f"The server does not answer, so {len(files) - done} more were not asked for."]
            try:
                content = _checked(host.url_of(file), file, progress.update, retry=not silences)
            except DownloadError as error:
                faults.append(str(error))
                silences = silences + 1 if error.status is None else 0
            else:
                write_atomically(folder / file.name, content)
                silences = 0
    return faults


def _checked(url: str, file: PinnedFile, count_bytes: Callable[[int], object], retry: bool) -> bytes:
    content = download(url, _MAX_BYTES, retry, count_bytes)
    if (found := git_hash(content)) != file.git_hash:
        cause = f"what came is not the published file (its git hash is {found}, not {file.git_hash})"
        raise DownloadError(url, cause, 200)
    return content


class DownloadCache:
    def __init__(self, name: str) -> None:
        self._folder = cache_folder(name)

    def find(self, key: str) -> Path | None:
        record = read_versioned_json(self._record(key), _KIND, _VERSION)
        if record is None:
            return None
        path = self._folder / Path(str(record.get("file"))).name
        if path.is_file() and hash_file(path) == record.get("sha256"):
            return path
        logger.warning("%s is damaged or gone, so it is downloaded again.", path)
        return None

    def keep(self, key: str, name: str, data: bytes) -> Path:
        path = self._folder / name
        write_atomically(path, data)
        record = {"format": _KIND, "format_version": _VERSION, "file": path.name, "sha256": hash_file(path)}
        write_json(self._record(key), record)
        return path

    def forget(self, key: str) -> None:
        self._record(key).unlink(missing_ok=True)

    def _record(self, key: str) -> Path:
        return self._folder / f"{key}.json"
