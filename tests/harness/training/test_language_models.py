import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from peft import LoraConfig, PeftModel, PromptTuningConfig, get_peft_model
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoTokenizer, Trainer

from harness import run_evaluation, run_training
from harness.context.fitter import fitted_once
from harness.questions import Example, Question
from harness.training import language_models, results, trainer
from harness.training.data import Item
from harness.training.language_models import AnswerObjective
from qa_corpus import InputError
from qa_corpus.checkpoints import find_checkpoint
from tests.harness.training.test_training import QUICK, choice_row, write_splits
from tests.support import predictions, read_json, write
from tests.tiny_models import load_scorer, save_tiny_model

FAST = QUICK | {"learning_rate": 1e-2}
QUESTION = Question("1", "Mara swims to the lamp.", "Who swims?", ("Mara", "Tobias the keeper", "nobody", "a seal"))


@pytest.fixture(autouse=True)
def _data():
    write_splits(choice_row, ("train", "validation"))


@pytest.fixture(autouse=True)
def _no_plot(monkeypatch):
    """Drawing it takes longer than training these models."""
    monkeypatch.setattr(results.Figure, "savefig", lambda *_, **__: None)


def scorer_of(model, name="likelihood", **settings):
    return load_scorer(name, model, device="cpu", **settings)


def evaluated(model, **settings):
    return run_evaluation(model, data="data", split="validation", **settings)


def save_adapter(base, folder):
    """As a user of peft makes one. Its weights are random, so that it changes the scores."""
    config = LoraConfig(task_type="CAUSAL_LM", r=2, target_modules=["q_proj", "v_proj"], init_lora_weights=False)
    get_peft_model(AutoModelForCausalLM.from_pretrained(base), config).save_pretrained(folder)


def change_adapter(**changes):
    write("adapter/adapter_config.json", json.dumps(read_json("adapter/adapter_config.json") | changes))


@pytest.mark.parametrize(
    ("kind", "name"), [("t5", "letters"), ("bart", "likelihood"), ("llama", "likelihood"), ("gpt2", "letters")]
)
def test_the_loss_is_the_scorers_own_score_of_the_answer(tiny, kind, name):
    scorer = scorer_of(tiny(kind), name)
    objective = AnswerObjective(scorer, lambda question: question, seed=None)
    examples = [Example(QUESTION, "w", 1), Example(replace(QUESTION, context="Mara."), "w", 0)]
    batch = objective(list(map(Item, examples)))
    labels = batch.pop("labels")
    with torch.no_grad():
        loss = objective.loss(scorer.language_model.model.network(**batch), labels)
    each = [scorer.score([one.question])[0][one.label] / len(objective.tokens(one)[1]) for one in examples]
    assert loss.item() == pytest.approx(-sum(each) / 2, rel=1e-4)


def test_the_right_option_moves_among_the_letters_unless_an_option_points_at_others(tiny):
    scorer = scorer_of(tiny("t5"), "letters")
    objective, decode = AnswerObjective(scorer, lambda each: each, seed=0), scorer.language_model.model.tokenizer.decode

    def letters(question):
        for objective.epoch in range(20):
            prompt, letter = map(decode, map(list, objective.tokens(Example(question, "w", 0))))
            assert f"{letter}. Mara\n" in prompt
            yield letter

    assert set(letters(QUESTION)) == set("ABCD")
    assert set(letters(replace(QUESTION, options=("Mara", "Tobias", "Both A and B.")))) == {"A"}


@pytest.mark.parametrize(("kind", "lora"), [("t5", None), ("llama", 4)])
def test_a_language_model_learns_and_validates_as_evaluate_scores(tiny, kind, lora):
    record = run_training(tiny(kind), out="model", lora=lora, scorer="likelihood", epochs=1, batch_size=4, **FAST)
    results = evaluated("model")
    assert (results["scorer"], results["metrics"]["accuracy"]) == ("likelihood", record["runs"][0]["accuracy"])
    assert results["metrics"]["accuracy"] > 0.9
    assert [path.name for path in Path("model").glob("*.safetensors")] == [
        f"{'adapter_' * bool(lora)}model.safetensors"
    ]
    assert str(tiny(kind)) not in Path("model/training.json").read_text() + Path("model/README.md").read_text()


@pytest.fixture
def taught(monkeypatch):
    """Each prompt and answer that training makes, as tokens."""
    tokens, seen = AnswerObjective.tokens, []
    monkeypatch.setattr(AnswerObjective, "tokens", lambda *given: seen.append(tokens(*given)) or seen[-1])
    return seen


