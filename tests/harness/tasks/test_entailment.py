import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, precision_score, recall_score

from harness import run_evaluation
from harness.tasks.entailment import best_threshold
from qa_corpus import InputError
from tests.support import predictions, section, write_sections


@pytest.mark.parametrize("kind", ["nli", "t5", "llama", "baseline:overlap"])
def test_pairs_are_scored_alone_and_by_question(kind, tiny, sample_build):
    results = run_evaluation(kind if ":" in kind else tiny(kind), data=sample_build, config="rte", limit=42)
    rows, metrics = predictions(results), results["metrics"]
    assert (results["task"], results["n"], results["threshold_from"]) == ("entailment", 42, "validation")
    assert all(row["prediction"] == (row["scores"][0] <= results["threshold"]) for row in rows)
    labels, called = ([row[name] for row in rows] for name in ["label", "prediction"])
    for name, measure in {"f1": f1_score, "precision": precision_score, "recall": recall_score}.items():
        assert metrics[name] == pytest.approx(measure(labels, called, pos_label=0, zero_division=0))
    assert metrics["majority_accuracy"] == pytest.approx(sum(labels) / 42)
    # The eleventh question was cut short by the limit.
    whole = [rows[start : start + 4] for start in range(0, 40, 4)]
    right = sum(max(pairs, key=lambda row: (row["scores"][0], "drawn" in row))["label"] == 0 for pairs in whole)
    assert (metrics["questions"], metrics["question_accuracy"]) == (10, right / 10)


def test_the_threshold_never_comes_from_the_scored_labels(cli):
    def threshold(test_label, validation_label):
        asked = {"question": "What does Tobias carry ashore?", "answers": ["A tin of letters", "A red cat"]}
        works = {"test": test_label, "validation": validation_label}
        quizzes = {s: [asked | {"label": n, "question": f"{asked['question']} ({s})"}] for s, n in works.items()}
        write_sections(*(section(title=s, split=s, qa_list=quiz) for s, quiz in quizzes.items()))
        assert cli("build", "quiz.json").status == 0
        return run_evaluation("baseline:overlap", config="rte", out="run", overwrite=True)["threshold"]

    assert threshold(0, 0) == threshold(1, 0) != threshold(1, 1)
    for split in ["validation", "all"]:
        assert run_evaluation("baseline:overlap", config="rte", split=split)["threshold_from"] == "the default"
    assert run_evaluation("baseline:overlap", config="rte", threshold=2)["metrics"]["recall"] == 0


@given(st.lists(st.tuples(st.integers(-5, 5), st.booleans()), min_size=1, max_size=12))
def test_no_threshold_has_a_better_f1(pairs):
    def f1(threshold):
        called = [entailed for score, entailed in pairs if score > threshold]
        return 2 * sum(called) / max(1, len(called) + sum(entailed for _, entailed in pairs))

    assert f1(best_threshold(*zip(*pairs, strict=True))) == max(map(f1, range(-6, 6)))


def test_unrelated_premises_leave_the_best_option_alone(cli, sample_build):
    assert cli("build", "--config", "rte", "--unrelated-premises").status == 0
    plain, mixed = (
        run_evaluation("baseline:overlap", data=data, config="rte") for data in [sample_build, "sparknotes_qa"]
    )
    assert mixed["n"] == 2 * plain["n"]
    assert mixed["metrics"]["majority_accuracy"] == 0.875
    assert mixed["metrics"]["question_accuracy"] == plain["metrics"]["question_accuracy"]


def test_either_form_gives_the_same_scores_on_questions_and_on_pairs(tiny, sample_build):
    scores = {}
    for form in ["rewritten", "concatenated"]:
        choice = run_evaluation(tiny("nli"), data=sample_build, config="chunked", form=form)
        pairs = run_evaluation(tiny("nli"), data=sample_build, config="rte", form=form, threshold=0)
        scores[form] = [score for row in predictions(choice) for score in row["scores"]]
        assert scores[form] == pytest.approx([row["scores"][0] for row in predictions(pairs)], abs=1e-3)
    assert scores["rewritten"] != scores["concatenated"]


def test_one_command_compares_the_forms(cli, tiny, sample_build):
    outcome = cli(
        "compare-forms", tiny("nli"), "--data", sample_build, "--config", "chunked", "--out", "forms", "--json"
    )
    comparison = json.loads(outcome.out)
    assert comparison == json.loads(cli("compare", "forms/rewritten", "forms/concatenated", "--json").out)
    assert sum(part["n"] for part in comparison["breakdown"]["question_word"].values()) == comparison["n"] == 66
    again = ["compare-forms", tiny("nli"), "--data", sample_build, "--limit", 2, "--out", "forms"]
    assert "--overwrite" in cli(*again).err and cli(*again, "--overwrite").status == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"config": "chunked", "form": "rewritten"}, "--form is for the choice and nli scorers"),
        ({"config": "chunked", "threshold": 1}, "--threshold is for entailment pairs"),
        ({"config": "rte", "controls": True}, "Controls need questions with options"),
        ({"config": "rte", "threshold": float("nan")}, "finite"),
    ],
)
def test_a_setting_of_the_other_task_is_refused(settings, message, sample_build):
    with pytest.raises(InputError, match=message):
        run_evaluation("baseline:overlap", data=sample_build, **settings)
