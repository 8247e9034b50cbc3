"""Which of a question's phrases a pronoun stands for.

The question's people are ranked by who does what to whom, told from word order alone. A choice is then checked for
signs that it is wrong. A check mends nothing: it only leaves the option as published.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

from qa_corpus.coreference.noun_phrases import (
    GENDERS,
    Case,
    Entities,
    Phrase,
    Token,
    Tokens,
    find_phrases,
    people_in,
    tokenise,
    with_parts,
)
from qa_corpus.english.lexicon import (
    AUXILIARIES,
    LINKING,
    NAME_PARTICLES,
    PARTICLES,
    PREPOSITIONS,
    SUBORDINATORS,
    TITLES,
    WH_WORDS,
    Gender,
    word_set,
)
from qa_corpus.english.vocabulary import is_finite_verb

# These head a question ("What is the meaning of …") without being what an option's pronoun means.
_ABSTRACT = word_set("""action advice answer beginning book cause chapter day effect end ending feeling following hour
    idea life meaning month name night novel opinion outcome part plan play point problem purpose reaction reason
    response result role scene section significance start statement story thing thought time use view way week word
    year""")

_ACTING = word_set("do doing done react respond")
_LINKING = LINKING - {"be", "become"}
_ONLY_PEOPLE_DO = word_set("admit agree ask believe decide feel hope promise react refuse reply think want")
_WRITINGS = word_set("answer chapter letter newspaper paper poster")
# After "Why does A blame B?", a "he" is as likely B as A.
_PROVOKED = word_set("""admire arrest attack banish blame choose criticize despise dislike dismiss distrust envy fear
    fire hate kill like love pity praise punish reject resent respect scold suspect thank trust""")

_ASKING = WH_WORDS - {"when"}
_ASIDES = word_set("according after although as at before by despite during if in on once upon when while with")
_STATING = word_set("""believe claim conclude discover find hear know learn notice predict realise realize remember
    reveal say suspect tell think""")
_URGING = word_set("advise ask beg convince encourage force instruct invite order persuade teach tell urge want warn")
_FORESEEING = word_set("foresee hope predict prophesy wish")
_TAKE_CLAUSE = _STATING | _FORESEEING | word_set("fear insist pray suggest")
_SEIZING = word_set("demand steal take want")

_OPEN_SETTINGS = SUBORDINATORS | {"after", "before", "that"}


@dataclass(slots=True)
class Reading:
    """`agent` does what a bare verb in an option says; `patient` is the one it is done to, for or with."""

    tokens: Tokens
    asking: str
    ranked: list[Phrase]
    subject: Phrase | None
    agent: Phrase | None
    patient: Phrase | None
    topic: Phrase | None
    provoker: Phrase | None
    asks_for_deed: bool


class Choice(NamedTuple):
    """`taken` holds those whom the option names elsewhere, or whom grammar rules out."""

    case: Case
    chosen: Phrase
    taken: list[Phrase]
    has_own_subject: bool
    following: list[Token]


@dataclass(frozen=True, slots=True)
class Chooser:
    """`excluded` holds those whom grammar rules out, such as the subject of an object's own clause."""

    reading: Reading
    entities: Entities

    def person(self, gender: Gender, case: Case, excluded: list[Phrase], described: bool) -> Phrase | None:
        """`described` is for "he is …", as against "he wants …"."""
        reading = self.reading
        people = [each for each in self._free(excluded) if each.kind == "person" and each.gender in (gender, None)]
        # Half of "Mara and Tobias" is a poor match for "he" while someone stands alone.
        members = [member for each in reading.ranked if each.kind == "group" for member in each.members]
        people.sort(key=lambda each: each in members and not _among(reading.subject, [each]))
        likely = [each for each in people if each.guess in (gender, None) or each.gender]
        if not people:
            return self._from_context(gender, excluded)
        if case != "subject" and (patient := _among(reading.patient, likely)):
            return replace(patient, gender=gender)
        torn = _among(reading.subject, likely) and (
            (described and _among(reading.provoker, likely[1:]))
            or (case == "possessive" and _among(reading.subject, likely[1:]) and _among(reading.agent, likely))
        )
        chosen = None if torn else self._likeliest(likely, gender, case) if likely else self._despite_guess(people)
        return chosen and replace(chosen, gender=gender)

    def _likeliest(self, likely: list[Phrase], gender: Gender, case: Case) -> Phrase | None:
        sure = next((each for each in likely if (each.gender or each.guess) == gender), likely[0])
        if sure is likely[0] or (gender == "female" and case != "subject"):
            return sure
        return likely[0] if likely[0] is self.reading.ranked[0] else None

    def _despite_guess(self, people: list[Phrase]) -> Phrase | None:
        return people[0] if people[0] is self.reading.ranked[0] or len(people) == 1 else None

    def group(self, case: Case, excluded: list[Phrase]) -> Phrase | None:
        free = self._free(excluded)
        groups = [each for each in free if each.kind == "group" and each.head.removesuffix("s") not in _ABSTRACT]
        if case != "subject" and (patient := _among(self.reading.patient, groups)):
            return patient
        if not groups:
            return self._pair(free) if case == "subject" else None
        if groups[0] is self.reading.ranked[0] or (groups[0].animate or len(groups) > 1):
            return next((each for each in groups if each.animate or each is self.reading.ranked[0]), None)
        nobody = not any(each.kind == "person" for each in self.reading.ranked)
        return groups[0] if nobody or (case != "possessive" and groups[0].first < groups[0].last) else None

    def _pair(self, free: list[Phrase]) -> Phrase | None:
        """Two people whom the question names apart."""
        pair = sorted((each for each in free if each.kind == "person"), key=lambda each: each.first)
        subject = _among(self.reading.subject, free)
        if len(pair) != 2 or not all(each.text for each in pair) or (subject and subject.kind != "person"):
            return None
        if subject and self.reading.tokens.at(subject.last + 1).word == "and":
            return None
        if any(each.owner and _among(each.owner, pair) for each in free):
            return None
        text = f"{pair[0].text} and {pair[1].text}"
        return Phrase(0, 0, text, "group", text, animate=True, members=pair)

    def thing(self, case: Case) -> Phrase | None:
        """Only a thing that the question is plainly about, for "it" so often means a whole event."""
        reading = self.reading
        owners = [each.owner for each in reading.ranked if each.owner]
        things = [each for each in reading.ranked if each.kind == "thing" and each.head not in _ABSTRACT]
        things = [each for each in things if each not in owners and reading.tokens.at(each.last + 1).word != "of"]
        if patient := _among(reading.patient, things):
            return patient
        if things and things[0] is reading.ranked[0] and self._is_central(things[0]):
            return things[0]
        direct = [each for each in things if self._is_object(each)]
        return direct[0] if len(direct) == 1 and (case == "object" or len(things) == 1) else None

    def _is_central(self, thing: Phrase) -> bool:
        return thing is self.reading.subject or "happen" in self.reading.tokens.at(thing.first - 2).verbs

    def _is_object(self, thing: Phrase) -> bool:
        before = self.reading.tokens.at(thing.first - 1)
        return before.can_be("VERB") or before.word in ("about", "out", "up")

    def _free(self, excluded: list[Phrase]) -> list[Phrase]:
        return [each for each in self.reading.ranked if not _among(each, excluded)]

    def _from_context(self, gender: Gender, excluded: list[Phrase]) -> Phrase | None:
        found = self.entities.only_one_in_context(gender)
        if not found or any(each.identity == found.name for each in excluded + self.reading.ranked):
            return None
        return Phrase(0, 0, found.name, "person", found.name.lower(), found.name, gender, animate=True)


