"""Why, where, when and how: the option becomes a phrase or a clause that is added to the sentence.

Where a whole sentence answers "how", the statement keeps both what was asked and the answer.
"""

import re

from qa_corpus.english.lexicon import LINKING, MODALS, MOTION, PARTICLES, VIEWING, word_set
from qa_corpus.statements.clauses import (
    Clause,
    can_open,
    content,
    setting,
    stranded_preposition,
    uninverted,
    with_predicate,
    with_subject,
)
from qa_corpus.statements.reading import Fronted, Kind, Option, Rewriter, Statement
from qa_corpus.statements.words import (
    Words,
    at,
    closing_comma,
    conjugated,
    head,
    is_infinitive,
    is_name,
    join,
    skip_adverbs,
)

_ON = word_set("""beach bed boat bridge coast deck farm floor ground hill island moon mountain raft road roof ship shore
    stage street table train wall""")
_AT = word_set("""ball bank bar church college dance dinner door estate funeral gate grave home hotel house inn market
    meeting office opera party restaurant school sea station tavern theater theatre wedding work""")
_PLACE_ADVERBS = word_set(
    "home abroad upstairs downstairs nowhere everywhere north south east west back outside inside"
)
_DAY = re.compile(r"(?<![\w-])\w*day\b|eve\b|[a-z]+ \d\d?(?:st|nd|rd|th)?\b", re.IGNORECASE)
_DECADE = re.compile(r"\d{3}0[’']?s")
_CLOCK = re.compile(
    r"\d:\d|[ap]\.m|o.clock|\b(?:noon|midnight|dawn|dusk|night|sunset|sunrise|end|beginning|christmas|\w*time)\b",
    re.IGNORECASE,
)
_RELATIVE_TIME = re.compile(
    r"\b(?:ago|later|earlier|after|before|last|next|every|this|never|yesterday|today|tomorrow)\b"
)
_REACTING = word_set("react respond treat greet receive answer reply")

_STATES = LINKING | word_set("believe consider dislike find hate have know like love miss need think want")
_COMPARING = word_set("alike connected differ different like related similar unlike")


def adverbial(question: Fronted) -> Rewriter | None:
    start = next((index for index, item in enumerate(question.rest) if item.can_be("AUX")), len(question.rest))
    clause = uninverted(question.rest[start:])
    if clause is None:
        return None
    degree = at(question.rest, 0).key if start else ""
    if question.asks == "why":
        whole = with_predicate(clause)
        return lambda option: Statement(join(whole.words, _reason(whole, option)), "why")
    if question.asks == "how" and degree in ("long", "soon") and at(question.rest, 1).key in ("after", "before"):
        return lambda option: Statement(_added(clause, option.text, question.rest[1:start]), "how-degree")
    if question.asks == "how" and degree not in ("", "and", "else", "exactly"):
        return lambda option: Statement(_measured(clause, degree, option), "how-degree")
    if question.preposition:
        return lambda option: Statement(_after(clause, question.preposition, option), question.asks)
    completed = with_predicate(clause) if question.asks == "when" else clause
    rule = {"where": _place, "when": _time, "how": _manner}[question.asks]
    return lambda option: Statement(rule(completed, option), question.asks)


def _added(clause: Clause, *parts: str | Words, index: int | None = None) -> str:
    index = clause.end if index is None else index
    return join(clause.subject, clause.predicate[:index], *parts, clause.predicate[index:])


def _after(clause: Clause, preposition: Words, option: Option) -> str:
    """For "from where" and "until when"."""
    return _added(clause, "" if option.first == preposition[-1].key else preposition, option.text)


def _reason(clause: Clause, option: Option) -> str:
    if option.kind is Kind.SENTENCE:
        return join("because", option.text)
    if option.kind is Kind.VERB:
        return join("to", option.text) if option.words[0].can_be("VB") else join("because", clause.subject, option.text)
    if option.kind is Kind.ADJECTIVE:
        return join("because of being", option.text)
    if option.first == "that":
        return join("because", option.words[1:])
    return option.text if option.kind in (Kind.INFINITIVE, Kind.ADVERBIAL) else join("because of", option.text)


