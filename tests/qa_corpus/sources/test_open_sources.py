import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparknotes_qa
from qa_corpus.configurations.open import stands_alone
from qa_corpus.english.answers import exact_match, find_answer, squad_words, word_f1
from qa_corpus.records import Place, Question
from qa_corpus.support.errors import InputError
from tests.support import read_json, section, write, write_sections

CONTEXT = "Mara keeps  the lamp on Gull Rock. Tobias rows to Gull Rock in May."
BABI = "1 Ann went to the shed.\n2 Where is Ann? \tshed\t1\n"
BABI += "3 Ann took the axe and rope.\n4 What is Ann carrying?\taxe,rope\t3 1\n"
TALE = 'section,text\n1,"A fox lived here.\n\nHe was thin."\n2,He stole a hen.\n'
TALE_QUESTIONS = (
    'question_id,cor_section,question,answer1,answer2\n1,2,What did he steal?,a hen,\n2,"1, 2",Why?,hunger,greed\n'
)


def asked(question, *answers, **more):
    return {"question": question, "answers": [{"text": text, "answer_start": at} for text, at in answers], **more}


def squad(*qas, name="dev.json", context=CONTEXT):
    return write(name, json.dumps({"data": [{"title": "Gull_Rock", "paragraphs": [{"context": context, "qas": qas}]}]}))


def rows(*sources):
    return sparknotes_qa.load("open", sources=sources, split="all").to_list()


@pytest.mark.parametrize(
    ("prediction", "references", "em", "f1"),
    [
        ("The Lamp!", ["a lamp"], 1, 1),
        ("old red lamp", ["lamp", "red lamp"], 0, 0.8),
        ("lamp lamp", ["lamp"], 0, 2 / 3),
        ("", [], 1, 1),
        ("lamp", [], 0, 0),
        ("", ["lamp", "the"], 0, 0),
    ],
)
def test_scores_follow_squad(prediction, references, em, f1):
    assert [metric(prediction, references, squad_words) for metric in (exact_match, word_f1)] == [em, pytest.approx(f1)]


def test_berts_published_predictions_get_their_published_scores(real_data):
    predicted = read_json(real_data / "squad2/bert_predictions.json")
    pairs = [(predicted[row["source_id"]], row["answers"]) for row in rows(real_data / "squad2/dev_706.json")]
    scores = [
        round(100 * sum(metric(*pair, squad_words) for pair in pairs) / len(pairs), 3)
        for metric in (exact_match, word_f1)
    ]
    assert (len(pairs), scores) == (706, [78.045, 81.216])


@given(st.text("ab .", max_size=20), st.text("abA .", max_size=4), st.integers(-3, 25))
def test_a_found_answer_is_the_answer(context, answer, start):
    if span := find_answer(context, answer, start):
        assert context[slice(*span)].lower().rstrip(". ").split() == answer.lower().rstrip(". ").split()


def test_squad_keeps_offsets_references_and_unanswerable_questions():
    first = asked("Where is the lamp?", ("Gull Rock", 24), ("Gull Rock", 24), ("on Gull Rock", 21), id="q1")
    lamp, cat = rows(squad(first, asked("Whose cat?", is_impossible=True)))
    assert (lamp["title"], lamp["context"], lamp["source_id"]) == ("Gull Rock", CONTEXT, "q1")
    assert (lamp["answers"], lamp["answer_starts"], cat["answers"]) == (["Gull Rock", "on Gull Rock"], [24, 21], [])


def test_wrong_offsets_are_repaired_or_counted(cli):
    source = squad(asked("Where does he row?", ("Gull Rock", 47)), asked("When?", ("June", 3)))
    assert [row["answer_starts"] for row in rows(source)] == [[50], [-1]]
    assert cli("build", source).status == 0
    assert list(read_json("sparknotes_qa/drops.json")["counts"]["answer offset"].values()) == [1, 1]


def test_the_hubs_rows_are_the_same_questions():
    row = {
        "title": "Gull_Rock",
        "context": CONTEXT,
        "question": "Who?",
        "answers": {"text": ["Mara"], "answer_start": [0]},
    }
    hub, own = write("validation.jsonl", json.dumps(row)), squad(asked("Who?", ("Mara", 0)))
    assert rows(hub) == rows(own) == rows(hub, own)


