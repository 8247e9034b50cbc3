"""Running builders, into a folder or into memory."""

import logging
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import datasets
import pyarrow.parquet as pq

from qa_corpus.building.builder import CorpusBuilder
from qa_corpus.building.card import make_card
from qa_corpus.building.configuration import questions_of
from qa_corpus.building.description import Description
from qa_corpus.building.folder import replacing
from qa_corpus.building.manifest import (
    CARD_NAME,
    Manifest,
    change_counts,
    make_manifest,
    read_manifest,
    write_manifest,
    write_reports,
)
from qa_corpus.building.settings import BuildSettings
from qa_corpus.building.task_files import write_task_files
from qa_corpus.curation import curate
from qa_corpus.records import Corpus, Drop, Drops
from qa_corpus.retrieval.retrievers import make_retriever
from qa_corpus.splits import SPLIT_REMEDY, SPLITS
from qa_corpus.support.errors import InputError, require_known
from qa_corpus.support.hashing import hash_file
from qa_corpus.support.storage import write_whole

logger = logging.getLogger(__name__)

_BOOKS_NAMED = 5


def builders_for(names: Sequence[str], *builders: type[CorpusBuilder]) -> dict[str, type[CorpusBuilder]]:
    """The builder of each named configuration, or of all."""
    known = {name: builder for builder in builders for name in builder.CONFIGURATIONS}
    for name in names:
        require_known("configuration", name, known)
    return {name: builder for name, builder in known.items() if name in names or not names}


def write_dataset(
    builders: dict[str, type[CorpusBuilder]], corpus: Corpus, settings: BuildSettings, out: Path, all_required: bool
) -> Manifest:
    """Write all the configurations, or those that the corpus allows."""
    retriever, cache = make_retriever(settings), dict[Any, Any]()
    curate(corpus, keep_front_matter=settings.keep_front_matter, errata=settings.errata, edition=settings.edition)
    earlier = (read_manifest(out) or {}).get("configs", {})
    with replacing(out) as folder:
        # A builder trusts its own stale cache and leaves lock files, so it gets a fresh folder.
        inputs, scratch = (corpus, settings, retriever, cache), folder.parent / "scratch"
        made = [builder(*inputs, config_name=name, cache_dir=str(scratch)) for name, builder in builders.items()]
        usable = _usable(made, corpus, all_required)
        drops = Drops(corpus.drops.items + list({drop: None for each in usable.values() for drop in each}))
        rewriting = _rewriter_record(list(usable), settings)
        configs = {builder.config.name: _write_config(builder, scratch, folder) for builder in usable}
        recorded = settings.recorded() | {"retriever_weights": retriever.weights_hash} | rewriting
        if not corpus.has_quiz_files:
            del recorded["edition"]
        others_books = any(work.book and not work.book.is_free for work in corpus.works)
        books = others_books and any(builder.configuration.needs_books for builder in usable)
        contents: Manifest = {"drops": drops.counts(), "left_out_of": _left_out_of(usable)}
        contents["changes"] = change_counts(corpus.changes)
        contents["descriptions"] = {builder.config.name: _description(builder).as_text() for builder in usable}
        manifest = make_manifest(recorded, corpus.sources, configs=configs, **contents, holds_books=books)
        write_reports(folder, drops, corpus.links, corpus.changes)
        write_task_files(folder, manifest)
        write_whole(folder / CARD_NAME, make_card(manifest))
        write_manifest(folder, manifest)
    if untested := [name for name, splits in configs.items() if "test" not in splits]:
        logger.warning("There is no test split in %s. %s", ", ".join(untested), SPLIT_REMEDY)
    if gone := [name for name in earlier if name not in configs]:
        logger.warning("This replaces a build that also had %s. To keep two builds, use --out.", ", ".join(gone))
    return manifest


def load_in_memory(
    builder: type[CorpusBuilder], name: str, corpus: Corpus, settings: BuildSettings, split: str | None
) -> datasets.Dataset | datasets.DatasetDict:
    curate(corpus, keep_front_matter=settings.keep_front_matter, errata=settings.errata, edition=settings.edition)
    with tempfile.TemporaryDirectory() as scratch:
        made = builder(corpus, settings, config_name=name, cache_dir=scratch)
        _usable([made], corpus, all_required=True)
        _prepare(made)
        if split is not None:
            require_known("split", split, [*made.info.splits, "all"])
        made.info.description = _description(made).as_text()
        return made.as_dataset(split=split, in_memory=True)


