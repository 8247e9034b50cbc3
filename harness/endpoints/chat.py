"""The client for chat completions, and the fields of its requests, which change when a server refuses one."""

import logging
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from threading import Lock
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from harness.endpoints.responses import Messages, prompt_text, read_reply, text_of
from harness.endpoints.tokens import TruncationCheck
from harness.outputs import Reply
from harness.settings import EndpointSettings
from qa_corpus.support.api_keys import keys_in
from qa_corpus.support.connection import Connection, ServerError, base_address
from qa_corpus.support.errors import InputError

logger = logging.getLogger(__name__)

DEFAULT_MAX_NEW_TOKENS = 16384

_LIMITS = ("max_tokens", "max_completion_tokens")
# Each field that the harness cannot leave to the user, with its one harmless value.
_RESERVED = {
    "messages": (None, "Use --system for a system message, and --prompt for the question's wording."),
    "stream": (False, "Replies are read whole, so leave it out."),
    "n": (1, "Each question gets one reply, so leave it out."),
}
_UNSUPPORTED = re.compile(
    r"unsupported|not support|n't support|deprecated|unrecognized|unknown|not (permitted|allowed)"
)
_NAMES_LIMIT = re.compile(r"max_?(new_|completion_|output_?)?tokens|(in|for) the (completion|output)|output tokens")


class _Extra(NamedTuple):
    """Fields that improve a request, and that it can do without."""

    fields: set[str]
    named: re.Pattern[str]
    warning: str


_SCHEMA = _Extra(
    {"response_format"},
    re.compile(r"response_?format|schema|grammar|structured|guided"),
    "The server refused a request with a schema for the answers, so none is sent, and replies are read as text.",
)
_CACHE = _Extra(
    {"prompt_cache_options", "prompt_cache_key"},
    re.compile(r"prompt_cache|cache_control"),
    "The server refused a request with marks for its cache, so none are sent.",
)


class RequestFields:
    """Makes each request's body. Threads share it, so a refused field is put right once."""

    def __init__(self, model: str, settings: EndpointSettings) -> None:
        self._request = dict(settings.request or {})
        for name, (harmless, remedy) in _RESERVED.items():
            if self._request.get(name) not in (None, harmless):
                raise InputError(f'--request cannot set "{name}". {remedy}')
        fields = {"temperature": 0, **_limit(self._request, settings.max_new_tokens), **self._request, "model": model}
        if urlsplit(settings.endpoint or "").hostname in {"openrouter.ai", "eu.openrouter.ai"}:
            fields = _without_compression(fields)
        self._fields = {name: value for name, value in fields.items() if value is not None}
        self._unlimited_from = math.inf
        """The length of the shortest prompt that left no room for the limit."""
        self._refused: list[_Extra] = []
        self._lock = Lock()

    def for_prompt(self, messages: Messages, **extras: Any) -> dict[str, Any]:
        """`extras` are sent unless the server has refused them or --request names them."""
        with self._lock:
            unwanted = set(self._request).union(*(extra.fields for extra in self._refused))
            fields = self._fields | {name: value for name, value in extras.items() if name not in unwanted}
            if _CACHE in self._refused:
                messages = [{**each, "content": text_of(each["content"])} for each in messages]
            left_out = _LIMITS if len(prompt_text(messages)) >= self._unlimited_from else ()
            return {"messages": messages} | {name: value for name, value in fields.items() if name not in left_out}

    def adapt(self, error: ServerError, sent: Mapping[str, Any]) -> bool:
        """Whether the error may be about a field that the next try will not send."""
        return self._adapt_named(error, sent) or self._drop_extra(error, sent)

    def _drop_extra(self, error: ServerError, sent: Mapping[str, Any]) -> bool:
        """Each server words this in its own way, so after an unexplained refusal the extras go one by one."""
        ours, is_marked = (
            sent.keys() - self._request,
            any(isinstance(each["content"], list) for each in sent["messages"]),
        )
        extras = [each for each in (_SCHEMA, _CACHE) if each.fields & ours or (each is _CACHE and is_marked)]
        named = [each for each in extras if error.status != 429 and each.named.search(error.message.lower())]
        if not (named or (extras and error.fault == "field")):
            return False
        with self._lock:
            if (extra := (named or extras)[0]) not in self._refused:
                self._refused.append(extra)
                logger.warning(extra.warning)
        return True

    def _adapt_named(self, error: ServerError, sent: Mapping[str, Any]) -> bool:
        if error.status not in {400, 422}:
            return False
        said = error.message.lower()
        with self._lock:
            if "temperature" in said and "temperature" in sent and "temperature" not in self._request:
                if self._fields.pop("temperature", None) is not None:
                    logger.warning("The server refuses temperature 0, so it uses its own, and replies may vary.")
            elif "max_tokens" in said and "max_tokens" in sent and _wants_other_name(said):
                if "max_tokens" in self._fields:
                    self._fields["max_completion_tokens"] = self._fields.pop("max_tokens")
                    logger.warning("The server refuses max_tokens, so the limit is sent as max_completion_tokens.")
            elif _NAMES_LIMIT.search(said) and _is_about_size(said) and sent.keys() & _LIMITS:
                if self._unlimited_from == math.inf:
                    logger.warning("The server has no room for --max-new-tokens, so its own limit applies instead.")
                self._unlimited_from = min(self._unlimited_from, len(prompt_text(sent["messages"])))
            else:
                return False
        return True


