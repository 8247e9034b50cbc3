"""Merging sources by work, so that each usable question counts once."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations

from qa_corpus.english.text import comparable, plain_words
from qa_corpus.ids import normal_title
from qa_corpus.records import Corpus, Drops, Place, Question, Quiz, Section, Source, Work
from qa_corpus.sources.passages import Passage
from qa_corpus.splits import SPLITS, split_of_work
from qa_corpus.support.errors import InputError

logger = logging.getLogger(__name__)

DuplicateKey = tuple[str, tuple[str, ...]]

# A question that more works ask is a stock one, such as "Who narrates?", and no sign of a copied quiz.
_MOST_TITLES = 5
# The share of two summaries' words, or of a work's questions, that makes one a copy of the other.
_COPIED_SHARE = 0.6


def merge(sources: Sequence[Source]) -> Corpus:
    drops = Drops([drop for source in sources for drop in source.drops.items])
    quizzes_of: dict[str, list[Quiz]] = defaultdict(list)
    for quiz in _in_last_split([quiz for source in sources for quiz in source.quizzes], drops):
        quizzes_of[quiz.work_id].append(quiz)
    works = [_merge_work(work_id, quizzes, drops) for work_id, quizzes in sorted(quizzes_of.items())]
    _drop_untitled_copies(works, drops)
    _drop_copies_across_splits([work for work in works if work.title], drops)
    _warn_of_shared_titles(works)
    return Corpus(works, [source.info for source in sources], drops)


def _in_last_split(quizzes: list[Quiz], drops: Drops) -> Iterator[Quiz]:
    """A user cannot mend a published set that has a passage in two splits, so the later split keeps it."""
    ranks = [SPLITS.index(quiz.split) if isinstance(quiz, Passage) and quiz.split else None for quiz in quizzes]
    identities = [() if rank is None else _identities(quiz) for quiz, rank in zip(quizzes, ranks, strict=True)]
    last: dict[str, int] = defaultdict(int)
    for rank, keys in zip(ranks, identities, strict=True):
        last.update({key: max(last[key], rank or 0) for key in keys})
    for quiz, rank, keys in zip(quizzes, ranks, identities, strict=True):
        if all(last[key] == rank for key in keys):
            yield quiz
        else:
            for question in quiz.questions:
                drops.add("question", "passage is also in a later split", question.place)


def _identities(quiz: Quiz) -> tuple[str, ...]:
    """A copy with other punctuation has a work id of its own, and would leak all the same."""
    work_id = quiz.work_id
    return work_id, "".join(plain_words(" ".join(quiz.paragraphs))) or work_id


def _merge_work(work_id: str, quizzes: list[Quiz], drops: Drops) -> Work:
    work = Work(work_id, quizzes[0].title, quizzes[0].author, _named_split(quizzes))
    work.pins = tuple({quiz.pin.gutenberg_ids: quiz.pin for quiz in reversed(quizzes) if quiz.pin}.values())
    work.book = next((quiz.book for quiz in quizzes if quiz.book), None)
    work.sections = _join_sections(quizzes)
    for section in work.sections:
        section.questions = [question for question in section.questions if _is_usable(question, drops)]
    _drop_duplicates(work.sections, drops)
    return work


def _named_split(quizzes: list[Quiz]) -> str | None:
    places = {quiz.split: quiz.place for quiz in reversed(quizzes) if quiz.split}
    if len(places) > 1:
        where = " and ".join(f"in {split} ({place})" for split, place in sorted(places.items()))
        raise InputError(f"One work is put {where}. Give a work one split, or remove the splits from the source.")
    return next(iter(places), None)


def _join_sections(quizzes: list[Quiz]) -> list[Section]:
    """A quiz without a summary borrows that of the one section with its name. Answers play no part."""
    summaries: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    for quiz in quizzes:
        if quiz.paragraphs and quiz.section:
            summaries[_section_key(quiz.section)].add(quiz.paragraphs)
    sections: dict[tuple[str, tuple[str, ...], tuple[bool, bool]], Section] = {}
    for quiz in quizzes:
        key = _section_key(quiz.section)
        paragraphs = quiz.paragraphs or (next(iter(summaries[key])) if len(summaries[key]) == 1 else ())
        # Open questions, and those of quiz files, share no section with other choices.
        form = any(each.is_open for each in quiz.questions), any(each.edits for each in quiz.questions)
        section = sections.setdefault((key, paragraphs, form), Section(quiz.section, paragraphs))
        section.questions.extend(quiz.questions)
    return list(sections.values())


def _section_key(name: str) -> str:
    # Dashes are kept apart from commas: "Chapters 1-3" is not "Chapters 1, 3".
    return " ".join(plain_words(name.replace("–", "-").replace("—", "-").replace("-", " to ")))


def _is_usable(question: Question, drops: Drops) -> bool:
    options = [comparable(option) for option in question.options]
    flaws = {
        "fewer than two options": len(options) < 2,
        "empty option": not all(options),
        "repeated option": len({option.casefold() for option in question.options}) < len(options),
        "no marked answer": not question.has_answer,
    }
    flaws = {"no question text": not question.text} | ({} if question.is_open else flaws)
    reason = next((flaw for flaw, found in flaws.items() if found), None)
    if reason:
        drops.add("question", reason, question.place)
    return reason is None


def duplicate_key(question: Question) -> DuplicateKey:
    return comparable(question.text), tuple(sorted(map(comparable, question.particulars)))


def _questions(sections: Iterable[Section]) -> Iterable[Question]:
    return (question for section in sections for question in section.questions)


@dataclass(frozen=True, slots=True)
class _Asking:
    """Where a question is asked. A section is known by its name, or else by its summary."""

    source: str
    name: str
    summary: str

    @property
    def section(self) -> str:
        return self.name or self.summary

    def is_elsewhere(self, other: "_Asking") -> bool:
        """Two sources may name or summarise one section differently, so between them both must differ."""
        names_differ = bool(self.name and other.name) and self.name != other.name
        summaries_differ = bool(self.summary and other.summary) and self.summary != other.summary
        if self.source != other.source:
            return names_differ and summaries_differ
        return names_differ or (summaries_differ and not self.name and not other.name)


@dataclass(slots=True)
class _Copies:
    """A question's copies in one section."""

    askings: set[_Asking] = field(default_factory=set)
    answers: set[str] = field(default_factory=set)
    kept: bool = False


