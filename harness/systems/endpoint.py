"""A model behind an `--endpoint`. It writes a reply or, with `--scorer`, gives the likelihood of each option."""

from functools import partial

from harness.endpoints.scoring import EndpointScorer
from harness.scorers import OPTION_PROMPTS
from harness.settings import Settings
from harness.systems.system import CALL_FLAGS, CONTEXT_FLAGS, MODEL_FLAGS, SERVER_FLAGS, Setup, System
from qa_corpus.support.connection import base_address
from qa_corpus.support.errors import InputError


class ServedModel(System):
    description = "a model behind an --endpoint"
    flags = CONTEXT_FLAGS | MODEL_FLAGS | CALL_FLAGS | SERVER_FLAGS

    def setup(self, settings: Settings, in_words: bool = False) -> Setup:
        name, scorer = str(self.model), settings.system.scorer
        base_address(settings.endpoint.endpoint or "")
        if settings.context.overflow == "windows":
            raise InputError("--overflow windows is for a local model. Leave it out with --endpoint.")
        groups = settings.endpoint, settings.prompt, settings.context
        if scorer in (None, "endpoint"):
            return Setup(name, "endpoint", "endpoint", partial(EndpointScorer, name, *groups))
        if scorer not in OPTION_PROMPTS:
            known = ", ".join(OPTION_PROMPTS)
            raise InputError(f"With --endpoint, --scorer is one of {known}. Leave it out for a written reply.")
        from harness.endpoints.likelihoods import ServedScorer  # It loads transformers.

        load = partial(ServedScorer, name, scorer, *groups, settings.model.trust_remote_code)
        return Setup(name, "endpoint", scorer, load)
