"""Causal language models."""

import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from harness.models.causal_paths import WALKS, lone_log_likelihoods, plain_log_likelihoods, shared_log_likelihoods
from harness.models.chat import ChatTemplate
from harness.models.loading import LoadedModel
from harness.models.long_prompts import PromptEncoder
from harness.models.probe import looks_ahead, quickest_path, vouched_length
from harness.models.reading import longrope_layers
from harness.models.requests import Request, Turns, as_plain_text
from qa_corpus.support.errors import InputError

logger = logging.getLogger(__name__)


class CausalInputs:
    """The tokens that a causal model is given, whether it runs here or on a server."""

    def __init__(self, tokenizer: Any, chat_template: bool) -> None:
        self.tokenizer = tokenizer
        self.chat = ChatTemplate(tokenizer) if chat_template and tokenizer.chat_template else None
        self._tokens = PromptEncoder(tokenizer, add_special_tokens=not self.chat)

    def prompt(self, turns: Turns) -> str:
        """It ends with the cue, which an option follows."""
        return self.chat.for_answer(turns) if self.chat else as_plain_text(turns)

    def reply_prompt(self, turns: Turns) -> Sequence[int]:
        """For a reply that the model writes."""
        return self._tokens(self.chat.for_reply(turns) if self.chat else as_plain_text(turns))

    def request(self, turns: Turns, answers: Sequence[str]) -> Request:
        """As lm-evaluation-harness does it: an answer is the tokens that it adds to the prompt's."""
        prompt = self.prompt(turns)
        # An answer's tokens depend only on the prompt's end, so the context is not encoded again for each.
        ending = prompt[-200:]
        texts = [ending, *(f"{ending} {answer}" for answer in answers)]
        cue, *answered = self.tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]
        continuations = tuple(tuple(tokens[len(cue) :]) for tokens in answered)
        if not all(continuations):
            raise InputError(f"This model's tokenizer gives no tokens for one of {list(answers)}. Correct the option.")
        return Request(self._tokens(prompt), continuations)


class CausalModel(CausalInputs):
    def __init__(self, model: LoadedModel, chat_template: bool) -> None:
        super().__init__(model.tokenizer, chat_template)
        self.model, self._looks_ahead = model, looks_ahead(model.network)
        self.path, self.fused = ("plain", False) if self._looks_ahead else quickest_path(model)
        self.vouched_length = 0 if self._looks_ahead else vouched_length(model.network.config)
        self._has_long_positions = bool(longrope_layers(model.network))
        if self.path == "plain":
            logger.info("This model cannot share a context between options, so each is read with its own copy.")
        elif not self._has_long_positions and self.vouched_length < (model.max_length or math.inf):
            logger.info("Past %d tokens, this model reads each option with its own context.", self.vouched_length)

    def fits(self, request: Request) -> bool:
        return self.model.within_limit(len(request.prompt) + max(map(len, request.continuations)) - 1)

    def way_to_read(self, prompt_tokens: int, answer_tokens: int) -> str:
        """One of "shared", "long" (shared, at longrope's second set of positions), "plain" (batched) or "lone"."""
        if prompt_tokens + answer_tokens <= self.vouched_length:
            return "plain" if self.path == "plain" else "shared"
        is_long = self._has_long_positions and prompt_tokens > self.vouched_length
        return "long" if is_long and self.path != "plain" else "lone"

    def log_likelihoods(self, requests: Sequence[Request]) -> list[list[float]]:
        by_way: dict[str, dict[int, Request]] = defaultdict(dict)
        for index, request in enumerate(requests):
            by_way[self.way_to_read(len(request.prompt), max(map(len, request.continuations)))][index] = request
        totals: dict[int, list[float]] = {}
        for way, alike in by_way.items():
            totals.update(zip(alike, self._read(list(alike.values()), way), strict=True))
        return [totals[index] for index in range(len(requests))]

    def _read(self, requests: list[Request], way: str) -> list[list[float]]:
        if way == "lone":
            return lone_log_likelihoods(self.model, requests, self._looks_ahead)
        if way == "plain":
            return plain_log_likelihoods(self.model, requests)
        return shared_log_likelihoods(self.model, requests, WALKS[self.path], self.fused, long_positions=way == "long")
