"""Small model-written books whose chapters have no numbers, or whose notes repeat them."""

import time
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_corpus.books.alignment import align_sections
from qa_corpus.books.chapters import chapters_of, find_chapters
from qa_corpus.books.files import MarkedText

PARAGRAPH = "The ferry left at dawn and nobody on the quay waved to it, for the rain\nhad not let up in a week."
PROSE = "\n\n".join([PARAGRAPH] * 30)
SONG = "\n".join(["    Row, for the tide is turning,", "    Row, for the light is low;"] * 4)


def book(*headings, gap=4, front=""):
    """A heading is followed by prose, unless it is a pair with a body of its own."""
    pairs = [heading if isinstance(heading, tuple) else (heading, PROSE) for heading in headings]
    return front + "".join("\n" * (gap + 1) + f"{heading}\n\n{body}" for heading, body in pairs)


def headings_of(text, contents=""):
    return [chapter.heading for chapter in find_chapters(text, contents)]


def named(text, name):
    """The headings of the chapters that a section of this name covers."""
    chapters = find_chapters(text)
    [found] = align_sections(text, chapters, [(name, "")])
    return found and [chapter.heading for chapter in chapters if found.start <= chapter.start < found.end]


@pytest.mark.parametrize(
    "titles",
    [
        ["The Mill Key", "“Stop, Thief!”", "The Heron", "“Home Again”"],
        ['"Who Goes There?"', '"Nobody"', "'Tis the Tide", '"Heave Ho!"'],
        ["How the heron lost its supper", "Why the miller counted twice", "What became of the cart"],
        ["THE QUAY", "The Ferryman’s Song", "A WET WEEK", "Song of the Oars", "LANDFALL"],
        ["The Quay.", "A Week of Rain.", "Landfall."],
        ["I Meet the Heron", "The Quay", "Ten Years Later", "Landfall"],
        ["Marta", "Piet", "Marta", "Piet", "Marta", "Piet"],
        ["To Dr. Holm.", "To Mrs. Vane.", "To Dr. Holm.", "To Mrs. Vane.", "To Dr. Holm.", "To Mrs. Vane."],
        ["The Quay", "20,000 Herons", "NOTES FROM A CELLAR", "Landfall"],
        ["THE FIRST VOYAGE", "THE RETURN"],
    ],
)
@pytest.mark.parametrize("front", ["", "RIVER TALES\n\nBy Nobody"])
def test_titles_that_the_layout_sets_apart(titles, front):
    assert headings_of(book(*titles, front=front)) == titles


def test_titles_of_two_lines():
    text = book("The Quay\n--------", "RAIN\nA Fable", "The Heron, or\nThe Wet Supper", "Landfall")
    assert headings_of(text) == ["The Quay", "RAIN. A Fable", "The Heron, or The Wet Supper", "Landfall"]
    assert named(text, "Rain") == ["RAIN. A Fable"]


@pytest.mark.parametrize("gap", [2, 4])
def test_a_short_song_is_a_chapter_between_stories(gap):
    text = book("The Quay", ("Rowing Song", SONG), "“Stop, Thief!”", ("Piet’s Song", SONG), "Rain", gap=gap)
    assert headings_of(text) == ["The Quay", "Rowing Song", "“Stop, Thief!”", "Piet’s Song", "Rain"]
    assert named(text, "Stop, Thief!") == ["“Stop, Thief!”"]


def test_dialogue_after_a_break_in_the_scene_is_no_title():
    broken = "\n\n\n\n\n".join([PROSE, "“Who Goes There?”\n\n" + PROSE, PROSE, PROSE])
    assert headings_of(book(("The Quay", broken), ("Rain", broken), ("Landfall", broken))) == [
        "The Quay",
        "Rain",
        "Landfall",
    ]


TITLES = ["How the heron lost its supper.", "“Stop, thief!”", "The Mill Key", "Home again"]
LISTS = [
    "Contents\n\n" + "\n".join(TITLES),
    "TABLE OF CONTENTS.\n\n"
    + "\n\n".join(f"  {title.upper()} . . . . {7 * at + 1}" for at, title in enumerate(TITLES)),
    "CONTENTS\n\n            PAGE\n"
    + "\n".join(f"{n}. {t}" for n, t in zip(["I", "II", "III", "IV"], TITLES, strict=True)),
]


