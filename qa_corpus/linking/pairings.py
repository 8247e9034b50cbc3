"""Sorting out the thesis's Gutenberg file, which gave each book every guide whose title was inside its own."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from qa_corpus.ids import normal_title, work_id
from qa_corpus.linking.catalog import ONLY_A_PART, choose
from qa_corpus.linking.editions import Edition, edition_of
from qa_corpus.linking.titles import without_volume
from qa_corpus.merging import DuplicateKey, duplicate_key
from qa_corpus.records import Drops, Pairing, Quiz, Source

logger = logging.getLogger(__name__)

_Guide = tuple[str, str]


@dataclass(frozen=True, slots=True)
class CarriedBook:
    """A text that came inside a source, and the work that it was confirmed to belong to."""

    edition: Edition
    pairing: Pairing
    work_id: str


def settle_pairings(sources: Sequence[Source]) -> tuple[list[Source], list[CarriedBook]]:
    """The sources with each paired quiz under its own guide's title, and the books that survive the check."""
    if not any(source.pairings for source in sources):
        return list(sources), []
    sorter = _Sorter(sources)
    settled = [Source(source.info, list(source.quizzes), Drops(list(source.drops.items))) for source in sources]
    pairs = [(pairing, into) for source, into in zip(sources, settled, strict=True) for pairing in source.pairings]
    # Shortest title first: Richard II must claim its questions before Richard III, which collected them too.
    pairs.sort(key=lambda pair: len(pair[0].title))
    return settled, [book for pairing, into in pairs if (book := sorter.settle(pairing, into))]


class _Sorter:
    def __init__(self, sources: Sequence[Source]) -> None:
        # Dictionaries without values are sets that keep their order, so that ties always break the same way.
        self._guides: dict[_Guide, None] = {}
        self._askers: dict[DuplicateKey, dict[_Guide, None]] = defaultdict(dict)
        self._holders: dict[DuplicateKey, set[str]] = defaultdict(set)
        for source in sources:
            for quiz in filter(lambda quiz: quiz.title, source.quizzes):
                self._remember(quiz)
            for pairing in filter(lambda pairing: _edition(pairing).is_by(pairing.author), source.pairings):
                for question in (question for quiz in pairing.quizzes for question in quiz.questions):
                    self._holders[duplicate_key(question)].add(pairing.title)

    def settle(self, pairing: Pairing, into: Source) -> CarriedBook | None:
        edition = _edition(pairing)
        askers = [self._asker(quiz) for quiz in pairing.quizzes]
        own = next((guide for guide in self._suspects(pairing, edition, askers) if _is_book_of(guide, edition)), None)
        for quiz, asker in zip(pairing.quizzes, askers, strict=True):
            self._file(quiz, asker or (own if self._is_only_here(quiz, pairing) else None), into)
        if own is None:
            _drop_book(pairing, edition, into.drops)
            return None
        return CarriedBook(edition, pairing, work_id(*own))

    def _remember(self, quiz: Quiz) -> None:
        self._guides[quiz.title, quiz.author] = None
        for question in quiz.questions:
            self._askers[duplicate_key(question)][quiz.title, quiz.author] = None

    def _asker(self, quiz: Quiz) -> _Guide | None:
        """The known guide that asks the most of this quiz's questions."""
        votes = Counter(guide for question in quiz.questions for guide in self._askers.get(duplicate_key(question), ()))
        return next((guide for guide, _ in votes.most_common(1)), None)

    def _suspects(self, pairing: Pairing, edition: Edition, askers: list[_Guide | None]) -> Iterator[_Guide]:
        """Whose book it may be. The file's author is only that of the last guide collected, so askers come first."""
        yield from dict.fromkeys(filter(None, askers))
        if edition.is_by(pairing.author):
            yield from (guide for guide in list(self._guides) if edition.is_by(guide[1]))
        if not all(askers):
            yield without_volume(pairing.title), pairing.author

    def _is_only_here(self, quiz: Quiz, pairing: Pairing) -> bool:
        """A quiz that several books collected belongs to the one whose title is inside all the others', if any."""
        titles = {title for question in quiz.questions for title in self._holders[duplicate_key(question)]}
        return all(normal_title(without_volume(pairing.title)) in normal_title(title) for title in titles)

    def _file(self, quiz: Quiz, guide: _Guide | None, into: Source) -> None:
        if guide is None:
            for question in quiz.questions:
                into.drops.add("question", "paired with another work's book", question.place)
            return
        into.quizzes.append(replace(quiz, title=guide[0], author=guide[1]))
        self._remember(into.quizzes[-1])


def _edition(pairing: Pairing) -> Edition:
    edition = edition_of(pairing.text, str(pairing.place))
    return replace(edition, title=edition.title or pairing.title)


def _is_book_of(guide: _Guide, edition: Edition) -> bool:
    """A single volume counts here. Whether the volumes make a whole is judged when the work is linked."""
    choice = choose(*guide, [edition], lambda edition: True)
    return bool(choice.editions) or [candidate.doubt for candidate in choice.candidates] == [ONLY_A_PART]


def _drop_book(pairing: Pairing, edition: Edition, drops: Drops) -> None:
    reason = "another author's book" if edition.is_by_another(pairing.author) else "not confirmed as the guide's book"
    drops.add("book", reason, pairing.place)
    logger.warning(
        "%s: left out %r, paired with a guide to %s: %s. Its header names %r by %s.",
        *(
            pairing.place,
            pairing.title,
            pairing.author or "no author",
            reason,
            edition.title,
            edition.author or "nobody",
        ),
    )
