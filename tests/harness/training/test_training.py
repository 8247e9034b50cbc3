import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from transformers import AutoModelForMultipleChoice, AutoModelForSequenceClassification, Trainer

from harness import run_evaluation, run_training
from harness.models.batching import in_groups_by_length, padded, padding_mask
from harness.questions import Question
from harness.runs.folder import locked
from harness.scorers.pairs import PairScorer, choice_logit
from harness.training.encoders import starting_model
from harness.training.results import has_collapsed
from harness.training.settings import TrainingSettings
from qa_corpus import InputError
from qa_corpus.checkpoints import find_checkpoint
from tests.support import read_json, section, snapshot, write, write_sections

ROOT = Path(__file__).parents[3]
WORDS = ["the", "and", "her", "his", "that", "with"]
QUICK = {"data": "data", "learning_rate": 3e-3, "accumulate": 1}


def write_splits(row, splits=("train", "validation", "test")):
    Path("data").mkdir(exist_ok=True)
    for split in splits:
        rows = [
            {"id": f"{split}{n}", "work_id": f"{split}{n % 4}"} | row(random.Random(f"{split}{n}")) for n in range(48)
        ]
        Dataset.from_list(rows).to_parquet(f"data/{split}.parquet")


def choice_row(draw):
    """The answer is always "door", among two to four options."""
    options = draw.sample(WORDS, draw.randint(1, 3))
    label = draw.randint(0, len(options))
    options.insert(label, "door")
    return {"context": draw.choice(WORDS), "question": "Which?", "options": options, "label": label}


def weights(folder):
    return load_file(Path(folder) / "model.safetensors")


def same_weights(first, second):
    return all(torch.equal(tensor, weights(second)[name]) for name, tensor in weights(first).items())


@pytest.fixture(autouse=True)
def _data():
    write_splits(choice_row)


@pytest.mark.parametrize("lora", [None, 4])
def test_a_learnable_task_is_learned_and_plain_transformers_opens_the_model(tiny, lora):
    # In float32, as `evaluate` is: bfloat16 would round the close scores of so small a model to ties.
    record = run_training(tiny("encoder"), out="model", epochs=8, lora=lora, mixed_precision=False, **QUICK)
    assert not record["collapsed"]
    _, report = AutoModelForMultipleChoice.from_pretrained("model", output_loading_info=True)
    assert not any(report.values())
    validation, test = (run_evaluation("model", data="data", split=split) for split in ["validation", "test"])
    assert validation["metrics"]["accuracy"] == record["runs"][0]["accuracy"]
    assert (test["metrics"]["accuracy"] > 0.85, test["untrained_head"]) == (True, False)
    assert Path("model/loss.png").read_bytes().startswith(b"\x89PNG")


def test_entailment_rows_train_a_classifier(tiny):
    def row(draw):
        word = draw.choice(["door", "the"])
        return {"premise": draw.choice(WORDS), "hypothesis": word, "label": int(word != "door")}

    write_splits(row)
    assert run_training(tiny("nli"), out="model", epochs=6, **QUICK)["runs"][0]["accuracy"] == 1
    assert AutoModelForSequenceClassification.from_pretrained("model").config.id2label[0] == "entailment"


@pytest.mark.parametrize("kind", ["nli", "roberta-nli"])
def test_an_nli_model_starts_from_its_entailment_logit(tiny, kind):
    model = starting_model(find_checkpoint(tiny(kind)), (), TrainingSettings(), seed=0)
    scorer, question = PairScorer(model, choice_logit), Question("1", "Mara swims.", "Who?", ("Mara", "Tobias"))
    inputs = scorer.encoder.collate(scorer.encoder.encode(question), "cpu")
    logits = AutoModelForSequenceClassification.from_pretrained(tiny(kind))(**inputs).logits
    assert scorer.score([question])[0] == pytest.approx(logits[:, 1].tolist(), abs=1e-4)


def test_a_collapse_is_reported_with_its_remedy(cli, tiny):
    write_splits(lambda draw: {"context": "the", "question": "?", "options": WORDS[:4], "label": draw.randrange(4)})
    outcome = cli("train", tiny("encoder"), "--data", "data", "--out", "model", "--epochs", 4, "--accumulate", 1)
    assert all(text in outcome.out for text in ["collapsed", "1.39", "Start from an NLI model"])
    assert "Training: 0 of" in outcome.err and "shards" not in outcome.err


