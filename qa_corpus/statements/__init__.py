"""Rewriting a question and each of its options as a statement, by rules of grammar.

This module picks the rule. It rewrites the questions that are already in a statement's order ("Ada sails where?", or a
blank), and the options that point at others ("all of the above", "both A and C").
"""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from qa_corpus.english.lexicon import ARTICLES, BE, MOTION, WH_ADVERBS, WH_PRONOUNS
from qa_corpus.statements.adverbial import adverbial
from qa_corpus.statements.clauses import restated
from qa_corpus.statements.doubts import find_doubt
from qa_corpus.statements.nominal import DENIAL, excepted, nominal, polar
from qa_corpus.statements.reading import (
    Kind,
    Option,
    Question,
    QuestionPhrase,
    Rewriter,
    Statement,
    fronted,
    read_options,
    read_question,
)
from qa_corpus.statements.words import Words, at, conjugated, join, noun_phrase_end, split, written_out

TOO_LONG, EMPTY = "too long", "empty text"

_MAX_CHARACTERS = 1000

_BLANK = re.compile(r"(?<!\w)_+(?!\w)(?: _+(?!\w))*")
_PARTS = re.compile(r" ?(?:;|\.\.\.|…|/) ?|,? and |, ")
_LAST_ARTICLE = re.compile(r"(?<![\w’'])(a|an|the|a\(n\)|a/an) $", re.IGNORECASE)
_EITHER_NUMBER = re.compile(r"^ (\w+)/(\w+)\b")
_VOWEL_SOUND = re.compile(r"(?!uni|us[eu]|eu|one\b)[aeiou]|hour|hono|hones|heir", re.IGNORECASE)

_ABOVE = re.compile(
    r"(all|both|none|neither)(?: (?:three|four))? (?:of )?"
    r"(?:the above|above|these|the (?:other )?(?:choices|options|answers))"
    r"(?: (?:choices|options|answers))?(?: (?:is|are) (?:true|correct|right))?",
    re.IGNORECASE,
)
_LETTERS = re.compile(
    r"(?:([Bb]oth|[Aa]ll|[Nn]either) (?:of )?)?(?:[Aa]nswers |[Cc]hoices |[Oo]ptions )?"
    r"[A-Ea-e](?:[.)]?(?:, ?|,? and | ?& ?| nor )[A-Ea-e]){1,4}\)?"
)
_LISTABLE = {Kind.NOUN, Kind.ADJECTIVE, Kind.GERUND, Kind.INFINITIVE, Kind.ADVERBIAL}
_LETTER = re.compile(r"\b[a-e]\b")


class Rewrite(NamedTuple):
    statements: list[Statement]
    doubt: str
    """Why the statements are the question followed by the option. Empty if they are not."""


class Reference(NamedTuple):
    indices: list[int]
    denies: bool


def statements(question: str, options: Sequence[str], names: Collection[str] = ()) -> list[Statement]:
    """One statement per option, in order. Where the rules are in doubt, it is the question followed by the option.

    `names` keep their capital where they open an option, though they may be common words too.
    """
    return rewrite(question, options, names).statements


def rewrite(question: str, options: Sequence[str], names: Collection[str] = ()) -> Rewrite:
    """The options fall back together, so that the form of a statement favours none of them."""
    is_short = max(map(len, [question, *options])) <= _MAX_CHARACTERS
    made = _by_rule(question, options, names) if is_short else Rewrite([], TOO_LONG)
    if not made.doubt:
        return made
    return Rewrite([Statement(" ".join(f"{question} {option}".split()), "fallback") for option in options], made.doubt)


def _by_rule(text: str, texts: Sequence[str], names: Collection[str]) -> Rewrite:
    question = read_question(written_out(text, names))
    options = read_options([written_out(each, names) for each in texts], question.words, names)
    if not question.words or not all(option.words for option in options):
        return Rewrite([], EMPTY)
    rewriter = _rewriter(question, options)
    if rewriter is None:
        return Rewrite([], "no rule")
    made = [
        _as_sentence(_combined(rewriter, options, reference) if reference else rewriter(option))
        for option, reference in zip(options, references(options), strict=True)
    ]
    return Rewrite(made, find_doubt(question, options, made, knows_names=bool(names)))


