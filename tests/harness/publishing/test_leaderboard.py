import copy
import json
import shlex
import shutil
from pathlib import Path

import pytest
from huggingface_hub import SpaceCard
from hypothesis import given
from hypothesis import strategies as st
from lxml import html
from markdown_it import MarkdownIt

from harness import Answer, run_evaluation, run_training
from harness.publishing.leaderboard.page import rank_ranges
from harness.publishing.leaderboard.rescoring import Dataset, rescore
from harness.publishing.leaderboard.submission import checked
from harness.publishing.leaderboard.submitting import prepare, write_files
from harness.runs.comparison import compare_runs
from qa_corpus.support.errors import InputError
from tests.loopback import Reply
from tests.quizzes import write_quiz
from tests.support import (
    QUESTIONS,
    SUMMARY,
    predictions,
    read_json,
    relabel,
    section,
    snapshot,
    write,
    write_sections,
)

BASELINES = ["overlap", "longest", "random"]
READ_IT_ALL = Reply(b'{"choices": [{"message": {"content": "ANSWER: B"}}], "usage": {"prompt_tokens": 20000}}')


@pytest.fixture(scope="module")
def runs(sample_build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    options = {"data": sample_build, "config": "chunked", "split": "all", "controls": True}
    return {name: run_evaluation(f"baseline:{name}", out=folder / name, **options) for name in BASELINES}


@pytest.fixture(scope="module")
def documents(runs):
    return {name: prepare(results["run_folder"]).submission.model_dump() for name, results in runs.items()}


@pytest.fixture
def submitted(documents):
    for name, document in documents.items():
        write(f"submissions/{name}.json", json.dumps(document))


@pytest.fixture
def rank(cli, sample_build):
    def made(*data):
        outcome = cli("leaderboard", "--json", *(f"--data={each}" for each in data or [sample_build]))
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    return made


def evaluate_and_submit(model, **options):
    results = run_evaluation(model, **options)
    write_files(prepare(results["run_folder"]), Path("submissions"))
    return results


def test_scores_controls_and_ties_are_those_of_evaluate_and_compare(runs, submitted, rank):
    (board,) = rank()["boards"]
    entries = board["entries"]
    ordered = [runs[entry["model"].removeprefix("baseline:")] for entry in entries]
    assert ordered == sorted(runs.values(), key=lambda run: -run["metrics"]["accuracy"])
    for entry, run in zip(entries, ordered, strict=True):
        assert (entry["metrics"], entry["controls"]) == (run["metrics"], run["controls"])
        tests = [
            None if other is run else compare_runs(run["run_folder"], other["run_folder"])["p"] for other in ordered
        ]
        assert entry["p_values"] == pytest.approx(tests)
        assert entry["tied_with"] == [each["rank"] for each, p in zip(entries, tests, strict=True) if p and p >= 0.05]
    assert {bool(entry["tied_with"]) for entry in entries} == {True, False}
    assert read_json("leaderboard/leaderboard.json")["boards"] == [board]
    card = SpaceCard.load("leaderboard/README.md").data
    assert (card.sdk, Path("leaderboard", card.app_file).is_file()) == ("static", True)


def _flip(document):
    document["predictions"][0]["prediction"] = (document["predictions"][0]["prediction"] + 1) % 4


EDITS = {
    "claims accuracy 0.99, but": lambda d: d["metrics"].update(accuracy=0.99),
    "metrics lack accuracy": lambda d: d["metrics"].clear(),
    "no metric of this task": lambda d: d["metrics"].update(bleu=1.0),
    "1 missing id": lambda d: d["predictions"].pop(),
    "222 missing ids": lambda d: d["predictions"].clear(),
    "1 repeated id": lambda d: d["predictions"].append(d["predictions"][0]),
    "1 unknown id, such as mine": lambda d: d["predictions"].append(d["predictions"][0] | {"id": "mine"}),
    "predictions.0.label: Extra inputs": lambda d: d["predictions"][0].update(label=0),
    "does not follow from its scores": _flip,
    "has 1 score, and needs 4": lambda d: d["predictions"][0].update(scores=[1.0]),
    "finite number": lambda d: d["predictions"][0].update(scores=[float("nan")] * 4),
    "lacks a control": lambda d: d["predictions"][3]["controls"].clear(),
    "names no option": lambda d: d["predictions"][0]["controls"].update(closed_book=4),
    "other contexts": lambda d: d["dataset"].update(config="summary"),
    "other questions": lambda d: d["dataset"].update(split="test"),
    "Unknown configuration": lambda d: d["dataset"].update(config="mine"),
    "not entailment": lambda d: d.update(task="entailment"),
    "max_length": lambda d: d["settings"].update(max_length="long"),
    "usage.input_tokens": lambda d: d["usage"].update(input_tokens=-1),
    "format version 99": lambda d: d.update(format_version=99),
    "not a submission": lambda d: d.clear(),
    "repeats overlap.json": lambda d: d["model"].update(name="a copy"),
}


def test_each_bad_file_is_rejected_with_its_reason_and_the_others_rank(documents, submitted, rank, cli, sample_build):
    good = rank()["boards"]
    texts = {"not valid JSON": json.dumps(documents["overlap"])[:900], "is empty": "", "too deeply": "[" * 10**5}
    for reason, edit in EDITS.items():
        document = copy.deepcopy(documents["overlap"])
        edit(document)
        texts[reason] = json.dumps(document)
    reasons = {write(f"submissions/z{number}.json", texts[reason]).name: reason for number, reason in enumerate(texts)}
    before = snapshot("leaderboard")
    assert cli("leaderboard", "--data", sample_build, "--strict").status == 1
    assert snapshot("leaderboard") == before
    made = rank()
    assert made["boards"] == good
    assert {each["file"] for each in made["rejected"]} == reasons.keys()
    for each in made["rejected"]:
        assert reasons[each["file"]] in each["reason"]
    assert not any(str(Path.cwd().parent).encode() in content for content in snapshot("leaderboard").values())


def test_a_score_from_another_answer_key_does_not_rank(cli, rank):
    for name, label in [("official", 1), ("mine", 2)]:
        cli("build", write_sections(section(qa_list=[QUESTIONS[0] | {"label": label}])), "--out", name)
    official = evaluate_and_submit("baseline:overlap", data="official")
    document = prepare(run_evaluation("baseline:overlap", data="mine")["run_folder"]).submission.model_dump()
    write("submissions/honest.json", json.dumps(document))
    document["dataset"]["questions_hash"] = official["questions_hash"]
    write("submissions/relabelled.json", json.dumps(document))
    honest, relabelled = (each["reason"] for each in rank("official")["rejected"])
    assert "another answer key" in honest
    assert "claims accuracy 0, but its predictions score 1" in relabelled


def test_datasets_configurations_and_splits_are_kept_apart(cli, rank):
    for name, summary in [("a", SUMMARY), ("b", SUMMARY[1:])]:
        cli("build", write_sections(section(summary=summary)), "--out", name)
        evaluate_and_submit("baseline:overlap", data=name)
    evaluate_and_submit("baseline:overlap", data="a", config="paragraph")
    evaluate_and_submit("baseline:overlap", data="a", closed_book=True)
    evaluate_and_submit("baseline:overlap", data="a", split="all")
    boards = rank("a", "b")["boards"]
    assert [(board["dataset"], board["config"], board["split"], len(board["entries"])) for board in boards] == [
        ("a", "paragraph", "test", 1),
        ("a", "summary", "all", 1),
        ("a", "summary", "test", 1),
        ("a", "summary", "test", 1),
        ("b", "summary", "test", 1),
    ]
    assert [board["closed_book"] for board in boards] == [False, False, False, True, False]
    assert "closed book" in boards[3]["entries"][0]["details"]
    assert "not the test split" in boards[1]["notes"][0]
    assert "other contexts" in rank("a")["rejected"][0]["reason"]


def page():
    return html.fromstring(Path("leaderboard/index.html").read_bytes())


def test_whole_books_passages_and_agents_share_a_board_with_their_tokens(cli, rank, server):
    cli("build", *write_quiz(), "--out", "quiz")
    server.pages["/v1/chat/completions"] = [READ_IT_ALL]
    evaluate_and_submit("served", data="quiz", config="gutenberg", endpoint=f"{server.url}/v1")
    passages = evaluate_and_submit("baseline:overlap", data="quiz", config="gutenberg_passages")
    agent = run_evaluation(lambda _: Answer(choice=0, input_tokens=9500), data="quiz", config="gutenberg", out="agent")
    relabel(agent, name="Searcher")
    cli("submit", "agent")
    evaluate_and_submit("baseline:overlap", data="quiz", config="gutenberg_evidence")
    evaluate_and_submit("baseline:overlap", data="quiz", config="gutenberg", closed_book=True)
    hidden = prepare("agent").submission.model_dump()
    write("submissions/hidden.json", json.dumps(hidden | {"settings": hidden["settings"] | {"hide_options": True}}))
    assert [(board["configs"], board["conditions"], len(board["entries"])) for board in rank("quiz")["boards"]] == [
        (["gutenberg", "gutenberg_passages"], [], 3),
        (["gutenberg"], ["closed book"], 1),
        (["gutenberg"], ["options hidden"], 1),
        (["gutenberg_evidence"], ["told where the answer is"], 1),
    ]
    tokens = {
        row.cssselect("bdi")[0].text: row.cssselect("[data-heading='tokens read']")[0].text_content()
        for row in page().cssselect("#part-1 .scores tbody tr")
    }
    estimate = f"{passages['usage']['words_given'] * 4 / 3:,.0f}estimated"
    assert tokens == {"served": "20,000", "Searcher": "9,500self-reported", "baseline:overlap": estimate}
    assert "9,500 self-reported" in Path("leaderboard/leaderboard.md").read_text()


@pytest.mark.parametrize(("way", "model"), [(0, "mine.py:answer"), (1, "served")])
def test_a_stranger_who_follows_the_pages_steps_is_ranked(cli, hub, server, sample_build, monkeypatch, way, model):
    inbox, project = hub.create("bo/inbox", "dataset"), "https://example.org/sparknotes-qa"
    for config in ["gutenberg", "gutenberg_passages"]:
        evaluate_and_submit("baseline:overlap", data=sample_build, config=config)
    cli("leaderboard", "--data", sample_build, "--submit-to", "bo/inbox", "--project-url", project)
    assert [link.get("href") for link in page().cssselect("#submit a")] == [project]
    install, build, evaluate, fingerprint, submit = (each.text for each in page().cssselect("#submit pre"))
    # examples/check_wheel.sh tries an installation, and the stand-in has its login.
    assert (install, submit.splitlines()[0]) == (f"pip install git+{project}", "hf auth login")
    ways = [line for line in evaluate.splitlines() if line.startswith("sparknotes-qa")]
    server.pages["/v1/chat/completions"] = [READ_IT_ALL]
    filled = {"MODEL": model, "URL": f"{server.url}/v1", "NAME": "Newcomer"}
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir(write("stranger/mine.py", "def answer(question):\n    return 2\n").parent)
        for command in [build, ways[way], submit.splitlines()[1]]:
            outcome = cli(*(filled.get(word, word) for word in shlex.split(command)[1:]))
            assert outcome.status == 0, outcome.err
        claimed = json.loads(f"{{{','.join(fingerprint.splitlines())}}}")
        assert claimed == {name: read_json("my-run/results.json")[name] for name in ["questions_hash", "rows_hash"]}
    write(*inbox.pull_requests[0].added.popitem())
    (board,) = json.loads(cli("leaderboard", "--data", sample_build, "--strict", "--json").out)["boards"]
    (entry,) = (each for each in board["entries"] if each["model"] == "Newcomer")
    assert (len(board["entries"]), list(entry["controls"])) == (3, ["closed_book"])


def test_the_page_says_where_to_send_a_file_and_defines_only_its_own_columns(cli):
    cli("build", write_sections(name="private.json"), "--out", "my data; ls")
    results = evaluate_and_submit("baseline:longest", data="my data; ls", closed_book=True)
    ranking = ["leaderboard", "--data", "my data; ls"]
    assert cli(*ranking).status == 0
    assert [term.text for term in page().cssselect(".terms dt")] == [
        "accuracy",
        "chance",
        "tied with",
        "tokens read",
        "taken on trust",
    ]
    assert "reading adds" not in Path("leaderboard/leaderboard.md").read_text()
    steps = page().cssselect("#submit")[0].text_content()
    assert all(words in steps for words in ["--data 'my data; ls'", "from the leaderboard's owner", "no address"])
    assert "--closed-book" in steps and f'"rows_hash": "{results["rows_hash"]}"' in steps
    assert "private" not in steps
    for place, link in {"a@example.org": "mailto:a@example.org", "https://example.org/?a&b": None}.items():
        cli(*ranking, "--submit-to", place)
        assert [(each.text, each.get("href")) for each in page().cssselect("#submit a")] == [(place, link or place)]
    before = snapshot("leaderboard")
    assert "--submit-to takes" in cli(*ranking, "--submit-to", "javascript:alert(1)").err
    assert "--project-url takes" in cli(*ranking, "--project-url", "example.org").err
    assert snapshot("leaderboard") == before


def test_training_overlap_is_flagged(cli, rank, tiny):
    cli("build", write_sections(section(split="train")), "--out", "seen")
    cli("build", write_sections(), "--out", "quiz")
    run_training(tiny("encoder"), data="seen", out="tuned", max_steps=1)
    for model in ["tuned", "baseline:longest"]:
        evaluate_and_submit(model, data="quiz")
    flags = {entry["model"]: entry["flags"] for entry in rank("quiz")["boards"][0]["entries"]}
    assert flags == {
        "tuned": ["trained on 1 of these works and 2 of these questions"],
        "baseline:longest": ["1 tie between options, settled by a draw"],
    }
    assert "trained on 1 of these works" in Path("leaderboard/leaderboard.md").read_text()


def test_entailment_ranks_and_ties_by_f1(rank, sample_build):
    options = {"data": sample_build, "config": "rte", "split": "train"}
    tuned = evaluate_and_submit("baseline:random", **options)
    always, never = (evaluate_and_submit("baseline:random", threshold=each, **options) for each in [-1.0, 2.0])
    assert never["metrics"]["accuracy"] > always["metrics"]["accuracy"]
    entries = rank()["boards"][0]["entries"]
    expected = sorted((run["metrics"] for run in [tuned, always, never]), key=lambda metrics: -metrics["f1"])
    assert [entry["metrics"] for entry in entries] == expected
    assert [entry["tied_with"] for entry in entries] == [[2], [1], []]
    assert sum(entry["flags"] == ["threshold not from validation"] for entry in entries) == 2


def test_an_endpoints_address_and_replies_stay_private_and_its_silences_count(rank, server, sample_build):
    replies = [{"model": "/srv/m.gguf", "choices": [{"message": {"content": text}}]} for text in ["No idea.", "B"]]
    options = {"data": sample_build, "endpoint": f"{server.url}/v1", "controls": "closed-book", "concurrency": 1}
    server.pages["/v1/chat/completions"] = [Reply(json.dumps(reply).encode()) for reply in replies * 132]
    results = evaluate_and_submit("/srv/m.gguf", request={"user": "Ada Quill"}, **options)
    assert results["replies"]["unanswered"] == 33
    (written,) = snapshot("submissions").values()
    assert not any(secret in written for secret in [b"/srv", b"127.0.0.1", b"No idea", b"Quill"])
    (entry,) = rank()["boards"][0]["entries"]
    assert (entry["metrics"], entry["controls"]) == (results["metrics"], results["controls"])
    assert entry["flags"] == ["weights unknown", "withheld: endpoint, request", "33 questions unanswered"]


def test_answers_in_words_are_scored_again_from_their_hashes(rank, open_build):
    runs = [evaluate_and_submit(f"baseline:{name}", data=open_build, threshold=0.5) for name in ["overlap", "random"]]
    said = {word.strip(".") for each in predictions(runs[0]) for word in each["prediction"].split() if len(word) > 4}
    assert said and runs[0]["metrics"]["f1"] > 0
    assert not any(word.encode() in content for word in said for content in snapshot("submissions").values())
    entries = rank(open_build)["boards"][0]["entries"]
    assert {entry["model"]: entry["metrics"] for entry in entries} == {run["model"]: run["metrics"] for run in runs}


def test_a_ranking_is_scored_again_and_reported(cli, rank):
    names = ["Mara", "Tobias", "Ines", "Odo", "Wren", "Bartholomew"]
    cast = {"options": names, "aliases": [[name] for name in names], "mentions": [6, 5, 4, 3, 2, 1]}
    rows = [
        {"id": f"q{at}", "work_id": f"w{at % 3}", "question": "Who rows?", "context": f"{name} rows.", "label": at}
        for at, name in enumerate(names)
    ]
    write("who/test.jsonl", "\n".join(json.dumps(row | cast) for row in rows))
    runs = [evaluate_and_submit(f"baseline:{name}", data="who", out=name) for name in ["overlap", "longest"]]
    (board,) = rank("who")["boards"]
    assert (board["task"], board["metric"]) == ("ranking", "p_at_1")
    assert [entry["metrics"] for entry in board["entries"]] == [run["metrics"] for run in runs]
    assert cli("report", "overlap", "longest").status == 0
    for page in ["report.html", "leaderboard/index.html"]:
        assert f"MRR {runs[1]['metrics']['mrr']:.3f}" in Path(page).read_text()


def test_names_stay_text_in_markdown_and_the_terminal(cli, runs, sample_build):
    name = "<img src=x> | **b** [l](http://a.example) $x^2$ =1+1 `c`\x1b[31m\n# h"
    cli("submit", runs["overlap"]["run_folder"], "--name", name)
    write("submissions/<b>_x_.json", "{}")
    assert "\x1b" not in cli("leaderboard", "--data", sample_build).out
    markdown = Path("leaderboard/leaderboard.md").read_text()
    assert "$" not in markdown
    page = html.fromstring(MarkdownIt().enable("table").render(markdown))
    assert not page.xpath("//td/*")
    cells = [cell.text_content() for cell in page.xpath("//td")]
    assert cells[1].startswith(name.partition("\x1b")[0])
    assert "<b>_x_.json" in cells


def test_a_file_saved_again_by_an_editor_ranks_the_same(documents, submitted, rank):
    before = rank()
    for name, encoding in zip(BASELINES, ["utf-8-sig", "utf-16", "utf-8"], strict=True):
        document = documents[name] | {"predictions": documents[name]["predictions"][::-1]}
        write(f"submissions/{name}.json", json.dumps(document, indent=4).replace("\n", "\r\n").encode(encoding))
    write("submissions/.cache/junk.json", "{}")
    assert rank() == before


def test_mistakes_name_a_remedy_and_lose_nothing(cli, runs, submitted, sample_build):
    write("site/index.html", "mine")
    write("bad/one.json", "{}")
    Path("empty").mkdir()
    shutil.copytree(runs["random"]["run_folder"], "run")
    before, data = snapshot("."), f"--data={sample_build}"
    for arguments, reason in [
        (["--out=site", data], "not from a leaderboard"),
        (["--out=site/index.html", data], "is a file"),
        (["bad", data], "wrote nothing"),
        (["empty", data], "no submission in"),
        (["nowhere", data], "no file or folder"),
        (["run", data], "sparknotes-qa submit run"),
        ([], "no dataset folder"),
    ]:
        outcome = cli("leaderboard", *arguments)
        assert (outcome.status, reason in outcome.err) == (1, True), outcome
    assert snapshot(".") == before


_VALUES = st.sampled_from([None, True, -1, 0, 10**400, 1e308, "", "a", "../x", "\ud800", [], [0], {}, {"a": 1}])


def test_one_changed_field_is_rejected_or_leaves_the_score(documents, runs, sample_build):
    dataset = Dataset(sample_build)

    @given(st.data())
    def check(data):
        document = part = copy.deepcopy(documents["overlap"])
        while True:
            key = data.draw(st.sampled_from(list(part) if isinstance(part, dict) else range(len(part))))
            if not (part[key] and isinstance(part[key], dict | list) and data.draw(st.integers(0, 4))):
                break
            part = part[key]
        part[key] = data.draw(_VALUES)
        try:
            assert rescore(checked(document), [dataset]).metrics == runs["overlap"]["metrics"]
        except InputError as error:
            assert str(error).endswith(".")

    check()


def test_ranks_are_written_as_ranges():
    assert [rank_ranges(ranks) for ranks in [[], [2], [1, 2, 3, 5, 7, 8]]] == ["none", "2", "1–3, 5, 7–8"]