def decoded(model, taught):
    tokenizer = AutoTokenizer.from_pretrained(model)
    return {(tokenizer.decode(list(prompt)), tokenizer.decode(list(answer))) for prompt, answer in taught}


def test_open_questions_teach_one_line_its_end_and_declining(tiny, taught):
    def row(draw):
        context = draw.choice(["door", "the"])
        return {"context": context, "question": "Which?", "answers": ["her\ndoor"] * (context == "door")}

    write_splits(row, ("train", "validation"))
    assert run_training(tiny("t5"), out="model", max_steps=1, **FAST)["metric"] == "F1"
    asked = '\n\nQuestion: Which? (If the text does not say, answer "unanswerable".)\nAnswer:'
    assert decoded("model", taught) == {(f"door{asked}", "her door</s>"), (f"the{asked}", "unanswerable</s>")}


def test_pairs_are_taught_as_yes_or_no_in_the_chat_template_and_are_recognised_later(tiny, taught):
    def row(draw):
        word = draw.choice(["door", "the"])
        return {"premise": "her", "hypothesis": word, "label": int(word != "door")}

    write_splits(row, ("train", "validation"))
    run_training(tiny("llama"), scorer="likelihood", out="model", max_steps=1, **FAST)
    asked = '<s>user\nher\n\nQuestion: Is this true, going by the text? "{}"</s><s>assistantAnswer:'
    assert decoded("model", taught) == {(asked.format("door"), " Yes"), (asked.format("the"), " No")}
    assert evaluated("model", limit=4)["training_overlap"] == {"works": 0, "questions": 4}


def test_a_long_context_is_shortened_as_in_evaluation(tiny, taught):
    filler = "The rain fell on the town. " * 60
    row = {"context": f"{filler}Mara hid the key. {filler}", "question": "Who hid the key?", "label": 0}
    write_splits(lambda _: row | {"options": ["Mara", "Tobias"]}, ("train", "validation"))
    run_training(tiny("llama"), scorer="likelihood", out="model", limit=2, epochs=1, max_length=200, **FAST)
    scorer = scorer_of(tiny("llama"), max_length=200)
    shown, cut = fitted_once(Question("", row["context"], row["question"], ("Mara", "Tobias")), scorer, "retrieve")
    assert (cut, taught[0][0]) == (True, scorer.request(shown).prompt)


@pytest.mark.parametrize(("kind", "failing_step"), [("t5", 4), ("gpt2", 5)])
def test_a_lora_run_that_dies_resumes_to_the_same_weights(tiny, monkeypatch, kind, failing_step):
    settings = FAST | {"lora": 2, "scorer": "letters", "save_steps": 2, "limit": 6, "batch_size": 2}
    run_training(tiny(kind), out="whole", **settings)
    step, steps = Trainer.training_step, []

    def dying(trainer, *given):
        steps.append(trainer.state.global_step + 1)
        if len(steps) == failing_step:
            raise KeyboardInterrupt
        return step(trainer, *given)

    monkeypatch.setattr(Trainer, "training_step", dying)
    with pytest.raises(KeyboardInterrupt):
        run_training(tiny(kind), out="model", **settings)
    run_training(tiny(kind), out="model", **settings)
    assert steps.count(1) == 1
    for place in ["", "checkpoints/seed-0/checkpoint-6"]:
        whole, resumed = (load_file(Path(out, place, "adapter_model.safetensors")) for out in ["whole", "model"])
        assert all(torch.equal(tensor, resumed[name]) for name, tensor in whole.items())
        assert any(tensor.any() for name, tensor in whole.items() if "lora_B" in name)


@pytest.mark.parametrize(("kind", "lora"), [("t5", 2), ("llama", None), ("nli", None)])
def test_mixed_precision_keeps_what_it_trains_in_float32(tiny, monkeypatch, kind, lora):
    stored = Path(shutil.copytree(tiny(kind), "stored"))
    halved = {name: tensor.bfloat16() for name, tensor in load_file(stored / "model.safetensors").items()}
    save_file(halved, stored / "model.safetensors", {"format": "pt"})
    write("stored/config.json", json.dumps(read_json("stored/config.json") | {"dtype": "bfloat16"}))
    for module in [trainer, language_models]:
        monkeypatch.setattr(module, "has_bfloat16", lambda _: True)
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "no")  # The Trainer sets it, and this sets it back.
    run_training(stored, out="model", lora=lora, limit=2, max_steps=1, **FAST)
    [weights] = Path("model").glob("*.safetensors")
    assert {tensor.dtype for tensor in load_file(weights).values()} == {torch.float32}


