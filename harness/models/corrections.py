"""The local models whose scores changed in scoring version 4, so that their older answers are never reused.

Every other model keeps its scoring version, and its stored runs still resume.
"""

from typing import Any

from transformers import MODEL_FOR_MASKED_LM_MAPPING

from harness.models.causal import looks_ahead, selective_windows
from harness.models.in_memory import InMemory
from harness.models.loading import declared_positions, is_vision_language_model, load_tokenizer
from harness.models.tokenizing import ChatTemplate
from qa_corpus.checkpoints import Adapter, Checkpoint, has_head

_CORRECTED_IN = 4
# The first was decoded from the wrong token. The others lost options of their attention.
_MISREAD_TYPES = ("t5gemma", "minimax_m3", "inkling")


def changed_in(checkpoint: Checkpoint, dtype: str, chat_template: bool, max_length: int | None) -> int:
    """The last scoring version that changed this model's scores under these settings, or 0."""
    if isinstance(checkpoint, InMemory):  # Its answers are reused only when its user says so.
        return 0
    config = checkpoint.config()
    was_misread = (
        config.model_type.startswith(_MISREAD_TYPES)
        or looks_ahead(config)
        or selective_windows(config)
        or _was_padded_wrongly(checkpoint, config)
        or (dtype in ("float32", "int8") and _adapts_tied_embeddings(checkpoint, config))
        or (chat_template and _had_another_prompt(checkpoint, config))
        or (max_length is None and _has_stretched_window(config))
    )
    return _CORRECTED_IN if was_misread else 0


def _was_padded_wrongly(checkpoint: Checkpoint, config: Any) -> bool:
    """A decoder's classifier was padded with its tokenizer's id, and finds a row's end by its own."""
    if not has_head(config, "ForSequenceClassification") or type(config) in MODEL_FOR_MASKED_LM_MAPPING:
        return False
    own = getattr(config.get_text_config(), "pad_token_id", None)
    return own not in (None, load_tokenizer(checkpoint).pad_token_id or 0)


def _adapts_tied_embeddings(checkpoint: Checkpoint, config: Any) -> bool:
    if not (isinstance(checkpoint, Adapter) and getattr(config, "tie_word_embeddings", False)):
        return False
    # The stack's layers are numbered, and the embeddings are not.
    outside = [name for name in checkpoint.shapes if not any(part.isdigit() for part in name.split("."))]
    return any("lora_" in name or "trainable_tokens" in name for name in outside)


def _had_another_prompt(checkpoint: Checkpoint, config: Any) -> bool:
    """Its chat template was not used, or printed none of the messages."""
    in_processor = checkpoint.file("chat_template.json") is not None
    if not (in_processor or config.is_encoder_decoder or is_vision_language_model(config)):
        return False
    tokenizer = load_tokenizer(checkpoint)
    if not tokenizer.chat_template:
        return False
    was_unused = config.is_encoder_decoder or tokenizer.init_kwargs.get("chat_template") is None
    return was_unused or ChatTemplate(tokenizer).in_parts


def _has_stretched_window(config: Any) -> bool:
    """YaRN's factor now counts, so a long text is cut at another place."""
    positions = declared_positions(config)
    return positions is not None and positions != config.get_text_config().max_position_embeddings
