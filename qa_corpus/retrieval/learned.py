"""The `learned` retriever: a small network that scores each passage of a book as evidence for each option.

It sees how the query's words match the book's, and no words themselves. It runs on numpy.
`benchmarks/learned_retriever.py` fits the same code on torch, with the quizzes of the training works.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import log_softmax

from qa_corpus.english.lexicon import word_set
from qa_corpus.english.text import plain_words
from qa_corpus.english.vocabulary import english_frequency, lemmas
from qa_corpus.retrieval.proximity import proximity_scores
from qa_corpus.retrieval.retrievers import Retriever
from qa_corpus.retrieval.selection import Passages
from qa_corpus.retrieval.settings import Query, RetrievalSettings
from qa_corpus.retrieval.terms import term_of, term_places
from qa_corpus.support.storage import hash_value

WEIGHTS_FILE = Path(__file__).with_name("learned_weights.json")
# The network was fitted on passages of this many words.
FITTED_WORDS = 30
_VERSION = 1
# A passage's scene is what lies within about 1,000 words of it.
_SCENE_BINS = 41

# In words. The first stands for "inside the passage".
_REACHES = np.array([[0.01], [12], [40], [150], [600], [2500]], dtype=np.float32)
_FARTHEST = 20_000
_NEARNESS = np.exp(-np.minimum(np.arange(_FARTHEST + 1, dtype=np.float32) / _REACHES, 30))
# A speaker is named before the speech, so the third reach is also measured backwards alone.
_BACKWARD_REACH = 2
# A term's uses are counted in bins of words, and averaged over these numbers of bins.
_BIN_WORDS, _DENSITY_BINS = 25, (13, 61)
_PAIR_WORDS = 5
# A quiz reports events in these words, where a book shows them.
_REPORTING_WORDS = word_set("""act ask attempt attitude become begin believe cause claim come consider decide describe
    discover do end event explain feel final finally find first get give go happen initially kind learn main make mean
    people person plan react reaction realize reason refer relationship respond response result reveal say scene someone
    suggest take tell thing think try type ultimately use want way""")
# The first four say where in the book to look, and the rest what kind of answer is wanted.
_CUES = [
    re.compile(rf"\b(?:{words})\b", re.IGNORECASE)
    for words in [
        r"begin\w*|opens|opening|start|outset|prologue",
        r"first|initial\w*|original\w*|early",
        r"end|ends|ending|final\w*|last|ultimately|eventually|conclu\w+|epilogue",
        r"die[sd]?|death|dying|kill\w*|suicide",
        "who|whom|whose",
        "why|how does",
        "not|except|never",
        "after|when|while|during|before",
    ]
]
_QUOTED, _CAPITALISED = re.compile(r'["“]([^"“”]+)["”]'), re.compile(r"(?<=.)\b[A-Z]\w+")

_MATCHES, _TERM_FEATURES, _PASSAGE_FEATURES, _QUESTION_FEATURES = len(_REACHES) + 1 + len(_DENSITY_BINS), 21, 8, 9
_GATE_UNITS, _HIDDEN_UNITS = 16, 24
# The first of the hidden layer's outputs goes straight to the score.
SHAPES = {
    "term": (_TERM_FEATURES, _GATE_UNITS),
    "term_bias": (_GATE_UNITS,),
    "gate": (_GATE_UNITS, _MATCHES + 1),
    "gate_bias": (_MATCHES + 1,),
    "question_matches": (2 * _MATCHES, 1 + _HIDDEN_UNITS),
    "option_matches": (2 * _MATCHES, 1 + _HIDDEN_UNITS),
    "passage": (_PASSAGE_FEATURES, 1 + _HIDDEN_UNITS),
    "question": (_QUESTION_FEATURES, 1 + _HIDDEN_UNITS),
    "hidden_bias": (1 + _HIDDEN_UNITS,),
    "output": (_HIDDEN_UNITS,),
    "agreement": (_MATCHES,),
    "cues": (_QUESTION_FEATURES, _PASSAGE_FEATURES),
}

# One word's term, or those of two words that stand together in the query.
Term = tuple[str, ...]


@dataclass(frozen=True)
class Model:
    """The fitted weights."""

    network: Mapping[str, np.ndarray]
    scene_weight: float
    """How much the evidence around a passage counts beside its own. More gathers a context into fewer scenes."""
    proximity_weight: float
    """Of `proximity`'s score. The network finds the scene, but not always the sentence with the query's own words."""

    def as_json(self) -> str:
        network = {name: each.astype(float).round(4).tolist() for name, each in self.network.items()}
        return json.dumps({"version": _VERSION} | vars(self) | {"network": network}) + "\n"


@cache
def shipped_model() -> Model:
    stored = json.loads(WEIGHTS_FILE.read_bytes())
    network = {name: np.array(each, np.float32) for name, each in stored["network"].items()}
    return Model(network, stored["scene_weight"], stored["proximity_weight"])


class PassageScores(NamedTuple):
    overall: np.ndarray
    """A score for each passage, to rank them by. Higher is better."""
    by_option: np.ndarray
    """Options × passages: the log probability that the option is right and that the passage shows it.

    The probabilities of the whole array sum to 1. A question with no options has one row.
    """

    @property
    def support(self) -> np.ndarray:
        """For each option, the log probability that it is right, from the matches in the whole text."""
        count = len(self.by_option)
        return np.logaddexp.reduce(self.by_option, axis=1) if self.by_option.size else np.full(count, -np.log(count))


class Learned(Retriever):
    def __init__(self, settings: RetrievalSettings | None = None) -> None:
        super().__init__(settings)
        self.weights_hash = hash_value(shipped_model().as_json())

    def score(self, passages: Sequence[str], queries: Sequence[Query]) -> np.ndarray:
        search = learned_search(tuple(passages))
        return np.array([search(query.question, query.options).overall for query in queries])


class BookIndex(Passages):
    """A book that is indexed once, for many questions.

    >>> index = BookIndex(text)
    >>> found = index.search(question, options)
    >>> index.book.context(index.best(found.overall, 240))
    """

    def __init__(self, text: str) -> None:
        super().__init__(text, FITTED_WORDS)
        self.search = LearnedSearch(self.texts)


class LearnedSearch:
    def __init__(self, passages: Sequence[str], model: Model | None = None) -> None:
        """The passages are one text's, in reading order."""
        self._extractor, self._model = FeatureExtractor(passages), model or shipped_model()

    def __call__(self, question: str, options: Sequence[str] = ()) -> PassageScores:
        bins, options = self._extractor.bins, options or [""]
        if not len(bins):
            return PassageScores(np.zeros(0), np.zeros((len(options), 0)))
        logits = evidence(self._model.network, self._extractor.features(question, options))
        by_option = log_softmax(logits.astype(float))
        own = np.logaddexp.reduce(by_option)
        votes = _smoothed(np.bincount(bins, np.exp(own)), _SCENE_BINS)[bins]
        scene, words = np.log(votes + 1e-9), proximity_scores(self._extractor.places, question, options)
        return PassageScores(own + self._model.scene_weight * scene + self._model.proximity_weight * words, by_option)


