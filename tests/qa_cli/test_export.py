import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.publishing import exporting
from harness.questions import Example, Question
from harness.tasks.rows import open_rows
from qa_corpus.english.text import clean
from qa_corpus.sources import read_source, swag
from qa_corpus.splits import SPLITS
from scraping.gathering import gather_corpus
from tests.support import snapshot, write, write_sections


def cells_of(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("config", ["summary", "chunked"])
def test_an_export_reads_back_the_same(cli, sample_build, config):
    assert cli("export", "--data", sample_build, "--config", config, "--out", "swag").status == 0
    assert ",".join(cells_of("swag/val.csv")[0]) == "id,question,contexts,ending0,ending1,ending2,ending3,label"
    built = [
        (split, row["context"], row["question"], tuple(row["options"]), row["label"], row["model_written"])
        for split in SPLITS
        for row in open_rows(sample_build, config, split).rows
    ]
    read = [
        (work.split, section.summary, question.text, question.options, question.label, question.model_written)
        for work in gather_corpus("swag").works
        for section in work.sections
        for question in section.questions
    ]
    assert sorted(read) == sorted(built)


texts = st.text("aé1 ,;'\"=+-@", min_size=1, max_size=6).map(clean).filter(bool)


@given(st.lists(st.tuples(texts, texts, st.lists(texts, min_size=2, max_size=12).map(tuple)), min_size=1, max_size=3))
def test_any_text_and_number_of_options_round_trips_and_no_cell_is_a_formula(rows):
    examples = [Example(Question("id", *row), "work", len(row[2]) - 1) for row in rows]
    exporting._write_swag({"test": examples}, Path())
    assert not any(cell.startswith(tuple("=+-@")) for cells in cells_of("test.csv") for cell in cells)
    quizzes = read_source(Path("test.csv")).quizzes
    read = [(*quiz.paragraphs, each.text, each.options, each.label) for quiz in quizzes for each in quiz.questions]
    assert sorted(read) == sorted((*row, len(row[2]) - 1) for row in rows)


def test_an_earlier_export_is_replaced_whole(cli, sample_build):
    cli("export", "--data", sample_build, "--out", "swag")
    cli("build", write_sections(), "--config", "summary")
    assert "test.csv  2 questions" in cli("export", "--out", "swag").out
    assert sorted(snapshot("swag")) == ["export.json", "test.csv"]


@pytest.mark.parametrize(
    ("exported", "name", "cause"),
    [(False, "train.csv", "no export wrote"), (False, "export.json", "no export wrote"), (True, "val.csv", "changed")],
)
def test_a_users_file_is_never_replaced(cli, sample_build, exported, name, cause):
    if exported:
        cli("export", "--data", sample_build, "--out", "swag")
    before = snapshot(write(f"swag/{name}", "mine").parent)
    outcome = cli("export", "--data", sample_build, "--out", "swag")
    assert (outcome.status, snapshot("swag")) == (1, before)
    assert name in outcome.err and cause in outcome.err


def test_a_failed_export_leaves_the_earlier_one(cli, sample_build, monkeypatch):
    def fill_disk(text):
        raise OSError("No space left on device")

    cli("export", "--data", sample_build, "--out", "swag")
    before = snapshot("swag")
    monkeypatch.setattr(swag, "escape_formula", fill_disk)
    assert cli("export", "--data", sample_build, "--config", "chunked", "--out", "swag").status == 1
    assert snapshot("swag") == before


def test_contexts_in_several_splits_get_a_warning(cli):
    cli("build", "--config", "summary", "--split-by", "question")
    assert "more than one split" in cli("export", "--out", "swag").err


@pytest.mark.parametrize(("flags", "message"), [(["--format", "xml"], "Choose from: swag"), ([], "no dataset folder")])
def test_a_slip_is_refused_before_anything_is_written(cli, flags, message):
    assert message in cli("export", "--out", "swag", *flags).err
    assert not Path("swag").exists()


def test_a_book_is_not_repeated_for_each_question(cli):
    row = {"work_id": "lamp", "text": "A novel.", "questions": [{"id": "1", "question": "Who?"}]}
    write("books/test.jsonl", json.dumps(row))
    assert "would repeat a whole book" in cli("export", "--data", "books", "--out", "swag").err


def test_help_imports_nothing_slow():
    code = "import sys, qa_cli.export; print(*{'datasets', 'pyarrow', 'torch', 'harness'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
