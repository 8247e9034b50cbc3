import json
import pickle
import sqlite3
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

import sparknotes_qa
from qa_corpus import InputError
from qa_corpus.english.text import sentence_spans, texts_of
from qa_corpus.retrieval.book_text import fixed_chunks, sentence_chunks
from qa_corpus.retrieval.infersent import InferSent
from qa_corpus.retrieval.neural import SentenceEncoder, _prefixes
from qa_corpus.retrieval.retrievers import make_retriever, score_passages
from qa_corpus.retrieval.selection import best_first, context_of, within_budget
from qa_corpus.retrieval.settings import Query, RetrievalSettings
from tests.support import QUESTIONS, SUMMARY, read_json, section, snapshot, write, write_sections
from tests.tiny_models import save_tiny_model

METHODS = ["bm25", "tfidf", "tfidf-pair", "bert", "sbert", "infersent", "fusion", "rerank"]
texts = st.lists(st.sampled_from(["Mara", "swims", "far.", "Why?", "\n\n", "the"]), max_size=50).map(" ".join)


@pytest.fixture
def infersent_files():
    torch.manual_seed(0)
    lstm = torch.nn.LSTM(4, 6, bidirectional=True)
    torch.save({f"enc_lstm.{name}": tensor for name, tensor in lstm.state_dict().items()}, "infersent.pkl")
    vectors = {word: torch.randn(4) for word in ["<p>", "</p>", "Mara", "storm", "spring", "ferry", "."]}
    write("words.vec", "7 4\n" + "".join(f"{w} {' '.join(map(str, v.tolist()))} \n" for w, v in vectors.items()))
    return lstm, vectors


@pytest.fixture
def retriever(tiny, infersent_files):
    def make(name, **settings):
        kinds = {"bert": "encoder", "sbert": "embedding", "fusion": "embedding", "rerank": "reranker"}
        if name == "infersent":
            settings |= {"retriever_model": "infersent.pkl", "word_vectors": "words.vec"}
        elif name in kinds:
            settings = {"retriever_model": tiny(kinds[name])} | settings
        return make_retriever(RetrievalSettings(retriever=name, **settings))

    return make


@pytest.fixture
def embedded(monkeypatch):
    seen, encode = [], SentenceEncoder.encode

    def watched(self, texts, role):
        seen.extend((role, text) for text in texts)
        return encode(self, texts, role)

    monkeypatch.setattr(SentenceEncoder, "encode", watched)
    return seen


@pytest.mark.parametrize("name", [name for name in METHODS if name != "rerank"])
def test_a_sentence_finds_its_own_paragraph(retriever, name):
    assert retriever(name).score(SUMMARY, [Query("A storm wrecks the ferry.")]).argmax() == 1


@pytest.mark.parametrize("name", METHODS)
def test_ties_stop_words_and_empty_texts_give_a_defined_order(retriever, name):
    for passages, query in [(["Mara swims"] * 3, "Mara"), (["?"] * 3, "the of"), ([""] * 3, "")]:
        [scores] = score_passages(retriever(name), passages, [[Query(query)]])
        assert np.isfinite(scores).all()
        assert best_first(scores).tolist() == [0, 1, 2]
    assert score_passages(retriever(name), [], [[Query("Mara")]]).shape == (1, 0)


def test_pair_tfidf_equals_fitting_a_vectorizer_to_each_pair(retriever):
    query = "The storm, the ferry and the green tower"
    pairs = [TfidfVectorizer().fit_transform([passage, query]).toarray() for passage in SUMMARY]
    assert retriever("tfidf-pair").score(SUMMARY, [Query(query)])[0] == pytest.approx(
        [one @ other for one, other in pairs]
    )


def test_pooling(retriever):
    best, mean, total, whole = (
        retriever("sbert", pooling=pooling).score(SUMMARY, [Query("A storm wrecks the ferry."), Query(SUMMARY[1])])[
            :, 1
        ]
        for pooling in ["best-sentence", "mean", "sum", "whole"]
    )
    assert (best[0], whole[1]) == pytest.approx((1, 1), abs=1e-5)
    assert mean == pytest.approx(total)
    assert mean[0] < 0.9999


def test_infersent_is_a_max_pooled_lstm_that_ignores_padding_and_unknown_words(infersent_files):
    lstm, vectors = infersent_files
    encoder = InferSent(Path("infersent.pkl"), Path("words.vec"), "cpu")
    expected = lstm(torch.stack([vectors[word] for word in ["<p>", "Mara", ".", "</p>"]]))[0].amax(0).tolist()
    assert encoder.encode(["Mara sings.", "storm " * 9], "passage")[0].tolist() == pytest.approx(expected, abs=1e-6)


def test_infersent_refuses_code_in_its_weights_and_vectors_of_another_size(retriever):
    write("words.vec", "Mara 1 2 3\n")
    with pytest.raises(InputError, match="does not have 4 numbers"):
        retriever("infersent").score(SUMMARY, [Query("Mara")])

    class Touch:
        def __reduce__(self):
            return Path.touch, (Path("ran"),)

    write("infersent.pkl", pickle.dumps(Touch(), protocol=2))
    with pytest.raises(InputError, match="not InferSent's weights"):
        retriever("infersent").score(SUMMARY, [Query("Mara")])
    assert not Path("ran").exists()


def test_prefixes_come_from_the_model_or_its_family():
    assert _prefixes("me/mine", {"query": "Q ", "document": "D "}, None) == {"query": "Q ", "passage": "D "}
    assert _prefixes("intfloat/e5-small-v2", {"query": ""}, None) == {"query": "query: ", "passage": "passage: "}
    assert _prefixes("me/mine", {}, None) == {"query": "", "passage": ""}


