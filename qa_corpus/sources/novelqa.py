"""NovelQA (Wang et al. 2024): a file of questions under Data/ for each text under Books/. Keys may be withheld."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field

from qa_corpus.english.text import clean
from qa_corpus.records import Place, Question
from qa_corpus.sources import passages
from qa_corpus.sources.source_file import SourceFile
from qa_corpus.support.errors import InputError

_BOOK_LIST = "bookmeta.json"
_EXAMPLE_FOLDER = "demonstration"


class _Asked(passages.Shape):
    question: str = Field(alias="Question")
    options: dict[str, str | None] | list[str] = Field(alias="Options")
    gold: str | None = Field(None, alias="Gold")
    answer: str | None = Field(None, alias="Answer")


class _Described(passages.Shape):
    title: str | None = None
    author: str | None = None


class NovelQA(passages.Reader):
    def recognises(self, file: SourceFile) -> bool:
        first = file.first_record
        if _is_keyed_by_id(first):
            return True
        return _is_question(first) and not first.keys().isdisjoint({"QID", "Aspect"})

    def read(self, file: SourceFile) -> Iterator[passages.Passage]:
        questions = tuple(_question(value, place) for value, place in _entries(file))
        stem, (top, below) = Path(file.path.name.removesuffix(".gz")).stem, _around_data_folder(file)
        text = file.first_of(top / books / below / f"{stem}.txt" for books in ["Books", "books"]) or file.companion(
            ".txt"
        )
        listed = file.first_of([top / _BOOK_LIST])
        entry = listed.first_record.get(stem, {}) if listed else {}
        described = passages.validated(_Described, entry, Place(_BOOK_LIST, stem))
        title, author = clean(described.title or stem.replace("_", " ")), clean(described.author or "")
        book = passages.book_of(text.text) if text else None
        # The example book has keys. In the test split, whose own keys are withheld, it would be all that is scored.
        split = "train" if file.path.absolute().parent.name.lower() == _EXAMPLE_FOLDER else passages.TEST
        yield passages.Passage(title, author, "", (), questions, file.at("the whole file"), split, book=book)


def _is_question(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() >= {"Question", "Options"}


def _is_keyed_by_id(record: dict[str, Any]) -> bool:
    return _is_question(next(iter(record.values()), None))


def _entries(file: SourceFile) -> Iterator[tuple[Any, Place]]:
    for record, place in file.records:
        if isinstance(record, dict) and _is_keyed_by_id(record):
            for name, value in record.items():
                yield {"QID": name} | value if isinstance(value, dict) else value, file.at(f"question {name}")
        else:
            yield record, place


def _around_data_folder(file: SourceFile) -> tuple[Path, Path]:
    """The folder that holds Data/, and the way from Data/ to the file's folder."""
    for path in [file.path, file.path.parent.resolve() / file.path.name] if file.archive is None else [file.path]:
        for folder in path.parents[:2]:
            if folder.name.lower() == "data":
                return folder.parent, path.parent.relative_to(folder)
    return file.path.parent, Path()


def _question(value: Any, place: Place) -> Question:
    asked = passages.validated(_Asked, value, place)
    given = asked.options
    lettered = given if isinstance(given, dict) else {chr(ord("A") + at): text for at, text in enumerate(given)}
    # A yes-or-no question has no C or D.
    options = {letter.strip().upper(): text for letter, text in sorted(lettered.items()) if text and text.strip()}
    question = passages.keyed_question(asked.question, list(options.values()), _label(asked, options, place), place)
    return replace(question, extra=passages.other_columns(value, "Question", "Options", "Gold"))


def _label(asked: _Asked, options: dict[str, str], place: Place) -> int:
    """`Answer` may be a letter, an option's text, or an answer in other words, which picks no option."""
    key = (asked.gold or asked.answer or "").strip()
    if (letter := key.strip("().").upper()) in options:
        return list(options).index(letter)
    label = passages.option_named(key, list(options.values()))
    if label is None and key and (asked.gold or (len(letter) == 1 and letter.isalpha())):
        raise InputError(f"{place}: the answer {key[:80]!r} is none of {', '.join(options)}. Correct the answer.")
    return passages.WITHHELD if label is None else label
