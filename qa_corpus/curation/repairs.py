"""Repairs to the text of questions, options and open answers. None of them reads a key."""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from qa_corpus.english.morphology import is_dictionary_word
from qa_corpus.english.splitting import CLEAN_RATE, Splitter
from qa_corpus.english.text import clean
from qa_corpus.english.vocabulary import Vocabulary, english_frequency
from qa_corpus.records import Change, Corpus, Question, Work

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
