import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa_corpus.books.cleaning import clean_book
from qa_corpus.books.files import MarkedText
from qa_corpus.books.matter import authors_text
from tests.scraping.shelf import release

GAP = "\n\n\n\n\n"
STORY = "\n\n".join(
    [" ".join(["Marta walked down to the mill before the sun was up, and the river ran high."] * 3)] * 8
)
ONE, TWO = f"CHAPTER I\n\n{STORY}", f"CHAPTER II\n\n{STORY}"
PAGE = "THE MILL\n\nBy Ada Verney\n\nHolm & Co., Publishers\n\n1901"
CONTENTS = "CONTENTS\n\nI. The Key\nII. The Sack"
CRITICISM = (
    "Verney wrote this novel in 1880. No critic liked the first edition, and Verney never finished another. " * 2
)
NOTES = "NOTES\n\n[1] A leat is a mill stream.\n\n[2] The first edition has a comma."


def cut(*parts):
    return authors_text(MarkedText(GAP.join(parts)), "The Mill", "Ada Verney")


@pytest.mark.parametrize(
    "parts",
    [
        [PAGE, CONTENTS, ONE, TWO],
        [PAGE, f"INTRODUCTION\n\n{CRITICISM}\n\nJ. Holm", ONE, TWO],
        [ONE, NOTES, TWO, NOTES],
        [ONE, TWO, "NOTES", f"Chapter I\n\n{CRITICISM}", f"Chapter II\n\n{CRITICISM}"],
        [ONE, TWO, "VOCABULARY\n\nLeat, a mill stream\nQuern, a hand mill"],
        [PAGE, ONE, PAGE, CONTENTS, TWO],
    ],
)
def test_only_the_chapters_are_left(parts):
    assert cut(*parts)[0].text == ONE + GAP + TWO


@pytest.mark.parametrize(
    "own",
    [
        "TO MY MOTHER",
        f"PREFACE\n\n{CRITICISM}\n\nA. V.",
        f"INTRODUCTION\n\n{STORY}",
        f"INTRODUCTION\n\n{STORY}\n\nThe manuscript came to me in a sack.\n\nRichard Miller",
        "DRAMATIS PERSONAE\n\nMARTA\nPIET\nTHE MILLER",
        f"NOTES\n\n{STORY}",
    ],
)
def test_the_authors_own_parts_stay(own):
    assert cut(PAGE, own, ONE, TWO)[0].text == GAP.join([own, ONE, TWO])


def test_a_made_up_translators_preface_stays_after_a_real_introduction():
    own = f"PREFACE\n\nThis tale was found in a chest, and the translator has added nothing.\n\n{STORY}"
    assert cut(PAGE, f"INTRODUCTION\n\n{CRITICISM}", own, ONE, TWO)[0].text == GAP.join([own, ONE, TWO])


def test_a_short_first_line_is_no_entry_of_the_contents():
    opening = f"CHAPTER I\n\nTHE KEY\n\nMarta walked down to the mill before--\n\n\nGo on.\n\n{STORY}"
    kept, _ = cut(PAGE, CONTENTS, opening, TWO)
    assert (kept.text, kept.contents) == (opening + GAP + TWO, CONTENTS)


def test_marked_headings_move_with_the_text():
    text = GAP.join([PAGE, ONE, TWO])
    marks = tuple((text.index(f"{name}\n"), 1, name) for name in ["THE MILL", "CHAPTER I", "CHAPTER II"])
    kept, _ = authors_text(MarkedText(text, marks))
    assert kept.headings == ((0, 1, "CHAPTER I"), (len(ONE + GAP), 1, "CHAPTER II"))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.sampled_from([PAGE, CONTENTS, NOTES, ONE, CRITICISM, "PREFACE", "I", "by", "THE END", "*", "A. V."]))
)
def test_every_word_is_kept_or_reported(parts):
    kept, cuts = cut(*parts)
    assert sorted(" ".join([kept.text, *(each.text for each in cuts)]).split()) == sorted(" ".join(parts).split())


ESSAY = "\n\n".join([CRITICISM] * 3)
TIMES = "The literature of 1870 was in a poor way. " + "Few people in that country had the leisure to care. " * 25
LONG = [
    f"CHAPTER {number}\n\nTHE {title}\n\n{STORY}\n\n{STORY}\n\n{STORY}"
    for number, title in [("I", "KEY"), ("II", "SACK"), ("III", "FLOOD"), ("IV", "WHEEL"), ("V", "FAIR")]
]
BLURB = "A girl of spirit goes west to a ranch that nobody wants, and stays there. A story that every reader will like."
BOOKS = f"THE RANCH\n\nBy Tom Wick\n\n{BLURB}\n\nCloth, 12mo, $1.50\n\nTHE FORD\n\nBy Ann Reed\n\n{BLURB}"
REVIEWS = "\n\n".join(['"A capital yarn, and well told."--_Morning Post._'] * 3)


