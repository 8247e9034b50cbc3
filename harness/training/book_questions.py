"""Pretraining questions for BookQA's network, made from the training books as training starts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from harness.questions import Example
from harness.tasks.cast import CastQuestion, find_characters
from qa_corpus.characters import Cast, Character
from qa_corpus.characters.who_questions import FURTHER_FORMS, generate_questions
from qa_corpus.english.text import Span

_MOST_QUESTIONS = 100_000


def questions_from_books(examples: Sequence[Example]) -> list[Example]:
    """All that the examples' books give, up to an equal share of the limit for each."""
    asked = [(each.work_id, each.question) for each in examples]
    books = {work: question for work, question in asked if isinstance(question, CastQuestion) and question.book}
    return [made for work, each in books.items() for made in _made(work, each, max(1, _MOST_QUESTIONS // len(books)))]


def _made(work_id: str, asked: CastQuestion, count: int) -> Iterator[Example]:
    spans: dict[int, list[Span]] = defaultdict(list)
    for mention in find_characters(asked.book, asked.aliases):
        spans[mention.option].append((mention.start, mention.end))
    cast = Cast(tuple(Character(asked.options[at], asked.aliases[at], None, tuple(each)) for at, each in spans.items()))
    for number, (text, answer, (start, end)) in enumerate(generate_questions(asked.book, cast, count, FURTHER_FORMS)):
        question = replace(asked, id=f"{work_id} generated {number}", text=text, context=asked.book[start:end])
        yield Example(question, work_id, asked.options.index(answer.name))
