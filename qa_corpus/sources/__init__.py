"""Source readers: a file, a folder or an archive becomes records."""

from collections.abc import Mapping
from pathlib import Path

from qa_corpus.records import Source
from qa_corpus.sources.folders import ARCHIVES
from qa_corpus.sources.question_rows import wrapped_rows
from qa_corpus.sources.question_table import read_question_table
from qa_corpus.sources.reading_tasks import read_task_file, read_task_folder
from qa_corpus.sources.source_file import SUFFIXES, SourceFile, suffix_of
from qa_corpus.sources.thesis_json import read_thesis_json
from qa_corpus.sources.workbooks import WORKBOOKS
from qa_corpus.support.errors import InputError

_THESIS_FIELDS = {"qa_list", "book_text", "chapters_covered"}


def read_source(path: Path, columns: Mapping[str, str] | None = None) -> Source:
    if not path.exists():
        raise InputError(
            f"{path} does not exist. A source is 'novels', 'classics', 'sample', 'thesis' or a file or folder."
        )
    is_folder = path.is_dir() or suffix_of(path) in ARCHIVES
    if is_folder and columns:
        raise InputError(f"{path} is a folder or an archive, and --column describes a table. Name the files in it.")
    source = read_task_folder(path) if is_folder else _read_file(path, columns or {})
    quizzes = [*source.quizzes, *(quiz for pairing in source.pairings for quiz in pairing.quizzes)]
    if not any(quiz.questions or quiz.paragraphs for quiz in quizzes):
        raise InputError(f"{path} is empty: it holds no questions and no summaries. Check that it is the right file.")
    return source


def _read_file(path: Path, columns: Mapping[str, str]) -> Source:
    file = SourceFile(path, path)
    if file.suffix not in SUFFIXES + WORKBOOKS:
        raise InputError(
            f"{path}: unknown kind of file. A source's name ends in {', '.join(SUFFIXES + WORKBOOKS + ARCHIVES)}, "
            "with .gz if it is gzipped. Save any other table as CSV, and unpack a zip file."
        )
    if columns or file.suffix in WORKBOOKS:
        return read_question_table(file, columns)
    return read_task_file(file) or _read_study_guides(file)


def _read_study_guides(file: SourceFile) -> Source:
    if file.suffix == ".json" and not file.is_json_lines and not _is_list_of_rows(file.document):
        return read_thesis_json(file.document, file.path)
    return read_question_table(file, {})


def _is_list_of_rows(document: object) -> bool:
    if isinstance(document, list):
        return not any(isinstance(item, dict) and "qa_list" in item for item in document)
    rows = [item for item in wrapped_rows(document) if isinstance(item, dict)]
    # A row has several fields. With fewer, or with one of the thesis's own, it is a faulty file of the thesis.
    return any(len(row) > 3 for row in rows) and not any(row.keys() & _THESIS_FIELDS for row in rows)
