"""Each run's place in a table: a row for its system, and a column for what it read. No two runs share a place."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from harness.publishing.labels import model_name, named_settings, settings_of
from harness.runs.folder import Run
from harness.runs.results import Results
from harness.settings import Settings
from qa_corpus.support.storage import hash_value

# These can be long or private, so a label has a hash in their place.
_HASHED = {"prompt", "system", "request", "endpoint"}
# A column's heading shows the first two. The system's name shows its reader, without the path.
_SHOWN_ELSEWHERE = {"max_length", "where", "reader"}
_HASH_LENGTH = 6
_SPLIT_ORDER = {"train": 0, "validation": 1, "test": 2}

# What tells apart runs that have one name and the same settings. Each is tried until they are told apart.
_DISTINCTIONS: list[Callable[[Results], str]] = [
    lambda results: f"limit {results.limit}" if results.limit else "",
    lambda results: f"scoring version {results.scoring_version}",
    lambda results: f"questions {results.questions_hash[:_HASH_LENGTH]}",
    lambda results: f"contexts {results.rows_hash[:_HASH_LENGTH]}",
    lambda results: f"run {results.predictions_hash[:_HASH_LENGTH]}",
]


class Column(NamedTuple):
    """The dataset and the split are empty where all runs have the same."""

    dataset: str
    config: str
    build: str
    split: str
    where: str
    task: str
    max_length: int | None

    @property
    def questions(self) -> str:
        return ", ".join(filter(None, [self.dataset, self.config, self.build, self.split, self.where]))


class Layout(NamedTuple):
    runs: dict[tuple[str, Column], Run]
    """By system and column."""
    shared_settings: list[str]
    """Those that all runs have changed alike, and that no label therefore shows."""

    @property
    def systems(self) -> list[str]:
        return sorted({system for system, _ in self.runs}, key=lambda name: (name.casefold(), name))

    @property
    def columns(self) -> list[Column]:
        return sorted({column for _, column in self.runs}, key=_column_order)

    def heading(self, column: Column) -> str:
        if len({other.max_length for _, other in self.runs}) == 1:
            return column.questions
        return f"{column.questions}, {length_name(column.max_length)}"


def length_name(max_length: int | None) -> str:
    return f"{max_length:,} tokens" if max_length else "default length"


def lay_out(found: Sequence[Run]) -> Layout:
    runs = _without_copies(found)
    all_results = [run.results for run in runs]
    settings = list(map(_changed_settings, all_results))
    shared = [each for each in settings[0] if all(each in others for others in settings)]
    names = _model_names(all_results)
    details = [[each for each in own if each not in shared] for own in settings]
    columns = _columns(all_results)
    if len({column.max_length for column in columns}) == 1 and columns[0].max_length:
        shared.append(f"max length {columns[0].max_length:,}")

    def distinguish(groups: Iterable[Hashable], detail: Callable[[Results], str]) -> None:
        values = list(map(detail, all_results))
        for own, value, differs in zip(details, values, _differing(groups, values), strict=True):
            own += [value] * bool(differs and value)

    def systems() -> list[str]:
        return [f"{name} ({', '.join(own)})" if own else name for name, own in zip(names, details, strict=True)]

    distinguish(names, _weights)
    # A model may need another scorer for another task, and is the same system still.
    distinguish(zip(names, (each.task for each in all_results), strict=True), lambda each: f"scorer {each.scorer}")
    for detail in _DISTINCTIONS:
        distinguish(zip(systems(), columns, strict=True), detail)
    return Layout(dict(zip(zip(systems(), columns, strict=True), runs, strict=True)), shared)


def _differing(groups: Iterable[Hashable], values: Sequence[Hashable]) -> list[bool]:
    """For each value, whether its group holds another."""
    keys, found = list(groups), defaultdict(set)
    for key, value in zip(keys, values, strict=True):
        found[key].add(value)
    return [len(found[key]) > 1 for key in keys]


def _without_copies(runs: Sequence[Run]) -> list[Run]:
    """A run that was copied, or repeated with the same answers, stands once: as the one with most controls."""
    kept = {}
    for run in sorted(runs, key=lambda run: (run.results.scoring_version, run.results.predictions_hash)):
        results = run.results
        asked = results.model_dump(include={"model", "weights_hash", "scorer", "config", "split", "rows_hash"})
        answers = [(each.id, each.prediction, each.label, each.rank) for each in run.predictions]
        key = hash_value(
            [asked, _changed_settings(results), results.settings.get("max_length"), _where(results), answers]
        )
        kept[key, frozenset(results.controls)] = run
    return [run for (key, own), run in kept.items() if not any(key == other and own < more for other, more in kept)]


def _changed_settings(results: Results) -> list[str]:
    defaults = Settings.from_flags(dtype="float32").affecting_scores()
    settings = settings_of(results).affecting_scores()
    changed = {name: value for name, value in settings.items() if value != defaults.get(name)}
    return [
        _setting(name, value)
        for name, value in changed.items()
        if name not in _SHOWN_ELSEWHERE and value not in ([], (), {})
    ]


def _setting(name: str, value: Any) -> str:
    words = name.replace("_", " ")
    if isinstance(value, bool):
        return words if value else f"no {words}"
    if name in _HASHED:
        return f"{words} {hash_value(value)[:_HASH_LENGTH]}"
    return f"{words} {' and '.join(map(str, value)) if isinstance(value, list | tuple) else value}"


def _model_names(all_results: Sequence[Results]) -> list[str]:
    """A path is shortened to its last part, unless two models' paths end alike."""
    short = [model_name(each.source) for each in all_results]
    clashes = _differing(short, [(each.model, each.weights_hash) for each in all_results])
    return [each.model if clash else name for each, name, clash in zip(all_results, short, clashes, strict=True)]


def _weights(results: Results) -> str:
    return f"commit {results.model_revision[:7]}" if results.model_revision else f"version {results.weights_hash[:7]}"


def _columns(all_results: Sequence[Results]) -> list[Column]:
    datasets, splits = _dataset_names(all_results), {each.split for each in all_results}
    return [
        Column(
            dataset,
            each.config,
            ", ".join(named_settings(each.build)),
            each.split * (len(splits) > 1),
            _where(each),
            each.task,
            each.settings.get("max_length"),
        )
        for each, dataset in zip(all_results, datasets, strict=True)
    ]


def _where(results: Results) -> str:
    return " and ".join(results.settings.get("where") or ())


def _dataset_names(all_results: Sequence[Results]) -> list[str]:
    """Folders that gave the same rows are one dataset, which was moved or copied."""
    same = {each.data: {each.data} for each in all_results}
    first_with_rows: dict[str, str] = {}
    for each in all_results:
        joined = same[each.data] | same[first_with_rows.setdefault(each.rows_hash, each.data)]
        same |= dict.fromkeys(joined, joined)
    places = [min(same[each.data]) for each in all_results]
    if len(set(places)) == 1:
        return [""] * len(places)
    short = [PureWindowsPath(place).name for place in places]
    return [
        place if clash else name for place, name, clash in zip(places, short, _differing(short, places), strict=True)
    ]


def _column_order(column: Column) -> tuple[object, ...]:
    split = _SPLIT_ORDER.get(column.split, len(_SPLIT_ORDER)), column.split
    return (
        column.dataset,
        column.config,
        column.build,
        split,
        column.where,
        column.task,
        column.max_length or float("inf"),
    )
