"""SQuAD 1.1 and 2.0 (Rajpurkar et al. 2016, 2018). An article is a work, and each paragraph a section."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from qa_corpus.english.answers import find_answer, is_at
from qa_corpus.english.text import clean, comparable
from qa_corpus.records import Answer, Drop, Place, Question
from qa_corpus.sources import passages
from qa_corpus.sources.fields import check_size
from qa_corpus.sources.source_file import SourceFile

# Keeps the article "Frankenstein" apart from the novel.
_AUTHOR = "Wikipedia"


class Squad(passages.Reader):
    """In its own layout: articles that hold paragraphs that hold questions."""

    def recognises(self, file: SourceFile) -> bool:
        articles = file.first_record.get("data")
        return isinstance(articles, list) and any(
            isinstance(each, dict) and "paragraphs" in each for each in articles[:1]
        )

    def read(self, file: SourceFile) -> Iterator[passages.Passage]:
        for number, value in enumerate(file.first_record["data"], start=1):
            article = passages.validated(_Article, value, file.at(f"article {number}"))
            for index, each in enumerate(article.paragraphs, start=1):
                place = file.at(f"article {number}, paragraph {index}")
                paragraph = passages.validated(_Paragraph, each, place)
                places = [passages.question_place(place, count + 1) for count in range(len(paragraph.qas))]
                asked = [(passages.validated(Asked, qa, at), at) for qa, at in zip(paragraph.qas, places, strict=True)]
                yield _squad_passage(article.title, paragraph.context, asked, place, file.split)


class SquadRows(passages.Reader):
    """As the hub has it: a row for each question, which repeats the paragraph."""

    resembles_question_table = True

    def recognises(self, file: SourceFile) -> bool:
        answers = file.first_record.get("answers")
        return isinstance(answers, dict) and "answer_start" in answers

    def read(self, file: SourceFile) -> Iterator[passages.Passage]:
        asked_on: dict[tuple[str, str], list[tuple[Asked, Place]]] = defaultdict(list)
        for value, place in file.records:
            row = passages.validated(_Row, value, place)
            texts, starts = row.answers.text, row.answers.answer_start
            passages.require_one_each(place, text=texts, answer_start=starts)
            marks = [Marked(text=text, answer_start=start) for text, start in zip(texts, starts, strict=True)]
            asked_on[row.title, row.context].append((Asked(question=row.question, answers=marks, id=row.id), place))
        for (title, context), asked in asked_on.items():
            yield _squad_passage(title, context, asked, asked[0][1], file.split)


class Marked(passages.Shape):
    text: str
    answer_start: int | None = None


class Asked(passages.Shape):
    question: str
    answers: list[Marked]
    id: str = ""
    is_impossible: bool = False


class _Paragraph(passages.Shape):
    context: str
    qas: list[Any]


class _Article(passages.Shape):
    paragraphs: list[Any]
    title: str = ""


def _squad_passage(
    title: str, context: str, asked: Sequence[tuple[Asked, Place]], place: Place, split: str | None
) -> passages.Passage:
    """The context is kept as it is, because the offsets count its characters."""
    drops: list[Drop] = []
    questions = tuple(_numbered([_question(each, context, at, drops) for each, at in asked], context))
    name, paragraphs = clean(title.replace("_", " ")), (context,) if context.strip() else ()
    return passages.Passage(name, _AUTHOR if name else "", "", paragraphs, questions, place, split, drops=tuple(drops))


def _numbered(questions: list[Question], context: str) -> Iterator[Question]:
    """SQuAD asks a few questions twice of one paragraph. Published scores count both, so each gets an id."""
    copies: Counter[str] = Counter()
    for question in questions:
        copies[comparable(question.text)] += 1
        yield passages.on_passage(question, f"{context} {copies[comparable(question.text)]}")


def _question(asked: Asked, context: str, place: Place, drops: list[Drop]) -> Question:
    marks = [] if asked.is_impossible else [mark for mark in asked.answers if mark.text.strip()]
    check_size(asked.question, [" ".join(mark.text for mark in marks)], place)
    answers = tuple(dict.fromkeys(_answer(mark, context, place, drops) for mark in marks))
    return Question(clean(asked.question), (), None, place, answers=answers, source_id=asked.id)


def _answer(mark: Marked, context: str, place: Place, drops: list[Drop]) -> Answer:
    if mark.answer_start is None or is_at(context, mark.text, mark.answer_start):
        return Answer(mark.text, mark.answer_start)
    span = find_answer(context, mark.text, mark.answer_start)
    fate = "replaced by the nearest place with its text" if span else "the context lacks its text"
    drops.append(Drop("answer offset", f"wrong, and {fate}", place))
    return Answer(context[span[0] : span[1]], span[0]) if span else Answer(mark.text)


class _Answers(passages.Shape):
    text: list[str]
    answer_start: list[int]


class _Row(passages.Shape):
    context: str
    question: str
    answers: _Answers
    id: str = ""
    title: str = ""
