import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_corpus.retrieval.proximity import proximity_scores
from qa_corpus.retrieval.terms import TermPlaces, Vocabulary, term_of

FILLER = ["The tide came in and the tide went out again over the grey sand."] * 200


@pytest.mark.parametrize(("quiz", "book"), [("steals", "stole"), ("wives", "wife"), ("juliet", "iuliet")])
def test_a_quizs_word_meets_the_books(quiz, book):
    assert term_of(quiz) == term_of(book)


def test_glued_words_are_parted_and_a_name_takes_the_books_spelling():
    vocabulary = Vocabulary({term_of(word): 3 for word in ["tobias", "carry", "katherina"]})
    assert vocabulary.terms("What does Tobiascarry for Katharina?") == vocabulary.terms("Tobias carry Katherina")


def test_a_name_nearby_decides_between_equal_passages():
    passages = [*FILLER, "She took the key.", *FILLER, "Mara came in.", FILLER[0], "She took the key.", *FILLER]
    assert proximity_scores(TermPlaces(passages), "What does Mara take?", ["A key", "A lamp"]).argmax() == 403


@given(st.lists(st.text(max_size=30), min_size=1, max_size=5), st.text(max_size=30), st.lists(st.text(max_size=9)))
def test_any_text_gives_a_finite_score_for_each_passage(passages, question, options):
    index = TermPlaces(passages)
    scores = proximity_scores(index, question, options)
    assert np.isfinite(scores).tolist() == [True] * len(passages)
    assert scores == pytest.approx(proximity_scores(index, question, options[::-1]))
