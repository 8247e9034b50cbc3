"""A board in words and rows, for Markdown, the page and the terminal."""

from collections.abc import Sequence
from itertools import groupby

from harness.publishing.leaderboard.ranking import Board
from harness.publishing.report.figures import control_columns, figure, metric_name
from harness.publishing.report.public import named_settings
from qa_corpus.support.formatting import counted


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
