"""Baselines that `train` makes from scratch. A new family is one line in `_FAMILIES`."""

from pathlib import Path
from typing import NamedTuple

from harness.baselines.classic import CLASSIC
from qa_corpus.checkpoints import Checkpoint, find_checkpoint
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import read_versioned_json


class Family(NamedTuple):
    """Its code is named, not imported, so that torch loads only when it is used."""

    name: str
    """Also that of its job in `harness.training.JOBS`."""
    models: tuple[str, ...]
    config: str
    """The configuration that it trains on."""
    version: int
    """The newest of its saved format."""
    scorer: str
    """Makes a `Scorer` from (checkpoint, settings)."""

    @property
    def kind(self) -> str:
        """The `format` in a trained one's config.json."""
        return f"sparknotes-qa {self.name}"


BOOKQA = Family(
    "bookqa",
    ("baseline:bookqa", "baseline:bookqa-pretrained"),
    config="gutenberg_who",
    version=2,
    scorer="harness.baselines.bookqa:BookQAScorer",
)
CLASSIC_READERS = Family(
    "classic",
    tuple(CLASSIC),
    config="open",
    version=3,
    scorer="harness.baselines.classic_readers:open_reader",
)
_FAMILIES = [BOOKQA, CLASSIC_READERS]

TRAINABLE = {model: family for family in _FAMILIES for model in family.models}


def family_of(checkpoint: Checkpoint) -> Family | None:
    """Of a trained baseline. None for any other model."""
    return _family_in(checkpoint.file("config.json"))


def trainable_start(model: str | Path, revision: str | None) -> tuple[Family, Checkpoint] | None:
    """For a baseline's name, or the folder of a trained one. None for any other model."""
    name = str(model)
    if name in TRAINABLE:
        if revision:
            raise InputError(f"{name} has no revisions. Leave out --revision.")
        return TRAINABLE[name], _Untrained(name, None, name)
    family = _family_in(Path(model).expanduser() / "config.json")
    return family and (family, find_checkpoint(model, revision))


class _Untrained(Checkpoint):
    def file(self, name: str) -> None:
        return None


def _family_in(path: Path | None) -> Family | None:
    return next((each for each in _FAMILIES if path and read_versioned_json(path, each.kind, each.version)), None)
