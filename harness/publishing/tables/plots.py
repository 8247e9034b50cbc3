"""A figure for a paper: scores against what was read or spent, or against where the evidence lies.

The first half of this file finds the points, and the second draws them. The same runs give the same bytes.
"""

import io
import logging
import math
import textwrap
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter
from matplotlib.transforms import ScaledTranslation

from harness.publishing.labels import floor_of, metric_name
from harness.publishing.tables.formats import one_line, significant
from harness.publishing.tables.layout import Layout, lay_out, length_name
from harness.runs.folder import find_runs, unfinished_notes
from harness.runs.pooling import Pool
from harness.tasks.predictions import Prediction, Usage
from qa_corpus.support.errors import InputError, require_known
from qa_corpus.support.formatting import format_list
from qa_corpus.support.storage import write_atomically

logger = logging.getLogger(__name__)

_CREATOR = "sparknotes-qa plot"
_METADATA: dict[str, dict[str, Any]] = {
    "pdf": {"Creator": _CREATOR, "CreationDate": None},
    "svg": {"Creator": _CREATOR, "Date": None},
    "png": {"Software": _CREATOR},
}
_BOOK_PARTS = 5
_SELF_REPORTED, _ESTIMATED = "self-reported", "estimated from the words given"


def write_plot(places: Sequence[str | Path], out: Path, *, against: str | None = None) -> None:
    form = out.suffix.lower().removeprefix(".")
    if form not in _METADATA or out.is_dir():
        raise InputError(f"Cannot write a figure to {out}. Give --out a file that ends in .pdf, .svg or .png.")
    if out.exists() and out.stat().st_size and _CREATOR.encode() not in out.read_bytes():
        raise InputError(f"{out} is not a figure from sparknotes-qa, and is left as it is. Choose another --out.")
    runs, unfinished = find_runs(places)
    plot = make_plot(lay_out(runs, joins_configs=True), against)
    withheld = [f"{run.folder} is left out: its answer keys are withheld." for run in runs if not run.results.is_scored]
    for note in [*unfinished_notes(unfinished), *withheld, *plot.notes]:
        logger.warning(note)
    picture = _draw(plot, form)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, picture)


class Point(NamedTuple):
    x: float
    value: float
    interval: list[float] | None
    n: int
    caveat: str = ""
    """Why `x` is less sure than a count by the harness."""


class Panel(NamedTuple):
    against: str
    title: str
    curves: dict[str, list[Point]]
    floor: tuple[str, float] | None


class Plot(NamedTuple):
    metric: str
    questions: str
    panels: list[Panel]
    notes: list[str]


Series = dict[str, list[Pool]]
"""By each system's name in the key, its pools from the shortest --max-length to the longest."""


class _Amount(NamedTuple):
    value: float
    caveat: str = ""


def _spent(pool: Pool, figure: float | None) -> _Amount | None:
    return None if figure is None else _Amount(figure, _SELF_REPORTED if pool.usage.self_reported else "")


def _tokens_spent(pool: Pool) -> _Amount | None:
    """Without its input, a system's output alone would make it look cheap."""
    usage = pool.usage
    return _spent(pool, None if usage.input_tokens is None else usage.input_tokens + (usage.output_tokens or 0))


def _tokens_read(pool: Pool) -> _Amount | None:
    """Questions that shared a request each had all of its text to read, though they paid for a part."""
    usage = Usage(words_given=pool.usage.words_given) if pool.shares_requests else pool.usage
    if usage.tokens_read is not None:
        return _Amount(usage.tokens_read, _ESTIMATED) if usage.is_estimated else _spent(pool, usage.tokens_read)
    # Earlier releases stored only whether a context was cut to the limit.
    limit, were_cut = pool.results.max_length, all(each.truncated for each in pool.predictions)
    return _Amount(limit, _ESTIMATED) if limit and were_cut else None


class _Axis(NamedTuple):
    label: str
    amount: Callable[[Pool], _Amount | None] | None
    missing: str
    """What a run lacks that is not drawn, and how to get it."""


