"""Times a causal model on the opening of a novel and that novel's questions, beside its peers.

DATA is a build of `novels`. Every contestant does all of the work in a process of its own, after its model is loaded.
Each one's choices are compared with the first's.
"""

import re
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import requests
import torch
import typer
from measuring import own_peak_gigabytes, processor
from transformers import AutoTokenizer

from harness.questions import Question
from harness.settings import Settings
from harness.systems import find_system
from harness.tasks.rows import choice_examples, open_rows

_Score = Callable[[Sequence[Question]], Sequence[Sequence[float]]]


class Work(NamedTuple):
    model: str
    scorer: str
    tokens: int
    questions: list[Question]


class Timing(NamedTuple):
    seconds: float
    gigabytes: float
    choices: list[int]


def main(
    data: str,
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct",
    scorer: str = "letters",
    tokens: int = 8000,
    questions: int = 30,
    dtype: Annotated[list[str] | None, typer.Option(help="Repeat it for several. Default: float32.")] = None,
    gguf: Annotated[list[Path] | None, typer.Option(help="The same model, for llama-server on the PATH.")] = None,
    lm_eval: Annotated[bool, typer.Option(help="Also time lm-evaluation-harness, in float32.")] = False,
) -> None:
    work = Work(model, scorer, tokens, _questions(data, model, tokens)[:questions])
    print(f"{processor()}\n{model}, {tokens:,} tokens of {work.questions[0].title}, {len(work.questions)} questions")
    cases: dict[str, tuple[Any, ...]] = {f"ours, {name}": (_ours, work, name) for name in dtype or ["float32"]}
    cases |= {f"llama.cpp, {path.name}": (_llama_cpp, work, path) for path in gguf or ()}
    cases |= {"lm-evaluation-harness": (_lm_eval, work)} if lm_eval else {}
    first: list[int] = []
    for name, case in cases.items():
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            seconds, gigabytes, choices = process.submit(*case).result()
        same = sum(np.equal(choices, first := first or choices))
        print(f"{name:32}{seconds:8.1f} s{gigabytes:6.1f} GB  same choice on {same} of {len(choices)}", flush=True)


def _questions(data: str, model: str, tokens: int) -> list[Question]:
    asked = [each.question for each in choice_examples(open_rows(data, "gutenberg", "validation"))]
    book = asked[0].context
    offsets = AutoTokenizer.from_pretrained(model)(book[: 10 * tokens], return_offsets_mapping=True, verbose=False)
    return [
        replace(each, context=book[: offsets["offset_mapping"][tokens][0]]) for each in asked if each.context == book
    ]


def _scorer(work: Work, **flags: Any) -> Any:
    settings = Settings.from_flags(scorer=work.scorer, device="cpu", **flags)
    return find_system(work.model, settings).setup(settings).load()


def _timed(score: _Score, work: Work, peak: Callable[[], float] = own_peak_gigabytes) -> Timing:
    score([replace(work.questions[0], context="A short text, to warm up.")])
    started = time.perf_counter()
    choices = [int(np.argmax(each)) for each in score(work.questions)]
    return Timing(time.perf_counter() - started, peak(), choices)


def _ours(work: Work, dtype: str) -> Timing:
    return _timed(_scorer(work, dtype=dtype).score, work)


def _lm_eval(work: Work) -> Timing:
    """On the network as transformers loads it. Our scorer is kept for its wording alone."""
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    ours = _scorer(work, dtype="float32")
    ours.language_model.model.network = None
    peer = HFLM(work.model, dtype="float32", device="cpu")

    def score(questions: Sequence[Question]) -> list[list[float]]:
        prompts = [ours.language_model.prompt(ours.prompts.turns(each, ours.style)) for each in questions]
        asked = [
            Instance("loglikelihood", {}, (prompt, f" {answer}"), 0)
            for prompt, question in zip(prompts, questions, strict=True)
            for answer in ours.answers(question)
        ]
        values = iter(peer.loglikelihood(asked, disable_tqdm=True))
        return [[next(values)[0] for _ in question.options] for question in questions]

    return _timed(score, work)


def _llama_cpp(work: Work, gguf: Path) -> Timing:
    """It is asked as any server is, and reads the text once into its cache."""
    with _llama_server(gguf, work.tokens + 512) as (url, process):
        status = Path(f"/proc/{process}/status")
        scorer = _scorer(work, endpoint=f"{url}/v1", timeout=7200)
        return _timed(
            scorer.score, work, lambda: int(re.findall(r"VmHWM:\s*(\d+)", status.read_text())[0]) * 1024 / 1e9
        )


@contextmanager
def _llama_server(gguf: Path, context: int) -> Iterator[tuple[str, int]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, flags = f"http://127.0.0.1:{port}", f"--port {port} -c {context} -np 1 -t {torch.get_num_threads()}"
    with subprocess.Popen(["llama-server", "-m", gguf, *flags.split()], stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not _is_up(url):
                time.sleep(0.2)
            yield url, server.pid
        finally:
            server.terminate()


def _is_up(url: str) -> bool:
    with suppress(requests.ConnectionError):
        return requests.get(f"{url}/health", timeout=10).ok
    return False


if __name__ == "__main__":
    typer.run(main)
