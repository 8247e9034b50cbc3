"""A language model writes its answer, greedily: a reply that ends with an option's letter, or a few words."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import itemgetter
from pathlib import Path

from harness.models.generation import Writer, Written
from harness.models.loading import input_limit
from harness.models.tokenizing import split_thought
from harness.outputs import Answer, Capabilities, Reply, unanswered_cause
from harness.questions import Key, Question
from harness.scorers.prompting import LikelihoodScorer
from harness.scorers.protocol import Fit
from harness.scorers.replies import scored_reply
from harness.scorers.written_answers import has_answer, written_answer
from harness.settings import ModelSettings, PromptSettings
from harness.tasks.prompts import Style
from qa_corpus.checkpoints import Checkpoint
from qa_corpus.support.errors import InputError, first_line, is_out_of_memory

_FEW_WORDS_TOKENS = 32
_ONE_LINE_TOKENS = 128
_CHAT_REPLY_TOKENS = 8192
_MOST_OF_WINDOW = 0.25
# The fewest that are prepared together. Questions on one context are never parted.
_GROUP_QUESTIONS = 32


class GeneratingScorer(LikelihoodScorer):
    capabilities = Capabilities(answers_in_words=True, prompted=True, logit_scale=100)

    def __init__(self, checkpoint: Checkpoint, settings: ModelSettings, prompt: PromptSettings) -> None:
        super().__init__(checkpoint, settings, prompt)
        model = self.language_model.model
        self._writer, self._asked_tokens = Writer(self.language_model), prompt.max_new_tokens
        self._name = Path(checkpoint.name).name
        self.style = Style.FEW_WORDS if self._writer.continues_prompt else Style.OPTION_TEXT
        self._window = max(input_limit(model.network, model.tokenizer, None) or 0, self.max_length or 0) or math.inf
        if (self._asked_tokens or 0) >= self._window:
            raise InputError(f"--max-new-tokens must be below this model's limit of {self._window} tokens. Lower it.")
        usual = _CHAT_REPLY_TOKENS if self.language_model.chat else _ONE_LINE_TOKENS
        self.reply_tokens = self._asked_tokens or int(min(usual, self._window * _MOST_OF_WINDOW))
        self._words_tokens = self._asked_tokens or _FEW_WORDS_TOKENS

    def answers(self, question: Question) -> Sequence[str]:
        # The prompt for a few words is made as for scoring an option, so one stands in.
        return ["yes"]

    def fits(self, question: Question) -> bool:
        model = self.language_model.model
        if model.has_too_many_words(question.context):
            return False
        length, shares_window = len(self._prompt(question)), self._writer.continues_prompt
        if question.options:
            return model.within_limit(length) and length + self.reply_tokens * shares_window <= self._window
        return model.within_limit(length + self._words_tokens * shares_window)

    def answer(self, questions: Sequence[Question]) -> list[Answer]:
        found = {index: row for ready in self._scored(questions) for index, row in ready.items()}
        rows = [found[index] for index in range(len(questions))]
        for row in rows:
            if row.reply and not any(row.scores):
                if unanswered_cause(row.reply) == "cut off":
                    raise InputError(f"The reply was cut off at {self.reply_tokens} tokens. Raise --max-new-tokens.")
                raise InputError(
                    f"The reply, {(row.reply.text or '')[-200:]!r}, chooses no option. Try --scorer letters."
                )
        return rows

    def stream(self, contexts: Sequence[list[Question]], fit: Fit) -> Iterator[dict[Key, Answer]]:
        group: list[tuple[Question, bool]] = []
        for questions in contexts:
            group += map(fit, questions)
            if len(group) >= _GROUP_QUESTIONS or questions is contexts[-1]:
                for ready in self._scored([question for question, _ in group]):
                    yield {group[at][0].key: replace(row, truncated=group[at][1]) for at, row in ready.items()}
                group = []

    def _scored(self, questions: Sequence[Question]) -> Iterator[dict[int, Answer]]:
        """By the question's index, as they are ready."""
        choices = [index for index, question in enumerate(questions) if question.options]
        others = [index for index, question in enumerate(questions) if not question.options]
        # Without a chat template, a model goes on from its answer's line to a question of its own.
        kinds = [
            (choices, self.reply_tokens, None if self.language_model.chat else bool),
            (others, self._words_tokens, has_answer),
        ]
        try:
            for indexes, most_tokens, enough in filter(itemgetter(0), kinds):
                for ready in self._writer.write([self._prompt(questions[at]) for at in indexes], most_tokens, enough):
                    yield {indexes[at]: self._read(written, questions[indexes[at]]) for at, written in ready.items()}
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            remedy = "Run again to resume, or use a lower --max-length or --max-new-tokens."
            raise InputError(f"Out of memory ({first_line(error)}). {remedy}") from error

    def _read(self, written: Written, question: Question) -> Answer:
        return scored_reply(self._reply(written), question, False) if question.options else self._in_words(written)

    def _prompt(self, question: Question) -> Sequence[int]:
        if not question.options:
            return self.request(question).prompt
        turns = self.turns(question, Style.LAST_LINE)
        if not self.language_model.chat:  # Plain text has a cue of its own before each shot's letter.
            for shot in (turn for turn in turns if turn["role"] == "assistant"):
                shot["content"] = shot["content"].removeprefix("ANSWER: ")
        return self.language_model.reply_prompt(turns)

    def _reply(self, written: Written) -> Reply:
        tokenizer, chat = self.language_model.model.tokenizer, self.language_model.chat
        # The marks around a thought may be control tokens, so those are dropped only after the split.
        thought, text = split_thought(written.with_control_tokens, bool(chat and chat.opens_thought))
        reply = Reply(
            text=self._writer.without_control_tokens(text).strip(),
            model=self._name,
            finish_reason="stop" if written.finished else "length",
            prompt_tokens=written.prompt_tokens,
            completion_tokens=written.new_tokens,
        )
        if thought.strip():
            count = len(tokenizer.encode(thought, add_special_tokens=False, verbose=False))
            reply = replace(reply, reasoning=thought.strip(), reasoning_tokens=min(count, written.new_tokens))
        return reply

    def _in_words(self, written: Written) -> Answer:
        """The score is the geometric mean of its tokens' probabilities."""
        _, text = split_thought(written.with_control_tokens)
        # Under the default limit, a long answer counts as far as it got.
        cut_off = self._asked_tokens and not written.finished
        answer = "" if cut_off else written_answer(self._writer.without_control_tokens(text))
        return Answer(
            scores=[math.exp(written.log_probability / written.new_tokens)],
            text=answer,
            input_tokens=written.prompt_tokens,
            output_tokens=written.new_tokens,
        )
