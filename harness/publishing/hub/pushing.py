"""Sending a bundle to the hub in one commit, so that a failure leaves the repository as it was."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import CommitOperationAdd, CommitOperationDelete
from huggingface_hub.errors import RepositoryNotFoundError

from harness.publishing.hub.bundles import Bundle
from harness.publishing.hub_client import client
from harness.runs.training_record import RECORD_NAME
from qa_corpus.support.errors import InputError

_IN_A_NEW_REPOSITORY = {".gitattributes", "README.md"}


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
