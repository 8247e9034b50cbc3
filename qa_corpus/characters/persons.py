"""What the words around a name say about its bearer: a person or not, of which gender, and who they are not.

Two names of one person turn up in the same scenes, but hardly ever in one clause. A father's and a son's do both.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from wordfreq import zipf_frequency

from qa_corpus.characters.names import Mention, Name, gender_of_given_name, is_form_of, parse_name
from qa_corpus.english.lexicon import (
    AUXILIARIES,
    CARDINALS,
    PERSON_NOUNS,
    PLACE_NOUNS,
    PREPOSITIONS,
    TITLES,
    Gender,
    word_set,
)
from qa_corpus.english.text import Span
from qa_corpus.english.vocabulary import is_dictionary_word, is_finite_verb, lemmas

WIVES = word_set("mrs mistress madame frau señora signora")
HEADS_OF_FAMILY = word_set("mr monsieur herr señor signor")
MONARCHS = word_set("emperor empress king queen")
NAME_VOTES = 3
_BEFORE_SURNAMES = WIVES | HEADS_OF_FAMILY | {"miss"}
_RANKS = {title for title, gender in TITLES.items() if not gender}
_BY_CHANCE, _OFTEN, _VERY_OFTEN = 2, 12, 30

_HUMAN_VERBS = word_set("""added admits agrees answered answers asked asks begs believes continued cried cries decides
    enter exclaimed exit explains feels felt inquired insists knew knows laughed learns loves marries murmured muttered
    nodded quoth realizes refuses remarked repeated replied replies said says shouted sighed smiled speaks spoke tells
    thinks thought told tries wants whispered""")
_PLACE_BEFORE = word_set("across at in inside into near reach reached reaches throughout within")
_PLACE_PREFIXES = word_set("cape east fort lake mount new north port san south st west")
_MOSTLY_BEFORE_PLACES = _PLACE_BEFORE | word_set("for from of on since through till to toward towards until")
_BEFORE_OF_PLACE = word_set("""battle capital cities city coast coasts county gates inhabitants island isle kingdom
    native natives plain plains port province shore shores siege state streets towers town village walls""")
_BEFORE_OF_PERSON = word_set("bairn brother child daughter father husband kinsman mother sister son widow wife")
_BEFORE_AT_PERSON = re.compile(r"look|glanc|star[ei]|gaz|smil|laugh|wink|nod|glar|frown|grin|up\Z|down\Z|round\Z")
_CALENDAR = word_set("""january february march april may june july august september october november december monday
    tuesday wednesday thursday friday saturday sunday""")
_BODIES = word_set("""administration assembly association board commission committee congress council department
    government guild institute number parliament senate union""")
_NATIONALITY_ENDINGS = ("ian", "ite", "ese", "iard", "shman", "chman")
_ELIDED = re.compile(r"['’](?:[nr]|ns|st|d)?(?![^\W_])")
_ARTICLES = word_set("a an the these those his her our thy your two three")
_AFTER = re.compile(r"(?P<owns>['’]s?(?!\w))|(?P<comma>,)?\s{1,3}(?P<word>[a-z]+)")
_APPOSITION = re.compile(r"(?:,| is| was) (?:a|an|the|his|her|their|\w+['’]s) (?:\w+ )?(\w+)(?:[,.;]| of| who)")
_PRONOUN = re.compile(r"[^\"“”]*?\b(?P<word>(?P<male>[Hh]e|[Hh]is|himself)|[Ss]he|Her|her(?= [a-z]{4})|herself)\b")
_SPEAKER_END = re.compile(r"[.:]|[ \r]*\n")
_BEFORE_ADDRESS = re.compile(r"(?:,\s+|[\"“‘]|\s'|\b(?:[Dd]ear|[Oo]h?)\s+)\Z")
_PRONOUN_REACH = 120
_COMMON_ZIPF = 3.8
_STATED = 4
_SHORTEST_CHAPTER = 3000
_OWNERS = ("his", "her", "their", "'s", "’s")

_CLAUSE_END = re.compile(r"""[!?;:"“”‘]|(?<!Mr)(?<!Mrs)\.|\s'|--|—|\n\s*\n|\b(?:or|alias|called|named?)\b""")
_SCENE, _CLAUSE = 1000, 150
_SCENES_FOR_EACH_CLAUSE = 22
_ENOUGH_FOR_CHANCE = 30


