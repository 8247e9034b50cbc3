"""Drawing an edition: one version of each question's edits, written into the book, with its key and evidence."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from qa_corpus.books.marked_text import MarkedText
from qa_corpus.english.text import Span, paragraph_spans
from qa_corpus.quizzes.locating import locate
from qa_corpus.records import Corpus, Question
from qa_corpus.support.errors import InputError
from qa_corpus.support.storage import hash_value

_FAULTS_SHOWN = 10
# A line that ends sooner than this was ended on purpose, as in verse or a heading.
_SHORTEST_WRAPPED_LINE = 45


def draw_editions(corpus: Corpus, seed: int) -> None:
    """Changes the books and the questions of quiz files in place."""
    if seed and not corpus.has_quiz_files:
        raise InputError(
            "--edition is for quiz files, such as those of novels, and these sources have none. Leave it out."
        )
    for work in corpus.works:
        places = [(each.questions, at) for each in work.sections for at, own in enumerate(each.questions) if own.edits]
        if not (places and (book := work.book)):
            continue
        questions = [own[at] for own, at in places]
        edited, drawn = draw_edition(
            MarkedText(book.text, book.headings), questions, list(map(work.id_of, questions)), seed
        )
        work.book = replace(book, text=edited.text, headings=edited.headings)
        for (own, at), question in zip(places, drawn, strict=True):
            own[at] = question


def draw_edition(
    book: MarkedText, questions: Sequence[Question], ids: Sequence[str], seed: int
) -> tuple[MarkedText, list[Question]]:
    """The edited book, and the questions with their labels and their evidence in it."""
    book = unwrapped(book)
    sites, faults = locate(questions, book.text)
    if faults:
        lines = [f"{questions[index].place}, {fault}" for index, fault in faults]
        more = [f"There are {len(lines) - _FAULTS_SHOWN} more such faults."] if len(lines) > _FAULTS_SHOWN else []
        raise InputError("\n".join(lines[:_FAULTS_SHOWN] + more))
    keys = draw_keys(ids, [len(question.options) for question in questions], seed)
    rewriting = _Rewriting(
        [
            (span, edit.versions[key])
            for index, (question, key) in enumerate(zip(questions, keys, strict=True))
            for edit, span in zip(question.edits, sites[index].edits, strict=True)
        ]
    )
    drawn = []
    for index, (question, key) in enumerate(zip(questions, keys, strict=True)):
        edits = list(zip(question.edits, map(rewriting.moved_span, sites[index].edits), strict=True))
        evidence = [span for edit, span in edits if not edit.decoy] + list(
            map(rewriting.moved_span, sites[index].quotes)
        )
        decoys = [span for edit, span in edits if edit.decoy]
        drawn.append(
            replace(question, label=key, edition=seed, evidence=tuple(sorted(evidence)), decoys=tuple(sorted(decoys)))
        )
    return rewriting.applied_to(book), drawn


def draw_keys(ids: Sequence[str], option_counts: Sequence[int], seed: int) -> list[int]:
    """The keys of one book's questions, spread evenly over the options.

    Published scores rest on this draw, so it is frozen. It uses hashes, since `random` may change with Python.
    """
    groups = defaultdict[int, list[int]](list)
    for index in sorted(range(len(ids)), key=lambda index: hash_value(["edition", seed, ids[index]])):
        groups[option_counts[index]].append(index)
    keys = [0] * len(ids)
    for count, indexes in groups.items():
        # The options that get one key more than the others differ from book to book.
        options = sorted(range(count), key=lambda option: hash_value(["option", seed, min(ids), option]))
        for rank, index in enumerate(indexes):
            keys[index] = options[rank % count]
    return keys


def unwrapped(book: MarkedText) -> MarkedText:
    """Each paragraph of prose on one line. In a hard-wrapped text, the length of a line would give an edit away."""
    replacements = []
    for start, end in paragraph_spans(book.text):
        *lines, _ = book.text[book.text.rfind("\n", 0, start) + 1 : end].split("\n")
        long_lines = sum(len(line) >= _SHORTEST_WRAPPED_LINE for line in lines)
        if 2 * long_lines >= len(lines):
            replacements.append(((start, end), " ".join(book.text[start:end].split())))
    return _Rewriting(replacements).applied_to(book)


class _Rewriting:
    """Replacements of stretches that do not overlap, and where they move the text's offsets to."""

    def __init__(self, replacements: list[tuple[Span, str]]) -> None:
        self._replacements = sorted(replacements)
        self._ends = [end for (_, end), _ in self._replacements]
        self._growth = [0, *accumulate(len(words) - (end - start) for (start, end), words in self._replacements)]

    def moved(self, offset: int) -> int:
        return offset + self._growth[bisect_right(self._ends, offset)]

    def moved_span(self, span: Span) -> Span:
        return self.moved(span[0]), self.moved(span[1])

    def applied_to(self, book: MarkedText) -> MarkedText:
        pieces, position = [], 0
        for (start, end), words in self._replacements:
            pieces += [book.text[position:start], words]
            position = end
        headings = tuple((self.moved(at), depth, label) for at, depth, label in book.headings)
        return replace(book, text="".join([*pieces, book.text[position:]]), headings=headings)
