import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness import run_evaluation
from harness.runs.folder import read_run
from qa_corpus import InputError
from tests.loopback import Reply, says
from tests.support import snapshot, write

PATH = "/v1/chat/completions"


@pytest.fixture
def evaluate(cli, long_books):
    return lambda model, *flags: cli("evaluate", model, "--data", long_books, "--out", "run", *flags)


@pytest.mark.parametrize(
    ("other", "difference"),
    [
        (["baseline:longest"], "model"),
        (["baseline:random", "--seed", 1], "--seed"),
        (["baseline:random", "--limit", 3], "--limit"),
        (["baseline:random", "--config", "again"], "configuration"),
    ],
)
def test_a_different_finished_run_is_replaced_only_on_request(evaluate, other, difference):
    assert evaluate("baseline:random").status == evaluate("baseline:random", "--controls").status == 0
    before, refused = snapshot("run"), evaluate(*other)
    assert (refused.status, snapshot("run")) == (1, before)
    assert f"differs in: {difference}" in refused.err
    assert evaluate(*other, "--overwrite").status == 0
    assert snapshot("run").keys() == before.keys()
    assert snapshot("run") != before


def test_a_program_is_refused_as_the_command_is(long_books):
    run_evaluation("baseline:random", data=long_books, out="run")
    with pytest.raises(InputError, match="--overwrite"):
        run_evaluation("baseline:overlap", data=long_books, out="run")
    run_evaluation(lambda question: 0, data=long_books, out="mine")
    with pytest.raises(InputError, match="--resume"):
        run_evaluation(lambda question: 1, data=long_books, out="mine")


# Its answer is in a file, and it holds a lock, as a client of a server does. It dies where a file says.
MINE = """
import os, threading
from pathlib import Path
lock = threading.Lock()
def answer(question):
    with lock, open("asked", "a") as log:
        if Path("die").exists() and len(Path("asked").read_text().splitlines()) == int(Path("die").read_text()):
            os.kill(os.getpid(), 9)
        print(question.id, file=log)
    return int(Path("choice").read_text())
"""


class System:
    """A function or a server, whose answer can change unseen."""

    def __init__(self, kind, server):
        self.server, self.is_served = server, kind == "server"
        self.arguments = ["m", "--endpoint", f"{server.url}/v1"] if self.is_served else ["mine.py:answer"]
        write("mine.py", MINE)
        self.answers(0)

    def answers(self, index):
        write("choice", str(index))
        write("asked", "")
        self.server.pages[PATH], self.server.posted = [says(f"ANSWER: {'AB'[index]}")], []

    @property
    def asked(self):
        return len(self.server.posted) if self.is_served else len(Path("asked").read_text().splitlines())


@pytest.fixture(params=["function", "server"])
def system(request, server):
    return System(request.param, server)


def chosen(folder):
    return {each.prediction for each in read_run(folder).predictions}


@pytest.mark.parametrize("command", ["evaluate", "sweep"])
def test_finished_answers_are_neither_reused_nor_erased_unasked(cli, sample_build, system, command):
    def run(*flags):
        return cli(command, *system.arguments, "--data", sample_build, "--limit", 5, "--out", "out", *flags)

    assert run().status == 0
    [folder], before = [path.parent for path in Path("out").rglob("results.json")], snapshot("out")
    system.answers(1)
    for refused in [run(), run("--control", "closed-book")]:
        assert re.search(r"5 answers of a finished run, from \d{4}-.*--resume.*--overwrite", refused.err, re.S)
        assert (refused.status, system.asked, snapshot("out")) == (1, 0, before)
    assert (run("--resume").status, system.asked) == (0, 0)
    run("--resume", "--control", "closed-book")
    run("--resume", "--control", "options-only")
    assert (system.asked, chosen(folder), len(read_run(folder).results.controls)) == (10, {0}, 2)
    assert (run("--overwrite").status, system.asked, chosen(folder)) == (0, 15, {1})
    assert "Choose one" in run("--overwrite", "--resume").err


