import importlib
import sys
from types import SimpleNamespace

import datasets
import pytest

import gutenberg_qa
import sparknotes_qa
from qa_corpus.building.configuration import Configuration, context_columns, question_columns, questions_of
from qa_corpus.building.settings import BuildSettings
from qa_corpus.configurations import CONFIGURATIONS
from qa_corpus.curation import curate
from scraping.gathering import gather_corpus
from tests.support import read_json, snapshot


class Opening(Configuration):
    def rows(self, work, split):
        for section, question in questions_of(work):
            context = context_columns(section.summary, [(0, len(section.paragraphs[0]))])
            yield question_columns(work, section, question) | context


def test_a_new_configuration_takes_one_class_and_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "qa_corpus.configurations.opening", SimpleNamespace(Opening=Opening))
    monkeypatch.setitem(CONFIGURATIONS, "opening", "opening:Opening")
    monkeypatch.delitem(sys.modules, "sparknotes_qa")
    extended = importlib.import_module("sparknotes_qa")

    assert list(extended.build(configs="opening")["configs"]) == ["opening"]
    assert "opening" in extended.SparknotesQA.builder_configs and "opening" not in extended.OpenQA.builder_configs
    contexts = list(extended.load("opening", split="test")["context"])
    assert contexts == [summary.split("\n\n")[0] for summary in extended.load(split="test")["context"]]
    assert contexts == list(datasets.load_dataset("sparknotes_qa", split="test")["context"])


def test_each_configuration_has_one_builder():
    builders = [sparknotes_qa.SparknotesQA, gutenberg_qa.GutenbergQA, sparknotes_qa.OpenQA]
    assert sorted(name for builder in builders for name in builder.builder_configs) == sorted(CONFIGURATIONS)


@pytest.mark.parametrize(("builder", "name"), [(sparknotes_qa.SparknotesQA, "summary"), (sparknotes_qa.OpenQA, "open")])
def test_a_builder_works_alone(builder, name):
    corpus = gather_corpus("sample")
    curate(corpus, keep_front_matter=False, errata=True)
    made = builder(corpus, BuildSettings(), cache_dir="cache")
    made.download_and_prepare()
    assert made.as_dataset("test").to_list() == sparknotes_qa.load(name, split="test").to_list()


def test_build_is_the_commands_twin(cli):
    manifest = sparknotes_qa.build(["sample"], out="called", configs=["chunked", "summary"], chunk_words=60)
    cli("build", "--out", "typed", "--config", "summary", "--config", "chunked", "--chunk-words", 60)
    assert snapshot("called") == snapshot("typed")
    assert manifest["configs"] == read_json("called/manifest.json")["configs"]
