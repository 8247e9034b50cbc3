"""Repeats, seeds and editions as one system: in the statistics, and in `table`, `compare` and `plot`."""

import csv
import io
import json
from pathlib import Path
from statistics import fmean, stdev
from types import SimpleNamespace

import numpy as np
import pytest

from harness import run_evaluation
from harness.publishing.tables.layout import lay_out
from harness.publishing.tables.plots import make_plot
from harness.runs.folder import find_runs
from harness.runs.pooling import Estimate
from qa_corpus.support.intervals import mean_interval
from tests.quizzes import write_quiz
from tests.support import predictions, relabel, write


def estimate(credits):
    """From an array of runs, works and questions."""
    runs = [
        [SimpleNamespace(id=str(at), work_id=str(at[0]), credit=float(value)) for at, value in np.ndenumerate(run)]
        for run in credits
    ]
    return Estimate.of(runs, lambda each: each.credit)


def test_repeating_the_same_answers_adds_no_certainty():
    once = np.random.default_rng(0).random((1, 12, 10)) < 0.6
    alone, repeated = estimate(once), estimate(np.repeat(once, 5, axis=0))
    assert alone.interval() == pytest.approx(mean_interval(once.ravel(), np.repeat(np.arange(12), 10)))
    assert (repeated.interval(), repeated.spread, alone.spread) == (pytest.approx(alone.interval()), 0, None)


@pytest.mark.parametrize("between_runs", [0, 0.08])
def test_the_interval_covers_the_systems_true_score(between_runs):
    """An interval over works alone covers it far less often where whole runs differ."""
    random, covered, by_works_alone = np.random.default_rng(1), [], []
    for _ in range(150):
        chances = 0.5 + random.normal(0, between_runs, (5, 1, 1)) + random.normal(0, 0.05, (1, 20, 1))
        credits = random.random((5, 20, 10)) < chances
        low, high = estimate(credits).interval()
        covered.append(low < 0.5 < high)
        low, high = mean_interval(credits.mean(axis=0).ravel(), np.repeat(np.arange(20), 10))
        by_works_alone.append(low < 0.5 < high)
    assert 0.9 <= fmean(covered) < 1
    assert (fmean(by_works_alone) < 0.8) == bool(between_runs)


def test_one_lucky_run_makes_no_significant_difference():
    random = np.random.default_rng(2)
    uneven = random.random((3, 20, 30)) < np.array([0.9, 0.5, 0.5]).reshape(3, 1, 1)
    even = estimate(random.random((3, 20, 30)) < 0.5)
    pooled = estimate(uneven).minus(even).as_difference()
    assert estimate(uneven[:1]).minus(even).as_difference()["p"] < 0.001
    assert pooled["p"] > 0.05 and pooled["low"] < 0 < pooled["difference"] < pooled["high"]


def rows_of(cli, *arguments):
    outcome = cli("table", *arguments, "--format", "csv")
    assert outcome.status == 0, outcome.err
    return {row["system"]: row for row in csv.DictReader(io.StringIO(outcome.out)) if not row["control"]}


def test_seeds_are_one_row_and_one_side_of_a_comparison(cli, sample_build):
    runs = [run_evaluation("baseline:random", data=sample_build, seed=at, out=f"runs/random/{at}") for at in range(3)]
    other = run_evaluation("baseline:overlap", data=sample_build, out="runs/overlap")["metrics"]["accuracy"]
    scores = [each["metrics"]["accuracy"] for each in runs]
    rows = rows_of(cli, "runs")
    assert list(rows) == ["baseline:overlap", "baseline:random", "chance", "n"]
    figures = [float(rows["baseline:random"][f"summary {part}"]) for part in ["accuracy", "sd", "runs"]]
    assert figures == pytest.approx([fmean(scores), stdev(scores), 3], abs=1e-6)
    assert rows["n"]["summary accuracy"] == str(runs[0]["n"])
    assert f"SD {stdev(scores):.3f} over 3 runs" in cli("table", "runs").out
    for pooled in ["runs/random", "runs/*/[012]"]:
        found = json.loads(cli("compare", pooled, "runs/overlap", "--json").out)
        assert (found["difference"], found["n"]) == (pytest.approx(fmean(scores) - other), runs[0]["n"])
    assert "3 runs pooled, SD" in cli("compare", "runs/random", "runs/overlap").out
    assert "repeats of one system" in cli("compare", "runs/random/0", "runs/random/1").out
    assert "holds runs of 2 systems" in cli("compare", "runs", "runs/overlap").err
    curves = make_plot(lay_out(find_runs(["runs"]).runs), "length").panels[0].curves
    assert [point.value for point in curves["baseline:random"]] == pytest.approx([fmean(scores)])


