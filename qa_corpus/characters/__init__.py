"""Finding a text's cast: who it is about, what each of them is called, and where.

`names.py` finds the proper names, `persons.py` tells which are people's, and `grouping.py` joins those of one person.
This module turns the groups into characters, each with one name to show.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from qa_corpus.characters.grouping import group_names, join_aliases
from qa_corpus.characters.names import Name, find_mentions, gender_of_given_name, parse_name
from qa_corpus.characters.persons import MONARCHS, Features, Person, gather_features, is_person, is_speaker
from qa_corpus.english.lexicon import Gender
from qa_corpus.english.text import Span
from qa_corpus.english.vocabulary import is_dictionary_word

Judge = Callable[[str, Mapping[Name, Sequence[Span]]], Mapping[Name, bool]]

_BEFORE_PLACES = (" to ", " of ", "from ", " on ", "since ", "until ", " till ", "wards ")
_FEW_MENTIONS = 3
_LONGER_THAN_A_SUMMARY = 12_000

_AROUND_NAME = re.compile(r"\A\W*+(?:the\s)?|['’]s\W{0,3}\Z", re.IGNORECASE)

_RARE, _VERY_RARE = 20, 50


@dataclass(frozen=True, slots=True)
class Character:
    """`aliases` holds every way the text writes the character, the commonest first; `name` is the one to show."""

    name: str
    aliases: tuple[str, ...]
    gender: Gender | None
    mentions: tuple[Span, ...]


@dataclass(frozen=True)
class Cast:
    """Characters, the most mentioned first. `other_names` are the text's places, things and groups."""

    characters: tuple[Character, ...] = ()
    other_names: frozenset[Name] = frozenset()

    def __iter__(self) -> Iterator[Character]:
        return iter(self.characters)

    def __len__(self) -> int:
        return len(self.characters)

    def find(self, name: str) -> Character | None:
        """The one character so called, even in a form that the text never uses; None for nobody or for several."""
        wanted = parse_name(_AROUND_NAME.sub("", name))
        if wanted in self._by_name or wanted in self.other_names or not wanted.parts:
            return self._by_name.get(wanted)
        sharing = self._by_part.get(wanted.parts[-1], []) + self._by_part.get(wanted.parts[0], [])
        fitting = {each.name: each for each in sharing if _could_be(each, wanted)}
        return fitting.popitem()[1] if len(fitting) == 1 else None

    def parts_of(self, character: Character) -> frozenset[str]:
        """The words of all the character's names, without titles."""
        return _parts_of(character.aliases)

    @cached_property
    def _by_name(self) -> dict[Name, Character]:
        return {parse_name(alias): each for each in self.characters for alias in each.aliases}

    @cached_property
    def _by_part(self) -> dict[str, list[Character]]:
        sharing: dict[str, list[Character]] = {}
        for each in self.characters:
            for part in self.parts_of(each):
                sharing.setdefault(part, []).append(each)
        return sharing


def find_cast(text: str, judge: Judge | None = None) -> Cast:
    """The characters of a summary, a novel or a play. A text without names has an empty cast.

    A `judge` overrules the rules on whether a name is a person's, unless the text leaves no doubt.
    """
    found = gather_features(text, find_mentions(text))
    in_book = len(text) > _LONGER_THAN_A_SUMMARY
    verdicts = {name: is_person(name, features, in_book=in_book) for name, features in found.items()}
    if judge:
        doubtful = {name: each.spans for name, each in found.items() if not (name.title or is_speaker(each))}
        verdicts |= judge(text, {name: spans for name, spans in doubtful.items() if name.parts})
    parts = {part for name in found if verdicts[name] and not _is_office(found[name]) for part in name.parts}
    kinds = {name.parts[-1] for name, features in found.items() if name.parts and features.indefinite > 1}
    verdicts |= {name: False for name, features in found.items() if _is_family(name, features, parts | kinds)}
    verdicts |= {name: False for name in found if _is_realm(name, found)}
    labels = tuple(name.parts[0] for name, features in found.items() if name.parts and is_speaker(features))
    verdicts |= {
        name: True for name, features in found.items() if verdicts[name] is None and _is_cut_to(name, features, labels)
    }
    people = {
        name: features
        for name, features in found.items()
        if verdicts[name] or (verdicts[name] is None and _is_likely(text, name, features, parts))
    }
    grouped = join_aliases(text, group_names(text, people), people)
    characters = [_character(person, people) for person in grouped]
    characters.sort(key=lambda each: (-len(each.mentions), each.mentions[0]))
    return Cast(tuple(characters), frozenset(name for name, verdict in verdicts.items() if verdict is False))


def _is_office(features: Features) -> bool:
    """What follows "King of" is no part of a person's name."""
    return all(" of " in spelling.lower() for spelling in features.spellings)