def test_a_babi_question_sees_only_the_story_so_far():
    where, what = rows(write("qa8_lists-sets_train.txt", BABI))
    assert (where["context"], where["answers"], where["section"]) == (
        "Ann went to the shed.",
        ["shed"],
        "task 8 lists sets",
    )
    assert (what["context"], what["answers"]) == ("Ann went to the shed. Ann took the axe and rope.", ["axe, rope"])
    assert where["work_id"] == what["work_id"]
    assert rows(write("qa8_lists-sets_train.txt", BABI.replace("\t", "  ").replace("\n", "\r\n"))) == [where, what]


def test_a_babi_story_in_two_splits_stays_in_the_later():
    sources = [write(f"qa1_{split}.txt", BABI) for split in ["train", "test"]]
    assert list(sparknotes_qa.load("open", sources=sources)) == ["test"]


def test_a_fairy_tales_question_gets_its_sections():
    questions = write("tales/questions/val/thin-fox-questions.csv", TALE_QUESTIONS)
    with pytest.raises(InputError, match="their story was not found"):
        rows("tales")
    write("tales/section-stories/val/thin-fox-story.csv", TALE)
    hen, why = sparknotes_qa.load("open", sources="tales", split="validation")
    assert (hen["title"], hen["context"], hen["answers"]) == ("thin fox", "He stole a hen.", ["a hen"])
    assert (why["context"].count("\n\n"), why["answers"]) == (2, ["hunger", "greed"])
    assert rows(questions) == [hen, why]


def test_literaryqa_asks_of_the_summary_and_is_left_out_of_choice_configurations(cli):
    book = {
        "title": "Rock",
        "summary": CONTEXT,
        "split": "test",
        "qas": [{"question": "Who?", "answers": ["Mara ", "she"]}],
    }
    source = write("books.jsonl", json.dumps(book))
    assert [row["answers"] for row in rows(source)] == [["Mara", "she"]]
    assert "no options (1)" in cli("build", source, "--config", "summary").err


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("qa1.txt", BABI.replace("3 Ann", "5 Ann"), "line 3: wrong shape"),
        ("qa1.txt", BABI.replace("\tshed\t1", ""), "line 2: the question has no answer"),
        (
            "dev.json",
            '{"data": [{"paragraphs": [{"context": "A", "qas": [{"question": "B"}]}]}]}',
            "question 1: wrong shape",
        ),
        ("fox-questions.csv", TALE_QUESTIONS.replace("1,2,", "1,7,"), "line 2: cor_section is '7'"),
    ],
)
def test_bad_files_name_the_place(name, content, message):
    write("fox-story.csv", TALE)
    with pytest.raises(InputError, match=message):
        rows(write(name, content))


@pytest.mark.parametrize(
    ("question", "answer", "alone"),
    [
        ("Why does Mara not row?", "She is ill", True),
        ("What happens the following day?", "A storm", True),
        ("Mara keeps a ___.", "lamp", True),
        ("Which of the followingis hers?", "A lamp", False),
        ("Which port does Mara not visit?", "Leith", False),
        ("What does Mara keep?", "All of the above", False),
        ("What does Mara keep?", "Both A and B", False),
    ],
)
def test_which_quiz_questions_stand_alone(question, answer, alone):
    assert stands_alone(Question(question, ("Gold", "Oars", answer), 2, Place("", ""))) is alone


def test_quiz_questions_keep_their_ids_and_the_rest_are_counted(cli):
    odd = {"question": "Which of the following is wet?", "answers": ["Sea", "Sand"], "label": 0}
    source = write_sections(section(qa_list=[*section()["qa_list"], odd]))
    opened, chosen = rows(source), sparknotes_qa.load(sources=source, split="all")
    assert [(row["id"], row["answers"]) for row in opened] == [
        (chosen[0]["id"], ["Letters"]),
        (chosen[1]["id"], ["Green"]),
    ]
    assert "1 question: cannot be asked without its options" in cli("build", source).out
