"""Putting back lost spaces.

A run of letters is cut where lost spaces explain it better than any one word does. Beside punctuation and numbers, no
vocabulary is needed to see that a space is missing.
"""

import math
import re
from functools import lru_cache
from itertools import pairwise

from qa_corpus.english.lexicon import (
    ABBREVIATED_TITLES,
    ARTICLES,
    AUXILIARIES,
    FUNCTION_WORDS,
    NAME_PARTICLES,
    PREPOSITIONS,
    TITLES,
    USUALLY_NOUNS,
    WH_WORDS,
    word_set,
)
from qa_corpus.english.vocabulary import (
    Vocabulary,
    english_frequency,
    frequency_of_neighbours,
    is_base_verb,
    is_dictionary_word,
    lemmas,
    spelling_probability,
)

USUAL_RATE = 0.02
"""The share of spaces that a glued quiz source has lost."""
CLEAN_RATE = 1e-5
"""That of an edited source. At this rate only the surest cuts are made."""

_RUN = re.compile(r"(?<![^\W\d_])(?<!\w['’])[^\W\d_]{3,48}+(?:(?<=n)['’]t\b)?(?![^\W\d_])")
_POSSESSIVE = re.compile(r"(['’])(?<=\w\w.)s(?!elf\b)(?=([^\W\d_]{2,48}|[aA-Z\d]))")
_LONGEST_WORD = 20
_LEAST_ODDS = 2
# How much likelier two words are to meet if the work has them side by side, and a verb where a clause has none.
_SEEN_APART, _MISSING_VERB = 30, 100
# The shares of running words that are new names, other new words, and a given misspelling of a word.
_NEW_NAMES, _NEW_WORDS, _MISSPELT = 0.02, 0.002, 1e-4
_LISTED_BY_SLIP = 0.003
_RARE = 3e-7
_NAME_PREFIXES = NAME_PARTICLES | word_set("mc mac fitz o d l el al")
_PREFIXES = word_set("anti be co counter de dis fore inter mis non out over pre re semi sub super un under up")
_SUFFIXES = word_set("""able ably dom ed en er ers es est eth folk ful hood ing ings ish ism ist less like ly ment ness
    s ship""")
_NAME_ENDINGS = word_set("a am an and as at be do go he i in is it me no on or so to us her the")
_SHORT_WORDS = word_set("a i am an as at be by de do dr go he if in is it me mr ms my no of on or ox so st to up us we")
_NEEDS_VERB = re.compile(r"\b(?:do|does|did|will|can|would|must)(?:n['’]t)? (?:the )?(?:[A-Z]\w*\.? ){0,2}\Z")
_NEXT_WORD = re.compile(r"(?: (?:also|ever|first|never|not|now|then|\w+ly)\b)?(?: [A-Z]\w*+\.?){0,3}+(?: (\w+)|[?,]|$)")
_OPENS = re.compile(r"(?:^|[?!:\"“‘]|\w{4}\.) ?\Z")

