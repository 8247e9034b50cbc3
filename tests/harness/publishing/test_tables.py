import csv
import io
import json
import random
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from harness import run_evaluation
from harness.outputs import Answer
from harness.publishing.tables.cells import Cell, Heading, Row, Table
from harness.publishing.tables.formats import as_csv, as_latex, as_markdown
from harness.publishing.tables.groups import bin_edges
from harness.publishing.tables.layout import lay_out
from harness.publishing.tables.plots import make_plot
from harness.runs.comparison import compare_runs
from harness.runs.folder import find_runs, read_run, write_run
from harness.tasks.choice import ChoiceTask
from tests.loopback import says
from tests.quizzes import write_quiz
from tests.support import relabel, write

WORKS, EACH = 12, 10
NAMES = ["=cmd|' /c calc'!A0", "a_b & 5% #1 $x$ {y} ~^\\ é", "_under", "[*star", "<b>x</b> www.a.com :smile:"]


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """A run of 120 questions on 12 works, from which the tests make others."""
    from datasets import Dataset

    rows = [
        {"id": f"q{at:03}", "work_id": f"w{at // EACH:02}", "context": "A door.", "question": f"Which is {at}?"}
        | {"options": ["a", "b", "c", "d"], "label": at % 4, "form": "play" if at < 40 else "novel"}
        | {"year": str(1800 + at), "tags": ["even", "any"] if at % 2 == 0 else []}
        for at in range(WORKS * EACH)
    ]
    folder = tmp_path_factory.mktemp("tables")
    Dataset.from_list(rows).to_parquet(folder / "data" / "test.parquet")
    return read_run(run_evaluation("baseline:random", data=folder / "data", out=folder / "run")["run_folder"])


@pytest.fixture
def make(template):
    def make(name, wrong, /, *, model=None, first=None, settings=None, spent=None, **fields):
        """Of each work's questions, the first `wrong` are answered wrongly. Evidence lies later as they go on."""
        predictions = [
            each.model_copy(
                update={"prediction": (each.label + (at % EACH < wrong)) % 4, "evidence_place": at % EACH / (EACH - 1)}
                | (spent or {})
            )
            for at, each in enumerate(template.predictions[:first])
        ]
        fields |= {"model": model or name, "weights_hash": model or name, "n": len(predictions)}
        fields |= {"settings": template.results.settings | (settings or {}), "limit": first}
        fields = {"metrics": ChoiceTask.metrics(predictions), "config": "one"} | fields
        Path("runs", name).mkdir(parents=True)
        write_run(Path("runs", name), template.results.model_copy(update=fields), predictions)

    return make


def rows_of(cli, *arguments):
    outcome = cli("table", *arguments, "--format", "csv")
    assert outcome.status == 0, outcome.err
    return list(csv.DictReader(io.StringIO(outcome.out)))


def test_the_best_and_its_ties_are_those_of_compare(cli, make):
    make("good", 2)
    make("poor", 8)
    make("near", 2)
    run = read_run("runs/near")
    run.predictions[5].prediction = (run.predictions[5].label + 1) % 4
    run.results.metrics = ChoiceTask.metrics(run.predictions)
    write_run(*run)
    make("part", 0, first=30)
    rows = {row["system"]: row for row in rows_of(cli, "runs")}
    assert {name: row["one mark"] for name, row in rows.items() if row["one mark"]} == {"good": "best", "near": "tied"}
    assert compare_runs("runs/good", "runs/near")["p"] > 0.05 > compare_runs("runs/good", "runs/poor")["p"]
    low, high = run.results.metrics["accuracy_interval"]
    assert [float(rows["near"][f"one {part}"]) for part in ["accuracy", "low", "high"]] == pytest.approx(
        [95 / 120, low, high], abs=1e-6
    )
    assert (rows["chance"]["one accuracy"], rows["n"]["one accuracy"]) == ("0.25", "120")
    assert "different questions" in rows["part"]["one notes"]
    text = cli("table", "runs").out
    assert "| good | **0.800** [" in text
    assert "| near | 0.792† [" in text