def test_numbered_repeats_count_even_if_they_agree_and_a_copy_does_not(cli, sample_build):
    for folder, repeat in {"a": 1, "b": 2, "copy": 2}.items():
        relabel(run_evaluation("baseline:longest", data=sample_build, limit=9, out=f"runs/{folder}"), repeat=repeat)
    assert "SD 0.000 over 2 runs" in cli("table", "runs").out


def test_samples_drawn_by_other_seeds_pool_and_other_limits_do_not(cli, sample_build):
    asked = set()
    for seed, limit in [(0, 9), (1, 9), (2, 20)]:
        results = run_evaluation("baseline:overlap", data=sample_build, seed=seed, limit=limit)
        asked |= {each["id"] for each in predictions(results) if limit == 9}
    pools = lay_out(find_runs(["runs"]).runs).pools.values()
    assert sorted((len(pool.runs), len(pool.answer_keys)) for pool in pools) == [(1, 20), (2, len(asked))]


def test_editions_pool_under_a_heading_that_names_them(cli):
    scores = []
    for edition in [0, 1]:
        cli("build", *write_quiz(), "--config", "gutenberg", "--edition", edition, "--out", data := f"data{edition}")
        for model in ["baseline:longest", "baseline:overlap"]:
            out = f"runs/{edition}/{model.removeprefix('baseline:')}"
            scores.append(run_evaluation(model, data=data, out=out)["metrics"]["accuracy"])
    rows = rows_of(cli, "runs")
    column = "gutenberg, editions 0 and 1"
    assert float(rows["baseline:longest"][f"{column} accuracy"]) == pytest.approx(fmean(scores[::2]), abs=1e-6)
    assert [row[f"{column} runs"] for row in rows.values()] == ["2", "2", "", ""]
    found = json.loads(cli("compare", "runs/*/longest", "runs/*/overlap", "--json").out)
    assert found["difference"] == pytest.approx(fmean(scores[::2]) - fmean(scores[1::2]))
    assert "different editions" in cli("compare", "runs/*/longest", "runs/0/overlap").err
    found = json.loads(cli("compare", "runs/*/longest", "runs/0/overlap", "--intersection", "--json").out)
    assert found["difference"] == pytest.approx(scores[0] - scores[1])
    header = cli("table", "runs/*/longest", "runs/0/overlap").out.splitlines()[0]
    assert header == f"| system | gutenberg, edition 0 | {column} |"


def test_a_name_pools_files_of_answers_and_never_two_models(cli, sample_build):
    for seed in range(2):
        made = run_evaluation("baseline:random", data=sample_build, seed=seed, out=f"made/{seed}")
        file = write(f"{seed}.jsonl", Path(made["run_folder"], "predictions.jsonl").read_text())
        relabel(run_evaluation(f"predictions:{file}", data=sample_build), name="Mine")
    for model in ["baseline:longest", "baseline:overlap"]:
        relabel(run_evaluation(model, data=sample_build), name="Rule")
    rows = rows_of(cli, "runs")
    assert list(rows)[:3] == ["Mine", "Rule (baseline:longest)", "Rule (baseline:overlap)"]
    assert (rows["Mine"]["summary runs"], "one --name" in rows["Mine"]["summary notes"]) == ("2", True)
