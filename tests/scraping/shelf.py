"""Invented books, tables and catalogues for the tests of linking."""

import csv
import io

from scraping.gathering import gather_corpus
from scraping.library import BookSources
from tests.support import write

PG_HEADER = ["Text#", "Type", "Issued", "Title", "Language", "Authors", "Subjects", "LoCC", "Bookshelves"]


def release(number=71, title="The Lamp", author="Ada Quill", body="Mara trims the lamp."):
    return (
        f"The Project Gutenberg eBook of {title}\n\nTitle: {title}\n\nAuthor: {author}\n\n"
        f"Release Date: May 1, 2001 [EBook #{number}]\n\nLanguage: English\n\n"
        f"*** START OF THIS PROJECT GUTENBERG EBOOK {title.upper()} ***\n\n{body}\n\n"
        f"*** END OF THIS PROJECT GUTENBERG EBOOK {title.upper()} ***\n"
    )


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def table(*works):
    """A question for each (title, author, gutenberg_id)."""
    rows = [[*work, f"Who is in {index}?", "Mara", "Tobias", "a"] for index, work in enumerate(works)]
    return write("quiz.csv", as_csv([["title", "author", "gutenberg_id", "question", "a", "b", "answer"], *rows]))


def pg_catalog(*entries):
    """A row for each (number, type, title, language, authors)."""
    return as_csv([PG_HEADER, *([number, kind, "2001-05-01", *rest, "", "", ""] for number, kind, *rest in entries)])


def gather(*works, **sources):
    return gather_corpus(table(*(works or [("The Lamp", "Ada Quill", "")])), BookSources(**sources))


def outcomes(corpus):
    return {link.title: (link.status, link.gutenberg_ids) for link in corpus.links}
