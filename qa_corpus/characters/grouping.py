"""Which names belong to one person. When in doubt they stay apart, since a wrong merger loses a character.

Names are first grouped by their words. Groups are then joined where the text shows them to be one person's, as when a
play's speaker or a story's narrator is addressed by another name.
"""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator

from qa_corpus.characters.names import (
    Name,
    full_form,
    gender_by_ending,
    gender_of_given_name,
    is_form_of,
    same_given_name,
)
from qa_corpus.characters.persons import (
    HEADS_OF_FAMILY,
    MONARCHS,
    NAME_VOTES,
    WIVES,
    Features,
    Meetings,
    Person,
    are_two_people,
    count_meetings,
    heads_line,
    is_addressed,
    is_speaker,
)
from qa_corpus.english.lexicon import TITLES, Gender, word_set

_TITLED = word_set("king lord sir")
_BEFORE_GIVEN_NAMES = word_set("cousin nurse")
_TAKE_SURNAME = WIVES | HEADS_OF_FAMILY
_CLEAR_LEAD = 3
_OFTEN = 10
_MAX_NAMESAKES = 200

_FAMILY = re.compile(r"\b(?:his|her) (?:(father|mother)|wife|husband)\b")
_FAMILY_REACH = 150
_SOME, _MANY, _VERY_MANY = 3, 12, 30
_YOUNG = {"master", "miss", "mademoiselle"}
_KIN = {"aunt", "brother", "cousin", "father", "friar", "sister", "uncle"}
_SHARE = 12
_MOST_MENTIONED = 150

_NARRATOR_SPEAKS = re.compile(r"[,?!][\"”’']\s+(?:I (?:said|asked|replied|answered|cried)|said I)\b")
_LEAST_REPLIES = 3
_LEAST_ADDRESSED = 2
_LONGEST_SPEECH = 1500


def group_names(text: str, names: dict[Name, Features]) -> list[Person]:
    """Full names come first, so that each shorter name chooses among all who could bear it."""
    people: list[Person] = []
    bearers: dict[str, list[Person]] = defaultdict(list)
    for name in sorted(names, key=lambda name: (-len(name.parts), not name.title, -len(names[name].spans))):
        alone = Person([name], names[name])
        near = dict.fromkeys(person for part in name.parts for person in bearers[part][:_MAX_NAMESAKES])
        owner = _owner(alone, list(near), names) if name.parts else _holder_of_title(name.title, people)
        if (
            owner is None
            or count_meetings(text, alone.features.spans, owner.features.spans).prove_two_people
            or are_two_people(text, alone, owner, names)
        ):
            people.append(owner := Person([], Features()))
        for part in set(name.parts).difference(*(known.parts for known in owner.names)):
            bearers[part].append(owner)
        owner.absorb(alone)
    return _with_speaker_labels(people, names)


def _owner(alone: Person, near: list[Person], names: dict[Name, Features]) -> Person | None:
    name = alone.names[0]
    gender = alone.gender if name.gender or alone.features.genders.total() > NAME_VOTES else None
    near = [person for person in near if not gender or person.gender in (None, gender)]
    if len(name.parts) > 1:
        return _clear_favourite([person for person in near if _shares_full_name(name, person)])
    if name.title:
        return _bearer_of_titled(alone, near, names)
    return _bearer_of_bare(alone, gender, near, names)


def _shares_full_name(name: Name, person: Person) -> bool:
    if name.title in WIVES and person.gender != "female":
        return False
    return any(
        (
            same_given_name(name.parts[0], known.parts[0])
            and set(name.parts[1:]) <= set(known.parts[1:])
            and (known.title not in WIVES or name.gender == "female" or name.title in WIVES)
        )
        or (len(known.parts) > 2 and name.parts == known.parts[-len(name.parts) :])
        for known in person.names
    )


