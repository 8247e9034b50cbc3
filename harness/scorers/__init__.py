"""Scorers, and which one a model gets. A new kind of model is one module and one line in `_SCORERS`."""

import pkgutil
from typing import Any

from harness.scorers.protocol import Scorer
from harness.settings import ModelSettings, PromptSettings
from qa_corpus.checkpoints import Checkpoint, has_head
from qa_corpus.support.errors import InputError, require_known

# Named, not imported: a scorer's libraries load only when it is used.
_SCORERS = {
    "choice": "pairs:choice_scorer",
    "nli": "pairs:nli_scorer",
    "letters": "prompting:LettersScorer",
    "likelihood": "prompting:LikelihoodScorer",
    "likelihood-norm": "prompting:NormalisedLikelihoodScorer",
    "embedding": "embedding:EmbeddingScorer",
    "span": "spans:span_scorer",
    "generate": "generating:GeneratingScorer",
}
SCORER_NAMES = tuple(_SCORERS)
# Those that read a language model's chance of each option, which is what fine-tuning raises.
OPTION_PROMPTS = ("letters", "likelihood", "likelihood-norm")


def make_scorer(
    name: str, checkpoint: Checkpoint, settings: ModelSettings, prompt: PromptSettings | None = None
) -> Scorer:
    require_known("scorer", name, _SCORERS)
    return pkgutil.resolve_name(f"{__name__}.{_SCORERS[name]}")(checkpoint, settings, prompt or PromptSettings())


def choose_scorer(
    checkpoint: Checkpoint, in_words: bool = False, trained_for: str | None = None, chat_template: bool = True
) -> tuple[str, str]:
    """The scorer that the model calls for, and why.

    `in_words`: the questions have no options. `trained_for`: the scorer in whose prompt the model was fine-tuned.
    """
    if trained_for in OPTION_PROMPTS and not in_words:
        return str(trained_for), "it was fine-tuned for that"
    config = checkpoint.config()
    if has_head(config, "ForQuestionAnswering"):
        return "span", "it has a span head"
    if has_head(config, "ForMultipleChoice"):
        return "choice", "it has a multiple-choice head"
    if has_head(config, "ForSequenceClassification"):
        if entailment_index(config) is not None:
            return "nli", "it has an entailment label"
        if config.num_labels == 1:
            return "choice", "it gives a pair of texts one score"
        raise InputError(
            f"{checkpoint.name} classifies into {', '.join(map(str, config.id2label.values()))}, and none is named "
            "entailment. If one is, name it in id2label in config.json. Otherwise choose a --scorer."
        )
    if checkpoint.file("modules.json"):
        return "embedding", "it is a sentence-transformers model"
    if in_words and (config.is_encoder_decoder or is_causal(config)):
        return "generate", "it generates text"
    if config.is_encoder_decoder:
        return "letters", "it is an encoder-decoder"
    if is_causal(config):
        from harness.models.loading import load_tokenizer

        # A server shows it the options too, and granite-3.3-2b does far better so.
        if chat_template and load_tokenizer(checkpoint).chat_template:
            return "letters", "it is a chat model"
        return "likelihood", "it is a causal language model"
    return "span" if in_words else "choice", "it is an encoder"


def is_causal(config: Any) -> bool:
    from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, MODEL_FOR_MASKED_LM_MAPPING

    from harness.models.loading import is_vision_language_model

    # BERT and its kin are in both tables, and are causal only if they say so.
    if type(config) in MODEL_FOR_MASKED_LM_MAPPING:
        return bool(getattr(config, "is_decoder", False))
    listed = type(config) in MODEL_FOR_CAUSAL_LM_MAPPING or is_vision_language_model(config)
    return listed or has_head(config, "ForCausalLM", "LMHeadModel")


def entailment_index(config: Any) -> int | None:
    return next((int(index) for index, name in config.id2label.items() if str(name).lower().startswith("entail")), None)
