"""What people read: counts and figures, Markdown in which users' text stays text, and progress bars."""

import re
import sys
import time
from collections.abc import Iterable, Sequence
from typing import Any

from tqdm import tqdm

# What cannot be markup is left alone, so that the file reads well unrendered: an interval, a_name and P@1.
_HARMLESS = r"\[[-+]?\d\.\d+, [-+]?\d\.\d+\](?![(\[:])|(?<=[^\W_])(?:_+(?=[^\W_])|@\d+\b(?![-.]\S))"
# A colon can begin an address or an :emoji:, and an ampersand an entity.
_ACTIVE = r"[\\`*_{}\[\]<>#|!~$@]|:(?=/)|(?<![^\W_]):(?=\S)|&(?=\w+;)|(?<=www)\."
_PIECES = re.compile(f"({_HARMLESS})|{_ACTIVE}", re.IGNORECASE)
SECONDS_BETWEEN_LINES = 15


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_list(items: Iterable[object]) -> str:
    """As in "a, b and c". There is at least one."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def format_interval(interval: Sequence[float] | None) -> str:
    return f"[{interval[0]:.3f}, {interval[1]:.3f}]" if interval else ""


def format_difference(paired: dict[str, Any]) -> tuple[str, str]:
    interval = "" if paired["low"] is None else f"[{paired['low']:+.3f}, {paired['high']:+.3f}]"
    return f"{paired['difference']:+.3f}", interval


def format_p_value(p: float | None) -> str:
    return "" if p is None else "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def format_price(price: float) -> str:
    return f"{price:,.2f}" if price >= 1 else f"{price:.4f}"


def escape_markdown(value: object) -> str:
    # Entities, because a backslash stops neither a bare link nor a formula in every renderer.
    return _PIECES.sub(lambda match: match[1] or f"&#{ord(match[0])};", " ".join(str(value).split()))


def markdown_table(header: list[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [header, ["---"] * len(header), *([escape_markdown(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


class _Lines(tqdm):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._next_line = 0.0
        if options.get("delay"):  # A step that is usually quick.
            options["delay"] = SECONDS_BETWEEN_LINES
        options |= {"bar_format": "{desc}: {n_fmt} of {total_fmt} [{elapsed}<{remaining}]", "leave": False}
        super().__init__(*arguments, **options)

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if msg is None and time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + SECONDS_BETWEEN_LINES
            print(self, file=sys.stderr, flush=True)
        return False  # Otherwise tqdm ends with a carriage return.


def progress_bar(*arguments: Any, **options: Any) -> Any:
    """A bar at a terminal, and an occasional plain line in a log. It takes the arguments of `tqdm`."""
    return (tqdm if sys.stderr.isatty() else _Lines)(*arguments, **options)
