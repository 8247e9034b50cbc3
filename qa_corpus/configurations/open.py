"""`open`: questions that are answered in words, among them quiz questions without their options."""

import re
from collections.abc import Iterator

from qa_corpus.building.configuration import (
    CHOICE_COLUMNS,
    NUMBERS,
    QUESTION_COLUMNS,
    TEXT,
    TEXTS,
    Configuration,
    Row,
    question_columns,
    questions_of,
)
from qa_corpus.english.answers import is_answerable
from qa_corpus.records import Answer, Question, Work
from qa_corpus.sources.passages import WITHHELD
from qa_corpus.statements import pointer_in, references
from qa_corpus.statements.reading import read_options

NO_OFFSET = -1
KEY_WITHHELD = "answer key withheld"
_ASKED = {name: kind for name, kind in QUESTION_COLUMNS.items() if name not in CHOICE_COLUMNS}
_POINTS_AT_OPTIONS = re.compile(
    r"the ?following(?! (?:day|morning|evening|night|week|month|year|spring|summer|autumn|fall|winter)\b)"
    r"|\b(?:(?:which|all|each|one) (?:one )?of ?these|(?:listed|named|shown) (?:below|here)|the (?:options|choices)\b)"
    r"|^(?:which|what) (?:\w+ )?(?:is|are) (?:not )?(?:true|false|correct|incorrect|right|wrong)"
    r"(?: (?:about|of|according)\b|\W*$)"
    r"|\bwhich (?:\w+ )?(?:statement|sentence|option)s?\b"
    r"|\bbest (?:describes|summari[sz]es|title|characteri[sz]es|explains)\b",
    re.IGNORECASE,
)
# "Which city does Ann not visit?" has endless answers. "Why does Ann not go?" has one.
_ODD_ONE_OUT = re.compile(r"\b(?:NOT|EXCEPT)\b|(?i:\bexcept\W*$|^(?:which|who)(?: [\w’']+){0,5} (?:not|never)\b)")


class Open(Configuration):
    accepts_open_questions = True
    columns = _ASKED | {"answers": TEXTS, "answer_starts": NUMBERS, "context": TEXT, "source_id": TEXT}

    def question_drop_reason(self, work: Work, question: Question) -> str | None:
        if question.label == WITHHELD:
            return KEY_WITHHELD
        return None if stands_alone(question) else "cannot be asked without its options"

    def rows(self, work: Work, split: str) -> Iterator[Row]:
        for section, question in questions_of(work):
            yield question_columns(work, section, question) | {
                "answers": [answer.text for answer in answers_of(question)],
                "answer_starts": [NO_OFFSET if each.start is None else each.start for each in answers_of(question)],
                "context": section.summary,
                "source_id": question.source_id,
            }


def answers_of(question: Question) -> tuple[Answer, ...]:
    return (Answer(question.options[question.label or 0]),) if question.answers is None else question.answers


def stands_alone(question: Question) -> bool:
    """Whether it can be answered by someone who does not see its options."""
    if question.is_open:
        return True
    if _POINTS_AT_OPTIONS.search(question.text) or _ODD_ONE_OUT.search(question.text):
        return False
    label = question.label or 0
    right = question.options[label]
    # Reading all the options is slow, and few answers look like "All of the above".
    refers = pointer_in(read_options([right], [])[0].text) and references(read_options(question.options, []))[label]
    return is_answerable([right]) and not refers
