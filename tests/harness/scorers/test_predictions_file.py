"""Which column of a predictions file is scored, and what its numbers mean."""

import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness.questions import Question
from harness.scorers.predictions_file import PredictionsScorer
from qa_corpus import InputError
from tests.support import write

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
