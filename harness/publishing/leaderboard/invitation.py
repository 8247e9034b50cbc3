"""How a reader of the leaderboard gets onto it: the commands, and where the file goes."""

import re
import shlex
from pathlib import Path
from typing import Any, NamedTuple

from harness.publishing.leaderboard.ranking import Board
from harness.publishing.report.public import HUB_ID
from qa_corpus.building.manifest import as_flags, read_manifest
from qa_corpus.support.errors import InputError

# The sources that anyone can build by name.
_BUILT_BY_NAME = ("novels", "classics", "sample")
_WEB_ADDRESS = r"https?://[^\s<>\"]+"
_EMAIL_ADDRESS = r"[\w.+-]+@[\w-]+(\.[\w-]+)+"
_RUN = "my-run"


class Step(NamedTuple):
    text: str
    command: str = ""
    link: str = ""


def origin_of(data: str | Path) -> dict[str, Any]:
    """Where others can get the dataset. It is published, so it holds no path and no name of a private source."""
    folder = Path(data).expanduser()
    if not folder.is_dir():
        return {"hub_id": str(data), "built_from": None}
    names = [source["name"] for source in (read_manifest(folder) or {}).get("sources", [])]
    return {"hub_id": None, "built_from": names[0] if len(names) == 1 and names[0] in _BUILT_BY_NAME else None}


def require_destination(submit_to: str | None) -> None:
    if submit_to is not None and not re.fullmatch(f"{HUB_ID}|{_WEB_ADDRESS}|{_EMAIL_ADDRESS}", submit_to):
        raise InputError(
            "--submit-to takes a dataset repository on the hub (OWNER/NAME), an https:// address or an email "
            f"address, and {submit_to!r} is none of them. Correct it, or leave it out."
        )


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
        link = submit_to if re.fullmatch(_WEB_ADDRESS, submit_to) else f"mailto:{submit_to}"
        return [Step(made, _command("submit", _RUN)), Step("Send that file to", link=link)]
    unknown = "Send that file to whoever published this leaderboard. They have given no address here."
    return [Step(made, _command("submit", _RUN)), Step(unknown)]


def _command(name: str, argument: str, **flags: str) -> str:
    words = [word for flag, value in flags.items() for word in (f"--{flag}", value)]
    return shlex.join(["sparknotes-qa", name, argument, *words])
