"""The dataset builder: the splits of a configuration, and one table for each work.

A source's other columns stay on its rows. `--swap-names` rewrites finished rows, so ids, labels and offsets match the
plain build's. Works are spread over the machine's cores, and their tables come back in order, so the bytes do not
change.
"""

import gc
import json
import multiprocessing
import os
import signal
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, cached_property, partial
from threading import Thread
from typing import Any, ClassVar, TypeVar

import datasets
import pyarrow as pa

from qa_corpus.building.configuration import (
    EXTRA,
    FLAG,
    NUMBER,
    QUIZ_FILE_COLUMNS,
    TEXT,
    TEXTS,
    Configuration,
    Row,
    questions_of,
    with_question_columns,
)
from qa_corpus.building.settings import BuildSettings
from qa_corpus.characters.swapping import NameSwap
from qa_corpus.records import PARAGRAPH_BREAK, Corpus, Question, Work
from qa_corpus.retrieval.retrievers import CustomRetriever, Retriever, make_retriever
from qa_corpus.splits import SPLITS
from qa_corpus.support.formatting import progress_bar

_QUESTIONS_WORTH_SPREADING = 500

# A dataset's columns tell the harness what its task is, so a source's own may not take these names.
_TASK_COLUMNS = {
    "answers",
    "aliases",
    "mentions",
    "hypothesis",
    "premise",
    "questions",
    "generated",
    "options",
    "label",
    "context",
}
_KINDS = {
    pa.bool_(): FLAG,
    pa.int64(): NUMBER,
    pa.float64(): datasets.Value("float64"),
    pa.string(): TEXT,
    pa.list_(pa.string()): TEXTS,
}

T = TypeVar("T")
_R = TypeVar("_R")

_job: Callable[[int], Any]

_TEXT_COLUMNS = {
    *["question", "options", "original_options", "option", "answer", "answers", "aliases", "hypothesis"],
    *["context", "premise", "text", "heading", "context_chapters", "source_question", "source_options", "erratum"],
    "book_text",
}


class SourceColumns:
    """One that has the name of a column of ours gets `source_` before it. Mixed or nested values become JSON text."""

    def __init__(self, questions: Iterable[Question], ours: Row) -> None:
        taken = {*_TASK_COLUMNS, *ours, *(ours["questions"].feature if "questions" in ours else ())}
        values: dict[str, list[Any]] = defaultdict(list)
        for question in questions:
            for name, value in question.extra.items():
                values[name].append(value)
        self._kinds = {name: _column_kind(each) for name, each in values.items()}
        self._names: dict[str, str] = {}
        for name in values:
            free = name
            while free in taken or (free != name and free in values):
                free = f"source_{free}"
            self._names[name] = free

    def added_to(self, ours: Row) -> Row:
        return with_question_columns(ours, {self._names[name]: kind or TEXT for name, kind in self._kinds.items()})

    def placed(self, row: Row) -> Row:
        if "questions" in row:
            return row | {"questions": list(map(self.placed, row["questions"]))}
        extra = row.get(EXTRA, {}).items()
        return row | {self._names[name]: value if self._kinds[name] else _as_text(value) for name, value in extra}


