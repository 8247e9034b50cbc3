"""`reader:novel`, which finds the passages for a question in a whole book and has a language model read them.

It scores an option by a weighted sum: what the model makes of the best passages, and how well the book matches it.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel
from scipy.special import log_softmax

from harness.baselines import who_ranker
from harness.baselines.mentions import book_of
from harness.baselines.who_ranker import rank_characters
from harness.context.limits import require_room
from harness.context.passages import best_spans, passages_of, readable
from harness.outputs import Answer
from harness.questions import Key, Question
from harness.runs.results import UNKNOWN_WEIGHTS
from harness.scorers import OPTION_PROMPTS
from harness.scorers.protocol import Fit, Scorer, Streaming, checked_answers
from harness.settings import Settings
from harness.systems import system_class
from harness.systems.system import CONTEXT_FLAGS, MODEL_FLAGS, WEIGHTS_FLAGS, Setup, System
from harness.tasks.cast import CastQuestion
from harness.tasks.shortlist import SHORTLIST
from qa_corpus.english.text import Span, count_words
from qa_corpus.retrieval.learned import Learned, learned_search
from qa_corpus.retrieval.selection import best_first
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import hash_value

logger = logging.getLogger(__name__)

NAME = "reader:novel"
RETRIEVER = "learned"

# Well above any prompt's length. T5's positions are relative, so it reads past the 512 tokens that it declares.
MOST_TOKENS = 2048
# A server does not say how much its model can read.
_SERVED_TOKENS = 16_000
# The keys of stored runs hold this much of it.
_HASH_LENGTH = 40


# A kill loses no more than these. A book that the model reads whole is never parted, so that it is read once.
_GROUP_QUESTIONS = 16
RECIPE_FILE = Path(__file__).with_name("novel_recipe.json")


class Recipe(BaseModel):
    """How the reader reads, and what each score counts for. `benchmarks/novel_reader.py` fits it."""

    version: Literal[1] = 1
    model: str
    words: int | None
    """Of passages in a prompt. None is as many as fit the model."""
    reading_weight: float
    """For the log probability that the model gives an option."""
    support_weight: float
    """For the log probability that the retriever gives an option, from its matches in the whole book."""
    character_weight: float
    """For the log probability that the model gives a character, beside the character ranker's score."""


def shipped_recipe() -> Recipe:
    return Recipe.model_validate_json(RECIPE_FILE.read_bytes())


class Candidates(NamedTuple):
    """For a "Who" question over a whole cast, the character ranker's best few, for which the model reads the book."""

    ranking: np.ndarray
    """The ranker's score for every character."""
    best: np.ndarray
    question: Question
    """It has the `best` as its options, and the book as its context."""

    @classmethod
    def of(cls, asked: CastQuestion) -> "Candidates":
        ranking = np.array(rank_characters(asked))
        best = best_first(ranking)[:SHORTLIST]
        options, work = tuple(asked.options[at] for at in best), {"title": asked.title, "author": asked.author}
        return cls(ranking, best, Question(asked.id, book_of(asked), asked.text, options, **work))

    def scores(self, reading: np.ndarray) -> np.ndarray:
        """For every character. Reading only adds to a candidate's score, so the others stay below."""
        scores = self.ranking.copy()
        scores[self.best] += reading - reading.min()
        return scores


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
            model.capabilities, answers_in_words=False, reads_every_option=True, searches=True, logit_scale=1.0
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


class NovelReaderSystem(System):
    description = NAME

    @classmethod
    def flags_taken(cls, settings: Settings) -> set[str]:
        """Those of the model that reads for it."""
        if settings.system.reader:
            return (system_class(settings.system.reader, settings).flags - {"retriever"}) | {"reader"}
        return (CONTEXT_FLAGS | MODEL_FLAGS | WEIGHTS_FLAGS) - {"retriever", "scorer", "revision"}

    @classmethod
    def refuse_unused_flags(cls, settings: Settings) -> None:
        if settings.endpoint.endpoint and not settings.system.reader:
            raise InputError(f"With --endpoint, {NAME} needs --reader, with the server's name for its model.")
        super().refuse_unused_flags(settings)

    def __init__(self, model: Any, settings: Settings, retriever: Any = None, tokenizer: Any = None) -> None:
        if settings.context.overflow in ("truncate", "windows"):
            raise InputError(f"{NAME} finds its own passages. Leave out --overflow {settings.context.overflow}.")
        super().__init__(model, settings, RETRIEVER)
        self._recipe, own = shipped_recipe(), settings.system.reader
        if own:
            self._recipe = self._recipe.model_copy(update={"words": None})
        self._name = f"{NAME} with {PureWindowsPath(own).name}" if own else NAME
        self._model = system_class(own or self._recipe.model, settings)(own or self._recipe.model, settings)

    def setup(self, settings: Settings, in_words: bool = False) -> Setup:
        length = settings.context.max_length
        if not settings.system.reader and not in_words:
            length = MOST_TOKENS
        # A scorer of likelihoods reads the limit in the model's configuration.
        elif settings.endpoint.endpoint and not length and settings.system.scorer not in OPTION_PROMPTS:
            logger.info("The model gets %s tokens of passages. --max-length changes that.", f"{_SERVED_TOKENS:,}")
            length = _SERVED_TOKENS
        model = self._model.setup(settings.with_flags(max_length=length), in_words)
        weights = model.weights_hash
        parts = [weights, self._recipe.model_dump(), Learned().weights_hash, who_ranker.WEIGHTS]
        return replace(
            model,
            name=self._name,
            kind="reader",
            revision=None,
            weights_hash=weights if weights == UNKNOWN_WEIGHTS else hash_value(parts)[:_HASH_LENGTH],
            load=lambda: _reader(model.load(), self._recipe, in_words),
        )


def _reader(model: Scorer, recipe: Recipe, in_words: bool) -> Scorer:
    """A model that writes its answer gives no scores to add to. It reads the passages of `--overflow retrieve`."""
    return model if in_words or isinstance(model, Streaming) else NovelReader(model, recipe)