def test_no_run_hides_another_and_the_order_changes_nothing(cli, make):
    variants = [
        {},
        {"settings": {"max_length": 2000}},
        {"settings": {"max_length": 16000}},
        {"settings": {"shots": 2}},
        {"settings": {"prompt": "one"}},
        {"settings": {"prompt": "two"}},
        {"scorer": "other"},
        {"rows_hash": "f" * 64},
        {"name": "m"},
    ]
    for wrong, variant in enumerate(variants):
        make(f"run{wrong}", wrong, model="m", **variant)
    text = cli("table", "runs").out
    assert all(re.search(rf"\| \**{1 - wrong / 10:.3f}", text) for wrong in range(len(variants)))
    assert "| one, 2,000 tokens | one, 16,000 tokens | one, default length |" in text
    shutil.copytree("runs/run3", "runs/deeper/copy")
    folders = [*Path("runs").iterdir(), "runs/run1/results.json"]
    random.Random(0).shuffle(folders)
    assert cli("table", *folders).out == text


def test_unfinished_truncated_and_withheld_runs_are_noted(cli, make):
    make("cut", 1, notes=["9 of 120 inputs were past 512 tokens."])
    make("whole", 2)
    make("hidden", 0, withheld=120, metrics={})
    hidden = read_run("runs/hidden")
    write_run(hidden.folder, hidden.results, [each.model_copy(update={"label": -1}) for each in hidden.predictions])
    write("runs/killed/progress-0-0.jsonl", "")
    text = cli("table", "runs").out
    assert "- (a) 9 of 120 inputs were past 512 tokens." in text
    assert "| hidden | – (b) |" in text
    assert "- (b) The answer keys are withheld" in text
    assert "unfinished: killed" in text
    assert "No run is finished" in cli("table", "runs/killed").err
    assert "is not a folder" in cli("table", "nowhere").err
    assert "Choose from: md, csv, latex" in cli("table", "runs", "--format", "xlsx").err
    write("runs/whole/results.json", "{")
    assert "damaged" in cli("table", "runs").err


def test_what_holds_for_a_column_is_noted_once(cli, make):
    for model, wrong in {"good": 1, "poor": 5}.items():
        make(model, wrong)
        make(f"{model}-two", wrong, model=model, first=50, config="two", questions_hash="2", notes=["All were cut."])
    text = cli("table", "runs").out
    assert "| system | one | two (a) |" in text
    assert text.count("(a)") == 2
    assert "- (a) All were cut." in text
    assert "The columns are on different questions" in text
    assert r"one & two\textsuperscript{a}" in cli("table", "runs", "--format", "latex").out
    assert [row["two notes"] for row in rows_of(cli, "runs")[:2]] == ["All were cut."] * 2


def test_each_task_has_its_own_metric_and_controls_have_rows(cli, sample_build):
    for model in ["baseline:overlap", "baseline:random"]:
        run_evaluation(model, data=sample_build, config="rte", split="validation")
    results = run_evaluation("baseline:overlap", data=sample_build, config="summary", split="validation", controls=True)
    rows = {(row["system"], row["control"]): row for row in rows_of(cli, "runs")}
    gain = results["controls"]["closed_book"]["gain"]["difference"]
    assert float(rows["baseline:overlap", "reading adds"]["summary accuracy"]) == pytest.approx(gain, abs=1e-6)
    assert rows["baseline:overlap", ""]["rte mark"] == "best"
    assert rows["baseline:random", ""]["summary accuracy"] == ""
    assert "All runs have: the validation split" in cli("table", "runs").out
    text = cli("table", "runs").out
    assert "| system | rte (F1) (a) | summary (accuracy) |" in text
    assert "&#" not in text


def test_a_breakdown_by_any_column(cli, make, template):
    make("good", 2, config="default")

    def sizes(column, *more):
        rows = rows_of(cli, "runs", "--by", column, *more)
        return {row[column]: int(row["default accuracy"]) for row in rows if row["system"] == "n"}

    assert sizes("form") == {"novel": 80, "play": 40}
    assert sizes("tags") == {"any": 60, "even": 60, "(no value)": 60}
    assert sizes("year") == {"under 1830": 30, "1830 to under 1860": 30, "1860 to under 1890": 30, "1890 or more": 30}
    assert len(sizes("work")) == WORKS
    assert "on one work, which gives no interval" in cli("table", "runs", "--by", "work").out
    assert "rests on only 4 works" in cli("table", "runs", "--by", "form").out
    by_place = [row["default accuracy"] for row in rows_of(cli, "runs", "--by", "tags") if row["system"] == "good"]
    assert by_place == ["0.8"] * 3
    assert "Did you mean 'form'" in cli("table", "runs", "--by", "from").err
    shutil.rmtree("runs")
    make("good", 2, config="default", data="/moved")
    assert "give it as --data" in cli("table", "runs", "--by", "form").err
    assert sizes("form", "--data", template.results.data) == {"novel": 80, "play": 40}
    assert sizes("question_word") == {"which": 120}