def _bearer_of_titled(alone: Person, near: list[Person], names: dict[Name, Features]) -> Person | None:
    title, (part,) = alone.names[0]
    by_surname = [person for person in near if person.names[0].parts[-1] == part and len(person.names[0].parts) > 1]
    by_given = [person for person in near if person.names[0].parts[0] == part and len(person.names[0].parts) > 1]
    so_titled = [person for person in by_surname + by_given if title in person.titles]
    if (not TITLES[title] and title not in _BEFORE_GIVEN_NAMES) or title in ("king", "queen"):
        # Colonel Osric is not Osric Crake, and nor is King Osric.
        by_given = [person for person in by_given if person.titles - HEADS_OF_FAMILY]
    if title in HEADS_OF_FAMILY:
        by_surname = [person for person in by_surname if title in person.titles or not person.titles & _TITLED]
    if title == "lady" and Name("miss", (part,)) in names:
        by_surname = []
    if TITLES[title] == "female":
        by_surname = [person for person in by_surname if person.gender == "female" or title in person.titles]
    if title in WIVES:
        by_surname = [person for person in by_surname if "miss" not in person.titles and _is_only_woman(person, near)]
    if title in HEADS_OF_FAMILY and not by_surname and gender_of_given_name(part):
        found = by_given
    elif title in _TAKE_SURNAME:
        married = any(Name(wife, (part,)) in names for wife in WIVES)
        so_titled = [person for person in so_titled if person in by_surname or title not in WIVES]
        found = so_titled if so_titled or (married and alone.count < _OFTEN) else by_surname
        # Someone who goes by a given name is not the "Mr." of the family, but his child.
        lead = _OFTEN if married and not so_titled else 1
        found = [person for person in found if lead * _given_name_count(person, part, names) <= alone.count]
    else:
        found = so_titled or [person for person in by_surname + by_given if not _other_rank(title, person)]
    return found[0] if len(found) == 1 else None


def _is_only_woman(person: Person, family: list[Person]) -> bool:
    return all(each is person or each.gender != "female" or len(each.names[0].parts) == 1 for each in family)


def _given_name_count(person: Person, surname: str, names: dict[Name, Features]) -> int:
    given = {Name("", name.parts[:1]) for name in person.names if name.parts[0] != surname}
    return sum(len(names[name].spans) for name in given if name in names)


def _other_rank(title: str, person: Person) -> bool:
    """Ranks, such as Captain, are mostly men's in these texts; a daughter does not take her father's."""
    gender = person.gender or gender_by_ending(person.names[0].parts[0])
    return bool(person.titles - HEADS_OF_FAMILY) or (not TITLES[title] and gender == "female")


def _bearer_of_bare(
    alone: Person, gender: Gender | None, near: list[Person], names: dict[Name, Features]
) -> Person | None:
    (part,) = alone.names[0].parts
    by_given = [each for each in near if any(len(name.parts) > 1 and name.parts[0] == part for name in each.names)]
    by_last = [each for each in near if any(name.parts[-1] == part for name in each.names) and each not in by_given]
    if gender != "female":
        # A bare surname means a man of the family, if there is one, and never a wife.
        by_last = [each for each in by_last if each.gender != "female"] or [
            each for each in by_last if not each.titles & WIVES
        ]
    by_last = [each for each in by_last if _given_name_count(each, part, names) <= alone.count] or by_last
    return _clear_favourite([each for each in by_given if gender or not each.titles & WIVES] + by_last)


def _holder_of_title(title: str, people: list[Person]) -> Person | None:
    holders = [person for person in people if title in person.titles]
    return holders[0] if len(holders) == 1 else None


def _clear_favourite(people: list[Person]) -> Person | None:
    if not people:
        return None
    first, *rest = sorted(people, key=lambda person: -person.count)
    return first if (not rest or first.count >= _CLEAR_LEAD * rest[0].count) else None


def _with_speaker_labels(people: list[Person], names: dict[Name, Features]) -> list[Person]:
    """Old editions of plays cut a speaker's name short: "Hor." for Horatio."""
    labels = [each for each in people if len(each.names) == 1 and _is_label(each.names[0], names[each.names[0]])]
    named = [person for person in people if person not in labels]
    for label in labels[:_MAX_NAMESAKES]:
        short = label.names[0].parts[0]
        fitting = [each for each in named if any(part.startswith(short) for name in each.names for part in name.parts)]
        if owner := _clear_favourite([each for each in fitting if label.titles <= each.titles]):
            owner.absorb(label)
            people.remove(label)
    return people


def _is_label(name: Name, features: Features) -> bool:
    return len(name.parts) == 1 and is_speaker(features) and 5 * features.heads_line > 4 * len(features.spans)


def join_aliases(text: str, people: list[Person], names: dict[Name, Features]) -> list[Person]:
    cast = _Joiner(text, people, names)
    for person, speaker in _speakers_addressed(text, people, names):
        cast.join_unless_they_meet(person, speaker)
    # A name that fitted two groups may fit one, once they are joined.
    while cast.join_by_names():
        pass
    for one, other in _two_names_of_narrator(text, cast.people):
        cast.join_unless_they_meet(one, other)
    return cast.people


