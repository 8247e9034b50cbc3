"""`baseline:character-ranker`, which answers a "Who" question by a weighted sum of the evidence for each character.

The evidence is how often a character is mentioned, whether its gender suits the question, and how near its mentions
lie to the question's words and names.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from harness.baselines.mentions import MentionIndex, book_of, terms_in
from harness.tasks.cast import CastQuestion
from harness.tasks.shortlist import presence_in_context
from qa_corpus.characters.aliases import Aliases, find_characters
from qa_corpus.characters.names import parse_name
from qa_corpus.english.lexicon import PERSON_NOUNS

NAME = "baseline:character-ranker"

# Printed by benchmarks/who_ranker.py.
WEIGHTS = {
    "mentions": 1.33,
    "share of the lead's mentions": -1.54,
    "lead, if nobody is named": 0.74,
    "mentions, if an object is asked for": -0.25,
    "first appearance": -0.6,
    "has a title": -0.53,
    "named in the question": -0.97,
    "in the best passages": 0.28,
    "has a known gender": 0.75,
    "gender of the role": 1.05,
    "gender of the pronoun": 0.64,
    "gender of the partner": -0.81,
    "beside the words": 0.23,
    "just before the role": 0.36,
    "beside the named": 0.15,
    "seldom without the named": 0.79,
    "in the best phrases": 0.16,
    "in the best scenes": 0.66,
}

_SIGN = {"male": 1, "female": -1, None: 0}
_PRONOUN = r"\b(?:(?P<male>he|his|him|himself)|she|her|herself)\b"
# Stands for a character's name in a question.
_NAME = "§"
_ASKS_OBJECT = re.compile(r"whom? (?:does|did|do) ")
_ASKS_IDENTITY = re.compile(r"whom? (?:is|was) (?!.*\w(?:ed|ing)\b)")
# "Who is the old widow of ...", "Who was Mara's first husband?"
_ROLE = re.compile(
    rf"who (?:is|was|becomes) (?:the |a |{_NAME}\W+s? ?|\w+['’]s )((?:\w+ ){{0,2}}?\w+)(?:\W*\Z| (?:of|who|that|in)\b)"
)
_ROMANCE = re.compile(
    r"\b(?:marr|wed|lov|propos|engag|affair|court(?:s|ed|ing)|elop|kiss|seduc|flirt|romant|suitor|fianc|betroth"
    r"|affection|attract|infatuat)"
)

# How far from a mention a word still counts, in characters of text.
_PHRASE, _CLAUSE, _SENTENCE, _PARAGRAPH, _SCENE = 15, 60, 100, 300, 2000
_FAR, _COMPANY_SCALE = 10**9, 20
_NEXT_PRONOUN = re.compile(rf"[^\"“”]{{0,120}}?{_PRONOUN}", re.IGNORECASE)
# Evidence is weighed against this many imagined mentions, which fall as the book's do. So with none, frequency decides.
_IMAGINED_MENTIONS, _IMAGINED_SHARE = 3, 0.3

Features = dict[str, np.ndarray]


def rank_characters(question: CastQuestion) -> list[float]:
    features = features_of(question)
    return np.sum([weight * features[name] for name, weight in WEIGHTS.items()], axis=0).tolist()


def features_of(question: CastQuestion) -> Features:
    """The evidence that `WEIGHTS` names. Each feature has a value for every option."""
    text, clues = book_of(question), _clues_in(question)
    book, maleness, titled = _read(text, question.aliases)
    first = np.ones(len(question.options))
    np.minimum.at(first, book.who, book.starts / max(len(text), 1))
    mentions, options = np.array(question.mentions), np.arange(len(question.options))
    return {
        "mentions": np.log(mentions),
        "share of the lead's mentions": mentions / mentions.max(),
        "lead, if nobody is named": (mentions == mentions.max()) * (not clues.named),
        "mentions, if an object is asked for": np.log(mentions) * clues.asks_object,
        "first appearance": first,
        "has a title": titled,
        "named in the question": np.isin(options, clues.named),
        "in the best passages": presence_in_context(question),
        **_gender_features(clues, maleness),
        **_nearness_features(clues, book),
    }


class Clues(NamedTuple):
    """What the wording of a question says about its answer."""

    named: list[int]
    """The options that the question itself names, in its order."""
    terms: list[str]
    asks_object: bool
    """As "Who does Mara meet?" does."""
    asks_identity: bool
    """As "Who is the ferryman?" does."""
    is_romantic: bool
    role_gender: int
    pronoun_gender: int
    named_before_pronoun: list[int]


def _clues_in(question: CastQuestion) -> Clues:
    mentions, rest = find_characters(question.text, question.aliases), question.text.replace(_NAME, " ")
    for mention in reversed(mentions):
        rest = rest[: mention.start] + _NAME + rest[mention.end :]
    rest, named = " ".join(rest.lower().split()), [mention.option for mention in mentions]
    role, pronoun = _ROLE.match(rest), re.search(_PRONOUN, rest)
    genders = [gender for word in (role[1].split() if role else []) if (gender := PERSON_NOUNS.get(word))]
    return Clues(
        named=named,
        terms=list(dict.fromkeys(terms_in(rest))),
        asks_object=bool(_ASKS_OBJECT.match(rest)),
        asks_identity=bool(_ASKS_IDENTITY.match(rest)),
        is_romantic=bool(_ROMANCE.search(rest)),
        role_gender=_SIGN[genders[-1] if genders else None],
        pronoun_gender=_SIGN["male" if pronoun["male"] else "female"] if pronoun else 0,
        named_before_pronoun=named[: rest.count(_NAME, 0, pronoun.start())] if pronoun else [],
    )


# A run's questions are not ordered by book.
@lru_cache(256)
def _read(text: str, aliases: Aliases) -> tuple[MentionIndex, np.ndarray, np.ndarray]:
    """The index, each character's gender from -1 (female) to 1 (male), and whether its usual name has a title."""
    book, votes = MentionIndex(text, aliases), np.zeros((2, len(aliases)))
    for who, end, limit in zip(book.who, book.ends, [*book.starts[1:], len(text)], strict=False):
        if pronoun := _NEXT_PRONOUN.match(text, end, limit):
            votes[int(bool(pronoun["male"])), who] += 1
    by_pronouns = np.clip(1.5 * (votes[1] - votes[0]) / (votes.sum(axis=0) + _IMAGINED_MENTIONS), -1, 1)
    names = [list(map(parse_name, each)) for each in aliases]
    by_name = np.array([_SIGN[next((name.gender for name in each if name.gender), None)] for each in names])
    return book, np.where(by_name, by_name, by_pronouns), np.array([bool(each and each[0].title) for each in names])


