"""Several models, configurations and lengths. Each combination is a cell, with a run folder of its own."""

import gc
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path, PureWindowsPath
from typing import Any

from harness.baselines.rules import RULES
from harness.context.fitter import by_context
from harness.evaluation.cost import Allowance, confirm_cost
from harness.evaluation.earlier_answers import CHOICES, Choice, choice_of, described_answers, earlier_answers
from harness.evaluation.kept_model import KeptModel
from harness.evaluation.novel import NAME as NOVEL_READER
from harness.evaluation.own_systems import is_own
from harness.evaluation.plan import Plan, checked_settings, plan_run
from harness.evaluation.run import carry_out, count_requests, has_controls, kept_scores, slug
from harness.evaluation.scoring import journal_replies
from harness.evaluation.sweep_cells import Cell, cells_by_model
from harness.evaluation.workers import Workers
from harness.outputs import Reply
from harness.questions import Question
from harness.runs.folder import Journal, locked, supersede
from harness.runs.results import Results
from harness.scorers.endpoint import ServerScorer
from harness.scorers.stops import tokens_of
from harness.settings import FOR_ENDPOINTS, FOR_LANGUAGE_MODELS, Settings
from harness.tasks import TASKS
from harness.tasks.rows import Rows, open_rows
from qa_corpus.support.errors import InputError, first_line, require_positive
from qa_corpus.support.storage import hash_value

logger = logging.getLogger(__name__)

_TOTALLED = ("requests", "prompt_tokens", "price")


