"""Tasks: what is scored, and how it is measured. A dataset's columns say which task it is."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from harness.outputs import Answer
from harness.questions import Key
from harness.settings import TaskSettings
from harness.tasks.choice import ChoiceTask
from harness.tasks.entailment import EntailmentTask
from harness.tasks.evidence import evidence_metrics, score_evidence
from harness.tasks.predictions import Prediction, usage_of
from harness.tasks.protocol import Task
from harness.tasks.ranking import RankingTask
from harness.tasks.retrieval import RetrievalTask
from harness.tasks.rows import Rows, question_columns
from harness.tasks.selection import selected_rows
from harness.tasks.text import TextTask, judged_metrics
from qa_corpus.support.errors import InputError

_BY_COLUMNS: list[type[Task]] = [EntailmentTask, RankingTask, TextTask, ChoiceTask]
TASKS: dict[str, type[Task]] = {task.name: task for task in _BY_COLUMNS} | {RetrievalTask.name: RetrievalTask}


def task_class(rows: Rows) -> type[Task]:
    columns = question_columns(rows)
    return next(task for task in _BY_COLUMNS if task.required_columns <= columns)


def make_task(rows: Rows, limit: int | None, settings: TaskSettings, excluded_ids: Sequence[str] = ()) -> Task:
    kind = task_class(rows)
    if settings.hide_options and kind is not ChoiceTask:
        raise InputError(f"--hide-options is for multiple-choice questions, and {rows.config} has none. Leave it out.")
    if settings.where or excluded_ids:
        given = kind(
            rows, 1, replace(settings, controls=False)
        ).n_in_split  # It checks every row, under its own number.
        task = kind(selected_rows(rows, settings.where or (), excluded_ids), limit, settings)
    else:
        task = kind(rows, limit, settings)
        given = task.n_in_split
    if (whole := max(given, rows.questions_in_split or 0)) > task.n_in_split:
        task.n_selected, task.n_in_split = task.n_in_split, whole
    return task


def whole_task(rows: Rows, settings: TaskSettings) -> Task:
    """With every question of the split, and no controls."""
    return task_class(rows)(rows, None, replace(settings, controls=False))


def measure(
    task: Task, answers: Mapping[Key, Answer], *, judged: bool = False
) -> tuple[list[Prediction], dict[str, Any]]:
    """The predictions, and all the fields of the results that follow from them."""
    predictions, found = task.outcome(answers)
    if evidence_from := score_evidence(task.examples, predictions):
        found["evidence_from"] = evidence_from
    if failed := sum(each.error is not None for each in predictions):
        found["failed"] = failed
    metrics = task.metrics(predictions) | evidence_metrics(predictions)
    if judged and task.in_words:
        metrics |= judged_metrics(predictions)
    return predictions, found | {"metrics": metrics, "usage": usage_of(predictions)}
