"""Which names are one person's, and which are two people's."""

from pathlib import Path

import pytest

import qa_corpus
from qa_corpus.characters import find_cast

ELSEWHERE = "The rain fell on the hills all that day. " * 30 + "\n\n"


def sample_cast(story):
    return find_cast((Path(qa_corpus.__file__).parent / "sample" / f"{story}.txt").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("story", "one", "other"),
    [
        ("the-bell-at-nether-sowden", "Noah", "Tuckett"),
        ("the-bell-at-nether-sowden", "Cedric", "Pomfret"),
        ("the-salt-road-letters", "Thea", "Miss Averill"),
    ],
)
def test_two_names_of_one_person_are_joined(story, one, other):
    assert any({one, other} <= set(character.aliases) for character in sample_cast(story))


@pytest.mark.parametrize("story", ["the-bell-at-nether-sowden", "the-orchard-on-deck-nine", "the-winter-ferry"])
def test_places_dates_and_bodies_are_not_characters(story):
    aliases = {alias for character in sample_cast(story) for alias in character.aliases}
    assert len(aliases) > 10
    assert not aliases & {"Ulvay", "May", "June", "Tuesdays", "Council", "Women", "Waterloo"}


def test_a_name_in_a_play_is_the_speakers_who_answers_to_it():
    turns = ["BRAM.\nIt is late.", "MRS. CRAKE.\nI am tired.", "OSRIC.\nSit down, Tilda.", "MRS. CRAKE.\nI will not."]
    cast = find_cast("\n\n".join(turns * 4))
    assert len(cast) == 3
    assert cast.find("Tilda") is cast.find("Mrs. Crake")


@pytest.mark.parametrize(("joint", "people"), [(". Then", 1), (" while", 2)])
def test_a_wife_and_a_given_name_are_two_people_if_they_share_clauses(joint, people):
    scene = f"So Mrs. Vale said no{joint} Joan said yes. "
    assert len(find_cast("Here Joan Vale and Mrs. Ott sat. Then Miss Vale left. " + scene * 20)) == people + 1


def scenes(*sentences):
    return ELSEWHERE.join(f"{sentence}\n\n" for sentence in sentences)


def play(*speakers, rounds):
    return "".join(f"{speaker}.\nIt is late.\n\n" for speaker in speakers) * rounds


@pytest.mark.parametrize(
    ("text", "one", "other"),
    [
        pytest.param(
            scenes("Then Ulmar said no. " * 40, "Then Teskar said yes. " * 5, "After meeting Teskar Ulmar said no."),
            "Teskar",
            "Ulmar",
            id="two names side by side",
        ),
        pytest.param(
            "So M. Orvane de Brissel said no. " * 4
            + "Then M. Orvane said no. Then M. de Brissel said yes. Then Orvane said no. Then Brissel said yes. " * 15,
            "Orvane",
            "Brissel",
            id="two surnames in one full name",
        ),
        pytest.param(
            "PRINCE, afterwards KING OSRIC V\nULMAR, his brother\n\n"
            + play("KING OSRIC", "KING ULMAR", rounds=4)
            + "Then Osric said no. Then Ulmar said yes.",
            "King Osric",
            "King Ulmar",
            id="two kings in a list",
        ),
        pytest.param(play("ULMAR", "LADY ULMAR", rounds=20), "Ulmar", "Lady Ulmar", id="a lord and his lady"),
        pytest.param(
            "Here Joan Crake sat. " + "Then Joan said no. So Miss Crake said no. So Lady Crake said yes. " * 9,
            "Miss Crake",
            "Lady Crake",
            id="mother and daughter",
        ),
        pytest.param(
            "Here Joan Crake sat. Here Mary Crake sat. "
            + "Then Joan said no. So Miss Crake said no. Then Mary said yes while Miss Crake sat. " * 9,
            "Miss Crake",
            "Joan",
            id="one of two sisters",
        ),
        pytest.param(
            "Here Edwin Crake sat. Then Mrs. Crake said no. "
            + ("Then Edwin said no. " * 4 + "So Mr. Crake said yes. ") * 20,
            "Mr. Crake",
            "Edwin",
            id="father and son",
        ),
    ],
)
def test_two_people_stay_apart(text, one, other):
    cast = find_cast(text)
    assert cast.find(one)
    assert cast.find(other)
    assert cast.find(one) is not cast.find(other)


def test_a_heading_that_comes_back_is_no_speaker():
    text = f"SYNOPSIS.\n\nThen Ulmar said no. {ELSEWHERE * 3}" * 6
    assert [each.name for each in find_cast(text)] == ["Ulmar"]


def test_a_kings_realm_is_no_character():
    cast = find_cast("Then Ulmar said that Vessary has fallen. " * 5 + "So the King of Vessary said no.")
    assert cast.find("Ulmar")
    assert not cast.find("Vessary")
