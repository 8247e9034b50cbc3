"""The ways of going faster change no answer."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

from harness import run_evaluation
from harness.models import cpu_attention, cpu_kernels, loading
from harness.models.cpu_kernels import tune_for_cpu
from harness.questions import Question
from harness.scorers import make_scorer
from harness.scorers.pairs import finish_first_token_only
from harness.settings import ModelSettings
from harness.systems import hub
from qa_corpus.checkpoints import find_checkpoint
from tests.support import predictions
from tests.tiny_models import load_scorer

# The second worker dies after its first group, as if killed. Every worker logs what it scores.
WORKER = """
import os, signal, sys
import harness.evaluation.scoring as scoring
from qa_cli import main

scoring._GROUP_CHARACTERS, score, groups = 1, scoring._score_group, []

def watched(scorer, group):
    if groups and os.environ["RANK"] == os.environ["DIES"]:
        os.kill(os.getpid(), signal.SIGKILL)
    groups.append(group)
    with open(f"scored-{os.environ['DIES']}-{os.environ['RANK']}", "a") as log:
        log.writelines(f"{each.key}\\n" for each in group)
    return score(scorer, group)

scoring._score_group = watched
main(sys.argv[1:])
"""


def scores_of(results):
    return np.concatenate([each["scores"] for each in predictions(results)])


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
@pytest.mark.parametrize("steps", [2, 40])
def test_the_cpu_kernels_give_the_stock_networks_outputs(monkeypatch, attention, steps):
    if torch.backends.cpu.get_cpu_capability() == "AVX2":  # So that oneDNN's layers are tested here too.
        monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    config = transformers.T5Config(d_model=32, d_ff=32, num_layers=2, vocab_size=50, feed_forward_proj="gated-gelu")
    network = transformers.AutoModelForSeq2SeqLM.from_config(config, attn_implementation=attention).eval()
    tokens = torch.arange(120).reshape(3, 40) % 50
    given = {"attention_mask": tokens < 30, "decoder_input_ids": tokens[:, :steps], "use_cache": False}
    with torch.inference_mode():
        stock, projected = network(tokens, **given).logits, []
        tune_for_cpu(network, int8=False)
        network.decoder.block[0].layer[1].EncDecAttention.k.register_forward_hook(lambda *_: projected.append(True))
        assert torch.allclose(network(tokens, **given).logits, stock, atol=1e-4)
    assert bool(projected) == (steps == 40)


@pytest.mark.parametrize(("buckets", "length"), [(8, 5), (8, 60), (-1, 60)])
def test_the_quick_deberta_gives_the_stock_networks_outputs(buckets, length):
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    relative = {"relative_attention": True, "share_att_key": True, "pos_att_type": ["p2c", "c2p"]}
    relative |= {"position_buckets": buckets, "max_relative_positions": 32, "norm_rel_ebd": "layer_norm"}
    config = transformers.DebertaV2Config(vocab_size=50, initializer_range=0.5, **sizes, **relative)
    network = transformers.DebertaV2ForSequenceClassification(config).eval()
    tokens = torch.arange(3 * length).reshape(3, length) % 49
    mask = torch.arange(length) < torch.tensor([[length], [length - 1], [2]])
    with torch.inference_mode():
        stock = network(tokens, attention_mask=mask).logits
        tune_for_cpu(network, int8=False)
        finish_first_token_only(network)
        assert torch.allclose(network(tokens, attention_mask=mask).logits, stock, atol=1e-4)
    assert network.deberta.encoder.layer[0].attention.self.position_keys.shape[0] == 2


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="It needs oneDNN.")
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.04)])
@pytest.mark.parametrize("offset", [0, 100, -100])
def test_attention_in_blocks_equals_a_plain_softmax(monkeypatch, dtype, tolerance, offset):
    if dtype == torch.bfloat16 and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        pytest.skip("oneDNN has no bfloat16 on this processor.")
    monkeypatch.setattr(cpu_attention, "_BLOCK_WEIGHTS", 1)
    torch.manual_seed(0)
    query, key, value = (torch.randn(2, 3, *size).to(dtype) for size in [(9, 16), (1100, 16), (1100, 8)])
    query[..., 0], key[..., 0] = 4, offset
    logits = query.double() @ key.double().mT / 4
    output, totals = cpu_attention.attend_in_blocks(query, key, value, None, torch.full((2, 3, 9), offset - 3.3))
    assert (output - logits.softmax(-1) @ value.double()).abs().max() < tolerance
    assert (totals - logits.logsumexp(-1)).abs().max() < tolerance

    assert cpu_attention.attend_in_blocks(query, key, value, None, totals - 40) is None
    output, negligible = cpu_attention.attend_in_blocks(query, key, value, None, totals + 200)
    assert output.isfinite().all() and (negligible < totals + 170).all()


@pytest.mark.parametrize("kind", ["llama", "t5"])
def test_logits_in_bfloat16_are_not_rounded_into_ties(tiny, kind):
    head = load_scorer("letters", tiny(kind), dtype="bfloat16").language_model.model.network.get_output_embeddings()
    states = (100 * torch.randn(1, 3, head.in_features, generator=torch.manual_seed(0))).bfloat16()
    with torch.inference_mode():
        assert torch.allclose(head(states), states.float() @ head.weight.float().T, rtol=1e-4, atol=1e-3)


def test_an_int8_layer_still_has_its_weights_and_takes_any_shape():
    layers = torch.nn.Sequential(torch.nn.Linear(8, 20), transformers.pytorch_utils.Conv1D(12, 20))
    weights, token = [layer.weight.detach() for layer in layers], torch.ones(8)
    with torch.inference_mode():
        stock = layers(token)
        tune_for_cpu(layers, int8=True)
        assert all(torch.allclose(layer.weight, each, atol=0.01) for layer, each in zip(layers, weights, strict=True))
        assert torch.allclose(layers(token), stock, atol=0.01) and layers(torch.ones(0, 8)).shape == (0, 12)


@pytest.mark.parametrize(
    ("quick", "dtype", "advice"),
    [
        (set(), "bfloat16", "slower than float32. Unless memory is short, use --dtype float32."),
        ({"bfloat16"}, "float16", "use --dtype bfloat16."),
        (set(), "int8", "lacks VNNI"),
        ({"bfloat16", "int8"}, "float32", "for --dtype bfloat16 or --dtype int8, which may be much faster"),
        (set(), "float32", ""),
        ({"bfloat16"}, "bfloat16", ""),
        (None, "bfloat16", ""),
    ],
)
def test_the_user_is_told_once_of_a_slow_type_or_a_faster_one(tiny, monkeypatch, caplog, quick, dtype, advice):
    monkeypatch.setattr(cpu_kernels, "quick_types", lambda: quick)
    cpu_kernels.advise_on_dtype.cache_clear()
    with caplog.at_level("INFO", cpu_kernels.__name__):
        for _ in range(2):
            make_scorer("nli", find_checkpoint(tiny("nli")), ModelSettings(device="cpu", dtype=dtype))
    said = [record.message for record in caplog.records if record.name == cpu_kernels.__name__]
    assert [advice in each for each in said] == [True] * bool(advice)


@pytest.mark.parametrize(
    ("kind", "is_wide", "is_quick", "asked", "used"),
    [
        ("llama", True, True, "auto", "bfloat16"),
        ("t5", True, True, "auto", "bfloat16"),
        ("llama", False, True, "auto", "float32"),
        ("llama", True, False, "auto", "float32"),
        ("llama", True, True, "float32", "float32"),
        ("nli", True, True, "auto", "float32"),
    ],
)
def test_auto_is_bfloat16_for_a_wide_language_model_on_a_cpu_that_has_it(
    tiny, sample_build, monkeypatch, kind, is_wide, is_quick, asked, used
):
    monkeypatch.setattr(hub, "has_bfloat16", lambda _: is_quick)
    for name in ["_NARROWEST_SEQ2SEQ", "_NARROWEST_CAUSAL"] * is_wide:
        monkeypatch.setattr(loading, name, 1)
    flags = {"data": sample_build, "limit": 1, "device": "cpu"}
    chosen = run_evaluation(tiny(kind), dtype=asked, out="chosen", **flags)
    named = run_evaluation(tiny(kind), dtype=used, out="named", **flags)
    assert (chosen["settings"]["dtype"], chosen["run_key"]) == (used, named["run_key"])
    assert scores_of(chosen).tolist() == scores_of(named).tolist()


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", "electra", "deberta-v2"])
@pytest.mark.parametrize("head", ["MultipleChoice", "SequenceClassification"])
def test_finishing_only_the_first_token_changes_no_logit(family, head):
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.AutoConfig.for_model(family, vocab_size=50, initializer_range=0.5, **sizes)
    network = getattr(transformers, f"AutoModelFor{head}").from_config(config).eval()
    tokens = torch.arange(24).reshape(3, 8) + 5
    asked = tokens[None] if head == "MultipleChoice" else tokens
    with torch.inference_mode():
        stock = network(asked, attention_mask=asked < 27).logits
        finish_first_token_only(network)
        assert torch.allclose(network(asked, attention_mask=asked < 27).logits, stock, atol=1e-4)
        assert network.base_model(tokens).last_hidden_state.shape[1] == 1


@pytest.mark.hub
def test_a_real_model_in_int8_still_reads_a_context_once():
    checkpoint = find_checkpoint("HuggingFaceTB/SmolLM2-135M-Instruct")
    scorer = make_scorer("likelihood", checkpoint, ModelSettings(device="cpu", dtype="int8"))
    assert scorer.language_model.path == "packed"


@pytest.mark.parametrize("kind", ["llama", "gpt2", "recurrent", "t5", "nli", "embedding"])
def test_int8_is_close_recorded_and_never_taken_for_float32(tiny, sample_build, kind):
    shared = {"data": sample_build, "config": "paragraph", "limit": 8, "device": "cpu", "out": "run", "overwrite": True}
    exact, rounded = (
        run_evaluation(tiny(kind), dtype=dtype, **shared) | {"scores": scores_of({"run_folder": "run"})}
        for dtype in ["auto", "int8"]
    )
    assert (exact["settings"]["dtype"], rounded["settings"]["dtype"]) == ("float32", "int8")
    assert not np.array_equal(exact["scores"], rounded["scores"])
    assert np.corrcoef(exact["scores"], rounded["scores"])[0, 1] > 0.9


@pytest.mark.parametrize(("kind", "name"), [("llama", "likelihood"), ("t5", "letters"), ("nli", "nli")])
def test_a_batch_shrinks_when_memory_runs_out(tiny, kind, name):
    scorer = make_scorer(name, find_checkpoint(tiny(kind)), ModelSettings(device="cpu"))
    questions = [Question(str(n), f"{n} ships sail at dawn. " * 3, "Who sails?", ("Mara", "Ada")) for n in range(20)]
    expected = np.concatenate(scorer.score(questions))

    def small_memory(_, __, given):
        if given["input_ids"].numel() > 130:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    model = getattr(scorer, "language_model", scorer).model
    reader = model.network.get_encoder() if kind == "t5" else model.network
    reader.register_forward_pre_hook(small_memory, with_kwargs=True)
    assert np.concatenate(scorer.score(questions)) == pytest.approx(expected, abs=1e-3)
    assert model.batch_tokens <= 256


def test_two_processes_resume_after_a_kill_and_agree_with_one(tiny, sample_build, monkeypatch):
    Path("worker.py").write_text(WORKER)
    launch = [sys.executable, "-m", "torch.distributed.run", "--local-addr=127.0.0.1", "--standalone"]
    flags = [f"--data={sample_build}", "--config=paragraph", "--device=cpu", "--out=two", "--json"]
    command = [*launch, "--nproc-per-node=2", "worker.py", "evaluate", tiny("llama"), *flags]
    monkeypatch.setenv("DIES", "1")
    assert subprocess.run(command, capture_output=True, timeout=300).returncode
    saved = set(Path("scored-1-1").read_text().split())
    monkeypatch.setenv("DIES", "none")
    finished = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert finished.returncode == 0 and finished.stderr.count("scorer, because") == 1, finished.stderr
    two = json.loads(finished.stdout)
    first, second = (set(Path(f"scored-none-{rank}").read_text().split()) for rank in "01")
    assert saved and first and second and not (first & second or saved & (first | second))
    one = run_evaluation(tiny("llama"), data=sample_build, config="paragraph", device="cpu")
    assert (two["processes"], two["metrics"]) == (2, one["metrics"])
    assert scores_of(two) == pytest.approx(scores_of(one), abs=1e-3)
    assert not list(Path("two").glob("progress-*"))
