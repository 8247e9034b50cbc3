"""Fine-tuning an encoder-decoder or a causal language model, in full or by LoRA.

It learns the answer's tokens, after the very prompt that its scorer will use.
"""

import inspect
import json
import logging
import math
import random
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import AutoModelForSeq2SeqLM, TrainerCallback

from harness.context.fitter import fit_on_demand
from harness.models.batching import padded, padding_mask
from harness.models.cpu_kernels import fuse_gelu
from harness.models.in_memory import InMemory
from harness.models.loading import LoadedModel, causal_class, default_batch_tokens, load_tokenizer, load_trainable
from harness.models.seq2seq import Seq2SeqModel
from harness.models.tokenizing import PlainText, Tokens
from harness.questions import Example, Question
from harness.runs.training_record import Record, record_of
from harness.scorers import OPTION_PROMPTS, choose_scorer, make_scorer
from harness.scorers.prompting import LikelihoodScorer
from harness.scorers.protocol import checked_answers
from harness.settings import ModelSettings
from harness.tasks.controls import depends_on_order
from harness.tasks.entailment import as_yes_or_no
from harness.tasks.text import UNANSWERABLE, with_leave_to_decline
from harness.tasks.ties import drawn_choice
from harness.training.data import Item, TrainingData, guessing_loss
from harness.training.job import Job, Saver, items_that_fit, save_transformer
from harness.training.results import LANGUAGE_MODEL_REMEDY
from harness.training.settings import TrainingRequest
from harness.training.span_readers import validated_in_words
from harness.training.trainer import ScoringTrainer, TrainingMonitor, accuracy_metrics, build_trainer, trainer_arguments
from qa_corpus.checkpoints import Adapter, Checkpoint, has_bfloat16, torch_device
from qa_corpus.english.answers import is_answerable
from qa_corpus.records import ENTAILMENT_LABELS
from qa_corpus.support.errors import InputError, first_line

logger = logging.getLogger(__name__)

_USUAL_MAX_LENGTH = 1024
# T5's weights are many times larger than other models', and so must its steps be.
_SEQ2SEQ_RATE, _SEQ2SEQ_LORA_RATE = 1e-4, 5e-4

_CPU = torch.device("cpu")
_NO_LOSS = -100


