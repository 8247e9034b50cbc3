"""Writes commands.md and python.md from the code. Run it after changing a flag or a public function."""

import inspect
import pkgutil
import re
from pathlib import Path
from typing import Any

from typer.main import get_command

import qa_cli

_PUBLIC = {
    "Building and loading": [
        "sparknotes_qa.build",
        "sparknotes_qa.load",
        "gutenberg_qa.load",
        "sparknotes_qa.SparknotesQA",
        "sparknotes_qa.OpenQA",
        "gutenberg_qa.GutenbergQA",
    ],
    "Scoring and training": [
        "harness.run_evaluation",
        "harness.run_retrieval",
        "harness.run_training",
        "harness.Question",
        "harness.Answer",
        "qa_corpus.InputError",
    ],
    "Text": ["qa_corpus.statements.statements", "qa_corpus.books.cleaning.clean_book"],
}
_MADE = "<!-- Written by docs/write_reference.py. Change the code, not this page. -->"
_LINE_LENGTH = 100


def pages() -> dict[str, str]:
    return {"commands.md": _commands_page(), "python.md": _python_page()}


def _commands_page() -> str:
    commands = get_command(qa_cli._app).commands  # type: ignore[attr-defined]
    opening = (
        "`sparknotes-qa COMMAND --help` prints the same text. Results go to standard output and progress to standard "
        "error. Bad input ends with exit status 1 or 2 and a message, and leaves earlier output as it was."
    )
    summary = ["| command | what it does |", "|---|---|"]
    summary += [f"| [`{name}`](#{name}) | {_cell(each.help.splitlines()[0])} |" for name, each in commands.items()]
    sections = [_command(name, each) for name, each in commands.items()]
    return "\n\n".join([_MADE, "# Commands", opening, "\n".join(summary), *sections]) + "\n"


def _command(name: str, command: Any) -> str:
    arguments = [_name(each) for each in command.params if each.param_type_name == "argument"]
    rows = [f"| `{_name(each)}` | {_cell(_meaning(each))} |" for each in command.params if not each.hidden]
    usage = " ".join(["sparknotes-qa", name, *arguments, "[FLAGS]"])
    table = "\n".join(["| argument or flag | meaning |", "|---|---|", *rows])
    return f"## {name}\n\n{_cell(command.help)}\n\n```text\n{usage}\n```\n\n{table}"


def _name(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return (parameter.metavar if parameter.required else f"[{parameter.metavar}]") + "..." * (parameter.nargs == -1)
    value = "" if parameter.is_flag else f" {parameter.metavar}"
    return ", ".join([*parameter.opts, *parameter.secondary_opts]) + value


def _meaning(parameter: Any) -> str:
    default = parameter.default
    if parameter.required and parameter.param_type_name == "option":
        return f"{parameter.help} Required."
    if default is None or default is False or default in ("", (), []):
        return parameter.help
    return f"{parameter.help} Default: {'on' if default is True else default}."


def _cell(text: str) -> str:
    """Outside code, characters that Markdown would read as markup are escaped."""
    parts = " ".join(text.split()).split("`")
    parts[::2] = [re.sub(r"([*|\[\]])", r"\\\1", each).replace("<", "&lt;") for each in parts[::2]]
    return "`".join(parts)


def _python_page() -> str:
    opening = (
        "These names, and the others that the guides import, keep working in later releases. A keyword that stands "
        "for a [flag](commands.md) has underscores for its hyphens, so `--max-length 512` is `max_length=512`."
    )
    parts = [_MADE, "# Python API", opening]
    for heading, names in _PUBLIC.items():
        parts += [f"## {heading}", *map(_entry, names)]
    return "\n\n".join(parts) + "\n"


def _entry(name: str) -> str:
    found = pkgutil.resolve_name(name)
    is_ours = inspect.isfunction(found) or "__init__" in vars(found)
    signature = f"```text\n{_signature(name.rpartition('.')[2], found)}\n```" if is_ours else ""
    return "\n\n".join(filter(None, [f"### `{name}`", signature, inspect.cleandoc(found.__doc__ or "")]))


def _signature(name: str, function: Any) -> str:
    """Without annotations, whose text differs between versions of Python."""
    bare = [each.replace(annotation=each.empty) for each in inspect.signature(function).parameters.values()]
    line = f"{name}{inspect.Signature(bare)}"
    if len(line) <= _LINE_LENGTH:
        return line
    return f"{name}(\n    " + ",\n    ".join(line[len(name) + 1 : -1].split(", ")) + ",\n)"


if __name__ == "__main__":
    for file_name, text in pages().items():
        Path(__file__).with_name(file_name).write_text(text, encoding="utf-8")
