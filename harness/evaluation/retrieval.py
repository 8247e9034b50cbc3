"""A run of a retriever alone, with no model to read what it finds."""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from importlib.metadata import version
from pathlib import Path
from typing import Any

from harness.context.fitter import by_context
from harness.evaluation.run import checked_name, location
from harness.outputs import Answer, Capabilities
from harness.questions import Key
from harness.runs.folder import claimed, finished_run, journal_files, supersede, write_run
from harness.runs.notes import retrieval_notes
from harness.runs.results import UNKNOWN_WEIGHTS, Results, RunIdentity, Search
from harness.settings import TaskSettings
from harness.tasks.in_memory import located
from harness.tasks.predictions import Prediction
from harness.tasks.retrieval import BUDGETS, RetrievalTask
from harness.tasks.rows import Rows, build_of, open_rows, questions_hash, rows_hash
from qa_corpus.retrieval.retrievers import Retriever, make_retriever
from qa_corpus.retrieval.selection import Passages, first_within_budget
from qa_corpus.retrieval.settings import (
    BOOK_RETRIEVER,
    PASSAGE_WORDS,
    QUERIES,
    RetrievalSettings,
    is_custom,
    retriever_name,
)
from qa_corpus.support.errors import InputError, require_positive
from qa_corpus.support.formatting import progress_bar
from qa_corpus.support.storage import hash_value

# Raise it when a built-in retriever, the passages or the metric changes.
_SCORING_VERSION = 1
_MOST_BUDGETS = 20
# The default is `hybrid` where a book is this long. Short stories, such as the sample's, need no download.
_NOVEL_WORDS = 20_000


