"""Who, whom, whose, what, which and how many: the option stands for a noun phrase.

It may be the subject, what the subject is, or an object. Questions about what is so (yes or no, "which is not true",
"except") are rewritten here too.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from qa_corpus.english.lexicon import ARTICLES, BE, LINKING, TAKE_CLAUSES, word_set
from qa_corpus.statements.adverbial import announced
from qa_corpus.statements.clauses import (
    Clause,
    action,
    can_open,
    happening,
    object_gap,
    setting,
    uninverted,
    with_predicate,
    with_subject,
)
from qa_corpus.statements.reading import (
    Fronted,
    Kind,
    Option,
    Question,
    QuestionPhrase,
    Rewriter,
    Statement,
    is_subject_question,
    split_phrase,
)
from qa_corpus.statements.words import (
    Words,
    agreeing,
    at,
    closing_comma,
    conjugated,
    finite_verb,
    head,
    is_infinitive,
    is_name,
    is_plural,
    join,
    noun_phrase_end,
    positive,
    skip_adverbs,
    split,
    word,
)

_SPEECH = word_set("""accuse admit ask beg blame claim complain confess criticize deny explain insist insult mock praise
    reply respond say slander suggest tell thank warn""")

DENIAL = "it is not true that"
_TRUE = word_set("true correct right accurate")
_FALSE = word_set("false untrue wrong incorrect inaccurate")
_VERDICTS = {"yes": True, "true": True, "no": False, "false": False}
_INSTRUCTION = re.compile(r"^true (?:or|/) false[:.,?]? |[.,:;]? \(?true (?:or|/) false\)?$", re.IGNORECASE)
_SOURCE = re.compile(r",? according to (?:the|this) \w+$")
_ALL_OF_THESE = re.compile(
    r"\b(?:(?:all|each|every one|any) (?:of )?(?:the following|these)|the following|everything|everyone)\b",
    re.IGNORECASE,
)


def nominal(question: Fronted) -> Rewriter | None:
    phrase, rest = split_phrase(question.asks, question.rest)
    if not rest:
        return None
    if question.preposition:
        clause = uninverted(rest)
        return _after_preposition(phrase, clause, question.preposition) if clause else None
    if is_subject_question(phrase, rest) or (clause := uninverted(rest)) is None:
        return _judged(rest) or SubjectRewriter(phrase, rest)
    gap = object_gap(clause)
    if phrase.name == "how-many" and join(phrase.noun) == "times":
        gap = clause.end
    if positive(rest[0]) in BE and (gap is None or _is_description(clause, gap)):
        return _with_copula(phrase, rest)
    return ObjectRewriter(phrase, clause, gap)


def _after_preposition(phrase: QuestionPhrase, clause: Clause, preposition: Words) -> Rewriter:
    if at(clause.subject, noun_phrase_end(clause.subject, 0)).can_be("PREP"):
        clause = with_predicate(clause)
    predicate = [*clause.predicate[: clause.end], *preposition, *clause.predicate[clause.end :]]
    return ObjectRewriter(phrase, replace(clause, predicate=predicate), clause.end + len(preposition), preposition)


def _is_description(clause: Clause, gap: int) -> bool:
    """In "what is the name of the girl singing", the verb only describes the girl."""
    last = clause.predicate[gap - 1]
    if gap == 2 and last.can_be("PREP") and _has_bare_relative(clause.subject):
        return True
    if last.key == "to" and at(clause.predicate, gap).key == "as":
        return clause.subject[0].key == "the" and any(item.key == "of" for item in clause.subject)
    return head(clause.subject).key in ("name", "names", "title") and not last.can_be("PREP")


def _has_bare_relative(words: Words) -> bool:
    """As in "the first person Ada writes", where the preposition that follows belongs to "writes"."""
    verb = finite_verb(words)
    return verb is not None and words[0].key == "the" and words[verb - 1].can_be("NAME", "PRON")


def _with_copula(phrase: QuestionPhrase, words: Words) -> Rewriter:
    if phrase.name == "how-many" and words[1].key == "there":
        return lambda option: Statement(
            join(
                "there",
                agreeing(words[:1], phrase.is_plural_with(option) is None and is_plural(phrase.noun)),
                phrase.filled(option),
                words[2:],
            ),
            "how-many-subject",
        )
    is_price = phrase.name == "how-many" and not phrase.noun
    return SubjectRewriter(phrase, words) if phrase.restricts and not is_price else IdentityRewriter(phrase, words)


@dataclass(frozen=True, slots=True)
class SubjectRewriter:
    phrase: QuestionPhrase
    predicate: Words

    def __call__(self, option: Option) -> Statement:
        verb = next((index for index, item in enumerate(self.predicate[:4]) if item.verb in ("happen", "occur")), None)
        if verb is not None and (text := happening(self.predicate, verb, option)):
            return Statement(text, "what-happens")
        rule = f"{self.phrase.name}-subject"
        if option.kind in (Kind.NOUN, Kind.GERUND) or self.phrase.is_modifier or self.phrase.name == "who":
            plural = self.phrase.is_plural_with(option)
            predicate = self.predicate if plural is None else agreeing(self.predicate, plural)
            comma = "," if _ends_in_aside(option.words) and at(predicate, 0).key != "," else ""
            return Statement(join(self.phrase.filled(option), comma, predicate), rule)
        if option.kind is Kind.ADJECTIVE and [item.verb for item in self.predicate[1:2]] == ["describe"]:
            return Statement(join(self.predicate[2:], "is", self.predicate[:1], "described as", option.text), rule)
        if self.predicate[0].key in BE and at(self.predicate, 1).key in ARTICLES:
            return IdentityRewriter(self.phrase, self.predicate)(option)
        return Statement(self.phrase.cleft(self.predicate, self.predicate[0], option), f"{self.phrase.name}-cleft")


def _ends_in_aside(words: Words) -> bool:
    """As "Ada, the cook" does, but neither "a tall, thin cook" nor "Ada, Ben or Cora"."""
    if not closing_comma(words):
        return False
    comma = max(index for index, item in enumerate(words) if item.key == ",")
    return not at(words, comma - 1).can_be("JJ") and all(item.key != "or" for item in words[comma + 2 :])


@dataclass(frozen=True, slots=True)
class IdentityRewriter:
    """ "What is the reward", "who is the captain"."""

    phrase: QuestionPhrase
    words: Words

    def __call__(self, option: Option) -> Statement:
        copula, subject = self.words[:1], self.words[1:]
        rule = f"{self.phrase.name}-be"
        if option.kind is Kind.SENTENCE and is_name(subject) and (sentence := with_subject(option, subject)):
            return Statement(join(sentence), rule)
        if subject[-1].key == "not":
            copula, subject = [*copula, subject[-1]], subject[:-1]
        agrees = option.plural == (copula[0].key in ("are", "were"))
        if self.phrase.name == "who" and is_name(option.words) and not is_name(subject) and agrees:
            return Statement(join(option.text, copula, subject), rule)
        return Statement(join(subject, closing_comma(subject), copula, option.complement), rule)


@dataclass(frozen=True, slots=True)
class ObjectRewriter:
    phrase: QuestionPhrase
    clause: Clause
    gap: int | None
    preposition: Words = field(default_factory=list)

    def __call__(self, option: Option) -> Statement:
        clause, gap = self.clause, self.gap
        if sentence := self._echoed(option):
            return Statement(join(setting(clause.predicate[clause.end :]), sentence), "restated")
        if option.kind is Kind.SENTENCE and (asks := self._announces(option)):
            return Statement(announced(asks, clause, option), f"{self.phrase.name}-cleft")
        if gap is not None:
            if clause.predicate[gap - 1].verb == "do" and (text := action(clause, gap, option)):
                return Statement(text, "what-do")
            if text := self._in_gap(clause.predicate[:gap], clause.predicate[gap:], option):
                return Statement(text, f"{self.phrase.name}-object")
        return Statement(self._cleft(option), f"{self.phrase.name}-cleft")

    def _cleft(self, option: Option) -> str:
        """A preposition that opened the question stays in front: "the condition on which Ada stays"."""
        clause, phrase = self.clause, self.phrase
        if self.gap is None or len(self.preposition) != 1 or not phrase.noun or phrase.is_modifier or phrase.chooses:
            return phrase.cleft(clause.words, clause.auxiliary, option)
        predicate = clause.predicate[: self.gap - 1] + clause.predicate[self.gap :]
        return phrase.cleft(clause.subject + predicate, clause.auxiliary, option, join(self.preposition, "which"))

    def _announces(self, option: Option) -> str:
        """The question word, if the sentence tells about the answer instead of being it: "she blames Ben"."""
        if self.phrase.noun or not with_subject(option, self.clause.subject):
            return ""
        if self.phrase.name == "who":
            return "who"
        verb = at(option.words, skip_adverbs(option.words, 1))
        is_speech = self.clause.verb in _SPEECH and verb.verb in _SPEECH and verb.can_be("VB", "VBZ")
        return "what" if is_speech else ""

    def _echoed(self, option: Option) -> Words | None:
        """ "What does Ada want? She wants to sail" has the verb already."""
        clause = self.clause
        echoes = option.kind is Kind.SENTENCE and bool(clause.tense) and at(option.words, 1).verb == clause.verb != "do"
        return with_subject(option, clause.subject) if echoes and can_open(clause.predicate[clause.end :]) else None

    def _in_gap(self, before: Words, after: Words, option: Option) -> str | None:
        subject, last = self.clause.subject, before[-1]
        if option.is_clause:
            return self._reported(before, after, option)
        if not self.phrase.reads_without_noun(option) or at(after, 0).key == "that":
            return None

        if last.verb == "think" and at(after, 0).key in ("of", "about") and option.kind is Kind.ADJECTIVE:
            return join(subject, before, after[1:], "is", option.text)
        if last.verb == "do" and not at(option.words, 0).can_be("DET", "PRON", "POSS"):
            return None
        if option.kind is Kind.VERB and last.can_be("PREP"):
            return join(subject, before, conjugated(option.words, "VBG"), after)
        if option.kind is Kind.VERB and self.phrase.name != "who" and not option.words[0].is_noun:
            return None
        if option.kind is Kind.INFINITIVE and at(after, 0).key == "to":
            return None
        if option.kind is Kind.INFINITIVE and last.can_be("PREP"):
            return join(subject, before[:-1], option.text, after) if last.key == "for" else None
        is_described = option.kind is Kind.ADJECTIVE and last.key == "like" and self.clause.verb in LINKING
        if is_described or (option.kind is Kind.ADVERBIAL and last.can_be("PREP")):
            before = before[:-1]
        if at(after, 0).can_be("AUX", "VBZ") and not at(after, 0).is_noun:
            return (
                join(subject, before, option.text, agreeing(after, option.plural)) if option.kind is Kind.NOUN else None
            )
        return join(subject, before, self.phrase.filled(option), after)

    def _reported(self, before: Words, after: Words, option: Option) -> str | None:
        """In "what does Ada say about Ben when he leaves", the topic and the trailing clause move to the front."""
        reports = any(item.verb in TAKE_CLAUSES for item in before[-4:])
        if self.phrase.noun or not reports or (before[-1].can_be("PREP") and before[-1].key != "out"):
            return None
        if at(after, 0).can_be("AUX", "VBZ", "VBD") or is_infinitive(after, 0):
            return None
        split = max(self.clause.end - len(before), 0)
        topic, trailing = after[:split], after[split:]
        if any(item.key == "that" and at(topic, index + 1).can_be("VBZ", "VBD") for index, item in enumerate(topic)):
            return None
        if not can_open(trailing) or (at(topic, 0).key in ("about", "of") and any(item.key == "to" for item in topic)):
            return None
        opening = join(setting(trailing), self.clause.subject, before)
        if at(topic, 0).key not in ("about", "of"):
            return join(opening, topic, option.complement)
        sentence = replace(option, words=option.words[option.first == "that" :])
        if is_name(topic[1:]) and (named := with_subject(sentence, topic[1:])):
            return join(opening, "that", named)
        return join(
            "" if join(topic[1:]) in option.text else join("regarding", topic[1:], ","), opening, option.complement
        )


def _judged(predicate: Words) -> Rewriter | None:
    """For the predicate of "which of these is (not) true of Ada"."""
    index = skip_adverbs(predicate, 1)
    verdict = at(predicate, index).key
    if not predicate[0].can_be("AUX") or verdict not in _TRUE | _FALSE or at(predicate, index + 1).key == "with":
        return None
    negated = predicate[0].key.endswith("n't") or any(item.key == "not" for item in predicate[:index])
    return _judgement(predicate[index + 1 :], holds=(verdict in _TRUE) != negated)


def _judgement(after: Words, holds: bool) -> Rewriter:
    topic = after[1:] if at(after, 0).key in ("of", "about") else []

    def rewrite(option: Option) -> Statement:
        rule = "which-true" if holds else "which-false"
        words = with_subject(option, topic) or option.words[option.first == "that" :]
        if option.kind is Kind.VERB:
            words = topic + words
        elif not option.is_clause and topic:
            return Statement(join(option.text, "is true" if holds else "is not true", after), rule)
        return Statement(join("" if holds else DENIAL, words), rule)

    return rewrite


def polar(question: Question, options: Sequence[Option]) -> Rewriter | None:
    """For options that are verdicts on the question."""
    if sum(_verdict(option) is not None for option in options) < min(2, len(options)):
        return None
    words = split(_INSTRUCTION.sub("", join(question.words)))
    if words and word(words[0].key).can_be("DET", "PRON", "PREP", "SUB", "AUX") and words[0].text != "I":
        words[0] = word(words[0].key)
    start = next((i for i, item in enumerate(words) if item.can_be("AUX") and at(words, i - 1).key in ("", ",")), None)
    clause = None if start is None else uninverted(words[start:])
    if clause is None and any(item.key in ("what", "who", "which", "how", "why") for item in words[:1]):
        return None
    claim = join(words[:start], with_predicate(clause).words) if clause else join(words)

    def rewrite(option: Option) -> Statement:
        verdict, reason = _verdict(option), option.words[2:]
        if verdict is None:
            return Statement(join("as to whether", claim, ",", option.text), "yes-no")
        link = "" if not reason else "," if reason[0].can_be("SUB", "CONJ", "PREP") else ":"
        return Statement(join("" if verdict else DENIAL, claim, link, reason), "yes-no" if clause else "true-false")

    return rewrite


def _verdict(option: Option) -> bool | None:
    return _VERDICTS.get(option.first) if at(option.words, 1).key in ("", ",", ";", ":") else None


def excepted(question: Question) -> Rewriter | None:
    """ "Ada keeps all of the following except": the right option is the one that does not hold."""
    words = split(_SOURCE.sub("", join([item for item in question.words if item.key.strip("_")])))
    if at(words, len(words) - 1).key == "for":
        words.pop()
    if at(words, len(words) - 1).key in ("which", "what", "whom"):
        words.pop()
    if at(words, len(words) - 1).key != "except":
        return None
    text = join(words[:-1]).rstrip(",")
    match = _ALL_OF_THESE.search(text)
    if match is None:
        return None
    before, after = split(text[: match.start()]), split(text[match.end() :])
    while after and after[0].is_noun and (before or not after[0].is_surely_verb):
        after = after[1:]
    if not before and after and (rewriter := _judged(after)):
        return lambda option: Statement(join(DENIAL, rewriter(option).text), "except")
    return lambda option: Statement(join(DENIAL, _member(before, after, option)), "except")


def _member(before: Words, after: Words, option: Option) -> str:
    if option.kind is Kind.SENTENCE:
        return option.text
    if before and before[-1].verb == "do" and option.kind is Kind.VERB:
        form = {"does": "VBZ", "did": "VBD"}.get(before[-1].key, "VB")
        return join(before[:-1], conjugated(option.words, form), after)
    is_subject = not before or before[-1].key == ","
    return join(before, option.text, agreeing(after, option.plural) if is_subject else after)
