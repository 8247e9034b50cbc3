"""The settings of an evaluation, in small groups. Each field is a flag of `evaluate` and a keyword of `run_evaluation`.

A part of the harness is given only the groups that it uses. A flag that two groups need, such as `max_length`, is a
field of both. `Settings` fills the groups from flags, and turns them back into the flat record that a run stores.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

from qa_corpus.checkpoints import default_dtype, torch_device
from qa_corpus.support.api_keys import without_keys
from qa_corpus.support.errors import InputError, require_known, require_positive

DTYPES = ("auto", "float32", "bfloat16", "float16", "int8")
OVERFLOWS = ("retrieve", "truncate", "windows", "around-section", "fail")
FORMS = ("concatenated", "rewritten")
ON_ERRORS = ("stop", "wrong")
CONTROLS = ("closed-book", "options-only", "reordered")

_PRICES = ("input_price", "cached_input_price", "output_price")
# A run can resume with other values of these, which change its cost, its speed or its rounding at most.
_INCIDENTAL = {"device", "device_map", "batch_tokens", "batch_size", "controls", "concurrency", "timeout"}
_INCIDENTAL |= {"max_tokens_total", "api_key_env", "keep_flagged", "retries", "on_error", "judge_api_key_env", *_PRICES}
# Any other flag is named only where it is set, so that a new flag changes no stored run's key.
_ALWAYS_NAMED = {"dtype", "max_length", "overflow", "closed_book", "form", "threshold", "chat_template", "seed"}
_ALWAYS_NAMED |= {"trust_remote_code", "endpoint", "request"}


def flag_of(name: str) -> str:
    return "--no-chat-template" if name == "chat_template" else f"--{name.replace('_', '-')}"


def _require_not_negative(**numbers: float | None) -> None:
    for name, number in numbers.items():
        if not 0 <= (number or 0) < math.inf:
            raise InputError(f"{flag_of(name)} must be 0 or more, not {number}.")


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    """How a local model is loaded and run."""

    device: str = "auto"
    dtype: str = "auto"
    device_map: str | None = None
    batch_tokens: int | None = None
    trust_remote_code: bool = False
    max_length: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        require_known("dtype", self.dtype, DTYPES)
        require_positive(max_length=self.max_length, batch_tokens=self.batch_tokens)

    @cached_property
    def number_type(self) -> str:
        """`dtype`, with `auto` settled for the device. That loads torch."""
        return default_dtype(torch_device(self.device)) if self.dtype == "auto" else self.dtype

    @property
    def float_type(self) -> str:
        return "float32" if self.dtype == "int8" else self.number_type


@dataclass(frozen=True, kw_only=True)
class ContextSettings:
    """How much of a text a system is shown, and which parts."""

    max_length: int | None = None
    overflow: str = "retrieve"
    retriever: str | None = None
    shortest_length: int | None = None

    def __post_init__(self) -> None:
        require_known("--overflow", self.overflow, OVERFLOWS)
        require_positive(max_length=self.max_length, shortest_length=self.shortest_length)
        if self.retriever is not None and self.overflow != "retrieve":
            raise InputError(f"--retriever has no effect with --overflow {self.overflow}. Leave one out.")
        if self.shortest_length and not self.around_section:
            raise InputError("--shortest-length is for --overflow around-section. Add that, or leave it out.")
        if self.shortest_length and self.max_length and self.shortest_length > self.max_length:
            raise InputError(f"--shortest-length is above --max-length {self.max_length}. Lower it.")

    @property
    def around_section(self) -> bool:
        return self.overflow == "around-section"


@dataclass(frozen=True, kw_only=True)
class PromptSettings:
    """How a question is worded for a model, and how much the model may write."""

    prompt: str | None = None
    """The text of a template."""
    system: str | None = None
    shots: int = 0
    chat_template: bool = True
    form: str | None = None
    max_new_tokens: int | None = None

    def __post_init__(self) -> None:
        require_positive(max_new_tokens=self.max_new_tokens)
        _require_not_negative(shots=self.shots)


@dataclass(frozen=True, kw_only=True)
class CallSettings:
    """How a server or a function is called, and what a failure does. None is that system's own default."""

    concurrency: int | None = None
    retries: int | None = None
    on_error: str = "stop"

    def __post_init__(self) -> None:
        require_positive(concurrency=self.concurrency)
        _require_not_negative(retries=self.retries)
        require_known("--on-error", self.on_error, ON_ERRORS)


@dataclass(frozen=True, kw_only=True)
class FunctionSettings(CallSettings):
    """How a user's own function is called."""

    batch_size: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(batch_size=self.batch_size)


@dataclass(frozen=True, kw_only=True)
class EndpointSettings(CallSettings):
    """Which server is asked, how, and at what price."""

    endpoint: str | None = None
    api_key_env: str | None = None
    request: Mapping[str, Any] | None = None
    timeout: int = 600
    max_new_tokens: int | None = None
    allow_truncation: bool = False
    questions_per_request: int = 1
    max_tokens_total: int | None = None
    input_price: float | None = None
    cached_input_price: float | None = None
    output_price: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(timeout=self.timeout, max_new_tokens=self.max_new_tokens)
        require_positive(questions_per_request=self.questions_per_request, max_tokens_total=self.max_tokens_total)
        _require_not_negative(**{name: getattr(self, name) for name in _PRICES})
        if self.cached_input_price is not None and self.input_price is None:
            raise InputError("--cached-input-price needs --input-price, for the tokens that are not cached. Add it.")

    @property
    def has_prices(self) -> bool:
        return any(getattr(self, name) is not None for name in _PRICES)


