"""An optional model that rewrites what the rules left in doubt. Its replies are cached and checked."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from typing import Any, Protocol

from ftfy.fixes import uncurl_quotes

from qa_corpus.characters import Cast
from qa_corpus.checkpoints import default_dtype, find_checkpoint, has_head, torch_device
from qa_corpus.coreference import Resolved
from qa_corpus.coreference.noun_phrases import GENDERS, PRONOUNS, Entities
from qa_corpus.english.lexicon import AUXILIARIES, CARDINALS, FUNCTION_WORDS, WH_WORDS, word_set
from qa_corpus.english.text import plain_words
from qa_corpus.english.vocabulary import lemmas
from qa_corpus.statements import EMPTY, TOO_LONG, Rewrite, Statement
from qa_corpus.support.connection import Connection, ServerError, base_address
from qa_corpus.support.errors import InputError, first_line
from qa_corpus.support.storage import cache_folder, hash_value, read_versioned_json, write_json

_REJECTED = "the model's rewrite failed its check"

_STATEMENT_PROMPT = """\
Turn the question and its answer into one declarative sentence. Keep their words and add no facts, even if the answer \
is false. Reply with the sentence alone.

Question: What does Ada do that annoys Ben?
Answer: Sings at night
Sentence: Ada annoys Ben by singing at night.

Question: Who is Cora in love with at the fair?
Answer: Miller
Sentence: Cora is in love with the miller at the fair.

Question: {question}
Answer: {option}
Sentence:"""

_OPTION_PROMPT = """\
In the answer, replace a pronoun with the name from the question that it stands for. Change nothing else, even if the \
answer is false. Reply with the new answer alone.

Question: What does Ben praise Odo for?
Answer: His courage
New answer: Odo's courage

Question: Why does Ada dismiss Cora?
Answer: She is always late
New answer: Cora is always late

Question: {question}
Answer: {option}
New answer:"""


_LABEL = re.compile(r"^(?:sentence|new answer|answer):\s*", re.IGNORECASE)
_QUOTATION = re.compile(r'“[^“”]*”|"[^"]*"')
_NEGATION = re.compile(r"n['’]t\b|\b(?:not|no|never|cannot|none|nobody|nothing|neither|except)\b", re.IGNORECASE)
_NEGATED = re.compile(r"\b(?:ca|wo)n['’]t\b|n['’]t\b|['’](?:s|re|ll|ve|d)\b", re.IGNORECASE)
_PRONOUN = re.compile(rf"\b({'|'.join(sorted(PRONOUNS))})\b", re.IGNORECASE)
_POSSESSIVE = re.compile(r"'s$|(?<=s)'$")
_STRUCTURAL = FUNCTION_WORDS - frozenset(CARDINALS[2:]) - word_set("after before without against unless")
# With more, a match could backtrack for minutes.
_MOST_PRONOUNS = 5
# These only frame the question, as does the noun after "what" or "which".
_FRAMING = word_set("following happen happened happens many much")


_MOST_NEW_TOKENS = 128


_TIMEOUT_SECONDS = 120
_REQUESTS_AT_ONCE = 4


_KIND = "sparknotes-qa rewrite"
# Raise it when a writer's way of decoding changes.
_VERSION = 1


class Writer(Protocol):
    weights_hash: str | None
    identity: object
    """All that a reply depends on besides its prompt."""

    def write(self, prompts: list[str]) -> Iterator[str]: ...


class ModelRewriter:
    def __init__(self, writer: Writer, *, resume: bool = False, overwrite: bool = False) -> None:
        self.writer, self._resume, self._overwrite = writer, resume, overwrite
        # By prompt, so that this build's own replies are not taken for an earlier one's.
        self._replies: dict[str, str] = {}

    def statements(self, question: str, options: Sequence[str], made: Rewrite) -> Rewrite:
        """All of a question's statements must pass, so that their form favours no option."""
        if made.doubt in ("", TOO_LONG, EMPTY):
            return made
        replies = self._ask(_STATEMENT_PROMPT, question, options)
        texts = [checked_statement(question, option, reply) for option, reply in zip(options, replies, strict=True)]
        if not all(texts) or len(set(texts)) < len(set(options)):
            return made._replace(doubt=f"{made.doubt}; {_REJECTED}")
        return Rewrite([Statement(text, "model") for text in texts], "")

    def options(self, question: str, resolved: list[Resolved], cast: Cast) -> list[Resolved]:
        replies = iter(self._ask(_OPTION_PROMPT, question, [each.text for each in resolved if each.doubt]))
        result = []
        for each in resolved:
            if not each.doubt:
                result.append(each)
            elif text := checked_option(question, each.text, next(replies), cast):
                result.append(Resolved(text))
            else:
                result.append(each._replace(doubt=f"{each.doubt}; {_REJECTED}"))
        return result

    def _ask(self, prompt: str, question: str, options: Sequence[str]) -> list[str]:
        prompts = [prompt.format(question=question, option=option) for option in options]
        new = [each for each in prompts if each not in self._replies]
        replies = cached_replies(self.writer, new, resume=self._resume, overwrite=self._overwrite)
        self._replies.update(zip(new, replies, strict=True))
        return [self._replies[each] for each in prompts]


