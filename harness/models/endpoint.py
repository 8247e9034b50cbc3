"""Requests to a server through the `openai` client, with retries that every thread shares, and chat completions."""

import json
import logging
import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from threading import Event
from typing import Any, TypeVar

from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from harness.models.chat_requests import RequestFields, prompt_text
from harness.models.chat_responses import ServerError, read_reply
from harness.models.server_truncation import TruncationCheck
from harness.outputs import Reply
from harness.settings import EndpointSettings
from qa_corpus.support.api_keys import KEY_ADVICE, key_for, keys_in, openai_client, redact_keys
from qa_corpus.support.errors import InputError

logger = logging.getLogger(__name__)

_TRIES = 6
_FIRST_WAIT_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 600
_QUOTA_SECONDS = 60

T = TypeVar("T")
Messages = Sequence[Mapping[str, Any]]


def base_address(endpoint: str) -> str:
    # The address is stored with the run, so it may hold no password or key.
    if not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", endpoint):
        raise InputError(
            f"--endpoint takes a base address such as http://localhost:8000/v1, with no password or query. {KEY_ADVICE}"
        )
    return endpoint.rstrip("/").removesuffix("/chat/completions").removesuffix("/completions")


class Connection:
    def __init__(self, settings: EndpointSettings) -> None:
        self.base = base_address(settings.endpoint or "")
        self._timeout, key = settings.timeout, key_for(self.base, settings.api_key_env)
        self._keys = [key, *keys_in(settings.request)]
        # Its own retries know nothing of other threads, nor of errors that come with status 200.
        self._openai = openai_client(self.base, key, settings.timeout, retries=0)
        self._not_before = 0.0
        self.stopping = Event()

    def retried(self, url: str, attempt: Callable[[], T]) -> T:
        """Repeats `attempt` while it raises a ServerError that may pass."""
        failures = 0
        while True:
            backoff = _FIRST_WAIT_SECONDS * 2 ** (failures - 1) if failures else 0
            if self.stopping.wait(max(backoff, self._not_before - time.monotonic())):
                raise InterruptedError
            try:
                return attempt()
            except ServerError as error:
                failures += 1
                self._stop_unless_passing(url, error, failures)

    def post(self, url: str, fields: Mapping[str, Any]) -> Any:
        """The reply's JSON, or its text if it is no JSON."""
        import openai

        try:
            return _parsed(self._openai.post(url, body=fields, cast_to=bytes))
        except openai.APITimeoutError:
            raise ServerError(f"no reply within --timeout {self._timeout:g} s") from None
        except openai.APIConnectionError as error:
            raise ServerError(f"no whole reply, {type(error.__cause__).__name__}") from None
        except openai.APIStatusError as error:
            answer = error.response
        raise ServerError(_parsed(answer.content), answer.status_code, answer.headers.get("Retry-After", "0"))

    def _stop_unless_passing(self, url: str, error: ServerError, failures: int) -> None:
        said = " ".join(self.hidden(error.message).split())[:300]
        cause = f"status {error.status} {said!r}" if error.status else said
        # The errors are not chained, since the server's own words may hold the key.
        if remedy := error.remedy:
            raise InputError(f"{url} gave {cause}. {remedy}") from None
        if failures == _TRIES:
            remedy = "Check the server, and repeat the command with --resume."
            raise InputError(f"{url} failed {_TRIES} times: {cause}. {remedy}") from None
        logger.info("The endpoint failed (%s), at try %d of %d.", cause, failures, _TRIES)
        # Most quotas are by the minute, so the last try waits for one to pass.
        is_last_chance = error.status == 429 and failures == _TRIES - 1 and error.retry_after == "0"
        self._hold_back(url, str(_QUOTA_SECONDS) if is_last_chance else error.retry_after)

    def _hold_back(self, url: str, retry_after: str) -> None:
        """Every thread waits, since the limit is on the key and not on one request."""
        try:
            seconds = Retry().parse_retry_after(retry_after)
        except InvalidHeader:
            return
        if seconds > _LONGEST_WAIT_SECONDS:
            remedy = "After it, repeat the command with --resume."
            raise InputError(f"{url} asks for a wait of {seconds:,.0f} s. {remedy}") from None
        self._not_before = max(self._not_before, time.monotonic() + seconds)

    def hidden(self, text: str) -> str:
        return redact_keys(text, *self._keys)


def _parsed(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return content.decode(errors="replace")


class Client(Connection):
    """For chat completions."""

    def __init__(self, model: str, settings: EndpointSettings) -> None:
        self._fields, self._truncation = RequestFields(model, settings), TruncationCheck()
        super().__init__(settings)
        self._url, self._settings = f"{self.base}/chat/completions", settings

    def ask(self, messages: Messages, **extras: Any) -> Reply:
        """`extras` are fields that the request can do without, should the server refuse them."""
        reply = self._complete(messages, extras)
        read = reply.prompt_tokens
        if reply.refused or not (read or reply.text):
            return reply
        if not self._truncation.was_cut(messages, read, lambda longer: self._count(longer, extras)):
            return reply
        if not self._settings.allow_truncation:
            words = len(prompt_text(messages).split())
            earlier = " Earlier prompts were cut too, so add --overwrite." if self._truncation.missed_some else ""
            raise InputError(
                f"{self._url} dropped part of a prompt: it read {read:,} tokens of {words:,} words. "
                "Give the server a larger context (for Ollama, set OLLAMA_CONTEXT_LENGTH, or num_ctx in a Modelfile), "
                f"shorten the input with a --max-length below {read}, or accept the loss with --allow-truncation."
                + earlier
            )
        return replace(reply, server_truncated=True)

    def _count(self, messages: Messages, extras: Mapping[str, Any]) -> int:
        return self._complete(messages, extras).prompt_tokens

    def _complete(self, messages: Messages, extras: Mapping[str, Any]) -> Reply:
        reply = self.retried(self._url, lambda: self._attempt(messages, extras))
        return Reply.from_stored(
            {name: self.hidden(value) if isinstance(value, str) else value for name, value in vars(reply).items()}
        )

    def _attempt(self, messages: Messages, extras: Mapping[str, Any]) -> Reply:
        while True:
            body = self._fields.for_prompt(messages, **extras)
            try:
                return read_reply(self.post(self._url, body))
            except ServerError as error:
                if outcome := error.reply:
                    return outcome
                if not self._fields.adapt(error, body):
                    raise
