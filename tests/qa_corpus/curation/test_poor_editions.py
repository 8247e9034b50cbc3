import pytest

from qa_corpus.curation import warn_of_poor_editions
from qa_corpus.records import Book, Corpus, Drops, Place, Question, Section, Work

OPTIONS = ("Zeus", "Athena", "Blorvax", "A swineherd")
QUESTIONS = [
    Question(f"Why does {name} weep?", OPTIONS, 0, Place("", "")) for name in ["Odysseus", "Zeus", "Athena"] * 4
]


def checked(sentence, flaws=""):
    work = Work("id", "The Voyage", "Homer", sections=[Section("", (), QUESTIONS)])
    work.book = Book((1,), sentence * 20, "", "table", flaws=flaws)
    corpus = Corpus([work], [], Drops())
    warn_of_poor_editions(corpus)
    return work.book.flaws, corpus.changes


def test_a_translation_with_other_names_is_warned_of(caplog):
    flaws, changes = checked("Ulysses prayed to Jove and Minerva. ")
    assert flaws.endswith("Zeus, Athena, Odysseus.")
    assert [change.subject for change in changes] == ["The Voyage"]
    (message,) = caplog.messages
    assert all(part in message for part in ["The Voyage", "Odysseus", "--links"])


def test_known_flaws_are_kept(caplog):
    assert checked("Ulysses prayed. ", "Abridged.") == ("Abridged.", [])
    assert len(caplog.messages) == 1


@pytest.mark.parametrize("sentence", ["Odysseus prayed to Zeus and Athena. ", "ODYSSEUS prayed to Zeús and Athene. "])
def test_invented_options_accents_and_near_spellings_are_no_fault(sentence, caplog):
    assert checked(sentence) == ("", [])
    assert not caplog.messages
