"""The noun phrases of a question or an option, which are what a pronoun might stand for.

Each proper name is one token, with what the cast or the context knows of it. A pronoun's case decides the words that
take its place.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal, NamedTuple

from qa_corpus.characters import Cast, Character, find_cast
from qa_corpus.characters.names import find_mentions, gender_by_ending, parse_name
from qa_corpus.english.lexicon import (
    AUXILIARIES,
    CARDINALS,
    DETERMINERS,
    FUNCTION_WORDS,
    IRREGULAR_PLURALS,
    PERSON_NOUNS,
    PLACE_NOUNS,
    Gender,
    word_set,
)
from qa_corpus.english.splitting import Splitter
from qa_corpus.english.vocabulary import Vocabulary, is_base_verb, is_dictionary_word, is_finite_verb, lemmas

GENDERS: dict[str, Gender] = dict.fromkeys(["he", "him", "his"], "male")
GENDERS.update(dict.fromkeys(["she", "her", "hers"], "female"))

_TOKEN = re.compile(r"n['’]t\b|(?<=\w)['’\"](?:s|d|ll|re|ve)\b|(?<=s)['’](?!\w)|\w+?(?=n['’]t\b)|\w+(?:-\w+)*|\S")
_QUOTATION = re.compile(r"“[^“”]*”|(?<!\w)\"[^\"]*\"(?!\w)|(?<!\w)‘[^‘’]*’(?!\w)")
_PLURALS = IRREGULAR_PLURALS | word_set("folk gentlemen townspeople")

_cast_of = lru_cache(maxsize=16)(find_cast)

Kind = Literal["person", "group", "thing"]

_OPENERS = word_set("the his her their a an")
_BEFORE_BARE_PLURAL = word_set("about are do of were")
_NUMBERS = frozenset(CARDINALS[1:7])
_LOCATING = word_set("at in into near inside")
_COLLECTIVES = word_set("army audience band couple crew crowd family gang group jury mob pair tribe")
_TIMES = word_set("afternoon day evening morning night time today tomorrow year")

Case = Literal["subject", "object", "possessive"]

PRONOUNS = word_set("he him his she her hers they them their theirs it its")

_TAKE_CLAUSE = word_set("bid have hear help let make see watch")
_TAKE_TWO_OBJECTS = word_set("bring buy deny give grant hand lend offer owe pay promise send show teach tell write")
_TAKE_COMPLEMENT = word_set("call consider drive find get keep leave make turn")
_AFTER_OBJECT = word_set("alone anymore back enough first home more much today tomorrow twice well yesterday")
_IMPERSONAL = word_set("rain snow seem take happen turn appear")
_CLAUSE_OPENERS = word_set("that to if when how whether")
_QUANTIFIERS = word_set("all both each either neither three two")
_SPELLED_OUT = {"'re": " are", "'ve": " have", "'ll": " will"}


class Token(NamedTuple):
    start: int
    end: int
    word: str
    is_name: bool = False
    quoted: bool = False

    @property
    def is_possessive(self) -> bool:
        return self.word in ("'s", "'")

    @property
    def is_content(self) -> bool:
        return self.word[:1].isalpha() and self.word not in FUNCTION_WORDS and self.word != "n't"

    @property
    def is_plural(self) -> bool:
        if self.word in _PLURALS:
            return True
        nouns = lemmas(self.word).get("NOUN", ())
        plural = self.word[:-1] in PERSON_NOUNS or any(noun != self.word for noun in nouns)
        return plural and self.word.endswith("s") and not self.is_name and self.word not in AUXILIARIES

    @property
    def verbs(self) -> set[str]:
        """The verbs that this could be a form of."""
        return set() if self.is_name else set(lemmas(self.word).get("VERB", ()))

    def can_be(self, *parts_of_speech: str) -> bool:
        return self.is_content and not self.is_name and any(part in lemmas(self.word) for part in parts_of_speech)


class Tokens(list[Token]):
    def at(self, index: int) -> Token:
        """An empty token beyond either end."""
        return self[index] if 0 <= index < len(self) else Token(0, 0, "")


def tokenise(text: str, is_known: Callable[[str], object]) -> Tokens:
    names = {mention.start: mention.end for mention in find_mentions(text, is_known)}
    quotations = [match.span() for match in _QUOTATION.finditer(text)]
    tokens = Tokens()
    for match in _TOKEN.finditer(text):
        start, end = match.start(), names.get(match.start(), match.end())
        if not tokens or start >= tokens[-1].end:
            word = text[start:end].lower().replace("’", "'").replace('"', "'" if end - start > 1 else '"')
            quoted = any(first < start < last for first, last in quotations)
            tokens.append(Token(start, end, word, start in names, quoted))
    return tokens


class Entities:
    def __init__(self, cast: Cast, context: str, options: Sequence[str]) -> None:
        self._cast, self._context, self._options = cast, context, options
        self._found: dict[str, Character | None] = {}

    def character(self, name: str) -> Character | None:
        if name not in self._found:
            found = self._cast.find(name)
            if not found and name[:1].isupper() and name in self._context:
                found = _cast_of(self._context).find(name)
            self._found[name] = found
        return self._found[name]

    def unglued(self, question: str) -> str:
        """A name read as "Marasay" must not reach an option."""
        names = (alias for character in self._cast.characters for alias in character.aliases)
        return Splitter(Vocabulary([self._context, *names], [" | ".join([question, *self._options])]))(question)

    def is_thing(self, name: str) -> bool:
        return not self.character(name) and parse_name(name) in (self._cast or _cast_of(self._context)).other_names

    def gender(self, name: str) -> Gender | None:
        found = self.character(name)
        parsed = parse_name(name)
        return (parsed.title and parsed.gender) or (found and found.gender) or parsed.gender

    def only_one_in_context(self, gender: Gender) -> Character | None:
        """The context's one character of that gender, provided that everyone's gender is known."""
        present = [self._cast.find(each.name) or each for each in _cast_of(self._context)]
        fitting = [each for each in present if each.gender in (gender, None)]
        return fitting[0] if len(fitting) == 1 and fitting[0].gender and not self._takes_article(fitting[0]) else None

    def _takes_article(self, character: Character) -> bool:
        return f"the {character.name}" in self._context.replace("The ", "the ")


@dataclass(slots=True, eq=False)
class Phrase:
    """Tokens `first` to `last`, inclusive. `text` is what may stand for a pronoun; it is empty if nothing may."""

    first: int
    last: int
    text: str
    kind: Kind
    head: str
    identity: object = None
    gender: Gender | None = None
    guess: Gender | None = None
    animate: bool = False
    owner: "Phrase | None" = None
    members: list["Phrase"] = field(default_factory=list)

    def may_be(self, pronoun: str) -> bool:
        return self.gender in (None, GENDERS.get(pronoun))

    def is_same(self, other: "Phrase") -> bool:
        return self is other or (self.identity or self.head) == (other.identity or other.head)


def find_phrases(text: str, tokens: Tokens, entities: Entities) -> list[Phrase]:
    """The outermost phrases, in order. Each holds its possessor or its members."""
    reader, index = _Reader(text, tokens, entities), 0
    phrases: list[Phrase] = []
    while index < len(tokens):
        phrase = None if tokens[index].quoted else reader.phrase_at(index)
        if phrase and phrases and _are_joined(phrases[-1], phrase, tokens):
            phrase = _joined(phrases.pop(), phrase, reader)
        phrases += [phrase] if phrase else []
        index = (phrase.last if phrase else index) + 1
    return phrases


def with_parts(phrase: Phrase) -> list[Phrase]:
    inner = [*phrase.members, *([phrase.owner] if phrase.owner else [])]
    return [phrase, *(part for each in inner for part in with_parts(each))]


def people_in(phrases: list[Phrase]) -> list[Phrase]:
    """Those that an option could name."""
    return [part for phrase in phrases for part in with_parts(phrase) if part.kind == "person" and part.text]


def _are_joined(one: Phrase, other: Phrase, tokens: Tokens) -> bool:
    between = [token.word for token in tokens[one.last + 1 : other.first]]
    listed = between == [","] and "and" in (tokens.at(other.last + 1).word, tokens.at(other.last + 2).word)
    return (
        one.animate
        and (other.animate or bool(one.identity and other.owner and other.owner.identity))
        and (between == ["and"] or listed or (between == [",", "and"] and bool(one.members)))
    )


def _joined(one: Phrase, other: Phrase, reader: "_Reader") -> Phrase:
    if other.owner and (not other.animate or other.kind == "group"):
        # "Mara and Tobias's boat" belongs to both.
        owners = _joined(one, other.owner, reader)
        return replace(other, first=one.first, text=other.text and reader.between(one.first, other.last), owner=owners)
    text = reader.between(one.first, other.last) if one.text else ""
    return Phrase(one.first, other.last, text, "group", text, animate=True, members=[*(one.members or [one]), other])


class _Reader:
    def __init__(self, text: str, tokens: Tokens, entities: Entities) -> None:
        self._text, self._tokens, self._entities = text, tokens, entities

    def between(self, first: int, last: int) -> str:
        text = " ".join(self._text[self._tokens[first].start : self._tokens[last].end].split())
        return text[0].lower() + text[1:] if self._tokens[first].word == "the" else text

    def phrase_at(self, index: int) -> Phrase | None:
        token = self._tokens[index]
        if token.is_name:
            phrase: Phrase | None = self._named(index, index)
        elif token.word in _OPENERS:
            phrase = self._described(index, index + 1)
        elif token.word in PERSON_NOUNS or (token.is_plural and not is_finite_verb(token.word)):
            phrase = self._described(index, index)
        elif self._tokens.at(index - 1).word in _BEFORE_BARE_PLURAL and not token.word.endswith("ing"):
            phrase = self._described(index, index)
            phrase = phrase if phrase and phrase.kind == "group" else None
        else:
            return None
        while phrase and self._tokens.at(phrase.last + 1).is_possessive:
            owned = self._described(phrase.first, phrase.last + 2)
            if not owned:
                break
            if owned.head == "character":
                owned.kind, owned.animate = "thing", False
            owned.owner, phrase = phrase, owned
        return phrase

    def _named(self, first: int, last: int) -> Phrase:
        written = self.between(last, last)
        name, character = parse_name(written), self._entities.character(written)
        opener = self._tokens[first].word
        text = self.between(first, last) if opener == "the" and last == first + 1 else written
        if opener in ("his", "her", "their") and last == first + 1 and is_dictionary_word(written.lower()):
            text = ""  # "His Beloved" is no name without its "his".
        kind = "person" if character else self._kind_of_stranger(written, first, last)
        ending = next(filter(None, map(gender_by_ending, name.parts)), None)
        identity = character.name if character else name
        gender = self._entities.gender(written) or PERSON_NOUNS.get(
            self._tokens.at(last - 1).word if last > first else ""
        )
        return Phrase(first, last, text, kind, written.lower(), identity, gender, ending, kind != "thing")

    def _kind_of_stranger(self, written: str, first: int, last: int) -> Kind:
        name = parse_name(written)
        if self._tokens[first].word in ("the", "a", "an") and not name.title:
            if written.endswith("s") and not written.endswith(("ss", "us")) and name.parts[-1] not in PLACE_NOUNS:
                return "group"
            return (
                "person"
                if any(token.word.split()[-1] in PERSON_NOUNS for token in self._tokens[first : last + 1])
                else "thing"
            )
        if name.title or name.gender:
            return "person"
        located = self._tokens.at(first - 1).word in _LOCATING and not self._tokens.at(last + 1).is_possessive
        return (
            "thing"
            if located or PLACE_NOUNS.intersection(name.parts[-1:]) or self._entities.is_thing(written)
            else "person"
        )

    def _described(self, first: int, start: int) -> Phrase | None:
        last = self._head_from(start)
        if last is None:
            return None
        head = self._tokens[last]
        if head.is_name:
            return self._named(first, last)
        singular = lemmas(head.word).get("NOUN", (head.word.removesuffix("s"),))[-1]
        animate = singular in PERSON_NOUNS or head.word in PERSON_NOUNS or head.word in _COLLECTIVES
        animate = animate or head.word in ("people", "townspeople", "men", "women", "children", "others")
        kind: Kind = "group" if head.is_plural or head.word in _COLLECTIVES else "person" if animate else "thing"
        opener = self._tokens[first].word
        if head.is_plural and not animate and self._is_second_plural(last + 2):
            last += 2
        bare = first == start and not head.is_plural
        text = "" if bare or opener in _OPENERS - {"the"} or head.word in _COLLECTIVES else self.between(first, last)
        return Phrase(first, last, text, kind, head.word, gender=PERSON_NOUNS.get(head.word), animate=animate)

    def _is_second_plural(self, index: int) -> bool:
        """As in "the oars and sails", but not "drops the oars and sails the boat"."""
        at = self._tokens.at
        takes_object = at(index + 1).is_content or at(index + 1).word in _OPENERS
        return at(index - 1).word == "and" and at(index).is_plural and not takes_object

    def _head_from(self, start: int) -> int | None:
        """The last noun of the run of adjectives and nouns that begins here."""
        head, at = None, self._tokens.at
        for index in range(start, start + 5):
            token = at(index)
            if head is not None and _ends_phrase(at(head), token, at(index + 1)):
                break
            if token.is_name or token.can_be("NOUN") or token.word in PERSON_NOUNS or _is_unknown(token):
                head = index
            elif not (token.can_be("ADJ", "VERB") or token.word in _NUMBERS) or head is not None:
                break
        return head


def _is_unknown(token: Token) -> bool:
    return token.is_content and not is_dictionary_word(token.word)


def _ends_phrase(head: Token, token: Token, following: Token) -> bool:
    if token.word in _TIMES and not head.can_be("ADJ"):
        return True
    if token.is_name:
        return head.is_name or not (head.word in PERSON_NOUNS or head.can_be("ADJ"))
    if token.word in PERSON_NOUNS and not is_base_verb(token.word):
        return head.is_plural
    if head.is_name:
        return not (token.is_plural and (not is_finite_verb(token.word) or is_base_verb(following.word)))
    if head.is_plural or head.word in PERSON_NOUNS:
        return True
    verb_next = is_base_verb(following.word) or following.word in AUXILIARIES
    return token.can_be("VERB") and not head.can_be("ADJ") and not (verb_next or following.word == "of")


def case_of(tokens: Tokens, index: int) -> Case | None:
    """None where the pronoun has two readings, or stands for nothing."""
    word, following = tokens[index].word, tokens.at(index + 1)
    if tokens.at(index - 1).word in ("a", "the"):
        return None
    if word == "her":
        return _case_of_her(tokens, index)
    if word == "it":
        return _case_of_it(tokens, index)
    partitive = tokens.at(index - 1).word == "of" and tokens.at(index - 2).word in _QUANTIFIERS
    if word == "them" and (partitive or following.word in _QUANTIFIERS):
        return None
    return "subject" if word in ("he", "she", "they") else "object" if word in ("him", "them") else "possessive"


def _case_of_her(tokens: Tokens, index: int) -> Case | None:
    following, verbs = tokens.at(index + 1), tokens.at(index - 1).verbs
    word = following.word
    if index == 0 or (following.word in '“"' and word):
        return "possessive" if word else "object"
    modifies = tokens.at(index + 2).can_be("NOUN") and not tokens.at(index + 2).can_be("ADV")
    if word in ("two", "three", "four", "many", "only", "will", "past") and (modifies or word == "will"):
        return "possessive"
    if not following.is_content or (word in _AFTER_OBJECT - {"home"} and not modifies):
        return "object"
    if verbs & _TAKE_CLAUSE and is_base_verb(word):
        return None if following.can_be("NOUN") else "object"
    if word.endswith("ing") and following.verbs and not following.can_be("NOUN") and not modifies:
        return None
    if lemmas(word) and not following.can_be("NOUN") and not modifies and not following.is_name:
        return "object"
    unclear = verbs & _TAKE_TWO_OBJECTS or (verbs & _TAKE_COMPLEMENT and following.can_be("ADJ") and not modifies)
    if (word == "home" and verbs) or (unclear and tokens.at(index + 2).word != "to"):
        return None
    return "possessive"


def _case_of_it(tokens: Tokens, index: int) -> Case | None:
    following, rest = tokens.at(index + 1), tokens[index + 1 :]
    is_subject = following.word in AUXILIARIES or following.word in ("'s", "'ll") or is_finite_verb(following.word)
    impersonal = following.verbs & _IMPERSONAL
    copular = any(token.word in ("is", "was", "'s", "be") for token in rest[:2])
    if impersonal or (copular and any(token.word in _CLAUSE_OPENERS | {"time", "too"} for token in rest)):
        return None
    if is_subject or not index:
        return "subject"
    made = "make" in tokens.at(index - 1).verbs
    return None if made or following.word in DETERMINERS else "object"


def replacement(name: str, tokens: Tokens, index: int, case: Case, apostrophe: str) -> tuple[str, int]:
    """What to write for the pronoun, and where the text that it replaces ends."""
    following = tokens.at(index + 1)
    if case == "possessive":
        return name + apostrophe + ("" if name.endswith("s") else "s"), tokens[index].end
    if following.word in _SPELLED_OUT:
        doubled = tokens.at(index + 2).word == _SPELLED_OUT[following.word].strip()
        return name + ("" if doubled else _SPELLED_OUT[following.word]), following.end
    if following.word == "'s" and tokens.at(index + 2).word == "is":
        return name, following.end
    return name, tokens[index].end
