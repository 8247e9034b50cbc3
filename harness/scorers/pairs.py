"""Scorers that read the context and one option as a pair: multiple-choice heads, rerankers and NLI heads."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import torch
from transformers import MODEL_FOR_MULTIPLE_CHOICE_MAPPING, AutoModelForMultipleChoice
from transformers import AutoModelForSequenceClassification as AutoClassifier

from harness.models.batching import batches_by_length, padded
from harness.models.in_memory import InMemory
from harness.models.loading import LoadedModel, load_model
from harness.models.tokenizing import PlainText
from harness.outputs import Answer, Capabilities
from harness.questions import Question
from harness.scorers import entailment_index
from harness.scorers.protocol import Scorer
from harness.settings import ModelSettings, PromptSettings
from qa_corpus.checkpoints import Checkpoint, has_head
from qa_corpus.statements import statements
from qa_corpus.support.errors import InputError

Encoding = dict[str, list[int]]
_Head = Callable[[Any, dict[str, torch.Tensor]], torch.Tensor]

_FIRST_TOKEN_MODULES = {
    f"transformers.models.{name}.modeling_{name}"
    for name in ["bert", "roberta", "xlm_roberta", "electra", "deberta_v2"]
}


# Fitting a long context encodes one question many times.
@lru_cache(1)
def _claims(question: str, options: tuple[str, ...], form: str | None) -> list[str]:
    if form == "rewritten" and question:
        return [statement.text for statement in statements(question, options)]
    return [f"{question} {option}".strip() for option in options]


class PairEncoder:
    """The one place where a question becomes an encoder's inputs."""

    def __init__(
        self, tokenizer: Any, context_first: bool = True, form: str | None = None, padding_id: int | None = None
    ) -> None:
        self._tokenizer, self._context_first, self._form = tokenizer, context_first, form
        self._plain = PlainText(tokenizer)
        self._padding_id = (tokenizer.pad_token_id or 0) if padding_id is None else padding_id

    def encode(self, question: Question) -> list[Encoding]:
        claims = list(map(self._plain, _claims(question.text, question.options, self._form)))
        contexts = [self._plain(question.context)] * len(claims)
        batch = self._tokenizer(*((contexts, claims) if self._context_first else (claims, contexts)), verbose=False)
        return [{name: rows[index] for name, rows in batch.items()} for index in range(len(claims))]

    def collate(self, encodings: Sequence[Encoding], device: torch.device) -> dict[str, torch.Tensor]:
        fillers = {"input_ids": self._padding_id}
        return {name: padded([each[name] for each in encodings], device, fillers.get(name, 0)) for name in encodings[0]}


class PairScorer(Scorer):
    capabilities = Capabilities(reads_pairs=True)

    def __init__(self, model: LoadedModel, head: _Head, form: str | None = None, context_first: bool = True) -> None:
        self.model, self._head = model, head
        self.max_length, self.untrained = model.max_length, model.untrained
        self._padding_id = _padding_id(model.network.config)
        self.encoder = PairEncoder(model.tokenizer, context_first, form, self._padding_id)

    def fits(self, question: Question) -> bool:
        if self.model.has_too_many_words(question.context):
            return False
        return all(self.model.within_limit(len(pair["input_ids"])) for pair in self.encoder.encode(question))

    def answer(self, questions: Sequence[Question]) -> list[Answer]:
        encoded = list(map(self.encoder.encode, questions))
        pairs = [pair for own in encoded for pair in own]
        scores = self.model.shrinking_batches(lambda: self._score_pairs(pairs))
        return [
            Answer(scores=part.tolist(), input_tokens=sum(len(pair["input_ids"]) for pair in own))
            for part, own in zip(scores.split(list(map(len, encoded))), encoded, strict=True)
        ]

    @torch.inference_mode()
    def _score_pairs(self, pairs: list[Encoding]) -> torch.Tensor:
        scores = torch.zeros(len(pairs))
        # A decoder with no padding token cannot tell where a padded row ends.
        budget = self.model.batch_tokens if self._padding_id is not None else 1
        for batch in batches_by_length([len(pair["input_ids"]) for pair in pairs], budget):
            inputs = self.encoder.collate([pairs[index] for index in batch], self.model.network.device)
            scores[batch] = self._head(self.model.network, inputs).float().cpu()
        return scores


def _padding_id(config: Any) -> int | None:
    """The id by which a decoder's head finds a row's last token. The tokenizer's may be another. None if in doubt."""
    text = config.get_text_config()
    padding = getattr(text, "pad_token_id", None)
    agrees = getattr(config, "pad_token_id", None) in (None, padding)
    return padding if agrees and padding is not None and 0 <= padding < getattr(text, "vocab_size", math.inf) else None


def choice_scorer(checkpoint: Checkpoint, settings: ModelSettings, prompt: PromptSettings) -> PairScorer:
    config = checkpoint.config()
    if has_head(config, "ForSequenceClassification") and config.num_labels == 1:
        # A reranker is trained with the query first.
        return PairScorer(_load(AutoClassifier, checkpoint, settings), _only_logit, prompt.form, context_first=False)
    if type(config) not in MODEL_FOR_MULTIPLE_CHOICE_MAPPING and not has_head(config, "ForMultipleChoice"):
        raise InputError(
            f"{checkpoint.name} is a {config.model_type} model, which has no multiple-choice head. "
            "Choose another --scorer, or a text model."
        )
    model = _load(AutoModelForMultipleChoice, checkpoint, settings, ignore_mismatched_sizes=True)
    return PairScorer(model, choice_logit, prompt.form)


def nli_scorer(checkpoint: Checkpoint, settings: ModelSettings, prompt: PromptSettings) -> PairScorer:
    index = entailment_index(checkpoint.config())
    if index is None:
        raise InputError(f"{checkpoint.name} has no label named entailment, so it cannot use --scorer nli.")

    def entailment_log_odds(network: Any, inputs: dict[str, torch.Tensor]) -> torch.Tensor:
        logits = network(**inputs).logits.float()
        others = [column for column in range(logits.shape[1]) if column != index]
        return logits[:, index] - (logits[:, others].logsumexp(-1) if others else 0)

    return PairScorer(_load(AutoClassifier, checkpoint, settings), entailment_log_odds, prompt.form)


def _load(auto_class: Any, checkpoint: Checkpoint, settings: ModelSettings, **options: Any) -> LoadedModel:
    model = load_model(auto_class, checkpoint, settings, **options)
    if not isinstance(checkpoint, InMemory):
        finish_first_token_only(model.network)
    return model


def finish_first_token_only(network: Any) -> None:
    """These heads read one token, so the others can stop after the last layer's attention."""
    # By module, since a model's own code may pool in another way under the same model type.
    if type(network).__module__ in _FIRST_TOKEN_MODULES and network.config.num_hidden_layers > 1:
        attention = network.base_model.encoder.layer[-1].attention
        attention.self.first_token_only = True  # Our DeBERTa attention then makes no other query.
        attention.output.register_forward_pre_hook(lambda _, states: tuple(each[:, :1] for each in states))


def _only_logit(network: Any, inputs: dict[str, torch.Tensor]) -> torch.Tensor:
    return network(**inputs).logits[:, 0]


def choice_logit(network: Any, inputs: dict[str, torch.Tensor]) -> torch.Tensor:
    # The head scores each option alone, so rows of one option can be batched by length.
    return _only_logit(network, {name: tensor[:, None] for name, tensor in inputs.items()})
