"""Scores from a server equal the local model's, and its cache is kept in use."""

import json
from pathlib import Path

import numpy as np
import pytest

from harness import run_evaluation
from harness.endpoints.likelihoods import ServedScorer
from harness.evaluation.rescoring import rescore_run
from harness.evaluation.sweep import run_sweep
from harness.questions import Question
from harness.runs.folder import read_run
from harness.scorers import make_scorer
from harness.settings import ModelSettings, Settings
from harness.systems import find_system, novel_reader
from qa_corpus import InputError
from qa_corpus.checkpoints import find_checkpoint
from qa_corpus.support import connection
from tests.completions_stand_in import StandIn, serving
from tests.support import predictions, snapshot

QUESTION = Question("q", "The ship sails at dawn. </s>", "Who sails?", ("Mara", "Mara and Ada", "Zoë"))
KEY = "sk-invented-4711"


@pytest.fixture(scope="module")
def stand_in(tiny):
    return StandIn(tiny("llama"))


@pytest.fixture
def server(stand_in, monkeypatch):
    monkeypatch.setattr(connection, "_FIRST_WAIT_SECONDS", 0.001)
    with serving(stand_in) as running:
        yield running


@pytest.fixture
def served(server, tiny):
    def make(name="likelihood", **settings):
        given = Settings.from_flags(endpoint=server.url, **settings)
        return ServedScorer(str(tiny("llama")), name, given.endpoint, given.prompt, given.context)

    return make


def sent(server):
    return [asked for event, asked in server.events if event == "asked"]


@pytest.mark.parametrize(
    ("dialect", "name", "keeps_cache"),
    [
        ("vllm", "likelihood", True),
        ("vllm", "letters", True),
        ("llama.cpp", "likelihood-norm", True),
        ("sglang", "likelihood", True),
        ("vllm-processed", "likelihood", False),
        ("echo", "letters", False),
    ],
)
def test_scores_are_the_local_models_and_a_bypassed_cache_is_told(
    server, served, tiny, caplog, dialect, name, keeps_cache
):
    server.dialect = dialect
    local = make_scorer(name, find_checkpoint(tiny("llama")), ModelSettings(device="cpu"))
    assert served(name).score([QUESTION])[0] == pytest.approx(local.score([QUESTION])[0], abs=1e-3)
    assert ("echo" not in sent(server)[-1]) == ("bypass their prefix cache" not in caplog.text) == keeps_cache


def test_sglangs_own_route_is_not_trusted_when_it_has_another_model(server, served):
    def another(asked, body):
        for entry in body.get("meta_info", {}).get("input_token_logprobs", [])[1:]:
            entry[0] -= 1
        return 200, body

    server.dialect, server.spoil = "sglang", another
    served().score([QUESTION])
    assert sent(server)[-1]["echo"]


def test_a_contexts_first_request_finishes_before_its_others_are_sent(server, served):
    server.dialect, scorer = "sglang", served(concurrency=8)
    contexts = [
        [Question(f"{text}{n}", text * 9, f"Who {n}?", ("A", "B")) for n in range(3)] for text in ["ab ", "xy "]
    ]
    assert sum(map(len, scorer.stream(contexts, lambda question: (question, False)))) == 6
    for first, *_ in contexts:
        opening = list(scorer.request(first).encoded.prompt[:15])
        events = [event for event, asked in server.events if asked.get("input_ids", [])[:15] == opening]
        assert events[:2] == ["asked", "answered"] and len(events) == 12


