"""The points of a figure: each system's score against how much it read, and against where the evidence lies."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from harness.publishing.labels import floor_of, metric_name
from harness.publishing.tables.layout import Layout
from harness.runs.folder import Run
from harness.tasks import TASKS
from harness.tasks.predictions import Prediction
from qa_corpus.support.errors import InputError, require_known

AXES = ("length", "place")
PARTS = 5
"""A book is cut into this many equal parts."""

_WHY_NOT = {
    "length": "The runs have fewer than two values of --max-length. Make them with `sweep --max-length N` repeated.",
    "place": "No question has an evidence_place. Make the runs on whole books, with --overflow around-section.",
}


class Point(NamedTuple):
    x: float | None
    """Tokens, or None for a run with no --max-length; or the middle of a part of the book, from 0 to 1."""
    value: float
    interval: list[float] | None
    n: int


class Panel(NamedTuple):
    against: str
    curves: dict[str, list[Point]]
    floor: tuple[str, float] | None
    lengths: set[int | None]
    """Those of the runs that are drawn."""


class Curves(NamedTuple):
    metric: str
    panels: list[Panel]
    notes: list[str]


def make_curves(layout: Layout, against: str | None = None) -> Curves:
    """Without `against`, every panel for which the runs have the data."""
    if against is not None:
        require_known("--against", against, AXES)
    series = _series(layout)
    runs = [run for own in series.values() for run in own]
    if not runs:
        raise InputError(
            "The runs have no scores, because their answer keys are withheld. Evaluate on keyed questions."
        )
    if len(tasks := sorted({run.results.task for run in runs})) > 1:
        raise InputError(f"The runs are of different tasks ({', '.join(tasks)}), with no one metric. Plot each alone.")
    wanted = [against] if against else AXES
    panels = [panel for name in wanted if (panel := {"length": _by_length, "place": _by_place}[name](series))]
    if not panels:
        raise InputError(" ".join(["There is nothing to plot.", *(_WHY_NOT[name] for name in wanted)]))
    notes = ["The runs are on different questions, so their points differ by more than length and system."]
    differ = len({run.results.questions_hash for run in runs}) > 1
    return Curves(metric_name(TASKS[tasks[0]].headline), panels, notes * differ)


def _series(layout: Layout) -> dict[str, list[Run]]:
    """By the name in the key, from the shortest length to the longest."""
    columns, series = layout.columns, defaultdict(list)
    several = len({column.questions for column in columns}) > 1
    for system in layout.systems:
        for column in columns:
            if (run := layout.runs.get((system, column))) and run.results.is_scored:
                series[f"{system} on {column.questions}" if several else system].append(run)
    return series


def _length(run: Run) -> int | None:
    return run.results.settings.get("max_length")


def _by_length(series: dict[str, list[Run]]) -> Panel | None:
    curves = {
        name: [_point(_length(run), run, run.results.metrics, len(run.predictions)) for run in runs]
        for name, runs in series.items()
    }
    panel = _panel("length", curves, [run for runs in series.values() for run in runs])
    return panel if len(panel.lengths) > 1 else None


def _by_place(series: dict[str, list[Run]]) -> Panel | None:
    """Of each system, the run that read most."""
    placed = {name: run for name, runs in series.items() for run in runs if _parts(run.predictions)}
    curves = {
        name: [
            _point((part + 0.5) / PARTS, run, TASKS[run.results.task].metrics(members), len(members))
            for part, members in sorted(_parts(run.predictions).items())
        ]
        for name, run in placed.items()
    }
    return _panel("place", curves, list(placed.values())) if placed else None


def _parts(predictions: Sequence[Prediction]) -> dict[int, list[Prediction]]:
    parts = defaultdict(list)
    for each in predictions:
        if each.evidence_place is not None:
            parts[min(int(each.evidence_place * PARTS), PARTS - 1)].append(each)
    return parts


def _point(x: float | None, run: Run, metrics: dict[str, Any], n: int) -> Point:
    headline = TASKS[run.results.task].headline
    return Point(x, metrics[headline], metrics.get(f"{headline}_interval"), n)


def _panel(against: str, curves: dict[str, list[Point]], runs: list[Run]) -> Panel:
    """Where chance differs between runs, the highest is drawn."""
    floors = [floor for run in runs if (floor := floor_of(run.results.metrics))]
    return Panel(against, curves, max(floors, key=lambda floor: floor[1], default=None), set(map(_length, runs)))
