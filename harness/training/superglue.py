"""SuperGLUE's JSONL files as training data, with a head for each task, as in Mann (2020)."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from harness.questions import Example, Question
from harness.tasks.rows import sample_over_works
from harness.training.items import Item, TrainingData
from qa_corpus.records import ENTAILMENT_LABELS
from qa_corpus.sources.files import parse_json, read_text
from qa_corpus.support.errors import InputError, first_line
from qa_corpus.support.storage import hash_value

logger = logging.getLogger(__name__)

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


class _Task(NamedTuple):
    read: Callable[[_Row], _Readings]
    labels: tuple[object, ...]
    chooses: bool = False


# RTE comes first, and its outputs keep their plain names, so that the next stage and the nli scorer find them.
_TASKS = {
    "RTE": _Task(_entailment, ENTAILMENT_LABELS),
    "BoolQ": _Task(_boolq, (False, True)),
    "CB": _Task(_entailment, ("entailment", "contradiction", "neutral")),
    "COPA": _Task(_copa, (0, 1), chooses=True),
    "MultiRC": _Task(_multirc, (0, 1)),
    "WiC": _Task(_wic, (False, True)),
    "WSC": _Task(_wsc, (False, True)),
}


def task_folders(folder: Path) -> dict[str, Path]:
    """The folder itself if it is a task's, or those inside it."""
    found = {each.name.lower(): each for each in [folder.resolve(), *folder.glob("*")] if any(each.glob("*.jsonl"))}
    return {name: found[name.lower()] for name in _TASKS if name.lower() in found}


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
            examples = _examples(folder / file, name) if (folder / file).is_file() else []
            most = limit or (_MOST_OF_A_TASK[file] if len(usable) > 1 else None)
            sample = sample_over_works(examples, most, seed=0)
            if len(sample) < len(examples) and not limit:
                message = "%s: using %d of %d examples, so that the other tasks count too. --limit sets the number."
                logger.warning(message, folder / file, len(sample), len(examples))
            items += [Item(example, outputs, name) for example in sample]
    return TrainingData("+".join(usable), tuple(labels), splits["train.jsonl"], splits["val.jsonl"], titles={})


def _output_names(name: str) -> list[str]:
    if _TASKS[name].chooses:
        return [name]
    return [str(label) if name == "RTE" else f"{name}: {label}" for label in _TASKS[name].labels]


def _examples(path: Path, name: str) -> list[Example]:
    examples = {}
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        rows = [parse_json(line, path, number)] if line.strip() else []
        try:
            for context, texts, label in (reading for row in rows for reading in _TASKS[name].read(row)):
                question = Question(hash_value([name, context, texts])[:16], context.strip(), "", _stripped(texts))
                examples[question.id] = Example(question, hash_value(context)[:16], _TASKS[name].labels.index(label))
        except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
            raise InputError(
                f"{path}, line {number}: not a labelled row of {name} ({type(error).__name__}: {first_line(error)}). "
                "Use the file as SuperGLUE publishes it."
            ) from error
    return list(examples.values())


def _stripped(texts: list[str]) -> tuple[str, ...]:
    return tuple(text.strip() for text in texts)
