"""Every kind of model runs, with no --scorer, on every configuration that suits it."""

import json

import pytest

import sparknotes_qa
from harness import run_evaluation
from qa_corpus import InputError
from qa_corpus.configurations import CONFIGURATIONS
from tests import books, casts, quizzes
from tests.support import predictions, section, write, write_sections

# The scorer for questions with options or pairs, and for questions in words. None is a refusal.
DEFAULTS = {
    "llama": ("letters", "generate"),
    "t5": ("letters", "generate"),
    "encoder": ("choice", "span"),
    "choice": ("choice", None),
    "reranker": ("choice", None),
    "nli": ("nli", None),
    "embedding": ("embedding", None),
    "span": (None, "span"),
    "baseline:overlap": ("baseline", "baseline"),
    "function": ("function", "function"),
}


@pytest.fixture(scope="module")
def every_configuration(tmp_path_factory):
    folder = tmp_path_factory.mktemp("all")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        casts.write_novel(7, f"{books.TEXT}\n\n{casts.TEXT}")
        who = {"question": "Who buried the brass key?", "answers": ["Mara", "Osric"], "label": 0}
        quiz = write_sections(section(qa_list=[*books.QUESTIONS, who]))
        links = write("links.csv", "title,author,gutenberg_id\nThe Lamp,Ada Quill,7")
        row = {"id": 0, "context": books.TEXT, "input": "Who hid the key?", "answer": ["Mara"], "options": []}
        in_words = write("longbook_qa_eng.jsonl", json.dumps(row))
        sources = [quiz, in_words, quizzes.write_quiz()[0]]
        sparknotes_qa.build(sources, out="built", configs=list(CONFIGURATIONS), books="books", links=links)
    return folder / "built"


@pytest.mark.parametrize("config", CONFIGURATIONS)
@pytest.mark.parametrize("kind", DEFAULTS)
def test_the_default_scorer(tiny, span_model, every_configuration, kind, config):
    named = {"span": span_model, "baseline:overlap": kind, "function": lambda question: 0 if question.options else "a"}
    model, expected = named.get(kind) or tiny(kind), DEFAULTS[kind][config.endswith("open")]
    settings = {"data": every_configuration, "config": config, "limit": 1, "max_length": 300}
    if expected is None:
        with pytest.raises(InputError, match="options"):
            run_evaluation(model, **settings)
    else:
        results = run_evaluation(model, **settings)
        assert (results["scorer"], len(predictions(results))) == (expected, 1)
