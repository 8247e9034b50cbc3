"""From the MODEL that a user names to a scorer, without loading weights before they are needed."""

import logging
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from harness.baselines.rules import RULES, WEIGHTS_HASHES, RuleScorer
from harness.baselines.trainable import TRAINABLE, family_of
from harness.models.endpoint import base_address
from harness.runs.results import UNKNOWN_WEIGHTS, ModelKind
from harness.runs.training_record import Record, record_of
from harness.scorers import OPTION_PROMPTS, SCORER_NAMES, choose_scorer, make_scorer
from harness.scorers.endpoint import EndpointScorer
from harness.scorers.protocol import Scorer
from harness.settings import Settings
from qa_corpus.checkpoints import Checkpoint, find_checkpoint
from qa_corpus.support.errors import InputError, require_known

logger = logging.getLogger(__name__)

FindCheckpoint = Callable[[str | Path, str | None, bool], Checkpoint]


@dataclass(frozen=True)
class System:
    name: str
    scorer: str
    revision: str | None
    weights_hash: str
    load: Callable[[], Scorer]
    training: Record | None = None
    kind: ModelKind = "endpoint"


def find_system(
    model: str | Path,
    scorer: str | None,
    revision: str | None,
    settings: Settings,
    in_words: bool = False,
    find: FindCheckpoint = find_checkpoint,
) -> System:
    name = str(model)
    if settings.function.batch_size:
        raise InputError("--batch-size is for a function of your own. For a model, use --batch-tokens.")
    if settings.endpoint.endpoint is not None:
        return _endpoint_system(name, scorer, revision, settings)
    settings.refuse_endpoint_flags()
    if name in TRAINABLE:
        config = TRAINABLE[name].config
        raise InputError(f"{name} has no weights yet. Train it: sparknotes-qa train {name} --config {config} --out DIR")
    if name.startswith("baseline:"):
        require_known("model", name, RULES)
        if scorer or revision:
            raise InputError(f"{name} has no scorers and no revisions. Leave out --scorer and --revision.")
        return System(
            name,
            "baseline",
            None,
            WEIGHTS_HASHES.get(name, name),
            lambda: RuleScorer(name, settings.model.seed),
            kind="baseline",
        )
    file, _, function = name.rpartition(":")
    if file and Path(f"{file}.py").is_file() and not Path(name).exists():
        raise InputError(f"Unknown model {name!r}. For your own function, name its file in full: {file}.py:{function}")
    if scorer is not None:
        require_known("scorer", scorer, SCORER_NAMES)
    checkpoint = find(model, revision, settings.model.trust_remote_code)
    return replace(checkpoint_system(checkpoint, scorer, settings, in_words), name=name)


def checkpoint_system(checkpoint: Checkpoint, scorer: str | None, settings: Settings, in_words: bool) -> System:
    name = checkpoint.name
    kind: ModelKind = (
        "loaded" if checkpoint.weights_hash == UNKNOWN_WEIGHTS else "hub" if checkpoint.commit else "local"
    )
    if family := family_of(checkpoint):
        if scorer:
            raise InputError(f"{name} is a trained baseline, which scores in its own way. Leave out --scorer.")
        own = partial(pkgutil.resolve_name(family.scorer), checkpoint, settings.model)
        return System(name, family.name, checkpoint.commit, checkpoint.weights_hash, own, record_of(checkpoint), kind)
    record = record_of(checkpoint)
    trained_for = (record or {}).get("scorer")
    chosen, reason = (scorer, "you asked for it") if scorer else choose_scorer(checkpoint, in_words, trained_for)
    logger.info("Scoring %s with the %s scorer, because %s.", name, chosen, reason)
    load = partial(make_scorer, chosen, checkpoint, settings.model, settings.prompt)
    return System(name, chosen, checkpoint.commit, checkpoint.weights_hash, load, record, kind)


def _endpoint_system(name: str, scorer: str | None, revision: str | None, settings: Settings) -> System:
    base_address(settings.endpoint.endpoint or "")
    if scorer not in {None, "endpoint", *OPTION_PROMPTS}:
        raise InputError(
            f"With --endpoint, --scorer is one of {', '.join(OPTION_PROMPTS)}. Leave it out for a written reply."
        )
    if revision or settings.context.overflow == "windows":
        raise InputError("--revision and --overflow windows are for a local model. Leave them out with --endpoint.")
    groups = settings.endpoint, settings.prompt, settings.context
    if scorer in OPTION_PROMPTS:
        # Named, not imported: it loads transformers, which a chat endpoint does not need.
        load = partial(
            pkgutil.resolve_name("harness.scorers.served:ServedScorer"),
            name,
            scorer,
            *groups,
            settings.model.trust_remote_code,
        )
        return System(name, scorer, None, UNKNOWN_WEIGHTS, load)
    return System(name, "endpoint", None, UNKNOWN_WEIGHTS, partial(EndpointScorer, name, *groups))
