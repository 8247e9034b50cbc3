"""The examples of the README and the guides run as they are written, each page in an empty folder.

A block marked `bash` or `python` is run. One marked `sh` needs what a test lacks, so only its flags are checked.
Four short quizzes stand in for `novels`, a tiny model for flan-T5, and a scripted server for Ollama.
"""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.loopback import Reply
from tests.quizzes import BOOK, quiz
from tests.support import read_json, write

ROOT = Path(__file__).parents[1]
MODEL, ENDPOINT = "google/flan-t5-small", "http://localhost:11434"
STAND_INS = {"bell": "test", "gong": "test", "chime": "validation", "triangle": "train"}
# .ci/run takes these steps for real.
SET_UP = {"python3 -m venv .venv", ". .venv/bin/activate", "pip install .", 'pip install -e ".[dev]"', "./check"}
HERE_DOCUMENT = re.compile(r"cat > (\S+) <<'END'\n(.*?)^END\n", re.S | re.M)


def examples(page):
    """The kind and text of each file to save, Python block and shell command, in the page's order."""
    for language, block in re.findall(r"^```(bash|python)\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M):
        if language == "bash":
            yield from (("file", found) for found in HERE_DOCUMENT.findall(block))
            commands = re.split(r" && |\n", HERE_DOCUMENT.sub("", block).replace("\\\n", " ").strip())
            yield from (("shell", command) for command in commands if command not in SET_UP)
        elif named := re.match(r"# (\w+\.py)\n", block):
            yield "file", (named[1], block)
        else:
            yield "python", block


def write_stand_ins():
    """The arguments of `build` for them."""
    for name, split in STAND_INS.items():
        title = f"The {name.title()}"
        write(f"books/{title}.txt", BOOK.replace("bell", name))
        write(f"{name}.json", json.dumps(quiz(title=title, split=split)).replace("bell", name))
    return " ".join([*(f"{name}.json" for name in STAND_INS), "--books books"])


@pytest.fixture
def in_a_clone():
    for folder in ["examples", "qa_corpus/sample"]:
        shutil.copytree(ROOT / folder, folder)


@pytest.fixture
def follow(cli, capsys, server, tiny, in_a_clone):
    """Runs a page, and returns all that its examples printed."""
    shutil.copytree(tiny("t5"), MODEL)  # A folder is found before the hub's model of the same name.
    server.pages["/v1/chat/completions"] = [Reply(b'{"choices": [{"message": {"content": "ANSWER: B"}}]}')]
    replacements = {
        ENDPOINT: server.url,
        "build novels": f"build {write_stand_ins()}",
        "verify novels": "verify sparknotes_qa",
    }

    def shell(command):
        command, _, file_name = command.partition(" > ")
        for real, stand_in in replacements.items():
            command = command.replace(real, stand_in)
        program, *arguments = shlex.split(command, comments=True)
        assert program == "sparknotes-qa"
        assert all(each.startswith(server.url) for each in arguments if "://" in each)
        outcome = cli(*arguments)
        assert outcome.status == 0, f"{command}\n{outcome.err}"
        if file_name:
            write(file_name, outcome.out)
        return outcome.out

    def python(code):
        exec(code, {"__name__": "__main__"})
        return capsys.readouterr().out

    def file(named):
        write(*named)
        return ""

    steps = {"shell": shell, "python": python, "file": file}
    return lambda page: "".join(steps[kind](example) for kind, example in examples(page))


def scored_systems(folder="runs"):
    return sorted(read_json(path)["model"].rpartition(":")[2] for path in Path(folder).glob("*/results.json"))


def test_the_readme(follow, server):
    printed = follow("README.md")
    assert scored_systems() == [MODEL, "overlap"]
    assert "edition 0: 8 questions" in printed
    assert "Dry run: nothing was sent" in printed and not server.posted


def test_the_tutorial(follow, server):
    printed = follow("docs/tutorial.md")
    assert scored_systems() == ["answer", MODEL, "llama3.2", "random"]
    assert scored_systems("tradeoff") == ["agent with llama3.2", "llama3.2", "llama3.2"]
    assert len(server.posted) == 4 * read_json("runs/chat/results.json")["n"] == 4 * 16
    assert all(each in printed for each in ["kind: plot", "closed book", "\nall ", "| reader:agent with llama3.2"])
    assert re.search(r"(?m)^mine.py:answer.* & .*\d\.\d{3}.* & .*\d\.\d{3}", Path("table.tex").read_text())
    assert Path("tradeoff.pdf").read_bytes().startswith(b"%PDF")


def test_the_guide_to_scoring(follow):
    follow("docs/scoring.md")
    assert scored_systems() == [MODEL, "llama3.2", "overlap"]


def test_the_guide_to_agents(follow):
    follow("docs/agents.md")
    assert {"answer", "answers.csv", "flan-t5-small (loaded)", "most_mentioned", MODEL} <= set(scored_systems())


def test_the_guide_to_comparing(follow):
    follow("docs/comparing.md")
    assert scored_systems("grid") == [MODEL, MODEL, "longest", "longest", "overlap", "overlap"]
    [board] = read_json("leaderboard/leaderboard.json")["boards"]
    assert len(board["entries"]) == 2
    assert Path("report.html").is_file() and Path("curve.pdf").is_file()


def test_the_guide_to_own_books(follow):
    printed = follow("docs/own-books.md")
    assert "Answer: " in printed and "2 questions, 1 work" in printed


def test_ci_runs_the_readmes_test_command():
    [command] = [line for line in (ROOT / "README.md").read_text().splitlines() if line.endswith("./check")]
    assert command in (ROOT / ".ci/run").read_text().splitlines()


@pytest.mark.hub
def test_the_real_model_gives_the_manuals_answer(cli, in_a_clone):
    command = next(example for _, example in examples("docs/own-books.md"))
    answer = cli(*shlex.split(command)[1:]).out.splitlines()[0]
    assert answer == "Answer: Tobin"
    assert f"`{answer}`" in (ROOT / "docs/own-books.md").read_text()
