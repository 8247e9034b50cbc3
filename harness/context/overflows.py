"""A function for each `--overflow`, which makes inputs that fit out of a context that does not.

Each is given all of the questions for which one context is too long, so that the work on the whole text is done once.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from harness.context.limits import most_for_all, require_room
from harness.context.passages import best_spans, rankings, readable
from harness.questions import Question
from harness.scorers.protocol import Scorer
from harness.settings import ContextSettings, ModelSettings
from qa_corpus.english.text import WORD, texts_of
from qa_corpus.retrieval.book_text import sentence_chunks
from qa_corpus.retrieval.retrievers import Retriever, make_retriever
from qa_corpus.retrieval.settings import BOOK_RETRIEVER, RetrievalSettings
from qa_corpus.support.errors import InputError

_WINDOW_WORDS_PER_TOKEN = 0.55

Spans = list[list[int]]
"""`[start, end]` pairs, as a run stores them."""
Shorten = Callable[[Question], tuple[list[Question], Spans]]
"""Gives a question's inputs, and the parts of its context that they hold."""


class Overflow(NamedTuple):
    policy: str
    retriever: Retriever | None = None
    """None is the default, which a run's key does not name."""

    @property
    def shares_cuts(self) -> bool:
        """Whether all of a context's questions are shown the same pieces of it, which can then be read once."""
        return self.policy != "retrieve"

    def shortener(self, questions: Sequence[Question], scorer: Scorer) -> Shorten:
        for question in questions:
            require_room(question, scorer)
        return _SHORTENERS[self.policy](questions, scorer, self.retriever)


def overflow_of(settings: ContextSettings, model: ModelSettings, retriever: Any) -> Overflow:
    if retriever is None or settings.retriever in ("auto", BOOK_RETRIEVER):
        return Overflow(settings.overflow)
    chosen = RetrievalSettings(retriever=retriever, device=model.device, trust_remote_code=model.trust_remote_code)
    return Overflow(settings.overflow, make_retriever(chosen))


def retrieve(questions: Sequence[Question], scorer: Scorer, retriever: Retriever | None) -> Shorten:
    """Each question gets its own best passages."""
    ranked = dict(zip((question.key for question in questions), rankings(questions, retriever), strict=True))

    def shorten(question: Question) -> tuple[list[Question], Spans]:
        spans = best_spans(question, ranked[question.key], scorer)
        return [replace(question, context=readable(question.context).context(spans))], list(map(list, spans))

    return shorten


def truncate(questions: Sequence[Question], scorer: Scorer, retriever: Retriever | None) -> Shorten:
    """All get the context's beginning."""
    kept = _beginning(questions[0].context, questions, scorer)
    return lambda question: ([_showing(question, kept)], [[0, len(kept)]])


def windows(questions: Sequence[Question], scorer: Scorer, retriever: Retriever | None) -> Shorten:
    """All get the same overlapping pieces, which cover the context. `combined` makes their scores one."""
    text = questions[0].context
    suits_all = _test_for_all(text, questions, scorer)

    def halved(window: str) -> list[str]:
        if suits_all(window):
            return [window]
        starts = [word.start() for word in WORD.finditer(window)]
        if len(starts) < 2:
            return [_beginning(window, questions, scorer)]
        middle = starts[len(starts) // 2]
        return halved(window[:middle].rstrip()) + halved(window[middle:])

    size = max(1, int((scorer.max_length or 0) * _WINDOW_WORDS_PER_TOKEN))
    pieces = [piece for window in _window_texts(text, size) or [""] for piece in halved(window)]
    return lambda question: ([_showing(question, piece) for piece in pieces], [[0, len(text)]])


def fail(questions: Sequence[Question], scorer: Scorer) -> None:
    """Refuses a whole run before anything is scored."""
    if long := [question.id for question in questions if not scorer.fits(question)]:
        raise InputError(
            f"{len(long):,} of {len(questions):,} inputs are past the limit of {scorer.max_length} tokens; the first "
            f"is question {long[0]}. Choose --overflow retrieve, windows or truncate, or raise --max-length."
        )


# The last two have seen to it that each question fits. Several in one request to a server may still not.
_SHORTENERS = {
    "retrieve": retrieve,
    "truncate": truncate,
    "windows": windows,
    "around-section": truncate,
    "fail": truncate,
}


def combined(window_scores: Sequence[Sequence[float]]) -> list[float]:
    """An option scores as in the window where it stands out most. Most windows hold no evidence, so no mean."""
    if len(window_scores) == 1:
        return list(window_scores[0])
    scores = np.array(window_scores)
    return (scores - scores.mean(axis=1, keepdims=True)).max(axis=0).tolist()


def _showing(question: Question, piece: str) -> Question:
    # With no context, a prompt would name the title, for which there may be no room.
    return replace(question, context=piece, title=question.title if piece else "")


def _beginning(text: str, questions: Sequence[Question], scorer: Scorer) -> str:
    """As many of the first words as leave room for any of the questions."""
    ends = _word_ends(text, scorer)
    words, _ = most_for_all(questions, scorer.fits, lambda words: text[: ends[words]], len(ends) - 1)
    return text[: ends[words]]


def _test_for_all(text: str, questions: Sequence[Question], scorer: Scorer) -> Callable[[str], bool]:
    """Whether a window fits every question. Trying it with each would tokenise the text once for each question."""

    def suits_each(window: str) -> bool:
        return all(scorer.fits(replace(question, context=window)) for question in questions)

    if len(questions) == 1:
        return suits_each
    ends = _word_ends(text, scorer)
    words, tightest = most_for_all(questions, scorer.fits, lambda words: text[: ends[words]], len(ends) - 1)
    if words + 2 >= len(ends):
        return suits_each
    # All fit those words, and the tightest does not fit one more. So none is longer than it by the next two.
    spare = text[ends[words] : ends[words + 2]]
    return lambda window: scorer.fits(replace(tightest, context=f"{window} {spare}")) or suits_each(window)


def _word_ends(text: str, scorer: Scorer) -> list[int]:
    return [0, *(word.end() for word in islice(WORD.finditer(text), scorer.max_length))]


# Training shortens a book's questions one by one.
@lru_cache(1)
def _window_texts(text: str, size: int) -> list[str]:
    return texts_of(text, sentence_chunks(text, size, size // 5, size))
