"""Dates as letters, diaries and study guides write them: "MAY 4.", "4th of May, 1771", "May 4–13"."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from qa_corpus.english.lexicon import NUMBER_WORD, value_of

_MONTHS = "january february march april may june july august september october november december"
_SHORT_MONTHS = [month[:3] for month in _MONTHS.split()]
_MONTH = rf"(?:{'|'.join([*_MONTHS.split(), 'sept', *_SHORT_MONTHS])})\b"
_DAY = r"(?:3[01]|[12][0-9]|0?[1-9])(?:st|nd|rd|th|d)?\b"
_SPELT_DAY = rf"{NUMBER_WORD}(?:(?<=st)|(?<=nd)|(?<=rd)|(?<=th))\b"
_THROUGH = r" ?(?:[-–—]+|to|through|and|&) ?"
DATE = re.compile(
    rf"\b(?:(?P<month>{_MONTH})\.? (?:the )?(?P<day>{_DAY}|{_SPELT_DAY})"
    rf"(?:{_THROUGH}(?P<until>{_DAY})(?! (?:of )?{_MONTH}))?"
    rf"|(?:(?P<since>{_DAY}){_THROUGH})?(?P<day_first>{_DAY}|{_SPELT_DAY}) (?:of )?(?P<month_last>{_MONTH}))"
    r"(?:\.?,? (?P<year>[12][0-9]{3})\b)?",
    re.IGNORECASE | re.ASCII,
)
DAYS_IN_YEAR = 12 * 31


@dataclass(frozen=True, slots=True)
class Date:
    # Its place in a year whose months all have 31 days. Only the order of dates matters.
    day: int
    year: int | None


def dates_in(words: str) -> list[Date]:
    """In order, with both ends of "May 4–13"."""
    dates = []
    for match in DATE.finditer(words):
        month = _SHORT_MONTHS.index((match["month"] or match["month_last"])[:3].lower())
        days = filter(None, match.group("since", "day", "day_first", "until"))
        dates += [Date(31 * month + value_of(day), int(match["year"]) if match["year"] else None) for day in days]
    return dates


def follows(earlier: Date, later: Date) -> bool:
    """Where a year is missing, whether `later` is less than half a year on."""
    if earlier.year and later.year:
        return (earlier.year, earlier.day) <= (later.year, later.day)
    return (later.day - earlier.day) % DAYS_IN_YEAR < DAYS_IN_YEAR / 2


def with_years(dates: list[Date]) -> list[Date]:
    """Fills in the years that a diary leaves out. If it gives none, they count from 0."""
    passed = [0]
    for earlier, later in pairwise(dates):
        # A letter a few weeks out of order does not begin a new year.
        passed.append(passed[-1] + (later.day < earlier.day - 31))
    first = next((date.year - years for date, years in zip(dates, passed, strict=False) if date.year), 0)
    filled = []
    for date, years in zip(dates, passed, strict=False):
        first = date.year - years if date.year else first
        filled.append(replace(date, year=first + years))
    return filled