def _is_about_size(said: str) -> bool:
    return bool(re.search(r"context|too (large|long|big|high)|exceed|maximum|at most|less than|range|[<>]", said))


def _wants_other_name(said: str) -> bool:
    return not _is_about_size(said) and bool("max_completion_tokens" in said or _UNSUPPORTED.search(said))


def _limit(request: Mapping[str, Any], max_new_tokens: int | None) -> dict[str, int | None]:
    """The older name comes first, because Ollama ignores the newer one without a word."""
    given = [f'"{name}" in --request' for name in _LIMITS if request.get(name) is not None]
    if len(named := given + ["--max-new-tokens"] * bool(max_new_tokens)) > 1:
        raise InputError(f"{' and '.join(named)} set the same limit. Keep one of them.")
    if given:
        return {}
    if "max_tokens" in request:
        return {"max_completion_tokens": max_new_tokens}
    return {"max_tokens": max_new_tokens or DEFAULT_MAX_NEW_TOKENS}


def _without_compression(fields: dict[str, Any]) -> dict[str, Any]:
    """OpenRouter may drop the middle of a long prompt. Its switch has an older name and a newer one."""
    plugins = fields.get("plugins", [])
    if "transforms" in fields or not isinstance(plugins, list) or "context-compression" in str(plugins):
        return fields
    return fields | {"transforms": [], "plugins": [*plugins, {"id": "context-compression", "enabled": False}]}


def connect(settings: EndpointSettings) -> Connection:
    base, secrets = base_address(settings.endpoint or ""), keys_in(settings.request)
    return Connection(base, settings.api_key_env, settings.timeout, retries=settings.retries, secrets=secrets)


class ChatClient:
    def __init__(self, model: str, settings: EndpointSettings) -> None:
        self._fields, self._truncation = RequestFields(model, settings), TruncationCheck()
        self.connection = connect(settings)
        self._url, self._settings = f"{self.connection.base}/chat/completions", settings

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
        reply = self.connection.retried(self._url, lambda: self._attempt(messages, extras))
        return Reply.from_stored(
            {
                name: self.connection.redacted(value) if isinstance(value, str) else value
                for name, value in vars(reply).items()
            }
        )

    def _attempt(self, messages: Messages, extras: Mapping[str, Any]) -> Reply:
        while True:
            body = self._fields.for_prompt(messages, **extras)
            try:
                return read_reply(self.connection.post(self._url, body))
            except ServerError as error:
                if reason := error.finish_reason:
                    return Reply(text="", finish_reason=reason, refused=reason == "content_filter")
                if not self._fields.adapt(error, body):
                    raise
