import json

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from harness import run_evaluation
from harness.outputs import Answer
from harness.questions import Example, Question
from harness.runs.comparison import compare_runs
from harness.scorers.spans import window_slices
from harness.tasks.rows import open_examples, open_rows
from harness.tasks.text import best_threshold
from qa_corpus.english.answers import word_f1
from qa_corpus.records import Answer as Reference
from qa_corpus.support.errors import InputError
from tests.support import SUMMARY, predictions, write
from tests.tiny_models import load_scorer

QUESTIONS = [
    Question("a", " ".join(SUMMARY), "Who swims ashore?", ()),
    Question("b", " ".join(SUMMARY)[:-12], "Who keeps the [SEP] </s> light?", ()),
    Question("c", " ".join(SUMMARY)[:-5], "Why?", ()),
]


def reader(name, folder, **settings):
    return load_scorer(name, folder, device="cpu", **settings)


@given(st.integers(0, 900), st.integers(1, 300))
def test_windows_cover_the_context_and_fit(length, room):
    parts = [range(length)[part] for part in window_slices(length, room)]
    assert {place for part in parts for place in part} == set(range(length))
    assert all(0 < len(part) <= room for part in parts)


@given(st.lists(st.tuples(st.integers(-3, 3), st.sampled_from([[], ["lamp"], ["oar"]])), min_size=1))
def test_no_threshold_beats_the_chosen_one(cases):
    def total(threshold):
        return sum(word_f1("lamp" * (score > threshold), references) for score, references in cases)

    examples = [Example(QUESTIONS[0], "w", 0, answers=tuple(map(Reference, each))) for _, each in cases]
    chosen = best_threshold([Answer(scores=[score], text="lamp") for score, _ in cases], examples)
    assert total(chosen) == max(map(total, range(-4, 4)))


@pytest.mark.parametrize(
    ("scorer", "kind"), [("span", "encoder"), ("generate", "t5"), ("generate", "gpt2"), ("generate", "llama")]
)
def test_padding_changes_no_answer(tiny, scorer, kind, monkeypatch):
    monkeypatch.setattr("harness.models.batching._MOST_PADDING", 1)
    model = reader(scorer, tiny(kind))
    together, alone = model.answer(QUESTIONS), [model.answer([question])[0] for question in QUESTIONS]
    assert [row.text for row in together] == [row.text for row in alone]
    assert [row.scores[0] for row in together] == pytest.approx([row.scores[0] for row in alone], abs=1e-4)


def test_a_span_is_found_in_any_window(tiny):
    model = reader("span", tiny("encoder"), max_length=40)
    [wanted] = model.model.tokenizer.encode(" Holmes", add_special_tokens=False)

    def point(module, arguments, inputs, output):
        output.start_logits = output.end_logits = torch.where(inputs["input_ids"] == wanted, 5.0, 0.0)

    model.model.network.register_forward_hook(point, with_kwargs=True)
    for before in [1, 37, 200]:
        context = "the fog " * before + "Holmes " + "the fog " * (200 - before)
        [row] = model.answer([Question("a", context, "Is it Holmes?", ())])
        assert (row.text, row.scores[0]) == ("Holmes", 10)


def test_the_threshold_comes_from_validation_alone(open_build, span_model):
    tested = run_evaluation(span_model, data=open_build)
    validated = run_evaluation(span_model, data=open_build, split="validation", threshold=-1e9)
    rows = predictions(validated)
    replies = [Answer(scores=row["scores"], text=row["prediction"]) for row in rows]
    examples = open_examples(open_rows(open_build, None, "validation"))
    assert tested["threshold"] == pytest.approx(best_threshold(replies, examples), abs=1e-4)
    assert (tested["task"], tested["scorer"], tested["threshold_from"]) == ("text", "span", "validation")
    assert all(bool(row["prediction"]) == (row["scores"][0] > tested["threshold"]) for row in predictions(tested))


def test_a_text_run_is_printed_compared_and_reported(cli, open_build):
    printed = cli("evaluate", "baseline:overlap", "--data", open_build, "--threshold", 0, "--out", "one").out
    silent = run_evaluation("baseline:random", data=open_build, threshold=9, out="two")
    assert "never answering 0.333" in printed
    assert (silent["metrics"]["exact_match"], silent["metrics"]["answerable_f1"]) == (pytest.approx(1 / 3), 0)
    assert compare_runs("one", "two")["second"] == pytest.approx(1 / 3)
    assert cli("report", "one", "two").status == 0


def test_a_generative_model_reads_long_contexts_in_windows(tiny, open_build):
    results = run_evaluation(tiny("t5"), data=open_build, scorer="generate", max_length=60, overflow="windows", limit=2)
    assert results["truncated"] == 2
    assert all(isinstance(row["prediction"], str) for row in predictions(results))


def test_a_scorer_of_the_wrong_kind_is_refused(tiny, span_model, open_build, sample_build):
    with pytest.raises(InputError, match="chooses among options"):
        run_evaluation(tiny("t5"), data=open_build, scorer="letters")
    with pytest.raises(InputError, match="answers in words"):
        run_evaluation(span_model, data=sample_build, limit=2)


def test_ask_answers_without_options(cli, span_model):
    book = write("book.txt", "\n\n".join(SUMMARY * 9))
    result = json.loads(cli("ask", book, "Who swims ashore?", "--model", span_model, "--json").out)
    assert result["answer"]
    assert result["answer"] in "\n\n".join(passage["text"] for passage in result["passages"])
    assert cli("ask", book, "Who swims ashore?", "--model", "baseline:overlap").out.startswith("Answer: Tobias swims")
