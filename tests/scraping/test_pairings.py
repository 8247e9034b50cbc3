"""The thesis's Gutenberg file."""

import json

import pytest

from qa_corpus import InputError
from scraping.gathering import gather_corpus
from scraping.library import BookSources
from tests.scraping.shelf import release
from tests.support import section, write, write_sections


def questions(topic):
    return [{"question": f"Who sees {topic} {n}?", "answers": ["Mara", "Tobias"], "label": 0} for n in (1, 2)]


def pair(title, topics, author="Ada Quill", by="Ada Quill", number=71):
    quizzes = [{"chapters_covered": "Chapter 1", "qa_list": questions(topic)} for topic in topics]
    return {
        "title": title,
        "author": author,
        "book_text": release(number, title, by, f"Text {number}."),
        "qa_list": quizzes,
    }


def guides(*works):
    return write_sections(*(section(title=title, author=author, qa_list=questions(title)) for title, author in works))


def gather(*pairs, beside=()):
    return gather_corpus([write("books.json", json.dumps({"data": pairs})), *beside], BookSources())


def works_of(corpus):
    return {
        work.title: (sum(len(each.questions) for each in work.sections), work.book and work.book.gutenberg_ids)
        for work in corpus.works
    }


def test_another_authors_book_is_dropped_and_a_respelled_author_kept(caplog):
    corpus = gather(
        pair("The Lamp", ["lamp"], author="Ilya Zorevsky", by="Ilia Zoryevski"),
        pair("The Ferry Box", ["ferry"], by="Basil Thorne", number=9),
    )
    assert works_of(corpus) == {"The Lamp": (2, (71,))}
    assert corpus.drops.counts() == {
        "book": {"another author's book": 1},
        "question": {"paired with another work's book": 2},
    }
    assert "books.json, data[1]" in caplog.text


def test_beside_the_summaries_each_question_counts_once_under_its_own_guide():
    summaries = guides(
        ("The Lamp", "Ada Quill"), ("Night", "Basil Thorne"), ("Olaf V", "Ada Quill"), ("Olaf VI", "Ada Quill")
    )
    corpus = gather(
        pair("The Lamp; or, A Night at Sea", ["The Lamp", "Night"], author="Basil Thorne"),
        pair("King Olaf VI", ["Olaf V", "Olaf VI"], number=6),
        beside=[summaries],
    )
    assert works_of(corpus) == {"The Lamp": (2, (71,)), "Night": (2, None), "Olaf V": (2, None), "Olaf VI": (2, (6,))}
    assert [work.id for work in corpus.works] == [work.id for work in gather_corpus(summaries).works]
    assert all(each.paragraphs for work in corpus.works for each in work.sections)


def test_new_questions_join_the_guide_whose_book_it_is():
    corpus = gather(pair("The Lamp: A Tale of the Sea", ["more"]), beside=[guides(("The Lamp", "Ada Quill"))])
    assert works_of(corpus) == {"The Lamp": (4, (71,))}


def test_alone_a_quiz_that_several_books_collected_goes_to_the_shortest_title_or_to_none():
    corpus = gather(
        pair("Olaf III", ["two", "three"], number=3),
        pair("Olaf II", ["two"], number=2),
        pair("Olaf VI, Part 1", ["five", "first"], number=61),
        pair("Olaf VI, Part 2", ["five", "second"], number=62),
    )
    expected = {"Olaf II": (2,), "Olaf III": (3,), "Olaf VI, Part 1": (61,), "Olaf VI, Part 2": (62,)}
    assert works_of(corpus) == {title: (2, numbers) for title, numbers in expected.items()}


def test_volumes_make_one_work_and_one_volume_is_no_book():
    volumes = [pair(f"The Lamp — Volume {number}", ["lamp"], number=number) for number in (2, 1)]
    assert works_of(gather(*volumes)) == {"The Lamp": (2, (1, 2))}
    assert works_of(gather(volumes[1])) == {"The Lamp": (2, None)}


def test_a_cut_book_is_counted_and_a_wrong_shape_named():
    whole = pair("The Lamp", ["lamp"])
    corpus = gather(whole | {"book_text": whole["book_text"].partition("*** END")[0]})
    assert corpus.drops.counts() == {"book": {"unusable": 1}}
    with pytest.raises(InputError, match=r"data\[0\].qa_list\[0\].qa_list: wrong shape .*book_text"):
        gather(whole | {"qa_list": questions("lamp")})
