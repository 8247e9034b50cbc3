"""Which option a reply chooses.

`OptionNames` tells which option some words name, by its letter or its text. `chosen_in` applies it at the places where
a reply states a choice, so a mere mention is never taken for one.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import pairwise
from string import ascii_uppercase
from typing import NamedTuple

_MARK = "\0"
"""Stands where a box or a tag announced an answer."""
UNCLEAR = -1

_PLAIN = [
    (r"\x00|~~[^~\n]{1,200}~~", ""),
    (r"\r\n?|<br ?/?>|</(?i:(?:final_?)?answer)[^<>\n]{0,20}>?|</p>", "\n"),
    (r"\\(?:boxed|fbox)\b|<\|begin_of_box\|>|<(?i:(?:final_?)?answer)(?: [^<>\n]{0,40})?>", _MARK),
    (r"</?[a-z][a-z_]{0,20}>|<\|\w{1,20}\|>|\\(?:text|math)[a-z]{0,4}|\\(?:left|right|quad|[()\[\],;!])", ""),
    (r"[*`$\\\"“”„«»「」]|(?<![^\W_])['‘’_]|['’_](?![^\W_])", ""),
    (r"[{}_\t]", " "),
    (r"[\[<【]", "("),
    (r"[\]】]|(?<=[\w)])>", ")"),
    (r"。", ". "),
    (r" {2,}", " "),
]
_FILLER = re.compile(
    r"(?:[\s(:=>→\0–—-]|(?:the )?(?:option|choice|letter|answer)\b:?"
    r"|(?:most likely|likely|probably|clearly|definitely|obviously|therefore|thus|actually|indeed|still)\b,?){0,12}",
    re.IGNORECASE,
)
_LETTER = re.compile(r"[A-Z](?![\w]|['’-]\w)|[a-z](?= ?(?:[).]|$))", re.MULTILINE)
_REASON = r"because|since|as|given|based|according|which|who"
_AS_WORD = re.compile(rf"[AI] (?!(?:or|and|is|was|{_REASON})\b)\w|\w\.\w")
_ENDS = re.compile(rf"[ )]*(?:$|[.!?,;:](?!\w)|[(–—/]|- )| (?:{_REASON}|or)\b", re.MULTILINE)
_SEPARATOR = re.compile(r"[ ().,:=–—-]*")
_OR = re.compile(r"[\s).]*(?:(?:[,/&+|;(]|\b(?:or|and|maybe|perhaps|possibly)\b)[ ]*)+", re.IGNORECASE)
_HEDGE = re.compile(r"\b(?:or|maybe|perhaps|possibl[ey]|if|unless|otherwise|also|too|could|might|equally)\b", re.I)
_CONTRAST = re.compile(r"\b(?:not|neither|than)\b", re.IGNORECASE)
_REJECTED = re.compile(
    r"[ )]*\?|[ ),(]*or\b|[ ).,:(–—-]*(?:(?:this|that|it|which) )?(?:(?:is|was|would be|seems) (?:\w+ly )?)?"
    r"(?:wrong|incorrect|ruled out|tempting|a distractor|a trap|[✗✘❌]|no(?=[.,!]|$))"
    r"|[ )]*(?:(?:is|was) (?:not|out|false|unlikely)\b|(?:is|was|can|could|does)n?['’]t|cannot)",
    re.IGNORECASE | re.MULTILINE,
)
_DISMISSIVE = re.compile(
    r"\b(?:only|merely|just|not|no|never|neither|wrong|incorrect|tempting|distractors?|unlikely|eliminat\w+"
    r"|exclud\w+|rul\w+ out|is out|while|whereas|cannot)\b|n['’]t\b",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"[.!?](?= |$)|\n")


def plain(text: str) -> str:
    """Without markdown, LaTeX, quotes and tags."""
    text = unicodedata.normalize("NFKC", text)
    for pattern, replacement in _PLAIN:
        text = re.sub(pattern, replacement, text)
    return text


class Named(NamedTuple):
    option: int
    rest: str
    """What follows the name."""
    by_letter: bool
    by_text: bool


class OptionNames:
    def __init__(self, options: Sequence[str]) -> None:
        self._letters = ascii_uppercase[: len(options)]
        self._plain = [plain(option).strip() for option in options]
        words = [re.findall(r"\w+", option) for option in self._plain]
        sources = [r"\W{1,8}".join(each) + r"(?!\w)" if each else "(?!)" for each in words]
        self._texts = [re.compile(rf"(?<!\w){source}", re.IGNORECASE) for source in sources]
        self.reach = 400 + max(map(len, options), default=0)
        """How much text can bear on one name."""

    def chosen(self, text: str, in_prose: bool = False) -> Named | None:
        """None if the text starts with no name. Its option is UNCLEAR if it goes on to doubt it or to add another."""
        named = self.leading(text[: self.reach], in_prose)
        if named is None or named.option == UNCLEAR:
            return named
        sentence = _SENTENCE_END.split(named.rest, maxsplit=1)[0]
        joined = _OR.match(named.rest)
        second = self.leading(named.rest[joined.end() :]) if joined else None
        has_rival = second and second.option != named.option and not _REJECTED.match(second.rest)
        is_hedged = _HEDGE.search(sentence) and not _CONTRAST.search(sentence) and self.others(sentence, named.option)
        return named._replace(option=UNCLEAR) if has_rival or is_hedged or _REJECTED.match(named.rest) else named

    def leading(self, text: str, in_prose: bool = False) -> Named | None:
        start = _length(_FILLER, text)
        # An option's own text may start as filler does, with "Probably" or "The letter".
        whole = self._by_text(text.lstrip(f" \n({_MARK}")) or self._by_text(text[start:])
        whole = whole if whole and _ENDS.match(whole.rest) else None
        letter = self._by_letter(text[start:], in_prose)
        if letter and whole and len(whole.rest) < len(text) - start - 1:  # "A and B" or "C. Auguste Dupin"
            return letter if letter.by_text and len(letter.rest) <= len(whole.rest) else whole
        if letter and whole and in_prose and not letter.by_text:  # The options are letters themselves.
            return letter if letter.option == whole.option else letter._replace(option=UNCLEAR)
        return letter or whole

    def others(self, text: str, option: int) -> set[int]:
        """The other options that a text mentions."""
        text = self._texts[option].sub("…", text)
        letters = [found[0] for found in re.finditer(r"(?<![\w'’-])[A-Z]\b", text) if self._is_letter(text, found)]
        by_text = {index for index, own in enumerate(self._texts) if len(self._plain[index]) > 1 and own.search(text)}
        return ({self._letters.index(letter) for letter in letters} | by_text) - {option}

    def _is_letter(self, text: str, found: re.Match[str]) -> bool:
        is_mid_sentence = found[0] == "A" and re.search(r"[a-z,] $", text[max(found.start() - 2, 0) : found.start()])
        return found[0] in self._letters and bool(is_mid_sentence or not _AS_WORD.match(text, found.start()))

    def _by_text(self, text: str) -> Named | None:
        """The longest, since one option's text may start another's."""
        start = _length(re.compile(r"(?:[^\w\s]{1,3}(?=\w))?"), text)
        ends = {index: found.end() for index, own in enumerate(self._texts) if (found := own.match(text, start))}
        if not ends:
            return None
        end = max(ends.values())
        longest = [index for index in ends if ends[index] == end]
        if len(longest) > 1:  # They differ in case or punctuation at most.
            longest = [index for index in longest if text[:end] == self._plain[index].rstrip(".")] or longest
        option = longest[0] if len(longest) == 1 else UNCLEAR
        asks = self._plain[longest[0]].endswith("?")
        return Named(option, text[end:].removeprefix("?" * asks), by_letter=False, by_text=True)

    def _by_letter(self, text: str, in_prose: bool) -> Named | None:
        if not _LETTER.match(text) or text[0].upper() not in self._letters:
            return None
        option, gap = self._letters.index(text[0].upper()), _length(_SEPARATOR, text[1:])
        after, own = self._by_text(text[1 + gap :]), self._texts[option].match(text[1 + gap :])
        is_own = after and own and len(after.rest) == len(text) - 1 - gap - own.end()
        if after and is_own and (len(self._plain[option]) > 1 or _ENDS.match(after.rest)):
            return Named(option, after.rest, by_letter=True, by_text=True)
        if _AS_WORD.match(text):
            return None
        if (after and not own) or (after and after.option != option):
            starts_sentence = in_prose and "." in text[1 : 1 + gap]
            is_set_aside = _DISMISSIVE.search(_SENTENCE_END.split(after.rest, maxsplit=1)[0])
            is_word = len(self._plain[after.option]) == 1 and not _ENDS.match(after.rest)
            if not is_word and (_ENDS.match(after.rest) or not (starts_sentence or is_set_aside)):
                option = UNCLEAR
        return Named(option, text[1:], by_letter=True, by_text=False)


def _length(pattern: re.Pattern[str], text: str) -> int:
    found = pattern.match(text)
    return found.end() if found else 0


_LABEL = re.compile(
    r"(?:\b(?:answer(?: 1)?|(?:correct|right|best|final|my|selected) (?:option|choice)|réponse|respuesta|resposta"
    r"|risposta|antwort|ответ)|答案|答え|回答|정답)\)? ?(?:[:=→]|[-–—]>? |is ?:|是|は)"
    r"|^[#( ]*(?:final |correct )?answer\)? ?$",
    re.IGNORECASE | re.MULTILINE,
)
_PHRASE = re.compile(
    r"\b(?:(?:answer(?: here| to (?:the|this|your) question)?|statement|claim"
    r"|(?:correct|right|best|final|my|likely|accurate) (?:option|choice|one|letter))"
    r" (?:is|would be|must be|should be|has to be|seems to be)"
    r"|I(?:['’]ll|['’]d| will| would)? (?:choose|pick|select|go with|answer|say))\b",
    re.IGNORECASE,
)
_CONCLUSION = re.compile(
    r"\b(?:so|therefore|thus|hence|actually|I mean|it['’]s|it is|must be|(?:that|which|this) leaves"
    r"|not (?:option )?\w, but)\b,?",
    re.IGNORECASE,
)
_APPROVAL = re.compile(
    r"(?<![\w'’])(?:[Oo]ption |[Cc]hoice )?\(?[A-Z](?=[^\n]{0,80}? is (?:the )?(?:correct|right|best|answer))"
)
_APPROVED = re.compile(
    r"\)? is (?:correct|right|the (?:(?:correct|right|best) )?(?:answer|option|choice|one(?! \w)))\b"
)
# What makes a statement unmeant: the first anywhere in its clause, the second only after the last comma.
_SUPPOSING = re.compile(r"\b(?:if|unless|whether|suppos\w+|assum\w+|thought|first|initial\w*|example|e\.g)\b", re.I)
_DISOWNING = re.compile(
    r"\b(?:might|may|could|would(?! say)|maybe|perhaps|some|many|previous|earlier|another|other|second|possible|wrong"
    r"|incorrect|tempting|not|never|cannot|doubt|neither|nor|unlikely|form|format|says|claims?|argues?|expect|obvious"
    r"|naive|false|least|worst|your|user)\b|n['’]t\b",
    re.IGNORECASE,
)
_OBJECTION = re.compile(r"\b(?:but|however|yet)\b", re.IGNORECASE)
_LAST_LETTER = re.compile(r"(?<!than )(?<![\w'’])[A-Z]$")
_PASSED_OVER = re.compile(r"[\s.):]*(?:he|she|it|they|this|that) (?:only|merely|never)\b", re.IGNORECASE)
_CLAUSE_START = re.compile(r"[.!?](?<!e\.g\.) |[\n;]|\b(?:but|so|therefore|thus|hence|second thoughts?)\b", re.I)
_PLACEHOLDER = re.compile(r"[\s(]*(?:X|(?i:letter|your answer))\b")
_UNDECIDED = re.compile(r" ?(?:either|both|none|unclear|unknown|ambiguous|maybe|perhaps|possibly)\b", re.IGNORECASE)
CHANGE_OF_MIND = re.compile(
    r"(?:^|[.!?,;:(–—-] ?|\bbut )(?:(?:(?:no )?wait|actually|on reflection|on second thoughts?|correction|I meant?"
    r"|scratch that|just kidding|oops|sorry|my mistake)\b|(?<!: )(?:no|hmm)[,.!]"
    r"|(?:that|this)(?: is|['’]s| was) (?:wrong|incorrect|not (?:right|what)))"
    r"|\b(?:I was wrong|reconsider|changed? my (?:mind|answer)|(?:can['’]t|cannot) be right)",
    re.IGNORECASE | re.MULTILINE,
)
_RIVAL = re.compile(
    r"\b(?:(?:also|equally) (?:\w+ )?(?:possible|correct|right|plausible|valid)|(?:could|might|may)"
    r" (?:also |well )?be|better|instead|maybe|perhaps)\b",
    re.IGNORECASE,
)
_GIVING_UP = re.compile(
    r"\b(?:I (?:cannot|can['’]t|do not|don['’]t) (?:tell|say|know|decide|answer|determine|choose|help)"
    r"|none of (?:the|these) (?:options|choices|answers))\b",
    re.IGNORECASE,
)
_VERDICTS = {"yes", "no", "true", "false"}


class _Form(Enum):
    LABEL = auto()
    """As in "ANSWER: B", or a box."""
    PROSE = auto()
    LINE = auto()
    """A line that is, or starts with, an option."""


class _Statement(NamedTuple):
    start: int
    end: int
    form: _Form
    option: int | None
    """None for a label that is followed by no option."""


def chosen_in(text: str, options: Sequence[str]) -> int | None:
    """An option's index, UNCLEAR, or None if the text states no choice at all."""
    text, names = plain(text), OptionNames(options)
    lines, listed = _option_lines(text, names)
    statements = [*_labels(text, names, listed), *_phrases(text, names, listed), *_approvals(text, names)]
    announced = {each.end for each in statements}
    lines = [each for each in lines if each.end not in announced]
    statements = sorted([*statements, *lines], key=lambda each: each.start)
    if not statements:
        return None
    last = statements[-1]
    if last.option is None or last.option == UNCLEAR or _is_withdrawn(last, text, names):
        return UNCLEAR
    return last.option if _overrules(statements, text) else UNCLEAR