@given(st.lists(st.integers(0, 10**6), min_size=2).filter(lambda numbers: len(set(numbers)) > 1))
def test_the_first_bin_is_never_empty(numbers):
    edges = bin_edges(numbers)
    assert min(numbers) < edges[0]
    assert len(edges) <= 3


def table_of(name):
    cell = Cell(0.5, [0.4, 0.6], mark="best", notes=[name])
    return Table(name, [Heading(name, "accuracy")], {name: [Row(name, "", [cell])]}, [name])


names = st.sampled_from(NAMES) | st.text('ab1 _&%#${}~^\\|*[]()<>:/=+-@;.`!"é\n', min_size=1).filter(str.strip)


@given(names)
def test_a_name_stays_text_in_markdown(name):
    inline = [each for each in MarkdownIt("js-default").parse(as_markdown(table_of(name))) if each.type == "inline"]
    assert [[(part.type, part.content) for part in inline[at].children] for at in [0, 2, 3, 4]] == [
        [("text", " ".join(name.split()))]
    ] * 4


@given(names)
def test_a_name_stays_text_in_latex_and_csv(name):
    latex = re.sub(r"\\[\\_&%#${}]", "", as_latex(table_of(name)))
    assert not set(latex) & set("_%#$~^")
    assert latex.count("{") == latex.count("}")
    assert all(line.count("&") in (0, 2) for line in latex.splitlines())
    cells = [cell for row in csv.reader(io.StringIO(as_csv(table_of(name)))) for cell in row]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)


def test_latex_spells_each_special_character():
    spelt = r"a\_b \& 5\% \#1 \$x\$ \{y\} \textasciitilde{}\textasciicircum{}\textbackslash{} é"
    assert rf"{spelt} & \textbf{{0.500}}" in as_latex(table_of(NAMES[1]))


def test_a_figure_has_the_runs_figures_and_repeats_exactly(cli, make):
    for length, wrong in {16000: 2, 32000: 4}.items():
        make(
            f"run{length}", wrong, model="_m $x^$", settings={"max_length": length}, spent={"input_tokens": length - 9}
        )
    by_length, by_place = make_plot(lay_out(find_runs(["runs"]).runs)).panels
    interval = json.loads(Path("runs/run16000/results.json").read_text())["metrics"]["accuracy_interval"]
    assert by_length.curves["_m $x^$"][0] == (15991, 0.8, pytest.approx(interval), 120, "")
    assert [(point.value, point.n) for point in by_place.curves["_m $x^$"]] == [(0, 24)] * 2 + [(1, 24)] * 3
    for form, start in {"svg": b"<?xml", "pdf": b"%PDF", "png": b"\x89PNG"}.items():
        assert cli("plot", "runs", "--out", f"a.{form}").status == 0
        first = Path(f"a.{form}").read_bytes()
        assert cli("plot", "runs/run32000", "runs/run16000", "--out", f"a.{form}").status == 0
        assert first.startswith(start)
        assert Path(f"a.{form}").read_bytes() == first
    assert all(f">{text}<" in Path("a.svg").read_text() for text in ["_m $x^$", "chance", "20,000", "80–100%"])


def test_a_figure_that_cannot_be_drawn_says_why(cli, make):
    make("one", 2, spent={"words_given": None})
    for against, remedy in {"length": "--max-length", "tokens": "input_tokens", "cost": "--input-price"}.items():
        outcome = cli("plot", "runs", "--against", against)
        assert (outcome.status, remedy in outcome.err) == (1, True)
    assert ".pdf, .svg or .png" in cli("plot", "runs", "--out", "a.jpg").err
    write("mine.png", "a drawing")
    assert "left as it is" in cli("plot", "runs", "--out", "mine.png").err
    assert Path("mine.png").read_text() == "a drawing"