@dataclass(frozen=True)
class LanguageModelJob(Job):
    @classmethod
    def from_request(cls, request: TrainingRequest) -> Job:
        request.refuse_special_settings("scorer")
        checkpoint, data, settings = request.checkpoint, request.training_data, request.settings()
        config = checkpoint.config()
        if data.labels not in [(), ENTAILMENT_LABELS]:
            remedy = "Train an encoder such as FacebookAI/roberta-base."
            raise InputError(f"{data.config} needs a head for each task. {remedy}")
        if getattr(config, "quantization_config", None):
            raise InputError(f"{checkpoint.name} is quantised. Train the model that it was made from.")
        settings = replace(
            settings, scorer=_scorer_name(checkpoint, data, settings.scorer), lora=_lora_rank(checkpoint, settings.lora)
        )
        if settings.learning_rate is None and config.is_encoder_decoder:
            settings = replace(settings, learning_rate=_SEQ2SEQ_LORA_RATE if settings.lora else _SEQ2SEQ_RATE)
        return cls(checkpoint, data, settings, request.seeds, request.folder)

    def _kept(self, network: Any) -> Any:
        return network

    @property
    def _base(self) -> Checkpoint:
        """What is loaded. Under --lora an adapter goes on learning, and otherwise it is merged into its base."""
        start = self.checkpoint
        return start.base if isinstance(start, Adapter) and self.settings.lora else start

    def _start(self, seed: int, checkpoints: Path) -> tuple[Any, Record, Saver]:
        device = torch_device(self.settings.device)
        # Never float16, which overflows in models such as T5 and Gemma.
        mixed = self.settings.mixed_precision and has_bfloat16(device.type)
        auto_class, model = self._model(seed, frozen_type="bfloat16" if mixed else "float32")
        scorer, pairs = self._scorer(model, default_batch_tokens(device)), bool(self.data.labels)
        train, validation = (
            items_that_fit(as_prompted(each, pairs), scorer) for each in (self.data.train, self.data.validation)
        )
        if not train:
            raise InputError(f"No question and its options fit in {model.max_length} tokens. Raise --max-length.")
        data = replace(self.data, train=train, validation=self._validation_sample(validation))
        fit = fit_on_demand(
            (item.example.question for item in data.train + data.validation), scorer, self.settings.overflow
        )
        objective = AnswerObjective(scorer, fit, None if pairs else seed)
        # A model that does not read gives each letter the same chance. Of words, it could give each token the same.
        guessing = guessing_loss(train) if self.settings.scorer == "letters" else math.log(len(model.tokenizer))
        metric = "F1" if data.is_open else "accuracy"
        settings = replace(self.settings, lora=None, mixed_precision=mixed)
        arguments = trainer_arguments(data, settings, seed, checkpoints)
        arguments.use_cache = True  # The Trainer writes this into the model's configuration, which is saved.
        trainer = build_trainer(
            partial(_LanguageTrainer, objective.loss, partial(self._validated, scorer, fit, data.validation)),
            replace(model, network=self._with_adapter(model.network, seed)),
            data,
            settings,
            args=arguments,
            data_collator=objective,
            callbacks=[
                TrainingMonitor(settings.save_steps, guessing, metric, LANGUAGE_MODEL_REMEDY),
                _Epochs(objective),
            ],
        )
        # The record knows questions by the dataset's own wording, so that evaluation can recognise them.
        usable = replace(data, train=_originals(train, self.data.train), validation=validation)
        described = self._described(model, usable, replace(usable, validation=data.validation))
        described |= {"auto_class": auto_class.__name__, "metric": metric, "guessing_loss": guessing}
        return trainer, described | {"scorer": settings.scorer} | self._lineage(), partial(save_transformer, model)

    def _model(self, seed: int, frozen_type: str) -> tuple[Any, LoadedModel]:
        config = self.checkpoint.config()
        auto_class = AutoModelForSeq2SeqLM if config.is_encoder_decoder else causal_class(config, self.checkpoint)
        dtype = frozen_type if self.settings.lora else "float32"
        loading = ModelSettings(device="cpu", dtype=dtype, max_length=self.settings.max_length, seed=seed)
        model = load_trainable(auto_class, self._base, loading)
        fuse_gelu(model.network)
        if self._base is not self.checkpoint:
            model.tokenizer = load_tokenizer(self.checkpoint)
        usual = min(_USUAL_MAX_LENGTH, model.max_length or _USUAL_MAX_LENGTH)
        return auto_class, replace(model, max_length=self.settings.max_length or usual)

    def _scorer(self, model: LoadedModel, batch_tokens: int) -> LikelihoodScorer:
        """It reads the network in training itself, into which an adapter's layers are then put."""
        held = InMemory(self.checkpoint.name, None, "", network=model.network, tokenizer=model.tokenizer)
        settings = ModelSettings(device="cpu", max_length=model.max_length, batch_tokens=batch_tokens)
        return cast(LikelihoodScorer, make_scorer(str(self.settings.scorer), held, settings))

    def _with_adapter(self, network: Any, seed: int) -> Any:
        from peft import LoraConfig, get_peft_model

        if not (rank := self.settings.lora):
            return network
        if isinstance(self.checkpoint, Adapter):
            adapted = self.checkpoint.wrap(network, trainable=True)
        else:
            task = "SEQ_2_SEQ_LM" if network.config.is_encoder_decoder else "CAUSAL_LM"
            torch.manual_seed(seed)
            try:
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "fan_in_fan_out")  # It says that it has allowed for GPT-2.
                    config = LoraConfig(task_type=task, r=rank, lora_alpha=2 * rank, target_modules="all-linear")
                    adapted = get_peft_model(network, config)
            except ValueError as error:
                raise InputError(
                    f"LoRA cannot adapt {self._base.name}: {first_line(error)} Leave out --lora."
                ) from error
        base, saved = self._base, adapted.active_peft_config
        saved.base_model_name_or_path = base.name if base.commit else str(Path(base.name).resolve())
        saved.revision = base.commit
        return adapted

    def _lineage(self) -> Record:
        if not self.settings.lora:
            return {}
        base = self._base
        adapter = {"base": base.name if base.commit else Path(base.name).resolve().name, "base_revision": base.commit}
        return {"adapter": adapter, "base_folder_hash": None if base.commit else base.weights_hash}

    def _validated(
        self, scorer: LikelihoodScorer, fit: Callable[[Question], Question], items: Sequence[Item]
    ) -> dict[str, float]:
        shown = [replace(item.example, question=fit(item.example.question)) for item in items]
        if self.data.is_open:
            return validated_in_words(scorer, list(map(Item, shown)), self.settings.overflow)
        questions = [example.question for example in shown]
        answers = zip(questions, checked_answers(scorer, questions), strict=True)
        chosen = [drawn_choice(question.id, answer.scores) for question, answer in answers]
        return {f"eval_{name}": value for name, value in accuracy_metrics(items, chosen).items()}


def _scorer_name(checkpoint: Checkpoint, data: TrainingData, asked: str | None) -> str:
    known, kind = (("generate",), "no options") if data.is_open else (OPTION_PROMPTS, "options")
    if asked not in (None, *known):
        raise InputError(f"For questions with {kind}, train takes --scorer {' or '.join(known)}, not {asked}.")
    return asked or choose_scorer(checkpoint, data.is_open, (record_of(checkpoint) or {}).get("scorer"))[0]


def _lora_rank(checkpoint: Checkpoint, asked: int | None) -> int | None:
    if asked and isinstance(checkpoint, Adapter):
        rank = json.loads(Path(checkpoint.file("adapter_config.json") or "").read_bytes()).get("r")
        if isinstance(rank, int) and rank != asked:
            logger.warning("%s is trained further, so it keeps its rank of %d.", checkpoint.name, rank)
            return rank
    return asked


