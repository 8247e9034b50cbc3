"""A classic reader before its training: its words and answers come from the training questions."""

from collections import Counter
from collections.abc import Sequence

import torch

from harness.baselines.classic import ReaderConfig, architecture_of
from harness.baselines.classic_readers import PickingReader, make_reader
from harness.baselines.layers import FIRST_WORD, WordTable
from harness.baselines.memory_network import Restarts
from harness.baselines.vectors import VectorSource
from harness.baselines.words import lowered_tokens
from harness.questions import Example
from harness.scorers.spans import SpanReader
from harness.settings import ModelSettings
from qa_corpus.english.answers import find_answer

MOST_WORDS = 200_000
MOST_ANSWERS = 5000


def new_reader(
    name: str,
    examples: Sequence[Example],
    source: VectorSource | None,
    settings: ModelSettings,
    as_published: bool = False,
    restarts: int = 1,
) -> tuple[SpanReader | PickingReader, ReaderConfig]:
    architecture = architecture_of(name, as_published)
    # A span reader meets unknown words all the time. Its rarest stand in for them in training.
    words = _words(examples, least=2 if architecture.extracts_spans and not source else 1)
    vectors = source.vectors(words, with_common=architecture.extracts_spans) if source else {}
    words = list(vectors) if vectors and architecture.extracts_spans else words
    answers = {} if architecture.extracts_spans else _answers(examples)
    size = len(next(iter(vectors.values()))) if vectors else None
    length = settings.max_length or architecture.training["max_length"]
    config = ReaderConfig(
        name, architecture.sizes, length, words, size, list(answers), list(answers.values()), architecture.marked
    )
    torch.manual_seed(settings.seed)
    reader = make_reader(config, settings)
    if restarts > 1:
        others = [make_reader(config, settings).model.network for _ in range(restarts - 1)]
        reader.model.network = Restarts([reader.model.network, *others]).eval()
    for table in reader.model.network.modules():
        if vectors and isinstance(table, WordTable):
            table.start_from({row: vectors[word] for row, word in enumerate(words, FIRST_WORD) if word in vectors})
    return reader, config


def first_answer(example: Example) -> str:
    """As the metric sees it, so that two spellings are one answer. Empty where there is none."""
    return next((" ".join(words) for words in map(example.words, example.references) if words), "")


def _words(examples: Sequence[Example], least: int) -> list[str]:
    texts = list(dict.fromkeys(example.question.context for example in examples))
    texts += [f"{example.question.text} {first_answer(example)}" for example in examples]
    counts = Counter(token for text in texts for token in lowered_tokens(text))
    return [word for word, count in counts.most_common(MOST_WORDS) if count >= least]


def _answers(examples: Sequence[Example]) -> dict[str, bool]:
    """The commonest, each with whether its context always had it."""
    asked = [(first_answer(example), example.question.context) for example in examples]
    absent = {answer for answer, context in asked if not find_answer(context, answer)}
    return {answer: answer not in absent for answer, _ in Counter(each for each, _ in asked).most_common(MOST_ANSWERS)}
