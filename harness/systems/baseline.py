"""The rule-based baselines, such as `baseline:random`."""

from functools import partial

from harness.baselines.rules import RULES, WEIGHTS_HASHES, RuleScorer
from harness.baselines.trainable import TRAINABLE
from harness.settings import Settings
from harness.systems.system import CONTEXT_FLAGS, Setup, System
from qa_corpus.support.errors import InputError, require_known


class Baseline(System):
    description = "a baseline"
    flags = CONTEXT_FLAGS

    def setup(self, settings: Settings, in_words: bool = False) -> Setup:
        if (name := self.model) in TRAINABLE:
            command = f"sparknotes-qa train {name} --config {TRAINABLE[name].config} --out DIR"
            raise InputError(f"{name} has no weights yet. Train it: {command}")
        require_known("model", name, RULES)
        load = partial(RuleScorer, name, settings.model.seed)
        return Setup(name, "baseline", "baseline", load, WEIGHTS_HASHES.get(name, name))
