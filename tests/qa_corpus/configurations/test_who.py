import pytest
from hypothesis import given
from hypothesis import strategies as st

import gutenberg_qa
from qa_corpus import InputError
from qa_corpus.characters import Character, find_cast
from qa_corpus.english.text import sentences
from qa_corpus.retrieval.lexical import Bm25F
from qa_corpus.retrieval.retrievers import make_retriever
from qa_corpus.retrieval.settings import RetrievalSettings
from qa_corpus.sources import read_source
from qa_corpus.who_questions import BookPassages, Unmatched, character_named, generate_questions
from tests.casts import DEEDS, TEXT, write_novel, write_questions
from tests.support import read_json, section, write, write_sections

CAST = find_cast(TEXT)
DOCUMENTS = """document_id,set,kind,story_url,wiki_title
a1,valid,gutenberg,http://www.gutenberg.org/ebooks/1.txt.utf-8,The Lamp
b2,test,movie,http://example.org/lamp.html,The Lamp (film)
"""
QAPS = """document_id,set,question,answer1,answer2,question_tokenized
a1,valid,Who rowed the ferry?,A sailor,Thorne,Who rowed the ferry ?
b2,test,Who lit the lamp?,Mara,Mara,Who lit the lamp ?
"""


def rows(source=None, split="test", **settings):
    sources = source or write_questions()
    return list(gutenberg_qa.load("gutenberg_who", sources=sources, books="books", split=split, **settings))


def test_options_are_the_books_characters_and_the_label_is_the_answer():
    found = rows()
    assert [row["options"][row["label"]] for row in found] == ["Mara Vale", "Mr. Thorne", "Osric", "Isolde"]
    assert all(row["options"] == [each.name for each in CAST] for row in found)
    assert found[0]["mentions"] == sorted(found[0]["mentions"], reverse=True)
    assert {row["answer_coverage"] for row in found} == {4 / 5}


@pytest.mark.parametrize("settings", [{}, {"retriever": "bm25"}])
def test_a_context_is_twenty_passages_of_five_sentences_with_the_best_first(settings):
    for row, (deed, _) in zip(rows(**settings), DEEDS.values(), strict=True):
        passages = [TEXT[span["start"] : span["end"]] for span in row["context_spans"]]
        assert (len(passages), "\n\n[...]\n\n".join(passages)) == (20, row["context"])
        assert deed in passages[0]
        assert max(len(sentences(passage)) for passage in passages) == 5


def test_a_reranker_orders_the_passages(tiny):
    passages, asked = BookPassages(TEXT, CAST), ["Who rowed the ferry?"]
    [plain], [reranked] = (
        passages.best(asked, each)
        for each in [None, make_retriever(RetrievalSettings(retriever=str(tiny("reranker"))))]
    )
    assert (len(set(reranked)), set(reranked) <= set(plain)) == (20, False)


def test_the_answer_key_changes_only_the_label():
    def built(label):
        question = {"question": "Who rowed the ferry?", "answers": ["Thorne", "Osric"], "label": label}
        return rows(write_sections(section(summary=None, qa_list=[question])), links="links.csv")[0]

    write_novel(1)
    write("links.csv", "title,gutenberg_id\nThe Lamp,1")
    first, second = built(0), built(1)
    assert {name for name in first if first[name] != second[name]} == {"label", "answers"}


def test_every_question_left_out_has_its_reason(cli):
    assert cli("build", write_questions(), "--books", "books", "--config", "gutenberg_who").status == 0
    reasons = [*map(str, Unmatched), "not a Who question"]
    assert read_json("sparknotes_qa/drops.json")["counts"]["question"] == dict.fromkeys(reasons, 1)


@pytest.mark.parametrize(
    ("number", "cause"), [(1, "the book names fewer than two characters"), (2, "no book")], ids=["no names", "no book"]
)
def test_a_build_with_nothing_to_rank_says_why(cli, number, cause):
    source = write_questions()
    write_novel(1).unlink()
    write_novel(number, "The rain fell on the bay, and nobody came.\n\n" * 300)
    outcome = cli("build", source, "--books", "books", "--config", "gutenberg_who")
    assert (outcome.status, cause in outcome.err, "Traceback" in outcome.err) == (1, True, False)


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        (["Mara Vale."], "Mara Vale"),
        (["Her cousin, Mara"], "Mara Vale"),
        (["Mara’s"], "Mara Vale"),
        (["Captain Tobias Thorne"], "Mr. Thorne"),
        (["Corwin gave them to Isolde"], Unmatched.NO_NAME),
        (["Corwin thanks Isolde."], "Isolde"),
        (["His friend", "Osric (the painter)"], "Osric"),
        (["Mrs. Thorne"], Unmatched.MISSING),
        (["Agnes and Edwin"], Unmatched.SEVERAL),
        (["The father of Osric"], Unmatched.NO_NAME),
        (["A Quaker"], Unmatched.NO_NAME),
    ],
)
def test_which_character_an_answer_names(answers, expected):
    found = character_named(answers, "Whom does Corwin thank?", CAST)
    assert (found.name if isinstance(found, Character) else found) == expected


