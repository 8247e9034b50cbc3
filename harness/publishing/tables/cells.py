"""A table's content, in no format yet: its figures, their marks and their notes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from harness.publishing.labels import floor_of, metric_name
from harness.publishing.tables.layout import Column, Layout
from harness.runs.comparison import Contender, is_tie
from harness.runs.folder import Run, unfinished_notes
from harness.runs.notes import PRICE_NOTE_START, build_note
from harness.runs.pooling import Measure, Pool, recall_within
from harness.tasks import TASKS
from harness.tasks.predictions import UNANSWERED, Prediction
from harness.tasks.text import JUDGED_METRIC, judged_credit
from harness.tasks.ties import DRAWN_SINCE, tie_notes
from qa_corpus.support.formatting import counted
from qa_corpus.support.intervals import interval_notes

Group = Callable[[Run, Prediction], bool]
"""Whether a run's question is in the group."""

_SELF_REPORTED = "Self-reported: the system gave this figure, and the harness could not check it."
_CITED = "Measured on what the system cited. The other rows are measured on all that they were given to read."
_WITHHELD = "The answer keys are withheld, so there is no score."
_ONE_WORK = "These questions are on one work, which gives no interval, and no test to tell scores apart."
_NO_CLOSED_BOOK = "No run here is closed book. --control closed-book measures what a system scores without the text."


@dataclass
class Cell:
    value: float | None = None
    interval: Sequence[float] | None = None
    style: Literal["score", "difference", "count", "price"] = "score"
    mark: Literal["", "best", "tied"] = ""
    notes: list[str] = field(default_factory=list)
    runs: int = 1
    spread: float | None = None
    """The standard deviation of the scores of several `runs`."""


class Row(NamedTuple):
    system: str
    detail: str
    """Empty in a system's main row. The rows under it name a control or another figure."""
    cells: list[Cell]
    is_system: bool = True
    """False for a row that has a figure only under the headline metric, such as a control or chance."""


class Heading(NamedTuple):
    name: str
    metric: str
    notes: Sequence[str] = ()
    """Those that all of the column's systems have, so that they can be marked once."""
    is_headline: bool = True


class Table(NamedTuple):
    by: str
    headings: list[Heading]
    blocks: dict[str, list[Row]]
    """By group. A table that is not broken down has one, with no name."""
    notes: list[str]
    """Those that hold for the whole table."""


Figure = Callable[[Pool], Cell | None]
"""One figure of a system, or None where it has none."""


def _mean(measure: Measure) -> Figure:
    def figure(pool: Pool) -> Cell | None:
        estimate = pool.estimate(measure)
        return Cell(estimate.mean, estimate.interval()) if estimate else None

    return figure


def _control(name: str, credit: Callable[[Prediction, int], float]) -> Measure:
    return lambda each: float(credit(each, each.controls[name])) if name in each.controls else None


def _is_right(prediction: Prediction, chosen: int | str) -> bool:
    return chosen == prediction.label


def _reading_adds(pool: Pool) -> Cell | None:
    gain = pool.estimate(
        _control("closed_book", lambda each, chosen: _is_right(each, each.prediction) - _is_right(each, chosen))
    )
    if gain is None:
        return None
    paired = gain.as_difference()
    return Cell(gain.mean, None if paired["low"] is None else [paired["low"], paired["high"]], "difference")


def _judged_accuracy(pool: Pool) -> Cell | None:
    return _mean(judged_credit)(pool) if JUDGED_METRIC in pool.results.metrics else None


def _evidence_recall(pool: Pool) -> Cell | None:
    if pool.task.headline == "evidence_recall" or not (cell := _mean(lambda each: each.evidence_recall)(pool)):
        return None
    return replace(cell, notes=[_CITED] if pool.results.evidence_from == "cited" else [])


def _words_cited(pool: Pool) -> Cell | None:
    estimate = pool.estimate(lambda each: each.words_cited)
    return Cell(estimate.mean, style="count") if estimate else None


def _spent(name: str, style: Literal["count", "price"]) -> Figure:
    def figure(pool: Pool) -> Cell | None:
        if (mean := getattr(pool.usage, name)) is None:
            return None
        notes = [_SELF_REPORTED] if pool.usage.self_reported else []
        known, answers = sum(getattr(each, name) is not None for each in pool.predictions), len(pool.predictions)
        if 0 < known < answers:
            notes.append(f"The mean of the {known:,} of {answers:,} answers for which it is known.")
        return Cell(mean, style=style, notes=notes)

    return figure


