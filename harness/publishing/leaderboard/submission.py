"""The submission file. Its fields are numbers, hashes and short names, so it has no place for a text or a label."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError

from harness.publishing.labels import HUB_ID, WORD
from harness.runs.results import JUDGE_NAME, ModelKind, ModelSource, first_fault, kind_in_earlier_release
from harness.tasks.predictions import UNANSWERED, Prediction
from qa_corpus.english.answers import Words
from qa_corpus.sources.files import parse_json, read_text
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import hash_value

KIND = "sparknotes-qa submission"
VERSION = 3
MAX_BYTES = 2**28

_Word = Annotated[str, Field(pattern=WORD)]
_Name = Annotated[str, Field(pattern=r"^[\w.:+-]{1,100}$")]
_Line = Annotated[str, Field(min_length=1, max_length=200)]
_Amount = Annotated[float, Field(ge=0, le=1e15)]
_Judge = Annotated[str, Field(pattern=JUDGE_NAME)]
_Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]

HASHED_WORDS = r"^([0-9a-f]{12}( [0-9a-f]{12})*)?$"


class _Part(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, frozen=True)


class Overlap(_Part):
    works: NonNegativeInt
    questions: NonNegativeInt


class Model(_Part):
    name: _Line
    revision: _Hash | None
    weights_hash: _Name
    untrained_head: bool
    training_overlap: Overlap | None
    kind: ModelKind | None = None
    """Since version 2."""


class Dataset(_Part):
    id: Annotated[str, Field(pattern=HUB_ID)] | None
    config: _Name
    split: _Name
    questions_hash: _Hash
    rows_hash: _Hash
    build: Annotated[dict[_Word, bool | int | _Line], Field(max_length=50)] = {}
    """Since version 2."""


class SubmittedUsage(_Part):
    """The means for one question, as a run's `Usage` has them. Nothing in the predictions can confirm them."""

    input_tokens: _Amount | None = None
    output_tokens: _Amount | None = None
    cost: _Amount | None = None
    words_given: _Amount | None = None
    self_reported: bool = False


class SubmittedAnswer(_Part):
    id: _Line
    prediction: int | list[int] | Annotated[str, Field(pattern=HASHED_WORDS)]
    scores: list[float]
    truncated: bool
    controls: dict[_Word, Annotated[int, Field(ge=UNANSWERED)]] = {}


class Submission(_Part):
    format: Literal["sparknotes-qa submission"]
    format_version: Literal[1, 2, 3]
    task: _Word
    model: Model
    dataset: Dataset
    scorer: _Word
    scoring_version: int
    settings: Annotated[dict[_Word, bool | int | float | _Word | _Judge | None], Field(max_length=50)]
    withheld_settings: Annotated[list[_Word], Field(max_length=50)]
    threshold: float | None
    versions: dict[_Word, _Name]
    metrics: dict[_Word, float]
    usage: SubmittedUsage = SubmittedUsage()
    """Since version 3."""
    predictions: list[SubmittedAnswer]

    @property
    def source(self) -> ModelSource:
        name, revision, weights_hash = self.model.name, self.model.revision, self.model.weights_hash
        kind = self.model.kind or kind_in_earlier_release(name, revision, weights_hash, self.scorer)
        return ModelSource(name, revision, weights_hash, kind)


def checked(document: Any) -> Submission:
    if not isinstance(document, dict) or document.get("format") != KIND:
        raise InputError("It is not a submission. `sparknotes-qa submit RUN` makes one.")
    if document.get("format_version") not in range(1, VERSION + 1):
        found = repr(document.get("format_version"))[:20]
        raise InputError(
            f"It has format version {found}, and this release reads up to {VERSION}. Upgrade sparknotes-qa."
        )
    try:
        return Submission.model_validate(document)
    except ValidationError as error:
        raise InputError(first_fault(error)) from error


def read_submission(path: Path) -> Submission:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InputError(f"It is past the limit of {MAX_BYTES // 2**20} MiB.")
    return checked(parse_json(read_text(path, MAX_BYTES), path))


def as_bytes(submission: Submission) -> bytes:
    """A prediction a line, so that a pull request can be read."""
    head = json.dumps(submission.model_dump(exclude={"predictions"}), indent=2).removesuffix("\n}")
    lines = ",\n".join(f"    {json.dumps(each.model_dump(exclude_defaults=True))}" for each in submission.predictions)
    return f'{head},\n  "predictions": [\n{lines}\n  ]\n}}\n'.encode()


def with_hashed_answers(prediction: Prediction) -> Prediction:
    """An answer in words may quote the context, so it is submitted as a hash for each word.

    Exact match and F1 ask only which words are equal, so they come out the same when the key is hashed alike.
    """
    hashed = {
        name: _hashed(getattr(prediction, name), prediction.id, prediction.words) for name in ["prediction", "label"]
    }
    return prediction.model_copy(update=hashed)


def _hashed(value: Any, question_id: str, words: Words) -> Any:
    if isinstance(value, list | tuple):
        return [_hashed(each, question_id, words) for each in value]
    if not isinstance(value, str):
        return value
    return " ".join(hash_value([question_id, word])[:12] for word in words(value))
