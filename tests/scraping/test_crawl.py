"""`crawl` against servers on this machine. Each crawl is a process, since Scrapy's reactor starts only once."""

import gzip
import hashlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from datetime import datetime
from email.utils import formatdate
from http.server import ThreadingHTTPServer
from itertools import pairwise
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from filelock import FileLock

from scraping.pages.parsing import MAX_PAGE_BYTES
from tests.conftest import Outcome
from tests.loopback import Reply, _Handler
from tests.scraping import guide_site
from tests.scraping.guide_site import GENERATIONS, index, links, page, rows_of, sample_rows, sample_site
from tests.support import snapshot, write

ROOT = Path(__file__).parents[2]
CAROL = "/lit/a-christmas-carol/"
PROSE = "<p>Mara lights the lamp.</p>"


class _Watcher(_Handler):
    """Notes who asked and when. `before` gives a path something to do first, once."""

    def do_GET(self):
        self.server.agents.add(self.headers["User-Agent"])
        self.server.times.append((self.path, time.time()))
        self.server.before.pop(self.path, lambda: None)()
        with suppress(ConnectionError):
            super().do_GET()


@pytest.fixture
def serve():
    def start(pages=(), prefix=""):
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), _Watcher))
        server.pages = {prefix + path: [Reply(text.encode())] for path, text in dict(pages).items()}
        server.asked, server.times, server.agents, server.before = [], [], set(), {}
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        stack.callback(server.shutdown)
        return server

    with ExitStack() as stack:
        yield start


