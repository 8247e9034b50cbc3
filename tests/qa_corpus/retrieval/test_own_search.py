"""A user's retriever that cuts the book in its own way."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gutenberg_qa
import sparknotes_qa
from harness import run_evaluation
from qa_corpus import InputError
from qa_corpus.english.text import count_words
from qa_corpus.retrieval.retrievers import make_retriever
from qa_corpus.retrieval.selection import joined, within_budget
from qa_corpus.retrieval.settings import Query, RetrievalSettings
from tests.books import write_book, write_quiz
from tests.support import SUMMARY, predictions, write_sections

BOOK = " ".join(f"w{number:02}" for number in range(100))
PHRASE = "sold her goats to a tinker"


class Returns:
    def __init__(self, found):
        self.found, self.asked = found, []

    def search(self, book, query):
        self.asked.append((book, query))
        return self.found(book, query) if callable(self.found) else self.found


def finding(phrase):
    return Returns(
        lambda book, query: [(book.index(phrase), book.index(phrase) + len(phrase))] if phrase in book else []
    )


def ranked(own, *queries):
    [spans] = make_retriever(RetrievalSettings(retriever=own)).rank(BOOK, [], [queries or [Query("Who?")]])
    return spans


def test_it_is_given_plain_strings_and_may_return_any_pairs_of_whole_numbers():
    own = Returns(lambda book, query: (pair for pair in [np.array([8, 11]), [0, 3], (5, 5)]))
    assert ranked(own, Query("Who?", ("Odo", "Mara"))) == [(8, 11), (0, 3)]
    assert own.asked == [(BOOK, "Who? Odo Mara")]
    assert list(map(type, own.asked[0])) == [str, str]


def test_a_span_that_crosses_the_budget_is_cut_there():
    assert count_words(BOOK, *within_budget(BOOK, ranked(Returns([(0, len(BOOK))])), 35)) == 30


def test_the_results_of_each_options_query_take_turns():
    own = Returns(lambda book, query: [(0, 3), (8, 11)] if "Odo" in query else [(40, 43)])
    assert ranked(own, Query("Who?", ("Odo",)), Query("Who?", ("Mara",))) == [(0, 3), (40, 43), (8, 11)]


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 40)), max_size=8), st.integers(10, 120))
def test_overlaps_count_once_and_no_word_is_lost(runs, budget):
    spans = [(4 * first, min(4 * (first + size) + 3, len(BOOK))) for first, size in runs]
    wanted = {word for span in spans for word in BOOK[slice(*span)].split()}
    given = [
        word for span in within_budget(BOOK, ranked(Returns(spans)), budget) for word in BOOK[slice(*span)].split()
    ]
    assert set(given) <= wanted
    assert len(given) == len(wanted) if len(wanted) <= budget else budget - 10 < len(given) <= budget
    assert sum(count_words(BOOK, span) for span in joined(BOOK, ranked(Returns(spans)))) == len(wanted)


@pytest.mark.parametrize(
    ("found", "message"),
    [
        (None, r"returned None for the query 'Who\?'. Return a list"),
        ({(0, 3)}, "best first"),
        ((0, 3), "returned 0 as result 1 .* pair of whole numbers"),
        (["w00 w01"], "returned 'w00 w01' as result 1 .* pair of whole numbers"),
        ([(0, 3), (0.5, 3)], r"\(0.5, 3\) as result 2 .* whole numbers"),
        ([(0, 3, 0.9)], r"\(start, end\) pair"),
        ([(0, 400)], r"\(0, 400\) as result 1 .* here 399"),
        ([(9, 3)], "0 <= start <= end"),
        ([(-1, 3)], "0 <= start <= end"),
        (itertools.repeat((0, 3)), "more than 1,000,000 spans"),
        (lambda book, query: (1 / 0 for _ in book), "(?s)Returns failed.*ZeroDivisionError"),
    ],
)
def test_bad_spans_are_refused(found, message):
    with pytest.raises(InputError, match=message):
        ranked(Returns(found))


def test_a_helper_named_search_does_not_displace_score():
    class Scores:
        def search(self, words, passage):
            return sum(word in passage for word in words)

        def score(self, passages, queries):
            return [[self.search(query.split(), passage) for passage in passages] for query in queries]

    retriever = make_retriever(RetrievalSettings(retriever=Scores))
    assert retriever.rank(BOOK, [(0, 3), (4, 7)], [[Query("w01")]]) == [[(4, 7), (0, 3)]]


def test_a_build_and_an_evaluation_give_the_spans_that_it_found():
    write_book()
    source, own, seen = write_quiz(), finding(PHRASE), set()
    rows = gutenberg_qa.load("gutenberg_passages", sources=source, books="books", split="test", retriever=own)
    assert set(rows["context"]) == {PHRASE}
    books = gutenberg_qa.load("gutenberg", sources=source, books="books", split="test")
    for max_length in [100, 4200]:
        results = run_evaluation(
            lambda each: seen.add(each.context) or 0, data=books, retriever=own, max_length=max_length
        )
        [[span]] = {tuple(map(tuple, each["context_spans"])) for each in predictions(results)}
        assert (seen, books[0]["text"][slice(*span)]) == ({PHRASE}, PHRASE)


def test_where_passages_are_fixed_the_one_that_it_touches_is_chosen():
    rows = sparknotes_qa.load("paragraph", sources=write_sections(), split="test", retriever=finding(SUMMARY[2][4:9]))
    assert set(rows["context"]) == {SUMMARY[2]}
