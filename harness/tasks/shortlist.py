"""Hundreds of candidates at the cost of a few: a model reads a shortlist, and its scores reorder that."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.special import log_softmax

from harness.outputs import Answer
from harness.questions import Question
from harness.tasks.cast import CastQuestion
from qa_corpus.characters.aliases import find_characters
from qa_corpus.english.text import plain_words, sentences
from qa_corpus.records import PARAGRAPH_BREAK
from qa_corpus.retrieval.terms import term_of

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


# Chosen on LiteraryQA's validation books.
_NEIGHBOUR_WEIGHT = 0.5
_WITHOUT_CANDIDATE = 0.5
_LATER_PASSAGE = 0.05


def excerpt(question: CastQuestion, candidates: Collection[int], words: int) -> str:
    """In the context's order. A context within `words` is kept whole."""
    if len(question.context.split()) <= words:
        return question.context
    passages = enumerate(question.context.split(PARAGRAPH_BREAK))
    ranks, texts = zip(*((rank, text) for rank, passage in passages for text in sentences(passage)), strict=True)
    matches = _matches(question.text, texts)

    def worth(at: int) -> float:
        beside = [matches[near] for near in (at - 1, at + 1) if 0 <= near < len(texts) and ranks[near] == ranks[at]]
        names_one = any(each.option in candidates for each in find_characters(texts[at], question.aliases))
        match = matches[at] + _NEIGHBOUR_WEIGHT * max(beside, default=0)
        return match * (1 if names_one else _WITHOUT_CANDIDATE) / (1 + _LATER_PASSAGE * ranks[at])

    kept = []
    for at in sorted(range(len(texts)), key=worth, reverse=True):
        if (length := len(texts[at].split())) <= words:
            kept.append(at)
            words -= length
    return " ".join(texts[at] for at in sorted(kept))


def _matches(question: str, texts: Collection[str]) -> list[float]:
    asked = set(map(term_of, plain_words(question))) - {None}
    shared = [sorted(filter(None, asked.intersection(map(term_of, plain_words(text))))) for text in texts]
    counts = Counter(term for terms in shared for term in terms)
    return [sum(math.log(1 + len(texts) / counts[term]) for term in terms) for terms in shared]
