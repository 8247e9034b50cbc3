"""Undoing a question's inversion ("does Ada sing" becomes "Ada sings"), and finding where the answer belongs.

The answer may be an object, or a whole event: "what does Ada do", "what happens".
"""

from dataclasses import dataclass

from qa_corpus.english import lexicon
from qa_corpus.english.lexicon import BE, DO, HAVE, OBJECT_PRONOUNS, PARTICLES, SUBJECT_PRONOUNS, TAKE_CLAUSES, word_set
from qa_corpus.statements.reading import Fronted, Kind, Option, Statement
from qa_corpus.statements.words import (
    VERB_TAGS,
    Word,
    Words,
    at,
    can_end_noun_phrase,
    closing_comma,
    conjugated,
    follows_noun_phrase,
    inflect,
    is_adverb,
    is_infinitive,
    is_name,
    is_plural,
    join,
    main_clause_end,
    noun_phrase_end,
    positive,
    skip_adverbs,
)

_TENSES = {"do": "VBP", "does": "VBZ", "did": "VBD"}
_BEFORE_BARE_VERBS = TAKE_CLAUSES | word_set("help make let go have")
_PERCEIVING = word_set("watch witness")

_INTRANSITIVE = word_set(
    "go come rush hurry arrive travel talk listen look wait agree plan insist die live stay sit fall appear"
)
_DITRANSITIVE = lexicon.TAKE_TWO_OBJECTS | lexicon.NAMING
_PASSIVES_WITH_OBJECTS = _DITRANSITIVE | word_set("make elect appoint")

_STRUCTURAL = ("DET", "PREP", "PUNCT", "AUX", "CONJ")
_FORMS = {"do": "VB", "doing": "VBG", "done": "VBN", "does": "VBZ", "did": "VBD"}


@dataclass(frozen=True, slots=True)
class Clause:
    auxiliary: Word
    subject: Words
    predicate: Words
    verb_index: int

    @property
    def words(self) -> Words:
        return self.subject + self.predicate

    @property
    def verb(self) -> str:
        return at(self.predicate, self.verb_index).verb or "be"

    @property
    def end(self) -> int:
        """Where the predicate's trailing clauses begin."""
        return main_clause_end(self.predicate, self.verb_index)

    @property
    def tense(self) -> str | None:
        """The form that the main verb took from "do"."""
        return _TENSES.get(self.auxiliary.key) if at(self.predicate, 0) is not self.auxiliary else None


def uninverted(words: Words) -> Clause | None:
    """The clause in a statement's order, from words that begin with an auxiliary."""
    auxiliary, rest = at(words, 0), words[1:]
    if not auxiliary.can_be("AUX") or not rest:
        return None
    if positive(auxiliary) in BE:
        return _with_be(auxiliary, rest)
    tags = ("VBN",) if positive(auxiliary) in HAVE else ("VB",)
    # A stray tense ("does Ada sings") is a common slip.
    verb = _main_verb(rest, tags) or _main_verb(rest, ("VBZ", "VBD"))
    if verb is None:
        return None
    start = _adverbs_start(rest, verb)
    subject, adverbs = rest[:start], rest[start:verb]
    if auxiliary.key in DO and not any(item.key == "not" for item in adverbs):
        lemma = rest[verb].key if rest[verb].can_be("VB") else rest[verb].verb
        tense = _TENSES[auxiliary.key]
        # In "make Ben sing and dance", the later verbs are not the subject's.
        is_shared = lemma not in _BEFORE_BARE_VERBS | _PERCEIVING or at(rest, verb + 1).key == "and"
        later = conjugated(rest[verb:], tense)[1:] if is_shared and tense != "VBP" else rest[verb + 1 :]
        return Clause(auxiliary, subject, [*adverbs, inflect(lemma, tense), *later], len(adverbs))
    return Clause(auxiliary, subject, [auxiliary, *rest[start:]], len(adverbs) + 1)


def _adverbs_start(words: Words, index: int) -> int:
    while index > 1 and is_adverb(words[index - 1]) and not words[index - 2].can_be("DET", "POSS"):
        index -= 1
    return index


def _main_verb(words: Words, tags: tuple[str, ...]) -> int | None:
    possible = [
        index
        for index in range(1, len(words))
        if words[index].can_be(*tags) and (words[index - 1].key != "to") and not is_adverb(words[index])
        if not words[index - 1].can_be("DET", "POSS", "PREP") or words[index - 1].can_be("PRON")
    ]
    likely = [index for index in possible if follows_noun_phrase(words, index) or not words[index].is_noun]
    for index in likely:
        if not _belongs_to_subject(words, index, [later for later in likely if later > index]):
            return index
    return next(iter(likely + possible), None)


