"""A user's own function or agent. It may be async, have `prepare(book)`, and be called several times at once."""

import asyncio
import inspect
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, groupby, islice
from threading import Lock, Thread
from typing import Any

from harness.outputs import Answer, Capabilities, no_answer
from harness.questions import Key, Question
from harness.scorers.answers import checked_answer
from harness.scorers.protocol import Fit, Scorer, fits_by_characters
from harness.settings import FunctionSettings, Settings
from harness.systems.system import CALL_FLAGS, CONTEXT_FLAGS, Setup, System
from qa_corpus.support.errors import InputError
from qa_corpus.support.user_code import (
    call_user_code,
    instance_of,
    is_reference,
    load_reference,
    location_of,
    name_of,
    user_code_error,
)

_KEPT = "The other answers are kept: --resume goes on from them, and --on-error wrong counts a failure as wrong."
_LONGEST_WAIT_SECONDS = 30

_Batch = list[tuple[Question, bool]]
"""The questions of one call, each with whether it lost context."""
_Answering = Callable[[_Batch], Iterator[dict[Key, Answer]]]


class Function(System):
    description = "a function"
    flags = CONTEXT_FLAGS | CALL_FLAGS | {"batch_size"}
    can_change_unseen = True

    @cached_property
    def function(self) -> Callable[..., Any]:
        function = load_reference(self.model) if is_reference(self.model) else instance_of(self.model)
        if not callable(function):
            raise InputError(
                f"Cannot score {name_of(self.model)}, for it cannot be called. MODEL is a name, a function of one "
                "question, or a loaded transformers model with tokenizer=tokenizer."
            )
        return function

    def setup(self, settings: Settings, in_words: bool = False) -> Setup:
        if settings.context.overflow == "windows":
            raise InputError("A function gives one answer to a question. Leave out --overflow windows.")
        load = partial(FunctionScorer, self.function, settings.function, settings.context.max_length, in_words)
        return Setup(name_of(self.model), "function", "function", load)


