import json
import shutil
from pathlib import Path

import pytest
import yaml
from huggingface_hub import dataset_info, parse_eval_result_entries
from hypothesis import given
from hypothesis import strategies as st

from harness import run_evaluation
from harness.publishing.labels import dataset_id, model_name, public_settings
from harness.publishing.leaderboard.submission import with_hashed_answers
from harness.runs.results import ModelSource, Results
from harness.tasks.predictions import Prediction
from qa_corpus.english.answers import exact_match, word_f1
from tests.support import QUESTIONS, SUMMARY, read_json, section, snapshot, write, write_sections


@pytest.fixture
def run(sample_build):
    return run_evaluation("baseline:overlap", data=sample_build, config="chunked", out="run")


def test_a_submission_has_no_text_label_or_path(cli, tiny, tmp_path):
    cli("build", write_sections(), "--out", "private-data")
    model = shutil.copytree(tiny("nli"), tmp_path / "home-of-ada" / "reader")
    results = run_evaluation(model, data="private-data", out="run", controls=True)
    assert cli("submit", "run", "--dataset-id", "ada/quiz").status == 0
    written = snapshot("submissions")
    everything = " ".join([*written, *(content.decode() for content in written.values())])
    texts = [*SUMMARY, *(text for each in QUESTIONS for text in [each["question"], *each["answers"]]), "The Lamp"]
    for secret in [*texts, tmp_path.name, "home-of-ada", "private-data", "label", "work_id"]:
        assert secret not in everything
    submission = read_json(next(Path("submissions").glob("*.json")))
    assert (submission["model"]["name"], submission["model"]["weights_hash"]) == ("reader", results["weights_hash"])
    assert submission["dataset"]["rows_hash"] == results["rows_hash"]
    assert [len(each["controls"]) for each in submission["predictions"]] == [3, 3]


@pytest.mark.parametrize(
    ("model", "name"),
    [("/home/ada/m", "m"), ("ada/m/", "m"), (r"C:\Users\ada\m", "m"), (".", "local-abc"), ("../..", "local-abc")],
)
def test_only_a_folders_own_name_is_public(model, name):
    assert model_name(ModelSource(model, None, "abc", "local")) == name


def test_a_dataset_or_a_setting_is_public_only_if_it_is_no_path(monkeypatch):
    places = ["/srv/d", r"D:\d", "ada/d"]
    assert [dataset_id(Results.model_construct(data=data)) for data in places] == [None, None, "ada/d"]
    later = {"seed": 1, "form": "rewritten", "prompt": "/home/ada/p", "shots": "mine.csv", "cue": "Think first"}
    monkeypatch.setattr("harness.settings.Settings.affecting_scores", lambda self: later)
    assert public_settings(Results.model_construct(settings={})) == {"seed": 1, "form": "rewritten"}


def test_the_hubs_client_reads_the_entry(cli, run):
    assert "--dataset-id" in cli("submit", "run").out
    assert len(snapshot("submissions")) == 1
    cli("submit", "run", "--dataset-id", "ada/quiz")
    assert len(snapshot("submissions")) == 2
    entry = written_entry()
    assert (entry.dataset_id, entry.task_id, entry.dataset_revision) == ("ada/quiz", "chunked", None)
    assert entry.value == pytest.approx(run["metrics"]["accuracy"], abs=1e-6)
    assert f"{run['metrics']['accuracy_interval'][1]:.3f}]" in entry.notes


def written_entry():
    (path,) = Path("submissions/.eval_results").glob("*.yaml")
    (entry,) = parse_eval_result_entries(yaml.safe_load(path.read_text()))
    return entry


@pytest.mark.parametrize("config", ["rte", "gutenberg"])
def test_a_configuration_with_no_task_in_eval_yaml_has_no_entry(cli, hub, sample_build, config):
    run_evaluation("baseline:overlap", data=sample_build, config=config, out="run")
    for flags in [[], ["--dataset-id", "ada/quiz"]]:
        outcome = cli("submit", "run", *flags)
        assert outcome.status == 0 and "eval.yaml" in outcome.out and f"none for {config}" in outcome.out
    assert len(snapshot("submissions")) == 1
    run_evaluation(lambda question: 0, data=sample_build, config=config, out="own")
    refused = cli("push", "own", "ada/model", "--dataset-id", "ada/quiz")
    assert (refused.status, f"none for {config}" in refused.err, hub.asked) == (1, True, [])


