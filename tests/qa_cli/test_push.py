import json
import shutil
from pathlib import Path

import datasets
import pytest
import yaml
from huggingface_hub import parse_eval_result_entries

from harness import run_evaluation, run_training
from tests.hub_stand_in import CUT, TOKEN
from tests.support import QUESTIONS, SUMMARY, read_json, section, snapshot, write, write_sections


@pytest.fixture
def quiz(cli):
    """Its source states no rights."""
    assert cli("build", write_sections(), "--config", "summary", "--config", "chunked", "--out", "quiz").status == 0
    return Path("quiz")


def contents(repo):
    return {name: content for name, content in repo.files.items() if name != ".gitattributes"}


def test_a_dataset_goes_up_privately_in_one_commit_and_loads_by_id(cli, hub, sample_build):
    outcome = cli("push", sample_build, "ada/quiz")
    repo = hub.repos["dataset", "ada/quiz"]
    assert (outcome.status, repo.private, len(repo.commits)) == (0, True, 1)
    assert contents(repo) == snapshot(sample_build)
    for name in ["chunked", "rte"]:
        there, here = (datasets.load_dataset(place, name, split="test") for place in ["ada/quiz", str(sample_build)])
        assert there.to_list() == here.to_list()
    assert cli("evaluate", "baseline:overlap", "--data", "ada/quiz", "--out", "run").status == 0
    by_id, local = read_json("run/results.json"), run_evaluation("baseline:overlap", data=sample_build)
    assert (by_id["data"], by_id["rows_hash"], by_id["metrics"]) == ("ada/quiz", local["rows_hash"], local["metrics"])
    assert not any(TOKEN.encode() in content for content in snapshot(Path.cwd()).values())
    assert TOKEN not in outcome.out + outcome.err


def test_a_second_push_removes_stale_files_and_keeps_other_peoples(cli, hub, quiz):
    cli("push", quiz, "ada/quiz")
    repo = hub.repos["dataset", "ada/quiz"]
    assert datasets.load_dataset("ada/quiz", "summary", split="test").num_rows == 2
    kept = {"submissions/a.json": b"{}", "LICENSE": b"Mine", "notes/scores.parquet": b"PAR1"}
    repo.files |= kept
    cli("build", write_sections(section(qa_list=QUESTIONS[:1])), "--config", "summary", "--out", quiz)
    assert "4 stale files removed" in cli("push", quiz, "ada/quiz").out
    assert contents(repo) == snapshot(quiz) | kept
    assert datasets.load_dataset("ada/quiz", "summary", split="test").num_rows == 1
    assert "Nothing was sent" in cli("push", quiz, "ada/quiz").out
    assert len(repo.commits) == 2


def test_a_dry_run_only_reads_and_strangers_in_the_folder_stay_home(cli, hub, quiz):
    write(quiz / ".env", "SECRET=1")
    outcome = cli("push", quiz, "ada/quiz", "--dry-run")
    assert outcome.status == 0
    assert "manifest.json" in outcome.out and "(new, private)" in outcome.out and ".env" not in outcome.out
    assert not hub.repos and all(request.startswith("GET ") for request in hub.asked)


def test_restricted_text_goes_public_only_on_request(cli, hub, quiz, sample_build):
    refused = cli("push", quiz, "ada/quiz", "--public")
    assert refused.status == 1 and "quiz.json" in refused.err and "--text-free" in refused.err
    assert not hub.asked
    assert cli("push", quiz, "ada/quiz", "--public", "--allow-restricted").status == 0
    assert cli("push", sample_build, "ada/sample", "--public").status == 0
    assert [repo.private for repo in hub.repos.values()] == [False, False]


@pytest.mark.parametrize(("rights", "status"), [("CC BY 4.0", 0), ("All rights reserved", 1), ("CC-BY-NC-4.0", 1)])
def test_only_a_known_open_licence_counts(cli, hub, rights, status):
    cli("build", write("quiz.json", json.dumps({"rights": rights, "data": [section()]})), "--config", "summary")
    assert cli("push", "sparknotes_qa", "ada/quiz", "--public").status == status


