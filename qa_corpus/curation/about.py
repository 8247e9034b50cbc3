"""What each question is about: model-labelled for `classics`, and by rule for the rest."""

from qa_corpus.english.subjects import subject_of
from qa_corpus.records import ABOUT, Question, Work
from qa_corpus.sources.classics import shipped_table


def classics_subjects() -> dict[str, str]:
    works = shipped_table("about")["works"].values()
    return {key: about for work in works for about, keys in work.items() for key in keys.split()}


def about_of(work: Work, question: Question, labelled: dict[str, str]) -> str:
    """A source's own `about` column comes first."""
    if (given := str(question.extra.get("about")).strip().lower()) in ABOUT:
        return given
    if question.edits:
        return "story"
    return (labelled and labelled.get(work.id_of(question))) or subject_of(question.text, work.title, work.author)
