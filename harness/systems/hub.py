"""A model whose weights are here: from the hub, from a folder, or already loaded by the user."""

import copy
import logging
import pkgutil
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

from harness.baselines.trainable import family_of
from harness.models.in_memory import InMemory
from harness.runs.results import UNKNOWN_WEIGHTS, ModelKind
from harness.runs.training_record import record_of
from harness.scorers import SCORER_NAMES, choose_scorer, make_scorer
from harness.settings import Settings
from harness.systems.system import CONTEXT_FLAGS, MODEL_FLAGS, WEIGHTS_FLAGS, Setup, System
from qa_corpus.checkpoints import Adapter, Checkpoint, find_checkpoint, has_bfloat16, torch_device
from qa_corpus.support.errors import InputError, require_known

logger = logging.getLogger(__name__)


class HubModel(System):
    description = "a local model"
    flags = CONTEXT_FLAGS | MODEL_FLAGS | WEIGHTS_FLAGS

    def __init__(self, model: Any, settings: Settings, retriever: Any = None, tokenizer: Any = None) -> None:
        super().__init__(model, settings, retriever, tokenizer)
        # Two, for a run's own length and the shortest of its sweep.
        self._setup_at = lru_cache(2)(self._new_setup)

    @cached_property
    def checkpoint(self) -> Checkpoint:
        file, _, function = (name := str(self.model)).rpartition(":")
        if file and Path(f"{file}.py").is_file() and not Path(name).exists():
            remedy = f"For your own function, name its file in full: {file}.py:{function}"
            raise InputError(f"Unknown model {name!r}. {remedy}")
        found = find_checkpoint(self.model, self.settings.system.revision, self.settings.model.trust_remote_code)
        return (_SharedAdapter if isinstance(found, Adapter) else _SharedCheckpoint)(**vars(found))

    @cached_property
    def _dtype(self) -> str:
        from harness.models.loading import keeps_choices_in_bfloat16

        model = self.settings.model
        may_choose = model.dtype == "auto" and has_bfloat16(torch_device(model.device).type)
        if may_choose and not family_of(self.checkpoint) and keeps_choices_in_bfloat16(self.checkpoint.config()):
            return "bfloat16"
        return model.dtype

    def setup(self, settings: Settings, in_words: bool = False) -> Setup:
        return self._setup_at(settings.context.max_length, in_words, settings.model.seed)

    def _new_setup(self, max_length: int | None, in_words: bool, seed: int) -> Setup:
        from harness.models.corrections import changed_in  # It loads torch.

        settings = self.settings.with_flags(max_length=max_length, seed=seed, dtype=self._dtype)
        if (asked := settings.system.scorer) is not None:
            require_known("scorer", asked, SCORER_NAMES)
        checkpoint, model = self.checkpoint, settings.model
        is_loaded, record = isinstance(checkpoint, InMemory), record_of(checkpoint)
        name = checkpoint.name if is_loaded else str(self.model)
        kind: ModelKind = "loaded" if is_loaded else "hub" if checkpoint.commit else "local"
        if family := family_of(checkpoint):
            if asked:
                raise InputError(f"{name} is a trained baseline, which scores in its own way. Leave out --scorer.")
            scorer, version, load = family.name, 0, partial(pkgutil.resolve_name(family.scorer), checkpoint, model)
        else:
            clues = (in_words, (record or {}).get("scorer"), settings.prompt.chat_template)
            scorer, reason = (asked, "you asked for it") if asked else choose_scorer(checkpoint, *clues)
            logger.info("Scoring %s with the %s scorer, because %s.", name, scorer, reason)
            version = changed_in(checkpoint, model.number_type, settings.prompt.chat_template, max_length)
            load = partial(make_scorer, scorer, checkpoint, model, settings.prompt)
        origin = (checkpoint.weights_hash, checkpoint.commit, record, version)
        return Setup(name, kind, scorer, cache(load), *origin, dtype=model.dtype)


class LoadedModel(HubModel):
    """Hooks and patched layers leave no trace in the weights, so it is never taken to be the same as before."""

    description = "a loaded model"
    flags = CONTEXT_FLAGS | MODEL_FLAGS | {"dtype", "batch_tokens"}
    can_change_unseen = True

    def __init__(self, model: Any, settings: Settings, retriever: Any = None, tokenizer: Any = None) -> None:
        own = {"dtype": str(model.dtype).removeprefix("torch."), "device": str(model.device)}
        if differing := [name for name in own if getattr(settings.model, name) not in ("auto", own[name])]:
            remedy = f"Leave out {differing[0]}, or change it with model.to()."
            raise InputError(f"A loaded model is scored as it is. {remedy}")
        super().__init__(model, settings.with_flags(**own), retriever, tokenizer)

    @cached_property
    def checkpoint(self) -> Checkpoint:
        name = f"{Path(self.model.config.name_or_path).name or type(self.model).__name__} (loaded)"
        return InMemory(name, None, UNKNOWN_WEIGHTS, network=self.model, tokenizer=copy.deepcopy(self.tokenizer))


@dataclass(frozen=True)
class _SharedCheckpoint(Checkpoint):
    """Scorers of different lengths share its weights."""

    loaded: dict[tuple[Any, ...], Any] = field(default_factory=dict, compare=False, repr=False)

    def config(self) -> Any:
        from transformers import AutoConfig

        return super().load(AutoConfig)  # Afresh, because a scorer may change it.

    def load(self, auto_class: Any, **options: Any) -> Any:
        if (key := (auto_class, *sorted(options))) in self.loaded:
            return self.loaded[key]
        loaded = super().load(auto_class, **options)
        # Weights that the checkpoint lacks are drawn afresh, from each repeat's seed.
        if not (options.get("output_loading_info") and (loaded[1]["missing_keys"] or loaded[1]["mismatched_keys"])):
            self.loaded[key] = loaded
        return loaded


@dataclass(frozen=True)
class _SharedAdapter(_SharedCheckpoint, Adapter):
    def config(self) -> Any:
        return self.base.config()
