import csv
import json
from collections import Counter
from pathlib import Path

import pytest

import gutenberg_qa
import sparknotes_qa
from harness.publishing import fingerprints
from harness.publishing.fingerprints import verify_build
from qa_corpus.ids import question_id, work_id
from qa_corpus.merging import merge
from qa_corpus.sources import classics as tables
from qa_corpus.sources import read_source
from qa_corpus.splits import split_of_work
from scraping import named_sources
from scraping.downloads import PinnedFile, git_hash
from scraping.gathering import gather_corpus
from tests.loopback import Reply
from tests.scraping.shelf import release
from tests.support import read_json, write

TITLES = ["The Lamp", "The Oar", "The Net", "The Bell"]
OPTIONS = ["Odo", "Mara", "Tobias", "Wren"]
BODY = "CHAPTER I\n\n" + "Mara trims the lamp. " * 60 + "\n\nCHAPTER II\n\n" + "Tobias rows home. " * 60
BOOKS = {f"o/r/c/{number}.txt": release(number, title, body=BODY).encode() for number, title in enumerate(TITLES, 1)}
QUIZZES = {
    "q/qaps_sparknotes.csv": "document_id,set,question,answer1,answera,answerb,answerc,answerd\n"
    + "".join(
        f"{title},test,Who {verb}?,Tobias,{','.join(OPTIONS)}\n"
        for title in TITLES
        for verb in ["rows", f"has {title}"]
    ),
    "q/documents_sparknotes.csv": "document_id,set,story_url,wiki_title\n"
    + "".join(f"{title},test,gutenberg.org/ebooks/99,{title.upper()} Ada Quill\n" for title in TITLES),
}
FILES = {path: text.encode() for path, text in QUIZZES.items()} | BOOKS
BUILD = ["build", "classics", "--config", "gutenberg", "--config", "gutenberg_chapters"]


@pytest.fixture
def host(server, monkeypatch):
    """Four invented works in place of the 53."""
    editions = [
        tables.PinnedEdition(title, "Ada Quill", number, path, git_hash(BOOKS[path]), 0, "novel", "It is short.")
        for number, (title, path) in enumerate(zip(TITLES, BOOKS, strict=True), 1)
    ]
    sections = {question_id(work_id("The Lamp", "Ada Quill"), "Who rows?", OPTIONS): "Chapter 2"}
    for module in [named_sources, tables]:
        monkeypatch.setattr(module, "pinned_editions", lambda: editions)
    monkeypatch.setattr(named_sources, "section_names", lambda: sections)
    monkeypatch.setattr(
        named_sources, "CLASSICS_QUIZZES", [PinnedFile(path, git_hash(FILES[path])) for path in QUIZZES]
    )
    monkeypatch.setenv("SPARKNOTES_QA_RAW_URL", server.url + "/")
    server.pages = {f"/{path}": [Reply(content)] for path, content in FILES.items()}
    return server


def test_it_builds_the_pinned_editions_and_then_works_offline(cli, host):
    assert cli(*BUILD).status == 0
    assert sorted(host.asked) == sorted(host.pages)
    assert [(each["name"], each["rights"]) for each in read_json("sparknotes_qa/manifest.json")["sources"]] == [
        ("classics", "restricted")
    ]
    [row] = gutenberg_qa.load("gutenberg_chapters", sources="classics", split="all")
    assert (row["title"], row["author"], row["section"], row["label"]) == ("The Lamp", "Ada Quill", "Chapter 2", 2)
    assert (row["gutenberg_id"], row["form"], row["flaws"]) == (1, "novel", "It is short.")
    assert ("Tobias rows" in row["context"], "Mara trims" in row["context"]) == (True, False)
    assert len(host.asked) == len(FILES)


def test_with_summaries_and_no_book_configuration_no_book_is_downloaded(host):
    write("summaries.json", json.dumps({"data": [{
        "title": "The Lamp", "author": "Ada Quill", "chapters_covered": "Chapter 2",
        "summary": [["Tobias rows home."]], "qa_list": [],
    }]}))  # fmt: skip
    [row] = sparknotes_qa.load("summary", sources=["classics", "summaries.json"], split="all")
    assert (row["question"], row["context"]) == ("Who rows?", "Tobias rows home.")
    assert host.asked == [f"/{path}" for path in QUIZZES]


