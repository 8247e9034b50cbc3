"""A table's content, in no format yet: figures, marks and notes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from harness.evaluation.cost import cost_notes
from harness.publishing.labels import floor_of, metric_name
from harness.publishing.tables.layout import Column, Layout
from harness.runs.folder import Run
from harness.runs.significance import Contender, is_tie
from harness.tasks import TASKS
from harness.tasks.controls import control_results
from harness.tasks.predictions import Prediction
from harness.tasks.ties import DRAWN_SINCE, tie_notes
from qa_corpus.support.formatting import counted
from qa_corpus.support.intervals import interval_notes

Groups = dict[str, Callable[[Run], list[Prediction]]]
"""By each group's name, what picks its questions from a run."""

_WITHHELD = "The answer keys are withheld, so there is no score."
_ONE_WORK = "These questions are on one work, which gives no interval, and no test to tell scores apart."
# A row's name, its control, and which of the control's figures it shows.
_CONTROL_ROWS = [
    ("closed book", "closed_book", "accuracy"),
    ("reading adds", "closed_book", "gain"),
    ("options only", "options_only", "accuracy"),
    ("reordered", "reordered", "accuracy"),
    ("same answer reordered", "reordered", "same_answer"),
]


@dataclass
class Cell:
    value: float | int | None = None
    """An int is a count."""
    interval: Sequence[float] | None = None
    is_difference: bool = False
    mark: Literal["", "best", "tied"] = ""
    notes: list[str] = field(default_factory=list)


class Row(NamedTuple):
    system: str
    control: str
    cells: list[Cell]


class Heading(NamedTuple):
    name: str
    metric: str
    notes: Sequence[str] = ()
    """Those that all of the column's systems have, so that they can be marked once."""


class Table(NamedTuple):
    by: str
    headings: list[Heading]
    blocks: dict[str, list[Row]]
    """By group. A table that is not broken down has one, with no name."""
    notes: list[str]
    """Those that hold for the whole table."""


class _Measured(NamedTuple):
    run: Run
    predictions: list[Prediction]
    metrics: dict[str, Any]
    controls: dict[str, dict[str, Any]]

    @property
    def questions(self) -> tuple[int, list[tuple[str, str]]]:
        return len(self.predictions), sorted((each.id, str(each.label)) for each in self.predictions)


def make_table(layout: Layout, unfinished: Sequence[str], by: str = "", groups: Groups | None = None) -> Table:
    shared = _shared_notes([layout.runs[place] for place in sorted(layout.runs, key=str)])
    blocks = {name: list(_rows(layout, pick, shared)) for name, pick in (groups or {"": _every_question}).items()}
    headings = [_heading(layout, column, shared) for column in layout.columns]
    return Table(by, headings, blocks, _layout_notes(layout, by) + shared + unfinished_notes(unfinished))


def _shared_notes(runs: Sequence[Run]) -> list[str]:
    first, *others = map(_run_notes, runs)
    return [note for note in first if all(note in own for own in others)]


def _heading(layout: Layout, column: Column, table_notes: list[str]) -> Heading:
    runs = [layout.runs[system, column] for system in layout.systems if (system, column) in layout.runs]
    notes = [note for note in _shared_notes(runs) if note not in table_notes] if len(runs) > 1 else []
    return Heading(layout.heading(column), metric_name(TASKS[column.task].headline), notes)


def _layout_notes(layout: Layout, by: str) -> list[str]:
    columns = layout.columns
    asked = {
        frozenset(run.results.questions_hash for (_, own), run in layout.runs.items() if own == column)
        for column in columns
    }
    has_gaps = len(layout.runs) < len(layout.systems) * len(columns)
    notes = {
        f"All runs have: {', '.join(layout.shared_settings)}.": layout.shared_settings,
        "The columns are on different questions, so compare scores only within a column.": len(asked) > 1,
        "A system with an empty cell has no finished run there.": has_gaps,
        "A note's counts are of the whole run, not of a group.": by,
    }
    return [note for note, applies in notes.items() if applies]


def unfinished_notes(names: Sequence[str]) -> list[str]:
    return [f"Left out as unfinished: {', '.join(names)}. Repeat the command with --resume."] * bool(names)


