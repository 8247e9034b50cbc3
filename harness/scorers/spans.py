"""Readers that mark an answer's start and end. They read a long context in overlapping windows."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import torch
from transformers import MODEL_FOR_QUESTION_ANSWERING_MAPPING, AutoModelForQuestionAnswering

from harness.models.batching import batches_by_length, padded
from harness.models.loading import LoadedModel, load_model
from harness.outputs import Answer, Capabilities
from harness.questions import Question
from harness.scorers.protocol import Scorer, require_no_options
from harness.settings import ModelSettings, PromptSettings
from qa_corpus.checkpoints import Checkpoint, has_head
from qa_corpus.english.text import Span
from qa_corpus.support.errors import InputError

MOST_ANSWER_TOKENS = 30
_MOST_OVERLAP = 128
_LEAST_ROOM = 8


class Window(NamedTuple):
    inputs: dict[str, Any]
    offsets: list[Span]
    """The characters of each token of the context that it holds."""
    first: int
    """Where those tokens start among the network's outputs."""
    null: int
    """The output that stands for "no answer"."""


class WindowEncoder(Protocol):
    def has_room(self, question: Question) -> bool: ...

    def windows(self, question: Question) -> list[Window]: ...

    def collate(self, inputs: Sequence[dict[str, Any]], device: torch.device) -> dict[str, torch.Tensor]: ...


def window_slices(length: int, room: int) -> Iterator[slice]:
    overlap = min(_MOST_OVERLAP, room // 2)
    for start in range(0, max(1, length - overlap) if length else 0, room - overlap):
        yield slice(start, min(length, start + room))


class TokenEncoder:
    """For a hub model: the question, then as much of the context as fits."""

    def __init__(self, tokenizer: Any, max_length: int | None) -> None:
        self._tokenizer, self._max_length = tokenizer, max_length or 512

    def has_room(self, question: Question) -> bool:
        return len(self._encode(question.text, "a")["input_ids"]) + _LEAST_ROOM <= self._max_length

    def windows(self, question: Question) -> list[Window]:
        whole = self._encode(question.text, question.context)
        places = [place for place, part in enumerate(whole.sequence_ids()) if part == 1]
        if not places:
            return []
        first, end, offsets = places[0], places[-1] + 1, whole.pop("offset_mapping")
        windows = []
        for part in window_slices(len(places), self._max_length - len(offsets) + len(places)):
            inputs = {
                name: row[:first] + row[first + part.start : first + part.stop] + row[end:]
                for name, row in whole.items()
            }
            ids, leading = inputs["input_ids"], self._tokenizer.cls_token_id
            null = ids.index(leading) if leading in ids else 0
            windows.append(Window(inputs, offsets[first + part.start : first + part.stop], first, null))
        return windows

    def collate(self, inputs: Sequence[dict[str, Any]], device: torch.device) -> dict[str, torch.Tensor]:
        fillers = {"input_ids": self._tokenizer.pad_token_id or 0}
        return {name: padded([each[name] for each in inputs], device, fillers.get(name, 0)) for name in inputs[0]}

    def _encode(self, question: str, context: str) -> Any:
        # "[SEP]" in a user's text stays text, and no character moves.
        return self._tokenizer(question, context, return_offsets_mapping=True, split_special_tokens=True, verbose=False)


class _Found(NamedTuple):
    score: float
    span: Span
    null_score: float


class SpanReader(Scorer):
    """A reply's score is the best span's less that of "no answer", in the window that most expects an answer."""

    capabilities = Capabilities(answers_in_words=True)

    def __init__(self, model: LoadedModel, encoder: WindowEncoder) -> None:
        self.model, self.encoder = model, encoder
        self.max_length, self.untrained = model.max_length, model.untrained

    def fits(self, question: Question) -> bool:
        return self.encoder.has_room(question)

    def answer(self, questions: Sequence[Question]) -> list[Answer]:
        require_no_options(questions)
        windows = [self.encoder.windows(question) for question in questions]
        found = iter(self.model.shrinking_batches(lambda: self._read([each for own in windows for each in own])))
        return [_answer(each, own, [next(found) for _ in own]) for each, own in zip(questions, windows, strict=True)]

    @torch.inference_mode()
    def _read(self, windows: list[Window]) -> list[_Found]:
        found: dict[int, _Found] = {}
        device = next(self.model.network.parameters()).device
        for batch in batches_by_length([each.first + len(each.offsets) for each in windows], self.model.batch_tokens):
            output = self.model.network(**self.encoder.collate([windows[index].inputs for index in batch], device))
            logits = zip(batch, output.start_logits.float().cpu(), output.end_logits.float().cpu(), strict=True)
            found |= {index: _best_span(windows[index], starts, ends) for index, starts, ends in logits}
        return [found[index] for index in range(len(windows))]


def _best_span(window: Window, starts: torch.Tensor, ends: torch.Tensor) -> _Found:
    inside = slice(window.first, window.first + len(window.offsets))
    later_ends = torch.nn.functional.pad(ends[inside], (0, MOST_ANSWER_TOKENS - 1), value=-math.inf)
    scores = starts[inside, None] + later_ends.unfold(0, MOST_ANSWER_TOKENS, 1)
    start, length = divmod(int(scores.argmax()), MOST_ANSWER_TOKENS)
    span = window.offsets[start][0], window.offsets[min(start + length, len(window.offsets) - 1)][1]
    return _Found(float(scores[start, length]), span, float(starts[window.null] + ends[window.null]))


def _answer(question: Question, windows: list[Window], found: list[_Found]) -> Answer:
    if not found:
        return Answer(scores=[0.0])
    best = max(found, key=lambda each: each.score)
    return Answer(
        text=question.context[slice(*best.span)].strip(),
        scores=[best.score - min(each.null_score for each in found)],
        input_tokens=sum(window.first + len(window.offsets) for window in windows),
    )


def require_span_model(checkpoint: Checkpoint) -> None:
    config = checkpoint.config()
    if type(config) not in MODEL_FOR_QUESTION_ANSWERING_MAPPING and not has_head(config, "ForQuestionAnswering"):
        raise InputError(f"{checkpoint.name} is a {config.model_type} model, which has no span head. Choose another.")


def token_reader(model: LoadedModel) -> SpanReader:
    if not model.tokenizer.is_fast:
        raise InputError("This model's tokenizer gives no offsets, so it cannot mark a span. Choose another model.")
    return SpanReader(model, TokenEncoder(model.tokenizer, model.max_length))


def span_scorer(checkpoint: Checkpoint, settings: ModelSettings, prompt: PromptSettings) -> SpanReader:
    require_span_model(checkpoint)
    return token_reader(load_model(AutoModelForQuestionAnswering, checkpoint, settings))