def start_crawl(url, *options):
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    return subprocess.Popen(
        [sys.executable, "-m", "qa_cli", "crawl", url, "--out", "crawl", "--delay", "0", *map(str, options)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=environment | {"PYTHONPATH": str(ROOT)},
    )


def finish(process):
    try:
        out, err = process.communicate(timeout=120)
    finally:
        process.kill()
    assert "Traceback" not in err, err
    return Outcome(process.returncode, out, err)


def crawl(url, *options):
    return finish(start_crawl(url, *options))


def logged():
    return [json.loads(line) for line in Path("crawl/pages.jsonl").read_text().splitlines()]


def problems(server):
    return {visit["asked"].removeprefix(server.url): visit["problem"] for visit in logged() if "problem" in visit}


def repeats(server):
    return {path: count for path, count in Counter(server.asked).items() if count > 1 and path != "/robots.txt"}


def redirect(target):
    return [Reply(status=302, headers={"Location": target})]


def guide_of(serve, replies):
    """A guide with a section for each list of replies, and the sections' paths."""
    paths = [f"/lit/lamp/section{number}/" for number in range(1, len(replies) + 1)]
    server = serve({"/lit/lamp/": page("", after=links(*paths))})
    server.pages |= dict(zip(paths, replies, strict=True))
    return server, paths


def good(number=1):
    return Reply(page(PROSE, f"Chapter {number}").encode())


def built_rows(folder):
    columns = ["id", "work_id", "title", "author", "section", "question", "options", "label", "context"]
    tables = [pq.read_table(path, columns=columns) for path in Path(folder, "summary").glob("*.parquet")]
    return {row["id"]: row for table in tables for row in table.to_pylist()}


@pytest.mark.parametrize("year", GENERATIONS)
def test_a_crawl_of_the_sample_builds_and_scores_as_the_sample(year, serve, cli, sample_build):
    site = sample_site(year)
    server = serve(site.pages)
    outcome = crawl(server.url + site.start)
    assert outcome.status == 0 and "Crawling" in outcome.err and "Next: sparknotes-qa build crawl" in outcome.out
    assert sorted(server.asked) == sorted(["/robots.txt", *site.pages])
    assert cli("build", "crawl", "--config", "summary", "--out", "built").status == 0
    assert built_rows("built") == built_rows(sample_build)
    ours, samples = (
        json.loads(cli("evaluate", "baseline:overlap", "--data", data, "--split", "all", "--json").out)
        for data in ["built", sample_build]
    )
    assert (ours["n"], ours["metrics"]["accuracy"]) == (222, samples["metrics"]["accuracy"])


def test_a_crawl_of_one_guide_is_slow_named_and_logged_and_can_be_widened(serve):
    site = sample_site(2012, 3)
    server = serve(site.pages)
    options = ["--guide", "christmas carol", "--contact", "me@example.org", "--delay", 0.1]
    assert crawl(server.url + site.start, *options).status == 0
    assert server.agents == {"sparknotes-qa (research benchmark builder) (+me@example.org)"}
    assert all(later - earlier >= 0.1 for (_, earlier), (_, later) in pairwise(server.times))
    assert rows_of("crawl") == sample_rows(1)
    for visit in logged():
        body = site.pages[visit["address"].removeprefix(server.url)].encode()
        assert hashlib.sha256(body).hexdigest() == visit["sha256"] and datetime.fromisoformat(visit["time"]).tzinfo
        assert Path(f"crawl/pages/{visit['sha256']}.html").read_bytes() == body
    server.times.clear()
    server.pages["/robots.txt"] = [Reply(b"User-agent: *\nCrawl-delay: 0.15")]
    outcome = crawl(server.url + site.start, "--guide", "jane-eyre", "--guide", "Nonesuch")
    assert all(later - earlier >= 0.15 for (_, earlier), (_, later) in pairwise(server.times))
    assert outcome.status == 1 and "lists no guide 'Nonesuch'" in outcome.err
    assert {row[0] for row in rows_of("crawl").values()} == {"A Christmas Carol", "Jane Eyre"}
    assert not repeats(server)


def test_passing_faults_lose_nothing_and_only_the_failed_pages_are_asked_again(serve):
    site = sample_site(2019, 1)
    server = serve(site.pages)
    busy, slow, *others = (path for path in site.pages if "section" in path)
    whole = site.pages[others[0]].encode()
    faults = [
        Reply(status=429, headers={"Retry-After": 1}),
        Reply(whole[:500], headers={"Content-Length": len(whole)}),
        Reply(whole[:500]),
        Reply(status=500),
        Reply(guide_site.BROKEN.encode()),
        Reply(),
    ]
    faulty = dict(zip([busy, *others], faults, strict=False))
    for path, fault in faulty.items():
        server.pages[path].insert(0, fault)
    released = threading.Event()
    server.before[slow] = released.wait
    try:
        outcome = crawl(server.url + site.start, "--timeout", 2)
    finally:
        released.set()
    assert outcome.status == 0 and not problems(server)
    assert rows_of("crawl") == sample_rows(1)
    asked = Counter(path for path, _ in server.times)
    assert asked == dict.fromkeys(["/robots.txt", *site.pages], 1) | dict.fromkeys([slow, *faulty], 2)
    assert next(after - at for (path, at), (_, after) in pairwise(server.times) if path == busy) >= 1


def test_lasting_faults_are_named_never_stored_and_tried_again_by_the_next_crawl(serve):
    other = serve()
    huge = page(PROSE + " " * MAX_PAGE_BYTES).encode()
    cases = [
        ("redirect loop", redirect("/round")),
        ("redirect to another host", redirect(f"{other.url}/lit/lamp/section2/")),
        ("past the size limit", [Reply(huge)]),
        ("past the size limit", [Reply(gzip.compress(huge), headers={"Content-Encoding": "gzip"})]),
        ("cut short", [Reply(b"<html>", headers={"Content-Length": 900})]),
        ("error page", [Reply(status=500)]),
        ("not found", [Reply(status=404)]),
        ("paywall", [Reply(page(PROSE + '<div class="paywall">Join us.</div>').encode())]),
        ("paywall", redirect("/login/?next=1")),
        ("unknown layout", [Reply(guide_site.STRANGE.encode())]),
        ("redirect to no web address", [Reply(status=302)]),
        ("forbidden by robots.txt", [good()]),
        ("forbidden by robots.txt", redirect("/private/")),
        (None, [good()]),
        ("redirect to another kind of page", redirect("/lit/lamp/")),
    ]
    server, paths = guide_of(serve, [replies for _, replies in cases])
    server.pages["/round"] = redirect(paths[0])
    server.pages["/robots.txt"] = [Reply(f"User-agent: *\nDisallow: {paths[11]}\nDisallow: /private/".encode())]
    outcome = crawl(server.url + "/lit/lamp/")
    assert outcome.status == 0 and "Left out 2 pages: paywall" in outcome.out
    assert problems(server) == {path: reason for path, (reason, _) in zip(paths, cases, strict=True) if reason}
    assert not other.asked and not {paths[11], "/private/"} & set(server.asked)
    assert repeats(server) == {paths[4]: 4, paths[5]: 4}
    assert len(snapshot("crawl/pages")) == 2 and len(snapshot("crawl/unrecognised")) == 1

    server.asked.clear()
    server.pages |= {path: [good(number)] for number, path in enumerate(paths)}
    assert "12 section pages" in crawl(server.url + "/lit/lamp/").out
    settled = {paths[6], paths[9], paths[11], paths[13]}
    assert set(server.asked) == {"/robots.txt", *paths} - settled


@pytest.mark.parametrize(
    ("refusal", "tries"), [(Reply(status=403), 1), (Reply(guide_site.DENIED.encode()), 1), (Reply(status=429), 4)]
)
def test_a_refusal_stops_the_crawl(refusal, tries, serve):
    server, paths = guide_of(serve, [[good()], [refusal], [good(3)]])
    outcome = crawl(server.url + "/lit/lamp/")
    assert outcome.status == 1 and f"The server refused {server.url}{paths[1]}" in outcome.err
    assert server.asked == ["/robots.txt", "/lit/lamp/", paths[0], *[paths[1]] * tries]
    assert list(problems(server)) == [paths[1]] and len(snapshot("crawl/pages")) == 2
    assert len(server.agents) == 1


def test_a_long_retry_after_stops_this_crawl_and_the_next(serve):
    tomorrow = formatdate(time.time() + 86_400, usegmt=True)
    server, paths = guide_of(serve, [[Reply(status=503, headers={"Retry-After": tomorrow})], [good()]])
    for _ in range(2):
        outcome = crawl(server.url + "/lit/lamp/")
        assert outcome.status == 1 and "asks us to wait" in outcome.err
    assert server.asked == ["/robots.txt", "/lit/lamp/", paths[0]]


@pytest.mark.parametrize(
    ("robots", "message"),
    [
        (Reply(b"\xef\xbb\xbfUser-agent: sparknotes-qa\r\nDisallow: /\r\n"), "forbidden by robots.txt"),
        (Reply(status=500), "Cannot read"),
    ],
)
def test_a_robots_file_that_bans_us_or_fails_allows_nothing(robots, message, serve):
    server, _ = guide_of(serve, [[good()]])
    server.pages["/robots.txt"] = [robots]
    outcome = crawl(server.url + "/lit/lamp/")
    assert outcome.status == 1 and message in outcome.err
    assert set(server.asked) == {"/robots.txt"}


def test_a_crawl_that_is_killed_and_then_interrupted_goes_on_where_it_was(serve):
    site = sample_site(2021, 2)
    server, running = serve(site.pages), []
    fatal = f"{CAROL}section2/page/2/"
    server.before[fatal] = lambda: running[-1].kill()
    server.before["/lit/alices-adventures-in-wonderland/section2/"] = lambda: running[-1].send_signal(signal.SIGINT)
    running.append(start_crawl(server.url + site.start))
    assert finish(running[-1]).status == -signal.SIGKILL
    with Path("crawl/pages.jsonl").open("a") as log:
        log.write('{"address": "half a li')
    running.append(start_crawl(server.url + site.start))
    outcome = finish(running[-1])
    assert outcome.status == 1 and "interrupted" in outcome.err
    assert crawl(server.url + site.start).status == 0
    assert rows_of("crawl") == sample_rows(2)
    # Only the request whose reply never reached the crawler.
    assert repeats(server) == {fatal: 2}


def test_no_address_chooses_a_path_or_a_host_and_two_addresses_of_a_page_fetch_it_once(serve, tmp_path):
    other = serve()
    slugs = ["..%2F..%2Fescaped", "%2e%2e%5cescaped", "a%00b", "x" * 400, "caf%C3%A9", "lamp"]
    entries = [(f"/lit/{slug}/", "The Lamp", "Ada Quill") for slug in slugs]
    elsewhere = [(f"{other.url}/lit/far/", "Far", ""), ("http://[bad/lit/x/", "Bad", "")]
    server = serve({"/lit/": index(entries + elsewhere)})
    menu = links("section1/", "section1/#top", "section1/?from=menu", "section1.rhtml", "section7/", "section2/")
    for link, _, _ in entries:
        server.pages |= {link: [Reply(page("", after=menu).encode())], f"{link}section7/": redirect("../section2/")}
        server.pages |= {f"{link}section{number}/": [good(number)] for number in (1, 2)}
    Path("deep/down").mkdir(parents=True)
    assert crawl(server.url + "/lit/", "--out", "deep/down/crawl").status == 0
    assert not other.asked and not repeats(server) and "/lit/lamp/section1/?from=menu" not in server.asked
    written = {Path(name).parent.as_posix() for name in snapshot(tmp_path)}
    assert written == {"deep/down/crawl", "deep/down/crawl/pages"}


def test_an_archive_is_crawled_by_its_own_links_and_its_captured_refusals_do_not_stop_us(serve):
    original, site = serve(), sample_site(2019, 2)
    asked, captured = (f"/web/{time}/{original.url}" for time in ["2019", "20190801000000"])
    rewritten = {path: text.replace('href="/', f'href="{asked}/') for path, text in site.pages.items()}
    archive = serve(rewritten, captured)
    archive.pages |= {asked + path: redirect(captured + path) for path in site.pages}
    refused = Reply(guide_site.DENIED.encode(), 403, {"Memento-Datetime": formatdate(0, usegmt=True)})
    archive.pages[f"{captured}/lit/alices-adventures-in-wonderland/"] = [refused]
    outcome = crawl(f"{archive.url}{asked}/lit/")
    assert outcome.status == 0 and "Left out 1 page: refusal" in outcome.out
    assert rows_of("crawl") == sample_rows(1)
    assert not original.asked and not repeats(archive)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "crawl"], "Missing argument"),
        (["saved/pages", "--out", "crawl"], "a whole http:// or https:// address"),
        (["URL", "--out", "crawl", "--delay", "nan"], "--delay must be 0 or more"),
        (["URL", "--out", "crawl", "--timeout", "0"], "--timeout must be more than 0"),
        (["URL", "--out", "crawl", "--contact", "a\r\nb"], "one line of ASCII"),
        (["URL", "--out", "mine"], "is not empty, and is not a crawl"),
        (["URL", "--out", "mine/notes.txt"], "is a file"),
        (["URL", "--out", "busy"], "Another crawl is writing"),
        (["URL", "--out", "newer"], "format version 2"),
        (["URL", "--out", "foreign"], "another host or date"),
    ],
)
def test_bad_arguments_are_refused_before_any_request(arguments, message, cli, serve):
    server, note = serve(), {"format": "sparknotes-qa crawl", "format_version": 1, "address": serve().url}
    write("mine/notes.txt", "mine")
    write("newer/crawl.json", json.dumps(note | {"format_version": 2}))
    write("foreign/crawl.json", json.dumps(note))
    write("foreign/pages/page.html", PROSE)
    with FileLock("busy/.lock"):
        outcome = cli("crawl", *(server.url if argument == "URL" else argument for argument in arguments))
    assert outcome.status in (1, 2) and message in outcome.err
    assert not server.asked and snapshot("mine") == {"notes.txt": b"mine"}


def test_without_the_extra_crawl_names_it_and_saved_pages_still_build(serve):
    saved = guide_site.save_like_wget(sample_site(2019, count=1).pages)
    script = "import sys; sys.modules.update(scrapy=None, protego=None, twisted=None); import qa_cli; qa_cli.main()"

    def run(*arguments):
        command, environment = [sys.executable, "-c", script, *arguments], os.environ | {"PYTHONPATH": str(ROOT)}
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)

    server = serve()
    refused = run("crawl", server.url, "--out", "pages")
    assert (refused.returncode, 'pip install ".[crawl]"' in refused.stderr) == (1, True)
    assert "Traceback" not in refused.stderr and not Path("pages").exists() and not server.asked
    assert run("build", saved, "--config", "summary").returncode == 0