_AXES = {
    "length": _Axis(
        "Tokens read for a question (log scale)",
        _tokens_read,
        "no text read, or no record of it. `sweep --max-length N`, repeated, makes runs at several lengths",
    ),
    "place": _Axis(
        "Place of the evidence in the book",
        None,
        "no evidence_place. Make the runs on whole books, with --overflow around-section",
    ),
    "tokens": _Axis(
        "Input and output tokens for a question (log scale)",
        _tokens_spent,
        "no count of tokens. A server counts them, and your own system can give Answer(input_tokens=...). "
        "--against length estimates them",
    ),
    "cost": _Axis(
        "Cost of a question (log scale)",
        lambda pool: _spent(pool, pool.usage.cost),
        "no cost above 0. Give --input-price and --output-price for a server, or Answer(cost=...) from your own system",
    ),
}


def make_plot(layout: Layout, against: str | None = None) -> Plot:
    """Without `against`, it has the panels for length and place, where the runs have their data."""
    if against is not None:
        require_known("--against", against, _AXES)
    series = _series(layout)
    if not (pools := [pool for own in series.values() for pool in own]):
        raise InputError(
            "The runs have no scores, because their answer keys are withheld. Evaluate on keyed questions."
        )
    if len(tasks := sorted({pool.results.task for pool in pools})) > 1:
        raise InputError(f"The runs are of different tasks ({', '.join(tasks)}), with no one metric. Plot each alone.")
    wanted = [against] if against else ["length", "place"]
    notes: list[str] = []
    found = (_by_place(series) if name == "place" else _by_amount(name, series, notes) for name in wanted)
    panels = [panel for panel in found if panel]
    if not panels:
        raise InputError(
            " ".join(["There is nothing to plot.", *(f"The runs have {_AXES[n].missing}." for n in wanted)])
        )
    if any(pool.answer_keys != pools[0].answer_keys for pool in pools):
        notes.append("The runs are on different questions, so their points differ by more than what they read.")
    questions = {column.questions for column in layout.columns}
    shown = [*(questions if len(questions) == 1 else ()), *layout.shared_settings]
    return Plot(metric_name(pools[0].task.headline), ", ".join(shown), panels, notes)


def _series(layout: Layout) -> Series:
    several = len({column.questions for column in layout.columns}) > 1
    series = defaultdict(list)
    for system in layout.systems:
        for column in layout.columns:
            if (pool := layout.pools.get((system, column))) and pool.results.is_scored:
                series[f"{system} on {column.questions}" if several else system].append(pool)
    return series


def _by_amount(against: str, series: Series, notes: list[str]) -> Panel | None:
    """A pool whose amount is unknown, or is 0, has no place on a log scale. It is left out, and added to `notes`."""
    axis, curves, drawn, left_out = _AXES[against], defaultdict(list), [], []
    assert axis.amount
    for name, pools in series.items():
        for pool in pools:
            if (amount := axis.amount(pool)) and amount.value > 0:
                curves[name].append(_point(amount.value, pool)._replace(caveat=amount.caveat))
                drawn.append(pool)
            else:
                left_out.append(f"{name} at {length_name(_max_length(pool))}" if len(pools) > 1 else name)
    if left_out:
        notes.append(f"Not drawn against {against}: {format_list(left_out)}. These runs have {axis.missing}.")
    ordered = {name: sorted(points, key=lambda point: point.x) for name, points in curves.items()}
    return _panel(against, "at each point", ordered, drawn) if drawn else None


def _by_place(series: Series) -> Panel | None:
    """Of each system, the pool that was allowed to read most."""
    placed = {
        name: pool
        for name, pools in series.items()
        for pool in pools
        if any(_part(each) is not None for each in pool.predictions)
    }
    if not placed:
        return None

    def point(pool: Pool, part: int) -> Point | None:
        own = pool.only(lambda _, each: _part(each) == part)
        return _point((part + 0.5) / _BOOK_PARTS, own) if own.runs else None

    curves = {name: [p for part in range(_BOOK_PARTS) if (p := point(pool, part))] for name, pool in placed.items()}
    lengths = set(map(_max_length, placed.values()))
    if len(lengths) > 1:
        where = "in each part,\nat each system's longest input"
    else:
        where = "".join(["in each part", *(f", at {length_name(length)}" for length in lengths if length)])
    return _panel("place", where, curves, list(placed.values()))


