"""Tables and figures for the terminal."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

from qa_corpus.support.formatting import format_difference, format_interval, format_p_value


def aligned(rows: Iterable[Sequence[object]]) -> str:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def with_interval(value: float, interval: Sequence[float] | None) -> str:
    return f"{value:.3f} {format_interval(interval)}".rstrip()


def with_difference(paired: dict[str, Any]) -> str:
    value, interval = format_difference(paired)
    return value if paired["p"] is None else f"{value} {interval}, {format_p_value(paired['p'])}"


def printable(text: str) -> str:
    """A file's control characters would be commands to the terminal."""
    return "".join(character for character in text if character.isprintable() or character == "\n")


def is_first_process() -> bool:
    """A launcher's processes all have the same to say, so only the first says it."""
    return os.environ.get("RANK", "0") == "0"
