"""Checking an answer that comes from a user's function or file, and putting it in the form that the harness uses."""

import json
import math
import reprlib
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

from pydantic_core import to_jsonable_python

from harness.outputs import Answer, Reply, no_answer
from harness.questions import Question
from harness.scorers.replies import scored_reply

MOST_TRACE_BYTES = 10 * 2**20
_MOST_SPENT = 10**12


def checked_answer(given: Any, question: Question) -> Answer:
    """From an `Answer`, None, an option's index, a score for each option, or the words for a question with no options.

    It raises ValueError, whose message completes "It gave ...".
    """
    if given is None:
        return no_answer(question.options)
    if not isinstance(given, Answer):
        return _plain_answer(given, question)
    spent = {name: _figure(name, getattr(given, name)) for name in ["input_tokens", "output_tokens", "cost"]}
    return replace(
        _verdict(given, question),
        **spent,
        self_reported=any(figure is not None for figure in spent.values()),
        evidence=_evidence(given.evidence, question.context),
        trace=_trace(given.trace),
    )


def _verdict(given: Answer, question: Question) -> Answer:
    """A choice stands. Scores beside it rank the other options if they agree with it, and text is kept as reasoning."""
    if not isinstance(given.text, str | None):
        raise ValueError(f"the text {reprlib.repr(given.text)}. Give text as a string")
    scores = _unwrapped(given.scores)
    has_scores, remark = scores not in (None, (), []), Reply(reasoning=given.text) if given.text else None
    if not question.options:
        if given.choice is not None or (has_scores and not given.text):
            raise ValueError("a choice or scores, but this question has no options. Give Answer(text=...)")
        return _plain_answer(given.text or "", question)
    graded = _graded(scores, question) if has_scores else None
    if given.choice is None:
        if graded:
            return replace(graded, reply=remark if any(graded.scores) else None)
        return scored_reply(Reply(text=given.text), question, False) if given.text else no_answer(question.options)
    chosen, index = _chosen(_unwrapped(given.choice), question), int(given.choice)
    agrees = graded and all(score < graded.scores[index] for at, score in enumerate(graded.scores) if at != index)
    return replace(graded if graded and agrees else chosen, reply=remark)


def _plain_answer(given: Any, question: Question) -> Answer:
    given = _unwrapped(given)
    if question.options:
        return _graded(given, question) if isinstance(given, list | tuple) else _chosen(given, question)
    if not isinstance(given, str):
        shown = reprlib.repr(given)
        raise ValueError(f'{shown}, but this question has no options. Answer in words, or "" for no answer')
    return Answer(scores=[1.0], text=given.strip())


def _chosen(index: Any, question: Question) -> Answer:
    if not _is_whole_number(index):
        raise ValueError(f"{reprlib.repr(index)}. {_wanted(question)}")
    if index not in range(len(question.options)):
        raise ValueError(f"the index {reprlib.repr(index)}, which is out of range. {_wanted(question)}")
    return Answer(scores=[float(at == index) for at in range(len(question.options))])


def _graded(given: Any, question: Question) -> Answer:
    if not isinstance(given, list | tuple):
        raise ValueError(f"the scores {reprlib.repr(given)}. {_wanted(question)}")
    if len(given) != len(question.options):
        raise ValueError(f"{len(given)} scores. {_wanted(question)}")
    scores = list(map(_unwrapped, given))
    if not all(isinstance(score, int | float) and abs(score) <= sys.float_info.max for score in scores):
        raise ValueError(f"the scores {reprlib.repr(given)}. Each must be a finite number, not NaN or infinity")
    return Answer(scores=list(map(float, scores)))


def _wanted(question: Question) -> str:
    count = len(question.options)
    return f"Give an index from 0 to {count - 1}, or a score for each of the {count} options"


def _figure(name: str, given: Any) -> Any:
    """A count of tokens, or a cost."""
    if (figure := _unwrapped(given)) is None:
        return None
    is_number = isinstance(figure, Real) and not isinstance(figure, bool) and 0 <= figure < _MOST_SPENT  # type: ignore[operator]
    if not is_number or (name != "cost" and figure != math.floor(figure)):
        kind = "number" if name == "cost" else "whole number"
        raise ValueError(f"{name} of {reprlib.repr(given)}. Give a {kind} of 0 or more, or leave it out")
    return float(figure) if name == "cost" else int(figure)


def _evidence(given: Any, context: str) -> list[list[int]] | None:
    if given is None:
        return None
    form = "Give a list of (start, end) pairs of character offsets"
    if not isinstance(given, Iterable) or isinstance(given, str | Mapping):
        raise ValueError(f"the evidence {reprlib.repr(given)}. {form}")
    spans = []
    for pair in map(_unwrapped, given):
        edges = list(map(_unwrapped, pair)) if isinstance(pair, list | tuple) else []
        if len(edges) != 2 or not all(map(_is_whole_number, edges)):
            raise ValueError(f"{reprlib.repr(pair)} as a piece of evidence. {form}")
        if not 0 <= edges[0] <= edges[1] <= len(context):
            raise ValueError(
                f"the evidence {reprlib.repr(tuple(edges))}, which is outside the text or runs backwards. Offsets "
                f"count the characters of question.context, from 0 to {len(context)}"
            )
        spans.append(list(map(int, edges)))
    return spans


def _trace(given: Any) -> list[Any] | None:
    """A copy that JSON can hold. A step such as a message of the `openai` client becomes its fields."""
    if given is None:
        return None
    try:
        steps = to_jsonable_python(given, fallback=repr, inf_nan_mode="strings")
    except (ValueError, TypeError, RecursionError) as error:
        raise ValueError(f"a trace that cannot be stored as JSON ({error}). Give a list of texts or dicts") from None
    if len(json.dumps(steps)) > MOST_TRACE_BYTES:
        raise ValueError(f"a trace of over {MOST_TRACE_BYTES // 2**20} MiB. Shorten it")
    return steps if isinstance(steps, list) else [steps]


def _unwrapped(value: Any) -> Any:
    """Arrays, tensors and their scalars become lists and numbers."""
    return value.tolist() if hasattr(value, "tolist") else value


def _is_whole_number(value: Any) -> bool:
    # True would be the index of "No".
    return isinstance(value, Integral) and not isinstance(value, bool)
