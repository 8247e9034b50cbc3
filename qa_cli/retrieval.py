"""`sparknotes-qa retrieval`."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option
from typer.core import TyperCommand

from qa_cli import flags
from qa_cli.evaluate import default_data
from qa_cli.printing import aligned, printable, with_interval
from qa_corpus.building.settings import PASSAGE_BUDGET, BuildSettings
from qa_corpus.retrieval.settings import BOOK_RETRIEVER, QUERIES, SUMMARY_RETRIEVER, RetrievalSettings, retriever_name
from qa_corpus.support.errors import InputError
from qa_corpus.support.formatting import counted

_METRICS = {"mrr": "MRR", "recall_at_1": "recall at 1", "recall_at_3": "recall at 3"}
_METRICS |= {"found": "in the context", "share": "share of words"}


class TakesSeveralBudgets(TyperCommand):
    """Reads `--budget 500 2000` as `--budget 500 --budget 2000`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelt: list[str] = []
        for argument in args:
            is_further = argument.isdecimal() and spelt[-2:-1] == ["--budget"]
            spelt += ["--budget", argument] if is_further else [argument]
        return super().parse_args(ctx, spelt)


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
    budget: Annotated[
        list[int] | None,
        Option(
            metavar="WORDS...",
            help="The numbers of retrieved words at which to measure. Default: 500 2000 8000 for evidence recall, and "
            f"{PASSAGE_BUDGET} for chapters.",
        ),
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write a run folder, for `table` and `compare`.")] = None,
    name: Annotated[str | None, Option(metavar="TEXT", help="The retriever's name in tables.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out.")] = False,
    table: Annotated[
        bool, Option("--table", help="With FILE, measure every retriever with every query. This downloads four models.")
    ] = False,
    device: flags.Device = RetrievalSettings.device,
    trust_remote_code: flags.RemoteCode = False,
    as_json: flags.Json = False,
) -> None:
    """Measure how well a retriever finds the evidence.

    Where the evidence is marked, as in novels, it measures evidence recall within each --budget. Elsewhere it measures
    how well the retriever finds a question's chapters in a book, or its paragraph in a summary.
    """
    from qa_corpus.building.manifest import MANIFEST_NAME

    given = {field.name: context.params[field.name] for field in fields(RetrievalSettings)}
    if file and not data and (file / MANIFEST_NAME).is_file():
        file, data = None, str(file)
    if file is not None:
        if any(each is not None for each in (data, split, chunk_words, budget, out, name)):
            raise InputError(
                "--data, --split, --chunk-words, --budget, --out and --name are for books. Leave them out, or leave "
                f"out {file}."
            )
        rows = _in_summaries(RetrievalSettings(**given), file, table)
        print(json.dumps({"rows": rows} if table else rows[0], indent=2) if as_json else _describe(rows))
        return
    if table:
        raise InputError("--table is for a file of summaries. For books, name one --retriever at a time.")
    data, split = data or str(default_data()), split or "test"
    if out or name or len(budget or ()) > 1 or _has_all_evidence(data, split):
        from harness import run_retrieval
        from harness.tasks.retrieval import BUDGETS

        given |= {"chunk_words": chunk_words, "out": out, "name": name, "overwrite": overwrite}
        results = run_retrieval(data=data, split=split, budget=budget or BUDGETS, **given)
        print(json.dumps(results, indent=2) if as_json else _describe_run(results))
    else:
        row = _in_books(
            BuildSettings(**given, chunk_words=chunk_words, budget=budget[0] if budget else None), data, split
        )
        print(json.dumps(row, indent=2) if as_json else _describe([row]))


def _has_all_evidence(data: str, split: str) -> bool:
    from harness.tasks.rows import open_rows

    books = open_rows(data, "gutenberg", split).rows
    return all(question.get("evidence") for book in books for question in book["questions"])


def _describe_run(results: dict[str, Any]) -> str:
    overall = results["metrics"]["by_budget"]
    lines = [["", "n", *(f"{int(budget):,} words" for budget in overall)]]
    for name, part in (
        {"all": results["metrics"] | {"n": results["n"]}} | results["breakdown"].get("kind", {})
    ).items():
        recalls = ((each["evidence_recall"], each["evidence_recall_interval"]) for each in part["by_budget"].values())
        lines.append([name, f"{part['n']:,}", *(with_interval(*each) for each in recalls)])
    lines.append(["chance", "", *(f"{each['chance']:.3f}" for each in overall.values())])
    heading = (
        f"Evidence recall of {results['name'] or results['model']} on {counted(results['works'], 'work')} of "
        f"{results['split']}, with 95% intervals over works"
    )
    written = [f"Run folder: {results['run_folder']}"] if results["run_folder"] else []
    return printable("\n".join([heading, aligned(lines), *(f"Note: {note}" for note in results["notes"]), *written]))


def _in_books(settings: BuildSettings, data: str, split: str) -> dict[str, Any]:
    from harness.tasks.rows import open_rows
    from qa_corpus.retrieval.measuring import measure_books
    from qa_corpus.retrieval.retrievers import make_retriever

    settings = settings.with_default(BOOK_RETRIEVER)
    retriever, books = make_retriever(settings), open_rows(data, "gutenberg", split)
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
