"""Several models, configurations and lengths. Each combination is a cell, with a run folder of its own."""

import gc
import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import product
from pathlib import Path, PureWindowsPath
from typing import Any

from harness.context.fitter import by_context
from harness.endpoints.cost import confirm_cost
from harness.endpoints.scoring import ServerScorer, tokens_of
from harness.evaluation.earlier_answers import (
    CHOICES,
    Choice,
    choice_of,
    described_answers,
    discard_answers,
    earlier_answers,
    is_complete,
    kept_answers,
)
from harness.evaluation.plan import Plan, checked_settings, plan_run
from harness.evaluation.run import checked_name, count_requests, run_plan, slug
from harness.evaluation.scoring import journal_replies
from harness.evaluation.workers import Workers
from harness.outputs import Reply
from harness.questions import Question
from harness.runs.folder import Journal, locked
from harness.runs.results import Results
from harness.settings import Settings, flag_of
from harness.systems import system_class
from harness.systems.system import IN_STORED_KEYS, System, advice_on
from harness.tasks import TASKS
from harness.tasks.rows import Rows, open_rows
from qa_corpus.support.errors import InputError, first_line, require_positive
from qa_corpus.support.storage import hash_value

logger = logging.getLogger(__name__)

Cell = dict[str, Any]
"""`model`, `config`, `max_length` and any `repeat`. A sweep adds `status`, and `run_folder` and figures or `error`."""

_SHARED = ""
_TOTALLED = ("requests", "prompt_tokens", "price")


