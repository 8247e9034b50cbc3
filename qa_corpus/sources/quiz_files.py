"""Quiz files: questions on one book, each with the edits that make any one of its options the right one."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import Field, PositiveInt, StringConstraints

from qa_corpus.english.text import clean, comparable
from qa_corpus.records import Edit, Pin, Place, Question
from qa_corpus.sources import passages
from qa_corpus.sources.fields import split_name
from qa_corpus.sources.files import refuse_repeated_keys
from qa_corpus.sources.source_file import SourceFile
from qa_corpus.sources.table_rows import name_key
from qa_corpus.support.errors import InputError

logger = logging.getLogger(__name__)

VERSION = 1
MAX_QUESTIONS = 2_000
MAX_PLACES = 100
"""For the edits of one question, and for its quotes."""
MAX_CHARACTERS = 5_000
"""In a `find`, a version or a quote."""
_LOOKED_AT = 20

_Text = Annotated[str, StringConstraints(max_length=MAX_CHARACTERS)]
_Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_CHARACTERS)]


class _Edit(passages.Shape):
    find: _Words
    versions: list[_Text]
    decoy: bool = False


class _Question(passages.Shape):
    kind: str = ""
    question: _Words
    options: Annotated[list[_Words], Field(min_length=2)]
    edits: Annotated[list[Any], Field(max_length=MAX_PLACES)]
    quotes: Annotated[list[_Words], Field(max_length=MAX_PLACES)] | None = None


class _Versioned(passages.Shape):
    """It is read first, since another version may have another shape."""

    format_version: int = VERSION


class _QuizFile(_Versioned):
    gutenberg_id: PositiveInt | None = None
    title: _Words
    author: str | None = None
    split: str | None = None
    model_written: bool = False
    questions: Annotated[list[Any], Field(max_length=MAX_QUESTIONS)]


class QuizFiles(passages.Reader):
    """A quiz file, or several as JSON lines."""

    resembles_question_table = True

    def recognises(self, file: SourceFile) -> bool:
        """No one key is needed, so that a file in which one is misspelt gets this reader's message."""
        for name, listed in file.first_record.items():
            for question in _objects(listed):
                if name_key(name) == "questions" and "edits" in map(name_key, question):
                    return True
                edits = (edit for value in question.values() for edit in _objects(value))
                if any({"find", "versions"} <= set(map(name_key, edit)) for edit in edits):
                    return True
        return False

    def read(self, file: SourceFile) -> Iterator[passages.Passage]:
        for text in [line for _, line in file.lines()] if file.is_json_lines else [file.text]:
            refuse_repeated_keys(text, file.path)
        for document, place in file.records:
            name = file.name if len(file.records) == 1 else str(place)
            yield quiz_of(_with_standard_keys(_QuizFile, document, Place(name, "the whole file")), name)


def _objects(listed: Any) -> list[dict[str, Any]]:
    return [each for each in listed[:_LOOKED_AT] if isinstance(each, dict)] if isinstance(listed, list) else []


def quiz_of(document: Any, name: str) -> passages.Passage:
    place = Place(name, "the whole file")
    if (version := passages.validated(_Versioned, document, place).format_version) != VERSION:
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


def _with_standard_keys(shape: type[passages.Shape], value: Any, place: Place) -> Any:
    """A key may have any case and punctuation. None is passed over in silence: a misspelt "decoy" makes evidence."""
    if not isinstance(value, dict):
        return value
    names, fields = {name_key(name): name for name in shape.model_fields}, dict[str, Any]()
    for key, content in value.items():
        if (name := names.get(name_key(key))) in fields:
            raise InputError(f"{place}: the key {name!r} is given twice, once as {key!r}. Keep one.")
        if name:
            fields[name] = content
            continue
        fault, known = f"{place}: unknown key {key[:80]!r}.", f"The keys are {', '.join(names.values())}."
        if nearest := get_close_matches(name_key(key), names.keys() - set(map(name_key, value)), n=1):
            raise InputError(f"{fault} Did you mean {names[nearest[0]]!r}? {known}")
        if shape is not _QuizFile:  # The file as a whole may also have remarks, such as a licence.
            raise InputError(f"{fault} Rename or remove it. {known}")
        logger.warning("%s It is ignored. %s", fault, known)
    return fields


def question_of(entry: Any, place: Place) -> Question:
    given = passages.validated(_Question, _with_standard_keys(_Question, entry, place), place)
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
    return replace(question, kind=clean(given.kind).lower().rstrip("."), edits=edits, quotes=tuple(given.quotes or ()))


def _edit_of(entry: Any, options: int, place: Place) -> Edit:
    edit = passages.validated(_Edit, _with_standard_keys(_Edit, entry, place), place)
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
