"""NarrativeQA (Kočiský et al. 2018) as its repository has it: qaps.csv, with documents.csv and the summaries."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from qa_corpus.english.text import clean
from qa_corpus.records import Pin, Question
from qa_corpus.sources import passages
from qa_corpus.sources.fields import split_name
from qa_corpus.sources.source_file import DELIMITED, SourceFile
from qa_corpus.sources.table_rows import Layout, Row, delimited_rows, header_columns
from qa_corpus.support.errors import InputError


def table_layout(example: str, required: str) -> Layout:
    return Layout({name.replace("_", ""): [] for name in example.split(", ")}, required, example)


_QUESTIONS = table_layout("document_id, question, answer1, answer2", "answer1")
DOCUMENTS = table_layout("document_id, set, kind, story_url, wiki_title", "wiki_title")
_SUMMARIES = table_layout("document_id, summary", "summary")
_SUMMARY_PLACES = ["summaries.csv", "third_party/wikipedia/summaries.csv"]
_BOOK_NUMBER = re.compile(r"gutenberg\.org/(?:ebooks|files|cache/epub)/([1-9]\d{0,6})\b")
_SECTION = "whole work"


class NarrativeQA(passages.Reader):
    def recognises(self, file: SourceFile) -> bool:
        """In a folder, the two other tables are known here but give nothing: they are read with the questions."""
        layouts = [_QUESTIONS] + ([] if file.path == file.root else [DOCUMENTS, _SUMMARIES])
        return any(is_table_of(file, layout) for layout in layouts)

    def read(self, file: SourceFile) -> Iterator[passages.Passage]:
        if not is_table_of(file, _QUESTIONS):
            return
        documents = table_beside(file, ["documents.csv"], DOCUMENTS)
        summaries = table_beside(file, _SUMMARY_PLACES, _SUMMARIES)
        if not documents:
            raise InputError(
                f"{file.path} holds NarrativeQA's questions, which need its documents.csv. Put it beside them."
            )
        for key, rows in rows_by_document(file, _QUESTIONS, documents, "documents.csv").items():
            yield _passage(documents[key], summaries[key].cells["summary"] if key in summaries else "", rows)


def rows_by_document(file: SourceFile, layout: Layout, documents: dict[str, Row], name: str) -> dict[str, list[Row]]:
    asked: dict[str, list[Row]] = defaultdict(list)
    for row in delimited_rows(file.text, file.path, layout):
        if (key := _key(row)) not in documents:
            raise InputError(f"{row.place}: {name} has no document {key[:80]!r}. Use both files of one release.")
        asked[key].append(row)
    return asked


def is_table_of(file: SourceFile, layout: Layout) -> bool:
    return file.suffix in DELIMITED and "documentid" in header_columns(file.text, layout)


def _key(row: Row) -> str:
    return row.cells.get("documentid", "").strip()


def table_beside(file: SourceFile, names: list[str], layout: Layout) -> dict[str, Row]:
    for path in (file.path.parent / Path(name) for name in names):
        if path.is_file() if file.archive is None else path in file.archive:
            file.companions.append(other := SourceFile(path, path, file.archive))
            return {_key(row): row for row in delimited_rows(other.text, path, layout)}
    return {}


def pin_of(document: Row) -> Pin | None:
    """A film's script has no book, whatever its title."""
    if document.cells.get("kind", "").strip().lower() == "movie":
        return Pin((), document.place)
    number = _BOOK_NUMBER.search(document.cells.get("storyurl", ""))
    return Pin((int(number[1]),), document.place) if number else None


def _open_question(row: Row) -> Question:
    answers = [row.cells["answer1"], row.cells.get("answer2", "")]
    return passages.open_question(row.cells.get("question", ""), answers, row.place)


def _passage(document: Row, summary: str, rows: list[Row]) -> passages.Passage:
    cells, place = document.cells, document.place
    return passages.Passage(
        title=clean(cells["wikititle"]),
        author="",
        section=_SECTION,
        paragraphs=tuple(filter(None, map(clean, summary.splitlines()))),
        questions=tuple(map(_open_question, rows)),
        place=place,
        split=split_name(cells.get("set", ""), place),
        pin=pin_of(document),
    )
