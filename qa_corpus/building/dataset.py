"""Writing a curated corpus as a dataset, into a folder or into memory.

A folder is replaced in one step, and only if it holds a build of ours.
"""

import glob
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import datasets
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from qa_corpus.building.builder import CorpusBuilder
from qa_corpus.building.card import make_card
from qa_corpus.building.configuration import questions_of
from qa_corpus.building.manifest import (
    CARD_NAME,
    MANIFEST_NAME,
    Description,
    Manifest,
    change_counts,
    listed_files,
    make_manifest,
    read_manifest,
    write_manifest,
    write_reports,
)
from qa_corpus.building.settings import BuildSettings
from qa_corpus.building.task_files import write_task_files
from qa_corpus.records import Corpus, Drop, Drops
from qa_corpus.retrieval.retrievers import Retriever
from qa_corpus.splits import SPLIT_REMEDY, SPLITS
from qa_corpus.support.errors import InputError, require_known
from qa_corpus.support.storage import hash_file, write_atomically

logger = logging.getLogger(__name__)

_BOOKS_NAMED = 5

_LOCK = "lock"
_LEFT_BY_FILE_BROWSERS = {".DS_Store", "Thumbs.db", "desktop.ini"}
# Python writes these when another harness runs a build's task files.
_COMPILED_TASKS = "tasks/__pycache__/*.pyc"


def builders_for(names: Sequence[str], *builders: type[CorpusBuilder]) -> dict[str, type[CorpusBuilder]]:
    """The builder of each named configuration, or of all."""
    known = {name: builder for builder in builders for name in builder.CONFIGURATIONS}
    for name in names:
        require_known("configuration", name, known)
    return {name: builder for name, builder in known.items() if name in names or not names}


def write_dataset(
    builders: dict[str, type[CorpusBuilder]],
    corpus: Corpus,
    settings: BuildSettings,
    retriever: Retriever,
    out: Path,
    all_required: bool,
) -> Manifest:
    """Write all the configurations, or those that the corpus allows."""
    cache = dict[Any, Any]()
    earlier = (read_manifest(out) or {}).get("configs", {})
    with _replacing(out) as folder:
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
        write_atomically(folder / CARD_NAME, make_card(manifest))
        write_manifest(folder, manifest)
    if untested := [name for name, splits in configs.items() if "test" not in splits]:
        logger.warning("There is no test split in %s. %s", ", ".join(untested), SPLIT_REMEDY)
    if gone := [name for name in earlier if name not in configs]:
        logger.warning("This replaces a build that also had %s. To keep two builds, use --out.", ", ".join(gone))
    return manifest


def load_in_memory(
    builder: type[CorpusBuilder], name: str, corpus: Corpus, settings: BuildSettings, split: str | None
) -> datasets.Dataset | datasets.DatasetDict:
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


def check_replaceable(out: Path) -> None:
    if not out.exists():
        return
    if not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    if Path.cwd().is_relative_to(out.resolve()):
        raise InputError(f"A build replaces {out}, which holds the current folder. Give --out a folder of its own.")
    manifest = read_manifest(out)
    stranger = next(_files_not_in(out, listed_files(manifest) if manifest else set()), None)
    if stranger and manifest:
        raise InputError(f"{out} holds {stranger}, which no build wrote. Move it away, or choose another --out.")
    if stranger:
        raise InputError(f"{out} is not a sparknotes-qa build, so it will not be replaced. Choose another --out.")


@contextmanager
def _replacing(out: Path) -> Iterator[Path]:
    """An empty folder that takes the place of `out` if the block succeeds. Its parent is for scratch files."""
    target = out.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{target.name}.building-"
    for left in target.parent.glob(f"{glob.escape(prefix)}*/"):
        with suppress(Timeout, OSError), FileLock(left / _LOCK, blocking=False):  # A running build holds its lock.
            _clear(left, target)
    workspace = Path(tempfile.mkdtemp(prefix=prefix, dir=target.parent))
    try:
        with FileLock(workspace / _LOCK):
            (workspace / "new").mkdir()
            yield workspace / "new"
            check_replaceable(out)
            _save_edited_card(target)
            if target.exists():
                target.rename(workspace / "old")
            (workspace / "new").rename(target)
    finally:
        _clear(workspace, target)


def _clear(workspace: Path, target: Path) -> None:
    if (workspace / "old").exists() and not target.exists():
        (workspace / "old").rename(target)
    shutil.rmtree(workspace)


def _save_edited_card(folder: Path) -> None:
    manifest, card = read_manifest(folder), folder / CARD_NAME
    if not manifest or not card.is_file():
        return
    # The first release stored no hash of the card, but wrote the manifest after it.
    is_newer = card.stat().st_mtime_ns > (folder / MANIFEST_NAME).stat().st_mtime_ns
    if hash_file(card) != manifest["card_sha256"] if "card_sha256" in manifest else is_newer:
        copy = shutil.copy(card, folder.with_name(f"{folder.name}-edited-README-{hash_file(card)[:8]}.md"))
        logger.warning("You had edited %s, which a build writes anew. Your version is saved as %s.", card, copy)


def _files_not_in(folder: Path, known: set[str]) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        links = [name for name in folders if (Path(parent) / name).is_symlink()]
        for name in files + links:
            relative = (Path(parent) / name).relative_to(folder).as_posix()
            incidental = name in _LEFT_BY_FILE_BROWSERS or (known and fnmatch(relative, _COMPILED_TASKS))
            if relative not in known and not incidental:
                yield relative
