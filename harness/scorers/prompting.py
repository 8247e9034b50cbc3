"""Scorers that prompt a language model: for an option's letter, or for its text."""

from collections.abc import Sequence
from dataclasses import replace

from transformers import AutoModelForSeq2SeqLM

from harness.models.causal import CausalModel
from harness.models.loading import causal_class, load_model
from harness.models.seq2seq import Seq2SeqModel
from harness.models.tokenizing import PlainText, Request
from harness.outputs import Answer, Capabilities
from harness.questions import Question
from harness.scorers import is_causal
from harness.scorers.protocol import Scorer
from harness.settings import ModelSettings, PromptSettings
from harness.tasks.prompts import Prompts, Style, Turn, letters_of
from qa_corpus.checkpoints import Checkpoint
from qa_corpus.support.errors import InputError


class LikelihoodScorer(Scorer):
    capabilities = Capabilities(prompted=True)
    style = Style.OPTION_TEXT
    prompts: Prompts

    def __init__(self, checkpoint: Checkpoint, settings: ModelSettings, prompt: PromptSettings) -> None:
        self.prompts = Prompts.of(prompt)
        self.language_model = _load(checkpoint, settings, prompt.chat_template)
        model = self.language_model.model
        self.max_length, self.untrained = model.max_length, model.untrained
        self._plain = PlainText(model.tokenizer)

    def fits(self, question: Question) -> bool:
        if self.language_model.model.has_too_many_words(question.context):
            return False
        return self.language_model.fits(self.request(question))

    def answer(self, questions: Sequence[Question]) -> list[Answer]:
        requests = list(map(self.request, questions))
        return [
            Answer(scores=scores, input_tokens=len(request.prompt) + sum(map(len, request.continuations)))
            for request, scores in zip(requests, self.language_model.log_likelihoods(requests), strict=True)
        ]

    def request(self, question: Question) -> Request:
        answers = list(map(self._plain, self.answers(question)))
        return self.language_model.request(self.turns(question, self.style), answers)

    def turns(self, question: Question, style: Style) -> list[Turn]:
        return [turn | {"content": self._plain(turn["content"])} for turn in self.prompts.turns(question, style)]

    def answers(self, question: Question) -> Sequence[str]:
        """What stands for each option."""
        return question.options


class LettersScorer(LikelihoodScorer):
    style = Style.LETTER

    def answers(self, question: Question) -> Sequence[str]:
        return letters_of(question)


class NormalisedLikelihoodScorer(LikelihoodScorer):
    """Per character, like lm-evaluation-harness's `acc_norm`, so that it does not depend on the tokenizer."""

    def answer(self, questions: Sequence[Question]) -> list[Answer]:
        return [
            replace(answer, scores=[total / len(text) for total, text in zip(answer.scores, each.options, strict=True)])
            for each, answer in zip(questions, super().answer(questions), strict=True)
        ]


def _load(checkpoint: Checkpoint, settings: ModelSettings, chat_template: bool) -> CausalModel | Seq2SeqModel:
    config = checkpoint.config()
    if config.is_encoder_decoder:
        return Seq2SeqModel(load_model(AutoModelForSeq2SeqLM, checkpoint, settings), chat_template)
    if is_causal(config):
        return CausalModel(load_model(causal_class(config, checkpoint), checkpoint, settings), chat_template)
    raise InputError(f"{checkpoint.name} does not generate text, so it cannot be prompted. Leave out --scorer.")
