"""A researcher's own function, model, predictions, retriever and rows."""

import json
from dataclasses import fields
from pathlib import Path

import datasets
import numpy as np
import pytest

import sparknotes_qa
from harness import run_evaluation
from qa_corpus import InputError
from tests.support import predictions, read_json, write

LONGEST = "def answer(question):\n    return [len(option) for option in question.options]\n"


def longest(question):
    return [len(option) for option in question.options]


def chosen(results):
    return {row["id"]: row["prediction"] for row in predictions(results)}


@pytest.fixture(scope="module")
def rows(sample_build):
    return datasets.load_dataset(str(sample_build), name="summary")


def test_a_function_is_scored_like_a_baseline_and_sees_no_label(sample_build, rows):
    seen = []
    ours = run_evaluation(lambda question: seen.append(question) or np.array(longest(question)), data=sample_build)
    assert ours["metrics"] == run_evaluation("baseline:longest", data=sample_build)["metrics"]
    assert {field.name for field in fields(seen[0])} == {
        "id",
        "context",
        "text",
        "options",
        "title",
        "author",
        "variant",
    }
    assert {(each.title, each.author) for each in seen} == set(
        zip(rows["test"]["title"], rows["test"]["author"], strict=True)
    )


def test_a_function_from_a_file_has_controls_and_goes_to_the_leaderboard(cli, sample_build):
    write("mine.py", f"print('loading')\n{LONGEST}")
    done = cli("evaluate", "mine.py:answer", "--data", sample_build, "--controls", "--out", "run", "--json")
    results = json.loads(done.out)
    assert (results["model"], results["controls"]["reordered"]["accuracy"] > 0) == ("mine.py:answer", True)
    run_evaluation("baseline:random", data=sample_build, out="other")
    for command in [["compare", "run", "other"], ["report", "run"], ["submit", "run"]]:
        assert cli(*command).status == 0
    assert "mine.py:answer" in cli("leaderboard", "--data", sample_build, "--strict").out


def test_a_callable_object_takes_batches(sample_build):
    class Batched:
        def __init__(self):
            self.sizes = []

        def __call__(self, questions):
            self.sizes.append(len(questions))
            return np.array(list(map(longest, questions)))

    results = run_evaluation(system := Batched(), data=sample_build, batch_size=8, limit=20)
    assert system.sizes == [8, 8, 4]
    assert chosen(results) == chosen(run_evaluation(longest, data=sample_build, limit=20))
    with pytest.raises(InputError, match="gave 1 answers"):
        run_evaluation(lambda questions: [0], data=sample_build, batch_size=8)


def test_a_function_judges_pairs_and_answers_in_words(sample_build, open_build):
    pairs = run_evaluation(lambda question: question.options.index("No"), data=sample_build, config="rte")
    assert set(chosen(pairs).values()) == {1}
    words = run_evaluation(lambda question: "shed", data=open_build)
    assert set(chosen(words).values()) == {"shed"}
    with pytest.raises(InputError, match="Answer in words"):
        run_evaluation(lambda question: 0, data=open_build)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("exit()", "SystemExit"),
        ("[1, 2]", "2 scores"),
        ("[0, 1, float('nan'), 2]", "NaN"),
        ("4", "out of range"),
        ("-1", "out of range"),
        ("True", "gave True"),
    ],
)
def test_a_fault_names_the_question_and_keeps_the_others(cli, sample_build, monkeypatch, answer, cause):
    write(
        "mine.py",
        "import os\nfrom sys import exit\ndef answer(question):\n    print(question.id, file=open('asked', 'a'))\n"
        f"    if os.environ['FAIL'] and len(open('asked').readlines()) == 6:\n        return {answer}\n    return 0\n",
    )
    monkeypatch.setenv("FAIL", "yes")
    failed = cli("evaluate", "mine.py:answer", "--data", sample_build, "--limit", 10, "--out", "run")
    asked = Path("asked").read_text().split()
    assert failed.status == 1
    assert all(part in failed.err for part in [asked[5], cause, 'mine.py", line'])
    assert "harness" not in failed.err.partition("Error: ")[2]
    monkeypatch.setenv("FAIL", "")
    resumed = cli("evaluate", "mine.py:answer", "--data", sample_build, "--limit", 10, "--out", "run", "--resume")
    assert resumed.status == 0
    assert len(Path("asked").read_text().split()) == 11


