import json
from pathlib import Path

import pytest

from harness import run_evaluation
from harness.questions import Question
from harness.tasks.controls import needs_options
from qa_corpus import InputError
from tests.loopback import Reply, says
from tests.quizzes import OPTIONS, write_quiz
from tests.support import predictions, read_json, snapshot, write

SYSTEM, JUDGE = "/system/chat/completions", "/judge/chat/completions"


@pytest.fixture
def data(cli):
    assert cli("build", *write_quiz(), "--out", "built")[0] == 0
    return "built"


@pytest.fixture
def judge(server):
    server.pages[JUDGE], server.pages[SYSTEM] = [says("ANSWER: A")], [says("A herring.\nOr a plum.")]
    return {"judge": "org/Judge", "judge_endpoint": f"{server.url}/judge"}


@pytest.fixture
def evaluate(data, judge):
    def run(model=herring, **settings):
        usual = {"data": data, "config": "gutenberg", "out": "run", "hide_options": True, "concurrency": 1}
        return run_evaluation(model, **usual | judge | settings)

    return run


def herring(question: Question):
    assert question.options == ()
    return "a herring"


def sent(server, path):
    return [
        (headers, body.decode()) for at, (headers, body) in zip(server.asked, server.posted, strict=True) if at == path
    ]


def test_the_judges_match_is_the_prediction(evaluate, server):
    server.pages[JUDGE] = [says("ANSWER: B"), says("ANSWER: E"), says("Hm."), says("ANSWER: A")]
    results = evaluate()
    found, shown = (
        predictions(results),
        evaluate(lambda _: 0, hide_options=False, judge=None, judge_endpoint=None, out="b"),
    )
    assert sorted(each["prediction"] for each in found) == [-1, -1, 0, 0, 0, 0, 0, 1]
    assert {each["answer_text"] for each in found} == {"a herring"}
    assert results["metrics"]["accuracy"] == sum(each["prediction"] == each["label"] for each in found) / 8
    assert results["questions_hash"] == shown["questions_hash"]
    assert results["breakdown"]["kind"]["plot"]["n"] == 8
    notes = " ".join(results["notes"])
    assert "The judge, org/Judge," in notes
    assert "no clear verdict on 1 of 8" in notes


def test_neither_the_system_nor_its_retriever_sees_an_option(evaluate, server):
    class Retriever:
        def search(self, book, query):
            queries.append(query)
            return [(0, 200)]

    queries = []
    evaluate("m", endpoint=f"{server.url}/system", max_length=150, retriever=Retriever(), allow_truncation=True)
    seen = [*queries, *(body for _, body in sent(server, SYSTEM))]
    assert len(seen) >= 16
    assert not any(option in text for option in OPTIONS for text in seen)
    assert all("A herring. Or a plum." in body and "tide" not in body for _, body in sent(server, JUDGE))


def test_the_judge_is_asked_the_same_whatever_the_key(cli, evaluate, server):
    cli("build", *write_quiz(), "--edition", 5, "--out", "other")
    first, second = predictions(evaluate()), predictions(evaluate(data="other", out="b"))
    assert [each["label"] for each in first] != [each["label"] for each in second]
    bodies = [body for _, body in sent(server, JUDGE)]
    assert sorted(bodies[:8]) == sorted(bodies[8:])


def test_each_server_gets_only_its_own_key(evaluate, server, monkeypatch):
    for name in ["OPENAI_API_KEY", "OURS", "THEIRS"]:
        monkeypatch.setenv(name, f"key-of-{name}")

    def keys(path, **settings):
        server.asked.clear(), server.posted.clear()
        evaluate(
            "m", endpoint=f"{server.url}/system", api_key_env="OURS", overwrite=True, allow_truncation=True, **settings
        )
        return {headers.get("Authorization", "") for headers, _ in sent(server, path)}

    assert not any("key-of" in each for each in keys(JUDGE))
    assert keys(JUDGE, judge_api_key_env="THEIRS") == {"Bearer key-of-THEIRS"}
    assert keys(SYSTEM, judge_api_key_env="THEIRS") == {"Bearer key-of-OURS"}
    assert keys(SYSTEM, judge_endpoint=f"{server.url}/system/") == {"Bearer key-of-OURS"}


@pytest.mark.parametrize(("name", "requests"), [("org/Judge", 5), ("another", 8)])
def test_a_judges_failure_loses_no_answer_and_no_verdict(evaluate, server, name, requests):
    asked = []

    def system(question):
        asked.append(question.id)
        return "a herring"

    server.pages[JUDGE] = [says("ANSWER: A")] * 3 + [Reply(status=401)]
    with pytest.raises(InputError, match=r"(?s)--judge-api-key-env.*answers are kept"):
        evaluate(system)
    server.pages[JUDGE], server.asked[:] = [says("ANSWER: A")], []
    assert evaluate(system, resume=True, judge=name)["settings"]["judge"] == name
    assert (len(asked), len(server.asked)) == (8, requests)