def test_an_adapter_is_trained_further_or_merged_and_its_works_are_remembered(tiny):
    run_training(tiny("llama"), out="first", lora=2, scorer="letters", max_steps=2, **FAST)
    shutil.copytree("data", "other")
    shutil.move("other/validation.parquet", "other/train.parquet")
    still = {"data": "other", "max_steps": 1, "learning_rate": 1e-9}
    assert run_training("first", out="further", lora=8, **still)["settings"]["lora"] == 2
    run_training("first", out="merged", **still)
    assert read_json("further/adapter_config.json")["base_model_name_or_path"] == str(tiny("llama"))
    assert read_json("merged/config.json")["use_cache"]
    for model in ["further", "merged"]:
        results = run_evaluation(model, data="data", split="train", limit=8)
        assert (results["scorer"], results["training_overlap"]["works"]) == ("letters", 4)
        assert scorer_of(model).score([QUESTION])[0] == pytest.approx(scorer_of("first").score([QUESTION])[0], abs=1e-3)


def test_an_adapter_from_a_folder_or_the_hub_scores_as_peft_does(tiny, hub):
    hub.create("ada/base", "model", {path.name: path.read_bytes() for path in tiny("llama").iterdir()})
    save_adapter(tiny("llama"), "adapter")
    loaded = PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(tiny("llama")), "adapter")
    change_adapter(base_model_name_or_path="ada/base")
    repo = hub.create("ada/tuned", "model", {path.name: path.read_bytes() for path in Path("adapter").iterdir()})
    expected = predictions(evaluated(loaded, tokenizer=AutoTokenizer.from_pretrained(tiny("llama")), limit=2))
    for model in ["adapter", "ada/tuned"]:
        results = evaluated(model, limit=2)
        for ours, theirs in zip(predictions(results), expected, strict=True):
            assert ours["scores"] == pytest.approx(theirs["scores"], abs=1e-3)
    assert results["model_revision"] == repo.sha != results["weights_hash"]


def test_an_adapter_stays_apart_from_weights_that_would_round_it_away(tiny):
    save_adapter(tiny("llama"), "adapter")
    for dtype, apart in [("float32", False), ("bfloat16", True)]:
        network = scorer_of("adapter", dtype=dtype).language_model.model.network
        assert any("lora_" in name for name, _ in network.named_parameters()) is apart


def test_a_change_of_the_base_changes_the_hash_and_is_reported(cli):
    run_training(save_tiny_model("gpt2", "base"), out="adapter", lora=2, max_steps=1, **FAST)
    before = find_checkpoint("adapter").weights_hash
    save_tiny_model("gpt2", "base", seed=1)
    assert find_checkpoint("adapter").weights_hash != before
    outcome = cli("ask", write("book.txt", "Mara swims."), "Who?", "--option=Mara", "--option=Tom", "--model=adapter")
    assert (outcome.status, "have changed since adapter was trained" in outcome.err) == (0, True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"base_model_name_or_path": "/no/such/base"}, "needs its base model, /no/such/base"),
        ({"base_model_name_or_path": None}, "does not name its base model"),
        ({"base_model_name_or_path": "adapter"}, "is itself an adapter"),
        ({"task_type": "SEQ_CLS"}, "adds a head"),
        (PromptTuningConfig(num_virtual_tokens=2).to_dict() | {"base_model_name_or_path": "x"}, "acts on the prompt"),
        ({"target_modules": ["k_proj"]}, "Cannot load adapter"),
    ],
)
def test_an_adapter_that_cannot_be_applied_is_refused(tiny, changes, message):
    save_adapter(tiny("llama"), "adapter")
    change_adapter(**changes)
    with pytest.raises(InputError, match=message):
        scorer_of("adapter")


def test_an_adapter_runs_no_code_of_its_base_unasked(tiny):
    save_adapter(shutil.copytree(tiny("llama"), "base"), "adapter")
    write("base/config.json", json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}))
    write("base/own.py", "open('ran', 'w')")
    with pytest.raises(InputError, match="--trust-remote-code"):
        scorer_of("adapter")
    assert not Path("ran").exists()


def test_a_language_model_trains_without_dropout_and_keeps_its_configuration(tiny):
    def trained(rate):
        start = Path(shutil.copytree(tiny("t5"), f"start-{rate}"))
        write(start / "config.json", json.dumps(read_json(start / "config.json") | {"dropout_rate": rate}))
        run_training(start, out=f"model-{rate}", max_steps=2, **FAST)
        assert read_json(f"model-{rate}/config.json")["dropout_rate"] == rate
        return load_file(f"model-{rate}/model.safetensors")

    torch.testing.assert_close(trained(0.5), trained(0.0))
