"""The character ranker, and the parts of BookQA's network. tests/harness/tasks/test_ranking.py runs them whole."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.baselines.bookqa import BookQAScorer, BookVectors, KeyValueMemory, network_of, save_network
from harness.baselines.hashed_memory import HashedMemory
from harness.baselines.who_ranker import WEIGHTS, features_of, rank_characters
from harness.questions import Example
from harness.settings import ModelSettings
from harness.tasks.cast import CastQuestion
from harness.training.bookqa import questions_from_books
from qa_corpus.checkpoints import find_checkpoint

NAMES = ("Corwin", "Mr. Thorne", "Mrs. Vale", "Osric")
_FILLER = "".join(f"So {name} said that it would rain on the hills. " for name in [*NAMES, "Corwin", "Mr. Thorne"]) * 9
BOOK = _FILLER + "Then Osric mended the net. Again Osric mended the net. Still Osric mended the net. " + _FILLER
ASKED = CastQuestion("q", "Osric mended the net.", "", NAMES, tuple(zip(NAMES)), (36, 36, 18, 21), book=BOOK)


def best(text, **changes):
    return NAMES[np.argmax(rank_characters(replace(ASKED, text=text, **changes)))]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("Who mended the net?", "Osric"),
        ("Who is the widow?", "Mrs. Vale"),
        ("WHO IS  THE WIDOW", "Mrs. Vale"),
        ("Who drowned herself?", "Mrs. Vale"),
        ("Who does Mr. Thorne marry?", "Mrs. Vale"),
    ],
)
def test_the_ranker_finds_its_evidence_in_the_book_and_the_wording(text, answer):
    assert best(text, context="", mentions=(22, 21, 20, 19)) == answer


def test_without_evidence_the_ranker_takes_the_most_mentioned_whom_the_question_does_not_name():
    assert best("Who juggles?", context="", mentions=(5, 5, 5, 50)) == "Osric"
    assert best("Who juggles with Osric?", context="", mentions=(40, 5, 5, 50)) == "Corwin"


@settings(max_examples=25)
@given(*[st.lists(st.sampled_from([*NAMES, "net", "she", "§", ".", "\n\n", "İ"]), max_size=9).map(" ".join)] * 2)
def test_any_question_on_any_book_gets_finite_scores(text, book):
    question = replace(ASKED, text=text, context=book, book=book)
    assert features_of(question).keys() == WEIGHTS.keys()
    assert np.isfinite(rank_characters(question)).all()
    assert logits(KeyValueMemory(), [question]).isfinite().all()


def test_a_character_is_one_token_near_the_words_that_go_with_it():
    book = "Mara Vale rowed the ferry. Then Mara rowed the ferry. " * 20 + "Osric painted the tower. " * 40
    vectors = BookVectors(book, (("Mara", "Mara Vale"), ("Osric",)))
    assert vectors.rows.keys() == {"row", "feri", "paint", "tower"}
    near = vectors.table[:2] @ vectors.table[[vectors.rows["feri"], vectors.rows["tower"]]].T
    assert ((near > 0.5) == np.eye(2)).all()


def logits(network, questions):
    return network(**network.collate(list(map(network.memories_of, questions))))


def test_padding_changes_no_score():
    short = replace(ASKED, options=NAMES[:3], aliases=ASKED.aliases[:3], mentions=(3, 2, 1), context="Corwin said so.")
    long, empty, network = replace(ASKED, context=BOOK), replace(ASKED, context=""), KeyValueMemory()
    together = logits(network, [short, long, empty])
    for row, question in zip(together, [short, long, empty], strict=True):
        assert row[: len(question.options)].tolist() == pytest.approx(logits(network, [question])[0].tolist(), abs=1e-5)


def test_the_network_learns_the_frequency_baseline():
    counts = torch.tensor([[9, 3, 2, 1], [2, 8, 1, 3], [1, 2, 30, 4], [4, 1, 2, 7], [5, 4, 60, 1], [3, 6, 2, 2]])
    questions = [replace(ASKED, text="Who juggles?", mentions=tuple(each)) for each in counts.tolist()]
    network = KeyValueMemory()
    optimiser = torch.optim.Adam(network.parameters(), network.learning_rate)
    for _ in range(25):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(logits(network, questions[:4]), counts[:4].argmax(1)).backward()
        optimiser.step()
    assert logits(network, questions[4:]).argmax(1).tolist() == [2, 1]


@pytest.mark.parametrize(
    ("sentence", "question"),
    [
        ("Then Osric mended the old net.", "Who mended the old net?"),
        ("Then Osric quietly mended the old net.", "Who quietly mended the old net?"),
        ("The ferryman looked at Osric with pity.", "The ferryman looked at whom with pity?"),
        ("“The tide is turning now,” said Osric.", "Who said “The tide is turning now”?"),
        ("Nor did Osric mend the net.", None),
    ],
)
def test_pretraining_questions_hide_a_character_and_show_only_what_came_before(sentence, question):
    made = questions_from_books([Example(replace(ASKED, book=f"It was late.\n\n{sentence}"), "work", 0)])
    found = [(each.question.text, each.question.context, each.label) for each in made]
    assert found == [(question, "It was late.", 3)] * bool(question)


def test_a_network_of_format_version_1_scores_as_it_did_and_stays_in_that_format():
    """The first release gave these scores with these weights, which are too large to keep as a file."""
    network = HashedMemory()
    for weights in network.parameters():
        weights.data = (torch.arange(weights.numel()) ** 2 % 101 / 200 - 0.25).reshape(weights.shape)
    save_network(network, Path("stored"))
    save_network(network_of(find_checkpoint("stored", None)), Path("again"))
    question = replace(ASKED, text="Who met Osric?", context="Corwin met Osric. It rained. Mrs. Vale mended the net.")
    [scores] = BookQAScorer(find_checkpoint("again", None), ModelSettings()).score([question])
    assert scores == pytest.approx([2.5177, 2.8598, 0.6633, 6.7956], abs=1e-3)
