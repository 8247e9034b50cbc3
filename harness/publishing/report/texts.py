"""A run stores no text, so its questions are found again in its dataset."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from harness.baselines.book_index import book_of
from harness.evaluation.novel import NAME as NOVEL_READER
from harness.publishing.report.public import settings_of
from harness.questions import Example, Question
from harness.runs.folder import Run
from harness.tasks import make_task
from harness.tasks.cast import CastQuestion, require_cast
from harness.tasks.rows import Rows, open_rows, rows_hash
from harness.tasks.shortlist import shortlisted
from qa_corpus.english.text import Span
from qa_corpus.support.errors import InputError

_REMEDY = "Give --data the build that it was run on, or --scores-only to leave the questions out."


class Texts(NamedTuple):
    questions: dict[str, Question]
    as_asked: dict[str, Question]
    """The same, but for a "Who" question that a model read as a shortlist with a few sentences, or in its book."""
    titles: dict[str, str]
    sections: dict[str, Span]
    """Where each question's chapters lie in its context, if that is a whole book."""


def text_finder(data: str | Path | None) -> Callable[[Run], Texts]:
    """`data` stands in for the dataset that each run names."""
    opened = cache(open_rows)

    def find(run: Run) -> Texts:
        place = data or run.results.data
        try:
            rows = opened(place, run.results.config, run.results.split)
        except InputError as error:
            raise InputError(f"Cannot show the questions of {run.folder}. {_REMEDY}\nCause: {error}") from error
        examples = _examples(run, rows)
        questions = {each.question.id: each.question for each in examples}
        sections = {each.question.id: each.section for each in examples if each.section}
        return Texts(questions, _as_asked(run, questions), _titles(rows), sections)

    return find


def _examples(run: Run, rows: Rows) -> list[Example]:
    # With its threshold given, a task has no need of the validation split.
    settings = replace(settings_of(run.results), threshold=run.results.threshold)
    examples = make_task(rows, run.results.limit, settings).examples
    if rows_hash(examples) != run.results.rows_hash:
        raise InputError(f"{rows.place} does not hold the rows that {run.folder} was run on. {_REMEDY}")
    return examples


def _as_asked(run: Run, questions: dict[str, Question]) -> dict[str, Question]:
    def asked(question: Question) -> Question:
        if shortlist := run.results.shortlist:
            return shortlisted(require_cast(question, "The report"), shortlist["words"])
        if isinstance(question, CastQuestion) and run.results.model.startswith(NOVEL_READER):
            return replace(question, context=book_of(question))
        return question

    return {key: asked(each) for key, each in questions.items()}


def _titles(rows: Rows) -> dict[str, str]:
    return {row["work_id"]: str(row["title"]) for row in rows.rows if row.get("title")}
