"""Asks a server a run's questions, several at a time and in the order that its cache favours.

It stops when the tokens are spent, or when none of the first replies is of any use.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Any, NamedTuple

from harness.endpoints.chat import ChatClient
from harness.endpoints.prompt_cache import PromptCache
from harness.endpoints.tokens import prompt_tokens, text_tokens
from harness.models import tokenizing
from harness.outputs import Answer, Capabilities, Reply, no_answer, unanswered_cause
from harness.questions import Key, Question
from harness.scorers.numbered_answers import answers_schema
from harness.scorers.protocol import CHARACTERS_PER_TOKEN, Fit, Scorer
from harness.scorers.replies import scored_reply
from harness.settings import ContextSettings, EndpointSettings, PromptSettings
from harness.tasks.prompts import Numbered, Prompts, Style, Turn, numbered
from qa_corpus.support.connection import Connection, RequestFailed
from qa_corpus.support.errors import InputError

DEFAULT_CONCURRENCY = 4

_Outcome = tuple[Reply, dict[Key, Answer]]
"""A request's reply, and the answers that it holds."""


class Prompt(NamedTuple):
    """What one request asks."""

    question: Question
    turns: list[Turn]
    truncated: bool
    tokens: int
    """An estimate of the prompt's."""
    encoded: tokenizing.Request | None = None
    """For a server that is sent tokens."""


class ServerScorer(Scorer):
    """Sets the pace and the order. A subclass says what is sent, and how the reply is read."""

    prompts: Prompts
    pays_to_cache = False
    """Whether the server charges for writing a shared context to its cache."""

    def __init__(
        self, connection: Connection, settings: EndpointSettings, prompt: PromptSettings, context: ContextSettings
    ) -> None:
        self._connection, self.settings = connection, settings
        self._concurrency = settings.concurrency or DEFAULT_CONCURRENCY
        self.max_length, self.overflow = context.max_length, context.overflow
        self.prompts = Prompts.of(prompt)
        self.resume([], tried_before=False)

    def resume(self, earlier: Sequence[Reply], *, tried_before: bool, spent: int = 0) -> None:
        self._budget = TokenBudget(self.settings.max_tokens_total, earlier, spent)
        self._earlier_models = {reply.model for reply in earlier if reply.model}
        self._first = FirstReplies(earlier, accept_refusals=tried_before)

    def answer(self, questions: Sequence[Question]) -> list[Answer]:
        return [self._ask(self.request(each), shares_context=False)[1][each.key] for each in questions]

    def bundled(self, questions: Sequence[Question], size: int | None = None) -> list[Question]:
        """A context's questions, as one for each request. A control would give away the question that it repeats."""
        by_control: dict[str, list[Question]] = defaultdict(list)
        for question in questions:
            by_control[question.variant].append(question)
        size = size or self.settings.questions_per_request
        return [numbered(alike[at : at + size]) for alike in by_control.values() for at in range(0, len(alike), size)]

    def request(self, question: Question, truncated: bool = False) -> Prompt:
        raise NotImplementedError

    def requests_for(self, question: Question) -> int:
        """How many requests a dry run counts for it."""
        return 1

    def stream(self, contexts: Sequence[list[Question]], fit: Fit) -> Iterator[dict[Key, Answer]]:
        queue, budget, first = _Queue(list(map(self.bundled, contexts))), self._budget, self._first
        running: dict[Future[_Outcome], tuple[Prompt, list[Question]]] = {}
        failure: BaseException | None = None
        with ThreadPoolExecutor(self._concurrency) as pool:
            try:
                while running or (queue and not failure and not first.should_stop):
                    if not failure and not first.should_stop:
                        self._start(queue, running, pool, fit)
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        request, followers = running.pop(future)
                        if isinstance(future.exception(), RequestFailed) and self.settings.on_error == "wrong":
                            yield _failed(request.question, str(future.exception()))
                            queue.cached.extend(followers)
                            continue
                        # Replies on their way are paid for, and are still kept.
                        if error := future.exception() or self._change_of_model(future.result()[0]):
                            failure = failure or error
                            self._connection.stopping.set()
                            continue
                        reply, answers = future.result()
                        budget.spend(reply, request.tokens)
                        if scored := first.to_store(reply, answers):
                            yield scored
                        if first.all_failed and unanswered_cause(reply) == "refused":
                            queue.postpone(request.question, followers)
                        else:
                            queue.cached.extend(followers)
            finally:
                self._connection.stopping.set()
        if failure:
            raise failure
        if first.should_stop:
            yield from [{}] * ("refused" in first.causes)  # An empty entry tells the next try that this one warned.
            raise first.error()
        yield first.released()

    def _change_of_model(self, reply: Reply) -> InputError | None:
        if not (self._earlier_models and reply.model) or reply.model in self._earlier_models:
            return None
        return InputError(
            f"The server now answers as {reply.model!r}, and the run's earlier answers are from "
            f"{' and '.join(map(repr, sorted(self._earlier_models)))}. One score cannot be of two models. Serve the "
            "earlier one again, or start anew with --overwrite or another --out."
        )

    def _start(
        self,
        queue: "_Queue",
        running: dict[Future[_Outcome], tuple[Prompt, list[Question]]],
        pool: ThreadPoolExecutor,
        fit: Fit,
    ) -> None:
        """A context's first request goes alone, so that its followers find the context in the server's cache."""
        while queue and len(running) < self._concurrency:
            # Followers have their places kept, so that few contexts are open and none leaves the cache unfinished.
            taken = sum(1 + len(followers) for _, followers in running.values())
            if not queue.cached and taken >= self._concurrency:
                return
            question, *followers = [queue.cached[0]] if queue.cached else queue.unopened[0]
            request = self.request(*fit(question))
            if not self._budget.allows(request.tokens, [each.tokens for each, _ in running.values()]):
                if running:
                    return
                raise self._budget.error(request.tokens)
            has_own_passages = self.capabilities.searches or (request.truncated and self.overflow == "retrieve")
            shares_context = bool(queue.cached or followers) and not has_own_passages
            (queue.cached or queue.unopened).popleft()
            # Shortened, each has a context of its own, and has nothing to wait for.
            if has_own_passages:
                queue.cached.extend(followers)
                followers = []
            running[pool.submit(self._ask, request, shares_context=shares_context)] = request, followers

    def _ask(self, request: Prompt, *, shares_context: bool) -> _Outcome:
        raise NotImplementedError


