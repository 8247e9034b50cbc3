"""`sparknotes-qa evaluate`."""

import json
import logging
import sys
from collections.abc import Container
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from qa_cli import flags
from qa_cli.build import DEFAULT_FOLDER
from qa_cli.printing import is_first_process
from qa_cli.run_summary import describe_dry_run, describe_run

logger = logging.getLogger(__name__)


def evaluate(
    context: Context,
    model: Annotated[
        str,
        Argument(
            metavar="MODEL",
            help="What to score: a hub id, a local folder, a model's name at --endpoint, your own function as "
            "mine.py:function, answers made elsewhere as predictions:FILE, the whole-book reader reader:novel, the "
            "search agent reader:agent, or a baseline such as baseline:random, baseline:longest or baseline:overlap.",
        ),
    ],
    data: flags.Data = None,
    config: flags.Config = None,
    split: flags.Split = "test",
    scorer: flags.Scorer = None,
    reader: flags.Reader = None,
    limit: flags.Limit = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="The run folder. Default: a folder in ./runs.")] = None,
    name: Annotated[
        str | None, Option(metavar="TEXT", help="What tables, plots and submissions call the system. Default: MODEL.")
    ] = None,
    resume: flags.Resume = False,
    overwrite: Annotated[
        bool,
        Option(
            "--overwrite",
            help="Replace a different run in --out, or the answers that a server or your own code has already given.",
        ),
    ] = False,
    where: Annotated[
        list[str] | None,
        Option(
            metavar="CONDITION",
            help="Ask only the questions that meet a condition, such as form=play, 'about!=outside', work=A,B or "
            "'book_words<50000'. Repeat it for several conditions.",
        ),
    ] = None,
    keep_flagged: Annotated[
        bool, Option("--keep-flagged", help="Also ask the questions that the errata of classics flag as faulty.")
    ] = False,
    revision: flags.Revision = None,
    device: flags.Device = "auto",
    dtype: flags.Dtype = "auto",
    max_length: flags.MaxLength = None,
    overflow: Annotated[
        str,
        Option(
            metavar="NAME",
            help="What to do with a context that is too long: retrieve (keep its best passages), truncate (keep its "
            "beginning), windows (read all of it, piece by piece), around-section (keep the question's evidence or "
            "chapters, and the text around them) or fail.",
        ),
    ] = "retrieve",
    shortest_length: Annotated[
        int | None,
        Option(
            metavar="N",
            help="With --overflow around-section, ask only the questions whose evidence or chapters fit in N tokens. "
            "Default: the shortest --max-length.",
        ),
    ] = None,
    retriever: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="With --overflow retrieve, the method that finds the passages: any that `build` takes, or your own "
            "as mine.py:Name. Default: proximity.",
        ),
    ] = None,
    closed_book: Annotated[
        bool, Option("--closed-book", help="Show no context, to measure what the model remembers or can guess.")
    ] = False,
    hide_options: Annotated[
        bool, Option("--hide-options", help="Ask each question without its options. A judge matches the answer to one.")
    ] = False,
    judge: flags.Judge = None,
    judge_endpoint: flags.JudgeEndpoint = None,
    judge_api_key_env: flags.JudgeApiKeyEnv = None,
    controls: Annotated[
        bool, Option("--controls", help="Also score all three of the controls that --control names.")
    ] = False,
    control: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Also ask each question with no context (closed-book), with only its options (options-only), or "
            "with its options in another order (reordered). Repeat it for several.",
        ),
    ] = None,
    form: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="How an encoder reads a question and an option: concatenated, or rewritten as one statement.",
        ),
    ] = None,
    threshold: Annotated[
        float | None,
        Option(
            metavar="SCORE",
            help="For entailment pairs, the score above which a pair counts as entailed. Default: the value that "
            "does best on the validation split.",
        ),
    ] = None,
    batch_tokens: Annotated[
        int | None, Option(metavar="N", help="The most tokens in one batch. It is halved if memory runs out.")
    ] = None,
    batch_size: Annotated[
        int | None, Option(metavar="N", help="Call your own function with lists of up to N questions.")
    ] = None,
    chat_template: Annotated[bool, Option(help="Use the model's chat template where it has one.")] = True,
    prompt: Annotated[
        Path | None, Option(metavar="FILE", help="A Jinja template that replaces a language model's prompt.")
    ] = None,
    system: Annotated[str | None, Option(metavar="TEXT", help="A system message for a language model.")] = None,
    shots: Annotated[
        int, Option(metavar="N", help="Put N solved questions from training works before each question.")
    ] = 0,
    max_new_tokens: flags.MaxNewTokens = None,
    device_map: Annotated[
        str | None,
        Option(metavar="NAME", help="Spread a large model over several devices: auto, balanced or sequential."),
    ] = None,
    seed: Annotated[
        int,
        Option(metavar="N", help="The random seed for --limit, --shots, baseline:random and a model's untrained head."),
    ] = 0,
    endpoint: flags.Endpoint = None,
    api_key_env: flags.ApiKeyEnv = None,
    request: flags.Request = None,
    concurrency: Annotated[
        int | None,
        Option(metavar="N", help="How many questions are asked at one time. Default: 4 of a server, 1 of a function."),
    ] = None,
    retries: Annotated[
        int | None,
        Option(metavar="N", help="How often a failed call is tried again. Default: 5 for a server, 0 for a function."),
    ] = None,
    on_error: Annotated[
        str,
        Option(
            metavar="NAME",
            help="What a call that still fails does: stop the run, or count its question as wrong and store the error.",
        ),
    ] = "stop",
    timeout: flags.Timeout = 600,
    allow_truncation: Annotated[
        bool,
        Option(
            "--allow-truncation",
            help="With --endpoint, go on if the server drops part of a prompt, and count such questions.",
        ),
    ] = False,
    questions_per_request: Annotated[
        int,
        Option(metavar="N", help="With --endpoint, send a context once with up to N of its questions, to save tokens."),
    ] = 1,
    max_tokens_total: Annotated[
        int | None,
        Option(
            metavar="N",
            help="With --endpoint, stop before the run, or the whole sweep, uses more than N tokens. Without it, you "
            "are asked before more than 10 million prompt tokens are sent.",
        ),
    ] = None,
    input_price: Annotated[
        float | None, Option(metavar="PRICE", help="With --endpoint, the price of a million prompt tokens.")
    ] = None,
    cached_input_price: Annotated[
        float | None,
        Option(metavar="PRICE", help="With --endpoint, the price of a million prompt tokens from the server's cache."),
    ] = None,
    output_price: Annotated[
        float | None,
        Option(metavar="PRICE", help="With --endpoint, the price of a million tokens that the model writes."),
    ] = None,
    dry_run: Annotated[
        bool,
        Option("--dry-run", help="With --endpoint, send nothing. Print one prompt, and count the requests and tokens."),
    ] = False,
    trust_remote_code: flags.RemoteCode = False,
    as_json: flags.Json = False,
) -> None:
    """Score a model, a chat server or a function of your own.

    It prints the score with a 95% interval, and writes results.json and predictions.jsonl to a run folder. If a run is
    interrupted, repeat the command. For a server or your own code, add --resume.
    """
    from harness import run_evaluation

    with redirect_stdout(sys.stderr):  # What a user's function prints is no part of the results.
        results = run_evaluation(model, data=data or default_data(), **keywords(context, without={"model"}))
    if is_first_process():
        describe = describe_dry_run if dry_run else describe_run
        print(json.dumps(results, indent=2) if as_json else describe(results))


def keywords(context: Context, without: Container[str]) -> dict[str, Any]:
    """The flags, as keywords of `run_evaluation`."""
    given = {name: value for name, value in context.params.items() if name not in without}
    given["controls"] = given["controls"] or list(given["control"] or ()) or False
    return {name: value for name, value in given.items() if name not in ("control", "data", "as_json")}


def default_data() -> Path:
    if not DEFAULT_FOLDER.exists():
        import sparknotes_qa

        logger.info("There is no ./%s. Building it from the model-written sample.", DEFAULT_FOLDER)
        sparknotes_qa.build(out=DEFAULT_FOLDER)
    return DEFAULT_FOLDER
