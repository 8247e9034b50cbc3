from qa_corpus.curation import cut_front_matter
from qa_corpus.records import Book, Change, Corpus, Drops, Work

STORY = "CHAPTER I\n\nMarta walked down to the mill before the sun was up.\n"
TEXT = f"THE MILL\n\nBy Ada Verney\n\n\n\n{STORY}"


def test_a_book_is_cut_and_reported_unless_a_benchmark_published_it():
    books = [Book((1,), TEXT, "", "source"), Book((), TEXT, "", "source")]
    corpus = Corpus([Work("id", "The Mill", "Ada Verney", book=book) for book in books], [], Drops())
    cut_front_matter(corpus)
    assert [work.book.text for work in corpus.works] == [STORY, TEXT]
    assert corpus.changes == [Change("cut from a book", "title page", "The Mill", "5 words: THE MILL By Ada Verney")]
