"""Scores the repair of glued words: a space is taken out of published questions, which are then read as a table."""

import csv
import io
import json
import random
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import typer

from qa_corpus.curation import repair_questions
from qa_corpus.english.text import clean
from qa_corpus.merging import merge
from qa_corpus.sources import read_source


class Story(NamedTuple):
    title: str
    text: str
    questions: list[str]


def main(
    data: Path = typer.Argument(help="The folder that holds literaryqa/ and fairytaleqa/."),  # noqa: B008
    part: str = typer.Option("test", help="test, or validation to develop on."),
    show: int = typer.Option(0, help="Print this many mistakes of each kind."),
    seed: int = 0,
) -> None:
    print("| source | text | questions | restored | changed, clean table | changed, half-glued table |")
    print("|---|---|---|---|---|---|")
    sources = {"LiteraryQA": list(_literaryqa(data, part)), "FairytaleQA": list(_fairytales(data, part))}
    for name, stories in sources.items():
        for with_text in (True, False):
            missed, _ = _mistakes(stories, 1.0, with_text, seed)
            _, changed = _mistakes(stories, 0.0, with_text, seed)
            _, beside_glue = _mistakes(stories, 0.5, with_text, seed)
            cells = [
                f"{1 - missed.share:.1%}",
                *(f"{len(each.words)} of {each.total}" for each in (changed, beside_glue)),
            ]
            print("", name, "yes" if with_text else "no", missed.total, *cells, "", sep=" | ")
            for mistakes in (missed, changed, beside_glue) if show else ():
                print("   ", "; ".join(mistakes.words[:show]))


class Mistakes(NamedTuple):
    words: list[str]
    total: int

    @property
    def share(self) -> float:
        return len(self.words) / max(1, self.total)


def _mistakes(stories: list[Story], glued_share: float, with_text: bool, seed: int) -> tuple[Mistakes, Mistakes]:
    """Among the questions that lost a space, and among the others."""
    draw, rows = random.Random(seed), []
    for story in stories:
        for text in dict.fromkeys(filter(None, map(clean, story.questions))):
            spaces = [at for at, letter in enumerate(text) if letter == " "]
            at = draw.choice(spaces) if spaces and draw.random() < glued_share else len(text)
            row = {"title": story.title, "question": text[:at] + text[at + 1 :], "published": text}
            rows.append(row | {"a": "Yes", "b": "No", "answer": "a"} | ({"summary": story.text} if with_text else {}))
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "questions.jsonl")
        table.write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
        corpus = merge([read_source(table)])
    repair_questions(corpus)
    results: dict[bool, list[str]] = {True: [], False: []}
    for question in (each for work in corpus.works for section in work.sections for each in section.questions):
        published, read = question.extra["published"], (question.original or question).text
        results[read != published].append(_difference(published, question.text))
    glued, others = (Mistakes([each for each in results[key] if each], len(results[key])) for key in (True, False))
    return glued, others


def _difference(published: str, repaired: str) -> str:
    if published == repaired:
        return ""
    old, new = published.split(), repaired.split()
    return " ".join([*(word for word in old if word not in new), "->", *(word for word in new if word not in old)])


def _literaryqa(data: Path, part: str) -> Iterator[Story]:
    for line in (data / f"literaryqa/{part}.jsonl").read_text(encoding="utf-8").splitlines():
        work = json.loads(line)
        yield Story(work["title"], work["summary"], [each["question"] for each in work["qas"]])


def _fairytales(data: Path, part: str) -> Iterator[Story]:
    with tarfile.open(data / "fairytaleqa/FairytaleQA.tar.gz") as archive:
        folder = "/test/" if part == "test" else "/val/"
        files = {each.name: archive.extractfile(each) for each in archive if folder in each.name}
        tables = {name: list(csv.DictReader(io.TextIOWrapper(file, "utf-8"))) for name, file in files.items() if file}
    for name, rows in sorted(tables.items()):
        if name.endswith("-questions.csv"):
            story = tables[name.replace("/questions/", "/section-stories/").replace("-questions.", "-story.")]
            title = Path(name).name.removesuffix("-questions.csv")
            yield Story(title, "\n\n".join(row["text"] for row in story), [row["question"] for row in rows])


if __name__ == "__main__":
    typer.run(main)
