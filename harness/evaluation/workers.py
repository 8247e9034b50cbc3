"""The processes that share one evaluation, when `accelerate launch` or `torchrun` starts several."""

import atexit
import os
from collections.abc import Sequence
from datetime import timedelta
from typing import TypeVar

from harness.questions import Question
from qa_corpus.checkpoints import torch_device

T = TypeVar("T")

# One worker may wait this long for another. If one dies, the launcher stops the rest.
_LONGEST_WAIT = timedelta(days=7)


class Workers:
    def __init__(self, device: str) -> None:
        self.count, self.index = 1, 0
        if int(os.environ.get("WORLD_SIZE", "1")) > 1:
            from accelerate import PartialState

            state = PartialState(cpu=torch_device(device).type == "cpu", timeout=_LONGEST_WAIT)
            self.count, self.index = state.num_processes, state.process_index
            # Gloo's threads can abort a process that exits while its group is open.
            atexit.register(state.destroy_process_group)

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
