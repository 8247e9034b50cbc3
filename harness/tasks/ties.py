"""Equal scores. A draw puts them in order, so that a tie earns chance wherever a dataset tends to put its keys."""

from collections.abc import Callable, Sequence

from harness.tasks.predictions import UNANSWERED, Prediction
from qa_corpus.support.storage import hash_fraction

DRAWN_SINCE = 3
"""The first scoring version that draws. Before it, a tie went to the earlier option."""

TieOrder = Callable[[int], float]
"""From an option's place in the dataset. Of two options with equal scores, the lower comes first."""


def drawn_order(question_id: str) -> TieOrder:
    """By the id alone: every system gets the same draw, and no seed can be searched for a lucky one."""
    return lambda option: hash_fraction("tie", question_id, option)


def leaders(scores: Sequence[float]) -> list[int]:
    best = max(scores, default=0)
    return [option for option, score in enumerate(scores) if score == best]


def drawn_choice(question_id: str, scores: Sequence[float]) -> int:
    return min(leaders(scores), key=drawn_order(question_id))


def count_ties(predictions: Sequence[Prediction]) -> int:
    """Questions in which the best score was shared, whether or not their release drew."""
    answered = [each for each in predictions if isinstance(each.prediction, int) and each.prediction != UNANSWERED]
    return sum(each.drawn for each in predictions) or sum(len(leaders(each.scores)) > 1 for each in answered)


def were_drawn(predictions: Sequence[Prediction]) -> bool:
    return any(each.drawn for each in predictions)


def tie_notes(predictions: Sequence[Prediction]) -> list[str]:
    ties, questions = count_ties(predictions), len({each.question_id or each.id for each in predictions})
    if were_drawn(predictions):
        outcome = "Each was settled by a draw, which earns chance among the tied options."
    else:
        outcome = "An earlier release gave each to the first tied option. Evaluate again to settle them by a draw."
    return [f"{ties} of {questions} questions were ties for the best score. {outcome}"] * bool(ties)
