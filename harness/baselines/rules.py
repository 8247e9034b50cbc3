"""Baselines that need no training: what a score must beat to mean anything."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

from harness.baselines import who_ranker
from harness.baselines.matching import window_answer, window_score
from harness.outputs import Answer, Capabilities
from harness.questions import Question
from harness.scorers.protocol import Scorer
from harness.tasks.cast import require_cast
from harness.tasks.shortlist import prior
from qa_corpus.characters.aliases import find_characters
from qa_corpus.english.text import sentences, word_spans
from qa_corpus.retrieval.lexical import stems
from qa_corpus.support.storage import hash_fraction, hash_value

# The mean answer in SQuAD has three words.
_MOST_SPAN_WORDS = 5


def _random(question: Question, seed: int) -> list[float]:
    return [hash_fraction("baseline", seed, str(question.key), index) for index in range(len(question.options))]


def _longest(question: Question, seed: int) -> list[float]:
    return [float(len(option)) for option in question.options]


@lru_cache(1)
def _stems_of(context: str) -> frozenset[str]:
    return frozenset(stems(context))


def _overlap(question: Question, seed: int) -> list[float]:
    """The share of the option's words that the context has."""
    context = _stems_of(question.context)
    options = [set(stems(option)) for option in question.options]
    return [len(words & context) / max(len(words), 1) for words in options]


def _window(question: Question, seed: int) -> list[float]:
    return [window_score(question.context, f"{question.text} {option}") for option in question.options]


def _book_frequency(question: Question, seed: int) -> list[float]:
    return list(map(float, require_cast(question, "baseline:book-frequency").mentions))


def _context_frequency(question: Question, seed: int) -> list[float]:
    aliases = require_cast(question, "baseline:context-frequency").aliases
    counts = Counter(mention.option for mention in find_characters(question.context, aliases))
    return [float(counts[option]) for option in range(len(question.options))]


def _shortlist(question: Question, seed: int) -> list[float]:
    """The order that a model is given to improve on."""
    return prior(require_cast(question, "baseline:shortlist"))


def _character_ranker(question: Question, seed: int) -> list[float]:
    return who_ranker.rank_characters(require_cast(question, who_ranker.NAME))


RULES: dict[str, Callable[[Question, int], list[float]]] = {
    "baseline:random": _random,
    "baseline:longest": _longest,
    "baseline:overlap": _overlap,
    "baseline:window": _window,
    "baseline:book-frequency": _book_frequency,
    "baseline:context-frequency": _context_frequency,
    "baseline:shortlist": _shortlist,
    who_ranker.NAME: _character_ranker,
}
WEIGHTS_HASHES = {who_ranker.NAME: hash_value(who_ranker.WEIGHTS)}


class RuleScorer(Scorer):
    capabilities = Capabilities(answers_in_words=True, reads_every_option=True)

    def __init__(self, name: str, seed: int) -> None:
        self._rule, self._seed = RULES[name], seed

    def answer(self, questions: Sequence[Question]) -> list[Answer]:
        return [
            Answer(scores=self._rule(each, self._seed)) if each.options else self._extracted(each) for each in questions
        ]

    def _extracted(self, question: Question) -> Answer:
        """`baseline:random` and `:window` give a span. The others give the longest or the best-matching sentence."""
        if self._rule is _window:
            return Answer(text=window_answer(question.context, question.text), scores=[1.0])
        pieces = tuple((_short_spans if self._rule is _random else sentences)(question.context)) or ("",)
        scores = self._rule(replace(question, context=question.text, options=pieces), self._seed)
        return Answer(text=pieces[scores.index(max(scores))], scores=[1.0])


def _short_spans(context: str) -> list[str]:
    """One from each word, of every length in turn."""
    words = word_spans(context)
    ends = [words[min(place + place % _MOST_SPAN_WORDS, len(words) - 1)][1] for place in range(len(words))]
    return [context[start:end] for (start, _), end in zip(words, ends, strict=True)]
