"""Putting names for the pronouns and the missing subjects in a question's options, by rule.

An option is read from left to right. Each person is named once, since later pronouns for them read well as they are.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from qa_corpus.characters import Cast
from qa_corpus.coreference.antecedents import Choice, Chooser, Reading, find_doubt, read_question
from qa_corpus.coreference.noun_phrases import (
    GENDERS,
    PRONOUNS,
    Case,
    Entities,
    Phrase,
    Tokens,
    case_of,
    find_phrases,
    replacement,
    tokenise,
    with_parts,
)
from qa_corpus.english.lexicon import AUXILIARIES, CLAUSE_OPENERS, word_set
from qa_corpus.english.vocabulary import is_base_verb, is_finite_verb, lemmas, verb_tags

MAX_CHARACTERS = 1000

_PRONOUN = re.compile(rf"\b(?:{'|'.join(sorted(PRONOUNS))})\b", re.IGNORECASE)
_OPENING = re.compile(r"([^\W\d_]+)(?:\s+([^\W\d_]+))?")

_CLAUSE_BREAKS = CLAUSE_OPENERS | word_set("; . so")
_BEFORE_VERB = word_set("by to not")
_COPULAS = word_set("is was 's has had")
# "He sees a light behind him": after these, an object may be the subject itself.
_SPATIAL = word_set("above around before behind below beneath beside inside near within")


class Resolved(NamedTuple):
    text: str
    doubt: str = ""
    """Why the option was left as published, though the rules had a name for it."""


class Edit(NamedTuple):
    start: int
    end: int
    text: str
    doubt: str = ""


def resolve(question: str, options: Sequence[str], context: str, cast: Cast) -> list[Resolved]:
    """The options in the same order. One that is unclear, or longer than `MAX_CHARACTERS`, comes back as it was."""
    return [
        Resolved(option, doubt) if (doubt := doubt_about(edits)) else Resolved(_edited(option, edits))
        for option, edits in zip(options, find_edits(question, options, context, cast), strict=True)
    ]


def doubt_about(edits: list[Edit]) -> str:
    return next((edit.doubt for edit in edits if edit.doubt), "")


def find_edits(question: str, options: Sequence[str], context: str, cast: Cast) -> list[list[Edit]]:
    predicates = _are_predicates(options)
    if len(question) > MAX_CHARACTERS or not (any(predicates) or any(map(_PRONOUN.search, options))):
        return [[] for _ in options]
    entities = Entities(cast, context, options)
    chooser = Chooser(read_question(question, entities), entities)
    apostrophe = "’" if any("’" in text for text in (question, *options)) else "'"
    subject = _missing_subject(chooser.reading)
    return [
        _edits(option, subject if predicate else None, chooser, apostrophe)
        for option, predicate in zip(options, predicates, strict=True)
    ]


def _edits(option: str, subject: Phrase | None, chooser: Chooser, apostrophe: str) -> list[Edit]:
    if len(option) > MAX_CHARACTERS or not (subject or _PRONOUN.search(option)):
        return []
    tokens = tokenise(option, chooser.entities.character)
    return OptionResolver(option, tokens, chooser, apostrophe).edits(None if tokens[0].is_name else subject)


def _are_predicates(options: Sequence[str]) -> list[bool]:
    """Which open with an inflected verb. "Plants" may be a noun, so most of the options must agree."""
    openings = [_OPENING.match(option) for option in options]
    verbs = [bool(each and _is_tensed(each[1].lower()) and each[2] not in ("of", "are", "is")) for each in openings]
    return [verb and 2 * sum(verbs) > len(verbs) for verb in verbs]


def _is_tensed(word: str) -> bool:
    """A subject can stand before "stole", but not before "stolen"."""
    return is_finite_verb(word) and any(verb_tags(word, verb) & {"VBD", "VBZ"} for verb in lemmas(word)["VERB"])


def _missing_subject(reading: Reading) -> Phrase | None:
    subject = reading.agent if reading.ranked[:1] == [reading.agent] else reading.subject
    return subject if reading.asks_for_deed and subject and subject.kind == "person" and subject.text else None


def _edited(option: str, edits: list[Edit]) -> str:
    for start, end, text, _ in reversed(edits):
        opens_sentence = option[start].isupper()
        option = option[:start] + (text[0].upper() + text[1:] if opens_sentence else text) + option[end:]
    return option


class OptionResolver:
    def __init__(self, text: str, tokens: Tokens, chooser: Chooser, apostrophe: str) -> None:
        self._tokens, self._chooser, self._apostrophe = tokens, chooser, apostrophe
        self._outermost = find_phrases(text, tokens, chooser.entities)
        self._phrases = [part for phrase in self._outermost for part in with_parts(phrase)]
        self._named: list[Phrase] = []
        self._doubted: set[str] = set()
        self._subject: Phrase | None = None

    def edits(self, supplied: Phrase | None) -> list[Edit]:
        """`supplied` is a subject to put in front."""
        edits = []
        if supplied:
            edits.append(Edit(0, self._tokens[0].end, f"{supplied.text} {self._tokens[0].word}"))
            self._named.append(supplied)
        self._subject = supplied or (self._chooser.reading.agent if self._opens_with_verb() else None)
        for index, token in enumerate(self._tokens):
            self._follow_subject(index)
            if token.word in PRONOUNS and not token.quoted and not token.is_name:
                edits += self._resolve(index)
        return edits

    def _opens_with_verb(self) -> bool:
        index = int(self._tokens[0].word in _BEFORE_VERB)
        first = self._tokens.at(index + self._tokens.at(index).word.endswith("ly"))
        return bool(first.verbs) and (not first.is_plural or self._tokens.at(1).word in PRONOUNS)

    def _follow_subject(self, index: int) -> None:
        following = self._tokens.at(index + 1)
        if self._tokens[index].word in _CLAUSE_BREAKS:
            self._subject = None
        infinitive = following.word == "to" and is_base_verb(self._tokens.at(index + 2).word)
        if following.word in AUXILIARIES or following.verbs or infinitive:
            self._subject = next((phrase for phrase in self._outermost if phrase.last == index), self._subject)

    def _resolve(self, index: int) -> list[Edit]:
        token, case = self._tokens[index], case_of(self._tokens, index)
        family = GENDERS.get(token.word) or ("it" if token.word in ("it", "its") else "they")
        excluded = self._excluded(index, case)
        earlier = self._antecedent(index, family, excluded)
        taken = excluded + self._named + [phrase for phrase in self._phrases if phrase.last < index]
        chosen = self._choose(index, case, taken) if case and not earlier and family not in self._doubted else None
        if case == "subject":
            self._subject = earlier or chosen
        if case and chosen and chosen.text:
            choice = Choice(case, chosen, taken, self._subject is not None, self._tokens[index + 1 :])
            doubt = find_doubt(choice, self._chooser.reading)
            return [self._edit(index, case, chosen)._replace(doubt=doubt)]
        if not earlier or (case == "subject" and earlier not in self._named):
            # To name a later pronoun, but not this one, would make them read as two people.
            self._doubted.add(family)
        return []

    def _edit(self, index: int, case: Case, chosen: Phrase) -> Edit:
        name, owner = chosen.text.replace("'", self._apostrophe), chosen.owner
        named = next((each for each in self._named if owner and each.is_same(owner)), None)
        if owner and named and named.gender and name.startswith(owner.text):
            name = ("his" if named.gender == "male" else "her") + name[len(owner.text) :].lstrip("'’s")
        self._named.append(chosen)
        text, end = replacement(name, self._tokens, index, case, self._apostrophe)
        return Edit(self._tokens[index].start, end, text)

    def _excluded(self, index: int, case: Case | None) -> list[Phrase]:
        """An object is not its own clause's subject, and "he" is nobody whom the option goes on to name."""
        at = self._tokens.at
        others = [each for each in self._phrases if each.first > index and each.animate and each.identity]
        others += [each for each in self._outermost if at(each.first - 1).word in ("like", "unlike")]
        spatial = at(index - 1).word in _SPATIAL or at(index - 2).word == "front"
        if case == "object" and self._subject and not (spatial and self._subject in self._named):
            others += [self._subject, *self._subject.members]
        return others

    def _antecedent(self, index: int, family: str, excluded: list[Phrase]) -> Phrase | None:
        """Something earlier in the option itself that the pronoun could mean."""
        written = [self._as_in_question(phrase) for phrase in self._phrases if phrase.last < index]
        earlier = [each for each in self._named + written if not any(each.is_same(out) for out in excluded)]
        people = [each for each in earlier if each.kind == "person"]
        if family == "it":
            fitting = [each for each in earlier if each.kind == "thing"]
        elif family == "they":
            fitting = [each for each in earlier if each.kind == "group"] or people[1:] or self._bare_plurals(index)
        else:
            fitting = [each for each in people if (each.gender or each.guess) in (family, None)]
            fitting += [each for each in people if each in self._named and not each.gender]
        return fitting[0] if fitting else None

    def _bare_plurals(self, end: int) -> list[Phrase]:
        """Plurals that could also be verbs, as "plants" could, where no subject stands before them."""
        at = self._tokens.at
        return [
            Phrase(index, index, "", "group", at(index).word)
            for index in range(end)
            if at(index).is_plural
            and (index or at(1).word in ("who", "that", "of"))
            and not (at(index - 1).is_name or at(index - 1).word in ("he", "she", "it") or at(index - 1).can_be("ADV"))
            and not (self._subject and self._subject.last == index - 1)
        ]

    def _as_in_question(self, phrase: Phrase) -> Phrase:
        return next((each for each in self._chooser.reading.ranked if each.is_same(phrase)), phrase)

    def _choose(self, index: int, case: Case, taken: list[Phrase]) -> Phrase | None:
        word = self._tokens[index].word
        if word in GENDERS:
            return self._chooser.person(GENDERS[word], case, taken, self._tokens.at(index + 1).word in _COPULAS)
        return self._chooser.thing(case) if word in ("it", "its") else self._chooser.group(case, taken)
