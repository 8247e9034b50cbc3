"""Writes the table of sections that ships with `classics`, and checks its spans against those that summaries give.

No summary can ship, so a build places each section by its name alone. Where the guide's name leads elsewhere than its
summary does, `IN_THIS_EDITION` has another name, or None to leave the section out. No answer is looked at.
"""

import json
from pathlib import Path

import typer

from qa_corpus.books.alignment import headings_over, layout_of
from qa_corpus.merging import merge
from qa_corpus.records import Work
from qa_corpus.sources import read_source
from qa_corpus.sources.classics import TABLES
from scraping.named_sources import read_classics

IN_THIS_EDITION: dict[str, dict[str, str | None]] = {
    # Numbers start again in each of its three books, so chapters are named by their titles.
    "A Tale of Two Cities": {
        "Book the Second The Golden Thread Chapters 1–4": "Five Years Later–Congratulatory",
        "Book the Second The Golden Thread Chapters 5–6": "The Jackal–Hundreds of People",
        "Book the Second The Golden Thread Chapters 7–9": "Monseigneur in Town–The Gorgon's Head",
        "Book the Second The Golden Thread Chapters 10–13": "Two Promises–The Fellow of No Delicacy",
        "Book the Second The Golden Thread Chapters 14–17": "The Honest Tradesman–One Night",
        "Book the Second The Golden Thread Chapters 22–24": "The Sea Still Rises–Drawn to the Loadstone Rock",
        "Book the Third The Track of a Storm Chapters 1–5": "In Secret–The Wood-Sawyer",
        "Book the Third The Track of a Storm Chapters 6–10": "Triumph–The Substance of the Shadow",
        "Book the Third The Track of a Storm Chapters 11–15": "Dusk–The Footsteps Die Out For Ever",
    },
    # With every scene of the act named but its last, the aligner would doubt them all.
    "Hamlet": {"Act I, scenes iii–iv": None},
    "Julius Caesar": {"Act IV, scenes i–ii": "Act IV, scenes i–iii"},
    "Macbeth": {"Act 2, scenes 1–2": "Act 2, scene 1", "Act 2, scenes 3–4": "Act 2, scenes 1–2"},
    "Pygmalion": {"Analysis": None},
    "Richard III": {"Act V, scenes iii–vi": "Act V, scene iii", "Act V, scenes vii–viii": "Act V, scenes iv–v"},
    "Romeo and Juliet": {
        "Act 2, prologue–scene 1": "Act 2, scenes 1–2",
        "Act 2, scenes 2–3": "Act 2, scenes 3–4",
        "Act 2, scenes 4–5": "Act 2, scenes 5–6",
    },
    "The Taming of the Shrew": {
        "Act III, scenes ii–iii": "Act III, scene ii",
        "Act IV, scene vi–Act V, scene i": "Act IV, scene v–Act V, scene i",
    },
    # The guide counts from 1 again after chapter 37.
    "The Three Musketeers": {"Chapters 14-20": "Chapters 51-57", "Chapters 27-Epilogue": "Chapters 64-Epilogue"},
}


def main(folders: list[Path]) -> None:
    """Each of FOLDERS has questions.csv, with a `section` column, and sections.json, with the summaries."""
    joined = merge([read_source(folder / name) for folder in folders for name in ["sections.json", "questions.csv"]])
    _write_table(joined.works)
    shipped = {work.id: work for work in merge(read_classics(with_books=True)).works}
    counts = [_compare(work, shipped[work.id]) for work in joined.works if any(each.name for each in work.sections)]
    placed, checked, same = map(sum, zip(*counts, strict=True))
    print(f"{placed} questions are placed by name. A summary places {checked} of them, {same} on the same span.")


def _write_table(works: list[Work]) -> None:
    table: dict[str, dict[str, list[str]]] = {}
    for work in sorted(works, key=lambda work: work.title):
        for section in work.sections:
            if section.questions and (name := IN_THIS_EDITION.get(work.title, {}).get(section.name, section.name)):
                table.setdefault(work.title, {}).setdefault(name, []).extend(map(work.id_of, section.questions))
    document = {"format": "sparknotes-qa classics sections", "format_version": 1, "works": table}
    (TABLES / "sections.json").write_text(json.dumps(document, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def _compare(summarised: Work, shipped: Work) -> tuple[int, int, int]:
    """Prints each section on which the two disagree."""
    summarised.book = shipped.book
    by_summary, by_name = layout_of(summarised), layout_of(shipped)
    section_of = {shipped.id_of(question): each for each in shipped.sections for question in each.questions}
    placed = checked = same = 0
    for section in (each for each in summarised.sections if each.name and each.questions):
        named = by_name.alignment_of(section_of[summarised.id_of(section.questions[0])])
        found = by_summary.alignment_of(section)
        found = found if found and "summary" in found.method else None
        spans = [[(each.start, each.end)] if each else [] for each in (named, found)]
        placed += len(section.questions) * bool(named)
        checked += len(section.questions) * bool(named and found)
        same += len(section.questions) * bool(named and spans[0] == spans[1])
        if not named or spans[0] != spans[1]:
            print(f"{shipped.title}, {section.name}")
            for method, span in zip(["name", "summary"], spans, strict=True):
                headings = headings_over(by_name.chapters, span)
                print(f"    by {method}: {span} {headings[:1] + headings[1:][-1:]}")
    return placed, checked, same


if __name__ == "__main__":
    typer.run(main)
