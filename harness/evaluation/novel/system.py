"""Which model `reader:novel` reads with: its own, or the one that `--reader` names."""

import logging
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from harness.baselines import who_ranker
from harness.evaluation.novel import NAME, RETRIEVER
from harness.evaluation.novel.reader import NovelReader
from harness.evaluation.novel.recipe import Recipe, shipped_recipe
from harness.evaluation.systems import FindCheckpoint, System, find_system
from harness.runs.results import UNKNOWN_WEIGHTS
from harness.scorers import OPTION_PROMPTS
from harness.scorers.protocol import Scorer, Streaming
from harness.settings import Settings
from qa_corpus.checkpoints import find_checkpoint
from qa_corpus.retrieval.learned import Learned
from qa_corpus.support.errors import InputError, require_known
from qa_corpus.support.storage import hash_value

logger = logging.getLogger(__name__)

# Well above any prompt's length. T5's positions are relative, so it reads past the 512 tokens that it declares.
MOST_TOKENS = 2048
# A server does not say how much its model can read.
_SERVED_TOKENS = 16_000
# The keys of stored runs hold this much of it.
_HASH_LENGTH = 40


def named_system(
    model: str | Path,
    scorer: str | None,
    revision: str | None,
    settings: Settings,
    in_words: bool = False,
    find: FindCheckpoint = find_checkpoint,
) -> System:
    """`reader:novel`, or what `find_system` finds."""
    if not str(model).startswith("reader:"):
        if settings.reader.reader:
            raise InputError(f"--reader is for {NAME}. Leave it out, or make {NAME} the MODEL.")
        return find_system(model, scorer, revision, settings, in_words, find)
    require_known("model", str(model), [NAME])
    if (scorer or revision) and not settings.reader.reader:
        raise InputError(f"With {NAME}, --scorer and --revision are for the model of --reader. Name one.")
    if settings.context.retriever or settings.context.overflow in ("truncate", "windows"):
        flag = "--retriever" if settings.context.retriever else f"--overflow {settings.context.overflow}"
        raise InputError(f"{NAME} finds its own passages. Leave out {flag}.")
    if settings.endpoint.endpoint and not settings.reader.reader:
        raise InputError(f"With --endpoint, {NAME} needs --reader, with the server's name for its model.")
    return _novel_system(scorer, revision, settings, in_words, find)


def retriever_for(model: object, asked: Any) -> Any:
    return RETRIEVER if isinstance(model, str) and model == NAME else asked


def _novel_system(
    scorer: str | None, revision: str | None, settings: Settings, in_words: bool, find: FindCheckpoint
) -> System:
    recipe, plain = shipped_recipe(), settings.with_flags(reader=None)
    if settings.reader.reader:
        # A scorer of likelihoods reads the limit in the model's configuration.
        if settings.endpoint.endpoint and not settings.context.max_length and scorer not in OPTION_PROMPTS:
            logger.info("The model gets %s tokens of passages. --max-length changes that.", f"{_SERVED_TOKENS:,}")
            plain = plain.with_flags(max_length=_SERVED_TOKENS)
        model = find_system(settings.reader.reader, scorer, revision, plain, in_words, find)
        recipe = recipe.model_copy(update={"words": None})
    else:
        length = plain.context.max_length if in_words else MOST_TOKENS
        model = find_system(recipe.model, None, None, plain.with_flags(max_length=length), in_words, find)
    weights = model.weights_hash
    parts = [weights, recipe.model_dump(), Learned().weights_hash, who_ranker.WEIGHTS]
    return replace(
        model,
        name=f"{NAME} with {PureWindowsPath(settings.reader.reader).name}" if settings.reader.reader else NAME,
        kind="reader",
        revision=None,
        weights_hash=weights if weights == UNKNOWN_WEIGHTS else hash_value(parts)[:_HASH_LENGTH],
        load=lambda: _reader(model.load(), recipe, in_words),
    )


def _reader(model: Scorer, recipe: Recipe, in_words: bool) -> Scorer:
    """A model that writes its answer gives no scores to add to. It reads the passages of `--overflow retrieve`."""
    return model if in_words or isinstance(model, Streaming) else NovelReader(model, recipe)
