"""`training.json`: how a model was trained, and on what. It guards the output folder, and reveals overlap later."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from harness.questions import Example, Question
from qa_corpus.checkpoints import Adapter, Checkpoint
from qa_corpus.english.text import comparable
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import hash_value, read_versioned_json, write_json

logger = logging.getLogger(__name__)

Record = dict[str, Any]

RECORD_NAME = "training.json"
_KIND = "sparknotes-qa training"
_VERSION = 1


def read_record(path: Path) -> Record | None:
    return read_versioned_json(path, _KIND, _VERSION)


def write_record(folder: Path, record: Record) -> Record:
    stored = {"format": _KIND, "format_version": _VERSION, **record}
    write_json(folder / RECORD_NAME, stored)
    return stored


def record_in(folder: Path, key: str) -> Record | None:
    """This run's own record, finished or not. A folder that holds anything else is refused."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    # Listed first: another process of this run may be writing the record just now.
    filled = any(folder.glob("[!.]*"))
    record = read_record(folder / RECORD_NAME)
    if record is None and filled:
        raise InputError(f"{folder} is in use: it holds files that train did not write. Choose another --out.")
    if record is not None and record.get("run_key") != key:
        raise InputError(
            f"{folder} is in use: it holds a run with another model, data or settings, which is left as it is. "
            f"Choose another --out, or repeat the settings in its {RECORD_NAME} to resume it."
        )
    return record


def record_of(checkpoint: Checkpoint) -> Record | None:
    """An adapter that was trained elsewhere has that of its base model."""
    path = checkpoint.file(RECORD_NAME)
    record = read_record(path) if path else None
    if not isinstance(checkpoint, Adapter):
        return record
    base = checkpoint.base
    if record and not base.commit and record.get("base_folder_hash") not in (None, base.weights_hash):
        logger.warning("The files in %s have changed since %s was trained on them.", base.name, checkpoint.name)
    return record or record_of(base)


def seen_in_training(examples: Iterable[Example], earlier: Record | None) -> dict[str, list[str]]:
    """With what earlier stages saw. No text is stored, so a model can be shared."""
    seen = (earlier or {}).get("seen", {})
    works, questions = set(seen.get("works", [])), set(seen.get("questions", []))
    for example in examples:
        works.add(example.work_id)
        questions.add(_text_hash(example.question))
    return {"works": sorted(works), "questions": sorted(questions)}


def training_overlap(record: Record | None, examples: Sequence[Example]) -> dict[str, int] | None:
    """How many of these works and questions the model was trained on. None where it has no record."""
    if record is None:
        return None
    seen = seen_in_training([], record)
    questions = set(seen["questions"])
    return {
        "works": len({example.work_id for example in examples}.intersection(seen["works"])),
        "questions": sum(_text_hash(example.question) in questions for example in examples),
    }


def _text_hash(question: Question) -> str:
    # Not the id, which differs for a copy of the question under another title, or under none.
    # With no options, "Where is Mary?" is the same question only on the same text.
    return hash_value([comparable(question.text), sorted(map(comparable, question.options or [question.context]))])[:16]
