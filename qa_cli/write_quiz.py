"""`sparknotes-qa write-quiz`."""

import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from qa_cli import flags
from qa_cli.printing import printable
from qa_corpus.support.errors import InputError
from qa_corpus.support.formatting import counted

if TYPE_CHECKING:
    from harness.quiz_writing import Report

_SHOWN_CHARACTERS = 300


def write_quiz(
    book: Annotated[Path, Argument(metavar="BOOK", help="A plain text, EPUB or HTML file.")],
    model: Annotated[str, Argument(metavar="MODEL", help="The server's name for a chat model that can read it whole.")],
    out: Annotated[Path, Option(metavar="FILE", help="The quiz file to write. The replies are kept beside it.")],
    endpoint: flags.Endpoint = None,
    api_key_env: flags.ApiKeyEnv = None,
    request: flags.Request = None,
    timeout: flags.Timeout = 1800,
    max_new_tokens: flags.MaxNewTokens = None,
    resume: flags.Resume = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Ask everything again, and replace the quiz file.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Send nothing. Print the prompt, and count its tokens.")] = False,
) -> None:
    """Have a chat model write a quiz on your own book.

    The model gets the instructions from which the quizzes of novels were written. What fails a check is sent back to
    it. It then answers the quiz without the key, and questions that seem wrong are dropped.
    """
    from harness import quiz_writing
    from harness.evaluation.earlier_answers import choice_of
    from harness.settings import EndpointSettings

    book, out = book.expanduser(), out.expanduser()
    if dry_run:
        print(printable(_describe_dry_run(quiz_writing.count_requests(book))))
        return
    if endpoint is None:
        raise InputError("write-quiz needs --endpoint, with the address of a chat server.")
    server: dict[str, Any] = {"endpoint": endpoint, "api_key_env": api_key_env, "request": request, "timeout": timeout}
    settings = EndpointSettings(**server, max_new_tokens=max_new_tokens)
    print(printable(_describe(quiz_writing.write_quiz(book, model, out, settings, choice_of(resume, overwrite)), book)))


def _describe_dry_run(found: dict[str, Any]) -> str:
    from qa_corpus.quizzes.drafts import INSTRUCTIONS

    prompt = found["prompt"][0]["content"]
    instructions = prompt[prompt.rindex(INSTRUCTIONS.read_text(encoding="utf-8")) :]
    return (
        f"{prompt[:_SHOWN_CHARACTERS]}\n[... the rest of the book ...]\n\n{instructions}\n\n"
        f"Dry run: nothing was sent. The first request has about {found['prompt_tokens']:,} prompt tokens. The book is "
        f"sent in 2 to {found['most_requests']} requests, and each question that is missed takes a short one more."
    )


def _describe(report: "Report", book: Path) -> str:
    kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(each.kind for each in report.kept).items())
    build = ["sparknotes-qa", "build", str(report.out), "--books", str(book.parent), "--out", "my_quiz"]
    sat = len(report.kept) + len(report.doubtful)
    return "\n".join(
        [
            f"Wrote {report.out}: {counted(len(report.kept), 'model-written question')} ({kinds})",
            f"Drafts of a question that failed a check: {report.sent_back}",
            f"Without the key, the model answered {len(report.kept) - report.hard} of {sat} from the whole book, and "
            f"{report.hard} more from their evidence alone.",
            *(f"Dropped, as missed even on its evidence: {each.text}" for each in report.doubtful),
            f"Every reply is in {report.replies}.",
            f"To build it: {shlex.join(build)}",
        ]
    )
