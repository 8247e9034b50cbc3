import json
import shutil
from pathlib import Path

import datasets
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparknotes_qa
from qa_corpus import InputError
from qa_corpus.characters import find_cast
from qa_corpus.rewriting import cached_replies, checked_option, checked_statement, make_rewriter
from tests.loopback import Reply, says
from tests.support import read_json, section, write_sections

CHAT = "/v1/chat/completions"
ANNOYS = "What does Mara do that annoys Corwin?"
PROMISES = "What does Corwin promise Tobias?"
CAST = find_cast("Mara says that she will trim her lamp. Then Corwin says that he will mend his boat.")


def source(question, *options):
    return write_sections(section(qa_list=[{"question": question, "answers": list(options), "label": 0}]))


@pytest.fixture
def built(server, monkeypatch):
    # The server gives its replies in turn.
    monkeypatch.setattr("qa_corpus.rewriting._REQUESTS_AT_ONCE", 1)

    def build(config, path, *replies, **settings):
        server.pages[CHAT] = [says(reply) for reply in replies]
        settings = {"rewriter": "m", "rewriter_endpoint": f"{server.url}/v1"} | settings
        return sparknotes_qa.load(config, sources=path, split="all", **settings)

    return build


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Mara annoys Corwin by singing at night.", "Mara annoys Corwin by singing at night."),
        (
            "<think>So.</think>\nSentence: Mara sings at night, which annoys Corwin\nDone",
            "Mara sings at night, which annoys Corwin.",
        ),
        ("Mara annoys Corwin by singing loudly at night.", ""),
        ("Mara sings at night.", ""),
        ("Mara annoys Corwin by singing.", ""),
        ("Mara doesn't annoy Corwin by singing at night.", ""),
        ("What does Mara do that annoys Corwin is sings at night.", ""),
        ("Does Mara annoy Corwin by singing at night?", ""),
        ("", ""),
    ],
)
def test_a_statement_must_keep_to_its_words(reply, expected):
    assert checked_statement(ANNOYS, "Sings at night", reply) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Tobias's share of his catch", "Tobias's share of his catch."),
        ("Tobias's share of Corwin's catch.", "Tobias's share of Corwin's catch."),
        ("Tobias's half of his catch", ""),
        ("Edwin's share of his catch", ""),
        ("Miss Lark's share of his catch", ""),
        ("Tobias share of his catch", ""),
        ("His share of his catch", ""),
    ],
)
def test_an_option_may_change_only_its_pronouns(reply, expected):
    question = "What does Corwin promise Tobias when Miss Lark leaves?"
    assert checked_option(question, "His share of his catch.", reply, CAST) == expected


@given(st.text(), st.text(), st.text())
def test_any_reply_gives_one_line_or_nothing(question, option, reply):
    assert "\n" not in checked_statement(question, option, reply)
    assert isinstance(checked_option(question, f"He {option}", reply, CAST), str)


def test_without_a_model_the_row_says_why_it_fell_back():
    rows = sparknotes_qa.load("rte", sources=source(ANNOYS, "Sings a song", "Hides a boat"), split="all")
    assert (rows[0]["hypothesis"], rows[0]["rule"]) == (f"{ANNOYS} Sings a song", "fallback")
    assert list(rows["fallback"]) == ["stranded clause"] * 2


def test_checked_statements_are_used_and_cached(built, server):
    path = source(ANNOYS, "Sings a song", "Hides a boat")
    replies = ["Mara annoys Corwin by singing a song.", "Mara annoys Corwin by hiding a boat."]
    for given_now in [replies, ["never asked"]]:
        rows = built("rte", path, *given_now, resume=True)
        assert [(row["hypothesis"], row["rule"], row["fallback"]) for row in rows] == [
            (r, "model", "") for r in replies
        ]
    assert len(server.posted) == 2
    built("rte", path, *replies, rewriter="another")
    assert len(server.posted) == 4


def test_a_servers_earlier_rewrites_are_kept_or_replaced_only_on_request(cli, server):
    # Two works ask the same, and a build's own replies must not stop it.
    asked = [{"question": PROMISES, "answers": ["His freedom", "A lamp"], "label": 0}]
    path = write_sections(section(qa_list=asked), section(title="The Oar", summary=["Odo rows."], qa_list=asked))

    def build(name, *flags):
        server.pages[CHAT], server.posted = [says(f"{name}'s freedom")], []
        rewriter = ["--rewriter", "m", "--rewriter-endpoint", f"{server.url}/v1"]
        outcome = cli("build", path, "--config", "coref", *rewriter, *flags)
        rows = datasets.load_dataset("sparknotes_qa", split="test")
        return outcome, ([options[0] for options in rows["options"]], len(server.posted))

    assert build("Tobias")[1] == (["Tobias's freedom"] * 2, 1)
    refused, state = build("Corwin")
    assert (refused.status, state) == (1, (["Tobias's freedom"] * 2, 0))
    assert "--resume" in refused.err and "--overwrite" in refused.err
    resumed, state = build("Corwin", "--resume")
    assert (resumed.status, state) == (0, (["Tobias's freedom"] * 2, 0))
    assert build("Corwin", "--overwrite")[1] == (["Corwin's freedom"] * 2, 1)


