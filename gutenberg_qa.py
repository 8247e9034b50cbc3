"""`load` and the dataset builder for the whole-book configurations."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import datasets

from qa_corpus.building.builder import CorpusBuilder
from qa_corpus.building.dataset import builders_for, load_in_memory
from qa_corpus.building.settings import BuildSettings
from qa_corpus.configurations import configurations_with
from qa_corpus.curation import curate
from scraping.gathering import SourceNames, gather_corpus
from scraping.library import BookSources

__all__ = ["GutenbergQA", "load"]


class GutenbergQA(CorpusBuilder):
    """Quiz questions over the books themselves."""

    CONFIGURATIONS = configurations_with(needs_books=True)


def load(
    name: str = "gutenberg",
    *,
    sources: SourceNames = "sample",
    books: str | Path | None = None,
    catalog: str | Path | None = None,
    links: str | Path | None = None,
    mirror: str | None = None,
    columns: Mapping[str, str] | None = None,
    split: str | None = None,
    **settings: Any,
) -> datasets.Dataset | datasets.DatasetDict:
    """Build one configuration in memory. The keywords are the flags of `sparknotes-qa build`."""
    builder = builders_for([name], GutenbergQA)[name]
    checked = BuildSettings(**settings)
    corpus = gather_corpus(sources, BookSources(books=books, catalog=catalog, links=links, mirror=mirror), columns)
    curate(corpus, keep_front_matter=checked.keep_front_matter, errata=checked.errata, edition=checked.edition)
    return load_in_memory(builder, name, corpus, checked, split)
