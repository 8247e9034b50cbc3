"""From a run to its submission, and to the entry that shows its score on the model's page on the hub."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from huggingface_hub import EvalResultEntry, eval_result_entries_to_yaml
from pydantic import BaseModel

from harness.publishing import labels
from harness.publishing.hub_client import client, open_pull_request
from harness.publishing.labels import figure, metric_name
from harness.publishing.leaderboard.submission import (
    KIND,
    VERSION,
    Submission,
    SubmittedAnswer,
    SubmittedUsage,
    as_bytes,
    checked,
    read_submission,
    with_hashed_answers,
)
from harness.runs.folder import Run, read_answered_run, read_run
from harness.runs.results import Results, first_fault
from harness.tasks import TASKS, make_task
from harness.tasks.evidence import EVIDENCE_METRICS
from harness.tasks.predictions import usage_of
from harness.tasks.rows import open_rows, rows_hash
from harness.tasks.text import JUDGED_METRIC
from qa_corpus.building.manifest import MANIFEST_NAME
from qa_corpus.building.task_files import BENCHMARK_NAME
from qa_corpus.support.errors import InputError, first_line
from qa_corpus.support.storage import hash_value, read_versioned_json, write_atomically

_WHICH_HAVE_ONE = (
    "A build has a task for each configuration whose rows are one multiple-choice question, such as chunked."
)


class Prepared(NamedTuple):
    submission: Submission
    name: str
    entry: bytes | None
    """None where the hub has no place for one, and `obstacle` says why."""
    model_id: str | None
    """None for a local or served model, which may be on the hub under any id."""
    obstacle: str = ""

    @property
    def entry_path(self) -> str:
        return f".eval_results/{self.name}.yaml"


class HubTask(NamedTuple):
    dataset_id: str
    task_id: str
    revision: str | None


class _Task(BaseModel):
    id: str
    config: str | None = None
    split: str = "test"


class _Benchmark(BaseModel):
    tasks: list[_Task]


def prepare(folder: str | Path, *, name: str | None = None, dataset_id: str | None = None) -> Prepared:
    run = read_run(read_answered_run(folder).folder)  # A submission answers the questions without keys too.
    results = run.results
    if not results.is_whole_split:
        raise InputError(
            f"{run.folder} is a partial run: {results.n:,} of {results.n_in_split:,} questions. "
            "A leaderboard takes whole splits. Run evaluate again on an unfiltered dataset, without --limit, "
            "--where or --overflow around-section."
        )
    if dataset_id is not None and not re.fullmatch(labels.HUB_ID, dataset_id):
        raise InputError(f"--dataset-id {dataset_id!r} is not a hub id. Give it as OWNER/NAME.")
    try:
        submission = checked(_document(run, name, dataset_id))
    except InputError as error:
        raise InputError(f"Cannot submit {run.folder}. {error}") from error
    prepared = Prepared(submission, _file_name(submission, results), None, results.source.public_id)
    try:
        task = find_hub_task(results, submission.dataset.id)
    except InputError as error:  # The submission stands without an entry.
        return prepared._replace(obstacle=str(error))
    return prepared._replace(entry=_entry(submission, results, task))


def write_files(prepared: Prepared, out: Path, overwrite: bool = False) -> tuple[Path, Path | None]:
    """`out` is a folder, or the submission's own name. The entry goes beside the submission."""
    path = out if out.suffix == ".json" else out / f"{prepared.name}.json"
    if path.exists() and read_versioned_json(path, KIND, VERSION) is None:
        raise InputError(f"{path} is not a submission, and is left as it is. Choose another --out.")
    if path.exists() and not overwrite and not _holds_all_of(prepared.submission, read_submission(path)):
        raise InputError(
            f"{path} holds another submission, which would be lost. Choose another --out, or add --overwrite."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, as_bytes(prepared.submission))
    if prepared.entry is None:
        return path, None
    entry_path = path.parent / prepared.entry_path
    entry_path.parent.mkdir(exist_ok=True)
    write_atomically(entry_path, prepared.entry)
    return path, entry_path


def _holds_all_of(new: Submission, old: Submission) -> bool:
    def answers(submission: Submission) -> set[tuple[str, str, str]]:
        own = ((each.id, {"": each.prediction, **each.controls}) for each in submission.predictions)
        return {(key, name, str(answer)) for key, given in own for name, answer in given.items()}

    is_one_system = (new.source, new.dataset.rows_hash) == (old.source, old.dataset.rows_hash)
    return is_one_system and answers(old) <= answers(new)


def why_no_entry(prepared: Prepared) -> str:
    return f"There is no .eval_results entry. {prepared.obstacle}"


def require_entry(prepared: Prepared, repo_id: str) -> bytes:
    if prepared.entry is None:
        raise InputError(f"Cannot send a result to {repo_id}. {why_no_entry(prepared)}")
    if prepared.model_id and prepared.model_id.lower() != repo_id.lower():
        raise InputError(f"The run scored {prepared.model_id}, not {repo_id}. A result goes to its own model.")
    return prepared.entry


def propose_submission(prepared: Prepared, repo_id: str) -> str:
    files = {f"submissions/{prepared.name}.json": as_bytes(prepared.submission)}
    return open_pull_request(repo_id, "dataset", files, f"Submit {prepared.name}")


def propose_entry(prepared: Prepared, repo_id: str) -> str:
    files = {prepared.entry_path: require_entry(prepared, repo_id)}
    return open_pull_request(repo_id, "model", files, f"Add the result {prepared.name}")


