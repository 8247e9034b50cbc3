"""Finds out how much a scorer can read, by trying inputs on it as few times as possible."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

from harness.questions import Question
from harness.scorers.protocol import Scorer, fits_by_characters
from harness.tasks.prompts import Numbered
from qa_corpus.support.errors import InputError

# So many characters of a context are surely more tokens than one character of a question.
_FAR_PAST = 20

Fits = Callable[[Question], bool]


def require_room(question: Question, scorer: Scorer) -> None:
    # Without its title too, which only a closed-book prompt names.
    if not scorer.fits(replace(question, context="", title="")):
        raise InputError(
            f"Question {question.id} and its options are longer than the limit of {scorer.max_length} tokens, even "
            "with no context. Raise --max-length, or use a model that reads more."
        )


def too_long(questions: Sequence[Question], scorer: Scorer) -> list[Question]:
    """Those that do not fit, of questions on one context. A novel far past the limit is not tried with each."""
    first, *others = questions
    first_fits, kept = scorer.fits(first), len(first.context) - _FAR_PAST * _characters_asked(first)
    if others and not first_fits and kept > 0 and not scorer.fits(replace(first, context=first.context[:kept])):
        return list(questions)
    long = [question for question in others if not scorer.fits(question)]
    return long if first_fits else [first, *long]


def reads_any_length(scorer: Scorer, questions: Sequence[Question], max_length: int | None) -> bool:
    """It has no limit, or it takes a context with more words than `max_length`, by reading that in parts."""
    if scorer.max_length is None or max_length is None:
        return scorer.max_length is None
    longest = max(questions, key=lambda question: len(question.context))
    is_past = len(longest.context.split()) > max_length and not fits_by_characters(longest, max_length)
    return is_past and scorer.fits(longest)


def most_for_all(
    questions: Sequence[Question], fits: Fits, context: Callable[[int], str], most: int
) -> tuple[int, Question]:
    """The largest count up to `most` whose context fits every question, given that 0's does, and which one decides it.

    The longest usually decides it, so the others are only checked.
    """
    context = lru_cache(1)(context)

    def suits(question: Question, count: int) -> bool:
        return fits(replace(question, context=context(count)))

    tightest, *others = sorted(questions, key=_characters_asked, reverse=True)
    count = largest_count(partial(suits, tightest), most)
    for question in others:
        if count and not suits(question, count):
            count, tightest = _largest_below(partial(suits, question), count), question
    return count, tightest


def largest_count(holds: Callable[[int], bool], most: int, least: int = 0) -> int:
    """The largest count from `least` to `most` for which it holds, by bisection."""
    while least < most:
        middle = (least + most + 1) // 2
        least, most = (middle, most) if holds(middle) else (least, middle - 1)
    return least


def _largest_below(holds: Callable[[int], bool], failed: int) -> int:
    """The largest count below `failed` for which it holds. That is expected to be near."""
    step = 1
    while failed > step and not holds(failed - step):
        failed, step = failed - step, 2 * step
    return largest_count(holds, failed - 1, max(0, failed - step))


def _characters_asked(question: Question) -> int:
    parts = question.questions if isinstance(question, Numbered) else [question]
    return sum(len(text) for each in parts for text in [each.text, *each.options])
