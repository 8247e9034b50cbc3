import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from harness import run_evaluation
from harness.models import loading
from harness.models.causal import CausalModel
from harness.models.loading import causal_class, is_spread, load_model
from harness.models.tokenizing import Request
from harness.scorers import choose_scorer, is_causal
from harness.settings import ModelSettings
from qa_corpus.checkpoints import find_checkpoint, torch_device
from qa_corpus.support.errors import InputError

TEXT = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
TEXT |= {"num_key_value_heads": 2, "vocab_size": 1500, "initializer_range": 0.3}
TEXT |= {"pad_token_id": 0, "eos_token_id": 1, "bos_token_id": 2}
VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
QWEN_VISION = {"hidden_size": 16, "intermediate_size": 16, "depth": 1, "num_heads": 2, "out_hidden_size": 32}
QWEN_TEXT = TEXT | {"head_dim": 8, "rope_parameters": {"rope_type": "default", "mrope_section": [2, 1, 1]}}
ARCHITECTURES = {
    "mistral3": {
        "text_config": TEXT | {"model_type": "mistral", "sliding_window": None},
        "vision_config": VISION | {"model_type": "pixtral"},
    },
    "qwen3_vl": {"text_config": QWEN_TEXT, "vision_config": QWEN_VISION | {"deepstack_visual_indexes": [0]}},
    "qwen2_5_vl": {"text_config": QWEN_TEXT, "vision_config": QWEN_VISION},
    "lfm2_vl": {
        "text_config": TEXT | {"model_type": "lfm2", "layer_types": ["conv", "full_attention"]},
        "vision_config": VISION | {"model_type": "siglip2_vision_model"},
        "projector_hidden_size": 16,
    },
    "gemma2": TEXT | {"head_dim": 8, "sliding_window": 16, "attn_logit_softcapping": 1.0},
    "gpt_oss": TEXT | {"head_dim": 8, "sliding_window": 16, "num_local_experts": 4, "num_experts_per_tok": 2},
}
REQUESTS = [
    Request((*range(30, 90), 7, 8), ((5, 6, 7), (5, 9), (11,))),
    Request((*range(30, 90), 9), ((6, 7, 8), (9,))),
]


def saved(name, tiny, folder):
    config = transformers.AutoConfig.for_model(name, **json.loads(json.dumps(ARCHITECTURES[name])))
    torch.manual_seed(0)
    network = causal_class(config).from_config(config, attn_implementation="eager").eval()
    network.save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(tiny("gpt2")).save_pretrained(folder)
    return network


def loaded(folder, **settings):
    checkpoint = find_checkpoint(folder)
    return load_model(causal_class(checkpoint.config()), checkpoint, ModelSettings(batch_tokens=64, **settings))


@torch.inference_mode()
def assert_equals_forward_pass(model, network):
    expected = []
    for request in REQUESTS:
        for tokens in request.continuations:
            logits = network(input_ids=torch.tensor([request.prompt + tokens])).logits[0, len(request.prompt) - 1 :]
            expected.append(logits.log_softmax(-1)[range(len(tokens)), tokens].sum().item())
    found = CausalModel(model, chat_template=False).log_likelihoods(REQUESTS)
    assert np.concatenate(found) == pytest.approx(expected, abs=1e-3)


def scores(model, data, out, **settings):
    run_evaluation(model, data=data, config="chunked", limit=2, out=out, **settings)
    with Path(out, "predictions.jsonl").open(encoding="utf-8") as lines:
        return np.concatenate([json.loads(line)["scores"] for line in lines])


def quantised(source, folder, **quantization_config):
    shutil.copytree(source, folder)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"quantization_config": quantization_config}))
    return folder


@pytest.fixture
def half_on_disk(monkeypatch):
    """The map of a machine whose memory holds all but the model's second layer."""

    def device_map(network, **_):
        second = [name for name, _ in network.named_modules() if name.endswith(("layers.1", "layer.1", "block.1"))]
        leaves = [name.rpartition(".")[0] for name in network.state_dict()]
        leaves += [name.rpartition(".")[0] for name, _ in network.named_buffers()]
        rest = {name: "cpu" for name in leaves if name and not name.startswith(tuple(second))}
        return rest | dict.fromkeys(second, "disk")

    monkeypatch.setattr("transformers.integrations.accelerate.infer_auto_device_map", device_map)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_likelihoods_of_text_equal_a_plain_forward_pass(name, tiny, tmp_path):
    network = saved(name, tiny, tmp_path)
    assert choose_scorer(find_checkpoint(tmp_path)) == ("likelihood", "it is a causal language model")
    model = loaded(tmp_path)
    assert not model.untrained
    assert_equals_forward_pass(model, network)


@pytest.mark.parametrize("name", ["blip", "florence2"])
def test_a_captioner_or_an_encoder_decoder_is_not_causal(name):
    assert not is_causal(transformers.AutoConfig.for_model(name))


@pytest.mark.parametrize("name", ["mistral3", "gpt_oss"])
def test_a_model_partly_on_the_disk_gives_the_same_likelihoods(name, tiny, tmp_path, half_on_disk):
    network = saved(name, tiny, tmp_path)
    model = loaded(tmp_path, device_map="auto")
    assert is_spread(model.network)
    assert {each.device.type for each in model.network.parameters()} == {"cpu", "meta"}
    assert_equals_forward_pass(model, network)