def _document(run: Run, name: str | None, dataset_id: str | None) -> dict[str, Any]:
    """Field by field, so that nothing that is added to a run later goes out unseen."""
    results = run.results
    model = {
        "name": name or labels.system_name(results),
        "revision": results.model_revision,
        "kind": results.model_kind,
        **_picked(results, "weights_hash", "untrained_head", "training_overlap"),
    }
    dataset = _picked(results, "config", "split", "questions_hash", "rows_hash", "build")
    return {
        "format": KIND,
        "format_version": VERSION,
        **_picked(results, "task", "scorer", "scoring_version", "versions"),
        "model": model,
        "dataset": {"id": dataset_id or labels.dataset_id(results), **dataset},
        "settings": labels.public_settings(results),
        "withheld_settings": labels.withheld_settings(results),
        "threshold": results.threshold,
        # Intervals are the leaderboard's to work out, so that all of its entries have them by one method.
        "metrics": {
            metric: value
            for metric, value in results.metrics.items()
            if isinstance(value, float) and metric not in (*EVIDENCE_METRICS, JUDGED_METRIC)
        },
        "usage": _picked(results.usage or usage_of(run.predictions), *SubmittedUsage.model_fields),
        "predictions": [_picked(with_hashed_answers(each), *SubmittedAnswer.model_fields) for each in run.predictions],
    }


def _picked(stored: BaseModel, *names: str) -> dict[str, Any]:
    return stored.model_dump(include=set(names), exclude_unset=True)


def _file_name(submission: Submission, results: Results) -> str:
    """The same for a run that has gained controls since, whose submission so replaces the earlier one."""
    dataset, settings = submission.dataset, labels.settings_of(results).affecting_scores()
    parts: list[object] = [submission.model.weights_hash, submission.scorer, settings, dataset.rows_hash]
    if not submission.source.is_pinned:  # Only its name and its answers tell it from another.
        parts += [results.model, [each.prediction for each in submission.predictions]]
    key = hash_value(parts)
    words = re.findall(r"[A-Za-z0-9_]+", f"{submission.model.name[:80]} {dataset.config[:40]} {dataset.split[:20]}")
    return "-".join([*words, key[:8]])


def _entry(submission: Submission, results: Results, task: HubTask) -> bytes:
    headline = TASKS[submission.task].headline
    how = labels.how_scored(submission.scorer, submission.source, submission.settings)
    how += labels.named_settings(results.build)
    # The hub has no field for an interval, a metric's name or the settings.
    notes = [
        f"{metric_name(headline)} {' '.join(figure(results.metrics, headline)).strip()} (95% interval over works).",
        f"{results.n} questions; {', '.join(how)}.",
        # A server's name for its model, which a note may quote, can be a path.
        *(note for note in results.notes if not re.search(r"[/\\]", note)),
    ]
    entry = EvalResultEntry(
        dataset_id=task.dataset_id,
        task_id=task.task_id,
        dataset_revision=task.revision,
        value=round(submission.metrics[headline], 6),
        notes=" ".join(notes),
    )
    return yaml.safe_dump(eval_result_entries_to_yaml([entry]), sort_keys=False).encode()


def find_hub_task(results: Results, dataset_id: str | None) -> HubTask:
    """Raises InputError with the reason that there is none. The hub is asked only if the run's build is not here."""
    if results.split != "test":
        raise InputError("An entry is for the test split.")
    if results.closed_book:
        raise InputError("The hub would rank a closed-book score among those of systems that read.")
    if results.settings.get("hide_options"):
        raise InputError("The hub would rank a score with hidden options among those of systems that saw them.")
    folder, task_id = Path(results.data), None
    if labels.dataset_id(results) is None and (folder / MANIFEST_NAME).is_file():
        path = folder / BENCHMARK_NAME
        task_id = _task_id(path if path.is_file() else None, results, str(folder))
    if dataset_id is None:
        raise InputError("An entry names a dataset on the hub. Give --dataset-id OWNER/NAME.")
    return HubTask(dataset_id, task_id, None) if task_id else _looked_up(results, dataset_id)


def _looked_up(results: Results, dataset_id: str) -> HubTask:
    with client(dataset_id) as hub:
        found, path = hub.dataset_info(dataset_id), None
        if any(file.rfilename == BENCHMARK_NAME for file in found.siblings or []):
            path = Path(hub.hf_hub_download(dataset_id, BENCHMARK_NAME, repo_type="dataset", revision=found.sha))
    task_id = _task_id(path, results, dataset_id)
    # The dataset may have changed since the run, and then the commit that it read is unknown.
    rows = open_rows(dataset_id, results.config, results.split)
    task = make_task(rows, None, labels.settings_of(results).task, results.excluded_ids)
    return HubTask(dataset_id, task_id, found.sha if rows_hash(task.examples) == results.rows_hash else None)


def _task_id(path: Path | None, results: Results, dataset: str) -> str:
    try:
        tasks = _Benchmark.model_validate(yaml.safe_load(path.read_bytes())).tasks if path else []
    except (ValueError, yaml.YAMLError) as error:
        fault = first_fault(error) if isinstance(error, ValueError) else f"{first_line(error)}."
        raise InputError(f"The {BENCHMARK_NAME} of {dataset} is damaged: {fault} Build the dataset again.") from error
    for task in tasks:
        if (task.config or task.id, task.split) == (results.config, results.split):
            return task.id
    raise InputError(
        f"An entry names a task in the dataset's {BENCHMARK_NAME}, and {dataset} has none for {results.config}. "
        f"{_WHICH_HAVE_ONE}"
    )
