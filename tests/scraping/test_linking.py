import gzip
import hashlib
import json
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_corpus import InputError
from qa_corpus.books.files import MAX_BOOK_BYTES
from qa_corpus.records import Place
from qa_corpus.sources.pins import parse_pin
from scraping.gathering import gather_corpus
from scraping.library import BookSources
from tests.scraping.shelf import as_csv, gather, outcomes, pg_catalog, release, table
from tests.support import write

LAMP = ("The Lamp", "Ada Quill")


@pytest.mark.parametrize("pin", ["71", "71.0", ""])
@pytest.mark.parametrize("name", ["71.txt", "71-0.txt", "7/71/71-8.txt", "cache/epub/71/pg71.txt", "my copy.TXT"])
def test_a_book_is_found_under_any_name_cleaned_and_hashed(name, pin):
    path = write(f"books/{name}", release())
    corpus = gather((*LAMP, pin), books="books")
    book = corpus.works[0].book
    assert (book.gutenberg_ids, book.text.strip()) == ((71,), "Mara trims the lamp.")
    assert (book.sha256, book.linked_by) == (
        hashlib.sha256(path.read_bytes()).hexdigest(),
        "table" if pin else "header",
    )
    assert json.loads(json.dumps(asdict(corpus.links[0])))["files"] == [path.name]
    assert corpus.works[0].id == gather_corpus("quiz.csv").works[0].id


def test_a_file_name_identifies_a_text_unless_its_header_names_another_author():
    write("books/the_lamp.txt", "Mara trims the lamp.\n")
    write("books/1850.txt", "It was a cold year.\n")
    write("books/The Ferry.txt", release(9, "The Ferry", "Basil Thorne"))
    corpus = gather((*LAMP, ""), ("1850", "Ada Quill", ""), ("The Ferry", "Ada Quill", ""), books="books")
    assert outcomes(corpus) == {"The Lamp": ("linked", ()), "1850": ("linked", ()), "The Ferry": ("unsure", ())}
    [candidate] = next(link.candidates for link in corpus.links if link.status == "unsure")
    assert (candidate.gutenberg_id, candidate.author, candidate.doubt) == (9, "Basil Thorne", "another author")


def test_with_nothing_set_no_book_is_looked_for_or_missed(caplog):
    corpus = gather((*LAMP, "71"))
    assert (corpus.works[0].book, corpus.drops.items, caplog.text) == (None, [], "")
    assert gather_corpus("quiz.csv").links == []


def test_the_catalogue_prefers_english_text_and_then_what_the_folder_has():
    entries = [
        (5, "Sound", "The Lamp", "en", "Quill, Ada, 1801-1870"),
        (6, "Text", "The Lamp", "fr", "Quill, Ada, 1801-1870"),
        (7, "Text", "The Lamp", "en", "Thorne, Basil; Quill, Ada, 1801-1870 [Translator]"),
        (8, "Text", "The Lamp\nA Tale of the Sea", "en", "Quill, Ada, 1801-1870; Wick, Tom [Illustrator]"),
        (71, "Text", "The Lamp", "en", "Quill, Ada, 1801-1870"),
    ]
    write("pg_catalog.csv", pg_catalog(*entries))
    write("books/3.txt", release(3, "The Ferry"))
    assert outcomes(gather(books="books", catalog="pg_catalog.csv")) == {"The Lamp": ("missing", (8,))}
    write("books/71.txt", release())
    assert outcomes(gather(books="books", catalog="pg_catalog.csv")) == {"The Lamp": ("linked", (71,))}


def test_gutenbergr_metadata_gives_coauthors_pen_names_and_hints_of_recordings():
    rows = [
        ["gutenberg_id", "title", "author", "alias", "language", "gutenberg_bookshelf", "has_text"],
        [4, "The Lamp", "Wick, Tom", "Quill, Ada", "en", "Category: Novels", "False"],
        [5, "The Lamp", "Wick, Tom", "Quill, Ada", "en", "", "True"],
        [71, "The Lamp", "Thorne, Basil", "", "en", "Category: Novels", "True"],
        [71, "The Lamp", "Wick, Tom", "Quill, Ada/Gull, A.", "en", "Category: Novels", "True"],
    ]
    write("metadata.csv.gz", gzip.compress(as_csv(rows).encode()))
    assert gather(catalog="metadata.csv.gz").links[0].gutenberg_ids == (71,)


def test_volumes_are_joined_in_order_and_one_missing_leaves_no_book():
    write(
        "pg_catalog.csv", pg_catalog(*((9 - n, "Text", f"The Lamp — Volume {n}", "en", "Quill, Ada") for n in (1, 2)))
    )
    write("books/8.txt", release(8, body="It is lit."))
    assert gather(books="books", catalog="pg_catalog.csv").works[0].book is None
    write("books/7.txt", release(7, body="It goes out."))
    book = gather(books="books", catalog="pg_catalog.csv").works[0].book
    assert (book.gutenberg_ids, " ".join(book.text.split())) == ((8, 7), "It is lit. It goes out.")


