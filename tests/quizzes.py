"""A small invented book, and a quiz file on it."""

import json
import textwrap

from tests.support import write

PEOPLE = ["Mara", "Odo", "Tobias", "Wren"]
VALUES = ["a herring", "a turnip", "a plum", "a bun"]
OPTIONS = ["A fish", "A root", "A fruit", "A cake"]
FILLER = "The tide came in over the flats, and the tide went out again, as it had always done in that place."


def chapter(number):
    scenes = [f"On day {number} {name} walked down to the harbour and waited there for the boat." for name in PEOPLE]
    paragraphs = [textwrap.fill(f"{FILLER} {scene} {FILLER}", 60) for scene in scenes]
    return "\n\n".join([f"CHAPTER {number}", *paragraphs, f"It was {PEOPLE[number % 4]} who rang bell {number}."])


BOOK = "\n\n\n".join(map(chapter, range(1, 10))) + "\n"


def edit(day, name, turn=0):
    find = f"On day {day} {name} walked down"
    versions = [f"On day {day} {name}, eating {value}, walked down" for value in VALUES[turn:] + VALUES[:turn]]
    return {"find": find, "versions": versions} | ({"decoy": True} if turn else {})


def question(day):
    """The one who is meant rings a bell in the next chapter."""
    edits = [edit(day, PEOPLE[(day + 1 + turn) % 4], turn) for turn in range(4)]
    text = f"What does the ringer of bell {day + 1} eat on day {day}?"
    return {"kind": "plot", "question": text, "options": OPTIONS, "edits": edits, "quotes": [f"rang bell {day + 1}."]}


def quiz(**changes):
    about = {"format_version": 1, "title": "The Bell", "author": "Ada Quill", "split": "test"}
    return about | {"questions": [question(day) for day in range(1, 9)]} | changes


def write_quiz(document=None):
    """The arguments of `build` for it."""
    write("books/The Bell.txt", BOOK)
    return write("bell.json", json.dumps(document or quiz())), "--books", "books"
