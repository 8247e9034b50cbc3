"""An encoder-decoder model: its prompt, and the log-likelihood of each option as the decoder's output."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers.modeling_outputs import BaseModelOutput

from harness.models.batching import batches_by_length, padded, padding_mask
from harness.models.loading import LoadedModel, cache_argument
from harness.models.tokenizing import CUE, ChatTemplate, Request, Tokens, Turns, as_plain_text
from qa_corpus.support.errors import InputError

_RELATIVE_POSITIONS = {f"transformers.models.{name}.modeling_{name}" for name in ["t5", "mt5"]}


class Seq2SeqModel:
    def __init__(self, model: LoadedModel, chat_template: bool = True) -> None:
        self.model = model
        self.chat = ChatTemplate(model.tokenizer) if chat_template and model.tokenizer.chat_template else None
        config, generation = model.network.config, model.network.generation_config
        starts = [
            generation.decoder_start_token_id,
            getattr(config, "decoder_start_token_id", None),
            getattr(getattr(config, "decoder", None), "bos_token_id", None),
        ]
        self.start = next((token for token in starts if token is not None), model.tokenizer.pad_token_id)
        # BART opens every output with <s>, and gives little chance to any that does not.
        self._opening = () if generation.forced_bos_token_id is None else (generation.forced_bos_token_id,)

    def prompt(self, turns: Turns) -> str:
        """The answer is the decoder's whole output, so in a chat the cue ends the user's turn."""
        if not self.chat:
            return as_plain_text(turns)
        return self.chat.for_reply(
            [turn | {"content": f"{turn['content']}\n{CUE}"} if turn["role"] == "user" else turn for turn in turns]
        )

    def reply_prompt(self, turns: Turns) -> Tokens:
        return self._tokens(self.chat.for_reply(turns) if self.chat else as_plain_text(turns))

    def _tokens(self, prompt: str) -> Tokens:
        return tuple(self.model.tokenizer.encode(prompt, add_special_tokens=not self.chat, verbose=False))

    def request(self, turns: Turns, answers: Sequence[str]) -> Request:
        tokenizer = self.model.tokenizer
        continuations = tokenizer(list(answers), add_special_tokens=False)["input_ids"]
        if not all(continuations):
            raise InputError(f"This model's tokenizer gives no tokens for one of {list(answers)}. Correct the option.")
        return Request(self._tokens(self.prompt(turns)), tuple((*self._opening, *tokens) for tokens in continuations))

    def fits(self, request: Request) -> bool:
        return self.model.within_limit(max(len(request.prompt), *map(len, request.continuations)))

    def log_likelihoods(self, requests: Sequence[Request]) -> list[list[float]]:
        return self.model.shrinking_batches(lambda: self._in_batches(requests))

    @torch.inference_mode()
    def _in_batches(self, requests: Sequence[Request]) -> list[list[float]]:
        scores: dict[int, list[float]] = {}
        is_relative = type(self.model.network).__module__ in _RELATIVE_POSITIONS
        score_batch = self._score_side_by_side if is_relative else self._score_batch
        for batch in batches_by_length([len(request.prompt) for request in requests], self.model.batch_tokens):
            scores.update(zip(batch, score_batch([requests[index] for index in batch]), strict=True))
        return [scores[index] for index in range(len(requests))]

    def _score_side_by_side(self, requests: list[Request]) -> list[list[float]]:
        """T5 knows only the distances between tokens, so a question's options can share a row of the decoder.

        No option is then padded, and the prompt's keys and values are not copied for each.
        """
        network, device = self.model.network, self.model.network.device
        prompts = [request.prompt for request in requests]
        mask = padding_mask(prompts, device)
        states = network.get_encoder()(input_ids=padded(prompts, device), attention_mask=mask).last_hidden_state
        rows, scores = [_DecoderRow(request.continuations, self.start) for request in requests], {}
        for batch in batches_by_length([len(row.tokens) for row in rows], self.model.batch_tokens):
            options = padded([rows[index].options for index in batch], device, -1)
            visible = (options[:, :, None] == options[:, None]).tril()[:, None]
            logits = network(
                encoder_outputs=(states[batch],),
                attention_mask=mask[batch],
                decoder_input_ids=padded([rows[index].tokens for index in batch], device),
                decoder_attention_mask=torch.where(visible, 0, torch.finfo(states.dtype).min).to(states.dtype),
                use_cache=False,
            ).logits
            for index, own in zip(batch, logits, strict=True):
                scores[index] = rows[index].totals(own.float().log_softmax(-1))
        return [scores[index] for index in range(len(requests))]

    def _score_batch(self, requests: list[Request]) -> list[list[float]]:
        """The encoder and the decoder's first step run once for all options. Lettered options need no more."""
        network, device = self.model.network, self.model.network.device
        prompts = [request.prompt for request in requests]
        mask = padding_mask(prompts, device)
        owners = torch.tensor([row for row, each in enumerate(requests) for _ in each.continuations], device=device)
        options = [tokens for request in requests for tokens in request.continuations]
        targets = padded(options, device)
        first = network(
            input_ids=padded(prompts, device),
            attention_mask=mask,
            decoder_input_ids=torch.full((len(requests), 1), self.start, device=device),
            use_cache=targets.shape[1] > 1,
        )
        totals = first.logits[:, 0].float().log_softmax(-1)[owners, targets[:, 0]]
        if targets.shape[1] > 1:
            later = self._later_steps(first, mask, owners, targets)
            totals += later.masked_fill(padding_mask(options, device)[:, 1:] == 0, 0).sum(-1)
        return [part.tolist() for part in totals.split([len(request.continuations) for request in requests])]

    def _later_steps(self, first: Any, mask: torch.Tensor, owners: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        first.cache.batch_select_indices(owners)
        logits = self.model.network(
            encoder_outputs=BaseModelOutput(last_hidden_state=first.encoder_last_hidden_state[owners]),
            attention_mask=mask[owners],
            decoder_input_ids=targets[:, :-1],
            **cache_argument(self.model.network, first.cache),
        ).logits.float()
        return logits.gather(-1, targets[:, 1:, None])[..., 0] - logits.logsumexp(-1)


class _DecoderRow:
    """The decoder's input for each option, end to end. Options with the same input, such as letters, share it."""

    def __init__(self, answers: Sequence[Tokens], start: int) -> None:
        self._answers, self._places = answers, dict[Tokens, int]()
        self.tokens: list[int] = []
        self.options: list[int] = []
        """For each token, the number of the input that it belongs to."""
        for number, read in enumerate(dict.fromkeys(answer[:-1] for answer in answers)):
            self._places[read] = len(self.tokens)
            self.tokens += [start, *read]
            self.options += [number] * (1 + len(read))

    def totals(self, log_probabilities: torch.Tensor) -> list[float]:
        places = [self._places[answer[:-1]] + step for answer in self._answers for step in range(len(answer))]
        values = log_probabilities[places, [token for answer in self._answers for token in answer]].cpu()
        return [float(part.sum()) for part in values.split(list(map(len, self._answers)))]