def run_retrieval(
    retriever: Any = "auto",
    *,
    data: Any = "sparknotes_qa",
    split: str | None = None,
    budget: int | Sequence[int] = BUDGETS,
    chunk_words: int | None = None,
    out: str | Path | None = None,
    name: str | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """Measure a retriever's evidence recall. Returns the content of results.json, and `run_folder`.

    `retriever` is a name as on the command line, or an object with `search(book, query)` or `score(passages, queries)`.
    `data` is a folder, a hub id, a Dataset or a DatasetDict with the whole books of `novels` or of other quiz files.
    `budget` is one or more numbers of words. `metrics` is at the largest, and its `by_budget` has each of them.
    Nothing is written without `out`. A different run that is already there is replaced only with `overwrite`.
    `settings` are the other flags of `sparknotes-qa retrieval`, such as `query`. Bad input raises `InputError`.
    """
    budgets, name = _checked_budgets(budget), checked_name(name)
    require_positive(chunk_words=chunk_words)
    chosen = RetrievalSettings(retriever=retriever, **settings)
    data, split = located(data, "gutenberg", split)
    rows = open_rows(data, "gutenberg", split)
    task = RetrievalTask(rows, None, TaskSettings(), budgets)
    longest = max((each.question.context for each in task.examples), key=len)
    chosen = chosen.with_default("hybrid" if len(longest.split()) >= _NOVEL_WORDS else BOOK_RETRIEVER)
    made = make_retriever(chosen)
    identity, search = _identity(made, chosen, task, rows), _search_of(made, chosen, chunk_words, task.budgets)
    key = hash_value([identity.model_dump(), search.model_dump(), name, [each.evidence for each in task.examples]])
    folder = Path(out).expanduser() if out else None
    with claimed(folder) if folder else nullcontext():
        results = _earlier_run(folder, key) if folder and not overwrite else None
        if results is None:
            results, predictions = _measured(made, identity, search, task, rows)
            results.run_key, results.name = key, name
            if folder:
                supersede(folder)
                write_run(folder, results, predictions)
    return results.as_stored() | {"run_folder": folder and str(folder)}


def _checked_budgets(budget: Any) -> list[int]:
    budgets = list(budget) if isinstance(budget, Sequence) and not isinstance(budget, str) else [budget]
    if not 0 < len(budgets) <= _MOST_BUDGETS or not all(isinstance(each, int) and each > 0 for each in budgets):
        raise InputError(f"--budget takes from 1 to {_MOST_BUDGETS} numbers of words, each a whole number above 0.")
    return budgets


def _identity(retriever: Retriever, settings: RetrievalSettings, task: RetrievalTask, rows: Rows) -> RunIdentity:
    name = retriever_name(settings.retriever)
    if settings.retriever_model:
        name = f"{name} with {Path(settings.retriever_model).name}"
    return RunIdentity(
        task=task.name,
        model=name,
        model_revision=None,
        weights_hash=UNKNOWN_WEIGHTS if is_custom(settings.retriever) else retriever.weights_hash or name,
        scorer="retriever",
        scoring_version=_SCORING_VERSION,
        config=rows.config,
        split=rows.split,
        limit=None,
        overflow="retrieve",
        closed_book=False,
        n=len(task.examples),
        n_in_split=task.n_in_split,
        questions_hash=questions_hash(task.examples),
        rows_hash=rows_hash(task.examples),
    )


def _search_of(
    retriever: Retriever, settings: RetrievalSettings, chunk_words: int | None, budgets: list[int]
) -> Search:
    if chunk_words and retriever.does_own_chunking:
        raise InputError("A retriever with search(book, query) cuts the book itself. Leave out --chunk-words.")
    return Search(
        budgets=budgets,
        query=settings.query,
        query_has_options=any(query.options for query in QUERIES[settings.query]("", ["an option"])),
        chunk_words=None if retriever.does_own_chunking else chunk_words or PASSAGE_WORDS,
        pooling=retriever.pooling,
    )


def _earlier_run(folder: Path, key: str) -> Results | None:
    """The folder's run, if it is provably this one. Anything else in the folder is not replaced unasked."""
    finished = finished_run(folder)
    if finished and finished.run_key == key and finished.source.is_pinned:
        return finished
    if finished or journal_files(folder):
        held = f"a finished run of {finished.model}" if finished else "an unfinished run"
        raise InputError(f"{folder} holds {held}. Choose another --out, or add --overwrite to replace it.")
    return None


def _rankings(retriever: Retriever, task: RetrievalTask, search: Search) -> dict[Key, Answer]:
    """Each question's best spans, as far as the largest budget. A book is searched once, for all of its questions."""
    answers = {}
    for questions in progress_bar(by_context(task.questions(Capabilities())), "Searching", unit="book", delay=2):
        book = questions[0].context
        passages = Passages(book, search.chunk_words).spans if search.chunk_words else []
        queries = [QUERIES[search.query](question.text, question.options) for question in questions]
        for question, ranked in zip(questions, retriever.rank(book, passages, queries), strict=True):
            best = first_within_budget(book, ranked, search.budgets[-1])
            answers[question.key] = Answer(evidence=list(map(list, best)))
    return answers


def _measured(
    retriever: Retriever, identity: RunIdentity, search: Search, task: RetrievalTask, rows: Rows
) -> tuple[Results, list[Prediction]]:
    started = time.perf_counter()
    answers = _rankings(retriever, task, search)
    seconds = time.perf_counter() - started
    predictions, figures = task.outcome(answers)
    results = Results(
        **identity.model_dump(),
        **figures,
        model_kind="retriever",
        search=search,
        evidence_from="given",
        data=location(rows.data),
        build=build_of(rows, task.examples),
        n_selected=task.n_selected,
        works=len({example.work_id for example in task.examples}),
        model_written=sum(example.model_written for example in task.examples),
        scoring_seconds=seconds,
        versions={"datasets": version("datasets")},
        settings={},
        run_key="",
        training_overlap=None,
        truncated=0,
        max_length=None,
        untrained_head=False,
        chosen_with_answer=0,
        processes=1,
        replies={},
        notes=[],
        predictions_hash="",
    )
    results.notes = retrieval_notes(results, task.examples)
    return results, predictions
