"""An adapter scores as the model that was trained does, and can be pushed."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file

from harness import run_training
from harness.training import results
from qa_corpus import InputError
from tests.harness.models.test_architectures import QUESTIONS, network_of, plain_scores, scorer_of
from tests.harness.training.test_training import QUICK, choice_row, write_splits
from tests.support import read_json

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:peft")


@pytest.fixture
def tokenizer(tiny):
    return transformers.AutoTokenizer.from_pretrained(tiny("gpt2"))


def as_base(network, tokenizer):
    for each in (network, tokenizer):
        each.save_pretrained("base")
    return type(network).from_pretrained("base")


def trained(network, **options):
    adapted = get_peft_model(network, LoraConfig(r=2, task_type="CAUSAL_LM", **options)).eval()
    with torch.no_grad():
        for weight in filter(lambda each: each.requires_grad, adapted.parameters()):
            weight.add_(torch.randn_like(weight) * 0.1)
    adapted.save_pretrained("adapter")
    return adapted


def assert_scores_as(adapted):
    scorer = scorer_of("adapter", "likelihood")
    expected = plain_scores(adapted, list(map(scorer.request, QUESTIONS)))
    assert np.concatenate(scorer.score(QUESTIONS)) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"target_modules": ["lm_head"]},
        {"target_modules": ["embed_tokens"]},
        {"target_modules": ["embed_tokens", "lm_head"]},
        {"target_modules": ["embed_tokens"], "ensure_weight_tying": True},
        {"target_modules": ["q_proj"], "modules_to_save": ["lm_head"]},
        {"target_modules": ["q_proj"], "trainable_token_indices": list(range(30, 300))},
    ],
)
def test_an_adapter_on_tied_embeddings_changes_only_what_it_was_trained_on(options, tokenizer):
    assert_scores_as(trained(as_base(network_of("llama", tie_word_embeddings=True), tokenizer), **options))


@pytest.mark.parametrize("saved", [["embed_tokens", "lm_head"], None])
@pytest.mark.parametrize(("spare_rows", "multiple"), [(0, None), (60, None), (0, 64)])
def test_an_adapter_may_add_a_token(spare_rows, multiple, saved, tokenizer):
    network = as_base(network_of("llama", vocab_size=len(tokenizer) + spare_rows), tokenizer)
    tokenizer.add_special_tokens({"pad_token": "<filler>"})
    network.resize_token_embeddings(len(tokenizer), multiple, mean_resizing=False)
    adapted = trained(network, target_modules=["q_proj"], modules_to_save=saved)
    tokenizer.save_pretrained("adapter")
    assert_scores_as(adapted)


@pytest.mark.parametrize("damage", ["missing", "stray"])
def test_an_adapter_with_a_weight_too_few_or_too_many_is_refused(damage, tokenizer):
    trained(as_base(network_of("llama"), tokenizer), target_modules=["q_proj"])
    weights = load_file("adapter/adapter_model.safetensors")
    name = min(weights)
    if damage == "missing":
        del weights[name]
    else:
        weights[name.replace("q_proj", "k_proj")] = weights[name].clone()
    save_file(weights, "adapter/adapter_model.safetensors")
    with pytest.raises(InputError, match="Cannot load adapter"):
        scorer_of("adapter", "likelihood")


@pytest.mark.parametrize("kind", ["qwen3_5", "llama4"])
def test_an_adapter_may_be_for_the_model_that_takes_images(kind, tokenizer):
    network = network_of(kind, transformers.AutoModelForImageTextToText)
    assert_scores_as(trained(as_base(network, tokenizer), target_modules=["q_proj", "v_proj"]))


@pytest.mark.parametrize("base", ["ada/base", "base"])
def test_push_takes_what_lora_training_writes(base, cli, hub, tiny, monkeypatch):
    monkeypatch.setattr(results.Figure, "savefig", lambda *_, **__: None)
    shutil.copytree(tiny("llama"), "base")
    hub.create("ada/base", "model", {path.name: path.read_bytes() for path in Path("base").iterdir()})
    write_splits(choice_row, ("train", "validation"))
    run_training(base, out="tuned", lora=2, max_steps=1, warmup=0, **QUICK | {"learning_rate": 0.01})
    outcome = cli("push", "tuned", "ada/tuned")
    assert (outcome.status, "local folder" in outcome.err) == (0, base == "base")
    assert not any(str(Path.cwd()).encode() in content for content in hub.repos["model", "ada/tuned"].files.values())
    pushed, local, untrained = (scorer_of(each, "likelihood").score(QUESTIONS) for each in ["ada/tuned", "tuned", base])
    assert pushed == local != untrained
    assert read_json("tuned/adapter_config.json")["base_model_name_or_path"] in (
        "ada/base",
        str(Path("base").resolve()),
    )
