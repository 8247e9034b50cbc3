import time
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_corpus.books.chapters import find_chapters
from qa_corpus.books.cleaning import clean_book
from qa_corpus.books.files import read_book_file
from qa_corpus.english.lexicon import value_of

PROSE = "The ferry left at dawn and nobody on the quay waved to it, for the rain\nhad not let up in a week.\n\n" * 30


def book(*headings, front="", body=PROSE):
    return front + "".join(f"\n\n\n{heading}\n\n{body}" for heading in headings)


def headings_of(text):
    return [chapter.heading for chapter in find_chapters(text)]


@pytest.mark.parametrize(
    ("numeral", "value"),
    [("XLIV", 44), ("iiii", 4), ("Twenty-Third", 23), ("forty one", 41), ("Quarta", 4), ("2nd", 2)],
)
def test_numerals(numeral, value):
    assert value_of(numeral) == value


@pytest.mark.parametrize(
    "headings",
    [
        ["CHAPTER I. The Quay", "CHAPTER II. What the ferryman saw", "CHAPTER III. Rain"],
        ["Chapter One", "Chapter Two", "CHAPTER THE LAST"],
        ["I", "II", "III"],
        ["1. THE QUAY", "2. THE FERRY", "3. RAIN"],
        ["Letter 1", "Letter 2", "Chapter 1", "Chapter 2"],
        ["PROLOGUE", "STAVE I", "STAVE II", "EPILOGUE"],
        ["CANTO I", "CANTO II", "CANTO III"],
        ["FIRST ACT", "SECOND ACT"],
        ["THE QUAY", "A WET WEEK", "THE FERRYMAN’S WIFE"],
        ["The Quay", "A Week of Rain", "Landfall"],
        ["ADVENTURE I. THE QUAY", "ADVENTURE II. RAIN", "III. THE FERRY"],
    ],
)
def test_kinds_of_heading(headings):
    text = book(*headings)
    chapters = find_chapters(text)
    assert [chapter.heading for chapter in chapters] == headings
    assert all(text.startswith(chapter.heading, chapter.start) for chapter in chapters)
    assert chapters[-1].end == len(text)


def test_parents_are_named_and_start_their_first_chapter():
    text = book("BOOK THE FIRST\n\nCHAPTER I\n\nTHE QUAY", "CHAPTER II", "BOOK THE SECOND\n\nCHAPTER I", "CHAPTER II")
    assert headings_of(text)[::2] == ["BOOK THE FIRST, CHAPTER I. THE QUAY", "BOOK THE SECOND, CHAPTER I"]
    assert find_chapters(text)[2].start == text.index("BOOK THE SECOND")


def test_an_epilogue_may_have_chapters_and_belongs_to_no_part():
    text = book("PART I\n\nCHAPTER I", "CHAPTER II", "PART II\n\nCHAPTER I", "CHAPTER II", "EPILOGUE\n\nI", "II")
    assert headings_of(text)[-3:] == ["PART II, CHAPTER II", "EPILOGUE, I", "EPILOGUE, II"]


def test_folio_scenes():
    text = book("Actus Primus. Scoena Prima.", "Scena Secunda.", "Actus Secundus.", "Scaena Secunda.")
    numbers = [[division.number for division in chapter.path] for chapter in find_chapters(text)]
    assert numbers == [[1, 1], [1, 2], [2], [2, 2]]


@pytest.mark.parametrize(
    "between", ["\n", "\n\n", "\n\nIn which it rains, and goes on raining, and the ferry waits.\n\n"]
)
@pytest.mark.parametrize("body", [PROSE, PROSE[:700]])
def test_a_contents_list_is_not_a_run_of_chapters(between, body):
    headings = ["CHAPTER I", "CHAPTER II", "CHAPTER III"]
    front = "CONTENTS\n\n" + between.join(headings)
    chapters = find_chapters(book(*headings, front=front, body=body * 2))
    assert [chapter.heading for chapter in chapters] == headings
    assert chapters[0].start > len(front)