def test_each_text_is_embedded_once_and_a_second_build_embeds_nothing(cli, tiny, embedded):
    cli("build", write_sections(), "--retriever", tiny("embedding"), "--chunk-words", 8, "--out", "first")
    assert len(embedded) == len(set(embedded)) == 6 + 2
    cli("build", write_sections(), "--retriever", tiny("embedding"), "--chunk-words", 8, "--out", "second")
    assert len(embedded) == 8
    assert snapshot("first") == snapshot("second")
    assert str(tiny("embedding").parent) not in Path("first/manifest.json").read_text()


@pytest.mark.parametrize("damage", ["file", "vector"])
def test_a_damaged_cache_is_rebuilt(retriever, embedded, damage):
    expected = retriever("sbert").score(SUMMARY, [Query("Mara")])
    for path in Path("cache/vectors").iterdir():
        if damage == "file":
            write(path, path.read_bytes()[:200])
        else:
            with sqlite3.connect(path) as database:
                database.execute("UPDATE vectors SET vector = zeroblob(length(vector))")
    for _ in range(2):
        assert (retriever("sbert").score(SUMMARY, [Query("Mara")]) == expected).all()
    assert len(embedded) == 2 * 7


def test_new_weights_in_the_same_folder_are_embedded_anew(retriever):
    first, second = (
        retriever("bert", retriever_model=save_tiny_model("encoder", "model", seed)).score(SUMMARY, [Query("Mara")])
        for seed in [0, 1]
    )
    assert not np.allclose(first, second)


@given(texts, st.integers(1, 12), st.integers(0, 11))
def test_chunks_cover_the_text_and_keep_sentences_whole(text, size, overlap):
    chunks = sentence_chunks(text, size, overlap % size, longest=100)
    sentences = sentence_spans(text)
    assert all(any(start <= first and last <= end for start, end in chunks) for first, last in sentences)
    assert all(chunk in sentences or len(text[slice(*chunk)].split()) <= size for chunk in chunks)
    assert all(len(text[later[0] : earlier[1]].split()) <= overlap % size for earlier, later in pairwise(chunks))


@given(texts, st.integers(1, 12))
def test_fixed_chunks_are_runs_of_n_words(text, size):
    words = text.split()
    runs = [words[start : start + size] for start in range(0, len(words), size)]
    assert [chunk.split() for chunk in texts_of(text, fixed_chunks(text, size))] == runs


@given(texts, st.integers(1, 12), st.integers(0, 20), st.randoms())
def test_a_context_is_in_reading_order_and_within_its_budget(text, size, spare, random):
    chunks = sentence_chunks(text, size, size // 2, longest=size + spare)
    chosen = within_budget(text, random.sample(chunks, len(chunks)), size + spare)
    assert bool(chosen) == bool(text.strip())
    assert len(context_of(text, chosen).split()) <= size + spare
    assert all(earlier[1] < later[0] for earlier, later in pairwise(chosen))


def test_a_summary_without_sentence_ends_is_still_cut_to_the_budget():
    source = write_sections(section(summary=["sea " * 300 + "Tobias ashore letters " + "sea " * 300]))
    context = sparknotes_qa.load("chunked", sources=source, split="test", budget=30)[0]["context"]
    assert (len(context.split()), "Tobias" in context) == (30, True)


def test_the_correct_option_chooses_training_contexts_only(cli):
    vague = {"answers": ["Storm wrecks ferry", "Inspector"], "label": 1}
    splits = {"train": "What?", "validation": "Which?", "test": "How?"}
    source = write_sections(
        *(section(title=split, split=split, qa_list=[vague | {"question": splits[split]}]) for split in splits)
    )
    rows = sparknotes_qa.load("paragraph", sources=source, train_query="correct-option")
    assert [rows[split][0]["context"] for split in splits] == [SUMMARY[2], SUMMARY[1], SUMMARY[1]]
    cli("build", source, "--train-query", "correct-option")
    assert read_json("sparknotes_qa/manifest.json")["settings"]["train_query"] == "correct-option"
    outcome = cli("evaluate", "baseline:overlap", "--config", "paragraph", "--split", "all")
    assert "1 of 3 contexts were chosen with the answer key" in outcome.out


def test_the_retrieval_command_measures_ranks(cli):
    labelled = [QUESTIONS[0] | {"p_label": 1}, {"question": "Is it?", "answers": ["a", "b"], "label": 0, "p_label": 2}]
    measured = json.loads(cli("retrieval", write_sections(section(qa_list=labelled)), "--json").out)
    assert [measured[name] for name in ["mrr", "recall_at_1", "recall_at_3"]] == pytest.approx([2 / 3, 0.5, 1])
    assert measured["random"]["mrr"] == pytest.approx(11 / 18)
    assert "random order" in cli("retrieval", "quiz.json").out
    assert "p_label" in cli("retrieval", write_sections()).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--retriever", "bm52"], "Unknown retriever 'bm52'. Choose from: bm25, proximity, learned"),
        (["--retriever", "infersent"], "needs two files"),
        (["--query", "correct-option"], "--train-query"),
        (["--chunk-words", 50, "--budget", 20], "Raise --budget"),
        (["--chunk-words", 10, "--chunk-overlap", 10], "from 0 to 9"),
    ],
)
def test_a_slip_in_the_settings_is_named(cli, options, message):
    outcome = cli("build", *options)
    assert (outcome.status, message in outcome.err) == (1, True)
