"""Scores an option by a weighted sum: what a model makes of the best passages, and how well the book matches it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax

from harness.context.limits import require_room
from harness.context.passages import best_spans, passages_of, readable
from harness.evaluation.novel.characters import Candidates
from harness.evaluation.novel.recipe import Recipe
from harness.evaluation.scoring import checked_answers
from harness.outputs import Answer
from harness.questions import Key, Question
from harness.scorers.protocol import Fit, Scorer
from harness.tasks.cast import CastQuestion
from qa_corpus.english.text import Span, count_words
from qa_corpus.retrieval.learned import learned_search

# A kill loses no more than these. A book that the model reads whole is never parted, so that it is read once.
_GROUP_QUESTIONS = 16


class Parts(NamedTuple):
    """For each option, its log probability by the model and by the retriever, and the passages that the model read."""

    reading: np.ndarray
    support: np.ndarray
    spans: list[Span]
    input_tokens: int | None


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

    def stream(self, contexts: Sequence[list[Question]], fit: Fit) -> Iterator[dict[Key, Answer]]:
        group: list[Question] = []
        for questions in sorted(contexts, key=lambda each: each[0].book if isinstance(each[0], CastQuestion) else ""):
            is_read_whole = self._fills_window and self.fits(questions[0])
            for question in questions:
                group.append(question)
                if len(group) >= _GROUP_QUESTIONS and (question is questions[-1] or not is_read_whole):
                    yield self._by_key(group)
                    group = []
        yield self._by_key(group)

    def answer(self, questions: Sequence[Question]) -> list[Answer]:
        return list(self._by_key(questions).values())

    def _by_key(self, questions: Sequence[Question]) -> dict[Key, Answer]:
        read = list(map(_as_read, questions))
        return {
            question.key: self._summed(question, candidates, parts)
            for (question, candidates), parts in zip(read, self.parts([each for each, _ in read]), strict=True)
        }

    def parts(self, questions: Sequence[Question]) -> list[Parts]:
        prompts = list(map(self._prompt, questions))
        answers = checked_answers(self._model, [each.question for each in prompts]) if prompts else []
        scale = self._model.capabilities.logit_scale
        return [
            Parts(_among_options(scale * np.array(own.scores)), each.support, each.spans, own.input_tokens)
            for each, own in zip(prompts, answers, strict=True)
        ]

    def _prompt(self, question: Question) -> "_Prompt":
        passages, words = passages_of(question.context), self._recipe.words
        found = learned_search(passages.texts)(question.text, question.options)
        spans = [(0, len(question.context))]
        if words is not None and passages.words > words:
            spans = passages.best(found.overall, words)
        if not self._model.fits(shown := _showing(question, spans)):
            require_room(question, self._model)
            spans = best_spans(question, passages.ranked(found.overall), self._model, words)
            shown = _showing(question, spans)
        return _Prompt(shown, found.support, spans)

    def _summed(self, question: Question, candidates: Candidates | None, parts: Parts) -> Answer:
        if candidates:
            total = candidates.scores(self._recipe.character_weight * parts.reading)
        else:
            total = self._recipe.reading_weight * parts.reading + self._recipe.support_weight * parts.support
        is_cut = parts.spans != [(0, len(question.context))]
        return Answer(
            scores=_among_options(total).tolist(),
            input_tokens=parts.input_tokens,
            truncated=is_cut,
            context_spans=list(map(list, parts.spans)) if is_cut else None,
            words_given=sum(count_words(question.context, span) for span in parts.spans),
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


def _showing(question: Question, spans: list[Span]) -> Question:
    is_whole = spans == [(0, len(question.context))]
    return question if is_whole else replace(question, context=readable(question.context).context(spans))
