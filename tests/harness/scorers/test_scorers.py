import json
import shutil

import pytest
import torch
from transformers import AutoModelForMultipleChoice, AutoModelForSequenceClassification, AutoTokenizer

from harness import run_evaluation
from harness.context.fitter import fitted
from harness.questions import Question
from harness.scorers import choose_scorer
from qa_corpus import InputError
from qa_corpus.checkpoints import find_checkpoint
from tests.support import SUMMARY, predictions, read_json, write, write_sections
from tests.tiny_models import load_scorer

QUESTION = Question("1", SUMMARY[1], "What does Tobias carry?", ("A tin of letters", "Gold", "An oar"))
SCORERS = {
    "choice": "choice",
    "reranker": "choice",
    "encoder": "choice",
    "nli": "nli",
    "embedding": "embedding",
    "t5": "letters",
    "llama": "letters",
    "recurrent": "likelihood",
}


def scorer_for(model, name, **settings):
    return load_scorer(name, model, **settings)


def pair_inputs(model):
    claims = [f"{QUESTION.text} {option}" for option in QUESTION.options]
    return AutoTokenizer.from_pretrained(model)([QUESTION.context] * 3, claims, padding=True, return_tensors="pt")


@pytest.mark.parametrize("kind", SCORERS)
def test_the_scorer_is_chosen_from_the_configuration(tiny, kind):
    assert choose_scorer(find_checkpoint(tiny(kind)))[0] == SCORERS[kind]


def test_a_chat_model_without_its_template_is_scored_as_a_base_model(tiny, sample_build):
    results = run_evaluation(tiny("llama"), data=sample_build, limit=1, chat_template=False)
    assert results["scorer"] == "likelihood"


def test_choice_gives_the_heads_own_logits(tiny):
    inputs = {name: tensor[None] for name, tensor in pair_inputs(tiny("choice")).items()}
    expected = AutoModelForMultipleChoice.from_pretrained(tiny("choice"))(**inputs).logits[0].tolist()
    assert scorer_for(tiny("choice"), "choice").score([QUESTION])[0] == pytest.approx(expected, abs=1e-4)


def test_a_reranker_reads_the_query_first(tiny):
    scorer = scorer_for(tiny("reranker"), "choice")
    assert scorer.model.tokenizer.decode(scorer.encoder.encode(QUESTION)[0]["input_ids"]).startswith("<s>What does")


def test_nli_finds_the_entailment_label_by_name(tiny):
    logits = AutoModelForSequenceClassification.from_pretrained(tiny("nli"))(**pair_inputs(tiny("nli"))).logits
    [scores] = scorer_for(tiny("nli"), "nli").score([QUESTION])
    assert torch.tensor(scores).sigmoid().tolist() == pytest.approx(logits.softmax(-1)[:, 1].tolist(), abs=1e-4)


@pytest.mark.parametrize("kind", ["choice", "nli", "t5", "llama"])
def test_an_overlong_input_keeps_its_question_and_options(tiny, kind):
    scorer = scorer_for(tiny(kind), SCORERS[kind], max_length=100)
    long = Question("1", " ".join(SUMMARY * 50), QUESTION.text, QUESTION.options)
    [shown] = fitted(long, scorer, "truncate")
    assert (scorer.fits(long), scorer.fits(shown)) == (False, True)
    assert long.context.startswith(shown.context)
    assert len(shown.context) > 50
    if kind in {"t5", "llama"}:
        seen = scorer.language_model.model.tokenizer.decode(scorer.request(shown).prompt)
        assert QUESTION.text in seen
    else:
        seen = scorer.model.tokenizer.decode(scorer.encoder.encode(shown)[2]["input_ids"])
        assert f"{QUESTION.text} An oar" in seen


def test_robertas_last_position_can_be_used(tiny):
    scorer = scorer_for(tiny("choice"), "choice")
    [shown] = fitted(Question("1", "the " * 2000, "Who?", ("a", "b")), scorer, "truncate")
    assert len(scorer.encoder.encode(shown)[0]["input_ids"]) == scorer.max_length == 1023
    assert len(scorer.score([shown])[0]) == 2


def test_truncation_is_counted_and_a_question_that_cannot_fit_is_refused(tiny, sample_build):
    results = run_evaluation(tiny("nli"), data=sample_build, limit=4, max_length=90)
    assert results["truncated"] == sum(each["truncated"] for each in predictions(results)) == 4
    with pytest.raises(InputError, match="even with no context"):
        run_evaluation(tiny("nli"), data=sample_build, limit=4, max_length=5)


def test_embedding_reads_all_of_a_long_context(tiny):
    scorer = scorer_for(tiny("embedding"), "embedding", max_length=40)
    question = Question("1", "word " * 500 + "\n\nWho swims? Tobias", "Who swims?", ("Mara", "Tobias"))
    assert scorer.fits(question)
    assert (
        scorer.score([Question("1", question.context.replace("?", ""), "Who swims", question.options)])[0][1] > 0.9999
    )


def test_an_untrained_head_is_flagged_and_repeatable(cli, tiny, sample_build):
    outcomes = [cli("evaluate", tiny("encoder"), "--data", sample_build, "--limit", 2, "--out", out) for out in "ab"]
    assert "sparknotes-qa train" in outcomes[0].err
    assert read_json("a/results.json")["untrained_head"]
    assert predictions({"run_folder": "a"}) == predictions({"run_folder": "b"})


def test_remote_code_does_not_run_unless_asked(cli, tiny, sample_build, tmp_path):
    shutil.copytree(tiny("gpt2"), "custom")
    config = read_json("custom/config.json") | {"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}
    write("custom/config.json", json.dumps(config))
    write("custom/mine.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert "--trust-remote-code" in cli("evaluate", "custom", "--data", sample_build).err
    assert not (tmp_path / "ran").exists()


@pytest.mark.hub
@pytest.mark.parametrize("model", ["google/flan-t5-small", "sentence-transformers/all-MiniLM-L6-v2"])
def test_a_real_model_answers_easy_questions(cli, model):
    cli("build", write_sections(), "--config", "paragraph")
    results = run_evaluation(model)
    assert results["metrics"]["accuracy"] == 1
    assert len(results["model_revision"]) == 40
