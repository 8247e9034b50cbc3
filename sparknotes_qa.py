"""`build`, and `load` and the dataset builders for the study-guide configurations."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import datasets

import gutenberg_qa
from gutenberg_qa import GutenbergQA
from qa_corpus.building.builder import CorpusBuilder
from qa_corpus.building.dataset import builders_for, check_replaceable, load_in_memory, write_dataset
from qa_corpus.building.manifest import read_manifest, source_names
from qa_corpus.building.settings import BuildSettings
from qa_corpus.configurations import configurations_with
from qa_corpus.curation import curate
from qa_corpus.retrieval.retrievers import make_retriever
from qa_corpus.support.errors import InputError
from scraping.gathering import SourceNames, gather_corpus
from scraping.library import BookSources

__all__ = ["OpenQA", "SparknotesQA", "build", "load"]


class SparknotesQA(CorpusBuilder):
    """Quiz questions over the summaries of their sections."""

    CONFIGURATIONS = configurations_with(needs_books=False, accepts_open_questions=False)


class OpenQA(CorpusBuilder):
    """Questions that are answered in words: those of other reading tasks, and quiz questions without their options."""

    CONFIGURATIONS = configurations_with(needs_books=False, accepts_open_questions=True)


def build(
    sources: SourceNames | None = None,
    *,
    out: str | Path = "sparknotes_qa",
    configs: str | Iterable[str] | None = None,
    books: str | Path | None = None,
    catalog: str | Path | None = None,
    links: str | Path | None = None,
    mirror: str | None = None,
    columns: Mapping[str, str] | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Write a dataset folder and return its manifest. The keywords are the flags of `sparknotes-qa build`.

    With no `sources` it builds the bundled sample, unless that would replace another dataset.
    """
    # Mistakes are refused before any source is read or downloaded.
    checked, folder = BuildSettings(**settings), Path(out).expanduser()
    book_sources = BookSources(books=books, catalog=catalog, links=links, mirror=mirror)
    names = [configs] if isinstance(configs, str) else list(configs or [])
    builders = builders_for(names, SparknotesQA, GutenbergQA, OpenQA)
    check_replaceable(folder)
    if sources is None:
        _check_sample_is_meant(folder, has_inputs=bool(columns) or book_sources != BookSources())
        sources = "sample"
    retriever = make_retriever(checked)

    corpus = gather_corpus(sources, book_sources if GutenbergQA in builders.values() else None, columns)
    curate(corpus, keep_front_matter=checked.keep_front_matter, errata=checked.errata, edition=checked.edition)
    return write_dataset(builders, corpus, checked, retriever, folder, all_required=bool(names))


def _check_sample_is_meant(folder: Path, has_inputs: bool) -> None:
    if has_inputs:
        raise InputError(
            "There is no source of questions. Name one, as in: sparknotes-qa build QUIZ.json --books DIR. "
            "`sparknotes-qa write-quiz` has a model write a quiz for a book."
        )
    if (manifest := read_manifest(folder)) and (names := source_names(manifest)) != ["sample"]:
        raise InputError(
            f"{folder} holds a build of {', '.join(names)}, and with no source the sample would replace it. Name a "
            "source (the sample's name is sample), or choose another --out."
        )


def load(
    name: str = "summary",
    *,
    sources: SourceNames = "sample",
    split: str | None = None,
    columns: Mapping[str, str] | None = None,
    **settings: Any,
) -> datasets.Dataset | datasets.DatasetDict:
    """Build one configuration in memory. `settings` are the flags of `sparknotes-qa build`, such as `chunk_words`.

    The default source is the bundled sample, a model-written demonstration.
    """
    builder = builders_for([name], SparknotesQA, GutenbergQA, OpenQA)[name]
    if builder is GutenbergQA:
        return gutenberg_qa.load(name, sources=sources, split=split, columns=columns, **settings)
    checked = BuildSettings(**settings)
    corpus = gather_corpus(sources, columns=columns)
    curate(corpus, keep_front_matter=checked.keep_front_matter, errata=checked.errata, edition=checked.edition)
    return load_in_memory(builder, name, corpus, checked, split)
