from pathlib import Path

import pytest

from qa_corpus import InputError
from qa_corpus.sources import read_source
from tests.support import write

HEADER = "document_id,set,question,answer1,answer2,answera,answerb,answerc,answerd\n"
ROW = "d1,test,How many oars are there?,2,2,3,1,2,4\n"


def quiz_files(title="THE LAMP Ada Quill", name="qaps_sparknotes.csv", text=HEADER + ROW):
    url = "https://www.gutenberg.org/files/71/71-0.txt"
    write("quiz/documents_sparknotes.csv", f'document_id,set,story_url,wiki_title\nd1,test,{url},"{title}"\n')
    return Path(write(f"quiz/{name}", text))


@pytest.mark.parametrize("name", ["qaps_sparknotes.csv", "qaps_sparknotes (1).csv"])
@pytest.mark.parametrize("as_folder", [False, True])
def test_the_file_is_read_as_choices_with_its_books_pinned(name, as_folder):
    path = quiz_files(name=name)
    [quiz] = read_source(path.parent if as_folder else path).quizzes
    assert [(each.options, each.label) for each in quiz.questions] == [(("3", "1", "2", "4"), 2)]
    assert (quiz.pin.gutenberg_ids, quiz.split) == ((71,), None)


@pytest.mark.parametrize(
    ("run_together", "title", "author"),
    [
        ("MY ÁNTONIA Willa Cather", "My Ántonia", "Willa Cather"),
        ("THE LAMP, PART II A. B. Quill", "THE LAMP, PART II", "A. B. Quill"),
        ("The Lamp", "The Lamp", ""),
    ],
)
def test_the_title_is_parted_from_the_author(run_together, title, author):
    [quiz] = read_source(quiz_files(run_together)).quizzes
    assert (quiz.title, quiz.author) == (title, author)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + ROW.replace("?,2", "?,7"), "line 2: answer1, '7', is none of the four options"),
        (HEADER + ROW.replace("d1", "d2"), "line 2: documents_sparknotes.csv has no document 'd2'"),
        (HEADER.replace("answer1", "key") + ROW, "no column 'answer1'"),
    ],
)
def test_a_faulty_file_is_refused_with_its_place(text, message):
    with pytest.raises(InputError, match=message):
        read_source(quiz_files(text=text))


def test_without_its_table_of_works_it_names_the_remedy():
    with pytest.raises(InputError, match=r"documents_sparknotes\.csv.*sparknotes-qa build classics"):
        read_source(Path(write("qaps_sparknotes.csv", HEADER + ROW)))