class _Joiner:
    def __init__(self, text: str, people: list[Person], names: dict[Name, Features]) -> None:
        self.people, self._text, self._names = list(people), text, names

    def join_unless_they_meet(self, person: Person, owner: Person) -> None:
        if _genders_agree(person, owner) and not self._meetings(person, owner).suggest_two_people:
            self._join(person, owner)

    def _meetings(self, one: Person, other: Person) -> Meetings:
        return count_meetings(self._text, one.features.spans, other.features.spans)

    def _join(self, person: Person, owner: Person) -> None:
        owner.absorb(person)
        self.people.remove(person)

    def join_by_names(self) -> bool:
        before = len(self.people)
        main = sorted(self.people, key=lambda person: -person.count)[:_MOST_MENTIONED]
        alike = defaultdict[str, list[Person]](list)
        for person in main:
            for key in _keys(person):
                alike[key].append(person)
        gone: set[Person] = set()
        for person in main:
            others = dict.fromkeys(each for key in sorted(_keys(person)) for each in alike[key] if each not in gone)
            if owner := self._owner(person, [each for each in others if each is not person]):
                self._join(person, owner)
                gone.add(person)
        return len(self.people) < before

    def _owner(self, person: Person, others: list[Person]) -> Person | None:
        needed = {each: min(needs) for each in others if (needs := list(self._scenes_needed(person, each)))}
        able = [each for each in needed if self._could_be_one(person, each)]
        if person.titles and any(map(_full_names, able)):
            # "Mr. Vale" may be the father, and "Vale" his son Edwin.
            able = [each for each in able if each.titles or _full_names(each)]
        met = {each: self._meetings(person, each) for each in able}
        fitting = sorted((each for each in met if not met[each].suggest_two_people), key=lambda each: -met[each].scenes)
        if not fitting:
            return None
        best, scenes = fitting[0], met[fitting[0]].scenes
        # "Miss Vale" is now one sister and now another, so a sister who shares a clause with her is still a rival.
        rivals = [met[each].scenes for each in (met if person.titles & _YOUNG else fitting) if each is not best]
        leads = len(met) == 1 or scenes >= max(_SOME, 2 * max(rivals, default=0))
        by_surname = any(name.parts == full.parts[-1:] for name in person.names for full in _full_names(best))
        disputed = (len(met) > 1 and not by_surname) or not any(name.parts for name in person.names)
        shares_scenes = _SHARE * scenes >= (person.count if disputed else min(person.count, best.count))
        shares_scenes |= not (needed[best] or disputed)
        return best if leads and shares_scenes and scenes >= needed[best] else None

    def _could_be_one(self, person: Person, other: Person) -> bool:
        surnames = {self._surname(each) for each in (person, other)} - {None}
        apart = len(surnames) > 1 or are_two_people(self._text, person, other, self._names)
        return not apart and _genders_agree(person, other)

    def _surname(self, person: Person) -> str | None:
        """The word that he mostly goes by, if it often follows "Mr.". It may be another man's given name too."""
        usual = max(person.names, key=lambda name: len(self._names[name].spans)).parts
        titled = (self._names.get(Name(title, usual)) for title in HEADS_OF_FAMILY)
        often = len(usual) == 1 and any(each and len(each.spans) >= _MANY for each in titled)
        return usual[0] if often and not gender_of_given_name(usual[0]) else None

    def _scenes_needed(self, person: Person, other: Person) -> Iterator[int]:
        """For each way in which the first's names could be the other's: the shared scenes that would prove it."""
        full, others_full = _full_names(person), _full_names(other)
        if not any(name.parts for name in person.names):
            if person.titles <= other.titles and not is_speaker(self._names[person.names[0]]):
                yield _SOME
            return
        yield from (needed for one in full for two in others_full for needed in _for_full_names(one, two, other))
        words = {name.parts[0] for name in person.names if len(name.parts) == 1}
        if not full:
            yield from (needed for word in words for needed in self._for_one_word(word, person, other))
        elif sum(len(self._names[name].spans) for name in person.names if len(name.parts) > 1) == 1:
            # A full name that is written once may be two words that met by chance.
            yield from (max(_MANY, needed) for word in words for needed in self._for_one_word(word, person, other))

    def _for_one_word(self, word: str, person: Person, other: Person) -> Iterator[int]:
        full = _full_names(other)
        given = {name.parts[0] for name in full or other.names if name.parts}
        last = {name.parts[-1] for name in full or other.names if name.parts}
        if word in last or (word not in given and any(name.parts == (word,) for name in other.names)):
            if _titles_agree(person, other) and not self._is_parent(person, other):
                yield self._for_surname(word, person, other)
        elif word in given:
            # In a play where King Osric speaks, "Osric" is not short for some Sir Osric Crake.
            crowned = any(is_speaker(self._names.get(Name(title, (word,)), Features())) for title in MONARCHS)
            if _ranks_agree(person, other) and (not crowned or other.titles & MONARCHS):
                yield _SOME if person.titles else 0
        elif not person.titles & (WIVES | HEADS_OF_FAMILY) and any(is_form_of(word, each) for each in given):
            yield _MANY if min(person.count, other.count) > _VERY_MANY else _SOME

    def _for_surname(self, surname: str, person: Person, other: Person) -> int:
        married = any(Name(title, (surname,)) in self._names for title in WIVES)
        bare = self._names.get(Name("", (surname,)))
        goes_bare = bare and Name("", (surname,)) in person.names and 2 * len(bare.spans) > person.count
        if not person.titles & _YOUNG and ((married and not other.gender) or self._is_child(other)):
            return _MANY if goes_bare or not person.features.speaks else _VERY_MANY
        if person.titles & WIVES and ("miss" in other.titles or Name("miss", (surname,)) in self._names):
            return _MANY
        return _SOME if married or person.titles - HEADS_OF_FAMILY - _YOUNG or not _full_names(other) else 0

    def _is_parent(self, person: Person, other: Person) -> bool:
        """A parent is seldom in a clause with the child, who thinks of "his father" and not of "Mr. Vale"."""
        titled = [self._names[name] for name in person.names if name.title and name.title not in _YOUNG]
        leading = 2 * sum(len(each.spans) for each in titled) > person.count
        if not leading or sum(each.speaks for each in titled) < 2:
            return False
        return self._is_child(other) or self._heads_family_of(person, other)

    def _heads_family_of(self, person: Person, other: Person) -> bool:
        """Where there are a Mr. and a Mrs. Vale, a Vale who nearly always goes by his given name is their son."""
        married = any(Name(title, name.parts) in self._names for title in WIVES for name in person.names)
        given = {Name("", name.parts[:1]) for name in _full_names(other)}.intersection(other.names)
        familiar = sum(len(self._names[name].spans) for name in given) > _SOME * person.count
        return married and familiar and bool(person.titles & HEADS_OF_FAMILY)

    def _is_child(self, person: Person) -> bool:
        found = (_FAMILY.search(self._text, end, end + _FAMILY_REACH) for _, end in person.features.spans)
        parents = [bool(match[1]) for match in found if match]
        return 3 * sum(parents) > 2 * len(parents) and 100 * sum(parents) >= person.count


