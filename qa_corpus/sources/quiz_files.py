"""Quiz files: questions on one book, each with the edits that make any one of its options the right one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import ConfigDict, Field, PositiveInt, StringConstraints

from qa_corpus.english.text import clean, comparable
from qa_corpus.records import Edit, Pin, Place, Question
from qa_corpus.sources import passages
from qa_corpus.sources.fields import split_name
from qa_corpus.sources.source_file import SourceFile
from qa_corpus.support.errors import InputError

VERSION = 1
MAX_QUESTIONS = 2_000
MAX_PLACES = 100
"""For the edits of one question, and for its quotes."""
MAX_CHARACTERS = 5_000
"""In a `find`, a version or a quote."""

_Text = Annotated[str, StringConstraints(max_length=MAX_CHARACTERS)]
_Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_CHARACTERS)]


class _Edit(passages.Shape):
    # A misspelt "decoy" would turn a decoy into evidence.
    model_config = ConfigDict(extra="forbid")

    find: _Words
    versions: list[_Text]
    decoy: bool = False


class _Question(passages.Shape):
    model_config = ConfigDict(extra="forbid")

    kind: str = ""
    question: _Words
    options: Annotated[list[_Words], Field(min_length=2)]
    edits: Annotated[list[Any], Field(max_length=MAX_PLACES)]
    quotes: Annotated[list[_Words], Field(max_length=MAX_PLACES)] | None = None


class _QuizFile(passages.Shape):
    format_version: int = VERSION
    gutenberg_id: PositiveInt | None = None
    title: _Words
    author: str | None = None
    split: str | None = None
    model_written: bool = False
    questions: Annotated[list[Any], Field(max_length=MAX_QUESTIONS)]


def recognises(file: SourceFile) -> bool:
    questions = file.first_record.get("questions")
    return isinstance(questions, list) and any(isinstance(each, dict) and "edits" in each for each in questions)


def read(file: SourceFile) -> Iterator[passages.Passage]:
    for document, place in file.records:
        yield quiz_of(document, file.name if len(file.records) == 1 else str(place))


def quiz_of(document: Any, name: str) -> passages.Passage:
    place = Place(name, "the whole file")
    if isinstance(document, dict) and (version := document.get("format_version", VERSION)) != VERSION:
        raise InputError(
            f"{name} has format version {version!r}, and this release reads quiz files of version {VERSION}. "
            "Upgrade sparknotes-qa."
        )
    quiz = passages.validated(_QuizFile, document, place)
    questions = [
        replace(question_of(entry, Place(name, f"question {number}")), model_written=quiz.model_written)
        for number, entry in enumerate(quiz.questions, 1)
    ]
    pin = Pin((quiz.gutenberg_id,), place) if quiz.gutenberg_id else None
    title, author, split = clean(quiz.title), clean(quiz.author or ""), split_name(quiz.split or "", place)
    return passages.Passage(title, author, "", (), tuple(questions), place, split, pin)


def question_of(entry: Any, place: Place) -> Question:
    given = passages.validated(_Question, entry, place)
    if len(set(map(comparable, given.options))) < len(given.options):
        raise InputError(f"{place}: two options are the same. Reword one.")
    edits = tuple(
        _edit_of(each, len(given.options), Place(place.source, f"{place.position}, edit {number}"))
        for number, each in enumerate(given.edits, 1)
    )
    answering = [edit.versions for edit in edits if not edit.decoy]
    if not answering:
        raise InputError(f"{place}: it has no edit, or only decoys, so nothing in the book answers it. Add an edit.")
    if len(set(zip(*answering, strict=True))) < len(given.options):
        raise InputError(f"{place}: two of its options have the same versions, so both would be right. Change one.")
    question = passages.question(given.question, given.options, None, place)
    return replace(question, kind=clean(given.kind).lower(), edits=edits, quotes=tuple(given.quotes or ()))


def _edit_of(entry: Any, options: int, place: Place) -> Edit:
    edit = passages.validated(_Edit, entry, place)
    if len(edit.versions) != options:
        raise InputError(f"{place}: it has {len(edit.versions)} versions. Give one for each of the {options} options.")
    return Edit(" ".join(edit.find.split()), tuple(" ".join(each.split()) for each in edit.versions), edit.decoy)


def document_of(questions: Sequence[Question], title: str, author: str, gutenberg_id: int | None) -> dict[str, Any]:
    """The content of the quiz file that holds these questions."""
    entries = [
        {
            "kind": question.kind,
            "question": question.text,
            "options": list(question.options),
            "edits": [
                {"find": edit.find, "versions": list(edit.versions)} | ({"decoy": True} if edit.decoy else {})
                for edit in question.edits
            ],
            "quotes": list(question.quotes),
        }
        for question in questions
    ]
    book = {"gutenberg_id": gutenberg_id} if gutenberg_id else {}
    about = {"title": title, "author": author, "model_written": any(each.model_written for each in questions)}
    return {"format_version": VERSION} | book | about | {"questions": entries}
