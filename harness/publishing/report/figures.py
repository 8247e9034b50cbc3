"""Figures as people read them, on a page, in Markdown or in the terminal."""

from collections.abc import Sequence
from typing import Any

from qa_corpus.support.formatting import format_difference, format_interval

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


def metric_name(name: str) -> str:
    return _METRIC_NAMES.get(name, name.replace("_", " ").replace("f1", "F1"))


def figure(values: dict[str, Any], name: str) -> Figure:
    return f"{values[name]:.3f}", format_interval(values.get(f"{name}_interval"))


def floor_of(metrics: dict[str, Any]) -> tuple[str, float] | None:
    """What the headline metric is for a system that reads nothing."""
    return next(((metric_name(name), metrics[name]) for name in _FLOORS if metrics.get(name)), None)


def other_metrics(metrics: dict[str, Any], headline: str) -> str:
    shown = {name: value for name, value in metrics.items() if isinstance(value, float)}
    return ", ".join(f"{metric_name(name)} {shown[name]:.3f}" for name in shown if name not in {headline, *_FLOORS})


def control_columns(controls: Sequence[dict[str, Any]]) -> dict[str, list[Figure]]:
    """From each system's controls, a column for each figure that any of them has."""
    columns = {
        heading: [_control_figure(each.get(control, {}), name) for each in controls]
        for heading, control, name in _CONTROL_COLUMNS
    }
    return {heading: column for heading, column in columns.items() if set(column) != {NO_FIGURE}}


def _control_figure(control: dict[str, Any], name: str) -> Figure:
    if name not in control:
        return NO_FIGURE
    return format_difference(control[name]) if name == "gain" else figure(control, name)
