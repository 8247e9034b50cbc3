"""Saved pages, the crawl's folder that holds them, and the reasons why a page may have no content.

A kill cannot spoil the folder's log. Pages are named by hash, so that no address chooses a path.
"""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from qa_corpus.support.storage import hash_bytes, read_versioned_json, write_atomically, write_json
from scraping.pages.addresses import Address, address_of, capture_time

logger = logging.getLogger(__name__)

NOTE_NAME = "crawl.json"
LOG_NAME = "pages.jsonl"

_KIND = "sparknotes-qa crawl"
_VERSION = 1

REFUSAL = "refusal"
PAYWALL = "paywall"
ERROR_PAGE = "error page"
NOT_FOUND = "not found"
TOO_MANY_REQUESTS = "too many requests"
UNKNOWN_LAYOUT = "unknown layout"
CUT_SHORT = "cut short"
TOO_LARGE = "past the size limit"
TOO_DEEP = "nested too deeply"
NOT_HTML = "empty or not text"
DAMAGED = "damaged or unreadable"

_STATUSES = {402: PAYWALL, 404: NOT_FOUND, 410: NOT_FOUND, 429: TOO_MANY_REQUESTS} | dict.fromkeys(
    [401, 403, 407, 451], REFUSAL
)
_HEADINGS = {
    REFUSAL: r"access (?:to this page has been )?denied|forbidden|just a moment|attention required|request blocked",
    TOO_MANY_REQUESTS: r"too many requests",
    NOT_FOUND: r"(?:page )?not found",
    ERROR_PAGE: r"something bad happened\. sorry|read econnreset|internal server error|service unavailable|bad gateway",
}
_GATE = re.compile(
    r"\b(?:subscribe|sign up|sign in|log in|upgrade|free trial)\b.{0,60}"
    r"\bto (?:(?:keep|continue) reading|read (?:on|the (?:rest|full))|unlock)"
    r"|\b(?:only|exclusively|available) (?:to|for|with) (?:sparknotes plus|(?:plus )?subscribers)",
    re.IGNORECASE,
)
_LONGEST_GATE = 250


@dataclass(frozen=True, slots=True)
class SavedPage:
    """`name` is its address or its path in the source. `time` sorts copies: it is digits, from the year down."""

    name: str
    address: Address | None = None
    data: bytes = b""
    time: str = ""
    problem: str | None = None


class Visit(BaseModel, frozen=True):
    """One line of the log. `asked` is the address before any redirect."""

    address: str
    asked: str
    time: str
    sha256: str | None = Field(default=None, pattern=r"^[0-9a-f]{64}$")
    problem: str | None = None
    detail: str | None = None

    @property
    def located(self) -> Address | None:
        return address_of(self.address) or address_of(self.asked)


def key_of(url: str) -> str:
    address = address_of(url)
    return address.key if address else url


class CrawlFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.visits: dict[str, Visit] = {}
        for visit in self._logged():
            self._remember(visit)

    def keep(self, data: bytes, problem: str | None) -> str:
        sha256 = hash_bytes(data)
        path = self._path(sha256, problem)
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, data)
        return sha256

    def log(self, visit: Visit) -> None:
        with (self.root / LOG_NAME).open("a+b") as file:
            # A kill may have left half a line.
            file.seek(max(0, file.tell() - 1))
            file.write(
                (b"" if file.read(1) in (b"", b"\n") else b"\n")
                + visit.model_dump_json(exclude_none=True).encode()
                + b"\n"
            )
        self._remember(visit)

    def content(self, visit: Visit) -> bytes | None:
        """None unless the page is here and matches its hash."""
        if visit.sha256 is None or not (path := self._path(visit.sha256, visit.problem)).is_file():
            return None
        data = path.read_bytes()
        return data if hash_bytes(data) == visit.sha256 else None

    def saved_pages(self) -> Iterator[SavedPage]:
        """Pages of unknown layout are offered again, since the parser may have learnt it."""
        for url, visit in sorted({visit.address: visit for visit in self.visits.values()}.items()):
            data = self.content(visit)
            problem = None if data else DAMAGED if visit.sha256 else visit.problem
            address = visit.located or Address("other")
            yield SavedPage(url, address, data or b"", capture_time(url) or time_digits(visit.time), problem)

    def _path(self, sha256: str, problem: str | None) -> Path:
        return self.root / ("unrecognised" if problem else "pages") / f"{sha256}.html"

    def _remember(self, visit: Visit) -> None:
        self.visits[key_of(visit.asked)] = visit
        if visit.sha256:
            self.visits[key_of(visit.address)] = visit

    def _logged(self) -> Iterator[Visit]:
        log = self.root / LOG_NAME
        for number, line in enumerate(log.read_bytes().splitlines() if log.exists() else [], start=1):
            try:
                yield Visit.model_validate_json(line)
            except ValidationError:
                logger.warning(
                    "%s, line %d is damaged and is passed over. A crawl fetches its page again.", log, number
                )


def read_note(root: Path) -> dict[str, Any] | None:
    return read_versioned_json(root / NOTE_NAME, _KIND, _VERSION)


def write_note(root: Path, **fields: Any) -> None:
    write_json(root / NOTE_NAME, (read_note(root) or {"format": _KIND, "format_version": _VERSION}) | fields)


def time_digits(timestamp: str) -> str:
    return "".join(filter(str.isdecimal, timestamp))[:14]


class PageError(Exception):
    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.reason, self.detail = reason, detail


def problem_of_status(status: int) -> str:
    return _STATUSES.get(status, ERROR_PAGE)


def problem_in_headings(headings: Iterable[str]) -> str | None:
    for heading in headings:
        for reason, words in _HEADINGS.items():
            if re.fullmatch(rf"(?:error )?(?:\d{{3}}\W*)?(?:{words})\W*(?:[|-] .*)?", heading, re.IGNORECASE):
                return reason
    return None


def asks_for_payment(line: str) -> bool:
    return len(line) <= _LONGEST_GATE and bool(_GATE.search(line))
