"""Finding the proper names in a text, and taking each apart into its title, given names and surname.

The lists of given names, which suggest a gender where the text tells none, are model-written.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from qa_corpus.english.lexicon import (
    ABBREVIATED_TITLES,
    FULL_TITLES,
    FUNCTION_WORDS,
    NAME_PARTICLES,
    NEVER_NAMES,
    PRONOUNS,
    TITLES,
    Gender,
    by_gender,
)
from qa_corpus.english.text import fold_accents
from qa_corpus.english.vocabulary import is_base_verb, is_dictionary_word, is_finite_verb

_PART = re.compile(r"[^\W\d_]+(?:['-][^\W\d_]+)*")
_SAME_TITLE = FULL_TITLES | {"auntie": "aunt", "doctor": "dr", "m": "monsieur", "maister": "master", "mister": "mr"}

_GIVEN_NAMES = by_gender(
    female="""abby abigail ada adele agatha agnes alice alison amanda amelia amy angela ann anna anne annie barbara
    beatrice becky bella bertha bess bessie beth betsy betty bridget carol caroline carrie catherine cathy cecilia
    cecily celia charlotte chloe christine claire clara constance cora daisy deborah diana dinah dolly dora doris
    dorothea dorothy edith edna elaine eleanor elinor eliza elizabeth ella ellen elsie emily emma esther ethel eva eve
    fanny flora florence frances georgiana gertrude grace gwen gwendolen hannah harriet hazel helen helena hester hetty
    hilda holly ida irene iris isabel isabella jane janet janie jennifer jenny jessica jessie jill jo joan joanna
    josephine joyce judith judy julia julie juliet justine karen kate katharine katherine kathy katie kitty laura leah
    lena lilly lily linda lisa liz lizzie lizzy lois louisa louise lucie lucy lydia mabel madeline maggie margaret maria
    marian marianne marie marion martha mary matilda maud may meg megan mildred millie minnie miranda miriam molly
    nancy naomi natalie natasha nell nelly nina nora olive olivia pamela pearl peggy penelope phoebe phyllis polly
    rachel rebecca rita rosa rosalind rosamond rose rosemary ruby ruth sally sara sarah sonia sonya sophia sophie stella
    sue susan susanna sylvia teresa tess theresa ursula vera victoria viola violet virginia wendy winifred zoe""",
    male="""aaron abel abraham adam alan albert alec alexander alexei alexey alfred allan allen amos andre andrei andrew
    anthony antonio antony archie arnold arthur barney ben benjamin bernard bert bill billy bob bobby boris brian bruce
    caleb carl carlos cecil cedric charles charley charlie christopher claude clifford colin dan daniel danny david
    dennis dick dmitri donald douglas duncan eddie edgar edmond edmund edward edwin eli elijah eric ernest ethan eugene
    ezra felix ferdinand francis frank franz fred freddy frederick fyodor gabriel gavin geoffrey george gerald gilbert
    giles godfrey gordon gregor gregory hank hans harold harry hector henri henry herbert homer horace howard hugh ian
    ilya isaac ivan jack jacob jacques jake james jason jasper jeff jem jeremiah jeremy jerry jesse jim jimmy joe joel
    john johnny jon jonah jonas jonathan jose joseph joshua juan jude julian julius karl kenneth kevin larry laurence
    lawrence leo leon leonard lewis louis luke malcolm marcus mark martin matt matthew maurice max michael mike miles
    moses nat nathan nathaniel ned neil nicholas nick nikita nikolai noah oliver oscar otto owen pablo patrick paul
    pedro percy pete peter phil philip pierre ralph randy raymond reuben richard rob robert roderick roger roland ron
    roy rudy sam samuel saul sean sebastian seth silas simon solomon stanley stephen steve steven ted theodore thomas
    tim timothy tobias toby tom tommy tony victor vincent vladimir walter will william willie willy""",
)
_SHORT_FORMS = {
    short: full
    for full, shorts in {
        "alexander": "alec sandy sasha",
        "alexey": "alexei alyosha",
        "anne": "annie nan",
        "catherine": "cathy kate kitty",
        "charles": "charley charlie",
        "dmitri": "dmitry mitya",
        "edward": "eddie ned ted",
        "elizabeth": "bess beth betsy betty liz lizzie lizzy",
        "ellen": "nell nelly",
        "francis": "frank",
        "henry": "hal hank harry",
        "ivan": "vanya",
        "mikhail": "misha",
        "nikolay": "kolya nikolai",
        "james": "jem jim jimmy",
        "john": "jack johnny",
        "joseph": "joe",
        "margaret": "maggie meg peggy",
        "nicholas": "nick",
        "richard": "dick",
        "robert": "bob bobby",
        "thomas": "tom tommy",
        "william": "bill billy willie willy",
    }.items()
    for short in shorts.split()
}

_CAPITAL = "[" + "".join(letter for letter in map(chr, range(0x530)) if letter.isupper()) + "]"
_WORD = rf"(?:[dDO]['’])?{_CAPITAL}[^\W\d_]*+(?:-{_CAPITAL}[^\W\d_]*+){{0,3}}+"
_GAP = r"(?: {1,2}+\n?|\r?\n) {0,8}+"
_SHORT = rf"(?:(?i:{'|'.join(sorted(ABBREVIATED_TITLES))})|[A-HJ-Z])\.(?:{_GAP})?"
_LINK = rf"(?:(?:{'|'.join(sorted(NAME_PARTICLES))}|of){_GAP}){{0,2}}"
_ITEM = rf"(?:{_SHORT}){{0,3}}{_LINK}{_WORD}"
_OPENING = rf"(?:M\.{_GAP}de{_GAP}|(?:{_SHORT}){{0,3}})"
_RUN = re.compile(rf"(?=[d{_CAPITAL[1:]})(?<![^\W_]){_OPENING}{_WORD}(?:{_GAP}{_ITEM}){{0,7}}")
_PIECE = re.compile(rf"{_WORD}|[a-z]+")
_MID_SENTENCE = re.compile(r"(?:[^\W_]|[,;]) ")
_NEXT_WORD = re.compile(r"(['’]s\b)|\s{1,2}([a-z]+)")
_NAMES_AND_VERBS = ("will", "may")
_WELL_KNOWN = 5
_HEADING_COPIES = 2
_WRAPPED_LINE = re.compile(r"\n[a-z]")
# In "Hector Priam's son" the father's name is no surname.
_PARENT = re.compile(r"['’]s?\s+(?:son|daughter)\b")


class Mention(NamedTuple):
    start: int
    end: int
    written: str


class _Word(NamedTuple):
    start: int
    end: int
    text: str
    lower: str
    starts_line: bool


class Name(NamedTuple):
    """In lower case and without accents or particles, so that two spellings of a name are equal."""

    title: str
    parts: tuple[str, ...]

    @property
    def gender(self) -> Gender | None:
        if not self.parts or TITLES.get(self.title):
            return TITLES.get(self.title)
        # What follows a title alone is a surname, however much it looks like a given name.
        return None if self.title and len(self.parts) == 1 else gender_of_given_name(self.parts[0])


@lru_cache(maxsize=2**14)
def parse_name(written: str) -> Name:
    words = _PART.findall(written.replace("’", "'").casefold())
    title = ""
    while words and words[0] in TITLES:
        title = words.pop(0)
    parts = [fold_accents(word) for word in words if word not in NAME_PARTICLES and word not in ("the", "of")]
    return Name(_SAME_TITLE.get(title, title), tuple(parts))


def gender_of_given_name(name: str) -> Gender | None:
    return _GIVEN_NAMES.get(fold_accents(name))


def gender_by_ending(name: str) -> Gender | None:
    """A guess, for choosing between two people when nothing else tells them apart."""
    if name.endswith(("a", "ette", "elle", "ine", "ane", "anne")):
        return "female"
    return "male" if name.endswith(("us", "o", "as", "es", "ich", "itch", "ov", "sky", "ert")) else None


def _is_pet_form(pet: str, name: str) -> bool:
    """As "Monty" is of "Montgomery". "Mary" is a name of its own, and not short for "Margaret"."""
    if pet.endswith("ya") and len(pet) > 4:  # Russian pet names keep the first syllable.
        return name.startswith(pet[:-2])
    stem = pet.removesuffix("ie").removesuffix("y")
    return stem != pet and len(stem) > 3 and name.startswith(stem[:-1] if stem[-1] == stem[-2] else stem)


def full_form(name: str) -> str:
    return _SHORT_FORMS.get(name, name)


def is_form_of(one: str, other: str) -> bool:
    """Looser than `same_given_name`, for when the text itself shows that the two never meet."""
    short, long = sorted([one, other], key=len)
    respelled = len(short) > 4 and len(long) - len(short) < 2 and long.startswith(short[:-1]) and long[-1] in "ey"
    tail = len(short) > 3 and long.endswith(short) and (len(long) - len(short) < 2 or long in _GIVEN_NAMES)
    return len(short) > 2 and (same_given_name(one, other) or respelled or tail)


def same_given_name(one: str, other: str) -> bool:
    """Also for an initial or a short form. "Julian" is not long for "Julia"."""
    short, long = sorted([one, other], key=len)
    clipped = long.startswith(short) and len(long) - len(short) > 2
    return clipped or _is_pet_form(one, other) or _is_pet_form(other, one) or full_form(one) == full_form(other)


def find_mentions(text: str, is_known: Callable[[str], object] = lambda name: False) -> list[Mention]:
    """`is_known` vouches for names that a short text is too short to prove."""
    runs = [(match.start(), match[0], _is_mid_sentence(text, match.start())) for match in _RUN.finditer(text)]
    usage = _Usage(text, Counter((run, inside) for _, run, inside in runs), is_known)
    return [
        mention
        for offset, run, inside in runs
        for start, end, written in usage.names_in(run, inside)
        if ((inside or start) and written not in ("Will", "May")) or not usage.is_ordinary_here(written, offset + end)
        for mention in usage.without_parent(Mention(offset + start, offset + end, written))
    ]


def _is_mid_sentence(text: str, start: int) -> bool:
    return start > 1 and bool(_MID_SENTENCE.match(text, start - 2))


@lru_cache(maxsize=2**14)
def _words_of(run: str) -> list[_Word]:
    words, end = [], 0
    for match in _PIECE.finditer(run):
        words.append(_Word(match.start(), match.end(), match[0], match[0].lower(), "\n" in run[end : match.start()]))
        end = match.end()
    return words


class _Usage:
    """How this text capitalises its words: a capital proves a name only inside a sentence."""

    def __init__(self, text: str, runs: Counter[tuple[str, bool]], is_known: Callable[[str], object]) -> None:
        self._text, self._is_known = text, is_known
        self._proven: Counter[str] = Counter()
        self._pairs: Counter[tuple[str, str]] = Counter()
        self._names: dict[tuple[str, bool], list[Mention]] = {}
        for (run, inside), count in runs.items():
            words = _words_of(run)[0 if inside else 1 :]
            for word in words:
                self._proven[word.lower] += 0 if word.starts_line or word.text.isupper() else count
            for one, two in pairwise(words):
                self._pairs[one.lower, two.lower] += 0 if two.starts_line else count

    @cached_property
    def _in_lower_case(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for word, count in Counter(self._text.split()).items():
            counts[word.rstrip(".,;:!?")] += count
        return counts

    @cached_property
    def _is_wrapped_prose(self) -> bool:
        """In verse, a capital at the start of a line says nothing."""
        return 3 * len(_WRAPPED_LINE.findall(self._text)) > self._text.count("\n") - self._text.count("\n\n")

    def without_parent(self, mention: Mention) -> list[Mention]:
        start, end, written = mention
        child, _, parent = written.partition(" ")
        if not (parent.isalpha() and _PARENT.match(self._text, end)) or child.lower() in TITLES:
            return [mention]
        if self._proven[parent.lower()] < _WELL_KNOWN or gender_of_given_name(child.lower()):
            return [mention]
        if re.search(rf"{re.escape(written)}(?!['’])", self._text):
            return [mention]
        return [Mention(start, start + len(child), child), Mention(end - len(parent), end, parent)]

    def is_ordinary_here(self, written: str, end: int) -> bool:
        """Tells "Rose bushes line the path" from "Rose walks home"."""
        word = written.lower()
        if " " in word or not self._is_ordinary(word) or (written.isupper() and word not in _NAMES_AND_VERBS):
            return False
        start, after = end - len(written), _NEXT_WORD.match(self._text, end)
        if self._text[end : end + 1] == "." and self._text[max(0, start - 4) : start].rstrip(" ").endswith("\n"):
            return False  # A speaker in a play.
        if word in _NAMES_AND_VERBS and _is_mid_sentence(self._text, start):
            modal = after and after[2] and (after[2] in PRONOUNS or is_base_verb(after[2]))
            return bool(modal and not self._is_known(written))
        acts = after and (after[1] or is_finite_verb(after[2]))
        return not (acts and (self._proven[word] or gender_of_given_name(word) or self._is_known(written)))

    def _is_ordinary(self, word: str) -> bool:
        if word in _NAMES_AND_VERBS or self._in_lower_case[word] > self._proven[word]:
            return True
        vouched = self._proven[word] or gender_of_given_name(word) or self._is_known(word)
        return not vouched and is_dictionary_word(word)

    def names_in(self, run: str, inside: bool) -> list[Mention]:
        if (run, inside) not in self._names:
            groups = filter(None, map(_trimmed, self._groups(_words_of(run), inside)))
            spans = [(group[0].start, group[-1].end) for group in groups]
            self._names[run, inside] = [Mention(start, end, " ".join(run[start:end].split())) for start, end in spans]
        return self._names[run, inside]

    def _groups(self, words: list[_Word], inside: bool) -> Iterator[list[_Word]]:
        group: list[_Word] = []
        for word in words:
            excluded = _is_excluded(word, group[-1] if group else None)
            if group and (excluded or self._parts(group[-1], word, inside)):
                yield group
                group = []
            if not excluded and not (word.starts_line and not group and self._is_ordinary_word(word)):
                group.append(word)
        yield group

    def _is_ordinary_word(self, word: _Word) -> bool:
        return word.lower not in TITLES and not word.text.isupper() and self._is_ordinary(word.lower)

    def _parts(self, last: _Word, word: _Word, inside: bool) -> bool:
        """Whether two capitalised words in a row belong to different names."""
        if len(last.text) > 1 and len(word.text) > 1 and last.text.isupper() != word.text.isupper():
            return True
        if last.lower in TITLES:
            return word.starts_line and self._is_ordinary_word(word) and not self._pairs[last.lower, word.lower]
        if word.lower in TITLES and len(word.text) > 1:
            return not gender_of_given_name(last.lower) or word.lower in ("mr", "mrs", "miss")
        if word.starts_line and word.text.isupper() and last.text in ("V", "X"):
            return True  # A king's numeral, and no initial, ends its line in a list of characters.
        seen = self._pairs[last.lower, word.lower]
        if seen <= _HEADING_COPIES and is_finite_verb(word.lower) and self._is_ordinary_word(word):
            return True
        if seen > 1 or len(last.text) == 1 or last.text.islower() or word.text.islower():
            return False
        if not seen and word.starts_line and inside and not word.text.isupper() and self._is_wrapped_prose:
            return self._is_ordinary_word(word)
        opening = not inside and not last.start
        if not seen and (word.starts_line or (opening and self._is_ordinary_word(last))):
            return True
        return self._is_stray(word, last) or self._is_stray(last, word)

    def _is_stray(self, word: _Word, name: _Word) -> bool:
        """Verse and headings set a capitalised common word beside a well-known name, once: "Hamlet Sits"."""
        if self._proven[name.lower] < _WELL_KNOWN or self._proven[word.lower] > 2 or gender_of_given_name(word.lower):
            return False
        return is_finite_verb(word.lower) or (is_dictionary_word(word.lower) and not gender_of_given_name(name.lower))


def _is_excluded(word: _Word, last: _Word | None) -> bool:
    titled = last is not None and last.lower in TITLES
    if word.lower == "of" or word.lower in NEVER_NAMES:
        return not (titled or (last and last.lower == "of"))
    return word.lower in FUNCTION_WORDS and word.lower not in _NAMES_AND_VERBS


def _trimmed(group: list[_Word]) -> list[_Word]:
    while group and (group[-1].text.islower() or len(group[-1].text) == 1):
        group = group[:-1]
    return group
