"""Whether two systems differ on the same questions, by a paired test in which the work is the unit."""

import shlex
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special

from harness.runs.folder import Run, find_runs, holds_runs, read_scored_run, unfinished_notes
from harness.runs.pooling import Estimate, Measure, Pool, edition_of, pool_runs, recall_within
from harness.runs.results import judge_name
from harness.tasks.breakdown import groups
from harness.tasks.predictions import Prediction
from harness.tasks.protocol import Task
from harness.tasks.ties import tie_notes
from qa_corpus.building.manifest import as_flags
from qa_corpus.support.errors import InputError
from qa_corpus.support.intervals import interval_notes

Comparison = dict[str, Any]

LEVEL = 0.05

_DESCRIBED = ["model", "name", "config", "split", "scorer", "n"]


def is_tie(p: float | None) -> bool:
    return p is None or p >= LEVEL


class Contender:
    """One system among several that are tested against each other, in its task's headline metric."""

    def __init__(self, task: type[Task], *runs: Sequence[Prediction]) -> None:
        """`runs` are the predictions of each of its repeats."""
        self._task, self._runs = task, runs
        self._predictions = sorted((each for run in runs for each in run), key=lambda each: each.id)
        self._works = sorted({each.work_id for each in self._predictions})

    def p_value(self, other: "Contender") -> float | None:
        """Against a system that answered the same questions. None with one work."""
        if len(self._works) < 2:
            return None
        if self._task.headline == self._task.compared_by:
            return self._credit.minus(other._credit).as_difference()["p"]
        gap, *gaps_without_each = self._whole_and_without_each_work - other._whole_and_without_each_work
        freedom = len(gaps_without_each) - 1
        error = float(np.sqrt(freedom * np.var(gaps_without_each)))
        return float(2 * special.stdtr(freedom, -abs(gap) / error)) if error else float(gap == 0)

    @cached_property
    def _credit(self) -> Estimate:
        estimate = Estimate.of(self._runs, self._task.credit)
        assert estimate is not None
        return estimate

    @cached_property
    def _whole_and_without_each_work(self) -> np.ndarray:
        """For the jackknife of a metric such as F1, which is no mean over questions."""
        rests = ([each for each in self._predictions if each.work_id != work] for work in [None, *self._works])
        return np.array([self._task.metrics(rest)[self._task.headline] for rest in rests])


def compare_runs(first: str | Path, second: str | Path, *, intersection: bool = False) -> Comparison:
    """The first system's score less the second's. Each is a run, or a folder or pattern with one system's repeats."""
    places = first, second
    wholes, unfinished = zip(*map(_open_system, places), strict=True)
    if wholes[0].task is not wholes[1].task:
        raise InputError(
            f"The task of {first} is {wholes[0].task.name}, and that of {second} is {wholes[1].task.name}."
        )
    budgets, other_budgets = (search.budgets if (search := pool.results.search) else list[int]() for pool in wholes)
    if budgets[-1:] != other_budgets[-1:]:
        raise InputError(
            f"The largest budget of {first} is {budgets[-1]:,} words, and that of {second} is {other_budgets[-1]:,}. "
            "Run both with the same --budget."
        )
    ours, theirs = _on_shared_questions(wholes, places, intersection)
    one_system = _answers(ours) == _answers(theirs)

    def compared(measure: Measure, ids: Collection[str]) -> Comparison | None:
        one, other = (pool.estimate(lambda each: measure(each) if each.id in ids else None) for pool in (ours, theirs))
        if one is None or other is None or one.by_question.keys() != other.by_question.keys():
            return None
        difference = one.minus(other).as_difference(one_system=one_system)
        return difference | {"first": one.mean, "second": other.mean, "n": len(one.by_question)}

    task, questions = ours.task, {each.id: each for each in ours.predictions}
    found = compared(task.credit, questions) or {}
    gaps = ours.credit.minus(theirs.credit).by_question.values()
    breakdown: dict[str, dict[str, Comparison | None]] = {}
    for grouping, name, members in groups(list(questions.values())):
        breakdown.setdefault(grouping, {})[name] = compared(task.credit, {each.id for each in members})
    for budget in sorted({*budgets} & {*other_budgets}):
        breakdown.setdefault("budget", {})[f"{budget:,} words"] = compared(recall_within(budget), questions)
    if task.compared_by != "evidence_recall" and (recall := compared(lambda each: each.evidence_recall, questions)):
        found["evidence_recall"] = recall
    notes = _notes(wholes, (ours, theirs)) + interval_notes(ours.works)
    return found | {
        "metric": task.compared_by,
        "works": ours.works,
        "first_better": sum(gap > 0 for gap in gaps),
        "second_better": sum(gap < 0 for gap in gaps),
        "breakdown": breakdown,
        "runs": [_described(pool, place) for pool, place in zip((ours, theirs), places, strict=True)],
        "notes": notes + unfinished_notes([name for names in unfinished for name in names]),
    }


