import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_corpus.linking.catalog import Catalog
from qa_corpus.linking.editions import Edition, same_author


def find(title, *titles, author="Ada Quill", by="Quill, Ada"):
    return Catalog(Edition(number, each, by) for number, each in enumerate(titles, start=1)).find(title, author)


def numbers(choice):
    return [edition.gutenberg_id for edition in choice.editions]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Fyodor Dostoevsky", "Dostoyevsky, Feodor, 1821-1881"),
        ("Anton Chekhov", "Anton Tchekoff"),
        ("Leo Tolstoy", "Tolstoi, Lev Nikolayevich, graf"),
        ("Vergil", "Virgil, 71 BCE-20 BCE"),
        ("A.B. Quill", "Quill, Ada B. (Ada Beatrice)"),
        ("Sir George Basil Thorne", "Thorne, Basil"),
        ("Miguel de Ortega", "Ortega Salinas, Miguel de"),
        ("Ada Du Pont", "Ada DuPont"),
        ("Ada Dupont", "Du Pont, Ada"),
        ("Ole Sölberg", "Sølberg, O."),
        ("Tom Wick", "Ada Quill (Tom Wick)"),
        ("Tom Wick and Ada Quill", "Quill, Ada"),
        ("Dante", "Dante Alighieri"),
    ],
)
def test_one_author_written_two_ways(one, other):
    assert numbers(find("The Lamp", "The Lamp", author=one, by=other)) == [1]
    assert numbers(find("The Lamp", "The Lamp: A Tale", author=other, by=one)) == [1]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Emily Brontë", "Brontë, Charlotte"),
        ("Pat Barker", "Barker, Percy"),
        ("Pat Barker", "Barber, Pat"),
        ("Homer", "Greene, Homer"),
        ("Ada Quill", "Basil Thorne, translated by Ada Quill"),
        ("Ada Quill", ""),
        ("", "Quill, Ada"),
        ("Anonymous", "Quill, Ada"),
    ],
)
def test_the_same_title_by_someone_else_is_only_a_candidate(one, other):
    choice = find("The Lamp", "The Lamp", author=one, by=other)
    assert (choice.editions, [candidate.gutenberg_id for candidate in choice.candidates]) == ((), [1])


@pytest.mark.parametrize(
    ("title", "found"),
    [
        ("Lamp, The", "A lamp : $b a story of the coast"),
        ("The Sea Wolf's Harbor", "The Sea-Wolf’s Harbour"),
        ("Dr. Gull & the 40 Keys", "The Strange Case of Doctor Gull and the Forty Keys"),
        ("Olaf IV, Part 2", "The Second Part of King Olaf the Fourth"),
        ("2 Olaf IV", "King Olaf IV, Part II"),
        ("Mara Wick", "The History of Mara Wick, a Foundling"),
        ("The Lamp", "The Lamp, and Other Stories"),
        ("The Lamp", "The Lamp of Ada Quill, Complete"),
        ("The Lamp", "Lampen; or, The Lamp"),
        ("Lampen", "The Lamp (Lampen)"),
        ("The Lamp", "The Coast Saga, Volume 2: The Lamp"),
        ("Mara's Travels", "Mara's Travels into Several Cold Seas of the North"),
    ],
)
def test_one_title_written_two_ways(title, found):
    assert numbers(find(title, found)) == [1]


@pytest.mark.parametrize(
    ("title", "found"),
    [
        ("Olaf V", "King Olaf VI"),
        ("Olaf IV, Part 1", "King Olaf IV, Part 2"),
        ("Little Women", "Little Men"),
        ("Mara Wick", "Mara Wick, Detective"),
        ("Mara Wick", "Mara Wick in Bond Street"),
        ("Mara Wick", "The Further Adventures of Mara Wick"),
        ("The Lamp", "The Lamp Lighter"),
        ("The Lamp", "The Lamp\nRetold for children"),
        ("The Lamp", "The Lamp, Chapters 01 to 05"),
        ("The Long Lamp", "The Long Lamp by Ada, Illustrated, Dusk, Complete"),
        ("Coast: The North", "Coast: The South"),
    ],
)
def test_another_work_or_a_piece_by_the_same_author_is_not_linked(title, found):
    assert numbers(find(title, found)) == []


@pytest.mark.parametrize(
    ("titles", "expected"),
    [
        (["Lamp, Vol. II", "Lamp, Vol. I", "Lamp, Complete"], [3]),
        (["Lamp, Books VIII-XV", "Lamp, Books I-VII"], [2, 1]),
        (["Lamp, Volume 1 of 2", "Lamp, Volume II"], [1, 2]),
        (["Lamp, v. 1/2: Dusk", "Lamp, Vol. 1 (of 3)", "Lamp, v. 2/2: Dawn"], [1, 3]),
        (["Lamp, Vol. 1 (of 3)", "Lamp, Vol. 2 (of 3)"], []),
        (["Lamp, Vol. 1", "Lamp, Vol. 2", "Lamp, Vol. 4"], []),
        (["Lamp, Vol. 1", "Lamp, Vol. 2", "Lamp, Vol. 1", "Lamp, Vol. 2", "Lamp, Vol. 3"], []),
        (["Lamp, the Elder", "Lamp, the Younger"], []),
    ],
)
def test_volumes_must_make_one_whole(titles, expected):
    assert numbers(find("The Lamp", *titles)) == expected


@given(st.integers(2, 12).flatmap(lambda count: st.permutations(range(1, count + 1))))
def test_volumes_are_ordered_however_they_are_listed(order):
    titles = [f"The Lamp, Volume {volume} (of {len(order)})" for volume in order]
    assert [order[number - 1] for number in numbers(find("The Lamp", *titles))] == sorted(order)
    assert numbers(find("The Lamp", *titles[1:])) == []


_PIECES = [
    "The ",
    "of ",
    "Vol. ",
    "Part ",
    "II",
    "1",
    "²",
    "٣",
    "or, ",
    ", ",
    ": ",
    "(",
    ")",
    "de ",
    "Sir ",
    "Lamp",
    "\n",
]
_TEXT = st.lists(st.sampled_from(_PIECES) | st.text(max_size=3), max_size=8).map("".join)


@given(_TEXT, _TEXT, _TEXT, _TEXT)
def test_any_text_gives_a_link_or_candidates_but_never_both(title, author, found, by):
    choice = find(title, found, title, author=author, by=by)
    assert not (choice.editions and choice.candidates)
    assert same_author(author, by) == same_author(by, author)
