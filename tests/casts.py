"""An invented novel with a cast, and "Who" questions on it in LiteraryQA's layout."""

import json

from tests.support import write

DEEDS = {
    "Who buried the brass key?": ("Then Mara Vale buried the brass key, and Mara laughed.", "Mara"),
    "Who rowed the ferry?": ("At dusk Mr. Thorne rowed the ferry, and Thorne said nothing.", "Mr. Thorne."),
    "Who painted the tower?": ("In spring Osric painted the tower, and Osric smiled.", "A boy named Osrick"),
    "Who sold the goats to Corwin?": ("At last Isolde sold the goats to Corwin, and Isolde sighed.", "isolde"),
}
UNUSABLE = {
    "Who wrote the letter?": "Benedict Harrow",
    "Who sailed away?": "Mara and Osric",
    "Who kept the inn?": "Mara's aunt",
    "Where was the key?": "Under a stair",
}
_CROWD = ["Corwin"] * 4 + ["Agnes", "Edwin", "Hilda", "Jasper", "Lionel", "Maud"]


def _filler(start):
    return " ".join(f"On day {day} old {_CROWD[day % 10]} said that it would rain." for day in range(start, start + 38))


TEXT = "\n\n".join(f"{_filler(38 * at)}\n\n{deed}" for at, (deed, _) in enumerate(DEEDS.values()))


def write_novel(number, text=TEXT):
    marker = "*** {} OF THE PROJECT GUTENBERG EBOOK THE LAMP ***"
    return write(f"books/{number}.txt", f"{marker.format('START')}\n\n{text}\n\n{marker.format('END')}\n")


def write_questions(splits=("test",)):
    asked = {question: answer for question, (_, answer) in DEEDS.items()} | UNUSABLE
    lines = []
    for number, split in enumerate(splits, start=1):
        write_novel(number)
        # A build drops a question that a later split repeats.
        ending = {"train": " then?", "validation": " there?"}.get(split, "?")
        qas = [{"question": question.replace("?", ending), "answers": [answer]} for question, answer in asked.items()]
        lines.append(json.dumps({"title": f"The Lamp {number}", "gutenberg_id": number, "split": split, "qas": qas}))
    return write("who.jsonl", "\n".join(lines))
