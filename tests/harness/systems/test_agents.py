import asyncio
import json
import random
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from datasets import load_dataset

from harness import Answer, run_evaluation
from harness.endpoints.tokens import text_tokens
from qa_corpus import InputError
from qa_corpus.support import connection
from tests.loopback import Reply, says
from tests.support import predictions, read_json

EXAMPLE = Path(__file__).parents[3] / "examples/search_agent.py"


@pytest.fixture(scope="module")
def quiz(sample_build):
    """The sample's one book whose questions have evidence."""
    [book] = [row for row in load_dataset(str(sample_build), "gutenberg", split="test") if "Ferry" in row["title"]]
    return book["text"], {each["id"]: each for each in book["questions"] if each["evidence"]}


@pytest.fixture
def run(sample_build):
    return lambda model, **flags: run_evaluation(model, data=sample_build, config="gutenberg", out="run", **flags)


def test_true_spans_have_all_the_evidence_and_random_ones_of_their_length_almost_none(run, quiz):
    (text, questions), draw = quiz, random.Random(0)

    def citing(place):
        spans = {name: [place(*span) for span in each["evidence"]] for name, each in questions.items()}
        return run(lambda asked: Answer(choice=0, evidence=spans.get(asked.id, [])), overwrite=True)["metrics"]

    true = citing(lambda start, end: (start, end))
    drawn = citing(lambda start, end: (at := draw.randrange(len(text) - end + start), at + end - start))
    assert true["evidence_recall"] == 1 and drawn["evidence_recall"] < 0.1
    assert 0 < true["words_cited"] < 100


def test_what_an_agent_reports_is_stored_and_marked(run):
    results = run(lambda _: Answer(choice=1, input_tokens=900, output_tokens=40, cost=0.002, trace=["looked"]))
    assert results["usage"]["self_reported"] and results["usage"]["input_tokens"] == 900
    assert {(row["prediction"], row["cost"], *row["trace"]) for row in predictions(results)} == {(1, 0.002, "looked")}


def test_offsets_outside_the_text_are_refused(run):
    with pytest.raises(InputError, match="outside the text"):
        run(lambda asked: Answer(choice=0, evidence=[(0, len(asked.context) + 1)]))


def test_none_is_no_answer(run):
    assert {row["prediction"] for row in predictions(run(lambda _: None))} == {-1}


@pytest.mark.parametrize("is_async", [False, True])
def test_questions_are_asked_together_and_never_across_books(long_books, is_async):
    books, together = [], threading.Barrier(2, timeout=20)

    class Agent:
        def prepare(self, book):
            books.append(book)

        def __call__(self, question):
            together.wait()
            assert question.context == books[-1]
            return 0

    class AsyncAgent(Agent):
        async def prepare(self, book):
            books.append(book)

        async def __call__(self, question):
            return await asyncio.to_thread(super().__call__, question)

    results = run_evaluation(AsyncAgent if is_async else Agent, data=long_books, concurrency=2)
    assert len(books) == len(set(books)) == results["works"] > 1


def test_a_closed_book_control_leaves_the_agent_no_book(run):
    class Agent:
        def prepare(self, book):
            self.book = book

        def __call__(self, question):
            assert self.book == question.context
            return 0

    assert "closed_book" in run(Agent, controls=["closed-book"], limit=3)["controls"]


def test_an_async_function_is_scored_inside_a_running_loop_as_in_a_notebook(run):
    async def answer(question):
        return 2

    async def notebook():
        return run(answer, limit=2)

    assert [row["prediction"] for row in predictions(asyncio.run(notebook()))] == [2, 2]


@pytest.mark.parametrize("error", [ValueError("no luck"), SystemExit("no luck")])
def test_an_async_functions_failure_shows_its_own_line(run, error):
    async def answer(question):
        raise error

    with pytest.raises(InputError, match=r"(?s)--on-error wrong.*raise error.*no luck"):
        run(answer)


def test_a_failed_call_is_tried_again(run):
    seen = []

    def flaky(question):
        seen.append(question.id)
        return 1 / (seen.count(question.id) - 1) and 0

    results = run(flaky, retries=1, limit=3)
    assert len(seen) == 6 and not results.get("failed")