@pytest.mark.parametrize("path", ["q/qaps_sparknotes.csv", "o/r/c/2.txt"])
@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(b"Another text."), "is not the published file"),
        (Reply(b"The Pro", headers={"Content-Length": 99}), "cut short"),
        (Reply(status=404), "answered 404"),
    ],
)
def test_a_bad_download_is_named_and_costs_no_other(cli, host, path, reply, cause):
    host.pages[f"/{path}"].insert(0, reply)
    outcome = cli(*BUILD)
    assert (outcome.status, path in outcome.err, cause in outcome.err) == (1, True, True)
    assert not Path("sparknotes_qa").exists()
    assert {each.name for each in Path("cache/classics").iterdir()} == {Path(p).name for p in FILES if p != path}
    named_sources.fetch_classics(with_books=True)
    assert host.asked[len(FILES) :] == [f"/{path}"]


def test_a_damaged_cache_file_is_fetched_again(host):
    paths = named_sources.fetch_classics(with_books=True)
    paths[-1].write_bytes(paths[-1].read_bytes()[:-1])
    assert [path.read_bytes() for path in named_sources.fetch_classics(with_books=True)] == list(FILES.values())
    assert host.asked[len(FILES) :] == ["/o/r/c/4.txt"]


def test_one_file_that_gets_no_reply_costs_no_other(cli, host, monkeypatch):
    monkeypatch.setattr("scraping.downloads.TIMEOUT_SECONDS", (5, 0.5))
    monkeypatch.setattr("scraping.downloads.RETRIES", 0)
    host.pages["/q/qaps_sparknotes.csv"] = [Reply(delay=1)]
    assert "lacks 1 of 6" in cli(*BUILD).err


def test_a_server_that_is_down_is_not_asked_for_every_file(cli, host):
    host.shutdown()
    host.server_close()
    outcome = cli(*BUILD)
    assert (outcome.status, outcome.err.count("Cannot download")) == (1, 3)
    assert ("3 more were not asked for" in outcome.err, "SPARKNOTES_QA_RAW_URL" in outcome.err) == (True, True)


def test_verify_names_the_work_that_differs(cli, host, monkeypatch):
    cli(*BUILD)
    shipped = fingerprints.fingerprints_by_work(Path("sparknotes_qa")).as_bytes()
    monkeypatch.setattr(fingerprints, "SHIPPED", {"classics": write("shipped.json", shipped)})
    assert cli("verify", "classics").status == 0
    write("books/7.txt", release(7, "The Oar", body="Wren carves an oar."))
    write("links.csv", "title,gutenberg_id\nThe Oar,7\n")
    cli(*BUILD, "--books", "books", "--links", "links.csv")
    outcome = cli("verify", "classics")
    assert (outcome.status, f"1 with another context ({work_id('The Oar', 'Ada Quill')})" in outcome.out) == (1, True)


def test_the_shipped_tables_agree():
    editions = tables.pinned_editions()
    assert len({Path(each.path).name for each in editions}) == 53
    works = fingerprints.shipped_fingerprints("classics").configs["gutenberg"]
    assert {row.id for rows in works.values() for row in rows} == {work_id(e.title, e.author) for e in editions}
    with (tables.TABLES / "editions.csv").open(encoding="utf-8") as table:
        versions = [row["format_version"] for row in csv.DictReader(table)]
    versions += [
        str(read_json(tables.TABLES / name)["format_version"]) for name in ["sections.json", "fingerprints.json"]
    ]
    assert set(versions) == {"1"}


@pytest.fixture
def real_host(real_data, server, monkeypatch):
    folders = [real_data / name for name in ["classics", "classics/books", "gutenberg"]]
    for file in named_sources.CLASSICS_QUIZZES + named_sources._classic_files():
        copy = next(folder / file.name for folder in folders if (folder / file.name).exists())
        server.pages[f"/{file.path}"] = [Reply(copy.read_bytes())]
    monkeypatch.setenv("SPARKNOTES_QA_RAW_URL", server.url)


def test_real_ids_splits_and_keys_are_those_of_the_question_tables(real_data, real_host):
    def keys(corpus):
        questions = [(work, each) for work in corpus.works for section in work.sections for each in section.questions]
        return Counter((work.id, split_of_work(work), work.id_of(each), each.label) for work, each in questions)

    ours = keys(gather_corpus("classics"))
    assert ours == keys(merge([read_source(real_data / name / "questions.csv") for name in ["sparknotes", "more"]]))
    assert ours.total() >= 4400
    assert set(tables.section_names()) <= {key[2] for key in ours}


def test_a_real_build_matches_the_shipped_fingerprints(real_host):
    """If the rows were changed on purpose, run benchmarks/fingerprints.py."""
    manifest = sparknotes_qa.build("classics", configs="gutenberg_chapters")
    assert sum(split["rows"] for split in manifest["configs"]["gutenberg_chapters"].values()) >= 950
    [outcome] = verify_build(Path("sparknotes_qa"), "classics", ["gutenberg_chapters"]).configs.values()
    assert outcome.differences == {}
