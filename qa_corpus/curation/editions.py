"""Warns of a book that lacks the names that its questions use: another translation, or another work."""

import logging
import re
from collections import Counter
from dataclasses import replace

from rapidfuzz import fuzz, process

from qa_corpus.characters.given_names import gender_of_given_name
from qa_corpus.english.lexicon import NEVER_NAMES, TITLES
from qa_corpus.english.morphology import is_dictionary_word
from qa_corpus.english.text import fold_accents, plain_words
from qa_corpus.records import Change, Corpus, Work

logger = logging.getLogger(__name__)

_WORD = re.compile(r"[^\W\d_]{3,}")
_LEAST_QUESTIONS = 3
_LARGE_SHARE = 0.2
_SAME_SPELLING = 80
# An editor's note may give the usual name once or twice.
_QUESTIONS_FOR_EACH_MENTION = 4
# One who tells his own story is named this seldom, however often the questions name him.
_ENOUGH_MENTIONS = 8
_MOST_NAMED = 8


def warn_of_poor_editions(corpus: Corpus) -> None:
    for work in corpus.works:
        if not work.book or not (missing := missing_names(work, work.book.text)):
            continue
        flaw = f"The book lacks names that the questions often use: {', '.join(missing[:_MOST_NAMED])}."
        remedy = "It may be another translation or another work. Pin a better edition with --links FILE."
        logger.warning("%r: %s %s", work.title, flaw, remedy)
        if not work.book.flaws:
            work.book = replace(work.book, flaws=flaw)
            corpus.changes.append(Change("edition", "marked as lacking the questions' names", work.title, flaw))


def missing_names(work: Work, text: str) -> list[str]:
    """The commonest first, and none unless they make up a large share of the questions' use of names."""
    used = _names_often_used(work)
    written = _capitalised_words(text) if used else Counter()
    # A narrator's name, such as the title gives, is hardly ever written.
    titled = {word for word in plain_words(f"{work.title} {work.author}") if written[word]}
    missing = [name for name, uses in used.most_common() if name not in titled and _lacks(written, name, uses)]
    # A play may name a chief character in its cast list alone, so one name must weigh more.
    share = _LARGE_SHARE if len(missing) > 1 else 2 * _LARGE_SHARE
    large = sum(used[name] for name in missing) >= share * used.total()
    return [name.capitalize() for name in missing] if large else []


def _names_often_used(work: Work) -> Counter[str]:
    """By the number of questions. A name that only options have may be an invented wrong answer."""
    uses, asked = Counter[str](), set[str]()
    for question in (question for section in work.sections for question in section.questions if not question.edits):
        asked.update(_capitalised_words(question.text))
        uses.update(list(_capitalised_words(" ".join([question.text, *question.options]))))
    return Counter(
        {word: count for word, count in uses.items() if count >= _LEAST_QUESTIONS and word in asked and _is_name(word)}
    )


def _capitalised_words(text: str) -> Counter[str]:
    counts = Counter[str]()
    for piece, count in Counter(text.split()).items():
        for word in () if piece.islower() else _WORD.findall(fold_accents(piece)):
            if word[0].isupper():
                counts[word.casefold().replace("æ", "ae").replace("œ", "oe")] += count
    return counts


def _is_name(word: str) -> bool:
    return bool(gender_of_given_name(word)) or not (word in NEVER_NAMES or word in TITLES or is_dictionary_word(word))


def _lacks(written: Counter[str], name: str, uses: int) -> bool:
    """A reader knows Athena in "Athene", and in "Athenasend" with its lost space."""
    if _QUESTIONS_FOR_EACH_MENTION * written[name] >= uses or written[name] >= _ENOUGH_MENTIONS:
        return False
    common = [word for word, count in written.items() if count >= uses and _is_name(word)]
    glued = any(name.startswith(word) and is_dictionary_word(name.removeprefix(word)) for word in common)
    return not glued and not process.extractOne(name, common, scorer=fuzz.ratio, score_cutoff=_SAME_SPELLING)