@pytest.mark.parametrize("concurrency", [1, 3])
def test_failures_are_stored_counted_and_asked_again_on_resume(run, quiz, concurrency):
    broken, asked = set(list(quiz[1])[:2]), []

    def answer(question):
        asked.append(question.id)
        if question.id in broken:
            raise TimeoutError("the index is down")
        return 0

    first = run(answer, on_error="wrong", concurrency=concurrency)
    failed = {row["id"]: row for row in predictions(first) if "error" in row}
    assert first["failed"] == 2 and set(failed) == broken
    assert all(row["prediction"] == -1 and "the index is down" in row["error"] for row in failed.values())
    asked.clear(), broken.clear()
    assert not run(answer, resume=True).get("failed") and set(asked) == set(failed)


def test_a_stop_keeps_the_answers_that_were_under_way(run):
    asked, together = [], threading.Barrier(3, timeout=20)

    def answer(question):
        asked.append(question.id)
        if len(asked) <= 3 and together.wait() == 0:
            raise ValueError
        return 0

    with pytest.raises(InputError, match="failed on question"):
        run(answer, concurrency=3)
    assert len(asked) <= run(answer, resume=True)["n"] == len(asked) - 1


def test_a_failure_in_prepare_fails_that_books_questions(run):
    class Agent:
        def prepare(self, book):
            raise MemoryError

        def __call__(self, question):
            return 0

    with pytest.raises(InputError, match="failed in prepare"):
        run(Agent)
    assert run(Agent, on_error="wrong", limit=4)["failed"] == 4


def test_a_servers_failure_can_count_as_wrong_but_a_bad_key_always_stops(run, server, monkeypatch):
    monkeypatch.setattr(connection, "_FIRST_WAIT_SECONDS", 0.001)
    flags = {"endpoint": f"{server.url}/v1", "on_error": "wrong", "retries": 1, "limit": 2, "max_length": 300}
    server.pages["/v1/chat/completions"] = [Reply(status=500), Reply(status=500), says("A")]
    assert run("m", concurrency=1, **flags)["failed"] == 1
    server.pages["/v1/chat/completions"] = [Reply(status=401)]
    with pytest.raises(InputError, match="--api-key-env"):
        run("m", overwrite=True, **flags)


@pytest.mark.parametrize(
    ("model", "flags"),
    [
        ("baseline:random", {"concurrency": 4}),
        ("baseline:random", {"on_error": "wrong"}),
        (len, {"dtype": "bfloat16"}),
        (len, {"shots": 2}),
        (len, {"timeout": 5}),
        ("predictions:answers.csv", {"max_length": 100}),
        ("some/model", {"retries": 1}),
        ("m", {"batch_tokens": 100, "endpoint": "http://127.0.0.1:1/v1"}),
        ("reader:agent", {"questions_per_request": 5, "reader": "m", "endpoint": "http://127.0.0.1:1/v1"}),
    ],
)
def test_a_flag_that_has_no_effect_is_refused(run, model, flags):
    with pytest.raises(InputError, match=f"--{next(iter(flags)).replace('_', '-')} has no effect"):
        run(model, **flags)


def test_the_example_agent(run, server, monkeypatch):
    server.pages["/v1/chat/completions"] = [says("ferry\nANSWER: B", headers={"Content-Type": "application/json"})]
    for name, value in {"OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": "none", "AGENT_MODEL": "m"}.items():
        monkeypatch.setenv(name, value)
    results = run(f"{EXAMPLE}:SearchAgent", concurrency=4, controls=["closed-book"])
    assert (results["evidence_from"], results["usage"]["input_tokens"]) == ("cited", 200)
    assert {row["prediction"] for row in predictions(results)} == {1}
    assert len(EXAMPLE.read_text().splitlines()) < 60