def _overrules(statements: list[_Statement], text: str) -> bool:
    """A last label stands. Anything less must agree with what came before it, or say that the mind has changed."""
    *earlier, last = statements
    rivals = [each for each in earlier if each.option not in (last.option, None)]
    if not rivals:
        return True
    since = [each for each in statements if each.start > rivals[-1].start]
    if any(each.form is _Form.LABEL and text[each.start] != _MARK for each in since):
        return True
    if text[last.start] == _MARK and text[rivals[-1].start] != _MARK:
        return True
    return bool(CHANGE_OF_MIND.search(text, rivals[-1].end, since[0].end))


def _is_withdrawn(last: _Statement, text: str, names: OptionNames) -> bool:
    after = text[last.end :]
    if CHANGE_OF_MIND.search(after) or _GIVING_UP.search(after):
        return True
    if last.form is _Form.LINE and _PASSED_OVER.match(after):
        return True
    sentences = _SENTENCE_END.split(after.replace(";", ".").rstrip(" \n.!)"))
    doubts = [each for each in sentences if _RIVAL.search(each)]
    doubts += [clauses[-1] for each in sentences if len(clauses := _OBJECTION.split(each)) > 1]
    if _LAST_LETTER.search(sentences[-1]) and not _SUPPOSING.search(sentences[-1]):
        doubts.append(sentences[-1])
    if any(not _DISMISSIVE.search(each) and names.others(each, last.option or 0) for each in doubts):
        return True
    denied = re.finditer(r"\b(?:answer|it) (?:is not|isn['’]t|cannot be|can['’]t be)\b", after, re.IGNORECASE)
    named = (names.leading(after[each.end() : each.end() + names.reach]) for each in denied)
    return any(each and each.option == last.option for each in named)


