"""The base class of the configurations, and the columns that most of them share.

A configuration says what it needs of a corpus, which columns it has, and how a work becomes rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, TypeVar

import datasets

from qa_corpus.building.settings import BuildSettings
from qa_corpus.english.text import Span, texts_of
from qa_corpus.records import Corpus, Drop, Question, Section, Work
from qa_corpus.retrieval.book_text import GAP, BookText, fixed_chunks, sentence_chunks
from qa_corpus.retrieval.retrievers import Retriever, rank_passages
from qa_corpus.retrieval.selection import context_of, within_budget
from qa_corpus.retrieval.settings import ANSWER_QUERIES, QUERIES, Query
from qa_corpus.rewriting import ModelRewriter, make_rewriter
from qa_corpus.splits import split_of

T = TypeVar("T")

RANKING_SETTINGS = ("query", "train_query", "pooling", "retriever_model", "word_vectors")
CHUNKING_SETTINGS = ("chunking", "chunk_overlap")
_SHARED_SETTINGS = ("swap_names", "swap_seed", "split_by", "keep_front_matter", "errata")
# A manifest has an entry for each kind of text that one flag applies to.
_FLAGS = {"passage_words": "chunk_words", "passage_budget": "budget"}
_FLAGS |= {"passage_retriever": "retriever", "who_retriever": "retriever"}


Row = dict[str, Any]

# Where a row holds its source's other columns, until the builder gives them their places.
EXTRA = "source columns"
TEXT, NUMBER, FLAG = map(datasets.Value, ["string", "int64", "bool"])
TEXTS, NUMBERS = datasets.List(TEXT), datasets.List(NUMBER)
QUESTION_COLUMNS = dict.fromkeys(["id", "work_id", "title", "author", "section", "question"], TEXT)
QUESTION_COLUMNS |= {"options": TEXTS, "label": NUMBER, "model_written": FLAG}
REVIEW_COLUMNS = dict.fromkeys(["about", "flag", "erratum"], TEXT)
QUESTION_COLUMNS |= REVIEW_COLUMNS | {"source_question": TEXT, "source_options": TEXTS, "source_label": NUMBER}
CHOICE_COLUMNS = {"options", "label", "source_options", "source_label"}
_OFFSETS = datasets.List(NUMBERS)
QUIZ_FILE_COLUMNS = {"kind": TEXT, "edition": NUMBER, "evidence": _OFFSETS, "decoys": _OFFSETS}
"""Only a configuration that holds questions from quiz files has these."""
SPANS = datasets.List({"start": NUMBER, "end": NUMBER})
_CONTEXT_COLUMNS = {"context": TEXT, "context_spans": SPANS, "context_query": TEXT}


class Configuration(ABC):
    columns: ClassVar[dict[str, Any]] = QUESTION_COLUMNS | _CONTEXT_COLUMNS
    # Otherwise it needs summaries.
    needs_books = False
    accepts_pairs = False
    accepts_open_questions = False
    # Whether its contexts are chosen by where the answer is known to be, so that a score on it is a ceiling.
    is_oracle = False
    # Whether --rewriter changes its rows.
    rewrites = False
    # The settings that change its rows, besides those that change every configuration's.
    own_settings: ClassVar[tuple[str, ...]] = ()
    # Shown when no question can be used.
    remedy = "It needs summaries: add a source that has them, or a 'summary' column."

    def __init__(self, corpus: Corpus, settings: BuildSettings, retriever: Retriever, cache: dict[Any, Any]) -> None:
        self.settings, self.retriever, self._cache = settings, retriever, cache
        self.works = {work.id: work for work in corpus.works}

    @classmethod
    def changed_settings(cls, recorded: dict[str, Any]) -> dict[str, Any]:
        """A build's settings that change these rows and are not the defaults, under the names of their flags."""
        defaults, names = BuildSettings().recorded(), [*_SHARED_SETTINGS, *cls.own_settings]
        changed = [name for name in names if recorded.get(name, defaults.get(name)) != defaults.get(name)]
        return {_FLAGS.get(name, name): recorded[name] for name in changed}

    @abstractmethod
    def rows(self, work: Work, split: str) -> Iterable[Row]:
        """The rows of a work that holds only this split's usable questions. Keys that are not columns are ignored."""

    def section_drop_reason(self, work: Work, section: Section) -> str | None:
        """Why the section's questions cannot be used, or None if they can."""
        if self.needs_books and work.book is None:
            return "no book"
        if section.holds_pairs and not self.accepts_pairs:
            return "an entailment pair"
        if section.holds_open and not self.accepts_open_questions:
            return "no options"
        return None if self.needs_books or section.paragraphs else "no summary"

    def question_drop_reason(self, work: Work, question: Question) -> str | None:
        """The same for one question of a usable section."""
        return None

    def drops(self) -> Iterator[Drop]:
        for work in self.works.values():
            for section in work.sections:
                whole_section = self.section_drop_reason(work, section)
                for question in section.questions:
                    if reason := whole_section or self.question_drop_reason(work, question):
                        yield Drop("question", reason, question.place)

    def works_in(self, split: str) -> Iterator[Work]:
        """Each work with only its usable questions of this split."""
        for work in self.works.values():
            sections = []
            for section in work.sections:
                questions = [q for q in section.questions if split_of(work, q, self.settings.split_by) == split]
                if questions and not self.section_drop_reason(work, section):
                    usable = [question for question in questions if not self.question_drop_reason(work, question)]
                    if usable:
                        sections.append(replace(section, questions=usable))
            if sections:
                yield replace(work, sections=sections)

    def cached(self, function: Callable[..., T], work: Work, *arguments: Any) -> T:
        """`function` of the work with all its sections, computed once for all the configurations of a build."""
        if (key := (function, work.id, *arguments)) not in self._cache:
            self._cache[key] = function(self.works[work.id], *arguments)
        return self._cache[key]

    @property
    def rewriter(self) -> ModelRewriter | None:
        """One model serves all the configurations of a build."""
        settings = self.settings
        if not (self.rewrites and settings.rewriter):
            return None
        if ModelRewriter not in self._cache:
            options = settings.rewriter_endpoint, settings.device, settings.trust_remote_code, settings.api_key_env
            self._cache[ModelRewriter] = make_rewriter(
                str(settings.rewriter), *options, resume=settings.resume, overwrite=settings.overwrite
            )
        return self._cache[ModelRewriter]

    def chunks(self, text: str, size: int, longest_sentence: int) -> list[Span]:
        if self.settings.chunking == "fixed":
            return fixed_chunks(text, size, self.settings.chunk_overlap)
        return sentence_chunks(text, size, self.settings.chunk_overlap, longest_sentence)

    def query_in(self, split: str) -> str:
        return (split == "train" and self.settings.train_query) or self.settings.query

    def retrieve(
        self, text: str, spans: list[Span], questions: list[Question], query: str, budget: int, only_these: bool = False
    ) -> list[list[Span]]:
        """For each question, the best spans that fit a budget of words, and at least one.

        A retriever may cut the text in its own way, unless it must choose among `only_these` spans.
        """
        rank = partial(rank_passages, self.retriever) if only_these else self.retriever.rank
        rankings = rank(text, spans, [_queries(query, each) for each in questions])
        return [within_budget(text, ranked, budget) for ranked in rankings]


