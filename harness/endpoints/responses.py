"""What a chat server sent back, in each provider's dialect: a reply, a refusal or an error."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from harness.outputs import Reply
from qa_corpus.support.connection import ServerError, raise_reported

_FAILED_FINISH = {"error", "abort", "insufficient_system_resource"}
_FILTERED_FINISH = re.compile(r"content_filter|refusal|safety|recitation|prohibited|blocklist|spii", re.IGNORECASE)

Messages = Sequence[Mapping[str, Any]]


def prompt_text(messages: Messages) -> str:
    return "\n".join(text_of(message["content"]) for message in messages)


def text_of(content: Any) -> str:
    """A message's content is a string, null, or a list of parts."""
    if isinstance(content, list):
        return "".join(map(text_of, content))
    if isinstance(content, dict):
        return text_of(content.get("text")) if content.get("type", "text") in {"text", "output_text"} else ""
    return "" + (content or "")


def read_reply(body: Any) -> Reply:
    """Raises ServerError for an error that came with status 200, and for what is no chat completion."""
    try:
        raise_reported(body.get("error"))
        choice = body["choices"][0]
        raise_reported(choice.get("error"))
        fields = _message(choice) | token_counts(body.get("usage") or {})
        return Reply.from_stored(fields | {"model": str(body.get("model") or "")})
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise ServerError("its reply is not a chat completion") from None


def _message(choice: dict[str, Any]) -> dict[str, Any]:
    finish, message = str(choice.get("finish_reason") or ""), choice.get("message") or {}
    if finish in _FAILED_FINISH:
        raise ServerError(f"its reply ended with {finish!r}")
    content = message.get("content")
    parts = [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []
    thoughts = [
        message.get("reasoning_content") or message.get("reasoning"),
        *(
            part.get(part["type"]) or part.get("text")
            for part in parts
            if part.get("type") in ("thinking", "reasoning")
        ),
    ]
    refusal = "".join(text_of(part.get("refusal")) for part in [message, *parts])
    # Gemini sends no message when it blocks one, and also when thought has used up the limit.
    blocked = bool(_FILTERED_FINISH.search(finish)) or not (message or finish == "length")
    return {
        "text": (text_of(content) or refusal).strip(),
        "reasoning": text_of(thoughts).strip(),
        "finish_reason": finish,
        "tool_calls": tuple(each for each in message.get("tool_calls") or () if isinstance(each, dict)),
        "refused": blocked or bool(refusal),
    }


def token_counts(usage: dict[str, Any]) -> dict[str, int]:
    """As OpenAI counts them: the prompt includes what was cached, and the completion includes thought."""
    details = (usage.get("prompt_tokens_details") or {}) | (usage.get("completion_tokens_details") or {}) | usage

    def count(*names: str) -> int:
        return max(0, *(int(details.get(name) or 0) for name in names))

    cached = count("cached_tokens", "cache_read_input_tokens", "prompt_cache_hit_tokens")
    prompt, completion = count("prompt_tokens"), count("completion_tokens")
    if prompt < (in_cache := cached + count("cache_creation_input_tokens")):
        prompt += in_cache
    # Gemini and xAI count thought in the total alone.
    unlisted = max(0, count("total_tokens") - prompt - completion) if prompt else 0
    return {
        "prompt_tokens": prompt,
        "completion_tokens": completion + unlisted,
        "cached_tokens": cached,
        "cache_write_tokens": count("cache_write_tokens", "cache_creation_input_tokens"),
        "reasoning_tokens": count("reasoning_tokens") or unlisted,
    }