def run_sweep(
    models: Sequence[str],
    *,
    data: str | Path,
    out: Path,
    configs: Sequence[str] = (),
    max_lengths: Sequence[int | str] = (),
    split: str = "test",
    scorer: str | None = None,
    limit: int | None = None,
    revision: str | None = None,
    retriever: str | None = None,
    prompt: str | Path | None = None,
    dry_run: bool = False,
    resume: bool = False,
    overwrite: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """Returns the `cells`, and how many `failed`. A dry run also has the totals of an endpoint's requests."""
    grid = cells_by_model(models, configs, max_lengths)
    planned = [cell for own in grid.values() for cell in own]
    shortest = min((cell["max_length"] for cell in planned if cell["max_length"] is not None), default=None)
    if settings.get("overflow") == "around-section" and settings.get("shortest_length") is None:
        settings["shortest_length"] = shortest
    # With the shortest, so that a length that no cell could have is refused at once.
    shared = checked_settings(settings | {"max_length": shortest}, retriever, prompt)
    require_positive(limit=limit)
    if shared.reader.reader and NOVEL_READER not in models:
        raise InputError(f"--reader is for {NOVEL_READER}. Leave it out, or add {NOVEL_READER} to the models.")
    if (out := out.expanduser()).exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    sweep = _Sweep(cache(partial(open_rows, data, split=split)), out, limit, dry_run, choice_of(resume, overwrite))
    keep = partial(_kept, settings=shared, scorer=scorer, revision=revision, retriever=retriever)
    sweep.prepare(grid, keep)
    cells: list[Cell] = []
    for model, own in grid.items():
        kept = keep(model)
        for cell in own:
            logger.info("Cell %d of %d: %s", len(cells) + 1, len(planned), cell_name(cell))
            cells.append(sweep.attempt(cell, kept))
        del kept
        gc.collect()  # Before the next model's weights are loaded.
    totals = {name: sum(cell.get(name, 0) for cell in cells) for name in _TOTALLED[: 2 + shared.endpoint.has_prices]}
    found = {"cells": cells, "failed": sum(cell["status"] == "failed" for cell in cells)}
    return {"dry_run": True} | totals | found if dry_run else found


def cell_name(cell: Cell) -> str:
    length = f" at {cell['max_length']} tokens" if cell["max_length"] else ""
    return f"{cell['model']} on {cell['config'] or 'the default configuration'}{length}"


def _kept(model: str, settings: Settings, scorer: str | None, revision: str | None, retriever: str | None) -> KeptModel:
    """A flag for one kind of model passes the others by, so that a baseline can stand beside an endpoint."""
    if model != NOVEL_READER:
        settings = settings.with_flags(reader=None)
    else:
        settings, retriever = settings.with_flags(retriever=None), None
    if not is_own(model):
        settings = settings.with_flags(batch_size=None)
    if is_own(model) or model in RULES:
        settings, scorer, revision = _without(settings, FOR_LANGUAGE_MODELS), None, None
    elif model == NOVEL_READER and not settings.reader.reader:
        settings, scorer, revision = _without(settings, ("endpoint", *FOR_ENDPOINTS)), None, None
    return KeptModel(model, settings, scorer, revision, retriever)


def _without(settings: Settings, names: Sequence[str]) -> Settings:
    return settings.with_flags(**dict.fromkeys(names))


@dataclass
class _Sweep:
    rows_of: Callable[[str | None], Rows]
    out: Path
    limit: int | None
    dry_run: bool
    choice: Choice
    spent: int = 0
    """The tokens of the cells so far, which count towards --max-tokens-total."""
    confirmed: set[Path] = field(default_factory=set)
    """The cells whose cost was counted and agreed to beforehand."""

    def prepare(self, grid: dict[str, list[Cell]], keep: Callable[[str], KeptModel]) -> None:
        """Settles, before any work, what becomes of earlier answers and whether the whole cost is agreed to."""
        models = {name: keep(name) for name in grid}
        cells: dict[Path, tuple[Cell, KeptModel]] = {}
        for cell in (cell for own in grid.values() for cell in own):
            with suppress(Exception):  # Here and below, the cell reports its own fault when its turn comes.
                cells[self._folder(cell)] = cell, models[cell["model"]]
        workers = Workers(next(iter(models.values())).settings.model.device)
        described = [described_answers(folder) for folder, (_, model) in cells.items() if not model.is_provable]
        if not self.choice and (held := workers.gathered([f"{each}." for each in described if each])[0]):
            raise InputError("\n".join([*held, CHOICES]))
        if self.dry_run:
            return
        requests = {}
        for folder, (cell, model) in cells.items():
            if model.settings.endpoint.endpoint is not None and not model.settings.endpoint.max_tokens_total:
                with suppress(Exception):
                    requests[folder] = self._waiting(self._plan(cell, model), folder)
        confirm_cost(list(requests.values()))
        self.confirmed = set(requests)
        # All at once, so that a sweep that is killed and resumed keeps no cell from before.
        for folder, (cell, model) in cells.items():
            if self.choice == "overwrite" and workers.gathered(folder.is_dir())[0]:
                with suppress(Exception):
                    plan = self._plan(cell, model)
                    if workers.is_first and earlier_answers(plan, folder, self.choice).discards:
                        with locked(folder):
                            supersede(folder, plan.key if plan.is_provable else None)

    def _folder(self, cell: Cell) -> Path:
        rows = self.rows_of(cell["config"])
        return self.out / _folder_name(cell | {"config": rows.config}, rows.split)

    def _plan(self, cell: Cell, model: KeptModel) -> Plan:
        settings = model.settings.with_flags(max_length=cell["max_length"])
        return plan_run(model, self.rows_of(cell["config"]), self.limit, settings)

    def _waiting(self, plan: Plan, folder: Path) -> tuple[ServerScorer, list[list[Question]]]:
        kept = kept_scores(plan, folder, earlier_answers(plan, folder, self.choice))
        scorer = (plan := plan.narrowed()).scorer()
        assert isinstance(scorer, ServerScorer)
        return scorer, by_context([each for each in plan.questions(scorer)[0] if each.key not in kept])

    def attempt(self, cell: Cell, model: KeptModel) -> Cell:
        try:
            cell = cell | {"config": self.rows_of(cell["config"]).config}
            plan, folder = self._plan(cell, model), self._folder(cell)
            outcome = self._foreseen(plan, folder) if self.dry_run else self._scored(plan, folder)
            return cell | {"run_folder": str(folder)} | outcome
        except Exception as error:  # A model or its library may raise anything, and the other cells can still run.
            if Workers(model.settings.model.device).count > 1:
                raise  # The other processes would wait for this one.
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {first_line(error)}"
            logger.warning("%s failed: %s", cell_name(cell), cause)
            return cell | {"status": "failed", "error": cause}

    def _scored(self, plan: Plan, folder: Path) -> Cell:
        try:
            results, is_new = carry_out(plan, folder, self.choice, Allowance(folder in self.confirmed, self.spent))
        except InputError:
            self.spent += sum(map(tokens_of, journal_replies(Journal(folder, plan.key))))
            raise
        self.spent += tokens_of(Reply.from_stored(results.replies))
        return {"status": "scored" if is_new else "skipped"} | _figures(results)

    def _foreseen(self, plan: Plan, folder: Path) -> Cell:
        earlier = earlier_answers(plan, folder, self.choice)
        if earlier.finished and has_controls(earlier.finished, plan):
            return {"status": "skipped"} | _figures(earlier.finished)
        answered = kept_scores(plan, folder, earlier)
        status = {"status": "to resume" if answered else "to score"}
        if plan.settings.endpoint.endpoint is None:
            # Which chapters fit is known only to a loaded model.
            return status | {"n": None if plan.settings.context.around_section else len(plan.task.examples)}
        plan = plan.narrowed()
        counts = {name: value for name, value in count_requests(plan, answered).items() if name != "prompt"}
        return status | {"n": len(plan.task.examples)} | counts


def _figures(results: Results) -> Cell:
    metric = TASKS[results.task].headline
    score, interval = results.metrics.get(metric), results.metrics.get(f"{metric}_interval")
    return {"n": results.n, "metric": metric, "score": score, "interval": interval, "notes": results.notes}


def _folder_name(cell: Cell, split: str) -> str:
    """The hash tells apart models whose names end alike."""
    model = slug(PureWindowsPath(cell["model"]).name).strip(".-")
    parts = [model, hash_value(cell["model"])[:6], slug(cell["config"]), slug(split), cell["max_length"]]
    return "-".join(str(part) for part in parts if part)
