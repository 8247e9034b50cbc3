"""`hybrid`, which finds evidence that a question paraphrases as well as evidence that it quotes.

The few words that answer a question are lost in the vector of their whole passage. So each word of the query is matched
with the nearest word of a passage, by their vectors in context, as in ColBERT. Where a question describes somebody,
the passages that name the likeliest characters rank higher. The `learned` retriever is better where the query has the
book's own words, and the two rankings take turns.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import logsumexp

from qa_corpus.checkpoints import Checkpoint, find_checkpoint, has_bfloat16, torch_device
from qa_corpus.english.lexicon import STOP_WORDS
from qa_corpus.retrieval.descriptions import CastIndex, description_in
from qa_corpus.retrieval.learned import Learned
from qa_corpus.retrieval.neural import unit_length
from qa_corpus.retrieval.retrievers import Retriever
from qa_corpus.retrieval.selection import best_first
from qa_corpus.retrieval.settings import Query, RetrievalSettings
from qa_corpus.support.storage import hash_value

# `benchmarks/hybrid_retriever.py fit` prints these. Each compares a passage with the query, so that nothing here can
# learn to tell an edit by its style.
WEIGHTS = {
    "question's words": 0.76,
    "question's words in the scene": 0.55,
    "question's words in the chapter": 0.81,
    "the last two, if it describes somebody": -0.46,
    "names whom it describes": 0.77,
    "option's words": 1.21,
}
# Of the best passages, this share is `learned`'s.
LITERAL_SHARE = 0.4

# In passages, to either side.
_BESIDE, _SCENE, _CHAPTER = 1, 4, 15
# Turns the standard scores of a description's matches into logits.
_DESCRIPTION_WEIGHT = 2.5
# A word counts no more for being the query's very word than for being close to it in meaning.
_MOST_SIMILARITY = 0.45
_BATCH_TOKENS, _MOST_TOKENS = 1024, 512


class Encoded(NamedTuple):
    """A text's mean vector, and the ids and vectors of those of its tokens that say something of its subject."""

    mean: np.ndarray
    ids: np.ndarray
    vectors: np.ndarray


Encode = Callable[[Sequence[str]], list[Encoded]]


class Hybrid(Retriever):
    default_model = "sentence-transformers/all-mpnet-base-v2"

    def __init__(self, settings: RetrievalSettings, dtype: str = "auto") -> None:
        super().__init__(settings)
        checkpoint = find_checkpoint(str(settings.retriever_model), None, settings.trust_remote_code)
        self._literal, encode = Learned(), TokenEncoder(checkpoint, settings.device, dtype)
        self.weights_hash = hash_value([checkpoint.weights_hash, self._literal.weights_hash, WEIGHTS, LITERAL_SHARE])
        # A book's questions come together, and some callers ask them one at a time.
        self.index = lru_cache(1)(lambda passages: MeaningIndex(passages, encode))

    def score(self, passages: Sequence[str], queries: Sequence[Query]) -> np.ndarray:
        index, literal = self.index(tuple(passages)), self._literal.score(passages, queries)
        return in_turns(literal, np.array([logsumexp(index.evidence(query), axis=0) for query in queries]))


def in_turns(literal: np.ndarray, by_meaning: np.ndarray) -> np.ndarray:
    """Scores under which the two rankings take turns, each as often as its share."""
    first, second = (best_first(scores).argsort() + 1 for scores in (literal, by_meaning))
    return -np.minimum(first / LITERAL_SHARE, second / (1 - LITERAL_SHARE))