@dataclass(slots=True)
class Features:
    """Counts over all the mentions of one name."""

    spans: list[Span] = field(default_factory=list)
    spellings: Counter[str] = field(default_factory=Counter)
    genders: Counter[Gender] = field(default_factory=Counter)
    human: int = 0
    acts: int = 0
    located: int = 0
    with_article: int = 0
    heads_line: int = 0
    speaks: int = 0
    after_preposition: int = 0
    indefinite: int = 0
    cut_short: int = 0

    def add(self, other: "Features") -> None:
        self.spans = sorted(self.spans + other.spans)
        self.spellings += other.spellings
        self.genders += other.genders
        self.speaks += other.speaks


@dataclass(slots=True, eq=False)
class Person:
    names: list[Name]
    features: Features

    @property
    def count(self) -> int:
        return len(self.features.spans)

    @property
    def titles(self) -> set[str]:
        return {name.title for name in self.names} - {""}

    def absorb(self, other: "Person") -> None:
        self.names += other.names
        self.features.add(other.features)

    @property
    def gender(self) -> Gender | None:
        if titled := next(filter(None, (TITLES.get(name.title) for name in self.names)), None):
            return titled
        votes: Counter[Gender] = self.features.genders.copy()
        if usual := next(filter(None, (name.gender for name in self.names)), None):
            votes[usual] += NAME_VOTES + votes.total() // 2
        fewer, more = sorted([votes["female"], votes["male"]])
        return votes.most_common(1)[0][0] if more - fewer >= 2 and 2 * more >= 3 * fewer else None


def are_two_people(text: str, one: Person, other: Person, names: dict[Name, Features]) -> bool:
    return (
        _take_turns(text, one, other, names)
        or _are_mother_and_daughter(one, other)
        or _go_by_different_words(one, other, names)
    )


def _take_turns(text: str, one: Person, other: Person, names: dict[Name, Features]) -> bool:
    """Two speakers of a play, unless the edition labels one in two ways."""
    if not all(any(_has_lines(names[name]) for name in each.names) for each in (one, other)):
        return False
    if not {name.parts for name in one.names} & {name.parts for name in other.names}:
        return True
    return count_meetings(text, one.features.spans, other.features.spans).scenes > _VERY_OFTEN


def _are_mother_and_daughter(one: Person, other: Person) -> bool:
    """Lady Vale and Miss Vale."""
    return any(
        name.title == "lady" and Name("miss", name.parts) in two.names
        for each, two in [(one, other), (other, one)]
        for name in each.names
    )


def _go_by_different_words(one: Person, other: Person, names: dict[Name, Features]) -> bool:
    """One person may go by a given name and a surname, but not by two surnames or the names of two kings."""
    first, second = _single_words(one, names), _single_words(other, names)
    if not (first and second) or first.keys() & second.keys():
        return False
    uses = dict(first.most_common(1) + second.most_common(1))
    if is_form_of(*uses):
        return False

    two_surnames = all(
        _titled(word, HEADS_OF_FAMILY, names) >= _OFTEN and not gender_of_given_name(word) for word in uses
    )
    two_kings = all(_titled(word, MONARCHS, names) > _BY_CHANCE for word in uses)
    return two_surnames or two_kings or _met_by_chance(uses, one.names + other.names, names)


def _titled(word: str, titles: Iterable[str], names: dict[Name, Features]) -> int:
    return sum(len(names[name].spans) for title in titles if (name := Name(title, (word,))) in names)


def _met_by_chance(uses: dict[str, int], own: list[Name], names: dict[Name, Features]) -> bool:
    """In "After meeting Osric Bram went home", two well-known names only look like a full one."""
    links = [name for name in own if uses.keys() <= set(name.parts)]
    written = sum(len(names[name].spans) for name in links)
    unlikely = not any(gender_of_given_name(name.parts[0]) for name in links)
    rarer, commoner = sorted(uses, key=uses.__getitem__)
    surnames = [word for word in uses if _titled(word, _BEFORE_SURNAMES, names)]
    if surnames and not _titled(rarer if commoner in surnames else commoner, _RANKS, names):
        return False
    well_known = uses[rarer] >= 2 * written and uses[commoner] >= _VERY_OFTEN
    return 0 < written <= _BY_CHANCE and unlikely and well_known


def _single_words(person: Person, names: dict[Name, Features]) -> Counter[str]:
    words = Counter[str]()
    for name in person.names:
        if len(name.parts) == 1:
            words[name.parts[0]] += len(names[name].spans)
    return words


