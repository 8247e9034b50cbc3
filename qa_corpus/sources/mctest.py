"""MCTest (Richardson et al. 2013): a story and its questions on each line of a .tsv, and their answers in a .ans."""

import csv
import re
from collections.abc import Iterator
from typing import Literal

from qa_corpus.records import Place, Question
from qa_corpus.sources import passages
from qa_corpus.sources.files import MAX_SOURCE_BYTES
from qa_corpus.sources.passages import plain_paragraphs
from qa_corpus.sources.source_file import DELIMITED, SourceFile
from qa_corpus.support.errors import InputError

_STORY_CELLS = 3
_QUESTION_CELLS = 5
_KIND = re.compile(r"\s*(?:one|multiple):", re.IGNORECASE)
_FIRST_LINE = re.compile(rf'\s*(?:[^\t\r\n]*\t){{{_STORY_CELLS}}}"?{_KIND.pattern}', re.IGNORECASE)
# Tells a file that has lost its tabs or gained a title, so that the message can be about MCTest.
_PROPERTIES = re.compile(r"Author: \d+;Work Time\(s\):")
# The published files quote nothing. A spreadsheet that saves one does.
_QUOTED_CELL = re.compile(r'\t"(?:one:|multiple:|Author:|[^\t"]*"")')


class MCTest(passages.Reader):
    def recognises(self, file: SourceFile) -> bool:
        return file.suffix in DELIMITED and bool(_FIRST_LINE.match(file.text) or _PROPERTIES.search(file.text[:2000]))

    def read(self, file: SourceFile) -> Iterator[passages.Passage]:
        stories = list(_stories(file))
        for (cells, place), (letters, answers_at) in zip(stories, _answers(file, len(stories)), strict=True):
            story = cells[_STORY_CELLS - 1]
            questions = _questions(cells[_STORY_CELLS:], letters, place, answers_at)
            yield passages.passage(plain_paragraphs(story), questions, place, file.split)


def _stories(file: SourceFile) -> Iterator[tuple[list[str], Place]]:
    csv.field_size_limit(MAX_SOURCE_BYTES)
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if _QUOTED_CELL.search(file.text) else csv.QUOTE_NONE
    for number, line in file.lines():
        cells = next(csv.reader([line.rstrip()], delimiter="\t", quoting=quoting))
        cells = [cell.replace("\\newline", "\n").replace("\\tab", " ") for cell in cells]
        asked = cells[_STORY_CELLS:]
        if not asked or len(asked) % _QUESTION_CELLS or not all(map(_KIND.match, asked[::_QUESTION_CELLS])):
            raise InputError(
                f"{file.path}, line {number}: wrong shape. A line of MCTest has an id, properties and the story, then "
                "each question ('one: ...' or 'multiple: ...') and its four options, parted by tabs."
            )
        yield cells, file.at(f"line {number}")


def _answers(file: SourceFile, stories: int) -> list[tuple[list[str], Place]]:
    key = file.companion(".ans")
    if key is None:
        raise InputError(
            f"{file.path} is MCTest, whose answers are in a file of the same name that ends in .ans, and there is none "
            "beside it. Put it there."
        )
    answers = [(re.findall(r"\w+", line), key.at(f"line {number}")) for number, line in key.lines()]
    if len(answers) != stories:
        raise InputError(
            f"{key.path} does not match {file.path.name}: it answers {len(answers)} of the {stories} stories. "
            "Use the .ans file that was published with it."
        )
    return answers


def _questions(cells: list[str], letters: list[str], place: Place, answers_at: Place) -> Iterator[Question]:
    groups = [cells[start : start + _QUESTION_CELLS] for start in range(0, len(cells), _QUESTION_CELLS)]
    if len(letters) != len(groups) or not set(map(str.upper, letters)) <= set("ABCD"):
        raise InputError(f"{answers_at} does not match {place}. It should be {len(groups)} letters from A to D.")
    for number, ((text, *options), letter) in enumerate(zip(groups, letters, strict=True), start=1):
        label = passages.letter_label(letter, answers_at)
        yield passages.question(text.partition(":")[2], options, label, passages.question_place(place, number))
