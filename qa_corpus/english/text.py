"""Cleaning and comparing text, and cutting it into paragraphs, sentences and words as character offsets."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache

import ftfy
import Stemmer
from ftfy.fixes import uncurl_quotes

from qa_corpus.english.lexicon import ABBREVIATED_TITLES

STEMMER = Stemmer.Stemmer("english")
# Early printings write "loue", "Iuliet" and "poyson".
OLD_LETTERS = str.maketrans("vjy", "uii")

_REPAIRS = ftfy.TextFixerConfig(unescape_html=False, uncurl_quotes=False, explain=False)
_WRAP_AFTER_DASH = re.compile(r"(?<=\w[-—])\n\s*")
_WORD = re.compile(r"[^\W_]+")

Span = tuple[int, int]

_PARAGRAPH = re.compile(r"\S(?:[^\n]*(?:\n(?![^\S\n]*\n))?)*+")
WORD = re.compile(r"\S+")
_SENTENCE_END = re.compile(r"(?<![.!?…])[.!?…]++[\"'”’)\]_]*+(?=\s++[\"'“‘(\[_]*+(\w))")
_ABBREVIATED = "|".join(map(str.title, sorted(ABBREVIATED_TITLES)))
_ABBREVIATION = re.compile(rf"\b(?:{_ABBREVIATED}|Messrs|Mt|Jr|Sr|Hon|vs|[A-HJ-Z])\Z")


def clean(text: str) -> str:
    """One line, with mojibake and hard wraps repaired."""
    if not (text.isascii() and text.isprintable()):
        text = _WRAP_AFTER_DASH.sub("", ftfy.fix_text(text, _REPAIRS))
    return " ".join(text.split())


def split_paragraphs(text: str) -> list[str]:
    """Blank lines end paragraphs; a single line break is a hard wrap."""
    return re.split(r"\n\s*\n", "\n".join(text.splitlines()))


def fold_accents(text: str) -> str:
    if text.isascii():
        return text
    return "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))


def plain_words(text: str) -> list[str]:
    """Words without case, accents or punctuation."""
    return _WORD.findall(fold_accents(text).casefold())


def comparable(text: str) -> str:
    """Equal for two copies that differ in case, quotation marks or spacing: some sources glue words together."""
    return "".join(uncurl_quotes(text).casefold().split())


def paragraph_spans(text: str) -> list[Span]:
    return [(match.start(), match.start() + len(match[0].rstrip())) for match in _PARAGRAPH.finditer(text)]


def paragraphs_over(text: str, spans: Collection[Span]) -> list[Span]:
    """The paragraphs that hold any part of these spans."""
    return [each for each in _cached_paragraphs(text) if overlaps(each, spans)]


# A book's questions come together.
_cached_paragraphs = lru_cache(1)(paragraph_spans)


def overlaps(span: Span, others: Iterable[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)


def sentence_spans(text: str) -> list[Span]:
    return [span for paragraph in paragraph_spans(text) for span in _sentences_within(text, paragraph)]


def word_spans(text: str, within: Span | None = None) -> list[Span]:
    return [match.span() for match in WORD.finditer(text, *(within or (0, len(text))))]


def sentences(text: str) -> list[str]:
    return texts_of(text, sentence_spans(text))


def texts_of(text: str, spans: Iterable[Span]) -> list[str]:
    return [text[start:end] for start, end in spans]


def count_words(text: str, span: Span) -> int:
    return len(text[span[0] : span[1]].split())


def _sentences_within(text: str, paragraph: Span) -> Iterable[Span]:
    start, end = paragraph
    for stop in _SENTENCE_END.finditer(text, start, end):
        abbreviated = stop[0] == "." and _ABBREVIATION.search(text, max(0, stop.start() - 7), stop.start())
        if not abbreviated and not stop[1].islower():
            yield start, stop.end()
            start = stop.end()
            while text[start].isspace():
                start += 1
    yield start, end