def gather_features(text: str, mentions: list[Mention]) -> dict[Name, Features]:
    found: dict[Name, Features] = defaultdict(Features)
    limits = [mention.start for mention in mentions[1:]] + [len(text)]
    for mention, limit in zip(mentions, limits, strict=False):
        features = found[parse_name(mention.written)]
        features.spans.append((mention.start, mention.end))
        features.spellings[mention.written] += 1
        _read_around(text, mention, limit, features)
    return dict(found)


def _read_around(text: str, mention: Mention, limit: int, features: Features) -> None:
    start, end, _ = mention
    lead = text[max(0, start - 24) : start]
    earlier, before = ["", "", *lead.lower().split()][-2:]
    after = _AFTER.match(text, end)
    owns, word = bool(after and after["owns"]), after["word"] if after and not after["comma"] else None
    acts = bool(word and before not in PREPOSITIONS and (word in AUXILIARIES or is_finite_verb(word)))
    addressed = before.endswith(",") and text[end : end + 1] in "?!."
    features.acts += acts or owns or addressed
    speaks = (earlier if before == "the" else before) in _HUMAN_VERBS or (acts and word in _HUMAN_VERBS)
    features.speaks += speaks
    features.human += speaks or (before == "of" and earlier in _BEFORE_OF_PERSON and not owns)
    features.human += bool(after and after["word"] == "who" and before not in ("of", "in"))
    if before in _MOSTLY_BEFORE_PLACES and not owns:
        features.after_preposition += 1
        features.located += before in _PLACE_BEFORE and not (before == "at" and _BEFORE_AT_PERSON.match(earlier))
        features.located += before == "of" and earlier in _BEFORE_OF_PLACE
    features.indefinite += before in ("a", "an")
    features.cut_short += text[end : end + 1] == "." or (text[end - 1] != "s" and bool(_ELIDED.match(text, end)))
    features.with_article += before in _ARTICLES
    features.heads_line += heads_line(text, (start, end))
    if acts and (pronoun := _PRONOUN.match(text, end, min(limit, end + _PRONOUN_REACH))):
        # A "he" in a subordinate clause is as often someone else.
        weight = 1 if pronoun["word"] in ("he", "she") else 2
        features.genders["male" if pronoun["male"] else "female"] += weight
    if before not in PREPOSITIONS and (apposition := _APPOSITION.match(text, end)):
        _describe(apposition[1], features)
    # "Yes, sir, Mara has gone" does not call Mara a sir; "his sister, Mara" does call her a sister.
    _describe(before.rstrip(",") if earlier.endswith(_OWNERS) else before, features)


def heads_line(text: str, mention: Span) -> bool:
    """As a speaker's label does, or a signature."""
    start, end = mention
    opens = not start or text[max(0, start - 24) : start].rstrip(" _").endswith("\n")
    return opens and bool(_SPEAKER_END.match(text, end))


def is_addressed(text: str, mention: Span) -> bool:
    """Set off by punctuation, as the name of one who is spoken to is."""
    start, end = mention
    return text[end : end + 1] in ",?!.;-—" and bool(_BEFORE_ADDRESS.search(text, max(0, start - 10), start))


def _describe(noun: str, features: Features) -> None:
    if noun in PERSON_NOUNS:
        features.human += 1
        if gender := PERSON_NOUNS[noun]:
            features.genders[gender] += _STATED


def is_speaker(features: Features) -> bool:
    """Whether the name often stands before a speech in a play."""
    return features.heads_line >= 3 and 3 * features.heads_line > len(features.spans)


def _has_lines(features: Features) -> bool:
    """Also for one whom a play talks about far more than it lets him speak."""
    return is_speaker(features) or (features.heads_line >= 10 and 10 * features.heads_line > len(features.spans))