@pytest.mark.parametrize("kind", ["llama", "t5", "nli"])
def test_a_device_map_changes_no_score(kind, tiny, sample_build, half_on_disk):
    spread = scores(tiny(kind), sample_build, "spread", device_map="auto")
    assert spread == pytest.approx(scores(tiny(kind), sample_build, "whole"), abs=1e-3)


def test_a_device_map_follows_the_free_memory(tiny, monkeypatch):
    assert not is_spread(loaded(tiny("llama"), device_map="auto").network)
    monkeypatch.setattr("accelerate.utils.get_max_memory", lambda: {0: 10**9, "cpu": 450_000})
    assert set(loaded(tiny("llama"), device_map="auto", device="cpu").network.hf_device_map.values()) == {"cpu", "disk"}
    with pytest.raises(InputError, match="int8 is not for"):
        loaded(tiny("llama"), device_map="auto", dtype="int8")
    monkeypatch.setattr("accelerate.utils.get_max_memory", lambda: {"cpu": 1000})
    with pytest.raises(InputError, match="first layer"):
        loaded(tiny("llama"), device_map="auto")


def test_a_wrong_device_map_is_refused(tiny, monkeypatch):
    with pytest.raises(InputError, match="auto, balanced, sequential"):
        loaded(tiny("llama"), device_map="gpus")
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(InputError, match="single process"):
        loaded(tiny("llama"), device_map="auto")


def test_a_quantised_model_is_not_moved_cast_or_given_our_kernels(tiny, tmp_path, monkeypatch):
    """Without a GPU, transformers unpacks FP8, so this runs its real quantiser."""
    folder = quantised(tiny("llama"), tmp_path / "fp8", quant_method="fp8", weight_block_size=[16, 16])
    network = transformers.AutoModelForCausalLM.from_pretrained(tiny("llama"))
    weights = load_file(folder / "model.safetensors")
    for name in [name for name in weights if name.endswith("proj.weight")]:
        weights[name] = (weights[name] * 4).to(torch.float8_e4m3fn)
        weights[f"{name}_scale_inv"] = torch.full([size // 16 for size in weights[name].shape], 0.25)
        network.get_parameter(name).data = weights[name].float() / 4
    save_file(weights, folder / "model.safetensors")
    monkeypatch.setattr(transformers.PreTrainedModel, "to", lambda *_, **__: pytest.fail("moved"))
    monkeypatch.setattr(loading, "tune_for_cpu", lambda *_: pytest.fail("given our kernels"))
    model = loaded(folder, dtype="float16")
    assert model.network.dtype == torch.float32
    assert_equals_forward_pass(model, network)
    with pytest.raises(InputError, match="int8 is not for"):
        loaded(folder, dtype="int8")


@pytest.mark.parametrize(
    ("config", "library"),
    [
        ({"quant_method": "bitsandbytes", "load_in_4bit": True}, "bitsandbytes"),
        ({"quant_method": "awq", "bits": 4}, "gptqmodel"),
        ({"quant_method": "gptq", "bits": 4}, "optimum"),
        ({"quant_method": "compressed-tensors"}, "compressed-tensors"),
    ],
)
def test_a_missing_quantisation_library_is_named(config, library, tiny, tmp_path):
    with pytest.raises(InputError, match=f"{library}.*Install the missing library"):
        loaded(quantised(tiny("llama"), tmp_path / "model", **config))


def test_scales_that_transformers_would_pass_over_are_refused(tiny, tmp_path):
    folder = quantised(tiny("llama"), tmp_path / "model", quant_method="novel")
    weights = load_file(folder / "model.safetensors") | {"lm_head.scales": torch.ones(1)}
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(InputError, match="quantised with novel"):
        loaded(folder)


@pytest.mark.parametrize("error", [torch.OutOfMemoryError("CUDA out of memory."), MemoryError()])
def test_running_out_of_memory_while_loading_names_remedies(error, tiny, monkeypatch):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(transformers.LlamaForCausalLM, "from_pretrained", fail)
    with pytest.raises(InputError, match=r"Out of memory while loading.*--device-map auto.*disk.*--dtype bfloat16"):
        loaded(tiny("llama"))
    monkeypatch.setattr(loading, "_placement_options", lambda _: {})
    monkeypatch.setattr("harness.models.loading.torch_device", lambda _: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 4)
    with pytest.raises(InputError, match=r"--device-map auto spreads it over your 4 GPUs\.$"):
        loaded(tiny("llama"), dtype="bfloat16")


@pytest.mark.parametrize(("available", "device"), [(True, "mps"), (False, "cpu")])
def test_the_default_device_needs_only_what_torch_2_6_has(available, device, monkeypatch):
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: available)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda: torch.device("mps"))
    assert torch_device("auto").type == device


@pytest.mark.parametrize("device", ["mps", "xpu"])
@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_auto_is_the_half_precision_that_the_device_has(device, dtype, monkeypatch):
    def ones(size, **options):
        if options.get("dtype") not in (None, getattr(torch, dtype)):
            raise TypeError("BFloat16 is not supported")
        return torch.zeros(size)

    monkeypatch.setattr(torch, "ones", ones)
    assert (ModelSettings(device=device).number_type, ModelSettings(device="cpu").number_type) == (dtype, "float32")