def make_rewriter(
    model: str,
    endpoint: str | None,
    device: str,
    trust_remote_code: bool,
    key_variable: str | None = None,
    *,
    resume: bool = False,
    overwrite: bool = False,
) -> ModelRewriter:
    if endpoint:
        return ModelRewriter(EndpointWriter(model, endpoint, key_variable), resume=resume, overwrite=overwrite)
    return ModelRewriter(LocalWriter(model, device, trust_remote_code))


def checked_statement(question: str, option: str, reply: str) -> str:
    text = _first_line(reply)
    asked, said = _content(question), _content(text)
    needed = [forms for forms in asked if not forms & (_FRAMING | _question_noun(question))] + _content(option)
    given, used = set().union(*asked, *_content(option)), set().union(*said)
    is_faithful = all(forms & used for forms in needed) and all(forms & given for forms in said)
    keeps_negation = len(_NEGATION.findall(text)) == len(_NEGATION.findall(f"{question} {option}"))
    if not (said and is_faithful and keeps_negation) or _still_asks(question, text):
        return ""
    return text[0].upper() + text[1:] + ("" if text.rstrip('”"’').endswith((".", "!", "?")) else ".")


def checked_option(question: str, option: str, reply: str, cast: Cast) -> str:
    """The option with only its pronouns changed, each to a phrase of the question that agrees with it."""
    pieces = _PRONOUN.split(option.rstrip(". "))
    if len(pieces) // 2 > _MOST_PRONOUNS:
        return ""
    pattern = "(.{1,60}?)".join(re.escape(uncurl_quotes(piece)) for piece in pieces[::2])
    match = re.fullmatch(pattern, uncurl_quotes(_first_line(reply)).rstrip(". "), re.IGNORECASE)
    if not match:
        return ""
    changed = [(pronoun, name) for pronoun, name in zip(pieces[1::2], match.groups(), strict=True) if pronoun != name]
    if not changed or not all(_may_replace(pronoun.lower(), name, question, cast) for pronoun, name in changed):
        return ""
    pieces[1::2] = [name.replace("'", "’") if "’" in question + option else name for name in match.groups()]
    return "".join(pieces) + option[len(option.rstrip(". ")) :]


def _first_line(reply: str) -> str:
    lines = reply.rpartition("</think>")[2].strip().splitlines()
    return _LABEL.sub("", " ".join(lines[0].split())) if lines and len(lines[0]) < 3000 else ""


def _content(text: str) -> list[set[str]]:
    """For each content word, itself and its possible lemmas."""
    words = [word for word in plain_words(_NEGATED.sub("", text)) if word not in _STRUCTURAL]
    return [{word}.union(*lemmas(word).values()) for word in words]


def _question_noun(question: str) -> set[str]:
    words = plain_words(question)
    return {noun for word, noun in pairwise(words) if word in ("what", "which")}


def _still_asks(question: str, text: str) -> bool:
    """It has a question mark or a blank, or keeps a question word with the auxiliary and the word that follow it."""
    if any(mark in _QUOTATION.sub("", text) for mark in "?_"):
        return True
    words, said = plain_words(question), f" {' '.join(plain_words(text))} "
    start = next((index for index, word in enumerate(words) if word in WH_WORDS - {"when"}), None)
    if start is None:
        return False
    is_inverted = any(word in AUXILIARIES for word in words[start + 1 : start + 3])
    return f" {' '.join(words[start : start + 3] if is_inverted else words)} " in said


def _may_replace(pronoun: str, written: str, question: str, cast: Cast) -> bool:
    name = _POSSESSIVE.sub("", written)
    if pronoun != "her" and (name != written) != (pronoun in ("his", "hers", "their", "theirs", "its")):
        return False
    words = plain_words(name)
    if not words or words[-1] in FUNCTION_WORDS or f" {' '.join(words)} " not in f" {' '.join(plain_words(question))} ":
        return False
    is_noun_phrase = words[0] == "the" or (name[0].isupper() and name in uncurl_quotes(question))
    return is_noun_phrase and Entities(cast, "", []).gender(name) in (None, GENDERS.get(pronoun))