def _among(phrase: Phrase | None, phrases: list[Phrase]) -> Phrase | None:
    return phrase and next((each for each in phrases if each.is_same(phrase)), None)


def read_question(question: str, entities: Entities) -> Reading:
    text = entities.unglued(question)
    tokens = tokenise(text, entities.character)
    phrases = find_phrases(text, tokens, entities)
    _learn_genders(tokens, phrases)
    start = _main_clause(tokens)
    subject = _find_subject(tokens, start, phrases)
    _know_speaker(tokens, subject)
    agent = _find_agent(tokens, [phrase for phrase in phrases if phrase.first >= start]) or subject
    _name_owners(tokens, phrases, subject)
    main = [phrase for phrase in phrases + _object_pronouns(tokens, phrases, agent) if phrase.first >= start]
    asking = tokens.at(start).word
    # "Why does Mara ask Tobias to go?" is after Mara's reasons, not Tobias's deed.
    foremost = subject if asking == "why" and subject and subject.animate else agent
    topic = _find_topic(tokens, start, main, subject)
    ranked = _ranked(tokens, phrases, start, topic or foremost)
    provoking = (each for each in main if asking == "why" and tokens.at(each.first - 1).word in _PROVOKED)
    acts = subject is not None and any(token.word in _ACTING for token in tokens[subject.last + 1 :])
    # After "How does Mara feel?", "Tired" is no verb.
    linked = subject is not None and tokens.at(subject.last + 1).word in _LINKING
    deed = acts or (asking in ("why", "how") and not linked)
    return Reading(
        tokens, asking, ranked, subject, agent, _find_patient(tokens, main), topic, next(provoking, None), deed
    )


