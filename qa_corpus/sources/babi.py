"""bAbI (Weston et al. 2015): numbered lines of a story, among which stand questions on the lines so far."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from qa_corpus.english.text import clean
from qa_corpus.ids import work_id
from qa_corpus.records import Place
from qa_corpus.sources import passages
from qa_corpus.sources.source_file import SourceFile
from qa_corpus.support.errors import InputError

# Each question repeats the story so far, so the rows grow with the square of its length.
MAX_STORY_LINES = 1000

_LINE = re.compile(r"\s*(\d{1,9})\s+(\S.*)", re.DOTALL)
_OPENING = re.compile(r"\s*1\s+\S[^\r\n]*\s+2\s+\S")
_TASK = re.compile(r"qa(\d+)(?:_([a-z-]+)(?=_))?", re.IGNORECASE)


class _Line(NamedTuple):
    text: str
    answer: str | None
    place: Place


@dataclass(frozen=True, slots=True)
class _StorySoFar(passages.Passage):
    """The whole story is the work."""

    story_id: str = ""

    @property
    def work_id(self) -> str:
        return self.story_id


class Babi(passages.Reader):
    def recognises(self, file: SourceFile) -> bool:
        return file.suffix == ".txt" and bool(_OPENING.match(file.text)) and "?" in file.text

    def read(self, file: SourceFile) -> Iterator[passages.Passage]:
        task = _TASK.match(file.path.name)
        section = f"task {task[1]} {task[2] or ''}".replace("-", " ").strip() if task else ""
        for story in _stories(file):
            story_id = work_id("", "", " ".join(line.text for line in story if line.answer is None))
            told: list[str] = []
            for line in story:
                if line.answer is None:
                    told.append(line.text)
                    continue
                text = " ".join(told)
                # "apple,milk" would be one word to the metric.
                asked = passages.open_question(line.text, [line.answer.replace(",", ", ")], line.place)
                questions = (passages.on_passage(asked, text),)
                yield _StorySoFar(
                    "", "", section, (text,) if text else (), questions, line.place, file.split, story_id=story_id
                )


def _stories(file: SourceFile) -> list[list[_Line]]:
    stories: list[list[_Line]] = []
    for number, line in file.lines():
        place, parts = file.at(f"line {number}"), _LINE.fullmatch(line.rstrip("\r\n"))
        if parts and int(parts[1]) == 1:
            stories.append([])
        if not parts or int(parts[1]) != len(stories[-1]) + 1:
            raise InputError(
                f"{file.path}, line {number}: wrong shape. In bAbI each line starts with its number in the story, "
                f"here {len(stories[-1]) + 1}, or with 1 for a new story."
            )
        if len(stories[-1]) >= MAX_STORY_LINES:
            raise InputError(f"{file.path}, line {number}: past the limit of {MAX_STORY_LINES:,} lines in a story.")
        stories[-1].append(_line(parts[2].strip(), place))
    return stories


def _line(text: str, place: Place) -> _Line:
    """A question is followed by a tab, its answer, a tab and the numbers of the lines that support it."""
    question, mark, rest = text.partition("?")
    if not mark:
        return _Line(clean(text), None, place)
    cells = rest.split()
    while len(cells) > 1 and cells[-1].isdigit():
        cells.pop()
    return _Line(question + mark, " ".join(cells), place)
