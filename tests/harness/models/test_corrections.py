"""Answers from before a model was read rightly are never reused, and those of every other model still are."""

import json
from pathlib import Path

import pytest
import transformers

from harness.models.corrections import changed_in
from qa_corpus.checkpoints import find_checkpoint
from tests.harness.models.test_adapters import as_base, trained
from tests.harness.models.test_architectures import TEMPLATE, network_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:peft")

YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 32}


@pytest.fixture
def tokenizer(tiny):
    return transformers.AutoTokenizer.from_pretrained(tiny("gpt2"))


def has_changed(folder, dtype="float32", chat_template=True, max_length=None):
    return bool(changed_in(find_checkpoint(folder), dtype, chat_template, max_length))


@pytest.mark.parametrize("kind", ["llama", "gpt2", "sliding", "t5", "bart", "nli", "choice", "recurrent"])
def test_most_models_are_read_as_before(kind, tiny):
    assert not has_changed(tiny(kind))


@pytest.mark.parametrize(
    "kind", ["doge", "minimax_m3_vl_text", "inkling_text", "paligemma", "t5gemma", "phi3", "gemma3"]
)
def test_the_misread_architectures_have_changed(kind, tokenizer):
    as_base(network_of(kind, transformers.AutoModelForSeq2SeqLM if kind == "t5gemma" else None), tokenizer)
    assert has_changed("base") == (kind not in ("phi3", "gemma3"))


@pytest.mark.parametrize("target", ["lm_head", "q_proj"])
def test_an_adapter_has_changed_if_it_was_merged_into_tied_embeddings(target, tokenizer):
    trained(as_base(network_of("llama", tie_word_embeddings=True), tokenizer), target_modules=[target])
    assert (has_changed("adapter"), has_changed("adapter", "bfloat16")) == (target == "lm_head", False)


@pytest.mark.parametrize("padding", [0, 1])
def test_a_classifier_has_changed_if_its_tokenizer_pads_with_another_id(padding, tokenizer):
    as_base(network_of("llama", transformers.AutoModelForSequenceClassification, pad_token_id=padding), tokenizer)
    assert has_changed("base") == (padding != tokenizer.pad_token_id)


@pytest.mark.parametrize("own", [TEMPLATE, None])
def test_a_prompt_has_changed_if_only_the_processor_has_the_template(own, tokenizer):
    tokenizer.chat_template = own
    as_base(network_of("llama"), tokenizer)
    Path("base/chat_template.json").write_text(json.dumps({"chat_template": TEMPLATE}))
    assert (has_changed("base"), has_changed("base", chat_template=False)) == (own is None, False)


def test_yarn_has_changed_only_the_default_length(tokenizer):
    as_base(network_of("llama", max_position_embeddings=32, rope_parameters=YARN), tokenizer)
    assert has_changed("base") and not has_changed("base", max_length=32)