@pytest.mark.parametrize("contents", LISTS)
@pytest.mark.parametrize("gap", [1, 2, 4])
def test_the_contents_list_names_titles_that_nothing_else_marks(contents, gap):
    bodies = [(title, f"{PROSE}\n\nNO BATHING HERE\n\n{PROSE}") for title in TITLES]
    assert headings_of(book(*bodies, gap=gap, front=f"RIVER TALES\n\nBy Nobody\n\n{contents}")) == TITLES
    cut = MarkedText(book(*bodies, gap=gap).lstrip(), contents=contents)
    assert [chapter.heading for chapter in chapters_of(cut)] == TITLES


def test_a_listed_title_may_be_wrapped_or_misprinted():
    text = book("THE QUAI", "THE HERON AND\nTHE MILLER", "RAIN", "LANDFALL")
    contents = "The Quay\nThe Heron and the Miller, a fable\nRain\nLandfall"
    assert headings_of(text, contents) == ["THE QUAI", "THE HERON AND THE MILLER", "RAIN", "LANDFALL"]


def test_a_listed_piece_may_follow_the_numbered_chapters():
    contents = "I. The Quay\nII. Rain\nIII. Landfall\nTwenty years on"
    text = book("CHAPTER I\n\nThe Quay", "CHAPTER II\n\nRain", "CHAPTER III\n\nLandfall", "Twenty years on")
    assert headings_of(text, contents)[2:] == ["CHAPTER III. Landfall", "Twenty years on"]


def test_stories_with_chapters_of_their_own():
    text = book("THE QUAY\n\nCHAPTER I", "CHAPTER II", "THE HERON", "LANDFALL\n\nCHAPTER I", "CHAPTER II")
    assert headings_of(text, "The Quay\nThe Heron\nLandfall") == [
        "THE QUAY, CHAPTER I",
        "THE QUAY, CHAPTER II",
        "THE HERON",
        "LANDFALL, CHAPTER I",
        "LANDFALL, CHAPTER II",
    ]
    assert named(text, "Landfall") == ["LANDFALL, CHAPTER I", "LANDFALL, CHAPTER II"]
    assert named(text, "Landfall, Chapter 2") == ["LANDFALL, CHAPTER II"]


def test_a_collection_in_which_one_story_is_numbered():
    text = book("THE QUAY", "LANDFALL\n\nI", "II", "III", "IV", "THE HERON")
    assert headings_of(text) == ["THE QUAY", *(f"LANDFALL, {n}" for n in ["I", "II", "III", "IV"]), "THE HERON"]


@pytest.mark.parametrize("gap", [2, 4])
def test_titled_chapters_in_numbered_books(gap):
    between = "\n" * (gap + 1)
    text = book(f"BOOK I{between}The Quay", "Rain", "The Heron", f"BOOK II{between}The Far Bank", "Landfall", gap=gap)
    assert headings_of(text)[2:] == ["BOOK I. The Heron", "BOOK II. The Far Bank", "BOOK II. Landfall"]
    assert named(text, "Book 2, Chapter 2") == named(text, "Landfall") == ["BOOK II. Landfall"]


def test_a_title_under_a_book_line_names_that_book():
    text = book("BOOK I THE FIRST NOTEBOOK\n\nTHE QUAY", "BOOK II THE SECOND NOTEBOOK\n\n\n\nLANDFALL")
    assert named(text, "Landfall") == named(text, "The Second Notebook") == ["BOOK II. THE SECOND NOTEBOOK. LANDFALL"]


@pytest.mark.parametrize(
    "dates",
    [
        ["MARCH 2.", "March 9.", "APRIL 1: Evening.", "JANUARY 8, 1772."],
        ["24th September", "1st October", "10th of October", "19th December"],
        ["Monday, Nov. 3rd", "Friday, Dec. 12th", "Sunday, Jan. 4th", "Monday, Jan. 5th"],
        ["Leyden, May 4, 17--", "The Mill, June 1, 17--", "Leyden, June 20, 17--"],
        ["May the First", "May the Twenty-Second", "June the Third"],
        ["Tuesday morning, May 1.", "Friday the 4th of May", "Saturday night, May 12."],
        ["3 May 1890", "4 February 1891", "9 January 1892"],
    ],
)
@pytest.mark.parametrize("gap", [1, 3])
def test_dated_letters(dates, gap):
    letters = [(date, f"Dear Piet,\n\n{PROSE}\n\nMARTA.") for date in dates]
    assert headings_of(book(*letters, gap=gap, front="RIVER LETTERS\n\nBy Nobody")) == dates