def test_one_bad_statement_makes_its_question_fall_back(built):
    rows = built("rte", source(ANNOYS, "Sings a song", "Hides a boat"), "Mara annoys Corwin by singing a song.")
    assert list(rows["hypothesis"]) == [f"{ANNOYS} Sings a song", f"{ANNOYS} Hides a boat"]
    assert rows[0]["fallback"] == "stranded clause; the model's rewrite failed its check"


def test_only_doubtful_options_go_to_the_model(built, server):
    [row] = built("coref", source(PROMISES, "His freedom", "His boat", "A lamp"), "Tobias's freedom", "A ship")
    assert row["options"] == ["Tobias's freedom", "His boat", "A lamp"]
    assert row["rewritten_by"] == ["model", "", ""]
    assert row["fallbacks"] == ["", "two people fit; the model's rewrite failed its check", ""]
    assert len(server.posted) == 2


def test_a_damaged_reply_is_asked_for_again(server):
    server.pages[CHAT] = [says("first"), says("second")]
    writer = make_rewriter("m", f"{server.url}{CHAT}", "auto", False).writer
    assert cached_replies(writer, ["a", "a"]) == ["first", "first"]
    [stored] = Path("cache/rewrites").iterdir()
    assert read_json(stored)["format_version"] == 1
    stored.write_text('{"format": "sparkno')
    assert cached_replies(writer, ["a"], resume=True) == ["second"]


def test_a_server_that_refuses_a_temperature_is_asked_without(server):
    server.pages[CHAT] = [Reply(b'{"error": {"message": "Unsupported value: temperature"}}', 400), says("fine")]
    assert cached_replies(make_rewriter("m", f"{server.url}/v1", "auto", False).writer, ["a"]) == ["fine"]
    assert ["temperature" in json.loads(body) for _, body in server.posted] == [True, False]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [(Reply(b'{"error": "bad key secret-key"}', 401), "401"), (Reply(b"<html>"), "not a chat completion")],
)
def test_a_failing_server_stops_the_build(cli, server, monkeypatch, reply, cause):
    monkeypatch.setenv("SERVERS_KEY", "secret-key")
    monkeypatch.setattr("qa_corpus.support.connection._FIRST_WAIT_SECONDS", 0.001)
    server.pages[CHAT] = [reply]
    flags = ["--config", "rte", "--rewriter", "m", "--rewriter-endpoint", f"{server.url}/v1"]
    outcome = cli("build", source(ANNOYS, "Sings a song", "Hides a boat"), *flags, "--api-key-env", "SERVERS_KEY")
    assert outcome.status == 1
    assert cause in outcome.err
    assert "secret-key" not in outcome.err
    assert not Path("sparknotes_qa").exists()


def test_mistaken_settings_are_named(tiny):
    with pytest.raises(InputError, match="needs --rewriter"):
        sparknotes_qa.load("rte", rewriter_endpoint="anywhere")
    with pytest.raises(InputError, match="base address"):
        make_rewriter("m", "localhost/v1", "auto", False)
    with pytest.raises(InputError, match="does not write text"):
        make_rewriter(str(tiny("nli")), None, "cpu", False)


@pytest.mark.parametrize("kind", ["llama", "t5"])
def test_a_local_model_is_known_by_its_weights(tiny, kind, monkeypatch):
    monkeypatch.setattr("qa_corpus.rewriting._MOST_NEW_TOKENS", 4)
    path, model = source(ANNOYS, "Sings a song", "Hides a boat"), Path(shutil.copytree(tiny(kind), "model"))

    def cached_after_build():
        settings = sparknotes_qa.build(path, configs="rte", rewriter=model.resolve())["settings"]
        assert settings["rewriter"] == "model"
        return settings["rewriter_weights"], len(list(Path("cache/rewrites").iterdir()))

    first = cached_after_build()
    assert first[1] == 2
    (model / "notes.txt").write_text("The folder's files have changed.")
    second = cached_after_build()
    assert second[0] != first[0]
    assert second[1] == 4
