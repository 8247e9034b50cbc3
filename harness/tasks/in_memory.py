"""A `Dataset` or `DatasetDict` is saved in the cache, so that a report can find a run's rows again."""

import re
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from qa_corpus.building.manifest import Description, read_description
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import cache_folder, hash_file, hash_values


def located(data: Any, config: str | None, split: str | None) -> tuple[str | Path, str]:
    """The folder or hub id that holds the rows, and their split: `split`, a lone Dataset's own, or test."""
    if isinstance(data, str | Path):
        return data, split or "test"
    import datasets

    if isinstance(data, datasets.Dataset):
        own = str(data.split) if data.split and re.fullmatch(r"\w+", str(data.split)) else "test"
        split = split or own
        data = {own if split == "all" else split: data}
    if not (isinstance(data, Mapping) and data and all(isinstance(each, datasets.Dataset) for each in data.values())):
        raise InputError(f"data is a {type(data).__name__}. Give a folder, a hub id, a Dataset or a DatasetDict.")
    if (split := split or "test") in data and not len(data[split]):
        raise InputError(f"The {split} split of the dataset has no rows. Check its filter.")
    filled = {str(name): rows for name, rows in data.items() if len(rows)}
    return _saved(filled, config or next(iter(data.values())).config_name or "default"), split


def _description(splits: dict[str, Any]) -> Description:
    """A `Dataset` keeps the `info` of the whole one from which it was filtered."""
    settings, questions = dict[str, Any](), dict[str, int]()
    for name, rows in splits.items():
        own, whole = read_description(rows.info.description) or Description(), (rows.info.splits or {}).get(name)
        settings |= own.settings
        is_nested = "questions" in rows.column_names
        questions[name] = own.questions.get(name, 0 if is_nested or not whole else whole.num_examples)
    return Description(settings=settings, questions=questions)


def _saved(splits: dict[str, Any], config: str) -> Path:
    if unusable := [name for name in [*splits, config] if not re.fullmatch(r"\w[\w.-]*", name)]:
        raise InputError(f"{unusable[0]!r} cannot name a split or a configuration. Use letters, digits and _.")
    if any(rows.format["type"] == "custom" for rows in splits.values()):
        raise InputError("The dataset has a transform, which is applied only as rows are read. Use .map in its place.")
    with tempfile.TemporaryDirectory(dir=cache_folder("in-memory")) as scratch:
        (new := Path(scratch, "new")).mkdir()
        for name, rows in splits.items():
            rows.with_format(None).to_parquet(new / f"{name}.parquet")
        files = [{"split": name, "path": f"{name}.parquet"} for name in splits]
        about = [{"config_name": config, "description": _description(splits).as_text()}]
        configs = [{"config_name": config, "data_files": files, "default": True}]
        card = yaml.safe_dump({"configs": configs, "dataset_info": about})
        (new / "README.md").write_text(f"---\n{card}---\n", encoding="utf-8")
        folder = cache_folder("in-memory") / f"v1-{hash_values(map(hash_file, sorted(new.iterdir())))[:16]}"
        with suppress(OSError):  # It is there already.
            new.rename(folder)
    return folder
