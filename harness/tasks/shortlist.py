"""Hundreds of candidates at the cost of a few: a model reads a shortlist, and its scores reorder that."""

from dataclasses import replace

import numpy as np
from scipy.special import log_softmax

from harness.outputs import Answer
from harness.questions import Question
from harness.tasks.cast import CastQuestion, find_characters
from harness.tasks.excerpts import excerpt
from qa_corpus.records import PARAGRAPH_BREAK

SHORTLIST = 8
SHORTLISTED = "shortlist"
"""The variant of a question that has only the shortlist as its options."""

# Rounded from a log-linear fit on LiteraryQA's validation books and on the quizzes.
_CONTEXT_WEIGHT = 0.3
_ASKED_PENALTY = 3.0
_UNSEEN = 0.1
_MODEL_WEIGHT = 0.5


def prior(question: CastQuestion) -> list[float]:
    """High for a character of whom the book and the best passages speak, and whom the question does not name."""
    scores = np.log(question.mentions) + _CONTEXT_WEIGHT * presence_in_context(question)
    scores[_present(question.text, question)] -= _ASKED_PENALTY
    return scores.tolist()


def presence_in_context(question: CastQuestion) -> np.ndarray:
    """A logarithm for each option. A better passage counts for more."""
    seen = np.full(len(question.options), _UNSEEN)
    for rank, passage in enumerate(question.context.split(PARAGRAPH_BREAK), start=1):
        seen[_present(passage, question)] += 1 / rank
    return np.log(seen)


def shortlisted(question: CastQuestion, words: int) -> Question:
    best = _best(prior(question))
    options = tuple(question.options[at] for at in best)
    work = {"title": question.title, "author": question.author}
    return Question(question.id, excerpt(question, best, words), question.text, options, **work, variant=SHORTLISTED)


def for_all_options(question: CastQuestion, scored: Answer, logit_scale: float) -> Answer:
    """The others follow the shortlist, in their own order."""
    if scored.reply and not any(scored.scores):  # A reply that names nobody earns nothing from the prior.
        return replace(scored, scores=[0.0] * len(question.options))
    scores = np.array(prior(question))
    best = _best(scores.tolist())
    judged = scores[best] + _MODEL_WEIGHT * log_softmax(logit_scale * np.array(scored.scores))
    scores += judged.min() - scores[best].min() - 1
    scores[best] = judged
    return replace(scored, scores=scores.tolist())


def _best(scores: list[float]) -> list[int]:
    return sorted(range(len(scores)), key=lambda at: -scores[at])[:SHORTLIST]


def _present(text: str, question: CastQuestion) -> list[int]:
    return sorted({mention.option for mention in find_characters(text, question.aliases)})
