import json
import random
from collections import Counter
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForSequenceClassification

from harness import run_training
from harness.questions import Example, Question
from harness.training.data import _MOST_OF_A_TASK, Item, read_superglue, task_folders
from harness.training.encoders import starting_model
from harness.training.results import has_collapsed, task_metrics
from harness.training.settings import TrainingSettings
from qa_corpus.checkpoints import find_checkpoint
from qa_corpus.records import ENTAILMENT_LABELS
from tests.support import write

WORDS = ["the", "and", "her", "his", "that", "with"]


def write_tasks(count):
    """RTE's label is told by its hypothesis. WSC's is random."""
    for split in ["train", "val"]:
        draw = random.Random(split)
        texts = [" ".join(draw.choices(WORDS, k=5)) for _ in range(count)]
        target = {"span1_text": "his", "span2_text": "her", "span2_index": 0}
        rows = {
            "RTE": [
                {"premise": text, "hypothesis": ["door", "the"][n % 2], "label": ENTAILMENT_LABELS[n % 2]}
                for n, text in enumerate(texts)
            ],
            "WSC": [{"text": text, "target": target, "label": draw.random() < 0.5} for text in texts],
        }
        for task, each in rows.items():
            write(f"glue/{task}/{split}.jsonl", "\n".join(map(json.dumps, each)))


def judged(task, outputs, count, right):
    """Items with alternating labels, and predictions of which the first `right` are right."""
    items = [Item(Example(Question(str(n), "", "", ("a",)), str(n), n % 2), outputs, task) for n in range(count)]
    return items, [(n + (n >= right)) % 2 for n in range(count)]


def test_each_task_is_reported_and_one_at_chance_is_no_collapse(tiny):
    write_tasks(24)
    settings = {"epochs": 12, "learning_rate": 3e-3, "accumulate": 1, "mixed_precision": False}
    record = run_training(tiny("encoder"), data="glue", out="multi", **settings)
    [run] = record["runs"]
    rte, wsc = run["tasks"].values()
    assert (rte["accuracy"] > 0.8, rte["guessing_accuracy"], rte["learned"]) == (True, 0.5, True)
    assert run["accuracy"] == pytest.approx((rte["accuracy"] + wsc["accuracy"]) / 2)
    assert (record["collapsed"], record["notes"][-1]) == (False, "Not clearly above guessing: WSC.")
    assert f"RTE {rte['accuracy']:.3f} (0.500)" in Path("multi/README.md").read_text()


@pytest.mark.parametrize(("right", "collapsed"), [(32, False), (22, True)])
def test_a_large_task_at_chance_does_not_hide_a_small_one(right, collapsed):
    (small, small_said), (large, large_said) = judged("RTE", (0, 1), 40, right), judged("MultiRC", (2, 3), 1000, 500)
    metrics = task_metrics(small + large, small_said + large_said)
    assert metrics["accuracy"] == pytest.approx((right / 40 + 0.5) / 2)
    history = [{"step": step, "loss": 0.69} for step in range(1, 41)]
    history.append({"step": 40} | {f"eval_{name}": value for name, value in metrics.items()})
    assert has_collapsed(history, 0.693) is collapsed


@pytest.mark.parametrize(
    ("folder", "limit", "sizes"),
    [("glue", None, {"RTE": 5, "WSC": 5}), ("glue", 8, {"RTE": 8, "WSC": 8}), ("glue/RTE", None, {"RTE": 12})],
)
def test_only_a_task_among_others_is_capped_by_default(monkeypatch, caplog, folder, limit, sizes):
    write_tasks(12)
    monkeypatch.setitem(_MOST_OF_A_TASK, "train.jsonl", 5)
    data = read_superglue(task_folders(Path(folder)), limit)
    assert Counter(item.task for item in data.train) == sizes
    assert ("using 5 of 12 examples" in caplog.text) is (sizes["RTE"] == 5)


def test_a_checkpoint_stored_in_float16_trains_in_float32(tiny):
    start = starting_model(find_checkpoint(tiny("nli")), ENTAILMENT_LABELS, TrainingSettings(), seed=0)
    start.tokenizer.save_pretrained("half")
    AutoModelForSequenceClassification.from_pretrained(tiny("nli")).half().save_pretrained("half")
    assert {tensor.dtype for tensor in load_file("half/model.safetensors").values()} == {torch.float16}
    network = starting_model(find_checkpoint("half"), (), TrainingSettings(), seed=0).network
    assert {parameter.dtype for parameter in network.parameters()} == {torch.float32}
