"""Each system's place in a table or a figure: a row that names it, and a column for the questions that it answered.

Repeats of a system are pooled first. Then each row's label says as much as it takes to tell it from the others, so no
two pools share a place.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from harness.publishing.labels import hidden_options, model_name, named_settings, settings_of
from harness.runs.folder import Run
from harness.runs.pooling import Pool, pool_runs
from harness.runs.results import Results, judge_name
from harness.settings import Settings
from qa_corpus.retrieval.settings import PASSAGE_WORDS, RetrievalSettings
from qa_corpus.support.formatting import format_list
from qa_corpus.support.storage import hash_value

# These can be long or private, so a label has a hash in their place.
_HASHED = {"prompt", "system", "request", "endpoint", "judge_endpoint"}
# A column's heading shows the first two, and the system's name shows its reader. A server only parts namesakes.
_SHOWN_ELSEWHERE = {"max_length", "where", "reader", "endpoint"}
_SHOWN_WITH_HIDDEN_OPTIONS = {"hide_options", "judge", "judge_endpoint"}
# This changes the questions and not the system, so it is shown even beside a --name.
_ALWAYS_SHOWN = {"closed book"}
_HASH_LENGTH = 6
_SPLIT_ORDER = {"train": 0, "validation": 1, "test": 2}

# What tells apart pools that have one name and the same settings. Each is tried until they are told apart.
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
    pools: dict[tuple[str, Column], Pool]
    """By system and column."""
    shared_settings: list[str]
    """Those that all runs have changed alike, and that no label therefore shows."""

    @property
    def systems(self) -> list[str]:
        return sorted({system for system, _ in self.pools}, key=_label_order)

    @property
    def columns(self) -> list[Column]:
        return sorted({column for _, column in self.pools}, key=_column_order)

    def in_column(self, column: Column) -> dict[str, Pool]:
        return {system: self.pools[system, column] for system in self.systems if (system, column) in self.pools}

    def heading(self, column: Column) -> str:
        if len({other.max_length for _, other in self.pools}) == 1:
            return column.questions
        return f"{column.questions}, {length_name(column.max_length)}"


def length_name(max_length: int | None) -> str:
    return f"{max_length:,} tokens" if max_length else "default length"


def lay_out(runs: Sequence[Run], *, joins_configs: bool = False, joins_lengths: bool = False) -> Layout:
    """By default each configuration and each --max-length has a column.

    With `joins_configs`, the configurations that ask the same questions share one, and with `joins_lengths` all lengths
    do. What a system read is then part of its label.
    """
    pools = pool_runs(runs)
    columns = _columns(pools, joins_configs, joins_lengths)
    settings = [_changed_settings(pool) for pool in pools]
    if joins_lengths or len({column.max_length for column in columns}) == 1:
        for own, pool in zip(settings, pools, strict=True):
            if length := _max_length(pool):
                own.append(f"max length {length:,}")
    shared = [each for each in settings[0] if all(each in others for others in settings)]
    details = [[each for each in own if each not in shared] for own in settings]
    if (splits := {pool.results.split for pool in pools}) in ({"train"}, {"validation"}):
        shared.insert(0, f"the {splits.pop()} split")  # No column names it, and these would pass for test scores.
    read = _not_shared([column.questions for column in columns], list(map(_config_and_build, pools)))
    labels = _labels(pools, read, details, columns)
    return Layout(dict(zip(zip(labels, columns, strict=True), pools, strict=True)), shared)


def _labels(
    pools: Sequence[Pool], read: list[list[str]], settings: list[list[str]], columns: Sequence[Column]
) -> list[str]:
    """`read` is each pool's configuration and build, where its column has several."""
    all_results = [pool.results for pool in pools]
    names = _system_names(all_results)
    # A --name stands for its system's settings, unless several systems have that name.
    details = [
        rows + [each for each in own if not results.name or each in needed or each in _ALWAYS_SHOWN]
        for results, rows, own, needed in zip(all_results, read, settings, _not_shared(names, settings), strict=True)
    ]

    def distinguish(groups: Iterable[Hashable], detail: Callable[[Results], str]) -> None:
        values = [[detail(results)] for results in all_results]
        for own, differing in zip(details, _not_shared(groups, values), strict=True):
            own += filter(None, differing)

    def labels() -> list[str]:
        return [f"{name} ({', '.join(own)})" if own else name for name, own in zip(names, details, strict=True)]

    distinguish(names, lambda each: model_name(each.source) if each.name and not each.is_one_of_a_series else "")
    distinguish(zip(names, (each.model for each in all_results), strict=True), _weights)
    distinguish(zip(names, (each.model for each in all_results), strict=True), _server)
    # A model may need another scorer for another task, and is the same system still.
    tasks = ((name, each.model, each.task) for name, each in zip(names, all_results, strict=True))
    distinguish(tasks, lambda each: f"scorer {each.scorer}")
    for detail in _DISTINCTIONS:
        distinguish(zip(labels(), columns, strict=True), detail)
    return labels()


def _not_shared(groups: Iterable[Hashable], items: Sequence[Sequence[Any]]) -> list[list[Any]]:
    """Of each list of `items`, those that some other list in its group lacks."""
    keys, members = list(groups), defaultdict(list)
    for key, own in zip(keys, items, strict=True):
        members[key].append(own)
    return [
        [each for each in own if not all(each in other for other in members[key])]
        for key, own in zip(keys, items, strict=True)
    ]