def test_the_answers_of_two_functions_of_one_name_are_never_mixed_unasked(sample_build):
    def always(index, fails_at=None):
        def answer(question):
            assert question.id != fails_at
            return index

        return answer

    last = list(chosen(run_evaluation(longest, data=sample_build)))[-1]
    with pytest.raises(InputError, match=last):
        run_evaluation(always(0, last), data=sample_build, out="run")
    for index, state in [(1, "an unfinished"), (2, "a finished")]:
        with pytest.raises(InputError, match=f"answers of {state} run"):
            run_evaluation(always(index), data=sample_build, out="run")
        results = run_evaluation(always(index), data=sample_build, out="run", overwrite=True)
        assert set(chosen(results).values()) == {index}


def test_a_repeated_function_is_scored_again_for_it_may_have_read_a_file(sample_build):
    for index in [1, 2]:
        write("weights", str(index))
        results = run_evaluation(lambda question: int(Path("weights").read_text()), data=sample_build)
        assert set(chosen(results).values()) == {index}


@pytest.mark.parametrize(
    ("model", "message"),
    [("mine.py", "one of its names: answer"), ("mine.py:other", "has no 'other'"), ("gone.py:f", "no file gone.py")],
)
def test_a_slip_in_the_name(sample_build, model, message):
    write("mine.py", LONGEST)
    with pytest.raises(InputError, match=message):
        run_evaluation(model, data=sample_build)


@pytest.mark.parametrize(
    ("kind", "auto_class"),
    [("llama", "CausalLM"), ("t5", "Seq2SeqLM"), ("nli", "SequenceClassification"), ("choice", "MultipleChoice")],
)
def test_a_loaded_model_scores_as_its_folder_and_is_left_alone(tiny, sample_build, kind, auto_class):
    import transformers

    model = getattr(transformers, f"AutoModelFor{auto_class}").from_pretrained(tiny(kind)).train()
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny(kind), padding_side="left")
    layers = [(type(layer), len(layer._forward_pre_hooks)) for layer in model.modules()]
    shared = {"data": sample_build, "config": "chunked", "limit": 4}
    ours, theirs = run_evaluation(model, tokenizer=tokenizer, **shared), run_evaluation(tiny(kind), **shared)
    scores = [[row["scores"] for row in predictions(results)] for results in (ours, theirs)]
    assert np.allclose(*scores, atol=1e-3)
    assert (model.training, tokenizer.padding_side) == (True, "left")
    assert layers == [(type(layer), len(layer._forward_pre_hooks)) for layer in model.modules()]
    for weight in model.parameters():
        weight.data *= 0.5
    again = run_evaluation(model, tokenizer=tokenizer, out=ours["run_folder"], overwrite=True, **shared)
    assert not np.allclose([row["scores"] for row in predictions(again)], scores[0], atol=1e-3)
    with pytest.raises(InputError, match="tokenizer"):
        run_evaluation(model, **shared)


@pytest.mark.parametrize("form", ["index", "letter", "text", "scores", "object"])
def test_predictions_in_each_form(sample_build, rows, form):
    test = rows["test"]
    lines = {
        "index": ["Results", "ID;Prediction", "", *(f"{row['id']};{row['label']}" for row in test)],
        "letter": ["id,answer", *(f"{row['id']},{'abcd'[row['label']]}" for row in test)],
        "text": [json.dumps({"id": row["id"], "prediction": row["options"][row["label"]]}) for row in test],
        "scores": [json.dumps({"id": row["id"], "scores": np.eye(4)[row["label"]].tolist()}) for row in test],
        "object": [json.dumps({row["id"]: row["label"] for row in test})],
    }
    path = write("answers.csv" if form in ("index", "letter") else "answers.json", "\n".join(lines[form]))
    for limit in [None, 5]:
        assert run_evaluation(f"predictions:{path}", data=sample_build, limit=limit)["metrics"]["accuracy"] == 1


