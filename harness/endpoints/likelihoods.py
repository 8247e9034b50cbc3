"""Log-likelihoods from a server, by the first of three methods that it supports.

OpenAI's way is `echo`, which returns the log-probability of each token of the prompt. vLLM and SGLang then bypass
their prefix caches, and llama.cpp lacks it, so it is the last resort.
"""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from harness.endpoints.chat import connect
from harness.endpoints.responses import token_counts
from harness.endpoints.scoring import Prompt, ServerScorer
from harness.models.loading import declared_positions, load_tokenizer
from harness.models.tokenizing import CausalInputs, PlainText, Request, Tokens
from harness.outputs import Answer, Capabilities, Reply, summed_tokens
from harness.questions import Key, Question
from harness.settings import ContextSettings, EndpointSettings, PromptSettings, flag_of
from harness.tasks.prompts import Style, letters_of
from qa_corpus.checkpoints import Checkpoint
from qa_corpus.support.connection import ServerError, raise_reported
from qa_corpus.support.errors import InputError

logger = logging.getLogger(__name__)

T = TypeVar("T")
_Method = Callable[[list[int], Sequence[Tokens], list[Reply]], list[float]]
"""A prompt and its answers give each answer's log-likelihood. The counts of each request are added to the list."""

_RESERVED = ("prompt", "echo", "logprobs", "logit_bias", "max_tokens", "temperature", "n", "stream")
_LARGEST_BIAS = 100
# The likeliest tokens come with each reply, so a question's letters usually take one request. vLLM allows 20.
_LIKELIEST = 10
_PROBE_PROMPT, _PROBE_WORD = "Two and two make", "house"
# Between two readings of the probe in half precision.
_ROUNDING = 0.25