def _sentence_answer(asks: str, clause: Clause, option: Option) -> str:
    """The option can stand alone only if it has the question's verb."""
    repeats = any(item.verb == clause.verb for item in option.words[1:3])
    sentence = with_subject(option, clause.subject) if repeats else None
    return join(sentence) if sentence else announced(asks, clause, option)


def _place(clause: Clause, option: Option) -> str:
    words = clause.predicate[: clause.end]
    if option.kind is Kind.SENTENCE:
        return _sentence_answer("where", clause, option)
    if option.kind is Kind.VERB and at(option.words, 1).can_be("DET", "PRON", "NAME"):
        return join(clause.words, "by", conjugated(option.words, "VBG"))
    stranded = stranded_preposition(words, clause.verb_index)
    if stranded is not None and words[stranded].key in ("from", "to", "at", "for"):
        return _added(clause, option.words[option.first == words[stranded].key :], index=stranded + 1)
    index = _destination(words, clause.verb_index)
    return _added(clause, _place_preposition(option, moves=index is not None), option.text, index=index)


def _destination(words: Words, verb_index: int) -> int | None:
    """Where a destination belongs, if the clause has a verb of motion."""
    for index in range(verb_index, len(words)):
        is_verb = index == verb_index or words[index - 1].key == "to" or index == len(words) - 1
        is_verb = is_verb or words[index - 1].key in MODALS
        if is_verb and words[index].verb in MOTION and at(words, index + 1).key != "place":
            if words[index].key == "going" and is_infinitive(words, index + 1):
                continue
            if at(words, index + 1).can_be("DET", "NAME", "POSS", "PRON"):
                return next((later for later in range(index, len(words)) if is_infinitive(words, later)), len(words))
            return index + 1 + (at(words, index + 1).key in PARTICLES)
    return None


def _place_preposition(option: Option, moves: bool) -> str:
    if option.kind is Kind.GERUND and at(option.words, 1).can_be("DET", "PREP"):
        return ""
    if option.kind in (Kind.ADVERBIAL, Kind.INFINITIVE, Kind.EMBEDDED) or option.text.lower() in _PLACE_ADVERBS:
        return "at" if option.first == "home" and not moves else ""
    if option.first in _PLACE_ADVERBS and at(option.words, 1).key in ("to", "in", "into", "at", "on", "home"):
        return ""
    noun = head(option.words).key
    return "to" if moves else "on" if noun in _ON else "at" if noun in _AT else "in"


def _time(clause: Clause, option: Option) -> str:
    if option.kind is Kind.SENTENCE:
        return join(clause.words, "when", option.text)
    if option.kind is not Kind.NOUN or _RELATIVE_TIME.search(option.text):
        return join(clause.words, "while" if option.kind is Kind.GERUND else "", option.text)
    preposition = "at" if _CLOCK.search(option.text) else "on" if _DAY.search(option.text) else "in"
    return _added(clause, preposition, "the" if _DECADE.fullmatch(option.text) else "", option.text)


def _manner(clause: Clause, option: Option) -> str:
    verbs = [item.verb for item in clause.predicate[: clause.end]]
    if option.kind is Kind.SENTENCE:
        return _explained(clause, option)
    if (option.kind is Kind.ADJECTIVE and not option.text.endswith("ly")) or option.kind is Kind.NOUN:
        if clause.verb in LINKING and clause.end > 1 and clause.verb == "be" and option.kind is Kind.NOUN:
            return _added(clause, "through", option.text)
        if clause.verb in LINKING:
            return _added(clause, option.text, index=clause.verb_index + 1)
        if VIEWING.intersection(verbs) or "relate" in verbs:
            return _added(clause, "as", option.text)
        if option.kind is Kind.ADJECTIVE and verbs[-1] in LINKING:
            return _added(clause, option.text)
        if option.kind is Kind.ADJECTIVE:
            return _added(clause, "by being", option.text)
        if "spend" in verbs:
            return _added(clause, "on", option.text)
        return _added(clause, "with" if _REACTING.intersection(verbs) else "through", option.text)
    if option.kind is Kind.VERB:
        return join(clause.words, "by", conjugated(option.words, "VBG"))
    if option.kind is Kind.GERUND:
        return join(clause.words, "" if "spend" in verbs else "by", option.text)
    return join(clause.words, option.text) if option.first == "by" else _added(clause, option.text)


