"""What a user does with no flag costs no money, key, dataset or submission, and hides nothing about a score."""

import io
import json
import sys
from pathlib import Path

import datasets
import pytest

import sparknotes_qa
from harness import run_evaluation
from harness.endpoints import cost
from qa_corpus.support.api_keys import key_for, without_keys
from tests.loopback import Reply, says
from tests.support import read_json, snapshot, write, write_sections

PATH = "/v1/chat/completions"


@pytest.fixture
def served(cli, server, sample_build):
    server.pages[PATH] = [Reply(json.dumps({"choices": [{"message": {"content": "ANSWER: A"}}]}).encode())]
    place = ["--endpoint", f"{server.url}/v1", "--data", sample_build]
    return lambda *flags, model="m", command="evaluate": cli(command, model, *place, *flags)


def test_a_large_run_needs_a_limit_and_shows_what_sharing_would_save(served, server, monkeypatch):
    monkeypatch.setattr(cost, "LARGE_RUN_TOKENS", 100_000)
    refused = served("--config", "gutenberg")
    assert (refused.status, server.posted) == (1, [])
    assert "--questions-per-request 30" in refused.err and "--max-tokens-total" in refused.err
    assert served("--config", "gutenberg", "--max-tokens-total", 10**6).status == 0


@pytest.mark.parametrize(("typed", "status"), [("y\n", 0), ("\n", 1)])
def test_at_a_terminal_it_asks(served, server, monkeypatch, typed, status):
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda self: True})
    monkeypatch.setattr(cost, "LARGE_RUN_TOKENS", 100)
    monkeypatch.setattr(sys, "stdin", terminal(typed))
    monkeypatch.setattr(sys, "stderr", terminal())
    assert (served("--limit", 2).status, len(server.posted)) == (status, 0 if status else 2)
    assert "Send them? [y/N]" in sys.stderr.getvalue()


def test_a_sweep_is_counted_and_limited_as_a_whole(served, server, monkeypatch):
    flags = ["--config", "chunked", "--config", "paragraph", "--limit", 4, "--out", "grid"]
    cells = json.loads(served(*flags, "--dry-run", "--json", command="sweep").out)["cells"]
    monkeypatch.setattr(cost, "LARGE_RUN_TOKENS", max(cell["prompt_tokens"] for cell in cells) + 50)
    assert (served(*flags, command="sweep").status, server.posted) == (1, [])
    server.pages[PATH] = [Reply(says("A").body.replace(b"100", b"1000"))]
    assert served(*flags, "--max-tokens-total", 6500, command="sweep").status == 1
    assert len(server.posted) == 6


def test_openais_key_and_account_reach_no_other_server(served, server, monkeypatch):
    for name in ["OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"]:
        monkeypatch.setenv(name, "private-word")
    assert served("--limit", 1).status == 0
    assert "private-word" not in str(server.posted[0][0]) and "Authorization" not in server.posted[0][0]
    monkeypatch.setenv("THEIRS", "their-key")
    served("--limit", 1, "--api-key-env", "THEIRS")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1/")
    served("--limit", 1)
    assert [headers["Authorization"] for headers, _ in server.posted[1:]] == ["Bearer their-key", "Bearer private-word"]
    assert "sk-typed" not in (said := served("--api-key-env", "sk-typed").err) and "not set" in said
    server.pages[PATH] = [Reply(status=401)]
    assert "--api-key-env" in served("--limit", 2).err


@pytest.mark.parametrize(
    ("address", "is_sent"),
    [
        ("https://api.openai.com/v1", True),
        ("https://eu.api.openai.com/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example/v1", False),
        ("https://proxy.example/v1", True),
        ("https://proxy.example/v10", False),
    ],
)
def test_which_addresses_count_as_openai(monkeypatch, address, is_sent):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    monkeypatch.setenv("OPENAI_BASE_URL", "https://proxy.example/v1")
    assert key_for(address, None) == ("key" if is_sent else "")


def test_a_key_inside_a_request_is_sent_and_not_stored(served, server):
    request = {"api_key": "private-word", "extra_headers": {"Authorization": "private-word"}}
    outcome = served("--limit", 1, "--request", json.dumps(request), "--json", "--out", "run")
    assert b"private-word" in server.posted[0][1] and "private-word" not in outcome.out + str(snapshot("run"))
    harmless = {"max_tokens": 9, "prompt_cache_key": "book", "stop_token": "END", "stop": ["\n"]}
    assert without_keys(harmless) == harmless


def test_the_sample_replaces_no_dataset_and_takes_no_books_unasked(cli):
    cli("build", write_sections(), "--config", "summary")
    before = snapshot("sparknotes_qa")
    assert "holds a build of quiz.json" in cli("build").err
    Path("books").mkdir()
    assert "no source" in cli("build", "--books", "books", "--out", "other").err
    assert snapshot("sparknotes_qa") == before and not Path("other").exists()
    assert cli("build", "sample", "--config", "summary").status == cli("build", "--config", "summary").status == 0


