"""Finding characters in a text, by the aliases that their book has for them."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

_TOKEN = re.compile(r"[^\W_]+")

Aliases = tuple[tuple[str, ...], ...]


@dataclass(frozen=True, slots=True)
class Mention:
    option: int
    """The character's place among the `Aliases`."""
    start: int
    end: int


def find_characters(text: str, aliases: Aliases) -> list[Mention]:
    """The longest alias wins, so "Mrs. Vale" is no mention of Vale."""
    owners, longest = _owners(aliases)
    found: list[Mention] = []
    for first in _TOKEN.finditer(text):
        if first[0] not in longest or (found and first.start() < found[-1].end):
            continue
        tokens = list(islice(_TOKEN.finditer(text, first.start()), longest[first[0]]))
        runs = (tuple(token[0] for token in tokens[:length]) for length in range(len(tokens), 0, -1))
        if run := next((run for run in runs if run in owners), ()):
            found.append(Mention(owners[run], first.start(), tokens[len(run) - 1].end()))
    return found


@lru_cache(maxsize=64)
def _owners(aliases: Aliases) -> tuple[dict[tuple[str, ...], int], dict[str, int]]:
    """Whose each run of words is, and the longest run that starts with each word."""
    owners: dict[tuple[str, ...], int] = {}
    longest: dict[str, int] = {}
    for option, names in enumerate(aliases):
        for run in filter(None, (tuple(_TOKEN.findall(name)) for name in names)):
            owners.setdefault(run, option)
            longest[run[0]] = max(len(run), longest.get(run[0], 0))
    return owners, longest
