"""Which server gets which key, and keeping keys out of what is stored or shown."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from qa_corpus.support.errors import InputError

OPENAI_VARIABLE = "OPENAI_API_KEY"
KEY_ADVICE = (
    "Put this server's key in an environment variable, and name that variable with --api-key-env NAME. "
    f"{OPENAI_VARIABLE} is sent only to OpenAI, or to OPENAI_BASE_URL."
)
HIDDEN = "[key]"

# A shorter key is a placeholder such as "x" or "none", and hiding it would garble answers.
_SHORTEST_SECRET = 6
_SECRET_NAME = re.compile(
    r"secret|password|authorization|credential|(?<!cache.)key$|(?:^|(?:api|auth|access|hf|session).?)token$", re.I
)
_SECRET_VALUE = re.compile(r"sk-\S{8}|bearer \S", re.IGNORECASE)


def key_for(address: str, variable: str | None) -> str:
    """Empty for a server that is to get none."""
    if variable is None and not is_openai(address):
        return ""
    key = os.environ.get(variable or OPENAI_VARIABLE, "").strip()
    if variable is not None and not key:
        # It is not quoted, since the key itself may have been given by mistake.
        raise InputError("--api-key-env takes the name of an environment variable, and that one is not set. Set it.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable or OPENAI_VARIABLE} holds characters that no key has. Set it again.")
    return key


def is_openai(address: str) -> bool:
    parts, own = urlsplit(address), os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/")
    if parts.scheme == "https" and f".{parts.hostname}".endswith(".api.openai.com"):
        return True
    return bool(own) and f"{address}/".startswith(f"{own}/")


def redact_keys(text: str, *keys: str) -> str:
    for key in keys:
        text = text.replace(key, HIDDEN) if len(key) >= _SHORTEST_SECRET else text
    return text


def keys_in(value: Any, name: str = "") -> Iterator[str]:
    """The credentials among the fields of a request, at any depth."""
    if isinstance(value, Mapping):
        for own_name, each in value.items():
            yield from keys_in(each, str(own_name))
    elif isinstance(value, list | tuple):
        for each in value:
            yield from keys_in(each, name)
    elif isinstance(value, str) and (_SECRET_NAME.search(name) or _SECRET_VALUE.match(value)):
        yield value


def without_keys(value: Any, name: str = "") -> Any:
    if isinstance(value, Mapping):
        return {own_name: without_keys(each, str(own_name)) for own_name, each in value.items()}
    if isinstance(value, list | tuple):
        return [without_keys(each, name) for each in value]
    return HIDDEN if any(keys_in(value, name)) else value