@given(st.lists(st.text() | st.lists(st.sampled_from([*TEXT.split()[-40:], "of", "’s", "Mr.", "A."])).map(" ".join)))
def test_any_answer_is_a_character_or_has_a_reason(answers):
    assert character_named(answers, "Who?", CAST) in [*CAST, *Unmatched]


def test_a_character_is_found_under_another_name():
    text = "It rained all day. " * 20 + "Then Mara laughed. " + "It rained all day. " * 20 + "So Mara Quill spoke."
    [spans] = BookPassages(text, find_cast(text)).best(["Who is kind to Quill?"])
    assert ["Mara" in text[start:end] for start, end in spans[:3]] == [True, True, False]


def test_bm25f_sums_weighted_fields_before_they_saturate():
    index = Bm25F([([["a"], ["a"], ["b"]], 1.0), ([["c"], ["a"], ["c"]], 2.0)])
    once, thrice, never = index.scores(["a", "unknown"])
    assert (never, thrice / once) == (0, pytest.approx((3 / 4.5) / (1 / 2.5)))


def test_generated_questions_hide_a_subject_or_an_object():
    text = (
        "It was late. Then Mara mended the old net. The whole village admired Osric. So Osric said so, and Mara knew."
    )
    made = {each.question: each for each in generate_questions(text, find_cast(text), 9)}
    assert {question: each.answer.name for question, each in made.items()} == {
        "Who mended the old net?": "Mara",
        "The whole village admired whom?": "Osric",
    }
    assert text[slice(*made["Who mended the old net?"].context)] == "It was late."


def test_only_training_books_give_generated_questions():
    source = write_questions(["train", "test"])
    assert [row["generated"] for row in rows(source, "train", pretraining_questions=3)] == [False] * 4 + [True] * 3
    assert rows(source, pretraining_questions=3) == rows(source)


def test_the_first_row_of_each_work_holds_its_book():
    books = [row["book_text"] for row in rows(write_questions(["test", "test"]))]
    assert books == [f"{TEXT}\n", None, None, None] * 2


def test_a_judge_overrules_the_rules_on_doubtful_names():
    cast = find_cast(TEXT, lambda text, mentions: {name: False for name in mentions if name.parts != ("osric",)})
    assert {each.name for each in cast} == {"Osric", "Mr. Thorne"}


def test_a_model_that_tags_no_people_is_refused(tiny):
    with pytest.raises(InputError, match="does not tag people"):
        rows(ner_model=tiny("encoder"))


def test_a_ner_model_decides_who_is_a_person(tiny):
    import torch
    from transformers import AutoModelForTokenClassification, AutoTokenizer

    from qa_corpus.who_questions import Tagger

    network = AutoModelForTokenClassification.from_pretrained(tiny("encoder"), id2label={0: "B-LOC", 1: "B-PER"})
    for folder, bias in {"places": [99.0, 0.0], "people": [0.0, 99.0]}.items():
        network.classifier.bias.data = torch.tensor(bias)
        network.save_pretrained(folder)
        AutoTokenizer.from_pretrained(tiny("encoder")).save_pretrained(folder)
    text = "They lived in Saltmouth, where Mara said so."
    assert [each.name for each in find_cast(text, Tagger("people", "cpu", False))] == ["Saltmouth", "Mara"]
    assert not find_cast(text, Tagger("places", "cpu", False))


@pytest.mark.parametrize("name", ["narrativeqa", "narrativeqa/qaps.csv"])
def test_narrativeqa_is_read_with_its_documents(name):
    write("narrativeqa/documents.csv", DOCUMENTS)
    write("narrativeqa/third_party/wikipedia/summaries.csv", 'document_id,set,summary\na1,valid,"One.\nTwo."\n')
    source = write("narrativeqa/qaps.csv", QAPS).parents[1] / name
    book, film = read_source(source).quizzes
    assert (book.paragraphs, book.pin.gutenberg_ids, film.pin.gutenberg_ids) == (("One.", "Two."), (1,), ())
    write_novel(1)
    [row] = rows(source, "validation")
    assert row["options"][row["label"]] == "Mr. Thorne"


def test_narrativeqa_without_its_documents_is_refused():
    with pytest.raises(InputError, match=r"need its documents\.csv"):
        read_source(write("qaps.csv", QAPS))
    write("documents.csv", DOCUMENTS.replace("b2", "c3"))
    with pytest.raises(InputError, match=r"line 3: documents\.csv has no document 'b2'"):
        read_source(write("qaps.csv", QAPS))
