"""How well a retriever finds the paragraph of a summary, or the chapters of a book, that a question is about.

These are for questions whose evidence is not marked. `harness.evaluation.retrieval` measures recall where it is.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from qa_corpus.english.text import Span, count_words
from qa_corpus.records import Corpus, Section
from qa_corpus.retrieval.book_text import LONGEST_SENTENCE
from qa_corpus.retrieval.retrievers import Retriever, make_retriever, rank_passages, score_passages
from qa_corpus.retrieval.selection import Passages, best_first, within_budget
from qa_corpus.retrieval.settings import QUERIES, RetrievalSettings, retriever_name
from qa_corpus.support.errors import InputError
from qa_corpus.support.formatting import progress_bar
from qa_corpus.support.intervals import interval_notes, mean_interval

Measurement = dict[str, Any]
Figures = dict[str, float]

_RANK_METRICS = {
    "mrr": lambda ranks: 1 / ranks,
    "recall_at_1": lambda ranks: ranks <= 1,
    "recall_at_3": lambda ranks: ranks <= 3,
}
# The retrievers and poolings of `--table`.
_TABLE = [
    ("tfidf-pair", "whole"),
    ("tfidf", "whole"),
    ("bert", "best-sentence"),
    ("sbert", "best-sentence"),
    ("sbert", "mean"),
    ("sbert", "sum"),
    ("bm25", "whole"),
    ("sentence-transformers/all-MiniLM-L6-v2", "best-sentence"),
    ("fusion", "best-sentence"),
    ("rerank", "whole"),
]


def table_settings(base: RetrievalSettings) -> list[RetrievalSettings]:
    """Every built-in method, and the user's own model or InferSent files if `base` names them."""
    plain = replace(base, retriever_model=None, word_vectors=None)
    rows = [replace(plain, retriever=name, pooling=pooling) for name, pooling in _TABLE]
    return rows if base == plain and base.retriever in dict(_TABLE) else [*rows, base]


def measure_summaries(corpus: Corpus, settings: RetrievalSettings, queries: list[str]) -> list[Measurement]:
    """For each kind of query, where the labelled paragraph ranks among those of its summary."""
    labelled = _labelled_sections(corpus)
    retriever = make_retriever(settings)
    works = [work for work, section in labelled for _ in section.questions]
    sizes = [len(section.paragraphs) for _, section in labelled for _ in section.questions]
    shared = {
        "retriever": retriever_name(settings.retriever),
        "pooling": retriever.pooling,
        "weights_hash": retriever.weights_hash,
        "n": len(works),
        "works": len(set(works)),
        "notes": interval_notes(len(set(works))),
        "random": {
            name: float(np.mean([metric(np.arange(1, size + 1)).mean() for size in sizes]))
            for name, metric in _RANK_METRICS.items()
        },
    }
    measurements = []
    for query in queries:
        progress = progress_bar(labelled, f"{settings.retriever}, {query}", unit="summary", delay=2)
        ranks = np.array([rank for _, section in progress for rank in _ranks(retriever, section, query)])
        values = {name: metric(ranks).astype(float).tolist() for name, metric in _RANK_METRICS.items()}
        measurements.append(_means_with_intervals(values, works) | {"query": query} | shared)
    return measurements


def _labelled_sections(corpus: Corpus) -> list[tuple[str, Section]]:
    labelled = [
        (work.id, replace(section, questions=questions))
        for work in corpus.works
        for section in work.sections
        if (questions := [question for question in section.questions if question.evidence_paragraph is not None])
    ]
    if not labelled:
        raise InputError(
            f"{corpus.sources[0].name} does not say which paragraph holds an answer. Use the thesis's retrieval test "
            "set, or give each question in its JSON format a p_label: the paragraph's number, from 0."
        )
    return labelled


def _ranks(retriever: Retriever, section: Section, query: str) -> list[int]:
    queries = [QUERIES[query](question.text, question.options) for question in section.questions]
    scores = score_passages(retriever, section.paragraphs, queries)
    return [
        best_first(row).tolist().index(question.evidence_paragraph) + 1
        for question, row in zip(section.questions, scores, strict=True)
    ]


