"""The fingerprints that ship with each benchmark. To stay small, they hold one entry for all the rows of a work."""

from collections import defaultdict
from pathlib import Path

import qa_corpus
from harness.publishing.hub.fingerprints import FINGERPRINTS_NAME, Fingerprints, Row, fingerprints_of
from qa_corpus.support.storage import hash_value

SHIPPED = {name: Path(qa_corpus.__file__).with_name(name) / FINGERPRINTS_NAME for name in ["novels", "classics"]}

_KIND = "sparknotes-qa fingerprints by work"
_HASH_LENGTH = 12


def shipped_fingerprints(benchmark: str) -> Fingerprints:
    return Fingerprints.model_validate_json(SHIPPED[benchmark].read_bytes())


def fingerprints_by_work(folder: Path) -> Fingerprints:
    by_row = fingerprints_of(folder)
    configs = {
        name: {split: _by_work(rows) for split, rows in splits.items()} for name, splits in by_row.configs.items()
    }
    return by_row.model_copy(update={"format": _KIND, "configs": configs})


def _by_work(rows: list[Row]) -> list[Row]:
    rows_of: dict[str, list[Row]] = defaultdict(list)
    for row in sorted(rows):
        rows_of[row.work_id].append(row)
    return [
        Row(work_id, work_id, *(_hash(rows_of[work_id], part) for part in ["question", "context", "answer"]))
        for work_id in sorted(rows_of)
    ]


def _hash(rows: list[Row], part: str) -> str:
    return hash_value([[row.id, getattr(row, part)] for row in rows])[:_HASH_LENGTH]
