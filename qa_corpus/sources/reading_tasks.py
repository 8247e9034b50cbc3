"""Other reading tasks as sources. A new format is one module and one line in `_FORMATS`."""

from pathlib import Path

from qa_corpus.records import Drops, Source, SourceInfo
from qa_corpus.sources import (
    babi,
    entailment_pairs,
    fairytaleqa,
    infinitebench,
    leval,
    literaryqa,
    longbench,
    mctest,
    narrativeqa,
    nocha,
    novelqa,
    quality,
    quiz_files,
    race,
    race_rows,
    squad,
    squad_rows,
    swag,
)
from qa_corpus.sources.folders import files_in
from qa_corpus.sources.passages import Passage, PassageFormat
from qa_corpus.sources.source_file import SourceFile
from qa_corpus.sources.table_rows import QUESTION_TABLE
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import hash_file, hash_value

TASK_NAMES = (
    "RACE, MCTest, QuALITY, SQuAD, bAbI, FairytaleQA, LiteraryQA, NarrativeQA, NoCha, InfiniteBench, NovelQA, "
    "quiz files, LongBench v2, SWAG-style CSV or entailment pairs"
)

_FORMATS: list[PassageFormat] = [
    race,
    race_rows,
    quality,
    leval,
    mctest,
    swag,
    entailment_pairs,
    squad,
    literaryqa,
    narrativeqa,
    babi,
    fairytaleqa,
    nocha,
    infinitebench,
    novelqa,
]
# These have a question and a title or context, as a question table does, so they are tried before it.
_TABLE_LIKE_FORMATS: list[PassageFormat] = [quiz_files, squad_rows, longbench]
_LONGEST_LICENCE = 200


def read_task_file(file: SourceFile) -> Source | None:
    """None if the file is in none of the formats."""
    passages = _read(file)
    if passages is None:
        return None
    sha256 = hash_value(_hashes(file)) if file.companions else hash_file(file.path)
    return _source(file.path, sha256, passages, Drops())


def read_task_folder(root: Path) -> Source:
    """A folder or an archive."""
    passages, unread, drops = [], [], Drops()
    hashes: dict[str, str] = {}
    for file in files_in(root):
        if (found := _read(file)) is None:
            unread.append(file.at("the whole file"))
        else:
            passages += found
            hashes |= _hashes(file)
    for place in unread:
        if place.source not in hashes:  # Otherwise another file has used it, as its book.
            drops.add("file", f"not {TASK_NAMES}", place)
    if not hashes:
        kind = "a folder" if root.is_dir() else "an archive"
        raise InputError(f"{root} is {kind} with no {TASK_NAMES}. Name any other source files one by one.")
    return _source(root, hash_value(hashes) if root.is_dir() else hash_file(root), passages, drops)


def _read(file: SourceFile) -> list[Passage] | None:
    columns = set(map(QUESTION_TABLE.standard_name, file.first_record))
    is_table = "question" in columns and columns & {"title", "summary"}
    formats = _TABLE_LIKE_FORMATS + ([] if is_table else _FORMATS)
    return next((list(each.read(file)) for each in formats if each.recognises(file)), None)


def _hashes(file: SourceFile) -> dict[str, str]:
    return {each.name: each.sha256 for each in [file, *file.companions]}


def _source(path: Path, sha256: str, passages: list[Passage], drops: Drops) -> Source:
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
