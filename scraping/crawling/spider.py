"""The Scrapy spider, which reads robots.txt and then the named address and the links in scope.

`Scope` chooses the links: indexes, then each guide's sections and quizzes, each once and on one host. Two middlewares
see every request, redirects and retries included. `Gate` decides whether and when it goes, and `Inspector` stores its
reply or asks again.
"""

import asyncio
import re
import sys
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Self
from urllib.parse import urljoin

from protego import Protego
from scrapy import Request, Spider, exceptions
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from tqdm import tqdm

from qa_corpus.ids import normal_title
from qa_corpus.records import Place
from qa_corpus.support.errors import first_line
from scraping.crawling import CrawlSettings
from scraping.downloads import USER_AGENT
from scraping.pages import crawl_folder
from scraping.pages.addresses import Address, address_of, capture_time, host_of, original_of, resolve
from scraping.pages.crawl_folder import CrawlFolder, PageError, Visit, key_of, write_note
from scraping.pages.parsing import Document, Entry, entries_of, parse_page

MAX_FAILURES_IN_A_ROW = 10

FORBIDDEN = "forbidden by robots.txt"
OTHER_HOST = "redirect to another host"
REDIRECT_LOOP = "redirect loop"
OTHER_KIND = "redirect to another kind of page"
MAX_REDIRECTS = 10
LONGEST_WAIT = 600

_SHORTEST_BACKOFF = 0.1
_LOGIN = re.compile(r"/(?:log-?in|sign-?in|sign-?up|subscribe|plus)(?:[/?]|$)", re.IGNORECASE)

BAD_REDIRECT = "redirect to no web address"

RETRIES = 3
FIRST = 10_000
"""A priority above that of any depth of links."""

_TIMEOUT, _NO_REPLY = "timeout", "no usable reply"
_REASONS: dict[type[Exception], str] = {
    exceptions.DownloadTimeoutError: _TIMEOUT,
    exceptions.ResponseDataLossError: crawl_folder.CUT_SHORT,
    exceptions.DownloadCancelledError: crawl_folder.TOO_LARGE,
    # Scrapy raises it for a reply that passes the limit while it is unzipped.
    exceptions.IgnoreRequest: crawl_folder.TOO_LARGE,
}
_PASSING = {
    _TIMEOUT,
    _NO_REPLY,
    crawl_folder.CUT_SHORT,
    crawl_folder.ERROR_PAGE,
    crawl_folder.TOO_MANY_REQUESTS,
    crawl_folder.NOT_HTML,
}

_ROBOT_NAME = USER_AGENT.split()[0]

_LONGEST_RETRY_AFTER = 366 * 24 * 3600

# These pages are fetched only because they link to quizzes of their own.
_WITH_QUIZZES = {"summary", "characters", "themes"}


class Scope:
    def __init__(self, settings: CrawlSettings) -> None:
        self._start = settings.address
        self._wanted = {normal_title(guide): guide for guide in settings.guides}
        self._found: set[str] = set()
        self._seen = {key_of(settings.address)}
        self.links_elsewhere: set[str] = set()

    @property
    def guides_not_found(self) -> list[str]:
        return [guide for key, guide in self._wanted.items() if key not in self._found]

    def is_on_host(self, url: str) -> bool:
        """A copy in an archive must also be of the site that the user named."""
        return host_of(url) == host_of(self._start) and (not capture_time(url) or _site(url) == _site(self._start))

    def new_links(self, url: str, own: Address | None, links: Iterable[str], entries: Iterable[Entry]) -> Iterator[str]:
        self._seen.add(key_of(url))
        if own and own.slug:
            self._found.add(normal_title(own.slug))
        titles = [(address_of(resolve(url, entry.link) or ""), entry.title) for entry in entries]
        for target in filter(None, (resolve(url, link) for link in links)):
            address = address_of(target)
            if address is None or address.key in self._seen or not self._leads_on(own, address):
                continue
            if not self.is_on_host(target):
                self.links_elsewhere.add(host_of(target) or "another host")
            elif (own and own.slug) or address.kind == "index" or self._is_wanted(address, titles):
                self._seen.add(address.key)
                yield target

    def _leads_on(self, own: Address | None, link: Address) -> bool:
        if own is None:
            return link.kind in ("index", "guide")
        if own.kind == "index":
            return link.kind == "guide" or (link.kind == "index" and link.category == own.category)
        if not link.slug:
            return link.kind == "quiz" and own.kind == "section"
        return link.slug == own.slug and (link.kind != "other" or link.name in _WITH_QUIZZES)

    def _is_wanted(self, guide: Address, titles: list[tuple[Address | None, str]]) -> bool:
        if not self._wanted:
            return True
        names = {normal_title(guide.slug), *(normal_title(title) for address, title in titles if address == guide)}
        self._found |= names & self._wanted.keys()
        return not names.isdisjoint(self._wanted)


