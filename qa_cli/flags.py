"""Flags that several commands share."""

import json
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option
from typer.core import TyperCommand

from qa_corpus.building.settings import BUDGET, CHUNK_WORDS, PASSAGE_BUDGET
from qa_corpus.retrieval.settings import PASSAGE_WORDS, POOLINGS, QUERIES


class RefusesRepeats(TyperCommand):
    """Otherwise the last value of a repeated flag would win, and the others be dropped in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for flag, count in Counter(given).items():
            swept = flag.name in ("config", "max_length")
            # Elsewhere a script may repeat a flag to override it. In a sweep, it would be taken for another axis.
            if count > 1 and not (flag.multiple or getattr(flag, "is_flag", False)) and (swept or self.name == "sweep"):
                remedy = "To score several, use: sparknotes-qa sweep MODEL... --out DIR" if swept else "Keep one."
                ctx.fail(f"{flag.opts[0]} is given {count} times, and {self.name} takes it once. {remedy}")
        return super().parse_args(ctx, args)


def _json_object(text: str) -> dict:
    with suppress(ValueError):
        if isinstance(fields := json.loads(text), dict):
            return fields
    raise BadParameter("""give a JSON object in single quotes, such as '{"max_tokens": 2000}'""")


Retriever = Annotated[
    str,
    Option(
        metavar="NAME",
        help="The method that finds passages: bm25, proximity, learned, hybrid, tfidf, tfidf-pair, bert, sbert, "
        "infersent, fusion, rerank, a sentence-transformers model, or your own as mine.py:Name. auto means bm25 "
        "for summaries and proximity for books, but hybrid when `retrieval` measures evidence recall in novels.",
    ),
]
RetrieverModel = Annotated[
    str | None,
    Option(
        metavar="MODEL",
        help="The model for the hybrid, bert, fusion or rerank retriever, or the file of weights for infersent.",
    ),
]
WordVectors = Annotated[
    Path | None, Option(metavar="FILE", help="A text file of fastText vectors, for the infersent retriever.")
]
Reader = Annotated[
    str | None,
    Option(
        metavar="MODEL",
        help="The model that reads for reader:novel, in place of its own, or for reader:agent. It may be at an "
        "--endpoint.",
    ),
]
Pooling = Annotated[
    str,
    Option(metavar="NAME", help=f"How a dense retriever scores a passage from its sentences: {', '.join(POOLINGS)}."),
]
Query = Annotated[str, Option(metavar="NAME", help=f"What the retriever searches for: {', '.join(QUERIES)}.")]
ChunkWords = Annotated[
    int | None,
    Option(
        metavar="N",
        help=f"The size of the passages that are searched, in words. Default: {CHUNK_WORDS} in summaries, "
        f"{PASSAGE_WORDS} in books.",
    ),
]
Budget = Annotated[
    int | None,
    Option(
        metavar="N",
        help=f"The most words in a retrieved context. Default: {BUDGET} from summaries, {PASSAGE_BUDGET} from books.",
    ),
]
Scorer = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="How the model's output becomes an answer: choice, nli, letters, likelihood, likelihood-norm, "
        "embedding, span or generate. Default: chosen to suit the model.",
    ),
]
Config = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The dataset's configuration, such as gutenberg_passages. Default: the dataset's own, which is "
        "gutenberg for the benchmarks and summary for the sample.",
    ),
]
Data = Annotated[
    str | None,
    Option(
        metavar="DIR_OR_HUB_ID",
        help="The dataset. Default: ./sparknotes_qa, which is built from the model-written sample if it does not "
        "exist.",
    ),
]
Split = Annotated[str, Option(metavar="NAME", help="The split to score: train, validation, test or all.")]
Limit = Annotated[int | None, Option(metavar="N", help="Score only a sample of N questions, spread over the works.")]
MaxLength = Annotated[
    int | None,
    Option(
        metavar="N",
        help="The most tokens in one input. Default: the model's own limit. For reader:agent, it is the most prompt "
        "tokens in all of a question's requests, and the default is 32,000.",
    ),
]
Revision = Annotated[str | None, Option(metavar="NAME", help="A branch, tag or commit of the model on the hub.")]
Device = Annotated[str, Option(metavar="NAME", help="Where a model runs: auto, cpu, cuda, cuda:1, mps and so on.")]
Endpoint = Annotated[
    str | None,
    Option(
        metavar="URL",
        help="The address of an OpenAI-compatible server that runs the model, such as http://localhost:11434/v1.",
    ),
]
Judge = Annotated[
    str | None,
    Option(
        metavar="MODEL",
        help="The language model that matches each answer to an option under --hide-options, or says whether it agrees "
        "with the reference answers: a hub id, a folder, or a model's name at --judge-endpoint.",
    ),
]
JudgeEndpoint = Annotated[str | None, Option(metavar="URL", help="The address of the judge's chat server.")]
JudgeApiKeyEnv = Annotated[
    str | None, Option(metavar="NAME", help="The environment variable that holds the key of the judge's server.")
]
ApiKeyEnv = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The environment variable that holds the server's key. Without it, OPENAI_API_KEY goes to OpenAI or to "
        "OPENAI_BASE_URL, and other servers get no key.",
    ),
]
Resume = Annotated[
    bool,
    Option(
        "--resume",
        help="Keep the answers that a server or your own code has already given, and ask only what is missing.",
    ),
]
Request = Annotated[
    dict | None,
    Option(
        metavar="JSON",
        parser=_json_object,
        help="With --endpoint, fields to add to each request. A field that is set to null is left out.",
    ),
]
Timeout = Annotated[int, Option(metavar="SECONDS", help="With --endpoint, how long to wait for a reply.")]
MaxNewTokens = Annotated[
    int | None, Option(metavar="N", help="The most tokens that a model may write in a reply, including its reasoning.")
]
RemoteCode = Annotated[
    bool, Option("--trust-remote-code", help="Allow the Python code in the model's repository to run.")
]
Json = Annotated[bool, Option("--json", help="Print the results as JSON.")]
Dtype = Annotated[
    str,
    Option(
        metavar="NAME",
        help="The model's number type: float32, bfloat16, float16 or, on a CPU, int8. auto means bfloat16 on a "
        "GPU, and for a large language model on a CPU that has its instructions. Otherwise it means float32.",
    ),
]
