"""The JSON format of Mann (2020): its two datasets, its retrieval test set, and the bundled sample."""

from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from qa_corpus.english.text import clean, split_paragraphs
from qa_corpus.records import Drops, Pairing, Place, Question, Quiz, Source, SourceInfo
from qa_corpus.sources.fields import check_size, split_name, summary_paragraphs
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import hash_file

_UNMARKED = 1000
_SHAPE = '{"data": [{"title", "author", "chapters_covered", "summary", "qa_list": [{"question", "answers", "label"}]}]}'
_BOOKS_SHAPE = '{"data": [{"title", "author", "book_text", "qa_list": [{"chapters_covered", "qa_list"}]}]}'

_Item = TypeVar("_Item")


class _Model(BaseModel):
    # A title such as 1984, or a year among the options, may arrive as a number.
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Question(_Model):
    question: str
    answers: list[str]
    label: int | None = None
    p_label: int | None = None


class _Section(_Model):
    title: str | None = None
    author: str | None = None
    chapters_covered: str | None = None
    split: str | None = None
    summary: list[list[str] | str] | str | None
    qa_list: list[_Question]


class _BookSection(_Model):
    chapters_covered: str | None = None
    qa_list: list[_Question]


class _Book(_Model):
    title: str = Field(pattern=r"\S")
    author: str | None = None
    split: str | None = None
    book_text: str | None
    qa_list: list[_BookSection]


class _File(_Model, Generic[_Item]):
    format_version: Literal[1] = 1
    rights: str = Field("restricted", min_length=1, max_length=200)
    model_written: bool = False
    data: list[_Item]


def read_thesis_json(document: Any, path: Path) -> Source:
    if _has_books(document):
        return _read_books(_validate(_File[_Book], _BOOKS_SHAPE, document, path), path)
    file = _validate(_File[_Section], _SHAPE, document, path)
    drops = Drops()
    quizzes = [
        _read_section(section, Place(path.name, f"data[{index}]"), file.model_written, drops)
        for index, section in enumerate(file.data)
    ]
    return Source(_info(file, path), quizzes, drops)


def _has_books(document: Any) -> bool:
    items = document.get("data") if isinstance(document, dict) else document
    return isinstance(items, list) and any(isinstance(item, dict) and "book_text" in item for item in items)


def _info(file: _File[_Item], path: Path) -> SourceInfo:
    return SourceInfo(path.name, hash_file(path), clean(file.rights), file.model_written)


def _read_books(file: _File[_Book], path: Path) -> Source:
    drops = Drops()
    pairings = [
        _read_book(book, Place(path.name, f"data[{index}]"), file.model_written, drops)
        for index, book in enumerate(file.data)
    ]
    return Source(_info(file, path), [], drops, pairings)


def _read_book(book: _Book, place: Place, model_written: bool, drops: Drops) -> Pairing:
    quizzes = []
    for index, part in enumerate(book.qa_list):
        section = _Section(title=book.title, author=book.author, split=book.split, summary=None, **dict(part))
        at = Place(place.source, f"{place.position}.qa_list[{index}]")
        quizzes.append(_read_section(section, at, model_written, drops))
    return Pairing(clean(book.title), clean(book.author or ""), book.book_text or "", tuple(quizzes), place)


def _validate(model: type[_File[_Item]], shape: str, document: Any, path: Path) -> _File[_Item]:
    try:
        return model.model_validate({"data": document} if isinstance(document, list) else document)
    except ValidationError as error:
        problem = error.errors()[0]
        steps = [f"[{step}]" if isinstance(step, int) else f".{step}" for step in problem["loc"]]
        where = "".join(step for step in steps if not step.startswith(".list[")).lstrip(".") or "top level"
        cause = "expected an object" if problem["type"] == "model_type" else problem["msg"].lower()
        raise InputError(f"{path}, {where}: wrong shape ({cause}). The file should be {shape}.") from error


def _read_section(section: _Section, place: Place, model_written: bool, drops: Drops) -> Quiz:
    summary = split_paragraphs(section.summary) if isinstance(section.summary, str) else section.summary or []
    kept = summary_paragraphs((part if isinstance(part, str) else " ".join(part) for part in summary), place, drops)
    renumbered: dict[int | None, int] = {old: new for new, old in enumerate(kept)}
    questions = []
    for index, item in enumerate(section.qa_list):
        at = Place(place.source, f"{place.position}.qa_list[{index}]")
        check_size(item.question, item.answers, at)
        if item.p_label is not None and not 0 <= item.p_label < len(summary):
            raise InputError(f"{at}: p_label {item.p_label} is outside the {len(summary)} paragraphs. Count from 0.")
        options = tuple(map(clean, item.answers))
        evidence = renumbered.get(item.p_label)
        questions.append(Question(clean(item.question), options, _label(item, at), at, evidence, model_written))
    return Quiz(
        title=clean(section.title or ""),
        author=clean(section.author or ""),
        section=clean(section.chapters_covered or ""),
        paragraphs=tuple(kept.values()),
        questions=tuple(questions),
        place=place,
        split=split_name(section.split or "", place),
    )


def _label(item: _Question, place: Place) -> int | None:
    if item.label is None or item.label == _UNMARKED or not item.answers:
        return None
    if not 0 <= item.label < len(item.answers):
        raise InputError(
            f"{place}: the answer (label {item.label}) is outside the {len(item.answers)} options. "
            f"Count from 0, or use {_UNMARKED} where no answer is marked."
        )
    return item.label
