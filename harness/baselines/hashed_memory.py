"""BookQA's network in format version 1, so that stored models still score and train.

It has no vectors trained on the book: a character is a token for its rank in the cast, and a word is hashed.
"""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import torch
from entmax import sparsemax
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from harness.models.batching import padded
from harness.tasks.cast import CastQuestion, sentences_with_characters, without_mentions
from qa_corpus.characters.aliases import Mention, find_characters
from qa_corpus.english.text import plain_words
from qa_corpus.retrieval.terms import term_of

_RANKS, _BUCKETS, _WIDTH, _HOPS = 512, 2**14, 128, 3
_MOST_SENTENCES, _MOST_TOKENS = 200, 40
_PADDING = 0
_MASKED = -1e4
_OUTPUT_SCALE = 4.0


class Memories(NamedTuple):
    query: list[int]
    keys: list[list[int]]
    values: list[list[int]]
    candidates: list[int]


def memories_of(question: CastQuestion) -> Memories:
    """A sentence with no character would have no value, so it is no memory."""
    order = sorted(range(len(question.options)), key=lambda option: -question.mentions[option])
    ranks = {option: 1 + min(rank, _RANKS - 1) for rank, option in enumerate(order)}
    kept = sentences_with_characters(question.context, question.aliases)[:_MOST_SENTENCES]
    named = find_characters(question.text, question.aliases)
    return Memories(
        _tokens(without_mentions(question.text, (0, len(question.text)), named), named, ranks),
        [_tokens(words, mentions, ranks) for words, mentions in kept],
        [[ranks[mention.option] for mention in mentions][:_MOST_TOKENS] for _, mentions in kept],
        [ranks[option] for option in range(len(question.options))],
    )


def _tokens(rest: str, mentions: list[Mention], ranks: dict[int, int]) -> list[int]:
    words = [1 + _RANKS + zlib.crc32(term.encode()) % _BUCKETS for term in map(term_of, plain_words(rest)) if term]
    return ([ranks[mention.option] for mention in mentions] + words)[:_MOST_TOKENS]


def collate(batch: Sequence[Memories]) -> dict[str, Tensor]:
    slots = max(1, *(len(each.keys) for each in batch))

    def table(rows: Sequence[list[int]]) -> Tensor:
        return padded([row or [_PADDING] for row in rows], torch.device("cpu"))

    def sentences(tables: Sequence[list[list[int]]]) -> Tensor:
        return table([row for each in tables for row in each + [[]] * (slots - len(each))]).unflatten(0, (-1, slots))

    query, keys, values, candidates = zip(*batch, strict=True)
    return {
        "query": table(query),
        "keys": sentences(keys),
        "values": sentences(values),
        "candidates": table(candidates),
    }


class HashedMemory(nn.Module):
    format_version, learning_rate = 1, 1e-3
    memories_of, collate = staticmethod(memories_of), staticmethod(collate)

    def __init__(self) -> None:
        super().__init__()
        self.vectors = nn.Parameter(torch.zeros(1 + _RANKS + _BUCKETS, _WIDTH))
        self.hops = nn.Parameter(torch.zeros(_HOPS, _WIDTH, _WIDTH))
        self.output = nn.Parameter(torch.zeros(_WIDTH, _WIDTH))

    def forward(self, query: Tensor, keys: Tensor, values: Tensor, candidates: Tensor) -> Tensor:
        """A logit for each candidate."""
        empty = values[..., 0] == _PADDING
        state, keys, values = self._mean(query), self._mean(keys), self._mean(values)
        for hop in self.hops:
            match = torch.einsum("bd,bsd->bs", state @ hop, keys)
            read = torch.einsum("bs,bsd->bd", sparsemax(match.masked_fill(empty, _MASKED)), values)
            state = state + read
        logits = _OUTPUT_SCALE * read @ self.output @ self.vectors[: 1 + _RANKS].T
        return logits.gather(1, candidates).masked_fill(candidates == _PADDING, _MASKED)

    def _mean(self, tokens: Tensor) -> Tensor:
        bags = embedding_bag(tokens.flatten(0, -2), self.vectors, mode="mean", padding_idx=_PADDING)
        return bags.unflatten(0, tokens.shape[:-1])