_CONTROLS: dict[str, Figure] = {
    "closed book": _mean(_control("closed_book", _is_right)),
    "reading adds": _reading_adds,
    "options only": _mean(_control("options_only", _is_right)),
    "reordered": _mean(_control("reordered", _is_right)),
    "same answer reordered": _mean(_control("reordered", lambda each, chosen: chosen == each.prediction != UNANSWERED)),
}
_JUDGED: dict[str, Figure] = {"judged accuracy": _judged_accuracy}
# Recall means little without the length of what was cited, since the whole book has all of the evidence.
_EVIDENCE: dict[str, Figure] = {"evidence recall": _evidence_recall, "words cited": _words_cited}
_COSTS: dict[str, Figure] = {
    "input tokens": _spent("input_tokens", "count"),
    "output tokens": _spent("output_tokens", "count"),
    "cost": _spent("cost", "price"),
}


def make_table(
    layout: Layout,
    unfinished: Sequence[str],
    *,
    by: str = "",
    groups: dict[str, Group] | None = None,
    cost: bool = False,
) -> Table:
    """With `cost`, the evidence and what was spent stand in columns beside each score."""
    beside = {column: _figures_beside(layout, column) if cost else {} for column in layout.columns}
    below = _smaller_budgets(layout) | _JUDGED | (_CONTROLS if cost else _EVIDENCE | _CONTROLS)
    shared = _shared_notes([layout.pools[place] for place in sorted(layout.pools, key=str)])
    blocks = {
        name: list(_rows(layout, group, beside, below, shared))
        for name, group in (groups or {"": lambda run, each: True}).items()
    }
    headings = []
    for column, figures in beside.items():
        pools, name = list(layout.in_column(column).values()), layout.heading(column)
        notes = [note for note in _shared_notes(pools) if note not in shared] if len(pools) > 1 else []
        headings.append(Heading(name, metric_name(TASKS[column.task].headline), notes))
        headings += [Heading(name, figure, is_headline=False) for figure in figures]
    return Table(by, headings, blocks, _layout_notes(layout, by, cost) + shared + unfinished_notes(unfinished))


def _smaller_budgets(layout: Layout) -> dict[str, Figure]:
    searches = [pool.results.search for pool in layout.pools.values() if pool.results.search]
    budgets = sorted({budget for search in searches for budget in search.budgets[:-1]})
    return {f"within {budget:,} words": _mean(recall_within(budget)) for budget in budgets}


def _figures_beside(layout: Layout, column: Column) -> dict[str, Figure]:
    """Tokens have their columns even where none are known, so that a reader sees as much."""
    pools = layout.in_column(column).values()
    return {name: each for name, each in (_EVIDENCE | _COSTS).items() if "tokens" in name or any(map(each, pools))}


def _rows(
    layout: Layout, group: Group, beside: dict[Column, dict[str, Figure]], below: dict[str, Figure], shared: list[str]
) -> Iterator[Row]:
    pools = {place: kept for place, pool in layout.pools.items() if (kept := pool.only(group)).runs}
    scores: dict[tuple[str, Column], Cell] = {}
    largest: dict[Column, Pool] = {}
    for column in layout.columns:
        if entries := {system: pools[system, column] for system in layout.systems if (system, column) in pools}:
            largest[column] = max(entries.values(), key=_size)
            scores |= {(system, column): cell for system, cell in _score_cells(entries, largest[column]).items()}
    for place, pool in layout.pools.items():
        if place in scores or not pool.results.is_scored:
            scores.setdefault(place, Cell()).notes += [note for note in _notes(pool) if note not in shared]

    def cell(system: str, column: Column, figure: Figure) -> Cell:
        return (figure(pools[system, column]) if (system, column) in pools else None) or Cell()

    def short_row(system: str, detail: str, cells: dict[Column, Cell]) -> Row:
        """It has a cell under each headline, and none under the figures beside it."""
        padded = ([cells.get(column, Cell()), *(Cell() for _ in figures)] for column, figures in beside.items())
        return Row(system, detail, [each for own in padded for each in own], is_system=False)

    for system in layout.systems:
        cells = []
        for column, figures in beside.items():
            cells += [scores.get((system, column), Cell()), *(cell(system, column, each) for each in figures.values())]
        yield Row(system, "", cells)
        chose = any(_chose_passages(pools[system, column]) for column in beside if (system, column) in pools)
        for name, figure in below.items():
            if name in _EVIDENCE and not chose:
                continue
            own = {column: cell(system, column, figure) for column in beside}
            if any(each.value is not None for each in own.values()):
                yield short_row(system, name, own)
    floors = {column: floor for column, pool in largest.items() if (floor := floor_of(pool.floors))}
    for name in dict.fromkeys(name for name, _ in floors.values()):
        yield short_row(name, "", {column: Cell(floor[1]) for column, floor in floors.items() if floor[0] == name})
    yield short_row("n", "", {column: _count(pool) for column, pool in largest.items()})


