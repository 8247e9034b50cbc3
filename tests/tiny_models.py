"""Models with random weights, small enough to make for each run of the tests."""

from functools import cache
from pathlib import Path

import pytest

from harness.scorers import make_scorer
from harness.settings import Settings
from qa_corpus.checkpoints import find_checkpoint

_SIZE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "initializer_range": 0.3}
_BLOCKS = _SIZE | {"intermediate_size": 64, "max_position_embeddings": 1024}
_LLAMA = _BLOCKS | {"num_key_value_heads": 2}
_BART = {"d_model": 32, "init_std": 0.3, "decoder_start_token_id": 1} | {
    f"{side}_{name}": value
    for side in ["encoder", "decoder"]
    for name, value in {"layers": 1, "attention_heads": 2, "ffn_dim": 32}.items()
}
_NLI_LABELS = {"id2label": {0: "neutral", 1: "ENTAILMENT", 2: "contradiction"}}
_KINDS = {
    "llama": ("LlamaForCausalLM", _LLAMA),
    "gpt2": ("GPT2LMHeadModel", _SIZE),
    "sliding": ("MistralForCausalLM", _LLAMA | {"sliding_window": 16}),
    "alibi": ("BloomForCausalLM", _SIZE),
    "recurrent": ("MambaForCausalLM", {"hidden_size": 16, "num_hidden_layers": 1, "state_size": 2}),
    "t5": ("T5ForConditionalGeneration", {"d_model": 32, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2}),
    "bart": ("BartForConditionalGeneration", _BART),
    "encoder": ("BertForMaskedLM", _BLOCKS),
    "choice": ("RobertaForMultipleChoice", _BLOCKS),
    "reranker": ("BertForSequenceClassification", _BLOCKS | {"num_labels": 1}),
    "nli": ("BertForSequenceClassification", _BLOCKS | _NLI_LABELS),
    "roberta-nli": ("RobertaForSequenceClassification", _BLOCKS | _NLI_LABELS),
    "sentiment": ("BertForSequenceClassification", _BLOCKS | {"id2label": {0: "sad", 1: "glad"}}),
}


@cache
def _vocabulary():
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

    from scraping.named_sources import read_sample

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=1500,
        special_tokens=["<pad>", "</s>", "<s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(
        (text for quiz in read_sample(with_books=True)[0].quizzes if not quiz.book for text in quiz.paragraphs), trainer
    )
    return tokenizer.to_str()


def save_tiny_model(kind, folder, seed=0):
    import torch
    import transformers
    from tokenizers import Tokenizer, processors

    class_name, options = _KINDS[kind]
    backend = Tokenizer.from_str(_vocabulary())
    if "bert" in class_name.lower():
        backend.post_processor = processors.TemplateProcessing(
            "<s> $A </s>", "<s> $A </s> $B </s>", [("<s>", 2), ("</s>", 1)]
        )
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, pad_token="<pad>", eos_token="</s>", bos_token="<s>", model_max_length=1000
    )
    if kind == "llama":
        tokenizer.chat_template = "<s>user\n{{ messages[0].content }}</s><s>assistant\n"
    model_class = getattr(transformers, class_name)
    ids = {"vocab_size": len(tokenizer), "pad_token_id": 0, "eos_token_id": 1, "bos_token_id": 2}
    torch.manual_seed(seed)
    extra = {"decoder_start_token_id": 0} if kind == "t5" else {}
    model_class(model_class.config_class(**options, **ids, **extra)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return Path(folder)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    @cache
    def folder(kind):
        out = tmp_path_factory.mktemp(kind)
        if kind != "embedding":
            return save_tiny_model(kind, out)
        from sentence_transformers import SentenceTransformer

        SentenceTransformer(str(folder("encoder")), device="cpu").save(str(out), create_model_card=False)
        return out

    return folder


def load_scorer(name, model, **flags):
    settings = Settings.from_flags(**flags)
    return make_scorer(name, find_checkpoint(model), settings.model, settings.prompt)
