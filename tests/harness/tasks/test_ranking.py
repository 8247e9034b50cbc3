import os
from dataclasses import replace
from pathlib import Path

import datasets
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparknotes_qa
from harness import run_evaluation, run_training
from harness.endpoints.scoring import EndpointScorer
from harness.outputs import Answer
from harness.runs.comparison import compare_runs
from harness.scorers.prompting import LettersScorer
from harness.tasks.cast import CastQuestion
from harness.tasks.predictions import Prediction
from harness.tasks.ranking import RankingTask, rank_of
from harness.tasks.shortlist import SHORTLIST, for_all_options, prior, shortlisted
from qa_corpus import InputError
from qa_corpus.characters.aliases import find_characters
from tests.casts import write_questions
from tests.loopback import says
from tests.support import predictions

RANKER = "baseline:character-ranker"
NAMES = [f"Name{number}" for number in range(300)]
QUESTION = CastQuestion(
    "q", "Name9 ran.\n\nName7 sat.", "Who met Name0?", tuple(NAMES), tuple(zip(NAMES)), tuple(range(400, 100, -1))
)


@pytest.fixture(scope="module")
def who(tmp_path_factory):
    folder, before = tmp_path_factory.mktemp("who"), os.getcwd()  # noqa: PTH109
    os.chdir(folder)
    source = write_questions(["train", "validation", "test", "test"])
    sparknotes_qa.build(source, out=folder / "data", configs="gutenberg_who", books="books", pretraining_questions=5)
    os.chdir(before)
    return folder / "data"


def test_metrics_come_from_the_ranks():
    scores = [9, 8, 7, 6, 5, 4]
    made = [
        Prediction.model_construct(
            work_id="w", scores=scores, prediction=0, rank=rank_of(label, scores), answer_coverage=coverage
        )
        for label, coverage in [(0, 1.0), (1, 1.0), (4, 0.5), (5, 0.5)]
    ]
    metrics = RankingTask.metrics(made)
    assert (metrics["p_at_1"], metrics["p_at_5"]) == (0.25, 0.75)
    assert metrics["mrr"] == pytest.approx((1 + 1 / 2 + 1 / 5 + 1 / 6) / 4)
    assert metrics["answer_coverage"] == pytest.approx(4 / 6)


def test_a_reply_that_names_nobody_earns_nothing(who, server):
    server.pages["/v1/chat/completions"] = [says("No idea.")]
    results = run_evaluation("m", data=who, endpoint=f"{server.url}/v1", out="run")
    assert [results["metrics"][name] for name in ["p_at_1", "p_at_5", "mrr"]] == [0, 0, 0]
    assert results["replies"]["unanswered"] == results["n"]


def test_replies_about_a_shortlist_are_rescored_as_they_were_scored(who, server, cli):
    server.pages["/v1/chat/completions"] = [says("ANSWER: B"), says("No idea."), says("ANSWER: A")]
    run_evaluation("m", data=who, endpoint=f"{server.url}/v1", out="run")
    assert cli("rescore", "run", "--out=again").status == 0
    assert Path("again/predictions.jsonl").read_bytes() == Path("run/predictions.jsonl").read_bytes()


def test_a_tie_is_no_win():
    assert [rank_of(label, [1.0, 1.0, 1.0]) for label in range(3)] == [1, 2, 3]


def test_the_longest_alias_wins():
    found = find_characters("Mrs.\nVale met Vale’s son, not Valerie.", (("Vale",), ("Mrs. Vale",)))
    assert [(each.option, each.start, each.end) for each in found] == [(1, 0, 9), (0, 14, 18)]


def test_the_shortlist_favours_the_context_and_avoids_the_question():
    assert shortlisted(QUESTION, 99).options == ("Name9", "Name7", *NAMES[1:7])


def test_a_model_reads_the_sentences_that_bear_on_the_question():
    context = "It rained. The mill burned. Nobody came.\n\nIt snowed. The wind fell. Name3 owned the mill."
    asked = replace(QUESTION, text="Who has the mill?", context=context)
    assert [shortlisted(asked, words).context for words in (4, 7, 99)] == [
        "Name3 owned the mill.",
        "The mill burned. Name3 owned the mill.",
        context,
    ]


@given(st.lists(st.floats(-1e4, 1e4), min_size=SHORTLIST, max_size=SHORTLIST))
def test_a_model_reorders_only_the_shortlist(scores):
    def order(values):
        return sorted(range(len(NAMES)), key=lambda at: -values[at])

    ranked = order(for_all_options(QUESTION, Answer(scores=scores), 1).scores)
    assert ranked[SHORTLIST:] == order(prior(QUESTION))[SHORTLIST:]


