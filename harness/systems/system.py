"""What every kind of system has: the flags that it takes, an identity for the run's key, and a scorer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from harness.context.overflows import Overflow, overflow_of
from harness.runs.results import UNKNOWN_WEIGHTS, ModelKind
from harness.runs.training_record import Record
from harness.scorers.protocol import Scorer
from harness.settings import EndpointSettings, Settings, flag_of, flags_of
from harness.tasks.protocol import Task
from harness.tasks.rows import Rows
from qa_corpus.retrieval.settings import is_custom
from qa_corpus.support.errors import InputError

CONTEXT_FLAGS = {"max_length", "overflow", "retriever", "shortest_length"}
MODEL_FLAGS = {"scorer", "prompt", "system", "shots", "max_new_tokens", "chat_template"}
WEIGHTS_FLAGS = {"dtype", "device_map", "batch_tokens", "revision"}
CALL_FLAGS = {"concurrency", "retries", "on_error"}
SERVER_FLAGS = flags_of(EndpointSettings) - CALL_FLAGS - MODEL_FLAGS

# Earlier releases took these for any system, and put them in a run's key. Such a run resumes only with them.
IN_STORED_KEYS = {"dtype", "chat_template", "max_length"}

# Every system takes the flags that are not here.
_PURPOSES = {
    "a system that the harness gives a text": CONTEXT_FLAGS,
    "a model that MODEL or --reader names": MODEL_FLAGS,
    "a model that the harness loads": WEIGHTS_FLAGS,
    "a function, or a model behind an --endpoint": CALL_FLAGS,
    "a model behind an --endpoint": SERVER_FLAGS,
    "a function of your own": {"batch_size"},
    "reader:novel and reader:agent": {"reader"},
}


@dataclass(frozen=True)
class Setup:
    """A system as one run uses it. All but `load` is known without its weights."""

    name: str
    kind: ModelKind
    scorer: str
    load: Callable[[], Scorer]
    weights_hash: str = UNKNOWN_WEIGHTS
    revision: str | None = None
    training: Record | None = None
    changed_in: int = 0
    """The last scoring version that changed the scores of this model alone."""
    dtype: str | None = None
    """Its number type, where `auto` depends on the model."""


class System:
    """What MODEL names. It is found and loaded once, for runs that may differ in their rows, length and controls."""

    description: ClassVar[str]
    flags: ClassVar[set[str]] = set()

    def __init__(self, model: Any, settings: Settings, retriever: Any = None, tokenizer: Any = None) -> None:
        self.model, self.settings, self.retriever, self.tokenizer = model, settings, retriever, tokenizer

    @classmethod
    def flags_taken(cls, settings: Settings) -> set[str]:
        return cls.flags

    @classmethod
    def unused_flags(cls, settings: Settings) -> list[str]:
        """Those that were given, and would have no effect."""
        unused = set().union(*_PURPOSES.values()) - cls.flags_taken(settings)
        return [name for name in settings.changed_flags() if name in unused]

    @classmethod
    def refuse_unused_flags(cls, settings: Settings) -> None:
        for name in cls.unused_flags(settings):
            raise InputError(f"{flag_of(name)} has no effect on {cls.description}. {advice_on(name)}")

    @property
    def can_change_unseen(self) -> bool:
        """Whether no hash shows that it is the same as before, as with a server or a user's code."""
        has_own_retriever = self.retriever is not None and is_custom(self.retriever)
        return has_own_retriever or self.settings.endpoint.endpoint is not None

    @cached_property
    def overflow(self) -> Overflow:
        return overflow_of(self.settings.context, self.settings.model, self.retriever)

    def setup(self, settings: Settings, in_words: bool = False) -> Setup:
        """`in_words` says that the questions have no options."""
        raise InputError(f"This needs a model, not {self.description}.")

    def setup_for(self, settings: Settings, task: Task, rows: Rows) -> Setup:
        return self.setup(settings, task.in_words or task.hides_options)


def advice_on(flag: str) -> str:
    purpose = next(purpose for purpose, names in _PURPOSES.items() if flag in names)
    return f"It is for {purpose}. Leave it out."
