"""As many of a context's best passages as a scorer can read."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np

from harness.context.limits import largest_count, require_room
from harness.questions import Question
from harness.scorers.protocol import Scorer
from qa_corpus.english.text import WORD, Span, split_paragraphs
from qa_corpus.records import PARAGRAPH_BREAK
from qa_corpus.retrieval.book_text import GAP, BookText
from qa_corpus.retrieval.proximity import Proximity
from qa_corpus.retrieval.retrievers import Retriever
from qa_corpus.retrieval.selection import Passages, first_within_budget, joined
from qa_corpus.retrieval.settings import Query

# Up to this length it is quick to try contexts on the scorer itself, which wastes no token.
_MOST_TOKENS_TRIED = 4096
# Left free, for tokens that form otherwise where two passages meet.
_SPARE_SHARE, _SPARE_FOR_A_LINE = 0.002, 8
_STEP_CHARACTERS, _MOST_CHARACTERS_PER_TOKEN = 32, 8

# Questions on one context come together, so a book is cut once, and counted once for each scorer.
passages_of = lru_cache(1)(Passages)
_last_sizes: WeakKeyDictionary[Scorer, "PassageSizes"] = WeakKeyDictionary()


def readable(text: str) -> BookText:
    return passages_of(text).book


def rankings(questions: Sequence[Question], retriever: Retriever | None) -> list[list[Span]]:
    """For each of the questions on one context, its spans, best first. The default retriever is `proximity`."""
    text, queries = questions[0].context, [[Query(each.text, each.options)] for each in questions]
    return (retriever or Proximity()).rank(text, passages_of(text).spans, queries)


def retrieved_spans(
    question: Question, scorer: Scorer, budget: int | None = None, retriever: Retriever | None = None
) -> list[Span]:
    """`best_spans` for a lone question."""
    require_room(question, scorer)
    return best_spans(question, rankings([question], retriever)[0], scorer, budget)


def best_spans(question: Question, ranked: list[Span], scorer: Scorer, budget: int | None = None) -> list[Span]:
    """As many of the first ranked spans as fit the scorer, and `budget` words, in reading order."""
    text = question.context
    most_words = min(budget or len(text), scorer.max_length or len(text))
    ranked = first_within_budget(text, ranked, most_words)
    is_long = scorer.max_length is not None and most_words > _MOST_TOKENS_TRIED
    return (is_long and _by_sizes(question, ranked, scorer)) or _by_trial(question, ranked, scorer)


def _by_trial(question: Question, ranked: list[Span], scorer: Scorer) -> list[Span]:
    """If not even the best span fits, its first words."""
    text = question.context
    count = largest_count(lambda count: _fit(question, joined(text, ranked[:count]), scorer), len(ranked))
    if count or not ranked:
        return joined(text, ranked[:count])
    start, end = ranked[0]
    ends = [start, *(word.end() for word in WORD.finditer(text, start, end))]
    words = largest_count(lambda words: _fit(question, [(start, ends[words])], scorer), len(ends) - 1)
    return [(start, ends[words])]


def _by_sizes(question: Question, ranked: list[Span], scorer: Scorer) -> list[Span]:
    """Empty if the sizes cannot tell, as for a retriever that cuts the book in its own way."""
    passages = passages_of(question.context)
    places = [passages.places.get(span) for span in ranked]
    if not places or None in places:
        return []
    if scorer not in _last_sizes or _last_sizes[scorer].book is not passages.book:
        _last_sizes[scorer] = PassageSizes(passages.book, passages.spans, scorer, question)
    chosen = joined(question.context, ranked[: _last_sizes[scorer].most_that_fit(question, np.array(places))])
    # The sizes are a guess without the scorer's tokenizer, or if a user's template rewrites the context.
    is_sure = scorer.tokenizer is not None and not (scorer.prompts and scorer.prompts.template)
    return chosen if chosen and (is_sure or _fit(question, chosen, scorer)) else []


def _fit(question: Question, spans: list[Span], scorer: Scorer) -> bool:
    return scorer.fits(replace(question, context=readable(question.context).context(spans)))


class PassageSizes:
    """A book's passages, counted in tokens once, so that a long window is filled without tokenising its text."""

    def __init__(self, book: BookText, spans: Sequence[Span], scorer: Scorer, like: Question) -> None:
        """`like` is any of the book's questions."""
        self.book, self._count = book, _counter(scorer)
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
