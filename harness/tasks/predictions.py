"""One line of predictions.jsonl."""

from collections.abc import Iterable
from statistics import fmean
from typing import Any

from pydantic import BaseModel

from harness.outputs import Reply, Scored, unanswered_cause
from harness.questions import Example
from harness.tasks.thought import parted
from qa_corpus.english.answers import Words, normal_words, squad_words
from qa_corpus.sources.passages import WITHHELD

UNANSWERED = -1
"""The prediction of a reply that names no option. It equals no label that is scored."""


class StoredReply(BaseModel):
    """A `Reply` as a run keeps it. Only what is known is stored."""

    reply: str | None = None
    reasoning: str | None = None
    finish_reason: str | None = None
    model: str | None = None
    refused: bool = False
    server_truncated: bool = False
    number: int | None = None
    questions_asked: int | None = None
    requests: int | None = None
    """Those that a server's scores took. Such a reply has only counts."""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    cause: str | None = None
    """Why it has no answer."""

    def as_reply(self) -> Reply | None:
        known = self.model_dump(include=set(StoredReply.model_fields) - {"reply", "cause"}, exclude_defaults=True)
        return (known or None) if self.reply is None else {"text": self.reply} | known


class _Answer(BaseModel):
    id: str
    work_id: str
    scores: list[float | int]
    prediction: int | str
    label: int | list[str]
    truncated: bool


class Prediction(StoredReply, _Answer, extra="allow"):
    """The answer's fields are stored first, then the reply's, then those of these that the task has set."""

    kind: str | None = None
    categories: list[str] = []
    question_word: str | None = None
    about: str | None = None
    controls: dict[str, int] = {}
    control_replies: dict[str, StoredReply] = {}
    question_id: str | None = None
    pair_id: str | None = None
    rank: int | None = None
    drawn: bool = False
    """The best score was shared, and a draw chose this answer, or this pair among its question's pairs."""
    squad_rule: bool = True
    """An answer in words is compared by SQuAD's rule, as all were in the runs that lack this field."""
    answer_coverage: float = 1.0
    evidence_place: float | None = None
    """The middle of the question's evidence or chapters, from 0 at the book's start to 1 at its end."""
    context_spans: list[list[int]] | None = None
    """Where the context was shortened: `[start, end]` of each part that was read, in characters of the context.

    `reader:novel` reads the book of a "Who" question, and its offsets are in that.
    """

    @property
    def references(self) -> list[str]:
        return self.label if isinstance(self.label, list) else []

    @property
    def words(self) -> Words:
        return squad_words if self.squad_rule else normal_words


def with_keys(predictions: Iterable[Prediction]) -> list[Prediction]:
    """Those that can be right or wrong."""
    return [each for each in predictions if each.label != WITHHELD]


def prediction_of(example: Example, scored: Scored, predicted: int | str, **details: Any) -> Prediction:
    if example.pair_id is not None:
        details["pair_id"] = example.pair_id
    if example.question.context and (spans := example.evidence or example.sources):
        details["evidence_place"] = round(fmean(map(fmean, spans)) / len(example.question.context), 4)
    if scored.context_spans is not None:
        details["context_spans"] = scored.context_spans
    return Prediction(
        id=example.question.id,
        work_id=example.work_id,
        scores=scored.scores,
        prediction=predicted,
        label=example.answer_key,
        truncated=scored.truncated,
        **details | (reply_fields(scored.reply, predicted) if scored.reply else {}),
    )


def reply_fields(reply: Reply, predicted: int | str) -> dict[str, Any]:
    """`reply` is the text as it came, so that it can be read again. `reasoning` has its inline thought too."""
    text, apart = reply.get("text") or "", reply.get("reasoning") or ""
    inline = parted(text).thought
    fields = reply | {
        "reply": text if "text" in reply else None,
        "reasoning": (apart if apart.endswith(inline) else f"{apart}\n{inline}".lstrip()) or None,
        "cause": unanswered_cause(reply) if predicted == UNANSWERED else None,
    }
    return {name: fields[name] for name in StoredReply.model_fields if fields.get(name) is not None}
