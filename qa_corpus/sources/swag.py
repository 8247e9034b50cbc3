"""The thesis's SWAG-style CSV: id, question, contexts, ending0..., label."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from qa_corpus.english.text import clean, split_paragraphs
from qa_corpus.records import Question
from qa_corpus.sources import passages
from qa_corpus.sources.fields import split_name
from qa_corpus.sources.question_table import row_labels, row_options
from qa_corpus.sources.source_file import DELIMITED, SourceFile, read_export_note
from qa_corpus.sources.table_rows import QUESTION_TABLE, Row, delimited_rows, header_columns
from qa_corpus.support.errors import InputError

_UNMARKED = re.compile(r"\s*1000(?:\.0*)?\s*")
# Text that only looks guarded is guarded again, so that reading undoes exactly what writing did.
_FORMULA = re.compile(r"'*\s*[-=+@]")
_LAYOUT = replace(QUESTION_TABLE, synonyms=QUESTION_TABLE.synonyms | {"id": [], "contexts": []})


def header(options: int) -> list[str]:
    return ["id", "question", "contexts", *(f"ending{index}" for index in range(options)), "label"]


def escape_formula(text: str) -> str:
    """A spreadsheet takes a cell that starts with an apostrophe for text."""
    return "'" + text if _FORMULA.match(text) else text


def unescape_formula(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


class Swag(passages.Reader):
    def recognises(self, file: SourceFile) -> bool:
        """With a title or a summary, it is an ordinary question table."""
        columns = header_columns(file.text, _LAYOUT) if file.suffix in DELIMITED else set()
        return "contexts" in columns and not columns & {"title", "summary"}

    def read(self, file: SourceFile) -> Iterator[passages.Passage]:
        rows = [_as_written(row) for row in delimited_rows(file.text, file.path, _LAYOUT)]
        questions_on: dict[tuple[str, str | None], list[Question]] = defaultdict(list)
        for row, question in zip(rows, _questions(rows, file) if rows else [], strict=True):
            split = split_name(row.cells.get("split", ""), row.place) or file.split
            questions_on[row.cells["contexts"], split].append(question)
        for (context, split), questions in questions_on.items():
            yield passages.passage(split_paragraphs(context), questions, questions[0].place, split)


def _as_written(row: Row) -> Row:
    cells = {column: unescape_formula(cell) for column, cell in row.cells.items()}
    return Row(cells | ({"label": ""} if _UNMARKED.fullmatch(cells.get("label", "")) else {}), row.place)


def _questions(rows: list[Row], file: SourceFile) -> Iterator[Question]:
    if not rows[0].option_columns and "options" not in rows[0].cells:
        raise InputError(f"{file.path}: the table has no options. Its columns should be {', '.join(header(4))}.")
    note = read_export_note(file.path.parent)
    model_written = set(note.model_written_ids if note else [])
    options = [row_options(row) for row in rows]
    for row, its_options, label in zip(rows, options, row_labels(rows, options), strict=True):
        flagged = row.cells.get("id") in model_written
        yield Question(clean(row.cells["question"]), its_options, label, row.place, model_written=flagged)
