import json
from pathlib import Path

import pytest

from harness.endpoints import cost
from harness.evaluation.plan import Plan
from harness.runs.folder import Journal, read_run
from qa_corpus.checkpoints import Checkpoint
from tests.loopback import says
from tests.support import snapshot, write

GRID = ["--config", "books", "--config", "again", "--max-length", 400, "--max-length", 800]
MINE = """
def answer(question):
    with open("asked", "a") as file:
        file.write(question.id + "\\n")
    return [len(question.context) % 7, 3]
"""


@pytest.fixture
def sweep(cli, long_books):
    write("mine.py", MINE)

    def run(*arguments, out="runs"):
        outcome = cli("sweep", *arguments, "--data", long_books, "--out", out, "--json")
        return outcome, json.loads(outcome.out)["cells"] if outcome.out else None

    return run


def runs_in(folder):
    runs = map(read_run, sorted(Path(folder).iterdir()))
    return [(run.folder.name, run.results.model_dump(exclude={"scoring_seconds"}), run.predictions) for run in runs]


def test_a_sweep_that_is_killed_halfway_and_resumed_gives_the_runs_of_an_unbroken_one(sweep, tiny, monkeypatch):
    command = ["baseline:overlap", "mine.py:answer", tiny("t5"), *GRID, "--overflow", "around-section", "--limit", 4]
    add = Journal.add

    def killed_after_ten_answers(journal, scored, seconds):
        add(journal, scored, seconds)
        if Path("asked").exists() and len(Path("asked").read_text().split()) == 10:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "add", killed_after_ten_answers)
        assert sweep(*command)[0].status == 130
    for refused, cells in [sweep(*command), sweep(*command, "--dry-run")]:
        assert (refused.status, cells, refused.err.count("answers of a")) == (1, None, 3)
    foreseen = [cell["status"] for cell in sweep(*command, "--dry-run", "--resume")[1]]
    assert foreseen == ["skipped"] * 6 + ["to resume"] + ["to score"] * 5
    outcome, cells = sweep(*command, "--resume")
    assert (outcome.status, [cell["status"] for cell in cells]) == (0, ["skipped"] * 6 + ["scored"] * 6)
    assert len(Path("asked").read_text().split()) == 16
    sweep(*command, out="unbroken")
    assert runs_in("runs") == runs_in("unbroken")
    assert len({results["questions_hash"] for _, results, _ in runs_in("runs")}) == 1


def test_weights_are_loaded_once_and_not_for_finished_cells(sweep, cli, tiny, long_books, monkeypatch):
    loads, load = [], Checkpoint.load
    monkeypatch.setattr(Checkpoint, "load", lambda self, kind, **rest: loads.append(kind) or load(self, kind, **rest))
    shared = [tiny("t5"), "--limit", 2, "--control", "closed-book", "--overflow", "truncate"]
    for _ in range(2):
        _, cells = sweep(*shared, *GRID)
        assert sum(kind.__name__.startswith("AutoModel") for kind in loads) == 1
    cli("evaluate", *shared, "--data", long_books, "--config", "again", "--max-length", 800, "--out", "alone")
    assert read_run(cells[-1]["run_folder"]).predictions == read_run("alone").predictions


def test_failed_cells_are_named_and_the_others_are_scored(sweep, cli, long_books):
    write("broken.py", "def answer(question): return 1 / 0")
    command = ["broken.py:answer", "baseline:random", "--config", "book", "--config", "books"]
    outcome = cli("sweep", *command, "--data", long_books, "--out", "runs")
    summary = outcome.err.partition("Error: 3 of 4 cells failed")[2]
    assert (outcome.status, "baseline:random   books          scored  20" in outcome.out) == (1, True)
    assert all(name in summary for name in ["broken.py:answer on books", "baseline:random on book\n"])
    _, [cell] = sweep("baseline:random", "--limit", 2)
    assert "--overwrite" in cell["error"]
    assert sweep("baseline:random", "--limit", 2, "--overwrite")[1][0]["n"] == 2


