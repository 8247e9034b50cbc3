"""Models that a shortcut would misread, against a plain forward pass on a text longer than their windows."""

import copy
import json
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

from harness.models import likelihoods, reading
from harness.models.causal import CausalModel
from harness.models.cpu_kernels import tune_for_cpu
from harness.models.generation import Writer
from harness.models.loading import LoadedModel, causal_class, input_limit, load_tokenizer
from harness.models.tokenizing import Request
from harness.questions import Question
from qa_corpus import InputError
from qa_corpus.checkpoints import find_checkpoint
from qa_corpus.support.errors import is_out_of_memory
from tests.support import SUMMARY
from tests.tiny_models import load_scorer

TEXT = {"vocab_size": 1500, "hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "head_dim": 8}
TEXT |= {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.2}
TEXT |= {"pad_token_id": 0, "eos_token_id": 1, "bos_token_id": 2}
VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
VISION |= {"image_size": 8, "patch_size": 4}
_SLIDING = TEXT | {"sliding_window": 8, "layer_types": ["sliding_attention", "full_attention"]}
_LONGROPE = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [9.0] * 4}
_LATENT = {"num_key_value_heads": 4, "q_lora_rank": 8, "kv_lora_rank": 8, "first_k_dense_replace": 2}
_LATENT |= {"qk_rope_head_dim": 8, "qk_nope_head_dim": 8, "v_head_dim": 8}
_DENSE = {"mlp_layer_types": ["dense", "dense"]}
_BLOCKS = {"index_n_heads": 2, "index_head_dim": 8, "index_block_size": 8, "index_topk_blocks": 4, "rotary_dim": 4}
_INKLING = {"swa_num_attention_heads": 4, "swa_num_key_value_heads": 2, "swa_head_dim": 8, "sliding_window_size": 24}
_LINEAR = {"layer_types": ["linear_attention", "full_attention"], "linear_key_head_dim": 8, "linear_value_head_dim": 8}
KINDS = {
    "llama": TEXT,
    "doge": TEXT | {"keep_window_size": 32},
    "minimax_m3_vl_text": TEXT | _DENSE | _BLOCKS | {"layer_types": ["indexed_attention"] * 2},
    "inkling_text": TEXT | _DENSE | _INKLING | {"local_layer_ids": [0], "logits_mup_width_multiplier": 1.0},
    "deepseek_v3": TEXT | _LATENT,
    "deepseek_v32": TEXT | _LATENT | {"index_topk": 32, "index_head_dim": 16, "index_n_heads": 2},
    "phi3": TEXT | {"original_max_position_embeddings": 32, "rope_parameters": _LONGROPE},
    "paligemma": {"text_config": TEXT | {"model_type": "gemma"}, "vision_config": VISION, "projection_dim": 32},
    "mamba": TEXT,
    "mamba2": TEXT | {"num_heads": 8, "n_groups": 1, "state_size": 8, "chunk_size": 8},
    "falcon_mamba": TEXT,
    "t5gemma": {"encoder": _SLIDING, "decoder": _SLIDING, "vocab_size": 1500},
    "t5gemma2": {"encoder": {"text_config": _SLIDING, "vision_config": VISION}, "decoder": _SLIDING},
    "qwen3_5": {
        "text_config": TEXT | _LINEAR | {"linear_num_key_heads": 2, "linear_num_value_heads": 2},
        "vision_config": {"hidden_size": 16, "intermediate_size": 16, "depth": 1, "num_heads": 2},
    },
    "llama4": {
        "text_config": TEXT | {"intermediate_size_mlp": 32, "num_local_experts": 2, "attention_chunk_size": 16},
        "vision_config": VISION | {"vision_output_dim": 16, "projector_input_dim": 16, "projector_output_dim": 16},
    },
    "gemma3": {"text_config": _SLIDING, "vision_config": VISION, "mm_tokens_per_image": 4},
}
BOOK = tuple(np.random.default_rng(0).integers(3, 40, 90).tolist())
ANSWERS = ((9, 30, 17, 4), (9, 7), (8,))
# Inside a window of 32 tokens, across its edge, and far past it.
REQUESTS = [Request(prompt, ANSWERS) for prompt in [BOOK[:20], BOOK[:30], (*BOOK, 5, 6), (*BOOK, 7)]]
QUESTIONS = [
    Question("1", " ".join(SUMMARY), "What does Tobias carry?", ("A tin", "A tin of old letters " * 3, "Gold")),
    Question("2", " ".join(SUMMARY), "Who?", ("The keeper of the lamp", "a")),
]
TEMPLATE = "{% for m in messages %}<s>{{ m.role }}: {{ m.content }}</s>{% endfor %}<s>model: "


