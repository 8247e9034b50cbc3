"""Estimates how many tokens a server will count, and tells from its count whether it dropped text."""

import logging
import math
import re
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from os.path import commonprefix
from threading import Lock

from harness.endpoints.responses import Messages, prompt_text, text_of

# Rounded from a least-squares fit to SmolLM2's and GPT-2's tokenizers, on the training works of `classics`.
_TOKENS_EACH = {
    re.compile(r"[A-Za-z]+"): 1.0,
    re.compile(r"[A-Za-z]{8,}"): 0.9,
    re.compile(r"[A-Z]{3,}"): 1.0,
    re.compile(r"[^A-Za-z \n]"): 0.9,
    re.compile(r"\n"): 1.4,
    re.compile(r"  +"): 1.7,
}
# A chat template marks each turn, opens the reply, and may add a system message of its own.
_TOKENS_PER_TURN = 5
_TOKENS_PER_REQUEST = 10


def text_tokens(text: str) -> int:
    return round(sum(weight * len(pattern.findall(text)) for pattern, weight in _TOKENS_EACH.items()))


context_tokens = lru_cache(256)(text_tokens)
"""For a text that many requests repeat."""


def prompt_tokens(turns: Sequence[Mapping[str, str]], context: str) -> int:
    """The context, which the last turn may hold, is counted once for all the requests that show it."""
    *earlier, last = (turn["content"] for turn in turns)
    around = last.split(context) if context else [last]
    texts = sum(map(context_tokens, earlier)) + sum(map(text_tokens, around))
    return texts + (len(around) - 1) * context_tokens(context) + _TOKENS_PER_TURN * len(turns) + _TOKENS_PER_REQUEST


logger = logging.getLogger(__name__)

NO_COUNTS = (
    "The server reported no token counts, so the harness could not check whether it cut prompts or used its cache."
)

# Tokenizers split at spaces, so none makes fewer tokens than words. The margin is for servers that estimate.
_FEWEST_TOKENS_PER_WORD = 0.95
# The share of the estimate that a lean tokenizer counts, and how far one tokenizer's share varies between texts.
_LEAN_SHARE = 0.8
_SHARE_SPREAD = 0.1
# Prompts whose estimates differ by this many tokens seldom have the same count.
_OTHER_SIZE = 8
_CONTEXT_STEP = 256
_SMALLEST_CONTEXT = 128
_SHORT_PROMPT_WORDS = 1000
_REMEMBERED_PROMPTS = 64
_MORE_WORDS = "\nReply with one word, and nothing else."


class TruncationCheck:
    """A count below the number of words proves a cut, whatever the tokenizer.

    A count that is only suspicious is put to a test: the prompt is sent again with a few more words in its first turn.
    A server that cuts to its window, or drops early turns, counts the same.
    """

    def __init__(self) -> None:
        self.missed_some = False
        """Whether a count that had passed has since proved to be that of a cut prompt."""
        self._read_whole: deque[str] = deque(maxlen=_REMEMBERED_PROMPTS)
        self._most_read = self._size_of_most = self._proven_count = self._proven_size = 0
        self._share: float | None = None
        """The server's count over the estimate, for the longest prompt that it provably read whole."""
        self._cut_counts: set[int] = set()
        self._cut_from = math.inf
        self._has_warned = False
        self._lock = Lock()

    def was_cut(self, messages: Messages, read: int, count: Callable[[Messages], int]) -> bool:
        """`read` is the server's count, or 0. `count` asks for its count of other messages."""
        prompt = prompt_text(messages)
        if not read:
            self._warn_of_no_counts()
        # No context is this small, so on a short prompt such a count is a placeholder.
        if not read or (read < _SMALLEST_CONTEXT and len(prompt.split()) < _SHORT_PROMPT_WORDS):
            return False
        if read < _fewest_tokens(prompt):
            # Some servers count only what follows the opening that they had cached. So can a cut, by chance.
            ending = self._uncached_ending(prompt)
            if ending is None or read < _fewest_tokens(ending):
                return True
            return read > 2 * text_tokens(ending) + _OTHER_SIZE and self._stays(messages, read, count)
        size = _estimate(messages)
        if self._is_suspicious(messages, read, size):
            if size >= self._cut_from or self._stays(messages, read, count):
                self._cut_from = min(self._cut_from, size)
                self.missed_some |= read == self._most_read
                return True
            with self._lock:
                self._proven_count = max(self._proven_count, read)
                if size > self._proven_size:
                    self._proven_size, self._share = size, read / size
        with self._lock:
            if read > self._most_read:
                self._most_read, self._size_of_most = read, size
            self._read_whole.append(prompt)
        return False

    def _is_suspicious(self, messages: Messages, read: int, size: int) -> bool:
        if read in self._cut_counts:
            return True
        is_round = read % _CONTEXT_STEP == 0 and read >= self._most_read
        is_stuck = read == self._most_read and abs(size - self._size_of_most) >= _OTHER_SIZE
        if (is_round or (is_stuck and read < (1 + _SHARE_SPREAD) * size)) and read > self._proven_count:
            return True
        if size <= self._proven_size:
            return False
        first = _first_turn(messages)
        if first < len(messages) - 1:  # The count is nearer to that without the first turn than to that with it.
            return read < (self._share or 1) * (size - _estimate(messages[first : first + 1]) / 2)
        least = _LEAN_SHARE if self._share is None else self._share - _SHARE_SPREAD
        return read < least * size and size >= _SHORT_PROMPT_WORDS

    def _stays(self, messages: Messages, read: int, count: Callable[[Messages], int]) -> bool:
        """Whether the count stays the same when the prompt grows."""
        if read in self._cut_counts or count(_longer(messages)) == read:
            self._cut_counts.add(read)
        return read in self._cut_counts

    def _uncached_ending(self, prompt: str) -> str | None:
        """What follows the opening that it shares with an earlier prompt, if that opening is most of it."""
        with self._lock:
            earlier = list(self._read_whole)
        shared = max((len(commonprefix([prompt, other])) for other in earlier), default=0)  # noqa: RUF071
        return prompt[shared:] if 2 * shared > len(prompt) else None

    def _warn_of_no_counts(self) -> None:
        with self._lock:
            if not self._has_warned:
                logger.warning(
                    "%s Make sure that its context holds the longest prompt, or set --max-length.", NO_COUNTS
                )
            self._has_warned = True


def _first_turn(messages: Messages) -> int:
    """The message that a server drops first. It keeps a system message."""
    return next((at for at, message in enumerate(messages) if message["role"] != "system"), 0)


def _longer(messages: Messages) -> Messages:
    """The words go at the turn's end, so that what comes before them is still found in a cache."""
    at = _first_turn(messages)
    content = messages[at]["content"]
    longer = content + _MORE_WORDS if isinstance(content, str) else [*content, {"type": "text", "text": _MORE_WORDS}]
    return [*messages[:at], {**messages[at], "content": longer}, *messages[at + 1 :]]


def _estimate(messages: Messages) -> int:
    return prompt_tokens([{"content": text_of(message["content"])} for message in messages], "")


def _fewest_tokens(text: str) -> float:
    return len(text.split()) * _FEWEST_TOKENS_PER_WORD