class CompletionsClient:
    def __init__(self, model: str, tokenizer: Any, settings: EndpointSettings) -> None:
        if reserved := [name for name in _RESERVED if name in (settings.request or {})]:
            raise InputError(f'--request cannot set "{reserved[0]}" when the server gives scores. Leave it out.')
        self.connection = connect(settings)
        base = self.connection.base
        self._url, self._sglang_url = f"{base}/completions", f"{base.removesuffix('/v1')}/generate"
        self._model, self._added = model, dict(settings.request or {})
        self._probe = tokenizer.encode(_PROBE_PROMPT, add_special_tokens=False)
        whole = tokenizer.encode(f"{_PROBE_PROMPT} {_PROBE_WORD}", add_special_tokens=False)
        self._word = tuple(whole[len(self._probe) :])
        self._word_end, self._vocabulary = tokenizer.decode(self._word[-1:]).strip(), len(tokenizer)
        self._tokenizer, self._unwritable = tokenizer, set[int]()
        self._method: _Method | None = None
        self._choosing = Lock()

    def log_likelihoods(self, request: Request) -> tuple[list[float], Reply]:
        """Requests go one after another, so each finds the one before it in the cache."""
        with self._choosing:
            self._method = method = self._method or self._best_method()
        replies: list[Reply] = []
        scores = method(list(request.prompt), request.continuations, replies)
        model = self.connection.redacted(replies[-1].model)
        return scores, Reply(model=model, requests=len(replies), **summed_tokens(replies))

    def _best_method(self) -> _Method:
        if self._gives_forced_tokens():
            logger.info("The server scores a token at a time, which keeps its prefix cache in use.")
            return self._by_forcing
        replies: list[Reply] = []
        [echoed] = self._by_echo(self._probe, [self._word], replies)
        self._require_same_tokens(_PROBE_WORD, replies[0].text or "")
        if self._sglang_agrees(echoed):
            logger.info("The server scores through SGLang's /generate, which keeps its prefix cache in use.")
            return self._by_sglang
        logger.warning(
            "This server gives scores only with echo, for which vLLM and SGLang bypass their prefix cache. It may read "
            "the whole context again for each option. For long contexts, use --max-length or a local model."
        )
        return self._by_echo

    def _gives_forced_tokens(self) -> bool:
        def attempt() -> Any:
            try:
                return self.connection.post(
                    self._url, self._forcing([*self._probe, *self._word[:-1]], self._word[-1], _LIKELIEST)
                )
            except ServerError as error:
                if error.status == 404:
                    raise InputError(
                        f"{self._url} gave status 404. Check that --endpoint is the base address, which usually ends "
                        f"in /v1, of a server with a completions API. If its name for the model is not {self._model}, "
                        """add --request '{"model": "NAME"}'."""
                    ) from None
                if error.status not in {400, 422}:
                    raise
                return {}

        body = self.connection.retried(self._url, attempt)
        try:
            found, text = _next_tokens(body), str(body["choices"][0]["text"])
        except (LookupError, TypeError, ValueError, AttributeError):
            return False
        # The word is unlikely. If it seems certain, the server reports probabilities from after the bias.
        if found.get(self._word[-1], 0) > -0.01:
            return False
        self._require_same_tokens(self._word_end, text)
        if "content" in body["choices"][0]["logprobs"]:
            texts = self._tokenizer.batch_decode([[token] for token in range(self._vocabulary)])
            self._unwritable = {token for token, text in enumerate(texts) if "\N{REPLACEMENT CHARACTER}" in text}
        return True

    def _sglang_agrees(self, echoed: float) -> bool:
        """That route takes no model's name, so it could answer for the base model of an adapter."""
        try:
            body = self.connection.post(self._sglang_url, self._sglang_fields(self._probe, self._word))
            return abs(_sglang_total(body, self._word) - echoed) < _ROUNDING
        except (ServerError, LookupError, TypeError, ValueError):
            return False

    def _require_same_tokens(self, ours: str, theirs: str) -> None:
        if ours not in theirs:
            raise InputError(
                f"{self._url} reads tokens differently from the tokenizer of {self._model}. As MODEL, give the hub id "
                "or the folder of the model that the server has loaded."
            )

    def _by_forcing(self, prompt: list[int], answers: Sequence[Tokens], replies: list[Reply]) -> list[float]:
        """`logit_bias` makes the server write a token, and it reports the token's probability from before the bias."""
        known: dict[Tokens, float] = {}
        for step in sorted({step for answer in answers for step in _steps(answer)}):
            before, token = step[:-1], step[-1]
            if step not in known:
                # llama.cpp fails to write a token that is part of a character, but has it in its list of all tokens.
                forced, listed = (
                    (self._word[-1], self._vocabulary) if token in self._unwritable else (token, _LIKELIEST)
                )
                fields = self._forcing([*prompt, *before], forced, listed)
                found = self._ask(self._url, fields, _next_tokens, replies)
                known = {(*before, each): value for each, value in found.items()} | known
            if step not in known:
                raise InputError(f"{self._url} gave no probability for token {token}. Score the model locally.")
        return [sum(known[step] for step in _steps(answer)) for answer in answers]

    def _by_echo(self, prompt: list[int], answers: Sequence[Tokens], replies: list[Reply]) -> list[float]:
        def total(answer: Tokens) -> float:
            # One token is written, and one listed, because some servers take 0 for no limit and for no list.
            fields = self._fields(prompt=[*prompt, *answer], echo=True, logprobs=1, max_tokens=1, temperature=0)
            return self._ask(self._url, fields, lambda body: self._echoed_total(body, len(prompt), answer), replies)

        return list(map(total, answers))

    def _by_sglang(self, prompt: list[int], answers: Sequence[Tokens], replies: list[Reply]) -> list[float]:
        def total(answer: Tokens) -> float:
            fields = self._sglang_fields(prompt, answer)
            return self._ask(self._sglang_url, fields, lambda body: _sglang_total(body, answer), replies)

        return list(map(total, answers))

    def _echoed_total(self, body: Any, start: int, answer: Tokens) -> float:
        values = (body["choices"][0].get("logprobs") or {}).get("token_logprobs") or []
        if len(values) - start - len(answer) not in (0, 1):
            raise InputError(
                f"{self._url} gave log-probabilities for {len(values):,} of the {start + len(answer):,} tokens that "
                "it was sent. Serve the model with vLLM, SGLang or llama.cpp, or leave out --scorer to get replies."
            )
        return _total(values[start : start + len(answer)])

    def _forcing(self, prompt: list[int], token: int, listed: int) -> dict[str, Any]:
        asked = {"logit_bias": {str(token): _LARGEST_BIAS}, "logprobs": listed, "return_tokens_as_token_ids": True}
        return self._fields(prompt=prompt, max_tokens=1, temperature=0, **asked)

    def _sglang_fields(self, prompt: list[int], answer: Tokens) -> dict[str, Any]:
        """The cache serves the tokens before `logprob_start_len`, and the token at that place gets no value."""
        asked = {"return_logprob": True, "logprob_start_len": len(prompt) - 1}
        sampling = {"max_new_tokens": 1, "temperature": 0}
        return self._fields(input_ids=[*prompt, *answer], sampling_params=sampling, **asked)

    def _fields(self, **own: Any) -> dict[str, Any]:
        fields = {"model": self._model, **own, **self._added}
        return {name: value for name, value in fields.items() if value is not None}

    def _ask(self, url: str, fields: dict[str, Any], read: Callable[[Any], T], replies: list[Reply]) -> T:
        def attempt() -> T:
            body, sent = self.connection.post(url, fields), len(fields.get("prompt") or fields["input_ids"])
            try:
                raise_reported(body.get("error"))
                counts = token_counts(body.get("usage") or body.get("meta_info") or {})
                if 0 < counts["prompt_tokens"] < sent:
                    raise InputError(
                        f"{url} dropped part of a prompt: it read {counts['prompt_tokens']:,} of {sent:,} tokens. "
                        f"Give the server a larger context, or set a --max-length below {counts['prompt_tokens']}."
                    )
                found, text = read(body), "".join(str(choice.get("text")) for choice in body.get("choices", []))
            except InputError:
                raise
            except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
                raise ServerError("its reply has no log-probabilities that can be read") from None
            counts["prompt_tokens"] = counts["prompt_tokens"] or sent
            replies.append(Reply.from_stored({"model": str(body.get("model") or ""), "text": text, **counts}))
            return found

        return self.connection.retried(url, attempt)


