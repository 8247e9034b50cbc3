"""The report and the leaderboard in Chromium, offline, as a reader uses them."""

import shutil
import tarfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from harness import Answer, run_evaluation
from harness.publishing.leaderboard.page import write_leaderboard
from harness.publishing.leaderboard.ranking import make_leaderboard
from harness.publishing.leaderboard.submitting import prepare, write_files
from harness.publishing.report.page import write_report
from harness.runs.comparison import compare_runs
from harness.runs.folder import read_run, write_run
from harness.tasks.choice import ChoiceTask
from tests.quizzes import write_quiz
from tests.support import QUESTIONS, predictions, section, write, write_sections

MARKUP = "</script><img src=x onerror=\"document.title='ran'\"><!-- **b** $x^2$ =1+1 {{7*7}}"
OUT_OF_VIEW = """all => all.filter(each => {
  const box = each.getBoundingClientRect(), frame = each.closest(".card").getBoundingClientRect();
  return !box.width || box.left < frame.left || box.right > Math.min(frame.right, innerWidth);
}).map(each => each.textContent)"""
# WCAG's ratio between each text and the nearest background behind it.
LEAST_CONTRAST = r"""() => {
  const linear = value => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4;
  const light = colour => colour.match(/[\d.]+/g).slice(0, 3)
    .reduce((sum, value, at) => sum + [0.2126, 0.7152, 0.0722][at] * linear(value / 255), 0.05);
  const behind = each => {
    const colour = getComputedStyle(each).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(each.parentElement) : colour;
  };
  const hasText = each => [...each.childNodes].some(node => node.nodeType === Node.TEXT_NODE && node.data.trim());
  return Math.min(...[...document.body.querySelectorAll(":not(script)")].filter(hasText).map(each => {
    const pair = [light(getComputedStyle(each).color), light(behind(each))];
    return Math.max(...pair) / Math.min(...pair);
  }));
}"""

at_both_widths = pytest.mark.parametrize("width", [1280, 390])


