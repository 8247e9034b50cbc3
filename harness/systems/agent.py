"""`reader:agent`: a chat model with two tools, one to search the book and one to read a stretch of it.

The book is cut into numbered passages. Every request repeats the conversation so far, and the harness adds up the
prompt tokens of all of a question's requests. It cuts a tool's result, and then asks for the answer, so that the sum
stays within the budget. The passages that the tools returned count as the text that the agent was given.
"""

import json
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from threading import Lock
from typing import Any

from harness.endpoints.scoring import EndpointScorer, Prompt
from harness.endpoints.tokens import prompt_tokens, text_tokens
from harness.outputs import Answer, Reply, summed_tokens, unanswered_cause
from harness.questions import Key, Question
from harness.scorers.replies import scored_reply
from harness.settings import ContextSettings, EndpointSettings, PromptSettings, Settings
from harness.systems.system import CALL_FLAGS, SERVER_FLAGS, Setup, System
from qa_corpus.english.text import Span
from qa_corpus.retrieval.lexical import Bm25
from qa_corpus.retrieval.proximity import Proximity
from qa_corpus.retrieval.retrievers import Retriever
from qa_corpus.retrieval.selection import Passages, first_within_budget, joined
from qa_corpus.retrieval.settings import Query
from qa_corpus.support.connection import base_address
from qa_corpus.support.errors import InputError

NAME = "reader:agent"
DEFAULT_BUDGET = 32_000

_PASSAGE_WORDS, _RESULTS, _MOST_READ = 80, 6, 15
# Tools are offered only while the budget has room for a call and a result of about one passage.
_SMALLEST_STEP = 250
# For what a chat template adds around a tool's result, and for the request to answer.
_WRAPPING = 40
_OPEN_BOOKS = 16

_BRIEF = (
    "You must answer a question about a book that you cannot see. It has {count} passages, numbered in reading order. "
    "Use the tools to search it and to read it, and answer from what it says. The book may use other words than the "
    "question, so try several searches."
)
# Without this last line, a small model makes up what a search would have found.
_BEGIN = "But you have not read anything yet, so do not answer now. Reply only with a call of the search tool."
_NEITHER = "That was neither a tool call nor an answer. Call a tool, or answer in the form that was asked."
_ANSWER_NOW = "You have no budget left for tools. Give your answer now, in the form that was asked."


def _tool(name: str, description: str, **parameters: tuple[str, str]) -> dict[str, Any]:
    properties = {each: {"type": kind, "description": text} for each, (kind, text) in parameters.items()}
    schema = {"type": "object", "properties": properties, "required": list(parameters)}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}


_TOOLS = [
    _tool("search", "Find the passages that best match a query.", query=("string", "Words to look for.")),
    _tool(
        "read",
        f"Read up to {_MOST_READ} passages in a row.",
        first=("integer", "The number of the first passage."),
        last=("integer", "The number of the last passage."),
    ),
]
_TOOLS_TOKENS = text_tokens(json.dumps(_TOOLS))


class AgentSystem(System):
    description = NAME
    flags = (SERVER_FLAGS - {"questions_per_request"}) | CALL_FLAGS
    flags |= {"reader", "max_length", "retriever", "system", "max_new_tokens"}

    def setup(self, settings: Settings, in_words: bool = False) -> Setup:
        if not (model := settings.system.reader) or settings.endpoint.endpoint is None:
            raise InputError(f"{NAME} needs a chat model that calls tools. Add --reader MODEL --endpoint URL.")
        base_address(settings.endpoint.endpoint)
        retriever = self.overflow.retriever or (Proximity() if self.retriever else Bm25())
        load = partial(Agent, model, settings.endpoint, settings.prompt, settings.context, retriever)
        return Setup(f"{NAME} with {model}", "endpoint", "agent", load)


