"""The likelihood and letters scorers for a causal model on a server. Only its tokenizer is loaded here."""

from collections.abc import Sequence
from pathlib import Path

from harness.models.completions import CompletionsClient
from harness.models.loading import declared_positions, load_tokenizer
from harness.models.tokenizing import CausalInputs, PlainText
from harness.outputs import Answer, Capabilities, Reply
from harness.questions import Key, Question
from harness.scorers.endpoint import Request, ServerScorer
from harness.settings import ContextSettings, EndpointSettings, PromptSettings
from harness.tasks.prompts import Style, letters_of
from qa_corpus.checkpoints import Checkpoint
from qa_corpus.support.errors import InputError

_FOR_REPLIES = ("max_new_tokens", "questions_per_request", "allow_truncation")
# A server needs room for the token that it writes, and SGLang keeps a few more back.
_SPARE_POSITIONS = 8


class ServedScorer(ServerScorer):
    capabilities = Capabilities(prompted=True)
    _client: CompletionsClient

    def __init__(
        self,
        model: str,
        scorer: str,
        settings: EndpointSettings,
        prompt: PromptSettings,
        context: ContextSettings,
        trust_remote_code: bool = False,
    ) -> None:
        if given := [name for name in _FOR_REPLIES if getattr(settings, name) != getattr(EndpointSettings, name)]:
            raise InputError(
                f"--{given[0].replace('_', '-')} is for written replies. Leave out it or --scorer {scorer}."
            )
        folder = Path(model).expanduser()
        checkpoint = Checkpoint(str(folder) if folder.is_dir() else model, None, "", trust_remote_code)
        try:
            config, tokenizer = checkpoint.config(), load_tokenizer(checkpoint)
        except InputError as error:
            raise InputError(
                f"--scorer {scorer} needs the model's tokenizer, so MODEL must be its hub id or folder. If the server "
                f"""has another name for it, add --request '{{"model": "NAME"}}'. {error}"""
            ) from error
        if config.is_encoder_decoder:
            raise InputError(f"{model} is an encoder-decoder, which a server cannot score. Leave out --endpoint.")
        super().__init__(CompletionsClient(model, tokenizer, settings), settings, prompt, context)
        self._inputs, self._plain = CausalInputs(tokenizer, prompt.chat_template), PlainText(tokenizer)
        self._style = Style.LETTER if scorer == "letters" else Style.OPTION_TEXT
        self.tokenizer, self._per_character = tokenizer, scorer == "likelihood-norm"
        positions = declared_positions(config)
        self.max_length = context.max_length or (positions - _SPARE_POSITIONS if positions else None)

    def fits(self, question: Question) -> bool:
        encoded = self.request(question).encoded
        assert encoded is not None
        return (
            self.max_length is None or len(encoded.prompt) + max(map(len, encoded.continuations)) - 1 <= self.max_length
        )

    def request(self, question: Question, truncated: bool = False) -> Request:
        turns = [turn | {"content": self._plain(turn["content"])} for turn in self.prompts.turns(question, self._style)]
        encoded = self._inputs.request(turns, list(map(self._plain, self._answers(question))))
        tokens = sum(len(encoded.prompt) + len(answer) for answer in encoded.continuations)
        shown = [{"role": "prompt", "content": self._inputs.prompt(turns)}]
        return Request(question, shown, truncated, tokens, encoded)

    def requests_for(self, question: Question) -> int:
        return len(question.options)

    def _answers(self, question: Question) -> Sequence[str]:
        return letters_of(question) if self._style is Style.LETTER else question.options

    def _ask(self, request: Request, *, shares_context: bool) -> tuple[Reply, dict[Key, Answer]]:
        assert request.encoded is not None
        question, (totals, reply) = request.question, self._client.log_likelihoods(request.encoded)
        options = zip(totals, question.options, strict=True)
        scores = [total / len(option) if self._per_character else total for total, option in options]
        return reply, {question.key: Answer(scores=scores, truncated=request.truncated, reply=reply)}
