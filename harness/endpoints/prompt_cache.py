"""Most servers cache a repeated prefix by themselves. Some must be told where it ends, and one cannot."""

import logging
import re
from collections.abc import Sequence
from threading import Lock
from typing import Any
from urllib.parse import urlsplit

from harness.endpoints.tokens import context_tokens
from harness.outputs import Reply
from harness.settings import EndpointSettings
from qa_corpus.support.storage import hash_value

logger = logging.getLogger(__name__)

_CACHE_CONTROL = {"cache_control": {"type": "ephemeral"}}
_BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}
# OpenRouter's names for the models that take `cache_control`.
_CONTROLLED_MODELS = re.compile(r"~?(anthropic/|google/gemini)")
_GPT_VERSION = re.compile(r"\bgpt-(\d)(?:\.(\d+))?", re.IGNORECASE)
_BREAKPOINTS_SINCE = (5, 6)
_FEWEST_CACHED_TOKENS = 1024
_MISSES_TO_WARN = 2


def cache_mark(model: str, endpoint: str) -> dict[str, Any] | None:
    """The fields that end a cached prefix, where the server needs them."""
    host = _host(endpoint)
    if _CONTROLLED_MODELS.match(model):
        # Google's own server has the same names for Gemini, and caches by itself.
        return None if host.endswith(".googleapis.com") else _CACHE_CONTROL
    if version := _GPT_VERSION.search(model):
        return _BREAKPOINT if (int(version[1]), int(version[2] or 0)) >= _BREAKPOINTS_SINCE else None
    # An alias or a deployment's name does not tell the version. An older model refuses the mark, which is then dropped.
    return _BREAKPOINT if host.endswith(("api.openai.com", ".openai.azure.com")) else None


def lacks_cache(endpoint: str) -> bool:
    return _host(endpoint) == "api.anthropic.com"


class PromptCache:
    """Marks the contexts that requests share, and warns once if the server does not take them from its cache."""

    def __init__(self, model: str, settings: EndpointSettings) -> None:
        self._mark = cache_mark(model, settings.endpoint or "")
        self.is_marked = self._mark is not None
        # Providers cache no short text, which is worth a warning only to a user who counts on the cached price.
        self._fewest_tokens = _FEWEST_CACHED_TOKENS if settings.cached_input_price is None else 1
        self._has_warned = lacks_cache(settings.endpoint or "")  # That is said before the run.
        self._sent: set[int] = set()
        self._misses = 0
        self._lock = Lock()

    def prepared(self, turns: Sequence[dict[str, str]], shared: str) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        """The messages and the request's extra fields. A write to a cache costs more, so only `shared` is marked."""
        # Without this, OpenAI charges for writing each whole prompt, which no other request repeats.
        extras: dict[str, Any] = {"prompt_cache_options": {"mode": "explicit"}} if self._mark is _BREAKPOINT else {}
        if not (self._mark and shared and shared in turns[-1]["content"]):
            return list(turns), extras
        before, _, after = turns[-1]["content"].partition(shared)
        parts = [{"type": "text", "text": before + shared} | self._mark]
        if after.strip():
            parts.append({"type": "text", "text": after})
        if self._mark is _BREAKPOINT:
            extras["prompt_cache_key"] = hash_value(shared)[:32]
        return [*turns[:-1], turns[-1] | {"content": parts}], extras

    def should_hold(self, context: str) -> bool:
        return hash(context) in self._sent

    def check(self, context: str, reply: Reply, was_expected: bool) -> None:
        """`was_expected` is what `should_hold` said before the request was sent."""
        if not reply.prompt_tokens or context_tokens(context) < self._fewest_tokens:
            return
        cached = reply.cached_tokens
        with self._lock:
            self._sent.add(hash(context))
            if not was_expected or self._has_warned:
                return
            self._misses = self._misses + 1 if 2 * cached < min(context_tokens(context), reply.prompt_tokens) else 0
            if self._misses == _MISSES_TO_WARN:
                self._has_warned = True
                logger.warning(
                    "The server reports %s cached tokens for a text of about %s that it has just read. If you pay by "
                    "the token, each request costs the full price, not a dry run's price with the cache. To spend "
                    "less, stop the run and use --questions-per-request.",
                    f"{cached:,}",
                    f"{context_tokens(context):,}",
                )


def _host(endpoint: str) -> str:
    return urlsplit(endpoint).hostname or ""
