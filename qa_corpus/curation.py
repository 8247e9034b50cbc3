"""What is cut, repaired or corrected once the sources are merged, so that every configuration has the same text.

`curate` lists the steps, and they follow in its order. No repair reads an answer key.
"""

import html
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from rapidfuzz import fuzz, process

from qa_corpus.books.files import MarkedText
from qa_corpus.books.matter import authors_text
from qa_corpus.characters.names import gender_of_given_name
from qa_corpus.english.lexicon import NEVER_NAMES, TITLES
from qa_corpus.english.question_kinds import subject_of
from qa_corpus.english.splitting import CLEAN_RATE, Splitter
from qa_corpus.english.text import clean, fold_accents, plain_words
from qa_corpus.english.vocabulary import Vocabulary, english_frequency, is_dictionary_word
from qa_corpus.quizzes.editions import draw_editions
from qa_corpus.records import ABOUT, Book, Change, Corpus, Question, Work
from qa_corpus.sources.classics import shipped_table

logger = logging.getLogger(__name__)

CUT = "cut from a book"

Repair = Callable[[str], str]

_LEAST_GLUED_SHARE = 0.04
_LEAST_JUDGED_ALONE = 200
_HIGHEST_RATE = 0.1
_MOST_PROBED = 1000

_TIGHT_COMMA = re.compile(r"[a-z]{2},[a-z]{2}")
_INLINE_TAG = re.compile(r"</?(?:a|b|cite|em|font|i|small|span|strong|sub|sup|u)(?: +[\w-]+=[^<>]{0,300})?>", re.I)
_BREAK_TAG = re.compile(r"</?(?:br|div|li|p)(?: +[\w-]+=[^<>]{0,300})? ?/?>", re.I)
_ENTITY = re.compile(r"&(?:amp;)*(?:[A-Za-z]{2,8}|#\d{2,6}|#x[\dA-Fa-f]{2,5});")
_EMPHASIS = re.compile(r"(?<![\w*])(\*{1,3}|_)(?=[^\W\d_]|[“\"])([^*_]{1,200})(?<=\S)\1(?![\w*])")
_STRAY_STAR = re.compile(r"^\*+(?=[^\W\d_]{2}[^*]*$)|^([^*]*[^\W\d_]{2}[.?!]?)\*$")
_ANSWER_MARK = re.compile(r"(?<=\S) ?[(\[]correct(?: answer)?[)\]]$", re.I)
_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")
# Curly quotes that were read as Windows-1252 and then lost a byte, which is more than ftfy will guess.
_BROKEN_APOSTROPHE = re.compile(r"(?<=\w)(?:â€|\ufffd{1,3})(?=(?:s|t|ll|re|ve)\b)")
_BROKEN_QUOTE = re.compile("â€([œ™˜“”¦\ufffd]?)")
_QUOTES = {"œ": "“", "™": "’", "˜": "‘", "“": "–", "”": "—", "¦": "…"}
_TWO_PIECES = re.compile(r"(?<![\w'’-])([^\W\d_]+) (?=([a-z]+)(?![\w-]))")

_WORD = re.compile(r"[^\W\d_]{3,}")
_LEAST_QUESTIONS = 3
_LARGE_SHARE = 0.2
_SAME_SPELLING = 80
# An editor's note may give the usual name once or twice.
_QUESTIONS_FOR_EACH_MENTION = 4
# One who tells his own story is named this seldom, however often the questions name him.
_ENOUGH_MENTIONS = 8
_MOST_NAMED = 8

WRONG_KEY = "wrong key"


def curate(corpus: Corpus, *, keep_front_matter: bool, errata: bool, edition: int = 0) -> None:
    """Changes the works in place, and adds each change to `corpus.changes`. Ids stay as they were."""
    if not keep_front_matter:
        cut_front_matter(corpus)
    draw_editions(corpus, edition)
    repair_questions(corpus)
    warn_of_poor_editions(corpus)
    _label_and_apply_errata(corpus, errata)


def cut_front_matter(corpus: Corpus) -> None:
    for work in corpus.works:
        if (book := work.book) is None or _is_as_published(book):
            continue
        kept, cuts = authors_text(MarkedText(book.text, book.headings, book.contents), work.title, work.author)
        if cuts:
            work.book = replace(book, text=kept.text, headings=kept.headings, contents=kept.contents)
            corpus.changes += [Change(CUT, cut.reason, work.title, cut.describe()) for cut in cuts]