def _rewriter(question: Question, options: list[Option]) -> Rewriter | None:
    if rewriter := excepted(question) or _blanks(question) or polar(question, options):
        return rewriter
    parts = fronted(question)
    if parts is None:
        return in_place(question) or _unfinished(question)
    counts = parts.asks == "how" and parts.rest[0].key in ("many", "much")
    main = nominal(parts) if parts.asks in WH_PRONOUNS or counts else adverbial(parts)
    if main is None:
        return None if question.has_question_mark else _unfinished(question)
    lead = join(parts.lead)
    return lambda option: _after(lead, restated(parts, option) or main(option))


def _after(lead: str, statement: Statement) -> Statement:
    text = _capitalised(statement.text) if lead.rstrip('”"').endswith((".", "!", "?")) else statement.text
    return Statement(join(lead, text), statement.rule)


def _as_sentence(statement: Statement) -> Statement:
    text = _capitalised(statement.text.rstrip(",;: "))
    return Statement(text if text.rstrip('”"’').endswith((".", "!", "?")) else f"{text}.", statement.rule)


def _capitalised(text: str) -> str:
    start = len(text) - len(text.lstrip('“"‘'))
    return text[: start + 1].upper() + text[start + 1 :]


def _blanks(question: Question) -> Rewriter | None:
    pieces = _BLANK.split(join(question.words))
    if len(pieces) == 1:
        return None
    return lambda option: Statement(_filled(pieces, option), "blank")


def _filled(pieces: list[str], option: Option) -> str:
    parts = _PARTS.split(option.text) if len(pieces) > 2 else [option.text]
    if len(parts) != len(pieces) - 1:
        if len(pieces) == 3 and pieces[1].strip() not in ("and", "or", ","):
            return _completed(pieces[0], option.text, option) + option.text.join(pieces[1:])
        pieces, parts = [pieces[0], pieces[-1]], [option.text]
    text = pieces[0]
    for part, piece in zip(parts, pieces[1:], strict=True):
        text = _completed(text, part, option) + _EITHER_NUMBER.sub(r" \2" if option.plural else r" \1", piece)
    return text


def _completed(before: str, filling: str, option: Option) -> str:
    """Joins the two without doubling an article or a preposition."""
    first = filling.partition(" ")[0]
    if article := _LAST_ARTICLE.search(before, max(len(before) - 5, 0)):
        before = before[: len(before) - len(article[0])]
        if first in ARTICLES or first in ("his", "her", "their"):
            return before + filling
        kept = article[1] if article[1].lower() == "the" else "an" if _VOWEL_SOUND.match(filling) else "a"
        return f"{before}{kept} {filling}"
    last = before.rstrip().rpartition(" ")[2]
    if last == first and first.islower():
        return before + filling.removeprefix(f"{first} ")
    if last in BE and option.kind is Kind.SENTENCE:
        return before + option.complement
    return before + filling


def _unfinished(question: Question) -> Rewriter | None:
    if not question.words or (
        question.has_question_mark and not question.words[-1].can_be("PREP", "AUX", "SUB", "DET")
    ):
        return None
    opening = join(question.words) + " "
    return lambda option: Statement(_completed(opening, option.text, option), "unfinished")


def in_place(question: Question) -> Rewriter | None:
    words = question.words
    asked = [index for index, item in enumerate(words) if item.key in WH_PRONOUNS | WH_ADVERBS]
    if not asked or not (question.has_question_mark or _surely_asks(words, asked[-1])):
        return None
    index = next((index for index in reversed(asked) if words[index].key in ("what", "whom", "how")), asked[-1])
    asks, before = words[index].key, words[:index]
    counts = asks == "how" and at(words, index + 1).key in ("many", "much")
    start = index + 1 + (asks == "how" and at(words, index + 1).can_be("JJ", "RB", "DET"))
    has_noun = (counts or asks in ("what", "which", "whose")) and at(words, start).key not in ("", ",")
    has_noun = has_noun and (words[start].key == "of" or not words[start].can_be("PREP", "SUB", "AUX", "DET", "CONJ"))
    end = noun_phrase_end(words, start) if has_noun else start
    chooses = at(words, start).key == "of" and not counts
    phrase = QuestionPhrase("how-many" if counts else asks, [] if chooses else words[start:end])
    return lambda option: Statement(_in_place(before, phrase, words[end:], option), "in-place")


