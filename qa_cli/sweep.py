"""`sparknotes-qa sweep`."""

import inspect
import json
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from qa_cli.evaluate import default_data, evaluate, keywords
from qa_cli.printing import aligned, is_first_process, printable, with_interval
from qa_corpus import InputError
from qa_corpus.support.formatting import counted, format_price


def _with_other_flags_of_evaluate(command: Callable[..., None]) -> Callable[..., None]:
    """They reach the command in its context."""
    own = {name: each for name, each in inspect.signature(command).parameters.items() if each.kind != each.VAR_KEYWORD}
    others = [each for name, each in inspect.signature(evaluate).parameters.items() if name not in {"model", *own}]
    signature = inspect.Signature([*own.values(), *others])
    command.__dict__["__signature__"] = signature
    command.__annotations__ = {name: each.annotation for name, each in signature.parameters.items()}
    return command


@_with_other_flags_of_evaluate
def sweep(
    context: Context,
    models: Annotated[
        list[str],
        Argument(metavar="MODEL", help="One or more models, functions or baselines, named as for `evaluate`."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder that gets a run folder for each cell.")],
    config: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="A configuration to score. Repeat it for several. MODEL=NAME gives one model its own, in place of "
            "the others. Default: the dataset's own, which is gutenberg for the benchmarks and summary for the sample.",
        ),
    ] = None,
    max_length: Annotated[
        list[str] | None,
        Option(
            metavar="N",
            help="The most tokens in one input. Repeat it for several lengths. MODEL=N gives one model its own, in "
            "place of the others.",
        ),
    ] = None,
    name: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="What tables and plots call the system. With several models, write MODEL=TEXT."),
    ] = None,
    repeats: Annotated[
        int,
        Option(
            metavar="N",
            help="Run each cell N times on the same questions, each with the next seed. Tables and plots pool them.",
        ),
    ] = 1,
    dry_run: Annotated[
        bool,
        Option("--dry-run", help="Score nothing. List the cells, and count the requests and tokens for an --endpoint."),
    ] = False,
    **others: Any,
) -> None:
    """Score several models on several configurations.

    Each combination of a model, a configuration and a length is a cell, with its own run folder. If you repeat the
    command, it skips the finished cells. For a server or your own code, add --resume.
    """
    from harness.evaluation.sweep import cell_name, run_sweep

    shared = keywords(context, without={"models", "config", "max_length", "name", "out"})
    shared |= {"configs": config or (), "max_lengths": max_length or (), "names": name or ()}
    with redirect_stdout(sys.stderr):  # What a user's function prints is no part of the results.
        data = others["data"] or default_data()
        found = run_sweep(models, data=data, out=out, **shared)
    if is_first_process():
        print(json.dumps(found, indent=2) if others["as_json"] else _describe(found, out))
    if failed := [cell for cell in found["cells"] if cell["status"] == "failed"]:
        by_cause: dict[str, str] = defaultdict(str)
        for cell in failed:
            by_cause[cell["error"].splitlines()[0]] += f"\n  {cell_name(cell)}"
        causes = "".join(f"{names}\n    {cause}" for cause, names in by_cause.items())
        outcome = "would fail." if dry_run else "failed. Repeat the command with --resume to try them again."
        raise InputError(printable(f"{len(failed)} of {counted(len(found['cells']), 'cell')} {outcome}{causes}"))


def _describe(found: dict[str, Any], out: Path) -> str:
    from harness.evaluation.sweep import cell_name

    cells = found["cells"]
    rows = list(map(_row, cells))
    columns = [name for name in rows[0] if any(row[name] for row in rows)]
    lines = [aligned([columns, *([row[name] for name in columns] for row in rows)])]
    noted: dict[str, list[str]] = defaultdict(list)
    for cell in cells:
        for note in cell.get("notes", ()):
            noted[note].append(cell_name(cell))
    for note, names in noted.items():
        lines.append(f"Note, on {'every cell' if len(names) == len(cells) > 1 else '; '.join(names)}: {note}")
    if not found.get("dry_run"):
        if found["failed"] < len(cells):
            lines.append(f"For a table of these runs: sparknotes-qa table {out} (--cost adds their tokens)")
    elif found["requests"]:
        cost = f", which cost about {format_price(found['price'])} without a cache" if found.get("price") else ""
        total = f"{counted(found['requests'], 'request')}, with about {found['prompt_tokens']:,} prompt tokens{cost}."
        lines.append(f"Dry run: nothing was sent. {total}")
    else:
        lines.append("Dry run: nothing was scored or written.")
    return printable("\n".join(lines))


def _row(cell: dict[str, Any]) -> dict[str, str]:
    def number(name: str) -> str:
        return "" if cell.get(name) is None else f"{cell[name]:,}"

    score = "" if cell.get("score") is None else f"{cell['metric']} {with_interval(cell['score'], cell['interval'])}"
    return {
        "model": cell["model"],
        "configuration": cell["config"] or "",
        "length": number("max_length"),
        "repeat": number("repeat"),
        "status": cell["status"],
        "questions": number("n"),
        "score": score,
        "requests": number("requests"),
        "prompt tokens": number("prompt_tokens"),
        "folder": Path(cell.get("run_folder", "")).name,
    }