@pytest.mark.parametrize(("lower_bound", "collapsed"), [(0.2, True), (0.45, False)])
def test_a_flat_loss_is_no_collapse_where_validation_beats_guessing(lower_bound, collapsed):
    history = [{"step": step, "loss": 1.38} for step in range(1, 41)]
    history.append({"step": 40, "eval_accuracy_low": lower_bound, "eval_guessing_accuracy": 0.28})
    assert has_collapsed(history, 1.386) is collapsed


@pytest.mark.parametrize("failing_step", [5, 7, 11])
def test_a_run_that_dies_resumes_to_the_same_weights(tiny, monkeypatch, failing_step):
    settings = QUICK | {"epochs": 2, "save_steps": 2, "accumulate": 2}
    run_training(tiny("encoder"), out="whole", **settings)
    step, steps = Trainer.training_step, []

    def dying(trainer, *arguments):
        steps.append(trainer.state.global_step + 1)
        if steps[-1] == failing_step and steps.count(failing_step) == 1:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return step(trainer, *arguments)

    monkeypatch.setattr(Trainer, "training_step", dying)
    with pytest.raises(InputError, match="Raise --accumulate"):
        run_training(tiny("encoder"), out="model", **settings)
    write(f"model/checkpoints/seed-0/checkpoint-{failing_step}/model.safetensors", b"cut short")
    record = run_training(tiny("encoder"), out="model", **settings)
    assert steps.count(1) == 2
    assert same_weights("whole", "model")
    assert same_weights(*(f"{name}/checkpoints/seed-0/checkpoint-12" for name in ["whole", "model"]))
    assert record["runs"][0]["losses"] == read_json("whole/training.json")["runs"][0]["losses"]


def test_several_seeds_give_mean_and_spread_and_the_best_is_the_model(tiny):
    record = run_training(tiny("encoder"), out="model", seed=[1, 2], max_steps=3, **QUICK)
    first, second = (run["accuracy"] for run in record["runs"])
    assert record["accuracy_mean"] == pytest.approx((first + second) / 2)
    assert record["accuracy_sd"] == pytest.approx(abs(first - second) / 2**0.5)
    assert same_weights("model", f"model/seed-{record['best_seed']}")
    assert not same_weights("model/seed-1", "model/seed-2")
    assert (record["runs"][0]["steps"], record["n_validation"]) == (3, 24)


def test_two_processes_train_and_close_their_group(tiny):
    # The first function to be registered is the last to run.
    at_exit = "lambda: open('group-is-open', 'a').write(f'{torch.distributed.is_initialized()} ')"
    script = f"runpy.run_path({str(ROOT / 'harness/train.py')!r}, run_name='__main__')"
    write("worker.py", f"import atexit, runpy, torch\natexit.register({at_exit})\n{script}")
    launch = [sys.executable, "-m", "torch.distributed.run", "--local-addr=127.0.0.1"]
    flags = ["--data=data", "--out=model", "--epochs=8", "--learning-rate=3e-3", "--device=cpu", "--json"]
    command = [*launch, "--standalone", "--nproc-per-node=2", "worker.py", tiny("encoder"), *flags]
    record = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=300).stdout)
    assert (record["runs"][0]["steps"], record["runs"][0]["accuracy"] > 0.85) == (48, True)
    assert Path("model/checkpoints/seed-0/checkpoint-48/rng_state_1.pth").exists()
    assert Path("group-is-open").read_text() == "False False "


def test_overlap_is_flagged_across_stages_and_titles(cli, tiny):
    cli("build", write_sections(section(split="train", title="The <b>Lamp</b>")), "--out", "titled")
    cli("build", write_sections(section(title="")), "--out", "untitled")
    run_training(tiny("encoder"), data="titled", out="first", max_steps=1, preset="thesis")
    assert "The &#60;b&#62;Lamp" in Path("first/README.md").read_text()
    assert read_json("first/training.json")["settings"]["max_length"] == 80
    run_training("first", out="second", max_steps=1, **QUICK)
    outcome = cli("evaluate", "second", "--data", "untitled", "--json")
    assert json.loads(outcome.out)["training_overlap"] == {"works": 0, "questions": 2}
    assert "was trained on" in outcome.err
    assert run_evaluation("second", data="titled", split="train")["training_overlap"]["works"] == 1


