"""The solved questions that go before each question, drawn from training works."""

from dataclasses import replace

from harness.context.passages import readable, retrieved_spans
from harness.outputs import Capabilities
from harness.questions import Example, Question
from harness.scorers.protocol import Scorer
from harness.settings import TaskSettings
from harness.tasks import whole_task
from harness.tasks.prompts import Shot
from harness.tasks.protocol import Task
from harness.tasks.rows import Rows, open_rows, sample_over_works, split_names
from qa_corpus.building.settings import PASSAGE_BUDGET
from qa_corpus.english.text import plain_words
from qa_corpus.support.errors import InputError


def draw_shots(task: Task, rows: Rows, count: int, settings: TaskSettings) -> list[Shot]:
    """The same for every question, so that they are a shared prefix. None is on a work that is being scored."""
    if not count:
        return []
    if "train" not in split_names(rows.data, rows.config):
        raise InputError(f"--shots come from training works, and {rows.data} has no train split. Leave it out.")
    training = whole_task(open_rows(rows.data, rows.config, "train"), settings)
    asked = {
        question.key: question for question in training.questions(Capabilities(prompted=True, answers_in_words=True))
    }
    if not any(example.question.key in asked for example in training.examples):
        raise InputError(f"A model reads only a shortlist of the options in {rows.config}. Leave out --shots.")
    scored = {mark for example in task.examples for mark in _marks(example)}
    usable = [
        each for each in training.examples if each.has_key and not each.flagged and scored.isdisjoint(_marks(each))
    ]
    if len(usable) < count:
        raise InputError(
            f"--shots {count} needs that many training questions on other works, and {rows.data} has "
            f"{len(usable)}. A copy of a scored question or text does not count. "
            "Lower it, or score a split whose works are not in train."
        )
    drawn = sample_over_works(usable, count, settings.seed, in_turns=True)
    return [Shot(_shortened(asked[each.question.key]), _answer(each, task.hides_options)) for each in drawn]


def _marks(example: Example) -> set[tuple[str, str]]:
    """What a shot may not share with a scored question. One work may have two ids, if it has two titles."""
    question = example.question
    # An entailment pair has no question, and its one option is the hypothesis.
    words = "".join(plain_words(question.text or " ".join(question.options)))
    marks = {"work": example.work_id, "context": question.context, "question": words}
    return {(name, value) for name, value in marks.items() if value}


def _shortened(question: Question) -> Question:
    """A shot shows the form of an answer, for which a whole book is not needed."""
    if len(question.context.split()) <= PASSAGE_BUDGET:
        return question
    spans = retrieved_spans(question, Scorer(), PASSAGE_BUDGET)
    return replace(question, context=readable(question.context).context(spans))


def _answer(example: Example, hides_options: bool) -> int | str:
    if hides_options:
        return example.question.options[example.label]
    return example.label if example.answers is None else next(iter(example.references), "unanswerable")
