"""The questions, controls, shots and system of one run, worked out before any model is loaded."""

import logging
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from harness.context.around_section import left_out, require_sections, with_sections
from harness.context.overflows import Spans
from harness.evaluation.shots import draw_shots
from harness.evaluation.workers import Workers
from harness.questions import Example, Key, Question
from harness.runs.notes import overlap_note
from harness.runs.results import RunIdentity
from harness.runs.training_record import training_overlap
from harness.scorers.protocol import Scorer
from harness.settings import JudgeSettings, Settings
from harness.systems.system import Setup, System
from harness.tasks import make_task
from harness.tasks.cast import books_hash, require_books
from harness.tasks.prompts import Shot, compiled, variables_of
from harness.tasks.protocol import Task
from harness.tasks.rows import Rows, question_columns, question_rows, questions_hash, rows_hash
from harness.tasks.selection import flagged_ids
from qa_corpus.retrieval.settings import OPTION_QUERIES, retriever_name
from qa_corpus.sources.files import read_text
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import hash_value, hash_values

logger = logging.getLogger(__name__)

# Raise it when a prompt or a scorer changes, so that no run reuses scores from before. It must then pass
# every task's `changed_in`.
SCORING_VERSION = 3
_MAX_PROMPT_BYTES = 2**20
_NO_JUDGE = (
    "--hide-options needs a judge to match each answer to an option, and no small local model does that well enough "
    "to be the default. Add --judge MODEL, with --judge-endpoint URL for a chat server."
)


def scoring_version(task: Task) -> int:
    return max(SCORING_VERSION, task.changed_in)


def checked_settings(settings: dict[str, Any], retriever: Any, prompt: str | Path | None) -> Settings:
    if prompt is not None:
        template = read_text(Path(prompt).expanduser(), _MAX_PROMPT_BYTES).replace("\r\n", "\n")
        compiled(template)  # A slip is refused before a model is loaded.
        if "context" not in variables_of(template) and not settings.get("closed_book"):
            raise InputError("--prompt does not show the text. Put {{ context }} in it, or add --closed-book.")
        settings = settings | {"prompt": template}
    if settings.get("hide_options") and not (settings.get("judge") or settings.get("judge_endpoint")):
        raise InputError(_NO_JUDGE)
    checked = Settings.from_flags(**settings, retriever=None if retriever is None else retriever_name(retriever))
    if checked.endpoint.max_tokens_total and Workers(checked.model.device).count > 1:
        raise InputError("--max-tokens-total counts in one process. Start only one, and raise --concurrency.")
    return checked


@dataclass(frozen=True)
class Plan:
    system: System
    setup: Setup
    rows: Rows
    limit: int | None
    settings: Settings
    task: Task
    """With `--overflow around-section`, it has every question that may be asked, until the plan is `narrowed`."""
    shots: list[Shot]
    workers: Workers
    repeat: int = 1
    """Its number, where a sweep runs one system several times."""
    key: str = ""
    """Answers are taken up only under the same key. `keyed` sets it."""
    left_out: dict[str, int] | None = None
    excluded_ids: tuple[str, ...] = ()
    """The questions that are left out."""

    @property
    def identity(self) -> RunIdentity:
        setup, examples = self.setup, self.task.examples
        return RunIdentity(
            task=self.task.name,
            model=setup.name,
            model_revision=setup.revision,
            weights_hash=setup.weights_hash,
            scorer=setup.scorer,
            scoring_version=max(scoring_version(self.task), setup.changed_in),
            config=self.rows.config,
            split=self.rows.split,
            limit=self.limit,
            overflow=self.settings.context.overflow,
            closed_book=self.settings.task.closed_book,
            n=len(examples),
            n_in_split=self.task.n_in_split,
            questions_hash=questions_hash(examples),
            rows_hash=rows_hash(examples),
        )

    def keyed(self) -> "Plan":
        """Apart from planning, because the key holds the number type, which only torch can settle."""
        return replace(self, key=self.workers.gathered(_run_key(self))[0])

    def with_controls(self, names: list[str]) -> "Plan":
        settings = self.settings.with_flags(controls=names + self.settings.task.control_names)
        task = _task(self.rows, self.limit, settings, self.excluded_ids)
        return replace(self, settings=settings, task=task, setup=self.system.setup_for(settings, task, self.rows))

    def narrowed(self) -> "Plan":
        """To the questions whose chapters fit the shortest length, which only the model's tokenizer can tell."""
        if not self.settings.context.around_section:
            return self
        shortest = self.settings.with_flags(
            max_length=self.settings.context.shortest_length or self.settings.context.max_length
        )
        scorer = replace(self, setup=self.system.setup_for(shortest, self.task, self.rows)).scorer()
        ids = left_out(self.task, scorer, shortest.context.max_length)._asdict()
        excluded = (*self.excluded_ids, *(key for each in ids.values() for key in each))
        counts = (self.left_out or {}) | {reason: len(each) for reason, each in ids.items()}
        return replace(
            self,
            excluded_ids=excluded,
            task=make_task(self.rows, self.limit, self.settings.task, excluded),
            left_out=counts,
        )

    def scorer(self) -> Scorer:
        scorer = self.setup.load()
        if scorer.prompts:
            scorer.prompts.shots = self.shots
        elif self.settings.prompt.prompt or self.settings.prompt.system or self.shots:
            raise InputError(f"The {self.setup.scorer} scorer has no prompt. Leave out --prompt, --system and --shots.")
        return scorer

    def questions(self, scorer: Scorer) -> tuple[list[Question], dict[Key, Spans]]:
        """As they are put to the scorer, and the parts that are left of any context that is already shortened."""
        if self.settings.context.around_section:
            return with_sections(self.task, scorer, self.settings.context.max_length, self.settings.task.control_names)
        return self.task.questions(scorer.capabilities), {}


