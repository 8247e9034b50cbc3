"""Reading a table's answers, which may be letters, numbers from 0 or 1, or the options' own text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from qa_corpus.english.text import comparable
from qa_corpus.records import Place
from qa_corpus.support.errors import InputError

_LETTER = re.compile(r"(?:option |answer |choice )?[(\[]?([a-z])[.)\]]?", re.IGNORECASE | re.ASCII)
_NUMBER = re.compile(r"(-?\d{1,9})(?:[.,]0*|\))?(?:[eE]\+?0+)?")
_MARKED_TEXTS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in [
        r"(?:option |answer |choice )?[(\[]?(?P<mark>[a-z]|\d\d?)"
        r"(?:[)\]] ?[.:–—-]? ?| ?[.:,=–—-]? |[.:–—-](?=\D))(?P<text>.+)",
        r"(?P<text>.+?) ?[(\[](?:option )?(?P<mark>[a-z])[)\]]",
    ]
]
_NUMBERING_REMEDY = "Use letters, or name the column 'label' (counts from 0) or 'answer_number' (counts from 1)."


@dataclass(frozen=True, slots=True)
class Answer:
    value: str
    options: tuple[str, ...]
    place: Place


_Reading = Callable[[Answer], int | None]


def resolve_answers(answers: Sequence[Answer], first_number: int | None) -> list[int]:
    """Each answer's option, from 0. The whole column decides what one cell cannot: whether "2" is text or a place."""
    firsts = [0, 1] if first_number is None else [first_number]
    numberings = [_by_number(first) for first in firsts]
    readings = [_by_text, _by_letter, *numberings]
    fitting = _fitting(readings, answers)
    if first_number is not None and numberings[0] in fitting:
        fitting = numberings
    if not fitting:
        numbers = [answer for answer in answers if _NUMBER.fullmatch(answer.value) and _by_text(answer) is None]
        fitting = [_by_text, _by_letter]
        if numbers:
            # If no numbering fits, the one that fits most rows points at the row to blame.
            closest = max(numberings, key=lambda reading: sum(reading(answer) is not None for answer in numbers))
            fitting += _fitting(numberings, numbers) or [closest]
    return [_resolve(answer, fitting) for answer in answers]


def is_mark(value: str) -> bool:
    """Whether it could only be an option's letter or place."""
    return bool(_LETTER.fullmatch(value) or re.fullmatch(r"\d(?:\.0)?", value))


def _fitting(readings: list[_Reading], answers: Sequence[Answer]) -> list[_Reading]:
    return [reading for reading in readings if all(reading(answer) is not None for answer in answers)]


def _resolve(answer: Answer, readings: list[_Reading]) -> int:
    labels = {label for reading in readings if (label := reading(answer)) is not None}
    if not labels:
        numbering = f" Numbers must all count from 0, or all from 1. {_NUMBERING_REMEDY}"
        raise InputError(
            f"{answer.place}: the answer {answer.value[:80]!r} is outside the {len(answer.options)} options. "
            "Give an option's letter, number or text, or leave the answer empty."
            + (numbering if _NUMBER.fullmatch(answer.value) else "")
        )
    if len(labels) > 1:
        meanings = " or ".join(repr(answer.options[label][:40]) for label in sorted(labels))
        raise InputError(
            f"{answer.place}: the answer {answer.value!r} is ambiguous: it may mean {meanings}. {_NUMBERING_REMEDY}"
        )
    return labels.pop()


def _by_text(answer: Answer) -> int | None:
    """The text may have its letter or number with it, as in "B) The mill"."""
    if labels := _options_reading(answer.value, answer):
        return labels[0]
    for marked in filter(None, (pattern.fullmatch(answer.value) for pattern in _MARKED_TEXTS)):
        mark, text = marked["mark"].lower(), marked["text"]
        labels = _options_reading(text, answer) or _options_reading(text.strip('()"“”'), answer)
        for label in labels:
            if mark in (chr(ord("a") + label), str(label), str(label + 1)):
                return label
        if labels:
            raise InputError(
                f"{answer.place}: the answer {answer.value[:80]!r} has the text of option "
                f"{chr(ord('A') + labels[0])}, but says {mark.upper()}. Correct one or the other."
            )
    return None


def _options_reading(text: str, answer: Answer) -> list[int]:
    wanted = comparable(text).rstrip(".")
    return [label for label, option in enumerate(answer.options) if comparable(option).rstrip(".") == wanted]


def _by_letter(answer: Answer) -> int | None:
    letter = _LETTER.fullmatch(answer.value)
    return _within(answer, ord(letter[1].lower()) - ord("a")) if letter else None


def _by_number(first: int) -> _Reading:
    def read(answer: Answer) -> int | None:
        number = _NUMBER.fullmatch(answer.value)
        return _within(answer, int(number[1]) - first) if number else None

    return read


def _within(answer: Answer, label: int) -> int | None:
    return label if 0 <= label < len(answer.options) else None
