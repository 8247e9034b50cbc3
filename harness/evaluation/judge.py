"""The judge: a model that matches an answer in words to one option or to none, or compares it with references.

It is asked a multiple-choice question of its own, so any scorer can serve. That is made from a `Question`, which does
not say which option is right.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from harness.endpoints.scoring import ServerScorer
from harness.outputs import Answer, Verdict
from harness.questions import Key, Question
from harness.scorers.protocol import checked_answers
from harness.scorers.replies import without_thinking
from harness.settings import Settings
from harness.systems import find_system, system_class
from harness.systems.endpoint import ServedModel
from harness.systems.hub import HubModel
from harness.tasks.predictions import UNANSWERED
from harness.tasks.protocol import Task, chosen_option
from qa_corpus.english.answers import is_answerable
from qa_corpus.support.connection import base_address
from qa_corpus.support.errors import InputError
from qa_corpus.support.formatting import progress_bar
from qa_corpus.support.storage import hash_value

_MATCH = "Which option does the student's answer mean, or give an example of?"
_NO_MATCH = "None of these, or more than one"
_AGREE = "Does the student's answer mean the same as a correct answer, without hedging?"
_LONGEST_REPLY = 600
_GROUP_QUESTIONS = 16


class Judge:
    """Making one checks its name, address and key. Weights are loaded only when there is something to judge."""

    def __init__(self, settings: Settings) -> None:
        self._name = str(settings.judge.judge)
        try:
            own = Settings.from_flags(**_flags(settings))
            if system_class(self._name, own) not in (HubModel, ServedModel):
                raise InputError("Name a model: a hub id, a folder, or a model's name at --judge-endpoint.")
            self._setup = find_system(self._name, own).setup(own)
            if own.endpoint.endpoint:
                self._setup.load()
        except InputError as error:
            raise self._failure(error) from error
        self._id = hash_value([self._name, own.endpoint.endpoint, self._setup.weights_hash])[:12]

    def judged(self, task: Task, answers: Mapping[Key, Answer]) -> Iterator[dict[Key, Answer]]:
        """The answers that lack this judge's verdict, with it, as they are ready. An empty answer needs none."""
        examples, asked = {example.question.id: example for example in task.examples}, []
        for key, answer in list(answers.items()):
            if key.variant == "validation" or (answer.verdict and answer.verdict["judge"] == self._id):
                continue
            question, references = replace(examples[key.id].question, variant=key.variant), examples[key.id].references
            if answer.text and (question.options or is_answerable(references)):
                asked.append(judges_question(question, _words_of(answer), references))
            elif question.options:
                yield {key: _matched(answer, question, None)}
        if not asked:
            return
        with progress_bar(total=len(asked), desc="Judging", unit="answer") as progress:
            for ready in self.verdicts(asked):
                progress.update(len(ready))
                yield {key: _matched(answers[key], examples[key.id].question, each) for key, each in ready.items()}

    def verdicts(self, asked: Sequence[Question]) -> Iterator[dict[Key, Verdict]]:
        """On questions that `judges_question` has made."""
        counts = {question.key: len(question.options) for question in asked}
        try:
            for ready in self._answers(asked):
                yield {key: self._verdict(answer, counts[key]) for key, answer in ready.items()}
        except InputError as error:
            raise self._failure(error) from error

    def _answers(self, asked: Sequence[Question]) -> Iterator[dict[Key, Answer]]:
        if isinstance(scorer := self._setup.load(), ServerScorer):
            yield from scorer.stream([[question] for question in asked], lambda question: (question, False))
            return
        for at in range(0, len(asked), _GROUP_QUESTIONS):
            group = list(asked[at : at + _GROUP_QUESTIONS])
            if unfit := next((question for question in group if not scorer.fits(question)), None):
                raise InputError(f"Question {unfit.key} is too long for it. Choose another --judge.")
            yield {each.key: answer for each, answer in zip(group, checked_answers(scorer, group), strict=True)}

    def _verdict(self, answer: Answer, options: int) -> Verdict:
        chosen = chosen_option(answer)
        return Verdict(
            judge=self._id,
            match=chosen if 0 <= chosen < options - 1 else None,
            reply=answer.reply.text if answer.reply else None,
            is_unclear=chosen == UNANSWERED,
        )

    def _failure(self, error: InputError) -> InputError:
        """A remedy names the judge's flags, not the system's."""
        cause = re.sub(r"--(endpoint|api-key-env)\b", r"--judge-\1", str(error)).replace("Check MODEL", "Check --judge")
        return InputError(f"The judge, {self._name}, failed. {cause}")


def judges_question(question: Question, reply: str, references: Sequence[str] = ()) -> Question:
    """Its last option says that the reply matches nothing. The judge sees no text of the book."""
    lines = [f"A student was asked: {question.text}", *(f"A correct answer: {each}" for each in references)]
    context = "\n".join([*lines, f"The student's answer: {' '.join(reply.split())}"])
    text, options = (_MATCH, (*question.options, _NO_MATCH)) if question.options else (_AGREE, ("Yes", "No"))
    return Question(question.id, context, text, options, variant=question.variant)


def _flags(settings: Settings) -> dict[str, Any]:
    """The system's key goes to the judge only if they have one server."""
    judge, system = settings.judge, settings.endpoint
    if judge.judge_endpoint is None:
        return {"scorer": "letters", "device": settings.model.device}
    address = base_address(judge.judge_endpoint)
    is_shared = system.endpoint is not None and base_address(system.endpoint) == address
    key = judge.judge_api_key_env or (system.api_key_env if is_shared else None)
    calls = {name: getattr(system, name) for name in ["concurrency", "retries", "timeout"]}
    return {"endpoint": address, "api_key_env": key} | calls


def _words_of(answer: Answer) -> str:
    """A short reply is judged whole, so that a hedge on its second line counts."""
    whole = without_thinking(answer.reply.text or "") if answer.reply and not answer.reply.number else ""
    return whole if 0 < len(whole.strip()) <= _LONGEST_REPLY else answer.text[:_LONGEST_REPLY]


def _matched(answer: Answer, question: Question, verdict: Verdict | None) -> Answer:
    if not question.options:
        return replace(answer, verdict=verdict)
    match = verdict["match"] if verdict else None
    scores = [float(index == match) for index in range(len(question.options))]
    return replace(answer, verdict=verdict, scores=scores, declined=match is None)
