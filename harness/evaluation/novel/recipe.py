"""How `reader:novel` reads, and what each score counts for. `benchmarks/novel_reader.py` fits it."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

RECIPE_FILE = Path(__file__).with_name("weights") / "recipe.json"


class Recipe(BaseModel):
    version: Literal[1] = 1
    model: str
    words: int | None
    """Of passages in a prompt. None is as many as fit the model."""
    reading_weight: float
    """For the log probability that the model gives an option."""
    support_weight: float
    """For the log probability that the retriever gives an option, from its matches in the whole book."""
    character_weight: float
    """For the log probability that the model gives a character, beside the character ranker's score."""


def shipped_recipe() -> Recipe:
    return Recipe.model_validate_json(RECIPE_FILE.read_bytes())
