"""A book is tokenised once and read once, and every value equals a plain forward pass's."""

from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

import qa_corpus
from harness.models import cpu_attention, likelihoods, reading, tokenizing
from harness.models.causal import CausalModel
from harness.models.generation import Writer
from harness.models.loading import LoadedModel
from harness.models.tokenizing import LongPrompt, PromptEncoder, Request, group_by_opening

STORY = (Path(qa_corpus.__file__).parent / "sample/the-winter-ferry.txt").read_text()
BOOK = tuple(np.random.default_rng(0).integers(3, 200, 300).tolist())
ENDINGS = [(9, 30, 17), (9, 31), (120,), (9, 30, 17), (9, 30, 17, 5, 6, 7)]
REQUESTS = [Request(BOOK + ending, ((9, 30, 17, 4), (9, 7), (8,))) for ending in ENDINGS]
_SMALL = {"vocab_size": 200, "hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "pad_token_id": 0}
_SMALL |= {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8, "initializer_range": 0.2}
_MIXED = {"sliding_window": 16, "layer_types": ["sliding_attention", "full_attention"]}
_LINEAR = {"layer_types": ["linear_attention", "full_attention"], "linear_key_head_dim": 8, "linear_value_head_dim": 8}
KINDS = {
    "llama": {},
    "mistral": {"sliding_window": 16},
    "gemma3_text": _MIXED,
    "gpt_oss": _MIXED | {"num_local_experts": 2, "num_experts_per_tok": 1},
    "qwen3_5_text": _LINEAR | {"linear_num_key_heads": 2, "linear_num_value_heads": 2},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
}


@pytest.fixture(autouse=True)
def short_books(monkeypatch):
    monkeypatch.setattr(likelihoods, "LONG_OPENING", 100)


@pytest.fixture(scope="module")
def tokenizer(tiny):
    return transformers.AutoTokenizer.from_pretrained(tiny("gpt2"))


def reader_of(kind, tokenizer):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **_SMALL, **KINDS[kind])
    network = transformers.AutoModelForCausalLM.from_config(config).eval()
    return CausalModel(LoadedModel(network, tokenizer, None, 128, ()), chat_template=False)


def watched(reader, most_tokens=1000, after=0):
    """The tokens of each pass that ends. Once `after` are read, a larger pass runs out of memory in its last layer."""
    read, network = [], reader.model.network

    def note(_, inputs, __):
        if inputs[0].shape[1] > most_tokens and sum(read) >= after:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        read.append(inputs[0].shape[1])

    network.model.layers[-1].register_forward_hook(note)
    return read


@torch.inference_mode()
def chances_after(network, tokens):
    return network(torch.tensor([tokens])).logits[0].log_softmax(-1)


@pytest.mark.parametrize("kind", KINDS)
def test_likelihoods_read_the_book_once_even_if_memory_runs_out(kind, tokenizer):
    reader = reader_of(kind, tokenizer)
    expected = [
        chances_after(reader.model.network, request.prompt + answer)[-len(answer) - 1 : -1, answer].trace().item()
        for request in REQUESTS
        for answer in request.continuations
    ]
    read = watched(reader, most_tokens=32, after=150)
    assert np.concatenate(reader.log_likelihoods(REQUESTS)) == pytest.approx(expected, abs=1e-3)
    assert sum(read) < len(BOOK) + 30 and reader.model.batch_tokens == 64
    assert reader.fused == (kind != "gpt_oss")


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="It needs oneDNN.")
@pytest.mark.parametrize("headroom", [45.0, 0.0])
def test_attention_in_blocks_changes_no_likelihood_even_where_it_gives_up(tokenizer, monkeypatch, headroom):
    reader, blocks = reader_of("llama", tokenizer), Mock(wraps=cpu_attention.attend_in_blocks)
    expected = np.concatenate(reader.log_likelihoods(REQUESTS))
    monkeypatch.setattr(cpu_attention, "_HEADROOM", headroom)
    monkeypatch.setattr(reading, "suits_blocks", lambda *_: True)
    monkeypatch.setattr(reading, "attend_in_blocks", blocks)
    assert np.concatenate(reader.log_likelihoods(REQUESTS)) == pytest.approx(expected, abs=1e-3)
    assert blocks.called


