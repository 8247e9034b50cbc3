"""A book that is too long is indexed, counted and cut once for all of its questions."""

from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast

from harness import run_evaluation
from harness.context.limits import too_long
from harness.context.overflows import Overflow
from harness.evaluation import scoring
from harness.questions import Question
from harness.runs.folder import Journal
from harness.scorers.prompting import LikelihoodScorer
from harness.scorers.protocol import Scorer
from tests.books import TEXT
from tests.support import predictions
from tests.tiny_models import _vocabulary

PLAY = "".join(f"{'ORLA' if line % 2 else 'TINKER'}.\n{TEXT[line * 90 :][:400].strip()}\n\n" for line in range(25))
ASKED = ["Who buys Orla's goats?", "Why?", "What does the tinker say at the gate, and to whom does he say it?", "zq xj"]


def questions_on(book, asked=ASKED):
    return [Question(str(at), book, text, ("A priest", "A tinker")) for at, text in enumerate(asked)]


class ByBytes(Scorer):
    """The question with the most characters need not be the longest."""

    def __init__(self, max_length):
        self.max_length, self.tried = max_length, 0

    def length(self, question):
        return len((question.context + question.text).encode())

    def fits(self, question):
        self.tried += len(question.context)
        return self.length(question) <= self.max_length


class ByTokens(ByBytes):
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=Tokenizer.from_str(_vocabulary()))

    def length(self, question):
        return len(self.tokenizer.encode("\n".join(["Read.", question.context, question.text, *question.options])))


@given(
    st.text("ab .\né", max_size=300),
    st.lists(st.text("aé€", max_size=6), min_size=1, max_size=5),
    st.sampled_from(["truncate", "windows"]),
    st.integers(18, 60),
)
def test_questions_get_the_same_cuts_and_each_fits(book, asked, policy, limit):
    questions, scorer = questions_on(book, asked), ByBytes(limit)
    shorten = Overflow(policy).shortener(questions, scorer)
    shown = [shorten(question)[0] for question in questions]
    assert len({tuple(each.context for each in inputs) for inputs in shown}) == 1
    assert all(scorer.fits(each) for inputs in shown for each in inputs)


def test_truncation_leaves_room_for_the_longest_question_and_no_more():
    questions = questions_on("word " * 100, ["a" * 12, "€" * 10, "b"])
    [shown], spans = Overflow("truncate").shortener(questions, ByBytes(100))(questions[2])
    assert (shown.context, spans) == ("word " * 13 + "word", [[0, 69]])


def test_windows_do_not_try_the_book_with_each_question():
    questions, scorer = questions_on(TEXT * 10, ASKED * 10), ByTokens(200)
    assert too_long(questions, scorer) == questions
    Overflow("windows").shortener(questions, scorer)(questions[0])
    assert scorer.tried < 10 * len(questions[0].context)


def test_a_question_that_fits_keeps_the_whole_context():
    questions = questions_on("word " * 20, ["a" * 30, "b", "c" * 20])
    assert too_long(questions, ByBytes(110)) == questions[::2]


@pytest.mark.parametrize("kind", [ByTokens, ByBytes])
@pytest.mark.parametrize("book", [TEXT * 4, PLAY], ids=["prose", "play"])
def test_a_long_window_is_nearly_filled_from_sizes_that_are_counted_once(monkeypatch, kind, book):
    monkeypatch.setattr("harness.context.passages._MOST_TOKENS_TRIED", 100)
    questions, scorer = questions_on(book), kind(2000)
    shorten = Overflow("retrieve").shortener(questions, scorer)
    shorten(questions[0])
    scorer.tried = 0
    shown = [shorten(question)[0][0] for question in questions]
    assert scorer.tried == (0 if kind is ByTokens else sum(len(each.context) for each in shown))
    assert all(1650 < scorer.length(each) <= 2000 for each in shown)


def test_a_retriever_is_asked_once_for_a_book(long_books):
    calls = []

    class Mine:
        def score(self, passages, queries):
            calls.append(len(queries))
            return np.array([[query.split()[-2] in passage.split() for passage in passages] for query in queries])

    def has_first_option(question):
        return [question.options[0] in question.context.split(), 0.5]

    results = run_evaluation(has_first_option, data=long_books, retriever=Mine(), max_length=150)
    assert (calls, results["truncated"], results["metrics"]["accuracy"]) == ([10, 10], 20, 1)


@pytest.mark.parametrize("policy", ["truncate", "windows"])
def test_a_causal_model_gets_each_cut_once_with_all_of_its_questions(long_books, tiny, monkeypatch, policy):
    calls, score = defaultdict(list), LikelihoodScorer.answer

    def noting(scorer, questions):
        for context in {question.context for question in questions}:
            calls[context].append(sum(question.context == context for question in questions))
        return score(scorer, questions)

    monkeypatch.setattr(LikelihoodScorer, "answer", noting)
    monkeypatch.setattr(scoring, "_GROUP_CHARACTERS", 1)
    monkeypatch.setattr(scoring, "_CALL_CHARACTERS", 3000)
    run_evaluation(tiny("llama"), data=long_books, overflow=policy, max_length=600, where="form=play")
    assert list(calls.values()) == [[10]] * len(calls)
    assert (len(calls) > 1) == (policy == "windows")


def test_a_resumed_run_cuts_where_an_unbroken_one_does(monkeypatch):
    from datasets import Dataset

    rows = [
        {"id": each.id, "work_id": "w", "context": TEXT, "question": each.text, "options": each.options, "label": 0}
        for each in questions_on(TEXT, ASKED[2:] + ASKED[:2])
    ]
    settings, add = {"data": Dataset.from_list(rows), "overflow": "truncate", "max_length": 100}, Journal.add

    def killed(journal, scored, seconds):
        add(journal, scored, seconds)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Journal, "add", killed)
        run_evaluation(context_length, **settings)
    resumed = run_evaluation(context_length, **settings, resume=True)
    assert len({row["scores"][0] for row in predictions(resumed)}) == 1


def context_length(question):
    return [len(question.context), 0]
