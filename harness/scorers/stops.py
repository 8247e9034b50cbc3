"""Two reasons to stop asking an endpoint: the tokens are spent, or no reply is of any use."""

from collections import Counter
from collections.abc import Iterable

from harness.outputs import Answer, Reply, unanswered_cause
from harness.questions import Key
from qa_corpus.support.errors import InputError

FAILURES_TO_STOP = 5

_REMEDIES = {
    "cut off": "The model used up its tokens before it answered. Raise --max-new-tokens, or lower its reasoning "
    "effort with --request.",
    "refused": "A content filter or the model declines these texts. Relax the filter, or use another server. "
    "To go on all the same, repeat the command with --resume: refused questions then count as wrong.",
}


class Budget:
    """Prompt and completion tokens, with those of the replies that the run has stored already."""

    def __init__(self, limit: int | None, earlier: Iterable[Reply] = (), spent: int = 0) -> None:
        self._limit, self._used = limit, spent + sum(map(tokens_of, earlier))
        self._estimated = self._counted = self._longest_reply = 0

    def allows(self, estimate: int, on_their_way: list[int]) -> bool:
        if self._limit is None:
            return True
        if on_their_way and not self._estimated:  # The first reply shows how this server counts.
            return False
        return self._used + sum(map(self._expected, [estimate, *on_their_way])) <= self._limit

    def spend(self, reply: Reply, estimate: int) -> None:
        self._used += tokens_of(reply)
        self._estimated += estimate
        self._counted += reply.prompt_tokens or estimate
        self._longest_reply = max(self._longest_reply, reply.completion_tokens)

    def error(self, estimate: int) -> InputError:
        return InputError(
            f"Stopped at --max-tokens-total {self._limit:,}: the run has used {self._used:,} tokens, and the next "
            f"request needs about {self._expected(estimate):,}. To go on, repeat the command with --resume and a "
            "higher limit."
        )

    def _expected(self, estimate: int) -> int:
        return round(estimate * max(1, self._counted / max(1, self._estimated))) + self._longest_reply


def tokens_of(reply: Reply) -> int:
    return reply.prompt_tokens + reply.completion_tokens + reply.estimated_tokens


class FirstReplies:
    """Holds back refused and cut-off replies until another kind comes, so that a run that stops stores none."""

    def __init__(self, earlier: Iterable[Reply] = (), *, accept_refusals: bool = False) -> None:
        self.all_failed, self._accept_refusals = all(map(_has_failed, earlier)), accept_refusals
        self.causes: Counter[str] = Counter()
        self._held: dict[Key, Answer] = {}

    def to_store(self, reply: Reply, scored: dict[Key, Answer]) -> dict[Key, Answer]:
        self.all_failed = self.all_failed and _has_failed(reply)
        if not self.all_failed:
            return self.released() | scored
        if self._accept_refusals and unanswered_cause(reply) == "refused":
            return scored
        self.causes[unanswered_cause(reply)] += 1
        self._held |= scored
        return {}

    def released(self) -> dict[Key, Answer]:
        held, self._held = self._held, {}
        return held

    @property
    def are_hopeless(self) -> bool:
        return self.all_failed and self.causes.total() >= FAILURES_TO_STOP

    def error(self) -> InputError:
        causes = sorted(self.causes)
        stopped = f"Stopped, because the first {self.causes.total()} replies were all {' or '.join(causes)}."
        return InputError(" ".join([stopped, *(_REMEDIES[cause] for cause in causes)]))


def _has_failed(reply: Reply) -> bool:
    return unanswered_cause(reply) in _REMEDIES
