"""Quiz files as people type them."""

import json
import re

import pytest

from qa_corpus import InputError
from qa_corpus.sources import read_source
from tests.support import write

EDITS = [
    {"find": "The inn", "versions": ["The byre", "The ruin"]},
    {"find": "A", "versions": ["B", "C"], "decoy": True},
]
QUESTION = {"kind": "detail", "question": "What?", "options": ["Byre", "Ruin"], "edits": EDITS, "quotes": ["Теге"]}
ABOUT = {"format_version": 1, "title": "The Inn", "author": "Ann Reed", "gutenberg_id": 7, "split": "test"}
QUIZ = json.dumps(ABOUT | {"model_written": True, "questions": [QUESTION]}, ensure_ascii=False, indent=1)
KEYS = sorted(set(re.findall(r'"(\w+)":', QUIZ)))


def read(text):
    return read_source(write("quiz.json", text)).quizzes


@pytest.mark.parametrize("key", KEYS)
def test_a_key_may_have_any_case_and_a_misspelt_one_is_named(key):
    for typed in [key.upper(), key.title().replace("_", ""), key.replace("_", " ") + " "]:
        assert read(QUIZ.replace(f'"{key}":', f'"{typed}":')) == read(QUIZ)
    slip = key[:2] + key[3:]
    with pytest.raises(InputError, match=f"unknown key '{slip}'. Did you mean '{key}'"):
        read(QUIZ.replace(f'"{key}":', f'"{slip}":'))


@pytest.mark.parametrize(
    ("old", "new"), [('"format_version": 1', '"format_version": "1"'), ('"detail"', '"Detail."'), ("true", '"yes"')]
)
def test_a_value_typed_another_way(old, new):
    assert read(QUIZ.replace(old, new)) == read(QUIZ)


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        ('"quotes": [], "quotes":', "'quotes' is repeated"),
        ('"Quotes": [], "quotes":', "'quotes' is given twice"),
        ('// Why\n"quotes":', "JSON has no comments"),
    ],
)
def test_a_slip_is_named(new, cause):
    with pytest.raises(InputError, match=cause):
        read(QUIZ.replace('"quotes":', new))


def test_a_remark_on_the_whole_file_is_ignored_with_a_warning(caplog):
    assert read(QUIZ.replace('"title":', '"licence": "CC0", "title":')) == read(QUIZ)
    assert "unknown key 'licence'. It is ignored" in caplog.text