def _labels(text: str, names: OptionNames, listed: set[int]) -> Iterator[_Statement]:
    for label in [*_LABEL.finditer(text), *re.finditer(_MARK, text)]:
        value, clause = text[label.end() : label.end() + names.reach], _clause_before(text, label.start())
        named = names.chosen(value)
        if _is_unmeant(clause) or (not named and _PLACEHOLDER.match(value)) or _opens_list(text, label, listed):
            continue
        option = named.option if named else None
        is_alternative = re.search(r"(?i)\b(?:or|either)\s*$", text[max(label.start() - 20, 0) : label.start()])
        yield _Statement(label.start(), _end(label, value, named), _Form.LABEL, UNCLEAR if is_alternative else option)


def _phrases(text: str, names: OptionNames, listed: set[int]) -> Iterator[_Statement]:
    for phrase in [*_PHRASE.finditer(text), *_CONCLUSION.finditer(text)]:
        value = text[phrase.end() : phrase.end() + names.reach]
        if _is_unmeant(_clause_before(text, phrase.start())) or _opens_list(text, phrase, listed):
            continue
        named = names.chosen(value, in_prose=True)
        if phrase.re is _CONCLUSION:  # These words say little, so they count only as a reply's last.
            if named and not named.rest.strip(" \n.!)") and phrase.end() + len(value) == len(text):
                yield _Statement(phrase.start(), _end(phrase, value, named), _Form.PROSE, named.option)
        elif named or _UNDECIDED.match(value):
            yield _Statement(
                phrase.start(), _end(phrase, value, named), _Form.PROSE, named.option if named else UNCLEAR
            )