def _is_as_published(book: Book) -> bool:
    """A text inside another benchmark's file stays whole, so that a score compares with the published ones.

    `novels` pins where each of its stories begins and ends.
    """
    return book.linked_by == "novels" or (book.linked_by == "source" and not book.gutenberg_ids)


def repair_questions(corpus: Corpus) -> None:
    vocabularies = [(work, _vocabulary(work)) for work in corpus.works if _questions(work)]
    rates = _glue_rates(vocabularies)
    for work, vocabulary in vocabularies:
        sources = {question.place.source for question in _questions(work)}
        repairs = {source: _repairs(vocabulary, rates[source]) for source in sources}
        for section in work.sections:
            for index, question in enumerate(section.questions):
                for reason, repair in repairs.get(question.place.source, {}).items():
                    before = section.questions[index]
                    section.questions[index] = after = _repaired(before, repair)
                    pairs = dict.fromkeys(zip(_texts(before), _texts(after), strict=True))
                    if detail := " | ".join(f"{old} -> {new}" for old, new in pairs if old != new):
                        corpus.changes.append(Change("repaired question", reason, work.id_of(question), detail))


def _questions(work: Work) -> list[Question]:
    """A quiz file is written for this program, and has none of the damage of scraped text."""
    return [question for section in work.sections for question in section.questions if not question.edits]


def _texts(question: Question) -> list[str]:
    return [question.text, *question.options, *(answer.text for answer in question.answers or ())]


def _shown(question: Question) -> list[str]:
    """An open question's answers are its key, so they are no evidence of how to read a question."""
    return [question.text] if question.is_pair else [question.text, *question.options]


def _vocabulary(work: Work) -> Vocabulary:
    prose = [*([work.book.text] if work.book else []), *(section.summary for section in work.sections)]
    return Vocabulary([*prose, work.title, work.author], (" | ".join(_shown(each)) for each in _questions(work)))


def _glue_rates(vocabularies: Sequence[tuple[Work, Vocabulary]]) -> dict[str, float]:
    """By file. Small files are judged together, or one slip would condemn a file of five questions."""
    files: dict[str, list[tuple[Question, Splitter]]] = defaultdict(list)
    for work, vocabulary in vocabularies:
        probe = Splitter(vocabulary)
        for question in _questions(work):
            files[question.place.source].append((question, probe))
    small = _glue_rate([each for asked in files.values() if len(asked) < _LEAST_JUDGED_ALONE for each in asked])
    return {file: small if len(asked) < _LEAST_JUDGED_ALONE else _glue_rate(asked) for file, asked in files.items()}


