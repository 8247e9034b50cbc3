"""Scores or fine-tunes any hub model on a dataset of multiple-choice questions."""

from harness.evaluation.retrieval import run_retrieval
from harness.evaluation.run import run_evaluation
from harness.outputs import Answer
from harness.questions import Question
from harness.training.run import run_training

__all__ = ["Answer", "Question", "run_evaluation", "run_retrieval", "run_training"]
