"""The leaderboard's folder: JSON, Markdown and a page. As it stands, it is a static Space."""

from pathlib import Path

import yaml

from harness.publishing.leaderboard import tables, ties
from harness.publishing.leaderboard.gathering import JSON_NAME, KIND, VERSION, Leaderboard
from harness.publishing.leaderboard.invitation import steps
from harness.publishing.report.explanations import glossary, terms_in
from harness.publishing.report.pages import render
from qa_corpus.support.errors import InputError
from qa_corpus.support.formatting import escape_markdown, markdown_table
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
        board | {"title": tables.title(board), "steps": steps(board, leaderboard["submit_to"])}
        for board in leaderboard["boards"]
    ]
    values = {"boards": boards, "rejected": leaderboard["rejected"], "lead": _LEAD, "terms": _terms(leaderboard)}
    texts = {
        PAGE_NAME: render("harness.publishing.leaderboard", "leaderboard.html", tables=tables, ties=ties, **values),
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
        header, *rows = tables.rows(board)
        parts += [f"## {escape_markdown(tables.title(board))}", tables.size(board), markdown_table(header, rows)]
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
