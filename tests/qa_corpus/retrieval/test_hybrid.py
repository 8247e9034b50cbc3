import numpy as np
import pytest

from qa_corpus.retrieval.descriptions import CastIndex, description_in
from qa_corpus.retrieval.hybrid import Encoded, MeaningIndex, in_turns
from qa_corpus.retrieval.retrievers import make_retriever
from qa_corpus.retrieval.selection import best_first
from qa_corpus.retrieval.settings import Query, RetrievalSettings

SYNONYMS = {"hives": "bees", "dahlias": "flowers", "mariner": "sailor"}
FILLER = [f"word{number} other{number} third{number}" for number in range(60)]


def encode(texts):
    """Each word has a random vector, which its synonym shares."""
    encoded = []
    for text in texts:
        ids, meanings = ([int.from_bytes(word.encode()) % 10**9 for word in words] for words in _words(text))
        vectors = np.array([np.random.default_rng(each).normal(size=200) for each in meanings])
        encoded.append(Encoded(vectors.mean(axis=0), np.array(ids), vectors))
    return encoded


def _words(text):
    return text.split(), [SYNONYMS.get(word, word) for word in text.split()]


def test_a_paraphrased_option_is_found_beside_the_questions_subject():
    passages = [*FILLER[:20], "baker keeps hives", *FILLER[20:40], "mariner grows dahlias", *FILLER[40:]]
    evidence = MeaningIndex(passages, encode).evidence(Query("sailor hobby", ("bees", "flowers")))
    assert np.unravel_index(evidence.argmax(), evidence.shape) == (1, 41)
    assert evidence[0, 20] > np.delete(evidence[0], [20, 41]).max()


@pytest.mark.parametrize(
    ("question", "text", "gender"),
    [
        ("What pet has the old woman who cuts the rope?", "the woman who cuts the rope?", "female"),
        ("Where is the wife of the man born whose boat sinks?", "the man whose boat sinks?", "male"),
        ("What is sold by the chandler, whom nobody trusts?", "the person whom nobody trusts?", None),
    ],
)
def test_a_description_is_a_relative_clause_with_its_noun(question, text, gender):
    assert description_in(question) == (text, gender)


@pytest.mark.parametrize("question", ["Who cuts the rope?", "To whom does Anders write?", "Is the whole crew lost?"])
def test_a_question_word_describes_nobody(question):
    assert description_in(question) is None


@pytest.mark.parametrize(("culprit", "other", "option"), [("Anders", "Tobin", 0), ("Tobin", "Anders", 1)])
def test_the_passage_about_the_one_described_outranks_its_decoy(culprit, other, option):
    events = ["Mr. Anders keeps hives", "Mr. Tobin keeps dahlias", f"Mr. {other} sleeps", f"Mr. {culprit} cuts rope"]
    passages = [passage for place, event in enumerate(events) for passage in [event, *FILLER[place::4], *FILLER[:20]]]
    evidence = MeaningIndex(passages, encode).evidence(Query("what keeps the man who cuts rope", ("bees", "flowers")))
    assert np.unravel_index(evidence.argmax(), evidence.shape) == (option, passages.index(events[option]))


@pytest.mark.parametrize(("named", "is_ruled_out"), [("Ann", True), ("Ann’s aunt", True), ("Annie", False)])
def test_only_a_whole_name_in_the_question_rules_its_bearer_out(named, is_ruled_out):
    passages = ["Then Ann said that she would cut it.", *FILLER, "Then Annie said that she slept."]
    question = f"What does the one who cuts it give to {named}?"
    about = CastIndex(passages).about(description_in(question), -np.arange(len(passages), dtype=float), question)
    assert (about[0] == 0) == is_ruled_out


def test_the_two_rankings_take_turns():
    literal = np.arange(20.0)[None]
    assert best_first(in_turns(literal, -literal)[0])[:5].tolist() == [0, 19, 1, 2, 18]


@pytest.mark.parametrize("query", [Query("Who?"), Query("", ("the",)), Query("Which goat?", ("a", "a", "Its horn"))])
def test_any_query_and_passage_get_a_score_whatever_the_options_order(tiny, query):
    retriever = make_retriever(RetrievalSettings(retriever="hybrid", retriever_model=tiny("encoder"), device="cpu"))
    passages = ["The goat had one horn.", "...", "", "It was so.", "long " * 2000]
    scores = retriever.score(passages, [query, query._replace(options=query.options[::-1])])
    assert scores.shape == (2, 5) and np.isfinite(scores).all() and (scores[0] == scores[1]).all()