class LocalWriter:
    def __init__(self, name: str, device: str, trust_remote_code: bool) -> None:
        self._checkpoint, self._device = find_checkpoint(name, trust_remote_code=trust_remote_code), device
        self.weights_hash: str | None = self._checkpoint.weights_hash
        self.identity: object = {"weights": self.weights_hash}
        config = self._checkpoint.config()
        self._is_causal = not config.is_encoder_decoder
        if not has_head(config, "ForCausalLM", "LMHeadModel", "ForConditionalGeneration"):
            raise InputError(f"--rewriter {name} does not write text. Choose a model that follows instructions.")

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        """Not before a prompt is missing from the cache."""
        from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

        device = torch_device(self._device)
        auto_class = AutoModelForCausalLM if self._is_causal else AutoModelForSeq2SeqLM
        network = self._checkpoint.load(auto_class, dtype=default_dtype(device)).to(device)
        tokenizer = self._checkpoint.load(AutoTokenizer, padding_side="left" if self._is_causal else "right")
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        return network, tokenizer

    def write(self, prompts: list[str]) -> Iterator[str]:
        network, tokenizer = self._loaded
        is_chat = self._is_causal and bool(tokenizer.chat_template)
        if is_chat:
            chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
            prompts = tokenizer.apply_chat_template(
                chats, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        inputs = tokenizer(
            prompts, padding=True, add_special_tokens=not is_chat, return_token_type_ids=False, return_tensors="pt"
        ).to(network.device)
        try:
            ids = network.generate(
                **inputs,
                do_sample=False,
                num_beams=1,
                # A rewrite repeats its prompt's words.
                repetition_penalty=1.0,
                no_repeat_ngram_size=0,
                min_length=0,
                max_new_tokens=_MOST_NEW_TOKENS,
                pad_token_id=tokenizer.pad_token_id,
            )
        except (RuntimeError, IndexError) as error:
            remedy = "Choose a smaller model, one that reads longer prompts, or another --device."
            raise InputError(f"--rewriter {self._checkpoint.name} failed: {first_line(error)}. {remedy}") from error
        start = inputs["input_ids"].shape[1] if self._is_causal else 0
        yield from tokenizer.batch_decode(ids[:, start:], skip_special_tokens=True)


class EndpointWriter:
    weights_hash: str | None = None

    def __init__(self, model: str, address: str, key_variable: str | None) -> None:
        self._model, base = model, base_address(address, "--rewriter-endpoint")
        self.identity: object = {"endpoint": base, "model": model}
        self._url, self._sampling = f"{base}/chat/completions", {"temperature": 0}
        remedy = "Check --rewriter and the address, which usually ends in /v1. Then build again with --resume."
        remedies = dict.fromkeys(["field", "size", "length", "address"], remedy)
        self._connection = Connection(base, key_variable, _TIMEOUT_SECONDS, remedies=remedies)

    def write(self, prompts: list[str]) -> Iterator[str]:
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            yield from pool.map(lambda each: self._connection.retried(self._url, lambda: self._reply(each)), prompts)

    def _reply(self, prompt: str) -> str:
        sampling = self._sampling
        request = {"model": self._model, "messages": [{"role": "user", "content": prompt}], **sampling}
        try:
            return _text_of(self._connection.post(self._url, request)["choices"][0])
        except ServerError as error:
            if error.status == 400 and sampling and "temperature" in error.message:
                self._sampling = {}  # Reasoning models refuse any but their own.
                return self._reply(prompt)
            if error.finish_reason:
                return ""
            raise
        except (LookupError, TypeError, AttributeError):
            raise ServerError("its reply is not a chat completion") from None


def _text_of(choice: dict[str, Any]) -> str:
    """Empty, and so rejected by the checks, if the reply was refused or cut off."""
    content = choice["message"].get("content")
    is_whole = choice.get("finish_reason") not in ("length", "content_filter")
    return content if is_whole and isinstance(content, str) else ""


def cached_replies(
    writer: Writer, prompts: Sequence[str], *, resume: bool = False, overwrite: bool = False
) -> list[str]:
    """A server's model can change unseen, so its earlier replies are kept or replaced only as the user says."""
    try:
        folder = cache_folder("rewrites")
    except OSError as error:
        raise InputError(f"Cannot make the cache of rewrites: {error}. Set SPARKNOTES_QA_CACHE to a folder.") from error
    paths = {prompt: folder / f"v{_VERSION}-{hash_value([writer.identity, prompt])}.json" for prompt in prompts}
    stored = {prompt: (read_versioned_json(path, _KIND, _VERSION) or {}).get("reply") for prompt, path in paths.items()}
    replies = {prompt: reply for prompt, reply in stored.items() if isinstance(reply, str)}
    if replies and writer.weights_hash is None and not resume:
        if not overwrite:
            when = datetime.fromtimestamp(max(paths[prompt].stat().st_mtime for prompt in replies))
            raise InputError(
                f"{folder} holds this server's rewrites of these questions, from {when:%Y-%m-%d %H:%M}. Nobody can "
                "tell whether its model has changed since. Add --resume to keep them and ask only what is missing, or "
                "--overwrite to ask everything again."
            )
        replies = {}
    if missing := [prompt for prompt in paths if prompt not in replies]:
        for prompt, reply in zip(missing, writer.write(missing), strict=True):
            write_json(paths[prompt], {"format": _KIND, "format_version": _VERSION, "prompt": prompt, "reply": reply})
            replies[prompt] = reply
    return [replies[prompt] for prompt in prompts]
