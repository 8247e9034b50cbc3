from dataclasses import replace

import pytest

from harness.evaluation.shots import draw_shots
from harness.settings import TaskSettings
from harness.tasks import whole_task
from harness.tasks.rows import open_rows


@pytest.mark.parametrize("kept", ["question", "context"])
def test_no_shot_is_a_scored_question_or_text_under_another_work_id(sample_build, kept):
    settings = TaskSettings()
    rows = open_rows(sample_build, "summary", "test")
    drawn = {shot.question.id for shot in draw_shots(whole_task(rows, settings), rows, 3, settings)}
    copies = [
        row | {"id": f"copy{at}", "work_id": "copy", "context": "Other.", "question": "Other?"} | {kept: row[kept]}
        for at, row in enumerate(open_rows(sample_build, "summary", "train").rows)
        if row["id"] in drawn
    ]
    rows = replace(rows, rows=[row | {"question": row["question"].upper()} for row in copies])
    again = {shot.question.id for shot in draw_shots(whole_task(rows, settings), rows, 3, settings)}
    assert (len(drawn), len(again), drawn & again) == (3, 3, set())
