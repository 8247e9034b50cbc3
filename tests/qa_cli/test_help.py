"""What a newcomer meets first: the help, and the messages for the commonest slips."""

import pytest
from typer.main import get_command

import qa_cli
from tests.support import write

COMMANDS = get_command(qa_cli._app).commands


def test_the_list_of_commands_cuts_no_summary_short(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    listed = cli("--help").out
    assert [name for name, command in COMMANDS.items() if command.help.splitlines()[0] not in listed] == []
    assert "\n    sparknotes-qa build novels\n" in listed


@pytest.mark.parametrize("name", COMMANDS)
def test_each_argument_is_explained_and_its_value_named(name):
    for each in COMMANDS[name].params:
        assert (each.help or "").endswith("."), each.name
        assert getattr(each, "is_flag", False) or (each.metavar or "").isupper(), each.name


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["compare", "nowhere", "grid"], "nowhere is not a run folder: it does not exist"),
        (["compare", "grid", "grid"], "Name one of them, such as grid/cell"),
        (["verify", "classics"], "There is no dataset folder sparknotes_qa"),
        (["evaluate", "baseline:random", "--data", "nowhere/"], "There is no dataset folder nowhere/"),
        (["evaluate", "m", "--request", "{seed: 1}"], "give a JSON object in single quotes"),
    ],
)
def test_a_slip_gets_its_remedy(cli, command, message):
    write("grid/cell/results.json", "{}")
    outcome = cli(*command)
    assert outcome.status in (1, 2)
    assert message in outcome.err


def test_a_function_named_by_its_module(cli, sample_build):
    write("mine.py", "def answer(question):\n    return 0\n")
    assert "name its file in full: mine.py:answer" in cli("evaluate", "mine:answer", "--data", sample_build).err
