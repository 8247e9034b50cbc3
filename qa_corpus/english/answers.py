"""Answers in words: where a context has one, and how near two are, as SQuAD defines it."""

import re
import string
from collections import Counter
from collections.abc import Sequence

from qa_corpus.english.text import Span

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")


def normal_words(answer: str) -> list[str]:
    """Only ASCII punctuation goes. That is SQuAD's rule, and published scores rest on it."""
    return _ARTICLE.sub(" ", answer.lower().translate(_NO_PUNCTUATION)).split()


def exact_match(prediction: str, references: Sequence[str]) -> float:
    return float(normal_words(prediction) in _normal_references(references))


def word_f1(prediction: str, references: Sequence[str]) -> float:
    """Against the nearest reference."""
    predicted = normal_words(prediction)
    return max(_f1(predicted, reference) for reference in _normal_references(references))


def is_answerable(references: Sequence[str]) -> bool:
    return any(map(normal_words, references))


def _normal_references(references: Sequence[str]) -> list[list[str]]:
    """With no reference, the right answer is the empty one."""
    return [words for words in map(normal_words, references) if words] or [[]]


def _f1(predicted: list[str], reference: list[str]) -> float:
    if not predicted or not reference:
        return float(predicted == reference)
    return 2 * (Counter(predicted) & Counter(reference)).total() / (len(predicted) + len(reference))


def is_at(context: str, answer: str, start: int | None) -> bool:
    return start is not None and start >= 0 and bool(answer.strip()) and context.startswith(answer, start)


def find_answer(context: str, answer: str, start: int | None = None) -> Span | None:
    """At `start` if it is there, else its whole words nearest to that, whatever their case, spacing or full stop."""
    if start is not None and is_at(context, answer, start):
        return start + len(answer) - len(answer.lstrip()), start + len(answer.rstrip())
    words = answer.strip().rstrip(".").split()
    if not words:
        return None
    pattern = r"(?<!\w)" + r"\s+".join(map(re.escape, words)) + r"(?!\w)"
    found = (match.span() for match in re.finditer(pattern, context, re.IGNORECASE))
    return min(found, key=lambda span: abs(span[0] - (start or 0)), default=None)
