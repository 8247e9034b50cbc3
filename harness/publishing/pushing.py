"""Publishing a build, a trained model or a run on the Hugging Face hub.

The files are first gathered into a bundle, without the network. They then go in one commit, so that a failure leaves
the repository as it was. The token is the hub client's own, and never passes through this package.
"""

import json
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import CommitOperationAdd, CommitOperationDelete
from huggingface_hub.errors import RepositoryNotFoundError

from harness.publishing.fingerprints import FINGERPRINTS_NAME, checked_manifest, fingerprints_of
from harness.publishing.hub_client import client
from harness.publishing.leaderboard import submitting
from harness.runs.folder import RESULTS_NAME, read_run
from harness.runs.training_record import RECORD_NAME, read_record
from qa_corpus.building.card import make_text_free_card
from qa_corpus.building.manifest import MANIFEST_NAME, listed_files, restricted_parts
from qa_corpus.support.errors import InputError

logger = logging.getLogger(__name__)

_CARD = "README.md"
_IN_A_NEW_REPOSITORY = {".gitattributes", _CARD}
_BUILD_FILES = r"\w+/\w+-[0-9a-f]{16}\.parquet|tasks/sparknotes_qa_\w+\.yaml|eval\.yaml|links\.json"
_MODEL_SUFFIXES = {".jinja", ".json", ".model", ".py", ".safetensors", ".spm", ".tiktoken"}
_MODEL_NAMES = {_CARD, "loss.png", "merges.txt", "vocab.txt", "bpe.codes"}
# A tokenizer's leftover file would be read in place of the new one's.
_MODEL_FILES = r"[^/]+\.(jinja|json|model|safetensors|spm|tiktoken)|(merges|vocab)\.txt|bpe\.codes"


@dataclass(frozen=True)
class Bundle:
    kind: str
    repo_type: str
    files: dict[str, Path | bytes]
    marker: str | None = None
    """The file by which a repository shows that it holds this kind. Without one, the files join a repository."""
    superseded: str = ""
    """A pattern for the files that an earlier push may have left."""
    restricted: Sequence[str] = ()

    def size_of(self, name: str) -> int:
        content = self.files[name]
        return len(content) if isinstance(content, bytes) else content.stat().st_size


def make_bundle(folder: Path, repo_id: str, *, text_free: bool = False, dataset_id: str | None = None) -> Bundle:
    is_build, is_model, is_run = ((folder / name).is_file() for name in [MANIFEST_NAME, RECORD_NAME, RESULTS_NAME])
    if not (is_build or is_model or is_run):
        raise InputError(f"{folder} is not a folder that build, train or evaluate has finished. Give one that is.")
    if text_free and not is_build:
        raise InputError(f"--text-free is for a build, and {folder} is not one. Leave it out.")
    if dataset_id and not is_run:
        raise InputError(f"--dataset-id is for a run, and {folder} is not one. Leave it out.")
    if is_build:
        return _text_free_bundle(folder, repo_id) if text_free else _dataset_bundle(folder)
    return _model_bundle(folder) if is_model and not dataset_id else _result_bundle(folder, repo_id, dataset_id)


def _dataset_bundle(folder: Path) -> Bundle:
    manifest = checked_manifest(folder)
    files: dict[str, Path | bytes] = {name: folder / name for name in sorted(listed_files(manifest))}
    return Bundle("dataset", "dataset", files, MANIFEST_NAME, _BUILD_FILES, restricted_parts(manifest))


def _text_free_bundle(folder: Path, repo_id: str) -> Bundle:
    card = make_text_free_card(checked_manifest(folder), repo_id)
    files: dict[str, Path | bytes] = {_CARD: card.encode(), FINGERPRINTS_NAME: fingerprints_of(folder).as_bytes()}
    return Bundle("text-free manifest", "dataset", files, FINGERPRINTS_NAME)


def _model_bundle(folder: Path) -> Bundle:
    record = read_record(folder / RECORD_NAME) or {}
    if not record.get("finished"):
        raise InputError(f"{folder} is not a finished training run. Repeat its train command, and push its --out.")
    files: dict[str, Path | bytes] = {
        path.name: path
        for path in sorted(folder.glob("[!.]*"))
        if path.is_file() and (path.suffix in _MODEL_SUFFIXES or path.name in _MODEL_NAMES)
    }
    config = "adapter_config.json" if record.get("adapter") else "config.json"
    if config not in files or not any(name.endswith(".safetensors") for name in files):
        raise InputError(f"{folder} lacks its {config} or its weights. Train the model again, with another --out.")
    if record.get("base_folder_hash"):
        files[config] = _without_local_path(folder / config)
    return Bundle("model", "model", files, RECORD_NAME, _MODEL_FILES)


