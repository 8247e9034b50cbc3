"""The one connection to a model's server: its address and key, its errors, and retries that every thread shares.

It is here, below the harness, because a build's `--rewriter-endpoint` uses it too.
"""

import json
import logging
import math
import re
import time
from collections.abc import Callable, Iterable, Mapping
from threading import Event
from typing import Any, TypeVar
from urllib.parse import urlsplit

from qa_corpus.support.api_keys import KEY_ADVICE, is_openai, key_for, redact_keys
from qa_corpus.support.errors import InputError
from qa_corpus.support.formatting import counted

logger = logging.getLogger(__name__)

T = TypeVar("T")

DEFAULT_RETRIES = 5
_FIRST_WAIT_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 600
_QUOTA_SECONDS = 60
# The client adds others from the environment, such as the user's organisation at OpenAI.
_PLAIN_HEADERS = {"accept", "accept-encoding", "connection", "content-length", "content-type", "host", "user-agent"}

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
_PASSING_STATUSES = {408, 409, 425, 429}
_FAULTS = {400: "field", 401: "key", 402: "credit", 403: "access", 413: "size", 422: "field"}
_REMEDIES = {
    "field": "Change --request, or lower --max-length if the input is too long.",
    "key": KEY_ADVICE,
    "credit": "The account has run out of credit. Add some, and repeat the command with --resume.",
    "access": f"Use a key that may use this model. {KEY_ADVICE}",
    "size": "The request is larger than the server or your rate limit allows. Shorten it with --max-length.",
    "length": "The prompt is longer than the model's context. Lower --max-length, or give the server more context.",
    "address": "Check MODEL, and that --endpoint is the server's base address, which usually ends in /v1.",
}


class RequestFailed(InputError):
    """One request got no reply, for a cause that need not hold for the next."""


class ServerError(Exception):
    """A request that got no completion. Its status is 0 when the server gave none."""

    def __init__(self, body: Any, status: int = 0, retry_after: str = "0") -> None:
        super().__init__(status)
        self.message, self.status, self.retry_after = _error_message(body), status, retry_after
        if retry_after == "0" and (delay := _RETRY_DELAY.search(str(body))):  # Gemini sends no header.
            self.retry_after = str(math.ceil(float(delay[1])))

    @property
    def finish_reason(self) -> str | None:
        """Where the error is only this prompt's outcome, the word with which other servers report that in a reply."""
        if self.status in {0, 400, 403, 422, 451} and _FILTERED.search(self.message):
            return "content_filter"
        return "length" if self.status in {0, 400} and _CUT_OFF.search(self.message) else None

    @property
    def fault(self) -> str | None:
        """What the user must mend, as a key of the remedies. None when another try may cure it."""
        if _NO_CREDIT.search(self.message):
            return "credit"
        if self.status == 429 and "request too large" in self.message.lower():
            return "size"
        if self.status in _PASSING_STATUSES:
            return None
        if _TOO_LONG.search(self.message):
            return "length"
        if self.status == 400 and "api key" in self.message.lower():  # As Gemini answers a bad key.
            return "key"
        if not self.status or (self.status >= 500 and self.status != 501):
            return None
        return _FAULTS.get(self.status, "address")


def raise_reported(error: Any) -> None:
    """For the `error` field of a reply that came with status 200."""
    if error:
        code = str(error.get("code")) if isinstance(error, dict) else ""
        raise ServerError(error, int(code) if re.fullmatch(r"[45]\d\d", code) else 0)


def _error_message(body: Any) -> str:
    """The server's words and codes, less any prompt that it quotes, whose words would mislead us."""
    if isinstance(body, list):
        return " ".join(map(_error_message, body))
    if not isinstance(body, dict):
        return "" if body is None else str(body)
    names = ["error", "message", "detail", "msg", "loc", "type", "code", "param", "metadata", "error_type", "raw"]
    flagged = ["(flagged)"] if "flagged_input" in body or "reasons" in body else []
    return " ".join([_error_message(body[name]) for name in names if body.get(name)] + flagged)


