import json
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import learned_retriever
from qa_corpus.retrieval import learned
from qa_corpus.retrieval.learned import BookIndex, FeatureExtractor, Features, Learned, LearnedSearch, evidence
from qa_corpus.retrieval.settings import Query

FERRY = Path(learned.__file__).parents[1] / "sample/the-winter-ferry.txt"
FILLER = ["The tide came in and the tide went out again over the grey sand."] * 300
DEED = "She stood a while by the old table, and then she took the key."
ARRIVAL = "Mara had come up the stairs from the street before it was quite dark."
LAMP = "Far off across the water there was a lamp burning in a window."
PASSAGES = [*FILLER, DEED, *FILLER, ARRIVAL, DEED, *FILLER, LAMP, *FILLER]
ASKED = "What does Mara take?", ["A lamp", "A key", "A trumpet"]


def test_a_name_nearby_decides_between_equal_passages():
    assert LearnedSearch(PASSAGES)(*ASKED).overall.argmax() == 602


def test_each_option_has_its_own_best_passage():
    found = LearnedSearch(PASSAGES)(*ASKED)
    assert found.support.argmax() == 1
    assert (found.by_option[0] - found.by_option[1]).argmax() == 903
    assert np.exp(found.support).sum() == pytest.approx(1)


def test_a_book_gives_offsets_within_the_budget():
    book = BookIndex("\n\n".join(PASSAGES))
    spans = book.best(book.search(*ASKED).overall, 60)
    assert f"{ARRIVAL}\n\n{DEED}" in book.book.context(spans)
    assert sum(len(book.book.text[start:end].split()) for start, end in spans) <= 60


def test_an_empty_book_has_no_passages():
    book = BookIndex(" ")
    found = book.search(*ASKED)
    assert book.best(found.overall, 60) == []
    assert np.exp(found.support) == pytest.approx([1 / 3] * 3)


def test_swapping_a_name_keeps_the_best_passage():
    swapped = LearnedSearch([each.replace("Mara", "Quenlith") for each in PASSAGES])
    assert swapped("What does Quenlith take?", ASKED[1]).overall.argmax() == 602


def test_a_book_is_indexed_once_and_no_question_affects_another():
    learned.learned_search.cache_clear()
    retriever, query = Learned(), Query(ASKED[0], tuple(ASKED[1]))
    alone = retriever.score(PASSAGES, [query])
    assert retriever.score(list(PASSAGES), [Query("Who lit the lamp?"), query])[1].tolist() == alone[0].tolist()
    assert learned.learned_search.cache_info().misses == 1


texts = st.lists(st.sampled_from(["Mara", "took", "the", "“key”", "end?", "7", "é", "_", "\n"]), max_size=6).map(
    " ".join
)


@settings(max_examples=25)
@given(st.lists(texts, min_size=1, max_size=5), texts, st.lists(texts | st.text(max_size=9), max_size=5))
def test_any_text_gives_finite_scores_whatever_the_order_of_the_options(passages, question, options):
    found, turned = (LearnedSearch(passages)(question, each) for each in (options, options[::-1]))
    assert np.isfinite(found.overall).tolist() == [True] * len(passages)
    assert found.by_option == pytest.approx(turned.by_option[::-1], abs=1e-4)


def test_the_network_that_is_fitted_is_the_one_that_runs():
    features, weights = FeatureExtractor(PASSAGES[595:610]).features(*ASKED), learned.shipped_model().network
    batch = Features(*(torch.tensor(each)[None] for each in features))
    [fitted] = evidence({name: torch.tensor(each) for name, each in weights.items()}, batch, torch)
    assert fitted.numpy() == pytest.approx(evidence(weights, features), abs=1e-4)


def test_the_script_fits_weights_in_the_shipped_form(sample_build, tmp_path):
    learned_retriever.fit(sample_build, tmp_path / "weights.json")
    made, shipped = (json.loads(path.read_text()) for path in (tmp_path / "weights.json", learned.WEIGHTS_FILE))
    assert made.keys() == shipped.keys()
    for name, values in shipped["network"].items():
        assert np.isfinite(made["network"][name]).sum() == np.size(values)


def test_ask_takes_it_by_name(cli):
    asked = FERRY, "Who takes the seasick inspector a bucket?", "Anders", "Tobin", "--model=baseline:overlap", "--json"
    passages = json.loads(cli("ask", *asked, "--retriever=learned").out)["passages"]
    assert any("bucket" in each["text"] for each in passages)
    assert passages != json.loads(cli("ask", *asked).out)["passages"]