def _means_with_intervals(values: dict[str, list[float]], works: list[str]) -> Measurement:
    metrics: Measurement = {}
    for name, each in values.items():
        metrics |= {name: float(np.mean(each)), f"{name}_interval": mean_interval(each, works)}
    return metrics


def measure_books(
    books: Iterable[Mapping[str, Any]], retriever: Retriever, query: str, sizes: tuple[int, int], place: str
) -> Measurement:
    """`books` are rows of `gutenberg`, `sizes` the words in a passage and in a context, and `place` names the rows."""
    works, measured, by_chance, total = [], [], [], 0
    for book in progress_bar(books, "Searching", unit="book", delay=2):
        total += len(book["questions"])
        for figures, chance in _measure_book(book, retriever, query, sizes):
            works.append(book["work_id"])
            measured.append(figures)
            by_chance.append(chance)
    if not works:
        raise InputError(
            f"No question in {place} has known chapters. Choose another --split, or build from a source whose sections "
            "have summaries or names such as 'Chapters 1-3'."
        )
    notes = interval_notes(len(set(works)))
    if total > len(works):
        notes.append(f"Left out because their chapters are not known: {total - len(works):,} of {total:,} questions.")
    return _means_with_intervals({name: [each[name] for each in measured] for name in measured[0]}, works) | {
        "query": query,
        "weights_hash": retriever.weights_hash,
        "passage_words": sizes[0],
        "passage_budget": sizes[1],
        "n": len(works),
        "works": len(set(works)),
        "notes": notes,
        "random": {name: float(np.mean([each[name] for each in by_chance])) for name in by_chance[0]},
    }


def _measure_book(
    book: Mapping[str, Any], retriever: Retriever, query: str, sizes: tuple[int, int]
) -> Iterator[tuple[Figures, Figures]]:
    """For each question with known chapters, the retriever's figures and those expected of a random order."""
    questions = [each for each in book["questions"] if each.get("section_start") is not None]
    text, (size, budget) = book["text"], sizes
    if not questions or not (spans := Passages(text, size, min(budget, LONGEST_SENTENCE)).spans):
        return
    queries = [QUERIES[query](each["question"], each.get("options") or []) for each in questions]
    middles, words = np.mean(spans, axis=1), np.array([count_words(text, span) for span in spans])
    for question, ranked in zip(questions, rank_passages(retriever, text, spans, queries), strict=True):
        first, last = question["section_start"], question["section_end"]
        inside, context = (first <= middles) & (middles < last), within_budget(text, ranked, budget)
        share = _share(text, context, (first, last))
        hits = (rank for rank, span in enumerate(ranked, 1) if first <= sum(span) / 2 < last)
        rank = np.float64(next(hits, np.inf))
        figures = {name: float(metric(rank)) for name, metric in _RANK_METRICS.items()}
        yield figures | {"found": float(share > 0), "share": share}, _by_chance(inside, words, budget)


def _share(text: str, context: list[Span], chapters: Span) -> float:
    """Of the context's words, those that lie in the chapters."""
    inside = sum(count_words(text, (max(start, chapters[0]), min(end, chapters[1]))) for start, end in context)
    return inside / sum(count_words(text, span) for span in context)


def _by_chance(inside: np.ndarray, words: np.ndarray, budget: int) -> Figures:
    """The figures expected of a random order. Each array has a value for each passage."""
    ranks = np.arange(1, len(inside) + 1)
    # The chance that the first k passages all miss, for each k.
    missed = np.cumprod(np.maximum(1 - inside.sum() / ranks[::-1], 0))
    first_at = -np.diff(missed, prepend=1)
    shown = int(np.clip(budget // words.mean(), 1, len(words)))
    figures = {name: float(first_at @ metric(ranks)) for name, metric in _RANK_METRICS.items()}
    return figures | {"found": float(1 - missed[shown - 1]), "share": float(words[inside].sum() / words.sum())}
