"""A "Who" question over a whole cast: the model reads the book for the character ranker's best few."""

from typing import NamedTuple

import numpy as np

from harness.baselines.mentions import book_of
from harness.baselines.who_ranker import rank_characters
from harness.questions import Question
from harness.tasks.cast import CastQuestion
from harness.tasks.shortlist import SHORTLIST
from qa_corpus.retrieval.selection import best_first


class Candidates(NamedTuple):
    ranking: np.ndarray
    """The ranker's score for every character."""
    best: np.ndarray
    question: Question
    """It has the `best` as its options, and the book as its context."""

    @classmethod
    def of(cls, asked: CastQuestion) -> "Candidates":
        ranking = np.array(rank_characters(asked))
        best = best_first(ranking)[:SHORTLIST]
        options, work = tuple(asked.options[at] for at in best), {"title": asked.title, "author": asked.author}
        return cls(ranking, best, Question(asked.id, book_of(asked), asked.text, options, **work))

    def scores(self, reading: np.ndarray) -> np.ndarray:
        """For every character. Reading only adds to a candidate's score, so the others stay below."""
        scores = self.ranking.copy()
        scores[self.best] += reading - reading.min()
        return scores