def _without_local_path(adapter_config: Path) -> Path | bytes:
    """The base's folder keeps only its name, after "./" so that it is never taken for a hub id."""
    try:
        config = json.loads(adapter_config.read_bytes())
        base = Path(config["base_model_name_or_path"])
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{adapter_config} is damaged. Train the model again, with another --out.") from error
    if not base.is_absolute():
        return adapter_config
    logger.warning(
        "This adapter's base model is a local folder, which is not pushed, so its users need it as ./%s. If the hub "
        "has that model, give its id as base_model_name_or_path in %s, and push again.",
        base.name,
        adapter_config,
    )
    return json.dumps(config | {"base_model_name_or_path": f"./{base.name}"}, indent=2).encode()


def _result_bundle(folder: Path, repo_id: str, dataset_id: str | None) -> Bundle:
    scored = read_run(folder).results.source.public_id
    if scored and scored.lower() != repo_id.lower():
        raise InputError(f"{folder} scored {scored}, not {repo_id}. A result goes to its own model.")
    prepared = submitting.prepare(folder, name=repo_id, dataset_id=dataset_id)
    return Bundle("result", "model", {prepared.entry_path: submitting.require_entry(prepared, repo_id)})


class Pushed(NamedTuple):
    new: bool
    private: bool
    removed: list[str]
    url: str | None
    """The commit's. None for a dry run."""
    unchanged: bool = False


def push_bundle(
    bundle: Bundle, repo_id: str, *, public: bool = False, allow_restricted: bool = False, dry_run: bool = False
) -> Pushed:
    if public and bundle.restricted and not allow_restricted:
        raise InputError(
            f"This build holds restricted text: {'; '.join(bundle.restricted)}. Push it without --public, or add "
            "--text-free to publish only ids and hashes. If you have the right to publish it, add --allow-restricted."
        )
    with client(repo_id) as hub:
        found = _look_up(hub, repo_id, bundle)
        held = {file.rfilename for file in found.siblings or []} if found else set()
        if found:
            _check_visibility(repo_id, found.private, public)
        if bundle.marker:
            _check_contents(repo_id, held, bundle)
        stale = sorted(name for name in held - set(bundle.files) if re.fullmatch(bundle.superseded, name))
        stale += _outdated_results(hub, found, held, bundle)
        plan = Pushed(new=not found, private=found.private if found else not public, removed=stale, url=None)
        if dry_run:
            return plan
        if not found:
            hub.create_repo(repo_id, repo_type=bundle.repo_type, private=plan.private)
        operations = [CommitOperationAdd(name, content) for name, content in bundle.files.items()]
        commit = hub.create_commit(
            repo_id,
            [*operations, *map(CommitOperationDelete, stale)],
            repo_type=bundle.repo_type,
            commit_message=f"Push a {bundle.kind} from sparknotes-qa",
            # What is stale was judged on this commit.
            parent_commit=found and found.sha,
        )
    return plan._replace(url=commit.commit_url, unchanged=bool(found) and commit.oid == found.sha)


def _look_up(hub: Any, repo_id: str, bundle: Bundle) -> Any:
    try:
        return hub.repo_info(repo_id, repo_type=bundle.repo_type)
    except RepositoryNotFoundError as error:
        # Without a login, the hub answers 401 whether or not the repository exists.
        if error.response.status_code != 404:
            raise
        if bundle.marker is None:
            raise InputError(f"There is no model {repo_id} that this login may see. Push the model first.") from error
        return None


def _check_visibility(repo_id: str, is_private: bool, public: bool) -> None:
    if not is_private and not public:
        raise InputError(f"{repo_id} is public. Add --public to push there, or choose a private repository.")
    if is_private and public:
        raise InputError(
            f"{repo_id} is private, and making it public would publish its earlier commits too. "
            "Leave out --public, or choose another repository."
        )


def _check_contents(repo_id: str, held: set[str], bundle: Bundle) -> None:
    others = sorted(held - _IN_A_NEW_REPOSITORY)
    if others and bundle.marker not in held:
        raise InputError(f"{repo_id} holds {others[0]}, and no {bundle.kind} from sparknotes-qa. Give a new name.")


def _outdated_results(hub: Any, found: Any, held: set[str], bundle: Bundle) -> list[str]:
    """The hub would show the scores of earlier weights on the new model's page."""
    results, record = sorted(name for name in held if name.startswith(".eval_results/")), bundle.files.get(RECORD_NAME)
    if not (results and isinstance(record, Path)):
        return []
    earlier = Path(hub.hf_hub_download(found.id, RECORD_NAME, revision=found.sha))
    return [] if earlier.read_bytes() == record.read_bytes() else results
