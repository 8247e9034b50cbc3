"""Training objectives for questions with no options: a span of its context, or one of a list of answers."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from harness.baselines.classic_readers import PickingReader
from harness.baselines.new_readers import first_answer
from harness.context.fitter import fitted_once
from harness.questions import Example, Question
from harness.scorers.spans import SpanReader, Window
from harness.training.items import Item
from qa_corpus.english.answers import find_answer, is_at
from qa_corpus.english.text import Span
from qa_corpus.support.storage import hash_fraction

_CPU = torch.device("cpu")
# The answer's and one more, which teaches where an answer is not.
_MOST_WINDOWS = 2


class SpanObjective:
    """Each class says which examples have a target, collates a batch of them, and gives its loss."""

    unusable = "none of whose answers is in their context"

    def __init__(self, reader: SpanReader) -> None:
        self._encoder = reader.encoder

    def has_target(self, example: Example) -> bool:
        return bool(example.question.context.strip()) and (not example.answers or answer_span(example) is not None)

    def guessing_loss(self, examples: Sequence[Example]) -> float:
        return fmean(math.log(len(example.question.context.split()) + 1) for example in examples)

    def __call__(self, items: Sequence[Item]) -> dict[str, Tensor]:
        targets = [pair for item in items for pair in self._targets(item.example)]
        labels = [[*target, each.first, each.first + len(each.offsets), each.null] for each, target in targets]
        return self._encoder.collate([each.inputs for each, _ in targets], _CPU) | {"labels": torch.tensor(labels)}

    def _targets(self, example: Example) -> list[tuple[Window, Span]]:
        span, windows = answer_span(example), self._encoder.windows(example.question)
        held = sorted(
            ((window, _places(window, span)) for window in windows),
            key=lambda pair: (-len(pair[1]), hash_fraction(example.question.id, pair[0].offsets[0])),
        )
        # A second window with a part of the answer would teach a wrong span.
        chosen = held[:1] + [pair for pair in held[1:] if not pair[1]][: _MOST_WINDOWS - 1]
        return [(each, (places[0], places[-1]) if places else (each.null, each.null)) for each, places in chosen]

    @staticmethod
    def loss(output: Any, labels: Tensor) -> Tensor:
        start, end, first, last, null = labels.T[..., None]
        places = torch.arange(output.start_logits.shape[1], device=labels.device)
        barred = ((places < first) | (places >= last)) & (places != null)
        logits = torch.cat([output.start_logits, output.end_logits]).float().masked_fill(barred.repeat(2, 1), -math.inf)
        return cross_entropy(logits, torch.cat([start, end])[:, 0])


def answer_span(example: Example) -> Span | None:
    """Never an offset on trust: the context must have the answer's text there."""
    context = example.question.context
    answers = sorted(example.answers or (), key=lambda answer: not is_at(context, answer.text, answer.start))
    return next(filter(None, (find_answer(context, answer.text, answer.start) for answer in answers)), None)


def has_wrong_offset(example: Example) -> bool:
    marked = [answer for answer in example.answers or () if answer.start is not None]
    return not all(is_at(example.question.context, answer.text, answer.start) for answer in marked)


def _places(window: Window, span: Span | None) -> list[int]:
    start, end = span or (0, 0)
    return [place for place, (left, right) in enumerate(window.offsets, window.first) if left < end and right > start]


class PickingObjective:
    unusable = "whose answer is not among those that the reader can give"

    def __init__(self, reader: PickingReader, overflow: str) -> None:
        self._reader, self._overflow = reader, overflow
        self._numbers = {answer: number for number, answer in enumerate(reader.answers)}
        self._ready: dict[str, tuple[Question, int]] = {}

    def has_target(self, example: Example) -> bool:
        return first_answer(example) in self._numbers

    def guessing_loss(self, examples: Sequence[Example]) -> float:
        counts = Counter(map(first_answer, examples)).values()
        return sum(count / len(examples) * math.log(len(examples) / count) for count in counts)

    def __call__(self, items: Sequence[Item]) -> dict[str, Tensor]:
        questions, labels = zip(*(self._targets(item.example) for item in items), strict=True)
        return self._reader.encoder.collate(questions, _CPU) | {"labels": torch.tensor(labels)}

    def _targets(self, example: Example) -> tuple[Question, int]:
        if example.question.id not in self._ready:
            question, _ = fitted_once(example.question, self._reader, self._overflow)
            self._ready[example.question.id] = question, self._numbers[first_answer(example)]
        return self._ready[example.question.id]

    @staticmethod
    def loss(logits: Tensor, labels: Tensor) -> Tensor:
        """Restarts that train side by side add a last dimension, and all have the same labels."""
        return cross_entropy(logits, labels if logits.ndim == 2 else labels[:, None].expand(-1, logits.shape[2]))