class Agent(EndpointScorer):
    capabilities = replace(EndpointScorer.capabilities, searches=True)

    def __init__(
        self,
        model: str,
        settings: EndpointSettings,
        prompt: PromptSettings,
        context: ContextSettings,
        retriever: Retriever,
    ) -> None:
        super().__init__(model, settings, prompt, context)
        self.max_length = self._question_budget = context.max_length or DEFAULT_BUDGET
        self._retriever, self._searching = retriever, Lock()
        self._passages = lru_cache(_OPEN_BOOKS)(partial(Passages, size=_PASSAGE_WORDS))

    def fits(self, question: Question) -> bool:
        return True

    def request(self, question: Question, truncated: bool = False) -> Prompt:
        """Its tokens are the most that the question may take."""
        if not question.context:
            return super().request(question, truncated)
        brief = _BRIEF.format(count=len(self._passages(question.context).spans))
        *turns, last = self._turns(replace(question, context=brief))
        turns.append(last | {"content": f"{last['content']}\n\n{_BEGIN}"})
        if (least := 2 * (prompt_tokens(turns, "") + _TOOLS_TOKENS) + _SMALLEST_STEP) > self._question_budget:
            raise InputError(f"{NAME} needs {least:,} tokens to use a tool on {question.id}. Raise --max-length.")
        return Prompt(question, turns, truncated, self._question_budget)

    def _ask(self, request: Prompt, *, shares_context: bool) -> tuple[Reply, dict[Key, Answer]]:
        if not (question := request.question).context:
            return super()._ask(request, shares_context=False)
        messages: list[dict[str, Any]] = list(request.turns)
        replies: list[Reply] = []
        trace: list[dict[str, Any]] = []
        size, left = prompt_tokens(request.turns, "") + _TOOLS_TOKENS, self._question_budget
        while True:
            # A request that may call a tool must leave room for one more, which repeats it.
            may_call = 2 * size + _SMALLEST_STEP <= left
            if not may_call:
                messages.append({"role": "user", "content": _ANSWER_NOW})
            reply = self._client.ask(messages, tools=_TOOLS, **({} if may_call else {"tool_choice": "none"}))
            written = text_tokens(f"{reply.text}{json.dumps(reply.tool_calls) if reply.tool_calls else ''}")
            replies.append(reply if reply.prompt_tokens else replace(reply, estimated_tokens=size + written))
            # A server may leave out of its count what it had cached.
            size = max(size, reply.prompt_tokens)
            left, size = left - size, size + written
            is_second_slip = messages[-1]["content"] == _NEITHER
            if not may_call or not (reply.tool_calls or (_is_slip(reply, question) and not is_second_slip)):
                break
            trace += [{"said": reply.text}] if reply.text else []
            messages.append({"role": "assistant", "content": reply.text or ""})
            if reply.tool_calls:
                messages[-1]["tool_calls"] = list(reply.tool_calls)
            else:
                messages.append({"role": "user", "content": _NEITHER})
                size += _WRAPPING
            for call in reply.tool_calls:
                step, result = self._run_tool(question.context, call, left - size - 2 * _WRAPPING)
                messages.append({"role": "tool", "tool_call_id": call.get("id", ""), "content": result})
                size += text_tokens(result) + _WRAPPING
                trace.append(step)
        spans = joined(question.context, (tuple(span) for step in trace for span in step.get("spans", ())))
        reply = _summed(replies)
        answer = replace(
            scored_reply(reply, question, False),
            trace=trace,
            context_spans=list(map(list, spans)),
            input_tokens=reply.prompt_tokens or self._question_budget - left,
            output_tokens=reply.completion_tokens or None,
        )
        return reply, {question.key: answer}

    def _run_tool(self, book: str, call: Mapping[str, Any], room: int) -> tuple[dict[str, Any], str]:
        """The step for the trace, and the result for the model. A faulty call is explained to the model."""
        passages, function = self._passages(book), call.get("function")
        name, arguments = (function.get("name"), function.get("arguments")) if isinstance(function, dict) else ("", "")
        try:
            arguments = json.loads(arguments) if isinstance(arguments, str) else arguments or {}
            found = {"search": self._search, "read": _read}[str(name)](passages, arguments)
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, OverflowError):
            usage = f"Call search(query), or read(first, last) with numbers from 1 to {len(passages.spans)}."
            return {"tool": name, "arguments": arguments, "error": usage}, usage
        lines, spans = [], []
        for start, end in found:
            number = bisect_right(passages.spans, start, key=lambda span: span[0]) or 1
            line = f"[{number}] {' '.join(book[start:end].split())}"
            if (room := room - text_tokens(line) - 2) < 0:
                break
            lines.append(line)
            spans.append([start, end])
        empty = "There is no budget left for this." if found else "Nothing matches. Try other words."
        return {"tool": name, "arguments": arguments, "spans": spans}, "\n".join(lines) or empty

    def _search(self, passages: Passages, arguments: Mapping[str, Any]) -> list[Span]:
        if not (query := str(arguments["query"]).strip()):
            raise ValueError("The query is empty.")
        with self._searching:  # A retriever need not be safe in threads.
            [ranked] = self._retriever.rank(passages.book.text, passages.spans, [[Query(query, ())]])
        return first_within_budget(passages.book.text, ranked, _RESULTS * _PASSAGE_WORDS)


def _is_slip(reply: Reply, question: Question) -> bool:
    """It names no option, as when a model writes a tool call as prose."""
    return unanswered_cause(reply) == "no option" and not any(scored_reply(reply, question, False).scores)


def _read(passages: Passages, arguments: Mapping[str, Any]) -> list[Span]:
    first, last = int(arguments["first"]), int(arguments.get("last") or arguments["first"])
    if not 1 <= first <= min(last, len(passages.spans)):
        raise ValueError("There are no such passages.")
    return passages.spans[first - 1 : min(last, first + _MOST_READ - 1)]


def _summed(replies: Sequence[Reply]) -> Reply:
    """The last reply, with the counts of all."""
    was_cut = any(each.server_truncated for each in replies)
    return replace(
        replies[-1], **summed_tokens(replies), requests=len(replies), server_truncated=was_cut, tool_calls=()
    )
