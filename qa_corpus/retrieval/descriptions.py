"""Works out whom a question describes, as in "the man who later cuts the rope", and where the book names them.

A wrong guess would hide the evidence, so every character keeps a share, by how often they stand near the passages
that match the description.
"""

import re
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import softmax

from qa_corpus.characters import find_cast
from qa_corpus.characters.aliases import find_characters
from qa_corpus.english.lexicon import PERSON_NOUNS, Gender
from qa_corpus.english.text import plain_words
from qa_corpus.records import PARAGRAPH_BREAK

# The article tells it from a question's own word, as in "To whom".
_RELATIVE_PRONOUN = re.compile(r"\b(?:[Tt]he|[Aa]n?|[Oo]ne)\b.{0,200}? (who(?:m|se)?)\b")
# A character is in a scene for this many passages to either side of their name, at this share of its weight.
_SCENE_REACH, _SCENE_SHARE = 3, 0.5
# A pronoun may stand for a name in the passage before.
_NEXT_PASSAGE_SHARE = 0.4
_SMOOTHING = 1e-4


class Description(NamedTuple):
    text: str
    gender: Gender | None


def description_in(question: str) -> Description | None:
    """A relative clause, with the last noun for a person before it. They may be apart: "the man come who..."."""
    if not (pronoun := _RELATIVE_PRONOUN.search(question)):
        return None
    nouns = [word for word in plain_words(question[: pronoun.start(1)]) if word in PERSON_NOUNS]
    noun = nouns[-1] if nouns else "person"
    return Description(f"the {noun} {question[pronoun.start(1) :]}", PERSON_NOUNS.get(noun))


class CastIndex:
    """Which characters each of a text's passages names. The passages are in reading order."""

    def __init__(self, passages: Sequence[str]) -> None:
        self._cast = find_cast(PARAGRAPH_BREAK.join(passages))
        ends = np.array(list(accumulate(len(passage) + len(PARAGRAPH_BREAK) for passage in passages)))
        named = np.zeros((len(self._cast), len(passages)), np.float32)
        for row, character in zip(named, self._cast, strict=True):
            row[ends.searchsorted([start for start, _ in character.mentions], "right")] = 1
        self._present = named + _SCENE_SHARE * maximum_filter1d(named, 2 * _SCENE_REACH + 1)
        named[:, 1:] = np.maximum(named[:, 1:], _NEXT_PASSAGE_SHARE * named[:, :-1])
        self._subjects = named / np.maximum(named.sum(axis=0), 1)

    def about(self, description: Description, matches: np.ndarray, question: str) -> np.ndarray:
        """How much each passage is about the one described. `matches` are the passages' logits for the description."""
        odds = (self._present @ softmax(matches) + _SMOOTHING) / (self._present.mean(axis=1) + _SMOOTHING)
        # A question does not name the one whom it describes.
        for mention in find_characters(question, tuple(character.aliases for character in self._cast)):
            odds[mention.option] = 0
        for place, character in enumerate(self._cast):
            if description.gender and character.gender:
                odds[place] *= np.e if character.gender == description.gender else 1 / np.e
        return np.log1p(odds @ self._subjects)
