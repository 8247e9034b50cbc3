"""Which column of a predictions file is scored, and what its numbers mean."""

import json
from dataclasses import asdict

import numpy as np
import pytest
from datasets import load_dataset
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness import Answer, run_evaluation
from harness.questions import Question
from harness.scorers.predictions_file import PredictionsScorer
from qa_corpus import InputError
from tests.quizzes import write_quiz
from tests.support import predictions, write

NAMES = ("Mara", "Odo", "Tobias", "Теге Тизабу")
NUMERALS = ("1", "2", "3", "4")


def read(content, options=NAMES, name="answers.csv", count=2):
    """Each question's scores, and the notes."""
    questions = [Question(f"q{number}", "", "Which?", options) for number in range(count)]
    scorer = PredictionsScorer(write(name, content), questions, [each.id for each in questions], [])
    [scored] = scorer.stream([questions], None)
    return [each.scores for each in scored.values()], " ".join(scorer.notes)


def choices(answers, options=NAMES):
    lines = [f"q{number},{answer}" for number, answer in enumerate(answers)]
    scores, notes = read("\n".join(["id,prediction", *lines]), options, count=len(answers))
    return [int(np.argmax(each)) if any(each) else None for each in scores], notes


@pytest.mark.parametrize("other", ["model_answer", "output", "question"])
def test_a_column_named_answer_is_not_scored_beside_an_unknown_one(other):
    with pytest.raises(InputError, match=f"which column .*'{other}'.* to 'prediction'"):
        read(f"id,Answer,{other}\nq0,1,0\nq1,2,0\n")
    with pytest.raises(InputError, match="which column"):
        read(json.dumps([{"id": each, "answer": 1, other: 0} for each in ["q0", "q1"]]), name="answers.json")


@pytest.mark.parametrize(
    "content",
    [
        'id,answer,scores\nq0,1,"[1,0,0,0]"\nq1,2,"[1,0,0,0]"',
        "id,answer,pred\nq0,1,0\nq1,2,0",
        ",id,answer\n0,q0,0\n1,q1,0",
    ],
)
def test_a_column_named_answer_is_the_last_resort(content):
    assert read(content) == ([[1, 0, 0, 0]] * 2, "")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.integers(-1, 3), min_size=1, max_size=6), st.sampled_from(["{:.18e}", "{:.0E}", "{:.3f}", "{}"]))
def test_an_index_in_any_notation(indexes, notation):
    assert choices(list(map(notation.format, indexes)))[0] == [None if each < 0 else each for each in indexes]


@pytest.mark.parametrize(
    ("answers", "options", "expected", "doubt"),
    [
        ([3, 2], NUMERALS, [3, 2], "may be the options' text or places that count from 1"),
        ([3, 0], NUMERALS, [3, 0], ""),
        ([4, 2], NUMERALS, [3, 1], ""),
        ([4, 2], ("4", "3", "2", "1"), [0, 2], "read as the options' text, but may be places"),
        ([1984, 2.5], ("2.50", "1984"), [1, 0], ""),
        ([2, "none"], ("2", "1", "none"), [0, 2], ""),
        ([2, "(B)", 0], ("2", "1", "none"), [2, 1, 0], ""),
        ([1, 2], NAMES, [1, 2], "may be places that count from 1"),
        (["Odo.", "Теге Тизабу"], NAMES, [1, 3], ""),
    ],
)
def test_the_whole_file_says_what_a_number_means(answers, options, expected, doubt):
    found, notes = choices(answers, options)
    assert (found, doubt in notes, bool(notes)) == (expected, True, bool(doubt))


def test_a_number_that_fits_no_reading_is_refused():
    with pytest.raises(InputError, match=r"line 3: .* the index 4, .* count from 1"):
        choices([1, 4])
    with pytest.raises(InputError, match=r"line 4: .* 1, which is no option's text"):
        choices(["none", 2, 1], ("2", "7", "none"))


@pytest.mark.parametrize("scores", [[0.1, 0.7, 0.2, 0], ["0.1", "0.7", "0.2", "0"], "[1.e-01 7.e-01 2.e-01 0.e+00]"])
def test_scores_as_numbers_as_text_and_as_numpy_prints_them(scores):
    rows = [{"id": each, "prediction": 1, "scores": scores} for each in ["q0", "q1"]]
    assert read(json.dumps(rows), name="answers.json") == ([[0.1, 0.7, 0.2, 0]] * 2, "")


@pytest.mark.parametrize("scores", [[0, 1, 0, 0], [1, float("nan"), 0, 0], [1, 0]])
def test_scores_that_are_set_aside_are_counted(scores):
    rows = [{"id": each, "prediction": 0, "scores": scores} for each in ["q0", "q1"]]
    found, notes = read(json.dumps(rows), name="answers.json")
    assert found == [[1, 0, 0, 0]] * 2
    assert "2 of 2 predictions are scored without their scores" in notes


