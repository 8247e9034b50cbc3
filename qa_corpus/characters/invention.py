"""Making up names."""

import re
from collections.abc import Collection, Mapping
from itertools import count

from qa_corpus.characters.names import gender_of_given_name
from qa_corpus.english.lexicon import TITLES, Gender
from qa_corpus.english.vocabulary import is_dictionary_word
from qa_corpus.support.storage import hash_fraction

_CONSONANTS, _VOWELS = "bdfgklmnprstvz", "aeiou"
_ATTEMPTS = 200


def invent_words(names: Mapping[str, Gender | None], taken: Collection[str], seed: object) -> dict[str, str]:
    """For each name a different word of its length, which is in no dictionary and is not `taken`."""
    invented: dict[str, str] = {}
    used: set[str] = set()
    for name in sorted(names):
        for attempt in count():
            word = _invented(name, names[name], [seed, attempt])
            known = word in taken or word in TITLES or is_dictionary_word(word) or gender_of_given_name(word)
            # There are few words of two letters, and a long book may leave none free.
            if word != name and (attempt > _ATTEMPTS or not (known or word in used)):
                break
        invented[name] = word
        used.add(word)
    return invented


def _invented(name: str, gender: Gender | None, seed: object) -> str:
    """Each letter depends only on those up to it, so "Liz" stays short for "Lizzy", and a misspelling stays close."""
    letters = [_VOWELS if place % 2 else _CONSONANTS for place in range(len(name))]
    word = "".join(each[int(hash_fraction(seed, name[: at + 1]) * len(each))] for at, each in enumerate(letters))
    return word[:-1] + "a" if gender == "female" else re.sub(r"a\Z", "o", word) if gender else word
