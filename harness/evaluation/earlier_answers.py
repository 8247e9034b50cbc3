"""The one rule for answers that are already in a run's folder.

They are reused where the system is provably the same: the same weights, the same file of predictions, or a baseline.
Nobody can tell that of a server or of a user's code, so there the user chooses, with --resume or --overwrite.
"""

import logging
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple

from harness.evaluation.plan import Plan
from harness.outputs import Answer
from harness.questions import Key
from harness.runs.folder import (
    RESULTS_NAME,
    Journal,
    answers_of,
    finished_run,
    is_superseded,
    journal_files,
    read_run,
    supersede,
)
from harness.runs.results import Results
from harness.settings import Settings
from qa_corpus.support.errors import InputError
from qa_corpus.support.formatting import counted

logger = logging.getLogger(__name__)

Choice = Literal["resume", "overwrite"] | None
"""What the user said to do with them."""

CHOICES = (
    "Nobody can tell whether a server or your own code has changed since, so nothing was asked. Add --resume to keep "
    "the answers and ask only what is missing, or --overwrite to ask everything again."
)

_SHOWN_AS = {"model": "model", "weights_hash": "weights", "scorer": "scorer", "scoring_version": "version of scoring"}
_SHOWN_AS |= {"config": "configuration", "split": "split", "limit": "--limit", "n_in_split": "questions"}
_OF_QUESTIONS = {"questions_hash": "questions", "rows_hash": "questions"}


class Earlier(NamedTuple):
    """What a run starts from."""

    finished: Results | None = None
    """A finished run whose answers stand."""
    discards: bool = False
    """What the folder holds is to be replaced."""


def choice_of(resume: bool, overwrite: bool) -> Choice:
    if resume and overwrite:
        raise InputError("--resume keeps earlier answers, and --overwrite replaces them. Choose one.")
    return "resume" if resume else "overwrite" if overwrite else None


def earlier_answers(plan: Plan, folder: Path, choice: Choice) -> Earlier:
    """Raises InputError where to go on would lose answers, or mix those of two systems, without the user's leave."""
    finished, is_begun = finished_run(folder), bool(Journal(folder, plan.key).scored)
    if finished and is_superseded(folder) and (choice == "resume" or is_begun):
        finished = None  # The run that is being resumed was begun with --overwrite.
    if finished and finished.run_key != plan.key:
        if choice != "overwrite":
            raise InputError(
                f"{folder} holds a different finished run, of {finished.model} on {finished.config}, {finished.split}. "
                f"It differs in: {', '.join(_differences(finished, plan)) or 'its rows or its retriever'}. "
                f"Choose another --out, or add --overwrite to replace it.{_flagged_advice(plan)}"
            )
        return Earlier(discards=True)
    if finished and finished.settings.get("judge") and _has_other_judge(finished, plan) and not choice:
        raise InputError(
            f"{folder} holds this run, as {finished.settings['judge']} judged it. Add --resume to judge its answers "
            f"anew, or keep both with: sparknotes-qa rescore {folder} --judge MODEL --out DIR"
        )
    if not plan.system.can_change_unseen or (choice == "resume" and (finished or is_begun)):
        return Earlier(finished)
    if choice == "overwrite":
        return Earlier(discards=True)
    if finished or is_begun:
        raise InputError(f"{described_answers(folder, plan.key)}. {CHOICES}")
    if choice == "resume":
        _refuse_other_answers(plan, folder)
    return Earlier()


def kept_answers(plan: Plan, folder: Path, earlier: Earlier) -> dict[Key, Answer]:
    """Those that the run will not ask again. A question on which the system failed has none."""
    if earlier.discards and plan.system.can_change_unseen:
        return {}
    stored = answers_of(read_run(folder)) if earlier.finished else {}
    return {key: answer for key, answer in stored.items() if answer.error is None} | Journal(folder, plan.key).scored


def is_complete(plan: Plan, folder: Path, earlier: Earlier) -> bool:
    """Whether a finished run has every answer that the plan asks for."""
    if not earlier.finished or not set(plan.settings.task.control_names) <= set(earlier.finished.controls):
        return False
    if _has_other_judge(earlier.finished, plan):
        return False
    return all(answer.error is None for answer in answers_of(read_run(folder)).values())


def _has_other_judge(finished: Results, plan: Plan) -> bool:
    own, stored = plan.settings.judge, finished.settings
    return bool(own.judge) and (own.judge, own.judge_endpoint) != (stored.get("judge"), stored.get("judge_endpoint"))


def discard_answers(plan: Plan, folder: Path) -> None:
    supersede(folder, None if plan.system.can_change_unseen else plan.key)


def _refuse_other_answers(plan: Plan, folder: Path) -> None:
    """Whoever gives --resume means to go on with these, and would pay for a new run unawares."""
    if Journal(folder).scored:
        raise InputError(
            f"{described_answers(folder)}, but they are of another system, other questions or other settings. Repeat "
            f"the command that began them, or leave out --resume.{_flagged_advice(plan)}"
        )


def _flagged_advice(plan: Plan) -> str:
    if "flagged" not in (plan.left_out or {}):
        return ""
    return " If that run asked the flagged questions too, as those of earlier releases did, add --keep-flagged."


def described_answers(folder: Path, key: str | None = None) -> str:
    """Empty if there are none. Without a `key`, those of any unfinished run count."""
    if answers := len(Journal(folder, key).scored):
        state, files = "an unfinished", journal_files(folder, key)
    elif finished := finished_run(folder):
        state, files, answers = "a finished", [folder / RESULTS_NAME], finished.n
    else:
        return ""
    when = datetime.fromtimestamp(max(path.stat().st_mtime for path in files))
    return f"{folder} holds {counted(answers, 'answer')} of {state} run, from {when:%Y-%m-%d %H:%M}"


def default_folder(first: Path, plan: Plan, choice: Choice) -> Path:
    """Without --out, each run of a server or of a user's code has a numbered folder, so that none replaces another."""
    if not plan.system.can_change_unseen:
        return first
    if choice == "resume" and not first.exists():
        # The name ends in the run's key, so the same model and rows with other settings are in a folder beside it.
        for other in sorted(first.parent.glob(f"{first.name.rpartition('-')[0]}-*/")):
            _refuse_other_answers(plan, other)
    latest = first
    for number in count(2):
        if not (following := first.with_name(f"{first.name}-{number}")).exists():
            break
        latest = following
    if choice or not finished_run(latest) or Journal(latest, plan.key).scored:
        return latest
    logger.warning(
        "%s. This is a new run. --resume would keep those answers, and ask only what is missing.",
        described_answers(latest),
    )
    return following


def _differences(earlier: Results, plan: Plan) -> list[str]:
    # Around a section, the questions are settled only once the model is loaded.
    identity, names = plan.identity, _SHOWN_AS | ({} if plan.settings.context.around_section else _OF_QUESTIONS)
    found = [shown for name, shown in names.items() if getattr(earlier, name) != getattr(identity, name)]
    old, new = Settings.from_stored(earlier.settings).affecting_scores(), plan.settings.affecting_scores()
    found += [f"--{name.replace('_', '-')}" for name in old | new if old.get(name) != new.get(name)]
    return list(dict.fromkeys(found))
