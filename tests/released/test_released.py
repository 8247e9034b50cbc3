"""What earlier releases stored still opens whole. Each archive was written by its release, and is never made again.

`first.tar.gz` has version 1 of each format, on the tests' invented text. Its R-NET has one layer of 4.
`second_readers.tar.gz` has the classic readers in version 2, of width 4, with weights rounded so that they compress.
`third.tar.gz` is of the last release that hashed users' code and asked flagged questions. Its dataset has swapped
names and eight questions, of which one is flagged. Its server was a mock that always answered B.
"""

import json
import tarfile
from pathlib import Path

import datasets
import pytest

from harness import run_evaluation, run_training
from harness.endpoints import chat
from tests.loopback import says
from tests.support import QUESTIONS, predictions, read_json, snapshot

# On a GPU the default number type is another, and a run resumes only in its own.
AS_STORED = ["--data", "third/dataset"]


@pytest.fixture(autouse=True)
def _unpacked(_own_folders):
    for name in ["first", "second_readers", "third"]:
        with tarfile.open(Path(__file__).with_name(f"{name}.tar.gz")) as archive:
            archive.extractall(filter="data")


def scores_in(folder):
    return [score for row in predictions({"run_folder": folder}) for score in row["scores"]]


def test_a_dataset_scores_as_it_did(cli):
    assert len(datasets.load_dataset("dataset", name="rte", split="test")) == 16
    results, stored = (
        run_evaluation("baseline:overlap", data="dataset", config="chunked"),
        read_json("run/results.json"),
    )
    assert all(results[name] == stored[name] for name in ["questions_hash", "rows_hash", "metrics"])
    assert cli("verify", "fingerprints.json", "--data", "dataset").status == 0


def test_a_run_is_compared_and_reported(cli):
    run_evaluation("baseline:overlap", data="dataset", config="chunked", out="again")
    assert '"difference": 0.0' in cli("compare", "run", "again", "--json").out
    assert cli("report", "run").status == 0
    assert QUESTIONS[0]["question"] in Path("report.html").read_text()


def test_a_submission_still_ranks(cli):
    assert cli("leaderboard", "submission.json", "--data", "dataset", "--strict").status == 0
    [board] = read_json("leaderboard/leaderboard.json")["boards"]
    assert len(board["entries"]) == 1


@pytest.mark.parametrize("source", ["crawl", "export"])
def test_a_crawl_and_an_export_are_sources(cli, source):
    assert cli("build", source, "--config", "summary", "--out", "built").status == 0
    [rows] = datasets.load_dataset("built").values()
    assert {(row["question"], row["label"]) for row in rows} == {
        (each["question"], each["label"]) for each in QUESTIONS
    }


def test_an_r_net_keeps_its_answers_even_when_saved_again():
    run_training("r-net", data="open", out="saved", max_steps=1, learning_rate=1e-12)
    for model in ["r-net", "saved"]:
        run_evaluation(model, data="open", threshold=-1000, out=f"{model}-again")
        assert scores_in(f"{model}-again") == pytest.approx(scores_in("r-net-run"), abs=1e-5)


@pytest.mark.parametrize("reader", ["memory-network", "attentive-reader", "bidaf", "r-net"])
def test_a_reader_of_version_2_keeps_its_answers_even_when_saved_again(reader):
    run_training(f"second/{reader}", data="second/open", out="saved", max_steps=1, learning_rate=1e-12, limit=2)
    again = run_evaluation("saved", data="second/open", threshold=-1000, out="again")
    stored = {"run_folder": f"second/{reader}-run"}
    assert [row["prediction"] for row in predictions(again)] == [row["prediction"] for row in predictions(stored)]
    assert scores_in("again") == pytest.approx(scores_in(stored["run_folder"]), abs=1e-5)


def test_a_new_run_on_an_earlier_dataset_shows_its_settings_and_leaves_out_its_flagged_question(cli):
    shown = cli("evaluate", "baseline:overlap", "--data", "third/dataset", "--out", "new").out
    assert "swap names" in shown and "1 of 8 questions are left out" in shown
    assert read_json("new/results.json")["build"] == {"swap_names": True}
    comparison = json.loads(cli("compare", "third/baseline", "new", "--json").out)
    assert (comparison["n"], comparison["difference"]) == (7, 0)


def test_runs_of_a_function_and_a_server_are_compared_tabled_and_reported(cli):
    runs = ["third/function", "third/endpoint"]
    first, second = (read_json(f"{run}/results.json")["metrics"]["accuracy"] for run in runs)
    assert json.loads(cli("compare", *runs, "--json").out)["difference"] == pytest.approx(first - second)
    table = cli("table", "third").out
    assert all(words in table for words in [f"{first:.3f}", f"{second:.3f}", "unfinished-endpoint"])
    assert cli("report", *runs).status == cli("rescore", "third/endpoint").status == 0


def test_earlier_submissions_rank_beside_a_new_one_without_the_flagged_question(cli):
    run_evaluation("baseline:random", data="third/dataset", out="new")
    assert cli("submit", "new", "--out", "third/submissions").status == 0
    ranked = cli("leaderboard", "third/submissions", "--data", "third/dataset", "--strict", "--json")
    [board] = json.loads(ranked.out)["boards"]
    assert (board["n"], len(board["entries"]), board["build"]) == (7, 4, {"swap_names": True})


@pytest.fixture
def served(cli, server, monkeypatch):
    """The stored address is part of a run's key, so it stays, and its requests go to this test's server."""
    address = read_json("third/endpoint/results.json")["settings"]["endpoint"]
    monkeypatch.setattr(chat, "base_address", lambda _: f"{server.url}/v1")
    server.pages["/v1/chat/completions"] = [says("ANSWER: B")]
    return lambda *flags: cli("evaluate", "m", "--endpoint", address, *AS_STORED, *flags)


def test_a_servers_unfinished_run_resumes_and_repeats_no_request(served, server):
    out, before = ["--out", "third/unfinished-endpoint"], snapshot("third")
    assert "3 answers of an unfinished run" in served(*out, "--keep-flagged").err
    assert "--keep-flagged" in served(*out, "--resume").err
    assert (server.posted, snapshot("third")) == ([], before)
    assert (served(*out, "--resume", "--keep-flagged").status, len(server.posted)) == (0, 5)
    assert scores_in("third/unfinished-endpoint") == scores_in("third/endpoint")


def test_a_servers_finished_run_gains_a_control_and_keeps_its_replies(served, server):
    flags = ["--out", "third/endpoint", "--resume", "--control", "closed-book"]
    assert "--keep-flagged" in served(*flags).err
    assert (served(*flags, "--keep-flagged").status, len(server.posted)) == (0, 8)
    assert all(b"This question is about" in body for _, body in server.posted)


def test_a_baselines_unfinished_run_resumes(cli):
    flags = [*AS_STORED, "--keep-flagged", "--out", "third/unfinished-baseline"]
    assert "Resuming: 4 of 8" in cli("evaluate", "baseline:overlap", *flags).err
    assert scores_in("third/unfinished-baseline") == scores_in("third/baseline")


def test_a_functions_finished_run_is_replaced_only_on_request(cli):
    command, before = ["evaluate", "third/mine.py:answer", "--data", "third/dataset"], snapshot("third/function")
    assert "--overwrite" in cli(*command, "--out", "third/function").err
    assert snapshot("third/function") == before
