"""The dataset card: the prose of dataset_card.md, with the YAML that `load_dataset` reads and a build's counts."""

from pathlib import Path
from string import Template
from typing import Any

import yaml

from qa_corpus.building.manifest import Manifest, is_demonstration, licence_of, restricted_parts, source_names
from qa_corpus.quizzes.packing import release
from qa_corpus.support.formatting import escape_markdown, markdown_table

_ABOUT: dict[str, object] = {
    "pretty_name": "SparkNotes QA",
    "language": ["en"],
    "tags": ["sparknotes-qa", "literature"],
}
_DEMONSTRATION = "> **This build holds model-written questions.** They are a demonstration, not a benchmark.\n"
_ALTERED = (
    "> **The books in this build are altered.** Its quiz files add and change words, so these texts must not be taken "
    "for their authors' own.\n"
)
_NOVELS = {"pretty_name": "Novels: questions that only reading can answer"}


def make_card(manifest: Manifest) -> str:
    if source_names(manifest) != ["novels"]:
        return _card("dataset_card.md", _metadata(manifest), manifest)
    return _card(
        "novels_card.md", _metadata(manifest) | _NOVELS, manifest, edition=manifest["settings"]["edition"], **release()
    )


def make_text_free_card(manifest: Manifest, repo_id: str) -> str:
    """For a repository that holds only a build's fingerprints."""
    return _card("text_free_card.md", _ABOUT | {"viewer": False}, manifest, repo_id=repo_id)


def _card(template: str, metadata: dict[str, object], manifest: Manifest, **others: str) -> str:
    prose = Template(Path(__file__).with_name(template).read_text(encoding="utf-8")).substitute(
        others,
        notice=_notice(manifest),
        default=next(iter(manifest["configs"])),
        counts=_counts(manifest),
        sources=_sources(manifest),
        rights=_rights(manifest),
        settings=_settings(manifest),
        drops=_drops(manifest),
        changes=_changes(manifest),
    )
    return f"---\n{yaml.safe_dump(metadata, sort_keys=False)}---\n{prose}"


def _notice(manifest: Manifest) -> str:
    notices = {_DEMONSTRATION: is_demonstration(manifest), _ALTERED: "edition" in manifest["settings"]}
    return "\n".join(notice for notice, applies in notices.items() if applies)


def _metadata(manifest: Manifest) -> dict[str, object]:
    configs = [
        {
            "config_name": name,
            "data_files": [
                {"split": split, "path": [file["path"] for file in entry["files"]]} for split, entry in splits.items()
            ],
        }
        | ({"default": True} if index == 0 else {})
        for index, (name, splits) in enumerate(manifest["configs"].items())
    ]
    return {
        **_ABOUT,
        "license": licence_of(manifest),
        "task_categories": ["multiple-choice", "question-answering"],
        "configs": configs,
        "dataset_info": [
            {"config_name": name, "description": text} for name, text in manifest.get("descriptions", {}).items()
        ],
    }


def _counts(manifest: Manifest) -> str:
    rows = [
        [name, split, entry["rows"], entry["works"]]
        for name, splits in manifest["configs"].items()
        for split, entry in splits.items()
    ]
    return markdown_table(["configuration", "split", "rows", "works"], rows)


def _sources(manifest: Manifest) -> str:
    rows = [[_source_label(source), source["rights"], source["sha256"][:16]] for source in manifest["sources"]]
    return markdown_table(["source", "rights", "SHA-256 begins"], rows)


def _source_label(source: dict[str, Any]) -> str:
    return f"{source['name']} (model-written)" if source["model_written"] else source["name"]


def _settings(manifest: Manifest) -> str:
    return markdown_table(["setting", "value"], [pair for pair in manifest["settings"].items() if pair[1] is not None])


def _rights(manifest: Manifest) -> str:
    if restricted := restricted_parts(manifest):
        return (
            f"**Do not publish this build without permission.** Restricted: {escape_markdown('; '.join(restricted))}."
        )
    return "Every source of this build states a licence that allows sharing, on its terms."


def _changes(manifest: Manifest) -> str:
    changes = manifest.get("changes", {})
    rows = [[kind, reason, count] for kind, counts in changes.items() for reason, count in counts.items()]
    return markdown_table(["change", "reason", "count"], rows) if rows else "Nothing was changed."


def _drops(manifest: Manifest) -> str:
    rows = [[kind, reason, count] for kind, counts in manifest["drops"].items() for reason, count in counts.items()]
    return markdown_table(["left out", "reason", "count"], rows) if rows else "Nothing was left out."
