"""`--swap-names`: finished rows are rewritten, so ids, labels, contexts and offsets match the plain build's."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from qa_corpus.building.configuration import EXTRA
from qa_corpus.characters.swapping import NameSwap
from qa_corpus.records import PARAGRAPH_BREAK, Question, Work

_TEXT_COLUMNS = {
    *["question", "options", "original_options", "option", "answer", "answers", "aliases", "hypothesis"],
    *["context", "premise", "text", "heading", "context_chapters", "source_question", "source_options", "erratum"],
    "book_text",
}


def swap_for(work: Work, seed: int) -> NameSwap:
    """Options and answers are read too, for they may name someone whom the text does not."""
    summaries = dict.fromkeys(section.summary for section in work.sections)
    questions = [question for section in work.sections for question in section.questions]
    texts = [PARAGRAPH_BREAK.join([*summaries, *map(_as_prose, questions)]), work.book.text if work.book else ""]
    return NameSwap(texts, [seed, work.id], [question.options for question in questions])


def swapped_rows(rows: Iterable[dict[str, Any]], swap: NameSwap) -> Iterator[dict[str, Any]]:
    # The rows of a work repeat their contexts and candidates.
    swap_text = cache(swap)

    def swapped(value: Any, column: str) -> Any:
        if isinstance(value, dict) and column != EXTRA:
            return {name: swapped(each, name) for name, each in value.items()}
        if isinstance(value, list | tuple):
            return [swapped(each, column) for each in value]
        return swap_text(value) if value and column in _TEXT_COLUMNS else value

    return (swapped(row, "") for row in rows)


def _as_prose(question: Question) -> str:
    """Each part is a sentence of its own, or an option's capital would seem to stand inside its question's stem."""
    replies = [*question.options, *(answer.text for answer in question.answers or ())]
    return " ".join(part if part.endswith((".", "?")) else f"{part}." for part in [question.text, *replies])