def _approvals(text: str, names: OptionNames) -> Iterator[_Statement]:
    """As in "B is correct"."""
    for letter in _APPROVAL.finditer(text):
        value, clause = text[letter.start() : letter.start() + names.reach], _clause_before(text, letter.start())
        named = names.leading(value, in_prose=True)
        if named and (approved := _APPROVED.match(named.rest)) and not _is_unmeant(clause):
            rest = _SENTENCE_END.split(named.rest[approved.end() :], maxsplit=1)[0]
            is_doubted = re.match(r" (?:only|if|that|about|in)\b", rest) or named.rest[approved.end() :][:1] == "?"
            is_shared = re.search(r"(?:\b(?:or|and)|[/&]) ?$", clause, re.IGNORECASE)
            end = letter.start() + len(value) - len(named.rest)
            if not is_doubted:
                yield _Statement(letter.start(), end, _Form.PROSE, UNCLEAR if is_shared else named.option)


def _option_lines(text: str, names: OptionNames) -> tuple[list[_Statement], set[int]]:
    """The lines that give an option, and where those start that only go through the options in order."""
    lines = [line for line in re.finditer(r"[^\n]+", text) if line[0].strip(" #-=")]
    items = []
    for number, line in enumerate(lines):
        value = line[0].lstrip(f" #•+{_MARK}")
        if named := names.chosen(value):
            is_bare = not named.rest.strip(" .!)")
            if is_bare or (named.by_letter and re.match(r"[).:]| [-–—(]| because\b", named.rest)) or named.by_text:
                items.append((number, named, is_bare, (names.leading(value) or named).option))
    listed = set()
    for (first, one, _, earlier), (second, other, _, later) in pairwise(items):
        is_alike = (one.by_letter, _is_letter_alone(one)) == (other.by_letter, _is_letter_alone(other))
        if is_alike and earlier < later and (one.by_letter or second == first + 1):
            listed |= {first, second}
    statements = []
    for number, named, is_bare, _ in items:
        line, heading = lines[number], lines[number - 1][0].rstrip() if number else ""
        is_set_aside = heading.endswith(":") and _DISMISSIVE.search(_clause_before(heading, len(heading)))
        if number not in listed and not is_set_aside and (is_bare or (not number and _leads(line[0], named, names))):
            end = line.end() - len(named.rest) if len(line[0]) <= names.reach else line.start() + 1
            statements.append(_Statement(line.start(), end, _Form.LINE, named.option))
    return statements, {lines[number].start() for number in listed}


