"""From a prompt's turns to the tokens that a language model reads. Nothing here needs torch.

Turns become text through the model's chat template, or as plain text where it has none. Prompts that open with the
same book are tokenised once, stored once, and grouped so that the model reads the book once.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from qa_corpus.support.errors import InputError, first_line

CUE = "Answer:"

Tokens = tuple[int, ...]
Turns = Sequence[dict[str, str]]

# Templates that print today's date are given this one, which Llama 3.1's always prints.
_TODAY = datetime(2024, 7, 26)
# transformers passes no function to a template, so a macro stands in for its clock.
_FIXED_CLOCK = (
    "{% macro strftime_now(format) %}{{ format | replace('%-', '%')"
    + "".join(f" | replace('%{code}', '{_TODAY:%{code}}')" for code in "aAbBcdHIjmMpSxXyYzZ")
    + " }}{% endmacro %}\n"
)
_SYSTEM = {"role": "system", "content": "Read with care."}
_USER = {"role": "user", "content": "Who speaks first?"}

_TAG = r"(?:\w+:)?(?:think|thinking|thought)"
# The last two of each are gpt-oss's and Gemma 4's.
_THOUGHT_START = rf"<{_TAG}>|\[THINK\]|<\|channel\|>analysis<\|message\|>|<\|channel>thought"
_THOUGHT_END = re.compile(rf"</{_TAG}>|\[/THINK\]|<\|channel\|>final<\|message\|>|<channel\|>")
_LEFT_OPEN = re.compile(rf"(<{_TAG}>|\[THINK\])\s*\Z")
_OPENING = re.compile(rf"\s*(?:{_THOUGHT_START})")

# In characters. A prompt shorter than the first block is tokenised whole.
_FIRST_BLOCK, _BLOCK, _OVERLAP = 8192, 2048, 64
_BLOCKS_KEPT = 4096
_WORD_END = re.compile(r"\w(?= \w)|[，。](?=\w)")


@dataclass(frozen=True, slots=True)
class Request:
    """A prompt, and the answers whose likelihood after it is wanted."""

    prompt: Sequence[int]
    continuations: tuple[Tokens, ...]


def as_plain_text(turns: Turns) -> str:
    """For a model with no chat template. It ends where the answer begins."""
    endings = {"user": f"\n{CUE} "}
    return "".join(turn["content"] + endings.get(turn["role"], "\n\n") for turn in turns).removesuffix(" ")


class PlainText:
    """Breaks up strings such as "</s>" in users' text, which the tokenizer would take for control tokens."""

    def __init__(self, tokenizer: Any) -> None:
        added = {token.content for token in tokenizer.added_tokens_decoder.values() if token.special}
        specials = sorted(token for token in added | set(tokenizer.all_special_tokens) if len(token) > 1)
        self._special = re.compile("|".join(map(re.escape, specials)) or "(?!)")
        self._starts = re.compile(f"(?=(?:{self._special.pattern}))(.)", re.DOTALL)

    def __call__(self, text: str) -> str:
        # The search is many times quicker than the substitution, which a novel seldom needs.
        return self._starts.sub(r"\1 ", text) if self._special.search(text) else text