def _know_speaker(tokens: Tokens, subject: Phrase | None) -> None:
    """Whatever "the ferryman" is, only a person refuses or replies."""
    if not subject or subject.kind != "thing":
        return
    verb = tokens.at(subject.last + 1).word
    trade = subject.head.endswith(("er", "or", "man", "ist")) and subject.head not in _WRITINGS
    if verb in _ONLY_PEOPLE_DO or (trade and verb in ("say", "tell")):
        subject.kind, subject.animate = "person", True


def _learn_genders(tokens: Tokens, phrases: list[Phrase]) -> None:
    """In "Why does Quill burn her boat?" the question itself tells."""
    people = people_in(phrases)
    for index, token in enumerate(tokens):
        if (gender := GENDERS.get(token.word)) and not token.quoted:
            earlier = [person for person in people if person.last < index] or people[:1]
            is_object = token.word == "him" or (token.word == "her" and not tokens.at(index + 1).is_content)
            if len(earlier) == 1 and not is_object and all(person.gender != gender for person in people):
                earlier[0].gender = earlier[0].gender or gender


def _name_owners(tokens: Tokens, phrases: list[Phrase], subject: Phrase | None) -> None:
    """The subject's "her aunt" can stand in an option only as "Mara's aunt"."""
    if not subject or subject.kind != "person" or not subject.text:
        return
    for phrase in phrases:
        opener = tokens[phrase.first].word
        rivals = [each for each in people_in(phrases) if each.last < phrase.first and not each.is_same(subject)]
        clear = opener in ("his", "her") and subject.may_be(opener) and not any(each.may_be(opener) for each in rivals)
        if clear and phrase.kind == "person" and not phrase.text and phrase.last == phrase.first + 1:
            phrase.text, phrase.owner = f"{subject.text}'s {phrase.head}", subject


def _ranked(tokens: Tokens, phrases: list[Phrase], start: int, first: Phrase | None) -> list[Phrase]:
    def prominence(entry: tuple[Phrase, Phrase]) -> tuple[int, int]:
        part, whole = entry
        only_owns = part is not whole and whole.animate and part not in whole.members
        if first and part.is_same(first):
            return 0, part.first
        if first and whole.is_same(first):
            return (3 if only_owns else 1), part.first
        if only_owns or tokens.at(whole.first - 2).word == "according":
            return 5, part.first
        return (2 if whole.first >= start else 4), part.first

    ranked: list[Phrase] = []
    for part, _ in sorted(((part, whole) for whole in phrases for part in with_parts(whole)), key=prominence):
        if not any(part.is_same(other) for other in ranked):
            ranked.append(part)
    return ranked