def _for_full_names(one: Name, two: Name, other: Person) -> Iterator[int]:
    same_given, same_last = is_form_of(one.parts[0], two.parts[0]), one.parts[-1] == two.parts[-1]
    if same_given and same_last:
        yield 0 if bool(WIVES & {one.title}) == bool(WIVES & {two.title}) else _SOME
    elif one.parts[0] == two.parts[0] and other.gender == "female":
        # Her maiden and her married name, unless another woman may well share the given one.
        yield _MANY if gender_of_given_name(one.parts[0]) else 1


def _full_names(person: Person) -> list[Name]:
    split = (Name(name.title, tuple("-".join(name.parts).split("-"))) for name in person.names)
    return [name for name in split if len(name.parts) > 1]


def _keys(person: Person) -> set[str]:
    """Only groups that share one of these are compared."""
    parts = {piece for name in person.names for part in name.parts for piece in part.split("-")}
    return person.titles | {key for part in parts for key in (part[:3], part[-4:], full_form(part)[:3])}


def _genders_agree(one: Person, other: Person) -> bool:
    genders = {one.gender, other.gender}
    if None in genders and "female" in genders:
        unknown = other if one.gender else one
        by_surname = not _full_names(unknown) and not unknown.titles and (one if one.gender else other).titles & WIVES
        endings = {gender_by_ending(name.parts[0]) for name in unknown.names if name.parts}
        return "female" in endings or not (by_surname or "male" in endings or unknown.titles)
    return len(genders - {None}) < 2


