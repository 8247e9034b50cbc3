"""Asking an endpoint for each question's letter or answer, several requests at a time."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Any, NamedTuple

from harness.models import tokenizing
from harness.models.endpoint import Client, Connection
from harness.models.prompt_cache import PromptCache
from harness.models.token_estimates import prompt_tokens, text_tokens
from harness.outputs import Answer, Capabilities, Reply, unanswered_cause
from harness.questions import Key, Question
from harness.scorers.numbered_answers import answers_schema
from harness.scorers.protocol import CHARACTERS_PER_TOKEN, Fit, Scorer
from harness.scorers.replies import scored_reply
from harness.scorers.stops import Budget, FirstReplies
from harness.settings import ContextSettings, EndpointSettings, PromptSettings
from harness.tasks.prompts import Numbered, Prompts, Style, Turn, numbered
from qa_corpus.support.errors import InputError

_Outcome = tuple[Reply, dict[Key, Answer]]
"""A request's reply, and the answers that it holds."""


class Request(NamedTuple):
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
        self, client: Connection, settings: EndpointSettings, prompt: PromptSettings, context: ContextSettings
    ) -> None:
        self._client, self.settings = client, settings
        self.max_length, self.overflow = context.max_length, context.overflow
        self.prompts = Prompts.of(prompt)
        self.resume([], tried_before=False)

    def resume(self, earlier: Sequence[Reply], *, tried_before: bool, spent: int = 0) -> None:
        self._budget = Budget(self.settings.max_tokens_total, earlier, spent)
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

    def request(self, question: Question, truncated: bool = False) -> Request:
        raise NotImplementedError

    def requests_for(self, question: Question) -> int:
        """How many requests a dry run counts for it."""
        return 1

    def stream(self, contexts: Sequence[list[Question]], fit: Fit) -> Iterator[dict[Key, Answer]]:
        queue, budget, first = _Queue(list(map(self.bundled, contexts))), self._budget, self._first
        running: dict[Future[_Outcome], tuple[Request, list[Question]]] = {}
        failure: BaseException | None = None
        with ThreadPoolExecutor(self.settings.concurrency) as pool:
            try:
                while running or (queue and not failure and not first.are_hopeless):
                    if not failure and not first.are_hopeless:
                        self._start(queue, running, pool, fit)
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        request, followers = running.pop(future)
                        # Replies on their way are paid for, and are still kept.
                        if error := future.exception() or self._change_of_model(future.result()[0]):
                            failure = failure or error
                            self._client.stopping.set()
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
                self._client.stopping.set()
        if failure:
            raise failure
        if first.are_hopeless:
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
        running: dict[Future[_Outcome], tuple[Request, list[Question]]],
        pool: ThreadPoolExecutor,
        fit: Fit,
    ) -> None:
        """A context's first request goes alone, so that its followers find the context in the server's cache."""
        while queue and len(running) < self.settings.concurrency:
            # Followers have their places kept, so that few contexts are open and none leaves the cache unfinished.
            taken = sum(1 + len(followers) for _, followers in running.values())
            if not queue.cached and taken >= self.settings.concurrency:
                return
            question, *followers = [queue.cached[0]] if queue.cached else queue.unopened[0]
            request = self.request(*fit(question))
            if not self._budget.allows(request.tokens, [each.tokens for each, _ in running.values()]):
                if running:
                    return
                raise self._budget.error(request.tokens)
            has_own_passages = request.truncated and self.overflow == "retrieve"
            shares_context = bool(queue.cached or followers) and not has_own_passages
            (queue.cached or queue.unopened).popleft()
            # Shortened, each has a context of its own, and has nothing to wait for.
            if has_own_passages:
                queue.cached.extend(followers)
                followers = []
            running[pool.submit(self._ask, request, shares_context=shares_context)] = request, followers

    def _ask(self, request: Request, *, shares_context: bool) -> _Outcome:
        raise NotImplementedError


class EndpointScorer(ServerScorer):
    """The model writes a reply, through chat completions."""

    capabilities = Capabilities(answers_in_words=True, prompted=True, gives_confidence=False, logit_scale=100)
    _client: Client

    def __init__(
        self, model: str, settings: EndpointSettings, prompt: PromptSettings, context: ContextSettings
    ) -> None:
        super().__init__(Client(model, settings), settings, prompt, context)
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

    def request(self, question: Question, truncated: bool = False) -> Request:
        turns = self._turns(question)
        return Request(question, turns, truncated, prompt_tokens(turns, question.context))

    def _ask(self, request: Request, *, shares_context: bool) -> _Outcome:
        reply = self._send(request, shares_context)
        return reply, self._read(reply, request)

    def _send(self, request: Request, shares_context: bool) -> Reply:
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

    def _read(self, reply: Reply, request: Request) -> dict[Key, Answer]:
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


def _work(question: Question) -> str:
    return question.title or question.context
