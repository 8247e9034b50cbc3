"""A classic reader as a scorer: making a new one, saving it, and opening it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from pydantic import TypeAdapter, ValidationError
from safetensors.torch import load_file, save_file

from harness.baselines import NETWORKS
from harness.baselines.layers import FIRST_WORD, WordTable
from harness.baselines.matching import TOKEN
from harness.baselines.picking_networks import Restarts
from harness.baselines.trainable import CLASSIC, CLASSIC_READERS, ReaderConfig, architecture_of
from harness.baselines.words import TextEncoder, VectorSource, Vocabulary, WordWindows, lowered_tokens
from harness.models.batching import batches_by_length
from harness.models.loading import LoadedModel, default_batch_tokens
from harness.outputs import Answer, Capabilities
from harness.questions import Example, Question
from harness.scorers.protocol import Scorer, require_no_options
from harness.scorers.spans import SpanReader
from harness.settings import ModelSettings
from qa_corpus.checkpoints import Checkpoint, torch_device
from qa_corpus.english.answers import find_answer
from qa_corpus.support.errors import InputError, first_line, require_known
from qa_corpus.support.registry import load_part
from qa_corpus.support.storage import write_json

MOST_WORDS = 200_000
MOST_ANSWERS = 5000
_WEIGHTS_NAME = "model.safetensors"


class PickingReader(Scorer):
    """It picks among the answers that it met in training. A reply's score is its probability."""

    capabilities = Capabilities(answers_in_words=True)

    def __init__(self, model: LoadedModel, config: ReaderConfig) -> None:
        self.model, self.answers = model, config.answers
        self.max_length, self.untrained = model.max_length, model.untrained
        self.encoder = TextEncoder(Vocabulary(config.words), model.network.reads)

    def fits(self, question: Question) -> bool:
        return not self.model.has_too_many_words(question.context) and self.model.within_limit(_length(question))

    def answer(self, questions: Sequence[Question]) -> list[Answer]:
        require_no_options(questions)
        return self.model.shrinking_batches(lambda: self._pick(questions))

    @torch.inference_mode()
    def _pick(self, questions: Sequence[Question]) -> list[Answer]:
        replies: dict[int, Answer] = {}
        device = next(self.model.network.parameters()).device
        for batch in batches_by_length(list(map(_length, questions)), self.model.batch_tokens):
            logits = self.model.network(**self.encoder.collate([questions[index] for index in batch], device))
            for index, chance, best in zip(batch, *logits.softmax(-1).max(-1), strict=True):
                replies[index] = Answer(
                    text=self.answers[best], scores=[float(chance)], input_tokens=_length(questions[index])
                )
        return [replies[index] for index in range(len(questions))]


def _length(question: Question) -> int:
    return len(TOKEN.findall(f"{question.context} {question.text}"))


def make_reader(config: ReaderConfig, settings: ModelSettings) -> SpanReader | PickingReader:
    """With random weights. It always runs in float32."""
    architecture, device = CLASSIC[config.reader], torch_device(settings.device)
    network = load_part("network", architecture.network, NETWORKS, __package__)(config, **config.sizes)
    length = settings.max_length or config.max_length
    model = LoadedModel(
        network.to(device).eval(), None, length, settings.batch_tokens or 4 * default_batch_tokens(device), ()
    )
    if architecture.extracts_spans:
        return SpanReader(model, WordWindows(Vocabulary(config.words), length, config.marked))
    return PickingReader(model, config)


def new_reader(
    name: str,
    examples: Sequence[Example],
    source: VectorSource | None,
    settings: ModelSettings,
    as_published: bool = False,
    restarts: int = 1,
) -> tuple[SpanReader | PickingReader, ReaderConfig]:
    """A reader before its training. Its words and its answers come from the training questions."""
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


def read_config(checkpoint: Checkpoint) -> ReaderConfig:
    path = checkpoint.file("config.json")
    try:
        config = TypeAdapter(ReaderConfig).validate_json(path.read_bytes() if path else "")
    except ValidationError as error:
        raise InputError(f"{path} is damaged ({first_line(error)}). Train the reader again.") from error
    require_known(f"reader in {path}:", config.reader, CLASSIC)
    return config


def open_reader(checkpoint: Checkpoint, settings: ModelSettings) -> SpanReader | PickingReader:
    if settings.dtype in {"int8", "float16"}:
        raise InputError(f"{checkpoint.name} is a classic reader, which runs in float32. Leave out --dtype.")
    config = read_config(checkpoint)
    with checkpoint.explaining_errors():
        reader = make_reader(config, settings)
        weights = load_file(checkpoint.file(_WEIGHTS_NAME) or Path(checkpoint.name, _WEIGHTS_NAME))
        reader.model.network.load_state_dict(weights)
    return reader


def save_reader(config: ReaderConfig, network: torch.nn.Module, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # Copies, because a GPU keeps a recurrent layer's weights in one buffer.
    save_file({name: tensor.cpu().clone() for name, tensor in network.state_dict().items()}, folder / _WEIGHTS_NAME)
    stamp = {"format": CLASSIC_READERS.kind, "format_version": CLASSIC_READERS.version}
    write_json(folder / "config.json", stamp | asdict(config))
