"""Placing a summary in a book: its sentences are matched, in order, to short blocks of the text."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from qa_corpus.english.text import OLD_LETTERS, STEMMER, Span, fold_accents, sentences

BLOCK_SIZE = 700
_BREAKS = [re.compile(pattern) for pattern in [r"\n[^\S\n]*\n\s*", r"[.!?]\s+", r"\s+"]]
_WORD = re.compile(r"[^\W_]{2,}")
_DOUBLED = re.compile(r"(.)\1+")
_MOST_SENTENCES = 400
# Scores are in standard deviations, less the noise, and damped so that one lucky sentence cannot drag the path away.
_NOISE = 0.5
_DAMPING = 0.75
# Moving on costs this much a block, over the root of the book's blocks: a longer book has longer sections.
_STEP_COST = 2.5


@dataclass(frozen=True, slots=True)
class Match:
    """The best reading of a summary within some stretch of the book."""

    score: float
    # From the first to the last block that a sentence matched.
    start: int
    end: int


class BlockIndex:
    def __init__(self, text: str, boundaries: Sequence[int]) -> None:
        """No block crosses a boundary, and only the text from the first to the last is searched."""
        self.edges = _block_edges(text, boundaries)
        postings = defaultdict(list)
        for block, (start, end) in enumerate(pairwise(self.edges)):
            for term in _terms(text[start:end]):
                postings[term].append(block)
        self._postings = dict(postings)

    def compare(self, summary: str) -> "Comparison":
        rows = [self._scores(sentence) for sentence in sentences(summary)[:_MOST_SENTENCES]]
        return Comparison(np.array(rows).reshape(len(rows), len(self.edges) - 1), self.edges)

    def _scores(self, sentence: str) -> np.ndarray:
        """How far each block stands out for this sentence. A word in the next block counts for half."""
        scores = np.zeros(len(self.edges) + 1)
        for term in sorted(_terms(sentence) & self._postings.keys()):
            blocks = np.array(self._postings[term]) + 1
            presence = np.zeros_like(scores)
            presence[blocks - 1] = presence[blocks + 1] = 0.5
            presence[blocks] = 1
            scores += presence * max(0.0, np.log(len(scores) / len(blocks)) - 1)
        scores = scores[1:-1]
        return np.maximum(0, (scores - scores.mean()) / (scores.std() + 0.5) - _NOISE) ** _DAMPING


@dataclass(frozen=True, slots=True)
class Comparison:
    # A row for each sentence and a column for each block.
    scores: np.ndarray
    edges: list[int]

    @property
    def sentence_count(self) -> int:
        return len(self.scores)

    @property
    def _step_cost(self) -> float:
        return _STEP_COST / max(100, len(self.edges)) ** 0.5

    def best(self, within: Span | None = None, *, roomy: bool = False) -> Match:
        """`roomy` lets the match spread, where the stretch is already known to be the right one."""
        start, end = within or (0, self.edges[-1])
        first, last = max(0, bisect_right(self.edges, start) - 1), bisect_left(self.edges, end)
        score, blocks = _best_path(self.scores[:, first:last], self._step_cost * (0.4 if roomy else 1))
        if not blocks:
            return Match(0.0, start, start)
        return Match(score, self.edges[first + blocks[0]], self.edges[first + blocks[-1] + 1])

    def best_elsewhere(self, match: Match) -> float:
        return max(self.best((0, match.start)).score, self.best((match.end, self.edges[-1])).score)

    def best_backwards(self) -> float:
        """An essay on the book fits it about as well with its sentences reversed. A summary does not."""
        return _best_path(self.scores[::-1], self._step_cost)[0]


def _best_path(scores: np.ndarray, step_cost: float) -> tuple[float, list[int]]:
    """The highest sum with one block for each sentence, never moving back, and the blocks that added to it."""
    if not scores.size:
        return 0.0, []
    costs = step_cost * np.arange(scores.shape[1])
    totals = [scores[0]]
    for row in scores[1:]:
        totals.append(row + np.maximum.accumulate(totals[-1] + costs) - costs)
    path = [int(totals[-1].argmax())]
    for total in totals[-2::-1]:
        path.append(int((total + costs)[: path[-1] + 1].argmax()))
    return float(totals[-1].max()), [block for row, block in zip(scores, path[::-1], strict=True) if row[block] > 0]


def _block_edges(text: str, boundaries: Sequence[int]) -> list[int]:
    edges = [boundaries[0]]
    for stop in boundaries[1:]:
        while stop - edges[-1] > 1.5 * BLOCK_SIZE:
            edges.append(_next_break(text, edges[-1] + BLOCK_SIZE * 3 // 4, edges[-1] + BLOCK_SIZE * 5 // 4))
        edges.append(stop)
    return edges


def _next_break(text: str, start: int, end: int) -> int:
    return next((found.end() for pattern in _BREAKS if (found := pattern.search(text, start, end))), end)


def _terms(text: str) -> set[str]:
    return set(map(_term, _WORD.findall(text.lower())))


@lru_cache(maxsize=200_000)
def _term(word: str) -> str:
    """A stem that old spellings share with new: "poyson" and "poison", "heauen" and "heaven"."""
    return _DOUBLED.sub(r"\1", STEMMER.stemWord(fold_accents(word)).translate(OLD_LETTERS)).removesuffix("e")
