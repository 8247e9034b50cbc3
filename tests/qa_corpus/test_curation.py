"""Cuts, repairs, warnings of poor editions, and labels."""

from dataclasses import replace

import pytest

from qa_corpus.curation import (
    WRONG_KEY,
    classics_errata,
    classics_subjects,
    curate,
    cut_front_matter,
    repair_questions,
    warn_of_poor_editions,
)
from qa_corpus.english.question_kinds import subject_of
from qa_corpus.records import ABOUT, Answer, Book, Change, Corpus, Drops, Place, Question, Section, SourceInfo, Work
from qa_corpus.sources.classics import pinned_editions
from scraping.gathering import gather_corpus
from scraping.gutenberg import copy_of_file

STORY = "CHAPTER I\n\nMarta walked down to the mill before the sun was up.\n"
TEXT = f"THE MILL\n\nBy Ada Verney\n\n\n\n{STORY}"

OPTIONS = ("Zeus", "Athena", "Blorvax", "A swineherd")
QUESTIONS = [
    Question(f"Why does {name} weep?", OPTIONS, 0, Place("", "")) for name in ["Odysseus", "Zeus", "Athena"] * 4
]


def test_a_book_is_cut_and_reported_unless_a_benchmark_published_it():
    books = [Book((1,), TEXT, "", "source"), Book((), TEXT, "", "source")]
    corpus = Corpus([Work("id", "The Mill", "Ada Verney", book=book) for book in books], [], Drops())
    cut_front_matter(corpus)
    assert [work.book.text for work in corpus.works] == [STORY, TEXT]
    assert corpus.changes == [Change("cut from a book", "title page", "The Mill", "5 words: THE MILL By Ada Verney")]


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


def checked(sentence, flaws=""):
    work = Work("id", "The Voyage", "Homer", sections=[Section("", (), QUESTIONS)])
    work.book = Book((1,), sentence * 20, "", "table", flaws=flaws)
    corpus = Corpus([work], [], Drops())
    warn_of_poor_editions(corpus)
    return work.book.flaws, corpus.changes


def test_a_translation_with_other_names_is_warned_of(caplog):
    flaws, changes = checked("Ulysses prayed to Jove and Minerva. ")
    assert flaws.endswith("Zeus, Athena, Odysseus.")
    assert [change.subject for change in changes] == ["The Voyage"]
    (message,) = caplog.messages
    assert all(part in message for part in ["The Voyage", "Odysseus", "--links"])


def test_known_flaws_are_kept(caplog):
    assert checked("Ulysses prayed. ", "Abridged.") == ("Abridged.", [])
    assert len(caplog.messages) == 1


@pytest.mark.parametrize("sentence", ["Odysseus prayed to Zeus and Athena. ", "ODYSSEUS prayed to Zeús and Athene. "])
def test_invented_options_accents_and_near_spellings_are_no_fault(sentence, caplog):
    assert checked(sentence) == ("", [])
    assert not caplog.messages


@pytest.mark.parametrize(
    ("question", "about"),
    [
        ("Where does Mara hide the key?", "story"),
        ("Who wrote the letter?", "story"),
        ("What does the lamp symbolize?", "interpretation"),
        ("What does Quill suggest about loneliness?", "interpretation"),
        ("What is Ada Quill's real name?", "outside"),
        ("In what year was The Lamp published?", "outside"),
        ("Where was the author born?", "outside"),
    ],
)
def test_the_rule(question, about):
    assert subject_of(question, "The Lamp", "Ada Quill") == about


def test_the_shipped_labels_are_whole():
    subjects, errata = classics_subjects(), classics_errata()
    assert (len(subjects), set(subjects.values())) == (4522, set(ABOUT))
    assert errata.keys() <= subjects.keys()
    for each in errata.values():
        assert (each.kind == WRONG_KEY) == (each.label not in (None, each.source_label))


def test_each_corrected_key_points_to_a_passage(real_data):
    files = {each.title: each.path.rpartition("/")[2] for each in pinned_editions()}
    for each in filter(lambda each: each.kind == WRONG_KEY, classics_errata().values()):
        path = next(
            path
            for folder in ["classics/books", "gutenberg"]
            if (path := real_data / folder / files[each.title]).exists()
        )
        assert each.quote in " ".join(copy_of_file(path).text.split())


@pytest.mark.parametrize(("errata", "killer"), [(True, "Pindarus"), (False, "Titinius")])
def test_errata_change_the_key_and_no_id(real_data, errata, killer):
    corpus = gather_corpus(real_data / "classics/qaps_sparknotes.csv")
    corpus.sources = [SourceInfo("classics", "")]
    corpus.works = [work] = [work for work in corpus.works if work.title == "Julius Caesar"]
    [section] = work.sections
    ids = list(map(work.id_of, section.questions))
    curate(corpus, keep_front_matter=False, errata=errata)
    assert list(map(work.id_of, section.questions)) == ids
    [key] = [key for key, each in classics_errata().items() if (each.title, each.kind) == (work.title, WRONG_KEY)]
    question = section.questions[ids.index(key)]
    assert question.options[question.label] == killer
    assert question.options[(question.original or question).label] == "Titinius"
