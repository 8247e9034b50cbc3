"""`predictions:FILE`, which holds answers that were made elsewhere."""

from pathlib import Path

from harness.scorers.predictions_file import PredictionsScorer
from harness.settings import Settings
from harness.systems.system import Setup, System
from harness.tasks import whole_task
from harness.tasks.protocol import Task
from harness.tasks.rows import Rows
from qa_corpus.sources.files import read_bytes
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import hash_bytes


class PredictionsFile(System):
    description = "a file of answers that were made elsewhere"

    def setup_for(self, settings: Settings, task: Task, rows: Rows) -> Setup:
        path = Path(str(self.model).removeprefix("predictions:")).expanduser()
        whole = task if len(task.examples) == task.n_in_split else whole_task(rows, settings.task)
        asked, in_split = (
            [task.shown(each.question) for each in task.examples],
            {each.question.id for each in whole.examples},
        )
        scorer = PredictionsScorer(path, asked, in_split, settings.task.control_names)
        if task.hides_options and scorer.only_chooses:
            raise InputError(f"{path} chooses among options. Give its answers in words, or leave out --hide-options.")
        name = f"predictions:{path.name}"
        return Setup(name, "predictions", "predictions", lambda: scorer, hash_bytes(read_bytes(path)))
