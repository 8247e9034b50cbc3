"""`--overflow truncate` and `windows`. All questions on a context get the same cuts, so each piece is read once."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice

from harness.evaluation.fitting import most_for_all
from harness.questions import Question
from harness.scorers.protocol import Scorer
from qa_corpus.english.text import WORD, texts_of
from qa_corpus.retrieval.book_text import sentence_chunks

_WINDOW_WORDS_PER_TOKEN = 0.55


def beginning(text: str, questions: Sequence[Question], scorer: Scorer) -> str:
    """As many of the first words as leave room for any of the questions."""
    ends = _word_ends(text, scorer)
    words, _ = most_for_all(questions, scorer.fits, lambda words: text[: ends[words]], len(ends) - 1)
    return text[: ends[words]]


def windows(text: str, questions: Sequence[Question], scorer: Scorer) -> list[str]:
    """Overlapping pieces that cover the text. Each leaves room for any of the questions."""
    suits_all = _test_for_all(text, questions, scorer)

    def halved(window: str) -> list[str]:
        if suits_all(window):
            return [window]
        starts = [word.start() for word in WORD.finditer(window)]
        if len(starts) < 2:
            return [beginning(window, questions, scorer)]
        middle = starts[len(starts) // 2]
        return halved(window[:middle].rstrip()) + halved(window[middle:])

    size = max(1, int((scorer.max_length or 0) * _WINDOW_WORDS_PER_TOKEN))
    return [piece for window in _window_texts(text, size) or [""] for piece in halved(window)]


def _test_for_all(text: str, questions: Sequence[Question], scorer: Scorer) -> Callable[[str], bool]:
    """Trying each window with each question would tokenise the whole text once for each question."""

    def suits_each(window: str) -> bool:
        return all(scorer.fits(replace(question, context=window)) for question in questions)

    if len(questions) == 1:
        return suits_each
    ends = _word_ends(text, scorer)
    words, tightest = most_for_all(questions, scorer.fits, lambda words: text[: ends[words]], len(ends) - 1)
    if words + 2 >= len(ends):
        return suits_each
    # All fit those words, and the tightest does not fit one more. So none is longer than it by the next two.
    spare = text[ends[words] : ends[words + 2]]
    return lambda window: scorer.fits(replace(tightest, context=f"{window} {spare}")) or suits_each(window)


def _word_ends(text: str, scorer: Scorer) -> list[int]:
    return [0, *(word.end() for word in islice(WORD.finditer(text), scorer.max_length))]


# Training shortens a book's questions one by one.
@lru_cache(1)
def _window_texts(text: str, size: int) -> list[str]:
    return texts_of(text, sentence_chunks(text, size, size // 5, size))
