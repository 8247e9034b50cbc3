"""Scoring a submission again. Labels, works and kinds of question come from the dataset alone."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from harness.outputs import Answer
from harness.publishing.leaderboard.submission import Submission, SubmittedAnswer, with_hashed_answers
from harness.questions import Key
from harness.runs.results import first_fault
from harness.settings import Settings, TaskSettings
from harness.tasks import make_task
from harness.tasks.controls import control_results, controls_of
from harness.tasks.predictions import UNANSWERED, Prediction, with_keys
from harness.tasks.protocol import Task
from harness.tasks.rows import Rows, build_of, open_rows, questions_hash, rows_hash, split_names
from harness.tasks.selection import flagged_ids
from harness.tasks.text import OWN_RULE_SINCE
from harness.tasks.ties import DRAWN_SINCE
from qa_corpus.support.errors import InputError
from qa_corpus.support.formatting import counted


class Dataset:
    """One of the datasets that the leaderboard was given. Its `name` is public, so it is never a path."""

    def __init__(self, data: str | Path) -> None:
        split_names(data, None)  # One that does not open is no submission's fault.
        folder = Path(data).expanduser().resolve()
        self._place, self.name = (str(folder), folder.name) if folder.is_dir() else (str(data), str(data))
        self._rows = cache(open_rows)

    def task_of(self, submission: Submission, *, with_flagged: bool) -> tuple[Task, Rows]:
        try:
            rows = self._rows(self._place, submission.dataset.config, submission.dataset.split)
            return make_task(rows, None, _settings(submission), () if with_flagged else flagged_ids(rows)), rows
        except InputError as error:
            raise InputError(str(error).replace(self._place, self.name)) from error


class Rescored(NamedTuple):
    submission: Submission
    dataset: Dataset
    task: Task
    predictions: list[Prediction]
    metrics: dict[str, Any]
    controls: dict[str, Any]
    build: dict[str, Any]


def rescore(submission: Submission, datasets: Sequence[Dataset]) -> Rescored:
    """Raises InputError with the reason for rejecting it. Flagged questions count for nobody, even if answered."""
    dataset, answered, ranked, rows = _matching(submission, datasets)
    _check_ids(submission.predictions, answered)
    answers = {answer.id: answer for answer in submission.predictions}
    answered.draws_ties = ranked.draws_ties = submission.scoring_version >= DRAWN_SINCE
    answered.squad_rule_for_all = ranked.squad_rule_for_all = submission.scoring_version < OWN_RULE_SINCE
    predictions = with_keys(_predictions(answers, answered))
    if not predictions:
        raise InputError("The answer keys of its questions are withheld, so it cannot be scored here.")
    metrics = answered.metrics(predictions)
    _check_claims(submission.metrics, metrics, answered.headline)
    if ranked is not answered:
        predictions = with_keys(_predictions(answers, ranked))
        metrics = ranked.metrics(predictions)
    build = build_of(rows, ranked.examples)
    return Rescored(submission, dataset, ranked, predictions, metrics, control_results(predictions), build)


def _settings(submission: Submission) -> TaskSettings:
    flags = submission.settings | {"threshold": submission.threshold, "controls": False}
    try:
        groups = {name: TypeAdapter(type(group)).validate_python(flags) for name, group in vars(Settings()).items()}
        return groups["task"]
    except ValidationError as error:
        raise InputError(first_fault(error)) from error


def _matching(submission: Submission, datasets: Sequence[Dataset]) -> tuple[Dataset, Task, Task, Rows]:
    """The first dataset that holds the very rows that the model saw, with the task that it answered and the one ranked.

    Names decide nothing.
    """
    claimed, reasons = submission.dataset, []
    for dataset in datasets:
        try:
            task, rows = dataset.task_of(submission, with_flagged=False)
            ranked = task
            if len(submission.predictions) > len(task.examples):
                task, _ = dataset.task_of(submission, with_flagged=True)
            if task.name != submission.task:
                raise InputError(f"Its task is {task.name}, not {submission.task}.")
            if questions_hash(task.examples) != claimed.questions_hash:
                raise InputError("It has other questions or another answer key, or the run was partial.")
            if rows_hash(task.examples) != claimed.rows_hash:
                raise InputError("It has the same questions with other contexts or wording.")
            return dataset, task, ranked, rows
        except InputError as error:
            reasons.append(f"{dataset.name}: {error}")
    raise InputError(f"No dataset here has its rows of {claimed.config}, {claimed.split}. {' '.join(reasons)}")


def _check_ids(answers: Sequence[SubmittedAnswer], task: Task) -> None:
    given = Counter(answer.id for answer in answers)
    wanted = {example.question.id for example in task.examples}
    faults = {
        "repeated": [question_id for question_id, count in given.items() if count > 1],
        "unknown": given.keys() - wanted,
        "missing": wanted - given.keys(),
    }
    found = [f"{counted(len(ids), f'{fault} id')}, such as {min(ids)}" for fault, ids in faults.items() if ids]
    if found:
        raise InputError(f"It has {'; '.join(found)}. It must answer each of the {len(wanted):,} questions once.")


def _predictions(answers: dict[str, SubmittedAnswer], task: Task) -> list[Prediction]:
    controls = sorted({name for answer in answers.values() for name in answer.controls})
    for example in task.examples:
        answer, options = answers[example.question.id], len(example.question.options)
        if options and len(answer.scores) != options:
            raise InputError(f"Question {answer.id} has {counted(len(answer.scores), 'score')}, and needs {options}.")
        lacks_control = set(controls_of(example.question, controls)) - answer.controls.keys()
        if lacks_control or any(place >= options for place in answer.controls.values()):
            raise InputError(f"Question {answer.id} lacks a control that others have, or names no option in one.")
    derived, _ = task.outcome({Key(answer.id): _scored(answer) for answer in answers.values()})
    return [_answered(with_hashed_answers(prediction), answers[prediction.id]) for prediction in derived]


def _scored(answer: SubmittedAnswer) -> Answer:
    """The equal scores of a reply that named no option are no tie."""
    return Answer(scores=answer.scores, truncated=answer.truncated, declined=answer.prediction == UNANSWERED)


def _answered(derived: Prediction, answer: SubmittedAnswer) -> Prediction:
    given, expected = answer.prediction, derived.prediction
    # Scores do not tell an answer in words. Any other must follow from them.
    is_exempt = isinstance(given, str) and isinstance(expected, str)
    if given != expected and not is_exempt:
        raise InputError(f"The prediction for question {answer.id} does not follow from its scores.")
    return derived.model_copy(update={"prediction": answer.prediction, "controls": answer.controls})


def _check_claims(claimed: dict[str, float], found: dict[str, Any], headline: str) -> None:
    if headline not in claimed:
        raise InputError(f"Its metrics lack {headline}.")
    for name, value in claimed.items():
        if not isinstance(found.get(name), float):
            raise InputError(f"It claims {name}, which is no metric of this task.")
        if not math.isclose(value, found[name], abs_tol=1e-6):
            raise InputError(f"It claims {name} {value:.6g}, but its predictions score {found[name]:.6g}.")
