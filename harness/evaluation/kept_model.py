"""A MODEL that is found, hashed and loaded once, however many runs score it."""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from harness.context.overflows import Overflow, overflow_of
from harness.evaluation.novel.system import named_system, retriever_for
from harness.evaluation.own_systems import is_own, is_users_code, own_function, own_system
from harness.evaluation.systems import System
from harness.settings import Settings
from harness.tasks.protocol import Task
from harness.tasks.rows import Rows
from qa_corpus.checkpoints import Adapter, Checkpoint, find_checkpoint
from qa_corpus.retrieval.settings import is_custom
from qa_corpus.support.errors import InputError


class KeptModel:
    """Its runs may differ in their rows, their length and their controls, and share all other settings."""

    def __init__(
        self, model: Any, settings: Settings, scorer: str | None, revision: str | None, retriever: Any
    ) -> None:
        if is_own(model) and revision:
            raise InputError("--revision is for a model on the hub. Leave it out.")
        self.model, self.settings = model, settings
        self._scorer, self._revision, self._retriever = scorer, revision, retriever_for(model, retriever)
        self._own_function, self._checkpoint = cache(lambda: own_function(model)), cache(_kept_checkpoint)
        # Two, for a run's own length and the shortest of its sweep.
        self._with_weights = lru_cache(2)(self._find)

    @cached_property
    def overflow(self) -> Overflow:
        return overflow_of(self.settings.context, self.settings.model, self._retriever)

    @property
    def is_provable(self) -> bool:
        """Whether a hash shows that it is the same as before. A server or a user's code can change unseen."""
        has_own_retriever = self._retriever is not None and is_custom(self._retriever)
        return not (is_users_code(self.model) or has_own_retriever or self.settings.endpoint.endpoint is not None)

    def system(self, settings: Settings, task: Task, rows: Rows) -> System:
        if is_own(self.model):
            return own_system(self.model, self._scorer, settings, task, rows, self._own_function)
        if settings.endpoint.endpoint is not None:
            return named_system(self.model, self._scorer, self._revision, settings)
        return self._with_weights(settings.context.max_length, task.in_words)

    def _find(self, max_length: int | None, in_words: bool) -> System:
        settings = self.settings.with_flags(max_length=max_length)
        system = named_system(self.model, self._scorer, self._revision, settings, in_words, self._checkpoint)
        return replace(system, load=cache(system.load))


@dataclass(frozen=True)
class _KeptCheckpoint(Checkpoint):
    """Scorers of different lengths share its weights."""

    loaded: dict[tuple[Any, ...], Any] = field(default_factory=dict, compare=False, repr=False)

    def config(self) -> Any:
        from transformers import AutoConfig

        return super().load(AutoConfig)  # Afresh, because a scorer may change it.

    def load(self, auto_class: Any, **options: Any) -> Any:
        if (key := (auto_class, *sorted(options))) not in self.loaded:
            self.loaded[key] = super().load(auto_class, **options)
        return self.loaded[key]


@dataclass(frozen=True)
class _KeptAdapter(_KeptCheckpoint, Adapter):
    def config(self) -> Any:
        return self.base.config()


def _kept_checkpoint(name: str | Path, revision: str | None, trust_remote_code: bool) -> Checkpoint:
    found = find_checkpoint(name, revision, trust_remote_code)
    return (_KeptAdapter if isinstance(found, Adapter) else _KeptCheckpoint)(**vars(found))
