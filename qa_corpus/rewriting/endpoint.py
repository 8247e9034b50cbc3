"""Replies from a server with OpenAI's chat interface."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import urlsplit

from qa_corpus.support.api_keys import KEY_ADVICE, hidden_in, key_for, openai_client
from qa_corpus.support.errors import InputError, first_line

_RETRIES = 5
_TIMEOUT_SECONDS = 120
_REQUESTS_AT_ONCE = 4


class EndpointWriter:
    weights_hash: str | None = None

    def __init__(self, model: str, address: str, key_variable: str | None) -> None:
        self._model, self._base = model, _base_of(address)
        self.identity: object = {"endpoint": self._base, "model": model}
        self._key = key_for(self._base, key_variable)
        self._sampling: dict[str, Any] = {"temperature": 0}
        self._client = openai_client(self._base, self._key, _TIMEOUT_SECONDS, _RETRIES)

    def write(self, prompts: list[str]) -> Iterator[str]:
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            yield from pool.map(self._reply, prompts)

    def _reply(self, prompt: str) -> str:
        import openai

        sampling = self._sampling
        try:
            request = {"model": self._model, "messages": [{"role": "user", "content": prompt}], **sampling}
            return _text_of(
                json.loads(self._client.post("/chat/completions", body=request, cast_to=bytes))["choices"][0]
            )
        except openai.APIError as error:
            if isinstance(error, openai.BadRequestError) and sampling and "temperature" in str(error):
                self._sampling = {}  # Reasoning models refuse any but their own.
                return self._reply(prompt)
            if error.code == "content_filter":
                return ""
            raise self._failure(first_line(error).rstrip(".")) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._failure("its reply is not a chat completion") from None

    def _failure(self, cause: str) -> InputError:
        return InputError(
            f"The rewriter at {self._base} failed: {hidden_in(cause, self._key)}. Check the address (it usually ends "
            f"in /v1) and the model's name, then build again with --resume, which keeps the replies so far. "
            f"{KEY_ADVICE}"
        )


def _base_of(address: str) -> str:
    try:
        parts = urlsplit(address.strip())
        is_usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable or parts.username or parts.query:
        example = "http://localhost:8000/v1"
        raise InputError(f"--rewriter-endpoint takes a plain address, as {example}. {KEY_ADVICE}")
    return parts.geturl().rstrip("/").removesuffix("/chat/completions")


def _text_of(choice: dict[str, Any]) -> str:
    """Empty, and so rejected by the checks, if the reply was refused or cut off."""
    content = choice["message"].get("content")
    is_whole = choice.get("finish_reason") not in ("length", "content_filter")
    return content if is_whole and isinstance(content, str) else ""
