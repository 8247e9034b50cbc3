"""`reader:novel`, which finds the passages for a question in a whole book and has a language model read them."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax

from harness.baselines import who_ranker
from harness.baselines.mentions import book_of
from harness.baselines.who_ranker import rank_characters
from harness.context.limits import require_room
from harness.context.overflows import Overflow
from harness.context.passages import best_spans, passages_of, rankings, readable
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
from qa_corpus.retrieval.hybrid import Hybrid
from qa_corpus.retrieval.learned import Learned
from qa_corpus.retrieval.retrievers import Retriever
from qa_corpus.retrieval.selection import best_first, within_budget
from qa_corpus.retrieval.settings import RetrievalSettings
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import hash_value

logger = logging.getLogger(__name__)

NAME = "reader:novel"

# Well above any prompt's length. T5's positions are relative, so it reads past the 512 tokens that it declares.
MOST_TOKENS = 2048
# A server does not say how much its model can read.
_SERVED_TOKENS = 16_000
# The keys of stored runs hold this much of it.
_HASH_LENGTH = 40
# A kill loses no more than these. A book that the model reads whole is never parted, so that it is read once.
_GROUP_QUESTIONS = 16


class Recipe(NamedTuple):
    model: str = "google/flan-t5-large"
    retriever_model: str = Hybrid.default_model
    words: int | None = 480
    """Of passages in a prompt. None is as many as fit the model."""
    character_weight: float = 0.579
    """Of the model's log probability beside the character ranker's score. `benchmarks/novel_reader.py` fits it."""


RECIPE = Recipe()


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


class NovelReader(Scorer):
    def __init__(self, model: Scorer, retriever: Retriever, recipe: Recipe) -> None:
        self._model, self._retriever, self._recipe = model, retriever, recipe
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
        # Where the options are the book's own names, there is no paraphrase to find.
        spans = [self._spans(question, Learned() if cast else self._retriever) for question, cast in read]
        shown = [_showing(question, own) for (question, _), own in zip(read, spans, strict=True)]
        answers = checked_answers(self._model, shown) if shown else []
        return {
            question.key: self._answer(question, cast, own, answer)
            for (question, cast), own, answer in zip(read, spans, answers, strict=True)
        }

    def _spans(self, question: Question, retriever: Retriever) -> list[Span]:
        """The whole text if it may be read whole, and otherwise its best passages."""
        text, words = question.context, self._recipe.words
        if (words is None or passages_of(text).words <= words) and self._model.fits(question):
            return [(0, len(text))]
        [ranked] = rankings([question], retriever)
        if words is not None and self._model.fits(_showing(question, spans := within_budget(text, ranked, words))):
            return spans
        require_room(question, self._model)
        return best_spans(question, ranked, self._model, words)

    def _answer(self, question: Question, cast: Candidates | None, spans: list[Span], read: Answer) -> Answer:
        scores = _among_options(self._model.capabilities.logit_scale * np.array(read.scores))
        if cast:
            scores = _among_options(cast.scores(self._recipe.character_weight * scores))
        is_cut = spans != [(0, len(question.context))]
        return Answer(
            scores=scores.tolist(),
            input_tokens=read.input_tokens,
            truncated=is_cut,
            context_spans=list(map(list, spans)) if is_cut else None,
            words_given=sum(count_words(question.context, span) for span in spans),
        )


def _as_read(question: Question) -> tuple[Question, Candidates | None]:
    candidates = Candidates.of(question) if isinstance(question, CastQuestion) else None
    return candidates.question if candidates else question, candidates


def _among_options(scores: ArrayLike) -> np.ndarray:
    """As log probabilities. An entailment pair has one option, whose own score meets a threshold."""
    return log_softmax(scores, axis=-1) if np.shape(scores)[-1] > 1 else np.asarray(scores)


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
        super().__init__(model, settings)
        own = settings.system.reader
        self._recipe = RECIPE._replace(words=None) if own else RECIPE
        self._name = f"{NAME} with {PureWindowsPath(own).name}" if own else NAME
        self._model = system_class(own or self._recipe.model, settings)(own or self._recipe.model, settings)

    @cached_property
    def _retriever(self) -> Retriever:
        model = self.settings.model
        settings = RetrievalSettings(retriever_model=RECIPE.retriever_model, device=model.device)
        return Hybrid(settings, "auto" if model.dtype == "int8" else model.dtype)

    @cached_property
    def overflow(self) -> Overflow:
        return Overflow(self.settings.context.overflow, self._retriever)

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
        parts = [weights, self._recipe._asdict(), self._retriever.weights_hash, who_ranker.WEIGHTS]
        return replace(
            model,
            name=self._name,
            kind="reader",
            revision=None,
            weights_hash=weights if weights == UNKNOWN_WEIGHTS else hash_value(parts)[:_HASH_LENGTH],
            load=lambda: self._reader(model.load(), in_words),
        )

    def _reader(self, model: Scorer, in_words: bool) -> Scorer:
        """A model that writes its answer reads the same retriever's passages, by `--overflow retrieve`."""
        return model if in_words or isinstance(model, Streaming) else NovelReader(model, self._retriever, self._recipe)