class EndpointScorer(ServerScorer):
    """The model writes a reply, through chat completions."""

    capabilities = Capabilities(answers_in_words=True, prompted=True, gives_confidence=False, logit_scale=100)

    def __init__(
        self, model: str, settings: EndpointSettings, prompt: PromptSettings, context: ContextSettings
    ) -> None:
        self._client = ChatClient(model, settings)
        super().__init__(self._client.connection, settings, prompt, context)
        self._cache = PromptCache(model, settings)
        self.pays_to_cache = self._cache.is_marked
        self._schemas: dict[Key, dict[str, Any]] = {}

    def stream(self, contexts: Sequence[list[Question]], fit: Fit) -> Iterator[dict[Key, Answer]]:
        # A provider caches the schema with the prompt's beginning, so a context's requests all have the same one.
        for questions in contexts:
            if several := [each for each in self.bundled(questions) if isinstance(each, Numbered)]:
                schema = answers_schema(max(len(each.questions) for each in several), questions)
                self._schemas |= {each.key: schema for each in several}
        return super().stream(contexts, fit)

    def fits(self, question: Question) -> bool:
        if self.max_length is None:
            return True
        return sum(len(turn["content"]) for turn in self._turns(question)) <= self.max_length * CHARACTERS_PER_TOKEN

    def request(self, question: Question, truncated: bool = False) -> Prompt:
        turns = self._turns(question)
        return Prompt(question, turns, truncated, prompt_tokens(turns, question.context))

    def _ask(self, request: Prompt, *, shares_context: bool) -> _Outcome:
        reply = self._send(request, shares_context)
        return reply, self._read(reply, request)

    def _send(self, request: Prompt, shares_context: bool) -> Reply:
        context = request.question.context
        messages, extras = self._cache.prepared(request.turns, context if shares_context else "")
        if schema := self._schemas.get(request.question.key):
            extras["response_format"] = schema
        is_expected = self._cache.should_hold(context)
        reply = self._client.ask(messages, **extras)
        if shares_context:
            self._cache.check(context, reply, is_expected)
        if reply.prompt_tokens or reply.refused:
            return reply
        return replace(reply, estimated_tokens=request.tokens + text_tokens((reply.text or "") + reply.reasoning))

    def _turns(self, question: Question) -> list[Turn]:
        return self.prompts.turns(question, Style.LAST_LINE if question.options else Style.FEW_WORDS)

    def _read(self, reply: Reply, request: Prompt) -> dict[Key, Answer]:
        asked, truncated = request.question, request.truncated or reply.server_truncated
        if not isinstance(asked, Numbered):
            return {asked.key: scored_reply(reply, asked, truncated)}
        uncounted = Reply(**{name: value for name, value in reply.as_stored().items() if not name.endswith("_tokens")})
        return {
            question.key: scored_reply(
                replace(reply if number == 1 else uncounted, number=number, questions_asked=len(asked.questions)),
                question,
                truncated,
            )
            for number, question in enumerate(asked.questions, 1)
        }


class _Queue:
    def __init__(self, contexts: list[list[Question]]) -> None:
        self.unopened = deque(contexts)
        self.cached: deque[Question] = deque()
        self._refusals: Counter[str] = Counter()

    def __bool__(self) -> bool:
        return bool(self.cached or self.unopened)

    def postpone(self, refused: Question, followers: list[Question]) -> None:
        """Other works go first, so that one filtered book is not taken for a server that refuses everything."""
        self._refusals[_work(refused)] += 1
        waiting = [*self.unopened, *filter(None, [followers]), *([question] for question in self.cached)]
        self.unopened = deque(sorted(waiting, key=lambda questions: self._refusals[_work(questions[0])]))
        self.cached.clear()


def _failed(asked: Question, error: str) -> dict[Key, Answer]:
    questions = asked.questions if isinstance(asked, Numbered) else [asked]
    return {question.key: no_answer(question.options, error) for question in questions}


def _work(question: Question) -> str:
    return question.title or question.context


FAILURES_TO_STOP = 5

_REMEDIES = {
    "cut off": "The model used up its tokens before it answered. Raise --max-new-tokens, or lower its reasoning "
    "effort with --request.",
    "refused": "A content filter or the model declines these texts. Relax the filter, or use another server. "
    "To go on all the same, repeat the command with --resume: refused questions then count as wrong.",
}


class TokenBudget:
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
    def should_stop(self) -> bool:
        return self.all_failed and self.causes.total() >= FAILURES_TO_STOP

    def error(self) -> InputError:
        causes = sorted(self.causes)
        stopped = f"Stopped, because the first {self.causes.total()} replies were all {' or '.join(causes)}."
        return InputError(" ".join([stopped, *(_REMEDIES[cause] for cause in causes)]))


def _has_failed(reply: Reply) -> bool:
    return unanswered_cause(reply) in _REMEDIES