def test_rescore_changes_the_judge_and_otherwise_keeps_the_verdicts(cli, evaluate, judge, server):
    first = predictions(evaluate(controls=["closed-book"]))
    server.pages[JUDGE], server.asked[:] = [says("ANSWER: C")], []
    assert cli("rescore", "run")[0] == 0
    assert predictions({"run_folder": "run"}) == first
    assert not server.asked
    assert cli("rescore", "run", "--judge", "second", "--judge-endpoint", judge["judge_endpoint"], "--out", "b")[0] == 0
    assert {(each["prediction"], each["controls"]["closed_book"]) for each in predictions({"run_folder": "b"})} == {
        (2, 2)
    }
    assert read_json("b/results.json")["settings"]["judge"] == "second"
    server.pages[JUDGE], before = [Reply(status=401)], snapshot(Path("run"))
    assert cli("rescore", "run", "--judge", "third", "--judge-endpoint", judge["judge_endpoint"])[0] == 1
    assert snapshot(Path("run")) == before


def test_local_models_answer_and_judge(evaluate, tiny):
    local = {"judge": tiny("t5"), "judge_endpoint": None, "concurrency": None, "limit": 2, "max_length": 128}
    found = predictions(evaluate(tiny("llama"), **local))
    assert any(each.get("verdict") for each in found)
    assert all(len(each["scores"]) == 4 for each in found)
    with pytest.raises(InputError, match="judged it"):
        evaluate(tiny("llama"), **local | {"judge": tiny("llama")})


def test_a_predictions_file_must_answer_in_words(evaluate):
    ids = [each["id"] for each in predictions(evaluate())]
    write("words.jsonl", "\n".join(json.dumps({"id": key, "prediction": "a bun"}) for key in ids))
    found = predictions(evaluate("predictions:words.jsonl", out="b", concurrency=None))
    assert {each["answer_text"] for each in found} == {"a bun"}
    with pytest.raises(InputError, match="chooses among options"):
        evaluate("predictions:run/predictions.jsonl", out="c", concurrency=None)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"judge": None, "judge_endpoint": None}, "needs a judge"),
        ({"config": "rte", "data": None}, "is for multiple-choice"),
        ({"judge": None}, "Add --judge MODEL"),
        ({"hide_options": False}, "--judge is for answers in words"),
        ({"controls": True}, "use --control closed-book"),
        ({"config": "gutenberg_passages"}, "searching for the options"),
        ({"judge": "baseline:random", "judge_endpoint": None}, "Name a model"),
        ({"judge_endpoint": "nowhere"}, "--judge-endpoint takes"),
    ],
)
def test_bad_input_is_refused_before_the_system_is_asked(evaluate, sample_build, settings, cause):
    settings = settings | {"data": sample_build} if "data" in settings else settings
    with pytest.raises(InputError, match=cause):
        evaluate(lambda _: 1 / 0, **settings)


def test_answers_with_references_get_a_judged_accuracy(cli, open_build, judge, server):
    server.pages[JUDGE] = [says("ANSWER: B"), says("ANSWER: A")]
    plain = run_evaluation(lambda _: "somewhere", data=open_build, out="plain")
    results = run_evaluation(lambda _: "somewhere", data=open_build, out="run", **judge)
    metrics = results["metrics"]
    assert metrics["f1"] == plain["metrics"]["f1"] == 0
    assert metrics["judged_accuracy"] == pytest.approx((metrics["answerable"] - 1) / results["n"])
    assert "judged accuracy" in cli("table", "run")[1]
    assert cli("submit", "run")[0] == cli("leaderboard", "submissions", "--data", open_build, "--out", "board")[0] == 0
    assert read_json("board/leaderboard.json")["rejected"] == []
    assert "judged accuracy" in cli("rescore", "plain", "--judge", "j", "--judge-endpoint", judge["judge_endpoint"])[1]


def test_runs_with_hidden_options_are_ranked_apart(cli, evaluate, data):
    evaluate(out="runs/a"), evaluate(out="runs/b", judge="/home/me/Other Judge")
    run_evaluation("baseline:longest", data=data, config="gutenberg", out="runs/c")
    for command in [["table", "runs"], ["compare", "runs/a", "runs/b"]]:
        printed = cli(*command)[1]
        assert ("org/Judge" in printed, "Other-Judge" in printed, "/home" in printed) == (True, True, False)
    assert "options hidden, judge org/Judge" in cli("table", "runs")[1]
    assert cli("report", "runs", "--out", "report.html")[0] == 0
    assert "options hidden, judge org/Judge" in Path("report.html").read_text()
    assert [cli("submit", f"runs/{name}")[0] for name in "abc"] == [0, 0, 0]
    cli("leaderboard", "submissions", "--data", data, "--out", "board")
    boards = read_json("board/leaderboard.json")["boards"]
    assert [(board["judge"], len(board["entries"])) for board in boards] == [
        (None, 1),
        ("Other-Judge", 1),
        ("org/Judge", 1),
    ]


def test_questions_that_need_their_options_are_told_from_others():
    assert needs_options("Which of the following is not a guest?", ["Odo", "Wren"])
    assert needs_options("Who rings the bell?", ["Odo", "Wren", "None of the above"])
    assert not needs_options("Of Odo and Wren, one never rings. What does that one eat?", OPTIONS)
