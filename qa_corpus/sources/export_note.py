"""The note beside an export: which files it wrote, and what their columns cannot say."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from qa_corpus.support.storage import read_versioned_json, write_json

EXPORT_NOTE = "export.json"

_KIND = "sparknotes-qa export"
_VERSION = 1


class ExportNote(BaseModel):
    config: str
    sha256: dict[str, str]
    model_written_ids: list[str]


def write_export_note(folder: Path, note: ExportNote) -> None:
    write_json(folder / EXPORT_NOTE, {"format": _KIND, "format_version": _VERSION} | note.model_dump())


def read_export_note(folder: Path) -> ExportNote | None:
    stored = read_versioned_json(folder / EXPORT_NOTE, _KIND, _VERSION)
    try:
        return ExportNote.model_validate(stored)
    except ValidationError:
        return None
