"""Sentence embeddings: an option scores as well as the context's closest sentence matches it."""

from collections.abc import Sequence

from harness.models.loading import input_limit, tune
from harness.models.tokenizing import PlainText
from harness.outputs import Answer, Capabilities
from harness.questions import Question
from harness.scorers.protocol import Scorer
from harness.settings import ModelSettings, PromptSettings
from qa_corpus.checkpoints import Checkpoint
from qa_corpus.english.text import sentences, word_spans
from qa_corpus.retrieval.neural import SentenceEncoder, unit_length


class EmbeddingScorer(Scorer):
    capabilities = Capabilities(logit_scale=20)  # Cosines differ little.

    def __init__(self, checkpoint: Checkpoint, settings: ModelSettings, prompt: PromptSettings) -> None:
        self._encoder = SentenceEncoder(checkpoint, settings.device, settings.float_type)
        model = self._encoder.model
        tune(model.transformers_model, settings)
        if settings.max_length:
            model.max_seq_length = input_limit(model.transformers_model, model.tokenizer, settings.max_length)
        self.max_length: int | None = model.max_seq_length
        self._plain = PlainText(model.tokenizer)

    def fits(self, question: Question) -> bool:
        """The context is read a sentence at a time, so any length of it fits."""
        return all(self._within_limit(claim, "query") for claim in self._claims(question))

    def answer(self, questions: Sequence[Question]) -> list[Answer]:
        pieces = {context: self._pieces(context) for context in {question.context for question in questions}}
        distinct = sorted({piece for each in pieces.values() for piece in each})
        rows = {piece: row for row, piece in enumerate(distinct)}
        vectors = unit_length(self._encoder.encode(distinct, "passage"))
        texts = [claim for question in questions for claim in self._claims(question)]
        claims = iter(unit_length(self._encoder.encode(texts, "query")))
        scores = []
        for question in questions:
            context = vectors[[rows[piece] for piece in pieces[question.context]]]
            scores.append([float((context @ next(claims)).max()) for _ in question.options])
        return [Answer(scores=row) for row in scores]

    def _claims(self, question: Question) -> list[str]:
        return [self._plain(f"{question.text} {option}") for option in question.options]

    def _pieces(self, context: str) -> list[str]:
        return [piece for sentence in sentences(self._plain(context)) for piece in self._halved(sentence)] or [""]

    def _halved(self, text: str) -> list[str]:
        """A sentence too long for the model is read in parts, not cut short."""
        words = word_spans(text)
        if len(words) < 2 or self._within_limit(text, "passage"):
            return [text]
        middle = words[len(words) // 2][0]
        return self._halved(text[:middle].rstrip()) + self._halved(text[middle:])

    def _within_limit(self, text: str, role: str) -> bool:
        tokens = self._encoder.model.tokenizer.encode(self._encoder.prefixes[role] + text, verbose=False)
        return self.max_length is None or len(tokens) <= self.max_length
