import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_corpus.english.question_kinds import CATEGORIES, QUESTION_WORDS, categories_of, question_word


@pytest.mark.parametrize(
    ("question", "word"),
    [
        ("To whom does Mara write?", "who"),
        ("Whose boat sinks?", "who"),
        ("When Tobias lands, what does he carry?", "what"),
        ("When does Mara learn who wrote?", "when"),
        ('Who says "What a night"?', "who"),
        ('"Why not?" is said by which sailor?', "which"),
        ("The whole tower is painted ___.", "other"),
        ("Mara sleeps when _ .", "other"),
        ("The ferry sinks where?", "where"),
    ],
)
def test_the_question_word_is_the_one_that_asks(question, word):
    assert question_word(question) == word


def test_categories_overlap_and_match_whole_words():
    assert categories_of("Which is NOT true?", '"a" ' * 6) == ("negation", "deductive", "dialogue")
    assert categories_of("How many notes are entitled to a reply?", '"a" ' * 5) == ("math",)


@given(st.text(), st.text())
def test_any_question_has_known_kinds(question, context):
    assert question_word(question) in QUESTION_WORDS
    assert set(categories_of(question, context)) <= set(CATEGORIES)