def is_person(name: Name, features: Features, *, in_book: bool) -> bool | None:
    """None where the text gives no sign either way. A book, unlike a summary, gives its people the chance to speak."""
    count = len(features.spans)
    if _is_abbreviation(name, features) or _is_date(name, features) or _is_nobody(name, features):
        return False
    if not name.parts:
        return is_speaker(features) or (2 * features.with_article > count and features.human + features.acts > 0)
    if name.title:
        return name.parts[-1] not in PLACE_NOUNS or len(name.parts) == 1
    if all(spelling.isupper() for spelling in features.spellings):
        return is_speaker(features) and bool(name.parts[-1].strip("ivxlc")) and not _is_heading(features)
    speaks = features.human > 0 and features.human >= features.located and 25 * features.human >= count
    if name.parts[-1] in PLACE_NOUNS or name.parts[0] in _PLACE_PREFIXES:
        return (speaks and features.human > 1) or (
            len(name.parts) > 1 and bool(name.gender) and features.acts > features.located
        )
    if 2 * features.with_article > count:
        role = name.parts[-1] in PERSON_NOUNS and features.acts > 0
        one_of_many = name.parts[-1].endswith("s") or (in_book and 5 * features.indefinite > count)
        return not one_of_many and (role or (speaks and 8 * features.human >= count))
    if speaks or is_speaker(features):
        return True
    if features.located > features.acts and 8 * features.located >= count:
        return False
    if name.gender:
        return True
    if in_book and features.located > features.human and 20 * features.located >= count:
        return False
    if in_book and count > 3 and 2 * features.after_preposition > count and 40 * features.human < count:
        return None
    if in_book and not features.speaks and all(map(_is_common_word, name.parts)):
        return None
    if 4 * features.with_article > count:
        return None
    return (4 if all(map(is_dictionary_word, name.parts)) else 6) * features.acts >= count or None


def _is_heading(features: Features) -> bool:
    """A speaker soon speaks again, but a heading comes back only with the next chapter."""
    gaps = [start - end for (_, end), (start, _) in pairwise(features.spans)]
    return len(gaps) > 3 and min(gaps) > _SHORTEST_CHAPTER


def _is_common_word(word: str) -> bool:
    return is_dictionary_word(word) and zipf_frequency(word, "en") > _COMMON_ZIPF


def _is_nobody(name: Name, features: Features) -> bool:
    """A body, a numbered thing, a nationality, or a reply of one word that looks like a speaker's label."""
    if name.title or not name.parts or (any(map(str.isupper, features.spellings)) and is_speaker(features)):
        return False
    last = name.parts[-1]
    nationality = 2 * features.with_article > len(features.spans) and last.endswith(_NATIONALITY_ENDINGS)
    if (nationality and not is_dictionary_word(last)) or last in _BODIES or last.split("-")[0] in CARDINALS:
        return not is_speaker(features)
    return len(name.parts) == 1 and set(lemmas(last)) == {"ADV"} and not features.speaks and not name.gender


def _is_abbreviation(name: Name, features: Features) -> bool:
    """As "Cf." is, and "Th'" in verse."""
    count, short = len(features.spans), len("".join(name.parts) or name.title) <= 4
    always_cut = count > 2 and 10 * features.cut_short >= 9 * count
    return short and always_cut and not (features.speaks or (name.gender and name.parts) or is_speaker(features))


def _is_date(name: Name, features: Features) -> bool:
    """A May or a Friday is a person only by acting like one."""
    named_so = not name.title and len(name.parts) == 1 and name.parts[0].removesuffix("s") in _CALENDAR
    return named_so and not is_speaker(features) and features.speaks + features.acts <= features.after_preposition


class Meetings(NamedTuple):
    """How often one name follows the other within a scene, and within a clause."""

    scenes: int
    clauses: int

    @property
    def suggest_two_people(self) -> bool:
        return _SCENES_FOR_EACH_CLAUSE * (self.clauses - (self.scenes >= _ENOUGH_FOR_CHANCE)) > self.scenes

    @property
    def prove_two_people(self) -> bool:
        return self.clauses > 2 and 8 * self.clauses > self.scenes


def count_meetings(text: str, one: list[Span], other: list[Span]) -> Meetings:
    """Each list holds one name's mentions, in order."""
    few, many = sorted([one, other], key=len)
    places = [bisect_left(many, span) for span in few]
    gaps = []
    for index, (at, (start, end)) in enumerate(zip(places, few, strict=True)):
        if at and (not index or places[index - 1] != at):
            gaps.append((many[at - 1][1], start))
        if at < len(many) and places[index + 1 : index + 2] != [at]:
            gaps.append((end, many[at][0]))
    gaps = [(start, end) for start, end in gaps if end - start < _SCENE]
    close = [(start, end) for start, end in gaps if len(", ") < end - start < _CLAUSE]
    return Meetings(len(gaps), sum(not _CLAUSE_END.search(text, *gap) for gap in close))
