"""What a configuration says in `DatasetInfo.description`, which follows its rows to the hub and into memory."""

import json
from typing import Any

from pydantic import BaseModel, ValidationError

_OPENING = "Built by sparknotes-qa: "


class Description(BaseModel):
    format_version: int = 1
    settings: dict[str, bool | int | str] = {}
    """The settings of the build that changed these rows, where they are not the defaults."""
    questions: dict[str, int] = {}
    """How many each split has, by which a filtered copy is told from a whole one."""

    def as_text(self) -> str:
        return _OPENING + json.dumps(self.model_dump())


def read_description(text: str | None) -> Description | None:
    try:
        return Description.model_validate_json(text.removeprefix(_OPENING)) if text else None
    except ValidationError:
        return None


def as_flags(settings: dict[str, Any]) -> list[str]:
    """The words of `sparknotes-qa build` that give these settings."""
    words = []
    for name, value in settings.items():
        flag = name.replace("_", "-")
        words += [f"--{flag}"] if value is True else [f"--no-{flag}"] if value is False else [f"--{flag}", str(value)]
    return words