@dataclass
class CrawlState:
    settings: CrawlSettings
    folder: CrawlFolder
    scope: Scope
    progress: tqdm
    not_before: float = 0.0
    """The end of the wait that the server last asked for."""
    robots: Protego | None = None
    stopped: str | None = None
    visits: dict[str, Visit] = field(default_factory=dict)
    fetched: int = 0

    @property
    def delay(self) -> float:
        rate = self.robots.request_rate(_ROBOT_NAME) if self.robots else None
        asked = self.robots.crawl_delay(_ROBOT_NAME) if self.robots else None
        return max(self.settings.delay, asked or 0, rate.seconds / rate.requests if rate and rate.requests else 0)

    def stop(self, message: str) -> None:
        self.stopped = self.stopped or message

    def say(self, message: str) -> None:
        self.progress.write(message, file=sys.stderr)

    def obey_retry_after(self, value: str) -> None:
        """The time is stored, so that a crawl that is started again waits too."""
        if (seconds := _seconds(value)) > 0:
            self.not_before = time.time() + min(seconds, _LONGEST_RETRY_AFTER)
            write_note(self.folder.root, not_before=self.not_before)

    def record(self, visit: Visit) -> None:
        if self.folder.visits.get(key_of(visit.asked)) != visit:
            self.folder.log(visit)
        self.visits[key_of(visit.address if visit.sha256 else visit.asked)] = visit
        self.progress.update()


class GuideSpider(Spider):
    name = "guides"

    def __init__(self, state: CrawlState) -> None:
        super().__init__()
        self.shared = state
        self._failures_in_a_row = 0

    async def start(self) -> AsyncIterator[Request]:
        url = urljoin(self.shared.settings.address, "/robots.txt")
        yield Request(url, self._begin, errback=self._failed, meta={"is_robots": True})

    def _begin(self, response: Response) -> Request:
        self.shared.robots = Protego.parse(response.body.decode("utf-8-sig", errors="replace"))
        if self.shared.delay > self.shared.settings.delay:
            self.shared.say(f"robots.txt asks for {self.shared.delay:g} s between pages.")
        return self._request(self.shared.settings.address)

    def _request(self, url: str) -> Request:
        self.shared.progress.total += 1
        return Request(url, self._follow, errback=self._failed)

    def _follow(self, response: Response) -> Iterator[Request]:
        if "stored" not in response.meta:
            self._failures_in_a_row = 0
        if not response.body:
            return
        document = Document(response.body)
        assert response.request is not None
        own = address_of(response.url) or address_of(_asked_url(response.request))
        entries = entries_of(document) if own is None or own.kind == "index" else ()
        links = self.shared.scope.new_links(response.url, own, map(str, document.root.xpath("//a/@href")), entries)
        yield from map(self._request, list(links))

    def _failed(self, failure: Any) -> None:
        request, error = failure.request, failure.value
        if self.shared.stopped and not isinstance(error, PageError):
            return
        problem = _problem_of(error)
        if request.meta.get("is_robots"):
            cause = ": ".join(filter(None, [problem.reason, problem.detail]))
            self.shared.stop(
                f"Cannot read {_asked_url(request)} ({cause}), so nothing was fetched. Check the address, or try later."
            )
        else:
            self._give_up(_asked_url(request), problem)

    def _give_up(self, url: str, problem: PageError) -> None:
        self.shared.record(
            Visit(address=url, asked=url, time=_now(), problem=problem.reason, detail=problem.detail or None)
        )
        self._failures_in_a_row += _may_pass(problem)
        if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
            self.shared.stop(f"{MAX_FAILURES_IN_A_ROW} pages in a row failed, so the crawl stopped. Try again later.")


class Gate:
    def __init__(self, state: CrawlState) -> None:
        self._state = state
        self._last_reply = 0.0

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler.spider.shared)  # type: ignore[union-attr]

    async def process_request(self, request: Request) -> Response | None:
        self._check_running()
        self._check_redirect(request)
        if stored := self._stored(request):
            return stored
        if self._state.robots and not self._state.robots.can_fetch(request.url, _ROBOT_NAME):
            raise PageError(FORBIDDEN)
        await self._wait(request.meta.get("retry_times", 0))
        request.meta["sent"] = True
        return None

    def process_response(self, request: Request, response: Response) -> Response:
        self._note_reply(request)
        if wait := response.headers.get("Retry-After"):
            self._state.obey_retry_after(wait.decode("latin-1"))
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._note_reply(request)

    def _note_reply(self, request: Request) -> None:
        if request.meta.pop("sent", False):
            self._last_reply = time.time()

    def _check_running(self) -> None:
        if self._state.stopped:
            raise IgnoreRequest

    def _check_redirect(self, request: Request) -> None:
        earlier = request.meta.get("redirect_urls", [])
        if not earlier:
            return
        asked, target = address_of(earlier[0]), address_of(request.url)
        if not self._state.scope.is_on_host(request.url):
            raise PageError(OTHER_HOST, request.url)
        if request.url in earlier or len(earlier) > MAX_REDIRECTS:
            raise PageError(REDIRECT_LOOP)
        if _LOGIN.search(request.url) and not target:
            raise PageError(crawl_folder.PAYWALL, request.url)
        # A quiz that is gone may lead to its guide, and would be lost without a word.
        if asked and target and asked.kind in ("section", "quiz") and target.kind != asked.kind:
            raise PageError(OTHER_KIND, request.url)

    def _stored(self, request: Request) -> Response | None:
        """Resuming is crawling again with the stored pages as replies. Scrapy's own JOBDIR does not survive a kill."""
        visit = None if request.meta.get("is_robots") else self._state.folder.visits.get(key_of(request.url))
        if visit is None:
            return None
        data = self._state.folder.content(visit)
        if data is None and visit.problem != crawl_folder.NOT_FOUND:
            return None
        is_redirected = "redirect_urls" in request.meta
        request.meta["stored"] = visit.model_copy(update={"asked": _asked_url(request)}) if is_redirected else visit
        return Response(visit.address, body=data or b"")

    async def _wait(self, retries: int) -> None:
        state = self._state
        pause = max(state.delay, _SHORTEST_BACKOFF) * 2**retries if retries else state.delay
        if (asked := state.not_before - time.time()) > LONGEST_WAIT:
            until = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(state.not_before + 60))
            state.stop(f"The server asks us to wait (Retry-After). Run the same command after {until}.")
        elif asked > pause:
            state.say(f"Waiting {asked:.0f} s, as the server asks.")
        # In short naps, so that Ctrl-C is answered.
        while not state.stopped and (left := max(self._last_reply + pause, state.not_before) - time.time()) > 0:
            await asyncio.sleep(min(left, 0.2))
        self._check_running()