class CorpusBuilder(datasets.ArrowBasedBuilder):
    """A subclass sets `CONFIGURATIONS`, of which the first is its default."""

    CONFIGURATIONS: ClassVar[dict[str, type[Configuration]]]
    # Large row groups break the hub's dataset viewer.
    DEFAULT_WRITER_BATCH_SIZE = 100

    def __init_subclass__(cls) -> None:
        offered = cls.CONFIGURATIONS
        cls.BUILDER_CONFIGS = [datasets.BuilderConfig(name, description=offered[name].remedy) for name in offered]
        cls.DEFAULT_CONFIG_NAME = next(iter(offered))

    def __init__(
        self,
        corpus: Corpus,
        settings: BuildSettings,
        retriever: Retriever | None = None,
        memo: dict[Any, Any] | None = None,
        **builder_options: Any,
    ) -> None:
        """The builders of one build share `retriever`, and `memo` as the cache of their configurations."""
        # An attribute, not configuration keywords, which `datasets` would copy and hash.
        self._inputs = corpus, settings, retriever or make_retriever(settings), {} if memo is None else memo
        super().__init__(**builder_options)

    @cached_property
    def configuration(self) -> Configuration:
        return self.CONFIGURATIONS[self.config.name](*self._inputs)

    @cached_property
    def _own_columns(self) -> Row:
        usable = (work for split in SPLITS for work in self.configuration.works_in(split))
        has_edits = any(question.edits for work in usable for _, question in questions_of(work))
        return with_question_columns(self.configuration.columns, QUIZ_FILE_COLUMNS if has_edits else {})

    @cached_property
    def _source_columns(self) -> SourceColumns:
        works = self.configuration.works.values()
        return SourceColumns((each for work in works for _, each in questions_of(work)), self._own_columns)

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(features=datasets.Features(self._source_columns.added_to(self._own_columns)))

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        filled = [split for split in SPLITS if any(self.configuration.works_in(split))]
        return [datasets.SplitGenerator(split, gen_kwargs={"split": split}) for split in filled]

    def _generate_tables(self, split: str) -> Iterator[tuple[int, pa.Table]]:
        works = list(self.configuration.works_in(split))
        many = sum(len(questions_of(work)) for work in works) >= _QUESTIONS_WORTH_SPREADING
        # A user's retriever or a rewriter may hold threads or connections, which a fork would break.
        forks = not (isinstance(self.configuration.retriever, CustomRetriever) or self.configuration.rewriter)
        spread = _on_every_core if many and forks else map
        tables = spread(partial(self._table, split=split), works)
        yield from enumerate(progress_bar(tables, f"{self.config.name}, {split}", len(works), unit="work", delay=2))

    def _table(self, work: Work, split: str) -> pa.Table:
        rows, settings = self.configuration.rows(work, split), self.configuration.settings
        if settings.swap_names:
            rows = _swapped_rows(rows, self.configuration.cached(_swap_for, work, settings.swap_seed))
        return pa.Table.from_pylist(list(map(self._source_columns.placed, rows)), self.info.features.arrow_schema)


def _column_kind(values: list[Any]) -> Any:
    try:
        return _KINDS.get(pa.array(values).type)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        return None


def _as_text(value: Any) -> str | None:
    if value is None:
        return None
    text = json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict) else str(value)
    return text.encode(errors="replace").decode()


def _usable_cores() -> int:
    # Workers are forks, to share the corpus. That is safe on Linux alone, and not once torch has started threads.
    if sys.platform != "linux" or "torch" in sys.modules or multiprocessing.current_process().daemon:
        return 1
    return len(os.sched_getaffinity(0))


def _on_every_core(function: Callable[[T], _R], items: Sequence[T]) -> Iterator[_R]:
    workers = min(_usable_cores(), len(items))
    if workers < 2:
        yield from map(function, items)
        return
    pool = ProcessPoolExecutor(
        workers, multiprocessing.get_context("fork"), _start_worker, (lambda at: function(items[at]),)
    )
    try:
        yield from pool.map(_run_job, range(len(items)))
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(job: Callable[[int], Any]) -> None:
    global _job
    _job = job
    gc.freeze()  # A collection would touch, and so copy, every page of the corpus.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """Or the workers of a killed build would wait for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_job(index: int) -> Any:
    return _job(index)


def _swap_for(work: Work, seed: int) -> NameSwap:
    """Options and answers are read too, for they may name someone whom the text does not."""
    summaries = dict.fromkeys(section.summary for section in work.sections)
    questions = [question for section in work.sections for question in section.questions]
    texts = [PARAGRAPH_BREAK.join([*summaries, *map(_as_prose, questions)]), work.book.text if work.book else ""]
    return NameSwap(texts, [seed, work.id], [question.options for question in questions])


def _swapped_rows(rows: Iterable[dict[str, Any]], swap: NameSwap) -> Iterator[dict[str, Any]]:
    # The rows of a work repeat their contexts and candidates.
    swap_text = cache(swap)

    def swapped(value: Any, column: str) -> Any:
        if isinstance(value, dict) and column != EXTRA:
            return {name: swapped(each, name) for name, each in value.items()}
        if isinstance(value, list | tuple):
            return [swapped(each, column) for each in value]
        return swap_text(value) if value and column in _TEXT_COLUMNS else value

    return (swapped(row, "") for row in rows)


def _as_prose(question: Question) -> str:
    """Each part is a sentence of its own, or an option's capital would seem to stand inside its question's stem."""
    replies = [*question.options, *(answer.text for answer in question.answers or ())]
    return " ".join(part if part.endswith((".", "?")) else f"{part}." for part in [question.text, *replies])
