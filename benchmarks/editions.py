"""Checks many editions of `novels` against its quiz files, and scores the keys of edition 0 on the others."""

from statistics import fmean

import typer

from qa_corpus.books.files import MarkedText
from qa_corpus.ids import question_id
from qa_corpus.quizzes.editions import draw_edition, unwrapped
from qa_corpus.records import Question
from scraping.named_sources import read_novels


def main(editions: int = 20) -> None:
    keys: list[list[int | None]] = [[] for _ in range(editions)]
    for quiz in read_novels(with_books=True)[0].quizzes:
        assert quiz.book is not None
        book = unwrapped(MarkedText(quiz.book.text))
        ids = [question_id(quiz.work_id, each.text, each.options) for each in quiz.questions]
        for seed in range(editions):
            edition, drawn = draw_edition(book, quiz.questions, ids, seed)
            if _restored(edition.text, drawn) != book.text.split():
                raise SystemExit(f"Edition {seed} of {quiz.title} differs from the book outside its edits.")
            keys[seed] += [each.label for each in drawn]
    scores = [fmean(first == own for first, own in zip(keys[0], other, strict=True)) for other in keys[1:]]
    print(f"{len(keys[0]):,} questions in {editions} editions: every span holds its words, and nothing else differs.")
    print(
        f"The keys of edition 0 score {scores[0]:.3f} on edition 1, and {min(scores):.3f} to {max(scores):.3f} in all."
    )


def _restored(text: str, questions: list[Question]) -> list[str]:
    """The words of the book, with the original put back at each span. A span with other words is a KeyError."""
    originals: dict[tuple[int, int], str] = {}
    for each in questions:
        known = {edit.versions[each.label or 0]: edit.find for edit in each.edits} | dict.fromkeys(each.quotes, "")
        originals |= {span: known[" ".join(text[slice(*span)].split())] for span in each.evidence + each.decoys}
    for (start, end), words in sorted(originals.items(), reverse=True):
        text = text[:start] + words + text[end:] if words else text
    return text.split()


if __name__ == "__main__":
    typer.run(main)
