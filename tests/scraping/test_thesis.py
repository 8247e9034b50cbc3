import gzip
import json
import subprocess

import pytest

from scraping import named_sources
from scraping.downloads import git_hash
from scraping.gathering import gather_corpus
from scraping.library import BookSources
from tests.loopback import Reply
from tests.scraping.shelf import release
from tests.support import QUESTIONS, read_json, section, write

NAME = "sparknotes_dataset.json.gz"
CONTENT = gzip.compress(json.dumps({"data": [section()]}).encode())


@pytest.fixture
def mirror(server, monkeypatch):
    git = subprocess.run(["git", "hash-object", "--stdin"], input=CONTENT, capture_output=True, check=True)
    monkeypatch.setattr(named_sources, "THESIS_HASHES", {NAME: git.stdout.decode().strip()})
    monkeypatch.setenv("SPARKNOTES_QA_THESIS_URL", server.url)
    return server


def test_the_file_is_downloaded_once_and_again_if_the_cache_is_damaged(cli, mirror):
    mirror.pages[f"/{NAME}"] = [Reply(status=503), Reply(CONTENT)]
    assert [cli("build", "thesis").status for _ in range(2)] == [0, 0]
    assert len(mirror.asked) == 2
    write(f"cache/thesis/{NAME}", b"damaged")
    assert cli("build", "thesis").status == 0
    assert len(mirror.asked) == 3
    assert read_json("sparknotes_qa/manifest.json")["sources"][0]["rights"] == "restricted"


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply(b"<html>Sign in</html>"), "is not the published file"),
        (Reply(CONTENT[:20], headers={"Content-Length": len(CONTENT)}), "cut short"),
        (Reply(status=404), "answered 404"),
    ],
)
def test_a_bad_download_is_named_and_not_cached(cli, mirror, tmp_path, reply, message):
    mirror.pages[f"/{NAME}"] = [reply]
    outcome = cli("build", "thesis")
    assert (outcome.status, message in outcome.err) == (1, True)
    assert not list((tmp_path / "cache/thesis").iterdir())


def test_offline_it_says_where_to_put_the_file(cli, mirror, tmp_path):
    mirror.shutdown()
    mirror.server_close()
    assert f"save it as {tmp_path / 'cache/thesis' / NAME}" in cli("build", "thesis").err
    write(f"cache/thesis/{NAME}", CONTENT)
    assert cli("build", "thesis").status == 0


def test_the_books_file_is_downloaded_only_when_books_are_wanted(mirror, monkeypatch):
    quizzes = [{"chapters_covered": "Chapter 1", "qa_list": QUESTIONS}]
    book = {"title": "The Lamp", "author": "Ada Quill", "book_text": release(), "qa_list": quizzes}
    content = gzip.compress(json.dumps({"data": [book]}).encode())
    monkeypatch.setitem(named_sources.THESIS_HASHES, "gutenberg_dataset.json.gz", git_hash(content))
    mirror.pages = {f"/{NAME}": [Reply(CONTENT)], "/gutenberg_dataset.json.gz": [Reply(content)]}
    assert (gather_corpus("thesis").works[0].book, mirror.asked) == (None, [f"/{NAME}"])
    assert gather_corpus("thesis", BookSources()).works[0].book.gutenberg_ids == (71,)
