"""NoCha (Karpinska et al. 2024): pairs of a true and a false claim about a novel. The novels are not in the file."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from qa_corpus.english.lexicon import FUNCTION_WORDS, NAME_PARTICLES, word_set
from qa_corpus.english.text import plain_words
from qa_corpus.ids import normal_title
from qa_corpus.records import Pairing, Place, Question
from qa_corpus.sources import passages
from qa_corpus.sources.files import open_binary
from qa_corpus.sources.source_file import SourceFile, suffix_of
from qa_corpus.support.errors import InputError

_OPTIONS = ("True", "False")
_INITIALS = re.compile(r"(?!mrs?$|dr$|st$)(?:[b-hj-z]|[b-df-hj-np-tv-xz]{2,3}|e[bm]|aa)")
_THREE_NAMES = word_set("""arthur_conan_doyle charlotte_perkins_gilman edgar_allan_poe edgar_rice_burroughs
    ford_madox_ford frances_hodgson_burnett george_bernard_shaw harriet_beecher_stowe james_fenimore_cooper
    johann_david_wyss kate_douglas_wiggin louisa_may_alcott lucy_maud_montgomery mary_elizabeth_braddon
    mary_roberts_rinehart mary_wollstonecraft_shelley robert_louis_stevenson sarah_orne_jewett william_dean_howells
    william_makepeace_thackeray zora_neale_hurston""")
_HEADER_BYTES = 2**12
_HEADER_TITLE = re.compile(r"^Title: *(.+)", re.MULTILINE)


class _Claim(passages.Shape):
    book_title: str
    claim: str
    type: bool | None = None
    index: str


class NoCha(passages.Reader):
    def recognises(self, file: SourceFile) -> bool:
        return file.first_record.keys() >= {"book_title", "claim"}

    def read(self, file: SourceFile) -> Iterator[passages.Passage]:
        claims: dict[str, list[Question]] = defaultdict(list)
        for value, place in file.records:
            row = passages.validated(_Claim, value, place)
            if not plain_words(row.book_title):
                raise InputError(f"{place}: book_title is empty. Name the book, as in emma_jane_austen.")
            label = passages.WITHHELD if row.type is None else _OPTIONS.index(str(row.type))
            pair_id = row.index.strip().removesuffix(".0")
            extra = passages.other_columns(value, "book_title", "claim", "type") | {"pair_id": pair_id}
            claims[row.book_title].append(
                replace(passages.keyed_question(row.claim, _OPTIONS, label, place), extra=extra)
            )
        beside = _books_beside(file)
        for name, questions in claims.items():
            (title, author), place = title_and_author(name), questions[0].place
            book = file.first_of(beside.get(normal_title(title), []))
            pairings = (Pairing(title, author, book.text, (), Place(book.name, "the whole file")),) if book else ()
            yield passages.Passage(title, author, "", (), tuple(questions), place, passages.TEST, pairings=pairings)


def title_and_author(name: str) -> tuple[str, str]:
    """Nothing in `emma_jane_austen` marks where the author starts: it is two names, with any initials or particle."""
    words = plain_words(name)
    start = len(words) - (3 if "_".join(words[-3:]) in _THREE_NAMES else 2)
    # In `eleanor_h_porter`, the initial is a middle one. In `h_g_wells` and `lm_montgomery` it is not.
    has_middle = start > 1 and words[start] in NAME_PARTICLES
    has_middle |= start > 1 and len(words[start]) == 1 and not _INITIALS.fullmatch(words[start - 1])
    start -= has_middle
    while start > 1 and _INITIALS.fullmatch(words[start - 1]):
        start -= 1
    start = max(start, 1)
    title = [word if at and word in FUNCTION_WORDS else word.capitalize() for at, word in enumerate(words[:start])]
    author = [". ".join(word.upper()) + "." if _INITIALS.fullmatch(word) else word.title() for word in words[start:]]
    return " ".join(title), " ".join(author)


def _books_beside(file: SourceFile) -> dict[str, list[Path]]:
    """Project Gutenberg's texts in the file's own folder, by the title in their header."""
    found = defaultdict(list)
    for path in sorted(file.path.parent.iterdir()) if file.archive is None else ():
        if suffix_of(path) == ".txt" and path.is_file():
            with open_binary(path) as text:
                if title := _HEADER_TITLE.search(text.read(_HEADER_BYTES).decode(errors="replace")):
                    found[normal_title(title[1].strip())].append(path)
    return found