def _changed_settings(pool: Pool) -> list[str]:
    if search := pool.results.search:
        usual = {"query": RetrievalSettings.query, "chunk_words": PASSAGE_WORDS, "pooling": RetrievalSettings.pooling}
        return [_setting(name, value) for name, value in search if name in usual and value not in (usual[name], None)]
    defaults = Settings.from_flags(dtype="float32").affecting_scores()
    own, *others = (settings_of(run.results).affecting_scores() for run in pool.runs)
    return [
        _setting(name, value)
        for name, value in own.items()
        if name not in _SHOWN_ELSEWHERE
        and not (own.get("hide_options") and name in _SHOWN_WITH_HIDDEN_OPTIONS)
        and value not in (defaults.get(name), [], (), {})
        and all(other.get(name) == value for other in others)
    ]


def _setting(name: str, value: Any) -> str:
    words = name.replace("_", " ")
    if isinstance(value, bool):
        return words if value else f"no {words}"
    if name == "judge":
        return f"judge {judge_name({name: value})}"
    if name in _HASHED:
        return f"{words} {hash_value(value)[:_HASH_LENGTH]}"
    return f"{words} {' and '.join(map(str, value)) if isinstance(value, list | tuple) else value}"


def _system_names(all_results: Sequence[Results]) -> list[str]:
    """A path is shortened to its last part, unless two models' paths end alike."""
    short = [each.name or model_name(each.source) for each in all_results]
    clashes = _not_shared(short, [[(each.model, each.weights_hash)] for each in all_results])
    return [
        each.model if clash and not each.name else name
        for each, name, clash in zip(all_results, short, clashes, strict=True)
    ]


def _weights(results: Results) -> str:
    if results.is_one_of_a_series:
        return ""
    return f"commit {results.model_revision[:7]}" if results.model_revision else f"version {results.weights_hash[:7]}"


def _server(results: Results) -> str:
    endpoint = results.settings.get("endpoint")
    return _setting("endpoint", endpoint) if endpoint else ""


def _max_length(pool: Pool) -> int | None:
    return pool.results.settings.get("max_length")


def _config_and_build(pool: Pool) -> list[str]:
    return [pool.results.config, *named_settings(pool.build)]


def _columns(pools: Sequence[Pool], joins_configs: bool, joins_lengths: bool) -> list[Column]:
    has_splits = len({pool.results.split for pool in pools}) > 1
    columns = [
        Column(
            dataset,
            pool.results.config,
            ", ".join(named_settings(pool.build)),
            pool.results.split if has_splits else "",
            _selection(pool.results),
            pool.results.task,
            None if joins_lengths else _max_length(pool),
        )
        for pool, dataset in zip(pools, _dataset_names(pools, joins_configs), strict=True)
    ]
    return _with_configs_joined(pools, columns) if joins_configs else columns


def _selection(results: Results) -> str:
    """Retrievers are ranked only against those with the same largest budget, and hidden options within a judge."""
    if results.search:
        return f"within {results.search.budgets[-1]:,} words"
    where = " and ".join(results.settings.get("where") or ())
    return ", ".join(filter(None, [where, hidden_options(results.settings)]))


def _with_configs_joined(pools: Sequence[Pool], columns: Sequence[Column]) -> list[Column]:
    """Another edition has other keys, so it keeps a column of its own."""
    marks = []
    for pool, column in zip(pools, columns, strict=True):
        kept_apart = column.dataset, tuple(pool.editions), column.split, column.where, column.task
        marks.append({(kept_apart, mark) for mark in [column.config, *pool.questions]})
    joined = []
    for column, group in zip(columns, _connected(marks), strict=True):
        first, *others = (named_settings(pools[place].build) for place in group)
        build = [each for each in first if all(each in other for other in others)]
        configs = sorted({columns[place].config for place in group})
        joined.append(column._replace(config=format_list(configs), build=", ".join(build)))
    return joined


def _dataset_names(pools: Sequence[Pool], by_questions: bool) -> list[str]:
    """Folders that gave the same rows are one dataset, which was moved or copied. So are a quiz's editions."""
    folders = [{run.results.data for run in pool.runs} for pool in pools]
    marks = [
        {
            *own,
            *(run.results.rows_hash for run in pool.runs),
            *(pool.questions if by_questions or pool.editions else ()),
        }
        for pool, own in zip(pools, folders, strict=True)
    ]
    places = [min(min(folders[place]) for place in group) for group in _connected(marks)]
    if len(set(places)) == 1:
        return [""] * len(places)
    short = [PureWindowsPath(place).name for place in places]
    clashes = _not_shared(short, [[place] for place in places])
    return [place if clash else name for place, name, clash in zip(places, short, clashes, strict=True)]


def _connected(marks: Sequence[Collection[Hashable]]) -> list[set[int]]:
    """For each collection, the places of all those to which a chain of shared marks leads."""
    groups = [{place} for place in range(len(marks))]
    first_with: dict[Hashable, int] = {}
    for place, own in enumerate(marks):
        for other in {first_with.setdefault(mark, place) for mark in own}:
            joined = groups[place] | groups[other]
            for member in joined:
                groups[member] = joined
    return groups


def _label_order(label: str) -> tuple[object, ...]:
    """Alphabetical, with numbers by their size: 2,000 comes before 16,000."""
    parts = re.split(r"(\d+)", re.sub(r"(?<=\d),(?=\d{3})", "", label.casefold()))
    return [(len(part), part) if place % 2 else (0, part) for place, part in enumerate(parts)], label


def _column_order(column: Column) -> tuple[object, ...]:
    split = _SPLIT_ORDER.get(column.split, len(_SPLIT_ORDER)), column.split
    length = column.max_length or float("inf")
    return column.dataset, column.config, column.build, split, column.where, column.task, length
