"""`gutenberg_evidence`: each question of a quiz file with only the paragraphs of its edits and quotes.

The decoys are among them, so a reader must still work out who is meant. No search can give a reader more.
"""

from collections.abc import Iterator

from qa_corpus.books.alignment import layout_of
from qa_corpus.building.configuration import Configuration, Row, excerpt_of, question_columns, questions_of
from qa_corpus.configurations.gutenberg_chapters import Chapters, excerpt_columns
from qa_corpus.english.text import paragraphs_over
from qa_corpus.records import Question, Work
from qa_corpus.retrieval.selection import joined


class Evidence(Configuration):
    needs_books = True
    is_oracle = True
    remedy = "It needs the questions of a quiz file, such as those of novels, and their books."
    columns = Chapters.columns

    def question_drop_reason(self, work: Work, question: Question) -> str | None:
        return None if question.evidence else "no marked evidence"

    def rows(self, work: Work, split: str) -> Iterator[Row]:
        layout = self.cached(layout_of, work)
        text = layout.book.text
        for section, question in questions_of(work):
            spans = joined(text, paragraphs_over(text, question.evidence + question.decoys))
            yield question_columns(work, section, question) | excerpt_columns(layout, section, excerpt_of(text, spans))
