"""Gives lm-evaluation-harness the rows of the dataset that holds this file, wherever that has been moved."""

from pathlib import Path

import datasets

FOLDER = Path(__file__).absolute().parents[1]


def load(configuration: str, split: str, **other_metadata: object) -> dict[str, datasets.Dataset]:
    """`--metadata '{"split": "validation"}'` scores another split."""
    splits = datasets.load_dataset(str(FOLDER), name=configuration)
    if split not in splits:
        raise ValueError(f"Unknown split {split!r}. Choose from: {', '.join(splits)}.")
    if "questions" not in (rows := splits[split]).column_names:
        return {name: each.filter(_is_sound) for name, each in {**splits, "scored": rows}.items()}
    return {"scored": rows.map(_row_for_each_question, batched=True, batch_size=1, remove_columns=rows.column_names)}


def _is_sound(question: dict) -> bool:
    """As in `sparknotes-qa evaluate`, a question that the errata flag as faulty is left out."""
    return not (question.get("flag") and question.get("erratum"))


def _row_for_each_question(books: dict[str, list]) -> dict[str, list]:
    [text], [every] = books["text"], books["questions"]
    questions = list(filter(_is_sound, every))
    asked = {name: [each[name] for each in questions] for name in ["id", "question", "options", "label"]}
    return asked | {"context": [text] * len(questions)}
