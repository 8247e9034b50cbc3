"""`sparknotes-qa build`."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from qa_cli import flags
from qa_cli.printing import aligned
from qa_corpus.building.manifest import is_demonstration
from qa_corpus.building.settings import BuildSettings
from qa_corpus.retrieval.settings import ANSWER_QUERIES
from qa_corpus.splits import SPLITS
from qa_corpus.support.errors import InputError
from qa_corpus.support.formatting import counted

DEFAULT_FOLDER = Path("sparknotes_qa")


def build(
    context: Context,
    sources: Annotated[
        list[str] | None,
        Argument(
            metavar="SOURCE",
            help="Where the questions come from. 'novels' is the benchmark, whose 49 books are downloaded. 'classics' "
            "downloads study-guide quizzes on 53 famous books. 'sample', the default, is a small model-written "
            "demonstration. 'thesis' downloads the files of Mann (2020). A path may name a quiz file, a table of "
            "questions (CSV, TSV, JSONL, .xlsx or .ods), the thesis's JSON, or saved study-guide pages (a crawl, a "
            "folder or a WARC file). It may also name a file, folder or .tar.gz of RACE, MCTest, QuALITY, SQuAD, bAbI, "
            "FairytaleQA, LiteraryQA, NoCha, InfiniteBench, NovelQA, LongBench v2, SWAG-style CSV or SuperGLUE's "
            "sentence pairs.",
        ),
    ] = None,
    edition: Annotated[
        int,
        Option(
            metavar="SEED",
            help="For novels and other quiz files, which edition to draw. Each has other words at the edits, and so "
            "other answers. 0 is the published one.",
        ),
    ] = 0,
    books: Annotated[
        Path | None,
        Option(metavar="DIR", help="A folder of books (text, EPUB or HTML), for the gutenberg configurations."),
    ] = None,
    mirror: Annotated[
        str | None, Option(metavar="URL", help="A Project Gutenberg mirror to download the books from.")
    ] = None,
    catalog: Annotated[
        Path | None,
        Option(metavar="FILE", help="Project Gutenberg's catalogue as CSV, in which each work's book is looked up."),
    ] = None,
    links: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A table of title, author and gutenberg_id, in which you choose the book for a work yourself.",
        ),
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(
            metavar="FIELD=NAME",
            help="Say which column of your table holds a field, as in question=prompt. FIELD is question, options, "
            "answer, summary, book, title, author or section. NAME may be nested, as in metadata.title. Repeat it "
            "for each field.",
        ),
    ] = None,
    config: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Build only this configuration. Repeat it for several. Default: all that the sources allow.",
        ),
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write or replace.")] = DEFAULT_FOLDER,
    split_by: Annotated[
        str,
        Option(
            metavar="NAME",
            help="Divide the data into train, validation and test by 'work' (60/20/20) or by 'question' (80/10/10).",
        ),
    ] = BuildSettings.split_by,
    retriever: flags.Retriever = BuildSettings.retriever,
    query: flags.Query = BuildSettings.query,
    train_query: Annotated[
        str | None,
        Option(
            metavar="NAME", help=f"A query that uses the answer, for training rows only: {', '.join(ANSWER_QUERIES)}."
        ),
    ] = None,
    pooling: flags.Pooling = BuildSettings.pooling,
    retriever_model: flags.RetrieverModel = None,
    word_vectors: flags.WordVectors = None,
    chunking: Annotated[
        str,
        Option(
            metavar="NAME",
            help="How text is cut into passages: 'sentences' keeps sentences whole, and 'fixed' only counts words.",
        ),
    ] = BuildSettings.chunking,
    chunk_words: flags.ChunkWords = None,
    chunk_overlap: Annotated[
        int, Option(metavar="N", help="The most words that a passage shares with the one before it.")
    ] = 0,
    budget: flags.Budget = None,
    within_chapters: Annotated[
        bool,
        Option(
            "--within-chapters",
            help="For gutenberg_passages, search only the question's chapters, where they are known.",
        ),
    ] = False,
    unrelated_premises: Annotated[
        bool,
        Option("--unrelated-premises", help="For rte, also pair each hypothesis with a premise from another work."),
    ] = False,
    rewriter: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help="For rte and coref, a language model that rewrites the options which the rules cannot rewrite safely.",
        ),
    ] = None,
    rewriter_endpoint: Annotated[
        str | None, Option(metavar="URL", help="An OpenAI-compatible server that runs the --rewriter.")
    ] = None,
    api_key_env: flags.ApiKeyEnv = None,
    resume: Annotated[
        bool, Option("--resume", help="Keep the rewrites that --rewriter-endpoint gave in an earlier build.")
    ] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Ask --rewriter-endpoint again for the rewrites that it gave before.")
    ] = False,
    swap_names: Annotated[
        bool,
        Option(
            "--swap-names",
            help="Give every character an invented name. The questions keep their ids, so `compare` can pair the runs. "
            "A large model still recognises a famous book.",
        ),
    ] = False,
    swap_seed: Annotated[int, Option(metavar="N", help="The seed of the invented names.")] = 0,
    ner_model: Annotated[
        str | None,
        Option(metavar="MODEL", help="For gutenberg_who, a named-entity model that helps to tell people from places."),
    ] = None,
    pretraining_questions: Annotated[
        int | None,
        Option(metavar="N", help="For gutenberg_who, add N questions that are generated from each training book."),
    ] = None,
    keep_front_matter: Annotated[
        bool, Option("--keep-front-matter", help="Keep each book's title pages, contents, introductions and notes.")
    ] = False,
    errata: Annotated[
        bool,
        Option(help="Correct the answer keys of classics that are known to be wrong, and flag its doubtful questions."),
    ] = True,
    device: flags.Device = BuildSettings.device,
    trust_remote_code: flags.RemoteCode = False,
) -> None:
    """Build a dataset, such as the novels benchmark.

    It writes a folder of Parquet files with a dataset card, which the other commands and `load_dataset` open. For the
    benchmark, run `sparknotes-qa build novels`.
    """
    import sparknotes_qa

    settings = {field.name: context.params[field.name] for field in fields(BuildSettings)}
    settings |= {
        "books": books,
        "catalog": catalog,
        "links": links,
        "mirror": mirror,
        "columns": _columns(column or []),
    }
    print(_describe(sparknotes_qa.build(sources or None, out=out, configs=config, **settings), out))


def _columns(flags: list[str]) -> dict[str, str]:
    """A field that is given twice gets both names, as the options of several columns do."""
    columns: dict[str, str] = {}
    for flag in flags:
        field, _, name = map(str.strip, flag.partition("="))
        if not (field and name):
            raise InputError(f"--column {flag} is not FIELD=NAME. Write it as in --column question=prompt.")
        columns[field] = f"{columns[field]},{name}" if field in columns else name
    return columns


def _describe(manifest: dict[str, Any], out: Path) -> str:
    rows = [[name, *(_size(splits.get(split)) for split in SPLITS)] for name, splits in manifest["configs"].items()]
    lines = [f"Built {out}", aligned([["configuration", *SPLITS], *rows])]
    for kind, counts in manifest["drops"].items():
        for reason, count in counts.items():
            some = manifest["left_out_of"].get(reason, []) if kind == "question" else []
            only = f" (from {', '.join(some)})" if 0 < len(some) < len(rows) else ""
            lines.append(f"Left out {counted(count, kind)}: {reason}{only}")
    if manifest["drops"]:
        lines.append(f"{out / 'drops.json'} gives the place of each.")
    for kind, counts in manifest["changes"].items():
        lines.append(f"{kind.capitalize()}: {', '.join(f'{reason} ({count:,})' for reason, count in counts.items())}")
    if manifest["changes"]:
        lines.append(f"{out / 'changes.json'} lists each change.")
    if (out / "links.json").exists():
        lines.append(f"{out / 'links.json'} says which book each work was matched with.")
    if "edition" in manifest["settings"]:
        lines.append(f"This is edition {manifest['settings']['edition']}: the quizzes' edits have altered their books.")
    if is_demonstration(manifest):
        lines.append("This build holds model-written questions: a demonstration, not a benchmark.")
    return "\n".join(lines)


def _size(split: dict[str, Any] | None) -> str:
    return f"{counted(split['rows'], 'row')}, {counted(split['works'], 'work')}" if split else "-"
