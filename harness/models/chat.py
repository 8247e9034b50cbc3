"""A model's chat template, and the thought that a reasoning model writes before its reply."""

import re
from datetime import datetime
from typing import Any

from harness.models.requests import CUE, Turns
from qa_corpus.support.errors import InputError, first_line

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


class ChatTemplate:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer, self._source = tokenizer, _FIXED_CLOCK + tokenizer.get_chat_template()
        # A template for text and images may print nothing of a message unless it is a list of parts.
        self._in_parts = False
        if _USER["content"] not in self._attempt([_USER]):
            self._in_parts = True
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
        if self._in_parts:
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
