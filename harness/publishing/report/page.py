"""The report: from run folders to one page, with a section for each set of questions.

A section lists its runs from the best down. Each is known by a letter, since a number would be taken for a rank.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from statistics import fmean
from string import ascii_uppercase
from typing import Any, NamedTuple

from harness.publishing import labels
from harness.publishing.pages import GENERATOR, render, score_meaning
from harness.publishing.report.questions import question_list, texts_of_run, titles_in
from harness.runs.comparison import Contender, compare_runs
from harness.runs.folder import RESULTS_NAME, Run, read_answered_run, run_folders
from harness.tasks import TASKS
from harness.tasks.breakdown import groups
from harness.tasks.predictions import Prediction, usage_of
from harness.tasks.rows import Rows, open_rows
from qa_corpus.support.errors import InputError
from qa_corpus.support.formatting import counted
from qa_corpus.support.intervals import mean_interval
from qa_corpus.support.storage import write_atomically

logger = logging.getLogger(__name__)

_SCRIPTS = ("cards.js", "search.js", "filters.js")
_SUFFIXES = (".html", ".htm")
# Not the breakdown's categories, which are keyword rules with misleading names: "deductive" has the word "true".
_PLOTTED = ("kind", "about", "question_word")


class Point(NamedTuple):
    value: float
    interval: list[float] | None


class PlotRow(NamedTuple):
    name: str
    n: int
    points: list[Point]


def write_report(
    folders: Sequence[str | Path], out: Path, *, data: str | Path | None = None, scores_only: bool = False
) -> None:
    """`data` stands in for the dataset that each run names."""
    _require_replaceable(out)
    by_questions: dict[tuple[str, str, str], list[Run]] = defaultdict(list)
    for run in {run.folder.resolve(): run for run in chain.from_iterable(map(_runs_in, folders))}.values():
        by_questions[run.results.task, run.results.questions_hash, labels.hidden_options(run.results.settings)].append(
            run
        )
    opened = cache(open_rows)

    def rows_of(run: Run) -> Rows:
        return opened(data or run.results.data, run.results.config, run.results.split)

    sections = [_section(sorted(runs, key=_standing), rows_of, scores_only) for runs in by_questions.values()]
    page = render("report.html", _SCRIPTS, sections=sections)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, page.encode(errors="replace"))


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


def _runs_in(place: str | Path) -> list[Run]:
    """A sweep's folder stands for its runs, in the order of their names."""
    folder = Path(place).expanduser()
    holds_runs = folder.is_dir() and not (folder / RESULTS_NAME).exists()
    return list(map(read_answered_run, sorted(run_folders(folder)) if holds_runs else [place]))


def _standing(run: Run) -> tuple[bool, float]:
    """A run that was told where the answer is shows a ceiling, so it comes last and cannot be named the best."""
    return _was_told(run), -round(_score(run), 12)


def _was_told(run: Run) -> bool:
    results = run.results
    return bool(results.chosen_with_answer) or labels.is_told_where(results.config, results.build, results.settings)


def _score(run: Run) -> float:
    return run.results.metrics[TASKS[run.results.task].headline]


def _section(runs: list[Run], rows_of: Callable[[Run], Rows], scores_only: bool) -> dict[str, Any]:
    first = runs[0].results
    configs = sorted({run.results.config for run in runs})
    build = labels.shared_settings([run.results.build for run in runs])
    systems = [_system(run, runs[0], build, name_config=len(configs) > 1) for run in runs]
    notes: dict[str, list[int]] = defaultdict(list)
    for place, run in enumerate(runs):
        systems[place] |= {"letter": _letter(place), "name": _name(systems[place], systems)}
        for note in labels.public_notes(run.results) if scores_only else run.results.notes:
            notes[note].append(place)
    texts = [] if scores_only else [texts_of_run(run, rows_of) for run in runs]
    letters = [system["letter"] for system in systems]
    title = [", ".join(configs), first.split, *labels.named_settings(build), labels.hidden_options(first.settings)]
    return {
        "title": " · ".join(filter(None, title)),
        "n": first.n,
        "works": first.works,
        "task": TASKS[first.task],
        "systems": systems,
        "contenders": [each for each in systems if each["was_told"] == systems[0]["was_told"]],
        "notes": dict(sorted(notes.items(), key=lambda note: -len(note[1]))),
        "plots": _plots(runs, texts[0].titles if texts else _titles_if_at_hand(runs[0], rows_of)),
        "list": question_list(runs, texts) | {"letters": letters} if texts else None,
    }


