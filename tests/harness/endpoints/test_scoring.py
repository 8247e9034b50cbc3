import json
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import outputs, run_evaluation
from harness.endpoints.chat import ChatClient
from harness.scorers.replies import named_option
from qa_corpus.support import connection
from tests.loopback import Reply, says
from tests.support import predictions, read_json, snapshot

PATH = "/v1/chat/completions"
KEY = "sk-invented-4711"
OPTIONS = ["A cat", "Mr. D. leaves", "Gold", "An oar"]


@pytest.fixture
def run(cli, server, sample_build, monkeypatch):
    monkeypatch.setattr(connection, "_FIRST_WAIT_SECONDS", 0.001)
    monkeypatch.setenv("SERVERS_KEY", KEY)

    def evaluate(replies, *flags):
        server.pages[PATH] = replies
        served = [f"--endpoint={server.url}/v1", "--api-key-env=SERVERS_KEY"]
        return cli("evaluate", "m", *served, f"--data={sample_build}", "--out=run", *flags)

    return evaluate


@pytest.mark.parametrize(
    ("reply", "named"),
    [
        *((text, 1) for text in ["B", " b.", "(B)", "**B**", "B. Mr. D. leaves", "Mr. D. leaves", "Option B is right"]),
        *((text, 2) for text in ["The answer is C.", "Answer:\n\nC", "gold", "A storm came, so C", "Not A, but C"]),
        ("<think>A or B? D.</think>\nC", 2),
        ("A is wrong and B is too. The answer is D", 3),
        ("D\nA is tempting.", 3),
        ("A cat", 0),
        *((text, None) for text in ["", "A or B", "E", "I cannot say.", "A storm came.", "<think>Maybe B", "Not B"]),
    ],
)
def test_a_reply_names_one_option_or_none(reply, named):
    assert named_option(reply, OPTIONS) == named


@given(st.text(), st.lists(st.text(), min_size=2, max_size=5))
def test_any_reply_gives_an_option_or_none(reply, options):
    assert named_option(reply, options) in [None, *range(len(options))]


def test_a_run_counts_tokens_and_never_guesses_or_stores_the_key(run, server):
    outcome = run([says(None), says("No idea."), says("B")], "--limit=6", "--concurrency=1")
    assert "2 of 6 replies named no option" in outcome.out and "600 prompt tokens" in outcome.out
    assert sorted(each["prediction"] for each in predictions({"run_folder": "run"})) == [-1, -1, 1, 1, 1, 1]
    assert server.posted[0][0]["Authorization"] == f"Bearer {KEY}"
    assert not any(KEY.encode() in content for content in snapshot("run").values())


def test_open_questions_are_answered_in_words(run, server, open_build):
    replies = [says("<think>The attic?</think>\nThe shed\nIt says so."), says("Unanswerable.")]
    assert run(replies, f"--data={open_build}", "--limit=2", "--concurrency=1").status == 0
    assert sorted(each["prediction"] for each in predictions({"run_folder": "run"})) == ["", "The shed"]
    assert len(server.posted) == 2


def test_passing_failures_are_tried_again_and_retry_after_is_honoured(run, monkeypatch):
    waits, real_wait = [], threading.Event.wait
    monkeypatch.setattr(threading.Event, "wait", lambda self, s=None: real_wait(self, s and (waits.append(s) or 0)))
    failures = [Reply(status=500), Reply(b"<html>"), Reply(b'{"choices": []}'), says("A", delay=1.5)]
    outcome = run([*failures, Reply(status=429, headers={"Retry-After": 90}), says("B")], "--limit=1", "--timeout=1")
    assert (outcome.status, predictions({"run_folder": "run"})[0]["prediction"]) == (0, 1)
    assert any(80 < seconds <= 90 for seconds in waits)


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (Reply(f"Bad key {KEY}".encode(), 401), "--api-key-env"),
        (Reply(status=500), "failed 6 times"),
        (Reply(status=429, headers={"Retry-After": 7200}), "wait of 7,200 s"),
        (Reply(status=307, headers={"Location": "/elsewhere"}), "base address"),
    ],
)
def test_a_lasting_failure_stops_the_run_and_it_resumes(run, server, failure, message):
    stopped = run([says("A"), says("A"), failure], "--limit=5", "--concurrency=1")
    assert stopped.status == 1 and message in stopped.err and KEY not in stopped.err
    server.asked.clear()
    assert run([says("B")], "--limit=5", "--resume").status == 0
    assert server.asked == [PATH] * 3


def test_overwrite_asks_again_because_the_weights_may_have_changed(run):
    for letter, index in [("A", 0), ("B", 1)]:
        run([says(letter)], "--limit=2", "--controls", "--overwrite")
        assert {each["prediction"] for each in predictions({"run_folder": "run"})} == {index}


def test_concurrency_is_bounded_and_a_contexts_first_question_goes_alone(sample_build, monkeypatch):
    active, answered, most, lock = [], set(), [], threading.Lock()

    def ask(_, message):
        context = message[-1]["content"].partition("\n\nQuestion:")[0]
        with lock:
            assert context in answered or context not in active
            active.append(context)
            most.append(len(active))
        threading.Event().wait(0.02)
        with lock:
            active.remove(context)
            answered.add(context)
        return outputs.Reply(text="A", model="m")

    monkeypatch.setattr(ChatClient, "ask", ask)
    run_evaluation("m", data=sample_build, endpoint="http://127.0.0.1/v1", concurrency=3)
    assert 1 < max(most) <= 3


def test_request_fields_are_added_or_removed_and_long_inputs_keep_their_options(run, server):
    run([says("A")], "--limit=1", "--max-length=200", '--request={"max_tokens": null, "max_completion_tokens": 900}')
    body = json.loads(server.posted[0][1])
    assert "max_tokens" not in body and body["max_completion_tokens"] == 900
    assert len(message := body["messages"][0]["content"]) <= 600 and "\nD. " in message
    assert read_json("run/results.json")["truncated"] == 1


@pytest.mark.parametrize("flag", ["--endpoint=http://me:secret@127.0.0.1/v1", "--endpoint=127.0.0.1", "--request=[]"])
def test_bad_settings_are_refused_before_anything_is_sent_or_stored(run, server, flag):
    outcome = run([says("A")], flag)
    assert outcome.status in {1, 2} and flag.partition("=")[0] in outcome.err and "secret" not in outcome.err
    assert not server.asked and not Path("run").exists()