def plan_run(system: System, rows: Rows, limit: int | None, settings: Settings, repeat: int = 1) -> Plan:
    """Each repeat asks the same questions, with the next seed for the system and for its shots."""
    seed = settings.task.seed + repeat - 1
    settings = replace(settings, model=replace(settings.model, seed=seed))
    flagged = () if settings.task.keep_flagged else tuple(flagged_ids(rows, settings.task.where or ()))
    task = _task(rows, limit, settings, flagged)
    _check_sharing(task, settings)
    _check_judging(task, rows, settings)
    if "book_text" in question_columns(rows):
        require_books(example.question for example in task.examples)
    setup, workers = system.setup_for(settings, task, rows), Workers(settings.model.device)
    settings = settings.with_flags(dtype=setup.dtype or settings.model.dtype)
    if note := overlap_note(training_overlap(setup.training, task.examples)):
        logger.warning(note)
    shots = draw_shots(task, rows, settings.prompt.shots, replace(settings.task, seed=seed))
    plan = Plan(system, setup, rows, limit, settings, task, shots, workers, repeat)
    return replace(plan, excluded_ids=flagged, left_out={"flagged": len(flagged)} if flagged else None)


def _task(rows: Rows, limit: int | None, settings: Settings, excluded_ids: tuple[str, ...]) -> Task:
    if not settings.context.around_section:
        return make_task(rows, limit, settings.task, excluded_ids)
    # With their books, so that a closed-book run leaves out the same questions.
    task = make_task(rows, None, replace(settings.task, closed_book=False), excluded_ids)
    require_sections(task, rows.place)
    return task


def _run_key(plan: Plan) -> str:
    task, settings, identity = plan.task, plan.settings, plan.identity
    works = hash_values(map(_described_by, task.examples))
    others = [questions_hash(task.other_rows()), rows_hash(task.other_rows())]
    # Without the judge, so that the system's answers outlast a change of judge.
    flags = replace(settings, judge=JudgeSettings()).affecting_scores()
    parts: list[object] = [identity.model_dump(), works, others, flags]
    parts += [(_as_keyed(question), answer) for question, answer in plan.shots]
    parts += books_hash(example.question for example in task.examples)
    if retriever := plan.system.overflow.retriever:
        parts.append(retriever.weights_hash or False)
    if settings.context.around_section:
        parts.append([example.evidence + example.decoys or example.section for example in task.examples])
    if plan.repeat > 1:
        parts.append({"repeat": plan.repeat})
    return hash_value(parts)


def _as_keyed(question: Question) -> dict[str, Any]:
    return {name: value for name, value in asdict(question).items() if name != "variant"}


def _described_by(example: Example) -> list[object]:
    """What a row says besides its texts and its key."""
    work = [example.work_id, example.question.title, example.question.author]
    work += [example.kind] if example.kind else []
    return [*work, example.pair_id, example.about, example.flagged, example.model_written, example.chosen_with_answer]


def _check_judging(task: Task, rows: Rows, settings: Settings) -> None:
    if settings.judge.judge and not (task.in_words or task.hides_options):
        raise InputError("--judge is for answers in words. Add --hide-options to multiple choice, or leave it out.")
    queries = (row.get("context_query") for _, row in question_rows(rows))
    if task.hides_options and not settings.task.closed_book and any(each in OPTION_QUERIES for each in queries):
        raise InputError(
            f"The contexts of {rows.config} were found by searching for the options, so they are not hidden. Use a "
            "whole text, such as --config gutenberg, or build the dataset with --query question."
        )


def _check_sharing(task: Task, settings: Settings) -> None:
    if settings.endpoint.questions_per_request == 1:
        return
    obstacles = {
        "--prompt, whose template shows one question": settings.prompt.prompt,
        "--closed-book, where questions have no text to share": settings.task.closed_book,
        "these statements, since each would give away another's answer": task.holds_pairs
        or any(example.pair_id for example in task.examples),
    }
    if obstacle := next((name for name, applies in obstacles.items() if applies), None):
        raise InputError(f"--questions-per-request does not work with {obstacle}. Leave it out.")
