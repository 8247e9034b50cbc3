import os
import subprocess
import sys
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_corpus.characters import find_cast

FAMILY = """
At dawn Mr. Vale said that he would sail. Mrs. Vale said that she would stay, and Mr. Vale smiled.
Their daughter, Mara Vale, asked for the lamp. Then Mara laughed, and Mara took her coat.
On the quay Captain Tobias Thorne replied. Later Thorne nodded, and Captain Thorne raised his hat.
They had lived in Saltmouth for years, and in Saltmouth they stayed. Rose petals fell from the last rose.
"""
PLAY = "\n".join(f"{name}.\nGood morrow, and farewell.\n" for name in ["CORWIN", "ISOLDE"] * 3)
WORDS = st.sampled_from([*FAMILY.split(), "\n", "\n\n", "’s", "“", "of", "de", "Sir", "MARA.", "É", "İ", "St."])
TEXTS = st.text() | st.lists(WORDS, max_size=60).map(" ".join)


def aliases(text):
    return {character.name: set(character.aliases) for character in find_cast(text)}


def test_aliases_are_grouped_and_relatives_stay_apart():
    assert aliases(FAMILY) == {
        "Mr. Vale": {"Mr. Vale"},
        "Mrs. Vale": {"Mrs. Vale"},
        "Mara Vale": {"Mara Vale", "Mara"},
        "Captain Tobias Thorne": {"Captain Tobias Thorne", "Captain Thorne", "Thorne"},
    }


def test_brothers_who_share_a_surname_stay_apart():
    text = "So Edwin Crake said no. But Osric Crake said yes. Then Edwin laughed, and Osric sighed."
    assert aliases(text) == {"Edwin Crake": {"Edwin Crake", "Edwin"}, "Osric Crake": {"Osric Crake", "Osric"}}
    assert find_cast(text).find("Crake") is None


@pytest.mark.parametrize(
    ("asked", "name"),
    [
        ("mara", "Mara Vale"),
        ("Mara’s", "Mara Vale"),
        ("Mrs Vale", "Mrs. Vale"),
        ("Tobias", "Captain Tobias Thorne"),
        ("Capt. Thorne", "Captain Tobias Thorne"),
        ("Mrs. Thorne", None),
        ("Saltmouth", None),
        ("", None),
    ],
)
def test_a_character_is_found_by_any_fitting_name(asked, name):
    found = find_cast(FAMILY).find(asked)
    assert (found and found.name) == name


def test_gender_comes_from_titles_and_pronouns():
    cast = find_cast("Then Quill said that she would mend her net, and Mr. Orrin laughed. So Quill raised her hand.")
    assert {each.name: each.gender for each in cast} == {"Quill": "female", "Mr. Orrin": "male"}


def test_a_play_has_its_speakers():
    assert set(aliases(PLAY)) == {"Corwin", "Isolde"}


def test_a_name_may_be_wrapped_over_two_lines():
    assert aliases("And Mr.\nOrrin said so. Then Mr. Orrin left.") == {"Mr. Orrin": {"Mr. Orrin"}}


def test_a_text_without_names_has_no_cast():
    assert not find_cast("The rain fell. Nobody came. Then it was night.")


@given(TEXTS)
def test_mentions_are_aliases_and_never_overlap(text):
    cast = find_cast(text)
    spans = sorted(span for character in cast for span in character.mentions)
    assert all(one[1] <= other[0] for one, other in pairwise(spans))
    for character in cast:
        assert {" ".join(text[start:end].split()) for start, end in character.mentions} == set(character.aliases)
    counts = [len(character.mentions) for character in cast]
    assert counts == sorted(counts, reverse=True)


@given(TEXTS)
def test_any_name_can_be_looked_up(name):
    cast = find_cast(FAMILY)
    assert cast.find(name) in [None, *cast]


def test_the_hash_seed_changes_nothing():
    script = """
from qa_corpus.characters import find_cast
from qa_corpus.coreference import resolve
from scraping.named_sources import read_sample
for quiz in read_sample(with_books=True)[0].quizzes:
    summary = " ".join(quiz.paragraphs)
    cast = find_cast(summary)
    print(ascii(cast.characters))
    print(ascii([resolve(each.text, each.options, summary, cast) for each in quiz.questions]))
"""
    outputs = {
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in ["1", "2"]
    }
    assert len(outputs) == 1
    assert b"Scrooge" in outputs.pop()
