import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import run_evaluation
from harness.context.fitter import fitted
from harness.context.overflows import combined
from harness.questions import Question
from qa_corpus import InputError
from tests.books import EVENTS, TEXT, write_book, write_quiz
from tests.support import predictions

QUESTION = Question("1", TEXT, "Who buys Orla's goats?", ("A priest", "A tinker"))


class ByCharacters:
    def __init__(self, max_length):
        self.max_length = max_length

    def fits(self, question):
        return len(question.context) + len(question.text) <= self.max_length


@pytest.fixture
def books(cli):
    write_book()
    cli("build", write_quiz(), "--books", "books")


def test_retrieval_keeps_the_evidence_that_truncation_loses():
    [kept], [cut] = (fitted(QUESTION, ByCharacters(400), policy) for policy in ["retrieve", "truncate"])
    assert (EVENTS[3] in kept.context, EVENTS[3] in cut.context) == (True, False)


def test_windows_cover_every_word():
    words = [f"w{number}" for number in range(500)]
    windows = fitted(Question("1", " ".join(words), "Who?", ("a", "b")), ByCharacters(100), "windows")
    assert {word for window in windows for word in window.context.split()} == set(words)


def test_one_sure_window_outweighs_many_unsure_ones():
    scores = combined([[-0.5, -0.9]] * 30 + [[-5.0, -0.01]])
    assert scores[1] > scores[0]


@given(st.text("ab .\n!é1", max_size=300), st.sampled_from(["retrieve", "truncate", "windows"]), st.integers(4, 60))
def test_what_is_shown_fits_and_keeps_the_question(context, policy, limit):
    shown = fitted(Question("1", context, "Who?", ("a", "b")), ByCharacters(limit), policy)
    assert shown
    assert all(ByCharacters(limit).fits(each) and (each.text, each.options) == ("Who?", ("a", "b")) for each in shown)


@pytest.mark.parametrize("policy", ["retrieve", "truncate", "windows"])
def test_whole_books_are_scored_and_the_policy_is_recorded(books, tiny, policy):
    results = run_evaluation(tiny("t5"), config="gutenberg", overflow=policy, max_length=400, limit=2)
    assert (results["n"], results["truncated"], results["overflow"]) == (2, 2, policy)
    assert any(f"--overflow {policy}" in note for note in results["notes"])
    assert [len(each["scores"]) for each in predictions(results)] == [3, 3]


def test_fail_counts_the_long_inputs(books, tiny):
    with pytest.raises(InputError, match="4 of 4 inputs are past the limit of 1000 tokens"):
        run_evaluation(tiny("t5"), config="gutenberg", overflow="fail")


def test_closed_book_is_the_same_in_every_configuration(books, tiny):
    whole, passages = (
        run_evaluation(tiny("t5"), config=name, closed_book=True) for name in ["gutenberg", "gutenberg_passages"]
    )
    assert (whole["rows_hash"], predictions(whole)) == (passages["rows_hash"], predictions(passages))
    assert whole["rows_hash"] != run_evaluation(tiny("t5"), config="gutenberg_passages")["rows_hash"]