def _open_system(place: str | Path) -> tuple[Pool, list[str]]:
    """Its finished runs, and the names of the others."""
    if not holds_runs(place):
        return Pool([read_scored_run(place)]), []
    runs, unfinished = find_runs([place])
    first, *others = pool_runs(read_scored_run(run.folder) for run in runs)
    if others:
        raise InputError(
            f"{place} holds runs of {len(others) + 1} systems or sets of questions. Name one of them, such as "
            f"{first.runs[0].folder}, or a folder or quoted pattern with only the repeats and editions of one."
        )
    return first, unfinished


def _on_shared_questions(pools: Sequence[Pool], places: Sequence[str | Path], intersection: bool) -> list[Pool]:
    first, second = pools
    if not (shared := first.answer_keys.keys() & second.answer_keys.keys()):
        raise InputError(f"{places[0]} and {places[1]} share no question. Run both on one dataset and split.")
    if first.editions != second.editions and (editions := set(first.editions) & set(second.editions)):
        if not intersection:
            raise InputError(
                f"The runs are on different editions: {places[0]} has {', '.join(map(str, first.editions))}, and "
                f"{places[1]} has {', '.join(map(str, second.editions))}. Give --intersection to compare on the shared."
            )
        narrowed = [pool.only(lambda run, _: edition_of(run) in editions) for pool in pools]
        return _on_shared_questions(narrowed, places, intersection)
    # One run may have asked the flagged questions that the other left out, as all runs of earlier releases did.
    whole_splits = [pool.results for pool in pools if pool.results.is_whole_split]
    flagged = {key for results in whole_splits for key in results.excluded_ids}
    if not intersection and (first.answer_keys.keys() ^ second.answer_keys.keys()) - flagged:
        raise InputError(
            f"The runs are on different questions: {places[0]} has {len(first.answer_keys):,}, {places[1]} has "
            f"{len(second.answer_keys):,}, and they share {len(shared):,}. Give --intersection to compare on those."
        )
    if differing := sorted(key for key in shared if first.answer_keys[key] != second.answer_keys[key]):
        raise InputError(
            f"The runs have different answer keys for {len(differing):,} questions, such as {differing[0]}. "
            "Run both on one build, in one edition."
        )
    return [pool.only(lambda _, each: each.id in shared) for pool in pools]


def _answers(pool: Pool) -> list[Prediction]:
    return sorted(pool.predictions, key=lambda each: each.id)


def _described(pool: Pool, place: str | Path) -> dict[str, Any]:
    folder = pool.runs[0].folder if len(pool.runs) == 1 else place
    described = {"folder": str(folder)} | {name: getattr(pool.results, name) for name in _DESCRIBED}
    described["usage"] = pool.usage.model_dump()
    return described | {"build": pool.build, "repeats": len(pool.runs), "spread": pool.credit.spread}


def _notes(wholes: Sequence[Pool], compared: Sequence[Pool]) -> list[str]:
    first, second = (pool.results for pool in wholes)
    notes, shared = [], len(compared[0].answer_keys)
    if any(max(pool.results.n, len(pool.answer_keys)) > shared for pool in wholes):
        notes.append(f"Only the {shared:,} shared questions are compared.")
    if first.withheld or second.withheld:
        notes.append("Questions whose answer keys are withheld are left out.")
    if first.config != second.config:
        notes.append("The runs read different configurations, so the difference is not the models' alone.")
    runs = [run for pool in compared for run in pool.runs]
    if len(together := pool_runs(runs)) == 1 and len(together[0].runs) == len(runs):
        notes.append("These are repeats of one system, so the difference is that between its runs.")
    for place, pool in zip(["first", "second"], compared, strict=True):
        if len(pool.editions) > 1:
            notes.append(f"The {place} system's runs are on editions {pool.build['editions']}.")
        build = {name: value for name, value in pool.build.items() if name != "editions"}
        if build and any(each.build != {"edition": 0} for each in compared):
            notes.append(f"The {place} run's dataset was built with {shlex.join(as_flags(build))}.")
        if search := pool.results.search:
            notes.append(
                f"The {place} retriever's query {'held' if search.query_has_options else 'lacked'} the options."
            )
        if pool.results.closed_book:
            notes.append(f"The {place} run is closed book: the model saw no context.")
        if pool.results.settings.get("hide_options"):
            notes.append(f"In the {place} run the options were hidden, and {judge_name(pool.results.settings)} judged.")
        if any((pool.results.training_overlap or {}).values()):
            notes.append(f"The {place} model was trained on some of these works or questions.")
        own = "run" if len(pool.runs) == 1 else "system's runs"
        notes += [f"In the {place} {own}, {note}" for note in pool.notes(_answer_notes)]
    return notes


def _answer_notes(run: Run) -> list[str]:
    failed = sum(each.error is not None for each in run.predictions)
    failures = [f"{failed} of {len(run.predictions)} questions failed, and count as wrong."] if failed else []
    return failures + tie_notes(run.predictions)
