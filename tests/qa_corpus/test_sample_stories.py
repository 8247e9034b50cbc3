"""The sample's whole stories, as the default build presents them."""

import shutil
from collections import Counter

import datasets
import pytest

from scraping import named_sources

SPLITS = {
    "The Winter Ferry": "test",
    "The Orchard on Deck Nine": "test",
    "The Bell at Nether Sowden": "validation",
    "The Salt Road Letters": "train",
}


@pytest.fixture
def rows(sample_build):
    def of(config):
        splits = datasets.load_dataset(str(sample_build), config)
        return [row | {"split": split} for split, found in splits.items() for row in found]

    return of


def test_each_story_is_a_whole_book_in_its_split(rows):
    books = rows("gutenberg")
    assert {book["title"]: book["split"] for book in books} == SPLITS
    for book in books:
        assert (book["form"], book["gutenberg_id"]) == ("story", None)
        assert len(book["text"].split()) >= 6000
        headings = [line for line in book["text"].splitlines() if line.startswith("Chapter ")]
        assert [chapter["heading"] for chapter in book["chapters"]] == headings
        assert len(headings) >= 5


def test_every_section_is_aligned_with_the_chapters_that_it_names(rows):
    found = rows("gutenberg_chapters")
    assert Counter(row["title"] for row in found if row["kind"]) == {"The Winter Ferry": 8}
    of_guides = [row for row in found if not row["kind"]]
    assert Counter(row["title"] for row in of_guides) == dict.fromkeys(SPLITS, 18)
    for row in of_guides:
        first, last = map(int, row["section"].removeprefix("Chapters ").split("-"))
        expected = [f"Chapter {number}" for number in range(first, last + 1)]
        assert [heading.split(".")[0] for heading in row["context_chapters"]] == expected


def test_every_who_question_finds_its_answer_in_the_cast(rows):
    asked = [row for row in rows("gutenberg_passages") if row["question"].startswith("Who ") and not row["kind"]]
    ranked = {row["id"]: row["aliases"][row["label"]] for row in rows("gutenberg_who")}
    assert all(row["options"][row["label"]] in ranked[row["id"]] for row in asked)
    assert all(sum(row["title"] == title for row in asked) >= 4 for title in SPLITS)


def test_the_keys_are_spread_over_the_four_places(rows):
    assert Counter(row["label"] for row in rows("gutenberg_passages")) == dict.fromkeys(range(4), 20)


def test_the_samples_hash_covers_the_stories(monkeypatch, tmp_path):
    before = named_sources.read_sample(with_books=True)[0].info.sha256
    monkeypatch.setattr(
        named_sources, "SAMPLE_FOLDER", shutil.copytree(named_sources.SAMPLE_FOLDER, tmp_path / "sample")
    )
    assert named_sources.read_sample(with_books=True)[0].info.sha256 == before
    with (named_sources.SAMPLE_FOLDER / "the-winter-ferry.txt").open("a") as story:
        story.write("The end.")
    assert named_sources.read_sample(with_books=True)[0].info.sha256 != before