def _part(prediction: Prediction) -> int | None:
    place = prediction.evidence_place
    return None if place is None else min(int(place * _BOOK_PARTS), _BOOK_PARTS - 1)


def _max_length(pool: Pool) -> int | None:
    return pool.results.settings.get("max_length")


def _point(x: float, pool: Pool) -> Point:
    return Point(x, pool.score.value, pool.score.interval, len(pool.answer_keys))


def _panel(against: str, where: str, curves: dict[str, list[Point]], pools: list[Pool]) -> Panel:
    """Where chance differs between runs, the highest is drawn."""
    floors = [floor for pool in pools if (floor := floor_of(pool.floors))]
    title = f"n = {_span([point.n for points in curves.values() for point in points])} {where}"
    if max(repeats := [len(pool.runs) for pool in pools]) > 1:
        title += f", pooled over {_span(repeats)} runs"
    return Panel(against, title, curves, max(floors, key=lambda floor: floor[1], default=None))


def _span(counts: list[int]) -> str:
    return " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))


_STYLE = {
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "svg.fonttype": "none",
    "svg.hashsalt": _CREATOR,
    "savefig.dpi": 300,
}
# Okabe and Ito's colours, which colour-blind readers can tell apart. Shapes do the same in grey print.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
_MARKERS = "os^Dv<>P"
_CAVEAT_FILLS: dict[str, dict[str, Any]] = {
    "": {},
    _SELF_REPORTED: {"markerfacecolor": "white"},
    _ESTIMATED: {"fillstyle": "left", "markerfacecoloralt": "white"},
}
_FLOOR_LINE: dict[str, Any] = {"color": "0.4", "linestyle": ":", "linewidth": 1}
_PANEL_INCHES, _HEIGHT_INCHES, _KEY_LINE_INCHES = 3.4, 2.6, 0.17
_CHARACTERS_PER_PANEL = 46
_SPREAD_POINTS, _MOST_SPREAD_POINTS = 3.5, 18
# Points nearer than this share of a log axis would hide each other's intervals.
_CROWDED = 0.015

Look = dict[str, Any]


def _draw(plot: Plot, form: str) -> bytes:
    file = io.BytesIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        _figure(plot).savefig(file, format=form, metadata=_METADATA[form], bbox_inches="tight", pad_inches=0.04)
    if form != "svg" and any("missing from" in str(each.message) for each in caught):
        logger.warning("The font lacks a character of a name, which shows as a box. An SVG file keeps it.")
    return file.getvalue()


