"""A source's own columns, and a build that is spread over cores."""

import os
import subprocess
import sys

import datasets
import pyarrow as pa
import pytest

from qa_corpus.building.builder import SourceColumns
from qa_corpus.building.configuration import EXTRA, TEXT
from qa_corpus.records import Place, Question
from tests.support import snapshot

EXTRAS = [{"level": 1, "id": "x", "mixed": 1, "answers": ["a"]}, {"level": None, "mixed": {"a": "é"}}]
KEPT = [
    {"id": "ours", "level": 1, "source_id": "x", "mixed": "1", "source_answers": ["a"]},
    {"id": "ours", "level": None, "source_id": None, "mixed": '{"a": "é"}', "source_answers": None},
]

# In a process of its own, because the tests' process has imported torch.
BUILD = """
import os, sys
from qa_cli import main
from qa_corpus.building import builder

os.sched_getaffinity = lambda _: range(int(sys.argv[1]))
os.register_at_fork(after_in_child=lambda: print("forked", flush=True))
builder._QUESTIONS_WORTH_SPREADING = 1
main(["build", "--out", sys.argv[1]])
"""
KILLED = """
import os, signal, time
from qa_corpus.building.builder import _on_every_core

os.sched_getaffinity = lambda _: range(2)
for _ in _on_every_core(time.sleep, [0, 600, 600]):
    os.kill(os.getpid(), signal.SIGKILL)
"""

pytestmark = pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="builds use several cores on Linux only")


def built(ours, rows):
    columns = SourceColumns([Question("", (), 0, Place("", ""), extra=extra) for extra in EXTRAS], ours)
    schema = datasets.Features(columns.added_to(ours)).arrow_schema
    return pa.Table.from_pylist(list(map(columns.placed, rows)), schema).to_pylist()


def test_they_keep_their_names_and_types_but_never_replace_ours():
    rows = [{"id": "ours", EXTRA: extra} for extra in EXTRAS]
    assert built({"id": TEXT}, rows) == KEPT
    assert built({"questions": datasets.List({"id": TEXT})}, [{"questions": rows}]) == [{"questions": KEPT}]


def test_a_build_has_the_same_bytes_on_any_number_of_cores():
    one, three = (subprocess.run([sys.executable, "-c", BUILD, n], capture_output=True, check=True) for n in "13")
    assert b"forked" in three.stdout and b"forked" not in one.stdout
    assert snapshot("1") == snapshot("3")


def test_workers_end_with_a_killed_build():
    # The output ends only when every process that holds it has.
    assert subprocess.run([sys.executable, "-c", KILLED], capture_output=True, timeout=120).returncode == -9
