import numpy as np
import pytest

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


def test_the_two_rankings_take_turns():
    literal = np.arange(20.0)[None]
    assert best_first(in_turns(literal, -literal)[0])[:5].tolist() == [0, 19, 1, 2, 18]


@pytest.mark.parametrize("query", [Query("Who?"), Query("", ("the",)), Query("Which goat?", ("a", "a", "Its horn"))])
def test_any_query_and_passage_get_a_score_whatever_the_options_order(tiny, query):
    retriever = make_retriever(RetrievalSettings(retriever="hybrid", retriever_model=tiny("encoder"), device="cpu"))
    passages = ["The goat had one horn.", "...", "", "It was so.", "long " * 2000]
    scores = retriever.score(passages, [query, query._replace(options=query.options[::-1])])
    assert scores.shape == (2, 5) and np.isfinite(scores).all() and (scores[0] == scores[1]).all()