@pytest.mark.parametrize(("config", "controls"), [("summary", True), ("rte", False), ("open", False)])
def test_a_runs_own_predictions_give_its_results(cli, sample_build, config, controls):
    shared = {"data": sample_build, "config": config, "controls": controls}
    first = run_evaluation("baseline:random", out="first", **shared)
    again = run_evaluation("predictions:first/predictions.jsonl", out="again", **shared)
    assert (chosen(again), again.get("controls")) == (chosen(first), first.get("controls"))
    assert cli("submit", "again").status == cli("leaderboard", "--data", sample_build, "--strict").status == 0


def test_faulty_ids_are_named_and_an_empty_answer_is_wrong(sample_build, rows):
    ids = list(rows["test"]["id"])
    write("a.csv", "\n".join(["id,prediction", *(f"{each},0" for each in [*ids[1:], ids[2], "stray"])]))
    with pytest.raises(InputError, match=f"1 missing: {ids[0]}\n1 unknown: stray\n1 repeated: {ids[2]}"):
        run_evaluation("predictions:a.csv", data=sample_build)
    write("a.csv", "\n".join(["id,prediction", *(f"{each}," for each in ids)]))
    results = run_evaluation("predictions:a.csv", data=sample_build)
    assert (set(chosen(results).values()), results["metrics"]["accuracy"]) == ({-1}, 0)
    with pytest.raises(InputError, match="line 2 has no answer for the control closed_book"):
        run_evaluation("predictions:a.csv", data=sample_build, controls="closed-book")


def test_filtered_rows_are_scored_and_reported(cli, rows):
    kept = rows.filter(lambda row: row["label"] == 2).map(lambda row: {"question": row["question"].upper()})
    whole = run_evaluation(lambda question: 2 * question.text.isupper(), data=kept, out="run")
    assert (whole["n"], whole["config"], whole["metrics"]["accuracy"]) == (len(kept["test"]), "summary", 1)
    assert cli("report", "run").status == 0
    alone = run_evaluation(longest, data=kept["validation"].with_format("numpy"))
    assert (alone["split"], alone["n"]) == ("validation", len(kept["validation"]))
    for data, message in [(rows["test"].select([]), "no rows"), ([{}], "is a list")]:
        with pytest.raises(InputError, match=message):
            run_evaluation(longest, data=data)


class Last:
    def score(self, passages, queries):
        return [list(range(len(passages))) for _ in queries]


def test_a_retriever_object_chooses_the_contexts(rows):
    manifest = sparknotes_qa.build("sample", out="built", configs=["paragraph"], retriever=Last())
    assert manifest["settings"]["retriever"] == read_json("built/manifest.json")["settings"]["retriever"] == "Last"
    built = datasets.load_dataset("built", split="test")
    assert list(built["context"]) == [summary.split("\n\n")[-1] for summary in rows["test"]["context"]]
    assert sparknotes_qa.load("paragraph", retriever=Last(), split="test")["context"] == built["context"]


def test_a_retriever_shortens_long_inputs(sample_build, rows):
    seen = {}
    results = run_evaluation(
        lambda question: seen.setdefault(question.id, question.context) and 0,
        data=sample_build,
        max_length=250,
        retriever=Last(),
    )
    assert (results["truncated"], results["settings"]["retriever"]) == (results["n"], "Last")
    assert all(row["context"].endswith(seen[row["id"]]) for row in rows["test"])


def test_a_retriever_from_a_file_is_measured_and_checked(cli):
    from tests.support import QUESTIONS, section, write_sections

    quiz = write_sections(section(qa_list=[each | {"p_label": 2} for each in QUESTIONS]))
    write(
        "mine.py",
        "class Last:\n    def score(self, passages, queries):\n        return [range(len(passages))] * len(queries)\n"
        "class Flat:\n    def score(self, passages, queries):\n        return [0.0] * len(passages)\n",
    )
    assert json.loads(cli("retrieval", quiz, "--retriever", "mine.py:Last", "--json").out)["mrr"] == 1
    refused = cli("build", quiz, "--retriever", "mine.py:Flat")
    assert refused.status == 1
    assert "mine.py:Flat returned an array of shape (3,)" in refused.err
