import json
import re
from collections import Counter

import datasets
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_corpus.books.files import MarkedText
from qa_corpus.quizzes import packing
from qa_corpus.quizzes.editions import draw_edition
from qa_corpus.records import KINDS
from qa_corpus.sources.quiz_files import quiz_of
from scraping import named_sources
from scraping.downloads import git_hash
from tests.loopback import Reply
from tests.quizzes import BOOK, quiz
from tests.support import snapshot

SHIPPED = packing.shipped_quizzes()
FILE = f"The Project Gutenberg eBook of The Bell\n\n[Illustration: It was Odo who rang bell 5.]\n\n{BOOK}\nAdverts\n"
STORY = [[FILE.index("CHAPTER 1"), FILE.index("Adverts")]]


@given(st.lists(st.text("ab ,é", max_size=9), min_size=4, max_size=4), st.integers(0, 24), st.integers(0, 24))
def test_a_packed_quiz_comes_back_as_it_was(values, first, last):
    find = "On day 3 Odo walked down"
    versions = [" ".join((find[:first] + value + find[max(first, last) :]).split()) for value in values]
    document = quiz(story=STORY, questions=[{"edits": [{"find": find, "versions": versions}], "quotes": ["bell 5."]}])
    assert packing.unpacked(packing.packed(document, FILE), FILE) == document


def test_a_packed_quiz_holds_none_of_the_authors_words():
    stored = json.dumps(
        [[each["edits"], each["quotes"]] for each in packing.packed(quiz(story=STORY), FILE)["questions"]]
    )
    assert "eating a plum" in stored and not re.search("walked|Mara|bell", stored)


def test_the_benchmark_builds_from_pinned_files_and_can_be_published_whole(cli, server, hub, monkeypatch):
    content = FILE.replace("\n", "\r\n").encode("cp1252")
    file = {"path": "o/r/c/1.txt", "git_hash": git_hash(content), "bytes": len(content), "encoding": "cp1252"}
    packed = packing.packed(quiz(story=STORY, file=file, gutenberg_id=1, model_written=True), FILE)
    monkeypatch.setattr(named_sources, "shipped_quizzes", lambda: [packed])
    monkeypatch.setenv("SPARKNOTES_QA_RAW_URL", server.url)
    server.pages["/o/r/c/1.txt"] = [Reply(content)]
    assert cli("build", "novels").status == cli("push", "sparknotes_qa", "ada/novels", "--public").status == 0
    [book] = datasets.load_dataset("ada/novels", split="test")
    assert book["text"].startswith("CHAPTER 1") and book["text"].endswith("bell 9.\n") and len(book["questions"]) == 8
    card = snapshot("sparknotes_qa")["README.md"].decode()
    assert all(each in card for each in ["license: cc-by-4.0", "texts are altered", packing.release()["canary"]])
    assert "tasks/sparknotes_qa_gutenberg.yaml" in hub.repos["dataset", "ada/novels"].files
    printed = cli("evaluate", "baseline:random", "--data", "ada/novels").out
    assert "test, edition 0:" in printed and "model-written." in printed and "demonstration" not in printed


def test_the_splits_are_by_author_and_every_quiz_is_nearly_whole():
    assert Counter(each["split"] for each in SHIPPED) == {"test": 32, "validation": 6, "train": 11}
    assert len({each["author"] for each in SHIPPED}) == len(SHIPPED)
    for each in SHIPPED:
        kinds = Counter(question["kind"] for question in each["questions"])
        assert kinds <= Counter(KINDS) and kinds.total() >= 28
        assert each["canary"] == packing.release()["canary"]


@pytest.mark.parametrize("packed", SHIPPED, ids=lambda each: each["gutenberg_id"])
def test_a_shipped_quiz_fits_its_book_and_no_other_hand_is_left_in_it(real_data, packed):
    text = named_sources.file_text(packed, real_data / "novels/books" / packed["file"]["path"].rpartition("/")[2])
    story, questions = packing.story_of(packed["story"], text), quiz_of(packing.unpacked(packed, text), "").questions
    edition, drawn = draw_edition(MarkedText(story), questions, [each.text for each in questions], 1)
    assert not re.search(r"gutenberg|transcriber|\[illustration|\[footnote", edition.text.lower())
    for each in drawn:
        found = {" ".join(edition.text[start:end].split()) for start, end in each.evidence}
        assert found == {each.edits[0].versions[each.label], *each.quotes}