def test_an_id_that_one_object_has_twice_is_refused():
    with pytest.raises(InputError, match="'q0' is repeated"):
        read('{"q0": 0, "q1": 1, "q0": 2}', name="answers.json")


def first_answer(content, name="answers.csv"):
    question = Question("q0", "Odo hid the key.", "Who, Odo?", NAMES)
    [scored] = PredictionsScorer(write(name, content), [question], ["q0"], []).stream([[question]], None)
    return scored[question.key]


@pytest.mark.parametrize(
    ("column", "cell", "expected"),
    [
        *(
            ("evidence", spans, [[0, 3], [8, 15]])
            for spans in [
                "[[0, 3], [8, 15]]",
                "[(0, 3), (8, 15)]",
                "[[0.0, 3.0], ['8', '15']]",
                "[[ 0  3]\n [ 8 15]]",
                "[array([0, 3]) array([ 8, 15])]",
                "[{'start': 0, 'end': 3}, {'start': 8, 'end': 15}]",
            ]
        ),
        ("evidence", "[]", []),
        ("evidence", "NaN", None),
        *(("input_tokens", count, 1200) for count in ["1200", "1200.0", "1,200", "1.200", "1 200", "1.2E+03"]),
        ("output_tokens", "", None),
        *(("cost", price, 0.002) for price in ["0.002", "0,002", "$0.002", "0,002 €", "2e-3"]),
        ("trace", "['search', {'read': 3}]", ["search", {"read": 3}]),
        ("trace", "I searched.", ["I searched."]),
        *(("error", nothing, None) for nothing in ["", " ", "False", "0", "None"]),
    ],
)
def test_what_an_answer_cites_and_spent_as_tables_hold_it(column, cell, expected):
    answer = first_answer(f'id,prediction,{column}\nq0,B,"{cell}"')
    assert (answer.scores, getattr(answer, column)) == ([0, 1, 0, 0], expected)


@pytest.mark.parametrize(
    ("column", "cell", "fault"),
    [
        ("evidence", "[[0, 17]]", "outside the text"),
        ("evidence", "Odo hid", "pairs of character offsets"),
        ("input_tokens", "-1", "0 or more"),
        ("input_tokens", "2.000", "thousands or decimals"),
        ("cost", "1,234", "thousands or decimals"),
        ("cost", "free", "Give a number"),
    ],
)
def test_a_faulty_detail_is_refused_with_its_line(column, cell, fault):
    with pytest.raises(InputError, match=f"line 2: question q0 has .*{fault}"):
        first_answer(f'id,prediction,{column}\nq0,B,"{cell}"')


def test_the_fields_of_an_answer_by_id():
    answer = first_answer(json.dumps({"q0": asdict(Answer(text="It is Odo.", input_tokens=9))}), "answers.json")
    assert (answer.scores, answer.input_tokens, answer.self_reported) == ([0, 1, 0, 0], 9, True)
    assert first_answer('id,text,prediction\nq0,"Who, Odo?",').declined


def test_a_file_is_scored_as_the_function_that_gave_its_answers(cli):
    def agent(question):
        return Answer(choice=1, evidence=[(0, 4000)], input_tokens=900, output_tokens=40, cost=0.002, trace=["read"])

    cli("build", *write_quiz(), "--config", "gutenberg")
    made = run_evaluation(agent)
    again = run_evaluation(f"predictions:{made['run_folder']}/predictions.jsonl")
    assert (predictions(again), again["usage"]) == (predictions(made), made["usage"])

    failed, *rest = predictions(made)
    rows = [{"id": failed["id"], "error": "Timeout", "input_tokens": 100}, *rest]
    results = run_evaluation(f"predictions:{write('failed.json', json.dumps(rows))}")
    assert (results["failed"], results["usage"]["input_tokens"], predictions(results)[0]["prediction"]) == (1, 800, -1)
    assert "1 of 8 questions failed, and count as wrong. The first error: Timeout" in results["notes"]


def test_evidence_that_was_copied_from_the_dataset_is_noted(cli):
    cli("build", *write_quiz(), "--config", "gutenberg")
    [book] = load_dataset("sparknotes_qa", name="gutenberg", split="test")
    rows = [each | {"prediction": 0} for each in book["questions"]]
    results = run_evaluation(f"predictions:{write('rows.json', json.dumps(rows))}")
    assert (results["metrics"]["evidence_recall"], "copied from the dataset" in str(results["notes"])) == (1, True)
