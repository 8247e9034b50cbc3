"""What a system gives back, and what it says that it can do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, Self

from typing_extensions import TypedDict

Cause = Literal["refused", "cut off", "no option"]


@dataclass(frozen=True, kw_only=True)
class Reply:
    """What a model wrote, and what its server counted. A count of 0 is unknown."""

    text: str | None = None
    """With any inline thought still in it. A server that gave scores wrote nothing, and its reply has None."""
    reasoning: str = ""
    """Thought that came apart from the text."""
    finish_reason: str = ""
    model: str = ""
    refused: bool = False
    server_truncated: bool = False
    number: int = 0
    """Where one request asked several questions, this one's place among them, from 1. The first has the counts."""
    questions_asked: int = 0
    requests: int = 0
    """Set where the answer took several, or a server gave scores."""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    estimated_tokens: int = 0
    """Of the prompt and the reply together, where the server counted neither."""
    tool_calls: Sequence[Mapping[str, Any]] = ()
    """As the server sent them. An agent's last reply is stored without any."""

    def as_stored(self) -> dict[str, Any]:
        return _changed_fields(self)

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{each.name: stored[each.name] for each in fields(cls) if stored.get(each.name) is not None})


def summed_tokens(replies: Sequence[Reply]) -> dict[str, Any]:
    """Each of a reply's counts of tokens, over the requests that made one answer."""
    names = [each.name for each in fields(Reply) if each.name.endswith("_tokens")]
    return {name: sum(getattr(reply, name) for reply in replies) for name in names}


def unanswered_cause(reply: Reply) -> Cause:
    """Why a reply has no answer, given that it has none."""
    if reply.refused or reply.finish_reason == "content_filter":
        return "refused"
    return "cut off" if reply.finish_reason == "length" else "no option"


class Verdict(TypedDict):
    """What a judge made of an answer in words."""

    judge: str
    """A hash of the judge's name and of its weights or its server."""
    match: int | None
    """The option that the answer means, or 0 for an answer that agrees with its references. Otherwise None."""
    reply: str | None
    """What a served judge wrote."""
    is_unclear: bool
    """That reply gave no verdict."""


@dataclass(frozen=True, kw_only=True)
class Answer:
    """A system's answer to one question, with what it cites and what it spent.

    Give one of `choice` (an option's index), `scores` (one for each option; higher is better) and `text` (a reply
    that names an option, or the answer to a question that has none). `evidence` is a list of `(start, end)` character
    offsets into `question.context`. `cost` is in any one currency. `trace` is a list of steps, which is stored as JSON
    and shown in the report. The harness sets the remaining fields.
    """

    choice: int | None = None
    scores: Sequence[float] = ()
    """In the harness, a choice is a score of 1 among scores of 0. An answer in words has one score: its confidence."""
    text: str = ""
    evidence: Sequence[Sequence[int]] | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    trace: Sequence[Any] | None = None

    self_reported: bool = False
    """The tokens and the cost are the system's own word, which the harness could not check."""
    declined: bool = False
    """It gives no answer, as a reply also may."""
    error: str | None = None
    """Why the system failed on this question, under `--on-error wrong`."""
    reply: Reply | None = None
    truncated: bool = False
    context_spans: list[list[int]] | None = None
    """The start and end of each part that was read, where the context was shortened."""
    words_given: int | None = None
    """How much of the context the system was given to read."""
    verdict: Verdict | None = None

    def as_stored(self) -> dict[str, Any]:
        return _changed_fields(self) | ({"reply": self.reply.as_stored()} if self.reply else {})

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        reply = None if stored.get("reply") is None else Reply.from_stored(stored["reply"])
        return cls(**{**stored, "reply": reply})


def no_answer(options: Sequence[str], error: str | None = None) -> Answer:
    """For a question with these options, or with none. It counts as wrong."""
    return Answer(scores=[0.0] * len(options), declined=True, error=error)


def _changed_fields(record: Reply | Answer) -> dict[str, Any]:
    values = ((each, getattr(record, each.name)) for each in fields(record))
    return {each.name: value for each, value in values if value != each.default}


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    answers_in_words: bool = False
    """It can answer a question that has no options."""
    prompted: bool = False
    """It follows instructions, so it is asked "Is this true?", and told when it may decline."""
    reads_pairs: bool = False
    """It reads the context with one option at a time, so `--form` applies."""
    gives_confidence: bool = True
    """It gives scores on which a threshold can be tuned."""
    reads_every_option: bool = False
    """It ranks hundreds of options, and needs no shortlist."""
    searches: bool = False
    """It is given a whole book, and chooses for itself what to read."""
    logit_scale: float = 1.0
    """What turns its scores into logits."""