class FunctionScorer(Scorer):
    def __init__(
        self, function: Callable[[Any], Any], settings: FunctionSettings, max_length: int | None, in_words: bool
    ) -> None:
        self._function, self._settings, self.max_length = function, settings, max_length
        self._name, self._prepare = name_of(function), getattr(function, "prepare", None)
        # An entailment pair comes as a yes-or-no question, so a function that chooses among options can take it.
        self.capabilities = Capabilities(
            answers_in_words=True, reads_every_option=True, prompted=not in_words, gives_confidence=not in_words
        )

    def fits(self, question: Question) -> bool:
        return fits_by_characters(question, self.max_length)

    def answer(self, questions: Sequence[Question]) -> list[Answer]:
        streamed = self.stream([list(questions)], lambda question: (question, False))
        answers = {key: answer for some in streamed for key, answer in some.items()}
        return [answers[question.key] for question in questions]

    def stream(self, contexts: Sequence[list[Question]], fit: Fit) -> Iterator[dict[Key, Answer]]:
        """An agent may keep one book's index, so that book's questions all end before the next is prepared."""
        waiting = map(fit, chain.from_iterable(contexts))
        for book, questions in groupby(waiting, lambda each: each[0].context if callable(self._prepare) else None):
            answer: _Answering = self._answers
            try:
                if book is not None:
                    self._retried(self._prepare, book, failure=f"{self._name} failed in prepare(book).")
            except InputError as error:
                answer = partial(self._unprepared, error)
            yield from self._in_parallel(answer, _batches(questions, self._settings.batch_size or 1))

    def _in_parallel(self, answer: _Answering, batches: Iterator[_Batch]) -> Iterator[dict[Key, Answer]]:
        if (concurrency := self._settings.concurrency or 1) == 1:
            # In this thread, since some objects, such as a connection to SQLite, work only in their own.
            yield from chain.from_iterable(map(answer, batches))
            return
        running: set[Future[list[dict[Key, Answer]]]] = set()
        failure: BaseException | None = None
        with ThreadPoolExecutor(concurrency) as pool:
            while True:
                # After a failure nothing more starts, but calls under way may be paid for, and are kept.
                starting = islice(batches, 0 if failure else concurrency - len(running))
                running |= {pool.submit(list, answer(batch)) for batch in starting}
                if not running:
                    break
                done, running = wait(running, return_when=FIRST_COMPLETED)
                for future in done:
                    failure = failure or future.exception()
                    yield from () if future.exception() else future.result()
        if failure:
            raise failure

    def _answers(self, batch: _Batch) -> Iterator[dict[Key, Answer]]:
        try:
            returned = self._call([replace(question, id=str(question.key)) for question, _ in batch])
        except InputError as error:
            yield self._failed(batch, error)
            return
        for given, (question, truncated) in zip(returned, batch, strict=True):
            try:
                answer = replace(checked_answer(given, question), truncated=truncated)
            except ValueError as fault:
                yield self._failed([(question, truncated)], self._refusal(f"question {question.id}", str(fault)))
            else:
                yield {question.key: answer}

    def _unprepared(self, error: InputError, batch: _Batch) -> Iterator[dict[Key, Answer]]:
        yield self._failed(batch, error)

    def _call(self, questions: list[Question]) -> list[Any]:
        ids = ", ".join(question.id for question in questions)
        if self._settings.batch_size is None:
            return [self._retried(self._function, questions[0], failure=f"{self._name} failed on question {ids}.")]
        failure = f"{self._name} failed on the batch of questions {ids}."
        given = self._retried(self._function, questions, failure=failure)
        is_list = isinstance(given, Iterable) and not isinstance(given, str)
        if len(answers := call_user_code(list, given, failure=failure) if is_list else []) != len(questions):
            fault = f"{len(answers)} answers. Give a list with one for each of the {len(questions)} questions"
            raise self._refusal(f"the batch of questions {ids}", fault)
        return answers

    def _retried(self, function: Any, argument: Any, failure: str) -> Any:
        for attempt in range(self._settings.retries or 0):
            try:
                return self._completed(function, argument, failure)
            except InputError:
                time.sleep(min(_LONGEST_WAIT_SECONDS, 2**attempt - 1))
        return self._completed(function, argument, failure)

    def _completed(self, function: Any, argument: Any, failure: str) -> Any:
        result = call_user_code(function, argument, failure=failure)
        if not inspect.isawaitable(result):
            return result
        outcome = asyncio.run_coroutine_threadsafe(_outcome_of(result), _event_loop()).result()
        if isinstance(outcome, BaseException):
            raise user_code_error(outcome, failure) from outcome
        return outcome

    def _refusal(self, asked: str, fault: str) -> InputError:
        return InputError(f"For {asked}, {self._name} gave {fault}.{location_of(self._function)}")

    def _failed(self, batch: _Batch, error: InputError) -> dict[Key, Answer]:
        if self._settings.on_error == "stop":
            first, line_break, rest = str(error).partition("\n")
            raise InputError(f"{first} {_KEPT}{line_break}{rest}") from error.__cause__
        said = str(error) if error.__cause__ else str(error).partition("\n")[0]
        return {question.key: no_answer(question.options, said) for question, _ in batch}


def _batches(questions: Iterator[tuple[Question, bool]], size: int) -> Iterator[_Batch]:
    while batch := list(islice(questions, size)):
        yield batch


async def _outcome_of(awaited: Awaitable[Any]) -> Any:
    """Its result or its exception. SystemExit would otherwise end the loop, and the run would wait for ever."""
    try:
        return await awaited
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        return error


_LOOP_LOCK, _LOOPS = Lock(), list[asyncio.AbstractEventLoop]()


def _event_loop() -> asyncio.AbstractEventLoop:
    """One for all runs, since an async client is tied to its first. It has its own thread, as a notebook's is busy."""
    with _LOOP_LOCK:
        if not _LOOPS:
            _LOOPS.append(asyncio.new_event_loop())
            Thread(target=_LOOPS[0].run_forever, daemon=True).start()
        return _LOOPS[0]