def _drop_duplicates(sections: list[Section], drops: Drops) -> None:
    """Keep, for each section, the copy that has a summary, else a name. Copies that disagree on the answer all go."""
    groups: dict[DuplicateKey, list[_Copies]] = defaultdict(list)
    placed = []
    for section in sorted(sections, key=lambda section: (not section.paragraphs, not section.name)):
        name, summary = _section_key(section.name), comparable(section.summary) if len(sections) > 1 else ""
        for question in section.questions:
            asking, rivals = _Asking(question.place.source, name, summary), groups[duplicate_key(question)]
            copies = _join_copies(rivals, asking, _answer_key(question))
            # The first keeps the plain id, which stored runs refer to.
            read_as = (*(question.read_as or question.particulars), asking.section)
            placed.append((section, question if copies is rivals[0] else replace(question, read_as=read_as), copies))
        section.questions = []
    for section, question, copies in placed:
        if len(copies.answers) > 1:
            drops.add("question", "duplicate with conflicting answers", question.place)
        elif copies.kept:
            drops.add("question", "duplicate", question.place)
        else:
            section.questions.append(question)
        copies.kept = True


def _join_copies(groups: list[_Copies], asking: _Asking, answer: str) -> _Copies:
    here = [group for group in groups if any(other.section == asking.section for other in group.askings)]
    possible = here or [group for group in groups if not any(map(asking.is_elsewhere, group.askings))]
    if not possible:
        groups += (possible := [_Copies()])
    copies = next((group for group in possible if answer in group.answers), possible[0])
    copies.answers.add(answer)
    if asking.section:  # One that is in no section says nothing of where the next belongs.
        copies.askings.add(asking)
    return copies


