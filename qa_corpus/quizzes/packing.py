"""The form in which the quizzes of `novels` ship: offsets into the pinned book stand for all of the author's words.

An offset counts the characters of the decoded file, with each line ending as one. In a packed quiz:

- `story` lists the stretches of the file that make the book. They are pinned, so that no later change to the rules of
  cleaning changes the benchmark.
- A `find` and a quote are each a `[start, end]`.
- An edit's `change` is the part of its `find` that is replaced, and its `versions` are the words that replace it.
"""

import json
from collections.abc import Sequence
from os.path import commonprefix
from pathlib import Path
from typing import Any

from qa_corpus.english.text import Span, texts_of, word_spans
from qa_corpus.quizzes.editions import find_once

NOVELS = Path(__file__).parents[1] / "novels"


def shipped_quizzes() -> list[dict[str, Any]]:
    """In their packed form. Each also names its book's `file` and its `split`."""
    return [json.loads(path.read_bytes()) for path in sorted(NOVELS.glob("quizzes/*.json"))]


def release() -> dict[str, str]:
    """The benchmark's `version`, and its `canary`: a string by which a training corpus can be rid of it."""
    about = json.loads((NOVELS / "release.json").read_bytes())
    return {name: about[name] for name in ["version", "canary"]}


def story_of(spans: Sequence[Span], file_text: str) -> str:
    return "".join(texts_of(file_text, spans)).rstrip() + "\n"


def unpacked(packed: dict[str, Any], file_text: str) -> dict[str, Any]:
    """As a quiz file."""

    def edit_of(edit: dict[str, Any]) -> dict[str, Any]:
        (start, end), (first, last) = edit["find"], edit["change"]
        versions = [file_text[start:first] + words + file_text[last:end] for words in edit["versions"]]
        words = {"find": _flat(file_text[start:end]), "versions": list(map(_flat, versions))}
        return words | ({"decoy": True} if edit.get("decoy") else {})

    questions = [
        question
        | {
            "edits": list(map(edit_of, question["edits"])),
            "quotes": list(map(_flat, texts_of(file_text, question["quotes"]))),
        }
        for question in packed["questions"]
    ]
    return packed | {"questions": questions}


def packed(quiz: dict[str, Any], file_text: str) -> dict[str, Any]:
    """`quiz` is a quiz file that has the `story` too."""
    # Blanked, so that the words of a caption or a contents list are not found, and every offset stays.
    story = ""
    for start, end in quiz["story"]:
        story = story.ljust(start, "\0") + file_text[start:end]
    questions = [
        question
        | {
            "edits": [_packed_edit(edit, story) for edit in question["edits"]],
            "quotes": [list(find_once(quote, story)) for quote in question["quotes"]],
        }
        for question in quiz["questions"]
    ]
    return quiz | {"questions": questions}


def _packed_edit(edit: dict[str, Any], story: str) -> dict[str, Any]:
    start, end = find_once(edit["find"], story)
    texts = [edit["find"], *edit["versions"]]
    before = len(commonprefix(texts))  # noqa: RUF071
    after = len(commonprefix([text[before:][::-1] for text in texts]))  # noqa: RUF071
    # Whole words, so that a version can be read in the file.
    while (
        before
        and all(text[before - 1].isalnum() for text in texts)
        and any(text[before:][:1].isalnum() for text in texts)
    ):
        before -= 1
    while after and texts[0][-after].isalnum() and any(text[:-after][-1:].isalnum() for text in texts):
        after -= 1
    # Where each character of the find lies in the file, in which a space may be a line break and an indent.
    offsets = [at for first, last in word_spans(story, (start, end)) for at in range(first, last + 1)]
    change = [offsets[before], offsets[len(edit["find"]) - after]]
    versions = [version[before : len(version) - after] for version in edit["versions"]]
    return {"find": [start, end], "change": change, "versions": versions} | (
        {"decoy": True} if edit.get("decoy") else {}
    )


def _flat(text: str) -> str:
    return " ".join(text.split())
