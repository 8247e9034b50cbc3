"""Tables and figures for the terminal."""

import os
from collections.abc import Iterable, Sequence
from typing import Any


def aligned(rows: Iterable[Sequence[object]]) -> str:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def with_interval(value: float, interval: Sequence[float] | None) -> str:
    return f"{value:.3f}" + (f" [{interval[0]:.3f}, {interval[1]:.3f}]" if interval else "")


def with_difference(paired: dict[str, Any]) -> str:
    if paired["p"] is None:
        return f"{paired['difference']:+.3f}"
    p_value = "p < 0.001" if paired["p"] < 0.001 else f"p = {paired['p']:.3f}"
    return f"{paired['difference']:+.3f} [{paired['low']:+.3f}, {paired['high']:+.3f}], {p_value}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def printable(text: str) -> str:
    """A file's control characters would be commands to the terminal."""
    return "".join(character for character in text if character.isprintable() or character == "\n")


def is_first_process() -> bool:
    """A launcher's processes all have the same to say, so only the first says it."""
    return os.environ.get("RANK", "0") == "0"
