"""The pages on the two benchmarks agree with the data that ships."""

import json
import re
from collections import Counter
from pathlib import Path

from harness.publishing.fingerprints import shipped_fingerprints
from qa_corpus.curation import classics_errata
from qa_corpus.ids import work_id
from qa_corpus.sources.classics import pinned_editions, section_names

ROOT = Path(__file__).parents[1]
NOVELS, CLASSICS = ((ROOT / f"docs/{name}.md").read_text(encoding="utf-8") for name in ["novels", "classics"])


def table(page, first_heading):
    """The rows of the table whose first column has this heading."""
    [found] = re.findall(rf"^\| {first_heading} \|.*?\n\n", page, re.S | re.M)
    return [line.strip("| ").replace("`", "").split(" | ") for line in found.strip().splitlines()[2:]]


def number(cell):
    return int(cell.replace(",", ""))


def classics_test_titles():
    in_test = {row.id for row in shipped_fingerprints("classics").configs["gutenberg"]["test"]}
    return {each.title for each in pinned_editions() if work_id(each.title, each.author) in in_test}


def test_the_splits_and_kinds_of_novels():
    quizzes = [json.loads(path.read_bytes()) for path in ROOT.glob("qa_corpus/novels/quizzes/*.json")]
    works = Counter(quiz["split"] for quiz in quizzes)
    questions = Counter(quiz["split"] for quiz in quizzes for _ in quiz["questions"])
    assert {split: (number(own), number(asked)) for split, own, asked in table(NOVELS, "split")} == {
        split: (works[split], questions[split]) for split in works
    }
    kinds = {kind: number(count) for kind, count, _ in table(NOVELS, "`kind`")}
    assert all(Counter(each["kind"] for each in quiz["questions"]) == kinds for quiz in quizzes)


def test_the_test_works_of_classics():
    listed = re.search(r"The test works are (.*?)\n\n", CLASSICS, re.S)[1].replace("\n", " ")
    assert set(re.findall(r"\*(.*?)\*", listed)) == classics_test_titles()


def test_the_counts_of_questions_in_classics_add_up():
    counts = {name: number(total) for name, _, total, _ in table(CLASSICS, "configuration")}
    assert counts["gutenberg_chapters"] == len(section_names())
    assert counts["gutenberg"] == sum(number(row[-1]) for row in table(CLASSICS, "`about`"))


def test_the_errata_are_counted_by_kind_and_split():
    test_titles = classics_test_titles()
    shipped = Counter((each.kind, each.title in test_titles) for each in classics_errata().values())
    kinds = ["wrong key", "no single answer", "not in this edition"]
    listed = [(number(in_test), number(others)) for _, in_test, others, _ in table(CLASSICS, "erratum")]
    assert listed == [(shipped[kind, True], shipped[kind, False]) for kind in kinds]
