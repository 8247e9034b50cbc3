"""The paired difference between two runs on the same questions."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from harness.runs.folder import Run, read_scored_run
from harness.tasks import TASKS
from harness.tasks.breakdown import groups
from harness.tasks.predictions import Prediction
from harness.tasks.ties import tie_notes
from qa_corpus.building.manifest import as_flags
from qa_corpus.support.errors import InputError
from qa_corpus.support.intervals import interval_notes, paired_difference

Comparison = dict[str, Any]

_DESCRIBED = ["model", "config", "split", "scorer", "n", "build"]


def compare_runs(first: str | Path, second: str | Path, *, intersection: bool = False) -> Comparison:
    """The first run's score less the second's."""
    runs = read_scored_run(first), read_scored_run(second)
    name, other = (run.results.task for run in runs)
    if name != other:
        raise InputError(f"The task of {runs[0].folder} is {name}, and that of {runs[1].folder} is {other}.")
    task = TASKS[name]
    ours, theirs = _shared_predictions(*runs, intersection)
    credit = {each.id: (task.credit(each), task.credit(theirs[each.id])) for each in ours}
    one_system = all(each == theirs[each.id] for each in ours)

    def compared(members: Sequence[Prediction]) -> Comparison:
        ones, others = zip(*(credit[each.id] for each in members), strict=True)
        gains = [one - other for one, other in zip(ones, others, strict=True)]
        difference = paired_difference(gains, [each.work_id for each in members], one_system=one_system)
        return difference | {"first": fmean(ones), "second": fmean(others), "n": len(members)}

    breakdown: dict[str, dict[str, Comparison]] = {}
    for grouping, name, members in groups(ours):
        breakdown.setdefault(grouping, {})[name] = compared(members)
    works = len({each.work_id for each in ours})
    return compared(ours) | {
        "metric": task.compared_by,
        "works": works,
        "first_better": sum(one > other for one, other in credit.values()),
        "second_better": sum(one < other for one, other in credit.values()),
        "breakdown": breakdown,
        "runs": [
            {"folder": str(run.folder)} | {name: getattr(run.results, name) for name in _DESCRIBED} for run in runs
        ],
        "notes": _notes(runs, len(ours)) + interval_notes(works),
    }


def _shared_predictions(first: Run, second: Run, intersection: bool) -> tuple[list[Prediction], dict[str, Prediction]]:
    theirs = {each.id: each for each in second.predictions}
    ours = [each for each in first.predictions if each.id in theirs]
    if not ours:
        raise InputError(f"{first.folder} and {second.folder} share no question. Run both on one dataset and split.")
    # One run may have asked the flagged questions that the other left out, as all runs of earlier releases did.
    flagged = {key for run in (first, second) if run.results.is_whole_split for key in run.results.excluded_ids}
    if not intersection and ({each.id for each in first.predictions} ^ theirs.keys()) - flagged:
        raise InputError(
            f"The runs are on different questions: {first.folder} has {len(first.predictions):,}, {second.folder} has "
            f"{len(theirs):,}, and they share {len(ours):,}. Give --intersection to compare on those."
        )
    if differing := [each.id for each in ours if each.label != theirs[each.id].label]:
        raise InputError(
            f"The runs have different answer keys for {len(differing):,} questions, such as {differing[0]}. "
            "Run both on one build, in one edition."
        )
    return ours, theirs


def _notes(runs: tuple[Run, Run], shared: int) -> list[str]:
    notes = [f"Only the {shared:,} shared questions are compared."] * any(run.results.n > shared for run in runs)
    if any(run.results.withheld for run in runs):
        notes.append("Questions whose answer keys are withheld are left out.")
    if runs[0].results.config != runs[1].results.config:
        notes.append("The runs read different configurations, so the difference is not the models' alone.")
    for place, run in zip(["first", "second"], runs, strict=True):
        if run.results.build:
            notes.append(f"The {place} run's dataset was built with {shlex.join(as_flags(run.results.build))}.")
        if any((run.results.training_overlap or {}).values()):
            notes.append(f"The {place} model was trained on some of these works or questions.")
        notes += [f"In the {place} run, {note}" for note in tie_notes(run.predictions)]
    return notes
