"""The quizzes of `classics`, and the tables that ship with it: each work's edition, and each question's section.

The quiz file has NarrativeQA's columns, but its questions have four options and `answer1` is the text of the right one.
"""

import csv
import json
import re
from collections.abc import Iterator
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from qa_corpus.english.text import clean, plain_words
from qa_corpus.records import Question
from qa_corpus.sources import passages
from qa_corpus.sources.narrativeqa import DOCUMENTS, is_table_of, pin_of, rows_by_document, table_beside, table_layout
from qa_corpus.sources.source_file import SourceFile
from qa_corpus.sources.table_rows import Row
from qa_corpus.support.errors import InputError

TABLES = Path(__file__).parents[1] / "classics"
QUIZ_FILE, DOCUMENTS_FILE = "qaps_sparknotes.csv", "documents_sparknotes.csv"

_OPTION_COLUMNS = ["answera", "answerb", "answerc", "answerd"]
_QUIZZES = table_layout(", ".join(["document_id", "question", "answer1", *_OPTION_COLUMNS]), "answera")
_INITIALS = re.compile(r"(?:[A-Z]\.)+")


class PinnedEdition(NamedTuple):
    title: str
    author: str
    gutenberg_id: int
    path: str
    """On GitHub's raw host: the repository, the commit and the file."""
    git_hash: str
    size: int
    form: str
    flaws: str


@cache
def pinned_editions() -> list[PinnedEdition]:
    with (TABLES / "editions.csv").open(encoding="utf-8", newline="") as table:
        return [
            PinnedEdition(
                *(row["title"], row["author"], int(row["gutenberg_id"]), "{repo}/{commit}/{path}".format(**row)),
                *(row["blob"], int(row["bytes"]), row["form"], row["flaws"]),
            )
            for row in csv.DictReader(table)
        ]


def shipped_table(name: str) -> dict[str, Any]:
    return json.loads((TABLES / f"{name}.json").read_bytes())


def section_names() -> dict[str, str]:
    """By question id, in the terms of the pinned editions."""
    works = shipped_table("sections")["works"]
    return {key: name for sections in works.values() for name, keys in sections.items() for key in keys}


class Classics(passages.Reader):
    def recognises(self, file: SourceFile) -> bool:
        return is_table_of(file, _QUIZZES)

    def read(self, file: SourceFile) -> Iterator[passages.Passage]:
        """A quiz for each work. The file's `set` column says test for every work, so it is not a split."""
        documents = table_beside(file, [DOCUMENTS_FILE], DOCUMENTS)
        if not documents:
            raise InputError(
                f"{file.path} holds the quizzes of 'classics', whose titles are in {DOCUMENTS_FILE}. "
                "Put that file beside it, or run: sparknotes-qa build classics"
            )
        for key, rows in rows_by_document(file, _QUIZZES, documents, DOCUMENTS_FILE).items():
            document, questions = documents[key], tuple(map(_question, rows))
            title, author = _title_and_author(clean(document.cells["wikititle"]))
            yield passages.Passage(title, author, "", (), questions, document.place, pin=pin_of(document))


def _question(row: Row) -> Question:
    if missing := [column for column in ["question", "answer1", *_OPTION_COLUMNS] if column not in row.cells]:
        raise InputError(f"{row.place}: the table has no column {missing[0]!r}. Add it, or download the file again.")
    options = tuple(clean(row.cells[column]) for column in _OPTION_COLUMNS)
    key = clean(row.cells["answer1"])
    if key and key not in options:
        raise InputError(f"{row.place}: answer1, {key[:80]!r}, is none of the four options. Copy the right one's text.")
    return passages.question(row.cells["question"], options, options.index(key) if key else None, row.place)


def _title_and_author(run_together: str) -> tuple[str, str]:
    """The source has the title in capitals, and then the author."""
    for edition in pinned_editions():
        if plain_words(f"{edition.title} {edition.author}") == plain_words(run_together):
            return edition.title, edition.author
    words = run_together.split()
    title = list(takewhile(lambda word: word == word.upper() and not _INITIALS.fullmatch(word), words)) or words
    return " ".join(title), " ".join(words[len(title) :])
