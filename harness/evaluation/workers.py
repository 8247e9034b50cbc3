"""The processes that share one evaluation, when `accelerate launch` or `torchrun` starts several."""

from collections.abc import Sequence
from typing import TypeVar

from harness.processes import has_several_processes, process_group
from harness.questions import Question

T = TypeVar("T")


class Workers:
    def __init__(self, device: str) -> None:
        self.count, self.index = 1, 0
        if has_several_processes():
            state = process_group(device)
            self.count, self.index = state.num_processes, state.process_index

    @property
    def is_first(self) -> bool:
        return self.index == 0

    def gathered(self, value: T) -> list[T]:
        """Every worker's value, once all have given theirs."""
        if self.count == 1:
            return [value]
        from accelerate.utils import gather_object

        return gather_object([value])

    def share(self, contexts: Sequence[list[Question]]) -> list[list[Question]]:
        """This worker's contexts. Each, longest first, goes to the worker that has least so far."""
        loads = [0] * self.count
        own = []
        for questions in contexts:
            worker = loads.index(min(loads))
            loads[worker] += sum(len(question.context) + len(question.text) for question in questions)
            own += [questions] * (worker == self.index)
        return own