def _main_clause(tokens: Tokens) -> int:
    """Where the question proper begins, after any "When Mara returns," or earlier sentence."""
    breaks = [
        index + 1
        for index, token in enumerate(tokens[:-1])
        if (token.word in (",", ".", ";") and not token.quoted)
        or (token.word in '”"' and tokens[index - 1].word == ",")
    ]
    for index in breaks:
        asking = tokens.at(index + (tokens[index].word in PREPOSITIONS)).word in _ASKING
        if asking and tokens[0].word not in _ASKING:
            return index
    inverted = tokens.at(1).word in AUXILIARIES | _ASKING
    return breaks[0] if breaks and tokens[0].word in _ASIDES and not inverted else 0


def _find_subject(tokens: Tokens, start: int, phrases: list[Phrase]) -> Phrase | None:
    """For a pronoun, what it stands for, moved to the pronoun's place."""
    auxiliary = next((index for index in range(start, len(tokens)) if tokens[index].word in AUXILIARIES), None)
    asking = any(token.word in _ASKING for token in tokens[start : start + 2]) or tokens.at(start).word == "when"
    place = auxiliary + 1 if auxiliary is not None and (asking or auxiliary == start) else start
    place += tokens.at(place).word in ("n't", "not")
    word = tokens.at(place).word
    if word in ("he", "she", "they"):
        parts = [part for phrase in phrases for part in with_parts(phrase) if part.animate and part.text]
        fitting = (part for part in parts if (part.kind == "group") == (word == "they") and part.may_be(word))
        return next((replace(part, first=place, last=place) for part in fitting), None)
    place += tokens.at(place).can_be("ADJ") and tokens.at(place + 1).is_name
    return next((phrase for phrase in phrases if phrase.first == place), None)


def _find_agent(tokens: Tokens, main: list[Phrase]) -> Phrase | None:
    """In "What does Mara ask Tobias to do?" the deed is Tobias's."""
    for phrase in main:
        first, second = (tokens.at(phrase.last + step).word for step in (1, 2))
        urged = tokens.at(phrase.first - 1).verbs & _URGING and "to" in (first, second)
        if phrase.animate and (
            urged or first == "do" or (second in ("do", "done") and (first == "to" or first in AUXILIARIES))
        ):
            return phrase
    return None


def _object_pronouns(tokens: Tokens, phrases: list[Phrase], agent: Phrase | None) -> list[Phrase]:
    """In "When Mara calls, what does Tobias say about her?" Mara stands where "her" does."""
    found = []
    for index, token in enumerate(tokens):
        if token.word == "him" or (token.word == "her" and not tokens.at(index + 1).is_content):
            earlier = [each for each in people_in(phrases) if each.last < index and each.may_be(token.word)]
            fitting = [each for each in earlier if not (agent and each.is_same(agent))]
            if len(fitting) == 1 and not token.quoted:
                found.append(replace(fitting[0], first=index, last=index, gender=GENDERS[token.word]))
    return found


def _find_patient(tokens: Tokens, main: list[Phrase]) -> Phrase | None:
    for phrase in main:
        verbs, preposition = tokens.at(phrase.first - 2).verbs, tokens.at(phrase.first - 1).word
        if "do" in verbs and preposition in ("to", "for", "with", "about"):
            return phrase
        if (verbs | tokens.at(phrase.first - 3).verbs) & _SEIZING and preposition == "from" and phrase.animate:
            return phrase
    return None


def _find_topic(tokens: Tokens, start: int, main: list[Phrase], subject: Phrase | None) -> Phrase | None:
    """Someone other than the subject, of whom the options will speak."""
    verbs = {verb for token in tokens[start:] for verb in token.verbs}
    discussing = not subject or bool(verbs & _STATING and "feel" not in verbs)
    for phrase in main:
        verb, before, after = (tokens.at(index) for index in (phrase.first - 2, phrase.first - 1, phrase.last + 1))
        if phrase.owner and not phrase.animate and subject and phrase.last < subject.first and before.word == "of":
            return phrase.owner
        if (
            (verb.verbs & {"happen", "become"} and before.word in ("to", "of"))
            or (verb.verbs & _FORESEEING and before.word == "for")
            or (before.word == "about" and discussing and phrase.kind != "thing")
            or (before.word in _TAKE_CLAUSE and (after.word in AUXILIARIES or is_finite_verb(after.word)))
            or (before.word == "ask" and phrase.animate and after.word not in ("to", "not"))
        ):
            return phrase
    return None