@dataclass(frozen=True, kw_only=True)
class TaskSettings:
    """Which questions are asked, in what form, and how their answers are judged."""

    where: Sequence[str] | None = None
    keep_flagged: bool = False
    seed: int = 0
    closed_book: bool = False
    hide_options: bool = False
    controls: bool | Sequence[str] = False
    form: str | None = None
    threshold: float | None = None
    max_length: int | None = None

    def __post_init__(self) -> None:
        conditions = [self.where] if isinstance(self.where, str) else self.where or ()
        object.__setattr__(self, "where", sorted(set(conditions)) or None)
        if self.form is not None:
            require_known("--form", self.form, FORMS)
        for name in self._controls():
            require_known("control", name, CONTROLS)
            if self.hide_options and name != "closed-book":
                raise InputError(
                    f"The control {name} shows the options. With --hide-options, use --control closed-book."
                )
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise InputError(f"--threshold must be a finite number, not {self.threshold}.")

    @property
    def control_names(self) -> list[str]:
        """As they are stored."""
        return [name.replace("-", "_") for name in CONTROLS if name in self._controls()]

    def _controls(self) -> Sequence[str]:
        if isinstance(self.controls, bool):
            return CONTROLS if self.controls else ()
        names = [self.controls] if isinstance(self.controls, str) else self.controls
        return [name.replace("_", "-") for name in names]


@dataclass(frozen=True, kw_only=True)
class JudgeSettings:
    """The model that judges answers in words. Without an endpoint, it is a local one."""

    judge: str | None = None
    judge_endpoint: str | None = None
    judge_api_key_env: str | None = None

    def __post_init__(self) -> None:
        if self.judge is not None:
            object.__setattr__(self, "judge", str(self.judge))
        if self.judge_endpoint is not None and not self.judge:
            raise InputError("--judge-endpoint needs the name of a model on that server. Add --judge MODEL.")
        if self.judge_api_key_env is not None and self.judge_endpoint is None:
            raise InputError("--judge-api-key-env is for a --judge-endpoint. Add that, or leave it out.")


@dataclass(frozen=True, kw_only=True)
class SystemSettings:
    """What completes MODEL: how it is scored, its revision on the hub, and the model that reads for a reader."""

    scorer: str | None = None
    revision: str | None = None
    reader: str | None = None


def flags_of(*groups: Any) -> set[str]:
    """The names of the fields of these groups, or of their classes."""
    return {each.name for group in groups for each in fields(group)}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """All of a run's groups. Only the code that puts a run together takes this."""

    model: ModelSettings = field(default_factory=ModelSettings)
    context: ContextSettings = field(default_factory=ContextSettings)
    task: TaskSettings = field(default_factory=TaskSettings)
    prompt: PromptSettings = field(default_factory=PromptSettings)
    function: FunctionSettings = field(default_factory=FunctionSettings)
    endpoint: EndpointSettings = field(default_factory=EndpointSettings)
    system: SystemSettings = field(default_factory=SystemSettings)
    judge: JudgeSettings = field(default_factory=JudgeSettings)

    @classmethod
    def from_flags(cls, **flags: Any) -> Self:
        return cls().with_flags(**flags)

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        known = flags_of(*vars(cls()).values())
        return cls.from_flags(**{name: value for name, value in stored.items() if name in known})

    def with_flags(self, **flags: Any) -> Self:
        """Sets each flag in every group that has it. None stands for the group's default."""
        known = sorted(flags_of(*vars(self).values()))
        for name in flags:
            require_known("setting", name, known)
        return replace(self, **{name: _with_flags(group, flags) for name, group in vars(self).items()})

    def changed_flags(self) -> list[str]:
        """The names of those that are not at their defaults."""
        changed = (
            each.name
            for group in vars(self).values()
            for each in fields(group)
            if getattr(group, each.name) not in (each.default, {})
        )
        return list(dict.fromkeys(changed))

    def as_stored(self) -> dict[str, Any]:
        """By flag. The number type is the one that was used, so that a run never resumes in another."""
        flags = {name: value for group in vars(self).values() for name, value in asdict(group).items()}
        del flags["scorer"], flags["revision"]  # A run records the ones that were used.
        return flags | {"dtype": self.model.number_type, "request": without_keys(self.endpoint.request)}

    def affecting_scores(self) -> dict[str, Any]:
        """The flags that tell one run from another."""
        named = (_ALWAYS_NAMED | set(self.changed_flags())) - _INCIDENTAL
        return {name: value for name, value in self.as_stored().items() if name in named}


def _with_flags(group: Any, flags: Mapping[str, Any]) -> Any:
    given = [each for each in fields(group) if each.name in flags]
    return replace(
        group, **{each.name: each.default if flags[each.name] is None else flags[each.name] for each in given}
    )