class MeaningIndex:
    """The vectors of one text's passages, which are in reading order, and of their words."""

    def __init__(self, passages: Sequence[str], encode: Encode) -> None:
        self._passages, self._encode, encoded = passages, encode, encode(passages)
        self._means = unit_length(np.array([each.mean for each in encoded]))
        self._starts = np.cumsum([0, *(len(each.ids) for each in encoded[:-1])])
        self._ids = np.concatenate([each.ids for each in encoded])
        self._words = np.concatenate([each.vectors for each in encoded])
        # What all of a book's words have in common tells no passage from another.
        self._centre = self._words.mean(axis=0)
        # A passage at a time, since a long novel's vectors take a gigabyte.
        for words in np.split(self._words, self._starts[1:]):
            words[:] = unit_length(words - self._centre)

    @cached_property
    def _cast(self) -> CastIndex:
        return CastIndex(self._passages)

    def evidence(self, query: Query) -> np.ndarray:
        """Logits, with a row for each option and a column for each passage."""
        return self.features(query) @ np.array(list(WEIGHTS.values()))

    def features(self, query: Query) -> np.ndarray:
        """Options × passages × WEIGHTS. A query with no options has one row."""
        asked, *offered = self._encode([query.question, *query.options])
        worth, nearest = self._matches(asked)
        own = _standardised(worth @ np.minimum(nearest, _MOST_SIMILARITY))
        scene, chapter = (_standardised(worth @ _within(reach, nearest)) for reach in (_SCENE, _CHAPTER))
        options = around_description = described = np.zeros((1, len(own)))
        if description := description_in(query.question):
            # What a description tells of is usually far from the answer.
            around_description = scene + chapter
            described = self._cast.about(description, self._logits(description.text), query.question)
        if offered:
            # A word of every option tells none from another.
            shared = set.intersection(*(set(each.ids.tolist()) for each in offered))
            matches = (self._matches(each, shared) for each in offered)
            options = np.array([worth @ np.minimum(nearest, _MOST_SIMILARITY) for worth, nearest in matches])
        columns = own, scene, chapter, around_description, described, _standardised(options)
        return np.stack(np.broadcast_arrays(*columns), axis=-1)

    def _logits(self, description: str) -> np.ndarray:
        [text] = self._encode([description])
        worth, nearest = self._matches(text)
        scores = [worth @ _within(_BESIDE, nearest), self._means @ text.mean]
        return _DESCRIPTION_WEIGHT * _standardised(np.array(scores)).sum(axis=0)

    def _matches(self, text: Encoded, without: set[int] | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each word's share of the text by its rarity, and its similarity to the nearest word of each passage."""
        kept = ~np.isin(text.ids, list(without or ()))
        ids, vectors = (text.ids[kept], text.vectors[kept]) if kept.any() else (text.ids, text.vectors)
        uses, passages = (self._ids == ids[:, None]).sum(axis=1), len(self._starts)
        rarity = np.log((passages + 1) / (np.minimum(uses, passages) + 1)) + 0.5
        similarities = unit_length(vectors - self._centre) @ self._words.T
        return rarity / rarity.sum(), np.maximum.reduceat(similarities, self._starts, axis=1).clip(min=0)


def _within(reach: int, similarities: np.ndarray) -> np.ndarray:
    return maximum_filter1d(similarities, 2 * reach + 1)


def _standardised(scores: np.ndarray) -> np.ndarray:
    return (scores - scores.mean(axis=-1, keepdims=True)) / (scores.std(axis=-1, keepdims=True) + 1e-6)


class TokenEncoder:
    """It loads its model when it is first called."""

    def __init__(self, checkpoint: Checkpoint, device: str, dtype: str) -> None:
        self._checkpoint, self._device, self._dtype = checkpoint, device, dtype
        self._is_content = lru_cache(None)(self._says_something)

    def __call__(self, texts: Sequence[str]) -> list[Encoded]:
        """Texts of one length share a batch, so that none is padded."""
        import torch

        most = min(_MOST_TOKENS, self._tokenizer.model_max_length)
        tokens = self._tokenizer(list(texts), truncation=True, max_length=most)["input_ids"]
        by_length, encoded = defaultdict(list), dict[int, Encoded]()
        for place, ids in enumerate(tokens):
            by_length[len(ids)].append(place)
        for length, places in by_length.items():
            for start in range(0, len(places), size := _BATCH_TOKENS // length):
                batch = places[start : start + size]
                inputs = torch.tensor([tokens[place] for place in batch], device=self._network.device)
                states = self._network(input_ids=inputs).last_hidden_state.float().cpu().numpy()
                encoded |= {place: self._kept(tokens[place], own) for place, own in zip(batch, states, strict=True)}
        return [encoded[place] for place in range(len(tokens))]

    def _kept(self, ids: list[int], vectors: np.ndarray) -> Encoded:
        """A text of nothing but stop words keeps them all."""
        kept = [place for place, token in enumerate(ids) if self._is_content(token)] or list(range(len(ids)))
        return Encoded(vectors.mean(axis=0), np.array(ids)[kept], vectors[kept])

    def _says_something(self, token: int) -> bool:
        text = self._tokenizer.decode([token]).strip().lower()
        return text.removeprefix("##").isalnum() and text not in STOP_WORDS

    @cached_property
    def _tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        return self._checkpoint.load(AutoTokenizer)

    @cached_property
    def _network(self) -> Any:
        from transformers import AutoModel

        device = torch_device(self._device)
        quickest = "bfloat16" if has_bfloat16(device.type) else "float32"
        network = self._checkpoint.load(AutoModel, dtype=quickest if self._dtype == "auto" else self._dtype)
        return network.to(device).eval().requires_grad_(False)
