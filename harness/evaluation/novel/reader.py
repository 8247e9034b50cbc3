"""Scores an option by a weighted sum: what a model makes of the best passages, and how well the book matches it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax

from harness.evaluation.best_passages import best_spans
from harness.evaluation.fitting import require_room
from harness.evaluation.novel.recipe import Reading, Recipe
from harness.evaluation.scoring import checked_scores
from harness.outputs import Scored
from harness.questions import Question
from harness.scorers.protocol import Fit, Scorer
from harness.tasks.option_references import depends_on_order
from qa_corpus.english.spans import Span, count_words
from qa_corpus.retrieval.learned import BookIndex, PassageScores
from qa_corpus.retrieval.selection import best_first, joined

# A kill loses no more than these. A book that the model reads whole is never parted, so that it is read once.
_GROUP_QUESTIONS = 16


class Parts(NamedTuple):
    readings: np.ndarray
    """Readings × options: log probabilities."""
    support: np.ndarray
    spans: list[Span]
    """What all of the readings showed."""


class NovelReader(Scorer):
    def __init__(self, model: Scorer, recipe: Recipe) -> None:
        self._model, self._recipe = model, recipe
        self.capabilities = replace(model.capabilities, answers_in_words=False, logit_scale=1.0)
        self.prompts, self.untrained = model.prompts, model.untrained
        self._fills_window = any(reading.words is None for reading in recipe.readings)
        self.max_length = model.max_length if self._fills_window else None

    def fits(self, question: Question) -> bool:
        return not self._fills_window or self._model.fits(question)

    def stream(self, contexts: Sequence[list[Question]], fit: Fit) -> Iterator[dict[str, Scored]]:
        group: list[Question] = []
        for questions in contexts:
            is_read_whole = self._fills_window and self.fits(questions[0])
            for question in questions:
                group.append(question)
                if len(group) >= _GROUP_QUESTIONS and (question is questions[-1] or not is_read_whole):
                    yield self.answers(group)
                    group = []
        yield self.answers(group)

    def answers(self, questions: Sequence[Question]) -> dict[str, Scored]:
        return {
            each.id: self._summed(each, parts) for each, parts in zip(questions, self.parts(questions), strict=True)
        }

    def parts(self, questions: Sequence[Question]) -> list[Parts]:
        readings, prepared = self._recipe.readings, []
        for question in questions:
            found = _book(question.context).search(question.text, question.options)
            prepared.append((found.support, [self._prepared(question, found, reading) for reading in readings]))
        # With little or no text, readings are alike.
        distinct = list(dict.fromkeys(each.question for _, prompts in prepared for each in prompts))
        scores = dict(zip(distinct, checked_scores(self._model, distinct) if distinct else [], strict=True))
        scale = self._model.capabilities.logit_scale
        return [
            Parts(
                _among_options([scale * np.roll(scores[each.question], each.rotation) for each in prompts]),
                support,
                joined(question.context, (span for each in prompts for span in each.spans)),
            )
            for question, (support, prompts) in zip(questions, prepared, strict=True)
        ]

    def _prepared(self, question: Question, found: PassageScores, reading: Reading) -> "_Prompt":
        rotation = 0 if depends_on_order(question.options) else reading.rotation % len(question.options)
        whole = replace(question, options=question.options[rotation:] + question.options[:rotation])
        book = _book(question.context)
        spans = book.chosen(found, reading)
        if not self._model.fits(shown := book.showing(whole, spans)):
            require_room(whole, self._model)
            spans = best_spans(whole, found.overall, self._model, reading.words)
            shown = book.showing(whole, spans)
        return _Prompt(shown, rotation, spans)

    def _summed(self, question: Question, parts: Parts) -> Scored:
        total = self._recipe.reading_weight * parts.readings.mean(axis=0) + self._recipe.support_weight * parts.support
        is_cut = parts.spans != [(0, len(question.context))]
        return Scored(
            _among_options(total).tolist(), is_cut, context_spans=list(map(list, parts.spans)) if is_cut else None
        )


def _among_options(scores: ArrayLike) -> np.ndarray:
    """As log probabilities. An entailment pair has one option, whose own score meets a threshold."""
    return log_softmax(scores, axis=-1) if np.shape(scores)[-1] > 1 else np.asarray(scores)


class _Prompt(NamedTuple):
    question: Question
    rotation: int
    spans: list[Span]


class _Book(BookIndex):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._words = np.array([count_words(text, span) for span in self.spans], int)
        self._whole = [(0, len(text))]

    def chosen(self, found: PassageScores, reading: Reading) -> list[Span]:
        if reading.words is None or self._words.sum() <= reading.words:
            return self._whole
        order = best_first(found.overall)
        totals = self._words[order].cumsum()
        skip = reading.skip if totals[-1] >= reading.skip + reading.words else 0
        first, last = totals.searchsorted([skip, skip + reading.words], side="right")
        places = islice(order, first, max(last, first + 1))
        return joined(self.book.text, (self.spans[place] for place in places))

    def showing(self, question: Question, spans: list[Span]) -> Question:
        return question if spans == self._whole else replace(question, context=self.book.context(spans))


# Questions on one book come together, so it is indexed once.
_book = lru_cache(1)(_Book)
