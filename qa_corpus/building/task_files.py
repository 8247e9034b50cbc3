"""The task files with which lm-evaluation-harness and inspect_ai score a build. They name no path, so it can move."""

from pathlib import Path
from string import ascii_uppercase
from typing import Any

import pyarrow.compute as pc
import pyarrow.parquet as pq
import yaml

from qa_corpus.building.manifest import Manifest
from qa_corpus.support.storage import write_atomically

TASKS_FOLDER = "tasks"
BENCHMARK_NAME = "eval.yaml"

_SCRIPTS = ["inspect_task.py", "lm_eval_rows.py"]
# Raise it when a prompt or the choice of questions changes.
_VERSION = 2
_QUESTION = {"context", "question", "options", "label"}
_PAIR = {"premise", "hypothesis", "label"}
# The `likelihood` scorer's wording, in Jinja.
_QUESTION_MESSAGE = r"{{ (context ~ '\n\nQuestion: ' ~ question).lstrip() }}"
_PAIR_MESSAGE = r"""{{ (premise ~ '\n\nQuestion: Is this true, going by the text? "' ~ hypothesis ~ '"').lstrip() }}"""


def write_task_files(folder: Path, manifest: Manifest) -> None:
    tasks = folder / TASKS_FOLDER
    tasks.mkdir()
    for name in _SCRIPTS:
        write_atomically(tasks / name, (Path(__file__).with_name("tasks") / name).read_text(encoding="utf-8"))
    lettered = []
    for config, splits in manifest["configs"].items():
        # Splits are in order, so this is `test` where there is one.
        split = list(splits)[-1]
        shards = [folder / file["path"] for file in splits[split]["files"]]
        schema = pq.read_schema(shards[0])
        columns = set(schema.names)
        has_books = "questions" in columns and "label" in schema.field("questions").type.value_type.names
        if (has_books or columns >= _QUESTION) and any(_withholds_keys(shard, has_books) for shard in shards):
            continue  # These tools would take a label of -1 for the last option.
        if has_books or columns >= _QUESTION or columns >= _PAIR:
            # A solved example would bring a whole book of its own.
            has_examples = "train" in splits and split != "train" and not has_books
            for task in _lm_eval_tasks(config, split, has_examples, columns >= _PAIR):
                # safe_dump cannot write the tag that lm-evaluation-harness wants.
                write_atomically(
                    tasks / f"{task['task']}.yaml", _yaml(task) + "custom_dataset: !function lm_eval_rows.load\n"
                )
        if columns >= _QUESTION and all(map(_letters_suffice, shards)):
            lettered.append(_benchmark_task(config, split))
    if lettered:
        write_atomically(folder / BENCHMARK_NAME, _yaml(_benchmark(lettered)))


def _lm_eval_tasks(config: str, split: str, has_examples: bool, pairs: bool) -> list[dict[str, Any]]:
    message = _PAIR_MESSAGE if pairs else _QUESTION_MESSAGE
    metrics = ["acc"] if pairs else ["acc", "acc_norm"]
    shared = {
        "output_type": "multiple_choice",
        "test_split": "scored",
        **({"fewshot_split": "train"} if has_examples else {}),
        "doc_to_choice": ["Yes", "No"] if pairs else "options",
        "doc_to_target": "label",
        "metric_list": [{"metric": name, "aggregation": "mean", "higher_is_better": True} for name in metrics],
        "metadata": {"version": _VERSION, "configuration": config, "split": split},
    }
    return [
        {"task": f"sparknotes_qa_{config}", "doc_to_text": f"{message}\nAnswer:", **shared},
        # For --apply_chat_template, where the cue opens the model's turn.
        {"task": f"sparknotes_qa_{config}_chat", "doc_to_text": message, "gen_prefix": "Answer:", **shared},
    ]


def _withholds_keys(shard: Path, is_nested: bool) -> bool:
    labels = pq.read_table(shard, columns=["questions" if is_nested else "label"])[0]
    return pc.min(pc.struct_field(pc.list_flatten(labels), "label") if is_nested else labels).as_py() < 0


def _letters_suffice(shard: Path) -> bool:
    options = pq.read_table(shard, columns=["options"])[0]
    return pc.max(pc.list_value_length(options)).as_py() <= len(ascii_uppercase)


def _benchmark(tasks: list[dict[str, Any]]) -> dict[str, Any]:
    """What the hub reads to list a dataset as a benchmark, and `inspect eval hf/OWNER/NAME/CONFIG` runs."""
    return {
        "name": "SparkNotes QA",
        "description": "Multiple-choice quiz questions about works of literature, each with a context.",
        "evaluation_framework": "inspect-ai",
        "tasks": tasks,
    }


def _benchmark_task(config: str, split: str) -> dict[str, Any]:
    return {
        "id": config,
        "config": config,
        "split": split,
        "field_spec": {"input": "question", "target": "label", "choices": "options", "metadata": ["context"]},
        "solvers": [
            {"name": "prompt_template", "args": {"template": "{context}\n\nQuestion: {prompt}"}},
            {"name": "multiple_choice"},
        ],
        "scorers": [{"name": "choice"}],
    }


def _yaml(document: dict[str, Any]) -> str:
    return yaml.safe_dump(document, sort_keys=False, width=200)