def test_superglue_trains_a_head_for_each_task_and_then_rte_alone(tiny):
    rows = {
        "RTE": [{"premise": "a", "hypothesis": "door", "label": "entailment"}],
        "CB": [{"premise": "a", "hypothesis": "b", "label": "neutral"}],
        "COPA": [{"premise": "a", "choice1": "b", "choice2": "c", "question": "cause", "label": 1}],
        "MultiRC": [
            {"passage": {"text": "a", "questions": [{"question": "b", "answers": [{"text": "c", "label": 1}]}]}}
        ],
        "WSC": [{"text": "a b", "target": {"span1_text": "a", "span2_text": "b", "span2_index": 1}, "label": False}],
    }
    for task, each in rows.items():
        for name in ["train", "val"]:
            write(f"glue/{task}/{name}.jsonl", "\n".join(map(json.dumps, each)))
    record = run_training(tiny("encoder"), out="multi", max_steps=12, **QUICK | {"data": "glue"})
    assert (record["config"], record["runs"][0]["accuracy"]) == ("RTE+CB+COPA+MultiRC+WSC", 1)
    head = starting_model(find_checkpoint("multi"), ("entailment", "not_entailment"), TrainingSettings(), 0)
    assert weights("multi")["classifier.weight"].shape[0] == 10
    assert torch.equal(head.network.classifier.weight, weights("multi")["classifier.weight"][:2])
    write("glue/RTE/train.jsonl", '\n{"premise": "a"}')
    with pytest.raises(InputError, match="line 2: not a labelled row of RTE"):
        run_training("multi", data="glue/RTE", out="rte")


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("t5", ["--scorer", "generate"], "train takes --scorer letters or likelihood"),
        ("gpt2", ["--max-length", 3], "Raise --max-length"),
        ("encoder", ["--scorer", "letters"], "takes none"),
        ("encoder", ["--preset", "papr"], "Choose from: default, thesis"),
        ("encoder", ["--preset", "paper"], "is for a reader that starts from scratch"),
        ("encoder", ["--accumulate", 3], "does not divide"),
        ("encoder", ["--max-length", 3], "Raise --max-length"),
        ("encoder", ["--report-to", "diary"], "Cannot use --report-to"),
        ("encoder", ["--learning-rate", 0], "must be above 0"),
    ],
)
def test_a_slip_is_named_and_leaves_the_folder_free(cli, tiny, kind, options, message):
    outcome = cli("train", tiny(kind), "--data", "data", "--out", "model", *options)
    assert (outcome.status, message in outcome.err) == (1, True)
    assert not list(Path("model").glob("[!.]*"))


def test_a_dataset_with_no_training_split_is_refused(cli, tiny):
    cli("build", write_sections())
    assert "has no training split" in cli("train", tiny("encoder"), "--out", "model").err


def test_a_folder_in_use_is_left_whole(tiny):
    first = run_training(tiny("encoder"), out="model", max_steps=1, **QUICK)
    before = snapshot("model")
    assert (
        run_training(tiny("encoder"), out="model", max_steps=1, **QUICK)["runs"][0]["loss"] == first["runs"][0]["loss"]
    )
    for out in ["model", write("mine/notes.txt", "keep").parent]:
        with pytest.raises(InputError, match="is in use"):
            run_training(tiny("encoder"), out=out, max_steps=2, **QUICK)
    with locked(Path("busy")), pytest.raises(InputError, match="Another run is writing"):
        run_training(tiny("encoder"), out="busy", **QUICK)
    assert snapshot("model") == before


@given(st.lists(st.integers(1, 500), min_size=1, max_size=24))
def test_groups_by_length_give_each_row_its_own_output_and_skip_most_padding(lengths):
    rows, cpu, read = [[place + 1] * length for place, length in enumerate(lengths)], torch.device("cpu"), []

    def network(inputs):
        read.append(inputs["input_ids"].numel())
        return (inputs["input_ids"] * inputs["attention_mask"]).sum(dim=1)

    outputs = in_groups_by_length(
        network, {"input_ids": padded(rows, cpu, 7), "attention_mask": padding_mask(rows, cpu)}
    )
    assert outputs.tolist() == list(map(sum, rows))
    assert sum(read) <= sum(lengths) + 80 * (len(lengths) - len(read))


def test_groups_by_length_leave_the_gradient_as_it_was(tiny):
    network = AutoModelForSequenceClassification.from_pretrained(tiny("nli")).eval()
    rows, cpu = [[5, 6], [7] * 100, [8, 9, 10], [6]], torch.device("cpu")
    inputs = {"input_ids": padded(rows, cpu), "attention_mask": padding_mask(rows, cpu)}
    whole, grouped = (
        torch.autograd.grad(logits[:, 0] @ torch.arange(4.0), network.get_input_embeddings().weight)[0]
        for logits in [network(**inputs).logits, in_groups_by_length(lambda part: network(**part).logits, inputs)]
    )
    assert whole.abs().sum() > 0 and torch.allclose(whole, grouped, atol=1e-6)
