"""The page on the benchmark agrees with the tables that ship with it."""

import re
from collections import Counter
from pathlib import Path

from harness.publishing.fingerprints import shipped_fingerprints
from qa_corpus.curation import classics_errata
from qa_corpus.ids import work_id
from qa_corpus.sources.classics import pinned_editions, section_names

PAGE = (Path(__file__).parents[1] / "docs/classics.md").read_text(encoding="utf-8")


def table_under(heading):
    table = re.search(r"^\|.*?\n\n", PAGE.split(f"# {heading}\n")[1], re.S | re.M)[0]
    return [line.strip("| ").split(" | ") for line in table.strip().splitlines()[2:]]


def number(cell):
    return int(cell.replace(",", ""))


def test_the_works_are_the_pinned_editions_in_their_splits():
    splits = {
        row.id: split for split, rows in shipped_fingerprints("classics").configs["gutenberg"].items() for row in rows
    }
    shipped = [(e.title, e.author, e.form, splits[work_id(e.title, e.author)]) for e in pinned_editions()]
    listed = [(title, author, form, split) for title, author, form, _, split, _ in table_under("The works")]
    assert sorted(listed) == sorted(shipped)


def test_the_counts_of_questions_add_up():
    works = table_under("The works")
    counts = {name: (number(total), number(test)) for name, _, total, test in table_under("What a model reads")}
    in_test = sum(number(row[-1]) for row in works if row[-2] == "test")
    assert counts["`gutenberg`"] == (sum(number(row[-1]) for row in works), in_test)
    assert counts["`gutenberg_chapters`"][0] == len(section_names())
    assert counts["`gutenberg`"][0] == sum(number(row[-1]) for row in table_under("What the questions are about"))


def test_the_errata_are_counted_by_kind_and_split():
    test_works = {row[0] for row in table_under("The works") if row[-2] == "test"}
    shipped = Counter((each.kind, each.title in test_works) for each in classics_errata().values())
    kinds = ["wrong key", "no single answer", "not in this edition"]
    listed = [(number(in_test), number(others)) for _, in_test, others, _ in table_under("Errata")]
    assert listed == [(shipped[kind, True], shipped[kind, False]) for kind in kinds]
