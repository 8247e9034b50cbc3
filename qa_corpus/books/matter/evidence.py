"""Signs of who wrote a passage: names, signatures and an editor's vocabulary."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from qa_corpus.books.matter.blocks import Block, is_title_like, plain
from qa_corpus.english.vocabulary import is_dictionary_word

_SCHOLARLY = re.compile(
    r"\b(?:editions?|edit(?:ors?|ed)|translat\w+|publi(?:sh\w+|cation)|reprint\w*|print(?:ed|ing)|manuscripts?|mss?"
    r"|critic\w*|commentators?|scholars?|biograph\w+|liter(?:ary|ature|ally)|novel(?:s|ists?)?|poe(?:ms?|ts?|try)"
    r"|dramat?\w*|stanzas?|text|readings?|(?:foot)?notes|professor|in the original|authors?|writers?|cf|ibid|pp?(?=\.)"
    r"|1[5-9]\d\d)\b"
)
_INITIALS = re.compile(r"(?:[A-Z]\. ?){1,4}")
_NAME = re.compile(r"(?:(?:[A-Z]\.|[A-Z][^\W\d_][\w'’-]*|de|von|van|la)\s*+){2,4}+[.,]?")
_NOT_A_NAME = re.compile(
    r"\b(?:the|of|a(?! \w\b)|and|in|to|my|chapter|book|part|act|scene|canto|note|preface|introduction|[ivx]{2,})\b"
)
_TITLES = frozenset(["sir", "mr", "mrs", "miss", "dr", "lord", "lady", "rev", "jr"])
_STEM = 5
_CAPITALISED = re.compile(r"(?<!\b[Ii]n )(?<!\b[Aa]t )\b(?:[OD]['’](?=[A-Z]))?[A-Z][^\W\d_]*")
# What transliterations disagree on, each with one letter to stand for it.
_SOUNDS = {r"ff$|w": "v", r"t[sc]+h|ch|kh|ck|c|q": "k", r"[aeiouyjh'’]+": "", r"(.)\1": r"\1"}


def unaccented(text: str) -> str:
    return text if text.isascii() else re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))


def scholarly_words(text: str) -> list[str]:
    """Talk of editions, dates and literature."""
    return _SCHOLARLY.findall(text.lower())


def is_scholarly(text: str, characters_per_word: int) -> bool:
    return len(scholarly_words(text)) * characters_per_word >= len(text) > 0


def signature_in(block: Block) -> str:
    """The name or the initials that a paragraph consists of, perhaps with a place and a date after them."""
    line = block.lines[0].strip("_*~-— ") if block.is_short else ""
    if match := _INITIALS.fullmatch(line):
        return "" if block.number else match[0]
    return line if _NAME.fullmatch(line) and not _NOT_A_NAME.search(plain(line)) and not block.number else ""


def initials_of(name: str) -> str:
    return "".join(word[0] for word in plain(unaccented(name)).split() if word not in _TITLES)


@dataclass(frozen=True)
class Identity:
    """What is known of a book. `title_page` holds the lines that credit its other contributors."""

    title: str
    author: str
    title_page: str = ""

    @cached_property
    def _names(self) -> list[str]:
        """Each with its surname last, though a catalogue writes "Verney, Ada, Mrs."."""
        names = re.split(r";| and | & ", unaccented(re.sub(r"\(.*?\)|\[.*?\]", "", self.author)))
        return [_surname_last(name) for name in names if plain(name.split(",")[0])]

    @cached_property
    def surnames(self) -> list[str]:
        return [plain(name).split()[-1] for name in self._names]

    def is_title(self, block: Block) -> bool:
        """The title may stand with or without its article and its subtitle."""
        main = _without_article(plain(unaccented(re.split(r"[:;,(\[]", self.title)[0])))
        if not main or not block.is_short or not is_title_like(block.text):
            return False
        whole = _without_article(plain(unaccented(self.title)))
        forms = {_without_article(plain(unaccented(text))) for text in [block.text, block.lines[0]]}
        return bool(forms & {main, whole})

    def is_author(self, name: str) -> bool:
        if _INITIALS.fullmatch(name):
            signed = initials_of(name)
            return any(
                (own := initials_of(each)) and signed in (own[-1], own[0] + signed[1:-1] + own[-1])
                for each in self._names
            )
        words = plain(unaccented(name)).split()
        return any(word[:_STEM] == surname[:_STEM] for word in words for surname in self.surnames)

    def mentions(self, text: str) -> int:
        """How often the text names the author, in any spelling: Turgenev is also Tourgueneff."""
        names = Counter(_CAPITALISED.findall(unaccented(text)))
        return sum(
            count for name, count in names.items() if any(_is_spelling_of(name.lower(), each) for each in self.surnames)
        )

    def credits(self, pattern: str) -> bool:
        return bool(re.search(pattern, plain(self.title_page)))

    def credits_signer(self, name: str) -> bool:
        if _INITIALS.fullmatch(name):
            return len(initials_of(name)) > 1 and any(
                initials_of(name) in initials_of(line) for line in self.title_page.splitlines()
            )
        return plain(name).split()[-1] in plain(self.title_page).split()


def _surname_last(name: str) -> str:
    first, second, *_ = [*name.split(","), ""]
    is_given_name = bool(initials_of(second)) and not re.search(r"\d", second)
    return f"{second} {first}" if is_given_name else first


def _is_spelling_of(name: str, surname: str) -> bool:
    if name.replace("’", "'") == surname or (len(surname) > _STEM + 3 and name.startswith(surname[:_STEM])):
        return True
    is_alike = len(surname) > _STEM and name[0] in (surname[0], "t") and abs(len(name) - len(surname)) < 4
    return is_alike and _consonants(name) == _consonants(surname) and not is_dictionary_word(name)


def _consonants(name: str) -> str:
    for spellings, letter in _SOUNDS.items():
        name = re.sub(spellings, letter, name)
    return name


def _without_article(words: str) -> str:
    return re.sub(r"^(?:the|an?) ", "", words)
