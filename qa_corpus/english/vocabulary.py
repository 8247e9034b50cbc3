"""What is known of a word: how likely it is, in English and in one work, and its lemmas and verb forms.

The lemmas and forms come from lemminflect's dictionary, and are for words in lower case.
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from itertools import islice
from string import ascii_lowercase

from lemminflect import getAllInflections, getAllLemmas

from qa_corpus.english.lexicon import FUNCTION_WORDS
from qa_corpus.english.text import fold_accents

_LETTERS = re.compile(r"[^\W\d_]+")
_ASCII_TO_SPACE = bytes(byte if byte > 127 or chr(byte).isalpha() else 32 for byte in range(256))

_SPELLING_SAMPLE = 40_000
_LETTERS_OF_CONTEXT = 3


class Vocabulary:
    """A work's words. Its `prose` (book and summaries) is trusted, while its `questions` may be glued themselves."""

    def __init__(self, prose: Iterable[str] = (), questions: Iterable[str] = ()) -> None:
        """Each of `questions` includes its options, so a form that they repeat counts once."""
        self._prose, self._questions = list(prose), list(dict.fromkeys(questions))

    @cached_property
    def written(self) -> Counter[str]:
        # Several times quicker on a novel than finding its words with a pattern.
        spaced = " ".join(self._prose).encode(errors="replace").translate(_ASCII_TO_SPACE).decode()
        counts = Counter(spaced.split())
        for chunk in [chunk for chunk in counts if not chunk.isalpha()]:
            count = counts.pop(chunk)
            for word in _LETTERS.findall(chunk):
                counts[word] += count
        return counts

    @cached_property
    def asked(self) -> Counter[str]:
        return Counter(word for question in self._questions for word in set(_LETTERS.findall(question)))

    @cached_property
    def _sizes(self) -> tuple[int, int]:
        # A few lines are no evidence that each of their words is frequent.
        return self.written.total() + self.asked.total() + 1000, self.asked.total() + 3000

    def is_written(self, word: str) -> bool:
        return any(form in self.written for form in (word, word.lower(), word.capitalize(), word.upper()))

    def frequency(self, word: str) -> float:
        """In this very case. A name that the questions use stays frequent, however long the book."""
        return max(self.written.get(word, 0) / self._sizes[0], self.asked.get(word, 0) / self._sizes[1])

    def has_pair(self, first: str, second: str) -> bool:
        pair = f"{first} {second}"
        texts = [text for text in (*self._questions, *self._prose) if pair in text]
        return any(re.search(rf"{pair}(?<!\w{pair})\b", text) for text in texts)


@cache
def _frequencies() -> dict[str, float]:
    from wordfreq import get_frequency_dict  # Loading it is slow, and most commands never need it.

    return get_frequency_dict("en")


@lru_cache(2**16)
def english_frequency(word: str) -> float:
    return _frequencies().get(word.lower().replace("’", "'"), 0.0)


@lru_cache(2**12)
def frequency_of_neighbours(word: str) -> float:
    """Of the likeliest word that this one may misspell. An added first or last letter may be the word "a"."""
    word, frequencies = word.lower(), _frequencies()
    cuts = [(word[:at], word[at:]) for at in range(1, len(word) - 1)]
    near = [head + tail[1:] for head, tail in cuts] + [head + tail[1] + tail[0] + tail[2:] for head, tail in cuts]
    near += [head + letter + tail[skip:] for head, tail in cuts for letter in ascii_lowercase for skip in (0, 1)]
    return max((frequencies.get(each, 0.0) for each in near if each != word), default=0.0)


@cache
def _letter_runs() -> Counter[str]:
    text = " ".join(word for word in islice(_frequencies(), _SPELLING_SAMPLE) if word.isalpha())
    longest = Counter(text[at : at + _LETTERS_OF_CONTEXT + 1] for at in range(len(text)))
    runs: Counter[str] = Counter()
    for run, count in longest.items():
        for length in range(len(run) + 1):
            runs[run[:length]] += count
    return runs


@lru_cache(2**16)
def _letter_probability(run: str) -> float:
    """Of the last letter after the others, smoothed with shorter contexts."""
    shorter = _letter_probability(run[1:]) if len(run) > 1 else 1 / 27
    return (_letter_runs()[run] + 20 * shorter) / (_letter_runs()[run[:-1]] + 20)


@lru_cache(2**14)
def spelling_probability(word: str) -> float:
    """That a new word is spelt so."""
    padded, probability = f" {fold_accents(word).lower()} ", 1.0
    for end in range(2, len(padded) + 1):
        probability *= _letter_probability(padded[max(0, end - _LETTERS_OF_CONTEXT - 1) : end])
    return probability


@lru_cache(maxsize=2**16)
def lemmas(word: str) -> dict[str, tuple[str, ...]]:
    """By part of speech; empty for a word that the dictionary lacks."""
    return getAllLemmas(word)


def is_dictionary_word(word: str) -> bool:
    return word in FUNCTION_WORDS or bool(lemmas(word))


def is_base_verb(word: str) -> bool:
    return word in lemmas(word).get("VERB", ())


def is_finite_verb(word: str) -> bool:
    """Inflected to follow a singular subject, as "runs" and "ran" are."""
    return "VERB" in lemmas(word) and not is_base_verb(word) and not word.endswith("ing")


@lru_cache(maxsize=2**16)
def verb_tags(word: str, verb: str) -> frozenset[str]:
    """Which forms of the verb the word is, as Penn Treebank tags."""
    forms = getAllInflections(verb, "VERB")
    forms.setdefault("VBN", forms.get("VBD", ()))
    return frozenset(tag for tag, spellings in forms.items() if word in spellings)
