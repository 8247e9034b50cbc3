"""One question about a user's own book."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.context.passages import readable, retrieved_spans
from harness.outputs import Answer, unanswered_cause
from harness.questions import Question
from harness.scorers.protocol import checked_answers
from harness.settings import Settings
from harness.systems import find_system
from harness.tasks.predictions import UNANSWERED
from harness.tasks.protocol import chosen_option
from qa_corpus.books.alignment import headings_over
from qa_corpus.books.chapters import chapters_of
from qa_corpus.books.formats import read_book
from qa_corpus.books.matter import authors_text
from qa_corpus.building.settings import PASSAGE_BUDGET
from qa_corpus.english.text import clean
from qa_corpus.records import Place
from qa_corpus.sources.fields import check_size
from qa_corpus.support.errors import InputError, require_positive


def ask_book(
    book: Path,
    question: str,
    options: list[str],
    model: str,
    scorer: str | None,
    budget: int | None,
    settings: Settings,
    *,
    keep_front_matter: bool = False,
) -> dict[str, Any]:
    question, options = clean(question), [clean(option) for option in options]
    _check(question, options)
    require_positive(budget=budget)
    system = find_system(model, settings.with_flags(scorer=scorer), settings.context.retriever)
    file = read_book(book)
    cleaned, cuts = (
        (file.cleaned, []) if keep_front_matter else authors_text(file.cleaned, file.header.title, file.header.author)
    )
    text = cleaned.text
    setup = system.setup(system.settings, in_words=not options)
    chooses_length = setup.kind == "reader" or setup.scorer == "agent"
    if budget and chooses_length:
        raise InputError(f"{model} decides how much it reads. Leave out --budget.")
    reader = setup.load()
    if not options and not reader.capabilities.answers_in_words:
        raise InputError(f"The {setup.scorer} scorer chooses among options. Add them with --option TEXT.")
    if reader.untrained:
        raise InputError(f"{model} has an untrained head, so it would only guess. Choose another --model.")
    asked = Question("asked", text, question, tuple(options))
    if reader.capabilities.searches:
        scored = reader.answer([asked])[0]
        given = [[0, len(text)]] if scored.context_spans is None else scored.context_spans
        spans = [(start, end) for start, end in given]
    else:
        words = None if chooses_length else budget or PASSAGE_BUDGET
        spans = retrieved_spans(asked, reader, words, system.overflow.retriever)
        scored = checked_answers(reader, [replace(asked, context=readable(text).context(spans))])[0]
    found = _answer(scored, asked)
    chapters = chapters_of(cleaned)
    passages = [
        {"start": start, "end": end, "chapters": headings_over(chapters, [(start, end)]), "text": text[start:end]}
        | {"shown": readable(text).passage((start, end))}
        for start, end in spans
    ]
    left_out = [{"reason": cut.reason, "detail": cut.describe()} for cut in cuts]
    return found | {"model": setup.name, "scorer": setup.scorer, "passages": passages, "cuts": left_out}


def _answer(scored: Answer, question: Question) -> dict[str, Any]:
    best = chosen_option(scored) if question.options else None
    answer = scored.text if best is None else "" if best == UNANSWERED else question.options[best]
    found = {"answer": answer, "prediction": best, "options": list(question.options), "scores": list(scored.scores)}
    if not scored.reply or scored.reply.text is None:
        return found
    return {**found, "reply": scored.reply.as_stored(), "cause": None if answer else unanswered_cause(scored.reply)}


def _check(question: str, options: list[str]) -> None:
    if not question:
        raise InputError("The question is empty. Put it in quotes after the book.")
    if len(options) == 1 or not all(options):
        raise InputError("Give two or more options after the question, each in quotes and not empty. Or give none.")
    if len({option.casefold() for option in options}) < len(options):
        raise InputError("An option is given twice. Remove the copy.")
    check_size(question, options, Place("ask", "the command line"))
