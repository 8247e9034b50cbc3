import datasets
import pytest

from harness import run_evaluation
from harness.questions import Question
from harness.scorers.prompting import LikelihoodScorer
from harness.tasks.prompts import Prompts, Shot, Style, compiled
from qa_corpus import InputError
from tests.support import write

QUESTION = Question("q", "Mara {{ rows }}.", "Who rows?", ("Odo", "Mara"), title="The Lamp", author="Ada Quill")


@pytest.fixture
def sent(monkeypatch):
    prompts, score = [], LikelihoodScorer.answer

    def watched(self, questions):
        prompts.extend(self.language_model.prompt(self.prompts.turns(each, self.style)) for each in questions)
        return score(self, questions)

    monkeypatch.setattr(LikelihoodScorer, "answer", watched)
    return prompts


def test_the_closed_book_prompt_names_the_work_and_options_only_does_not(tiny, sample_build, sent):
    run_evaluation(tiny("gpt2"), data=sample_build, config="paragraph", limit=1, controls=True)
    assert sum(prompt.startswith('This question is about "') and '" by ' in prompt for prompt in sent) == 1
    assert "Question: \nAnswer:" in sent


def test_a_template_keeps_the_rows_text_as_text():
    prompts = Prompts(compiled("{{ title }}: {{ context }}\n{{ question }}\n{{ choices }}"), "Be fair.")
    assert prompts.turns(QUESTION, Style.LETTER) == [
        {"role": "system", "content": "Be fair."},
        {"role": "user", "content": "The Lamp: Mara {{ rows }}.\nWho rows?\nA. Odo\nB. Mara"},
    ]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{{ question }} {{ label }}", "'label', which is unknown"),
        ("{question}", "two braces"),
        ("{{ question }}\n{% if %}", "line 2"),
        ("{{ question.__class__.__mro__ }}", "unsafe"),
    ],
)
def test_a_faulty_template(source, message):
    with pytest.raises(InputError, match=message):
        Prompts(compiled(source)).message(QUESTION, Style.LETTER)


@pytest.mark.parametrize(
    ("style", "solution"), [(Style.OPTION_TEXT, "Mara"), (Style.LETTER, "B"), (Style.LAST_LINE, "ANSWER: B")]
)
def test_a_shot_is_answered_in_the_style_asked_for(style, solution):
    assert Prompts(shots=[Shot(QUESTION, 1)]).turns(QUESTION, style)[1] == {"role": "assistant", "content": solution}


def test_shots_come_from_training_works_and_all_is_recorded(tiny, sample_build, sent):
    template = write("prompt.txt", "{{ context[:40] }} / {{ question }}")
    settings = {"data": sample_build, "config": "paragraph", "limit": 2, "prompt": template, "system": "Read."}
    results = run_evaluation(tiny("gpt2"), shots=2, **settings)
    train = {row["id"]: row for row in datasets.load_dataset(str(sample_build), name="paragraph", split="train")}
    for row in map(train.__getitem__, results["shot_ids"]):
        assert all(f"{row['question']}\nAnswer: {row['options'][row['label']]}\n\n" in prompt for prompt in sent)
    assert (len(results["shot_ids"]), results["settings"]["prompt"]) == (2, template.read_text())
    assert results["run_key"] != run_evaluation(tiny("gpt2"), shots=1, **settings)["run_key"]
    with pytest.raises(InputError, match="other works"):
        run_evaluation(tiny("gpt2"), data=sample_build, split="all", shots=1)
    with pytest.raises(InputError, match="has no effect on a baseline"):
        run_evaluation("baseline:random", **settings)
