"""One evaluation, from top to bottom: find the system, plan the run, keep earlier answers, ask, judge and write."""

import logging
import re
from collections.abc import Container
from contextlib import nullcontext
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from harness.context.fitter import Fitter, by_context
from harness.context.limits import reads_any_length
from harness.endpoints.cost import checked_requests, confirm_cost, estimate, price
from harness.endpoints.scoring import ServerScorer
from harness.evaluation.earlier_answers import (
    Choice,
    Earlier,
    choice_of,
    default_folder,
    discard_answers,
    earlier_answers,
    is_complete,
    kept_answers,
)
from harness.evaluation.judge import Judge
from harness.evaluation.plan import Plan, checked_settings, plan_run
from harness.evaluation.scoring import journal_replies, score_questions
from harness.models.in_memory import without_dropout
from harness.outputs import Answer
from harness.questions import Key, Question
from harness.runs.folder import Journal, claimed, read_run, write_run
from harness.runs.notes import UNTRAINED, cost_notes, reply_counts, run_notes
from harness.runs.results import Results
from harness.runs.training_record import training_overlap
from harness.scorers.protocol import Scorer
from harness.settings import EndpointSettings
from harness.systems import find_system
from harness.tasks import measure
from harness.tasks.in_memory import located
from harness.tasks.rows import build_of, open_rows
from qa_corpus.support.errors import InputError, require_positive

logger = logging.getLogger(__name__)


_LONGEST_NAME = 100


