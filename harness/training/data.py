"""What a model is trained on: a dataset's choices, entailment rows or open questions, or SuperGLUE's tasks.

All of them become `Item`s. SuperGLUE's JSONL files get a head for each task, as in Mann (2020).
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from harness.questions import Example, Question
from harness.tasks import TextTask, task_class
from harness.tasks.rows import (
    Rows,
    entailment_examples,
    keyed_examples,
    open_examples,
    open_rows,
    sample_over_works,
    split_names,
)
from qa_corpus.records import ENTAILMENT_LABELS
from qa_corpus.sources.files import parse_json, read_text
from qa_corpus.support.errors import InputError, first_line
from qa_corpus.support.storage import hash_value

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Item:
    """The model reads each option with the context, and gives it a logit in each of `outputs`.

    The label picks among those logits: several options and one output make a choice, and the reverse a classifier.
    """

    example: Example
    outputs: tuple[int, ...] = (0,)
    task: str = ""


@dataclass(frozen=True)
class TrainingData:
    config: str
    labels: tuple[str, ...]
    """The names of a classifier's outputs. Empty for multiple choice."""
    train: list[Item]
    validation: list[Item]
    titles: dict[str, str]

    @property
    def is_open(self) -> bool:
        return any(item.example.answers is not None for item in self.train[:1])


def guessing_loss(items: Sequence[Item]) -> float:
    """The loss of a model that does not read: ln 4 for four options, and the labels' entropy for a classifier."""
    labels = _labels_by_head(items)

    def loss(item: Item) -> float:
        if len(item.outputs) == 1:
            return np.log(len(item.example.question.options))
        return np.log(labels[item.outputs].total() / labels[item.outputs][item.example.label])

    return fmean(map(loss, items))


def guessing_accuracy(items: Sequence[Item]) -> float:
    """The accuracy of always giving each head's commonest label."""
    return sum(max(counts.values()) for counts in _labels_by_head(items).values()) / len(items)


def _labels_by_head(items: Sequence[Item]) -> dict[tuple[int, ...], Counter[int]]:
    labels: dict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
    for item in items:
        labels[item.outputs][item.example.label] += 1
    return labels


def open_training_data(data: str | Path, config: str | None, limit: int | None) -> TrainingData:
    if folders := task_folders(Path(data).expanduser()):
        if config:
            raise InputError(f"{data} holds SuperGLUE's files, which have no configurations. Leave out --config.")
        return read_superglue(folders, limit)
    splits = require_training_split(data, config)
    rows = open_rows(data, config, "train")
    entailment = "hypothesis" in next(iter(rows.rows), {})
    validation = _items(open_rows(data, config, "validation"), entailment, limit) if "validation" in splits else []
    if not validation:
        logger.warning("%s has no validation split, so the last checkpoint is kept, not the best.", data)
    labels = ENTAILMENT_LABELS if entailment else ()
    return TrainingData(rows.config, labels, _items(rows, entailment, limit), validation, titles_of(rows))


def require_training_split(data: str | Path, config: str | None) -> Collection[str]:
    """The names of the dataset's splits."""
    splits = split_names(data, config)
    if "train" not in splits:
        raise InputError(
            f"{data} has no training split, only {', '.join(splits)}. "
            "Build it from more works, or name a work's split as train in the source."
        )
    return splits


def titles_of(rows: Rows) -> dict[str, str]:
    return {str(row.get("work_id")): str(row.get("title") or "") for row in rows.rows}


def _asked(rows: Rows) -> list[Example]:
    return open_examples(rows) if task_class(rows) is TextTask else keyed_examples(rows)


def _items(rows: Rows, entailment: bool, limit: int | None) -> list[Item]:
    examples = entailment_examples(rows) if entailment else _asked(rows)
    return [Item(example, (0, 1) if entailment else (0,)) for example in sample_over_works(examples, limit, seed=0)]


# For training, about RTE's size. Uncapped, MultiRC's 27,000 answers would fill nine tenths of every batch.
_MOST_OF_A_TASK = {"train.jsonl": 2500, "val.jsonl": 1000}

_Row = dict[str, Any]
# A context, the texts that are each paired with it, and the label as the file has it.
_Readings = Iterator[tuple[str, list[str], object]]


def _entailment(row: _Row) -> _Readings:
    yield row["premise"], [row["hypothesis"]], row["label"]


def _boolq(row: _Row) -> _Readings:
    yield row["passage"], [row["question"]], row["label"]


