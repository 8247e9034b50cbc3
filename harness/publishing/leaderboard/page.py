"""The leaderboard's folder, a static Space as it stands: the tables, and the steps by which a reader submits."""

import re
import shlex
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from harness.publishing.labels import HUB_ID, figure, figure_columns, metric_name, named_settings
from harness.publishing.leaderboard.ranking import JSON_NAME, KIND, VERSION, WEB_ADDRESS, Board, Leaderboard
from harness.publishing.pages import glossary, render, terms_in
from harness.runs.comparison import is_tie
from harness.tasks.choice import ChoiceTask
from qa_corpus.building.manifest import as_flags
from qa_corpus.support.errors import InputError
from qa_corpus.support.formatting import counted, escape_markdown, markdown_table
from qa_corpus.support.storage import read_versioned_json, write_atomically, write_json

PAGE_NAME = "index.html"
_MARKDOWN_NAME = "leaderboard.md"
_CARD_NAME = "README.md"

_SPACE = {"title": "sparknotes-qa leaderboard", "sdk": "static", "app_file": PAGE_NAME, "tags": ["leaderboard"]}
_LEAD = "Every score is worked out again from the submitted predictions and the dataset's own answers."
_ON_TRUST = (
    "The leaderboard cannot check that the named model made the predictions, how many tokens it used, or what it was "
    "trained on. Training on these works is flagged only for models from sparknotes-qa train."
)

_RUN = "my-run"
# A table in plain text has no room for these intervals.
_WITHOUT_INTERVAL = ("closed book", "options only", "same answer reordered")