# A book's questions come together, and some callers ask them one at a time.
learned_search = lru_cache(1)(LearnedSearch)


class Features(NamedTuple):
    """Of one question, as numpy arrays; or of a batch, as tensors with one more axis in front."""

    matches: Any
    """Terms × MATCHES × passages: how near and how frequent the term is, weighted by its rarity."""
    terms: Any
    """Terms × TERM_FEATURES."""
    owners: Any
    """Terms × (1 + options): 1 where the term counts for the question, or for that option."""
    passages: Any
    """Passages × PASSAGE_FEATURES."""
    question: Any
    """QUESTION_FEATURES."""


class FeatureExtractor:
    """What the network sees of one text: where each of a query's terms stands in it, and what kind of term that is."""

    def __init__(self, passages: Sequence[str]) -> None:
        self.places = places = term_places(tuple(passages))
        middles = (places.starts + places.ends) // 2
        self.bins = middles // _BIN_WORDS
        progress = middles / max(places.words, 1)
        near_ends = [np.exp(-gap / reach) for gap in (progress, 1 - progress) for reach in (0.02, 0.1)]
        marks = [[any(mark in passage for mark in kind) for passage in passages] for kind in ('"“”', "?")]
        lengths = np.log((places.ends - places.starts + 1) / _BIN_WORDS)
        self._passages = np.array([progress - 0.5, *near_ends, lengths, *marks], np.float32).T
        # The characters' names come up in question after question.
        self._matched = lru_cache(128)(self._match)

    def features(self, question: str, options: Sequence[str]) -> Features:
        read = {text: self._read(text) for text in [*sorted(options), question]}
        # Sorted, so that the order of the options changes nothing.
        described = {term: each for terms in read.values() for term, each in terms.items()}
        matches, terms, owners = [], [], []
        for term, wording in described.items():
            count, rarities, match = self._matched(term)
            if len(term) > 1 and not count:
                continue
            offered = [term in read[option] for option in options]
            # A word of the question, or of every option, tells no option from another.
            is_shared = term in read[question] or (len(options) > 1 and all(offered))
            role = [is_shared, term in read[question], np.mean(offered)]
            terms.append([len(term) > 1, not count, np.log1p(count) / 3 - 1, *rarities, *role, *wording])
            owners.append([is_shared, *(each and not is_shared for each in offered)])
            matches.append(match)
        size = len(self._passages)
        return Features(
            np.array(matches, np.float32).reshape(len(terms), _MATCHES, size),
            np.array(terms, np.float32).reshape(len(terms), _TERM_FEATURES),
            np.array(owners, np.float32).reshape(len(terms), 1 + len(options)),
            self._passages,
            np.array([*(bool(cue.search(question)) for cue in _CUES), np.log(size / 2000) / 2], np.float32),
        )

    def _read(self, text: str) -> dict[Term, np.ndarray]:
        """The text's terms and pairs of terms, each with the features of its wording."""
        text = self.places.vocabulary.parted(text)
        quoted, capitalised = (set(plain_words(" ".join(kind.findall(text)))) for kind in (_QUOTED, _CAPITALISED))
        words, found = plain_words(text), dict[Term, np.ndarray]()
        for number, word in enumerate(words, 1):
            for term in self.places.vocabulary.mended(word):
                # On the Zipf scale: the base-10 logarithm of the uses in a billion words.
                usual = np.log10(1 + english_frequency(word) * 1e9)
                here = np.log10((len(self.places.of_term.get(term, ())) + 0.5) / (self.places.words + 1) * 1e9)
                use = [word in capitalised, word in quoted, number / len(words)]
                found.setdefault((term,), np.array([usual / 2 - 2, (here - usual) / 2, *use, *_kinds(word)]))
        length = np.log(len(found) + 1) - 1.3
        found |= {first + second: (found[first] + found[second]) / 2 for first, second in pairwise(found)}
        return {term: np.append(length, wording) for term, wording in found.items()}

    def _match(self, term: Term) -> tuple[int, tuple[float, float], np.ndarray]:
        """Its uses in the book, its rarity among passages and among scenes, and its row of `Features.matches`."""
        places, *partners = (self.places.of_term.get(each, np.zeros(0, int)) for each in term)
        for partner in partners:
            places = places[partner.searchsorted(places + _PAIR_WORDS + 1) > partner.searchsorted(places - _PAIR_WORDS)]
        if not len(places):
            return 0, (-1.5, 0), np.zeros((_MATCHES, len(self.bins)), np.float32)
        nearest, back = self.places.distances(places)
        near = np.vstack(
            [_NEARNESS.take(nearest, axis=1, mode="clip"), _NEARNESS[_BACKWARD_REACH].take(back, mode="clip")]
        )
        rarity = -np.log((near.sum(axis=1, keepdims=True) + 0.5) / (near.shape[1] + 1))
        uses = np.bincount(places // _BIN_WORDS, minlength=self.bins[-1] + 1).astype(np.float32)
        densities = [np.log1p(_smoothed(uses, width)[self.bins] / uses.mean()) for width in _DENSITY_BINS]
        return len(places), (rarity[0, 0] / 3 - 1.5, rarity[4, 0] / 2), np.vstack([near * rarity, *densities])


def _smoothed(values: np.ndarray, width: int) -> np.ndarray:
    """A moving average in which a value counts less with distance, and not at all from `width` steps away."""
    return np.maximum(uniform_filter1d(uniform_filter1d(values, width), width), 0)


@lru_cache(2**14)
def _kinds(word: str) -> list[bool]:
    parts = lemmas(word)
    is_reporting = term_of(word) in map(term_of, _REPORTING_WORDS)
    classes = [not parts, "VERB" in parts, "NOUN" in parts, "ADJ" in parts or "ADV" in parts]
    return [*classes, is_reporting, word.endswith("ing"), word.endswith("s")]


def evidence(weights: Mapping[str, Any], features: Features, arrays: Any = np) -> Any:
    """Logits, with a row for each option and a column for each passage. `arrays` is numpy or torch."""
    matches = _summed_matches(weights, features, arrays)
    asked, offered = matches[..., :1, :, :], matches[..., 1:, :, :]
    passages, question = features.passages[..., None, :, :], features.question[..., None, None, :]
    shared = asked @ weights["question_matches"] + passages @ weights["passage"]
    hidden = offered @ weights["option_matches"] + (shared + (question @ weights["question"] + weights["hidden_bias"]))
    agreement = arrays.sqrt(asked[..., :_MATCHES] * offered[..., :_MATCHES] + 0.05) @ weights["agreement"]
    # Such as that a question about "the end" prefers the last passages.
    cued = 3 * (passages * (question @ weights["cues"])).sum(-1)
    return hidden[..., 0] + hidden[..., 1:].clip(min=0) @ weights["output"] + agreement + cued


def _summed_matches(weights: Mapping[str, Any], features: Features, arrays: Any) -> Any:
    """(1 + options) × passages × 2 MATCHES. A gate sets each term's worth for each kind of match, and overall."""
    hidden = (features.terms @ weights["term"] + weights["term_bias"]).clip(min=0)
    gates = (1 + arrays.tanh((hidden @ weights["gate"] + weights["gate_bias"]) / 2)) / 2
    shares = gates[..., :-1, None] * features.owners[..., None, :] / 2
    sums = arrays.moveaxis(arrays.moveaxis(shares, -3, -1) @ features.matches.swapaxes(-3, -2), -3, -1)
    worth = 0.5 + (gates[..., -1:] * features.owners).sum(-2)[..., None, None]
    # Divided, so that a long option does not win by its length alone.
    return arrays.concatenate([sums / arrays.sqrt(worth), sums / worth], axis=-1)
