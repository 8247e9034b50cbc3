"""The settings of an evaluation. Each is a flag of `evaluate` and a keyword of `run_evaluation`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from qa_corpus.checkpoints import default_dtype, torch_device
from qa_corpus.support.api_keys import without_keys
from qa_corpus.support.errors import InputError, require_known, require_positive

DTYPES = ("auto", "float32", "bfloat16", "float16", "int8")
OVERFLOWS = ("retrieve", "truncate", "windows", "around-section", "fail")
FORMS = ("concatenated", "rewritten")
CONTROLS = ("closed-book", "options-only", "reordered")

_PRICES = ("input_price", "cached_input_price", "output_price")
_INCIDENTAL = {"device", "device_map", "batch_tokens", "batch_size", "controls", "concurrency", "timeout"}
_INCIDENTAL |= {"max_tokens_total", "api_key_env", "keep_flagged", "excluded_ids", *_PRICES}
FOR_ENDPOINTS = ("request", "api_key_env", "allow_truncation", "questions_per_request", "max_tokens_total", *_PRICES)
FOR_LANGUAGE_MODELS = ("prompt", "system", "shots", "max_new_tokens", "form", "endpoint", *FOR_ENDPOINTS)
# Left out at their defaults, so that a submission of the first release keeps its identity.
_NAMED_IF_SET = (
    "retriever",
    "prompt",
    "system",
    "shots",
    "max_new_tokens",
    "allow_truncation",
    "questions_per_request",
    "reader",
    "where",
    "shortest_length",
)


@dataclass(frozen=True, kw_only=True)
class ScoringSettings:
    """What a scorer is given. Each field is a flag of `evaluate`."""

    device: str = "auto"
    dtype: str = "auto"
    max_length: int | None = None
    overflow: str = "retrieve"
    closed_book: bool = False
    controls: bool | Sequence[str] = False
    form: str | None = None
    threshold: float | None = None
    batch_tokens: int | None = None
    chat_template: bool = True
    seed: int = 0
    trust_remote_code: bool = False
    endpoint: str | None = None
    api_key_env: str | None = None
    request: Mapping[str, Any] | None = None
    concurrency: int = 4
    timeout: int = 600
    batch_size: int | None = None
    retriever: str | None = None
    prompt: str | None = None
    """The text of a template."""
    system: str | None = None
    shots: int = 0
    max_new_tokens: int | None = None
    allow_truncation: bool = False
    questions_per_request: int = 1
    max_tokens_total: int | None = None
    input_price: float | None = None
    cached_input_price: float | None = None
    output_price: float | None = None
    device_map: str | None = None
    reader: str | None = None
    where: Sequence[str] | None = None
    shortest_length: int | None = None
    keep_flagged: bool = False
    excluded_ids: Sequence[str] | None = None
    """Not a flag. A run notes here the questions that it left out, so that its rows can be found again."""

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{field.name: stored[field.name] for field in fields(cls) if field.name in stored})

    def __post_init__(self) -> None:
        require_known("dtype", self.dtype, DTYPES)
        require_known("--overflow", self.overflow, OVERFLOWS)
        require_positive(max_length=self.max_length, batch_tokens=self.batch_tokens)
        require_positive(concurrency=self.concurrency, timeout=self.timeout, batch_size=self.batch_size)
        require_positive(max_new_tokens=self.max_new_tokens, max_tokens_total=self.max_tokens_total)
        require_positive(questions_per_request=self.questions_per_request)
        for name in ["shots", *_PRICES]:
            if not 0 <= (getattr(self, name) or 0) < math.inf:
                raise InputError(f"--{name.replace('_', '-')} must be 0 or more, not {getattr(self, name)}.")
        if self.cached_input_price is not None and self.input_price is None:
            raise InputError("--cached-input-price needs --input-price, for the tokens that are not cached. Add it.")
        if self.retriever is not None and self.overflow != "retrieve":
            raise InputError(f"--retriever has no effect with --overflow {self.overflow}. Leave one out.")
        self._check_shortest_length()
        conditions = [self.where] if isinstance(self.where, str) else self.where or ()
        object.__setattr__(self, "where", sorted(set(conditions)) or None)
        if self.form is not None:
            require_known("--form", self.form, FORMS)
        for name in self._controls():
            require_known("control", name, CONTROLS)
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise InputError(f"--threshold must be a finite number, not {self.threshold}.")
        if self.dtype == "auto":
            # Settled here, so that a run records the type that it used and never resumes in another.
            object.__setattr__(self, "dtype", default_dtype(torch_device(self.device)))

    def _check_shortest_length(self) -> None:
        require_positive(shortest_length=self.shortest_length)
        if self.shortest_length and not self.around_section:
            raise InputError("--shortest-length is for --overflow around-section. Add that, or leave it out.")
        if self.shortest_length and self.max_length and self.shortest_length > self.max_length:
            raise InputError(f"--shortest-length is above --max-length {self.max_length}. Lower it.")

    def refuse_endpoint_flags(self) -> None:
        """Not checked on creation, because a submission has these settings and withholds the address."""
        given = [name for name in FOR_ENDPOINTS if getattr(self, name) not in (getattr(ScoringSettings, name), {})]
        if given and self.endpoint is None:
            flag = given[0].replace("_", "-")
            raise InputError(f"--{flag} is for a model behind an --endpoint. Name one, or leave it out.")

    @property
    def around_section(self) -> bool:
        return self.overflow == "around-section"

    @property
    def has_prices(self) -> bool:
        return any(getattr(self, name) is not None for name in _PRICES)

    @property
    def float_type(self) -> str:
        return "float32" if self.dtype == "int8" else self.dtype

    @property
    def control_names(self) -> list[str]:
        """As they are stored."""
        return [name.replace("-", "_") for name in CONTROLS if name in self._controls()]

    def _controls(self) -> Sequence[str]:
        if isinstance(self.controls, bool):
            return CONTROLS * self.controls
        return [
            name.replace("_", "-") for name in ([self.controls] if isinstance(self.controls, str) else self.controls)
        ]

    def as_stored(self) -> dict[str, Any]:
        return asdict(self) | {"request": without_keys(self.request)}

    def affecting_scores(self) -> dict[str, Any]:
        """A run can resume on another device or a smaller batch, which change only rounding, or add controls."""
        unset = {name for name in _NAMED_IF_SET if getattr(self, name) == getattr(ScoringSettings, name)}
        return {name: value for name, value in self.as_stored().items() if name not in _INCIDENTAL | unset}