def _gender_features(clues: Clues, maleness: np.ndarray) -> Features:
    pronoun_is_free = not (maleness[clues.named_before_pronoun] * clues.pronoun_gender > 0).any()
    partner = maleness[clues.named[-1]] if clues.named and clues.is_romantic else 0
    return {
        "has a known gender": np.abs(maleness),
        "gender of the role": maleness * clues.role_gender,
        "gender of the pronoun": maleness * clues.pronoun_gender * pronoun_is_free,
        "gender of the partner": maleness * partner,
    }


def _nearness_features(clues: Clues, book: MentionIndex) -> Features:
    """Every mention in the book is a place where the answer may stand."""
    named = [option for option in dict.fromkeys(clues.named) if book.counts[option]]
    before, after = _distances([book.places[term] for term in clues.terms if term in book.places], book)
    to_words = np.minimum(before, after)
    to_names = np.minimum(*_distances([book.starts[book.who == option] for option in named], book))
    to_either, tally = np.concatenate([to_words, to_names]), _Tally(book, named)
    company = np.log1p(_COMPANY_SCALE * tally.sums(_near(to_names, _SENTENCE)) / (book.counts + 2))
    features = {
        "beside the words": tally.association(_near(to_words, _PHRASE)),
        "just before the role": tally.association(_near(after, _PHRASE)) * clues.asks_identity,
        "beside the named": tally.association(_near(to_names, _CLAUSE)),
        "seldom without the named": company.sum(axis=0) / max(len(named), 1),
        "in the best phrases": tally.share(_match(to_words, _PHRASE) + _match(to_either, _PARAGRAPH)),
        "in the best scenes": tally.share(_match(to_either, _SCENE)),
    }
    # Being named has a weight of its own, which then holds without a book too.
    return {name: values * ~np.isin(np.arange(len(values)), named) for name, values in features.items()}


def _distances(targets: Sequence[np.ndarray], book: MentionIndex) -> np.ndarray:
    """From each mention to each target's nearest place before it, and then to its nearest place after it."""
    distances = np.zeros((2, len(targets), len(book.who)))
    for row, places in enumerate(targets):
        padded = np.concatenate([[-_FAR], places, [_FAR]])
        distances[0, row] = book.starts - padded[np.searchsorted(padded, book.starts) - 1]
        distances[1, row] = padded[np.searchsorted(padded, book.ends)] - book.ends
    return distances


def _near(distances: np.ndarray, reach: int) -> np.ndarray:
    return np.exp(-np.minimum(distances / reach, 50))


def _match(distances: np.ndarray, reach: int) -> np.ndarray:
    """How much of the question lies near each mention. A target that is near few mentions counts for more."""
    near = _near(distances, reach)
    return -np.log((near.sum(axis=1) + 0.5) / (near.shape[1] + 1)) @ near


class _Tally:
    """Turns weights on mentions into log ratios for characters: 0 is what a character's frequency would give it."""

    def __init__(self, book: MentionIndex, named: list[int]) -> None:
        self._who, self._counted = book.who, ~np.isin(book.who, named)
        self._usual = (book.counts + 0.1) / (book.counts + 0.1).sum()

    def sums(self, weights: np.ndarray) -> np.ndarray:
        """A row for each row of weights. Those whom the question names get nothing, for they are near themselves."""
        size = len(self._usual)
        return np.array([np.bincount(self._who, row * self._counted, size) for row in weights]).reshape(-1, size)

    def association(self, near: np.ndarray) -> np.ndarray:
        sums = self.sums(near) + _IMAGINED_MENTIONS * self._usual
        return np.log(sums / sums.sum(axis=1, keepdims=True) / self._usual).sum(axis=0) / np.sqrt(max(len(near), 1))

    def share(self, matches: np.ndarray) -> np.ndarray:
        [sums] = self.sums(np.exp(matches - matches.max(initial=0))[None])
        return np.log(sums / (sums.sum() or 1) / self._usual + _IMAGINED_SHARE)
