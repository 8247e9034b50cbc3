"""A book's passages, counted in tokens once, so that a long window is filled without tokenising what goes in it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from harness.evaluation.fitting import largest_count
from harness.questions import Question
from harness.scorers.protocol import Scorer
from qa_corpus.english.text import Span, split_paragraphs
from qa_corpus.records import PARAGRAPH_BREAK
from qa_corpus.retrieval.book_text import GAP, BookText
from qa_corpus.retrieval.selection import joined

# Left free, for tokens that form otherwise where two passages meet.
_SPARE_SHARE, _SPARE_FOR_A_LINE = 0.002, 8
_STEP_CHARACTERS, _MOST_CHARACTERS_PER_TOKEN = 32, 8


class PassageSizes:
    def __init__(self, book: BookText, spans: Sequence[Span], scorer: Scorer, like: Question) -> None:
        """`like` is any of the book's questions."""
        self._count = _counter(scorer)
        bodies = [_unwrapped(book.text[slice(*span)]) for span in spans]
        joints = ["", *(_joint(book.text[end:start]) for (_, end), (start, _) in pairwise(spans))]
        lasts = [".", *(body[-1] for body in bodies)][:-1]
        self._touches_previous = np.array([False, *(len(joined(book.text, pair)) == 1 for pair in pairwise(spans))])
        self._after_previous = self._added(lasts, [joint + body for joint, body in zip(joints, bodies, strict=True)])
        # After a gap, a passage has the gap's mark and may have a speaker's name. Only its opening is counted again.
        firsts = [body.split(maxsplit=1)[0] for body in bodies]
        shown = zip(map(book.passage, spans), bodies, firsts, strict=True)
        openings = [GAP + passage[: max(0, len(passage) - len(body)) + len(first)] for passage, body, first in shown]
        usual = self._added(lasts, [joint + first for joint, first in zip(joints, firsts, strict=True)])
        self._gap = self._added(["a"] * len(spans), openings) - usual
        self._room = self._room_for_context("".join(map(str.__add__, joints, bodies)), scorer, like)

    def most_that_fit(self, question: Question, ranked: np.ndarray) -> int:
        """How many of the first passages in `ranked`. It errs on the short side."""
        turn = np.full(len(self._gap) + 1, len(ranked))
        turn[ranked] = np.arange(len(ranked))
        touches, gap = np.append(self._touches_previous, False), np.append(self._gap, 0)
        # A passage opens a gap unless the one before it is in already, and closes the gap of the one after it.
        opens = ~(touches[ranked] & (turn[ranked - 1] < turn[ranked]))
        closes = touches[ranked + 1] & (turn[ranked + 1] < turn[ranked])
        sizes = np.cumsum(self._after_previous[ranked] + opens * gap[ranked] - closes * gap[ranked + 1])
        # Twice, because a statement that is made of a question and an option may be longer than the two.
        asked = (2 * self._count([question.text, *question.options]) + _SPARE_FOR_A_LINE).sum()
        return int(np.flatnonzero(sizes <= self._room - asked).max(initial=-1)) + 1

    def _added(self, befores: list[str], texts: list[str]) -> np.ndarray:
        """What each text adds to the count of the one before it."""
        return self._count(list(map(str.__add__, befores, texts))) - self._count(befores)

    def _room_for_context(self, text: str, scorer: Scorer, like: Question) -> int:
        """Only the scorer knows what its instructions, its shots and its reply take, so it is tried on the book."""
        most = (scorer.max_length or 0) * _MOST_CHARACTERS_PER_TOKEN
        filler = f"{text} " * (most // (len(text) + 1) + 1)
        blank = replace(like, text="Who?", options=("a",) * len(like.options))
        steps = largest_count(
            lambda steps: scorer.fits(replace(blank, context=filler[: steps * _STEP_CHARACTERS])),
            most // _STEP_CHARACTERS,
        )
        return int(self._count([filler[: steps * _STEP_CHARACTERS]])[0] * (1 - _SPARE_SHARE))


def _counter(scorer: Scorer) -> Callable[[list[str]], np.ndarray]:
    """A scorer with no tokenizer has its limit in characters."""
    if (tokenizer := scorer.tokenizer) is None:
        return lambda texts: np.array(list(map(len, texts)), int)
    from harness.models.tokenizing import PlainText

    plain = PlainText(tokenizer)

    def count(texts: list[str]) -> np.ndarray:
        distinct = list(dict.fromkeys(texts))
        tokens = tokenizer(list(map(plain, distinct)), add_special_tokens=False, verbose=False)["input_ids"]
        counts = dict(zip(distinct, map(len, tokens), strict=True))
        return np.array([counts[text] for text in texts], int)

    return count


def _unwrapped(text: str) -> str:
    return PARAGRAPH_BREAK.join(" ".join(each.split()) for each in split_paragraphs(text) if each.strip())


def _joint(between: str) -> str:
    return PARAGRAPH_BREAK if len(split_paragraphs(f"a{between}a")) > 1 else " "
