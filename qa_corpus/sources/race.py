"""RACE (Lai et al. 2017), in its two layouts."""

from collections import defaultdict
from collections.abc import Iterator

from qa_corpus.records import Place, Question
from qa_corpus.sources import passages
from qa_corpus.sources.source_file import SourceFile


class _Passage(passages.Shape):
    article: str
    questions: list[str]
    options: list[list[str]]
    answers: list[str | None]


class Race(passages.Reader):
    """In its own layout: a JSON object for each passage."""

    def recognises(self, file: SourceFile) -> bool:
        keys = file.first_record.keys()
        return "questions" in keys and bool(keys & {"options", "answers"})

    def read(self, file: SourceFile) -> Iterator[passages.Passage]:
        for value, place in file.records:
            record = passages.validated(_Passage, value, place)
            yield passages.passage(record.article.splitlines(), _questions(record, place), place, file.split)


def _questions(record: _Passage, place: Place) -> Iterator[Question]:
    passages.require_one_each(place, questions=record.questions, options=record.options, answers=record.answers)
    for index, text in enumerate(record.questions):
        at = passages.question_place(place, index + 1)
        yield passages.question(text, record.options[index], passages.letter_label(record.answers[index], at), at)


class _Row(passages.Shape):
    article: str
    question: str
    options: list[str]
    answer: str | None = None


class RaceRows(passages.Reader):
    """As the hub has it: a row for each question, which repeats the article."""

    def recognises(self, file: SourceFile) -> bool:
        return file.first_record.keys() >= {"article", "question"}

    def read(self, file: SourceFile) -> Iterator[passages.Passage]:
        questions_on: dict[str, list[Question]] = defaultdict(list)
        for value, place in file.records:
            row = passages.validated(_Row, value, place)
            label = passages.letter_label(row.answer, place)
            questions_on[row.article].append(passages.question(row.question, row.options, label, place))
        for article, questions in questions_on.items():
            yield passages.passage(article.splitlines(), questions, questions[0].place, file.split)
