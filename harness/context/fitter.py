"""Fits each of a run's questions to the scorer, and notes which parts of its context it was given."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from harness.context.around_section import in_book
from harness.context.limits import too_long
from harness.context.overflows import Overflow, Shorten, Spans, fail
from harness.endpoints.scoring import ServerScorer
from harness.outputs import Answer
from harness.questions import Key, Question
from harness.scorers.protocol import Scorer, Streaming
from harness.tasks.prompts import Numbered
from harness.tasks.shortlist import SHORTLISTED
from qa_corpus.support.errors import InputError

# An endpoint has requests on several contexts under way.
_OPEN_CONTEXTS = 16


class Inputs(NamedTuple):
    """What the scorer is shown for one question: one input, or one for each window."""

    key: Key
    shown: list[Question]
    overflowed: bool


class Fitter:
    """`parts` has, by question, the spans of the row's context that were given. One that is absent got it all."""

    def __init__(
        self, scorer: Scorer, overflow: Overflow, questions: Sequence[Question], parts: dict[Key, Spans]
    ) -> None:
        """`questions` are all of the run's, scored or not, so that a resumed run cuts a context in the same place.

        `parts` are those of the contexts that are already excerpts.
        """
        self._scorer, self._overflow, self._excerpts, self.parts = scorer, overflow, parts, dict(parts)
        self.in_windows = overflow.policy == "windows"
        if self.in_windows and isinstance(scorer, Streaming) and any(each.options for each in questions):
            raise InputError("A written reply gives no scores to compare windows by. Leave out --overflow windows.")
        contexts = by_context(questions)
        self._contexts = list(map(scorer.bundled, contexts)) if isinstance(scorer, ServerScorer) else contexts
        self._places = {each.key: (at, each) for at, together in enumerate(self._contexts) for each in together}
        self._of_context = lru_cache(_OPEN_CONTEXTS)(lambda at: self._shorteners(self._contexts[at]))
        # Other scorers gain little from many windows together, and a kill would lose them all.
        self.keeps_together = overflow.policy == "truncate" or (overflow.shares_cuts and scorer.shares_contexts)

    def check(self, questions: Sequence[Question]) -> None:
        if self._overflow.policy == "fail":
            fail(questions, self._scorer)

    def inputs(self, question: Question) -> Inputs:
        at, known = self._places.get(question.key, (0, None))
        # A resumed run may put other questions in one request.
        shorteners = self._of_context(at) if known == question else self._shorteners([question])
        if question.key not in shorteners:
            return Inputs(question.key, [question], False)
        shown, spans = shorteners[question.key](question)
        for each in question.questions if isinstance(question, Numbered) else [question]:
            self.parts[each.key] = in_book(spans, self._excerpts[each.key]) if each.key in self._excerpts else spans
        return Inputs(question.key, shown, True)

    def one_input(self, question: Question) -> tuple[Question, bool]:
        _, shown, overflowed = self.inputs(question)
        return shown[0], overflowed

    def noted(self, scored: dict[Key, Answer]) -> dict[Key, Answer]:
        """The answers, each with the spans that its question was given."""
        return {key: self._with_parts(key, each) for key, each in scored.items()}

    def _with_parts(self, key: Key, scored: Answer) -> Answer:
        if key.variant == SHORTLISTED:  # It is shown an excerpt, whose offsets are not those of the row's context.
            return replace(scored, context_spans=None)
        if (parts := self.parts.get(key)) is None:
            return scored
        if scored.context_spans:  # The scorer chose passages from the parts that it was given.
            parts = in_book(scored.context_spans, parts)
        return replace(scored, truncated=True, context_spans=parts)

    def _shorteners(self, questions: Sequence[Question]) -> dict[Key, Shorten]:
        """For those of one context's questions that do not fit."""
        if not (long := too_long(questions, self._scorer)):
            return {}
        return dict.fromkeys((question.key for question in long), self._overflow.shortener(long, self._scorer))


def by_context(questions: Sequence[Question]) -> list[list[Question]]:
    """Longest first. With no context there is nothing to share, so such questions stand alone."""
    together: dict[tuple[str, str], list[Question]] = defaultdict(list)
    for question in questions:
        together[question.context, "" if question.context else str(question.key)].append(question)
    return sorted(together.values(), key=lambda each: -len(each[0].context))


def fitted(question: Question, scorer: Scorer, policy: str) -> list[Question]:
    """What the model reads in place of a lone question that does not fit."""
    return Overflow(policy).shortener([question], scorer)(question)[0]


def fitted_once(question: Question, scorer: Scorer, policy: str) -> tuple[Question, bool]:
    """A lone question as one input, and whether it lost context."""
    return (question, False) if scorer.fits(question) else (fitted(question, scorer, policy)[0], True)


def fit_on_demand(questions: Iterable[Question], scorer: Scorer, policy: str) -> Callable[[Question], Question]:
    """`fitted_once` for training, which draws questions at random.

    The first question on a context has all the others fitted with it, so that a book is indexed only once.
    """
    waiting: dict[str, list[Question]] = defaultdict(list)
    for question in questions:
        waiting[question.context].append(question)
    shown: dict[Question, Question] = {}

    def fit(question: Question) -> Question:
        for each in [*waiting.pop(question.context, []), question]:
            if each not in shown:
                shown[each], _ = fitted_once(each, scorer, policy)
        return shown[question]

    return fit