class ChatTemplate:
    """A tokenizer's chat template, with a fixed date and with allowance for its quirks."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer, self._source = tokenizer, _FIXED_CLOCK + tokenizer.get_chat_template()
        # A template for text and images may print nothing of a message unless it is a list of parts.
        self.in_parts = False
        if _USER["content"] not in self._attempt([_USER]):
            self.in_parts = True
        shown = self._attempt([_SYSTEM, _USER], add_generation_prompt=True)
        self._has_system_role = _SYSTEM["content"] in shown and _USER["content"] in shown
        self._continues_turn = self._needs_own_turn()
        self.opens_thought = bool(_LEFT_OPEN.search(self.for_reply([_USER])))

    def for_reply(self, turns: Turns) -> str:
        """Ends where the model starts to write, so a reasoning model may think."""
        return self._render(turns, add_generation_prompt=True, enable_thinking=True)

    def for_answer(self, turns: Turns) -> str:
        """Ends with the cue, outside any thought, because the answer is read at once."""
        cued = [
            turn | {"content": f"{CUE} {turn['content']}"} if turn["role"] == "assistant" else turn for turn in turns
        ]
        if self._continues_turn:
            cued.append({"role": "assistant", "content": CUE})
            return self._render(cued, continue_final_message=True, enable_thinking=False)
        prompt = self._render(cued, add_generation_prompt=True, enable_thinking=False)
        if left_open := _LEFT_OPEN.search(prompt[-200:]):
            prompt += f"{left_open[1][0]}/{left_open[1][1:]}\n\n"
        return prompt + CUE

    def _needs_own_turn(self) -> bool:
        """Whether the generation prompt stops inside a thought or a header, and a continued turn does not.

        Otherwise the generation prompt is safer: some templates space a finished turn differently, and Mistral's
        drop the system message unless the user speaks last.
        """
        opened = self._attempt([_USER], add_generation_prompt=True).rstrip()
        continued = self._attempt([_USER, {"role": "assistant", "content": CUE}], continue_final_message=True)
        before_cue = continued.removesuffix(CUE).rstrip()
        if not continued or _LEFT_OPEN.search(before_cue):
            return False
        return bool(_LEFT_OPEN.search(opened)) or (before_cue != opened and before_cue.startswith(opened))

    def _attempt(self, turns: Turns, **options: bool) -> str:
        try:
            return self._apply(turns, enable_thinking=False, **options)
        except InputError:
            return ""

    def _render(self, turns: Turns, **options: bool) -> str:
        if turns[0]["role"] == "system" and not self._has_system_role:
            system, user, *others = turns
            turns = [user | {"content": f"{system['content']}\n\n{user['content']}"}, *others]
        return self._apply(turns, **options)

    def _apply(self, turns: Turns, **options: bool) -> str:
        messages: list[dict[str, Any]] = list(turns)
        if self.in_parts:
            messages = [each | {"content": [{"type": "text", "text": each["content"]}]} for each in messages]
        try:
            return self._tokenizer.apply_chat_template(messages, tokenize=False, chat_template=self._source, **options)
        except Exception as error:  # A template is the model's own program, and may raise anything.
            remedy = "Add --no-chat-template, or leave out --system and --shots."
            raise InputError(f"This model's chat template failed: {first_line(error)}. {remedy}") from error


def split_thought(written: str, in_thought: bool = False) -> tuple[str, str]:
    """The thought and the reply. `in_thought`: the prompt opened one. A thought that never ends leaves no reply."""
    opening = _OPENING.match(written)
    start = opening.end() if opening else 0
    if ends := list(_THOUGHT_END.finditer(written)):
        return written[start : ends[-1].start()].removesuffix("<|end|><|start|>assistant"), written[ends[-1].end() :]
    return (written[start:], "") if opening or in_thought else ("", written)


class LongPrompt(Sequence[int]):
    """Tokens in blocks, which every prompt on the same text shares."""

    def __init__(self, blocks: tuple[bytes, ...]) -> None:
        self.blocks = blocks

    def __len__(self) -> int:
        return sum(map(len, self.blocks)) // np.int32().nbytes

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        return np.frombuffer(b"".join(self.blocks), np.int32)

    def __getitem__(self, place: Any) -> Any:
        return np.asarray(self)[place].tolist()

    def __iter__(self) -> Iterator[int]:
        return iter(self[:])


class PromptEncoder:
    """Gives the tokenizer's own tokens, but encodes a block of text only the first time that it comes."""

    def __init__(self, tokenizer: Any, add_special_tokens: bool) -> None:
        self._tokenizer, self._special = tokenizer, add_special_tokens
        self._block = lru_cache(_BLOCKS_KEPT)(self._tokens_after)

    def __call__(self, text: str) -> Sequence[int]:
        cuts = _cuts(text)
        blocks = [self._block("", text[: cuts[0]])] if len(cuts) > 1 else [None]
        blocks += [self._block(text[start - _OVERLAP : start], text[start:end]) for start, end in pairwise(cuts)]
        return self._whole(text) if None in blocks else LongPrompt(tuple(filter(None, blocks)))

    def _whole(self, text: str) -> Tokens:
        tokens = self._tokenizer.encode(text, add_special_tokens=self._special, verbose=False)
        # Some tokenizers close every text with an end token, after which no answer would follow.
        return tuple(tokens[:-1] if self._special and tokens[-1] == self._tokenizer.eos_token_id else tokens)

    def _tokens_after(self, before: str, text: str) -> bytes | None:
        """None if a token lies across the cut."""
        known, tokens = self._whole(before) if before else (), self._whole(before + text)
        return np.array(tokens[len(known) :], np.int32).tobytes() if tokens[: len(known)] == known else None


def _cuts(text: str) -> list[int]:
    """Where each block ends: at a word's end, so that the rest of the text cannot change its tokens."""
    cuts, least = [], _FIRST_BLOCK
    while found := _WORD_END.search(text, least):
        cuts.append(found.end())
        least = found.end() + _BLOCK
    return [*cuts, len(text)]


class PromptGroup(NamedTuple):
    """Prompts that begin alike."""

    opening: np.ndarray
    """What its prompts have in common. It leaves each of them one token at least."""
    endings: dict[int, Tokens]
    """The rest of each prompt, by its index."""


def group_by_opening(prompts: Sequence[Sequence[int]]) -> Iterator[PromptGroup]:
    """Prompts go together if they have half of their tokens in common. Any other is alone."""
    members: list[int] = []
    opening, longest = np.zeros(0, np.int32), 0
    for index in sorted(range(len(prompts)), key=lambda index: _order(prompts[index])):
        tokens = np.asarray(prompts[index])
        common, longest = common_length(opening, tokens[:-1]), max(longest, len(tokens))
        if members and 2 * common < longest:
            yield _prompt_group(opening, members, prompts)
            members, longest = [], len(tokens)
        opening = opening[:common] if members else tokens[:-1]
        members.append(index)
    if members:
        yield _prompt_group(opening, members, prompts)


def common_length(first: Any, second: Any) -> int:
    most = min(len(first), len(second))
    differences = np.flatnonzero(np.not_equal(first[:most], second[:most]))
    return int(differences[0]) if len(differences) else most


def _order(prompt: Sequence[int]) -> tuple[bytes, ...]:
    return prompt.blocks if isinstance(prompt, LongPrompt) else (np.array(prompt, np.int32).tobytes(),)


def _prompt_group(opening: np.ndarray, members: list[int], prompts: Sequence[Sequence[int]]) -> PromptGroup:
    return PromptGroup(opening, {index: tuple(prompts[index][len(opening) :]) for index in members})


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
