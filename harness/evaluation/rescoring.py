"""Reading a run's stored replies again, or having another judge decide them. The system is not asked."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from harness.evaluation.judge import Judge
from harness.outputs import Answer, Capabilities
from harness.questions import Key, Question
from harness.runs.folder import Run, answers_of, claimed, read_results, read_run, write_run
from harness.runs.notes import cost_notes, run_notes, unanswered_counts
from harness.runs.results import Results
from harness.scorers.replies import scored_reply
from harness.settings import JudgeSettings, Settings, TaskSettings
from harness.tasks import TASKS, make_task, measure
from harness.tasks.predictions import Prediction
from harness.tasks.protocol import Task
from harness.tasks.rows import open_rows, questions_hash, rows_hash
from harness.tasks.shortlist import SHORTLISTED
from harness.tasks.ties import DRAWN_SINCE
from qa_corpus.support.errors import InputError

_REPLYING = Capabilities(answers_in_words=True, prompted=True, gives_confidence=False, logit_scale=100)
_OLD_RUN = (
    "The run stored no finish reasons and no replies of controls. A reply that was cut off is read as it stands, "
    "and any controls keep their earlier answers."
)


def rescore_run(
    run: str | Path, *, data: str | Path | None = None, out: str | Path | None = None, **judge: str | None
) -> dict[str, Any]:
    """Returns the new results, `run_folder`, and how many predictions `changed`. Without `out`, it writes in place.

    `judge` takes the keywords `judge`, `judge_endpoint` and `judge_api_key_env`.
    """
    source, new_judge = read_run(run), JudgeSettings(**judge)
    if new_judge.judge:
        if not (TASKS[source.results.task].in_words or source.results.settings.get("hide_options")):
            raise InputError(f"{source.folder} chose among options, so it has no words to judge. Leave out --judge.")
        source.results.settings |= asdict(new_judge)
    elif all(each.reply is None and each.verdict is None for each in source.predictions):
        raise InputError(
            f"{source.folder} holds no replies, because its {source.results.scorer} scorer stored none. "
            "An endpoint's replies are stored, and so are those that a local model writes to choose an option."
        )
    task, folder = _task_of(source, data), Path(out).expanduser() if out else source.folder
    with claimed(folder):
        if read_results(folder) and _replies(read_run(folder).predictions) != _replies(source.predictions):
            raise InputError(f"{folder} holds another run, which would be lost. Give --out a new folder.")
        # None of the run's own settings, which may be a stranger's, decides where a key goes.
        chosen = Judge(Settings(judge=new_judge)) if new_judge.judge else None
        results, predictions = _rescored(source, task, chosen)
        write_run(folder, results, predictions)
    earlier = {each.id: each.prediction for each in source.predictions}
    changed = sum(each.prediction != earlier[each.id] for each in predictions)
    return results.as_stored() | {"run_folder": str(folder), "changed": changed}


def _task_of(run: Run, data: str | Path | None) -> Task:
    results, location = run.results, data or run.results.data
    remedy = "Give --data the dataset on which the run was made."
    try:
        rows = open_rows(location, results.config, results.split)
    except InputError as error:
        raise InputError(f"The questions of {run.folder} are needed to read its replies. {remedy} ({error})") from error
    task = make_task(rows, results.limit, _settings(results), results.excluded_ids)
    task.draws_ties = results.scoring_version >= DRAWN_SINCE
    if (questions_hash(task.examples), rows_hash(task.examples)) != (results.questions_hash, results.rows_hash):
        raise InputError(f"{rows.place} has other questions, options or keys than {run.folder} had. {remedy}")
    return task


def _settings(results: Results) -> TaskSettings:
    """Those that shape a task. The threshold stands, since the replies on which it was tuned are not stored."""
    return Settings.from_stored(results.settings | {"threshold": results.threshold}).task


def _rescored(run: Run, task: Task, judge: Judge | None) -> tuple[Results, list[Prediction]]:
    stored = answers_of(run)
    stored |= {Key(each.question.id, SHORTLISTED): stored[each.question.key] for each in task.examples}
    scored = {
        question.key: stored[question.key] if task.hides_options else _read_again(stored[question.key], question)
        for question in task.questions(_REPLYING)
    }
    for judged in judge.judged(task, scored) if judge else ():
        scored |= judged
    predictions, task_fields = measure(task, scored, judged=bool(run.results.settings.get("judge")))
    task_fields.pop("threshold_from", None)
    task_fields["scoring_version"] = max(run.results.scoring_version, task.changed_in)
    counts = run.results.replies and run.results.replies | unanswered_counts(predictions)
    results = run.results.model_copy(update=task_fields | {"replies": counts})
    results.notes = run_notes(results, task.examples, predictions) + cost_notes(results)
    if counts and "requests" not in counts:
        results.notes.append(_OLD_RUN)
    return results, predictions


def _read_again(stored: Answer, question: Question) -> Answer:
    # A verdict is on the words as they were read then.
    if stored.reply is None or stored.reply.text is None or stored.verdict:
        return stored
    read = scored_reply(stored.reply, question, stored.truncated)
    scored = replace(stored, scores=read.scores, text=read.text, declined=False)
    # An answer in words keeps the model's confidence, against which the threshold was set.
    return replace(scored, scores=stored.scores) if stored.scores and not question.options else scored


def _replies(predictions: list[Prediction]) -> dict[str, list[str | None]]:
    return {
        each.id: [own.reply or own.answer_text for own in [each, *each.control_replies.values()]]
        for each in predictions
    }
