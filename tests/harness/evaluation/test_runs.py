from collections import Counter
from pathlib import Path

import pytest

from harness import run_evaluation
from harness.baselines.rules import RuleScorer
from harness.runs.folder import claimed
from qa_corpus import InputError
from qa_corpus.support.intervals import mean_interval
from tests.support import QUESTIONS, predictions, read_json, section, snapshot, write, write_sections
from tests.tiny_models import save_tiny_model


@pytest.fixture
def scored_ids(monkeypatch):
    """Every id that a baseline scores. With `stop` in it, the second group is interrupted."""
    seen, score = [], RuleScorer.answer

    def watched(self, questions):
        if "stop" in seen and len(seen) > 1:
            seen.remove("stop")
            raise KeyboardInterrupt
        seen.extend(question.id for question in questions)
        return score(self, questions)

    monkeypatch.setattr(RuleScorer, "answer", watched)
    return seen


def test_the_run_folder_holds_the_contracts_fields(sample_build):
    results = run_evaluation("baseline:longest", data=sample_build, split="all", out="run")
    assert read_json("run/results.json") | {"run_folder": "run"} == results
    assert (results["format_version"], results["task"], results["config"], results["n"]) == (
        1,
        "choice",
        "summary",
        222,
    )
    assert {"model", "split", "truncated", "scoring_seconds", "questions_hash", "rows_hash"} < results.keys()
    rows = predictions(results)
    assert list(rows[0])[:6] == ["id", "work_id", "scores", "prediction", "label", "truncated"]
    low, high = results["metrics"]["accuracy_interval"]
    assert low < results["metrics"]["accuracy"] == sum(row["prediction"] == row["label"] for row in rows) / 222 < high
    assert results["metrics"]["accuracy"] < 0.36


def test_a_killed_run_resumes_without_scoring_anything_twice(sample_build, scored_ids):
    options = {"data": sample_build, "split": "all"}
    scored_ids.append("stop")
    with pytest.raises(KeyboardInterrupt):
        run_evaluation("baseline:overlap", out="run", **options)
    [journal] = Path("run").glob("progress-*")
    write(journal, journal.read_text() + '\n{"seconds": 1, "scored": {"cut')
    assert 0 < len(scored_ids) < 222
    resumed = run_evaluation("baseline:overlap", out="run", **options)
    assert run_evaluation("baseline:overlap", out="run", **options) == resumed
    assert len(scored_ids) == len(set(scored_ids)) == 222
    assert predictions(resumed) == predictions(run_evaluation("baseline:overlap", out="whole", **options))


def test_new_weights_under_an_old_name_are_never_reused(sample_build):
    scores = []
    for seed in [0, 1]:
        model = save_tiny_model("gpt2", "model", seed)
        results = run_evaluation(model, data=sample_build, limit=2, out="run", overwrite=True)
        scores.append(predictions(results)[0]["scores"])
    assert scores[0] != scores[1]


def test_a_limited_run_is_never_reused(sample_build, scored_ids):
    shared = {"data": sample_build, "out": "run", "overwrite": True}
    sizes = [run_evaluation("baseline:random", limit=limit, **shared)["n"] for limit in [4, None]]
    assert (sizes, len(scored_ids)) == ([4, 66], 70)


def test_new_rows_or_labels_change_the_right_hash(cli):
    def hashes(**changes):
        cli("build", write_sections(section(**changes)), "--config", "summary")
        results = run_evaluation("baseline:overlap", out="run", overwrite=True)
        return results["questions_hash"], results["rows_hash"]

    first, summary, key = hashes(), hashes(summary=["Gold."]), hashes(qa_list=[q | {"label": 0} for q in QUESTIONS])
    assert (first[0] == summary[0], first[1] == summary[1]) == (True, False)
    assert (first[0] == key[0], first[1] == key[1]) == (False, True)


def test_a_limit_is_spread_over_the_works_and_agrees_across_configurations(sample_build):
    summary, chunked = (
        predictions(run_evaluation("baseline:random", data=sample_build, config=config, split="all", limit=28))
        for config in ["summary", "chunked"]
    )
    assert list(Counter(row["work_id"] for row in summary).values()) == [2] * 14
    assert [(row["id"], row["scores"]) for row in summary] == [(row["id"], row["scores"]) for row in chunked]


def test_a_folder_in_use_or_with_other_results_is_left_alone(sample_build):
    write("theirs/results.json", '{"bleu": 1}')
    with pytest.raises(InputError, match="not from sparknotes-qa"):
        run_evaluation("baseline:random", data=sample_build, out="theirs")
    assert snapshot("theirs") == {"results.json": b'{"bleu": 1}'}
    with claimed(Path("busy")), pytest.raises(InputError, match="Another run"):
        run_evaluation("baseline:random", data=sample_build, out="busy")


def test_the_interval_widens_when_works_differ_and_is_null_for_one_work():
    correct = [1.0] * 100 + [0.0] * 100
    alike = mean_interval(correct, [str(index % 20) for index in range(200)])
    unlike = mean_interval(correct, [str(index // 10) for index in range(200)])
    assert alike == pytest.approx([0.4314, 0.5686], abs=1e-4)  # Wilson's, for 100 of 200.
    assert unlike == pytest.approx([0.2599, 0.7401], abs=1e-4)  # Student's, for ten ones and ten zeros.
    assert mean_interval(correct, ["one"] * 200) is None
