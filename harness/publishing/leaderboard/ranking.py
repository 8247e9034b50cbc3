"""One board: the submissions on one dataset, configuration and split, in order."""

from typing import Any

from harness.evaluation.plan import scoring_version
from harness.publishing.leaderboard.rescoring import Rescored
from harness.publishing.leaderboard.ties import is_tie, p_values
from harness.publishing.report.public import how_scored
from harness.runs.notes import authorship_notes
from harness.tasks.predictions import UNANSWERED
from harness.tasks.rows import questions_hash, rows_hash
from harness.tasks.ties import count_ties, were_drawn
from qa_corpus.support.formatting import counted
from qa_corpus.support.intervals import interval_notes

Board = dict[str, Any]


def make_board(by_file: dict[str, Rescored]) -> Board:
    first = next(iter(by_file.values()))
    headline, examples, dataset = first.task.headline, first.task.examples, first.submission.dataset
    # Rounded, so that the order of a sum parts no equal scores.
    scores = {file: round(entry.metrics[headline], 12) for file, entry in by_file.items()}
    files = sorted(by_file, key=lambda file: (-scores[file], by_file[file].submission.model.name, file))
    ranks = [1 + sum(score > scores[file] for score in scores.values()) for file in files]
    tests = p_values([by_file[file] for file in files])
    entries = []
    for place, file in enumerate(files):
        tied = {ranks[other] for other, p in enumerate(tests[place]) if other != place and is_tie(p)}
        standing = {"rank": ranks[place], "tied_with": sorted(tied), "p_values": tests[place], "file": file}
        entries.append(standing | _entry(by_file[file]))
    works = len({example.work_id for example in examples})
    return {
        "dataset": first.dataset.name,
        "config": dataset.config,
        "split": dataset.split,
        "build": first.build,
        "closed_book": bool(first.submission.settings.get("closed_book")),
        "questions_hash": questions_hash(examples),
        "rows_hash": rows_hash(examples),
        "task": first.task.name,
        "metric": headline,
        "n": len(examples),
        "works": works,
        "notes": _notes(first) + interval_notes(works),
        "entries": entries,
    }


def _entry(entry: Rescored) -> dict[str, Any]:
    submission, model = entry.submission, entry.submission.model
    return {
        "model": model.name,
        **model.model_dump(include={"revision", "weights_hash", "training_overlap"}),
        "scorer": submission.scorer,
        "settings": submission.settings,
        "rows_hash": submission.dataset.rows_hash,
        "details": how_scored(submission.scorer, model.source, submission.settings),
        "metrics": entry.metrics,
        "controls": entry.controls,
        "flags": _flags(entry),
    }


def _flags(entry: Rescored) -> list[str]:
    submission, overlap = entry.submission, entry.submission.model.training_overlap
    works, questions = (overlap.works, overlap.questions) if overlap else (0, 0)
    cut = sum(each.truncated for each in entry.predictions)
    empty = sum(each.prediction in (UNANSWERED, "") and each.label != [] for each in entry.predictions)
    ties, settled = count_ties(entry.predictions), "a draw" if were_drawn(entry.predictions) else "the first option"
    flags = {
        f"trained on {works:,} of these works and {questions:,} of these questions": works or questions,
        "untrained head": submission.model.untrained_head,
        "weights unknown": not submission.model.source.is_pinned,
        f"withheld: {', '.join(submission.withheld_settings)}": submission.withheld_settings,
        "threshold not from validation": submission.settings.get("threshold") is not None,
        f"scoring version {submission.scoring_version}": submission.scoring_version != scoring_version(entry.task),
        f"{counted(empty, 'question')} unanswered": empty,
        f"{counted(cut, 'input')} too long": cut,
        f"{counted(ties, 'tie')} between options, settled by {settled}": ties,
    }
    return [flag for flag, applies in flags.items() if applies]


def _notes(entry: Rescored) -> list[str]:
    examples, split = entry.task.examples, entry.submission.dataset.split
    leaked = sum(example.chosen_with_answer for example in examples)
    flagged = entry.task.n_in_split - len(examples)
    notes = {
        f"{flagged} questions are left out, because the errata flag them as faulty.": flagged,
        "Closed book: these systems saw no context.": entry.submission.settings.get("closed_book"),
        f"{leaked} of {len(examples)} contexts were chosen with the answer key, which inflates scores.": leaked,
        "This is not the test split, so systems may have been trained or tuned on it.": split != "test",
    }
    return authorship_notes(examples) + [note for note, applies in notes.items() if applies]
