"""`chunked`: each question with the best chunks of its section's summary, in reading order."""

from typing import ClassVar

from qa_corpus.building.configuration import CHUNKING_SETTINGS, RANKING_SETTINGS, Row, context_columns
from qa_corpus.configurations.summary import Summary
from qa_corpus.records import Section


class Chunked(Summary):
    own_settings: ClassVar[tuple[str, ...]] = (
        "retriever",
        "chunk_words",
        "budget",
        *RANKING_SETTINGS,
        *CHUNKING_SETTINGS,
    )

    def contexts(self, section: Section, split: str) -> list[Row]:
        summary, (size, budget) = section.summary, self.settings.chunk_sizes
        query = self.query_in(split)
        found = self.retrieve(summary, self.chunks(summary, size, budget), section.questions, query, budget)
        return [context_columns(summary, spans, query) for spans in found]
