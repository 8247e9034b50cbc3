"""An inspect_ai task on the dataset that holds this file.

inspect eval sparknotes_qa/tasks/inspect_task.py --model MODEL -T config=chunked -T split=test
"""

from collections.abc import Iterator
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import datasets
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import accuracy, choice, stderr
from inspect_ai.solver import multiple_choice, prompt_template

FOLDER = Path(__file__).absolute().parents[1]


@task
def sparknotes_qa(config: str | None = None, split: str = "test") -> Task:
    rows = datasets.load_dataset(str(FOLDER), name=config, split=split)
    questions = (question for row in rows for question in _questions(row))
    return Task(
        # As in `sparknotes-qa evaluate`, a question that the errata flag as faulty is left out.
        dataset=[_sample(each) for each in questions if not (each.get("flag") and each.get("erratum"))],
        solver=[prompt_template("{context}\n\nQuestion: {prompt}"), multiple_choice()],
        scorer=choice(),
        # Questions on one work are not independent.
        metrics=[accuracy(), stderr(cluster="work_id")],
        version=2,
    )


def _questions(row: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if "hypothesis" in row:
        asked = f'Is this true, going by the text? "{row["hypothesis"]}"'
        yield row | {"context": row["premise"], "question": asked, "options": ["Yes", "No"]}
    elif "questions" in row and "options" in row["questions"][0]:
        yield from (each | {"context": row["text"], "work_id": row["work_id"]} for each in row["questions"])
    elif "options" in row:
        yield row
    else:
        raise ValueError("This configuration has no options to choose from. Give -T config another.")


def _sample(question: dict[str, Any]) -> Sample:
    if (label := question["label"]) < 0:
        raise ValueError("These questions' answer keys are withheld. `sparknotes-qa evaluate` writes predictions.")
    return Sample(
        id=question["id"],
        input=question["question"],
        choices=question["options"],
        # After Z, inspect_ai counts options from 1.
        target=ascii_uppercase[label] if label < 26 else str(label - 25),
        metadata={"context": question["context"], "work_id": question["work_id"]},
    )
