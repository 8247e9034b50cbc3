import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import qa_corpus
from harness import Answer, run_evaluation, run_retrieval
from harness.baselines.who_ranker import rank_characters
from harness.context.passages import retrieved_spans
from harness.evaluation.sweep import run_sweep
from harness.publishing.pages import score_meaning
from harness.publishing.report.questions import texts_of_run
from harness.publishing.report.readings import readings
from harness.publishing.tables.formats import table_text
from harness.questions import Question
from harness.runs.folder import read_run
from harness.scorers.protocol import Scorer
from harness.systems import novel_reader
from harness.systems.novel_reader import NovelReader, Recipe
from harness.tasks.cast import CastQuestion
from harness.tasks.rows import open_rows
from qa_corpus import InputError
from qa_corpus.retrieval.learned import Learned
from tests.long_books import BOOKS
from tests.loopback import says
from tests.support import predictions

STORY_FILE = Path(qa_corpus.__file__).parent / "sample/the-winter-ferry.txt"
ASKED = Question(
    "q", STORY_FILE.read_text(), "Who takes the seasick inspector a bucket?", ("Anders", "Tobin", "Linnet")
)

CAST = ("Anders", "Tobin", "Linnet", *(f"Stranger {letter}" for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
WHO = CastQuestion("q", "Nothing.", ASKED.text, CAST, tuple(zip(CAST)), (9, 8, 7, *[1] * 26), book=ASKED.context)


class Watching(Scorer):
    def __init__(self, score):
        self.seen, self._score = [], score

    def answer(self, questions):
        self.seen += questions
        return [Answer(scores=[self._score(each, option) for option in each.options]) for each in questions]


def answer(model, question, words):
    return NovelReader(model, Learned(), Recipe(words=words)).answer([question])[0]


@pytest.fixture(autouse=True)
def _tiny_models(monkeypatch, tiny):
    monkeypatch.setattr(novel_reader, "RECIPE", Recipe(str(tiny("t5")), str(tiny("encoder")), words=120))


def test_the_models_scores_become_probabilities():
    scores = answer(Watching(lambda _, option: 3.0 * (option == "Linnet")), ASKED, 60).scores
    assert np.exp(scores) == pytest.approx(np.exp([0, 0, 3]) / np.exp([0, 0, 3]).sum())


def test_the_offsets_are_those_of_the_passages_that_the_model_read():
    model = Watching(lambda *_: 0.0)
    scored = answer(model, ASKED, 100)
    read = " ".join(ASKED.context[start:end] for start, end in scored.context_spans).split()
    assert "bucket" in model.seen[0].context and set(read) <= set(model.seen[0].context.split())
    assert scored.truncated and 60 < len(read) <= 100


@pytest.mark.parametrize("context", ["", " ", "Tobin took it."])
def test_a_short_text_is_read_whole(context):
    model = Watching(lambda *_: 0.0)
    scored = answer(model, replace(ASKED, context=context), 60)
    assert [each.context for each in model.seen] == [context]
    assert not scored.truncated and np.exp(scored.scores).sum() == pytest.approx(1)


def test_a_run_has_the_passages_and_its_controls(sample_build):
    results = run_evaluation("reader:novel", data=sample_build, config="gutenberg", limit=3, controls=True)
    assert results["model"] == "reader:novel" and len(results["controls"]) == 3
    assert all(row["context_spans"] for row in predictions(results))
    assert "3 of 3 contexts were read in passages that the system chose itself." in results["notes"]
    assert "search of the whole text" in score_meaning(read_run(results["run_folder"]).results)


def test_it_reads_what_the_hybrid_retriever_finds(tiny, sample_build):
    asked = {"data": sample_build, "split": "all"}
    search = run_retrieval("hybrid", retriever_model=tiny("encoder"), budget=120, out="search", **asked)
    found = predictions(search)[0]
    [read] = predictions(run_evaluation("reader:novel", config="gutenberg", where=f"id={found['id']}", **asked))
    assert read["words_given"] == found["words_cited"] and read["context_spans"][0][0] == min(found["evidence"])[0]


def test_around_a_section_the_offsets_are_those_of_the_passages_in_the_book(long_books):
    results = run_evaluation(
        "reader:novel", data=long_books, overflow="around-section", max_length=400, where="id=a-middle-0"
    )
    [row] = predictions(results)
    read = " ".join(BOOKS[0]["text"][start:end] for start, end in row["context_spans"]).split()
    assert "a5x1" in read and len(read) <= 120 and set(read) <= set(BOOKS[0]["text"].split())


def test_an_entailment_pair_keeps_its_one_score():
    scored = answer(Watching(lambda *_: -2.5), replace(ASKED, options=("Tobin took it.",)), 60)
    assert scored.scores == [-2.5]


@pytest.mark.parametrize("words", [60, None])
def test_of_a_whole_cast_the_model_reads_the_rankers_best_in_the_book(words):
    ranked = np.argsort(np.negative(rank_characters(WHO)), kind="stable").tolist()
    model = Watching(lambda _, option: 50.0 * (option == CAST[ranked[7]]))
    model.fits = lambda question: len(question.options) <= 26 and len(question.context) < 600
    scored = answer(model, WHO, words)
    [seen] = model.seen
    assert seen.options == tuple(CAST[at] for at in ranked[:8])
    assert "bucket" in seen.context and any("bucket" in WHO.book[start:end] for start, end in scored.context_spans)
    assert np.argsort(np.negative(scored.scores), kind="stable").tolist() == [ranked[7], *ranked[:7], *ranked[8:]]


def test_a_run_on_who_questions_is_reported_with_the_passages_of_the_book(sample_build):
    asked = {"data": sample_build, "config": "gutenberg_who", "limit": 1}
    run = read_run(run_evaluation("reader:novel", **asked)["run_folder"])
    [row], texts = run.predictions, texts_of_run(run, lambda _: open_rows(sample_build, "gutenberg_who", "test"))
    [reading] = readings([texts.asked[row.id]])
    assert reading.context == texts.examples[row.id].question.book
    assert 0 < sum(len(reading.context[start:end].split()) for start, end in reading.shown) <= 120
    assert run.results.shortlist is None and "character ranker" in score_meaning(run.results)
    [closed] = predictions(run_evaluation("reader:novel", **asked, closed_book=True))
    assert closed["rank"] and not closed["truncated"]


def test_a_table_has_one_row_for_it_and_no_path(tiny, sample_build):
    for config, reader in [("gutenberg", None), ("open", None), ("gutenberg", str(tiny("t5")))]:
        run_evaluation("reader:novel", data=sample_build, config=config, reader=reader, limit=1)
    rows = [line.split(",")[0] for line in table_text(["runs"], "csv").splitlines()]
    assert rows[1:-2] == ["reader:novel", f"reader:novel with {tiny('t5').name}"]


def test_a_sweeps_flags_for_other_models_pass_it_by(server, long_books):
    server.pages["/v1/chat/completions"] = [says("A")]
    flags = {"endpoint": f"{server.url}/v1", "retriever": "proximity", "max_tokens_total": 10**6, "limit": 1}
    found = run_sweep(["reader:novel", "served"], data=long_books, out=Path("runs"), **flags)
    assert (found["failed"], len(server.posted)) == (0, 1)
    with pytest.raises(InputError, match="--reader has no effect"):
        run_sweep(["baseline:overlap"], data=long_books, out=Path("runs"), reader="x")


def test_another_model_gets_as_many_passages_as_fit(tiny, sample_build):
    def characters_read(max_length):
        settings = {"reader": str(tiny("llama")), "max_length": max_length, "limit": 1}
        results = run_evaluation("reader:novel", data=sample_build, config="gutenberg", **settings)
        assert results["model"] == f"reader:novel with {tiny('llama').name}" and not results.get("max_length_unused")
        return sum(end - start for start, end in predictions(results)[0]["context_spans"])

    assert characters_read(1000) > 2 * characters_read(300)


def test_a_model_that_cannot_read_the_book_gets_the_retrievers_best_passages():
    model = Watching(lambda *_: 0.0)
    model.fits = lambda question: len(question.context) < 600
    spans = answer(model, ASKED, None).context_spans
    assert spans == list(map(list, retrieved_spans(ASKED, model, retriever=Learned())))
    assert "bucket" in model.seen[0].context


def test_a_served_model_reads_the_passages(server, sample_build):
    server.pages["/v1/chat/completions"] = [says("ANSWER: B")]
    settings = {"reader": "served", "endpoint": f"{server.url}/v1", "max_length": 300, "limit": 2}
    results = run_evaluation("reader:novel", data=sample_build, config="gutenberg", **settings)
    assert [(row["prediction"], bool(row["context_spans"])) for row in predictions(results)] == [(1, True)] * 2


@pytest.mark.parametrize("options", [ASKED.options, ()])
def test_ask_shows_the_passages(cli, options):
    found = json.loads(cli("ask", STORY_FILE, ASKED.text, *options, "--model", "reader:novel", "--json").out)
    assert found["model"] == "reader:novel"
    assert any("bucket" in passage["text"] for passage in found["passages"])


@pytest.mark.parametrize(
    ("model", "settings", "cause"),
    [
        ("reader:nvel", {}, "reader:novel"),
        ("baseline:overlap", {"reader": "x"}, "--reader has no effect"),
        ("reader:novel", {"overflow": "truncate"}, "Leave out --overflow truncate"),
        ("reader:novel", {"endpoint": "http://127.0.0.1:1/v1"}, "needs --reader"),
        ("reader:novel", {"scorer": "letters"}, "--reader"),
    ],
)
def test_flags_that_do_not_apply_are_refused(sample_build, model, settings, cause):
    with pytest.raises(InputError, match=cause):
        run_evaluation(model, data=sample_build, config="gutenberg", **settings)
