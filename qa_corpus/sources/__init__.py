"""Source readers: a file, a folder or an archive becomes records.

A file goes to the reader that recognises it. Failing that, it is the thesis's JSON or a question table. A new layout is
one module and one line in `READERS`.
"""

from collections.abc import Mapping
from pathlib import Path

from qa_corpus.records import Drops, Source, SourceInfo
from qa_corpus.sources.passages import Passage, Reader
from qa_corpus.sources.question_rows import wrapped_rows
from qa_corpus.sources.question_table import read_question_table
from qa_corpus.sources.source_file import ARCHIVES, SUFFIXES, SourceFile, files_in, suffix_of
from qa_corpus.sources.table_rows import QUESTION_TABLE
from qa_corpus.sources.thesis_json import read_thesis_json
from qa_corpus.sources.workbooks import WORKBOOKS
from qa_corpus.support.errors import InputError
from qa_corpus.support.registry import load_part
from qa_corpus.support.storage import hash_file, hash_value

_THESIS_FIELDS = {"qa_list", "book_text", "chapters_covered"}

# The first that recognises a file reads it.
READERS = {
    "quiz_files": "quiz_files:QuizFiles",
    "squad_rows": "squad:SquadRows",
    "longbench": "longbench:LongBench",
    "race": "race:Race",
    "race_rows": "race:RaceRows",
    "quality": "quality:Quality",
    "leval": "quality:LEval",
    "mctest": "mctest:MCTest",
    "swag": "swag:Swag",
    "entailment_pairs": "entailment_pairs:EntailmentPairs",
    "squad": "squad:Squad",
    "literaryqa": "literaryqa:LiteraryQA",
    "classics": "classics:Classics",
    "narrativeqa": "narrativeqa:NarrativeQA",
    "babi": "babi:Babi",
    "fairytaleqa": "fairytaleqa:FairytaleQA",
    "nocha": "nocha:NoCha",
    "infinitebench": "infinitebench:InfiniteBench",
    "novelqa": "novelqa:NovelQA",
}
_TASK_NAMES = (
    "RACE, MCTest, QuALITY, SQuAD, bAbI, FairytaleQA, LiteraryQA, NarrativeQA, NoCha, InfiniteBench, NovelQA, "
    "quiz files, LongBench v2, SWAG-style CSV or entailment pairs"
)
_LONGEST_LICENCE = 200


def read_source(path: Path, columns: Mapping[str, str] | None = None) -> Source:
    if not path.exists():
        raise InputError(
            f"{path} does not exist. A source is 'novels', 'classics', 'sample', 'thesis' or a file or folder."
        )
    is_folder = path.is_dir() or suffix_of(path) in ARCHIVES
    if is_folder and columns:
        raise InputError(f"{path} is a folder or an archive, and --column describes a table. Name the files in it.")
    source = _read_task_folder(path) if is_folder else _read_file(path, columns or {})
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
    return _read_task_file(file) or _read_study_guides(file)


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


def _read_task_file(file: SourceFile) -> Source | None:
    """None if the file is in none of the formats."""
    passages = _passages_in(file)
    if passages is None:
        return None
    sha256 = hash_value(_hashes(file)) if file.companions else hash_file(file.path)
    return _task_source(file.path, sha256, passages, Drops())


def _read_task_folder(root: Path) -> Source:
    """A folder or an archive."""
    passages, unread, drops = [], [], Drops()
    hashes: dict[str, str] = {}
    for file in files_in(root):
        if (found := _passages_in(file)) is None:
            unread.append(file.at("the whole file"))
        else:
            passages += found
            hashes |= _hashes(file)
    for place in unread:
        if place.source not in hashes:  # Otherwise another file has used it, as its book.
            drops.add("file", f"not {_TASK_NAMES}", place)
    if not hashes:
        kind = "a folder" if root.is_dir() else "an archive"
        raise InputError(f"{root} is {kind} with no {_TASK_NAMES}. Name any other source files one by one.")
    return _task_source(root, hash_value(hashes) if root.is_dir() else hash_file(root), passages, drops)


def _passages_in(file: SourceFile) -> list[Passage] | None:
    columns = set(map(QUESTION_TABLE.standard_name, file.first_record))
    is_table = "question" in columns and columns & {"title", "summary"}
    for name in READERS:
        reader: Reader = load_part("reader", name, READERS, __name__)()
        if (reader.resembles_question_table or not is_table) and reader.recognises(file):
            return list(reader.read(file))
    return None


def _hashes(file: SourceFile) -> dict[str, str]:
    return {each.name: each.sha256 for each in [file, *file.companions]}


def _task_source(path: Path, sha256: str, passages: list[Passage], drops: Drops) -> Source:
    questions = [question for passage in passages for question in passage.questions]
    if questions and not any(question.has_answer for question in questions):
        raise InputError(
            f"{path} has no gold labels: none of its questions has an answer among its options. Test sets such as "
            "QuALITY's are published without them. Use a train or dev file."
        )
    model_written = any(question.model_written for question in questions)
    has_edits = any(question.edits for question in questions)
    info = SourceInfo(path.name or path.resolve().name, sha256, _rights(passages), model_written, has_edits)
    drops.items += [drop for passage in passages for drop in passage.drops]
    return Source(info, list(passages), drops, [pairing for passage in passages for pairing in passage.pairings])


def _rights(passages: list[Passage]) -> str:
    """A licence holds for the source only if every passage states it."""
    licences = {passage.licence for passage in passages}
    licence = licences.pop() if len(licences) == 1 else ""
    return licence if 0 < len(licence) <= _LONGEST_LICENCE else "restricted"
