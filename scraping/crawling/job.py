"""Running one crawl. Scrapy's reactor starts once in a process, and so does this."""

import signal
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from scrapy import signals
from scrapy.crawler import AsyncCrawlerProcess

from qa_corpus.support.errors import InputError
from qa_corpus.support.formatting import progress_bar
from scraping.crawling import CrawlSettings
from scraping.crawling.spider import FIRST, CrawlState, Gate, GuideSpider, Inspector, Scope
from scraping.downloads import USER_AGENT
from scraping.pages.addresses import capture_time, host_of
from scraping.pages.crawl_folder import LOG_NAME, NOTE_NAME, CrawlFolder, Visit, read_note, write_note
from scraping.pages.parsing import MAX_PAGE_BYTES

_SCRAPY_SETTINGS = {
    "CONCURRENT_REQUESTS": 1,
    "COOKIES_ENABLED": False,
    # Deeper links go first, so that a crawl which stops early has whole guides.
    "DEPTH_PRIORITY": -1,
    "DOWNLOAD_MAXSIZE": MAX_PAGE_BYTES,
    "DOWNLOAD_VERIFY_CERTIFICATES": True,
    # The gate meets a reply before Scrapy follows a redirect, and the inspector once Scrapy has unzipped it.
    "DOWNLOADER_MIDDLEWARES": {Gate: 610, Inspector: 560},
    # The scope knows one page under several addresses, and the gate names a loop that this filter would hide.
    "DUPEFILTER_CLASS": "scrapy.dupefilters.BaseDupeFilter",
    # Two of Scrapy's extensions would listen on ports for remote control.
    "EXTENSIONS_BASE": {},
    "HTTPERROR_ALLOW_ALL": True,
    "LOG_ENABLED": False,
    "METAREFRESH_ENABLED": False,
    "REDIRECT_PRIORITY_ADJUST": FIRST,
    # The inspector retries, since only a parsed page shows some errors.
    "RETRY_ENABLED": False,
    "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
    "URLLENGTH_LIMIT": 0,
}


@dataclass(frozen=True)
class CrawlReport:
    """`failure` says why the crawl did not do what was asked, if it did not."""

    visits: list[Visit]
    fetched: int
    failure: str | None


def run_crawl(settings: CrawlSettings, out: Path) -> CrawlReport:
    _check_folder(out, settings)
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".lock").acquire(blocking=False)
    except Timeout as error:
        raise InputError(f"Another crawl is writing to {out}. Wait for it, or choose another --out.") from error
    with lock, progress_bar(desc="Crawling", total=0, unit=" pages", mininterval=1, leave=False) as progress:
        write_note(out, address=settings.address)
        not_before = (read_note(out) or {}).get("not_before", 0)
        state = CrawlState(settings, CrawlFolder(out), Scope(settings), progress, not_before)
        _run_spider(state)
    return CrawlReport(list(state.visits.values()), state.fetched, state.stopped or _shortfall(state))


def _check_folder(out: Path, settings: CrawlSettings) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    note = read_note(out)
    names = {path.name for path in out.glob("[!.]*")}
    if note is None and names - {NOTE_NAME} and not {LOG_NAME, "pages"} <= names:
        raise InputError(f"{out} is not empty, and is not a crawl. Choose another --out.")
    if note and (out / "pages").is_dir() and _origin(str(note.get("address"))) != _origin(settings.address):
        raise InputError(
            f"{out} holds a crawl of {note.get('address')}, which is another host or date. Choose another --out; "
            "`build` takes both."
        )


def _origin(url: str) -> tuple[str | None, str]:
    return host_of(url), capture_time(url)


def _run_spider(state: CrawlState) -> None:
    contact = state.settings.contact
    own = {
        "USER_AGENT": f"{USER_AGENT} (+{contact})" if contact else USER_AGENT,
        "DOWNLOAD_TIMEOUT": state.settings.timeout,
    }
    process = AsyncCrawlerProcess(_SCRAPY_SETTINGS | own)
    crawler, errors = process.create_crawler(GuideSpider), []

    def fail(failure: Any) -> None:
        errors.append(failure.value)
        state.stop("The crawl failed.")

    def interrupt(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        state.stop("The crawl was interrupted. Run the same command to go on.")

    # Scrapy would only log an error of ours, such as a full disk.
    crawler.signals.connect(fail, signals.spider_error)
    signal.signal(signal.SIGINT, interrupt)
    task = process.crawl(crawler, state)
    process.start(install_signal_handlers=False)
    task.result()
    if errors:
        raise errors[0]


def _shortfall(state: CrawlState) -> str | None:
    address, visits = state.settings.address, list(state.visits.values())
    if len(visits) == 1 and not visits[0].sha256:
        cause = ": ".join(filter(None, [visits[0].problem, visits[0].detail]))
        return f"{address} gave no page ({cause}). Name an index or a guide that you may read."
    if missing := state.scope.guides_not_found:
        return f"{address} lists no guide {', '.join(map(repr, missing))}. Give --guide a title or slug from its index."
    if not any(visit.sha256 and visit.located and visit.located.kind in ("section", "quiz") for visit in visits):
        hosts = ", ".join(sorted(state.scope.links_elsewhere))
        elsewhere = f" Its links to {hosts} were not followed, since a crawl stays on one host." if hosts else ""
        return f"No section or quiz was fetched from {address}.{elsewhere} Name an index or a guide that you may read."
    return None
