"""`gutenberg_open`: a row for each book, with its text, its chapters and the questions that are answered in words."""

import datasets

from qa_corpus.building.configuration import CHOICE_COLUMNS, TEXTS, Row
from qa_corpus.configurations.gutenberg import NESTED_COLUMNS, WholeBook
from qa_corpus.records import Question, Section, Work

_ASKED = {name: kind for name, kind in NESTED_COLUMNS.items() if name not in CHOICE_COLUMNS}


class WholeBookOpen(WholeBook):
    accepts_open_questions = True
    remedy = "It needs questions that have a book and neither options nor a summary, as InfiniteBench's En.QA has."
    columns = WholeBook.columns | {"questions": datasets.List(_ASKED | {"answers": TEXTS})}

    def section_drop_reason(self, work: Work, section: Section) -> str | None:
        if not section.holds_open:
            return "has options"
        return "asked of a summary" if section.paragraphs else super().section_drop_reason(work, section)

    def answer_columns(self, question: Question) -> Row:
        return {"answers": [answer.text for answer in question.answers or ()]}
