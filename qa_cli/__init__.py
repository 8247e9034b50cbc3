"""The `sparknotes-qa` command. Each command imports its libraries when it runs, so that `--help` is quick."""

import logging
import os
import sys
from collections.abc import Callable, Sequence

import typer
from typer.core import TyperCommand

from qa_cli.ask import ask
from qa_cli.build import build
from qa_cli.compare import compare, compare_forms
from qa_cli.crawl import crawl
from qa_cli.evaluate import evaluate
from qa_cli.export import export
from qa_cli.flags import RefusesRepeats
from qa_cli.leaderboard import leaderboard
from qa_cli.printing import is_first_process
from qa_cli.push import fingerprint, push, verify
from qa_cli.report import report
from qa_cli.rescore import rescore
from qa_cli.retrieval import TakesSeveralBudgets, retrieval
from qa_cli.submit import submit
from qa_cli.sweep import sweep
from qa_cli.table import plot, table
from qa_cli.train import train
from qa_cli.write_quiz import write_quiz
from qa_corpus import InputError

__all__ = ["main"]

# A paragraph that opens with \b keeps its line breaks.
_FIRST_STEPS = """\b
To begin:
  sparknotes-qa build novels
  sparknotes-qa evaluate google/flan-t5-small --config gutenberg_passages

sparknotes-qa COMMAND --help explains a command and its flags."""

_app = typer.Typer(
    help="Build a benchmark of quiz questions about literature, and score any model on it.",
    epilog=_FIRST_STEPS,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
# In the order of --help: what a newcomer needs comes first.
_COMMANDS: list[Callable[..., None]] = [build, evaluate, ask, sweep, table, plot, compare, report, train, write_quiz]
_COMMANDS += [submit, leaderboard, push, verify, fingerprint, export, crawl, rescore, retrieval, compare_forms]
_PARSERS: dict[object, type[TyperCommand]] = {
    evaluate: RefusesRepeats,
    sweep: RefusesRepeats,
    retrieval: TakesSeveralBudgets,
}
for _command in _COMMANDS:
    _app.command(cls=_PARSERS.get(_command))(_command)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command, and exit with its status."""
    _log_to_stderr()
    # It would print a bar for every split of every configuration. Slow steps show a bar of ours.
    os.environ.setdefault("HF_DATASETS_DISABLE_PROGRESS_BARS", "1")
    if not sys.stderr.isatty():  # The bars of transformers and the hub would fill a log with redrawn lines.
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        _app(arguments, prog_name="sparknotes-qa")
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error}. Check the path, its permissions and the free space.")


def _fail(message: str) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(1)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return "Warning: " * (record.levelno >= logging.WARNING) + record.getMessage()


def _log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    for package in ["qa_corpus", "scraping", "harness", "qa_cli"]:
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.INFO if is_first_process() else logging.WARNING)