def test_a_run_is_counted_retried_resumed_and_equal_to_a_local_one(server, tiny, sample_build, monkeypatch):
    monkeypatch.setenv("SERVERS_KEY", KEY)
    asked = {"data": sample_build, "config": "paragraph", "limit": 3, "scorer": "likelihood", "max_length": 120}
    remote = asked | {"endpoint": server.url, "request": {"model": "alias"}, "concurrency": 1, "out": "run"}
    remote["api_key_env"] = "SERVERS_KEY"
    planned = run_evaluation(tiny("llama"), **remote, dry_run=True)
    assert not server.events
    server.dialect, failures = "sglang", {4: 503, 9: 402}
    server.spoil = lambda _, body: (
        (status, {"error": KEY}) if (status := failures.get(len(sent(server)))) else (200, body)
    )
    with pytest.raises(InputError, match=r"\[key\].*--resume"):
        run_evaluation(tiny("llama"), **remote)
    server.events, failures = [], {}
    results = run_evaluation(tiny("llama"), **remote, resume=True)
    local = run_evaluation(tiny("llama"), **asked, device="cpu")
    assert len(sent(server)) == 3 + 8 and {each["model"] for each in sent(server)} == {"alias"}
    assert (results["scorer"], results["metrics"], results["truncated"]) == ("likelihood", local["metrics"], 3)
    ours, theirs = ([each["scores"] for each in predictions(run)] for run in (results, local))
    assert np.allclose(ours, theirs, atol=1e-3)
    counts = results["replies"]
    assert (counts["requests"], counts["prompt_tokens"]) == (planned["requests"], planned["prompt_tokens"])
    assert server.keys == {f"Bearer {KEY}"} and not any(KEY.encode() in each for each in snapshot("run").values())
    with pytest.raises(InputError, match="holds no replies"):
        rescore_run("run")


def test_a_control_that_is_added_later_keeps_the_counts_of_the_first_requests(server, tiny, long_books):
    def counts(out, **more):
        asked = {"endpoint": server.url, "scorer": "likelihood", "limit": 1, "max_lengths": [60]}
        [cell] = run_sweep([str(tiny("llama"))], data=long_books, out=Path(out), **asked, **more)["cells"]
        return {name: read_run(cell["run_folder"]).results.replies[name] for name in ["requests", "prompt_tokens"]}

    server.dialect = "sglang"
    counts("later")
    assert counts("later", controls="closed-book", resume=True) == counts("at once", controls="closed-book")


def test_the_novel_reader_keeps_to_a_served_models_own_limit(server, tiny, monkeypatch):
    monkeypatch.setattr(novel_reader, "RECIPE", novel_reader.Recipe(retriever_model=str(tiny("encoder"))))
    settings = Settings.from_flags(endpoint=server.url, reader=str(tiny("llama")))
    assert (
        1000
        < find_system("reader:novel", settings := settings.with_flags(scorer="letters"))
        .setup(settings)
        .load()
        .max_length
        <= 1024
    )


def _replaced(old, new):
    return lambda _, body: (200, json.loads(json.dumps(body).replace(old, new)))


@pytest.mark.parametrize(
    ("dialect", "spoil", "cause"),
    [
        ("vllm", lambda *_: (404, {"error": "No such model."}), "add --request"),
        ("vllm", lambda *_: (401, {"error": "Unauthorized"}), "OPENAI_API_KEY"),
        ("vllm", lambda *_: (200, "<html>"), "no log-probabilities that can be read"),
        ("vllm", _replaced('"text": "', '"text": "x", "was": "'), "reads tokens differently"),
        ("echo", _replaced('"text": "', '"text": "x", "was": "'), "reads tokens differently"),
        ("echo", _replaced('"logprobs"', '"ignored"'), "log-probabilities for 0 of"),
        ("echo", _replaced(", -", ", "), "no log-probabilities that can be read"),
        ("vllm", _replaced('"prompt_tokens": ', '"prompt_tokens": 2, "was": '), "dropped part of a prompt"),
    ],
)
def test_a_server_that_cannot_be_trusted_stops_the_run(server, served, dialect, spoil, cause):
    server.dialect, server.spoil = dialect, spoil
    with pytest.raises(InputError, match=cause):
        served().score([QUESTION])


@pytest.mark.parametrize(
    ("model", "flags", "cause"),
    [
        ("llama", {"scorer": "nli"}, "--scorer is one of"),
        ("llama", {"max_new_tokens": 5}, "--max-new-tokens is for written replies"),
        ("llama", {"request": {"echo": True}}, 'cannot set "echo"'),
        ("t5", {}, "encoder-decoder"),
        (None, {}, "needs the model's tokenizer"),
    ],
)
def test_what_a_server_cannot_score_is_refused_before_any_request(server, tiny, sample_build, model, flags, cause):
    with pytest.raises(InputError, match=cause):
        name = tiny(model) if model else "llama3:8b"
        run_evaluation(name, data=sample_build, endpoint=server.url, **{"scorer": "letters"} | flags)
    assert not server.events
