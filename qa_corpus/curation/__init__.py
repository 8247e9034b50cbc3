"""What is repaired, corrected or cut once the sources are merged, so that every configuration has the same text."""

from dataclasses import replace

from qa_corpus.curation.about import about_of, classics_subjects
from qa_corpus.curation.editions import warn_of_poor_editions
from qa_corpus.curation.errata import classics_errata
from qa_corpus.curation.front_matter import cut_front_matter
from qa_corpus.curation.repairs import repair_questions
from qa_corpus.quizzes.editions import draw_editions
from qa_corpus.records import Corpus


def curate(corpus: Corpus, *, keep_front_matter: bool, errata: bool, edition: int = 0) -> None:
    """Changes the works in place, and adds each change to `corpus.changes`. Ids stay as they were."""
    if not keep_front_matter:
        cut_front_matter(corpus)
    draw_editions(corpus, edition)
    repair_questions(corpus)
    warn_of_poor_editions(corpus)
    _label(corpus, errata)


def _label(corpus: Corpus, errata: bool) -> None:
    """By id, since a question of classics may be kept in the copy that another source has, with its summary."""
    is_classics = any(source.name == "classics" for source in corpus.sources)
    subjects = classics_subjects() if is_classics else {}
    known = classics_errata() if is_classics and errata else {}
    for work in corpus.works:
        for section in work.sections:
            for place, question in enumerate(section.questions):
                question = replace(question, about=about_of(work, question, subjects))
                if known and (erratum := known.get(work.id_of(question))):
                    question, change = erratum.applied(question)
                    corpus.changes.append(change)
                section.questions[place] = question
