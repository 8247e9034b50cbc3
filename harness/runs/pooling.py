"""Repeats, seeds and editions of one system, pooled into one score.

Asking a question again does not make it another question. So each question counts once, with its mean over the runs,
and the interval is over works as for one run. Where whole runs lie further apart than their single answers explain,
as they may when a seed draws other shots, that spread widens the interval too.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, stdev, variance
from typing import Any, NamedTuple, Self

from scipy import special

from harness.runs.folder import Run
from harness.runs.results import Results
from harness.settings import Settings
from harness.tasks import TASKS
from harness.tasks.predictions import Prediction, Usage, usage_of
from harness.tasks.protocol import Task
from qa_corpus.support.formatting import format_list
from qa_corpus.support.intervals import jackknife_error, mean_interval, paired_difference
from qa_corpus.support.storage import hash_value

Measure = Callable[[Prediction], float | None]
"""A figure for one prediction, or None where it has none."""

_NUMBER = re.compile(r"(\d+(?:,\d{3})*(?:\.\d+)?)")


def recall_within(budget: int) -> Measure:
    return lambda each: each.recall_by_budget.get(str(budget))


class Variance(NamedTuple):
    """One independent part of the variance of a mean."""

    value: float
    degrees_of_freedom: int


@dataclass(frozen=True)
class Estimate:
    """A mean over questions, each of which one or more runs have answered."""

    by_question: dict[str, float]
    work_of: dict[str, str]
    by_run: Sequence[float] = ()
    between_runs: Sequence[Variance] = ()

    @classmethod
    def of(cls, runs: Iterable[Sequence[Prediction]], measure: Measure) -> Self | None:
        """None if no prediction has the figure."""
        measured, repeats = [], defaultdict(list)
        work_of: dict[str, str] = {}
        for predictions in runs:
            if values := {each.id: value for each in predictions if (value := measure(each)) is not None}:
                measured.append(values)
                work_of |= {each.id: each.work_id for each in predictions}
                for key, value in values.items():
                    repeats[key].append(value)
        if not measured:
            return None
        means = {key: fmean(values) for key, values in sorted(repeats.items())}
        by_run = [fmean(values.values()) for values in measured]
        return cls(means, work_of, by_run, _between_runs(measured, means, work_of))

    @property
    def mean(self) -> float:
        return fmean(self.by_question.values())

    @property
    def spread(self) -> float | None:
        """The standard deviation of the runs' own means. None for one run."""
        return stdev(self.by_run) if len(self.by_run) > 1 else None

    def interval(self) -> list[float] | None:
        """The 95% interval, for values from 0 to 1. None for one work."""
        interval = mean_interval(*self._values_and_works())
        if interval is None or not self.between_runs:
            return interval
        margin, _ = self._margin_and_p()
        return [max(0.0, min(interval[0], self.mean - margin)), min(1.0, max(interval[1], self.mean + margin))]

    def minus(self, other: "Estimate") -> "Estimate":
        """Question by question, on those that both have."""
        gaps = {key: own - other.by_question[key] for key, own in self.by_question.items() if key in other.by_question}
        return Estimate(gaps, self.work_of, (), [*self.between_runs, *other.between_runs])

    def as_difference(self, *, one_system: bool = False) -> dict[str, Any]:
        """For values that are differences: their mean, its 95% interval, and the two-sided p-value against 0."""
        found: dict[str, Any] = paired_difference(*self._values_and_works(), one_system=one_system)
        if found["p"] is None or not self.between_runs:
            return found
        margin, p = self._margin_and_p()
        low, high = min(found["low"], self.mean - margin), max(found["high"], self.mean + margin)
        return found | {"low": max(-1.0, low), "high": min(1.0, high), "p": max(found["p"], p)}

    def _values_and_works(self) -> tuple[list[float], list[str]]:
        return list(self.by_question.values()), [self.work_of[key] for key in self.by_question]

    def _margin_and_p(self) -> tuple[float, float]:
        """From the variance between works and between runs, with Satterthwaite's degrees of freedom."""
        error, freedom = jackknife_error(*self._values_and_works())
        parts = [Variance(error**2, freedom), *self.between_runs]
        total = sum(part.value for part in parts)
        joint_freedom = 1 / sum((part.value / total) ** 2 / part.degrees_of_freedom for part in parts)
        margin = special.stdtrit(joint_freedom, 0.975) * total**0.5
        return float(margin), float(2 * special.stdtr(joint_freedom, -abs(self.mean) / total**0.5))


