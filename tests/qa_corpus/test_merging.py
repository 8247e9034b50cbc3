from collections import Counter

import pytest

from qa_corpus import InputError
from qa_corpus.ids import question_id, work_id
from qa_corpus.records import Work
from qa_corpus.splits import split_of_work
from scraping.gathering import gather_corpus
from tests.support import QUESTIONS, SUMMARY, section, write, write_sections


def questions_of(corpus):
    return [question for work in corpus.works for each in work.sections for question in each.questions]


def test_wrapped_lines_are_joined_and_analysis_is_left_out():
    summary = [["Mara keeps\nthe lamp.", "She doesnâ€™t sleep."], ["Analysis"], ["The lamp stands for hope."]]
    corpus = gather_corpus(write_sections(section(summary=summary)))
    assert corpus.works[0].sections[0].paragraphs == ("Mara keeps the lamp. She doesn’t sleep.",)
    assert corpus.drops.counts() == {"paragraph": {"analysis": 2}}


def test_each_dropped_question_is_counted_with_its_reason():
    unmarked = {"question": "Who?", "answers": ["Mara", "Tobias"], "label": 1000}
    disputed = [{"question": "When?", "answers": ["May", "June"], "label": label} for label in (0, 1)]
    corpus = gather_corpus(write_sections(section(qa_list=[*QUESTIONS, QUESTIONS[0], unmarked, *disputed])))
    assert len(questions_of(corpus)) == 2
    assert corpus.drops.counts()["question"] == {
        "duplicate": 1,
        "duplicate with conflicting answers": 2,
        "no marked answer": 1,
    }


def test_sources_merge_by_work_and_a_table_borrows_its_sections_summary():
    table = 'title,author,section,question,a,b,answer\nLAMP,"Quill, Ada",chapter 1,Who trims it?,Mara,Tobias,a\n'
    [work] = gather_corpus([write("more.csv", table), write_sections()]).works
    assert [(list(each.paragraphs), len(each.questions)) for each in work.sections] == [(SUMMARY, 3)]


def test_a_work_cannot_be_in_two_splits():
    with pytest.raises(InputError, match="Give a work one split"):
        gather_corpus(write_sections(section(), section(chapters_covered="Chapter 2", split="train")))


def test_ids_and_splits_are_frozen():
    emma = work_id("Emma", "Jane Austen")
    assert (emma, question_id(emma, "Who?", ["A", "B"])) == ("119a8a0c341a4a81", "3da92ee9e0c877dc")
    sizes = Counter(split_of_work(Work(work_id(f"Book {number}", ""), "", "")) for number in range(1000))
    assert sizes == {"test": 207, "train": 589, "validation": 204}


def test_the_sample_is_model_written_and_fills_every_split():
    corpus = gather_corpus("sample")
    assert len(corpus.works) >= 8
    assert len(questions_of(corpus)) >= 120
    assert all(question.model_written for question in questions_of(corpus))
    assert {work.split for work in corpus.works} == {"train", "validation", "test"}
    assert not corpus.drops.items


def test_the_real_table_and_sections_count_each_question_once(real_data):
    corpus = gather_corpus([real_data / "sparknotes/questions.csv", real_data / "sparknotes/sections.json"])
    assert (len(corpus.works), len(questions_of(corpus))) == (43, 3627)


RETYPED = [each | {"question": each["question"].upper().rstrip("?")} for each in QUESTIONS]


@pytest.mark.parametrize(
    ("changes", "is_copy"),
    [
        ({}, True),
        ({"split": None}, True),
        ({"qa_list": RETYPED, "summary": [*SUMMARY, "The end."]}, True),
        ({"summary": None}, True),
        ({"summary": None, "qa_list": [QUESTIONS[0], QUESTIONS[1] | {"question": "Which colour is left?"}]}, False),
        ({"summary": ["Another tale, in which some green letters are saved from drowning."]}, False),
        ({"split": "test"}, False),
    ],
)
def test_a_quiz_under_two_titles_stays_in_the_later_split(changes, is_copy, caplog):
    copy = section(title="The Lamp: A Tale", split="train") | changes
    corpus = gather_corpus(write_sections(section(), copy))
    kept = {work.title: sum(len(each.questions) for each in work.sections) for work in corpus.works}
    assert kept == {"The Lamp": 2, "The Lamp: A Tale": 0 if is_copy else 2}
    assert corpus.drops.counts() == ({"question": {"also in a later split, under another title": 2}} if is_copy else {})
    assert ("repeats questions of 'The Lamp' (test)" in caplog.text) == is_copy
