"""Inputs too long for the model lose context, never the question or an option."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from harness.evaluation.best_passages import best_spans, passage_scores, readable
from harness.evaluation.fitting import characters_asked, require_room
from harness.evaluation.shared_cuts import beginning, windows
from harness.questions import Question
from harness.scorers.function import fits_by_characters
from harness.scorers.protocol import Scorer
from harness.settings import ContextSettings, ModelSettings
from qa_corpus.retrieval.retrievers import Retriever, make_retriever
from qa_corpus.retrieval.settings import RetrievalSettings
from qa_corpus.support.errors import InputError

# So many characters of a context are surely more tokens than one character of a question.
_FAR_PAST = 20

Spans = list[list[int]]


class Overflow(NamedTuple):
    policy: str
    retriever: Retriever | None = None
    """None is `proximity`, with an index that a book's questions share."""

    @property
    def shares_cuts(self) -> bool:
        return self.policy != "retrieve"


def overflow_of(settings: ContextSettings, model: ModelSettings, retriever: Any) -> Overflow:
    if retriever is None or settings.retriever in ("auto", "proximity"):
        return Overflow(settings.overflow)
    chosen = RetrievalSettings(retriever=retriever, device=model.device, trust_remote_code=model.trust_remote_code)
    return Overflow(settings.overflow, make_retriever(chosen))


class Shortener:
    """For questions on one context that do not fit. Whatever takes all of the context is done once."""

    def __init__(self, questions: Sequence[Question], scorer: Scorer, overflow: Overflow) -> None:
        for question in questions:
            require_room(question, scorer)
        self._questions, self._scorer, self._overflow = questions, scorer, overflow

    def __call__(self, question: Question) -> tuple[list[Question], Spans]:
        """The inputs, and the parts of the context that they hold."""
        if not self._overflow.shares_cuts:
            spans = best_spans(question, self._scores(question), self._scorer)
            return [replace(question, context=readable(question.context).context(spans))], list(map(list, spans))
        shown = [replace(question, context=cut, title=question.title if cut else "") for cut in self._cuts]
        return shown, [[0, len(question.context if self._overflow.policy == "windows" else self._cuts[0])]]

    @cached_property
    def _scores(self) -> Callable[[Question], np.ndarray]:
        return passage_scores(self._questions, self._overflow.retriever)

    @cached_property
    def _cuts(self) -> list[str]:
        given = self._questions[0].context, self._questions, self._scorer
        return windows(*given) if self._overflow.policy == "windows" else [beginning(*given)]


def too_long(questions: Sequence[Question], scorer: Scorer) -> list[Question]:
    """Of questions on one context. A novel that is far past the limit is not tried with each."""
    first, *others = questions
    first_fits, kept = scorer.fits(first), len(first.context) - _FAR_PAST * characters_asked(first)
    if others and not first_fits and kept > 0 and not scorer.fits(replace(first, context=first.context[:kept])):
        return list(questions)
    return [first] * (not first_fits) + [question for question in others if not scorer.fits(question)]


def fitted(question: Question, scorer: Scorer, policy: str) -> list[Question]:
    """What the model reads in place of a lone question that does not fit."""
    return Shortener([question], scorer, Overflow(policy))(question)[0]


def reads_any_length(scorer: Scorer, questions: Sequence[Question], max_length: int | None) -> bool:
    """It has no limit, or it takes a context with more words than `max_length`, by reading that in parts."""
    if scorer.max_length is None or max_length is None:
        return scorer.max_length is None
    longest = max(questions, key=lambda question: len(question.context))
    is_past = len(longest.context.split()) > max_length and not fits_by_characters(longest, max_length)
    return is_past and scorer.fits(longest)


def fitted_once(question: Question, scorer: Scorer, policy: str) -> tuple[Question, bool]:
    """As one input, and whether it lost context."""
    return (question, False) if scorer.fits(question) else (fitted(question, scorer, policy)[0], True)


def combined(window_scores: Sequence[Sequence[float]]) -> list[float]:
    """An option scores as in the window where it stands out most. Most windows hold no evidence, so no mean."""
    if len(window_scores) == 1:
        return list(window_scores[0])
    scores = np.array(window_scores)
    return (scores - scores.mean(axis=1, keepdims=True)).max(axis=0).tolist()


def refuse_overflow(questions: Sequence[Question], scorer: Scorer) -> None:
    if long := [question.id for question in questions if not scorer.fits(question)]:
        raise InputError(
            f"{len(long):,} of {len(questions):,} inputs are past the limit of {scorer.max_length} tokens; the first "
            f"is question {long[0]}. Choose --overflow retrieve, windows or truncate, or raise --max-length."
        )
