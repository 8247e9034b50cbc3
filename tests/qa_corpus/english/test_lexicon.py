import pytest

from qa_corpus.english.lexicon import CARDINALS, ORDINALS, number_of, value_of


@pytest.mark.parametrize(
    ("word", "value"),
    [("1984", 1984), ("xliv", 44), ("twelfth", 12), ("fifteen", 15), ("eighteenth", 18), ("forty", 40)],
)
def test_a_word_that_is_a_number(word, value):
    assert number_of(word) == value


@pytest.mark.parametrize("word", ["", "c", "civil", "septimus", "9" * 10])
def test_a_word_that_is_no_number(word):
    assert number_of(word) is None


def test_titles_and_headings_agree_on_every_number_word():
    values = [*range(1, 20), *range(20, 100, 10)]
    for words in (CARDINALS, ORDINALS):
        assert list(map(number_of, words)) == list(map(value_of, words)) == values
