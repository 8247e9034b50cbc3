"""What a chat server sent back, in each provider's dialect: a reply, a refusal or an error."""

import math
import re
from typing import Any

from harness.outputs import Reply
from qa_corpus.support.api_keys import KEY_ADVICE

_PASSING = {408, 409, 425, 429}
_FAILED_FINISH = {"error", "abort", "insufficient_system_resource"}
_FILTERED_FINISH = re.compile(r"content_filter|refusal|safety|recitation|prohibited|blocklist|spii", re.IGNORECASE)
_FILTERED = re.compile(
    r"content[_ ](filter|policy|management)|moderation|flagged|prohibited_content|data_?inspection_?failed"
    r"|inappropriate content|content exists risk|violates usage guidelines|invalid_prompt|safety reasons",
    re.IGNORECASE,
)
_CUT_OFF = re.compile(r"output limit was reached|could not finish the message", re.IGNORECASE)
_RETRY_DELAY = re.compile(r"(?:retry_?delay\W{1,8}|(?:retry|try again) in )(\d{1,9}(?:\.\d+)?) ?s", re.IGNORECASE)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance", re.IGNORECASE)
_TOO_LONG = re.compile(
    r"context[_ ](length|size|window|limit)|(prompt|input) is too long|input token count|maximum (prompt|model) length",
    re.IGNORECASE,
)
_CREDIT_REMEDY = "The account has run out of credit. Add some, and repeat the command with --resume."
_SIZE_REMEDY = "The request is larger than the server or your rate limit allows. Shorten it with --max-length."
_LENGTH_REMEDY = "The prompt is longer than the model's context. Lower --max-length, or give the server more context."
_FIELD_REMEDY = "Change --request, or lower --max-length if the input is too long."
_REMEDIES = {
    400: _FIELD_REMEDY,
    401: KEY_ADVICE,
    402: _CREDIT_REMEDY,
    403: f"Use a key that may use this model. {KEY_ADVICE}",
    413: _SIZE_REMEDY,
    422: _FIELD_REMEDY,
}
_OTHER_REMEDY = "Check MODEL, and that --endpoint is the server's base address, which usually ends in /v1."


class ServerError(Exception):
    """A request that got no completion. Its status is 0 when the server gave none."""

    def __init__(self, body: Any, status: int = 0, retry_after: str = "0") -> None:
        super().__init__(status)
        self.message, self.status, self.retry_after = _error_message(body), status, retry_after
        if retry_after == "0" and (delay := _RETRY_DELAY.search(str(body))):  # Gemini sends no header.
            self.retry_after = str(math.ceil(float(delay[1])))

    @property
    def reply(self) -> Reply | None:
        """Where the error is only this question's outcome, which other servers report in a reply."""
        if self.status in {0, 400, 403, 422, 451} and _FILTERED.search(self.message):
            return Reply(text="", finish_reason="content_filter", refused=True)
        if self.status in {0, 400} and _CUT_OFF.search(self.message):
            return Reply(text="", finish_reason="length")
        return None

    @property
    def may_be_about_a_field(self) -> bool:
        return self.remedy == _FIELD_REMEDY

    @property
    def remedy(self) -> str | None:
        """None when another try may cure it."""
        if _NO_CREDIT.search(self.message):
            return _CREDIT_REMEDY
        if self.status == 429 and "request too large" in self.message.lower():
            return _SIZE_REMEDY
        if self.status in _PASSING:
            return None
        if _TOO_LONG.search(self.message):
            return _LENGTH_REMEDY
        if self.status == 400 and "api key" in self.message.lower():  # As Gemini answers a bad key.
            return KEY_ADVICE
        if not self.status or (self.status >= 500 and self.status != 501):
            return None
        return _REMEDIES.get(self.status, _OTHER_REMEDY)


def _error_message(body: Any) -> str:
    """The server's words and codes, less any prompt that it quotes, whose words would mislead us."""
    if isinstance(body, list):
        return " ".join(map(_error_message, body))
    if not isinstance(body, dict):
        return "" if body is None else str(body)
    names = ["error", "message", "detail", "msg", "loc", "type", "code", "param", "metadata", "error_type", "raw"]
    flagged = ["(flagged)"] if "flagged_input" in body or "reasons" in body else []
    return " ".join([_error_message(body[name]) for name in names if body.get(name)] + flagged)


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


def raise_reported(error: Any) -> None:
    if error:
        code = str(error.get("code")) if isinstance(error, dict) else ""
        raise ServerError(error, int(code) if re.fullmatch(r"[45]\d\d", code) else 0)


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
