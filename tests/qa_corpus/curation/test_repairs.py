from dataclasses import replace

import pytest

from qa_corpus.curation import repair_questions
from qa_corpus.records import Answer, Change, Corpus, Drops, Place, Question, Section, Work


def ask(text, *options, file="quiz.csv", **fields):
    return Question(text, options or ("Yes", "No"), 0, Place(file, "line 2"), **fields)


def repaired(*questions, summary="Mara sails."):
    work = Work("work", "The Bell", "", sections=[Section("", (summary,), list(questions))])
    corpus = Corpus([work], [], Drops())
    repair_questions(corpus)
    return work.sections[0].questions, corpus


def test_a_repair_keeps_the_id_and_the_original_and_is_reported():
    question = ask("Who is the king ofthe <i>Gull</i>?", "Mara’sfather", "Mara")
    [after], corpus = repaired(question)
    assert (after.text, after.options) == ("Who is the king of the Gull?", ("Mara’s father", "Mara"))
    assert after.original == question
    [work] = corpus.works
    assert work.id_of(after) == work.id_of(question)
    detail = "Who is the king ofthe Gull? -> Who is the king of the Gull? | Mara’sfather -> Mara’s father"
    assert corpus.changes[1:] == [Change("repaired question", "glued words", work.id_of(question), detail)]
    assert corpus.changes[0].reason == "markup"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Who sails<br/>the <em>Gull</em>?", "Who sails the Gull?"),
        ("Tom &amp;amp; Mara&#8217;s&nbsp;boat", "Tom & Mara’s boat"),
        ("Who wrote _The Bell_ and **why**?", "Who wrote The Bell and why?"),
        ("A boat*", "A boat"),
        ("A boat(Correct)", "A boat"),
        ("Mara\ufffds boat", "Mara’s boat"),
        ("She says â€œnoâ€ to Maraâ€s aunt", "She says “no” to Mara’s aunt"),
        ("Her daugh ter is light\u00adhearted", "Her daughter is lighthearted"),
    ],
)
def test_other_faults_are_repaired(text, expected):
    assert repaired(ask(text))[0][0].text == expected


@pytest.mark.parametrize(
    "text",
    ["Mara is ____ and _ .", "Is 2 * 3 * 4 < a or > b?", "Lord B*** of AT&T", "The Château d’If", "A may be in to it"],
)
def test_what_only_looks_like_a_fault_stays(text):
    question = ask(text)
    assert repaired(question)[0][0] is question


def test_options_are_never_made_alike():
    options = ("ofthe sea", "of the sea", "<b>Mara</b>", "Mara")
    assert repaired(ask("Which is spelt well?", *options, "inthe bay"))[0][0].options == (*options, "in the bay")


def test_the_key_plays_no_part():
    question = ask("What does Marasay?", "Nothing atall", "Tothe boats")
    results = [repaired(replace(question, label=label))[0][0] for label in (0, 1)]
    assert {(each.text, each.options) for each in results} == {
        ("What does Mara say?", ("Nothing at all", "To the boats"))
    }


def test_an_answer_with_an_offset_stays_as_the_passage_has_it():
    answers = (Answer("onthe quay", 3), Answer("onthe quay"))
    [after], _ = repaired(Question("Where isthe boat?", (), None, Place("open.json", "1"), answers=answers))
    assert after.answers == (answers[0], Answer("on the quay"))


@pytest.mark.parametrize("questions_in_a_file", [3, 300])
def test_a_source_without_glue_gets_only_the_surest_cuts(questions_in_a_file):
    texts = ["Who lit the streetlamp?", "Is Mr.Quill,the mate,here?", "Who is king ofthe bay?"]
    texts += [f"Who sails on day {day}?" for day in range(297)]
    questions = [ask(text, file=str(index // questions_in_a_file)) for index, text in enumerate(texts)]
    after, _ = repaired(*questions, summary="A street lamp shone.")
    assert [each.text for each in after if each.original] == ["Who is king of the bay?"]
