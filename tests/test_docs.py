"""The manual agrees with the product: its flags exist, its links lead somewhere, and its reference is current."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
import yaml
from datasets import BuilderConfig
from typer.main import get_command

import gutenberg_qa
import qa_cli
from sparknotes_qa import SparknotesQA, load
from tests.support import SUMMARY, write, write_sections

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# The flags of other programs that the manual names in its sentences.
FOREIGN_FLAGS = {"--help", "--parallel", "--apply_chat_template"}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def anchors(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", page)}


@pytest.fixture(scope="module")
def flags():
    """Those of each command."""
    return {
        name: {flag for option in command.params for flag in [*option.opts, *option.secondary_opts]}
        for name, command in get_command(qa_cli._app).commands.items()
    }


@each_page
def test_commands_have_only_flags_that_exist(page, flags):
    shell = "".join(blocks(page, "(?:ba)?sh")).replace("\\\n", " ")
    for name, rest in re.findall(r"(?:sparknotes-qa |harness/)([a-z-]+)(?:\.py)?([^&#\n]*)", shell):
        assert {word for word in shlex.split(rest) if word.startswith("--")} <= flags[name]
    in_sentences = set(re.findall(r"`(--[\w-]+)", page.read_text()))
    assert in_sentences <= FOREIGN_FLAGS.union(*flags.values())


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target.read_text())


@each_page
def test_the_files_that_a_page_names_exist(page):
    named = re.findall(r"\b(?:benchmarks|examples|harness|qa_corpus|scraping|tests)/[\w/.-]*\w", page.read_text())
    assert {path for path in named if not (ROOT / path).exists()} <= {"qa_corpus/configurations/opening.py"}


def test_every_benchmark_script_is_in_the_manual_or_serves_one_that_is():
    scripts = {path.stem: path.read_text() for path in ROOT.glob("benchmarks/*.py")}
    named = set(re.findall(r"(\w+)\.py", "".join(page.read_text() for page in PAGES)))
    imported = set(re.findall(r"(?m)^(?:from|import) (\w+)", "".join(scripts.values())))
    assert set(scripts) <= named | imported


def test_the_citation_is_of_this_version():
    version = re.search(r"(?m)^version = (.*)", (ROOT / "setup.cfg").read_text())[1]
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == version


def test_the_reference_is_what_the_code_writes():
    written = runpy.run_path(str(ROOT / "docs/write_reference.py"))["pages"]()
    assert sorted(written) == ["commands.md", "python.md"]
    for name, text in written.items():
        is_current = (ROOT / "docs" / name).read_text(encoding="utf-8") == text
        assert is_current, f"docs/{name} is out of date. Renew it with: python docs/write_reference.py"


def test_the_example_of_a_quiz_file():
    quiz = write("quiz.json", blocks(ROOT / "docs/own-books.md", "json")[0])
    [row] = gutenberg_qa.load("gutenberg_evidence", sources=quiz, books=ROOT / "qa_corpus/sample", split="all")
    assert ["now a byre", "charred beams"][row["label"]] in row["context"]


def test_adding_a_configuration(monkeypatch):
    [code], names = blocks(ROOT / "docs/code.md", "python"), {}
    exec(code, names)
    monkeypatch.setitem(SparknotesQA.CONFIGURATIONS, "opening", names["Opening"])
    monkeypatch.setattr(SparknotesQA, "builder_configs", {"opening": BuilderConfig("opening")})
    assert set(load("opening", sources=write_sections(), split="test")["context"]) == {SUMMARY[0]}
