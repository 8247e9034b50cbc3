"""Greedy generation, for causal and encoder-decoder models alike.

Prompts that open with one book are continued from a single reading of it. The others go through `generate`, in batches.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from harness.models.batching import batches_by_length, padded, padding_mask
from harness.models.causal import CausalModel
from harness.models.likelihoods import LONG_OPENING
from harness.models.reading import NO_PLACES, Reading
from harness.models.seq2seq import Seq2SeqModel
from harness.models.tokenizing import PromptGroup, Tokens, group_by_opening, split_thought
from qa_corpus.support.errors import InputError

# These go before a model's own, which may sample or ask for a summary's length.
_GREEDY = {"do_sample": False, "num_beams": 1, "min_length": 0, "no_repeat_ngram_size": 0, "repetition_penalty": 1.0}
# Texts that are written at one time. A kill loses no more than these.
_MOST_ROWS = 32
# Under this many tokens, reading an opening once saves less than an ordinary batch does.
_FEWEST_SHARED = 256

Enough = Callable[[str], bool]


class Written(NamedTuple):
    """What the model wrote after one prompt."""

    with_control_tokens: str
    prompt_tokens: int
    new_tokens: int
    log_probability: float
    finished: bool
    """False if it was cut off at the limit."""


@dataclass
class Draft:
    """A text while the model writes it."""

    has_ended: Callable[[list[int]], bool]
    most_tokens: int
    tokens: list[int] = field(default_factory=list)
    log_probability: float = 0.0
    finished: bool = False

    @property
    def goes_on(self) -> bool:
        return not self.finished and len(self.tokens) < self.most_tokens

    def add(self, token: int, chance: float) -> None:
        if math.isnan(chance):
            raise InputError("The model gave NaN as it wrote. Use --dtype float32, or check its weights.")
        self.tokens.append(token)
        self.log_probability += chance
        self.finished = self.has_ended(self.tokens)


class Writer:
    def __init__(self, language_model: CausalModel | Seq2SeqModel) -> None:
        model = language_model.model
        self._model, tokenizer = model, model.tokenizer
        self._language_model = language_model
        self.continues_prompt = not model.network.config.is_encoder_decoder
        declared = model.network.generation_config.eos_token_id
        # A chat model's tokenizer may be alone in naming the token that ends its turn.
        self._ends = {*(declared if isinstance(declared, list) else [declared]), tokenizer.eos_token_id} - {None}
        controls = {token.content for token in tokenizer.added_tokens_decoder.values() if token.special}
        self._controls = re.compile("|".join(map(re.escape, sorted(controls, key=len, reverse=True))))

    def write(
        self, prompts: Sequence[Sequence[int]], most_tokens: int, is_enough: Enough | None = None
    ) -> Iterator[dict[int, Written]]:
        """By the prompt's index, as they are ready. Each ends with an end token or once its whole lines are enough."""
        new_draft = partial(Draft, partial(self._has_ended, is_enough), most_tokens)
        for drafts in self._drafts(prompts, new_draft):
            yield {index: self._written(draft, len(prompts[index])) for index, draft in drafts.items()}

    def without_control_tokens(self, text: str) -> str:
        return self._controls.sub("", text)

    def _drafts(self, prompts: Sequence[Sequence[int]], new_draft: Callable[[], Draft]) -> Iterator[dict[int, Draft]]:
        waiting = dict(enumerate(prompts))
        most_tokens, batched_length = new_draft().most_tokens, math.inf
        if isinstance(reader := self._language_model, CausalModel):
            batched_length = reader.vouched_length
            for group in group_by_opening(prompts):
                ways = {reader.way_to_read(len(prompts[index]), most_tokens) for index in group.endings}
                is_worth_it = len(group.opening) >= (_FEWEST_SHARED if len(group.endings) > 1 else LONG_OPENING)
                if is_worth_it and ways in ({"shared"}, {"long"}):
                    yield from self._after_opening(reader, group, new_draft, long_positions="long" in ways)
                    waiting = {index: prompt for index, prompt in waiting.items() if index not in group.endings}

        def next_batch() -> dict[int, Draft]:
            # Each new token is one pass over the weights, however many rows share it, so batches are wider than usual.
            lengths = list(map(len, waiting.values()))
            budget = 4 * self._model.batch_tokens if max(lengths) <= batched_length else 1
            batch = next(batches_by_length(lengths, budget))
            drafts = {index: new_draft() for index in map(list(waiting).__getitem__, batch[:_MOST_ROWS])}
            self._write_batch([tuple(waiting[index]) for index in drafts], list(drafts.values()))
            return drafts

        while waiting:
            yield (drafts := self._model.shrinking_batches(next_batch))
            waiting = {index: prompt for index, prompt in waiting.items() if index not in drafts}

    def _after_opening(
        self, reader: CausalModel, group: PromptGroup, new_draft: Callable[[], Draft], long_positions: bool
    ) -> Iterator[dict[int, Draft]]:
        write, most_rows = (_write_together, _MOST_ROWS) if reader.path == "packed" else (_write_in_turn, 1)
        waiting, first_tokens = list(group.endings), self._model.batch_tokens
        room = len(group.opening) + sum(sorted(map(len, group.endings.values()))[-most_rows:]) + first_tokens
        book = Reading(self._model, reader.fused, room, long_positions)
        with torch.inference_mode():
            book.read(group.opening)

        def next_rows() -> dict[int, Draft]:
            rows = max(1, most_rows * self._model.batch_tokens // first_tokens)
            drafts = {index: new_draft() for index in waiting[:rows]}
            write(book, [group.endings[index] for index in drafts], list(drafts.values()))
            return drafts

        while waiting:
            yield (drafts := self._model.shrinking_batches(next_rows))
            del waiting[: len(drafts)]

    @torch.inference_mode()
    def _write_batch(self, prompts: list[Tokens], drafts: list[Draft]) -> None:
        network, tokenizer = self._model.network, self._model.tokenizer
        filler = tokenizer.pad_token_id or tokenizer.eos_token_id or 0
        latest: dict[str, torch.Tensor] = {}

        # Only the last step's logits are kept: those of a long thought would take gigabytes.
        def keep_logits(_: Any, __: Any, outputs: Any) -> None:
            latest["logits"] = outputs.logits[:, -1].float()

        def note_tokens(ids: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
            chances = latest["logits"].log_softmax(-1).to(ids.device).gather(-1, ids[:, -1:])[:, 0]
            for draft, token, chance in zip(drafts, ids[:, -1].tolist(), chances.tolist(), strict=True):
                if draft.goes_on:
                    draft.add(token, chance)
            return torch.tensor([draft.finished for draft in drafts], device=ids.device)

        with network.register_forward_hook(keep_logits):
            network.generate(
                **self._inputs(prompts, filler, network.device),
                **_GREEDY,
                max_new_tokens=drafts[0].most_tokens,
                pad_token_id=filler,
                stopping_criteria=[note_tokens],
            )

    def _written(self, draft: Draft, prompt_tokens: int) -> Written:
        text = self._model.tokenizer.decode(draft.tokens)
        return Written(text, prompt_tokens, len(draft.tokens), draft.log_probability, draft.finished)

    def _has_ended(self, is_enough: Enough | None, tokens: list[int]) -> bool:
        return tokens[-1] in self._ends or bool(is_enough and is_enough(self._whole_lines(tokens)))

    def _whole_lines(self, tokens: list[int]) -> str:
        _, text = split_thought(self._model.tokenizer.decode(tokens))
        return self.without_control_tokens(text).rpartition("\n")[0].strip()

    def _inputs(self, prompts: list[Tokens], filler: int, device: torch.device) -> dict[str, Any]:
        if isinstance(reader := self._language_model, Seq2SeqModel):
            inputs = {"input_ids": padded(prompts, device, filler), "attention_mask": padding_mask(prompts, device)}
            return inputs | {"decoder_start_token_id": reader.start}
        # Padded on the left, so that every answer follows its prompt.
        ids = padded([prompt[::-1] for prompt in prompts], device, filler)
        return {"input_ids": ids.flip(1), "attention_mask": padding_mask(prompts, device).flip(1)}


@torch.inference_mode()
def _write_in_turn(book: Reading, endings: Sequence[Tokens], drafts: Sequence[Draft]) -> None:
    for ending, draft in zip(endings, drafts, strict=True):
        reading = book.fork()
        reading.read(np.array(ending[:-1]))
        while draft.goes_on:
            _add_likeliest(reading.logits(np.array((draft.tokens or ending)[-1:]), np.arange(1)), [draft])


@torch.inference_mode()
def _write_together(book: Reading, endings: Sequence[Tokens], drafts: Sequence[Draft]) -> None:
    """In one row, where each token sees the book and its own question. A pass gives every draft its next token."""
    reading = book.fork()
    owners = np.repeat(np.arange(len(endings)), [len(ending) - 1 for ending in endings])
    tokens = np.array([token for ending in endings for token in ending[:-1]])
    positions = book.length + np.concatenate([np.arange(len(ending) - 1) for ending in endings])

    def read(reading: Reading, piece: np.ndarray) -> None:
        keys = np.arange(piece[-1] + 1)
        visible = (owners[keys] == owners[piece, None]) & (keys <= piece[:, None])
        reading.logits(tokens[piece], NO_PLACES, positions[piece], visible)

    reading.in_pieces(len(tokens), read)
    while rows := [row for row, draft in enumerate(drafts) if draft.goes_on]:
        ended = ~np.isin(owners, rows)
        reading.forget(ended)
        owners = np.concatenate([owners[~ended], rows])
        latest = np.array([(drafts[row].tokens or endings[row])[-1] for row in rows])
        places = np.array([book.length + len(endings[row]) - 1 + len(drafts[row].tokens) for row in rows])
        logits = reading.logits(latest, np.arange(len(rows)), places, owners == np.array(rows)[:, None])
        _add_likeliest(logits, [drafts[row] for row in rows])


def _add_likeliest(logits: torch.Tensor, drafts: Sequence[Draft]) -> None:
    chances, tokens = logits.log_softmax(-1).max(-1)
    for draft, token, chance in zip(drafts, tokens.tolist(), chances.tolist(), strict=True):
        draft.add(token, chance)