def network_of(kind, auto_class=None, dtype=torch.float32, **changes):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **copy.deepcopy(KINDS[kind] | changes))
    return (auto_class or causal_class(config)).from_config(config, dtype=dtype).eval()


def reader_of(network, tokenizer=None):
    return CausalModel(LoadedModel(network, tokenizer, None, 48, ()), chat_template=False)


def scorer_of(folder, name, **settings):
    return load_scorer(name, folder, device="cpu", **settings)


@pytest.fixture
def tokenizer(tiny):
    return transformers.AutoTokenizer.from_pretrained(tiny("gpt2"))


@pytest.fixture(autouse=True)
def _short_books(monkeypatch):
    monkeypatch.setattr(likelihoods, "LONG_OPENING", 50)


@torch.inference_mode()
def chances_after(network, tokens):
    return network(input_ids=torch.tensor([tokens])).logits[0].float().log_softmax(-1)


def plain_scores(network, requests=REQUESTS):
    return [
        chances_after(network, (*request.prompt, *answer))[-len(answer) - 1 : -1, answer].trace().item()
        for request in requests
        for answer in request.continuations
    ]


def tokens_read(network):
    read = []
    network.get_input_embeddings().register_forward_pre_hook(lambda _, given: read.append(given[0].numel()))
    return read


@pytest.mark.parametrize("kind", ["doge", "minimax_m3_vl_text", "inkling_text", "deepseek_v3", "deepseek_v32", "phi3"])
def test_scores_equal_a_plain_pass_on_both_sides_of_the_models_window(kind):
    network = network_of(kind)
    assert np.concatenate(reader_of(network).log_likelihoods(REQUESTS)) == pytest.approx(
        plain_scores(network), abs=1e-3
    )


@pytest.mark.parametrize("kind", ["phi3", "minimax_m3_vl_text", "inkling_text", "deepseek_v3"])
def test_a_long_text_is_still_read_once(kind):
    reader = reader_of(network_of(kind))
    read = tokens_read(reader.model.network)
    reader.log_likelihoods(REQUESTS[2:])
    assert sum(read) < len(BOOK) + 20
    assert reader.fused == (kind in ("phi3", "deepseek_v3"))


def test_longrope_writes_what_plain_passes_would(tokenizer):
    network, prompts, expected = network_of("phi3"), [BOOK * 3 + (5,), BOOK * 3 + (6, 7)], []
    for prompt in prompts:
        tokens = []
        for _ in range(3):
            tokens.append(chances_after(network, (*prompt, *tokens))[-1].argmax().item())
        expected.append(plain_scores(network, [Request(prompt, (tuple(tokens),))])[0])
    writer, read = Writer(reader_of(network, tokenizer)), tokens_read(network)
    written = {index: each for ready in writer.write(prompts, 3) for index, each in ready.items()}
    assert [written[index].log_probability for index in range(2)] == pytest.approx(expected, abs=1e-3)
    assert sum(read) < len(prompts[0]) + 20


def test_prefix_attention_refuses_an_option_that_it_would_drop():
    states = torch.ones(1, 1, 2, 4)
    with pytest.raises(NotImplementedError, match="new_bias"):
        reading._attention(None, states, states, states, None, new_bias=torch.zeros(1), unset=None)