_LETTER = r"[^\W\d_]"
_TITLES = "|".join(sorted(title.capitalize() for title in ABBREVIATED_TITLES))
_FUNCTION_WORDS = "|".join(sorted(word for word in FUNCTION_WORDS if len(word) > 1))
# A space belongs after each of these.
_BEFORE_GAP = re.compile(
    "|".join(
        [
            rf"(?:{_LETTER}{{2}}|[\d.)”’])[,;](?={_LETTER}|“)",
            rf"{_LETTER}{{2}}(?:[,;](?=\d)|:(?={_LETTER}{{2}}|“)|[?!](?=[A-Z]))",
            rf"\b(?:{_TITLES})\.(?={_LETTER})",
            r"[a-z]{2}\.(?=[A-Z][a-z])|\b[A-Z]\.(?=[A-Z][a-z]{2})",
            rf"(?<=\w\w)s['’](?!(?:s|ll|ve|re|d|st|t|n|em)\b)(?!s\w)(?={_LETTER})",
            rf"n['’]t(?={_LETTER}{{2}}|[aI]\b)(?!ch[ae]\b)",
            rf"\b(?i:he|she|they|who)['’](?:d|ll|re|ve)(?={_LETTER}{{2}})(?!st\b)",
            r"\S”(?=[^\W_])|[^\W_](?=“\w)",
            rf"{_LETTER}{{2}}(?=\((?:\w{{4}}|\w+ ))",
            rf"(?:\w{{3}}|\(s)\)(?={_LETTER}{{2}})",
            rf"\b(?:(?i:{_FUNCTION_WORDS}|act|age|book|chapter|part|scene)|[a-z]{{4,20}})(?=\d+(?:st|nd|rd|th|s)?\b|['‘][A-Z][a-z])",
            r"\b\d+(?:st|nd|rd|th)?+(?=[a-z]{4}|(?:and|did|for|in the|is|men|of|to|was)\b)",
        ]
    )
)
# Most texts have nothing that the slower patterns could match.
_TIGHT = re.compile(r'[\d(“"]|[^\w\s-](?!s |$)\S')
_QUOTATION = re.compile(r'"[^"]+"')
_ADDRESS = re.compile(r"://|www\.|\w@\w")