def _glue_rate(questions: Sequence[tuple[Question, Splitter]]) -> float:
    """The share of their spaces that they have lost; 0 if they have no more than anybody's slips."""
    sample = [(_shown(question), probe) for question, probe in questions[:: 1 + len(questions) // _MOST_PROBED]]
    glued = sum(
        any(probe.parted(text) != text or _TIGHT_COMMA.search(text) for text in texts) for texts, probe in sample
    )
    if not glued or glued < _LEAST_GLUED_SHARE * len(sample):
        return 0.0
    # A glued question has often lost more than one space, and the probe misses some.
    return min(_HIGHEST_RATE, 2 * glued / (1 + sum(text.count(" ") for texts, _ in sample for text in texts)))


def _repairs(vocabulary: Vocabulary, rate: float) -> dict[str, Repair]:
    return {
        "markup": _without_markup,
        "answer marked in an option": lambda text: _ANSWER_MARK.sub("", text),
        "mojibake": _without_mojibake,
        "space inside a word": lambda text: _rejoined(text, vocabulary),
        "glued words": Splitter(vocabulary, rate) if rate else Splitter(vocabulary, CLEAN_RATE).parted,
    }


def _repaired(question: Question, repair: Repair) -> Question:
    text = repair(question.text) or question.text
    options = question.options if question.is_pair else _kept_apart(question.options, repair)
    answers = question.answers and tuple(
        answer if answer.start is not None else replace(answer, text=repair(answer.text) or answer.text)
        for answer in question.answers
    )
    if (text, options, answers) == (question.text, question.options, question.answers):
        return question
    return question.corrected(text=text, options=options, answers=answers)


def _kept_apart(options: tuple[str, ...], repair: Repair) -> tuple[str, ...]:
    """Options that a repair would make alike stay as they are: the question may be about that very difference."""
    repaired = [repair(option) or option for option in options]
    counts = Counter(option.casefold() for option in repaired)
    return tuple(new if counts[new.casefold()] == 1 else old for old, new in zip(options, repaired, strict=True))


def _without_markup(text: str) -> str:
    if set(text).isdisjoint("<&*_"):
        return text
    plain = _ENTITY.sub(lambda entity: html.unescape(re.sub("&(?:amp;)+(?=.)", "&", entity[0])), text)
    plain = _EMPHASIS.sub(r"\2", _BREAK_TAG.sub(" ", _INLINE_TAG.sub("", plain)))
    plain = _STRAY_STAR.sub(r"\1", plain)
    return text if plain == text else clean(plain)


def _without_mojibake(text: str) -> str:
    if text.isascii():
        return text
    text = _BROKEN_APOSTROPHE.sub("’", _INVISIBLE.sub("", text))
    return _BROKEN_QUOTE.sub(lambda match: _QUOTES.get(match[1], "”"), text)


def _rejoined(text: str, vocabulary: Vocabulary) -> str:
    """Joins "daugh ter": the whole is a word, and a piece is far rarer than the whole."""

    def joined(match: re.Match[str]) -> str:
        rarest, whole = min(match[1], match[2], key=english_frequency), match[1] + match[2]
        if english_frequency(rarest) > 3e-6:
            return match[0]
        is_common = english_frequency(whole) > max(1e-6, 20 * english_frequency(rarest))
        if not (is_common or (len(whole) > 5 and vocabulary.is_written(whole))):
            return match[0]
        is_word = vocabulary.is_written(rarest) or vocabulary.asked[rarest] > 1 or is_dictionary_word(rarest.lower())
        return match[0] if is_word else match[1]

    return _TWO_PIECES.sub(joined, text)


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


def _label_and_apply_errata(corpus: Corpus, errata: bool) -> None:
    """By id, since a question of classics may be kept in the copy that another source has, with its summary."""
    is_classics = any(source.name == "classics" for source in corpus.sources)
    subjects = classics_subjects() if is_classics else {}
    known = classics_errata() if is_classics and errata else {}
    for work in corpus.works:
        for section in work.sections:
            for place, question in enumerate(section.questions):
                question = replace(question, about=_about_of(work, question, subjects))
                if known and (erratum := known.get(work.id_of(question))):
                    question, change = erratum.applied(question)
                    corpus.changes.append(change)
                section.questions[place] = question


def classics_subjects() -> dict[str, str]:
    works = shipped_table("about")["works"].values()
    return {key: about for work in works for about, keys in work.items() for key in keys.split()}


def _about_of(work: Work, question: Question, labelled: dict[str, str]) -> str:
    """A source's own `about` column comes first."""
    if (given := str(question.extra.get("about")).strip().lower()) in ABOUT:
        return given
    if question.edits:
        return "story"
    return (labelled and labelled.get(work.id_of(question))) or subject_of(question.text, work.title, work.author)


class Erratum(NamedTuple):
    """Options are counted from 0. `label` is the right one, where the key is wrong, and `quote` shows it."""

    id: str
    title: str
    kind: str
    source_label: int
    label: int | None
    where: str
    quote: str
    reason: str

    def applied(self, question: Question) -> tuple[Question, Change]:
        reason = f"{self.reason} ({self.where})" if self.where else self.reason
        if self.kind == WRONG_KEY:
            detail = f"label {self.source_label} -> {self.label}: {reason}"
            return question.corrected(label=self.label, erratum=reason), Change("errata", self.kind, self.id, detail)
        return question.corrected(flag=self.kind, erratum=reason), Change("errata", self.kind, self.id, reason)


def classics_errata() -> dict[str, Erratum]:
    return {each["id"]: Erratum(**each) for each in shipped_table("errata")["errata"]}
