"""FairytaleQA (Xu et al. 2022): for each story, a table of questions and a table of its sections."""

import re
from collections.abc import Iterator
from pathlib import Path

from qa_corpus.english.text import clean, split_paragraphs
from qa_corpus.sources import passages
from qa_corpus.sources.source_file import DELIMITED, SourceFile
from qa_corpus.sources.table_rows import Layout, Row, delimited_rows, header_columns
from qa_corpus.support.errors import InputError

# Keeps a tale apart from a study guide of the same title.
_AUTHOR = "FairytaleQA"
_ANSWERS = [f"answer{number}" for number in range(1, 7)]
_QUESTIONS = Layout(
    {name: [] for name in ["question", "corsection", *_ANSWERS]}, "cor_section", "cor_section, question, answer1"
)
_STORY = Layout({"section": [], "text": []}, "section", "section, text")
_NAME = re.compile(r"(.+)-(questions|story)(\..+)", re.IGNORECASE)


class FairytaleQA(passages.Reader):
    def recognises(self, file: SourceFile) -> bool:
        """A story is read with its questions, so it is known here but gives nothing."""
        name = _NAME.fullmatch(file.path.name)
        is_story = name is not None and name[2].lower() == "story" and file.path != file.root
        layout, columns = (_STORY, {"section", "text"}) if is_story else (_QUESTIONS, {"question", "corsection"})
        return file.suffix in DELIMITED and columns <= header_columns(file.text, layout)

    def read(self, file: SourceFile) -> Iterator[passages.Passage]:
        if not header_columns(file.text, _QUESTIONS):
            return
        title, story = _story_of(file)
        rows = delimited_rows(story.text, story.path, _STORY)
        sections = {number: row.cells.get("text", "") for row in rows for number in _numbers(row.cells["section"])}
        for row in delimited_rows(file.text, file.path, _QUESTIONS):
            numbers = _evidence(row, sections, story.path)
            paragraphs = tuple(
                filter(None, (clean(part) for each in numbers for part in split_paragraphs(sections[each])))
            )
            asked = passages.open_question(
                row.cells["question"], [row.cells.get(name, "") for name in _ANSWERS], row.place
            )
            questions = (passages.on_passage(asked, " ".join(paragraphs)),)
            name = f"section{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
            yield passages.Passage(title, _AUTHOR, name, paragraphs, questions, row.place, file.split)


def _story_of(file: SourceFile) -> tuple[str, SourceFile]:
    """Beside the questions, or in the same place under section-stories."""
    if name := _NAME.fullmatch(file.path.name):
        folder = file.path.parent if file.archive is not None else file.path.parent.resolve()
        twin = Path(*("section-stories" if part == "questions" else part for part in folder.parts))
        for path in (each / f"{name[1]}-story{name[3]}" for each in (folder, twin)):
            if path.is_file() if file.archive is None else path in file.archive:
                file.companions.append(SourceFile(path, path, file.archive))
                return name[1].replace("-", " "), file.companions[-1]
    raise InputError(
        f"{file.path} holds FairytaleQA's questions, and their story was not found. NAME-questions.csv needs "
        "NAME-story.csv beside it, or in a folder named section-stories beside the folder named questions."
    )


def _numbers(cell: str) -> list[int]:
    return sorted({int(number) for number in re.findall(r"\d{1,9}", re.sub(r"[.,]0+\b", "", cell))})


def _evidence(row: Row, sections: dict[int, str], story: Path) -> list[int]:
    numbers = _numbers(row.cells["corsection"])
    if not numbers or not sections.keys() >= set(numbers):
        raise InputError(
            f"{row.place}: cor_section is {row.cells['corsection'][:80]!r}, and {story.name} has no such section. "
            "Give the numbers of the sections that hold the answer."
        )
    return numbers