def _belongs_to_subject(words: Words, index: int, later: list[int]) -> bool:
    item = words[index]
    if not later:
        return False
    if item.can_be("PREP") and words[index - 1].key == ",":
        return True
    openers = [position for position in range(1, index) if words[position].key in ("that", "who", "whom", "which")]
    if openers and not any(between.is_surely_verb for between in words[openers[-1] : index]):
        return True
    if not item.can_be("NN", "JJ", "PREP") or words[index - 1].key in SUBJECT_PRONOUNS:
        return False
    rival = words[later[0]]
    if later[0] == skip_adverbs(words, index + 1):
        is_better = rival.is_surely_verb and rival.key != "like" and item.verb not in _BEFORE_BARE_VERBS
        return is_better or (item.is_usually_noun and rival.key not in PARTICLES)
    has_object = at(words, index + 1).can_be("DET", "PRON", "NAME", "POSS", "WH")
    in_main_clause = later[0] < main_clause_end(words, index)
    return not (item.is_surely_verb or has_object) and rival.is_surely_verb and in_main_clause


def _with_be(auxiliary: Word, words: Words) -> Clause:
    start = _predicate_start(words)
    predicate = [auxiliary, *words[start:]]
    verb = skip_adverbs(predicate, 1)
    return Clause(auxiliary, words[:start], predicate, verb if at(predicate, verb).can_be("VBG", "VBN") else 0)


def _predicate_start(words: Words) -> int:
    if words[0].key in SUBJECT_PRONOUNS:
        return 1
    end = main_clause_end(words)
    for index in range(1, end):
        item, previous, after = words[index], words[index - 1], at(words, index + 1)
        if item.can_be("WH") or item.key in SUBJECT_PRONOUNS:
            return end
        if not can_end_noun_phrase(previous) or (previous.can_be("JJ") and item.is_noun and not item.can_be("VBG")):
            continue
        if item.key == "the" and previous.can_be("NAME") and at(words, index + 2).can_be("VBN", "VBG"):
            continue
        if item.can_be("PREP") and _opens_predicate(words[:end], index):
            return index
        modifies = after.is_noun and not previous.can_be("NAME")
        if (item.can_be("VBG", "VBN") and not item.can_be("VB")) or item.key in ("set", "put", "hurt", "hit", "cut"):
            return index
        if is_adverb(item) or item.can_be("DET") or (item.can_be("JJ") and not modifies and not item.is_usually_noun):
            return index
    return end


def _opens_predicate(words: Words, preposition: int) -> bool:
    """As in "is Ada from", "is Ada about to sell", "is Ada out doing" and "is Ada in debt for"."""
    item, after = words[preposition], at(words, preposition + 1)
    if not after.text or (item.key, after.key) in (("about", "to"), ("from", "in")):
        return True
    is_stranded = words[-1].can_be("PREP") and words[-1].key not in PARTICLES and item.key != "of"
    has_verb = any(later.can_be("VBN", "VBG", "JJ") and not later.is_noun for later in words[preposition:])
    return (item.key == "out" and after.can_be("VBG")) or (
        is_stranded and is_name(words[:preposition]) and not has_verb
    )


def with_predicate(clause: Clause) -> Clause:
    """After "why is" or in a yes-or-no question, "be" needs something to follow it: "is Ada in Rome"."""
    if clause.verb != "be" or clause.end > 1 or clause.predicate[0] is not clause.auxiliary:
        return clause
    words = clause.subject
    start = noun_phrase_end(words, 0)
    has_relative = at(words, start).key in ("that", "who", "which") and words[-1].can_be("JJ", "VBN")
    if start == len(words) > 1 or (has_relative and words[0].key != "it"):
        start = len(words) - 1
    return Clause(clause.auxiliary, words[:start], [clause.auxiliary, *words[start:], *clause.predicate[1:]], 0)


def object_gap(clause: Clause) -> int | None:
    """The index in the predicate at which a noun phrase is missing."""
    words = clause.predicate[: clause.end]
    if (stranded := stranded_preposition(words, clause.verb_index)) is not None:
        return stranded + 1
    for index in range(clause.verb_index, len(words)):
        if words[index].can_be("WH") and words[index].key != "that":
            break
        if index == clause.verb_index or _is_verb(words, index):
            gap = _missing_object(words, index)
            if gap is not None and (index > 0 or clause.verb != "be"):
                return gap
    last = clause.predicate[-1]
    return len(clause.predicate) if last.can_be("PREP") and last.key not in PARTICLES else None