def test_without_out_a_repeat_gets_a_new_folder_and_resume_takes_the_latest(cli, sample_build, system):
    arguments = ["evaluate", *system.arguments, "--data", sample_build, "--limit", 5]
    cli(*arguments)
    system.answers(1)
    assert cli(*arguments).status == cli(*arguments, "--resume").status == 0
    assert (system.asked, [chosen(folder) for folder in sorted(Path("runs").iterdir())]) == (5, [{0}, {1}])


def killed(*arguments, when=lambda: False):
    process = subprocess.Popen([sys.executable, "-m", "qa_cli", *map(str, arguments)], stderr=subprocess.DEVNULL)
    while process.poll() is None and not when():
        time.sleep(0.01)
    process.kill()
    assert process.wait() == -9


@pytest.mark.parametrize("command", ["evaluate", "sweep"])
def test_a_killed_run_resumes_only_on_request_and_equals_an_unbroken_one(cli, sample_build, system, server, command):
    configs = ["--config", "summary", "--config", "chunked"][: 4 if command == "sweep" else 2]
    arguments = [command, *system.arguments, "--data", sample_build, "--limit", 6, "--concurrency", 1, *configs]
    total = 3 * len(configs)
    cli(*arguments, "--out", "unbroken")
    # It is killed while it overwrites, so the answers of another system are there too.
    system.answers(1)
    cli(*arguments, "--out", "out")
    system.answers(0)
    write("die", "4")
    server.pages[PATH] = [says("ANSWER: A")] * 4 + [says("ANSWER: A", delay=1), says("ANSWER: A")]
    killed(*arguments, "--out", "out", "--overwrite", when=lambda: len(server.posted) == 5)
    Path("die").unlink()
    system.answers(0)
    assert "4 answers of an unfinished run" in cli(*arguments, "--out", "out").err and not system.asked
    assert (cli(*arguments, "--out", "out", "--resume").status, system.asked) == (0, total - 4)
    stored = [
        [path.read_bytes() for path in sorted(Path(out).rglob("predictions.jsonl"))] for out in ["out", "unbroken"]
    ]
    assert stored[0] == stored[1] != []


def test_a_server_that_names_another_model_stops_a_resume(cli, sample_build, server):
    arguments = ["evaluate", "m", "--endpoint", f"{server.url}/v1", "--data", sample_build, "--out", "run"]
    server.pages[PATH] = [says("A"), says("A"), Reply(status=402)]
    assert cli(*arguments).status == 1
    server.pages[PATH], before = [Reply(says("B").body.replace(b'"m"', b'"other"'))], snapshot("run")
    assert "now answers as 'other'" in cli(*arguments, "--resume").err
    assert snapshot("run") == before
    assert "other settings" in cli(*arguments, "--resume", "--limit", 3).err


def test_without_out_a_resume_with_other_settings_begins_no_new_run(cli, sample_build, server):
    arguments = ["evaluate", "m", "--endpoint", f"{server.url}/v1", "--data", sample_build, "--limit", 4]
    server.pages[PATH] = [says("A"), Reply(status=402)]
    assert cli(*arguments).status == 1
    server.pages[PATH], server.posted = [says("A")], []
    assert "other settings" in cli(*arguments, "--resume", "--seed", 1).err and not server.posted
    assert (cli(*arguments, "--resume").status, len(server.posted)) == (0, 3)


def test_a_file_of_predictions_is_known_by_its_hash(cli, evaluate):
    evaluate("baseline:random")
    write("answers.jsonl", Path("run/predictions.jsonl").read_bytes())
    assert evaluate("predictions:answers.jsonl", "--overwrite").status == 0
    assert "Nothing was scored again" in evaluate("predictions:answers.jsonl").err


def test_a_model_of_any_length_says_that_the_limit_did_nothing(evaluate):
    assert "--max-length 50 did nothing" in evaluate("baseline:overlap", "--max-length", 50).out
    write("mine.py", "def answer(question): return 0")
    assert "did nothing" not in evaluate("mine.py:answer", "--max-length", 50, "--overwrite").out
