"""Times each kind of scorer beside its peer and its limit, in turns. Each has a process, so memory is its own."""

import random
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache
from multiprocessing import get_context
from typing import Annotated, NamedTuple

import contestants
import numpy as np
import torch
import typer
from measuring import own_peak_gigabytes, processor

from harness.models.cpu_kernels import quick_types
from harness.questions import Question
from harness.tasks.rows import choice_examples, open_rows


class Case(NamedTuple):
    model: str
    scorer: str
    config: str
    contexts: int


class Timing(NamedTuple):
    seconds: float
    gigabytes: float
    scores: np.ndarray | None


CASES = {
    "causal": Case("HuggingFaceTB/SmolLM2-135M-Instruct", "likelihood", "summary", 2),
    "causal-letters": Case("HuggingFaceTB/SmolLM2-135M-Instruct", "letters", "summary", 2),
    "encoder-decoder": Case("google/flan-t5-base", "likelihood", "chunked", 5),
    "encoder-decoder-letters": Case("google/flan-t5-base", "letters", "chunked", 5),
    "nli-deberta": Case("cross-encoder/nli-deberta-v3-xsmall", "nli", "chunked", 8),
    "nli": Case("cross-encoder/nli-MiniLM2-L6-H768", "nli", "chunked", 8),
    "choice": Case("cross-encoder/ms-marco-MiniLM-L6-v2", "choice", "chunked", 20),
}
PEER_BATCH_SIZES = [1, 4, 16]


def main(
    data: str,
    case: Annotated[list[str] | None, typer.Option(help=f"Default: all of {', '.join(CASES)}.")] = None,
    rounds: Annotated[int, typer.Option(help="The quickest of each contestant's rounds counts.")] = 3,
    dtype: Annotated[list[str] | None, typer.Option(help="Our types beside float32. Default: int8.")] = None,
    compared: Annotated[int, typer.Option(help="Questions on which their predictions are set beside float32's.")] = 50,
) -> None:
    quick = ", ".join(sorted(quick_types() or [])) or "no narrow type"
    print(f"{processor()}, {torch.get_num_threads()} threads, with instructions for {quick}")
    for name in case or CASES:
        with ExitStack() as stack:
            _report(
                name,
                _Processes(CASES[name], dtype or ["int8"], stack),
                _test_questions(data, CASES[name]),
                rounds,
                compared,
            )


class _Processes:
    def __init__(self, case: Case, dtypes: list[str], stack: ExitStack) -> None:
        self.case, self.dtypes, self.roles, self._stack = case, dtypes, ["ours", "peer", "limit", *dtypes], stack
        self._pools: dict[str, ProcessPoolExecutor] = {}

    def start(self, roles: list[str], question: Question) -> None:
        """Afresh. The models load side by side, and each reads one question before it is timed."""
        for role in roles:
            if role in self._pools:
                self._pools[role].shutdown()
            self._pools[role] = self._stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
        for loading in [self._pools[role].submit(_time, role, self.case, [question], 1) for role in roles]:
            loading.result()

    def timed(self, role: str, questions: list[Question], batch_size: int = 1) -> Timing:
        return self._pools[role].submit(_time, role, self.case, questions, batch_size).result()


def _report(name: str, processes: _Processes, everything: list[Question], rounds: int, compared: int) -> None:
    questions = _draw(everything, processes.case.contexts)
    best, batch_size = _race(processes, questions, rounds)
    print(f"{name}: {processes.case.model}, {len(questions)} questions, peer's batch size {batch_size}")
    for role, timing in best.items():
        line = f"  {role:9}{timing.seconds:7.2f} s{timing.gigabytes:6.2f} GB"
        line += f"{best['peer'].seconds / timing.seconds:7.2f} times the peer's speed"
        if role != "ours" and timing.scores is not None and best["ours"].scores is not None:
            line += f"   largest difference in scores {np.abs(timing.scores - best['ours'].scores).max():.1e}"
        print(line, flush=True)
    # In the dataset's order, so that questions on one context come together.
    drawn = sorted(random.Random(0).sample(range(len(everything)), min(compared, len(everything))))
    if sample := [everything[place] for place in drawn]:
        exact = _predictions(processes.timed("ours", sample), sample)
        for dtype in processes.dtypes:
            kept = int((_predictions(processes.timed(dtype, sample), sample) == exact).sum())
            print(f"  {dtype} keeps {kept} of {len(sample)} predictions ({kept / len(sample):.1%})", flush=True)


def _race(processes: _Processes, questions: list[Question], rounds: int) -> tuple[dict[str, Timing], int]:
    roles = processes.roles
    processes.start(roles, questions[0])
    trial = questions[: max(2, len(questions) // 4)]
    batch_size = min(PEER_BATCH_SIZES, key=lambda size: processes.timed("peer", trial, size).seconds)
    # A new process, so that the batch sizes which lost do not count as the peer's memory.
    processes.start(["peer"], questions[0])
    timings = [{role: processes.timed(role, questions, batch_size) for role in roles} for _ in range(rounds)]
    quickest = {role: min(each[role].seconds for each in timings) for role in roles}
    return {role: last._replace(seconds=quickest[role]) for role, last in timings[-1].items()}, batch_size


def _predictions(timing: Timing, questions: list[Question]) -> np.ndarray:
    assert timing.scores is not None
    ends = np.cumsum([len(question.options) for question in questions])
    return np.array([scores.argmax() for scores in np.split(timing.scores, ends[:-1])])


@cache
def _contestant(role: str, case: Case) -> contestants.Contestant:
    if role in ("ours", "peer", "limit"):
        return getattr(contestants, role)(case.model, case.scorer)
    return contestants.ours(case.model, case.scorer, role)


def _time(role: str, case: Case, questions: list[Question], batch_size: int) -> Timing:
    run = _contestant(role, case)
    started = time.perf_counter()
    scores = run(questions, batch_size)
    return Timing(time.perf_counter() - started, own_peak_gigabytes(), scores)


def _test_questions(data: str, case: Case) -> list[Question]:
    return [example.question for example in choice_examples(open_rows(data, case.config, "test"))]


def _draw(questions: list[Question], count: int) -> list[Question]:
    """Contexts at random, each with all its questions."""
    contexts = sorted({question.context for question in questions})
    drawn = set(random.Random(0).sample(contexts, min(count, len(contexts))))
    return [question for question in questions if question.context in drawn]


if __name__ == "__main__":
    typer.run(main)