def _surely_asks(words: Words, index: int) -> bool:
    """Without a question mark, most question words open a relative clause."""
    if words[index].key == "which":
        return at(words, index + 1).key == "of" and noun_phrase_end(words, index + 1) == len(words)
    return index == len(words) - 1 and words[index].key in ("what", "whom")


def _in_place(before: Words, phrase: QuestionPhrase, after: Words, option: Option) -> str:
    last = at(before, len(before) - 1)
    if last.verb == "do" and option.kind in (Kind.VERB, Kind.GERUND, Kind.INFINITIVE):
        form = {"doing": "VBG", "does": "VBZ", "did": "VBD", "done": "VBN"}.get(last.key, "VB")
        return join(before[:-1], conjugated(option.words[option.first == "to" :], form), after)
    if (
        phrase.noun
        and not phrase.is_modifier
        and (option.kind is not Kind.NOUN or not phrase.reads_without_noun(option))
    ):
        return join(before, "the following", phrase.noun, after, ":", option.text)
    if option.kind is Kind.SENTENCE and last.can_be("PREP") and last.key != "in":
        return join(before, "the following", after, ":", option.text)
    if phrase.name == "where" and option.kind is Kind.NOUN and not last.can_be("PREP"):
        return join(before, "to" if last.verb in MOTION else "in", option.text, after)
    if phrase.name == "why" and option.kind in (Kind.SENTENCE, Kind.NOUN):
        return join(before, "because" if option.is_clause else "because of", option.text, after)
    filling = option.complement if option.is_clause and last.key not in ("that", "because") else phrase.filled(option)
    return join(_completed(join(before) + " ", filling, option), after)


def pointer_in(text: str) -> re.Match[str] | None:
    return _ABOVE.fullmatch(text) or _LETTERS.fullmatch(text)


def references(options: Sequence[Option]) -> list[Reference | None]:
    matches = [pointer_in(option.text) for option in options]
    plain = [index for index, match in enumerate(matches) if match is None]
    return [match and _reference(match, index, plain) for index, match in enumerate(matches)]


def _reference(match: re.Match[str], position: int, plain: list[int]) -> Reference | None:
    quantifier = (match[1] or "").lower()
    if match.re is _LETTERS:
        indices = [ord(letter) - ord("a") for letter in _LETTER.findall(match[0].lower())]
    else:
        above = [index for index in plain if index < position]
        indices = above if quantifier in ("both", "neither") and len(above) == 2 else plain
    return Reference(indices, quantifier in ("none", "neither")) if indices and set(indices) <= set(plain) else None


def _combined(rewriter: Rewriter, options: Sequence[Option], reference: Reference) -> Statement:
    meant = [options[index] for index in reference.indices]
    conjunction = "or" if reference.denies else "and"
    claims = [rewriter(option).text for option in meant]
    kinds = {option.kind for option in meant}
    if len(kinds) == 1 and kinds <= _LISTABLE and not claims[0].startswith(DENIAL):
        listed = split(_listed([option.text for option in meant], conjunction))
        text = rewriter(
            Option(listed, meant[0].kind, (not reference.denies and len(meant) > 1) or meant[-1].plural)
        ).text
    else:
        text = (", or that " if reference.denies else "; ").join(claims)
    return (
        Statement(join(DENIAL, text), "none-of-the-above") if reference.denies else Statement(text, "all-of-the-above")
    )


def _listed(items: list[str], conjunction: str) -> str:
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}" if len(items) > 1 else items[0]