class Splitter:
    def __init__(self, vocabulary: Vocabulary | None = None, rate: float = USUAL_RATE) -> None:
        """`rate` is the share of spaces that the source has lost. The lower it is, the more evidence a cut needs."""
        self._vocabulary, self._rate = vocabulary or Vocabulary(), rate
        self._pieces = lru_cache(2**14)(self._likeliest)

    def __call__(self, text: str) -> str:
        """It only adds spaces."""
        return self.parted(_spaced(text))

    def parted(self, text: str) -> str:
        """Parts words from words, but not from punctuation."""
        return _RUN.sub(self._parted, _POSSESSIVE.sub(_after_possessive, text))

    def _parted(self, match: re.Match[str]) -> str:
        run = match[0]
        # A book may write "McMurdo" as "M'Murdo".
        if _is_plainly_one_word(run) or any(map(self._vocabulary.is_written, {run, run.removeprefix("Mc")})):
            return run
        before = match.string[max(0, match.start() - 40) : match.start()]
        after = _NEXT_WORD.match(match.string, match.end())
        has_verb = not after or (after[1] and not _may_follow_verb(after[1]))
        lacks_verb = bool(_NEEDS_VERB.search(before)) and not has_verb
        pieces = self._pieces(run, bool(_OPENS.search(before)), lacks_verb)
        is_stranded = pieces[-1] in ARTICLES and not _fits(pieces[-1], match.string[match.end() : match.end() + 2])
        return run if is_stranded else " ".join(pieces)

    def _likeliest(self, run: str, opens: bool, lacks_verb: bool) -> tuple[str, ...]:
        best: dict[int, tuple[float, tuple[str, ...]]] = {0: (1.0, ())}
        for end in range(1, len(run) + 1):
            readings = [
                (probability * likelihood, (*pieces, run[start:end]))
                for start, (probability, pieces) in best.items()
                if end - start < min(len(run), _LONGEST_WORD)
                and (likelihood := self._as_piece(run[start:end], opens and not start))
                and (likelihood := likelihood * (self._gap(pieces[-1], run[start:end]) if pieces else 1))
            ]
            if lacks_verb and end == len(run):
                readings += [(each * _MISSING_VERB, pieces) for each, pieces in readings if is_base_verb(pieces[-1])]
            if readings:
                best[end] = max(readings)
        probability, pieces = best.get(len(run), (0.0, ()))
        # Where hardly a space is lost, two content words are a compound, even if the work writes it apart.
        if not pieces or (self._rate <= CLEAN_RATE and FUNCTION_WORDS.isdisjoint(map(str.lower, pieces))):
            return (run,)

        def wins(is_seen: bool) -> bool:
            if _is_listed(run, pieces, opens, is_seen):
                return False
            whole = self._as_whole(run, pieces, opens, is_seen, lacks_verb)
            return probability * (_SEEN_APART if is_seen else 1) > _LEAST_ODDS * whole

        # Searching a book is slow, so it is left until it would decide the matter.
        is_glued = wins(False) or (wins(True) and all(self._vocabulary.has_pair(*pair) for pair in pairwise(pieces)))
        return pieces if is_glued else (run,)

    def _as_piece(self, piece: str, opens: bool) -> float:
        lower, local, english = piece.lower(), self._vocabulary.frequency(piece), english_frequency(piece)
        if piece == lower and not (local or english):
            return 0.0
        if _changes_case(piece) and not (local or _has_name_prefix(piece)):
            return 0.0
        if len(piece) < 3 and (lower not in _SHORT_WORDS or piece == "i") and not (piece[0].isupper() and local):
            return 0.0
        if english and (piece == "de" or _is_word(piece)):
            is_plain = piece.islower() or opens or piece == "I" or lower in TITLES
            return max(local, english * (1 if is_plain else 0.003 if lower in FUNCTION_WORDS else 0.1))
        if piece.islower():
            # The list also has names, abbreviations and scraps of words.
            in_english = english * (0.1 if len(piece) > 4 else 0.001) if english > _RARE else 0.0
            return max(local if len(piece) > 3 else 0.0, in_english)
        return max(local, english, _NEW_NAMES * spelling_probability(piece) * (len(piece) > 3))

    def _gap(self, left: str, right: str) -> float:
        """That `right` follows `left` without its space, beside its frequency anywhere."""
        if right[0].isupper():
            return 0.0 if left.lower() in _NAME_PREFIXES and left.istitle() else self._rate
        if left == "de" or (right == "de" and not left.istitle()):
            return 0.0
        if left.lower() in ARTICLES and right in _NAME_ENDINGS | AUXILIARIES | {"if", "of", "for", "we"}:
            return 0.0
        return self._rate

    def _as_whole(self, run: str, pieces: tuple[str, ...], opens: bool, is_seen: bool, lacks_verb: bool) -> float:
        """As a word that no list has: a new one, one made from others, or a misspelt one."""
        head, is_lower = pieces[0], run.islower()
        new = (_NEW_WORDS if is_lower else _NEW_NAMES) * spelling_probability(run)
        if _changes_case(run) and not _has_name_prefix(run):
            may_be_name = head.istitle() and head.lower() not in FUNCTION_WORDS and head.lower() not in TITLES
            is_name = may_be_name and len(pieces) == 2 and not is_seen
            return 1e-3 * self._as_piece(head, opens) * self._as_piece(pieces[1], False) * is_name
        stems = [english_frequency(run[: -len(end)]) for end in _SUFFIXES if run.endswith(end) and run[2 : -len(end)]]
        stems += [english_frequency(run[len(start) :]) / 10 for start in _PREFIXES if run.lower().startswith(start)]
        new += max(stems, default=0.0) * (1e-5 if lacks_verb and not is_lower else 1e-3)
        new += _MISSPELT * frequency_of_neighbours(run)
        if is_seen or head.lower() in FUNCTION_WORDS or (not is_lower and self._vocabulary.frequency(head)):
            return new
        # The same two words are seldom glued in several questions, unless they are also seen apart.
        if (repeats := self._vocabulary.asked[run] - 1) > 0 and not is_lower:
            new += 1e-7 * 100 ** min(repeats - 1, 2)
        is_verb = lacks_verb and is_base_verb(pieces[-1]) and (is_lower or pieces[-1] not in USUALLY_NOUNS)
        return new if len(pieces) > 2 or is_verb else new + self._as_compound(*pieces, opens=opens)

    def _as_compound(self, head: str, tail: str, *, opens: bool) -> float:
        """As "Thrushcross", "Karenin" and "lamplighter" are."""
        both = self._as_piece(head, opens) * self._as_piece(tail, False)
        is_noun = "NOUN" in lemmas(tail) and tail not in FUNCTION_WORDS
        if head.islower():
            is_short = len(head) < 7 and len(tail) < 9
            return both * 0.02 * (is_noun and is_short and head in lemmas(head).get("NOUN", ()))
        if not is_noun and ((opens and _is_word(head)) or head.lower() in TITLES):
            return 0.0
        return both * (0.3 if len(tail) < 4 or (is_noun and len(tail) < 8) else 0.003)