def test_a_dry_run_counts_the_requests_that_remain_and_writes_nothing(sweep, server):
    server.pages["/v1/chat/completions"] = [says("A")]
    command = ["baseline:random", "m", "--endpoint", f"{server.url}/v1", "--limit", 3]
    foreseen = json.loads(sweep(*command, *GRID, "--dry-run")[0].out)
    assert (foreseen["requests"], server.posted, Path("runs").exists()) == (12, [], False)
    assert foreseen["prompt_tokens"] == sum(cell["prompt_tokens"] for cell in foreseen["cells"][4:]) > 0
    sweep(*command, "--max-length", 400)
    before = snapshot("runs")
    for flag, requests in [("--resume", 9), ("--overwrite", 12)]:
        assert json.loads(sweep(*command, *GRID, "--dry-run", flag)[0].out)["requests"] == requests
    assert snapshot("runs") == before
    sweep(*command, *GRID, "--resume")
    assert len(server.posted) == 12


def test_a_sweep_that_is_killed_while_it_overwrites_resumes_every_cell(sweep, monkeypatch):
    def killed(journal, scored, seconds):
        raise KeyboardInterrupt

    models = ["mine.py:answer", "baseline:random"]
    sweep(*models, "--limit", 2)
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "add", killed)
        assert sweep(*models, "--limit", 3, "--overwrite")[0].status == 130
    outcome, cells = sweep(*models, "--limit", 3, "--resume")
    assert (outcome.status, [cell["n"] for cell in cells]) == (0, [3, 3])


def test_a_cell_that_could_not_be_counted_is_not_taken_as_agreed_to(sweep, server, monkeypatch):
    faults, load = [OSError("busy")], Plan.scorer

    def fails_once(plan):
        if faults:
            raise faults.pop()
        return load(plan)

    monkeypatch.setattr(Plan, "scorer", fails_once)
    monkeypatch.setattr(cost, "LARGE_RUN_TOKENS", 10)
    _, cells = sweep("m", "baseline:random", "--endpoint", f"{server.url}/v1")
    assert ([cell["status"] for cell in cells], server.posted) == (["failed", "scored"], [])
    assert "--max-tokens-total" in cells[0]["error"]


@pytest.mark.parametrize(
    ("command", "flag", "remedy"),
    [("evaluate", "--config", "qa sweep"), ("evaluate", "--max-length", "qa sweep"), ("sweep", "--split", "Keep one")],
)
def test_a_flag_that_would_be_dropped_is_refused(cli, command, flag, remedy):
    outcome = cli(command, "baseline:random", flag, 1, f"{flag}=2")
    assert (outcome.status, f"{flag} is given 2 times" in outcome.err, remedy in outcome.err) == (2, True, True)


def test_one_model_may_have_its_own_configuration_and_length(sweep):
    own = ["--config", "mine.py:answer=again", "--max-length", "baseline:longest = 300"]
    outcome, cells = sweep("baseline:overlap", "baseline:longest", "mine.py:answer", "--config", "books", *own)
    expected = [
        ("baseline:overlap", "books", None),
        ("baseline:longest", "books", 300),
        ("mine.py:answer", "again", None),
    ]
    assert (outcome.status, [(cell["model"], cell["config"], cell["max_length"]) for cell in cells]) == (0, expected)
    results = [read_run(cell["run_folder"]).results for cell in cells]
    assert [(each.config, each.settings.get("max_length")) for each in results] == [each[1:] for each in expected]


@pytest.mark.parametrize(
    ("flag", "value", "cause"),
    [
        ("--config", "baseline:overlp=books", "baseline:overlp is not in this sweep"),
        ("--config", "baseline:overlap=", "lacks its value"),
        ("--max-length", "baseline:overlap=4k", "a whole number"),
        ("--max-length", "baseline:overlap=0", "--max-length"),
    ],
)
def test_a_slip_in_one_models_own_flag_is_refused_before_any_cell(sweep, flag, value, cause):
    outcome, _ = sweep("baseline:overlap", flag, value)
    assert outcome.status and cause in outcome.err and not Path("runs").exists()