def test_a_run_on_a_hub_dataset_names_its_task_and_the_commit_that_holds_its_rows(cli, hub):
    cli("build", write_sections(), "--config", "summary", "--out", "quiz")
    cli("push", "quiz", "ada/quiz")
    run_evaluation("baseline:overlap", data="ada/quiz", out="run")
    cli("submit", "run")
    assert (written_entry().task_id, written_entry().dataset_revision) == ("summary", dataset_info("ada/quiz").sha)

    cli("build", write_sections(section(qa_list=QUESTIONS[:1])), "--config", "summary", "--out", "quiz")
    write("quiz/eval.yaml", "tasks: [{id: short, config: summary}]")
    cli("push", "quiz", "ada/quiz")
    cli("submit", "run")
    assert (written_entry().task_id, written_entry().dataset_revision) == ("short", None)

    hub.fail("/api/datasets/", 429)
    outcome = cli("submit", "run")
    assert outcome.status == 0 and "no .eval_results entry" in outcome.out and "rate limit" in outcome.out


@pytest.mark.parametrize("content", ["tasks: [", "- a", b"\xff\x00"])
def test_a_damaged_eval_yaml_costs_only_the_entry(cli, sample_build, content):
    run_evaluation("baseline:overlap", data=shutil.copytree(sample_build, "quiz"), config="chunked", out="run")
    write("quiz/eval.yaml", content)
    outcome = cli("submit", "run", "--dataset-id", "ada/quiz")
    assert (outcome.status, "is damaged" in outcome.out, len(snapshot("submissions"))) == (0, True, 1)


def test_refusals_write_nothing(cli, run, sample_build):
    run_evaluation("baseline:overlap", data=sample_build, limit=5, out="part")
    run_evaluation("baseline:overlap", data=sample_build, split="train", out="train")
    write("mine.json", "{}")
    before = snapshot(".")
    for arguments, reason in [
        (["part"], "partial run: 5 of 66"),
        (["nowhere"], "not a run folder"),
        (["run", "--dataset-id", "/srv/data"], "OWNER/NAME"),
        (["run", "--name", "x" * 201], "at most 200"),
        (["run", "--out", "mine.json"], "left as it is"),
        (["run", "--to-model", "bo/reader"], "--dataset-id"),
        (["run", "--dataset-id", "ada/quiz", "--to-model", "bo/reader"], "its own model"),
        (["train", "--dataset-id", "ada/quiz", "--to-model", "bo/reader"], "test split"),
    ]:
        outcome = cli("submit", *arguments)
        assert (outcome.status, reason in outcome.err) == (1, True), outcome
    assert snapshot(".") == before


def test_pull_requests_carry_the_files_and_the_merged_one_ranks(cli, tiny, hub, sample_build):
    run = run_evaluation(tiny("nli"), data=sample_build, config="chunked", out="run")
    board, model = hub.create("bo/board", "dataset"), hub.create("bo/reader", "model")
    outcome = cli("submit", "run", "--dataset-id", "bo/quiz", "--to", "bo/board", "--to-model", "bo/reader")
    assert "/datasets/bo/board/discussions/1" in outcome.out
    assert "/bo/reader/discussions/1" in outcome.out
    assert not board.commits
    ((submission_path, submission),) = board.pull_requests[0].added.items()
    assert snapshot("submissions") == {Path(submission_path).name: submission} | model.pull_requests[0].added
    write(f"clone/{submission_path}", submission)
    made = json.loads(cli("leaderboard", "clone", "--data", sample_build, "--json").out)
    assert made["boards"][0]["entries"][0]["metrics"] == run["metrics"]


@pytest.mark.parametrize(("status", "remedy"), [(401, "hf auth login"), (403, "write access"), (429, "rate limit")])
def test_a_refused_pull_request_leaves_the_file(cli, run, hub, status, remedy):
    board = hub.create("bo/board", "dataset")
    hub.fail("/commit/", status)
    outcome = cli("submit", "run", "--to", "bo/board", "--out", "mine.json")
    assert (outcome.status, remedy in outcome.err, board.pull_requests) == (1, True, [])
    assert len(read_json("mine.json")["predictions"]) == 66


_ANSWERS = st.lists(st.sampled_from(["the", "A", "Lamp", "lamp,", "oil", "é", "-", "7"]), max_size=4).map(" ".join)


@given(_ANSWERS, st.lists(_ANSWERS, max_size=3), st.booleans())
def test_hashed_words_score_as_the_words_do(answer, references, squad_rule):
    hashed = with_hashed_answers(
        Prediction.model_construct(id="q", prediction=answer, label=references, squad_rule=squad_rule)
    )
    assert "amp" not in hashed.prediction
    for metric in [exact_match, word_f1]:
        assert metric(hashed.prediction, hashed.label, hashed.words) == metric(answer, references, hashed.words)