@pytest.mark.parametrize(
    ("private", "files", "flags", "words"),
    [
        (False, {}, [], "is public"),
        (False, {}, ["--public"], "restricted"),
        (True, {"manifest.json": b"{}"}, ["--public", "--text-free"], "earlier commits"),
        (True, {"manifest.json": b"{}"}, ["--text-free"], "no text-free manifest"),
        (True, {"data/train.parquet": b"PAR1"}, [], "holds data/train.parquet"),
    ],
)
def test_the_wrong_repository_is_left_alone(cli, hub, quiz, private, files, flags, words):
    repo = hub.create("ada/quiz", "dataset", files, private)
    outcome = cli("push", quiz, "ada/quiz", *flags)
    assert outcome.status == 1 and words in outcome.err
    assert (repo.private, repo.commits, hub.uploads) == (private, [], {})


@pytest.mark.parametrize(
    ("status", "words"),
    [(401, "hf auth login"), (403, "write access"), (429, "rate limit"), (500, "try again"), (CUT, "connection")],
)
def test_a_failure_at_any_step_changes_nothing_and_the_push_can_be_repeated(cli, hub, quiz, status, words):
    for step in ["/api/datasets/", "/create", "/validate-yaml", "/preupload/", "/batch", "/upload/", "/commit/"]:
        hub.fail(step, status)
        outcome = cli("push", quiz, "ada/quiz")
        assert (outcome.status, outcome.out) == (1, ""), step
        assert words in outcome.err.splitlines()[-1] and TOKEN not in outcome.err, step
        assert not any(repo.commits for repo in hub.repos.values())
        hub.failures.clear()
    assert cli("push", quiz, "ada/quiz").status == 0
    assert contents(hub.repos["dataset", "ada/quiz"]) == snapshot(quiz)


@pytest.mark.parametrize("status", [429, CUT])
def test_an_upload_outlasts_a_passing_failure(cli, hub, quiz, status):
    hub.fail("/upload/", status, times=2)
    assert cli("push", quiz, "ada/quiz").status == 0
    assert contents(hub.repos["dataset", "ada/quiz"]) == snapshot(quiz)


def test_a_commit_by_someone_else_meanwhile_is_not_overwritten(cli, hub, quiz, monkeypatch):
    repo, answer = hub.create("ada/quiz", private=True), hub.answer

    def interrupted(request):
        if "/preupload/" in request.path:
            repo.files["README.md"] = b"Theirs"
        return answer(request)

    monkeypatch.setattr(hub, "answer", interrupted)
    assert "changed in the meantime" in cli("push", quiz, "ada/quiz").err
    assert contents(repo) == {"README.md": b"Theirs"}


def test_logins_and_names_that_will_not_do(cli, hub, quiz, monkeypatch):
    assert "write access" in cli("push", quiz, "grace/quiz").err
    assert "Give ada/quiz." in cli("push", quiz, "https://example.org/datasets/ada/quiz").err
    assert "OWNER/NAME" in cli("push", quiz, "quiz").err
    monkeypatch.setenv("HF_TOKEN", "hf_expired")
    assert "hf auth login" in cli("push", quiz, "ada/quiz").err
    monkeypatch.delenv("HF_TOKEN")
    assert "hf auth login" in cli("push", quiz, "ada/quiz", "--dry-run").err
    assert not hub.repos


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"files": ["../quiz.json"]}, "outside its folder"),
        ({"files": ["gone.json"]}, "is missing"),
        ({"configs": [1]}, "is damaged"),
        ({"sources": [{}]}, "is damaged"),
        ({"settings": None}, "is damaged"),
        ({"format": "another"}, "is not a build"),
    ],
)
def test_a_damaged_manifest_is_refused(cli, hub, quiz, change, words):
    write(quiz / "manifest.json", json.dumps(read_json(quiz / "manifest.json") | change))
    for flags in [[], ["--text-free"]]:
        outcome = cli("push", quiz, "ada/quiz", *flags)
        assert outcome.status == 1 and words in outcome.err
    assert not hub.asked


