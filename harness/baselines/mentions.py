"""Where each character and each term occurs in a book, for the baselines that answer "Who" questions.

Retrieval's `TermPlaces` counts in words. These places are character offsets, to be compared with those of names.
"""

import logging
import re
from collections import defaultdict
from functools import cache, lru_cache

import numpy as np

from harness.tasks.cast import CastQuestion
from qa_corpus.characters.aliases import Aliases, find_characters
from qa_corpus.english.text import fold_accents
from qa_corpus.retrieval.terms import term_of

logger = logging.getLogger(__name__)

_WORD = re.compile(r"[^\W_]+")


class MentionIndex:
    """Places are offsets in the text. `who`, `starts` and `ends` have an entry for each mention, in reading order."""

    def __init__(self, text: str, aliases: Aliases) -> None:
        mentions = [(each.option, each.start, each.end) for each in find_characters(text, aliases)]
        self.who, self.starts, self.ends = np.array(mentions, dtype=int).reshape(-1, 3).T
        self.counts = np.bincount(self.who, minlength=len(aliases))
        places: dict[str, list[int]] = defaultdict(list)
        for word in _WORD.finditer(text):
            if term := _term(word[0]):
                places[term].append(word.start())
        self.places = {term: np.array(each) for term, each in places.items()}


def terms_in(text: str) -> list[str]:
    return list(filter(None, map(_term, _WORD.findall(text))))


@lru_cache(2**17)
def _term(written: str) -> str | None:
    return term_of(fold_accents(written).casefold())


def book_of(question: CastQuestion) -> str:
    """Where the rows have no book, the context is all that can be read of it."""
    if question.context and not question.book:
        _warn_of_missing_book()
    return question.book or question.context


@cache
def _warn_of_missing_book() -> None:
    logger.warning("Some works have no `book_text`, so only their contexts are read. Build gutenberg_who again.")
