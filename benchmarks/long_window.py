"""A whole novel in a 128,000-token window: our own work beside the model's, peak memory, and the cost of retrieving.

The model has random weights and SmolLM2's tokenizer. Each case has its own process, so that its memory is its own.
"""

import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Annotated, Any

import numpy as np
import psutil
import torch
import typer
from datasets import Dataset, load_dataset
from measuring import processor
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from harness import run_evaluation
from harness.evaluation.overflow import Overflow
from harness.evaluation.scoring import Fitter
from harness.models.in_memory import InMemory
from harness.questions import Question
from harness.scorers import make_scorer
from harness.settings import ModelSettings
from harness.tasks.rows import choice_examples, open_rows

_TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
_WINDOW = 128_000
_SIZES = {
    "tiny": {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2, "num_key_value_heads": 2},
    "1b": {"hidden_size": 2048, "num_hidden_layers": 16, "num_attention_heads": 32, "num_key_value_heads": 8},
}
_ATTENTION: dict[str, dict[str, Any]] = {
    "full": {"model_type": "llama"},
    "sliding": {"model_type": "qwen3", "use_sliding_window": True, "sliding_window": 1024},
}
# Words. With this tokenizer, the longest novel under it fills most of the window.
_FITS = 88_000


def main(
    data: str,
    size: Annotated[str, typer.Option(help=f"One of {', '.join(_SIZES)}. The second is for a GPU.")] = "tiny",
    device: str = "cpu",
) -> None:
    print(processor() if device == "cpu" else torch.cuda.get_device_name())
    cases = [(_whole_novel, data, size, device, attention) for attention in _ATTENTION]
    for case in [*cases, (_retrieving, data)]:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            print(process.submit(*case).result(), flush=True)  # type: ignore[arg-type]


def _whole_novel(data: str, size: str, device: str, attention: str) -> str:
    network, tokenizer = _random_model(size, device, attention)
    book = _longest_book(data, _FITS)
    _evaluate(network, tokenizer, book.map(lambda row: {"text": row["text"][:20_000]}, keep_in_memory=True))
    with _Passes(network) as passes, _PeakMemory(device) as memory:
        results = _evaluate(network, tokenizer, book)
    tokens, weights = len(tokenizer.encode(book[0]["text"], verbose=False)), network.get_memory_footprint()
    needed = weights + _cache_bytes(network, tokens)
    line = (
        f"{attention}: {book[0]['title']}, {tokens:,} tokens, {results['n']} questions, {results['truncated']} cut; "
        f"{passes.tokens:,} tokens read in {passes.seconds:.1f} s; own work "
        f"{results['scoring_seconds'] - passes.seconds:.2f} s; peak {(weights + memory.growth) / 1e6:.0f} MB, "
        f"{(weights + memory.growth) / needed:.2f} times the weights and one cache"
    )
    return line if device == "cpu" or attention != "full" else f"{line}; {_difference(network, tokenizer, book)}"


def _retrieving(data: str) -> str:
    network, tokenizer = _random_model("tiny", "cpu", "full")
    book, scorer = _longest_book(data, 250_000), _scorer(network, tokenizer)
    questions, retrieving, tokenising = _questions(data, book), [], []
    fitter = Fitter(scorer, Overflow("retrieve"), questions, {})
    for question in questions:
        started = time.perf_counter()
        shown, _ = fitter.one_input(question)
        retrieved = time.perf_counter()
        scorer.request(shown)
        retrieving.append(retrieved - started)
        tokenising.append(time.perf_counter() - retrieved)
    return (
        f"retrieve: {book[0]['title']}, {len(book[0]['text'].split()):,} words; {retrieving[0]:.1f} s for the index "
        f"and the first question, then {1000 * np.mean(retrieving[1:]):.0f} ms a question, "
        f"and {1000 * np.mean(tokenising):.0f} ms to tokenise its prompt"
    )


