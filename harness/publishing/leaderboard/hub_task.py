"""The task in a dataset's eval.yaml that a run answers. The hub takes a result for no other."""

from pathlib import Path
from typing import NamedTuple

import yaml
from pydantic import BaseModel

from harness.publishing.hub_client import client
from harness.publishing.report import public
from harness.runs.results import Results, first_fault
from harness.tasks import make_task
from harness.tasks.rows import open_rows, rows_hash
from qa_corpus.building.manifest import MANIFEST_NAME
from qa_corpus.building.task_files import BENCHMARK_NAME
from qa_corpus.support.errors import InputError, first_line

_WHICH_HAVE_ONE = (
    "A build has a task for each configuration whose rows are one multiple-choice question, such as chunked."
)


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


def find_hub_task(results: Results, dataset_id: str | None) -> HubTask:
    """Raises InputError with the reason that there is none. The hub is asked only if the run's build is not here."""
    if results.split != "test":
        raise InputError("An entry is for the test split.")
    if results.closed_book:
        raise InputError("The hub would rank a closed-book score among those of systems that read.")
    folder, task_id = Path(results.data), None
    if public.dataset_id(results) is None and (folder / MANIFEST_NAME).is_file():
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
    task = make_task(open_rows(dataset_id, results.config, results.split), None, public.settings_of(results))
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
