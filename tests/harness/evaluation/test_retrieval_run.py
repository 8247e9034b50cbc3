"""A retriever alone, as a run."""

import json
import random
from pathlib import Path

import pytest
from datasets import Dataset

from harness import run_retrieval
from qa_corpus import InputError

KINDS = ["detail", "plot"]


def book(work):
    """Of 1,000 sentences of 5 words. A question names the sentence that is its evidence."""
    sentences = [f"Here stands {work}{number:03} all alone." for number in range(1000)]
    text, questions = " ".join(sentences), []
    for number in range(50, 1000, 100):
        start = text.index(sentences[number])
        asked = {"id": f"{work}-{number}", "question": f"Where is {work}{number:03}", "options": ["Here", "There"]}
        marked = {"kind": KINDS[number > 500], "edition": 0, "evidence": [[start, start + len(sentences[number])]]}
        questions.append(asked | marked | {"label": 0, "decoys": []})
    return {"id": work, "work_id": work, "title": work, "author": work, "text": text, "questions": questions}


BOOKS = Dataset.from_list([book(work) for work in ["ash", "elm", "oak"]])


class TrueSpans:
    """Gives `padding` words from the book's start before the evidence."""

    def __init__(self, padding=0):
        self.padding, self.queries = padding, []

    def search(self, book, query):
        self.queries.append(query)
        start = book.index(f"Here stands {query.split()[2]}")
        return [(0, len(" ".join(book.split()[: self.padding]))), (start, book.index(".", start) + 1)]


class RandomSpans:
    def search(self, book, query):
        start = random.Random(query).randrange(len(book) - 29)
        return [(start, start + 29)]


def recalls(results):
    return {int(budget): each["evidence_recall"] for budget, each in results["metrics"]["by_budget"].items()}


def test_recall_is_1_for_the_true_spans_and_near_0_for_random_ones_of_their_length():
    true, drawn = (run_retrieval(each, data=BOOKS, budget=5) for each in (TrueSpans, RandomSpans))
    assert (true["metrics"]["evidence_recall"], true["metrics"]["words_cited"]) == (1, 5)
    assert drawn["metrics"]["evidence_recall"] < 0.05 and drawn["metrics"]["chance"] == pytest.approx(0.001)
    assert not Path("runs").exists()


def test_each_budget_and_kind_has_its_recall():
    results = run_retrieval(TrueSpans(padding=100), data=BOOKS, budget=[200, 50])
    assert recalls(results) == {50: 0, 200: 1} and results["metrics"]["evidence_recall"] == 1
    assert {kind: part["n"] for kind, part in results["breakdown"]["kind"].items()} == dict.fromkeys(KINDS, 15)
    assert results["breakdown"]["kind"]["plot"]["by_budget"]["50"]["evidence_recall_interval"][0] == 0


def test_citing_the_whole_book_earns_only_the_budget():
    class Everything:
        def search(self, book, query):
            return [(0, len(book))]

    assert recalls(run_retrieval(Everything, data=BOOKS, budget=[500, 5000])) == {500: pytest.approx(0.1), 5000: 1}


@pytest.mark.parametrize(("query", "has_options"), [("all-options", True), ("question", False)])
def test_the_run_says_whether_the_query_held_the_options(query, has_options):
    results = run_retrieval(retriever := TrueSpans(), data=BOOKS, query=query)
    assert results["search"]["query_has_options"] == ("There" in retriever.queries[0]) == has_options
    assert ("question alone" not in results["notes"][0]) == has_options


def test_runs_are_compared_and_tabled_at_every_budget(cli):
    run_retrieval(TrueSpans(padding=100), data=BOOKS, budget=[50, 200], out="runs/late", name="late")
    for query in ["all-options", "question"]:
        run_retrieval("bm25", data=BOOKS, budget=[50, 200], query=query, out=f"runs/{query}")
    compared = json.loads(cli("compare", "runs/question", "runs/late", "--json").out)
    assert {name: each["difference"] for name, each in compared["breakdown"]["budget"].items()} == {
        "50 words": 1,
        "200 words": 0,
    }
    assert "The first retriever's query lacked the options." in compared["notes"]
    table = cli("table", "runs", "--by", "kind").out
    assert all(each in table for each in ["bm25 (query question)", "late", "within 50 words", "within 200 words"])

    run_retrieval("bm25", data=BOOKS, budget=50, out="short")
    assert "same --budget" in cli("compare", "short", "runs/late").err
    for command in [["report", "short", "--out", "page.html"], ["submit", "short"]]:
        assert "retriever alone" in cli(*command).err


def test_only_a_run_that_is_provably_the_same_is_kept_unasked():
    first = run_retrieval("bm25", data=BOOKS, out="run")
    assert run_retrieval("bm25", data=BOOKS, out="run")["scoring_seconds"] == first["scoring_seconds"]
    with pytest.raises(InputError, match="--overwrite"):
        run_retrieval(TrueSpans, data=BOOKS, out="run")
    run_retrieval(TrueSpans, data=BOOKS, out="run", overwrite=True)
    with pytest.raises(InputError, match="--overwrite"):
        run_retrieval(TrueSpans, data=BOOKS, out="run")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"budget": 0}, "above 0"), ({"budget": []}, "from 1 to"), ({"chunk_words": 9}, "cuts the book itself")],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        run_retrieval(TrueSpans, data=BOOKS, **settings)


def test_the_command_takes_a_file_and_several_budgets(cli, sample_build):
    Path("mine.py").write_text("class Opening:\n    def search(self, book, query):\n        return [(0, len(book))]\n")
    flags = ["--data", sample_build, "--split", "all", "--budget", "20", "100000"]
    printed = cli("retrieval", "--retriever", "mine.py:Opening", *flags, "--out", "run").out
    assert "100,000 words" in printed and "evidence is not marked" in printed
    assert recalls(json.loads(Path("run/results.json").read_text())) == {20: 0, 100_000: 1}
    assert json.loads(cli("retrieval", *flags, "--json").out)["model"] == "proximity"
