"""Links real guide titles against the real catalogue, and checks the links without the linker's own rules."""

import csv
import json
import time
from collections import Counter
from pathlib import Path

import typer

from qa_corpus.english.text import plain_words
from qa_corpus.linking.catalog import Catalog, Choice
from qa_corpus.linking.editions import Edition
from scraping.gutenberg import read_catalog

# The guides that Mann (2020) paired with another work. Main Street has a right book as well.
MISPAIRED = {
    "The Pearl": "John Steinbeck",
    "The Plague": "Albert Camus",
    "The Trial": "Franz Kafka",
    "Our Town": "Thornton Wilder",
    "Homecoming": "Cynthia Voigt",
    "Main Street": "Sinclair Lewis",
    "The Alchemist": "Paulo Coelho",
    "The Stranger": "Albert Camus",
    "Regeneration": "Pat Barker",
    "The Power and the Glory": "Graham Greene",
}


def main(data: Path, show_links: bool = False) -> None:
    started = time.perf_counter()
    editions = read_catalog(data / "catalog/gutenberg_metadata.csv.gz")
    catalog = Catalog(editions)
    loaded = time.perf_counter()
    guides = json.loads((data / "catalog/sparknotes_titles.json").read_bytes())
    choices = [catalog.find(guide["title"], guide["author"]) for guide in guides]
    print(f"{len(editions):,} editions loaded in {loaded - started:.1f} s")
    print(f"{len(guides)} guides in {time.perf_counter() - loaded:.1f} s: {dict(Counter(map(_status, choices)))}")
    for guide, choice in zip(guides, choices, strict=True) if show_links else []:
        if choice != Choice():
            print(f"  {guide['title']} ({guide['author']}): {_described(choice)}")
    _print_mispaired(catalog)
    _print_bookworm(catalog, {edition.gutenberg_id: edition for edition in editions}, data)


def _print_mispaired(catalog: Catalog) -> None:
    linked = {title: choice for title, author in MISPAIRED.items() if (choice := catalog.find(title, author)).editions}
    wrong = [title for title, choice in linked.items() if MISPAIRED[title].split()[-1] not in choice.editions[0].author]
    print(f"The thesis's {len(MISPAIRED)} wrong pairs: {len(wrong)} linked to another author's book")
    for title, choice in linked.items():
        print(f"  {title}: {_described(choice)}")


def _print_bookworm(catalog: Catalog, by_id: dict[int | None, Edition], data: Path) -> None:
    with (data / "catalog/bookworm_links.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    choices = [catalog.find(row["Title"], row["Author"]) for row in rows]
    verdicts = [_verdict(choice, by_id[int(row["BookId"])]) for row, choice in zip(rows, choices, strict=True)]
    right = sum(verdict.startswith("same") for verdict in verdicts)
    print(f"BookWorm: {right} of {len(rows)} ({right / len(rows):.1%}) link to that work: {dict(Counter(verdicts))}")
    for row, choice, verdict in zip(rows, choices, verdicts, strict=True):
        if not verdict.startswith("same"):
            print(f"  {row['Title']}, there {row['BookId']} {by_id[int(row['BookId'])].title!r}: {_described(choice)}")


def _verdict(choice: Choice, theirs: Edition) -> str:
    """Another edition counts only if the catalogue gives it the very same author and main title."""
    if not choice.editions:
        return "not linked"
    if theirs in choice.editions:
        return "same id"
    ours = choice.editions[0]
    return "same title and author" if (_main(ours), ours.author) == (_main(theirs), theirs.author) else "to be read"


def _main(edition: Edition) -> list[str]:
    return plain_words(edition.title.replace("\n", ":").replace(";", ":").partition(":")[0])


def _status(choice: Choice) -> str:
    return "linked" if choice.editions else "unsure" if choice.candidates else "not found"


def _described(choice: Choice) -> str:
    if choice.editions:
        first = choice.editions[0]
        return f"{[edition.gutenberg_id for edition in choice.editions]} {first.title[:70]!r} by {first.author}"
    doubts = (f"{each.gutenberg_id} {each.title[:50]!r} ({each.doubt})" for each in choice.candidates[:2])
    return f"{_status(choice)}: {', '.join(doubts)}"


if __name__ == "__main__":
    typer.run(main)