def test_a_heading_next_to_numbered_footnotes_is_kept():
    text = book("CHAPTER I", "CHAPTER II") + "\n1. See Above.\n\n2. A Ferry.\n\n3. A Quay." + book("CHAPTER III")
    assert headings_of(text) == ["CHAPTER I", "CHAPTER II", "CHAPTER III"]


def test_a_list_of_parts_is_not_the_parent_of_the_first_chapter():
    text = book("CHAPTER I", "CHAPTER II", "CHAPTER III", front="PART 1\n\nThe quay\n\nPART 2\n\nThe ferry")
    assert headings_of(text)[0] == "CHAPTER I"


def test_chapters_of_one_sentence():
    text = book("CHAPTER I", "CHAPTER II", "CHAPTER III", body="The ferry left at dawn, and nobody waved.")
    assert len(find_chapters(text)) == 3


def test_a_file_without_blank_lines():
    paragraph = " ".join(PROSE.split())
    assert headings_of(f"Chapter 1\n{paragraph}\nChapter 2\n{paragraph}") == ["Chapter 1", "Chapter 2"]


def test_a_misprinted_number_is_mended():
    chapters = find_chapters(book("CHAPTER I", "CHAPTER II", "CHAPTER II", "CHAPTER IV"))
    assert [chapter.path[-1].number for chapter in chapters] == [1, 2, 3, 4]


def test_subsections_do_not_divide_their_chapter():
    assert headings_of(book("I. THE QUAY\n\n1. DAWN", "2. NOON", "II. RAIN\n\n1. DUSK", "2. NIGHT")) == [
        "I. THE QUAY",
        "II. RAIN",
    ]


def test_end_notes_are_left_out():
    text = book("CHAPTER I", "CHAPTER II", "CHAPTER III", "FOOTNOTES")
    assert find_chapters(text)[-1].end == text.index("FOOTNOTES")


@pytest.mark.parametrize(
    "text", ["", " \n", PROSE, book("CHAPTER I"), book(*["FERRYMAN.", "WIDOW."] * 5, "BOY.", "MAID.", "COOK.")]
)
def test_an_undivided_text_has_no_chapters(text):
    assert find_chapters(text) == []


PIECES = [
    "CHAPTER I",
    "Chapter 2",
    "BOOK II",
    "PART I",
    "ACT I. SCENE I.",
    "SCENE II",
    "I",
    "II.",
    "3 RAIN",
    "EPILOGUE",
]
PIECES += ["PREFACE", "NOTES", "THE QUAY", "RAIN", "\n", "\n\n", "\n\n\n\n", "\r\n", " ", PROSE]


@given(st.text() | st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=40).map("\n\n".join))
def test_chapters_are_ordered_and_inside_any_text(text):
    chapters = find_chapters(text)
    assert all(0 <= chapter.start < chapter.end <= len(text) and "\n" not in chapter.heading for chapter in chapters)
    assert all(before.end <= after.start for before, after in pairwise(chapters))


@pytest.mark.parametrize("piece", ["I\n\n", "CHAPTER I\n", "\n", " ", "A ", "NOTES\n\n", "ACT I "])
def test_repetitive_text_is_quick(piece):
    started = time.process_time()
    find_chapters(piece * 20_000)
    assert time.process_time() - started < 5


def paths_in(file):
    chapters = find_chapters(clean_book(read_book_file(file), file.name))
    return [[(division.kind, division.number) for division in chapter.path] for chapter in chapters]


@pytest.mark.parametrize(("variant", "count"), [("46", 5), ("46-8", 5), ("84", 28), ("219", 3), ("1524", 20)])
def test_releases_of_one_edition_have_the_same_chapters(real_data, variant, count):
    paths = paths_in(real_data / "gutenberg_variants" / f"{variant}.txt")
    assert len(paths) == count
    assert paths == paths_in(real_data / "gutenberg" / f"{variant.split('-')[0]}-0.txt")
