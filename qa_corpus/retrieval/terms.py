"""The index of a text's terms, which `proximity` and `learned` search.

A quiz is in modern prose, and a book has its own spelling and word forms. A term is a word reduced until the two meet.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from rapidfuzz import fuzz, process

from qa_corpus.english import vocabulary
from qa_corpus.english.lexicon import STOP_WORDS, word_set
from qa_corpus.english.splitting import Splitter
from qa_corpus.english.text import OLD_LETTERS, STEMMER, fold_accents, plain_words
from qa_corpus.english.vocabulary import lemmas

_STOP_WORDS = STOP_WORDS | word_set("according book chapter character following name named narrator novel play story")
# Early printings write "sonne".
_DOUBLED = re.compile(r"([a-z])\1")
_LONGEST_MENDED = 30
_LEAST_SIMILARITY = 80
_FAR = 10**9


@lru_cache(2**17)
def term_of(word: str) -> str | None:
    """For one of `plain_words`. None if it says nothing of the subject."""
    if word in _STOP_WORDS or (len(word) < 2 and not word.isdigit()):
        return None
    stem = STEMMER.stemWord((lemmas(word).get("VERB") or lemmas(word).get("NOUN") or [word])[0])
    return _DOUBLED.sub(r"\1", stem.translate(OLD_LETTERS)) if len(stem) > 3 else stem


class Vocabulary:
    """Reads a query in one text's terms: it parts glued words, and takes the text's own spelling of a name."""

    def __init__(self, counts: Mapping[str, int]) -> None:
        self._counts, self._splitter = counts, Splitter(_Terms(counts))

    def terms(self, query: str) -> list[str]:
        words = plain_words(self.parted(query))
        return list(dict.fromkeys(term for word in words for term in self.mended(word)))

    def parted(self, query: str) -> str:
        return self._splitter(query)

    def mended(self, word: str) -> list[str]:
        """The term for one of `plain_words`, if it has one."""
        term = term_of(word)
        if term is None:
            return []
        if term in self._counts or not word.isalpha() or len(word) > _LONGEST_MENDED or lemmas(word):
            return [term]
        near = process.extractOne(term, self._counts.keys(), scorer=fuzz.ratio, score_cutoff=_LEAST_SIMILARITY)
        return [near[0] if near and len(term) > 3 else term]


class _Terms(vocabulary.Vocabulary):
    """A text's words as the splitter asks about them, known here by their terms alone."""

    def __init__(self, counts: Mapping[str, int]) -> None:
        super().__init__()
        self._counts, self._total = counts, sum(counts.values()) + 1000

    def is_written(self, word: str) -> bool:
        return term_of(fold_accents(word).casefold()) in self._counts

    def frequency(self, word: str) -> float:
        is_name = word.istitle() and not lemmas(word.lower())
        return self._counts.get(term_of(fold_accents(word).casefold()) or "", 0) / self._total * is_name


class TermPlaces:
    """Where each term and each passage stands in a text, counted in words."""

    def __init__(self, passages: Sequence[str]) -> None:
        """The passages are one text's, in reading order."""
        places: dict[str, list[int]] = defaultdict(list)
        bounds = [0]
        for words in map(plain_words, passages):
            for place, term in enumerate(map(term_of, words), start=bounds[-1]):
                if term:
                    places[term].append(place)
            bounds.append(bounds[-1] + len(words))
        self.starts, self.ends, self.words = np.array(bounds[:-1], int), np.array(bounds[1:], int), bounds[-1]
        self.of_term = {term: np.array(each) for term, each in places.items()}
        self.vocabulary = Vocabulary({term: len(each) for term, each in places.items()})

    def distances(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each passage, to the nearest place (0 for one inside it), and back to the last place before it."""
        places = np.concatenate([[-_FAR], places, [_FAR]])
        following = np.searchsorted(places, self.starts)
        back = self.starts - places[following - 1]
        return np.maximum(np.minimum(back, places[following] - self.ends + 1), 0), back


# A book's questions come together, and some callers ask them one at a time.
term_places = lru_cache(1)(TermPlaces)
