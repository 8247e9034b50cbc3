"""Scores `coref`: likeness to the thesis's own options, and a sample of changed options to judge."""

import json
import random
import tempfile
from collections import Counter
from pathlib import Path

import typer

import sparknotes_qa
from qa_corpus.english.text import plain_words


def main(
    data: Path = typer.Argument(help="The folder that holds thesis/, more/ and sparknotes/."),  # noqa: B008
    draw: int = typer.Option(0, help="Print this many changed options of validation and test works, to be judged."),
    seed: int = 0,
) -> None:
    for folder in ["thesis", "more"]:
        print(f"{folder}/coref_pairs.jsonl")
        lines = (data / folder / "coref_pairs.jsonl").read_text(encoding="utf-8").splitlines()
        _print_likeness([json.loads(line) for line in lines])
    built = sparknotes_qa.load("coref", sources=[data / "sparknotes/sections.json", data / "more/sections.json"])
    rows = [*built["validation"], *built["test"]]
    print(f"{len(rows)} questions on {len({row['work_id'] for row in rows})} validation and test works")
    print("fell back:", dict(Counter(reason for row in rows for reason in row["fallbacks"] if reason)))
    _print_changes(rows, draw, random.Random(seed))


def _print_likeness(pairs: list[dict]) -> None:
    """Through a real build, in which each question's paragraph is all that is known of its work."""
    sections = [
        {
            "title": pair["id"],
            "summary": [pair["context"]],
            "qa_list": [{"question": pair["question"], "answers": pair["options"], "label": pair["label"]}],
        }
        for pair in pairs
    ]
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch) / "pairs.json"
        source.write_text(json.dumps({"data": sections}))
        built = {row["title"]: row["options"] for row in sparknotes_qa.load("coref", sources=source, split="all")}
    theirs = [option for pair in pairs for option in pair["resolved"]]
    for name, options in {
        "unchanged": [option for pair in pairs for option in pair["options"]],
        "resolved": [option for pair in pairs for option in built.get(pair["id"], pair["options"])],
    }.items():
        equal = sum(plain_words(one) == plain_words(other) for one, other in zip(options, theirs, strict=True))
        print(f"{name} options equal to the authors': {equal} of {len(theirs)}, {equal / len(theirs):.1%}")


def _print_changes(rows: list[dict], count: int, generator: random.Random) -> None:
    options = [
        (row["question"], *pair) for row in rows for pair in zip(row["original_options"], row["options"], strict=True)
    ]
    changed = [(question, before, after) for question, before, after in options if before != after]
    print(f"changed: {len(changed)} of {len(options)} options")
    for number, (question, before, after) in enumerate(generator.sample(changed, min(count, len(changed))), 1):
        print(f"{number}. {question} | {before} -> {after}")


if __name__ == "__main__":
    typer.run(main)