def _measured(clause: Clause, degree: str, option: Option) -> str:
    if option.kind is Kind.SENTENCE:
        return _sentence_answer(f"how {degree}", clause, option)
    if clause.verb in ("take", "last", "spend") or (clause.verb == "be" and (degree != "long" or clause.end == 1)):
        has_object = at(clause.predicate, clause.verb_index + 1).can_be("NAME", "PRON")
        return _added(clause, option.text, index=clause.verb_index + 1 + has_object)
    has_elapsed = clause.verb == "be" and join(clause.subject) == "it"
    lasting = degree == "long" and option.kind is Kind.NOUN and not has_elapsed
    return _added(clause, "for" if lasting else "", option.text)


def _explained(clause: Clause, option: Option) -> str:
    main, trailing = clause.predicate[: clause.end], clause.predicate[clause.end :]
    sentence = with_subject(option, clause.subject)
    if sentence and can_open(trailing) and content(main) <= content(option.words):
        return join(setting(trailing), sentence)
    if clause.verb == "die" and len(clause.predicate) == clause.verb_index + 1:
        return join(clause.words, "when", option.text)
    if sentence and _is_deed(clause) and _adds_means(clause, option) and (means := _as_gerund(option.words[1:])):
        if at(trailing, 0).can_be("SUB") and can_open(trailing):
            return join(setting(trailing), clause.subject, main, "by", means)
        return join(clause.words, closing_comma(clause.words), "by", means)
    if clause.verb == "know":
        return join(clause.words, closing_comma(clause.words), "because", option.text)
    if not clause.tense and not trailing and any(item.key in _COMPARING for item in main[:3]):
        return join(clause.words, "in that", option.text)
    return announced("how", clause, option)


def announced(asks: str, clause: Clause, option: Option) -> str:
    """ "This is how Ada feels: she misses Ben" is grammatical whatever the two clauses are."""
    last = at(clause.subject, len(clause.subject) - 1)
    whole = with_predicate(clause) if last.can_be("VBN", "JJ") and not last.is_noun else clause
    return join("this is", asks, whole.words, ":", option.text)


def _is_deed(clause: Clause) -> bool:
    """Whether the subject brings it about, so that "by" can follow."""
    is_active = bool(clause.tense) or at(clause.predicate, clause.verb_index).can_be("VB")
    return is_active and (clause.verb == "find" or clause.verb not in _STATES | VIEWING)


def _adds_means(clause: Clause, option: Option) -> bool:
    """Not if it only repeats the verb, or if its "he" may be someone whom the predicate names."""
    has_inner_subject = any(
        item.can_be("NAME") and at(clause.predicate, index + 1).can_be("AUX")
        for index, item in enumerate(clause.predicate[: clause.end])
    )
    is_unclear = has_inner_subject and not is_name(clause.subject)
    return not is_unclear and at(option.words, 1).verb != clause.verb


def _as_gerund(phrase: Words) -> Words | None:
    """ "picks the lock" as "picking the lock", unless it tells of a state or a verb would keep its tense."""
    index = skip_adverbs(phrase, 0)
    verb = at(phrase, index)
    if not verb.can_be("VB", "VBZ", "VBD") or verb.can_be("AUX") or verb.verb in _STATES or phrase[0].key == "never":
        return None
    gerund = conjugated(phrase, "VBG")
    for position, item in enumerate(gerund):
        following = at(gerund, skip_adverbs(gerund, position + 1))
        has_tense = following.can_be("AUX") or following.tags & verb.tags & {"VB", "VBZ", "VBD"}
        if item.key in ("but", ";", ",") or (item.can_be("CONJ") and (has_tense or following.can_be("PRON"))):
            return None
    return gerund