def test_length_is_what_was_read_and_not_what_was_allowed(make):
    make("short", 6, model="m", config="passages", spent={"words_given": 285})
    make("long", 1, model="m", config="book", spent={"words_given": 120_000})
    curves = make_plot(lay_out(find_runs(["runs"]).runs, joins_configs=True), "length").panels[0].curves
    assert {name: (point.x, "estimated" in point.caveat) for name, [point] in curves.items()} == {
        "m (book)": (160_000, True),
        "m (passages)": (380, True),
    }


def test_every_way_of_reading_stands_in_one_table_and_one_figure_with_what_it_spent(cli, server):
    def agent(question):
        return Answer(choice=0, evidence=[(0, 40)], input_tokens=900, output_tokens=40, cost=0.00002)

    cli("build", *write_quiz())
    server.pages["/v1/chat/completions"] = [says("A")]
    served = {"endpoint": f"{server.url}/v1", "input_price": 2, "output_price": 10, "allow_truncation": True}
    run_evaluation("m", config="gutenberg", **served)
    run_evaluation("m", config="gutenberg", max_length=600, **served)
    relabel(run_evaluation("m", config="gutenberg_passages", **served), name="Passages")
    relabel(run_evaluation(agent, config="gutenberg"), name="Agent")
    run_evaluation("baseline:longest", config="gutenberg")
    column = "gutenberg and gutenberg_passages, edition 0"
    rows = [
        {key.removeprefix(f"{column} "): cell for key, cell in row.items()} for row in rows_of(cli, "runs", "--cost")
    ]
    spent = [[row[name] for name in ["input tokens", "output tokens", "cost"]] for row in rows[:5]]
    assert [row["system"].partition(" ")[0] for row in rows] == [
        "Agent",
        "baseline:longest",
        "m",
        "m",
        "Passages",
        "chance",
        "n",
    ]
    assert spent == [["900.0", "40.0", "2e-05"], ["", "", ""], *[["100.0", "2.0", "0.00022"]] * 3]
    assert ["Self-reported" in row["input tokens notes"] for row in rows[:5]] == [True] + [False] * 4
    assert all(row["mark"] for row in rows[:5])
    assert (rows[0]["evidence recall"], rows[1]["evidence recall"]) == ("0.0", "1.0")
    assert re.search(r"\| 900 \((\w)\) \| 40 \(\1\) \| 0.00002 \(\1\) \|", cli("table", "runs", "--cost").out)
    assert rows[4]["system"] == "Passages (gutenberg_passages)"
    assert "↳ evidence recall" in cli("table", *Path("runs").glob("*agent*")).out
    assert "↳ evidence recall" not in cli("table", *Path("runs").glob("*longest*")).out
    for against, amounts in {"tokens": [940, 102, 102, 102], "cost": [0.00002, *[0.00022] * 3]}.items():
        [panel] = make_plot(lay_out(find_runs(["runs"]).runs, joins_configs=True), against).panels
        points = [point for own in panel.curves.values() for point in own]
        assert ([point.x for point in points], len(panel.curves)) == (pytest.approx(amounts), 3)
        outcome = cli("plot", "runs", "--against", against, "--out", "a.svg")
        assert re.search(f"Not drawn against {against}: baseline:longest", outcome.err)
        assert ">self-reported<" in Path("a.svg").read_text()
    found = json.loads(cli("compare", *Path("runs").glob("*longest*"), *Path("runs").glob("*agent*"), "--json").out)
    assert found["evidence_recall"]["difference"] == 1


def test_chance_closed_book_and_the_edition_stand_beside_each_kinds_scores(cli):
    cli("build", *write_quiz(), "--config", "gutenberg", "--edition", 2)
    run_evaluation("baseline:longest")
    assert "--control closed-book" in cli("table", "runs", "--by", "kind").out
    run_evaluation("baseline:longest", controls="closed-book")
    rows = {(row["kind"], row["system"], row["control"]): row for row in rows_of(cli, "runs", "--by", "kind")}
    shown = [("plot", "baseline:longest", ""), ("plot", "baseline:longest", "closed book"), ("plot", "chance", "")]
    assert [rows[each]["gutenberg, edition 2 accuracy"] for each in shown] == ["0.25"] * 3