def _copa(row: _Row) -> _Readings:
    link = {"cause": "Because:", "effect": "So:"}[row["question"]]
    yield row["premise"], [f"{link} {row[name]}" for name in ["choice1", "choice2"]], row["label"]


def _multirc(row: _Row) -> _Readings:
    for question in row["passage"]["questions"]:
        for answer in question["answers"]:
            yield row["passage"]["text"], [f"{question['question']} {answer['text']}"], answer["label"]


def _wic(row: _Row) -> _Readings:
    yield f"{row['word']}: {row['sentence1']}", [row["sentence2"]], row["label"]


def _wsc(row: _Row) -> _Readings:
    words, target = row["text"].split(), row["target"]
    words[target["span2_index"]] = f"*{words[target['span2_index']]}*"
    yield " ".join(words), [f"*{target['span2_text']}* is {target['span1_text']}"], row["label"]


class _SuperGlueTask(NamedTuple):
    read: Callable[[_Row], _Readings]
    labels: tuple[object, ...]
    chooses: bool = False


# RTE comes first, and its outputs keep their plain names, so that the next stage and the nli scorer find them.
_SUPERGLUE_TASKS = {
    "RTE": _SuperGlueTask(_entailment, ENTAILMENT_LABELS),
    "BoolQ": _SuperGlueTask(_boolq, (False, True)),
    "CB": _SuperGlueTask(_entailment, ("entailment", "contradiction", "neutral")),
    "COPA": _SuperGlueTask(_copa, (0, 1), chooses=True),
    "MultiRC": _SuperGlueTask(_multirc, (0, 1)),
    "WiC": _SuperGlueTask(_wic, (False, True)),
    "WSC": _SuperGlueTask(_wsc, (False, True)),
}


def task_folders(folder: Path) -> dict[str, Path]:
    """The folder itself if it is a task's, or those inside it."""
    found = {each.name.lower(): each for each in [folder.resolve(), *folder.glob("*")] if any(each.glob("*.jsonl"))}
    return {name: found[name.lower()] for name in _SUPERGLUE_TASKS if name.lower() in found}


def read_superglue(folders: dict[str, Path], limit: int | None) -> TrainingData:
    """`limit` holds for each task. Several tasks have one by default, so that the largest does not drown the rest."""
    usable = {name: folder for name, folder in folders.items() if (folder / "train.jsonl").is_file()}
    if not usable:
        raise InputError(f"{next(iter(folders.values()))} has no training split. Add the task's train.jsonl.")
    for name in sorted(folders.keys() - usable.keys()):
        logger.warning("%s has no train.jsonl, so it gets no head.", folders[name])
    labels: list[str] = []
    splits: dict[str, list[Item]] = {"train.jsonl": [], "val.jsonl": []}
    for name, folder in usable.items():
        outputs = tuple(range(len(labels), len(labels) + len(_output_names(name))))
        labels += _output_names(name)
        for file, items in splits.items():
            examples = _superglue_examples(folder / file, name) if (folder / file).is_file() else []
            most = limit or (_MOST_OF_A_TASK[file] if len(usable) > 1 else None)
            sample = sample_over_works(examples, most, seed=0)
            if len(sample) < len(examples) and not limit:
                message = "%s: using %d of %d examples, so that the other tasks count too. --limit sets the number."
                logger.warning(message, folder / file, len(sample), len(examples))
            items += [Item(example, outputs, name) for example in sample]
    return TrainingData("+".join(usable), tuple(labels), splits["train.jsonl"], splits["val.jsonl"], titles={})


def _output_names(name: str) -> list[str]:
    if _SUPERGLUE_TASKS[name].chooses:
        return [name]
    return [str(label) if name == "RTE" else f"{name}: {label}" for label in _SUPERGLUE_TASKS[name].labels]


def _superglue_examples(path: Path, name: str) -> list[Example]:
    examples = {}
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        rows = [parse_json(line, path, number)] if line.strip() else []
        try:
            for context, texts, label in (reading for row in rows for reading in _SUPERGLUE_TASKS[name].read(row)):
                question = Question(hash_value([name, context, texts])[:16], context.strip(), "", _stripped(texts))
                examples[question.id] = Example(
                    question, hash_value(context)[:16], _SUPERGLUE_TASKS[name].labels.index(label)
                )
        except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
            raise InputError(
                f"{path}, line {number}: not a labelled row of {name} ({type(error).__name__}: {first_line(error)}). "
                "Use the file as SuperGLUE publishes it."
            ) from error
    return list(examples.values())


def _stripped(texts: list[str]) -> tuple[str, ...]:
    return tuple(text.strip() for text in texts)
