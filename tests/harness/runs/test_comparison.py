import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import run_evaluation
from harness.baselines.rules import RuleScorer
from qa_corpus.support.intervals import paired_difference
from tests.support import QUESTIONS, section, write, write_sections


def test_two_contexts_for_the_same_questions_compare(cli, sample_build):
    first = run_evaluation("baseline:overlap", data=sample_build, config="chunked", split="all", out="a")
    second = run_evaluation("baseline:longest", data=sample_build, config="coref", split="all", out="b")
    found = json.loads(cli("compare", "a", "b/results.json", "--json").out)
    assert found["difference"] == pytest.approx(first["metrics"]["accuracy"] - second["metrics"]["accuracy"])
    assert found["low"] < found["difference"] < found["high"]
    assert (found["first_better"] - found["second_better"]) / 222 == pytest.approx(found["difference"])
    assert "different configurations" in cli("compare", "a", "b").out
    same = json.loads(cli("compare", "a", "a", "--json").out)
    assert [same[name] for name in ["difference", "low", "high", "p"]] == [0, 0, 0, 1]


def test_other_questions_need_intersection(cli, sample_build):
    for out, options in {
        "all": {},
        "some": {"limit": 9},
        "train": {"split": "train"},
        "rte": {"config": "rte"},
    }.items():
        run_evaluation("baseline:random", data=sample_build, out=out, **options)
    assert "--intersection" in cli("compare", "all", "some").err
    assert json.loads(cli("compare", "all", "some", "--intersection", "--json").out)["n"] == 9
    assert "share no question" in cli("compare", "all", "train", "--intersection").err
    assert "entailment" in cli("compare", "all", "rte").err
    assert "not a run folder" in cli("compare", "all", "nowhere").err
    write("some/predictions.jsonl", Path("all/predictions.jsonl").read_text())
    assert "has changed since its run" in cli("compare", "all", "some").err


def test_another_answer_key_is_refused(cli):
    for label in [0, 1]:
        cli("build", write_sections(section(qa_list=[QUESTIONS[0] | {"label": label}])))
        run_evaluation("baseline:random", out=f"run{label}")
    assert "different answer keys" in cli("compare", "run0", "run1").err


@given(st.lists(st.tuples(st.sampled_from([-1, 0, 1, 1, 1]), st.sampled_from("abcde")), min_size=1, max_size=60))
def test_the_interval_and_the_p_value_agree(pairs):
    differences, works = zip(*pairs, strict=True)
    found, reversed_ = paired_difference(differences, works), paired_difference([-each for each in differences], works)
    if len(set(works)) == 1:
        assert found["p"] is found["low"] is None
    else:
        assert (found["p"] < 0.05) == (found["low"] > 0 or found["high"] < 0)
        assert (found["p"], found["low"]) == pytest.approx((reversed_["p"], -reversed_["high"]))


def test_agreeing_on_a_few_questions_is_no_proof_of_equality():
    assert paired_difference([0] * 5, list("aabbc")) == pytest.approx(
        {"difference": 0, "low": -0.434, "high": 0.434, "p": 1}, abs=1e-3
    )
    assert paired_difference([0] * 1000, list("ab") * 500)["high"] < 0.004
    assert paired_difference([0] * 5, list("aabbc"), one_system=True)["high"] == 0


def test_controls_are_added_without_scoring_the_questions_again(cli, sample_build, monkeypatch):
    options = {"data": sample_build, "config": "chunked", "split": "all"}
    plain = run_evaluation("baseline:overlap", out="run", controls="reordered", **options)
    shown, score = [], RuleScorer.answer
    monkeypatch.setattr(RuleScorer, "answer", lambda self, asked: shown.extend(asked) or score(self, asked))
    results = run_evaluation("baseline:overlap", out="run", controls=["closed-book", "options-only"], **options)
    assert sum(not question.context for question in shown) == 444
    assert sum(not question.text for question in shown) == 222
    assert {question.variant for question in shown} == {"closed_book", "options_only"}
    assert (results["metrics"], results["controls"]["reordered"]) == (plain["metrics"], plain["controls"]["reordered"])
    closed = run_evaluation("baseline:overlap", closed_book=True, **options)["metrics"]["accuracy"]
    control = results["controls"]["closed_book"]
    assert control["accuracy"] == pytest.approx(closed)
    assert control["gain"]["difference"] == pytest.approx(results["metrics"]["accuracy"] - closed)
    assert "reading adds" in cli("evaluate", "baseline:overlap", "--data", sample_build, "--controls").out


def test_reordering_exposes_a_liking_for_one_place(tiny, sample_build):
    def same_answer(model, **options):
        results = run_evaluation(model, data=sample_build, config="paragraph", controls="reordered", **options)
        return results["controls"]["reordered"]["same_answer"]

    assert same_answer(tiny("nli")) == 1
    assert same_answer(lambda question: 0) == 0
    # With no context every option ties, and the draw does not depend on their order.
    assert same_answer("baseline:overlap", closed_book=True) == 1
