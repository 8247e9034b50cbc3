import itertools
import logging
import re
import sys
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file

from harness import run_evaluation, run_training
from harness.baselines.classic_readers import new_reader
from harness.baselines.layers import FIRST_WORD
from harness.baselines.matching import MARKS, marks, window_answer
from harness.baselines.rules import RuleScorer
from harness.baselines.trainable import CLASSIC
from harness.baselines.words import find_vectors
from harness.questions import Question
from harness.settings import ModelSettings
from harness.tasks.rows import open_examples, open_rows
from harness.training.data import Item
from harness.training.span_readers import SpanObjective, has_wrong_offset
from qa_corpus.records import Answer
from qa_corpus.support.errors import InputError
from tests.support import read_json, write

QUESTIONS = [
    Question(
        "a",
        "Mara went to the shed. Odo went to the cold attic at last. Ines went to the garden.",
        "Where is Odo now?",
        (),
    ),
    Question("b", "Tobias went to the cellar. Zéphyrine came in.", "Where is Tobias?", ()),
    Question("c", "shed", "?", ()),
    Question("d", "", "Where is Mara?", ()),
]


@pytest.fixture(scope="module")
def examples(open_build):
    return open_examples(open_rows(open_build, "open", "train"))


@pytest.fixture
def small_networks(monkeypatch):
    for name, design in CLASSIC.items():
        monkeypatch.setitem(CLASSIC, name, design._replace(sizes=design.sizes | {"width": 16}))


def fresh(name, examples, source=None, **settings):
    return new_reader(name, examples, source, ModelSettings(device="cpu", **settings))


@pytest.mark.parametrize("name", CLASSIC)
def test_padding_changes_no_answer(name, examples, monkeypatch):
    monkeypatch.setattr("harness.models.batching._MOST_PADDING", 1)
    reader, _ = fresh(name, examples)
    together, alone = reader.answer(QUESTIONS), [reader.answer([question])[0] for question in QUESTIONS]
    assert [row.text for row in together] == [row.text for row in alone]
    assert [row.scores[0] for row in together] == pytest.approx([row.scores[0] for row in alone], abs=1e-6)


@pytest.mark.parametrize("name", list(CLASSIC)[:4])
def test_a_reader_learns_and_is_opened_by_evaluate(name, open_build, small_networks):
    run_training(name, data=open_build, out="new", max_steps=1)
    data = {"data": open_build, "limit": 6}
    record = run_training("new", out="model", max_steps=12, learning_rate=0.01, **data)
    [run] = record["runs"]
    assert run["loss"] < 0.9 * run["losses"][0][1]
    results = run_evaluation("model", split="validation", threshold=-1e9, **data)
    assert (results["scorer"], results["training_overlap"]) == ("classic", {"works": 0, "questions": 0})
    assert load_file("model/model.safetensors").keys() == load_file("new/model.safetensors").keys()


@pytest.mark.parametrize("lora", [None, 4])
def test_a_span_head_is_fine_tuned(cli, tiny, open_build, lora):
    flags = ["--max-steps", 12, "--learning-rate", 0.01, "--batch-size", 18, "--accumulate", 1, "--max-length", 32]
    trained = cli(
        "train", tiny("encoder"), "--data", open_build, "--out", "model", *flags, *["--lora", lora] * bool(lora)
    )
    assert "validation F1" in trained.out
    losses = read_json("model/training.json")["runs"][0]["losses"]
    assert losses[-1][1] < 0.9 * losses[0][1]
    results = run_evaluation("model", data=open_build)
    assert (results["scorer"], results["untrained_head"]) == ("span", False)


def test_a_wrong_offset_is_never_targets(examples):
    reader, _ = fresh("baseline:bidaf", examples, max_length=16)
    lessons, example = SpanObjective(reader), examples[0]
    [answer] = example.answers
    for start in range(len(example.question.context)):
        marked = replace(example, answers=(Answer(answer.text, start),))
        assert has_wrong_offset(marked) == (start != answer.start)
        batch = lessons([Item(marked)])
        (first, last, *_), (no_first, no_last, *_) = batch["labels"]
        assert (first, no_first, no_last) == (last, 0, 0)
        assert batch["context"][0, first] == reader.encoder._vocabulary.numbers[answer.text]
    assert not lessons.has_target(replace(example, answers=(Answer("lighthouse", 0),)))


def test_the_attentive_reader_names_only_entities_of_the_passage(examples):
    for seed, place in itertools.product(range(3), ["shed", "attic"]):
        reader, _ = fresh("baseline:attentive-reader", [each for each in examples if each.answers], seed=seed)
        assert reader.answer([Question("a", f"Odo went to the {place}.", "Where?", ())])[0].text == place


@pytest.mark.parametrize("header", ["", "3 2\n", "\ufeff"])
def test_vectors_come_from_a_file_and_stay_fixed(header, open_build, small_networks):
    path = write("some/words.vec", f"{header}the 1 -1\r\nshed 2 0\r\nwalrus 0 2\r\n")
    record = run_training("baseline:bidaf", data=open_build, out="model", max_steps=2, word_vectors=path)
    words, table = (
        read_json("model/config.json")["words"],
        load_file("model/model.safetensors")["embedding.words.weight"],
    )
    assert (words, record["settings"]["word_vectors"]) == (["shed", "the", "walrus"], "words.vec")
    assert torch.allclose(table[FIRST_WORD:] / table[FIRST_WORD, 0], torch.tensor([[1, 0], [0.5, -0.5], [0, 1]]))


