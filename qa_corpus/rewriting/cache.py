"""A model's replies on disk, as it gave them, so that a repeated or interrupted build need ask nothing twice."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Protocol

from qa_corpus.support.errors import InputError
from qa_corpus.support.hashing import hash_value
from qa_corpus.support.storage import cache_folder, read_stored, write_json

_KIND = "sparknotes-qa rewrite"
# Raise it when a writer's way of decoding changes.
_VERSION = 1


class Writer(Protocol):
    weights_hash: str | None
    identity: object
    """All that a reply depends on besides its prompt."""

    def write(self, prompts: list[str]) -> Iterator[str]: ...


def cached_replies(
    writer: Writer, prompts: Sequence[str], *, resume: bool = False, overwrite: bool = False
) -> list[str]:
    """A server's model can change unseen, so its earlier replies are kept or replaced only as the user says."""
    try:
        folder = cache_folder("rewrites")
    except OSError as error:
        raise InputError(f"Cannot make the cache of rewrites: {error}. Set SPARKNOTES_QA_CACHE to a folder.") from error
    paths = {prompt: folder / f"v{_VERSION}-{hash_value([writer.identity, prompt])}.json" for prompt in prompts}
    stored = {prompt: (read_stored(path, _KIND, _VERSION) or {}).get("reply") for prompt, path in paths.items()}
    replies = {prompt: reply for prompt, reply in stored.items() if isinstance(reply, str)}
    if replies and writer.weights_hash is None and not resume:
        if not overwrite:
            when = datetime.fromtimestamp(max(paths[prompt].stat().st_mtime for prompt in replies))
            raise InputError(
                f"{folder} holds this server's rewrites of these questions, from {when:%Y-%m-%d %H:%M}. Nobody can "
                "tell whether its model has changed since. Add --resume to keep them and ask only what is missing, or "
                "--overwrite to ask everything again."
            )
        replies = {}
    if missing := [prompt for prompt in paths if prompt not in replies]:
        for prompt, reply in zip(missing, writer.write(missing), strict=True):
            write_json(paths[prompt], {"format": _KIND, "format_version": _VERSION, "prompt": prompt, "reply": reply})
            replies[prompt] = reply
    return [replies[prompt] for prompt in prompts]
