"""A user's own function as a scorer."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from harness.outputs import Answer, Capabilities
from harness.questions import Key, Question
from harness.scorers.answers import checked_answer
from harness.scorers.protocol import CHARACTERS_PER_TOKEN, Fit, Scorer
from harness.settings import FunctionSettings
from qa_corpus.support.errors import InputError
from qa_corpus.support.user_code import call_user_code, location_of, name_of

_KEPT = "The answers before it are kept in the run folder, and --resume goes on from them."


def fits_by_characters(question: Question, max_length: int | None) -> bool:
    length = sum(map(len, [question.context, question.text, *question.options]))
    return max_length is None or length <= max_length * CHARACTERS_PER_TOKEN


class FunctionScorer(Scorer):
    def __init__(
        self, function: Callable[[Any], Any], settings: FunctionSettings, max_length: int | None, in_words: bool
    ) -> None:
        self._function, self._batch_size, self.max_length = function, settings.batch_size, max_length
        # An entailment pair comes as a yes-or-no question, so a function that chooses among options can take it.
        self.capabilities = Capabilities(
            answers_in_words=True, reads_every_option=True, prompted=not in_words, gives_confidence=not in_words
        )

    def fits(self, question: Question) -> bool:
        return fits_by_characters(question, self.max_length)

    def stream(self, contexts: Sequence[list[Question]], fit: Fit) -> Iterator[dict[Key, Answer]]:
        waiting = map(fit, chain.from_iterable(contexts))
        while batch := list(islice(waiting, self._batch_size or 1)):
            answers = self._answers([replace(question, id=str(question.key)) for question, _ in batch])
            for answer, (question, truncated) in zip(answers, batch, strict=True):
                try:
                    yield {question.key: replace(checked_answer(answer, question), truncated=truncated)}
                except ValueError as fault:
                    raise self._refusal(f"question {question.id}", str(fault)) from None

    def _answers(self, questions: list[Question]) -> list[Any]:
        name, ids = name_of(self._function), ", ".join(question.id for question in questions)
        if self._batch_size is None:
            return [call_user_code(self._function, questions[0], failure=f"{name} failed on question {ids}. {_KEPT}")]
        answers = call_user_code(
            self._listed, questions, failure=f"{name} failed on the batch of questions {ids}. {_KEPT}"
        )
        if len(answers) != len(questions):
            fault = f"{len(answers)} answers. Give a list with one for each of the {len(questions)} questions"
            raise self._refusal(f"the batch of questions {ids}", fault)
        return answers

    def _listed(self, questions: list[Question]) -> list[Any]:
        answers = self._function(questions)
        return list(answers) if isinstance(answers, Iterable) and not isinstance(answers, str) else []

    def _refusal(self, asked: str, fault: str) -> InputError:
        return InputError(f"For {asked}, {name_of(self._function)} gave {fault}. {_KEPT}{location_of(self._function)}")
