"""The content of results.json."""

import re
from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ValidationError, model_validator

from harness.tasks import TASKS
from harness.tasks.predictions import Usage
from qa_corpus.support.errors import first_line, require_known

KIND = "sparknotes-qa run"
VERSION = 1
UNKNOWN_WEIGHTS = "unknown"
JUDGE_NAME = r"^(\w[\w.-]{0,95}/)?[\w.:+-]{1,100}$"


ModelKind = Literal["hub", "local", "loaded", "endpoint", "function", "predictions", "baseline", "reader", "retriever"]


def kind_in_earlier_release(name: str, revision: str | None, weights_hash: str, scorer: str) -> ModelKind:
    """Runs and submissions did not always say what kind of model they scored."""
    own: dict[str, ModelKind] = {"function": "function", "predictions": "predictions", "baseline": "baseline"}
    if scorer in own:
        return own[scorer]
    if name.startswith("reader:"):
        return "reader"
    if name.endswith(" (loaded)"):
        return "loaded"
    return "endpoint" if weights_hash == UNKNOWN_WEIGHTS else "hub" if revision else "local"


def judge_name(settings: Mapping[str, Any]) -> str:
    """As it may be published: of a path, only the last part. Empty for a run that has no judge."""
    name = str(settings.get("judge") or "")
    if not name or re.fullmatch(JUDGE_NAME, name):
        return name
    return re.sub(r"[^\w.:+-]", "-", PureWindowsPath(name).name)[:100] or "local"


class ModelSource(NamedTuple):
    name: str
    revision: str | None
    weights_hash: str
    kind: ModelKind

    @property
    def is_pinned(self) -> bool:
        """An endpoint does not say which weights it serves."""
        return self.weights_hash != UNKNOWN_WEIGHTS

    @property
    def is_baseline(self) -> bool:
        return self.kind == "baseline"

    @property
    def is_local(self) -> bool:
        return self.kind == "local"

    @property
    def public_id(self) -> str | None:
        """None for a local or served model, whose name may be a path."""
        return self.name if self.kind in ("hub", "baseline") else None


class RunIdentity(BaseModel):
    """What is known before scoring, and goes into the run's key."""

    task: str
    model: str
    model_revision: str | None
    weights_hash: str
    scorer: str
    scoring_version: int
    config: str
    split: str
    limit: int | None
    overflow: str
    closed_book: bool
    n: int
    n_in_split: int
    questions_hash: str
    rows_hash: str


class Search(BaseModel):
    """How a retriever alone was run."""

    budgets: list[int]
    """In words, from the smallest. The run's headline figure is at the largest."""
    query: str
    query_has_options: bool
    chunk_words: int | None
    """None where the retriever cuts the book itself."""
    pooling: str | None


class Results(RunIdentity, extra="allow"):
    """Fields with a default belong to some tasks only, and are stored where set."""

    model_kind: ModelKind
    name: str | None = None
    """What `--name` called the system. Tables, plots and submissions show it in place of `model`."""
    repeat: int | None = None
    """Which of a sweep's `--repeats` this is, from 1."""
    data: str
    settings: dict[str, Any]
    run_key: str
    training_overlap: dict[str, int] | None
    works: int
    metrics: dict[str, Any]
    evidence_from: Literal["cited", "given"] | None = None
    """What `evidence_recall` and `words_cited` are of. None where the rows have no evidence."""
    search: Search | None = None
    usage: Usage | None = None
    failed: int = 0
    """Questions on which the system raised an error, under `--on-error wrong`. They count as wrong."""
    breakdown: dict[str, dict[str, dict[str, Any]]] = {}
    controls: dict[str, dict[str, Any]] = {}
    threshold: float | int | None = None
    threshold_from: str | None = None
    answer_in_context: float | None = None
    shot_ids: list[str] = []
    shortlist: dict[str, int] | None = None
    withheld: int = 0
    """Questions without an answer key. They have predictions, and count in no metric."""
    n_selected: int | None = None
    """The questions that remain after `--where` and `left_out`, before any limit."""
    left_out: dict[str, int] = {}
    """For each reason: flagged by the errata, or not placed or too long for `--overflow around-section`."""
    excluded_ids: list[str] = []
    """The questions that are left out, so that the run's rows can be found again."""
    build: dict[str, bool | int | str] = {}
    """The dataset's edition, and the other settings of its build that changed the rows."""
    max_length_unused: bool = False
    ties: int = 0
    """Questions in which several options shared the best score. Counted since scoring version 3."""
    truncated: int
    max_length: int | None
    untrained_head: bool
    model_written: int
    chosen_with_answer: int
    scoring_seconds: float
    processes: int
    replies: dict[str, Any]
    versions: dict[str, str]
    notes: list[str]
    predictions_hash: str

    @model_validator(mode="before")
    @classmethod
    def _from_earlier_release(cls, stored: Any) -> Any:
        """Earlier releases stored no `model_kind`, and kept `excluded_ids` among the settings."""
        if not isinstance(stored, dict) or "model_kind" in stored:
            return stored
        name, weights_hash, scorer = (str(stored.get(each)) for each in ["model", "weights_hash", "scorer"])
        added: dict[str, Any] = {
            "model_kind": kind_in_earlier_release(name, stored.get("model_revision"), weights_hash, scorer)
        }
        if isinstance(settings := stored.get("settings"), dict) and settings.get("excluded_ids"):
            added["excluded_ids"] = settings["excluded_ids"]
        return added | stored

    @model_validator(mode="after")
    def _has_headline(self) -> Self:
        require_known("task", self.task, TASKS)
        if self.is_scored and not isinstance(self.metrics.get(headline := TASKS[self.task].headline), float):
            raise ValueError(f"metrics.{headline} should be a number")
        return self

    @property
    def source(self) -> ModelSource:
        return ModelSource(self.model, self.model_revision, self.weights_hash, self.model_kind)

    @property
    def is_one_of_a_series(self) -> bool:
        """Files of answers or trained weights that share a `--name` are repeats, though their hashes differ."""
        return bool(self.name) and self.model_kind in ("predictions", "local", "loaded")

    @property
    def is_scored(self) -> bool:
        return not self.withheld or self.withheld < self.n

    @property
    def is_whole_split(self) -> bool:
        return self.n + self.left_out.get("flagged", 0) >= self.n_in_split

    def as_stored(self) -> dict[str, Any]:
        return {"format": KIND, "format_version": VERSION} | self.model_dump(exclude_unset=True)


def first_fault(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return f"{first_line(error)}."
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc']))[:100]}: {fault['msg'].rstrip('.')}.".removeprefix(": ")
