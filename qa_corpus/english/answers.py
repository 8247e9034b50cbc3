"""Answers in words: where a context has one, and how near two are."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

from qa_corpus.english.text import Span

Words = Callable[[str], list[str]]
"""Gives the words of an answer that are compared."""

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_INITIALS = re.compile(r"(?<![\w.])(?:[^\W\d_]\.(?: (?=[^\W\d_]\.))?)+[^\W\d_]\b")
_THIN_THOUSANDS = re.compile(r"(?<=\d)[\u00a0\u2009\u202f](?=\d{3}(?!\d))")
_VARIANTS = str.maketrans({"´": "'", "æ": "ae", "Æ": "ae", "œ": "oe", "Œ": "oe", "™": " "})
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
# Punctuation is part of a word only where it changes the meaning, as in -5, .5, 3.5, 3:30, 1/2 and C++.
_WORD = re.compile(r"(?:(?<!\S)-?\.?(?=\d))?(?:[^ -/:-@\[-`{-~]|(?<=\d)[.,:/](?=\d))+(?:(?<=[a-z])[+#]+(?!\w))?")


def normal_words(answer: str) -> list[str]:
    """Without case, typography, punctuation and articles. An answer that has nothing else, such as "?", stays."""
    answer = _THIN_THOUSANDS.sub("", answer.translate(_VARIANTS))
    # The space keeps "3½" from becoming 31/2.
    spaced = "".join(f" {each}" if unicodedata.category(each) == "No" else each for each in answer)
    text = "".join(map(_plain_character, unicodedata.normalize("NFKC", spaced).casefold()))
    text = _THOUSANDS.sub("", _INITIALS.sub(lambda found: re.sub("[. ]", "", found[0]), text))
    words = _WORD.findall(text) or answer.split()
    # An article comes before a word, so the "A" of "vitamin A" is none.
    return [word for word in words[:-1] if not _ARTICLE.fullmatch(word)] + words[-1:]


def _plain_character(character: str) -> str:
    category = unicodedata.category(character)
    if character in "'’‘‛ʼʻ′`" or category == "Cf":
        return ""
    if category == "Pd" or character == "−":
        return "-"
    if character == "⁄":
        return "/"
    return character if category[0] in "LMN" or character in ".,:/+#" else " "


def squad_words(answer: str) -> list[str]:
    """Only ASCII punctuation goes, wherever it is. That is SQuAD's rule, and its published scores rest on it."""
    return _ARTICLE.sub(" ", answer.lower().translate(_NO_PUNCTUATION)).split()


def exact_match(prediction: str, references: Sequence[str], words: Words = normal_words) -> float:
    return float(words(prediction) in _compared(references, words))


def word_f1(prediction: str, references: Sequence[str], words: Words = normal_words) -> float:
    """Against the nearest reference."""
    predicted = words(prediction)
    return max(_f1(predicted, reference) for reference in _compared(references, words))


def is_answerable(references: Sequence[str], words: Words = normal_words) -> bool:
    return any(map(words, references))


def _compared(references: Sequence[str], words: Words) -> list[list[str]]:
    """With no reference, the right answer is the empty one."""
    return list(filter(None, map(words, references))) or [[]]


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