def _random_model(size: str, device: str, attention: str) -> tuple[Any, Any]:
    tokenizer, shape = AutoTokenizer.from_pretrained(_TOKENIZER), _SIZES[size]
    config = AutoConfig.for_model(
        **_ATTENTION[attention],
        **shape,
        max_window_layers=1,  # The first layer sees the whole text, as some do in Gemma and gpt-oss.
        head_dim=shape["hidden_size"] // shape["num_attention_heads"],
        intermediate_size=4 * shape["hidden_size"],
        vocab_size=len(tokenizer),
        max_position_embeddings=_WINDOW,
    )
    torch.manual_seed(0)
    with torch.device(device):
        network = AutoModelForCausalLM.from_config(config, dtype=torch.float32 if device == "cpu" else torch.bfloat16)
    return network.eval(), tokenizer


def _longest_book(data: str, most_words: int) -> Dataset:
    books = load_dataset(data, name="gutenberg", split="train")
    words = [len(text.split()) for text in books["text"]]
    return books.select([words.index(max(count for count in words if count <= most_words))])


def _questions(data: str, book: Dataset) -> list[Question]:
    examples = choice_examples(open_rows(data, "gutenberg", "train"))
    title = book[0]["title"]
    return [example.question for example in examples if example.question.title == title]


def _evaluate(network: Any, tokenizer: Any, book: Dataset) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        return run_evaluation(network, tokenizer=tokenizer, data=book, out=folder)


def _scorer(network: Any, tokenizer: Any) -> Any:
    checkpoint = InMemory("random", None, "", network=network, tokenizer=tokenizer)
    return make_scorer("likelihood", checkpoint, ModelSettings(device=str(network.device)))


@torch.inference_mode()
def _difference(network: Any, tokenizer: Any, book: Dataset) -> str:
    scorer, asked = _scorer(network, tokenizer), book[0]["questions"][:4]
    questions = [Question("", book[0]["text"], each["question"], tuple(each["options"])) for each in asked]
    request, plain = scorer.request(questions[0]), []
    for answer in request.continuations:
        tokens = torch.tensor([[*request.prompt, *answer[:-1]]], device=network.device)
        chances = network(tokens, use_cache=False, logits_to_keep=len(answer)).logits[0].float().log_softmax(-1)
        plain.append(chances[range(len(answer)), list(answer)].sum().item())
    difference = np.abs(np.array(scorer.score(questions)[0]) / plain - 1).max()
    return f"log-likelihoods within {difference:.2%} of a plain pass's"


def _cache_bytes(network: Any, tokens: int) -> int:
    config = network.config
    kinds = getattr(config, "layer_types", None) or ["full_attention"] * config.num_hidden_layers
    kept = sum(tokens if kind == "full_attention" else config.sliding_window for kind in kinds)
    return 2 * kept * config.num_key_value_heads * config.head_dim * network.dtype.itemsize


class _Passes:
    """The tokens and the time of the network's forward passes."""

    def __init__(self, network: Any) -> None:
        self._network, self.tokens, self.seconds = network, 0, 0.0

    def __enter__(self) -> "_Passes":
        self._hooks = [
            self._network.register_forward_pre_hook(self._start, with_kwargs=True),
            self._network.register_forward_hook(self._stop),
        ]
        return self

    def __exit__(self, *_: Any) -> None:
        for hook in self._hooks:
            hook.remove()

    def _start(self, _: Any, __: Any, inputs: dict[str, Any]) -> None:
        self.tokens += inputs["input_ids"].numel()
        self._started = time.perf_counter()

    def _stop(self, *_: Any) -> None:
        if self._network.device.type == "cuda":
            torch.cuda.synchronize()
        self.seconds += time.perf_counter() - self._started


class _PeakMemory:
    """How far the process, or torch on a GPU, grows above its size at the start."""

    def __init__(self, device: str) -> None:
        self._on_gpu, self._done, self.growth = device != "cpu", threading.Event(), 0

    def __enter__(self) -> "_PeakMemory":
        if self._on_gpu:
            torch.cuda.reset_peak_memory_stats()
        self._before, self._watcher = self._size(), threading.Thread(target=self._watch)
        self._watcher.start()
        return self

    def __exit__(self, *_: Any) -> None:
        self._done.set()
        self._watcher.join()

    def _size(self) -> int:
        return torch.cuda.max_memory_allocated() if self._on_gpu else psutil.Process().memory_info().rss

    def _watch(self) -> None:
        while not self._done.wait(0.02):
            self.growth = max(self.growth, self._size() - self._before)


if __name__ == "__main__":
    typer.run(main)
