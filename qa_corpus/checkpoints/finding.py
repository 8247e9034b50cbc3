"""Pinning a model, from the hub or a folder, to its exact weights."""

import json
from contextlib import suppress
from pathlib import Path

from qa_corpus.checkpoints.loading import Adapter, Checkpoint, has_head
from qa_corpus.support.errors import InputError, first_line
from qa_corpus.support.storage import hash_file, hash_values

_MODEL_SUFFIXES = {".bin", ".jinja", ".json", ".model", ".py", ".safetensors", ".spm", ".tiktoken", ".txt"}
_CONFIG, _ADAPTER_CONFIG = "config.json", "adapter_config.json"
_WHOLE_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
# By an adapter's task type.
_HEADS = {"SEQ_CLS": "ForSequenceClassification", "QUESTION_ANS": "ForQuestionAnswering"}


def find_checkpoint(name: str | Path, revision: str | None = None, trust_remote_code: bool = False) -> Checkpoint:
    found = _pinned(name, revision, trust_remote_code)
    return _with_base(found) if _is_adapter(found) else found


def _pinned(name: str | Path, revision: str | None, trust_remote_code: bool) -> Checkpoint:
    folder = Path(name).expanduser()
    if not folder.is_dir():
        commit = _hub_commit(str(name), revision)
        return Checkpoint(str(name), commit, commit, trust_remote_code)
    if revision:
        raise InputError(f"{name} is a local folder, which has no revisions. Leave out --revision.")
    if not (folder / _CONFIG).is_file() and not (folder / _ADAPTER_CONFIG).is_file():
        raise InputError(f"{name} is not a model: it has no config.json. Give the folder that save_pretrained wrote.")
    return Checkpoint(str(folder), None, _hash_model_files(folder), trust_remote_code)


def _is_adapter(checkpoint: Checkpoint) -> bool:
    """A folder that holds a whole model as well is left to transformers, which applies the adapter to that."""
    is_whole = not checkpoint.commit and any(any(Path(checkpoint.name).glob(each)) for each in _WHOLE_WEIGHTS)
    return not is_whole and checkpoint.file(_ADAPTER_CONFIG) is not None


def _with_base(adapter: Checkpoint) -> Adapter:
    place = f"{adapter.name}/{_ADAPTER_CONFIG}"
    remedy = f"Give its hub id or its folder as base_model_name_or_path in {place}."
    try:
        config = json.loads(Path(adapter.file(_ADAPTER_CONFIG) or "").read_bytes())
        name, revision = config.get("base_model_name_or_path"), config.get("revision")
    except (OSError, ValueError, RecursionError, AttributeError) as error:
        raise InputError(f"{place} is damaged ({first_line(error)}). Save the adapter again.") from error
    if not name or not isinstance(name, str):
        raise InputError(f"The adapter {adapter.name} does not name its base model. {remedy}")
    if "num_virtual_tokens" in config or config.get("alora_invocation_tokens"):
        raise InputError(f"The adapter {adapter.name} acts on the prompt. Only one that changes weights can be used.")
    try:
        base = _pinned(name, None if Path(name).expanduser().is_dir() else revision, adapter.trust_remote_code)
    except InputError as error:
        raise InputError(f"The adapter {adapter.name} needs its base model, {name}. {remedy} {error}") from error
    if _is_adapter(base):
        raise InputError(f"The base model of {adapter.name}, {name}, is itself an adapter. {remedy}")
    if (head := _HEADS.get(str(config.get("task_type")))) and not has_head(base.config(), head):
        raise InputError(
            f"The adapter {adapter.name} adds a head that {name} lacks. Merge the two with peft's merge_and_unload, "
            "and give the folder in which you save the result."
        )
    both = hash_values([adapter.weights_hash, base.weights_hash])
    return Adapter(adapter.name, adapter.commit, both, adapter.trust_remote_code, base=base)


def _hub_commit(name: str, revision: str | None) -> str:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    try:
        try:
            return Path(hf_hub_download(name, _CONFIG, revision=revision)).parent.name
        except EntryNotFoundError as missing:
            with suppress(EntryNotFoundError):
                return Path(hf_hub_download(name, _ADAPTER_CONFIG, revision=revision)).parent.name
            raise missing
    except Exception as error:  # The client raises its own errors, its HTTP library's and ValueError.
        raise InputError(
            f"Unknown model {name!r}{f' at revision {revision!r}' if revision else ''}: it is no local folder, and the "
            f"hub did not give it ({first_line(error.__cause__ or error)}). "
            "Check the spelling and the network, and run `hf auth login` for a private or gated model."
        ) from error


def _hash_model_files(folder: Path) -> str:
    """The top level and the sentence-transformers modules. Other subfolders may hold checkpoints or runs."""
    folders = {folder}
    if (folder / "modules.json").is_file():
        try:
            folders |= {folder / module["path"] for module in json.loads((folder / "modules.json").read_bytes())}
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{folder / 'modules.json'} is damaged. Save the model again.") from error
    files = sorted(path for each in folders for path in each.glob("*") if path.suffix in _MODEL_SUFFIXES)
    return hash_values((path.relative_to(folder).as_posix(), hash_file(path)) for path in files if path.is_file())
