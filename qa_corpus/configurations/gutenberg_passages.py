"""`gutenberg_passages`: each question with the best passages of its book."""

from collections import defaultdict
from collections.abc import Iterator

from qa_corpus.books.alignment import layout_of
from qa_corpus.building.configuration import (
    CHUNKING_SETTINGS,
    RANKING_SETTINGS,
    Configuration,
    Row,
    passage_columns,
    question_columns,
    questions_of,
)
from qa_corpus.configurations.gutenberg import WholeBook
from qa_corpus.configurations.gutenberg_chapters import Chapters, chapters_for, excerpt_columns
from qa_corpus.english.text import Span
from qa_corpus.records import Work
from qa_corpus.retrieval.book_text import LONGEST_SENTENCE, BookText
from qa_corpus.retrieval.retrievers import for_books


class Passages(Configuration):
    own_settings = (
        "within_chapters",
        "passage_retriever",
        "passage_words",
        "passage_budget",
        *RANKING_SETTINGS,
        *CHUNKING_SETTINGS,
    )
    needs_books = True
    remedy = WholeBook.remedy
    columns = Chapters.columns

    def rows(self, work: Work, split: str) -> Iterator[Row]:
        self.retriever = for_books(self.settings, self.retriever)
        layout = self.cached(layout_of, work)
        text, (size, budget) = layout.book.text, self.settings.passage_sizes
        # Each stretch of the book is indexed once, for all the questions that search it.
        asked_of = defaultdict(list)
        for section, question in questions_of(work):
            searched = chapters_for(question, section, layout) if self.settings.within_chapters else ((0, len(text)),)
            asked_of[searched].append((section, question))
        book, query = BookText(text, min(budget, LONGEST_SENTENCE)), self.query_in(split)
        for searched, asked in asked_of.items():
            chunks = [chunk for span in searched for chunk in self._chunks(book, span, size)]
            questions = [question for _, question in asked]
            found = self.retrieve(text, chunks, questions, query, budget, only_these=self.settings.within_chapters)
            for (section, question), spans in zip(asked, found, strict=True):
                excerpt = excerpt_columns(layout, section, passage_columns(book, spans, query))
                yield question_columns(work, section, question) | excerpt

    def _chunks(self, book: BookText, within: Span, size: int) -> list[Span]:
        if self.settings.chunking == "sentences":
            return book.chunks(size, self.settings.chunk_overlap, within)
        first = within[0]
        return [(first + start, first + end) for start, end in self.chunks(book.text[slice(*within)], size, size)]
