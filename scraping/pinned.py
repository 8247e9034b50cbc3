"""Downloads that are pinned by git hash. Each is cached as it arrives, so a second try fetches only the rest."""

import hashlib
import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from qa_corpus.support.errors import InputError
from qa_corpus.support.progress import progress_bar
from qa_corpus.support.storage import cache_folder, write_whole
from scraping.downloads import DownloadError, download

logger = logging.getLogger(__name__)

_MAX_BYTES = 2**28
# One dropped connection must not cost the other files, and a server that is down must not be asked for each.
_SILENCES_BEFORE_GIVING_UP = 3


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
                write_whole(folder / file.name, content)
                silences = 0
    return faults


def _checked(url: str, file: PinnedFile, count_bytes: Callable[[int], object], retry: bool) -> bytes:
    content = download(url, _MAX_BYTES, retry, count_bytes)
    if (found := git_hash(content)) != file.git_hash:
        cause = f"what came is not the published file (its git hash is {found}, not {file.git_hash})"
        raise DownloadError(url, cause, 200)
    return content
