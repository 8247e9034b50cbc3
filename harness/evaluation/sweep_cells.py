"""A sweep's cells: each model with its own configurations and lengths, or else with the shared ones."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any

from qa_corpus.support.errors import InputError

Cell = dict[str, Any]
"""`model`, `config` and `max_length`. A sweep adds `status`, and then its `run_folder` and figures, or its `error`."""

_SHARED = ""


def cells_by_model(
    models: Sequence[str], configs: Sequence[str], max_lengths: Sequence[int | str]
) -> dict[str, list[Cell]]:
    """A configuration or a length may be written as MODEL=VALUE."""
    names, lengths = _by_model("--config", configs, models), _by_model("--max-length", max_lengths, models)
    grid = {}
    for model in models:
        own_names: Sequence[str | None] = list(dict.fromkeys(names[model] or names[_SHARED]))
        own_lengths: Sequence[int | None] = sorted(set(map(_length, lengths[model] or lengths[_SHARED])))
        pairs = product(own_lengths or [None], own_names or [None])
        grid[model] = [{"model": model, "config": name, "max_length": length} for length, name in pairs]
    return grid


def _by_model(flag: str, values: Sequence[int | str], models: Sequence[str]) -> defaultdict[str, list[str]]:
    found = defaultdict(list)
    for given in values:
        model, _, value = (part.strip() for part in str(given).rpartition("="))
        if model not in (_SHARED, *models):
            raise InputError(f"{flag} {given}: {model} is not in this sweep. Write it as in {', '.join(models)}.")
        if not value:
            raise InputError(f"{flag} {given} lacks its value. Give one for all models, or MODEL=VALUE for one.")
        found[model].append(value)
    return found


def _length(written: str) -> int:
    try:
        return int(written)
    except ValueError:
        raise InputError(f"--max-length takes a whole number of tokens, such as 512, not {written}.") from None
