"""Metrics as modules of the `evaluate` library. `evaluate.load` needs the network; these do not.

The library imports torch, so this file is imported only when a metric is computed.
"""

import importlib
import sys
import tempfile
from collections.abc import Sequence
from importlib.machinery import PathFinder
from importlib.metadata import distribution
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import TYPE_CHECKING, Any

import datasets
import numpy as np

from harness.tasks.predictions import Prediction
from qa_corpus.records import ENTAILED
from qa_corpus.support.intervals import mean_interval


def _import_installed(name: str) -> ModuleType:
    """Imports an installed package, even where a user's script or package of the same name hides it.

    The user's own stays what `import` gives.
    """
    installed = PathFinder.find_spec(name, [str(distribution(name).locate_file(""))])
    first = sys.modules[name].__spec__ if name in sys.modules else find_spec(name)
    if not (installed and installed.loader) or (first and first.origin == installed.origin):
        return importlib.import_module(name)

    def unregister() -> dict[str, ModuleType]:
        return {each: sys.modules.pop(each) for each in list(sys.modules) if each.partition(".")[0] == name}

    users = unregister()
    try:
        library = sys.modules[name] = module_from_spec(installed)
        installed.loader.exec_module(library)
        return library
    finally:
        unregister()
        sys.modules.update(users)


if TYPE_CHECKING:
    import evaluate
else:
    evaluate = _import_installed("evaluate")


class ChoiceAccuracy(evaluate.Metric):
    """Accuracy, with a 95% interval over works."""

    def _info(self) -> evaluate.MetricInfo:
        number = datasets.Value("int64")
        return evaluate.MetricInfo(
            description=self.__doc__,
            citation="",
            features=datasets.Features(predictions=number, references=number, work_ids=datasets.Value("string")),
        )

    def _compute(self, predictions: list[int], references: list[int], work_ids: list[str]) -> dict[str, Any]:
        correct = np.equal(predictions, references).astype(float).tolist()
        return {"accuracy": float(np.mean(correct)), "accuracy_interval": mean_interval(correct, work_ids)}


class Entailment(ChoiceAccuracy):
    """Accuracy, and precision, recall and F1 of the entailed class (0), beside what ignoring the pair would get."""

    def _compute(self, predictions: list[int], references: list[int], work_ids: list[str]) -> dict[str, Any]:
        called, entailed = np.equal(predictions, ENTAILED), np.equal(references, ENTAILED)
        hits, share = called & entailed, float(entailed.mean())
        # F1 is the share of hits among the pairs called entailed and those that are, taken together.
        counted = np.concatenate([np.flatnonzero(called), np.flatnonzero(entailed)])
        return super()._compute(predictions, references, work_ids) | {
            "precision": float(hits.sum() / max(called.sum(), 1)),
            "recall": float(hits.sum() / max(entailed.sum(), 1)),
            "f1": float(2 * hits.sum() / max(len(counted), 1)),
            "f1_interval": mean_interval(hits[counted].astype(float).tolist(), [work_ids[each] for each in counted]),
            "majority_accuracy": max(share, 1 - share),
            "always_entailed_f1": 2 * share / (1 + share),
        }


def of_predictions(metric: type[evaluate.Metric], predictions: Sequence[Prediction]) -> dict[str, Any]:
    chosen, labels, works = zip(*((each.prediction, each.label, each.work_id) for each in predictions), strict=True)
    return compute(metric, predictions=list(chosen), references=list(labels), work_ids=list(works))


def compute(metric: type[evaluate.Metric], **columns: Any) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        return metric(keep_in_memory=True, cache_dir=scratch).compute(**columns)