def test_one_submission_never_replaces_another(cli, served):
    for owner in ["meta-llama", "my-finetune"]:
        served("--config", "gutenberg_evidence", "--out", owner, model=f"{owner}/Llama-3-8B")
        assert cli("submit", owner).status == cli("submit", owner).status == 0
    names = sorted(read_json(path)["model"]["name"] for path in Path("submissions").iterdir())
    assert names == ["meta-llama/Llama-3-8B", "my-finetune/Llama-3-8B"]
    cli("submit", "meta-llama", "--out", "one.json")
    assert "would be lost" in cli("submit", "my-finetune", "--out", "one.json").err
    assert cli("submit", "my-finetune", "--out", "one.json", "--overwrite").status == 0


def test_the_builds_settings_stand_beside_the_score_everywhere(cli):
    flags = "--edition 2 --swap-names --within-chapters"
    cli("build", *flags.split(), "--config", "gutenberg_passages", "--config", "gutenberg")
    shown = [cli("evaluate", "baseline:overlap", "--config", "gutenberg_passages", "--out", "run").out]
    shown += [cli("table", "run").out, cli("submit", "run", "--dataset-id", "ada/quiz") and cli("leaderboard").out]
    cli("report", "run")
    assert all("edition 2" in each and "swap names" in each and "within chapters" in each for each in shown)
    [submission], [entry] = Path("submissions").glob("*.json"), Path("submissions/.eval_results").iterdir()
    assert read_json(submission)["dataset"]["build"] == {"edition": 2, "swap_names": True, "within_chapters": True}
    texts = [" ".join(Path(path).read_text().split()) for path in [entry, "report.html", "leaderboard/index.html"]]
    assert all(flags in each for each in [*texts, cli("compare", "run", "run").out])
    for data in [
        datasets.load_dataset("sparknotes_qa", "gutenberg"),
        sparknotes_qa.load("gutenberg", edition=2, swap_names=True),
    ]:
        assert run_evaluation("baseline:random", data=data)["build"] == {"edition": 2, "swap_names": True}


def test_a_closed_book_run_has_its_own_board_and_empty_answers_are_flagged(cli, sample_build):
    cli("evaluate", "baseline:random", "--data", sample_build, "--closed-book", "--out", "closed")
    ids = datasets.load_dataset(str(sample_build), split="test")["id"]
    write("half.csv", "id,prediction\n" + "".join(f"{key},{'A' * (at % 2)}\n" for at, key in enumerate(ids)))
    cli("evaluate", "predictions:half.csv", "--data", sample_build, "--out", "half")
    assert cli("submit", "closed").status == cli("submit", "half").status == 0
    assert "closed book" in cli("leaderboard", "--data", sample_build).out
    opened, closed = read_json("leaderboard/leaderboard.json")["boards"]
    assert [each["model"] for each in closed["entries"]] == ["baseline:random"]
    assert [each["flags"] for each in opened["entries"]] == [["33 questions unanswered"]]


@pytest.mark.parametrize(
    ("config", "part"),
    [
        ("summary", lambda rows: rows.filter(lambda row: row["label"] > 0)),
        ("gutenberg", lambda rows: rows.select([0])),
        ("gutenberg", lambda rows: rows.map(lambda row: {"questions": row["questions"][1:]})),
    ],
)
def test_a_filtered_dataset_is_no_whole_split(cli, sample_build, config, part):
    whole = datasets.load_dataset(str(sample_build), config, split="test")
    run_evaluation("baseline:random", data=whole, out="whole")
    assert any(
        "was filtered" in note for note in run_evaluation("baseline:random", data=part(whole), out="part")["notes"]
    )
    assert cli("submit", "whole").status == 0 and "partial run" in cli("submit", "part").err


@pytest.mark.parametrize(
    ("template", "lacking"),
    [("{{ question }} {{ choices }}", "{{ context }}"), ("{{ context }} {{ question }}", "{{ choices }}")],
)
def test_a_prompt_that_hides_the_text_or_the_options_is_refused(served, server, template, lacking):
    assert lacking in served("--prompt", write("prompt.txt", template)).err and not server.posted
    assert served("--prompt", "prompt.txt", "--closed-book", "--limit", 1).status == (lacking == "{{ choices }}")


def test_flagged_questions_count_for_nobody_unless_asked_for(cli, sample_build):
    rows = datasets.load_dataset(str(sample_build), split="test")
    flagged = rows.map(lambda row, at: {"flag": "no single answer", "erratum": "Two fit."} if at < 3 else row, True)
    data = run_evaluation("baseline:random", data=flagged)["data"]
    assert "3 of 66 questions are left out" in cli("evaluate", "baseline:random", "--data", data, "--out", "new").out
    cli("evaluate", "baseline:longest", "--data", data, "--keep-flagged", "--out", "all")
    assert [read_json(f"{run}/results.json")["n"] for run in ["new", "all"]] == [63, 66]
    assert json.loads(cli("compare", "new", "all", "--json").out)["n"] == 63
    assert [cli(command, run).status for command in ["report", "submit"] for run in ["new", "all"]] == [0] * 4
    [board] = json.loads(cli("leaderboard", "--data", data, "--strict", "--json").out)["boards"]
    assert (board["n"], len(board["entries"])) == (63, 2)