def _titles_agree(person: Person, other: Person) -> bool:
    """A Judge Vale may be called Mr. Vale, but is not Colonel Vale."""
    womanly = any(TITLES.get(title) == "female" for title in person.titles)
    if other.gender == "female" and not womanly and (person.titles or person.gender != "female"):
        return False
    if person.titles & WIVES and not other.titles & WIVES and not (_full_names(other) and other.gender):
        return False
    ranked = person.titles - HEADS_OF_FAMILY - _YOUNG - _KIN, other.titles - HEADS_OF_FAMILY - _YOUNG - _KIN
    if not _full_names(other) and person.titles and other.titles and bool(ranked[0]) != bool(ranked[1]):
        return False
    return _ranks_agree(person, other)


def _ranks_agree(person: Person, other: Person) -> bool:
    ranks = [each.titles - HEADS_OF_FAMILY - WIVES - _YOUNG - _KIN for each in (person, other)]
    outranks = any(
        one.titles & _TITLED and "mr" in two.titles and not two.titles & _TITLED
        for one, two in [(person, other), (other, person)]
    )
    return not outranks and (not all(ranks) or bool(ranks[0] & ranks[1]))


def _speakers_addressed(
    text: str, people: list[Person], names: dict[Name, Features]
) -> Iterator[tuple[Person, Person]]:
    """In a play, the one who is called by a name speaks next or has just spoken, and hardly uses the name."""
    labels = {each: [name for name in each.names if is_speaker(names[name])] for each in people}
    spans = ((span, each) for each in people for name in labels[each] for span in names[name].spans)
    turns = sorted(((span[0], each) for span, each in spans if heads_line(text, span)), key=lambda turn: turn[0])
    starts = [start for start, _ in turns]
    for person in (each for each in people if turns and not labels[each]):
        users, hearers, calls = Counter[Person](), Counter[Person](), 0
        for span in person.features.spans:
            at = bisect_right(starts, span[0])
            if 0 < at < len(turns) and starts[at] - starts[at - 1] < _LONGEST_SPEECH:
                users[turns[at - 1][1]] += 1
                if is_addressed(text, span):
                    calls += 1
                    hearers.update({turns[at][1], turns[max(0, at - 2)][1]} - {turns[at - 1][1]})
        (hearer, heard), *rivals = sorted(hearers.items(), key=lambda each: -each[1]) or [(person, 0)]
        leads = heard >= _LEAST_REPLIES and 3 * heard >= 2 * calls and all(2 * count <= heard for _, count in rivals)
        if leads and 6 * users[hearer] <= users.total() <= 4 * calls and _names_agree(person, hearer):
            yield person, hearer


def _names_agree(person: Person, speaker: Person) -> bool:
    """Two full names are two people's, unless they share a word."""
    full = [{part for name in each.names if len(name.parts) > 1 for part in name.parts} for each in (person, speaker)]
    return not all(full) or bool(full[0] & full[1])


def _two_names_of_narrator(text: str, people: list[Person]) -> Iterator[tuple[Person, Person]]:
    """Whoever says "I" is spoken to, or signs, but is never said to speak. Some use a given name and some a surname."""
    unheard = [each for each in people if each.count >= _LEAST_ADDRESSED and not each.features.speaks]
    called = [each for each in unheard if 3 * _calls(text, each) >= 2 * each.count and any(n.parts for n in each.names)]
    if not called:
        return
    first, *others = sorted(called, key=lambda each: -each.count)
    initials = {(name.parts[0][0],) for name in first.names if len(name.parts) == 1 and not first.titles}
    by_initial = [each for each in unheard if any(name.parts[:-1] in initials for name in each.names)]
    for second in (by_initial or others)[:1]:
        one_word = all(len(name.parts) == 1 for name in first.names + second.names)
        given = [any(name.gender and not name.title for name in each.names) for each in (first, second)]
        paired = one_word and sum(given) == 1 and _overlap(first, second) and _NARRATOR_SPEAKS.search(text)
        if second is not first and (by_initial or paired):
            yield second, first


def _calls(text: str, person: Person) -> int:
    return sum(is_addressed(text, span) or heads_line(text, span) for span in person.features.spans)


def _overlap(one: Person, other: Person) -> bool:
    """A tale within the tale has a narrator of its own, in a part of its own."""
    starts, ends = zip(
        *((min(each.features.spans)[0], max(each.features.spans)[1]) for each in (one, other)), strict=True
    )
    return 2 * (min(ends) - max(starts)) > max(ends) - min(starts)