@pytest.mark.parametrize(("scorer", "sure"), [(LettersScorer, 30.0), (EndpointScorer, 1.0)])
def test_a_sure_model_overrules_the_prior(scorer, sure):
    scores = for_all_options(
        QUESTION, Answer(scores=[0.0] * (SHORTLIST - 1) + [sure]), scorer.capabilities.logit_scale
    ).scores
    assert NAMES[scores.index(max(scores))] == shortlisted(QUESTION, 99).options[-1]


def test_the_frequency_baselines_count_mentions(who):
    book, context = (run_evaluation(f"baseline:{name}-frequency", data=who) for name in ["book", "context"])
    assert (book["task"], book["n"], book["answer_in_context"]) == ("ranking", 8, 1.0)
    assert {each["prediction"] for each in predictions(book)} == {0}
    assert all(each["scores"][each["label"]] == 2 for each in predictions(context))
    assert compare_runs(book["run_folder"], context["run_folder"])["metric"] == "p_at_1"


def test_generated_questions_are_never_scored(who):
    assert run_evaluation("baseline:shortlist", data=who, split="train")["n"] == 4


@pytest.mark.parametrize("kind", ["t5", "gpt2", "nli"])
def test_any_model_scores_every_candidate(who, tiny, kind):
    results = run_evaluation(tiny(kind), data=who, limit=2, max_length=200)
    assert [len(each["scores"]) for each in predictions(results)] == [11, 11]
    assert results["shortlist"] == {"candidates": SHORTLIST, "words": 110}


def test_coverage_is_printed_beside_the_score(cli, who):
    assert "a candidate for 80.0%" in cli("evaluate", "baseline:shortlist", "--data", who).out


@pytest.mark.parametrize("model", ["baseline:bookqa", "baseline:bookqa-pretrained"])
def test_the_network_learns_and_is_then_a_model(who, model):
    record = run_training(model, data=who, out="model", max_steps=25, learning_rate=0.01)
    assert record["n_generated"] == (5 if model.endswith("pretrained") else 0)
    results = run_evaluation("model", data=who)
    assert (results["scorer"], results["metrics"]["p_at_1"]) == ("bookqa", 1.0)


def test_the_ranker_reads_the_book_unless_the_book_is_closed(who):
    opened, closed = (run_evaluation(RANKER, data=who, closed_book=each) for each in (False, True))
    assert opened["metrics"]["mrr"] > closed["metrics"]["mrr"]
    assert len({tuple(each["scores"]) for each in predictions(closed)}) == 2  # One question names somebody.


def test_rows_without_their_book_are_read_by_their_contexts_in_a_run_of_their_own(who, caplog):
    rows = datasets.load_dataset(str(who), split="test")
    with_book, without = (run_evaluation(RANKER, data=each) for each in (rows, rows.remove_columns("book_text")))
    assert with_book["rows_hash"] == without["rows_hash"]
    assert with_book["run_key"] != without["run_key"]
    assert without["metrics"]["mrr"] > run_evaluation(RANKER, data=rows, closed_book=True)["metrics"]["mrr"]
    assert "only their contexts are read" in caplog.text


def test_a_filter_that_drops_the_row_with_the_book_is_refused(who):
    rows = datasets.load_dataset(str(who), split="test").filter(lambda row: not row["book_text"])
    with pytest.raises(InputError, match=r"book_text.*--where"):
        run_evaluation(RANKER, data=rows)
    assert run_evaluation(RANKER, data=who, where=f"id={rows[0]['id']}")["n"] == 1


def test_without_generated_rows_pretraining_makes_its_questions_from_the_books():
    sparknotes_qa.build(write_questions(["train"]), out="plain", configs="gutenberg_who", books="books")
    assert run_training("baseline:bookqa-pretrained", data="plain", out="model", max_steps=1)["n_generated"] == 5


def test_misuse_names_the_remedy(who, sample_build):
    for cause, call in {
        "Use --config gutenberg_who": lambda: run_evaluation("baseline:book-frequency", data=sample_build),
        "no weights yet": lambda: run_evaluation("baseline:bookqa", data=who),
        "neither controls": lambda: run_evaluation("baseline:shortlist", data=who, controls=True),
        "takes no --lora": lambda: run_training("baseline:bookqa", data=who, out="a", lora=4),
        "for each option": lambda: run_training("baseline:bookqa", data=sample_build, config="summary", out="b"),
    }.items():
        with pytest.raises(InputError, match=cause):
            call()
