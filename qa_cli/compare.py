"""`sparknotes-qa compare` and `sparknotes-qa compare-forms`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from qa_cli import flags
from qa_cli.evaluate import default_data
from qa_cli.printing import aligned, printable, with_difference
from qa_corpus.support.formatting import counted


def compare(
    first: Annotated[
        Path,
        Argument(
            metavar="FIRST_RUN",
            help="A run folder. To pool one system's repeats or editions, give a folder that holds them, or a quoted "
            "pattern such as 'runs/*/mine-*'.",
        ),
    ],
    second: Annotated[Path, Argument(metavar="SECOND_RUN", help="The run or runs to compare it with.")],
    intersection: Annotated[
        bool,
        Option("--intersection", help="If the runs have different questions, compare them on those that they share."),
    ] = False,
    as_json: flags.Json = False,
) -> None:
    """Test whether two runs differ.

    It pairs the runs question by question, and prints the first run's score less the second's, with a 95% interval and
    a p-value over works.
    """
    from harness.runs.comparison import compare_runs

    comparison = compare_runs(first, second, intersection=intersection)
    print(json.dumps(comparison, indent=2) if as_json else _describe(comparison, ["first", "second"]))


def compare_forms(
    model: Annotated[
        str, Argument(metavar="MODEL", help="A natural language inference (NLI) model: a hub id or a local folder.")
    ],
    data: flags.Data = None,
    config: flags.Config = None,
    split: flags.Split = "test",
    limit: flags.Limit = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="A folder for the two runs. Default: ./runs.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace different runs in --out.")] = False,
    revision: flags.Revision = None,
    device: flags.Device = "auto",
    dtype: flags.Dtype = "auto",
    max_length: flags.MaxLength = None,
    trust_remote_code: flags.RemoteCode = False,
    as_json: flags.Json = False,
) -> None:
    """Compare two ways to put a question to an NLI model.

    It scores the model twice: with each question and option rewritten as one statement, and with the two simply joined.
    Then it compares the runs.
    """
    from harness import run_evaluation
    from harness.runs.comparison import compare_runs

    forms = ["rewritten", "concatenated"]
    shared: dict[str, Any] = {"data": data or default_data(), "config": config, "split": split, "limit": limit}
    shared |= {"dtype": dtype, "overwrite": overwrite}
    shared |= {"revision": revision, "device": device, "max_length": max_length, "trust_remote_code": trust_remote_code}
    runs = [run_evaluation(model, form=form, out=out and out / form, **shared)["run_folder"] for form in forms]
    comparison = compare_runs(*runs)
    print(json.dumps(comparison, indent=2) if as_json else _describe(comparison, forms))


def _describe(comparison: dict[str, Any], names: list[str]) -> str:
    parts = {"all": comparison} | {name: part for by in comparison["breakdown"].values() for name, part in by.items()}
    if "evidence_recall" in comparison:
        parts["evidence recall"] = comparison["evidence_recall"]
    rows = [
        [name, f"{part['n']:,}", f"{part['first']:.3f}", f"{part['second']:.3f}", with_difference(part)]
        for name, part in parts.items()
    ]
    lines = [
        *(f"{name}: {_describe_system(run)}" for name, run in zip(names, comparison["runs"], strict=True)),
        f"{comparison['metric']} on {counted(comparison['n'], 'row')}, {counted(comparison['works'], 'work')}: "
        f"{names[0]} does better on {comparison['first_better']:,}, {names[1]} on {comparison['second_better']:,}",
        aligned([["", "n", *names, "difference [95% interval over works]"], *rows]),
        *(f"Note: {note}" for note in comparison["notes"]),
    ]
    return printable("\n".join(lines))


def _describe_system(run: dict[str, Any]) -> str:
    parts = [f"{run['name'] or run['model']} on {run['config']}, {run['split']} ({run['folder']})"]
    if run["repeats"] > 1:
        parts.append(f"{run['repeats']} runs pooled, SD {run['spread']:.3f}")
    if (tokens := run["usage"]["input_tokens"]) is not None:
        source = ", by its own report" if run["usage"]["self_reported"] else ""
        parts.append(f"{tokens:,.0f} input tokens a question{source}")
    return "; ".join(parts)