@pytest.fixture
def visit(browser):
    """A page must load nothing else, and raise no error."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))

    def opened(path, width=1280, query=""):
        page.set_viewport_size({"width": width, "height": 720})
        page.goto(Path(path).resolve().as_uri() + query)
        return page

    yield opened
    page.close()
    assert not faults


@pytest.fixture(scope="module")
def runs(sample_build, tmp_path_factory):
    options = {"data": sample_build, "config": "chunked", "split": "all", "controls": True}
    names = ["overlap", "longest", "random"]
    made = [run_evaluation(f"baseline:{name}", out=tmp_path_factory.mktemp(name), **options) for name in names]
    return sorted(made, key=lambda run: -run["metrics"]["accuracy"])


@pytest.fixture(scope="module")
def site(runs, sample_build, tmp_path_factory):
    """A report on the three runs, given from the worst to the best, and their leaderboard."""
    folder = tmp_path_factory.mktemp("site")
    write_report([run["run_folder"] for run in reversed(runs)], folder / "report.html")
    for run in runs:
        write_files(prepare(run["run_folder"]), folder / "submissions")
    write_leaderboard(make_leaderboard([folder / "submissions"], [sample_build], "owner/inbox"), folder)
    return folder


def out_of_view(page, selector):
    """The texts of the elements that cannot be read without scrolling sideways."""
    assert page.locator(selector).count()
    return page.locator(selector).evaluate_all(OUT_OF_VIEW)


def test_the_report_filters_and_searches(visit, runs, site):
    page = visit(site / "report.html")
    answers = list(zip(*(read_run(run["run_folder"]).predictions for run in runs), strict=True))
    wrong = [[ChoiceTask.credit(each) < 1 for each in own] for own in answers]
    for choice, count in {
        "Errors": sum(map(any, wrong)),
        "Missed by every run": sum(map(all, wrong)),
        "Disagreements": sum(len({each.prediction for each in own}) > 1 for own in answers),
        f"Errors of B, {runs[1]['model']}": sum(each[1] for each in wrong),
        "All answers": 222,
    }.items():
        page.get_by_label("Outcome").select_option(label=choice)
        expect(page.locator("output")).to_have_text(f"{count} of 222")
    page.get_by_label("Kind of question").select_option("asks “why”")
    expect(page.locator("output")).to_have_text(f"{runs[0]['breakdown']['question_word']['why']['n']} of 222")
    page.get_by_label("Kind of question").select_option("")
    page.get_by_label("Work", exact=True).select_option(label="Jane Eyre")
    expect(page.locator("article")).to_have_count(15)
    page.get_by_label("Search").fill("SCROOGE")
    expect(page.locator("output")).to_have_text("0 of 222")
    page.get_by_label("Work", exact=True).select_option("")
    expect(page.locator("output")).to_have_text("15 of 222")


@at_both_widths
def test_the_report_names_the_best_run_and_its_lead_whichever_was_given_first(visit, runs, site, width):
    best, second, _ = runs
    lead = compare_runs(best["run_folder"], second["run_folder"])
    winner = visit(site / "report.html", width).locator(".winner")
    expect(winner).to_be_in_viewport(ratio=1)
    expect(winner).to_contain_text(
        f"A {best['model']} is the best, with accuracy {best['metrics']['accuracy']:.3f}. "
        f"It leads the second, B {second['model']}, by {lead['difference']:.3f}. That is a real difference"
    )


@at_both_widths
def test_a_search_lists_whole_words_first(cli, visit, width):
    def asked(text, option="No"):
        return {"question": text, "answers": ["Yes", option], "label": 0}

    sections = [
        section(summary=["A paper lies there."], qa_list=[asked("Is it wet?"), asked("Is the paper torn?")]),
        section(chapters_covered="2", summary=["Pap sleeps."], qa_list=[asked("Is it night?"), asked("Who?", "Pap")]),
        section(chapters_covered="3", qa_list=[asked("Is it (c++) day?"), asked("Is Pap's boat there?")]),
    ]
    cli("build", write_sections(*sections), "--config=summary")
    run_evaluation("baseline:longest", out="run")
    cli("report", "run")
    page = visit("report.html", width)
    page.get_by_label("Search").fill("Pap")
    expect(page.locator("h4")).to_have_text(
        ["Is Pap's boat there?", "Who?", "Is it night?", "Is the paper torn?", "Is it wet?"]
    )
    expect(page.locator("mark")).to_contain_text(["in its context", "inside a longer word", "word of its context"])
    page.get_by_label("Search").fill("(c++")
    expect(page.locator("h4")).to_have_text(["Is it (c++) day?"])
    for typed in ['"paper torn"', "“paper torn”", "'paper torn'", '"torn paper']:
        page.get_by_label("Search").fill(typed)
        expect(page.locator("h4")).to_have_text(["Is the paper torn?"])
    page.get_by_label("Search").fill('"torn paper"')
    expect(page.locator("h4")).to_have_count(0)


@at_both_widths
def test_filters_live_in_the_address(visit, site, width):
    page = visit(site / "report.html", width)
    search, work, count = page.get_by_label("Search"), page.get_by_label("Work", exact=True), page.locator("output")
    work.select_option(label="Jane Eyre")
    search.press_sequentially("Bro")
    found, address = count.inner_text(), page.url
    assert ("words=Bro" in address, found in ["0 of 222", "15 of 222"]) == (True, False)
    page.goto((site / "index.html").as_uri())
    page.go_back()
    expect(search).to_have_value("Bro")
    expect(count).to_have_text(found)
    page.get_by_role("button", name="Clear").click()
    expect(count).to_have_text("222 of 222")
    assert (search.input_value(), work.input_value(), "?" in page.url) == ("", "", False)
    page.go_back()
    expect(count).to_have_text(found)
    page.go_back()
    expect(search).to_have_value("")
    expect(count).to_have_text("15 of 222")
    page.goto(f"{address}&show=9&kind=unknown")
    expect(count).to_have_text(found)
    expect(page.locator("h4").first).to_be_in_viewport()


@at_both_widths
def test_back_returns_to_the_card_that_was_being_read(visit, site, width):
    page = visit(site / "report.html", width)
    page.get_by_text("Show more").click()
    card = page.locator("article").nth(40)
    card.locator("summary").click()
    page.wait_for_function("() => history.state.questions.open.length")
    page.goto((site / "index.html").as_uri())
    page.go_back()
    expect(card.locator("summary")).to_be_in_viewport()
    expect(card.locator(".context")).to_be_visible()


def test_flagged_questions_can_be_listed(cli, visit):
    with tarfile.open(Path(__file__).parents[2] / "released" / "third.tar.gz") as archive:
        archive.extractall(filter="data")
    run_evaluation("baseline:longest", data="third/dataset", out="run")
    for run, fate in {"run": "left out of the scores", "third/baseline": "scored as it stands"}.items():
        cli("report", run, "--data", "third/dataset")
        page = visit("report.html")
        page.get_by_label("Outcome").select_option(label="Flagged as faulty")
        expect(page.locator("article .flag")).to_contain_text([f"Flagged, and {fate}"])
        expect(page.locator("article")).to_have_count(1)


@at_both_widths
def test_a_card_marks_the_evidence_and_shows_an_agents_citations_trace_tokens_and_error(cli, visit, width):
    def agent(question):
        start = question.context.index("rang bell 2.")
        spent = {"input_tokens": 1900, "output_tokens": 40, "cost": 0.002}
        return Answer(choice=0, evidence=[(start - 4, start + 4)], trace=[{"search": MARKUP}, "Done."], **spent)

    cli("build", *write_quiz(), "--config=gutenberg")
    run_evaluation(agent, out="run")
    folder, results, answers = read_run("run")
    answers[-1].error = f"ValueError: {MARKUP}"
    write_run(folder, results, answers)
    cli("report", "run")
    page = visit("report.html", width)
    expect(page.locator("[data-heading='tokens read']")).to_have_text("1,900self-reported")
    card = page.locator("article").filter(has_text="ringer of bell 2")
    expect(card).to_contain_text("read 1,900 tokens, wrote 40 tokens, cost 0.002 (self-reported)")
    for summary in card.locator("summary").all():
        summary.click()
    expect(card.locator(".trace li")).to_have_text([f"search: {MARKUP}", "Done."])
    expect(card.locator(".evidence-panel mark.evidence")).to_contain_text(["On day 1 Tobias, eating", "rang bell 2."])
    expect(card.locator(".reading mark.decoy")).to_have_count(3)
    expect(card.locator(".reading mark.cited")).to_have_text(["who", "rang"])
    expect(card.locator(".reading mark.cited.evidence")).to_have_text("rang")
    assert not out_of_view(page, "article details[open] .context")
    page.get_by_label("Outcome").select_option(label="Failed or unanswered")
    expect(page.locator("article .failure")).to_have_text([f"A failed: ValueError: {MARKUP}"])


@at_both_widths
def test_the_keyboard_goes_on_to_new_cards_and_back_to_the_top(visit, site, width):
    page = visit(site / "report.html", width)
    cards = page.locator("article")
    page.get_by_text("Show more").press("Enter")
    expect(cards).to_have_count(50)
    expect(cards.nth(25)).to_be_focused()
    filters = page.locator("form").bounding_box()
    assert max(0, filters["y"] + filters["height"]) <= cards.nth(25).bounding_box()["y"] < 360
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(cards.nth(25).locator(".context")).to_be_visible()
    page.get_by_label("Outcome").select_option("errors")
    expect(cards.first.locator("h4")).to_be_in_viewport()
    page.get_by_text("Back to the filters").press("Enter")
    expect(page.get_by_label("Search")).to_be_focused()
    expect(page.get_by_label("Search")).to_be_in_viewport()


@at_both_widths
def test_differences_plots_and_every_runs_choice_are_in_view(visit, runs, site, width):
    page = visit(site / "report.html", width)
    assert not out_of_view(
        page, ".scores .figure > *, .plots .value, .plots .key span, .options .right, .options .wrong"
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    against = compare_runs(runs[2]["run_folder"], runs[0]["run_folder"])
    expect(page.locator(".difference").last).to_contain_text(f"{against['difference']:+.3f}")
    gain = runs[0]["controls"]["closed_book"]["gain"]["difference"]
    expect(page.locator(".verdicts")).to_contain_text(f"scores {gain:.3f} higher than it does with no context")
    expect(page.locator(".meanings")).to_contain_text("baseline:longest: a score is the option's length")
    plot = page.locator("[data-by=question_word]")
    expect(plot.locator(".key bdi")).to_have_text([run["model"] for run in runs])
    scores = [f"{each['accuracy']:.3f}" for each in runs[1]["breakdown"]["question_word"].values()]
    expect(plot.locator(".run-1 .value")).to_have_text(scores)
    # Whose score it is: by the column's head, or by a letter in the cell.
    expect(page.locator(".options").first.locator(".chip.run-2:visible")).to_have_count(4 if width == 390 else 1)


@at_both_widths
def test_the_leaderboard_shows_ties_and_how_to_submit(visit, site, width):
    page = visit(site / "index.html", width)
    assert not out_of_view(page, ".tied, .scores .figure > *, #submit pre")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    heading = page.locator(".tied").first.evaluate("cell => getComputedStyle(cell, '::before').content")
    assert heading == '"tied with"' or page.get_by_role("columnheader", name="tied with").is_visible()
    page.get_by_role("link", name="How to submit").click()
    expect(page.get_by_role("heading", name="How to submit")).to_be_in_viewport()
    expect(page.get_by_text("sparknotes-qa submit my-run --name NAME --to owner/inbox")).to_be_visible()


def test_text_has_enough_contrast_in_light_and_dark(visit, site):
    for name, query in [("report.html", "?words=scroo"), ("index.html", "")]:
        page = visit(site / name, query=query)
        for scheme in ["light", "dark"]:
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate(LEAST_CONTRAST) >= 4.5, (name, scheme)


def test_a_card_shows_the_parts_read_and_the_reply(cli, visit):
    cli("build", write_sections(section(summary=["😀 One. Two. Three."], qa_list=QUESTIONS[:1])))
    run_evaluation("baseline:longest", out="run")
    folder, results, (prediction,) = read_run("run")
    stored = {"truncated": True, "context_spans": [[2, 6], [12, 18]], "reply": MARKUP, "reasoning": "Let me see."}
    write_run(folder, results, [prediction.model_copy(update=stored)])
    cli("report", "run")
    page = visit("report.html", 390)
    page.get_by_text("was given 2 parts of the context (10 of 18 characters)").click()
    expect(page.locator(".reading .context")).to_have_text(
        "[… 2 characters left out …]One.[… 6 characters left out …]Three."
    )
    expect(page.locator(".reply")).to_have_text(f"A replied: {MARKUP}")
    page.get_by_text("thought first").click()
    expect(page.get_by_text("Let me see.")).to_be_visible()
    assert not out_of_view(page, ".reply, .context")


def test_a_question_shows_its_scores_and_context(cli, visit, runs):
    cli("report", runs[0]["run_folder"])
    page, one = visit("report.html"), predictions(runs[0])[140]
    page.get_by_label("Search").fill(one["id"])
    page.get_by_label("Search").press("Enter")
    cells = page.locator("article td")
    assert [float(text.lstrip("✓✗")) for text in cells.all_inner_texts()] == pytest.approx(one["scores"], abs=0.006)
    expect(cells.nth(one["prediction"])).to_have_class("right" if one["prediction"] == one["label"] else "wrong")
    expect(page.locator("article tr").nth(1 + one["label"]).locator(".answer")).to_be_visible()
    expect(page.locator(".context")).to_be_hidden()
    page.locator(".reading summary").click()
    expect(page.locator(".context")).to_be_visible()


def test_answers_in_words_stand_beside_the_key(cli, visit, open_build):
    one = predictions(run_evaluation("baseline:overlap", data=open_build, out="run"))[0]
    cli("report", "run")
    rows = visit("report.html").locator("article").first.locator("tr")
    expect(rows).to_contain_text([one["label"][0], one["prediction"]])


def test_a_long_list_of_options_shows_the_best_and_the_right_one(cli, visit):
    question = {"question": "Who rows?", "answers": ["Ro" + "o" * count for count in range(12)], "label": 0}
    cli("build", write_sections(section(qa_list=[question])))
    run_evaluation("baseline:longest", out="run")
    cli("report", "run")
    page = visit("report.html")
    expect(page.locator(".options")).to_contain_text("4 of 12 options")
    expect(page.locator(".options td")).to_have_text(["2.00", "✗ 13.00", "12.00", "11.00"], use_inner_text=True)


def test_the_leaderboard_draws_each_score_in_its_place(visit, runs, site):
    page = visit(site / "index.html")
    for row, run in zip(page.locator(".scores tbody tr").all(), runs, strict=True):
        expect(row.locator("bdi")).to_have_text(run["model"])
        expect(row).to_contain_text(f"{run['controls']['options_only']['accuracy']:.3f}")
        track, dot = row.locator(".track").bounding_box(), row.locator(".dot").bounding_box()
        drawn = (dot["x"] + dot["width"] / 2 - track["x"]) / track["width"]
        assert drawn == pytest.approx(run["metrics"]["accuracy"], abs=0.01)
    best, second, third = (Path(run["run_folder"]) for run in runs)
    assert compare_runs(best, second)["p"] < 0.05 < compare_runs(second, third)["p"]
    expect(page.locator(".tied")).to_have_text(["none", "3", "2"])
    page.get_by_text("Every pair").click()
    assert [page.locator(f".pairs .{kind}:visible").count() for kind in ["tie", "ahead", "behind"]] == [2, 2, 2]


def test_markup_stays_text_on_both_pages(cli, visit, tiny):
    question = {"question": f"Q {MARKUP}?", "answers": [f"A {MARKUP}", "Zoë’s"], "label": 0}
    cli("build", write_sections(section(title=f"T {MARKUP}", summary=[f"C {MARKUP}."], qa_list=[question])))
    model = shutil.copytree(tiny("nli"), "<img src=x onerror=f()>\" title='")
    for out, each in enumerate([model, "baseline:longest"]):
        run_evaluation(each, out=f"run{out}")
    cli("report", "run0", "run1")
    page = visit("report.html")
    page.get_by_label("Search").fill("zoe's")
    for place, text in {"h4": "Q", ".options": "A", ".context": "C", "[data-by=work]": "T"}.items():
        # A build takes emphasis out of questions and options.
        shown = MARKUP.replace("**b**", "b") if text in "QA" else MARKUP
        expect(page.locator(place)).to_contain_text(f"{text} {shown}")
    expect(page.locator(".scores").get_by_text(model, exact=True)).to_be_visible()
    assert (page.locator("img").count(), page.title()) == (0, "Evaluation report · sparknotes-qa")
    cli("submit", "run0", "--name", MARKUP)
    cli("submit", "run1")
    write("submissions/<img src=x>.json", "{}")
    cli("leaderboard")
    page = visit("leaderboard/index.html")
    expect(page.locator(".scores").get_by_text(MARKUP, exact=True)).to_be_visible()
    expect(page.locator("#rejected dt")).to_have_text("<img src=x>.json")
    assert (page.locator("img, script").count(), page.title()) == (0, "Leaderboard · sparknotes-qa")
