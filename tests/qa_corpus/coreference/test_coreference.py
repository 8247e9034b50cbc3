import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_corpus.characters import find_cast
from qa_corpus.coreference import MAX_CHARACTERS, resolve
from qa_corpus.english.text import plain_words

CONTEXT = (
    "Each night Mara says that she will trim her lamp. Then Corwin says that he will mend his boat. "
    "At noon Edwin tells his crew to rest, and Edwin raises his hat. Later Agnes asks for her letters."
)
CAST = find_cast(CONTEXT)
WORDS = st.sampled_from(
    f"{CONTEXT} Why What does do is he He she her his him they them their it It 's ’s , . ? “ ” the and to of".split()
)
TEXTS = st.text() | st.lists(WORDS, max_size=14).map(" ".join)


def resolved_texts(*arguments):
    return tuple(each.text for each in resolve(*arguments))


def resolved(question, *options):
    return resolved_texts(question, options, CONTEXT, CAST)


@pytest.mark.parametrize(
    ("question", "option", "expected"),
    [
        ("Why does Corwin leave?", "He is tired of his boat", "Corwin is tired of his boat"),
        ("What does Mara lose?", "Her lamp", "Mara's lamp"),
        ("What does Mara’s friend sell Agnes?", "A lamp", "A lamp"),
        ("What does Agnes lose?", "Her letters", "Agnes' letters"),
        ("Why does Mara help Corwin?", "He saved her", "Corwin saved Mara"),
        ("How does Corwin greet Edwin?", "He hugs him", "Corwin hugs Edwin"),
        ("Why do Mara and Corwin leave?", "They're cold", "Mara and Corwin are cold"),
        ("Why do the sailors leave?", "They are cold", "The sailors are cold"),
        ("What does Mara do with the lamp?", "She sells it", "Mara sells the lamp"),
        ("Why does Mara hide the oars and sails?", "She needs them", "Mara needs the oars and sails"),
        ("Why does Mara want Agnes to leave?", "She is jealous", "Mara is jealous"),
        ("What does Corwin say will happen to Edwin?", "He will drown", "Edwin will drown"),
        ("What does Mara fear Agnes is hiding?", "She is ill", "Agnes is ill"),
        ("What do Corwin and Mara take from Edwin?", "His hat", "Edwin's hat"),
        ("What is the cause of Corwin and Mara's fear of Edwin?", "His temper", "Edwin's temper"),
        ("What does the lamplighter say to Corwin?", "He is lost", "The lamplighter is lost"),
        ("What does Corwin do at noon?", "Mends his boat", "Corwin mends his boat"),
        ("What does Mara think Corwin has done?", "Sold the lamp", "Corwin sold the lamp"),
        ("Why does Corwinleave the island?", "He is cold", "Corwin is cold"),
    ],
)
def test_pronouns_become_names(question, option, expected):
    assert resolved(question, option) == (expected,)


@pytest.mark.parametrize(
    ("question", "option"),
    [
        ("Why does Corwin blame Edwin?", "He is lazy"),
        ("What happens at noon?", "He leaves"),
        ("Why does Mara stay?", "It is raining"),
        ("What does Corwin shout?", "“He is here!”"),
        ("Why does Mara stay?", "Corwin has lost his boat"),
        ("What has Corwin done?", "Stolen the lamp"),
        ("What does Mara hope Agnes will keep?", "Her job"),
        ("How does Mara feel?", "Tired"),
        ("Does Edwin meet Mara and Agnes?", "Yes, both of them"),
        ("Why does Corwin leave?", "He is " + "very " * MAX_CHARACTERS + "cold"),
    ],
)
def test_an_unclear_or_complete_option_is_left(question, option):
    assert resolved(question, option) == (option,)


@pytest.mark.parametrize(
    ("question", "option", "reason"),
    [
        ("What does Corwin promise Edwin?", "His freedom", "two people fit"),
        ("Why does Corwin shun Edwin?", "He lied", "two people fit"),
        ("What does Mara think of people who steal?", "They are poor", "name cut short"),
        ("Why does Agnes leave?", "She's the eldest", "awkward contraction"),
    ],
)
def test_a_doubtful_name_is_withdrawn_with_its_reason(question, option, reason):
    assert resolve(question, [option], CONTEXT, CAST) == [(option, reason)]


def test_a_plural_noun_among_nouns_gets_no_subject():
    options = ("Plants", "A boat", "The lamp", "Some gold")
    assert resolved("How does Mara pay?", *options) == options


@given(TEXTS, st.lists(TEXTS, max_size=5), TEXTS)
def test_any_strings_give_as_many_options(question, options, context):
    result = resolved_texts(question, options, context, find_cast(context))
    assert [bool(option) for option in result] == [bool(option) for option in options]


@given(TEXTS, st.lists(TEXTS, max_size=5), st.data())
def test_an_option_is_treated_alike_wherever_it_stands(question, options, data):
    order = data.draw(st.permutations(range(len(options))))
    straight = resolved(question, *options)
    assert resolved(question, *(options[index] for index in order)) == tuple(straight[index] for index in order)


def test_most_options_equal_the_thesis_authors_own(real_data):
    pairs = map(json.loads, (real_data / "thesis/coref_pairs.jsonl").read_text(encoding="utf-8").splitlines())
    equal = [
        plain_words(ours) == plain_words(theirs)
        for pair in pairs
        for ours, theirs in zip(
            resolved_texts(pair["question"], pair["options"], pair["context"], find_cast(pair["context"])),
            pair["resolved"],
            strict=True,
        )
    ]
    assert sum(equal) >= 0.65 * len(equal) > 0
