"""`sparknotes-qa retrieval`."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from qa_cli import flags
from qa_cli.evaluate import default_data
from qa_cli.printing import aligned, with_interval
from qa_corpus.building.settings import BuildSettings
from qa_corpus.retrieval.settings import BOOK_RETRIEVER, QUERIES, SUMMARY_RETRIEVER, RetrievalSettings, retriever_name
from qa_corpus.support.errors import InputError
from qa_corpus.support.formatting import counted

_METRICS = {"mrr": "MRR", "recall_at_1": "recall at 1", "recall_at_3": "recall at 3"}
_METRICS |= {"found": "in the context", "share": "share of words"}


def retrieval(
    context: Context,
    file: Annotated[
        Path | None,
        Argument(
            metavar="FILE",
            help="The retrieval test set of Mann (2020): JSON whose p_label gives each question's paragraph. Leave "
            "it out to search the dataset's books.",
        ),
    ] = None,
    data: flags.Data = None,
    split: Annotated[
        str | None,
        Option(
            metavar="NAME", help="The split whose books are searched: train, validation, test or all. Default: test."
        ),
    ] = None,
    retriever: flags.Retriever = "auto",
    query: flags.Query = RetrievalSettings.query,
    pooling: flags.Pooling = RetrievalSettings.pooling,
    retriever_model: flags.RetrieverModel = None,
    word_vectors: flags.WordVectors = None,
    chunk_words: flags.ChunkWords = None,
    budget: flags.Budget = None,
    table: Annotated[
        bool, Option("--table", help="With FILE, measure every retriever with every query. This downloads four models.")
    ] = False,
    device: flags.Device = RetrievalSettings.device,
    trust_remote_code: flags.RemoteCode = False,
    as_json: flags.Json = False,
) -> None:
    """Measure how well a retriever finds the evidence.

    The evidence is a question's chapters in a book, or its paragraph in a summary.
    """
    from qa_corpus.building.manifest import MANIFEST_NAME

    given = {field.name: context.params[field.name] for field in fields(RetrievalSettings)}
    if file and not data and (file / MANIFEST_NAME).is_file():
        file, data = None, str(file)
    if file is None:
        if table:
            raise InputError("--table is for a file of summaries. For books, name one --retriever at a time.")
        settings = BuildSettings(**given, chunk_words=chunk_words, budget=budget)
        rows = [_in_books(settings, data, split or "test")]
    elif any(each is not None for each in (data, split, chunk_words, budget)):
        raise InputError(
            f"--data, --split, --chunk-words and --budget are for books. Leave them out, or leave out {file}."
        )
    else:
        rows = _in_summaries(RetrievalSettings(**given), file, table)
    print(json.dumps({"rows": rows} if table else rows[0], indent=2) if as_json else _describe(rows))


def _in_books(settings: BuildSettings, data: str | None, split: str) -> dict[str, Any]:
    from harness.tasks.rows import open_rows
    from qa_corpus.retrieval.measuring import measure_books
    from qa_corpus.retrieval.retrievers import make_retriever

    settings = settings.with_default(BOOK_RETRIEVER)
    retriever, books = make_retriever(settings), open_rows(data or default_data(), "gutenberg", split)
    named = {"retriever": retriever_name(settings.retriever), "pooling": retriever.pooling}
    measured = measure_books(books.rows, retriever, settings.query, settings.passage_sizes, books.place)
    return named | {"split": split} | measured


def _in_summaries(settings: RetrievalSettings, file: Path, table: bool) -> list[dict[str, Any]]:
    from qa_corpus.retrieval.measuring import measure_summaries, table_settings
    from scraping.gathering import gather_corpus

    settings = settings.with_default(SUMMARY_RETRIEVER)
    corpus = gather_corpus(file)
    methods, queries = (table_settings(settings), list(QUERIES)) if table else ([settings], [settings.query])
    return [row for method in methods for row in measure_summaries(corpus, method, queries)]


def _describe(rows: list[dict[str, Any]]) -> str:
    first = rows[0]
    names = [name for name in _METRICS if name in first]
    lines = [["retriever", "pooling", "query", *(_METRICS[name] for name in names)]]
    for row in rows:
        figures = [with_interval(row[name], row[f"{name}_interval"]) for name in names]
        lines.append([row["retriever"], row["pooling"] or "-", row["query"], *figures])
    lines.append(["random order", "-", "-", *(f"{first['random'][name]:.3f}" for name in names)])
    heading = f"{counted(first['n'], 'question')}, {counted(first['works'], 'work')}, 95% intervals over works"
    return "\n".join([heading, aligned(lines), *(f"Note: {note}" for note in first["notes"])])