def _description(builder: CorpusBuilder) -> Description:
    """Where a row is a question, `datasets` counts them itself."""
    own = builder.configuration
    asked = {split: sum(len(questions_of(work)) for work in own.works_in(split)) for split in SPLITS}
    return Description(
        settings=own.changed_settings(own.settings.recorded()),
        questions={split: count for split, count in asked.items() if count and "questions" in own.columns},
    )


def _usable(builders: list[CorpusBuilder], corpus: Corpus, all_required: bool) -> dict[CorpusBuilder, list[Drop]]:
    """The builders that have rows to write, and what each leaves out."""
    total = sum(len(questions_of(work)) for work in corpus.works)
    dropped = {builder: list(builder.configuration.drops()) for builder in builders}
    usable = [builder for builder in builders if len(dropped[builder]) < total]
    if not usable or (all_required and usable != builders):
        raise InputError(_why_empty([each for each in builders if each not in usable], dropped, corpus))
    return {builder: dropped[builder] for builder in usable}


def _rewriter_record(builders: list[CorpusBuilder], settings: BuildSettings) -> dict[str, str | None]:
    """Called before any row is written, so that an unknown model is refused at once."""
    rewriter = next(filter(None, (builder.configuration.rewriter for builder in builders)), None)
    if settings.rewriter and not rewriter:
        logger.warning("--rewriter has no effect: this build has neither rte nor coref, which need summaries.")
    return {"rewriter_weights": rewriter.writer.weights_hash} if rewriter else {}


def _why_empty(empty: list[CorpusBuilder], dropped: dict[CorpusBuilder, list[Drop]], corpus: Corpus) -> str:
    # Whoever gave books wanted a configuration that reads them.
    books = [drop for drop in corpus.drops.items if drop.kind == "book"]
    builder = next((each for each in empty if books and each.configuration.needs_books), empty[0])
    reasons = Drops(corpus.drops.items + dropped[builder]).counts().get("question", {})
    if not reasons:
        return "The sources hold no question. Add one that does, such as a table or saved quiz pages."
    listed = ", ".join(f"{reason} ({count:,})" for reason, count in reasons.items())
    remedy = builder.config.description
    if builder.configuration.needs_books and books and not any(work.book for work in corpus.works):
        named = "; ".join(f"{drop.place.source}: {drop.reason}" for drop in books[:_BOOKS_NAMED])
        remedy = (
            f"No book could be used ({named}). The warnings above say why. Mend the files, or pin them with --links."
        )
    return f"No question can be used for {builder.config.name!r}: {listed}. {remedy}"


def _left_out_of(dropped: dict[CorpusBuilder, list[Drop]]) -> dict[str, list[str]]:
    """For each reason that keeps a question out of some configurations only, which they are."""
    reasons = {builder.config.name: {drop.reason for drop in drops} for builder, drops in dropped.items()}
    every = sorted(set().union(*reasons.values()))
    return {reason: [name for name in reasons if reason in reasons[name]] for reason in every}


def _prepare(builder: CorpusBuilder, **options: Any) -> None:
    try:
        builder.download_and_prepare(**options)
    except datasets.exceptions.DatasetGenerationError as error:
        if isinstance(error.__cause__, InputError | OSError):
            raise error.__cause__ from None
        raise


def _write_config(builder: CorpusBuilder, scratch: Path, folder: Path) -> dict[str, Any]:
    prepared = scratch / f"parquet-{builder.config.name}"
    _prepare(builder, output_dir=str(prepared), file_format="parquet")
    (folder / builder.config.name).mkdir()
    splits = {}
    for split in SPLITS:
        if shards := sorted(prepared.glob(f"{builder.dataset_name}-{split}*.parquet")):
            works = [work for shard in shards for work in pq.read_table(shard, columns=["work_id"])[0].to_pylist()]
            files = [_adopt(shard, folder, f"{builder.config.name}/{split}") for shard in shards]
            splits[split] = {"rows": len(works), "works": len(set(works)), "files": files}
    return splits


def _adopt(shard: Path, folder: Path, stem: str) -> dict[str, str]:
    # `load_dataset` keeps its cached rows unless the card changes, so the name carries the content's hash.
    sha256 = hash_file(shard)
    name = f"{stem}-{sha256[:16]}.parquet"
    shutil.move(shard, folder / name)
    return {"path": name, "sha256": sha256}
