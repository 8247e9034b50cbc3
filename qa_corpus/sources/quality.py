"""QuALITY (Pang et al. 2022), in its own layout and in L-Eval's."""

import re
from collections.abc import Iterator
from dataclasses import replace
from string import ascii_uppercase
from typing import Any

from qa_corpus.english.text import clean
from qa_corpus.records import Place, Question
from qa_corpus.sources import passages
from qa_corpus.sources.passages import html_paragraphs, plain_paragraphs
from qa_corpus.sources.source_file import SourceFile
from qa_corpus.support.errors import InputError

_HTML = re.compile(r"<(?:html|p|br|div)(?:\s[^<>]*)?/?>", re.IGNORECASE)
_NUMBERED_QUESTION = re.compile(r"question\d+")
_WITHHELD = -1

_OPTION_LETTER = re.compile(r"^[^\S\n]*\(([A-Z])\)", re.MULTILINE)
_LEFT_OVER_COMMENT = re.compile(r"<!--[^<>]*-->")


class _Question(passages.Shape):
    question: str
    options: list[str]
    gold_label: int | None = None


class _Article(passages.Shape):
    article: str | list[str]
    questions: list[_Question]
    title: str | None = None
    author: str | None = None
    license: str | None = None


class Quality(passages.Reader):
    """An article on each line, with its questions in a list or in numbered fields."""

    def recognises(self, file: SourceFile) -> bool:
        keys = file.first_record.keys()
        return "article" in keys and bool(keys & {"questions", "question1"}) and "options" not in keys

    def read(self, file: SourceFile) -> Iterator[passages.Passage]:
        for value, place in file.records:
            record = passages.validated(_Article, _with_question_list(value), place)
            text = "".join(record.article)
            paragraphs = html_paragraphs(text) if _HTML.search(text) else plain_paragraphs(text)
            passage = passages.passage(paragraphs, _questions(record, place), place, file.split)
            title, author, licence = (clean(each or "") for each in [record.title, record.author, record.license])
            yield replace(passage, title=title, author=author, licence=licence)


def _with_question_list(value: Any) -> Any:
    """The repository's example file has question1, question1option1, question1_gold_label and so on."""
    if not isinstance(value, dict) or "questions" in value:
        return value
    value = dict(sorted(value.items(), key=lambda field: (len(field[0]), field[0])))  # So that 10 follows 9.
    names = [name for name in value if _NUMBERED_QUESTION.fullmatch(name) and value[name] is not None]
    return value | {"questions": [_numbered_question(value, name) for name in names]} if names else value


def _numbered_question(value: dict[str, Any], name: str) -> dict[str, Any]:
    options = [value[key] for key in value if key.startswith(f"{name}option")]
    return {"question": value[name], "options": options, "gold_label": value.get(f"{name}_gold_label")}


def _questions(record: _Article, place: Place) -> Iterator[Question]:
    for number, item in enumerate(record.questions, start=1):
        label = None if item.gold_label is None or item.gold_label == _WITHHELD else item.gold_label - 1
        yield passages.question(item.question, item.options, label, passages.question_place(place, number))


class _Story(passages.Shape):
    input: str
    instructions: list[str]
    outputs: list[str | None] | None = None


class LEval(passages.Reader):
    """As L-Eval (An et al. 2023) has it, where a question and its lettered options are one text."""

    def recognises(self, file: SourceFile) -> bool:
        return file.first_record.keys() >= {"input", "instructions"}

    def read(self, file: SourceFile) -> Iterator[passages.Passage]:
        for value, place in file.records:
            story = passages.validated(_Story, value, place)
            paragraphs = plain_paragraphs(_LEFT_OVER_COMMENT.sub("", story.input))
            yield passages.passage(paragraphs, _story_questions(story, place), place, file.split)


def _story_questions(story: _Story, place: Place) -> Iterator[Question]:
    outputs = story.outputs or [None] * len(story.instructions)
    passages.require_one_each(place, instructions=story.instructions, outputs=outputs)
    for number, (instruction, output) in enumerate(zip(story.instructions, outputs, strict=True), start=1):
        at = passages.question_place(place, number)
        text, options = _question_and_options(instruction, at)
        yield passages.question(text, options, passages.letter_label(output, at), at)


def _question_and_options(instruction: str, place: Place) -> tuple[str, list[str]]:
    text, *parts = _OPTION_LETTER.split(instruction)
    if not parts or not ascii_uppercase.startswith("".join(parts[::2])):
        raise InputError(
            f"{place}: cannot find the options. Start each on a line of its own, with (A), (B) and so on in order."
        )
    return text, parts[1::2]
