"""Scores an option by a weighted sum: what a model makes of the best passages, and how well the book matches it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax

from harness.evaluation.best_passages import best_spans
from harness.evaluation.fitting import require_room
from harness.evaluation.novel.characters import Candidates
from harness.evaluation.novel.recipe import Recipe
from harness.evaluation.scoring import checked_scores
from harness.outputs import Scored
from harness.questions import Question
from harness.scorers.protocol import Fit, Scorer
from harness.tasks.cast import CastQuestion
from qa_corpus.english.text import Span, count_words
from qa_corpus.retrieval.learned import BookIndex, PassageScores
from qa_corpus.retrieval.selection import best_first, joined

# A kill loses no more than these. A book that the model reads whole is never parted, so that it is read once.
_GROUP_QUESTIONS = 16


class Parts(NamedTuple):
    """For each option, its log probability by the model and by the retriever, and the passages that the model read."""

    reading: np.ndarray
    support: np.ndarray
    spans: list[Span]


class NovelReader(Scorer):
    def __init__(self, model: Scorer, recipe: Recipe) -> None:
        self._model, self._recipe = model, recipe
        self.capabilities = replace(
            model.capabilities, answers_in_words=False, reads_every_option=True, logit_scale=1.0
        )
        self.prompts, self.untrained = model.prompts, model.untrained
        self._fills_window = recipe.words is None
        self.max_length = model.max_length if self._fills_window else None

    def fits(self, question: Question) -> bool:
        return not self._fills_window or self._model.fits(_as_read(question)[0])

    def stream(self, contexts: Sequence[list[Question]], fit: Fit) -> Iterator[dict[str, Scored]]:
        group: list[Question] = []
        for questions in sorted(contexts, key=lambda each: each[0].book if isinstance(each[0], CastQuestion) else ""):
            is_read_whole = self._fills_window and self.fits(questions[0])
            for question in questions:
                group.append(question)
                if len(group) >= _GROUP_QUESTIONS and (question is questions[-1] or not is_read_whole):
                    yield self.answers(group)
                    group = []
        yield self.answers(group)

    def answers(self, questions: Sequence[Question]) -> dict[str, Scored]:
        read = list(map(_as_read, questions))
        return {
            question.id: self._summed(question, candidates, parts)
            for (question, candidates), parts in zip(read, self.parts([each for each, _ in read]), strict=True)
        }

    def parts(self, questions: Sequence[Question]) -> list[Parts]:
        prompts = list(map(self._prompt, questions))
        scores = checked_scores(self._model, [each.question for each in prompts]) if prompts else []
        scale = self._model.capabilities.logit_scale
        return [
            Parts(_among_options(scale * np.array(own)), each.support, each.spans)
            for each, own in zip(prompts, scores, strict=True)
        ]

    def _prompt(self, question: Question) -> "_Prompt":
        book, words = _book(question.context), self._recipe.words
        found = book.search(question.text, question.options)
        spans = book.chosen(found, words)
        if not self._model.fits(book.showing(question, spans)):
            require_room(question, self._model)
            spans = best_spans(question, found.overall, self._model, words)
        return _Prompt(book.showing(question, spans), found.support, spans)

    def _summed(self, question: Question, candidates: Candidates | None, parts: Parts) -> Scored:
        if candidates:
            total = candidates.scores(self._recipe.character_weight * parts.reading)
        else:
            total = self._recipe.reading_weight * parts.reading + self._recipe.support_weight * parts.support
        is_cut = parts.spans != [(0, len(question.context))]
        return Scored(
            _among_options(total).tolist(), is_cut, context_spans=list(map(list, parts.spans)) if is_cut else None
        )


def _as_read(question: Question) -> tuple[Question, Candidates | None]:
    candidates = Candidates.of(question) if isinstance(question, CastQuestion) else None
    return candidates.question if candidates else question, candidates


def _among_options(scores: ArrayLike) -> np.ndarray:
    """As log probabilities. An entailment pair has one option, whose own score meets a threshold."""
    return log_softmax(scores, axis=-1) if np.shape(scores)[-1] > 1 else np.asarray(scores)


class _Prompt(NamedTuple):
    question: Question
    support: np.ndarray
    spans: list[Span]


class _Book(BookIndex):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._words = np.array([count_words(text, span) for span in self.spans], int)
        self._whole = [(0, len(text))]

    def chosen(self, found: PassageScores, words: int | None) -> list[Span]:
        if words is None or self._words.sum() <= words:
            return self._whole
        order = best_first(found.overall)
        count = max(1, self._words[order].cumsum().searchsorted(words, side="right"))
        return joined(self.book.text, (self.spans[place] for place in order[:count]))

    def showing(self, question: Question, spans: list[Span]) -> Question:
        return question if spans == self._whole else replace(question, context=self.book.context(spans))


# Questions on one book come together, so it is indexed once.
_book = lru_cache(1)(_Book)
