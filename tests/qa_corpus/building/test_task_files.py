"""The task files for other harnesses. lm-evaluation-harness is slow to start, so benchmarks/ runs the real one."""

import runpy
import shutil
from pathlib import Path

import datasets
import jinja2
import pytest
import yaml

from harness import run_evaluation
from harness.outputs import Capabilities
from harness.scorers.prompting import LikelihoodScorer
from harness.settings import ModelSettings, PromptSettings, TaskSettings
from harness.tasks import make_task
from harness.tasks.rows import open_rows
from qa_corpus.building.manifest import licence_of, restricted_parts
from qa_corpus.checkpoints import find_checkpoint
from tests.support import predictions, read_json, section, snapshot, write, write_sections


@pytest.fixture
def moved(sample_build):
    return Path(shutil.copytree(sample_build, "a new place/quiz")).resolve()


def asked_by_us(folder, config):
    task = make_task(open_rows(folder, config, "test"), None, TaskSettings(threshold=0 if config == "rte" else None))
    labels = {example.question.id: example.label for example in task.examples}
    return {question.id: (question, labels[question.id]) for question in task.questions(Capabilities(prompted=True))}


@pytest.mark.parametrize("config", ["chunked", "rte"])
def test_lm_eval_is_given_our_scorers_prompts(moved, tiny, config):
    scorer, ours = (
        LikelihoodScorer(find_checkpoint(tiny("gpt2")), ModelSettings(), PromptSettings()),
        asked_by_us(moved, config),
    )
    plain, chat = (
        yaml.load((moved / f"tasks/sparknotes_qa_{config}{ending}.yaml").read_text(), yaml.BaseLoader)
        for ending in ["", "_chat"]
    )
    module, function = plain["custom_dataset"].split(".")
    rows = runpy.run_path(str(moved / f"tasks/{module}.py"))[function](**plain["metadata"])[plain["test_split"]]
    assert set(rows["id"]) == set(ours)
    prompt, turn = (jinja2.Template(task["doc_to_text"]) for task in [plain, chat])
    for row in rows:
        question, label = ours[row["id"]]
        turns, answers = scorer.prompts.turns(question, scorer.style), scorer.answers(question)
        assert (prompt.render(row), turn.render(row)) == (scorer.language_model.prompt(turns), turns[0]["content"])
        choices = plain["doc_to_choice"]
        assert (row[choices] if isinstance(choices, str) else choices) == list(answers)
        assert row[plain["doc_to_target"]] == label


@pytest.fixture
def inspect_ai(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    # It is no part of the dev extra, because it would hold fsspec and python-dateutil at older releases.
    return pytest.importorskip("inspect_ai", reason="needs: pip install inspect_ai")


@pytest.mark.parametrize("config", ["chunked", "rte"])
def test_inspect_asks_our_questions_and_scores_them_by_our_key(moved, inspect_ai, config):
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    def always_b(*request):
        # Left to count the tokens itself, the scripted model would download a tokenizer.
        return ModelOutput.from_content("mockllm", "ANSWER: B").model_copy(update={"usage": ModelUsage()})

    task = runpy.run_path(str(moved / "tasks/inspect_task.py"))["sparknotes_qa"](config)
    ours = asked_by_us(moved, config)
    assert {each.id: (each.input, each.choices, each.target) for each in task.dataset} == {
        key: (question.text, list(question.options), "ABCD"[label]) for key, (question, label) in ours.items()
    }
    [log] = inspect_ai.eval(task, model=get_model("mockllm/model", custom_outputs=always_b), limit=8, display="none")
    assert all(ours[each.id][0].context in each.messages[0].text for each in log.samples)
    right = [ours[each.id][1] == 1 for each in log.samples]
    assert (len(right), log.results.scores[0].metrics["accuracy"].value) == (8, sum(right) / 8)


@pytest.mark.parametrize("other", ["lm_eval", "inspect_ai"])
@pytest.mark.parametrize("config", ["chunked", "gutenberg"])
def test_both_leave_out_the_flagged_questions_as_we_do(sample_build, request, config, other):
    if other == "inspect_ai":
        request.getfixturevalue("inspect_ai")

    def flagged(row):
        if "questions" in row:
            return {"questions": list(map(flagged, row["questions"]))}
        return row | {"flag": "no single answer", "erratum": "Two fit."} if row["label"] == 0 else row

    rows = datasets.load_dataset(str(sample_build), config, split="test").map(flagged)
    results = run_evaluation("baseline:random", data=rows)
    tasks, ours = shutil.copytree(sample_build / "tasks", Path(results["data"], "tasks")), predictions(results)
    if other == "lm_eval":
        ids = runpy.run_path(str(tasks / "lm_eval_rows.py"))["load"](config, "test")["scored"]["id"]
    else:
        ids = [each.id for each in runpy.run_path(str(tasks / "inspect_task.py"))["sparknotes_qa"](config).dataset]
    assert set(ids) == {each["id"] for each in ours}
    assert results["left_out"]["flagged"] > 0


def test_no_file_names_this_machine_and_the_card_names_every_column(sample_build):
    places = [str(sample_build.parent).encode(), str(Path(__file__).parents[3]).encode() + b"/"]
    assert not any(place in content for place in places for content in snapshot(sample_build).values())
    card = (sample_build / "README.md").read_text()
    for config in read_json(sample_build / "manifest.json")["configs"]:
        columns = datasets.load_dataset(str(sample_build), config, split="test").column_names
        assert [name for name in [config, *columns] if f"`{name}`" not in card] == []


def test_a_build_without_test_rows_offers_what_it_has_and_survives_being_run(cli):
    write_sections(section(split="train"))
    assert cli("build", "quiz.json", "--config", "summary").status == 0
    task = yaml.load(Path("sparknotes_qa/tasks/sparknotes_qa_summary.yaml").read_text(), yaml.BaseLoader)
    assert task["metadata"]["split"] == "train" and "fewshot_split" not in task
    write("sparknotes_qa/tasks/__pycache__/lm_eval_rows.cpython-311.pyc", b"")
    assert cli("build", "quiz.json", "--config", "summary").status == 0


def test_books_are_restricted_whatever_the_questions_licence(sample_build):
    manifest = read_json(sample_build / "manifest.json")
    assert (licence_of(manifest), restricted_parts(manifest)) == ("cc0-1.0", [])
    with_books = manifest | {"holds_books": True}
    assert (licence_of(with_books), len(restricted_parts(with_books))) == ("other", 1)


def test_a_manifest_of_the_first_release_is_judged_by_its_configurations(sample_build):
    manifest = read_json(sample_build / "manifest.json")
    del manifest["holds_books"]
    assert licence_of(manifest | {"configs": {"summary": {}}}) == "cc0-1.0"
    assert licence_of(manifest | {"configs": {"gutenberg_passages": {}}}) == "other"