def find_doubt(choice: Choice, reading: Reading) -> str:
    written = next((each for each in reading.ranked if each.is_same(choice.chosen)), None)
    if written and _is_cut_short(written, reading):
        return "name cut short"
    if [token.word for token in choice.following[:1]] == ["'s"] and choice.chosen.text.endswith("s"):
        return "awkward contraction"
    rivals = _rivals(choice, written, reading) if choice.chosen.kind == "person" else []
    return "two people fit" if rivals and not _is_singled_out(choice, rivals, reading) else ""


def _is_cut_short(phrase: Phrase, reading: Reading) -> bool:
    """As "the man" is in "the man who rows", and "Leeds" in "the duke of Leeds"."""
    at = reading.tokens.at
    before, after = at(phrase.first - 1).word, at(phrase.last + 1).word
    if phrase.identity:
        return before in NAME_PARTICLES or (before == "of" and at(phrase.first - 2).word in TITLES)
    joined = after == "and" and at(phrase.last + 2).is_plural
    return phrase.animate and (joined or after in ("who", "whom", "that") or (after == "of" and phrase.head in TITLES))


def _rivals(choice: Choice, written: Phrase | None, reading: Reading) -> list[Phrase]:
    """Others whom the pronoun fits as well. A guess from a name's ending alone does not rule out the subject."""
    gender = choice.chosen.gender
    fitting = (gender,) if written and (written.gender or written.guess) == gender else (gender, None)
    contrasted = any(GENDERS.get(token.word, gender) != gender for token in choice.following)
    others = [choice.chosen, *choice.taken, *(member for each in choice.taken for member in each.members)]
    return [
        each
        for each in reading.ranked
        if each.kind == "person" and not any(map(each.is_same, others))
        if (each.gender or each.guess) in fitting or (not each.gender and not contrasted and _is(each, reading.subject))
    ]


def _is_singled_out(choice: Choice, rivals: list[Phrase], reading: Reading) -> bool:
    """Whether the question's grammar points at this person more than at any other."""
    chosen = choice.chosen
    if _is(chosen, reading.topic) or (choice.case != "subject" and _is(chosen, reading.patient)):
        return True
    has_subject = reading.subject is not None and reading.subject.animate
    if not _is(chosen, reading.subject if has_subject or choice.case != "subject" else reading.ranked[0]):
        return False
    objects = [each for each in rivals if _is_object(each, reading)]
    if choice.case == "possessive":
        is_own = any(token.word == "own" for token in choice.following[:1])
        return is_own or not (objects or any(_is(each, chosen.owner) for each in rivals))
    if choice.case == "object":
        return choice.has_own_subject
    # After "Why does Mara shun Agnes?", a lone "she" is as often Agnes.
    is_alone = not any(token.word in GENDERS for token in choice.following)
    after_objects = [reading.tokens.at(each.last + 1) for each in objects]
    is_acted_on = any(token.word != "to" and not token.can_be("VERB") for token in after_objects)
    return not (reading.asking in ("why", "when") and is_acted_on and is_alone)


def _is_object(phrase: Phrase, reading: Reading) -> bool:
    """Of the main clause: in "after meeting Tobias", he is only part of the setting."""
    before = reading.tokens.at(phrase.first - 1)
    since_subject = reading.tokens[reading.subject.last if reading.subject else 0 : phrase.first]
    is_trailing = any(token.word in _OPEN_SETTINGS for token in since_subject)
    return not is_trailing and (before.can_be("VERB") or before.word in PARTICLES | {"at", "of", "with"})


def _is(phrase: Phrase, other: Phrase | None) -> bool:
    return other is not None and phrase.is_same(other)
