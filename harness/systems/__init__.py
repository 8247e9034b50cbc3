"""The one place where MODEL becomes a `System`. A new kind of system is one module and one line in `_SYSTEMS`."""

from pathlib import Path
from typing import Any

from harness.models.in_memory import is_network
from harness.settings import Settings
from harness.systems.system import IN_STORED_KEYS, System
from qa_corpus.support.errors import InputError
from qa_corpus.support.registry import load_part
from qa_corpus.support.user_code import is_reference

_SYSTEMS = {
    "hub": "hub:HubModel",
    "loaded": "hub:LoadedModel",
    "endpoint": "endpoint:ServedModel",
    "function": "function:Function",
    "predictions": "predictions:PredictionsFile",
    "baseline": "baseline:Baseline",
    "reader:novel": "novel_reader:NovelReaderSystem",
    "reader:agent": "agent:AgentSystem",
}


def find_system(
    model: Any, settings: Settings, retriever: Any = None, tokenizer: Any = None, *, resumes: bool = False
) -> System:
    """It loads no weights. A flag that would have no effect on the system is refused."""
    if is_network(model) != (tokenizer is not None):
        raise InputError("A loaded transformers model and its tokenizer go together: give model, tokenizer=tokenizer.")
    kind = system_class(model, settings)
    kind.refuse_unused_flags(settings.with_flags(**dict.fromkeys(IN_STORED_KEYS)) if resumes else settings)
    return kind(model, settings, retriever, tokenizer)


def system_class(model: Any, settings: Settings) -> type[System]:
    kind = _kind_of(model, settings.endpoint.endpoint is not None)
    if kind not in _SYSTEMS:
        readers = " or ".join(name for name in _SYSTEMS if name.startswith("reader:"))
        raise InputError(f"Unknown model {model!r}. Choose {readers}.")
    return load_part("system", kind, _SYSTEMS, __name__)


def _kind_of(model: Any, has_endpoint: bool) -> str:
    if is_network(model):
        return "loaded"
    if not isinstance(model, str | Path) or is_reference(model):
        return "function"
    prefix, colon, _ = str(model).partition(":")
    if colon and prefix in ("predictions", "baseline"):
        return prefix
    if colon and prefix == "reader":
        return str(model)
    return "endpoint" if has_endpoint else "hub"
