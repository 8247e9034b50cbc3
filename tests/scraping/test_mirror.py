import gzip
import time

import pytest

from qa_corpus import InputError
from scraping import downloads, gutenberg
from tests.loopback import Reply
from tests.scraping.shelf import gather, outcomes, pg_catalog, release
from tests.support import write

BOOK = release().encode()
GENERATED, CATALOG = "/cache/epub/71/pg71.txt", "/cache/epub/feeds/pg_catalog.csv.gz"
PINNED = ("The Lamp", "Ada Quill", "71")
FERRY = ("The Ferry", "Ada Quill", "72")


@pytest.fixture(autouse=True)
def _no_pause(monkeypatch):
    monkeypatch.setattr(gutenberg, "PAUSE_SECONDS", 0)


def test_the_catalogue_and_book_are_downloaded_once_and_again_if_damaged(server):
    listed = pg_catalog((71, "Text", "The Lamp", "en", "Quill, Ada, 1801-1870"))
    server.pages = {CATALOG: [Reply(gzip.compress(listed.encode()))], GENERATED: [Reply(BOOK)]}
    first = gather(mirror=server.url)
    assert outcomes(first) == {"The Lamp": ("linked", (71,))}
    assert gather(mirror=server.url) == first
    assert server.asked == [CATALOG, GENERATED]
    write("cache/gutenberg/pg71.txt", release(body="Somebody changed this."))
    write("cache/gutenberg/pg_catalog.csv.gz", "damaged")
    assert gather(mirror=server.url) == first
    assert server.asked == [CATALOG, GENERATED] * 2


def test_the_main_collection_is_tried_next_with_a_pause_between_requests(server, monkeypatch):
    monkeypatch.setattr(gutenberg, "PAUSE_SECONDS", 0.2)
    server.pages["/pg/7/71/71-8.txt"] = [Reply(status=503), Reply(BOOK)]
    started = time.monotonic()
    assert gather(PINNED, mirror=f"{server.url}/pg/").links[0].files == ("71-8.txt",)
    assert (len(server.asked), time.monotonic() - started >= 0.6) == (4, True)


def test_the_layout_of_the_main_collection():
    assert [gutenberg.book_paths(number)[1] for number in (7, 1342)] == ["0/7/7-0.txt", "1/3/4/1342/1342-0.txt"]


def test_only_books_that_the_folder_lacks_are_downloaded(server):
    write("books/72.txt", release(72, "The Ferry"))
    server.pages[GENERATED] = [Reply(BOOK)]
    assert all(work.book for work in gather(PINNED, FERRY, books="books", mirror=server.url).works)
    assert server.asked == [GENERATED]


@pytest.mark.parametrize(
    ("reply", "status", "cause"),
    [
        (Reply(status=404), "missing", "has none of"),
        (Reply(b"<html>Sign in</html>"), "unusable", "web page"),
        (Reply(BOOK.partition(b"*** END")[0]), "unusable", "cut short"),
        (Reply(BOOK[:50], headers={"Content-Length": len(BOOK)}), "not downloaded", "cut short"),
    ],
)
def test_a_bad_download_is_counted_and_not_cached(server, tmp_path, caplog, reply, status, cause):
    server.pages = {GENERATED: [reply], "/cache/epub/72/pg72.txt": [Reply(release(72, "The Ferry").encode())]}
    corpus = gather(PINNED, FERRY, mirror=server.url)
    assert outcomes(corpus) == {"The Lamp": (status, (71,)), "The Ferry": ("linked", (72,))}
    assert any("pg71.txt" in message and cause in message for message in caplog.messages)
    assert not list((tmp_path / "cache/gutenberg").glob("*71*"))


def test_a_mirror_that_refuses_is_not_asked_again(server):
    server.pages = {path: [Reply(status=403)] for path in (GENERATED, "/cache/epub/72/pg72.txt")}
    assert gather(PINNED, FERRY, mirror=server.url).drops.counts() == {"book": {"not downloaded": 2}}
    assert len(server.asked) == 1


def test_a_bad_catalogue_is_named_and_asked_for_again_next_time(server):
    server.pages[CATALOG] = [Reply(b"<html>Busy</html>")]
    for _ in range(2):
        with pytest.raises(InputError, match=r"No catalogue from .*--catalog"):
            gather(mirror=server.url)
    assert server.asked == [CATALOG] * 2


def test_a_site_closed_to_robots_is_never_asked_even_by_redirect(server, monkeypatch, caplog):
    assert "www.gutenberg.org" in downloads.CLOSED_TO_ROBOTS
    monkeypatch.setattr(downloads, "CLOSED_TO_ROBOTS", {"localhost"})
    closed = f"http://LocalHost:{server.server_port}"
    with pytest.raises(InputError, match="blocks robots"):
        gather(PINNED, mirror=closed)
    server.pages[GENERATED] = [Reply(status=302, headers={"Location": f"{closed}/71.txt"})]
    assert gather(PINNED, mirror=server.url).works[0].book is None
    assert (server.asked, "does not allow robots" in caplog.text) == ([GENERATED], True)


def test_a_mirror_must_be_a_web_address():
    with pytest.raises(InputError, match="For a folder, use --books"):
        gather(mirror="books")