@pytest.mark.parametrize("form", ["{}.--{}", "_{}._—{}", "{}. {}", "{}: {}"])
def test_a_diary_whose_entries_run_on_from_their_dates(form):
    dates = ["April 3", "April 4", "April 20", "May 2"]
    assert headings_of("\n\n".join(form.format(date, PROSE) for date in dates)) == dates


def test_a_letter_starts_at_its_address():
    text = book(*[f"MARTA TO PIET\n\nLeyden, May {day}." for day in (1, 5, 9)], gap=3)
    assert [text[chapter.start :][:5] for chapter in find_chapters(text)] == ["MARTA"] * 3
    assert named(text, "May 5") == ["Leyden, May 5. MARTA TO PIET"]


def test_dates_divide_neither_chapters_nor_stories():
    diary = book("May 1.", "May 2.", "May 3.", gap=1).lstrip()
    for headings in (["CHAPTER I", "CHAPTER II", "CHAPTER III"], ["THE QUAY", "RAIN", "LANDFALL"]):
        assert headings_of(book(*[(heading, f"{PARAGRAPH}\n\n{diary}") for heading in headings])) == headings


def test_prose_that_mentions_dates_is_undivided():
    openings = ["On May 3 the ferry sank.", "May 4 was wet.", "By June 5, it was raised.", "In July 1802. it left."]
    assert headings_of("\n\n".join(f"{opening} {PROSE}" for opening in openings)) == []


LETTERS = book(
    "BOOK I\n\nMAY 4.", "MAY 10.", "JULY 1.", "BOOK II\n\nDECEMBER 24.", "JANUARY 8, 1772.", "MAY 4.", "MAY 9."
)


@pytest.mark.parametrize(
    ("name", "dates"),
    [
        ("Book 1: May 4-May 10", ["MAY 4.", "MAY 10."]),
        ("Book One, May 4–10", ["MAY 4.", "MAY 10."]),
        ("Book 1: 4–10 May", ["MAY 4.", "MAY 10."]),
        ("Book 2 - 4 May to 9 May", ["MAY 4.", "MAY 9."]),
        ("December 24–January 8", ["DECEMBER 24.", "JANUARY 8, 1772."]),
        ("May 4, 1772–May 31, 1772", ["MAY 4.", "MAY 9."]),
        ("Book 1: May 5–July 31", ["MAY 10.", "JULY 1."]),
        ("Letters of July 1st", ["JULY 1."]),
        ("Letters 2–3", ["MAY 10.", "JULY 1."]),
        ("May 4", None),
        ("Book 1: August 1–August 9", None),
        ("Book 1: August 1", None),
    ],
)
def test_sections_named_by_dates(name, dates):
    found = named(LETTERS, name)
    assert (found and [heading.split(". ", 1)[1] for heading in found]) == dates


def test_a_date_under_its_place():
    text = book(*[f"Leyden,\nMay {day}, 1771." for day in (1, 5, 9)], gap=1)
    assert named(text, "May 5–9") == ["Leyden, May 5, 1771.", "Leyden, May 9, 1771."]


CANTOS = ["CANTO FIRST", "CANTO SECOND", "CANTO THIRD"]


@pytest.mark.parametrize(
    "notes", ["NOTES.", "Explanatory Notes", "COMMENTARY", "Notes to the Poem", "NOTES\n\nTHE FERRY"]
)
@pytest.mark.parametrize("noted", [["Canto First.", "Canto Second.", "Canto Third."], ["CANTO II", "CANTO III"]])
def test_notes_that_go_through_the_cantos_again(notes, noted):
    text = book(*CANTOS, (notes, ""), *[(heading, PROSE * 2) for heading in noted])
    assert headings_of(text) == CANTOS
    assert find_chapters(text)[-1].end == text.index(notes)
    assert named(text, "Canto 2") == ["CANTO SECOND"]


