import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import run_evaluation
from harness.context.around_section import widened
from harness.evaluation.rescoring import rescore_run
from harness.publishing.report.questions import texts_of_run
from harness.runs.folder import read_run
from harness.tasks.rows import open_rows
from qa_corpus import InputError
from tests.long_books import BOOKS
from tests.loopback import says
from tests.support import predictions

ROWS = {question["id"]: question | {"book": book["text"]} for book in BOOKS for question in book["questions"]}
FITTING = [key for key in ROWS if "long" not in key and "unknown" not in key]


def chapters(key):
    return ROWS[key]["book"][ROWS[key]["section_start"] : ROWS[key]["section_end"]]


def part_read(row):
    [(start, end)] = row["context_spans"]
    return ROWS[row["id"]]["book"][start:end]


@pytest.fixture
def around(long_books):
    return lambda model, **settings: run_evaluation(model, data=long_books, overflow="around-section", **settings)


def test_a_function_reads_the_chapters_and_as_much_around_them_as_fits(around):
    seen = {}
    results = around(lambda question: seen.update({question.id: question.context}) or 0, max_length=300, controls=True)
    rows = predictions(results)
    assert [row["id"] for row in rows] == FITTING
    for row in rows:
        context = seen[row["id"]]
        assert chapters(row["id"]) in context == part_read(row) == seen[f"{row['id']} (reordered)"]
        assert context == seen[row["id"][:-1] + "0"]
        assert 820 < len(context) < 900
        assert not seen[f"{row['id']} (closed_book)"]
    assert [row["evidence_place"] for row in rows[:6:2]] == [0.05, 0.55, 0.95]
    assert (results["left_out"], results["truncated"]) == ({"chapters_unknown": 4, "chapters_too_long": 4}, 12)
    assert "4 of 20 questions are left out, because their chapters are past 300 tokens." in results["notes"]
    rows = open_rows(results["data"], results["config"], results["split"])
    assert list(texts_of_run(read_run(results["run_folder"]), lambda _: rows).asked) == FITTING


def test_the_shortest_length_decides_the_questions_and_a_limit_draws_from_them(around):
    runs = [
        around("baseline:overlap", max_length=length, shortest_length=300, limit=9, closed_book=closed)
        for length, closed in [(300, False), (5000, False), (5000, True)]
    ]
    assert len({run["questions_hash"] for run in runs}) == 1
    assert [(run["n"], run["truncated"]) for run in runs] == [(9, 9), (9, 0), (9, 0)]
    assert runs[0]["metrics"]["accuracy"] == 1
    assert around("baseline:overlap", max_length=5000)["n"] == 16


def test_a_hub_model_is_fitted_by_its_own_tokenizer_and_added_controls_keep_the_spans(around, tiny):
    from transformers import AutoTokenizer

    count = AutoTokenizer.from_pretrained(tiny("t5")).tokenize
    first = predictions(around(tiny("t5"), max_length=400, limit=2, out="run"))
    assert all(chapters(row["id"]) in part_read(row) and 300 < len(count(part_read(row))) < 400 for row in first)
    later = predictions(around(tiny("t5"), max_length=400, limit=2, out="run", controls=["reordered"]))
    assert [row["context_spans"] for row in later] == [row["context_spans"] for row in first]


@pytest.mark.parametrize(("size", "requests"), [(1, 12), (2, 6)])
def test_an_endpoint_gets_one_context_for_a_section(around, server, size, requests):
    server.pages["/v1/chat/completions"] = [says("Answer: A" if size == 1 else "1. A\n2. A")]
    settings = {"endpoint": f"{server.url}/v1", "max_length": 400, "questions_per_request": size}
    counted = around("m", dry_run=True, **settings)
    assert (counted["requests"], counted["truncated"], server.posted) == (requests, requests, [])
    results = around("m", **settings)
    prompts = [json.loads(body)["messages"][0]["content"] for _, body in server.posted]
    assert (len(prompts), max(map(len, prompts)) <= 1200) == (requests, True)
    rows = predictions(results)
    assert all(sum(part_read(row).strip() in prompt for prompt in prompts) == 2 // size for row in rows)
    assert predictions(rescore_run(results["run_folder"])) == rows


def test_what_cannot_be_read_around_a_section_is_refused(around, sample_build):
    with pytest.raises(InputError, match="16 are past 20 tokens, and those of 4 are unknown"):
        around("baseline:overlap", max_length=20)
    with pytest.raises(InputError, match="above --max-length"):
        around("baseline:overlap", max_length=300, shortest_length=400)
    with pytest.raises(InputError, match="--config gutenberg"):
        run_evaluation("baseline:overlap", data=sample_build, overflow="around-section", max_length=300)


@pytest.mark.parametrize("overflow", ["retrieve", "truncate"])
def test_other_policies_record_what_was_read(long_books, overflow):
    seen = {}
    record = lambda question: seen.update({question.id: question.context}) or 0  # noqa: E731
    for row in predictions(run_evaluation(record, data=long_books, overflow=overflow, max_length=300, limit=4)):
        words = [word for start, end in row["context_spans"] for word in ROWS[row["id"]]["book"][start:end].split()]
        assert words == seen[row["id"]].replace("[...]", "").split() != []


@given(st.text("ab \n", min_size=1, max_size=60), st.data())
def test_a_wider_span_holds_a_narrower_one_and_keeps_to_its_allowance(book, data):
    first = data.draw(st.integers(0, len(book) - 1))
    last, extra = data.draw(st.integers(first + 1, len(book))), data.draw(st.integers(0, 70))
    (start, end), wider = widened(book, (first, last), extra), widened(book, (first, last), extra + 1)
    assert 0 <= wider[0] <= start <= first < last <= end <= wider[1] <= len(book)
    assert end - start <= last - first + extra
    assert extra < len(book) or (start, end) == (0, len(book))