def _is_realm(name: Name, found: dict[Name, Features]) -> bool:
    """A place that has a king, unless it stands for him, as it may in a play."""
    rulers = (found.get(Name(title, name.parts)) for title in MONARCHS)
    silent = not (name.title or found[name].speaks or is_speaker(found[name]))
    return silent and any(each and _is_office(each) for each in rulers)


def _is_family(name: Name, features: Features, parts_of_people: set[str]) -> bool:
    last = name.parts[-1] if name.parts else ""
    silent = len(name.parts) == 1 and not (name.title or name.gender or features.human or is_speaker(features))
    plural = last.endswith("s") and last[:-1] in parts_of_people
    return plural and (3 * features.with_article > len(features.spans) or (silent and features.with_article > 0))


def _is_cut_to(name: Name, features: Features, labels: tuple[str, ...]) -> bool:
    """Whether a play's speaker bears this name, in full or cut short."""
    return name.parts[0].startswith(labels) and not features.with_article and not is_dictionary_word(name.parts[0])


def _is_likely(text: str, name: Name, features: Features, parts_of_people: set[str]) -> bool:
    """A name that never acts passes if it is part of a person's, or too rare to have had the chance."""
    if name.parts[0] in parts_of_people or name.parts[-1] in parts_of_people:
        return len(name.parts) == 1 or not is_dictionary_word(name.parts[0]) or name.parts[0] in parts_of_people
    if len(features.spans) > _FEW_MENTIONS or features.with_article or features.located:
        return False
    leads = (text[max(0, start - 6) : start] for start, _ in features.spans)
    unplaced = any(lead[-2:-1].islower() and not lead.endswith(_BEFORE_PLACES) for lead in leads)
    return unplaced and not any(map(is_dictionary_word, name.parts))


def _character(person: Person, names: dict[Name, Features]) -> Character:
    aliases = tuple(spelling for spelling, _ in person.features.spellings.most_common())
    return Character(_display_name(person, names), aliases, person.gender, tuple(person.features.spans))


@lru_cache(maxsize=2**12)
def _parts_of(aliases: tuple[str, ...]) -> frozenset[str]:
    return frozenset(part for alias in aliases for part in parse_name(alias).parts)


def _could_be(character: Character, wanted: Name) -> bool:
    if wanted.gender and character.gender and wanted.gender != character.gender:
        return False
    parts = _parts_of(character.aliases)
    titles = {parse_name(alias).title for alias in character.aliases} - {""}
    if wanted.title == "mrs" or (wanted.title and titles):
        return wanted.title in titles and parts.issuperset(wanted.parts)
    # A text that only ever says "Mara" may be asked about "Mara Vale".
    return parts.issuperset(wanted.parts) or (parts == {wanted.parts[0]} and "mrs" not in titles)


def _display_name(person: Person, names: dict[Name, Features]) -> str:
    """The commonest name, or the full name that holds it. Bare titles and cut labels serve only for want of better."""
    parts = {part for name in person.names for part in name.parts}
    counts = {name: len(names[name].spans) for name in person.names}
    written = {name: _usual_spelling(names[name]) for name in person.names}

    def fitness(name: Name) -> tuple[bool, bool, int]:
        short = "".join(name.parts)
        cut = short and is_speaker(names[name]) and any(part != short and part.startswith(short) for part in parts)
        return not cut, bool(short) and _RARE * counts[name] > person.count, counts[name]

    usual = max(person.names, key=fitness)

    def is_fuller(name: Name) -> bool:
        added = set(name.parts) - set(usual.parts)
        if written[name].isupper() or len(name.parts) != 2 or len(added) != 1 or len(name.parts[0]) == 1:
            return False
        # A rare pair may be "Poor Mara", or two words that met by chance.
        word = added.pop()
        if word == name.parts[0] and _VERY_RARE * counts[name] < person.count:
            return False  # The given name may be a relative's.
        epithet = word == name.parts[0] and word.endswith(("ian", "ean"))
        plausible = bool(gender_of_given_name(word)) or not (is_dictionary_word(word) or epithet)
        attested = counts[name] > 1 or Name("", (word,)) in counts or (bool(name.gender) and word == name.parts[1])
        return _RARE * counts[name] > person.count or (plausible and attested)

    fuller = filter(is_fuller, person.names) if len(usual.parts) == 1 else []
    titled = [name for name in person.names if name.title and name.parts == usual.parts and counts[name] > 2]
    if titled and is_speaker(names[usual]) and not (usual.title or usual.gender) and is_dictionary_word(usual.parts[0]):
        usual = max(titled, key=counts.__getitem__)
    chosen = written[max(fuller, key=lambda name: (not name.title, counts[name]), default=usual)]
    return chosen.title() if chosen.isupper() else chosen


def _usual_spelling(features: Features) -> str:
    return max(features.spellings, key=lambda spelling: (not spelling.isupper(), features.spellings[spelling]))
