import json

import numpy as np
import pytest

from qa_corpus import InputError
from qa_corpus.retrieval.measuring import measure_books

SENTENCE = "Five words stand here alone. "


class InOrder:
    weights_hash = None

    def score(self, passages, queries):
        return np.zeros((len(queries), len(passages)))


def book(*sections):
    """Of four sentences. A section is the numbers of its first sentence and of the one after its last."""
    offsets = [[each and each * len(SENTENCE) for each in section] for section in sections]
    questions = [{"question": "Who?", "options": [], "section_start": a, "section_end": b} for a, b in offsets]
    return {"work_id": "one", "text": SENTENCE * 4, "questions": questions}


def test_ranks_and_shares_beside_those_of_chance():
    measured = measure_books([book((1, 2), (3, 4), (None, None))], InOrder(), "all-options", (5, 10), "here")
    figures = {"mrr": 3 / 8, "recall_at_1": 0, "recall_at_3": 0.5, "found": 0.5, "share": 0.25, "n": 2}
    assert {name: measured[name] for name in figures} == pytest.approx(figures)
    chance = {"mrr": 25 / 48, "recall_at_1": 0.25, "recall_at_3": 0.75, "found": 0.5, "share": 0.25}
    assert measured["random"] == pytest.approx(chance)
    assert "1 of 3 questions" in measured["notes"][-1]


def test_questions_without_chapters_cannot_be_measured():
    with pytest.raises(InputError, match="No question in here has known chapters"):
        measure_books([book((None, None))], InOrder(), "all-options", (5, 10), "here")


def test_the_command_measures_a_dataset(cli, sample_build):
    measured = json.loads(cli("retrieval", "--data", sample_build, "--split=all", "--retriever=learned", "--json").out)
    low, high = measured["share_interval"]
    assert measured["random"]["share"] < low < measured["share"] < high
    printed = cli("retrieval", sample_build).out
    assert "proximity" in printed and "share of words" in printed


@pytest.mark.parametrize(
    ("arguments", "message"), [(["--table"], "file of summaries"), (["quiz.json", "--budget=9"], "are for books")]
)
def test_flags_for_the_other_kind_of_text_are_refused(cli, arguments, message):
    outcome = cli("retrieval", *arguments)
    assert outcome.status == 1 and message in outcome.err