def _system(run: Run, best: Run, shared_build: dict[str, Any], name_config: bool) -> dict[str, Any]:
    results = run.results
    build = {name: value for name, value in results.build.items() if name not in shared_build}
    details = labels.how_scored(results.scorer, results.source, labels.public_settings(results))
    if results.name:
        details.insert(0, labels.model_name(results.source))
    flags = labels.conditions(results.settings, _was_told(run))
    if results.failed:
        flags.append(f"{counted(results.failed, 'question')} failed")
    return {
        "model": labels.system_name(results),
        "details": ([results.config] if name_config else []) + labels.named_settings(build) + details,
        "metrics": results.metrics,
        "evidence_from": results.evidence_from,
        "usage": (results.usage or usage_of(run.predictions)).model_dump(),
        "controls": results.controls,
        "was_told": _was_told(run),
        "against_best": None if run is best else _difference(run, best),
        "flags": flags,
        "score_meaning": score_meaning(results),
    }


def _difference(run: Run, other: Run) -> dict[str, Any]:
    """In the headline metric. One that is no mean over questions, such as entailment's F1, has no interval."""
    task = TASKS[run.results.task]
    if task.headline == task.compared_by:
        return compare_runs(run.folder, other.folder)
    ours, theirs = (Contender(task, each.predictions) for each in (run, other))
    return {"difference": _score(run) - _score(other), "low": None, "high": None, "p": ours.p_value(theirs)}


def _letter(place: int) -> str:
    """A to Z, and then AA, as a spreadsheet's columns go."""
    rounds, letter = divmod(place, len(ascii_uppercase))
    return (_letter(rounds - 1) if rounds else "") + ascii_uppercase[letter]


def _name(system: dict[str, Any], systems: list[dict[str, Any]]) -> str:
    """The model, with whatever tells this run from others of the same model."""
    alike = [other["details"] for other in systems if other["model"] == system["model"]]
    own = [detail for detail in system["details"] if not all(detail in details for details in alike)]
    return f"{system['model']} ({', '.join(own)})" if own else system["model"]


def _titles_if_at_hand(run: Run, rows_of: Callable[[Run], Rows]) -> dict[str, str]:
    """A page of scores alone can do without the dataset."""
    try:
        return titles_in(rows_of(run))
    except InputError:
        logger.warning("The dataset of %s does not open, so works are named by their ids. Give --data.", run.folder)
        return {}


def _plots(runs: Sequence[Run], titles: dict[str, str]) -> dict[str, list[PlotRow]]:
    """Each run's mean credit in each kind of question and each work. The first run says which is of which kind."""
    task = TASKS[runs[0].results.task]
    credits = [{each.id: task.credit(each) for each in run.predictions} for run in runs]

    def row(name: str, members: Sequence[Prediction]) -> PlotRow:
        works = [each.work_id for each in members]
        values = [[credit[each.id] for each in members] for credit in credits]
        return PlotRow(name, len(members), [Point(fmean(own), mean_interval(own, works)) for own in values])

    found: dict[str, list[PlotRow]] = {}
    for grouping, name, members in groups(runs[0].predictions):
        if grouping in _PLOTTED:
            found.setdefault(grouping, []).append(row(name, members))
    by_work: dict[str, list[Prediction]] = defaultdict(list)
    for prediction in runs[0].predictions:
        by_work[prediction.work_id].append(prediction)
    rows = [row(titles.get(work, work), members) for work, members in by_work.items()]
    return found | {"work": sorted(rows, key=lambda each: -fmean(point.value for point in each.points))}