def stranded_preposition(words: Words, start: int) -> int | None:
    for index in range(len(words) - 1, start, -1):
        item, after = words[index], at(words, index + 1)
        if not item.can_be("PREP") or (item.key == "like" and words[index - 1].key in ("to", "would", "not")):
            continue
        if item.key == "about" and words[index - 1].key in BE and is_infinitive(words, index + 1):
            continue
        if skip_adverbs(words, index + 1) == len(words) and item.key not in PARTICLES - {"over"}:
            return index
        closes = after.can_be("PREP") or (after.key == "that" and at(words, index + 2).can_be("AUX", "VBZ"))
        if item.key in ("in", "to", "with") and after.key == "about" and not at(words, index + 2).can_be("NUM"):
            return index
        if closes and item.key not in PARTICLES and after.key not in ("of", "like", "about", "over"):
            return index
    return None


def _is_verb(words: Words, index: int) -> bool:
    item, previous = words[index], words[index - 1]
    if item.can_be("AUX"):
        return True
    if not item.tags & VERB_TAGS or previous.can_be("POSS") or (previous.can_be("DET") and not previous.can_be("PRON")):
        return False
    if previous.key == "to":
        return is_infinitive(words, index - 1) or item.can_be("VBG")
    if previous.can_be("AUX") or is_adverb(previous) or item.key == "doing":
        return True
    if item.can_be("VBG"):
        return previous.can_be("PREP") or bool(previous.verb)
    return item.is_surely_verb and follows_noun_phrase(words, index)


def _missing_object(words: Words, index: int) -> int | None:
    verb = words[index]
    gap = index + 1
    if at(words, gap).key in PARTICLES and not at(words, gap + 1).can_be("DET", "NAME", "POSS", "PRON"):
        gap += 1
    after = at(words, gap)
    is_passive = verb.can_be("VBN") and any(
        item.key in BE or item.verb == "be" for item in words[max(index - 2, 0) : index]
    )
    if is_passive and (verb.verb not in _PASSIVES_WITH_OBJECTS or is_infinitive(words, gap) or after.key == "by"):
        return None
    if is_infinitive(words, gap):
        continues = verb.verb in lexicon.TAKE_INFINITIVES or verb.key in BE or _needs_to(words, index)
        return None if continues and (gap == index + 1 or verb.verb in _INTRANSITIVE) else gap
    if not after.text or (after.can_be("PREP") and not after.verb) or skip_adverbs(words, gap) == len(words):
        is_gerund = at(words, gap + 1).can_be("VBG") and after.key not in ("by", "without")
        is_open = is_gerund and _missing_object(words, gap + 1) is not None
        return None if after.text and (verb.verb in _INTRANSITIVE or is_open) else gap
    if after.key == "that" and at(words, gap + 1).can_be("AUX", "VBZ", "VBD"):
        return gap
    if verb.verb in TAKE_CLAUSES and (after.can_be("AUX") or (after.can_be("VBZ", "VBD") and after.is_surely_verb)):
        return gap
    if verb.verb == "do" and not after.can_be("VB") and after.key != "not":
        return gap
    if is_adverb(after) and at(words, skip_adverbs(words, gap)).can_be("PREP", "JJ") and not verb.can_be("AUX"):
        return gap
    if verb.verb in ("find", "consider", "make", "keep") and after.can_be("JJ") and not after.is_noun:
        return gap
    return _second_object(words, index) if verb.verb in _DITRANSITIVE and not is_passive else None


def _needs_to(words: Words, index: int) -> bool:
    """Tells "what does she need to buy" from "what does she need to open the door"."""
    later = skip_adverbs(words, index + 2)
    return words[index].verb in ("need", "move") and _missing_object(words, later) is not None


def _second_object(words: Words, index: int) -> int | None:
    verb = words[index].verb
    if not words[index + 1].can_be("DET", "NAME", "POSS", "PRON"):
        return None
    end = noun_phrase_end(words, index + 1)
    if is_infinitive(words, end + (at(words, end).key == "not")):
        return None if verb in lexicon.TAKE_PERSON_AND_INFINITIVE or verb in lexicon.MOTION else end
    after = at(words, end)
    opens_clause = after.can_be("PRON", "DET", "NAME", "AUX") or after.key == "that"
    return None if verb in TAKE_CLAUSES and opens_clause and not after.can_be("AUX") else end