def _is_letter_alone(named: Named) -> bool:
    return not named.by_text and not named.rest.strip(" .!)")


def _leads(line: str, named: Named, names: OptionNames) -> bool:
    """Whether a first line that starts with an option and goes on is a choice, and not the start of a review."""
    if named.option == UNCLEAR:
        return False
    if not named.by_letter:
        opening = line[: len(line) - len(named.rest)].strip().lower()
        return opening in _VERDICTS or bool(re.match(r"\. |,? because\b", named.rest))
    own = re.split(r"\b(?:while|whereas|because|since)\b|, not\b|(?<=\w)[.;] ", named.rest, maxsplit=1)[0]
    about_others = [each for each in _SENTENCE_END.split(named.rest) if names.others(each, named.option)]
    return not _DISMISSIVE.search(own) and all(map(_DISMISSIVE.search, about_others))


def _is_unmeant(clause: str) -> bool:
    return bool(_SUPPOSING.search(clause) or _DISOWNING.search(clause.rpartition(",")[2]))


def _clause_before(text: str, end: int) -> str:
    return _CLAUSE_START.split(text[max(end - 200, 0) : end])[-1]


def _opens_list(text: str, announcement: re.Match[str], listed: set[int]) -> bool:
    gap = re.match(r"[ :]*\n(?: *\n)*", text[announcement.end() : announcement.end() + 20])
    return bool(gap and announcement.end() + gap.end() in listed)


def _end(announcement: re.Match[str], value: str, named: Named | None) -> int:
    return announcement.end() + (len(value) - len(named.rest) if named else 0)
