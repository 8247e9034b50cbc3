"""`paragraph`: each question with the best paragraph of its section's summary."""

from typing import ClassVar

from qa_corpus.building.configuration import RANKING_SETTINGS, Row, context_columns
from qa_corpus.configurations.summary import Summary
from qa_corpus.english.text import paragraph_spans
from qa_corpus.records import Section


class Paragraph(Summary):
    own_settings: ClassVar[tuple[str, ...]] = ("retriever", *RANKING_SETTINGS)

    def contexts(self, section: Section, split: str) -> list[Row]:
        summary, query = section.summary, self.query_in(split)
        found = self.retrieve(summary, paragraph_spans(summary), section.questions, query, budget=0, only_these=True)
        return [context_columns(summary, spans, query) for spans in found]
