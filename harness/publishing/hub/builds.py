"""Opening a build whose files are about to be vouched for."""

from pathlib import Path, PurePosixPath

from qa_corpus.building.card import make_card
from qa_corpus.building.manifest import MANIFEST_NAME, Manifest, listed_files, read_manifest
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import hash_file

_REMEDY = "Run sparknotes-qa build again."


def checked_manifest(folder: Path) -> Manifest:
    """Only if every file that it lists is in the folder, and the rows are as they were built."""
    if not folder.exists():
        raise InputError(f"There is no dataset folder {folder}. Check the path, or make one with sparknotes-qa build.")
    manifest = read_manifest(folder)
    if manifest is None:
        raise InputError(f"{folder} is not a build, or its {MANIFEST_NAME} is damaged. {_REMEDY}")
    try:
        entries = [entry for splits in manifest["configs"].values() for entry in splits.values()]
        hashes = {file["path"]: file["sha256"] for entry in entries for file in entry["files"]}
        names = [PurePosixPath(name) for name in sorted({*listed_files(manifest), *hashes})]
        # It reads every other part of the manifest.
        make_card(manifest)
    except (KeyError, TypeError, AttributeError, StopIteration) as error:
        raise InputError(f"{folder / MANIFEST_NAME} is damaged. {_REMEDY}") from error
    for name in names:
        if name.is_absolute() or ".." in name.parts:
            raise InputError(f"{folder / MANIFEST_NAME} lists {name}, which is outside its folder. {_REMEDY}")
        if not (folder / name).is_file():
            raise InputError(f"{folder / name} is missing. {_REMEDY}")
    for path, sha256 in hashes.items():
        if hash_file(folder / path) != sha256:
            raise InputError(f"{folder / path} has changed since it was built. {_REMEDY}")
    return manifest