def test_an_option_that_comes_only_past_the_probe_is_left_to_the_models_own_attention():
    network = network_of("llama")

    def add_late_option(_, arguments, options):
        return arguments, options | {"late_option": options["position_ids"].max().item() > 40}

    for layer in network.model.layers:
        layer.self_attn.register_forward_pre_hook(add_late_option, with_kwargs=True)
    reader = reader_of(network)
    assert reader.fused
    assert np.concatenate(reader.log_likelihoods(REQUESTS)) == pytest.approx(plain_scores(network), abs=1e-3)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_model_that_looks_ahead_never_sees_the_token_that_it_predicts(dtype):
    network = network_of("paligemma", dtype=dtype)
    expected = [
        sum(chances_after(network, request.prompt + answer[:at])[-1, token].item() for at, token in enumerate(answer))
        for request in REQUESTS[2:]
        for answer in request.continuations
    ]
    reader = reader_of(network)
    assert reader.path == "plain"
    found = np.concatenate(reader.log_likelihoods(REQUESTS[2:]))
    assert found == pytest.approx(expected, abs=1e-3 if dtype == torch.float32 else 0.05)


@pytest.mark.parametrize("dtype", ["bfloat16", "int8"])
@pytest.mark.parametrize(("slip", "path"), [(0, "packed"), (0.02, "plain")])
def test_rounding_hides_no_small_error_from_the_probe(slip, path, dtype):
    network = network_of("llama", dtype=torch.bfloat16 if dtype == "bfloat16" else torch.float32)
    tune_for_cpu(network, int8=dtype == "int8")
    weights = copy.deepcopy(network.state_dict())

    def slips_with_a_cache(_, __, options, output):
        output.last_hidden_state = output.last_hidden_state * (1 + slip if options["use_cache"] else 1)

    network.model.register_forward_hook(slips_with_a_cache, with_kwargs=True)
    assert reader_of(network).path == path
    torch.testing.assert_close(network.state_dict(), weights, atol=0, rtol=0)


def test_flash_attention_is_never_given_our_mask(monkeypatch):
    network, shapes = network_of("llama"), set()

    def flash(module, query, key, value, attention_mask, **options):
        shapes.add(getattr(attention_mask, "ndim", None))
        mask = torch.ones(query.shape[2], key.shape[2], dtype=torch.bool).tril(key.shape[2] - query.shape[2])
        return reading.sdpa_attention_forward(module, query, key, value, mask[None, None], **options)

    expected = plain_scores(network)
    monkeypatch.setitem(transformers.AttentionInterface._global_mapping, "flash_attention_2", flash)
    network.config._attn_implementation = "flash_attention_2"
    reader = reader_of(network)
    assert np.concatenate(reader.log_likelihoods(REQUESTS)) == pytest.approx(expected, abs=1e-3)
    assert reader.path == "cached" and 4 not in shapes


@pytest.mark.parametrize("kind", ["mamba", "mamba2", "falcon_mamba"])
def test_int8_reads_a_recurrent_model(kind):
    network = network_of(kind, initializer_range=0.05)
    expected = plain_scores(network, REQUESTS[:2])
    tune_for_cpu(network, int8=True)
    assert np.concatenate(reader_of(network).log_likelihoods(REQUESTS[:2])) == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("declared", [32, 128])
def test_yarn_stretches_the_window_once(declared):
    rope = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 32}
    network = network_of("llama", max_position_embeddings=declared, rope_parameters=rope)
    assert [input_limit(network, None, asked) for asked in (None, 100)] == [128, 100]
    assert np.concatenate(reader_of(network).log_likelihoods(REQUESTS)) == pytest.approx(
        plain_scores(network), abs=1e-3
    )
    with pytest.raises(InputError, match="128 positions"):
        input_limit(network, None, 129)


