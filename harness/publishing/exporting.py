"""Writing a dataset in another tool's format, one file for each split."""

import csv
import json
import logging
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from harness.questions import Example
from harness.tasks.rows import Rows, entailment_examples, keyed_examples, open_rows, split_names
from qa_corpus.records import ENTAILMENT_LABELS
from qa_corpus.sources import swag
from qa_corpus.sources.source_file import EXPORT_NOTE, ExportNote, read_export_note, write_export_note
from qa_corpus.support.errors import InputError, require_known
from qa_corpus.support.storage import hash_file

logger = logging.getLogger(__name__)

Splits = dict[str, list[Example]]


@dataclass(frozen=True)
class Exported:
    config: str
    noun: str
    rows: dict[str, int]


def export_dataset(
    data: str | Path, out: Path, *, config: str | None = None, file_format: str | None = None
) -> Exported:
    if file_format is not None:
        require_known("format", file_format, _WRITERS)
    _earlier_files(out)  # A slip is refused before the dataset is opened.
    config, file_format, splits = _open_splits(data, config, file_format)
    _warn_of_shared_contexts(splits)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".exporting-", dir=out) as staging:
        rows = _WRITERS[file_format](splits, Path(staging))
        _publish(Path(staging), _note(config, splits, Path(staging), file_format), out)
    return Exported(config, "question" if file_format == "swag" else "pair", rows)


def _open_splits(data: str | Path, config: str | None, asked: str | None) -> tuple[str, str, Splits]:
    opened = {split: open_rows(data, config, split) for split in split_names(data, config)}
    first = next(iter(opened.values()))
    _refuse_whole_books(first)
    has_pairs = "hypothesis" in next(iter(first.rows), {})
    fitting, read = ("superglue", entailment_examples) if has_pairs else ("swag", keyed_examples)
    if asked not in (None, fitting):
        remedy = f"Give --format {fitting}, or --config {'chunked' if has_pairs else 'rte'}."
        raise InputError(f"The rows of {first.config!r} do not fit the {asked} format. {remedy}")
    return first.config, fitting, {split: read(rows) for split, rows in opened.items()}


def _refuse_whole_books(rows: Rows) -> None:
    if "questions" in next(iter(rows.rows), {}):
        raise InputError(
            f"An export of {rows.config!r} would repeat a whole book for each question. "
            "Give --config gutenberg_passages or gutenberg_chapters."
        )


def _warn_of_shared_contexts(splits: Splits) -> None:
    seen = Counter(context for examples in splits.values() for context in {each.question.context for each in examples})
    if shared := sum(times > 1 for times in seen.values()):
        logger.warning(
            "Contexts in more than one split: %d. A build from this export keeps each in its last split only.", shared
        )


def _write_swag(splits: Splits, folder: Path) -> dict[str, int]:
    width = max(len(example.question.options) for examples in splits.values() for example in examples)
    files = _files(splits, "csv")
    for name, examples in files.items():
        with (folder / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([swag.header(width), *(_swag_row(example, width) for example in examples)])
    return {name: len(examples) for name, examples in files.items()}


def _swag_row(example: Example, width: int) -> list[str]:
    question = example.question
    endings = [*question.options, *[""] * (width - len(question.options))]
    return [*map(swag.escape_formula, [question.id, question.text, question.context, *endings]), str(example.label)]


def _write_superglue(splits: Splits, folder: Path) -> dict[str, int]:
    files, numbers = _files(splits, "jsonl"), count()
    for name, examples in files.items():
        rows = (
            {"premise": each.question.context, "hypothesis": each.question.options[0]}
            | {"label": ENTAILMENT_LABELS[each.label], "idx": next(numbers)}
            for each in examples
        )
        (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return {name: len(examples) for name, examples in files.items()}


def _files(splits: Splits, suffix: str) -> Splits:
    # The thesis's scripts and SuperGLUE both say "val".
    return {f"{'val' if split == 'validation' else split}.{suffix}": examples for split, examples in splits.items()}


_WRITERS: dict[str, Callable[[Splits, Path], dict[str, int]]] = {"swag": _write_swag, "superglue": _write_superglue}


def _note(config: str, splits: Splits, staging: Path, file_format: str) -> ExportNote:
    numbered = enumerate(chain.from_iterable(splits.values()))
    flagged = [each.question.id if file_format == "swag" else str(idx) for idx, each in numbered if each.model_written]
    hashes = {path.name: hash_file(path) for path in sorted(staging.iterdir())}
    return ExportNote(config=config, sha256=hashes, model_written_ids=flagged)


def _publish(staging: Path, note: ExportNote, out: Path) -> None:
    """In this order, a kill leaves no splits of two exports side by side, and no file that the note does not list."""
    for path in _earlier_files(out):
        path.unlink()
    write_export_note(out, note)
    for name in note.sha256:
        (staging / name).rename(out / name)


def _earlier_files(out: Path) -> list[Path]:
    """What an export may replace. Anything else in the folder stops it."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    note = read_export_note(out)
    paths = [path for path in sorted(out.glob("[!.]*")) if not (note and path.name == EXPORT_NOTE)]
    for path in paths:
        if not (note and path.name in note.sha256 and path.is_file() and hash_file(path) == note.sha256[path.name]):
            cause = "has changed since its export" if note and path.name in note.sha256 else "no export wrote"
            raise InputError(f"{out} holds {path.name}, which {cause}. Move it away, or choose another --out.")
    return paths
