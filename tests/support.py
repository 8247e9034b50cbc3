"""Small invented sources, and ways to look at what was written."""

import json
from pathlib import Path

SUMMARY = [
    "Mara keeps the lighthouse on Gull Rock. She trims the lamp every night.",
    "A storm wrecks the ferry. Tobias swims ashore with a tin of letters.",
    "In spring the inspector arrives. He orders the tower painted green.",
]
QUESTIONS = [
    {"question": "What does Tobias carry ashore?", "answers": ["A cat", "Letters", "Gold", "An oar"], "label": 1},
    {"question": "What colour is ordered?", "answers": ["Red", "White", "Black", "Green"], "label": 3},
]


def section(**changes):
    whole = {"title": "The Lamp", "author": "Ada Quill", "chapters_covered": "Chapter 1", "split": "test"}
    return whole | {"summary": SUMMARY, "qa_list": QUESTIONS} | changes


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(name)


def write_sections(*sections, name="quiz.json"):
    return write(name, json.dumps({"data": list(sections or [section()])}))


def snapshot(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def read_json(path):
    return json.loads(Path(path).read_bytes())


def predictions(results):
    return [json.loads(line) for line in (Path(results["run_folder"]) / "predictions.jsonl").read_text().splitlines()]


def relabel(results, **fields):
    """Changes fields of a stored run's results."""
    path = Path(results["run_folder"], "results.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))
