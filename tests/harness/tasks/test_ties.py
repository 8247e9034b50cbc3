"""Equal scores earn chance, and the reordered control spares options that name others."""

import json
from collections import Counter
from pathlib import Path

import pytest
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st

from harness import run_evaluation
from harness.outputs import Answer
from harness.tasks.controls import depends_on_order
from harness.tasks.protocol import Task, chosen_option
from harness.tasks.ranking import rank_of
from harness.tasks.ties import drawn_order
from tests.support import predictions, read_json, write

COUNT = 200


def dataset(folder, label=0, options=lambda at: ["red", "blue", "green", "white"]):
    rows = [
        {"id": f"q{at}", "work_id": f"w{at % 10}", "context": "Nothing.", "question": f"Door {at}?"}
        | {"options": options(at), "label": label}
        for at in range(COUNT)
    ]
    Dataset.from_list(rows).to_parquet(f"{folder}/test.parquet")
    return folder


def build_quiz(cli, rows):
    """Each row is a question, its four options and its key."""
    lines = [f"Log {at},Crew,test,The page is smudged {at}.,{row}" for at, row in enumerate(rows)]
    header = "title,author,split,summary,question,a,b,c,d,answer"
    cli("build", write("quiz.csv", "\n".join([header, *lines])), "--config", "summary")


def chosen(results):
    return [row["prediction"] for row in predictions(results)]


def test_six_ties_are_counted_and_shown(cli):
    build_quiz(cli, [f"What was in crate {at}?,rope,salt,nails,wax,a" for at in range(6)])
    assert "6 of 6 questions were ties" in cli("evaluate", "baseline:overlap", "--out", "run").out
    results = read_json("run/results.json")
    assert results["ties"] == 6
    assert len(set(chosen(results | {"run_folder": "run"}))) > 1
    assert "6 of 6 questions were ties" in cli("table", "run").out
    assert "In the second run, 6 of 6" in cli("compare", "run", "run").out


def test_every_kind_of_system_gets_one_draw_whatever_the_key_or_seed():
    results = run_evaluation("baseline:overlap", data=dataset("a"), controls=True, out="run")
    accuracies = [results["metrics"]["accuracy"], *(control["accuracy"] for control in results["controls"].values())]
    assert accuracies == [pytest.approx(0.25, abs=0.1)] * 4
    write("scores.jsonl", "\n".join(json.dumps({"id": f"q{at}", "scores": [1] * 4}) for at in range(COUNT)))
    for system in [lambda question: [2.5] * 4, "predictions:scores.jsonl", "predictions:run/predictions.jsonl"]:
        other = run_evaluation(system, data=dataset("b", label=3), seed=7)
        assert (chosen(other), other["ties"]) == (chosen(results), COUNT)
    settled = (json.dumps({"id": f"q{at}", "prediction": 2, "scores": [0] * 4}) for at in range(COUNT))
    assert set(chosen(run_evaluation(f"predictions:{write('own.jsonl', chr(10).join(settled))}", data="a"))) == {2}


def test_a_draw_is_even_among_the_tied_options():
    counts = Counter(chosen_option(Answer(scores=[1, 0, 1, 1]), drawn_order(str(at))) for at in range(3000))
    assert counts == pytest.approx({0: 1000, 2: 1000, 3: 1000}, abs=100)


@given(st.lists(st.integers(0, 2), min_size=2, max_size=8), st.text(max_size=3))
def test_ranks_agree_with_the_choice(scores, question_id):
    ranks = [rank_of(label, scores, drawn_order(question_id)) for label in range(len(scores))]
    assert sorted(ranks) == list(range(1, len(scores) + 1))
    assert ranks.index(1) == chosen_option(Answer(scores=scores), drawn_order(question_id))


def test_the_best_of_equal_pairs_is_drawn():
    rows = [
        {"id": f"p{at}", "question_id": f"q{at // 4}", "work_id": f"w{at // 80}", "premise": "A.", "hypothesis": "B."}
        | {"label": int(at % 4 > 0)}
        for at in range(4 * COUNT)
    ]
    results = run_evaluation(lambda question: 0, data=Dataset.from_list(rows))
    assert (results["ties"], results["metrics"]["question_accuracy"]) == (COUNT, pytest.approx(0.25, abs=0.1))


def test_a_leaderboard_draws_too_and_keeps_an_earlier_releases_numbers(cli, monkeypatch):
    data = dataset("data", options=lambda at: ["red", "blue", "green", "All of the above" if at % 4 == 0 else "white"])
    new = run_evaluation("baseline:overlap", data=data, controls=True, out="new")
    with monkeypatch.context() as earlier:
        earlier.setattr(Task, "draws_ties", False)
        earlier.setattr("harness.evaluation.plan.SCORING_VERSION", 2)
        run_evaluation(lambda question: [0] * 4, data=data, out="old")
    for run in ["new", "old"]:
        cli("submit", run, "--out", f"{run}.json")
    assert cli("leaderboard", "new.json", "old.json", "--data", data, "--strict").status == 0
    old_entry, new_entry = read_json("leaderboard/leaderboard.json")["boards"][0]["entries"]
    assert (old_entry["metrics"]["accuracy"], new_entry["metrics"]["accuracy"]) == (1, new["metrics"]["accuracy"])
    assert "200 ties between options, settled by the first option" in old_entry["flags"]
    assert "200 ties between options, settled by a draw" in new_entry["flags"]
    assert new_entry["controls"]["reordered"]["left_out"] == new["controls"]["reordered"]["left_out"] == COUNT / 4
    assert "| baseline:overlap (" in Path("leaderboard/leaderboard.md").read_text()
    again = run_evaluation("predictions:new/predictions.jsonl", data=data, controls=True)
    assert again["controls"] == new["controls"]
    write("new.json", Path("old.json").read_text().replace('"scoring_version": 2', '"scoring_version": 3'))
    assert cli("leaderboard", "new.json", "--data", data, "--strict").status == 1


def test_a_question_that_names_letters_is_left_out_of_the_reordered_control(cli):
    build_quiz(cli, ["What was in the hold?,rope,salt,Both A and B,Neither of the above,c"])
    shown = []
    results = run_evaluation(lambda question: shown.append(question.options) or 2, controls="reordered", out="run")
    assert shown == [("rope", "salt", "Both A and B", "Neither of the above")]
    assert results["controls"] == {"reordered": {"left_out": 1}}
    assert "1 of 1 questions are left out of the reordered" in cli("evaluate", "baseline:random", "--controls").out
    assert cli("report", "run").status == cli("table", "run").status == 0


NAMING = """Both A and B|both (a) and (c)|A & C|A, B, and C|Neither A nor B|Either B or C|B and A are correct|B only
Only C|Same as A|All except D|Options 1 and 2|Both 1 and 3|A but not B|All of the above|NONE OF THE ABOVE.|All the above
He does all of the above|Neither of the two above|None of the answers below|The first two|None of the preceding|a and b
All of the reasons above|Both of them above"""
PLAIN = """A|A cat and a dog|The room above|Only a child|Both Tom and Huck|None of these|He lives above the shop
The following day|The first two chapters|To answer a letter|1 or 2 days|None of them|Plan B and a boat|3,000|1/2"""


def test_options_that_name_others_are_told_from_those_that_do_not():
    assert [each for each in NAMING.replace("\n", "|").split("|") if not depends_on_order([each])] == []
    assert [each for each in PLAIN.replace("\n", "|").split("|") if depends_on_order([each])] == []
