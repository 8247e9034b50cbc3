"""What a scorer gives back, and what it says that it can do."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Reply = dict[str, Any]
"""What a model wrote, as a plain dict because journals store it. A key that is absent is unknown or false.

`text` is the content, with any inline thought still in it, and `reasoning` is thought that came apart from it. The
others are `finish_reason`, `model`, `refused`, `server_truncated`, `prompt_tokens`, `completion_tokens`,
`cached_tokens`, `cache_write_tokens` and `reasoning_tokens`. A request that asked several questions adds
`questions_asked`, and `number`: this question's place among them, from 1.
A server that gave scores wrote nothing: its reply has no `text`, and counts the `requests` that the scores took.
"""
Cause = Literal["refused", "cut off", "no option"]


def unanswered_cause(reply: Reply) -> Cause:
    """Why a reply has no answer, given that it has none."""
    if reply.get("refused") or reply.get("finish_reason") == "content_filter":
        return "refused"
    return "cut off" if reply.get("finish_reason") == "length" else "no option"


class Scored(NamedTuple):
    scores: list[float]
    truncated: bool
    reply: Reply | None = None
    text: str = ""
    """The answer to a question with no options."""
    declined: bool = False
    """It chose no option, as a reply also may."""
    context_spans: list[list[int]] | None = None
    """The start and end of each part that was read, where the context was shortened."""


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
    logit_scale: float = 1.0
    """What turns its scores into logits."""
