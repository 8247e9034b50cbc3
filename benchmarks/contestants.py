"""What `scoring_speed.py` times: our scorer, its peer, and the bare model. Each is loaded, then called."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from harness.models.likelihoods import build_tree
from harness.questions import Question
from harness.scorers import entailment_index, make_scorer
from harness.settings import ModelSettings
from qa_corpus.checkpoints import find_checkpoint

# Questions and a batch size give every option's score. Only a peer heeds the size, and the limit gives no scores.
Contestant = Callable[[Sequence[Question], int], np.ndarray | None]


def load_scorer(model: str, name: str, dtype: str = "float32") -> Any:
    return make_scorer(name, find_checkpoint(model), ModelSettings(device="cpu", dtype=dtype))


def ours(model: str, name: str, dtype: str = "float32") -> Contestant:
    scorer = load_scorer(model, name, dtype)

    def run(questions: Sequence[Question], _: int) -> np.ndarray:
        if not all(map(scorer.fits, questions)):
            raise ValueError("A context is too long for this model, and a peer would cut it differently.")
        return np.concatenate(scorer.score(questions))

    return run


def peer(model: str, name: str) -> Contestant:
    """On the network as transformers loads it. Our scorer is kept for its wording alone."""
    scorer = load_scorer(model, name)
    loaded = _loaded(scorer)
    kind, loaded.network = type(loaded.network), None
    network = kind.from_pretrained(model, dtype=torch.float32).eval()
    return (_padded_loop if scorer.capabilities.reads_pairs else _lm_eval)(scorer, network, loaded.tokenizer)


def limit(model: str, name: str) -> Contestant:
    """With our kernels: the network's body over the distinct tokens, with no padding, logits or tokenising."""
    scorer = load_scorer(model, name)
    network, prepared = _loaded(scorer).network, {}

    @torch.inference_mode()
    def run(questions: Sequence[Question], _: int) -> None:
        if len(questions) not in prepared:
            prepared[len(questions)] = _distinct_tokens(scorer, questions)
        for tokens, answers in prepared[len(questions)]:
            if network.config.is_encoder_decoder:
                states = network.get_encoder()(input_ids=torch.tensor([tokens])).last_hidden_state
                network.get_decoder()(input_ids=torch.tensor([answers]), encoder_hidden_states=states, use_cache=False)
            else:
                network.base_model(input_ids=torch.tensor([tokens]))

    return run


def _loaded(scorer: Any) -> Any:
    return getattr(scorer, "language_model", scorer).model


def _distinct_tokens(scorer: Any, questions: Sequence[Question]) -> list[tuple[list[int], list[int]]]:
    if scorer.capabilities.reads_pairs:
        return [(pair["input_ids"], []) for question in questions for pair in scorer.encoder.encode(question)]
    requests = [scorer.request(question) for question in questions]
    if _loaded(scorer).network.config.is_encoder_decoder:
        return [(each.prompt, [0, *(t for answer in each.continuations for t in answer[:-1])]) for each in requests]
    by_context: dict[str, list[tuple[int, ...]]] = defaultdict(list)
    for question, request in zip(questions, requests, strict=True):
        by_context[question.context] += [(*request.prompt, *answer[:-1]) for answer in request.continuations]
    return [(build_tree(sequences, 1).tokens.tolist(), []) for sequences in by_context.values()]


def _lm_eval(scorer: Any, network: Any, tokenizer: Any) -> Contestant:
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    # lm-eval ties the weights again, which in transformers 5 overwrites FLAN-T5's own output layer.
    network.tie_weights = lambda: None

    def run(questions: Sequence[Question], batch_size: int) -> np.ndarray:
        space = "" if network.config.is_encoder_decoder else " "
        requests = [
            Instance("loglikelihood", {}, (scorer.language_model.prompt(turns), space + answer), 0)
            for turns, answers in (
                (scorer.prompts.turns(each, scorer.style), scorer.answers(each)) for each in questions
            )
            for answer in answers
        ]
        model = HFLM(network, tokenizer=tokenizer, batch_size=batch_size)
        return np.array([value for value, _ in model.loglikelihood(requests, disable_tqdm=True)])

    return run


def _padded_loop(_: Any, network: Any, tokenizer: Any) -> Contestant:
    @torch.inference_mode()
    def run(questions: Sequence[Question], batch_size: int) -> np.ndarray:
        pairs = [(each.context, f"{each.text} {option}") for each in questions for option in each.options]
        entailed = entailment_index(network.config)
        pairs = pairs if entailed is not None else [pair[::-1] for pair in pairs]
        batches = [pairs[start : start + batch_size] for start in range(0, len(pairs), batch_size)]
        logits = torch.cat([network(**tokenizer(each, padding=True, return_tensors="pt")).logits for each in batches])
        return (logits[:, 0] if entailed is None else logits.double().softmax(-1)[:, entailed].logit()).numpy()

    return run
