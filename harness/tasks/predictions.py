"""One line of predictions.jsonl."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from pydantic import BaseModel

from harness.outputs import Answer, Reply, Verdict, unanswered_cause
from harness.questions import Example
from harness.tasks.thought import parted
from qa_corpus.english.answers import Words, normal_words, squad_words
from qa_corpus.sources.passages import WITHHELD

UNANSWERED = -1
"""The prediction of a reply that names no option. It equals no label that is scored."""

# The usual tokenizers make about four tokens of three words of an English novel.
TOKENS_PER_WORD = 4 / 3

_KEPT_FROM_ANSWER = ["context_spans", "words_given", "input_tokens", "output_tokens", "cost", "self_reported"]
_KEPT_FROM_ANSWER += ["evidence", "trace", "error"]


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
    error: str | None = None
    """Why the system failed, under `--on-error wrong`."""
    verdict: Verdict | None = None
    answer_text: str | None = None
    """With a verdict: the answer in words, as it was read from the reply."""

    def as_reply(self) -> Reply | None:
        reply = Reply.from_stored(self.model_dump(include=set(StoredReply.model_fields)) | {"text": self.reply})
        return None if reply == Reply() else reply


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
    words_given: int | None = None
    """The words of the context that the harness gave the system, or that a reader chose to read."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    self_reported: bool = False
    """The tokens and the cost are the system's own word."""
    evidence: list[list[int]] | None = None
    """What the system cited: `[start, end]` in characters of the row's context, even if it was shown less."""
    evidence_recall: float | None = None
    words_cited: int | None = None
    """Set with `evidence_recall`, where the row has evidence: the length of what was cited, or else given."""
    recall_by_budget: dict[str, float] = {}
    """For a retriever alone, its evidence recall within each number of words, out of `book_words`."""
    book_words: int | None = None
    trace: list[Any] | None = None

    def as_answer(self) -> Answer:
        """What it was made from, as far as it is stored."""
        return Answer(
            **{name: getattr(self, name) for name in ["scores", "truncated", *_KEPT_FROM_ANSWER]},
            text=self.answer_text or (self.prediction if isinstance(self.prediction, str) else ""),
            verdict=self.verdict,
            reply=self.as_reply(),
            declined=self.prediction == UNANSWERED,
        )

    @property
    def references(self) -> list[str]:
        return self.label if isinstance(self.label, list) else []

    @property
    def words(self) -> Words:
        return squad_words if self.squad_rule else normal_words


class Usage(BaseModel):
    """What a system read and spent for one question, on average. Controls are no part of it. None is unknown."""

    input_tokens: float | None = None
    output_tokens: float | None = None
    cost: float | None = None
    words_given: float | None = None
    self_reported: bool = False

    @property
    def tokens_read(self) -> float | None:
        """The input tokens or, where nobody counted them, an estimate from the words that the system was given."""
        if self.input_tokens is None and self.words_given is not None:
            return self.words_given * TOKENS_PER_WORD
        return self.input_tokens

    @property
    def is_estimated(self) -> bool:
        return self.input_tokens is None and self.words_given is not None


def usage_of(predictions: Sequence[Prediction]) -> Usage:
    """Each figure is a mean over the questions that have it. A run of an earlier release has a server's counts."""
    figures = {name: [getattr(each, name) for each in predictions] for name in Usage.model_fields}
    if not any(figures["input_tokens"]) and any(each.prompt_tokens for each in predictions):
        figures["input_tokens"] = [each.prompt_tokens or 0 for each in predictions]
        figures["output_tokens"] = [each.completion_tokens or 0 for each in predictions]
    self_reported = any(figures.pop("self_reported"))
    known = {name: [value for value in values if value is not None] for name, values in figures.items()}
    means = {name: fmean(values) if values else None for name, values in known.items()}
    return Usage(**means, self_reported=self_reported)


def with_keys(predictions: Iterable[Prediction]) -> list[Prediction]:
    """Those that can be right or wrong."""
    return [each for each in predictions if each.label != WITHHELD]


def prediction_of(example: Example, scored: Answer, predicted: int | str, **details: Any) -> Prediction:
    if example.pair_id is not None:
        details["pair_id"] = example.pair_id
    if example.question.context and (spans := example.evidence or example.sources):
        details["evidence_place"] = round(fmean(map(fmean, spans)) / len(example.question.context), 4)
    details |= {name: value for name, value in scored.as_stored().items() if name in _KEPT_FROM_ANSWER}
    if scored.reply and scored.input_tokens is None and (scored.reply.prompt_tokens or scored.reply.number > 1):
        # Where one request asked several questions, the first has the tokens of all.
        details |= {"input_tokens": scored.reply.prompt_tokens, "output_tokens": scored.reply.completion_tokens}
    return Prediction(
        id=example.question.id,
        work_id=example.work_id,
        scores=list(scored.scores),
        prediction=predicted,
        label=example.answer_key,
        truncated=scored.truncated,
        **details | (reply_fields(scored.reply, predicted) if scored.reply else {}) | verdict_fields(scored),
    )


def verdict_fields(scored: Answer) -> dict[str, Any]:
    """With the words that were judged, so that another judge can be asked."""
    return {"verdict": scored.verdict, "answer_text": scored.text} if scored.verdict else {}


def reply_fields(reply: Reply, predicted: int | str) -> dict[str, Any]:
    """`reply` is the text as it came, so that it can be read again. `reasoning` has its inline thought too."""
    text, apart = reply.text or "", reply.reasoning
    inline = parted(text).thought
    fields = reply.as_stored() | {
        "reply": reply.text,
        "reasoning": (apart if apart.endswith(inline) else f"{apart}\n{inline}".lstrip()) or None,
        "cause": unanswered_cause(reply) if predicted == UNANSWERED else None,
    }
    return {name: fields[name] for name in StoredReply.model_fields if fields.get(name) is not None}
