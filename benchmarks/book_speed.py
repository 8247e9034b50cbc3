"""A causal model on 7,000 tokens of a real book and 40 of its questions, beside its peers. Each has its own process."""

import re
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import contestants
import numpy as np
import requests
import torch
import typer
from measuring import own_peak_gigabytes, processor
from transformers import AutoTokenizer

from harness.models.tokenizing import Request
from harness.questions import Question
from harness.scorers import make_scorer
from harness.settings import ModelSettings, PromptSettings
from harness.tasks.rows import choice_examples, open_rows
from qa_corpus.checkpoints import find_checkpoint, has_bfloat16

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_TOKENS, _QUESTIONS, _WRITTEN_TOKENS, _LLAMA_QUESTIONS = 7000, 40, 16, 3


class Timing(NamedTuple):
    seconds: float
    gigabytes: float
    choices: list[int] | None = None
    remark: str = ""


def main(
    data: str,
    gguf: Annotated[Path | None, typer.Option(help="The model at 16 bits, for llama-server on the PATH.")] = None,
    peer_questions: Annotated[int, typer.Option(help="lm-evaluation-harness is timed on these, and scaled.")] = 2,
    peers_only: Annotated[bool, typer.Option("--peers-only", help="Beside the peers, time only float32.")] = False,
) -> None:
    questions = _questions(data)
    print(f"{processor()}\n{MODEL}, {_TOKENS:,} tokens of {questions[0].title}, {len(questions)} questions")
    types = ["float32", "int8", *["bfloat16"] * has_bfloat16("cpu")]
    cases: dict[str, tuple[Any, ...]] = {f"ours, {name}": (_ours, name) for name in types}
    cases |= {"bare pass": (_bare_pass,), "ours, generating": (_generating,)}
    cases = dict(list(cases.items())[: 1 if peers_only else None])
    cases |= {"llama.cpp": (_llama_cpp, gguf)} if gguf else {}
    timings: dict[str, Timing] = {}
    for name, (case, *more) in (cases | {"lm-evaluation-harness": (_lm_eval, peer_questions)}).items():
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            timings[name] = own = process.submit(case, questions, *more).result()
        print(f"{name:22}{_beside(own, timings['ours, float32'])}", flush=True)


def _beside(own: Timing, ours: Timing) -> str:
    agreed = [first == second for first, second in zip(own.choices or (), ours.choices or (), strict=False)]
    same = f"same choice on {sum(agreed)} of {len(agreed)}" * bool(agreed)
    return f"{own.seconds:8.1f} s{own.gigabytes:6.2f} GB{own.seconds / ours.seconds:8.2f} of ours  {same}{own.remark}"


def _questions(data: str) -> list[Question]:
    asked = [each.question for each in choice_examples(open_rows(data, "gutenberg", "test"))]
    book = next(each.context for each in asked if sum(other.title == each.title for other in asked) >= _QUESTIONS)
    offsets = AutoTokenizer.from_pretrained(MODEL)(book[: 10 * _TOKENS], return_offsets_mapping=True, verbose=False)
    opening = book[: offsets["offset_mapping"][_TOKENS][0]]
    return [replace(each, context=opening) for each in asked if each.context == book][:_QUESTIONS]


def _timed(run: contestants.Contestant, questions: list[Question]) -> Timing:
    run([replace(questions[0], context=questions[0].context[:200])], 1)
    started = time.perf_counter()
    scores = run(questions, 1)
    seconds, ends = time.perf_counter() - started, np.cumsum([len(each.options) for each in questions])
    choices = None if scores is None else [int(each.argmax()) for each in np.split(scores, ends[:-1])]
    return Timing(seconds, own_peak_gigabytes(), choices)


def _ours(questions: list[Question], dtype: str) -> Timing:
    return _timed(contestants.ours(MODEL, "likelihood", dtype), questions)


def _bare_pass(questions: list[Question]) -> Timing:
    return _timed(contestants.limit(MODEL, "likelihood"), questions)


def _lm_eval(questions: list[Question], count: int) -> Timing:
    """It makes one pass for each distinct input. Options of a single token share theirs."""
    asked = list(map(contestants.load_scorer(MODEL, "likelihood").request, questions))
    timed, needed = len(_inputs(asked[:count])), len(_inputs(asked))
    timing = _timed(contestants.peer(MODEL, "likelihood"), questions[:count])
    return timing._replace(seconds=timing.seconds * needed / timed, remark=f"; scaled from {timed} of {needed} passes")


def _inputs(asked: list[Request]) -> list[tuple[int, ...]]:
    return list(dict.fromkeys((*each.prompt, *answer[:-1]) for each in asked for answer in each.continuations))


def _generating(questions: list[Question]) -> Timing:
    settings, prompt = ModelSettings(device="cpu"), PromptSettings(max_new_tokens=_WRITTEN_TOKENS)
    scorer: Any = make_scorer("generate", find_checkpoint(MODEL), settings, prompt)
    read: list[int] = []
    embeddings = scorer.language_model.model.network.get_input_embeddings()
    embeddings.register_forward_pre_hook(lambda _, inputs: read.append(inputs[0].numel()))
    started = time.perf_counter()
    list(scorer.stream([questions], lambda question: (question, False)))
    remark = f"{sum(read):,} tokens read in all, for replies of up to {_WRITTEN_TOKENS}"
    return Timing(time.perf_counter() - started, own_peak_gigabytes(), remark=remark)


def _llama_cpp(questions: list[Question], gguf: Path) -> Timing:
    """It reads each option after the cached prefix. It returns no scores for them, which only makes it quicker."""
    first, *asked = map(contestants.load_scorer(MODEL, "likelihood").request, questions[: 1 + _LLAMA_QUESTIONS])
    prompts = _inputs(asked)
    with _llama_server(gguf) as (read, peak):
        read(prompts[0][-20:])
        started = time.perf_counter()
        read(tuple(first.prompt))
        book = time.perf_counter() - started
        tokens = sum(map(read, prompts))
        rest = (time.perf_counter() - started - book) * len(questions) / len(asked)
        remark = f"{book:.1f} s for the text; the rest scaled from {len(asked)} questions, of {tokens} new tokens"
        return Timing(book + rest, peak(), remark=remark)


@contextmanager
def _llama_server(gguf: Path) -> Iterator[tuple[Callable[[tuple[int, ...]], int], Callable[[], float]]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    flags = f"--host 127.0.0.1 --port {port} -c 8192 -np 1 -t {torch.get_num_threads()}"

    def read(prompt: tuple[int, ...]) -> int:
        body = {"prompt": prompt, "n_predict": 1, "cache_prompt": True, "temperature": 0}
        return requests.post(f"{url}/completion", json=body, timeout=3600).json()["timings"]["prompt_n"]

    def peak() -> float:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[0]) * 1024 / 1e9

    with subprocess.Popen(["llama-server", "-m", gguf, *flags.split()], stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not _is_up(url):
                time.sleep(0.2)
            yield read, peak
        finally:
            server.terminate()


def _is_up(url: str) -> bool:
    with suppress(requests.ConnectionError):
        return requests.get(f"{url}/health", timeout=10).ok
    return False


if __name__ == "__main__":
    typer.run(main)