@pytest.mark.parametrize("kind", KINDS)
def test_writing_reads_the_book_once_and_takes_the_likeliest_tokens(kind, tokenizer):
    reader, expected = reader_of(kind, tokenizer), []
    network = reader.model.network
    # The second text ends early, and the others go on without it.
    network.generation_config.eos_token_id = end = chances_after(network, REQUESTS[1].prompt)[-1].argmax().item()
    for request in REQUESTS:
        tokens, total = [], 0.0
        while len(tokens) < 4 and not {end, tokenizer.eos_token_id} & set(tokens):
            chance, token = chances_after(network, [*request.prompt, *tokens])[-1].max(-1)
            tokens, total = [*tokens, token.item()], total + chance.item()
        expected.append((tokenizer.decode(tokens), pytest.approx(total, abs=1e-3)))
    read = watched(reader, most_tokens=32, after=150)
    batches = Writer(reader).write([request.prompt for request in REQUESTS], 4)
    written = [each for _, each in sorted(pair for ready in batches for pair in ready.items())]
    assert [(each.with_control_tokens, each.log_probability) for each in written] == expected
    assert sum(read) < len(BOOK) + 40


def test_the_book_gets_no_mask_and_its_keys_are_never_copied(tokenizer):
    reader, widths, stores = reader_of("llama", tokenizer), [], set()

    def note(_, __, given, outputs):
        widths.append(0 if given.get("attention_mask") is None else given["attention_mask"].shape[-1])
        stores.add(
            next(each for each in outputs.values() if hasattr(each, "layers"))
            .layers[0]
            .keys.untyped_storage()
            .data_ptr()
        )

    reader.model.network.register_forward_hook(note, with_kwargs=True)
    reader.log_likelihoods(REQUESTS)
    assert 0 < max(widths) < 30 and len(stores) == 2  # The model's own first piece, and then ours.
    assert reader.model.network.config._attn_implementation == "sdpa"


def test_a_book_is_tokenised_once(tokenizer, monkeypatch):
    encoder, encode, seen = PromptEncoder(tokenizer, True), tokenizer.encode, []
    monkeypatch.setattr(tokenizer, "encode", lambda text, **options: seen.append(len(text)) or encode(text, **options))
    book = " ".join(f"{number} {STORY}" for number in range(10))
    prompts = [encoder(f"{book}\n\nQuestion: Who is number {number}?") for number in range(5)]
    assert isinstance(prompts[4], LongPrompt) and sum(seen) < 1.25 * len(book)
    assert list(prompts[4]) == encode(f"{book}\n\nQuestion: Who is number 4?", verbose=False)


@pytest.mark.hub
@pytest.mark.parametrize("model", ["HuggingFaceTB/SmolLM2-135M-Instruct", "google/flan-t5-small"])
def test_blocks_give_a_real_tokenizers_own_tokens(model, monkeypatch):
    monkeypatch.setattr(tokenizing, "_FIRST_BLOCK", 64)
    monkeypatch.setattr(tokenizing, "_BLOCK", 7)
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    encoder = PromptEncoder(tokenizer, False)

    @given(
        st.lists(st.sampled_from(["a", "the", " ", " ", " b", "\n", "'s", "é", "12", "。", "船", "</s>"]), min_size=50)
    )
    def check(parts):
        text = STORY[:70] + "".join(parts)
        assert list(encoder(text)) == tokenizer.encode(text, add_special_tokens=False)

    check()


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=8).map(tuple), max_size=8))
def test_each_prompt_is_its_groups_opening_and_its_own_ending(prompts):
    parts = [
        (index, (*opening, *end), end) for opening, ends in group_by_opening(prompts) for index, end in ends.items()
    ]
    assert [whole for _, whole, _ in sorted(parts)] == prompts and all(end for *_, end in parts)
