import datasets
import pyarrow as pa

from qa_corpus.building.builder import SourceColumns
from qa_corpus.building.configuration import EXTRA, TEXT
from qa_corpus.records import Place, Question

EXTRAS = [{"level": 1, "id": "x", "mixed": 1, "answers": ["a"]}, {"level": None, "mixed": {"a": "é"}}]
KEPT = [
    {"id": "ours", "level": 1, "source_id": "x", "mixed": "1", "source_answers": ["a"]},
    {"id": "ours", "level": None, "source_id": None, "mixed": '{"a": "é"}', "source_answers": None},
]


def built(ours, rows):
    columns = SourceColumns([Question("", (), 0, Place("", ""), extra=extra) for extra in EXTRAS], ours)
    schema = datasets.Features(columns.added_to(ours)).arrow_schema
    return pa.Table.from_pylist(list(map(columns.placed, rows)), schema).to_pylist()


def test_they_keep_their_names_and_types_but_never_replace_ours():
    rows = [{"id": "ours", EXTRA: extra} for extra in EXTRAS]
    assert built({"id": TEXT}, rows) == KEPT
    assert built({"questions": datasets.List({"id": TEXT})}, [{"questions": rows}]) == [{"questions": KEPT}]
