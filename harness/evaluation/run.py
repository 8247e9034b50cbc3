"""One evaluation, from a model's name to a run folder."""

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
from harness.evaluation.cost import Allowance, confirm_cost, cost_notes, price
from harness.evaluation.earlier_answers import Choice, Earlier, choice_of, default_folder, earlier_answers
from harness.evaluation.kept_model import KeptModel
from harness.evaluation.own_systems import resolved
from harness.evaluation.plan import Plan, checked_settings, plan_run
from harness.evaluation.rescoring import scores_of
from harness.evaluation.scoring import dry_run_of, journal_replies, score_questions
from harness.models.in_memory import without_dropout
from harness.outputs import Answer
from harness.questions import Key, Question
from harness.runs.folder import Journal, claimed, read_run, supersede, write_run
from harness.runs.notes import UNTRAINED, reply_counts, run_notes
from harness.runs.results import Results
from harness.runs.training_record import training_overlap
from harness.scorers.endpoint import ServerScorer
from harness.scorers.protocol import Scorer
from harness.settings import EndpointSettings
from harness.tasks import measure
from harness.tasks.in_memory import located
from harness.tasks.rows import build_of, open_rows
from qa_corpus.support.errors import InputError, require_positive

logger = logging.getLogger(__name__)


def run_evaluation(
    model: Any,
    *,
    data: Any = "sparknotes_qa",
    config: str | None = None,
    split: str | None = None,
    scorer: str | None = None,
    limit: int | None = None,
    out: str | Path | None = None,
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
    `settings` are the other flags of `sparknotes-qa evaluate`, such as `device`. Bad input raises `InputError`.
    """
    model, settings = resolved(model, tokenizer, settings)
    checked = checked_settings(settings, retriever, prompt)
    require_positive(limit=limit)
    choice = choice_of(resume, overwrite)
    if dry_run and checked.endpoint.endpoint is None:
        raise InputError("--dry-run counts what would be sent to an --endpoint. To try a local model, use --limit 5.")
    data, split = located(data, config, split)
    kept = KeptModel(model, checked, scorer, revision, retriever)
    plan = plan_run(kept, open_rows(data, config, split), limit, checked)
    if dry_run:
        return {"dry_run": True} | count_requests(plan.narrowed())
    folder = Path(out).expanduser() if out else plan.workers.gathered(default_folder(_folder_of(plan), plan, choice))[0]
    results, is_new = carry_out(plan, folder, choice)
    if not is_new:
        logger.info("%s holds this run, with every answer. Nothing was scored again.", folder)
    return results.as_stored() | {"run_folder": str(folder)}


def count_requests(plan: Plan, answered: Container[Key] = ()) -> dict[str, Any]:
    scorer = plan.scorer()
    assert isinstance(scorer, ServerScorer)
    questions, parts = plan.questions(scorer)
    waiting = [question for question in questions if question.key not in answered]
    return dry_run_of(scorer, waiting, Fitter(scorer, plan.model.overflow, questions, parts))


def has_controls(results: Results, plan: Plan) -> bool:
    return set(plan.settings.task.control_names) <= set(results.controls)


def carry_out(plan: Plan, folder: Path, choice: Choice, allowance: Allowance | None = None) -> tuple[Results, bool]:
    """The results, and whether anything was scored."""
    workers, allowance = plan.workers, allowance or Allowance()
    with claimed(folder) if workers.is_first else nullcontext(), without_dropout(plan.model.model):
        earlier = workers.gathered(earlier_answers(plan, folder, choice) if workers.is_first else Earlier())[0]
        if (finished := earlier.finished) and has_controls(finished, plan):
            return finished, False
        plan = (plan.with_controls(list(finished.controls)) if finished and finished.controls else plan).narrowed()
        scorer = plan.scorer()
        questions, parts = plan.questions(scorer)
        fitter = Fitter(scorer, plan.model.overflow, questions, parts)
        # Whatever may refuse the run comes before anything is discarded.
        _check_scorer(plan, scorer)
        if isinstance(scorer, ServerScorer) and not allowance.is_confirmed:
            kept = workers.gathered(set(kept_scores(plan, folder, earlier)))[0]
            confirm_cost([(scorer, by_context([each for each in questions if each.key not in kept]))])
        if workers.is_first and earlier.discards:
            supersede(folder, plan.key if plan.is_provable else None)
        workers.gathered(None)
        journal = Journal(folder, plan.key, workers.index)
        if finished and workers.is_first and not journal.scored:
            # Controls are being added to a finished run, whose own scores stand.
            journal.add(scores_of(read_run(folder)), finished.scoring_seconds)
        score_questions(scorer, questions, plan.task.examples, journal, fitter, workers, allowance.spent_elsewhere)
        return _write(plan, scorer, questions, journal), True


def kept_scores(plan: Plan, folder: Path, earlier: Earlier) -> dict[Key, Answer]:
    """What the run will not ask again."""
    if earlier.discards and not plan.is_provable:
        return {}
    return Journal(folder, plan.key).scored or (scores_of(read_run(folder)) if earlier.finished else {})


def slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.]+", "-", text)[:100]


def _folder_of(plan: Plan) -> Path:
    name = "-".join([Path(plan.system.name).name, plan.rows.config, plan.rows.split])
    return Path("runs") / f"{slug(name)}-{plan.key[:8]}"


def _named(data: str | Path) -> str:
    """So that a report finds the dataset from any working folder."""
    path = Path(data).expanduser()
    return str(path.resolve()) if path.is_dir() else str(data)


def _check_scorer(plan: Plan, scorer: Scorer) -> None:
    if scorer.untrained:
        logger.warning("%s It lacks %s.", UNTRAINED, ", ".join(scorer.untrained[:4]))
    if plan.settings.task.form and not (plan.task.holds_pairs or scorer.capabilities.reads_pairs):
        raise InputError(f"--form is for the choice and nli scorers, not {plan.system.scorer}. Leave it out.")


def _priced(answers: dict[Key, Answer], settings: EndpointSettings) -> dict[Key, Answer]:
    if not settings.has_prices:
        return answers
    return {
        key: replace(each, cost=price([each.reply], settings)) if each.reply else each for key, each in answers.items()
    }


def _write(plan: Plan, scorer: Scorer, questions: list[Question], journal: Journal) -> Results:
    task, settings, workers, examples = plan.task, plan.settings, plan.workers, plan.task.examples
    predictions, task_fields = measure(task, _priced(journal.scored, plan.settings.endpoint))
    any_length = settings.context.max_length and reads_any_length(scorer, questions, settings.context.max_length)
    has_prices = isinstance(scorer, ServerScorer) and settings.endpoint.has_prices
    where_set: dict[str, Any] = {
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
        model_kind=plan.system.kind,
        data=_named(plan.rows.data),
        settings=settings.as_stored(),
        run_key=plan.key,
        training_overlap=training_overlap(plan.system.training, examples),
        **{name: value for name, value in where_set.items() if value is not None},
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
        versions={name: version(name) for name in ["torch", "transformers", "datasets"]},
        notes=[],
        predictions_hash="",
    )
    results.notes = run_notes(results, examples, predictions) + cost_notes(results)
    if workers.is_first:
        write_run(journal.path.parent, results, predictions)
    results = workers.gathered(results)[0]
    journal.remove()
    return results