class Inspector:
    def __init__(self, state: CrawlState) -> None:
        self._state = state

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler.spider.shared)  # type: ignore[union-attr]

    def process_response(self, request: Request, response: Response) -> Request | Response:
        try:
            if request.meta.get("is_robots"):
                return _robots(response)
            self._state.record(request.meta.get("stored") or self._store(request, response))
        except PageError as error:
            if retry := _retry_of(request, error):
                return retry
            self._stop_if_refused(error, response)
            raise
        except OSError as error:
            self._state.stop(f"Cannot write to {self._state.folder.root}: {error.strerror}. Check the free space.")
            raise
        return response

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        return None if self._state.stopped else _retry_of(request, _problem_of(exception))

    def _store(self, request: Request, response: Response) -> Visit:
        _check_status(response)
        asked, problem = _asked_url(request), None
        address = address_of(response.url) or address_of(asked) or Address("other")
        try:
            parse_page(Document(response.body), address, Place("", response.url))
        except PageError as error:
            if error.reason != crawl_folder.UNKNOWN_LAYOUT:
                raise
            problem = error.reason
        sha256 = self._state.folder.keep(response.body, problem)
        self._state.fetched += 1
        return Visit(address=response.url, asked=asked, time=_now(), sha256=sha256, problem=problem)

    def _stop_if_refused(self, error: PageError, response: Response) -> None:
        """An archive replays the refusals that its own crawler met, and marks them as captures."""
        if capture_time(response.url) and "Memento-Datetime" in response.headers:
            return
        if error.reason in (crawl_folder.REFUSAL, crawl_folder.TOO_MANY_REQUESTS):
            self._state.stop(
                f"The server refused {response.url} ({error.detail or 'with an access-denied page'}), so the crawl "
                "stopped. Ask the site's owner for permission, or name an archive that you may read."
            )


def _check_status(response: Response) -> None:
    if response.status in range(300, 400):
        raise PageError(BAD_REDIRECT)
    if response.status != 200:
        raise PageError(crawl_folder.problem_of_status(response.status), f"status {response.status}")


def _robots(response: Response) -> Response:
    """A missing file forbids nothing. Scrapy's own middleware would say the same of a failing server."""
    is_absent = response.status in range(400, 500) and crawl_folder.problem_of_status(response.status) not in (
        crawl_folder.REFUSAL,
        crawl_folder.TOO_MANY_REQUESTS,
    )
    if is_absent or response.status == 204:
        return response.replace(body=b"")
    _check_status(response)
    return response


def _problem_of(error: Exception) -> PageError:
    if isinstance(error, PageError):
        return error
    reason = _REASONS.get(type(error))
    return PageError(reason) if reason else PageError(_NO_REPLY, first_line(error))


def _may_pass(problem: PageError) -> bool:
    return problem.reason in _PASSING


def _retry_of(request: Request, problem: PageError) -> Request | None:
    """It goes first in the queue, so that a struggling server gets a longer pause and not another page."""
    retries = request.meta.get("retry_times", 0)
    if retries >= RETRIES or not _may_pass(problem):
        return None
    return request.replace(meta=request.meta | {"retry_times": retries + 1}, priority=request.priority + FIRST)


def _asked_url(request: Request) -> str:
    return request.meta.get("redirect_urls", [request.url])[0]


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _seconds(retry_after: str) -> float:
    if retry_after.strip().replace(".", "", 1).isdecimal():
        return float(retry_after)
    try:
        date = parsedate_to_datetime(retry_after)
    except ValueError:
        return 0
    return date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time()


def _site(url: str) -> str:
    return (host_of(original_of(url)) or "").removeprefix("www.")
