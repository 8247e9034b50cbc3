"""What may be said of a run in a file that leaves the machine. A run's folders are no part of that."""

import re
from pathlib import PureWindowsPath
from typing import Any

from harness.runs.results import ModelSource, Results
from harness.settings import ScoringSettings

HUB_ID = r"^\w[\w.-]{0,95}/[\w.-]{1,96}$"
WORD = r"^[a-z0-9_-]{1,40}$"


def model_name(source: ModelSource) -> str:
    """A hub id, a baseline or a server's OWNER/NAME as it is. Of any other name, which may be a path, the last part."""
    if not source.is_pinned and re.fullmatch(HUB_ID, source.name):
        return source.name
    # A Windows path parts at either slash, so a run from any system is covered.
    last_part = PureWindowsPath(source.name).name.strip(".")
    return source.public_id or last_part or f"local-{source.weights_hash[:8]}"


def dataset_id(results: Results) -> str | None:
    """None for a folder, which a run stores as an absolute path."""
    return None if PureWindowsPath(results.data).root else results.data


def public_settings(results: Results) -> dict[str, Any]:
    """Those that affect scores. A value is a number or a bare word, so that no later setting lets a path through."""
    affecting = settings_of(results).affecting_scores()
    return {name: value for name, value in affecting.items() if _is_plain(value)}


def withheld_settings(results: Results) -> list[str]:
    """The names of the others, such as an endpoint's address."""
    return [name for name, value in settings_of(results).affecting_scores().items() if not _is_plain(value)]


def settings_of(results: Results) -> ScoringSettings:
    return ScoringSettings.from_stored(results.settings)


def how_scored(scorer: str, source: ModelSource, settings: dict[str, Any]) -> list[str]:
    """What tells two runs of one model apart."""
    defaults = ScoringSettings(dtype="float32").affecting_scores()
    changed = {name: value for name, value in settings.items() if value != defaults.get(name)}
    origin = [f"commit {source.revision[:7]}"] if source.revision else ["local"] * source.is_local
    return [scorer, *origin, *named_settings(changed)]


def named_settings(settings: dict[str, Any]) -> list[str]:
    return [_setting(name.replace("_", " "), value) for name, value in settings.items()]


def _setting(name: str, value: object) -> str:
    return name if value is True else f"no {name}" if value is False else f"{name} {value}"


def _is_plain(value: object) -> bool:
    return value is None or isinstance(value, int | float) or (isinstance(value, str) and bool(re.match(WORD, value)))
