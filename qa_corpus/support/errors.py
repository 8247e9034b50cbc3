"""The one error that users are meant to see."""

import re
from collections.abc import Collection

_OUT_OF_MEMORY = re.compile(
    r"out.?of.?(host.|device.)?memory|not enough memory|(can't|cannot|failed to|unable to) allocate"
    r"|alloc(ation)?_failed|bad_alloc|invalid buffer size",
    re.IGNORECASE,
)


class InputError(ValueError):
    """Something that the user can mend. The message names the place, the cause and the remedy."""


def require_known(kind: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise InputError(f"Unknown {kind} {name!r}. Choose from: {', '.join(known)}.")


def require_positive(**numbers: int | None) -> None:
    for name, number in numbers.items():
        if number is not None and number < 1:
            raise InputError(f"--{name.replace('_', '-')} must be 1 or more, not {number}.")


def is_out_of_memory(error: BaseException) -> bool:
    """torch has a class for it on a GPU, but only a message on a CPU, on Apple's GPUs and from CUDA's libraries."""
    return isinstance(error, MemoryError) or bool(_OUT_OF_MEMORY.search(f"{type(error).__name__} {error}"))


def first_line(error: BaseException) -> str:
    """A library's complaint, short enough to quote in a message of ours."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300]
