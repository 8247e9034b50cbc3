import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support import snapshot, write

ROOT = Path(__file__).parents[2]


def test_with_no_data_it_builds_the_sample_and_calls_it_a_demonstration(cli, tiny):
    outcome = cli("evaluate", tiny("t5"), "--limit", 4)
    assert "with the letters scorer" in outcome.err
    assert all(text in outcome.out for text in ["accuracy 0.", "95% interval", "a demonstration", "only 4 works"])


def test_the_scorer_and_the_dtype_can_be_chosen(cli, tiny, sample_build):
    options = ["--scorer", "letters", "--dtype", "bfloat16", "--device", "cpu", "--limit", 2, "--json"]
    results = json.loads(cli("evaluate", tiny("llama"), "--data", sample_build, *options).out)
    assert (results["scorer"], results["settings"]["dtype"]) == ("letters", "bfloat16")


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("./nowhere/model", [], "Unknown model './nowhere/model'"),
        ("baseline:best", [], "Choose from: baseline:random"),
        ("baseline:random", ["--config", "chunks"], "Unknown configuration 'chunks'"),
        ("baseline:random", ["--split", "dev"], "Unknown split 'dev'. Choose from: train, validation, test, all"),
        ("baseline:random", ["--limit", "0"], "--limit must be 1 or more"),
        ("baseline:random", ["--data", "nowhere"], "There is no dataset folder nowhere"),
        ("gpt2", ["--scorer", "guess"], "Unknown scorer 'guess'"),
        ("gpt2", ["--scorer", "nli"], "no label named entailment"),
        ("gpt2", ["--device", "abacus"], "Cannot use the device 'abacus'"),
        ("gpt2", ["--max-length", "5000"], "past this model's 1024 positions"),
        ("gpt2", ["--revision", "v2"], "has no revisions"),
        ("encoder", ["--scorer", "letters"], "does not generate text"),
        ("sentiment", [], "classifies into sad, glad"),
    ],
)
def test_a_slip_is_named_and_the_earlier_run_stays_whole(cli, tiny, sample_build, model, options, message):
    cli("evaluate", "baseline:longest", "--data", sample_build, "--out", "run")
    before = snapshot("run")
    model = model if set(model) & set(":/") else tiny(model)
    outcome = cli("evaluate", model, "--data", sample_build, "--out", "run", "--overwrite", *options)
    assert (outcome.status, message in outcome.err) == (1, True)
    assert snapshot("run") == before


def test_damaged_weights_and_damaged_data_are_named(cli, tiny, sample_build):
    shutil.copytree(tiny("gpt2"), "model")
    write("model/model.safetensors", b"cut")
    assert "Cannot load model" in cli("evaluate", "model", "--data", sample_build).err
    # `datasets` caches by the folder's name and card, so a name that another test uses would give its intact rows.
    shutil.copytree(sample_build, "damaged")
    write(next(Path("damaged/summary").glob("test-*")), b"cut")
    assert "Cannot open the dataset damaged" in cli("evaluate", "baseline:random", "--data", "damaged").err


def test_the_script_is_the_same_command(sample_build):
    command = [sys.executable, ROOT / "harness/evaluate.py", "baseline:overlap", "--data", sample_build, "--json"]
    assert json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["n"] == 66


def test_a_wheel_builds_the_sample_outside_the_checkout(tmp_path, sample_build):
    unwanted = shutil.ignore_patterns(".*", "build", "runs", "sparknotes_qa", "*.egg-info")
    shutil.copytree(ROOT, "checkout", symlinks=True, ignore=unwanted)
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "./checkout"], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall("site")
    assert not Path("site/tests").exists()
    # `-m` puts the current folder first on the path, ahead of any installed copy.
    subprocess.run([sys.executable, "-m", "qa_cli", "build", "--out", "../data"], cwd="site", check=True)
    assert snapshot("data") == snapshot(sample_build)