@pytest.mark.parametrize("kind", ["t5gemma", "t5gemma2"])
@torch.inference_mode()
def test_t5gemma_starts_from_its_own_token_and_uses_its_template(kind, tokenizer):
    network = network_of(kind, transformers.AutoModelForSeq2SeqLM)
    tokenizer.chat_template = TEMPLATE
    for each in (network, tokenizer):
        each.save_pretrained("model")
    for name, chat_template in [("letters", False), ("likelihood", True)]:
        scorer, expected = scorer_of("model", name, chat_template=chat_template), []
        for request in map(scorer.request, QUESTIONS):
            assert tokenizer.decode(request.prompt).endswith("Answer:</s><s>model: " if chat_template else "Answer:")
            for answer in request.continuations:
                logits = network(input_ids=torch.tensor([request.prompt]), labels=torch.tensor([answer])).logits
                expected.append(logits[0].log_softmax(-1)[:, answer].trace().item())
        assert np.concatenate(scorer.score(QUESTIONS)) == pytest.approx(expected, abs=1e-3)
    assert len(scorer_of("model", "generate").score([Question("3", SUMMARY[0], "Who?", ())])) == 1


@pytest.mark.parametrize(
    ("kind", "padding"), [("llama", 1), ("llama", None), ("llama", -1), ("gemma3", 1), ("qwen3_5", 1)]
)
@torch.inference_mode()
def test_a_decoders_classifier_is_padded_with_its_own_id(kind, padding, tokenizer):
    network = network_of(kind, transformers.AutoModelForSequenceClassification, num_labels=1)
    network.config.get_text_config().pad_token_id = padding
    for each in (network, tokenizer):
        each.save_pretrained("model")
    scorer = scorer_of("model", "choice")
    pairs = [pair["input_ids"] for question in QUESTIONS for pair in scorer.encoder.encode(question)]
    expected = [network(input_ids=torch.tensor([pair])).logits.item() for pair in pairs]
    assert np.concatenate(scorer.score(QUESTIONS)) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    "content",
    ["{{ m.content }}", "{% for part in m.content | selectattr('type', 'eq', 'text') %}{{ part.text }}{% endfor %}"],
)
def test_a_template_in_the_processors_file_is_used(content, tokenizer):
    for each in (network_of("llama"), tokenizer):
        each.save_pretrained("model")
    template = TEMPLATE.replace("{{ m.content }}", content)
    Path("model/chat_template.json").write_text(json.dumps({"chat_template": template}))
    prompt = tokenizer.decode(list(scorer_of("model", "likelihood").request(QUESTIONS[0]).prompt))
    assert prompt.startswith("<s>user: ") and SUMMARY[0] in prompt and prompt.endswith("<s>model: Answer:")
    Path("model/chat_template.json").write_text("{")
    with pytest.raises(InputError, match="Cannot load model"):
        scorer_of("model", "likelihood")


def test_mistrals_own_tokenizer_class_is_not_chosen(tiny, monkeypatch):
    """transformers is made to act as it does where mistral-common is installed and the model has a tekken.json."""
    from transformers.models.auto import tokenization_auto

    monkeypatch.setitem(tokenization_auto.TOKENIZER_MAPPING_NAMES, "mistral", "MistralCommonBackend")
    monkeypatch.setattr(
        "transformers.integrations.mistral.tokenizer.resolve_mistral_format", lambda *_, **__: (True, "")
    )
    monkeypatch.setattr(
        "transformers.tokenization_mistral_common.MistralCommonBackend.from_pretrained", lambda *_, **__: "Mistral's"
    )
    assert transformers.AutoTokenizer.from_pretrained(tiny("sliding")) == "Mistral's"
    assert load_tokenizer(find_checkpoint(tiny("sliding"))).is_fast


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("CUDA out of memory. Tried to allocate 2.00 GiB", True),
        ("DefaultCPUAllocator: can't allocate memory: you tried to allocate 8 bytes.", True),
        ("DefaultCPUAllocator: not enough memory: you tried to allocate 8 bytes.", True),
        ("Invalid buffer size: 18.00 GB", True),
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`", True),
        ("UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY", True),
        ("CUDA error: an illegal memory access was encountered", False),
        ("more than one element of the written-to tensor refers to a single memory location", False),
    ],
)
def test_running_out_of_memory_is_told_from_other_errors(message, expected):
    assert is_out_of_memory(RuntimeError(message)) is expected