def run_sweep(
    models: Sequence[str],
    *,
    data: str | Path,
    out: Path,
    configs: Sequence[str] = (),
    max_lengths: Sequence[int | str] = (),
    names: Sequence[str] = (),
    repeats: int = 1,
    split: str = "test",
    limit: int | None = None,
    retriever: str | None = None,
    prompt: str | Path | None = None,
    dry_run: bool = False,
    resume: bool = False,
    overwrite: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """Returns the `cells`, and how many `failed`. A dry run also has the totals of an endpoint's requests."""
    require_positive(limit=limit, repeats=repeats)
    grid = _cells_by_model(models, configs, max_lengths, repeats)
    planned = [cell for own in grid.values() for cell in own]
    shortest = min((cell["max_length"] for cell in planned if cell["max_length"] is not None), default=None)
    if settings.get("overflow") == "around-section" and settings.get("shortest_length") is None:
        settings["shortest_length"] = shortest
    # With the shortest, so that a length that no cell could have is refused at once.
    shared = checked_settings(settings | {"max_length": shortest}, retriever, prompt)
    unused = [system_class(model, shared).unused_flags(shared) for model in grid]
    if by_all := [name for name in unused[0] if all(name in each for each in unused)]:
        raise InputError(f"{flag_of(by_all[0])} has no effect on any model of this sweep. {advice_on(by_all[0])}")
    if (out := out.expanduser()).exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    rows_of = cache(partial(open_rows, data, split=split))
    sweep = _Sweep(rows_of, out, limit, dry_run, choice_of(resume, overwrite), _names(names, list(grid)))
    sweep.prepare(planned, {model: _system(model, shared) for model in grid})
    cells: list[Cell] = []
    for model, own in grid.items():
        system = _system(model, shared)
        for cell in own:
            logger.info("Cell %d of %d: %s", len(cells) + 1, len(planned), cell_name(cell))
            cells.append(sweep.attempt(cell, system))
        del system
        gc.collect()  # Before the next model's weights are loaded.
    totals = {name: sum(cell.get(name, 0) for cell in cells) for name in _TOTALLED[: 2 + shared.endpoint.has_prices]}
    found = {"cells": cells, "failed": sum(cell["status"] == "failed" for cell in cells)}
    return {"dry_run": True} | totals | found if dry_run else found


def cell_name(cell: Cell) -> str:
    length = f" at {cell['max_length']} tokens" if cell["max_length"] else ""
    repeat = f", repeat {cell['repeat']}" if "repeat" in cell else ""
    return f"{cell['model']} on {cell['config'] or 'the default configuration'}{length}{repeat}"


def _system(model: str, settings: Settings) -> System:
    """A flag for one kind of system passes the others by, so that a baseline can stand beside an endpoint."""
    kind = system_class(model, settings)
    passed_by = set(kind.unused_flags(settings)) - IN_STORED_KEYS
    if "overflow" in passed_by:  # Without it, this system would be asked other questions than the rest.
        raise InputError(f"--overflow has no effect on {model}. Score it apart from this sweep.")
    if "scorer" not in kind.flags_taken(settings):
        passed_by.add("form")
    own = settings.with_flags(**dict.fromkeys(passed_by))
    return kind(model, own, own.context.retriever)


def _cells_by_model(
    models: Sequence[str], configs: Sequence[str], max_lengths: Sequence[int | str], repeats: int
) -> dict[str, list[Cell]]:
    """A configuration or a length may be written as MODEL=VALUE."""
    names, lengths = _by_model("--config", configs, models), _by_model("--max-length", max_lengths, models)
    numbers = [{"repeat": number} for number in range(1, repeats + 1)] if repeats > 1 else [{}]
    grid = {}
    for model in models:
        own_names: Sequence[str | None] = list(dict.fromkeys(names[model] or names[_SHARED]))
        own_lengths: Sequence[int | None] = sorted(set(map(_length, lengths[model] or lengths[_SHARED])))
        grid[model] = [
            {"model": model, "config": name, "max_length": length} | number
            for length, name, number in product(own_lengths or [None], own_names or [None], numbers)
        ]
    return grid


def _by_model(flag: str, values: Sequence[int | str], models: Sequence[str]) -> defaultdict[str, list[str]]:
    found = defaultdict(list)
    for given in values:
        model, _, value = (part.strip() for part in str(given).rpartition("="))
        if model not in (_SHARED, *models):
            raise InputError(f"{flag} {given}: {model} is not in this sweep. Write it as in {', '.join(models)}.")
        if not value:
            raise InputError(f"{flag} {given} lacks its value. Give one for all models, or MODEL=VALUE for one.")
        found[model].append(value)
    return found


def _length(written: str) -> int:
    try:
        return int(written)
    except ValueError:
        raise InputError(f"--max-length takes a whole number of tokens, such as 512, not {written}.") from None


def _names(given: Sequence[str], models: Sequence[str]) -> dict[str, str | None]:
    """By model. A name may itself hold an equals sign."""
    names = {}
    for text in given:
        model = next((each for each in models if text.startswith(f"{each}=")), None)
        if model is None and len(models) > 1:
            raise InputError(f"This sweep has several models, so write --name MODEL=TEXT, as in {models[0]}={text}.")
        names[model or models[0]] = checked_name(text.removeprefix(f"{model}=") if model else text)
    return names


@dataclass
class _Sweep:
    rows_of: Callable[[str | None], Rows]
    out: Path
    limit: int | None
    dry_run: bool
    choice: Choice
    names: dict[str, str | None]
    spent: int = 0
    """The tokens of the cells so far, which count towards --max-tokens-total."""
    agreed: set[Path] = field(default_factory=set)
    """The cells whose cost was counted and agreed to beforehand."""

    def prepare(self, planned: list[Cell], systems: dict[str, System]) -> None:
        """Settles, before any work, what becomes of earlier answers and whether the whole cost is agreed to."""
        cells: dict[Path, tuple[Cell, System]] = {}
        for cell in planned:
            with suppress(Exception):  # Here and below, the cell reports its own fault when its turn comes.
                cells[self._folder(cell)] = cell, systems[cell["model"]]
        workers = Workers(next(iter(systems.values())).settings.model.device)
        described = [described_answers(folder) for folder, (_, system) in cells.items() if system.can_change_unseen]
        if not self.choice and (held := workers.gathered([f"{each}." for each in described if each])[0]):
            raise InputError("\n".join([*held, CHOICES]))
        if self.dry_run:
            return
        requests = {}
        for folder, (cell, system) in cells.items():
            if system.settings.endpoint.endpoint is not None and not system.settings.endpoint.max_tokens_total:
                with suppress(Exception):
                    requests[folder] = self._waiting(self._plan(cell, system).keyed(), folder)
        confirm_cost(list(requests.values()))
        self.agreed = set(requests)
        # All at once, so that a sweep that is killed and resumed keeps no cell from before.
        for folder, (cell, system) in cells.items():
            if self.choice == "overwrite" and workers.gathered(folder.is_dir())[0]:
                with suppress(Exception):
                    plan = self._plan(cell, system).keyed()
                    if workers.is_first and earlier_answers(plan, folder, self.choice).discards:
                        with locked(folder):
                            discard_answers(plan, folder)

    def attempt(self, cell: Cell, system: System) -> Cell:
        try:
            cell = cell | {"config": self.rows_of(cell["config"]).config}
            plan, folder = self._plan(cell, system), self._folder(cell)
            outcome = self._foreseen(plan, folder) if self.dry_run else self._scored(plan.keyed(), folder)
            return cell | {"run_folder": str(folder)} | outcome
        except Exception as error:  # A model or its library may raise anything, and the other cells can still run.
            if Workers(system.settings.model.device).count > 1:
                raise  # The other processes would wait for this one.
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {first_line(error)}"
            logger.warning("%s failed: %s", cell_name(cell), cause)
            return cell | {"status": "failed", "error": cause}

    def _folder(self, cell: Cell) -> Path:
        rows = self.rows_of(cell["config"])
        return self.out / _folder_name(cell | {"config": rows.config}, rows.split)

    def _plan(self, cell: Cell, system: System) -> Plan:
        settings = system.settings.with_flags(max_length=cell["max_length"])
        return plan_run(system, self.rows_of(cell["config"]), self.limit, settings, cell.get("repeat", 1))

    def _waiting(self, plan: Plan, folder: Path) -> tuple[ServerScorer, list[list[Question]]]:
        kept = kept_answers(plan, folder, earlier_answers(plan, folder, self.choice))
        scorer = (plan := plan.narrowed()).scorer()
        assert isinstance(scorer, ServerScorer)
        return scorer, by_context([each for each in plan.questions(scorer)[0] if each.key not in kept])

    def _scored(self, plan: Plan, folder: Path) -> Cell:
        name, is_agreed = self.names.get(plan.system.model), folder in self.agreed
        try:
            results, is_new = run_plan(
                plan, folder, self.choice, name, cost_is_agreed=is_agreed, tokens_spent=self.spent
            )
        except InputError:
            self.spent += sum(map(tokens_of, journal_replies(Journal(folder, plan.key))))
            raise
        self.spent += tokens_of(Reply.from_stored(results.replies))
        return {"status": "scored" if is_new else "skipped"} | _figures(results)

    def _foreseen(self, plan: Plan, folder: Path) -> Cell:
        answered = {}
        if folder.exists():
            earlier = earlier_answers(plan := plan.keyed(), folder, self.choice)
            if earlier.finished and is_complete(plan, folder, earlier):
                return {"status": "skipped"} | _figures(earlier.finished)
            answered = kept_answers(plan, folder, earlier)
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
    repeat = f"repeat{cell['repeat']}" if cell.get("repeat", 1) > 1 else ""
    parts = [model, hash_value(cell["model"])[:6], slug(cell["config"]), slug(split), cell["max_length"], repeat]
    return "-".join(str(part) for part in parts if part)