@pytest.mark.parametrize("pin", ["72", ""])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (bytes(range(256)), "not text"),
        (b"<!DOCTYPE html><html>Not found</html>", "web page"),
        (release(72, "The Ferry").partition("*** END")[0], "cut short"),
    ],
)
def test_a_bad_book_is_named_and_counted_once_and_the_rest_build(caplog, content, cause, pin):
    write("books/71.txt", release())
    write("books/72.txt", content)
    corpus = gather((*LAMP, ""), ("The Ferry", "Ada Quill", pin), books="books")
    assert [work.title for work in corpus.works if work.book] == ["The Lamp"]
    assert corpus.drops.counts()["book"]["unusable"] == 1
    assert any("72.txt" in message and cause in message for message in caplog.messages)


def test_missing_and_oversized_books_are_named_and_counted(caplog):
    with write("books/71.txt", release()).open("ab") as file:
        file.truncate(MAX_BOOK_BYTES + 1)
    corpus = gather((*LAMP, "71"), ("The Ferry", "Ada Quill", "72"), books="books")
    assert corpus.drops.counts() == {"book": {"missing": 1, "unusable": 1}}
    assert "71.txt is past the size limit" in caplog.text
    assert "72.txt is missing" in caplog.text


def test_many_missing_books_do_not_bury_a_damaged_one(caplog):
    write("books/99.txt", b"")
    corpus = gather(*((f"Tale {number}", "Ada Quill", str(number)) for number in [*range(70, 90), 99]), books="books")
    assert corpus.drops.counts() == {"book": {"missing": 20, "unusable": 1}}
    assert caplog.text.count(".txt is missing") == 5
    assert "20 books are missing" in caplog.text and "99.txt" in caplog.text


def test_a_damaged_copy_gives_way_to_another():
    write("books/71-0.txt", b"")
    write("books/71.txt", release())
    assert gather((*LAMP, "71"), books="books").links[0].files == ("71.txt",)


def test_overrides_win_and_may_say_no_book(caplog):
    for number in (71, 72, 73):
        write(f"books/{number}.txt", release(number))
    write("books/9.txt", release(9, "The Ferry"))
    write("links.csv", 'Title;Author;Gutenberg ID\nlamp;"Quill, A.";73 72\nThe Ferry;;none\nThe Moth;;5\n')
    corpus = gather((*LAMP, "71"), ("The Ferry", "Ada Quill", ""), books="books", links="links.csv")
    assert outcomes(corpus) == {"The Lamp": ("linked", (73, 72)), "The Ferry": ("no book", ())}
    assert caplog.messages == [
        "links.csv, line 4: no source has the work 'The Moth' by that author. Check the spelling."
    ]
    assert not corpus.drops.items


def test_a_pin_to_another_work_is_obeyed_with_a_warning(caplog):
    write("books/9.txt", release(9, "The Ferry", "Basil Thorne"))
    assert gather((*LAMP, "9"), books="books").works[0].book.gutenberg_ids == (9,)
    assert "quiz.csv, line 2 pins 'The Lamp' to 9.txt, whose header names 'The Ferry'" in caplog.text


@pytest.mark.parametrize(
    ("sources", "content", "message"),
    [
        ({"books": "nowhere"}, "", "nowhere is not a folder"),
        ({"catalog": "given.csv"}, "title,colour\nThe Lamp,red\n", "given.csv is not a catalogue"),
        ({"catalog": "given.csv"}, "id,title,author\nx,The Lamp,Ada\n", "given.csv, line 2: cannot read"),
        ({"catalog": "given.csv"}, "id,title,author\n1,,Ada\n", "lists no text with a title"),
        ({"links": "given.csv"}, "title,number\nThe Lamp,1\n", "no header with a 'gutenberg_id' column"),
        ({"links": "given.csv"}, "title,gutenberg_id\nThe Lamp,\n", "line 2: the gutenberg_id is empty"),
        ({"links": "given.csv"}, 'title,gutenberg_id\nThe Lamp,"1,342"\n', "line 2: cannot read the gutenberg_id"),
        ({"links": "given.csv"}, "title,gutenberg_id\nThe Lamp,1\nThe Lamp,2\n", "line 2 and given.csv, line 3"),
    ],
)
def test_bad_input_is_named(sources, content, message):
    write("given.csv", content)
    with pytest.raises(InputError, match=message):
        gather(**sources)


def test_rows_that_disagree_on_a_pin_matter_only_when_books_are_wanted():
    write("books/71.txt", release())
    assert len(gather_corpus(table((*LAMP, "71"), (*LAMP, "72"))).works) == 1
    with pytest.raises(InputError, match="different gutenberg_ids"):
        gather_corpus("quiz.csv", BookSources(books="books"))


@given(st.lists(st.integers(1, 99_999), min_size=1, unique=True), st.sampled_from(["{}", "{}.0", "#{}", "pg{}"]))
def test_pins_are_read_as_written(numbers, form):
    assert parse_pin("; ".join(map(form.format, numbers)), Place("", "")).gutenberg_ids == tuple(numbers)


def test_real_works_link_by_header_alone(real_data):
    works = [
        ("The Idiot", "Fyodor Dostoevsky", ""),
        ("Othello", "William Shakespeare", ""),
        ("The Gambler", "Ada Quill", ""),
    ]
    corpus = gather(*works, books=real_data / "gutenberg")
    assert outcomes(corpus) == {
        "The Idiot": ("linked", (2638,)),
        "Othello": ("linked", (2267,)),
        "The Gambler": ("unsure", ()),
    }
