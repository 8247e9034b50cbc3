"""How often a judge agrees with model-labelled verdicts on replies to questions of novels, asked without options.

In judged_replies.jsonl, `match` is the option that a reply means, or null. `by` is the model that gave the reply on
gutenberg_evidence, or "written" where the labelling model wrote it. Tune a judge on the train split only.
"""

import json
from argparse import ArgumentParser
from collections import defaultdict
from pathlib import Path

from datasets import load_dataset

from harness.evaluation.judge import Judge, judges_question
from harness.questions import Key, Question
from harness.settings import Settings

REPLIES = Path(__file__).with_name("judged_replies.jsonl")


def main(data: str, split: str, **flags: str | None) -> None:
    rows = {row["id"]: row for row in load_dataset(data, name="gutenberg_evidence", split=split)}
    replies = [each for each in map(json.loads, REPLIES.read_bytes().splitlines()) if each["split"] == split]
    asked = []
    for number, each in enumerate(replies):
        row = rows[each["id"]]
        asked.append(judges_question(Question(str(number), "", row["question"], tuple(row["options"])), each["reply"]))
    judge = Judge(Settings.from_flags(**flags))
    matches = {key: verdict["match"] for ready in judge.verdicts(asked) for key, verdict in ready.items()}
    counts: dict[str, list[bool]] = defaultdict(list)
    for number, each in enumerate(replies):
        match, label = matches[Key(str(number))], rows[each["id"]]["label"]
        kind = {label: "right", None: "a hedge" if each.get("hedge") else "no option"}.get(
            each["match"], "a wrong option"
        )
        for group in ["all", kind, "written" if each["by"] == "written" else "real"]:
            counts[f"the same verdict, {group}"].append(match == each["match"])
        counts["the same on whether it is right"].append((match == label) == (each["match"] == label))
    for name, agreed in sorted(counts.items()):
        print(f"{name}: {sum(agreed)} of {len(agreed)}")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a build of novels, in edition 0")
    parser.add_argument("judge")
    parser.add_argument("--split", default="validation", choices=["train", "validation"])
    parser.add_argument("--judge-endpoint")
    parser.add_argument("--judge-api-key-env")
    main(**vars(parser.parse_args()))
