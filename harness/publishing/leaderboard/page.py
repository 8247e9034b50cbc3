"""The leaderboard's folder, a static Space as it stands: the tables, and the steps by which a reader submits."""

import re
import shlex
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import yaml

from harness.publishing.labels import HUB_ID, control_columns, figure, metric_name, named_settings
from harness.publishing.leaderboard.ranking import JSON_NAME, KIND, VERSION, WEB_ADDRESS, Board, Leaderboard
from harness.publishing.pages import glossary, render, terms_in
from harness.runs.comparison import is_tie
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
    "The leaderboard cannot check that the named model made the predictions, or what it was trained on. "
    "Training on these works is flagged only for models from sparknotes-qa train."
)

_RUN = "my-run"


def require_replaceable(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    if read_versioned_json(out / JSON_NAME, KIND, VERSION) is None:
        for name in [JSON_NAME, PAGE_NAME, _MARKDOWN_NAME, _CARD_NAME]:
            if (out / name).exists():
                raise InputError(f"{out / name} is not from a leaderboard. Move it, or choose another --out.")


def write_leaderboard(leaderboard: Leaderboard, out: Path) -> None:
    require_replaceable(out)
    boards = [
        board | {"title": title(board), "steps": steps(board, leaderboard["submit_to"])}
        for board in leaderboard["boards"]
    ]
    values = {"boards": boards, "rejected": leaderboard["rejected"], "lead": _LEAD, "terms": _terms(leaderboard)}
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
    settings = board["build"] | ({"closed_book": True} if board["closed_book"] else {})
    return " · ".join([board["dataset"], board["config"], board["split"], *named_settings(settings)])


def size(board: Board) -> str:
    return f"{counted(board['n'], 'question')}, {counted(board['works'], 'work')}, hash {board['questions_hash'][:8]}"


def rank_ranges(ranks: Sequence[int]) -> str:
    """[1, 2, 3, 5] is "1–3, 5"."""
    stretches = [[rank for _, rank in each] for _, each in groupby(enumerate(ranks), lambda pair: pair[1] - pair[0])]
    return ", ".join(f"{each[0]}–{each[-1]}" if len(each) > 1 else str(each[0]) for each in stretches) or "none"


def rows(board: Board) -> list[list[str]]:
    """The first is the header. Of the controls, only the gain from reading keeps its interval."""
    entries = board["entries"]
    columns = {
        "rank": [str(entry["rank"]) for entry in entries],
        "system": [f"{entry['model']} ({', '.join(entry['details'])})" for entry in entries],
        metric_name(board["metric"]): [" ".join(figure(entry["metrics"], board["metric"])) for entry in entries],
        "tied with": [rank_ranges(entry["tied_with"]) for entry in entries],
    }
    for heading, column in control_columns([entry["controls"] for entry in entries]).items():
        columns[heading] = [" ".join(cell) if heading == "reading adds" else cell[0] for cell in column]
    if any(entry["flags"] for entry in entries):
        columns["flags"] = ["; ".join(entry["flags"]) for entry in entries]
    return [list(columns), *([" ".join(cell.split()) for cell in row] for row in zip(*columns.values(), strict=True))]


class Step(NamedTuple):
    text: str
    command: str = ""
    link: str = ""


def steps(board: Board, submit_to: str | None) -> list[Step]:
    data, name = board["origin"]["hub_id"] or board["dataset"], board["dataset"]
    evaluate = _command("evaluate", "MODEL", data=data, config=board["config"], split=board["split"], out=_RUN)
    evaluate += " --closed-book" if board["closed_book"] else ""
    return [
        Step("Install sparknotes-qa, in a clone of its repository.", "pip install ."),
        *_getting(board),
        Step(
            f"Score your system on every question of {name}. MODEL is a hub id, a model's folder, or "
            "file.py:function for your own code.",
            evaluate,
        ),
        Step(
            f"Check that {_RUN}/results.json has the dataset's fingerprint, below. A run on other rows is rejected.",
            "\n".join(f'"{key}": "{board[key]}"' for key in ["questions_hash", "rows_hash"] if board[key]),
        ),
        *_sending(submit_to),
    ]


def _getting(board: Board) -> list[Step]:
    name, origin = board["dataset"], board["origin"]
    if origin["hub_id"]:
        return []
    if source := origin["built_from"]:
        command = _command("build", source, config=board["config"], out=name)
        return [Step("Build the dataset.", f"{command} {shlex.join(as_flags(board['build']))}".strip())]
    return [Step(f"Get the dataset folder {name} from the leaderboard's owner. This page does not hold it.")]


def _sending(submit_to: str | None) -> list[Step]:
    made = "Make the submission, a JSON file in the folder submissions. It holds your predictions, and no text."
    if submit_to and re.fullmatch(HUB_ID, submit_to):
        text = f"{made} This also sends it, as a pull request on the hub's dataset repository {submit_to}."
        return [Step(text, f"hf auth login\n{_command('submit', _RUN, to=submit_to)}")]
    if submit_to:
        link = submit_to if re.fullmatch(WEB_ADDRESS, submit_to) else f"mailto:{submit_to}"
        return [Step(made, _command("submit", _RUN)), Step("Send that file to", link=link)]
    unknown = "Send that file to whoever published this leaderboard. They have given no address here."
    return [Step(made, _command("submit", _RUN)), Step(unknown)]


def _command(name: str, argument: str, **flags: str) -> str:
    words = [word for flag, value in flags.items() for word in (f"--{flag}", value)]
    return shlex.join(["sparknotes-qa", name, argument, *words])
