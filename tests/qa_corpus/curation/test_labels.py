import pytest

from qa_corpus.curation import WRONG_KEY, classics_errata, classics_subjects, curate
from qa_corpus.english.question_kinds import subject_of
from qa_corpus.records import ABOUT, SourceInfo
from qa_corpus.sources.classics import pinned_editions
from scraping.gathering import gather_corpus
from scraping.gutenberg import copy_of_file


@pytest.mark.parametrize(
    ("question", "about"),
    [
        ("Where does Mara hide the key?", "story"),
        ("Who wrote the letter?", "story"),
        ("What does the lamp symbolize?", "interpretation"),
        ("What does Quill suggest about loneliness?", "interpretation"),
        ("What is Ada Quill's real name?", "outside"),
        ("In what year was The Lamp published?", "outside"),
        ("Where was the author born?", "outside"),
    ],
)
def test_the_rule(question, about):
    assert subject_of(question, "The Lamp", "Ada Quill") == about


def test_the_shipped_labels_are_whole():
    subjects, errata = classics_subjects(), classics_errata()
    assert (len(subjects), set(subjects.values())) == (4522, set(ABOUT))
    assert errata.keys() <= subjects.keys()
    for each in errata.values():
        assert (each.kind == WRONG_KEY) == (each.label not in (None, each.source_label))


def test_each_corrected_key_points_to_a_passage(real_data):
    files = {each.title: each.path.rpartition("/")[2] for each in pinned_editions()}
    for each in filter(lambda each: each.kind == WRONG_KEY, classics_errata().values()):
        path = next(
            path
            for folder in ["classics/books", "gutenberg"]
            if (path := real_data / folder / files[each.title]).exists()
        )
        assert each.quote in " ".join(copy_of_file(path).text.split())


@pytest.mark.parametrize(("errata", "killer"), [(True, "Pindarus"), (False, "Titinius")])
def test_errata_change_the_key_and_no_id(real_data, errata, killer):
    corpus = gather_corpus(real_data / "classics/qaps_sparknotes.csv")
    corpus.sources = [SourceInfo("classics", "")]
    corpus.works = [work] = [work for work in corpus.works if work.title == "Julius Caesar"]
    [section] = work.sections
    ids = list(map(work.id_of, section.questions))
    curate(corpus, keep_front_matter=False, errata=errata)
    assert list(map(work.id_of, section.questions)) == ids
    [key] = [key for key, each in classics_errata().items() if (each.title, each.kind) == (work.title, WRONG_KEY)]
    question = section.questions[ids.index(key)]
    assert question.options[question.label] == killer
    assert question.options[(question.original or question).label] == "Titinius"