def _queries(query: str, question: Question) -> list[Query]:
    if query in ANSWER_QUERIES:
        return ANSWER_QUERIES[query](question.text, question.options[question.label or 0])
    return QUERIES[query](question.text, question.options)


def questions_of(work: Work) -> list[tuple[Section, Question]]:
    return [(section, question) for section in work.sections for question in section.questions]


def work_columns(work: Work) -> Row:
    return {"work_id": work.id, "title": work.title, "author": work.author}


def question_columns(work: Work, section: Section, question: Question) -> Row:
    row = work_columns(work) | {"id": work.id_of(question), "section": section.name, "question": question.text}
    row |= {"options": question.options, "label": question.label, "model_written": question.model_written}
    row |= {"about": question.about, "flag": question.flag, "erratum": question.erratum}
    row |= {name: getattr(question, name) for name in QUIZ_FILE_COLUMNS}
    source = question.original or question
    originals = {"question": source.text, "options": source.options, "label": source.label}
    row |= {f"source_{name}": value if value != row[name] else None for name, value in originals.items()}
    return row | {EXTRA: question.extra}


def context_columns(text: str, spans: list[Span], query: str = "") -> Row:
    offsets = [{"start": start, "end": end} for start, end in spans]
    return {"context": context_of(text, spans), "context_spans": offsets, "context_query": query}


def excerpt_of(text: str, spans: list[Span]) -> Row:
    """The context columns for stretches of a book, word for word, with a mark at each gap."""
    return context_columns(text, spans) | {"context": GAP.join(texts_of(text, spans))}


def with_question_columns(columns: Row, added: Row) -> Row:
    """Where a row holds a list of questions, the columns go on each of those."""
    if "questions" in columns:
        return columns | {"questions": datasets.List(columns["questions"].feature | added)}
    return columns | added


def passage_columns(book: BookText, spans: list[Span], query: str = "") -> Row:
    return context_columns(book.text, spans, query) | {"context": book.context(spans)}