class _LanguageTrainer(ScoringTrainer):
    def compute_loss(self, model: Any, inputs: dict[str, Any], **_: Any) -> Any:
        from peft.helpers import disable_input_dtype_casting

        # No dropout: under it flan-T5 reads so badly that it learns to give every option the same chance.
        model.eval()
        # peft would copy each adapter's input to float32, only for autocast to copy it back.
        with disable_input_dtype_casting(model):
            return super().compute_loss(model, inputs)


def _originals(prompted: Sequence[Item], items: Sequence[Item]) -> list[Item]:
    kept = {item.example.question.id for item in prompted}
    return [item for item in items if item.example.question.id in kept]


def as_prompted(items: Sequence[Item], pairs: bool) -> list[Item]:
    """One split's items, worded as their task words them for a language model."""
    examples = [item.example for item in items]
    worded: Callable[[Question], Question]
    if pairs:
        worded = as_yes_or_no
    elif any(each.answers is not None and not is_answerable(each.references) for each in examples):
        worded = with_leave_to_decline
    else:
        return list(items)
    return [Item(replace(each, question=worded(each.question))) for each in examples]


class AnswerObjective:
    """Collates a batch, and gives its loss. With a `seed`, the options come in a new order in each epoch."""

    def __init__(self, scorer: LikelihoodScorer, fit: Callable[[Question], Question], seed: int | None) -> None:
        self._scorer, self._fit, self._seed = scorer, fit, seed
        self._model = scorer.language_model.model
        self._plain = PlainText(self._model.tokenizer)
        self._can_skip_logits = "logits_to_keep" in inspect.signature(self._model.network.forward).parameters
        self.epoch = 0

    def __call__(self, items: Sequence[Item]) -> dict[str, Any]:
        """`labels` are for the last positions: all of a decoder's, or a causal model's from the first answer on."""
        prompts, answers = zip(*(self.tokens(item.example) for item in items), strict=True)
        if isinstance(reader := self._scorer.language_model, Seq2SeqModel):
            rows, labels = list(prompts), list(answers)
            extra: dict[str, Any] = {
                "decoder_input_ids": padded([(reader.start, *each[:-1]) for each in answers], _CPU)
            }
        else:
            rows = [prompt + answer[:-1] for prompt, answer in zip(prompts, answers, strict=True)]
            shortest = min(map(len, prompts))
            labels = [
                (_NO_LOSS,) * (len(each) - shortest) + answer for each, answer in zip(prompts, answers, strict=True)
            ]
            extra = {"logits_to_keep": max(map(len, labels))} if self._can_skip_logits else {}
        inputs = {"input_ids": padded(rows, _CPU), "attention_mask": padding_mask(rows, _CPU), "use_cache": False}
        return inputs | extra | {"labels": padded(labels, _CPU, _NO_LOSS)}

    @staticmethod
    def loss(output: Any, labels: Tensor) -> Tensor:
        """Each answer counts alike, however long, so that a step does not depend on how its batch is divided."""
        taught = labels != _NO_LOSS
        logits = output.logits[:, -labels.shape[1] :][taught].float()
        shares = (taught / taught.sum(1, keepdim=True))[taught]
        return (cross_entropy(logits, labels[taught], reduction="none") * shares).sum() / len(labels)

    def tokens(self, example: Example) -> tuple[Tokens, Tokens]:
        """The prompt and the answer."""
        question = self._fit(example.question)
        if example.answers is not None:
            return self._in_words(question, example.references)
        order = self._order(question)
        reordered = replace(question, options=tuple(question.options[index] for index in order))
        request = self._scorer.request(reordered)
        # In another order, an input that just fitted can take a token more.
        if not self._scorer.language_model.fits(request):
            request, order = self._scorer.request(question), sorted(order)
        return tuple(request.prompt), request.continuations[order.index(example.label)]

    def _order(self, question: Question) -> list[int]:
        """It depends on no generator's state, so a resumed run sees the same. "Both A and B" pins the options."""
        order = list(range(len(question.options)))
        if self._seed is not None and not depends_on_order(question.options):
            random.Random(f"{self._seed} {self.epoch} {question.id}").shuffle(order)
        return order

    def _in_words(self, question: Question, references: Sequence[str]) -> tuple[Tokens, Tokens]:
        """On one line, since only that is read, and with the token that ends a reply."""
        scorer, tokenizer = self._scorer, self._model.tokenizer
        text = " ".join(next((each for each in references if is_answerable([each])), UNANSWERABLE).split())
        request = scorer.language_model.request(scorer.turns(question, scorer.style), [self._plain(text)])
        end = (
            tokenizer.encode("\n", add_special_tokens=False)
            if tokenizer.eos_token is None
            else [tokenizer.eos_token_id]
        )
        read = 0 if isinstance(scorer.language_model, Seq2SeqModel) else len(request.prompt)
        room = self._model.max_length and self._model.max_length - read
        return tuple(request.prompt), (*request.continuations[0], *end)[:room]


class _Epochs(TrainerCallback):
    def __init__(self, objective: AnswerObjective) -> None:
        self._objective = objective

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._objective.epoch = int(state.epoch or 0)
