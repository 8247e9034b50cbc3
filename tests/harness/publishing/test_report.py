import json
import shutil
from pathlib import Path

import pytest
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

from harness import run_evaluation
from harness.publishing.pages import difference_sentence, verdict
from harness.publishing.report.readings import MOST_CONTEXT_CHARACTERS, Pieces, Reading
from harness.runs.comparison import compare_runs
from harness.runs.folder import read_run, write_run
from tests.loopback import says
from tests.quizzes import write_quiz
from tests.support import QUESTIONS, SUMMARY, predictions, relabel, section, snapshot, write, write_sections

FILLER = "The tide came in and went out again.\n\n" * (MOST_CONTEXT_CHARACTERS // 38 + 20)
DECOY, EVIDENCE = "Tobias may carry gold ashore one day.", "Tobias swims ashore with a tin of letters."
BOOK = f"It begins. {DECOY}\n\n{FILLER}{EVIDENCE}\n\n{FILLER}It ends."


def page():
    return html.fromstring(Path("report.html").read_bytes())


def lists():
    return [json.loads(script.text) for script in page().xpath("//script[@type='application/json']")]


def shown(stored, reading):
    return ["".join(stored["pieces"][first:last]) for first, last in reading["parts"]]


def read_by(run=0):
    """What the page says of the first question's context, and the parts that it shows."""
    (stored,) = lists()
    reading = stored["readings"][stored["questions"][0]["answers"][run]["reading"]]
    return reading, shown(stored, reading)


def run_on_book(out="run", **stored):
    """`stored` stands in for what a model with a limit would have recorded."""
    start = BOOK.index(EVIDENCE)
    question = {"id": "q", "question": QUESTIONS[0]["question"], "options": QUESTIONS[0]["answers"], "label": 1}
    question |= {"section_start": start - 190, "section_end": start + 234}
    Dataset.from_list([{"work_id": "w", "text": BOOK, "questions": [question]}]).to_parquet("books/test.parquet")
    run_evaluation("baseline:longest", data="books", out=out)
    folder, results, (prediction,) = read_run(out)
    results.overflow = stored.pop("overflow", results.overflow)
    write_run(folder, results, [prediction.model_copy(update=stored)])


def test_a_folder_of_runs_is_reported_and_runs_of_one_model_are_told_apart(cli):
    cli("build", write_sections(section()), "--config=summary")
    for seed in [1, 2]:
        run_evaluation("baseline:random", seed=seed, out=f"grid/{seed}")
    assert cli("report", "grid").status == 0
    page = Path("report.html").read_text()
    assert all(f", baseline:random (seed {seed})</option>" in page for seed in [1, 2])


def test_a_run_is_called_by_its_name(cli, sample_build):
    relabel(run_evaluation("baseline:longest", data=sample_build, out="run"), name="Long shot")
    cli("report", "run")
    (system,) = page().cssselect("tbody .system")
    assert system.text_content().split()[:3] == ["Long", "shot", "baseline:longest"]


def test_a_run_that_was_told_where_the_answer_is_does_not_win(cli):
    cli("build", *write_quiz())
    keys = {each["id"]: each["label"] for each in predictions(run_evaluation("baseline:random"))}
    told = run_evaluation(lambda question: keys[question.id], config="gutenberg_evidence", out="told")
    assert told["metrics"]["accuracy"] == 1
    run_evaluation("baseline:longest", config="gutenberg", out="whole")
    cli("report", "told", "whole")
    assert "baseline:longest has accuracy" in " ".join(page().cssselect(".winner")[0].text_content().split())
    assert [flag.text for flag in page().cssselect(".run-1 .flag")] == ["told where the answer is"]


def test_the_figures_are_the_runs_own(cli, sample_build):
    first = run_evaluation("baseline:overlap", data=sample_build, config="chunked", controls=True, out="a")
    second = run_evaluation("baseline:longest", data=sample_build, config="coref", out="b")
    assert cli("report", "a", "b", "a/results.json").status == 0
    one, two = (row.text_content() for row in page().cssselect(".scores tbody tr"))
    assert "{:.3f}[{:.3f}, {:.3f}]".format(first["metrics"]["accuracy"], *first["metrics"]["accuracy_interval"]) in one
    assert f"{first['controls']['closed_book']['gain']['difference']:+.3f}" in one
    assert "{difference:+.3f}[{low:+.3f}, {high:+.3f}]".format(**compare_runs("b", "a")) in two
    assert "coref" in two
    by_work = {}
    for each in predictions(second):
        by_work.setdefault(each["work_id"], []).append(each["prediction"] == each["label"])
    drawn = [lane.get("title") for lane in page().cssselect("[data-by=work] .lane.run-1")]
    assert sorted(drawn) == sorted(f"baseline:longest: {sum(own) / len(own):.3f}" for own in by_work.values())
    assert len(page().cssselect("[data-by=question_word] .lane.run-0")) == len(first["breakdown"]["question_word"])
    assert str(sample_build.parent) not in Path("report.html").read_text()


def test_other_questions_and_tasks_get_their_own_sections(cli, sample_build):
    for out, options in {"a": {}, "b": {"limit": 7, "seed": 3}, "c": {"config": "rte", "limit": 10}}.items():
        run_evaluation("baseline:overlap", data=sample_build, out=out, **options)
    cli("report", "a", "b", "c")
    assert [len(each["questions"]) for each in lists()] == [66, 7, 10]
    assert lists()[2]["questions"][0]["options"] == ["entailed", "not entailed"]
    assert len(page().cssselect("nav a")) == 3


def test_a_moved_or_changed_dataset_is_never_shown_as_the_runs(cli):
    cli("build", write_sections())
    run_evaluation("baseline:overlap", out="run")
    shutil.move("sparknotes_qa", "moved")
    assert "--data" in cli("report", "run").err
    cli("build", write_sections(section(summary=SUMMARY[:2])))
    assert "does not hold the rows" in cli("report", "run").err
    assert not Path("report.html").exists()
    cli("report", "run", "--data", "moved")
    assert SUMMARY[2] in read_by()[1][0]
    cli("report", "run", "--scores-only")
    assert page().cssselect(".scores tbody tr")
    assert not any(text in Path("report.html").read_text() for text in ["Tobias", "Letters"])
    assert [name.text for name in page().cssselect("[data-by=work] .plot-row bdi")] == ["The Lamp"]
    shutil.rmtree("sparknotes_qa")
    assert "named by their ids" in cli("report", "run", "--scores-only").err


def test_the_parts_that_were_read_are_shown_with_their_gaps(cli):
    start = BOOK.index(EVIDENCE)
    run_on_book(truncated=True, context_spans=[[0, 10], [start, start + len(EVIDENCE)]])
    cli("report", "run")
    reading, parts = read_by()
    assert parts == ["It begins.", EVIDENCE] == lists()[0]["pieces"]
    assert reading["gaps"] == [0, start - 10, len(BOOK) - start - len(EVIDENCE)]
    assert (reading["given"], reading["caveat"]) == (f"2 parts of the context (52 of {len(BOOK):,} characters)", "")


@pytest.mark.parametrize(
    ("stored", "given", "caveat"),
    [
        ({}, "all of the context", "too long for this page"),
        ({"truncated": True}, "part of the context", "did not record which part"),
        ({"truncated": True, "overflow": "windows"}, "one window at a time", "too long for this page"),
        ({"truncated": True, "server_truncated": True}, "part of the context", "The server dropped"),
        ({"truncated": True, "context_spans": [[0, len(BOOK) - 8]]}, "1 part of", "too long for this page"),
    ],
)
def test_a_long_or_unrecorded_reading_says_so_and_shows_the_questions_chapters(cli, stored, given, caveat):
    run_on_book(**stored)
    cli("report", "run")
    reading, parts = read_by()
    assert given in reading["given"]
    assert all(words in reading["caveat"] for words in [caveat, "own chapters", "The report chose them"])
    assert (EVIDENCE in "".join(parts), DECOY in "".join(parts)) == (True, False)
    assert Path("report.html").stat().st_size < len(BOOK) / 2


def test_an_excerpt_holds_nothing_that_the_run_was_not_given(cli):
    run_on_book("start", truncated=True, context_spans=[[0, MOST_CONTEXT_CHARACTERS + 1]])
    cli("report", "start")
    reading, parts = read_by()
    assert (EVIDENCE in "".join(parts), DECOY in "".join(parts), "chapters" in reading["caveat"]) == (
        False,
        True,
        False,
    )


@given(st.lists(st.sets(st.integers(0, 12)), min_size=1, max_size=4))
def test_overlapping_parts_are_stored_once_and_come_back_whole(all_cuts):
    context = "abcdé😀ghijkl"
    all_spans = [tuple(zip(cuts[::2], cuts[1::2], strict=False)) for cuts in map(sorted, all_cuts)]
    all_read = [Reading(context, "", spans) for spans in all_spans]
    pieces = Pieces(all_read, [(context, (2, 7))])
    stored = {"readings": list(map(pieces.stored, all_read)), "pieces": pieces.texts}
    for spans, reading in zip(all_spans, stored["readings"], strict=True):
        assert shown(stored, reading) == [context[start:end] for start, end in spans]
        assert sum(reading["gaps"]) + sum(map(len, shown(stored, reading))) == len(context)
    covered = {place for spans in all_spans for span in spans for place in range(*span)}
    assert "".join(stored["pieces"]) == "".join(context[place] for place in sorted(covered))


def test_replies_are_shown_but_never_in_the_text_free_page(cli, server):
    cli("build", write_sections(section(qa_list=QUESTIONS[:1])))
    server.pages["/v1/chat/completions"] = [says(f"Tobias has a tin.{' Hm.' * 2000}\nAnswer: B")]
    run_evaluation("served", endpoint=f"{server.url}/v1", out="run")
    cli("report", "run")
    reply = lists()[0]["questions"][0]["answers"][0]["reply"]
    assert (reply[:17], reply[-9:], "4,027 characters not shown" in reply) == ("Tobias has a tin.", "Answer: B", True)
    assert "written reply chose" in page().cssselect(".meanings")[0].text_content()
    cli("report", "run", "--scores-only")
    assert "Tobias" not in Path("report.html").read_text()


@pytest.mark.parametrize(
    ("gap", "p", "short", "words"),
    [
        (0.2, 0.01, "a real difference", "scores 0.200 higher than it. That is a real difference"),
        (-0.2, 0.05, "could be chance", "scores 0.200 lower than it. These questions show no real difference"),
        (0.0, 1.0, "could be chance", "scores the same as it."),
        (0.2, None, "cannot be tested", "With one work"),
    ],
)
def test_a_difference_is_judged_in_words(gap, p, short, words):
    paired = {"difference": gap, "p": p}
    assert (verdict(paired), words in difference_sentence(paired, "it")) == (short, True)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["run", "--out", "notes.html"], "left as it is"),
        (["run", "--out", "run"], "is a folder"),
        (["run", "--out", "x.csv"], "sparknotes-qa table"),
        (["run", "--out", "new/scores"], "ends in .html"),
        (["run", "nowhere"], "not a run folder"),
    ],
)
def test_mistakes_lose_nothing(cli, sample_build, arguments, reason):
    run_evaluation("baseline:random", data=sample_build, out="run")
    write("notes.html", "<p>mine</p>")
    before = snapshot(".")
    outcome = cli("report", *arguments)
    assert (outcome.status, reason in outcome.err, snapshot(".")) == (1, True, before)
