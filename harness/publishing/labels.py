"""How a run and its figures are named in what is published: pages, tables, plots and submissions.

These leave the machine, so a label never holds a path or a server's address.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any

from harness.runs.results import ModelSource, Results, judge_name
from harness.settings import Settings
from harness.tasks.evidence import EVIDENCE_METRICS
from harness.tasks.predictions import Usage
from qa_corpus.support.formatting import format_difference, format_interval, format_price

HUB_ID = r"^\w[\w.-]{0,95}/[\w.-]{1,96}$"
WORD = r"^[a-z0-9_-]{1,40}$"

CONDITIONS = {
    "told where the answer is": "Each context was chosen by where the answer is, so these scores are a ceiling.",
    "closed book": "Closed book: these systems saw no context.",
    "options hidden": "These systems did not see the options. A judge matched each reply to an option or to none.",
}

_METRIC_NAMES = {"p_at_1": "P@1", "p_at_5": "P@5", "mrr": "MRR"}
_FLOORS = ("chance", "always_entailed_f1", "no_answer_f1")
# A column's heading, its control, and which of the control's figures it shows.
_CONTROL_COLUMNS = [
    ("closed book", "closed_book", "accuracy"),
    ("reading adds", "closed_book", "gain"),
    ("options only", "options_only", "accuracy"),
    ("same answer reordered", "reordered", "same_answer"),
]

Figure = tuple[str, str]
"""A value and its interval, which may be empty."""

NO_FIGURE: Figure = ("–", "")


def system_name(results: Results) -> str:
    return results.name or model_name(results.source)


def model_name(source: ModelSource) -> str:
    """A hub id, a baseline or a server's OWNER/NAME as it is. Of any other name, which may be a path, the last part."""
    if not source.is_pinned and re.fullmatch(HUB_ID, source.name):
        return source.name
    # A Windows path parts at either slash, so a run from any system is covered.
    last_part = PureWindowsPath(source.name).name.strip(".")
    return source.public_id or last_part or f"local-{source.weights_hash[:8]}"


def dataset_id(results: Results) -> str | None:
    """None for a folder, which a run stores as an absolute path."""
    return None if PureWindowsPath(results.data).root else results.data


def public_settings(results: Results) -> dict[str, Any]:
    """Those that affect scores. A value is a number or a bare word, so that no later setting lets a path through."""
    affecting = settings_of(results).affecting_scores()
    judge = {"judge": judge_name(affecting)} if "judge" in affecting else {}
    return {name: value for name, value in affecting.items() if _is_plain(value)} | judge


def withheld_settings(results: Results) -> list[str]:
    """The names of the others, such as an endpoint's address."""
    return [name for name in settings_of(results).affecting_scores() if name not in public_settings(results)]


def public_notes(results: Results) -> list[str]:
    """Without a system's error, which may quote a question, and without a server's paths to its models."""
    paths = [name for name in results.replies.get("models", []) if re.search(r"[/\\]", name)]
    notes = (note.partition(" The first error:")[0] for note in results.notes)
    return [note for note in notes if not any(path in note for path in paths)]


def settings_of(results: Results) -> Settings:
    return Settings.from_stored(results.settings)


def how_scored(scorer: str, source: ModelSource, settings: dict[str, Any]) -> list[str]:
    """What tells two runs of one model apart."""
    defaults = Settings.from_flags(dtype="float32").affecting_scores()
    changed = {name: value for name, value in settings.items() if value != defaults.get(name)}
    origin = [f"commit {source.revision[:7]}"] if source.revision else ["local"] if source.is_local else []
    return [scorer, *origin, *named_settings(changed)]


def is_told_where(config: str, build: Mapping[str, Any], settings: Mapping[str, Any]) -> bool:
    """Whether a run's contexts were chosen by where the answer is known to be."""
    from qa_corpus.configurations import configurations_with  # Each configuration loads its own libraries.

    is_narrowed = bool(build.get("within_chapters")) or settings.get("overflow") == "around-section"
    return not settings.get("closed_book") and (is_narrowed or config in configurations_with(is_oracle=True))


def conditions(settings: Mapping[str, Any], was_told: bool) -> list[str]:
    """What makes a run's task easier or harder than that of an ordinary run on its dataset."""
    found = [was_told, settings.get("closed_book"), settings.get("hide_options")]
    return [name for name, holds in zip(CONDITIONS, found, strict=True) if holds]


def hidden_options(settings: Mapping[str, Any]) -> str:
    """Runs are ranked together only if they have this in common. Empty for a run that saw the options."""
    return f"options hidden, judge {judge_name(settings)}" if settings.get("hide_options") else ""


def shared_settings(all_settings: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return {
        name: value for name, value in all_settings[0].items() if all(each.get(name) == value for each in all_settings)
    }


def named_settings(settings: dict[str, Any]) -> list[str]:
    return [_setting(name.replace("_", " "), value) for name, value in settings.items()]


def _setting(name: str, value: object) -> str:
    return name if value is True else f"no {name}" if value is False else f"{name} {value}"


def _is_plain(value: object) -> bool:
    return value is None or isinstance(value, int | float) or (isinstance(value, str) and bool(re.match(WORD, value)))


def metric_name(name: str) -> str:
    return _METRIC_NAMES.get(name, name.replace("_", " ").replace("f1", "F1"))


def figure(values: dict[str, Any], name: str) -> Figure:
    return f"{values[name]:.3f}", format_interval(values.get(f"{name}_interval"))


def floor_of(metrics: dict[str, Any]) -> tuple[str, float] | None:
    """What the headline metric is for a system that reads nothing."""
    return next(((metric_name(name), metrics[name]) for name in _FLOORS if metrics.get(name)), None)


def other_metrics(metrics: dict[str, Any], headline: str) -> str:
    shown = {name: value for name, value in metrics.items() if isinstance(value, float)}
    elsewhere = {headline, *_FLOORS, *EVIDENCE_METRICS}
    return ", ".join(f"{metric_name(name)} {shown[name]:.3f}" for name in shown if name not in elsewhere)


def figure_columns(systems: Sequence[dict[str, Any]]) -> dict[str, list[Figure]]:
    """What stands beside the score: a column for each figure of evidence, usage or a control that any system has."""
    rows = [_figures(system) for system in systems]
    columns = {heading: [row[heading] for row in rows] for heading in rows[0]}
    return {heading: column for heading, column in columns.items() if set(column) != {NO_FIGURE}}


def _figures(system: dict[str, Any]) -> dict[str, Figure]:
    metrics, usage = system["metrics"], Usage.model_validate(system["usage"])
    mark = "self-reported" if usage.self_reported else ""
    found = dict.fromkeys(["tokens read", "tokens written", "cost", "evidence recall"], NO_FIGURE)
    if usage.tokens_read is not None:
        found["tokens read"] = f"{usage.tokens_read:,.0f}", "estimated" if usage.is_estimated else mark
    if usage.output_tokens:
        found["tokens written"] = f"{usage.output_tokens:,.0f}", mark
    if usage.cost is not None:
        found["cost"] = format_price(usage.cost), mark
    if "evidence_recall" in metrics:
        words = f"{metrics['words_cited']:,.0f} words {system['evidence_from']}"
        found["evidence recall"] = f"{metrics['evidence_recall']:.3f}", words
    for heading, control, name in _CONTROL_COLUMNS:
        found[heading] = _control_figure(system["controls"].get(control, {}), name)
    return found


def _control_figure(control: dict[str, Any], name: str) -> Figure:
    if name not in control:
        return NO_FIGURE
    return format_difference(control[name]) if name == "gain" else figure(control, name)