@pytest.mark.parametrize("notes", ["HISTORICAL AND CRITICAL NOTES", "Remarks by the Editor", "NOTES ON “THE FERRY”"])
def test_notes_under_an_unusual_title(notes):
    assert headings_of(book(*CANTOS, (notes, ""), *map(str.title, CANTOS))) == CANTOS


def test_notes_after_each_canto():
    text = book(*[heading for canto in CANTOS for heading in (canto, f"NOTES\n\n{canto.title()}")])
    assert headings_of(text) == CANTOS


def test_the_count_may_start_again_after_the_notes_to_one_part():
    text = book("THE RIVER\n\nCANTO I", "CANTO II", "NOTES", "THE SEA\n\nCANTO I", "CANTO II", "NOTES")
    assert headings_of(text) == ["THE RIVER, CANTO I", "THE RIVER, CANTO II", "THE SEA, CANTO I", "THE SEA, CANTO II"]


def test_footnotes_do_not_end_a_book_whose_count_starts_again():
    text = book("CHAPTER I", "CHAPTER II", "FOOTNOTES:", "CHAPTER I", "CHAPTER II", "CHAPTER III")
    assert len(find_chapters(text)) == 5


SPEECHES = "\n\n".join(f"{name}.\n\n{PARAGRAPH}" for name in ["MARTA", "PIET"] * 10)


def test_scenes_without_numbers_are_counted():
    scenes = ["ACT I\n\nSCENE.--The quay.", "SCENE.--The mill.", "ACT II\n\nSCENE: A boat", "SCENE: The far bank"]
    text = book(*[(scene, SPEECHES) for scene in scenes], gap=2)
    assert len(find_chapters(text)) == 4
    assert named(text, "Act 2, scene 2") == ["ACT II. SCENE: The far bank"]


def test_an_act_with_one_setting_is_one_chapter():
    text = book(*[(f"ACT {act}\n\nSCENE.--The quay.", SPEECHES) for act in ("I", "II", "III")])
    assert headings_of(text) == ["ACT I", "ACT II", "ACT III"]


def test_titled_scenes_in_numbered_acts():
    scenes = ["ACT I\n\n\n\nThe Quay", "The Mill", "ACT II\n\n\n\nA Boat", "The Bank"]
    assert named(book(*[(scene, SPEECHES) for scene in scenes]), "Act II, scene i") == ["ACT II. A Boat"]


@pytest.mark.parametrize(
    "titles", [["NIGHT", "BEFORE THE MILL", "A STREET"], ["SCENE.--The mill is dark.", "SCENE.--A boat at sea."]]
)
def test_a_play_without_acts(titles):
    assert headings_of(book(*[(title, SPEECHES) for title in titles])) == titles


PIECES = [
    "Contents",
    "The Quay",
    "“Rain!”",
    "“",
    "MAY 4.",
    "May 9--x",
    "1 June",
    "BOOK I",
    "BOOK II",
    "ACT I",
    "ACT II",
]
PIECES += ["SCENE.", "CANTO I", "CANTO II", "NOTES", "PREFACE", "By X", "_", "\n", "\n\n\n", SONG, PROSE]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=40).map("\n\n".join)


@given(TEXTS, TEXTS, st.sampled_from(["May 4–9", "Book 2: 1 June", "The Quay"]) | st.text(max_size=12))
def test_chapters_and_spans_lie_in_order_inside_any_text(text, contents, name):
    chapters = find_chapters(text, contents)
    assert all(0 <= chapter.start < chapter.end <= len(text) for chapter in chapters)
    assert all(before.end <= after.start for before, after in pairwise(chapters))
    [found] = align_sections(text, chapters, [(name, "")])
    assert not found or found.start < found.end


@pytest.mark.parametrize("piece", ["May 4.\n\n", "Contents\n", "The Quay\n\n\n\n", "SCENE.\n\nACT I\n\n"])
def test_repeated_headings_are_quick(piece):
    started = time.process_time()
    find_chapters(piece * 10_000, piece * 1000)
    assert time.process_time() - started < 5