def _answer_key(question: Question) -> str:
    """Open answers may be worded differently. They conflict only over whether there is one."""
    return str(bool(question.answers)) if question.is_open else comparable(question.options[question.label or 0])


def _drop_untitled_copies(works: list[Work], drops: Drops) -> None:
    """An untitled summary has an id of its own, so its copy of a question could land in another split."""
    untitled = [section for work in works if not work.title for section in work.sections]
    if not untitled:
        return
    titled = {duplicate_key(question) for work in works if work.title for question in _questions(work.sections)}
    for section in untitled:
        for question in section.questions:
            if duplicate_key(question) in titled:
                drops.add("question", "duplicate", question.place)
        section.questions = [question for question in section.questions if duplicate_key(question) not in titled]


def _wording(question: Question) -> DuplicateKey:
    """Equal for copies of a question that differ in case, punctuation or the order of their options."""
    text, *options = ("".join(plain_words(each)) for each in (question.text, *question.options))
    return text, tuple(sorted(options))


def _drop_copies_across_splits(works: list[Work], drops: Drops) -> None:
    """One quiz under two titles is two works, which may be in two splits. The later split keeps the questions."""
    ranks = {work.id: SPLITS.index(split_of_work(work)) for work in works}
    if len(set(ranks.values())) < 2:
        return
    asked: dict[DuplicateKey, list[tuple[Work, Section, Question]]] = defaultdict(list)
    for work in works:
        for section in work.sections:
            for question in section.questions:
                asked[_wording(question)].append((work, section, question))
    pairs = [
        (earlier, later)
        for copies in asked.values()
        if 1 < len({work.id for work, _, _ in copies}) <= _MOST_TITLES
        for earlier, later in permutations(copies, 2)
        if ranks[earlier[0].id] < ranks[later[0].id] and _answer_words(earlier[2]) == _answer_words(later[2])
    ]
    shared = Counter((earlier[0].id, later[0].id) for earlier, later in pairs)
    sizes = {work.id: sum(len(section.questions) for section in work.sections) for work in works}
    dropped: dict[tuple[str, str, str, str], list[Place]] = defaultdict(list)
    for (work, section, question), (other, its_section, _) in pairs:
        if section.paragraphs and its_section.paragraphs:
            is_copy = _are_alike(section.summary, its_section.summary)
        else:
            is_copy = shared[work.id, other.id] >= max(2, _COPIED_SHARE * min(sizes[work.id], sizes[other.id]))
        if (is_copy or _have_one_book(work, other)) and question in section.questions:
            section.questions.remove(question)
            drops.add("question", "also in a later split, under another title", question.place)
            dropped[work.title, split_of_work(work), other.title, split_of_work(other)].append(question.place)
    for names, places in dropped.items():
        message = (
            "%s: %r (%s) repeats questions of %r (%s), so its copies are left out (%d in all). "
            "If they are one work, give them one title, author and split."
        )
        logger.warning(message, places[0], *names, len(places))


def _answer_words(question: Question) -> list[str]:
    if question.label is None:
        return plain_words(" ".join(answer.text for answer in question.answers or ()))
    return plain_words(question.options[question.label])


def _are_alike(summary: str, other: str) -> bool:
    words, others = set(plain_words(summary)), set(plain_words(other))
    return len(words & others) >= _COPIED_SHARE * len(words | others)


def _have_one_book(work: Work, other: Work) -> bool:
    pinned = [{number for pin in each.pins for number in pin.gutenberg_ids} for each in (work, other)]
    return bool(pinned[0] & pinned[1]) or bool(work.book and other.book and work.book.sha256 == other.book.sha256)


def _warn_of_shared_titles(works: list[Work]) -> None:
    by_title: dict[str, list[Work]] = defaultdict(list)
    for work in works:
        by_title[normal_title(work.title)].append(work)
    for title, namesakes in by_title.items():
        if title and len(namesakes) > 1:
            authors = " and ".join(repr(work.author) for work in namesakes)
            logger.warning(
                "%r appears under the authors %s, so it counts as separate works. If it is one, spell them alike.",
                namesakes[0].title,
                authors,
            )
