"""Accuracy by kind of question."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from harness.questions import Example
from harness.tasks.predictions import Prediction
from qa_corpus.english.question_kinds import CATEGORIES, QUESTION_WORDS, categories_of, question_word
from qa_corpus.records import ABOUT, KINDS
from qa_corpus.support.intervals import mean_interval


def kinds_of(example: Example) -> dict[str, Any]:
    """A quiz file says what kind each question is. For other questions, rules tell from their words."""
    if example.kind:
        return {"kind": example.kind}
    question, about = example.question, {"about": example.about} if example.about in ABOUT else {}
    categories = categories_of(question.text, question.context)
    return {"categories": list(categories), "question_word": question_word(question.text)} | about


def groups(predictions: Sequence[Prediction]) -> Iterator[tuple[str, str, list[Prediction]]]:
    """Each grouping's name, and each of its groups that has a question."""
    for name in dict.fromkeys([*KINDS, *sorted({each.kind for each in predictions if each.kind})]):
        if members := [each for each in predictions if name == each.kind]:
            yield "kind", name, members
    for name in ABOUT:
        if members := [each for each in predictions if name == each.about]:
            yield "about", name, members
    for name in CATEGORIES:
        if members := [each for each in predictions if name in each.categories]:
            yield "category", name, members
    for name in QUESTION_WORDS:
        if members := [each for each in predictions if name == each.question_word]:
            yield "question_word", name, members


def breakdown(predictions: Sequence[Prediction]) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for grouping, name, members in groups(predictions):
        correct = [float(each.prediction == each.label) for each in members]
        found.setdefault(grouping, {})[name] = {"n": len(members)} | mean_metric(
            "accuracy", correct, [each.work_id for each in members]
        )
    return found | {name: found.get(name, {}) for name in ["category", "question_word"]}


def mean_metric(name: str, values: Sequence[float], works: Sequence[str]) -> dict[str, Any]:
    return {name: fmean(values) if values else None, f"{name}_interval": mean_interval(values, works)}
