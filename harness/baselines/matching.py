"""Where a passage has the question's words: the span readers' input features, and the window baseline.

A few thousand questions are too few to teach a network that the same word in both texts matters. Chen et al. (2017)
mark such words in the input. Saved readers depend on these marks, so a change to them needs a new format version.
"""

import math
import re
from functools import lru_cache
from itertools import groupby

import numpy as np

from qa_corpus.english.lexicon import FUNCTION_WORDS
from qa_corpus.english.text import STEMMER, sentence_spans
from qa_corpus.english.vocabulary import english_frequency

TOKEN = re.compile(r"\w+|[^\w\s]")

_REACHES = [3, 10]
_KINDS = [
    re.compile(rf"\b(?:{words})\b", re.IGNORECASE)
    for words in [
        "who|whom|whose",
        "when|(?:what|which) (?:year|century|decade|date|day|month)",
        "where",
        "how (?:many|much|long|old|far)|what percent(?:age)?",
        "why",
        "how",
        "what|which",
    ]
]
_WORD_MARKS = 6
MARKS = _WORD_MARKS + 2 + 2 * len(_REACHES) + len(_KINDS)

_WINDOW = 10
_MOST_SPAN_WORDS = 5


class _Text:
    """Each array has an entry for each token."""

    def __init__(self, text: str) -> None:
        found = list(TOKEN.finditer(text))
        self.spans = [each.span() for each in found]
        self.words = [each[0].lower() for each in found]
        self.stems = STEMMER.stemWords(self.words)
        self.rarity = np.array([_rarity(word) for word in self.words])
        self.shapes = np.array([[each[0][0].isupper(), each[0][0].isdigit()] for each in found]).reshape(-1, 2)
        ends = [end for _, end in sentence_spans(text)]
        self.sentences = np.searchsorted(ends, [start for start, _ in self.spans], side="right")


_read = lru_cache(2**12)(_Text)


def _rarity(word: str) -> float:
    """From 0 for punctuation and the commonest words, to 1 for a word that is one in ten million or rarer."""
    return float(np.clip(-math.log10(english_frequency(word) + 1e-7) - 2, 0, 5) / 5) if word[0].isalnum() else 0.0


def _among(words: list[str], others: list[str]) -> np.ndarray:
    known = set(others)
    return np.array([word in known for word in words], dtype=bool)


def _word_marks(text: _Text, other: _Text) -> np.ndarray:
    same, related = _among(text.words, other.words), _among(text.stems, other.stems)
    return np.column_stack([same, related, related * text.rarity, text.rarity, text.shapes])


def _weights(passage: _Text, question: _Text) -> np.ndarray:
    """For each of the passage's tokens, a column for each stem of the question: its share, where the two agree.

    The shares sum to 1. A stem counts for more if it is rare in English, and rare in this passage.
    """
    rarity = dict(zip(question.stems, question.rarity, strict=True))
    columns = {stem: column for column, stem in enumerate(rarity)}
    agrees = np.array([columns.get(stem, -1) for stem in passage.stems])[:, None] == np.arange(len(columns))
    shares = np.array(list(rarity.values())) / np.sqrt(agrees.sum(0).clip(1))
    return agrees * shares / (shares.sum() or 1)


def _share_within(weights: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """How much of the question each stretch of tokens holds. A word that is there twice counts once."""
    seen = np.concatenate([np.zeros((1, weights.shape[1])), (weights > 0).cumsum(0)])
    return (seen[ends.clip(0, len(weights))] > seen[starts.clip(0, len(weights))]) @ weights.max(0, initial=0)


def _sentence_bounds(passage: _Text) -> tuple[np.ndarray, np.ndarray]:
    numbers = passage.sentences
    return numbers.searchsorted(numbers, "left"), numbers.searchsorted(numbers, "right")


def marks(context: str, question: str) -> tuple[np.ndarray, np.ndarray]:
    """A row of `MARKS` numbers for each token of the context, and for each token of the question."""
    passage, asked = _read(context), _Text(question)
    weights, places = _weights(passage, asked), np.arange(len(passage.words))
    in_sentence = _share_within(weights, *_sentence_bounds(passage))
    before = [_share_within(weights, places - reach, places) for reach in _REACHES]
    after = [_share_within(weights, places + 1, places + 1 + reach) for reach in _REACHES]
    near = [in_sentence, (in_sentence / (in_sentence.max(initial=0) or 1)) ** 2, *before, *after]
    kind = next((number for number, pattern in enumerate(_KINDS) if pattern.search(question)), -1)
    kinds = np.tile(np.arange(len(_KINDS)) == kind, (len(places), 1))
    of_passage = np.column_stack([_word_marks(passage, asked), 2 * np.column_stack(near), kinds])
    of_question = np.pad(_word_marks(asked, passage), [(0, 0), (0, MARKS - _WORD_MARKS)])
    return of_passage.astype(np.float32), of_question.astype(np.float32)


def window_score(context: str, words: str) -> float:
    """The most of `words` that any one window of the context holds (after Richardson et al. 2013)."""
    passage = _read(context)
    places = np.arange(len(passage.words))
    return float(_share_within(_weights(passage, _Text(words)), places, places + 2 * _WINDOW).max(initial=0))


def window_answer(context: str, question: str) -> str:
    """The run of new words that has the most of the question around it, and in its sentence."""
    passage, asked = _read(context), _Text(question)
    asked_words = zip(_among(passage.stems, asked.stems), passage.words, strict=True)
    content = [not is_asked and word.isalnum() and word not in FUNCTION_WORDS for is_asked, word in asked_words]
    runs = [list(run)[:_MOST_SPAN_WORDS] for keep, run in groupby(range(len(content)), content.__getitem__) if keep]
    if not runs:
        return ""
    first, last = (np.array([run[end] for run in runs]) for end in (0, -1))
    weights, (starts, ends) = _weights(passage, asked), _sentence_bounds(passage)
    scores = _share_within(weights, starts[first], ends[first])
    scores += sum(_share_within(weights, first - reach, last + 1 + reach) for reach in _REACHES) / len(_REACHES)
    best = int(scores.argmax())
    return context[passage.spans[first[best]][0] : passage.spans[last[best]][1]]