def with_subject(option: Option, subject: Words) -> Words | None:
    """A sentence with the subject in place of its opening pronoun, if they agree in number."""
    if not subject or option.first not in ("he", "she", "it", "they"):
        return None
    if (option.first == "they") != is_plural(subject) or (option.first == "it" and subject[0].can_be("NAME")):
        return None
    return subject + option.words[1:]


def setting(words: Words) -> str:
    """A trailing clause or phrase, ready to open the statement."""
    words = words[1:] if at(words, 0).key == "," else words
    return join(words, ",") if words else ""


def can_open(words: Words) -> bool:
    """A relative clause has to stay behind its noun."""
    return not any(item.key in ("who", "whom", "whose", "which") for item in words[:3])


def action(clause: Clause, gap: int, option: Option) -> str | None:
    """The option in place of the "do" that ends at `gap`."""
    before, after = clause.predicate[: gap - 1], clause.predicate[gap:]
    is_main_verb = gap - 1 == clause.verb_index
    if option.kind is Kind.SENTENCE:
        words, after = _with_object(option.words, after)
        sentence = with_subject(Option(words, option.kind, False), clause.subject) if is_main_verb else None
        if at(after, 0).key == "that":
            return join("what", clause.words, "was" if clause.tense == "VBD" else "is", option.complement)
        if sentence is None or at(after, 0).key in ("to", "with", "about"):
            return join(clause.subject, clause.predicate[:gap], "this", clause.predicate[gap:], ":", option.text)
        return join(setting(after), sentence)
    phrase = option.words[1:] if option.kind is Kind.INFINITIVE and option.first == "to" else option.words
    if not at(phrase, skip_adverbs(phrase, 0)).verb:
        return None
    form = (clause.tense if is_main_verb else None) or _FORMS[clause.predicate[gap - 1].key]
    phrase, after = _with_object(phrase, after)
    if _object_end(after) and after[0].key != "for":
        return join(
            "what", clause.words, "was" if form == "VBD" else "is", conjugated(phrase, "VBG" if form == "VBG" else "VB")
        )
    return join(clause.subject, before, conjugated(phrase, form), after)


def _object_end(words: Words) -> int:
    has_object = at(words, 0).key in ("to", "with", "for", "about") and at(words, 1).can_be(
        "DET", "NAME", "POSS", "PRON"
    )
    return noun_phrase_end(words, 1) if has_object else 0


def _with_object(phrase: Words, after: Words) -> tuple[Words, Words]:
    """ "burns it" and "with the map at dawn" become "burns the map" and "at dawn"."""
    end = _object_end(after)
    for index in range(1, len(phrase) if end else 0):
        item = phrase[index]
        possessive = item.key == "her" and at(phrase, index + 1).can_be("NN", "NNS", "JJ")
        if item.key in OBJECT_PRONOUNS and not possessive and at(after, end).key not in ("that", "who", "he", "she"):
            return [*phrase[:index], *after[1:end], *phrase[index + 1 :]], after[end:]
    return phrase, after


def happening(predicate: Words, verb: int, option: Option) -> str | None:
    """The answer to "what happens to Ada at sea"."""
    after = predicate[verb + 1 :]
    end = noun_phrase_end(after[: main_clause_end(after)], 1) if at(after, 0).key == "to" else 0
    subject, rest = after[1:end], after[end:]
    if not can_open(rest):
        return join("what", predicate, closing_comma(predicate), "is", option.complement)
    if option.kind is Kind.VERB and subject:
        return join(setting(rest), subject, option.text)
    if option.kind is not Kind.SENTENCE:
        return None
    if (not subject and not at(rest, 0).can_be("WH")) or main_clause_end(predicate, verb) == verb + 1:
        return join(setting(rest), option.text)
    is_setting = not rest or main_clause_end(after) == end or rest[0].can_be("PREP", "SUB", "PUNCT")
    sentence = with_subject(option, subject) if is_setting else None
    return join(setting(rest), sentence) if sentence else join("what", predicate, "is", option.complement)


def content(words: Words) -> set[str]:
    return {item.verb or item.key for item in words if item.key.endswith("n't") or not item.can_be(*_STRUCTURAL)}


def restated(question: Fronted, option: Option) -> Statement | None:
    """A sentence that repeats the question's words is already the statement."""
    if option.kind is not Kind.SENTENCE or question.asks == "why":
        return None
    asked = content(question.rest)
    said = {item.verb or item.key for item in option.words}
    return Statement(option.text, "restated") if len(asked) > 1 and asked <= said else None
