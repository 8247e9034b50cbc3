"""A researcher's own system: a function, a loaded model, or a file of predictions."""

import copy
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from harness.evaluation.systems import System, checkpoint_system
from harness.models.in_memory import InMemory, is_network
from harness.runs.results import UNKNOWN_WEIGHTS
from harness.scorers.function import FunctionScorer
from harness.scorers.predictions_file import PredictionsScorer
from harness.settings import Settings
from harness.tasks import whole_task
from harness.tasks.protocol import Task
from harness.tasks.rows import Rows
from qa_corpus.sources.files import read_bytes
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import hash_bytes
from qa_corpus.support.user_code import instance_of, is_reference, load_reference, name_of

_PREDICTIONS = "predictions:"


def resolved(model: Any, tokenizer: Any, settings: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """A loaded model becomes a checkpoint, and the settings take its device and number type."""
    if isinstance(model, tuple) and len(model) == 2:
        model, tokenizer = model
    if is_network(model) != (tokenizer is not None):
        raise InputError("A loaded transformers model and its tokenizer go together: give model, tokenizer=tokenizer.")
    if tokenizer is None:
        return model, settings
    own = {"dtype": str(model.dtype).removeprefix("torch."), "device": str(model.device)}
    if differing := [name for name in own if settings.get(name, "auto") not in ("auto", own[name])]:
        raise InputError(f"A loaded model is scored as it is. Leave out {differing[0]}, or change it with model.to().")
    name = f"{Path(model.config.name_or_path).name or type(model).__name__} (loaded)"
    # Hooks and patched layers leave no trace in the weights, so it is never taken to be the same as before.
    return InMemory(name, None, UNKNOWN_WEIGHTS, network=model, tokenizer=copy.deepcopy(tokenizer)), settings | own


def is_users_code(model: Any) -> bool:
    return not isinstance(model, str | Path) or is_reference(model)


def is_own(model: Any) -> bool:
    return is_users_code(model) or str(model).startswith(_PREDICTIONS)


def own_function(model: Any) -> Callable[..., Any]:
    function = load_reference(model) if is_reference(model) else instance_of(model)
    if not callable(function):
        raise InputError(
            f"Cannot score {name_of(model)}, for it cannot be called. MODEL is a name, a function of one question, "
            "or a loaded transformers model with its tokenizer."
        )
    return function


def own_system(
    model: Any,
    scorer: str | None,
    settings: Settings,
    task: Task,
    rows: Rows,
    find_function: Callable[[], Callable[..., Any]],
) -> System:
    if settings.endpoint.endpoint:
        raise InputError(
            "--endpoint and --request are for a model that a server has, not for your own. Leave them out."
        )
    if settings.reader.reader:
        raise InputError("--reader is for reader:novel. Leave it out.")
    if isinstance(model, InMemory):
        return checkpoint_system(model, scorer, settings, task.in_words)
    if scorer or settings.context.overflow == "windows":
        raise InputError("A function or a file gives its own answers. Leave out --scorer and --overflow windows.")
    if isinstance(model, str) and model.startswith(_PREDICTIONS):
        return _predictions_system(Path(model.removeprefix(_PREDICTIONS)).expanduser(), settings, task, rows)
    load = partial(FunctionScorer, find_function(), settings.function, settings.context.max_length, task.in_words)
    return System(name_of(model), "function", None, UNKNOWN_WEIGHTS, load, kind="function")


def _predictions_system(path: Path, settings: Settings, task: Task, rows: Rows) -> System:
    if settings.context.around_section:
        raise InputError("A file's answers were made elsewhere, so it reads no chapters. Leave out --overflow.")
    whole = task if len(task.examples) == task.n_in_split else whole_task(rows, settings.task)
    asked, in_split = [each.question for each in task.examples], {each.question.id for each in whole.examples}
    scorer = PredictionsScorer(path, asked, in_split, settings.task.control_names)
    return System(
        f"{_PREDICTIONS}{path.name}",
        "predictions",
        None,
        hash_bytes(read_bytes(path)),
        lambda: scorer,
        kind="predictions",
    )