def _steps(answer: Tokens) -> list[Tokens]:
    return [answer[:end] for end in range(1, len(answer) + 1)]


def _next_tokens(body: Any) -> dict[int, float]:
    """The log-probability of the written token and of the likeliest, by id, in llama.cpp's layout or in vLLM's."""
    given = body["choices"][0]["logprobs"]
    if not given:
        return {}
    if "content" in given:
        entries = [each for written in given["content"][:1] for each in [written, *written["top_logprobs"]]]
        return {int(each["id"]): _total([each["logprob"]]) for each in entries}
    named = given["top_logprobs"][0] | {given["tokens"][0]: given["token_logprobs"][0]}
    return {int(name.split("token_id:")[1]): _total([value]) for name, value in named.items()}


def _sglang_total(body: Any, answer: Tokens) -> float:
    entries = body["meta_info"]["input_token_logprobs"][-len(answer) :]
    if tuple(entry[1] for entry in entries) != answer:
        raise ValueError("These are the values of other tokens.")
    return _total(entry[0] for entry in entries)


def _total(log_probabilities: Iterable[Any]) -> float:
    values = list(map(float, log_probabilities))
    if not all(-math.inf < value < 1e-3 for value in values):
        raise ValueError("These are no log-probabilities.")
    return sum(values)


_FOR_REPLIES = ("max_new_tokens", "questions_per_request", "allow_truncation")
# A server needs room for the token that it writes, and SGLang keeps a few more back.
_SPARE_POSITIONS = 8


class ServedScorer(ServerScorer):
    """The likelihood and letters scorers for a causal model on a server. Only its tokenizer is loaded here."""

    capabilities = Capabilities(prompted=True)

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
            raise InputError(f"{flag_of(given[0])} is for written replies. Leave out it or --scorer {scorer}.")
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
        self._client = CompletionsClient(model, tokenizer, settings)
        super().__init__(self._client.connection, settings, prompt, context)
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

    def request(self, question: Question, truncated: bool = False) -> Prompt:
        turns = [turn | {"content": self._plain(turn["content"])} for turn in self.prompts.turns(question, self._style)]
        encoded = self._inputs.request(turns, list(map(self._plain, self._answers(question))))
        tokens = sum(len(encoded.prompt) + len(answer) for answer in encoded.continuations)
        shown = [{"role": "prompt", "content": self._inputs.prompt(turns)}]
        return Prompt(question, shown, truncated, tokens, encoded)

    def requests_for(self, question: Question) -> int:
        return len(question.options)

    def _answers(self, question: Question) -> Sequence[str]:
        return letters_of(question) if self._style is Style.LETTER else question.options

    def _ask(self, request: Prompt, *, shares_context: bool) -> tuple[Reply, dict[Key, Answer]]:
        assert request.encoded is not None
        question, (totals, reply) = request.question, self._client.log_likelihoods(request.encoded)
        options = zip(totals, question.options, strict=True)
        scores = [total / len(option) if self._per_character else total for total, option in options]
        return reply, {question.key: Answer(scores=scores, truncated=request.truncated, reply=reply)}