def require_replaceable(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    if read_versioned_json(out / JSON_NAME, KIND, VERSION) is None:
        for name in [JSON_NAME, PAGE_NAME, _MARKDOWN_NAME, _CARD_NAME]:
            if (out / name).exists():
                raise InputError(f"{out / name} is not from a leaderboard. Move it, or choose another --out.")


def write_leaderboard(leaderboard: Leaderboard, out: Path) -> None:
    require_replaceable(out)
    boards = [board | {"title": title(board), "steps": steps(board, leaderboard)} for board in leaderboard["boards"]]
    values: dict[str, Any] = {"boards": boards, "lead": _LEAD, "terms": _terms(leaderboard)}
    values |= {name: leaderboard[name] for name in ["rejected", "project_url"]}
    texts = {
        PAGE_NAME: render("leaderboard.html", size=size, rank_ranges=rank_ranges, is_tie=is_tie, **values),
        _MARKDOWN_NAME: _markdown(leaderboard),
    }
    # Its owner may have given the Space another title or description.
    if not (out / _CARD_NAME).exists():
        texts[_CARD_NAME] = f"---\n{yaml.safe_dump(_SPACE, sort_keys=False)}---\n\n[The tables]({_MARKDOWN_NAME})\n"
    out.mkdir(parents=True, exist_ok=True)
    # First, because it marks the other files as ours.
    write_json(out / JSON_NAME, leaderboard)
    for name, text in texts.items():
        write_atomically(out / name, text)


def _terms(leaderboard: Leaderboard) -> dict[str, str]:
    shown = [term for board in leaderboard["boards"] for term in terms_in(board["entries"], board["metric"])]
    return glossary(["tied with", *shown]) | {"taken on trust": _ON_TRUST}


def _markdown(leaderboard: Leaderboard) -> str:
    parts = ["# Leaderboard", _LEAD]
    for board in leaderboard["boards"]:
        header, *body = rows(board)
        parts += [f"## {escape_markdown(title(board))}", size(board), markdown_table(header, body)]
        parts += [f"> {escape_markdown(note)}" for note in board["notes"]]
    if leaderboard["rejected"]:
        parts += [
            "## Rejected",
            markdown_table(["file", "reason"], (each.values() for each in leaderboard["rejected"])),
        ]
    # The Markdown tables draw no line for chance.
    terms = [f"- **{term}**: {meaning}" for term, meaning in _terms(leaderboard).items() if term != "chance"]
    parts += ["## Reading the tables", "\n".join(terms), f"[The page]({PAGE_NAME}) says how to submit a system."]
    return "\n\n".join(parts) + "\n"


def title(board: Board) -> str:
    parts = [board["dataset"], ", ".join(board["configs"]), board["split"]]
    judge = [f"judge {board['judge']}"] if board["judge"] else []
    return " · ".join([*parts, *named_settings(board["build"]), *board["conditions"], *judge])


def size(board: Board) -> str:
    return f"{counted(board['n'], 'question')}, {counted(board['works'], 'work')}, hash {board['questions_hash'][:8]}"


def rank_ranges(ranks: Sequence[int]) -> str:
    """[1, 2, 3, 5] is "1–3, 5"."""
    stretches = [[rank for _, rank in each] for _, each in groupby(enumerate(ranks), lambda pair: pair[1] - pair[0])]
    return ", ".join(f"{each[0]}–{each[-1]}" if len(each) > 1 else str(each[0]) for each in stretches) or "none"


def rows(board: Board) -> list[list[str]]:
    """For Markdown and the terminal. The first is the header."""
    entries = board["entries"]
    columns = {
        "rank": [str(entry["rank"]) for entry in entries],
        "system": [f"{entry['model']} ({', '.join(entry['details'])})" for entry in entries],
        metric_name(board["metric"]): [" ".join(figure(entry["metrics"], board["metric"])) for entry in entries],
        "tied with": [rank_ranges(entry["tied_with"]) for entry in entries],
    }
    for heading, column in figure_columns(entries).items():
        columns[heading] = [cell[0] if heading in _WITHOUT_INTERVAL else " ".join(cell) for cell in column]
    if any(entry["flags"] for entry in entries):
        columns["flags"] = ["; ".join(entry["flags"]) for entry in entries]
    return [list(columns), *([" ".join(cell.split()) for cell in row] for row in zip(*columns.values(), strict=True))]


class Step(NamedTuple):
    text: str
    command: str = ""
    link: str = ""


def steps(board: Board, leaderboard: Leaderboard) -> list[Step]:
    """How a stranger gets onto this board. They repeat the conditions of its best entry on its main configuration."""
    first = next(entry for entry in board["entries"] if entry["config"] == board["config"])
    fingerprint = {"questions_hash": board["questions_hash"], "rows_hash": board["rows_hash"]}
    return [
        _installing(leaderboard["project_url"]),
        *_getting(board, first),
        *_scoring(board, first),
        Step(
            f"Check that {_RUN}/results.json has the dataset's fingerprint, below. A run on other rows is rejected.",
            "\n".join(f'"{name}": "{value}"' for name, value in fingerprint.items()),
        ),
        *_sending(leaderboard["submit_to"]),
    ]


def _installing(project_url: str | None) -> Step:
    if project_url is None:
        text = "Install sparknotes-qa, in a clone of its repository. Ask whoever published this page for its address."
        return Step(text, "pip install .")
    text = "Install sparknotes-qa, which needs Python 3.11 or later. Its code and its manual are at"
    return Step(text, f"pip install {shlex.quote(f'git+{project_url}')}", project_url)


def _getting(board: Board, entry: dict[str, Any]) -> list[Step]:
    name, origin = board["dataset"], board["origin"]
    if origin["hub_id"]:
        return []
    if source := origin["built_from"]:
        configs = [word for config in board["configs"] for word in ("--config", config)]
        build = {flag: value for each in board["entries"] for flag, value in each["build"].items()} | entry["build"]
        return [Step("Build the dataset.", _command("build", source, *configs, *as_flags(build), "--out", name))]
    return [Step(f"Get the dataset folder {name} from the leaderboard's owner. This page does not hold it.")]


def _scoring(board: Board, entry: dict[str, Any]) -> list[Step]:
    data, settings = board["origin"]["hub_id"] or board["dataset"], entry["settings"]
    flags = ["--data", data, "--config", board["config"], "--split", board["split"]]
    flags += as_flags({name: True for name in ["closed_book", "hide_options"] if settings.get(name)})
    flags += ["--judge", board["judge"]] if board["judge"] else []
    if settings.get("overflow") == "around-section":
        flags += as_flags({name: settings[name] for name in ["overflow", "max_length"] if settings.get(name)})
    text = "Score your system on every question, in one of two ways."
    if board["task"] == ChoiceTask.name and not board["closed_book"]:
        flags += ["--control", "closed-book"]
        text += " The control asks each question again with no text, to show what reading adds."
    if others := [config for config in board["configs"] if config != board["config"]]:
        text += f" You may also use the configuration {' or '.join(others)}, which has another rows_hash."
    ways = [
        "# MODEL is a hub id, a model's folder, or file.py:function for your own code.",
        _command("evaluate", "MODEL", *flags, "--out", _RUN),
        "",
        "# Or MODEL is on an OpenAI-compatible chat server, at a URL such as http://localhost:11434/v1.",
        "# --api-key-env NAME names the variable with its key. --dry-run counts the tokens, and sends nothing.",
        _command("evaluate", "MODEL", "--endpoint", "URL", *flags, "--out", _RUN),
    ]
    return [Step(text, "\n".join(ways))]


def _sending(submit_to: str | None) -> list[Step]:
    made = (
        "Make the submission, a JSON file in the folder submissions. It holds your predictions and your mean tokens, "
        "and no text. NAME is what the board will call your system."
    )
    command = _command("submit", _RUN, "--name", "NAME")
    if submit_to and re.fullmatch(HUB_ID, submit_to):
        text = f"{made} This also sends it, as a pull request on the hub's dataset repository {submit_to}."
        return [Step(text, f"hf auth login\n{command} --to {submit_to}")]
    if submit_to:
        link = submit_to if re.fullmatch(WEB_ADDRESS, submit_to) else f"mailto:{submit_to}"
        return [Step(made, command), Step("Send that file to", link=link)]
    unknown = "Send that file to whoever published this leaderboard. They have given no address here."
    return [Step(made, command), Step(unknown)]


def _command(*words: str) -> str:
    return shlex.join(["sparknotes-qa", *words])