def _figure(plot: Plot) -> Figure:
    names = list(dict.fromkeys(name for panel in plot.panels for name in panel.curves))
    looks = {name: _look(number) for number, name in enumerate(names)}
    key, room = _key(plot, looks), _CHARACTERS_PER_PANEL * len(plot.panels)
    labels = [textwrap.fill(one_line(name), room, break_on_hyphens=False) for name, _ in key]
    across = max(1, min(len(key), (room + 8) // (max(map(len, labels)) + 8)))
    key_lines = math.ceil(sum(1 + label.count("\n") for label in labels) / across)
    size = _PANEL_INCHES * len(plot.panels), _HEIGHT_INCHES + _KEY_LINE_INCHES * key_lines
    figure = Figure(figsize=size, layout="constrained")
    figure.suptitle(textwrap.fill(one_line(plot.questions), room + 8))
    all_axes = figure.subplots(1, len(plot.panels), sharey=True, squeeze=False)[0]
    for axes, panel in zip(all_axes, plot.panels, strict=True):
        _draw_panel(axes, panel, looks)
    all_axes[0].set_ylabel(f"{plot.metric[0].upper()}{plot.metric[1:]} (95% interval)")
    lines = [line for _, line in key]
    legend = figure.legend(lines, ["name"] * len(key), loc="outside lower center", ncols=across, frameon=False)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)  # Set afterwards, because matplotlib may drop a label that starts with an underscore.
    return figure


def _look(number: int) -> Look:
    colour, marker = _COLOURS[number % len(_COLOURS)], _MARKERS[number % len(_MARKERS)]
    return {"color": colour, "marker": marker, "markersize": 4, "markeredgewidth": 0.8, "linewidth": 1.1}


def _key(plot: Plot, looks: dict[str, Look]) -> list[tuple[str, Line2D]]:
    key = [(name, Line2D([], [], **look)) for name, look in looks.items()]
    key += [(name, Line2D([], [], **_FLOOR_LINE)) for name in sorted({p.floor[0] for p in plot.panels if p.floor})]
    caveats = {point.caveat for panel in plot.panels for points in panel.curves.values() for point in points}
    grey: Look = _look(0) | {"color": "0.4", "linestyle": ""}
    return key + [(each, Line2D([], [], **grey, **_CAVEAT_FILLS[each])) for each in sorted(caveats - {""})]


def _draw_panel(axes: Axes, panel: Panel, looks: dict[str, Look]) -> None:
    every_x = [point.x for points in panel.curves.values() for point in points]
    nearness = _set_place_axis(axes) if panel.against == "place" else _set_log_axis(axes, every_x)
    for name, points in panel.curves.items():
        moved = axes.transData + ScaledTranslation(_nudge(name, panel, nearness), 0, axes.figure.dpi_scale_trans)
        look: Look = looks[name] | {"transform": moved}
        line: Look = look | {"marker": ""}
        bar: Look = line | {"linewidth": 0.7}
        axes.plot([point.x for point in points], [point.value for point in points], **line)
        for point in points:
            if point.interval:
                axes.plot([point.x] * 2, point.interval, **bar)
            axes.plot([point.x], [point.value], **look, **_CAVEAT_FILLS[point.caveat])
            axes.update_datalim([(point.x, y) for y in [point.value, *(point.interval or [])]])
    if panel.floor:
        axes.axhline(panel.floor[1], **_FLOOR_LINE)
        axes.update_datalim([(every_x[0], panel.floor[1])], updatex=False)
    axes.autoscale_view(scalex=False)
    axes.set_xlabel(_AXES[panel.against].label)
    axes.set_title(panel.title)
    axes.grid(axis="y", color="0.92", linewidth=0.6)
    axes.set_axisbelow(True)


def _nudge(name: str, panel: Panel, nearness: float) -> float:
    """In inches. Curves that have points within a factor of `nearness` stand side by side, so no interval hides."""
    own = [point.x for point in panel.curves[name]]
    crowd = [
        other
        for other, points in panel.curves.items()
        if any(max(x, point.x) <= nearness * min(x, point.x) for x in own for point in points)
    ]
    return (crowd.index(name) - (len(crowd) - 1) / 2) * min(_SPREAD_POINTS, _MOST_SPREAD_POINTS / len(crowd)) / 72


def _set_log_axis(axes: Axes, every_x: list[float]) -> float:
    """Returns the factor within which two points crowd each other."""
    ratio = max(every_x) / min(every_x)
    margin = max(ratio**0.1, (10 / ratio) ** 0.5)  # The axis spans a factor of ten at least, so that it has ticks.
    axes.set_xscale("log")
    axes.set_xlim(min(every_x) / margin, max(every_x) * margin)
    span = ratio * margin**2
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if span < 60 else (1, 3) if span < 300 else (1,)))
    axes.xaxis.set_major_formatter(lambda x, _: significant(x))
    axes.xaxis.set_minor_formatter(NullFormatter())
    return span**_CROWDED


def _set_place_axis(axes: Axes) -> float:
    parts = range(_BOOK_PARTS)
    names = [f"{100 * part // _BOOK_PARTS}–{100 * (part + 1) // _BOOK_PARTS}%" for part in parts]
    axes.set_xticks([(part + 0.5) / _BOOK_PARTS for part in parts], names)
    axes.set_xlim(0, 1)
    return 1