def run_evaluation(
    model: Any,
    *,
    data: Any = "sparknotes_qa",
    config: str | None = None,
    split: str | None = None,
    scorer: str | None = None,
    limit: int | None = None,
    out: str | Path | None = None,
    name: str | None = None,
    revision: str | None = None,
    tokenizer: Any = None,
    retriever: Any = None,
    prompt: str | Path | None = None,
    dry_run: bool = False,
    resume: bool = False,
    overwrite: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """Score a model and write its run folder. Returns the content of results.json, and `run_folder`.

    `model` is a name as on the command line, a function of one question, or a loaded model with its `tokenizer`.
    `data` is a folder, a hub id, a Dataset or a DatasetDict. `split` is test, or a lone Dataset's own.
    `retriever` is a name or an object, and shortens the contexts that are too long. `prompt` is a template's file.
    `dry_run` sends and writes nothing, and returns an endpoint's `requests`, `prompt_tokens` and one `prompt`.
    Where `out` already holds answers of a server, a function or a loaded model, `resume=True` keeps them and asks only
    what is missing, and `overwrite=True` asks again. A different finished run there is replaced only with `overwrite`.
    `name` is what tables, plots and submissions call the system.
    `settings` are the other flags of `sparknotes-qa evaluate`, such as `device`. Bad input raises `InputError`.
    """
    checked = checked_settings(settings | {"scorer": scorer, "revision": revision}, retriever, prompt)
    choice, name = choice_of(resume, overwrite), checked_name(name)
    require_positive(limit=limit)
    if dry_run and checked.endpoint.endpoint is None:
        raise InputError("--dry-run counts what would be sent to an --endpoint. To try a local model, use --limit 5.")
    system = find_system(model, checked, retriever, tokenizer, resumes=resume)
    data, split = located(data, config, split)
    plan = plan_run(system, open_rows(data, config, split), limit, system.settings)
    if dry_run:
        return {"dry_run": True} | count_requests(plan.narrowed())
    plan = plan.keyed()
    folder = Path(out).expanduser() if out else plan.workers.gathered(default_folder(_folder_of(plan), plan, choice))[0]
    results, is_new = run_plan(plan, folder, choice, name)
    if not is_new:
        logger.info("%s holds this run, with every answer. Nothing was scored again.", folder)
    return results.as_stored() | {"run_folder": str(folder)}


def run_plan(
    plan: Plan, folder: Path, choice: Choice, name: str | None, *, cost_is_agreed: bool = False, tokens_spent: int = 0
) -> tuple[Results, bool]:
    """The results, and whether anything was scored. The last two arguments are what a sweep has settled or spent."""
    workers = plan.workers
    with claimed(folder) if workers.is_first else nullcontext(), without_dropout(plan.system.model):
        earlier = workers.gathered(earlier_answers(plan, folder, choice) if workers.is_first else Earlier())[0]
        if finished := earlier.finished:
            if workers.gathered(workers.is_first and is_complete(plan, folder, earlier))[0]:
                if workers.is_first and name and name != finished.name:
                    finished = _renamed(folder, name)
                return workers.gathered(finished)[0], False
            plan = plan.with_controls(list(finished.controls)) if finished.controls else plan
            name = name or finished.name
        plan = plan.narrowed()
        scorer = plan.scorer()
        questions, parts = plan.questions(scorer)
        fitter = Fitter(scorer, plan.system.overflow, questions, parts)
        kept = workers.gathered(kept_answers(plan, folder, earlier) if workers.is_first else {})[0]

        # Whatever may refuse the run comes before anything is discarded.
        _check_scorer(plan, scorer)
        judge = Judge(plan.settings) if plan.settings.judge.judge else None
        if isinstance(scorer, ServerScorer) and not cost_is_agreed:
            confirm_cost([(scorer, by_context([each for each in questions if each.key not in kept]))])
        if workers.is_first and earlier.discards:
            discard_answers(plan, folder)
        workers.gathered(None)

        journal = Journal(folder, plan.key, workers.index)
        if finished and workers.is_first and not journal.scored:
            journal.add(kept, finished.scoring_seconds)
        score_questions(scorer, questions, plan.task.examples, journal, fitter, workers, tokens_spent)
        if judge:
            _add_verdicts(judge, plan, journal)
        return _write_results(plan, scorer, questions, journal, name), True


def _add_verdicts(judge: Judge, plan: Plan, journal: Journal) -> None:
    try:
        for judged in judge.judged(plan.task, journal.scored) if plan.workers.is_first else ():
            journal.add(judged, 0)
    except InputError as error:
        remedy = "The system's answers are kept. Repeat the command with --resume, and with another --judge if need be."
        raise InputError(f"{error}\n{remedy}") from error
    journal.scored = plan.workers.gathered(journal.scored)[0]


def _write_results(
    plan: Plan, scorer: Scorer, questions: list[Question], journal: Journal, name: str | None
) -> Results:
    task, settings, workers, examples = plan.task, plan.settings, plan.workers, plan.task.examples
    answers = _with_costs(journal.scored, settings.endpoint)
    predictions, task_fields = measure(task, answers, judged=bool(settings.judge.judge))
    length, is_agent = settings.context.max_length, isinstance(scorer, ServerScorer) and scorer.capabilities.searches
    any_length = length and not is_agent and reads_any_length(scorer, questions, length)
    has_prices = isinstance(scorer, ServerScorer) and settings.endpoint.has_prices
    where_set: dict[str, Any] = {
        "name": name,
        "repeat": plan.repeat if plan.repeat > 1 else None,
        "shot_ids": [shot.question.id for shot in plan.shots] or None,
        "cost": price(journal_replies(journal), settings.endpoint) if has_prices else None,
        "n_selected": task.n_selected,
        "left_out": plan.left_out,
        "excluded_ids": list(plan.excluded_ids) or None,
        "build": build_of(plan.rows, examples) or None,
        "max_length_unused": (any_length and not settings.context.around_section and not task_fields.get("shortlist"))
        or None,
    }
    results = Results(
        **plan.identity.model_dump(),
        model_kind=plan.setup.kind,
        data=location(plan.rows.data),
        settings=settings.as_stored(),
        run_key=plan.key,
        training_overlap=training_overlap(plan.setup.training, examples),
        **{field: value for field, value in where_set.items() if value is not None},
        works=len({example.work_id for example in examples}),
        **task_fields,
        truncated=sum(prediction.truncated for prediction in predictions),
        max_length=scorer.max_length or (settings.context.max_length if settings.context.around_section else None),
        untrained_head=bool(scorer.untrained),
        model_written=sum(example.model_written for example in examples),
        chosen_with_answer=sum(example.chosen_with_answer for example in examples),
        scoring_seconds=journal.seconds,
        processes=workers.count,
        replies=reply_counts(journal.scored, predictions),
        versions={library: version(library) for library in ["torch", "transformers", "datasets"]},
        notes=[],
        predictions_hash="",
    )
    results.notes = run_notes(results, examples, predictions) + cost_notes(results)
    if workers.is_first:
        write_run(journal.path.parent, results, predictions)
    results = workers.gathered(results)[0]
    journal.remove()
    return results


def count_requests(plan: Plan, answered: Container[Key] = ()) -> dict[str, Any]:
    """The result of a dry run."""
    scorer = plan.scorer()
    assert isinstance(scorer, ServerScorer)
    questions, parts = plan.questions(scorer)
    if not (waiting := [question for question in questions if question.key not in answered]):
        return {"requests": 0, "prompt_tokens": 0}
    fitter = Fitter(scorer, plan.system.overflow, questions, parts)
    fitter.check(waiting)
    requests = checked_requests(scorer, by_context(waiting))
    found = estimate(scorer, requests, fitter.one_input)
    around_section = sum(request.key in parts for context in requests for request in context)
    return found | {"truncated": found["truncated"] + around_section}


def checked_name(name: str | None) -> str | None:
    if name is not None and not (0 < len(name := " ".join(name.split())) <= _LONGEST_NAME and name.isprintable()):
        raise InputError(f"--name takes from 1 to {_LONGEST_NAME} printable characters.")
    return name


def slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.]+", "-", text)[:100]


def _folder_of(plan: Plan) -> Path:
    name = "-".join([Path(plan.setup.name).name, plan.rows.config, plan.rows.split])
    return Path("runs") / f"{slug(name)}-{plan.key[:8]}"


def _renamed(folder: Path, name: str) -> Results:
    run = read_run(folder)
    run.results.name = name
    write_run(folder, run.results, run.predictions)
    return run.results


def location(data: str | Path) -> str:
    """So that a report finds the dataset from any working folder."""
    path = Path(data).expanduser()
    return str(path.resolve()) if path.is_dir() else str(data)


def _check_scorer(plan: Plan, scorer: Scorer) -> None:
    if scorer.untrained:
        logger.warning("%s It lacks %s.", UNTRAINED, ", ".join(scorer.untrained[:4]))
    if plan.settings.task.form and not (plan.task.holds_pairs or scorer.capabilities.reads_pairs):
        raise InputError(f"--form is for the choice and nli scorers, not {plan.setup.scorer}. Leave it out.")


def _with_costs(answers: dict[Key, Answer], settings: EndpointSettings) -> dict[Key, Answer]:
    if not settings.has_prices:
        return answers
    return {
        key: replace(each, cost=price([each.reply], settings)) if each.reply else each for key, each in answers.items()
    }
