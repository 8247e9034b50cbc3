"""The report: from run folders to one page, with a section for each set of questions."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from harness.publishing.labels import how_scored, model_name, named_settings, public_settings
from harness.publishing.pages import GENERATOR, render, score_meaning
from harness.publishing.report.questions import Texts, question_list, text_finder
from harness.runs.comparison import compare_runs
from harness.runs.folder import RESULTS_NAME, Run, read_scored_run, run_folders
from harness.tasks import TASKS
from harness.tasks.breakdown import groups
from harness.tasks.predictions import Prediction
from qa_corpus.support.errors import InputError
from qa_corpus.support.intervals import mean_interval
from qa_corpus.support.storage import write_atomically

_SCRIPTS = ("cards.js", "search.js", "filters.js")
_SUFFIXES = (".html", ".htm")


def write_report(
    folders: Sequence[str | Path], out: Path, *, data: str | Path | None = None, scores_only: bool = False
) -> None:
    """Runs on the same questions stand side by side. Other questions get a section of their own."""
    _require_replaceable(out)
    by_questions: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in {run.folder.resolve(): run for run in chain.from_iterable(map(_runs_in, folders))}.values():
        by_questions[run.results.task, run.results.questions_hash].append(run)
    find = text_finder(data)
    sections = [_section(runs, [] if scores_only else list(map(find, runs))) for runs in by_questions.values()]
    page = render("report.html", _SCRIPTS, sections=sections)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, page.encode(errors="replace"))


def _runs_in(place: str | Path) -> list[Run]:
    """A sweep's folder stands for its runs, in the order of their names."""
    folder = Path(place).expanduser()
    holds_runs = folder.is_dir() and not (folder / RESULTS_NAME).exists()
    return list(map(read_scored_run, sorted(run_folders(folder)) if holds_runs else [place]))


def _require_replaceable(out: Path) -> None:
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give --out a file, such as {out / 'report.html'}.")
    if out.suffix.lower() not in _SUFFIXES:
        raise InputError(
            f"The report is a web page, and {out} is not named as one. Give --out a name that ends in .html. "
            "For scores as CSV, Markdown or LaTeX, use: sparknotes-qa table RUN... --format csv"
        )
    if out.exists():
        with out.open("rb") as file:
            start = file.read(1024)
        if start and GENERATOR.encode() not in start:
            raise InputError(f"{out} is not a page from sparknotes-qa, and is left as it is. Choose another --out.")


def _section(runs: list[Run], texts: list[Texts]) -> dict[str, Any]:
    first = runs[0].results
    configs = list(dict.fromkeys(run.results.config for run in runs))
    notes: dict[str, list[int]] = defaultdict(list)
    for number, run in enumerate(runs, 1):
        for note in run.results.notes:
            notes[note].append(number)
    systems = [_system(run, runs[0], name_config=len(configs) > 1) for run in runs]
    return {
        "title": f"{', '.join(configs)} · {first.split}",
        "n": first.n,
        "works": first.works,
        "task": TASKS[first.task],
        "systems": [system | {"name": _name(system, systems)} for system in systems],
        "notes": notes,
        "plots": plots(runs, texts[0].titles if texts else {}),
        "list": question_list(runs, texts) if texts else None,
    }


def _name(system: dict[str, Any], systems: list[dict[str, Any]]) -> str:
    """The model, with whatever tells this run from others of the same model."""
    alike = [other["details"] for other in systems if other["model"] == system["model"]]
    own = [detail for detail in system["details"] if not all(detail in details for details in alike)]
    return f"{system['model']} ({', '.join(own)})" if own else system["model"]


def _system(run: Run, first: Run, name_config: bool) -> dict[str, Any]:
    results = run.results
    details = how_scored(results.scorer, results.source, public_settings(results))
    return {
        "model": model_name(results.source),
        "details": [results.config] * name_config + named_settings(results.build) + details,
        "metrics": results.metrics,
        "controls": results.controls,
        "against_first": None if run is first else compare_runs(run.folder, first.folder),
        "flags": [],
        "score_meaning": score_meaning(results),
    }


class Point(NamedTuple):
    value: float
    interval: list[float] | None


class PlotRow(NamedTuple):
    name: str
    n: int
    points: list[Point]


def plots(runs: Sequence[Run], titles: dict[str, str]) -> dict[str, list[PlotRow]]:
    """The first run says which questions are of which kind, so that every run is measured on the same ones."""
    task = TASKS[runs[0].results.task]
    credits = [{each.id: task.credit(each) for each in run.predictions} for run in runs]

    def row(name: str, members: Sequence[Prediction]) -> PlotRow:
        works = [each.work_id for each in members]
        values = [[credit[each.id] for each in members] for credit in credits]
        return PlotRow(name, len(members), [Point(fmean(own), mean_interval(own, works)) for own in values])

    by_work: dict[str, list[Prediction]] = defaultdict(list)
    for prediction in runs[0].predictions:
        by_work[prediction.work_id].append(prediction)
    rows = [row(titles.get(work, work), members) for work, members in by_work.items()]
    found = {"work": sorted(rows, key=lambda each: -fmean(point.value for point in each.points))}
    for grouping, name, members in groups(runs[0].predictions):
        found.setdefault(grouping.replace("_", " "), []).append(row(name, members))
    return found