def _between_runs(runs: list[dict[str, float]], means: dict[str, float], work_of: dict[str, str]) -> list[Variance]:
    """What the choice of runs adds to the variance of the mean, beyond what the variance between works holds."""
    works = [[work_of[key] for key in values] for values in runs]
    if len(runs) < 2 or any(len(set(own)) < 2 for own in works):
        return []
    deviations = [[value - means[key] for key, value in values.items()] for values in runs]
    by_chance = sum(jackknife_error(*each)[0] ** 2 for each in zip(deviations, works, strict=True)) / (len(runs) - 1)
    excess = variance(map(fmean, deviations)) - by_chance
    return [Variance(excess / len(runs), len(runs) - 1)] if excess > 0 else []


class Score(NamedTuple):
    value: float
    interval: list[float] | None
    spread: float | None
    """The standard deviation of the runs' own scores. None for one run."""
    runs: int


@dataclass(frozen=True)
class Pool:
    """The runs of one system on one set of questions. Most pools have one run."""

    runs: Sequence[Run]

    @property
    def results(self) -> Results:
        """The first run's, for what all have in common."""
        return self.runs[0].results

    @property
    def task(self) -> type[Task]:
        return TASKS[self.results.task]

    @cached_property
    def predictions(self) -> list[Prediction]:
        """Those of every run, so a question may be there several times."""
        return [each for run in self.runs for each in run.predictions]

    @cached_property
    def answer_keys(self) -> dict[str, frozenset[str]]:
        """By question. A question has several if the runs are on several editions."""
        keys = defaultdict(set)
        for each in self.predictions:
            keys[each.id].add(str(each.label))
        return {question: frozenset(own) for question, own in sorted(keys.items())}

    @cached_property
    def questions(self) -> set[tuple[str, str]]:
        """Each one's work and id, since an id such as "q1" alone may recur in any dataset."""
        return {(each.work_id, each.id) for each in self.predictions}

    @property
    def works(self) -> int:
        return len({each.work_id for each in self.predictions})

    @property
    def editions(self) -> list[Any]:
        found = {edition_of(run) for run in self.runs} - {None}
        return sorted(found, key=lambda edition: (len(str(edition)), str(edition)))

    @property
    def build(self) -> dict[str, Any]:
        """The settings of the dataset's build, with every edition."""
        if len(self.editions) < 2:
            return self.results.build
        rest = {name: value for name, value in self.results.build.items() if name != "edition"}
        return {"editions": format_list(self.editions)} | rest

    def only(self, keeps: Callable[[Run, Prediction], bool]) -> "Pool":
        """With only these predictions. It has no runs if none is kept."""
        runs = (run._replace(predictions=[each for each in run.predictions if keeps(run, each)]) for run in self.runs)
        return Pool([run for run in runs if run.predictions])

    def estimate(self, measure: Measure) -> Estimate | None:
        return Estimate.of((run.predictions for run in self.runs), measure)

    @cached_property
    def credit(self) -> Estimate:
        estimate = self.estimate(self.task.credit)
        assert estimate is not None
        return estimate

    @cached_property
    def score(self) -> Score:
        """The task's headline metric."""
        task, count = self.task, len(self.runs)
        if task.headline == task.compared_by:
            return Score(self.credit.mean, self.credit.interval(), self.credit.spread, count)
        # F1 is no mean over questions. Its interval is the span of the runs' own, so repeats never narrow it.
        metrics = [task.metrics(run.predictions) for run in self.runs]
        values = [each[task.headline] for each in metrics]
        bounds = [bound for each in metrics for bound in each[f"{task.headline}_interval"] or ()]
        interval = [min(bounds), max(bounds)] if bounds else None
        return Score(fmean(values), interval, stdev(values) if count > 1 else None, count)

    @cached_property
    def floors(self) -> dict[str, Any]:
        return self.task.floors(self.predictions)

    @cached_property
    def usage(self) -> Usage:
        """A request that asked several questions is counted on the first, so a group of them has no known share."""
        is_part = len(self.predictions) < sum(run.results.n for run in self.runs)
        return Usage() if is_part and self.shares_requests else usage_of(self.predictions)

    @property
    def shares_requests(self) -> bool:
        return (self.results.settings.get("questions_per_request") or 1) > 1

    def notes(self, notes_of: Callable[[Run], Iterable[str]]) -> list[str]:
        """The runs' notes. Those that differ only in their counts are joined, with a range for each count."""
        alike: dict[tuple[str, ...], list[list[str]]] = defaultdict(list)
        for note in (note for run in self.runs for note in notes_of(run)):
            parts = _NUMBER.split(note)
            alike[tuple(parts[::2])].append(parts)
        joined = [_joined_note(own, len(self.runs)) for own in alike.values()]
        if (versions := len({run.results.weights_hash for run in self.runs})) > 1:
            joined.append(f"{versions} different files or checkpoints are pooled, because they have one --name.")
        return joined