def test_changed_rows_are_refused(cli, hub, quiz):
    shutil.copy(next(quiz.glob("summary/*")), next(quiz.glob("chunked/*")))
    assert "has changed since it was built" in cli("push", quiz, "ada/quiz").err


def test_a_text_free_push_holds_no_text_and_verifies_a_build(cli, hub, quiz, monkeypatch):
    assert cli("push", quiz, "ada/prints", "--text-free", "--public").status == 0
    files = contents(hub.repos["dataset", "ada/prints"])
    assert set(files) == {"README.md", "fingerprints.json"}
    texts = [
        "The Lamp",
        "Quill",
        "Chapter 1",
        "Tobias",
        "Letters",
        SUMMARY[0],
        QUESTIONS[1]["question"],
        str(Path.cwd()),
    ]
    assert not any(text.encode() in content for text in texts for content in files.values())
    monkeypatch.delenv("HF_TOKEN")
    assert cli("verify", "ada/prints", "--data", quiz).status == 0
    assert "hf auth login" in cli("verify", "ada/absent", "--data", quiz).err


def test_a_trained_model_loads_by_id_and_takes_its_result(cli, hub, sample_build, tiny):
    options = {"data": sample_build, "config": "chunked"}
    run_training(tiny("choice"), out="tuned", max_steps=1, batch_size=2, max_length=64, **options)
    write("tuned/notes.txt", "private")
    local = run_evaluation("tuned", out="run", max_length=64, overflow="truncate", **options)
    assert "Push the model first" in cli("push", "run", "ada/tuned", "--dataset-id", "ada/quiz").err
    repo = hub.create("ada/tuned", "model", {"training.json": b"{}", "model-00002.safetensors": b"old"}, private=True)
    assert cli("push", "tuned", "ada/tuned").status == 0
    assert not {"notes.txt", "model-00002.safetensors"} & set(repo.files)
    assert not any("/" in name or str(Path.cwd().parent).encode() in content for name, content in repo.files.items())
    by_id = run_evaluation("ada/tuned", out="hub-run", max_length=64, overflow="truncate", **options)
    assert (by_id["metrics"], by_id["training_overlap"]) == (local["metrics"], {"works": 0, "questions": 0})

    assert "--dataset-id" in cli("push", "run", "ada/tuned").err
    assert "scored ada/tuned, not ada/other" in cli("push", "hub-run", "ada/other", "--dataset-id", "ada/quiz").err
    assert cli("push", "run", "ada/tuned", "--dataset-id", "ada/quiz").status == 0
    ((path, content),) = repo.commits[-1].added.items()
    (entry,) = parse_eval_result_entries(yaml.safe_load(content))
    assert path.startswith(".eval_results/")
    assert (entry.dataset_id, entry.value) == ("ada/quiz", pytest.approx(local["metrics"]["accuracy"], abs=1e-6))
    assert entry.task_id in [task["id"] for task in yaml.safe_load((sample_build / "eval.yaml").read_text())["tasks"]]

    # The score stays with the weights that earned it, and goes when they do.
    assert cli("push", "tuned", "ada/tuned").status == 0 and path in repo.files
    run_training(tiny("choice"), out="retuned", max_steps=2, batch_size=2, max_length=64, **options)
    assert path in cli("push", "retuned", "ada/tuned", "--dry-run").out and path in repo.files
    assert cli("push", "retuned", "ada/tuned").status == 0 and path not in repo.files

    write("tuned/training.json", json.dumps(read_json("tuned/training.json") | {"finished": False}))
    assert "not a finished training run" in cli("push", "tuned", "ada/tuned").err
