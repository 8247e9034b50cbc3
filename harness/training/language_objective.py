"""What a language model learns: the answer's tokens, after the prompt that its scorer will use."""

import inspect
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from harness.models.batching import padded, padding_mask
from harness.models.seq2seq import Seq2SeqModel
from harness.models.tokenizing import PlainText, Tokens
from harness.questions import Example, Question
from harness.scorers.prompting import LikelihoodScorer
from harness.tasks.entailment import as_yes_or_no
from harness.tasks.option_references import depends_on_order
from harness.tasks.text import UNANSWERABLE, with_leave_to_decline
from harness.training.items import Item
from qa_corpus.english.answers import is_answerable

_CPU = torch.device("cpu")
_NO_LOSS = -100


def as_prompted(items: Sequence[Item], pairs: bool) -> list[Item]:
    """One split's items, worded as their task words them for a language model."""
    examples = [item.example for item in items]
    worded: Callable[[Question], Question]
    if pairs:
        worded = as_yes_or_no
    elif any(each.answers is not None and not is_answerable(each.references) for each in examples):
        worded = with_leave_to_decline
    else:
        return list(items)
    return [Item(replace(each, question=worded(each.question))) for each in examples]


class AnswerObjective:
    """Collates a batch, and gives its loss. With a `seed`, the options come in a new order in each epoch."""

    def __init__(self, scorer: LikelihoodScorer, fit: Callable[[Question], Question], seed: int | None) -> None:
        self._scorer, self._fit, self._seed = scorer, fit, seed
        self._model = scorer.language_model.model
        self._plain = PlainText(self._model.tokenizer)
        self._can_skip_logits = "logits_to_keep" in inspect.signature(self._model.network.forward).parameters
        self.epoch = 0

    def __call__(self, items: Sequence[Item]) -> dict[str, Any]:
        """`labels` are for the last positions: all of a decoder's, or a causal model's from the first answer on."""
        prompts, answers = zip(*(self.tokens(item.example) for item in items), strict=True)
        if isinstance(reader := self._scorer.language_model, Seq2SeqModel):
            rows, labels = list(prompts), list(answers)
            extra: dict[str, Any] = {
                "decoder_input_ids": padded([(reader.start, *each[:-1]) for each in answers], _CPU)
            }
        else:
            rows = [prompt + answer[:-1] for prompt, answer in zip(prompts, answers, strict=True)]
            shortest = min(map(len, prompts))
            labels = [
                (_NO_LOSS,) * (len(each) - shortest) + answer for each, answer in zip(prompts, answers, strict=True)
            ]
            extra = {"logits_to_keep": max(map(len, labels))} if self._can_skip_logits else {}
        inputs = {"input_ids": padded(rows, _CPU), "attention_mask": padding_mask(rows, _CPU), "use_cache": False}
        return inputs | extra | {"labels": padded(labels, _CPU, _NO_LOSS)}

    @staticmethod
    def loss(output: Any, labels: Tensor) -> Tensor:
        """Each answer counts alike, however long, so that a step does not depend on how its batch is divided."""
        taught = labels != _NO_LOSS
        logits = output.logits[:, -labels.shape[1] :][taught].float()
        shares = (taught / taught.sum(1, keepdim=True))[taught]
        return (cross_entropy(logits, labels[taught], reduction="none") * shares).sum() / len(labels)

    def tokens(self, example: Example) -> tuple[Tokens, Tokens]:
        """The prompt and the answer."""
        question = self._fit(example.question)
        if example.answers is not None:
            return self._in_words(question, example.references)
        order = self._order(question)
        reordered = replace(question, options=tuple(question.options[index] for index in order))
        request = self._scorer.request(reordered)
        # In another order, an input that just fitted can take a token more.
        if not self._scorer.language_model.fits(request):
            request, order = self._scorer.request(question), sorted(order)
        return tuple(request.prompt), request.continuations[order.index(example.label)]

    def _order(self, question: Question) -> list[int]:
        """It depends on no generator's state, so a resumed run sees the same. "Both A and B" pins the options."""
        order = list(range(len(question.options)))
        if self._seed is not None and not depends_on_order(question.options):
            random.Random(f"{self._seed} {self.epoch} {question.id}").shuffle(order)
        return order

    def _in_words(self, question: Question, references: Sequence[str]) -> tuple[Tokens, Tokens]:
        """On one line, since only that is read, and with the token that ends a reply."""
        scorer, tokenizer = self._scorer, self._model.tokenizer
        text = " ".join(next((each for each in references if is_answerable([each])), UNANSWERABLE).split())
        request = scorer.language_model.request(scorer.turns(question, scorer.style), [self._plain(text)])
        end = (
            tokenizer.encode("\n", add_special_tokens=False)
            if tokenizer.eos_token is None
            else [tokenizer.eos_token_id]
        )
        read = 0 if isinstance(scorer.language_model, Seq2SeqModel) else len(request.prompt)
        room = self._model.max_length and self._model.max_length - read
        return tuple(request.prompt), (*request.continuations[0], *end)[:room]
