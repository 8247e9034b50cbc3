"""Tables as people save them. The files in tables/ are model-written."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gutenberg_qa
from qa_corpus import InputError
from qa_corpus.books.section_names import parse_section_name
from qa_corpus.ids import question_id
from qa_corpus.sources import read_source
from qa_corpus.sources.question_rows import without_marks
from scraping.gathering import gather_corpus
from tests.support import write

TABLES = Path(__file__).parent / "tables"


def rows_of(*paths):
    return {
        work.id_of(q): (work.id, work.title, work.author, each.name, each.summary, q.text, q.options, q.label)
        for work in gather_corpus(list(paths)).works
        for each in work.sections
        for q in each.questions
    }


def quizzes(text):
    return read_source(write("quiz.csv", text)).quizzes


def placed(header, *rows):
    lines = [f"{row},Q{number}?,x,y,a" for number, row in enumerate(rows)]
    read = quizzes("\n".join([f"{header},question,a,b,answer", *lines]))
    fields = [{name: getattr(quiz, name) for name in ["title", "author", "section"]} for quiz in read]
    fields = [each | {"summary": "".join(quiz.paragraphs)} for each, quiz in zip(fields, read, strict=True)]
    return [",".join(each[name] for name in header.split(",")) for each in fields]


@pytest.mark.parametrize(
    "name", ["title_on_first_row_only", "title_column_named_novel", "answer_letter_and_text", "two_excel_csvs_joined"]
)
def test_a_table_gives_the_rows_of_the_clean_one(name):
    clean = rows_of(TABLES / "clean.csv")
    assert len(clean) == 30
    assert rows_of(TABLES / f"{name}.csv") == clean


def test_options_lose_their_letters_and_keep_their_ids():
    rows = rows_of(TABLES / "options_with_letters.csv")
    assert list(rows.values()) == list(rows_of(TABLES / "clean.csv").values())
    for key, (work, *_, text, options, _) in rows.items():
        assert key == question_id(work, text, [f"{a}) {b}" for a, b in zip("ABCD", options, strict=True)])


@given(
    texts=st.lists(st.sampled_from(["In the mill", "A. Smith", "No", "Zoë (2)"]), min_size=2, max_size=4),
    form=st.sampled_from(["{}) ", "({}) ", "{}. ", "{})", "[{}] ", "{}: ", "{} - ", "{}.) "]),
    marks=st.sampled_from(["ABCD", "abcd", "1234", ["i", "ii", "iii", "iv"]]),
)
def test_any_sequence_of_marks_is_removed(texts, form, marks):
    marked = tuple(form.format(mark) + text for mark, text in zip(marks, texts, strict=False))
    assert without_marks(marked) == tuple(texts)


@pytest.mark.parametrize(
    "options",
    ["A. Smith|C. Jones", "A) x|y", "1.5|2.5", "1 - 2|2 - 3", "1:30|2:30", "A.D. 9|B.C. 9", "A dog|B cat", "A)|B)"],
)
def test_text_that_only_starts_like_a_mark_stays(options):
    assert without_marks(tuple(options.split("|"))) == tuple(options.split("|"))


@pytest.mark.parametrize("options", ["mill,barn", "A) mill,B) barn", "1. mill,2. barn"])
@pytest.mark.parametrize("answer", ["B) barn", "(b) Barn", "B - barn", "B: barn", "2. barn", "barn (B)", "B (barn)"])
def test_an_answer_may_have_both_letter_and_text(options, answer):
    assert quizzes(f"title,question,a,b,answer\nT,Where?,{options},{answer}")[0].questions[0].label == 1


def test_numbered_options_say_where_the_answers_count_from():
    assert quizzes("title,question,a,b,answer\nT,Where?,1. mill,2. barn,1")[0].questions[0].label == 0


def test_an_answer_whose_letter_and_text_disagree_is_refused():
    with pytest.raises(InputError, match=r"line 2: .* has the text of option B, but says A"):
        quizzes("title,question,a,b,answer\nT,Where?,mill,barn,A) barn")


def test_values_on_a_groups_first_row_stay_within_their_work_and_section():
    assert placed("title,author,section,summary", "T,N,1,One.", ",,,", ",,2,", ",,,", "U,,,", ",,,") == [
        *["T,N,1,One."] * 2,
        *["T,N,2,"] * 2,
        *["U,,,"] * 2,
    ]
    assert placed("title,author", "T,N", "T,", "U,") == ["T,N", "T,N", "U,"]
    assert placed("summary", "One.", "", "Two.", "") == ["One.", "One.", "Two.", "Two."]


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("title,section,summary", ["T,1,One.", "T,1,", "T,,"]),
        ("title,summary", ["T,One.", "T,One.", ",Two."]),
        ("title,author,summary", ["T,N,One.", ",M,Two."]),
    ],
)
def test_the_last_row_is_blank_on_purpose(header, rows):
    assert placed(header, *rows)[-1] == rows[-1]


def test_looser_names_count_only_where_the_usual_ones_are_absent():
    [quiz] = quizzes("Play,Playwright,Act,question,a,b,Key\nT,N,II,Who?,x,y,b")
    assert (quiz.title, quiz.author, quiz.section, quiz.questions[0].label) == ("T", "N", "II", 1)
    [quiz] = quizzes("key,story,book,question,a,b,label\nq1,S,T,Who?,x,y,1")
    assert (quiz.title, quiz.questions[0].extra) == ("T", {"key": "q1", "story": "S"})
    [quiz] = quizzes(f"story,question,a,b,label\n{'Long. ' * 40},Who?,x,y,1")
    assert (quiz.title, len(quiz.paragraphs)) == ("", 1)


def test_a_second_header_may_order_its_columns_differently():
    first, second = quizzes('title,question,a,b,answer\nT,Who?,x,y,a\n\ufeff"Question",B,A,Key,Title,n\nWhy?,q,p,b,U,1')
    assert (first.title, second.title, second.questions[0].options) == ("T", "U", ("p", "q"))


@pytest.mark.parametrize(
    ("names", "blamed"),
    [
        ("Option A,Option B,Optoin C", "Optoin C"),
        ("Optoin A,Option B,Option C", "Optoin A"),
        ("Option A,Opton B,Option C", "Opton B"),
        ("choice1,choice2,choise3", "choise3"),
        ("Option A,Option B,Option 3", "Option 3"),
        ("Option A,Option B,Option", "Option"),
        ("a,b,Opt C", "Opt C"),
        ("a,b,d", "d"),
        ("a,b,cc", "cc"),
        ("a,b,", ""),
    ],
)
def test_a_misspelt_option_is_refused_by_name(names, blamed):
    with pytest.raises(InputError, match=f"line 1: column ., '{blamed}', looks like an option"):
        quizzes(f"title,question,{names},answer\nT,Who?,x,y,z,a")


@pytest.mark.parametrize("name", ["id", "Notes", "answer_type", "option_id", "Answer explanation", "edition", "topic"])
def test_another_column_is_kept_under_its_name(name):
    [quiz] = quizzes(f"title,question,a,b,c,{name},answer,,empty\nT,Who?,x,y,z,007,a,stray,")
    assert quiz.questions[0].extra == {name: "007"}


@pytest.mark.parametrize("date", ["2-Jan", "1-Feb", "Jan-02", "02-jan", "1/2/2024", "2024-01-02 00:00:00"])
def test_a_range_that_became_a_date_is_recovered(date):
    assert placed("title,section", f"T,{date}") == ["T,1-2"]


@pytest.mark.parametrize("dates", [["3-Mar"], ["2024-02-01"], ["1897-05-03"], ["02. Jan"], ["5-Mar", "6-Mar"]])
def test_a_doubtful_date_names_no_chapter(dates, caplog):
    for row in placed("title,section", *(f"T,{date}" for date in dates)):
        assert not parse_section_name(row.removeprefix("T,")).ranges
    assert "line 2: the section" in caplog.text


def test_a_recovered_range_spans_its_chapters():
    source = TABLES / "section_turned_into_date.csv"
    typed = write("typed.csv", source.read_text().replace("2-Jan", "Chapters 1-2"))
    loaded = [gutenberg_qa.load("gutenberg_chapters", sources=each, books=TABLES / "books") for each in (source, typed)]
    dated, expected = ([row["context"] for rows in each.values() for row in rows] for each in loaded)
    assert dated == expected != []


def test_a_question_has_a_row_for_each_section_and_the_first_keeps_its_id():
    table = TABLES / "same_question_in_two_sections.csv"
    unplaced = write("more.csv", "title,author,question,a,b,c,d,answer\nT,N,Who narrates this chapter?,Ann,Bo,Cy,Di,b")
    rows = rows_of(table)
    assert [(row[3], row[-1]) for row in rows.values()] == [("Chapter 1", 0), ("Chapter 2", 1), ("Chapter 2", 0)]
    key, (work, *_, text, options, _) = next(iter(rows.items()))
    assert key == question_id(work, text, options)
    assert rows_of(unplaced, table, write("copy.csv", table.read_text())) == rows


def test_two_sources_that_name_a_section_differently_give_one_row():
    table = "title,section,question,a,b,answer\nT,{},Who?,x,y,a"
    assert len(rows_of(write("one.csv", table.format("Chapter 1")), write("two.csv", table.format("Ch. I")))) == 1