def base_address(address: str, flag: str = "--endpoint") -> str:
    """The address is stored with a run, so it may hold no password or key."""
    address = address.strip()
    try:
        is_usable = re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", address) and urlsplit(address).port != 0
    except ValueError:
        is_usable = False
    if not is_usable:
        raise InputError(
            f"{flag} takes a base address such as http://localhost:8000/v1, with no password or query. {KEY_ADVICE}"
        )
    return address.rstrip("/").removesuffix("/chat/completions").removesuffix("/completions")


class Connection:
    def __init__(
        self,
        base: str,
        api_key_env: str | None,
        timeout: float,
        *,
        retries: int | None = None,
        secrets: Iterable[str] = (),
        remedies: Mapping[str, str] | None = None,
    ) -> None:
        """`secrets` are hidden in messages, as the key is. `remedies` are for a command that has other flags."""
        self.base, self._timeout, key = base, timeout, key_for(base, api_key_env)
        self._secrets, self._remedies = [key, *secrets], _REMEDIES | dict(remedies or {})
        self._openai = _openai_client(base, key, timeout)
        self._tries, self._not_before = 1 + (DEFAULT_RETRIES if retries is None else retries), 0.0
        self.stopping = Event()
        """Once it is set, no thread sends or waits any more."""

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

    def retried(self, url: str, attempt: Callable[[], T]) -> T:
        """Repeats `attempt` while it raises a ServerError that may pass."""
        failures = 0
        while True:
            backoff = min(_QUOTA_SECONDS, _FIRST_WAIT_SECONDS * 2 ** (failures - 1)) if failures else 0
            if self.stopping.wait(max(backoff, self._not_before - time.monotonic())):
                raise InterruptedError
            try:
                return attempt()
            except ServerError as error:
                failures += 1
                self._stop_unless_passing(url, error, failures)

    def redacted(self, text: str) -> str:
        return redact_keys(text, *self._secrets)

    def described(self, error: ServerError) -> str:
        said = " ".join(self.redacted(error.message).split())[:300]
        return f"status {error.status} {said!r}" if error.status else said

    def _stop_unless_passing(self, url: str, error: ServerError, failures: int) -> None:
        cause = self.described(error)
        # The errors are not chained, since the server's own words may hold the key.
        if fault := error.fault:
            kind = RequestFailed if fault in ("field", "size", "length") else InputError
            raise kind(f"{url} gave {cause}. {self._remedies[fault]}") from None
        if failures == self._tries:
            remedy = "Check the server, and repeat the command with --resume."
            raise RequestFailed(f"{url} failed {counted(failures, 'time')}: {cause}. {remedy}") from None
        logger.info("The endpoint failed (%s), at try %d of %d.", cause, failures, self._tries)
        # Most quotas are by the minute, so the last try waits for one to pass.
        is_last_chance = error.status == 429 and failures == self._tries - 1 and error.retry_after == "0"
        self._hold_back(url, str(_QUOTA_SECONDS) if is_last_chance else error.retry_after)

    def _hold_back(self, url: str, retry_after: str) -> None:
        """Every thread waits, since the limit is on the key and not on one request."""
        from urllib3.exceptions import InvalidHeader
        from urllib3.util import Retry

        try:
            seconds = Retry().parse_retry_after(retry_after)
        except InvalidHeader:
            return
        if seconds > _LONGEST_WAIT_SECONDS:
            remedy = "After it, repeat the command with --resume."
            raise InputError(f"{url} asks for a wait of {seconds:,.0f} s. {remedy}") from None
        self._not_before = max(self._not_before, time.monotonic() + seconds)


def _openai_client(base: str, key: str, timeout: float) -> Any:
    """It sends `key`, and no other credential from the environment, to `base` alone."""
    import openai

    def set_headers(request: Any) -> None:
        for name in set() if is_openai(base) else set(request.headers) - _PLAIN_HEADERS:
            del request.headers[name]
        request.headers.pop("authorization", None)
        request.headers.update({"Authorization": f"Bearer {key}"} if key else {})

    # A redirect would send the questions to an address that the user did not name.
    transport = openai.DefaultHttpxClient(follow_redirects=False, event_hooks={"request": [set_headers]})
    # Its own retries know nothing of other threads, nor of errors that come with status 200.
    return openai.OpenAI(base_url=base, api_key="unused", timeout=timeout, max_retries=0, http_client=transport)


def _parsed(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return content.decode(errors="replace")
