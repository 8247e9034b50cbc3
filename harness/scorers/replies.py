"""Reading a reply. One that is refused, cut off or unclear has no answer: nothing is guessed."""

import re
from collections.abc import Iterator, Sequence

from harness.outputs import Answer, Reply, unanswered_cause
from harness.questions import Question
from harness.scorers.choosing import UNCLEAR, chosen_in
from harness.scorers.numbered_answers import numbered_answer
from harness.scorers.written_answers import has_answer, written_answer
from harness.tasks.thought import parted

# A choice is stated at a reply's start or at its end.
_CHARACTERS_AT_EACH_END = 10_000
_NEXT_TURN = re.compile(
    r"^[ #*_>]{0,8}(?:(?:next |new )?(?:question|q)(?: ?\d{1,3})?|user|human)[*_ ]{0,3}[:：]"
    r"|<question>|<\|im_start\|>user",
    re.IGNORECASE | re.MULTILINE,
)


def scored_reply(reply: Reply, question: Question, truncated: bool) -> Answer:
    """A score of 1 for the option that the reply chooses, or its answer in words if the question has no options."""
    truncated = truncated or reply.server_truncated
    text = (reply.text or "") if unanswered_cause(reply) == "no option" else ""
    if reply.number:
        answer = numbered_answer(without_thinking(text), question, reply.number, reply.questions_asked or None)
    elif question.options:
        answer = named_option(text, question.options, question.text)
    else:
        parts = [_ends(part) for part in _parts_on(question.text, without_thinking(text))]
        answer = written_answer(next(filter(has_answer, parts), parts[-1]))
    if not question.options:
        return Answer(scores=[1.0], text=str(answer or ""), reply=reply, truncated=truncated)
    scores = [float(index == answer) for index in range(len(question.options))]
    return Answer(scores=scores, reply=reply, truncated=truncated)


def without_thinking(reply: str) -> str:
    return parted(reply).spoken


def named_option(reply: str, options: Sequence[str], question: str = "") -> int | None:
    for part in _parts_on(question, without_thinking(reply)):
        if (chosen := chosen_in(_ends(part), options)) is not None:
            return None if chosen == UNCLEAR else chosen
    return None


def _parts_on(question: str, spoken: str) -> Iterator[str]:
    """A model may go on to ask and answer questions of its own. It may also repeat ours before it answers."""
    first, *later = _NEXT_TURN.split(spoken, maxsplit=2)
    yield first
    if later:
        repeated, _, rest = later[0].lstrip(" *_\n").replace("</question>", "\n").partition("\n")
        asked, ours = _words(repeated), _words(question)
        if asked and ours and (ours in asked or (asked in ours and 2 * len(asked) > len(ours))):
            yield rest


def _ends(text: str) -> str:
    reach = _CHARACTERS_AT_EACH_END
    text = text.strip()
    return text if len(text) <= 2 * reach else f"{text[:reach]} … {text[-reach:]}"


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))
