"""`sparknotes-qa ask`."""

import json
import textwrap
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from qa_cli import flags
from qa_cli.printing import aligned, printable
from qa_corpus.building.settings import PASSAGE_BUDGET
from qa_corpus.support.errors import InputError

_DEFAULT_MODEL = "google/flan-t5-base"
_NO_ANSWER = {
    None: "The model found no answer in these passages.",
    "refused": "No answer: the server or the model refused.",
    "cut off": "No answer: the reply was cut off. Raise --max-new-tokens.",
    "no option": "No answer: the reply gives none. --json shows it.",
}


def ask(
    book: Annotated[
        Path, Argument(metavar="BOOK", help="A plain text, EPUB or HTML file, from Project Gutenberg or of your own.")
    ],
    question: Annotated[str, Argument(metavar="QUESTION", help="The question, in quotes.")],
    options: Annotated[
        list[str] | None,
        Argument(
            metavar="OPTION",
            help="Two or more answers to choose from, each in quotes. With none, the model answers in words.",
        ),
    ] = None,
    option: Annotated[
        list[str] | None,
        Option("--option", "-o", metavar="TEXT", help="Another way to give an option. Repeat it for each."),
    ] = None,
    model: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help=f"A hub id, a local folder, a model's name at --endpoint, or reader:novel. Default: {_DEFAULT_MODEL}.",
        ),
    ] = None,
    scorer: flags.Scorer = None,
    reader: flags.Reader = None,
    budget: Annotated[
        int | None,
        Option(metavar="N", help=f"The most words of the book that the model reads. Default: {PASSAGE_BUDGET}."),
    ] = None,
    retriever: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The method that finds the passages: any that `build` takes, such as learned. Default: proximity.",
        ),
    ] = None,
    keep_front_matter: Annotated[
        bool, Option("--keep-front-matter", help="Also read the book's title page, contents, introduction and notes.")
    ] = False,
    endpoint: flags.Endpoint = None,
    api_key_env: flags.ApiKeyEnv = None,
    request: flags.Request = None,
    timeout: flags.Timeout = 600,
    max_new_tokens: flags.MaxNewTokens = None,
    max_length: flags.MaxLength = None,
    device: flags.Device = "auto",
    trust_remote_code: flags.RemoteCode = False,
    as_json: flags.Json = False,
) -> None:
    """Answer one question about any book.

    It finds passages in the book, lets a model read them, and prints the answer with those passages.
    """
    from harness.evaluation.asking import ask_book
    from harness.settings import Settings

    if endpoint is not None and model is None:
        raise InputError("--endpoint needs --model, with the server's name for it.")
    settings = Settings.from_flags(
        reader=reader,
        retriever=retriever,
        endpoint=endpoint,
        api_key_env=api_key_env,
        request=request,
        timeout=timeout,
        max_new_tokens=max_new_tokens,
        max_length=max_length,
        device=device,
        trust_remote_code=trust_remote_code,
    )
    given, model = [*(option or []), *(options or [])], _DEFAULT_MODEL if model is None else model
    result = ask_book(book, question, given, model, scorer, budget, settings, keep_front_matter=keep_front_matter)
    print(json.dumps(result, indent=2) if as_json else printable(_describe(result)))


def _describe(result: dict[str, Any]) -> str:
    ranked = sorted(zip(result["scores"], result["options"], strict=False), key=lambda pair: -pair[0])
    parts = [f"Answer: {result['answer']}" if result["answer"] else _NO_ANSWER[result.get("cause")]]
    if ranked and "reply" not in result:  # A reply names one option, and gives the others no score.
        parts.append(aligned([["score", "option"], *([f"{score:.2f}", text] for score, text in ranked)]))
    for passage in result["passages"]:
        place = "; ".join(passage["chapters"]) or f"At character {passage['start']:,}"
        quoted = textwrap.fill(" ".join(passage["shown"].split()), 100, initial_indent="  ", subsequent_indent="  ")
        parts.append(f"{place}\n{quoted}")
    return "\n\n".join(parts)
