import json
import shutil
from itertools import chain, repeat
from pathlib import Path

import pytest

from harness import run_evaluation
from harness.endpoints.chat import ChatClient
from harness.outputs import Reply
from harness.runs import folder
from harness.runs.folder import read_run, write_run
from harness.scorers import replies
from harness.tasks.controls import stored_scores
from harness.tasks.predictions import StoredReply
from tests.loopback import says
from tests.support import predictions, read_json, snapshot


@pytest.fixture
def evaluate(server, sample_build):
    def run(sent, **settings):
        server.pages["/v1/chat/completions"] = list(sent)
        usual = {"data": sample_build, "limit": 4, "out": "run", "concurrency": 1, "allow_truncation": True}
        return run_evaluation("m", endpoint=f"{server.url}/v1", **usual | settings)

    return run


@pytest.fixture
def misread(evaluate, monkeypatch):
    """A run whose reader understood nothing."""

    def run(sent, **settings):
        with monkeypatch.context() as patch:
            patch.setattr(replies, "without_thinking", lambda _: "")
            return evaluate(sent, **settings)

    return run


@pytest.fixture
def given_replies(evaluate, monkeypatch):
    """The last one repeats."""

    def run(*sent, **settings):
        waiting = chain(sent, repeat(sent[-1]))
        monkeypatch.setattr(ChatClient, "ask", lambda *_, **__: Reply(**next(waiting)))
        return evaluate([], **settings)

    return run


REFUSED = {"text": "", "refused": True}
THOUGHTFUL = {"text": "<think>A?</think>B", "finish_reason": "stop", "cached_tokens": 5, "reasoning_tokens": 7}


def test_each_reply_is_stored_and_each_cause_is_counted(given_replies):
    results = given_replies(THOUGHTFUL, {"text": "A", "finish_reason": "length"}, REFUSED, {"text": "Hm"})
    assert (results["replies"]["cached_tokens"], results["replies"]["reasoning_tokens"]) == (5, 7)
    assert [results["replies"][name] for name in ["unanswered", "refused", "cut_off", "no_option"]] == [3, 1, 1, 1]
    by_cause = {each.get("cause"): each for each in predictions(results)}
    assert by_cause.keys() == {None, "refused", "cut off", "no option"}
    assert [by_cause[None][name] for name in ["prediction", "reasoning", "finish_reason"]] == [1, "A?", "stop"]
    assert all(any(words in note for note in results["notes"]) for words in ["refused", "cut off", "no option"])


def test_a_refusal_is_wrong_even_where_the_text_has_no_answer(given_replies, open_build):
    results = given_replies({"text": "Zebras"}, {"text": "Zebras"}, REFUSED, data=open_build, limit=None)
    assert results["replies"]["refused"] == results["n"] - 2
    assert results["metrics"]["f1"] == results["metrics"]["unanswerable_accuracy"] == 0


def test_the_note_on_truncation_says_when_it_was_the_server(given_replies):
    results = given_replies({"text": "B", "server_truncated": True})
    notes = " ".join(results["notes"])
    assert results["truncated"] == 4 and "server dropped part of 4 of 4" in notes and "--overflow" not in notes


def test_a_prediction_gives_back_its_replies_and_its_controls_choices(evaluate):
    evaluate([says("ANSWER: C")], controls=True)
    scored = stored_scores(read_run("run").predictions[0], seed=0)
    assert [(each.scores, each.reply.text) for each in scored.values()] == [([0, 0, 1, 0], "ANSWER: C")] * 4


@pytest.mark.parametrize("kind", ["choice", "entailment", "text"])
def test_rescoring_gives_what_a_new_run_would(cli, evaluate, misread, server, open_build, kind):
    settings = {"choice": {"controls": True}, "entailment": {"config": "rte"}, "text": {"data": open_build}}[kind]
    wanted = evaluate([says("<think>B</think>ANSWER: A")], out="wanted", **settings)
    misread([says("<think>B</think>ANSWER: A")], **settings)
    server.asked.clear()
    assert "4 of 4 predictions changed" in cli("rescore", "run").out and not server.asked
    assert predictions({"run_folder": "run"}) == predictions(wanted)
    again = json.loads(cli("rescore", "run", "--json").out)
    assert again.pop("changed") == 0
    assert again | {"scoring_seconds": 0} == wanted | {"scoring_seconds": 0, "run_folder": "run"}


def test_a_run_of_the_first_release_is_rescored_into_another_folder(cli, misread):
    misread([says("Option C is out.\n\\boxed{B}")], controls=["reordered"])
    run = read_run("run")
    newer = {*StoredReply.model_fields, "control_replies"} - {"reply"}
    bare = [type(each)(**each.model_dump(exclude_unset=True, exclude=newer)) for each in run.predictions]
    run.results.replies = {"n": 8, "unanswered": 4, "models": ["m"], "prompt_tokens": 800, "completion_tokens": 16}
    write_run(run.folder, run.results, bare)
    before = snapshot("run")
    assert "no finish reasons" in cli("rescore", "run", "--out=new").out and snapshot("run") == before
    assert [(each.prediction, each.controls) for each in read_run("new").predictions] == [(1, {"reordered": -1})] * 4


@pytest.mark.parametrize("failing", ["write_json", "write_atomically", "replace"])
def test_a_failed_write_leaves_a_whole_run(cli, misread, monkeypatch, failing):
    misread([says("B")])
    rename = Path.replace

    def fail(path, *rest):
        if failing == "replace" and Path(rest[0]).name != "results.json":
            return rename(path, *rest)
        raise OSError("No space left")

    with monkeypatch.context() as patch:
        patch.setattr(Path if failing == "replace" else folder, failing, fail)
        assert cli("rescore", "run").status == 1
    assert [each.reply for each in read_run("run").predictions] == ["B"] * 4
    assert cli("rescore", "run").status == 0 and read_json("run/results.json")["replies"]["unanswered"] == 0


def test_what_cannot_be_rescored_is_refused_and_nothing_is_lost(cli, evaluate, sample_build, open_build):
    evaluate([says("B")], data=shutil.copytree(sample_build, "data"))
    evaluate([says("C")], out="other")
    run_evaluation("baseline:overlap", data=sample_build, limit=2, out="plain")
    Path("data").rename("moved")
    before = [snapshot(name) for name in ["run", "other"]]
    for arguments, message in [
        (["plain"], "holds no replies"),
        (["run"], "Give --data"),
        (["run", f"--data={open_build}"], "Give --data"),
        (["run", "--data=moved", "--out=other"], "holds another run"),
    ]:
        outcome = cli("rescore", *arguments)
        assert outcome.status == 1 and message in outcome.err
    assert [snapshot(name) for name in ["run", "other"]] == before
    assert cli("rescore", "run", "--data=moved").status == 0
