import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gutenberg_qa
import sparknotes_qa
from qa_corpus import InputError
from qa_corpus.characters.swapping import NameSwap, invent_words
from tests.casts import TEXT, write_questions
from tests.support import write

STORY = (
    "In Saltmouth, Mr. Vale said that Rose would sail. Then Rose laughed, and the Nurse said no. At noon Will asked "
    "for a rose, and Will smiled. Later Élodie replied to Corwin, and Corwin sighed in Saltmouth. So Corwin left."
)
SWAP = NameSwap([STORY], seed=0)


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("Mr. Vale, the Vales and VALE", r"Mr\. {Vale}, the {Vale}s and {VALE}"),
        ("Rose picks a rose.", r"{Rose} picks a rose\."),
        ("Will Corwin's aunt go? Will says no.", r"Will {Corwin}'s aunt go\? {Will} says no\."),
        ("What doesCorwin see? Corwinsays so.", r"What does{Corwin} see\? {Corwin}says so\."),
        ("The Nurse in Saltmouth", "The Nurse in Saltmouth"),
    ],
)
def test_names_change_and_other_words_do_not(text, pattern):
    invented = {name: SWAP(name) for name in ["Vale", "VALE", "Rose", "Will", "Corwin"]}
    assert all(name != new for name, new in invented.items())
    assert re.fullmatch(pattern.format(**invented), SWAP(text))


def test_spellings_of_a_name_get_one_invented_name():
    assert SWAP("Elodie") == SWAP("Élodie") == SWAP("ELODIE").title() != "Elodie"


def test_a_capital_that_only_opens_a_sentence_makes_no_name():
    ordinary = "Avaunt, you dog! Reignite the fire. Unluckiness is his lot."
    names = "Brannoch, the miller, left. Tessaly sighed."
    swap = NameSwap([f"{STORY} {ordinary} {names}"], 0)
    assert swap(ordinary) == ordinary
    assert not {"Brannoch", "Tessaly"} & set(re.findall(r"\w+", swap(names)))


def test_an_option_is_a_name_only_among_names():
    deeds = ["Accepts it", "Remortgage the farm", "Newfound faith", "Riverboat captain"]
    rows = [f"At noon Corwin,{','.join(deeds)},a", "What does Corwin like?,Wordplay,Storytelling,Fish,Accepts,a"]
    rows += ["Who sighs?,Corwin,Hephaestus,Oskarel,The Nurse,a"]
    table = "title,summary,question,a,b,c,d,answer\n" + "".join(f'Salt,"{STORY}",{row}\n' for row in rows)
    dataset = sparknotes_qa.load("summary", sources=write("quiz.csv", table), swap_names=True)
    acts, likes, people = (row["options"] for split in dataset.values() for row in split)
    assert (acts, likes) == (deeds, ["Wordplay", "Storytelling", "Fish", "Accepts"])
    assert set(people) & {"Corwin", "Hephaestus", "Oskarel", "The Nurse"} == {"The Nurse"}


def test_the_seed_chooses_the_names():
    assert NameSwap([STORY], 0)(STORY) == SWAP(STORY) != NameSwap([STORY], 1)(STORY)


@given(st.text() | st.lists(st.sampled_from([*STORY.split(), "İ", "ß", "ǅa", "ﬁ", "\n"])).map(" ".join))
def test_any_text_keeps_its_length(text):
    assert len(SWAP(text)) == len(NameSwap([text], 0)(text)) == len(text)


@given(st.sets(st.text("abcd", min_size=3, max_size=5), max_size=40))
def test_different_names_stay_different(names):
    invented = invent_words(dict.fromkeys(names), names, 0)
    assert len(set(invented.values()) - names) == len(names)


@pytest.mark.parametrize("name", ["chunked", "coref", "rte", "open"])
def test_a_swapped_build_differs_only_in_names(name):
    plain, swapped = (sparknotes_qa.load(name, split="test", swap_names=swap) for swap in (False, True))
    wording = {"question", "options", "original_options", "context", "premise", "hypothesis", "option", "answers"}
    changed = {column for column in plain.column_names if plain[column][:] != swapped[column][:]}
    assert "question" in changed <= wording


def test_text_questions_and_candidates_are_swapped_alike():
    source = write_questions()
    plain, swapped = (
        gutenberg_qa.load("gutenberg_who", sources=source, books="books", split="test", swap_names=swap)[3]
        for swap in (False, True)
    )
    seller, buyer = swapped["options"][plain["label"]], swapped["options"][0]
    assert swapped["question"] == f"Who sold the goats to {buyer}?"
    assert f"{seller} sold the goats to {buyer}" in swapped["context"]
    assert (swapped["id"], swapped["label"]) == (plain["id"], plain["label"])
    assert not [name for name in swapped["options"] if name in TEXT]


def test_a_seed_without_the_swap_is_refused():
    with pytest.raises(InputError, match="Add --swap-names"):
        sparknotes_qa.load(swap_seed=3)