@pytest.mark.parametrize(
    "front",
    [
        [PAGE, f"ADA VERNEY AND HER TIME\n\n{ESSAY}"],
        [PAGE, f"A CRITICAL STUDY\n\n{ESSAY}", f"II\n\n{ESSAY}\n\nJ. Holm"],
        [PAGE, ESSAY],
        [PAGE, f"INTRODUCTION\n\n{ESSAY.replace('Verney', 'Vernay')}"],
        [PAGE, f"INTRODUCTION\n\n{TIMES}", f"HER YOUTH\n\n{ESSAY}"],
        [PAGE, f"INTRODUCTION\n\n{ESSAY}", f"THE AGE\n\n{TIMES}", f"THE LAST YEARS\n\n{ESSAY}"],
        [PAGE, "LIST OF CHAPTERS\n\nI. The Key\n\nII. The Sack"],
        [PAGE, "I. The Key\n\nII. The Sack\n\nIII. The Flood"],
        [f"{PAGE}\n\nINDEX\n\nThe Key\n\nThe Sack\n\nThe Flood\n\nThe Wheel\n\nThe Fair"],
        [PAGE, 'ILLUSTRATIONS\n\n"She walked down"\n\n"The river ran high, and nobody came"'],
        ["BOOKS OF THIS SERIES\n\nThe Ranch\nThe Ford", PAGE, CONTENTS],
        [f"OPINIONS OF THE PRESS\n\n{REVIEWS}", PAGE.replace("THE MILL", "THE OLD MILL AT HOLM"), CONTENTS],
    ],
    ids=range(12),
)
def test_what_others_put_before_the_story_goes(front):
    assert cut(*front, *LONG)[0].text == GAP.join(LONG)


@pytest.mark.parametrize("ending", ["So it ended.", "THE END"])
@pytest.mark.parametrize("back", [BOOKS, f"* * *\n\n{BOOKS}", f"NEW FICTION\n\n{REVIEWS}", "Printed by Holm & Co."])
def test_advertisements_after_the_story_go(ending, back):
    assert cut(*LONG, ending, back)[0].text == GAP.join([*LONG, ending])


@pytest.mark.parametrize(
    "own",
    [
        '* * *\n\n"What is the price of the cloth?" she asked.\n\n"It is $2."\n\nShe closed her book, and went home.',
        f"THE LAST SACK\n\n{STORY}",
        f"THE END\n\nEPILOGUE\n\n{BLURB}",
    ],
)
def test_the_last_scene_stays_before_advertisements(own):
    assert cut(*LONG, own, BOOKS)[0].text == GAP.join([*LONG, own])


@pytest.mark.parametrize(
    "own",
    [
        "AT SCHOOL\n\n" + "\n\n".join(['"Verney, your novel is no literature," said the critic.'] * 4),
        f"THE VERNEYS\n\nOld Verney built it, young Verney ran it, and the last Verney sold it.\n\n{STORY}",
        f"MY BOOK\n\n{ESSAY}\n\nAda Verney",
    ],
    ids=range(3),
)
def test_an_author_may_name_herself(own):
    assert cut(PAGE, own, *LONG)[0].text == GAP.join([own, *LONG])


def test_a_caption_goes_if_it_repeats_the_story():
    quoting, other = '[Illustration: "Marta walked down to the mill." Page 3]', "[Illustration: A map]"
    assert cut(ONE, quoting, TWO, other)[0].text == GAP.join([ONE, TWO, other])


TYPING = [
    "I found this tale in my aunt's attic, and have loved it ever since.",
    "I typed the book over one winter, so that there would be an electronic text of it.",
    "The miller's death in the last chapter still makes me weep.",
    "I have kept the spelling, and put italics in capitals.",
    "I hope that you enjoy it.",
    "Odo Marsh",
]


@pytest.mark.parametrize("heading", ["PREFACE", "A Note from the Typist", "INTRODUCTION TO THE ELECTRONIC EDITION"])
@pytest.mark.parametrize("gap", [GAP, "\n\n"])
def test_a_volunteers_preface_goes_whole_and_the_authors_stays(heading, gap):
    own = gap.join(["PREFACE\n\nI wrote this book for the first edition of my works.", *LONG])
    assert clean_book(release(body="\n\n".join([heading, *TYPING]) + gap + own), "a.txt").strip() == own


def test_a_story_with_no_heading_stays_after_a_volunteers_preface():
    assert STORY in clean_book(release(body="\n\n".join(["PREFACE", *TYPING, STORY, *LONG])), "a.txt")


@pytest.mark.parametrize("author", ["Ada Verney", "Verney, Ada", "Verney, Ada M. (Ada Mary), 1850-1920"])
@pytest.mark.parametrize("signed", ["A. V.", "A. M. V."])
def test_a_preface_with_the_authors_initials_stays_however_the_name_is_given(author, signed):
    own = f"PREFACE\n\nThe editor of the first edition, and the editor of the second, edited me hard.\n\n{signed}"
    kept, _ = authors_text(MarkedText(GAP.join([PAGE, own, *LONG])), "The Mill", author)
    assert kept.text == GAP.join([own, *LONG])


def test_a_list_of_prices_before_the_title_page_goes():
    priced = [f"THE {title}: A Tale of the North. 3s. 6d." for title in ["RANCH", "FORD", "FERRY"]]
    assert cut("\n\n".join(["By Ada Verney", *priced]), PAGE, *LONG)[0].text == GAP.join(LONG)


def test_whatever_follows_the_printers_line_goes():
    after = f"LONDON: HOLM AND SONS, MILL STREET.\n\nTHE PENNY ATLAS\n\n{TIMES}"
    assert cut(*LONG, "THE END", after)[0].text == GAP.join([*LONG, "THE END"])


def test_a_list_of_corrections_goes_though_it_quotes_the_story():
    quoted = "Marta walked down to the mill before the sun was up, and the rivre[river] ran high. " * 4
    note = "\n\n".join(["TRANSCRIBER'S NOTE:", *(f"page {number}\n\n{quoted}" for number in [3, 9, 27])])
    story = GAP.join(LONG)
    assert clean_book(release(body=story + GAP + note), "a.txt").strip() == story