def _after_possessive(match: re.Match[str]) -> str:
    """In "the bats'sound", the s belongs to the second word."""
    is_plural = match.string[match.start() - 1] == "s" and english_frequency(f"s{match[2]}") > english_frequency(
        match[2]
    )
    return f"{match[1]} s" if is_plural else f"{match[0]} "


def _fits(article: str, following: str) -> bool:
    """Whether the text after "a" or "an" can be its noun phrase: "Araban silver" is not "Arab an silver"."""
    if not following.startswith((" ", "(", "_")):
        return False
    return article == "the" or following[1:2].lower() not in ("ai" if article == "a" else "bcdfgjklmnpqrstvwyz")


def _is_listed(run: str, pieces: tuple[str, ...], opens: bool, is_seen: bool) -> bool:
    """Whether the frequency list has it as a word in its own right. It has slips too, such as "ofthe"."""
    listed, first = english_frequency(run), pieces[0].lower()
    if _changes_case(run):
        return listed > _RARE and first not in FUNCTION_WORDS and not is_seen
    if first in ("here", "there", "where") and pieces[1] in PREPOSITIONS:
        return listed > 0
    chance = math.prod(map(english_frequency, pieces))
    if run.islower() or (opens and (is_seen or first in WH_WORDS)):
        is_phrase = pieces[-1] in FUNCTION_WORDS or first in FUNCTION_WORDS
        return listed > chance * (0.1 if is_seen or is_phrase else 0.02) and not (is_seen and listed < _RARE)
    return listed > _LISTED_BY_SLIP * chance * opens and not (is_seen and listed < _RARE)


@lru_cache(2**16)
def _is_plainly_one_word(run: str) -> bool:
    return english_frequency(run) > 1e-5 or run.isupper() or (_is_word(run) and not _changes_case(run))


def _is_word(run: str) -> bool:
    return is_dictionary_word(run.lower()) or (run.endswith(("n't", "n’t")) and english_frequency(run) > _RARE)


def _changes_case(run: str) -> bool:
    return not (run[1:].islower() or run.isupper() or len(run) == 1)


def _has_name_prefix(run: str) -> bool:
    prefix = re.fullmatch(r"([A-Z][a-z]*)[A-Z][^A-Z]+", run)
    return bool(prefix and prefix[1].lower() in _NAME_PREFIXES)


def _may_follow_verb(word: str) -> bool:
    """Rather than be the verb, or more of its subject."""
    if word in ("and", "or", "be", "do", "have", "like"):
        return False
    return word in FUNCTION_WORDS or (word.islower() and not is_base_verb(word))


def _spaced(text: str) -> str:
    if not _TIGHT.search(text) or _ADDRESS.search(text):
        return text
    text = _BEFORE_GAP.sub(r"\g<0> ", text)
    return _QUOTATION.sub(_set_apart, text) if text.count('"') % 2 == 0 else text


def _set_apart(quotation: re.Match[str]) -> str:
    text, (start, end) = quotation.string, quotation.span()
    before, after = text[start - 1 : start] if start else "", text[end : end + 2]
    if quotation[0][1] == " " or before.isdigit():
        return quotation[0]
    opens, closes = before.isalpha() or before in (",", ":"), after[:1].isalpha() and after.strip(" ?.,") != "s"
    return " " * opens + quotation[0] + " " * closes