def _joined_note(notes: list[list[str]], runs: int) -> str:
    def span(parts: Sequence[str]) -> str:
        if len(set(parts)) == 1:
            return parts[0]
        lowest, *_, highest = sorted(parts, key=lambda number: float(number.replace(",", "")))
        return f"{lowest}–{highest}"

    text = "".join(map(span, zip(*notes, strict=True)))
    return text if len(notes) >= runs else f"In {len(notes)} of {runs} runs: {text}"


def edition_of(run: Run) -> Any:
    return run.results.build.get("edition")


def pool_runs(runs: Iterable[Run]) -> list[Pool]:
    """Each run is in one pool. The order of `runs` changes nothing."""
    pools: dict[str, list[list[Run]]] = defaultdict(list)
    for run in _without_copies(runs):
        candidates = pools[_system_key(run.results)]
        if home := next((members for members in candidates if _repeats(run, members)), None):
            home.append(run)
        else:
            candidates.append([run])
    return [Pool(members) for candidates in pools.values() for members in candidates]


def _system_key(results: Results) -> str:
    """All that defines a system and what it is asked, apart from seeds and the edition."""
    fields = {"name", "task", "scorer", "scoring_version", "config", "split", "limit", "n_in_split"}
    if not results.is_one_of_a_series:
        fields |= {"model", "weights_hash"}
    settings = Settings.from_stored(results.settings).affecting_scores()
    return hash_value(
        [
            {name: getattr(results, name) for name in sorted(fields)},
            results.search and results.search.model_dump(),
            {name: value for name, value in sorted(settings.items()) if name != "seed"},
            {name: value for name, value in sorted(results.build.items()) if name != "edition"},
        ]
    )


def _repeats(run: Run, others: Sequence[Run]) -> bool:
    """Whether it is on the dataset of the `others`: on the same rows, or on another edition or sample of them."""
    if alike := [other for other in others if _is_same_draw(run, other)]:
        return all(_rows(other) == _rows(run) for other in alike)
    shares_folder = any(other.results.data == run.results.data for other in others)
    return shares_folder or not Pool([run]).questions.isdisjoint(Pool(others).questions)


def _is_same_draw(run: Run, other: Run) -> bool:
    """Whether one dataset gives both the same rows. Under --limit, another seed may draw other questions."""
    ours, theirs = run.results, other.results
    is_resampled = ours.limit and ours.settings.get("seed") != theirs.settings.get("seed")
    return edition_of(run) == edition_of(other) and (ours.questions_hash == theirs.questions_hash or not is_resampled)


def _rows(run: Run) -> tuple[str, str]:
    return run.results.questions_hash, run.results.rows_hash


def _without_copies(runs: Iterable[Run]) -> list[Run]:
    """A run that was copied, or was bound to give the same answers, stands once: as the one with most controls."""
    kept = {}
    for run in sorted(runs, key=lambda run: (str(edition_of(run)), run.results.predictions_hash, str(run.folder))):
        results = run.results
        answers = [(each.id, each.prediction, each.label, each.rank) for each in run.predictions]
        # A server or a function that gives the same answers again has been repeated, and took another time.
        occasion = results.weights_hash if results.source.is_pinned else results.scoring_seconds
        seed = results.settings.get("seed")
        key = hash_value([_system_key(results), seed, results.repeat or 1, _rows(run), occasion, answers])
        kept[key, frozenset(results.controls)] = run
    return [run for (key, own), run in kept.items() if not any(key == other and own < more for other, more in kept)]