def calls(name, arguments):
    call = {"id": "call-1", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    message = {"content": None, "tool_calls": [call]}
    return Reply(json.dumps({"choices": [{"message": message, "finish_reason": "tool_calls"}]}).encode())


@pytest.fixture
def agent(run, server):
    def ask(replies, **flags):
        server.pages["/v1/chat/completions"] = replies
        flags = {"reader": "m", "endpoint": f"{server.url}/v1", "limit": 1, "where": "work=The Winter Ferry"} | flags
        results = run("reader:agent", **flags)
        return results, [json.loads(body) for _, body in server.posted]

    return ask


def test_the_agent_searches_reads_and_is_credited_with_what_it_was_shown(agent, quiz):
    steps = [calls("search", {"query": "seasick inspector bucket"}), calls("read", {"first": "2", "last": 3})]
    results, sent = agent([*steps, says("ANSWER: C")])
    [row] = predictions(results)
    found, read = (each["content"] for each in sent[-1]["messages"] if each["role"] == "tool")
    assert "bucket" in found and read.startswith("[2] ") and "\n[3] " in read and "\n[4] " not in read
    assert (row["prediction"], row["requests"], [step["tool"] for step in row["trace"]]) == (2, 3, ["search", "read"])
    given = " ".join(" ".join(quiz[0][start:end] for start, end in row["context_spans"]).split())
    assert all(line.partition("] ")[2] in given for line in f"{found}\n{read}".splitlines())
    assert row["words_given"] == len(given.split()) < len(quiz[0].split()) / 4
    assert not results["usage"]["self_reported"]


@pytest.mark.parametrize("budget", [1500, 4000, 20000])
def test_an_agent_that_never_stops_is_stopped_within_its_budget(agent, budget):
    results, sent = agent([calls("read", {"first": 1, "last": 999})], max_length=budget)
    texts = [each["content"] for request in sent for each in request["messages"]]
    assert sum(map(text_tokens, texts)) < results["usage"]["input_tokens"] <= budget
    assert [request.get("tool_choice") for request in sent] == [None] * (len(sent) - 1) + ["none"]
    assert results["replies"]["unanswered"] == 1 and not results.get("max_length_unused")


@pytest.mark.parametrize(
    "call", [("grep", {}), ("search", {}), ("search", "ferry"), ("read", {"first": 0}), ("read", {"first": "one"})]
)
def test_a_faulty_call_is_explained_to_the_model(agent, call):
    results, sent = agent([calls(*call), says("ANSWER: A")])
    assert sent[1]["messages"][-1]["content"].startswith("Call search(query)")
    assert predictions(results)[0]["words_given"] == 0


def test_a_reply_that_is_neither_a_call_nor_an_answer_gets_one_more_try(agent):
    results, sent = agent([says('search {"query": "ferry"}')])
    assert len(sent) == 2 and "neither a tool call nor an answer" in sent[1]["messages"][-1]["content"]
    assert results["replies"]["unanswered"] == 1


def test_an_agent_with_no_book_gets_no_tools(agent):
    _, [request] = agent([says("ANSWER: A")], closed_book=True)
    assert "tools" not in request


def test_repeats_ask_the_same_questions_with_other_seeds_and_one_name(cli, sample_build):
    flags = ["--data", sample_build, "--limit", 20, "--out", "runs"]
    assert cli("sweep", "baseline:random", "--repeats", 3, "--name", "dice", *flags).status == 0
    runs = [read_json(path) | {"run_folder": path.parent} for path in Path("runs").glob("*/results.json")]
    assert len({run["rows_hash"] for run in runs}) == 1 and {run["name"] for run in runs} == {"dice"}
    assert len({tuple(row["prediction"] for row in predictions(run)) for run in runs}) == 3
    assert sum(line.startswith("| dice") for line in cli("table", "runs").out.splitlines()) == 1
    assert "MODEL=TEXT" in cli("sweep", "baseline:random", "baseline:longest", "--name", "dice", *flags).err


@pytest.mark.parametrize(("kind", "distinct"), [("encoder", 2), ("choice", 1)])
def test_each_repeat_draws_an_untrained_head_afresh(cli, tiny, sample_build, kind, distinct):
    cli("sweep", tiny(kind), "--repeats", 2, "--data", sample_build, "--limit", 1, "--out", "runs")
    runs = [{"run_folder": path.parent} for path in Path("runs").glob("*/results.json")]
    scores = [tuple(predictions(run)[0]["scores"]) for run in runs]
    assert len(scores) == 2 and len(set(scores)) == distinct


def test_a_finished_run_can_be_named(run):
    first = run("baseline:random")
    assert run("baseline:random", name="dice") == first | {"name": "dice"}


def test_neither_importing_the_harness_nor_a_dry_run_loads_torch(sample_build):
    code = f"""
import sys, harness
from qa_cli import main
for command in [["evaluate"], ["sweep", "--out", "runs"]]:
    try:
        main([*command, "m", "--data", {str(sample_build)!r}, "--endpoint", "http://127.0.0.1:1/v1", "--dry-run"])
    except SystemExit as stop:
        assert not stop.code
assert "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr.count("Traceback") == 0