def _every_question(run: Run) -> list[Prediction]:
    return run.predictions


def _run_notes(run: Run) -> list[str]:
    """Without the price, which depends on what a server happened to have cached."""
    if not run.results.is_scored:
        return [_WITHHELD]
    notes = [note for note in run.results.notes if note not in cost_notes(run.results)]
    return notes + tie_notes(run.predictions) if run.results.scoring_version < DRAWN_SINCE else notes


def _rows(layout: Layout, pick: Callable[[Run], list[Prediction]], shared_notes: list[str]) -> Iterator[Row]:
    measured = {place: _measure(run, members) for place, run in layout.runs.items() if (members := pick(run))}
    systems, columns = layout.systems, layout.columns
    cells: dict[tuple[str, Column], Cell] = {}
    references: list[_Measured | None] = []
    for column in columns:
        entries = {system: measured[system, column] for system in systems if (system, column) in measured}
        references.append(reference := max(entries.values(), key=lambda each: each.questions, default=None))
        if reference:
            cells |= {(system, column): cell for system, cell in _headline_cells(entries, reference).items()}
    for place, run in layout.runs.items():
        if place in cells or not run.results.is_scored:
            cells.setdefault(place, Cell()).notes += [note for note in _run_notes(run) if note not in shared_notes]
    for system in systems:
        yield Row(system, "", [cells.get((system, column), Cell()) for column in columns])
        controls = [measured[system, each].controls if (system, each) in measured else {} for each in columns]
        for name, control, figure in _CONTROL_ROWS:
            if any(figure in each.get(control, {}) for each in controls):
                yield Row(system, name, [_figure(each.get(control, {}), figure) for each in controls])
    floors = [floor_of(each.metrics) if each else None for each in references]
    for name in dict.fromkeys(floor[0] for floor in floors if floor):
        yield Row(name, "", [Cell(floor[1] if floor and floor[0] == name else None) for floor in floors])
    yield Row("n", "", [_count(each) if each else Cell() for each in references])


def _count(measured: _Measured) -> Cell:
    """A run's own notes say if it has few works, but not if a group of its questions has."""
    works = len({each.work_id for each in measured.predictions})
    notes = [_ONE_WORK] if works == 1 else interval_notes(works)
    return Cell(len(measured.predictions), notes=notes * (works < measured.run.results.works))


def _measure(run: Run, members: list[Prediction]) -> _Measured:
    if len(members) == len(run.predictions):
        return _Measured(run, members, run.results.metrics, run.results.controls)
    return _Measured(run, members, TASKS[run.results.task].metrics(members), control_results(members))


def _headline_cells(entries: dict[str, _Measured], reference: _Measured) -> dict[str, Cell]:
    """Only systems that answered the questions of the `reference`, the column's largest set, are compared."""
    task, questions = TASKS[reference.run.results.task], reference.questions
    cells = {system: _figure(each.metrics, task.headline) for system, each in entries.items()}
    rivals = {system: each for system, each in entries.items() if each.questions == questions}
    for system in entries.keys() - rivals.keys():
        own = counted(len(entries[system].predictions), "question")
        cells[system].notes.append(f"On different questions or keys than its column ({own}), so it is not compared.")
    # Rounded, so that the order of a sum parts no equal scores.
    scores = {system: round(each.metrics[task.headline], 12) for system, each in rivals.items()}
    contenders = {system: Contender(task, each.predictions, scores[system]) for system, each in rivals.items()}
    best = [contenders[system] for system in rivals if scores[system] == max(scores.values())]
    for system, contender in contenders.items() if len(rivals) > 1 else ():
        if contender in best:
            cells[system].mark = "best"
        elif any(is_tie(contender.p_value(leader)) for leader in best):
            cells[system].mark = "tied"
    return cells


def _figure(values: dict[str, Any], name: str) -> Cell:
    if name == "gain" and (gain := values.get(name)):
        return Cell(gain["difference"], None if gain["low"] is None else [gain["low"], gain["high"]], True)
    return Cell(values.get(name), values.get(f"{name}_interval"))