def _chose_passages(pool: Pool) -> bool:
    """Otherwise its evidence recall is only that of the configuration, and is the same for every system."""
    return pool.results.evidence_from == "cited" or any(each.context_spans for each in pool.predictions)


def _size(pool: Pool) -> tuple[int, list[tuple[str, list[str]]]]:
    return len(pool.answer_keys), [(question, sorted(keys)) for question, keys in pool.answer_keys.items()]


def _score_cells(entries: dict[str, Pool], largest: Pool) -> dict[str, Cell]:
    """Only the systems that answered the column's `largest` set of questions are compared."""
    cells = {
        system: Cell(pool.score.value, pool.score.interval, runs=pool.score.runs, spread=pool.score.spread)
        for system, pool in entries.items()
    }
    rivals = {system: pool for system, pool in entries.items() if pool.answer_keys == largest.answer_keys}
    for system in entries.keys() - rivals.keys():
        own = counted(len(entries[system].answer_keys), "question")
        cells[system].notes.append(f"On different questions or keys than its column ({own}), so it is not compared.")
    if len(rivals) < 2:
        return cells
    # Rounded, so that the order of a sum parts no equal scores.
    scores = {system: round(pool.score.value, 12) for system, pool in rivals.items()}
    contenders = {name: Contender(pool.task, *(run.predictions for run in pool.runs)) for name, pool in rivals.items()}
    best = [contenders[system] for system in rivals if scores[system] == max(scores.values())]
    for system, contender in contenders.items():
        if contender in best:
            cells[system].mark = "best"
        elif any(is_tie(contender.p_value(leader)) for leader in best):
            cells[system].mark = "tied"
    return cells


def _count(pool: Pool) -> Cell:
    """A run's own notes say if it has few works, but not if a group of its questions has."""
    notes = [_ONE_WORK] if pool.works == 1 else interval_notes(pool.works)
    return Cell(len(pool.answer_keys), style="count", notes=notes if pool.works < pool.results.works else [])


def _notes(pool: Pool) -> list[str]:
    return pool.notes(_run_notes) if pool.results.is_scored else [_WITHHELD]


def _run_notes(run: Run) -> list[str]:
    """Without the build, which the heading shows, and the price, which has a column of its own."""
    notes = [
        note for note in run.results.notes if note != build_note(run.results) and not note.startswith(PRICE_NOTE_START)
    ]
    return (
        notes + tie_notes(run.predictions)
        if run.results.scoring_version < DRAWN_SINCE and not run.results.search
        else notes
    )


def _shared_notes(pools: Sequence[Pool]) -> list[str]:
    first, *others = map(_notes, pools)
    return [note for note in first if all(note in own for own in others)]


def _layout_notes(layout: Layout, by: str, cost: bool) -> list[str]:
    pools = layout.pools.values()
    asked = {
        frozenset(run.results.questions_hash for pool in layout.in_column(column).values() for run in pool.runs)
        for column in layout.columns
    }
    has_gaps = len(pools) < len(layout.systems) * len(layout.columns)
    has_closed_book = any(
        run.results.closed_book or "closed_book" in run.results.controls for pool in pools for run in pool.runs
    )
    has_quizzes = any(pool.editions and pool.task.headline == "accuracy" for pool in pools)
    notes = {
        f"All runs have: {', '.join(layout.shared_settings)}.": layout.shared_settings,
        "The columns are on different questions, so compare scores only within a column.": len(asked) > 1,
        "A system with an empty cell has no finished run there.": has_gaps,
        "A dash is a figure that is not known. A server counts tokens, and your own system can report them.": cost
        and any(pool.usage.input_tokens is None for pool in pools),
        _NO_CLOSED_BOOK: has_quizzes and not has_closed_book,
        "A note's counts are of the whole run, not of a group.": by,
    }
    return [note for note, applies in notes.items() if applies]
