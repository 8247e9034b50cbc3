"""`summary`: each question with the whole summary of its section."""

from collections.abc import Iterator

from qa_corpus.building.configuration import Configuration, Row, context_columns, question_columns
from qa_corpus.records import Section, Work


class Summary(Configuration):
    remedy = f"{Configuration.remedy} For questions on whole books, such as NoCha's, give --books DIR."

    def rows(self, work: Work, split: str) -> Iterator[Row]:
        for section in work.sections:
            for question, context in zip(section.questions, self.contexts(section, split), strict=True):
                yield question_columns(work, section, question) | context

    def contexts(self, section: Section, split: str) -> list[Row]:
        """The context columns of each of the section's questions."""
        return [context_columns(section.summary, [(0, len(section.summary))])] * len(section.questions)
