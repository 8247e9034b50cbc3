"""`--overflow retrieve`: as many of a context's best passages as the model can read."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from harness.evaluation.fitting import largest_count, require_room
from harness.evaluation.passage_sizes import PassageSizes
from harness.questions import Question
from harness.scorers.protocol import Scorer
from qa_corpus.english.text import WORD, Span, texts_of
from qa_corpus.retrieval.book_text import BookText
from qa_corpus.retrieval.proximity import proximity_scores
from qa_corpus.retrieval.retrievers import Retriever, score_passages
from qa_corpus.retrieval.selection import best_first, joined
from qa_corpus.retrieval.settings import PASSAGE_WORDS, Query
from qa_corpus.retrieval.terms import TermPlaces

# Up to this length it is quick to try contexts on the scorer itself, which wastes no token.
_MOST_TOKENS_TRIED = 4096


class _Passages:
    def __init__(self, text: str) -> None:
        self.spans = readable(text).chunks(PASSAGE_WORDS)
        self.texts = texts_of(text, self.spans)
        self.words = np.array([len(each.split()) for each in self.texts], int)
        self.sizes: WeakKeyDictionary[Scorer, PassageSizes] = WeakKeyDictionary()

    @cached_property
    def index(self) -> TermPlaces:
        return TermPlaces(self.texts)


# Questions on one context come together, so a book is indexed once.
@lru_cache(1)
def readable(text: str) -> BookText:
    return BookText(text)


_passages = lru_cache(1)(_Passages)


def passage_scores(questions: Sequence[Question], retriever: Retriever | None) -> Callable[[Question], np.ndarray]:
    """For any of these questions on one context. A retriever indexes at every call, so it is asked all at once."""
    text = questions[0].context
    if retriever is None:
        return lambda question: proximity_scores(_passages(text).index, question.text, question.options)
    rows = score_passages(retriever, _passages(text).texts, [[Query(each.text, each.options)] for each in questions])
    by_id = {question.id: row for question, row in zip(questions, rows, strict=True)}
    return lambda question: by_id[question.id]


def retrieved_spans(
    question: Question, scorer: Scorer, budget: int | None = None, retriever: Retriever | None = None
) -> list[Span]:
    """As many of the context's best passages as fit the model, and `budget` words, in reading order."""
    require_room(question, scorer)
    return best_spans(question, passage_scores([question], retriever)(question), scorer, budget)


def best_spans(question: Question, scores: np.ndarray, scorer: Scorer, budget: int | None = None) -> list[Span]:
    text, passages, ranked = question.context, _passages(question.context), best_first(scores)
    most_words = min(budget or len(text), scorer.max_length or len(text))
    ranked = ranked[: max(1, int(np.searchsorted(passages.words[ranked].cumsum(), most_words, side="right")))]
    spans = [passages.spans[place] for place in ranked.tolist()]
    if scorer.max_length is None or most_words <= _MOST_TOKENS_TRIED:
        return _by_trial(question, spans, scorer)
    if scorer not in passages.sizes:
        passages.sizes[scorer] = PassageSizes(readable(text), passages.spans, scorer, question)
    chosen = joined(text, spans[: passages.sizes[scorer].most_that_fit(question, ranked)])
    # The sizes are a guess without the scorer's tokenizer, or if a user's template rewrites the context.
    is_sure = scorer.tokenizer is not None and not (scorer.prompts and scorer.prompts.template)
    return chosen if chosen and (is_sure or _fit(question, chosen, scorer)) else _by_trial(question, spans, scorer)


def _fit(question: Question, spans: list[Span], scorer: Scorer) -> bool:
    return scorer.fits(replace(question, context=readable(question.context).context(spans)))


def _by_trial(question: Question, ranked: list[Span], scorer: Scorer) -> list[Span]:
    text = question.context
    count = largest_count(lambda count: _fit(question, joined(text, ranked[:count]), scorer), len(ranked))
    if count or not ranked:
        return joined(text, ranked[:count])
    start, end = ranked[0]
    ends = [start, *(word.end() for word in WORD.finditer(text, start, end))]
    words = largest_count(lambda words: _fit(question, [(start, ends[words])], scorer), len(ends) - 1)
    return [(start, ends[words])]
