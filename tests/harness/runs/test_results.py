import json
from pathlib import Path

import pytest

from harness import run_evaluation
from harness.runs.folder import read_run, write_run
from harness.runs.results import ModelSource, kind_in_earlier_release
from qa_corpus import InputError
from qa_corpus.support.storage import hash_file
from tests.support import read_json, write


@pytest.fixture
def stored(sample_build):
    run_evaluation("baseline:overlap", data=sample_build, limit=2, out="run")
    return read_json("run/results.json")


def first_prediction():
    return json.loads(Path("run/predictions.jsonl").read_text().splitlines()[0])


def store(results, *lines):
    write("run/predictions.jsonl", "".join(f"{line}\n" for line in lines))
    write("run/results.json", json.dumps(results | {"predictions_hash": hash_file(Path("run/predictions.jsonl"))}))


def test_unknown_fields_and_whole_numbers_survive_and_absent_fields_stay_absent(stored):
    line = json.dumps(first_prediction() | {"scores": [1, 0.5], "later": [1]})
    store(stored | {"later": {"a": 1}}, line)
    before = read_json("run/results.json")
    write_run(*read_run("run"))
    assert read_json("run/results.json") == before
    assert Path("run/predictions.jsonl").read_text() == f"{line}\n"
    assert "threshold" not in before
    assert "controls" not in line


@pytest.mark.parametrize(
    ("change", "named"),
    [({"n": "2"}, "n: "), ({"notes": None}, "notes: "), ({"task": "poetry"}, "task"), ({"metrics": {}}, "accuracy")],
)
def test_damaged_results_name_the_field(stored, change, named):
    write("run/results.json", json.dumps(stored | change))
    with pytest.raises(InputError, match=rf"results\.json is damaged\. .*{named}"):
        read_run("run")


def test_a_damaged_prediction_names_the_line_and_the_field(stored):
    whole = first_prediction()
    unlabelled = json.dumps({name: value for name, value in whole.items() if name != "label"})
    for line, named in [(unlabelled, "label: Field required"), ("{", "Expecting")]:
        store(stored, json.dumps(whole), line)
        with pytest.raises(InputError, match=rf"predictions\.jsonl, line 2 is damaged\. {named}"):
            read_run("run")


@pytest.mark.parametrize(
    ("stored", "kind", "public_id"),
    [
        (("baseline:overlap", None, "baseline:overlap", "baseline"), "baseline", "baseline:overlap"),
        (("ada/m", "a" * 40, "b" * 64, "letters"), "hub", "ada/m"),
        (("ada/m", None, "b" * 64, "letters"), "local", None),
        (("ada/m", None, "unknown", "letters"), "endpoint", None),
        (("predictions:mine.csv", None, "b" * 64, "predictions"), "predictions", None),
        (("reader:novel", None, "b" * 40, "letters"), "reader", None),
    ],
)
def test_a_run_of_an_earlier_release_gets_its_kind_of_model(stored, kind, public_id):
    source = ModelSource(*stored[:3], kind_in_earlier_release(*stored))
    assert (source.kind, source.public_id) == (kind, public_id)
