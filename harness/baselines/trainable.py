"""The baselines that `train` makes from scratch, and how to tell a trained one's folder. None of this loads torch."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from qa_corpus.checkpoints import Checkpoint, find_checkpoint
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import read_versioned_json


class Architecture(NamedTuple):
    """A classic reader's network, with its sizes and its default settings for training."""

    network: str
    """A name in `NETWORKS`."""
    extracts_spans: bool
    """If not, it picks among the answers that it met in training."""
    training: dict[str, Any]
    sizes: dict[str, Any]
    paper: "Architecture | None" = None
    """As published, where the default was changed to learn from little data."""
    marked: bool = False
    """Whether its input has the marks of `matching`."""


def _span_reader(network: str, published: dict[str, Any], changed: dict[str, Any]) -> Architecture:
    """The published sizes suit SQuAD's 100,000 questions. The changed ones learn from 2,000."""
    training = {"learning_rate": 2e-3, "batch_size": 32, "epochs": 12, "max_length": 400}
    small = {"width": 32, "filters": 16, "projection": 32, "unknown": 0.15, "dropout": 0.2}
    brief = {"learning_rate": 5e-3, "batch_size": 16, "epochs": 6}
    paper = Architecture(network, True, training, published)
    return Architecture(network, True, training | brief, published | small | changed, paper, marked=True)


CLASSIC = {
    "baseline:memory-network": Architecture(
        "memory-network",
        extracts_spans=False,
        training={"learning_rate": 1e-2, "batch_size": 32, "epochs": 60, "max_length": 2000, "restarts": 10},
        sizes={"width": 20, "hops": 3, "slots": 50},
    ),
    "baseline:attentive-reader": Architecture(
        "attentive-reader",
        extracts_spans=False,
        training={"learning_rate": 5e-3, "batch_size": 32, "epochs": 30, "max_length": 2000},
        sizes={"width": 64},
    ),
    "baseline:bidaf": _span_reader("bidaf", {"width": 100}, {}),
    "baseline:r-net": _span_reader("r-net", {"cell": "GRU", "layers": 3, "width": 75}, {"layers": 1}),
    "baseline:r-net-lstm": _span_reader("r-net", {"cell": "LSTM", "layers": 5, "width": 128}, {"layers": 1}),
}


def architecture_of(name: str, as_published: bool) -> Architecture:
    return (as_published and CLASSIC[name].paper) or CLASSIC[name]


@dataclass(frozen=True)
class ReaderConfig:
    """All that is needed to make a saved reader's network again."""

    reader: str
    sizes: dict[str, Any]
    max_length: int
    words: list[str]
    vector_size: int | None = None
    """Of the word vectors that it started from, if any."""
    answers: list[str] = field(default_factory=list)
    entities: list[bool] = field(default_factory=list)
    """For each answer, whether its context always had it."""
    marked: bool = False
    """Whether each token comes with the marks of `matching`."""


class Family(NamedTuple):
    """Baselines that share a saved format. Their code is named, not imported, so that torch loads only on use."""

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