def test_vectors_come_from_a_models_embeddings(tiny, examples):
    reader, config = fresh("baseline:r-net", examples, find_vectors(str(tiny("encoder")), False))
    assert config.vector_size == reader.model.network.embedding.words.embedding_dim == 32
    assert {"tobias", "holmes"} <= set(config.words)


def test_vectors_come_from_a_spacy_model(examples):
    spacy = pytest.importorskip("spacy", reason="spaCy is optional")
    model = spacy.blank("en")
    model.to_disk("empty")
    with pytest.raises(InputError, match="none of the training words"):
        fresh("baseline:bidaf", examples, find_vectors("empty", False))
    for word in ["shed", "walrus", "qzxv"]:
        model.vocab.set_vector(word, torch.rand(4).numpy())
    model.to_disk("model")
    _, config = fresh("baseline:bidaf", examples, find_vectors("model", False))
    assert (config.words, config.vector_size) == (["shed", "walrus"], 4)


def test_a_spacy_model_without_spacy_says_what_to_install(examples, monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy.vocab", None)
    write("package/model-1.0/vocab/vectors", "")
    with pytest.raises(InputError, match="pip install spacy"):
        fresh("baseline:bidaf", examples, find_vectors("package", False))


def test_the_marks_that_saved_readers_depend_on():
    of_context, of_question = marks("Odo rowed home. Mara rows 3 boats.", "Who rowed the boats?")
    assert (of_context.shape, of_question.shape) == ((9, MARKS), (5, MARKS))
    same, related, *_, capital, digit = (column.nonzero()[0].tolist() for column in of_context.T[:6])
    assert (same, related, capital, digit) == ([1, 7], [1, 5, 7], [0, 4], [6])
    assert of_question[:, 0].tolist() == [0, 1, 0, 1, 0]
    of_rows = [0, 1, 0.63, 0.63, 0, 0, 1.79, 2, 0, 0.93, 0.87, 0.87, 1, 0, 0, 0, 0, 0, 0]
    assert of_context[5].tolist() == pytest.approx(of_rows, abs=0.02)


def test_the_window_baseline():
    context = "The wind rose over the harbour. Odo mended the boat with copper nails. Mara sold the nets."
    assert window_answer(context, "With what did Odo mend the boat?") == "copper nails"
    assert window_answer("", "Who?") == window_answer("Odo.", "Odo?") == ""
    question = Question("a", f"{context} {'It rained. ' * 10}Ines lit a lantern.", "Who lit it?", ("Odo", "Ines"))
    chosen, reply = RuleScorer("baseline:window", 0).answer([question, replace(question, options=())])
    assert chosen.scores[1] > chosen.scores[0] and reply.text == "Ines"


def test_the_paper_preset_has_the_published_network(cli, open_build):
    assert cli("train", "baseline:r-net", "--preset", "paper", "--data", open_build, "--out", "m", "--max-steps", 1).out
    config, settings = read_json("m/config.json"), read_json("m/training.json")["settings"]
    assert (config["sizes"], config["marked"]) == ({"cell": "GRU", "layers": 3, "width": 75}, False)
    assert settings["batch_size"] == 32


def test_restarts_side_by_side_compute_what_each_would_alone(examples):
    reader, _ = new_reader("baseline:memory-network", examples, None, ModelSettings(device="cpu"), restarts=3)
    restarts, batch = reader.model.network, reader.encoder.collate(QUESTIONS, torch.device("cpu"))
    alone = torch.stack([network(**batch) for network in restarts.networks], -1)
    assert torch.allclose(restarts.of_each(**batch), alone, atol=1e-5)
    assert not torch.allclose(alone[..., 0], alone[..., 1], atol=1e-2)


def test_the_restart_that_validates_best_is_saved(open_build, caplog):
    with caplog.at_level(logging.INFO, "harness"):
        run_training("baseline:memory-network", data=open_build, out="model", max_steps=8, restarts=4)
    kept, listed = re.search(r"Kept restart (\d).*: (.*)\.", caplog.text).groups()
    chances = list(map(float, listed.split(", ")))
    assert len(chances) == 4 and chances[int(kept) - 1] == max(chances) > min(chances)
    trained = load_file("model/checkpoints/seed-0/checkpoint-8/model.safetensors")
    assert torch.equal(load_file("model/model.safetensors")["ages"], trained[f"networks.{int(kept) - 1}.ages"])


def test_slips_are_explained(open_build, sample_build, tiny):
    slips = {
        "has no weights yet": lambda: run_evaluation("baseline:bidaf", data=open_build),
        "Use --config open": lambda: run_training("baseline:bidaf", data=sample_build, config="summary", out="model"),
        "does not exist": lambda: run_training("baseline:bidaf", data=open_build, out="model", word_vectors="a.vec"),
        "no word vectors": lambda: run_training(
            "baseline:bidaf", data=open_build, out="model", word_vectors=write("b", "b")
        ),
        "from scratch": lambda: run_training(tiny("encoder"), data=open_build, out="model", word_vectors="a.vec"),
        "repeat --seed": lambda: run_training("baseline:bidaf", data=open_build, out="model", restarts=2),
        "--preset paper is for": lambda: run_training(tiny("encoder"), data=open_build, out="model", preset="paper"),
    }
    for message, slip in slips.items():
        with pytest.raises(InputError, match=message):
            slip()
