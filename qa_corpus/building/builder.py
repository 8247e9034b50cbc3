"""The dataset builder: the splits of a configuration, and one table for each work."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any, ClassVar

import datasets
import pyarrow as pa

from qa_corpus.building.columns import QUIZ_FILE_COLUMNS, Row, with_question_columns
from qa_corpus.building.configuration import Configuration, questions_of
from qa_corpus.building.cores import on_every_core
from qa_corpus.building.name_swap import swap_for, swapped_rows
from qa_corpus.building.settings import BuildSettings
from qa_corpus.building.source_columns import SourceColumns
from qa_corpus.records import Corpus, Work
from qa_corpus.retrieval.custom import CustomRetriever
from qa_corpus.retrieval.protocol import Retriever
from qa_corpus.retrieval.retrievers import make_retriever
from qa_corpus.splits import SPLITS
from qa_corpus.support.progress import progress_bar

_QUESTIONS_WORTH_SPREADING = 500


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
        spread = on_every_core if many and forks else map
        tables = spread(partial(self._table, split=split), works)
        yield from enumerate(progress_bar(tables, f"{self.config.name}, {split}", len(works), unit="work", delay=2))

    def _table(self, work: Work, split: str) -> pa.Table:
        rows, settings = self.configuration.rows(work, split), self.configuration.settings
        if settings.swap_names:
            rows = swapped_rows(rows, self.configuration.cached(swap_for, work, settings.swap_seed))
        return pa.Table.from_pylist(list(map(self._source_columns.placed, rows)), self.info.features.arrow_schema)
