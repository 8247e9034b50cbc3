"""Finding what producers and transcribers added between a release's header and its footer."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import takewhile

from qa_corpus.books.markers import CLOSING_LINE, fold
from qa_corpus.english.text import Span, paragraph_spans

_LONGEST_NOTE = 12_000
_LONGEST_CREDIT = 1_500
_EDGE = 3_000
_CHARACTERS_PER_EDITING_WORD = 250

_LICENCE_BLOCKS = [
    re.compile(r"<<this electronic version of[^<>]{0,1000}>>"),
    # The two prefaces that all the First Folio plays share.
    re.compile(r"executive director.s notes:(?:(?!executive director.s).){0,6000}?\ndavid reed\b", re.DOTALL),
]
_PRODUCER = r"(?:transcriber|scanner|preparer|redactor|proofreader|digitizer|(?:e-?text|e-?book|pg) editor)"
_REMARK = r"(?:note|comment|change|correction|amendment)s?"
_LABEL = rf"(?:original |additional )?(?:{_PRODUCER}\W?s?\W? +{_REMARK}|notes? (?:by|from|of) the {_PRODUCER})"
_ERRATA = re.compile(r"typographical errors corrected|errors and inconsistencies\b(?! [a-z])|errata \(noted by")
_HEADING = re.compile(rf"[\W_]*+(?:{_LABEL}(?![a-z])(?! [a-z])|{_ERRATA.pattern})")
_BRACKETED = re.compile(rf"[\[{{(][\s*_]*+(?:{_LABEL}|(?:note: +)?project\s+gutenberg)")
_BRACKETS = {"[": re.compile(r"[\[\]]"), "{": re.compile(r"[{}]"), "(": re.compile(r"[()]")}
_MENTIONS = [
    re.compile(r"ject[\W_]{0,80}gutenberg"),  # Also "Pro-" and "ject" on two lines.
    re.compile(r"gutenberg\.(?:org|net)"),
    re.compile(r"pg(?:dp|laf)\."),
    re.compile(r"distributed\s+proofread"),
    CLOSING_LINE,
]
_CREDIT = re.compile(
    r"[\W_]*+(?:(?:produced|prepared|transcribed|scanned|digiti[sz]ed|typed|proofread)(?: and \w+)? (?:by|from)\b"
    r"|this (?:file|text) was (?:produced|prepared|transcribed|scanned|created)"
    r"|(?:an )?anonymous volunteer|(?:credits|title|author|release date|language|character set encoding):)"
)
_COMPUTER_TALK = re.compile(
    r"\be-?(?:text|book)s?\b|https?://|\bwww\.|\w@\w+\.\w|\b(?:html|ascii|utf-8|unicode|ocr)\b|internet archive"
    r"|\b(?:scanned and proof|proofread by|proofed by)"
)
_EDITING_TALK = re.compile(
    r"\b(?:typo|spelling|spelt|misspel|punctuat|hyphen|italic|underscore|small cap|transcri|errors?\b|errat|misprint"
    r"|inconsisten|correct(?:ed|ion)|changed to|unchanged|retained|footnote|edition|e-?text|e-?book|public domain"
    r"|(?:the|this) (?:original|text)\b|printe[dr]|(?:page|pg|pp?)\.? ?\d)|[-=]>"
)
_MAKING_TALK = re.compile(
    r"\be-?texts?\b|\b(?:electronic|digital|online|computer)\s+(?:text|edition|version|form|file|copy)"
    r"|project\s+gutenberg|\b(?:ascii|ocr|scanner|scanning|word\s+processor|spell-?\s?check\w*|proof-?read(?:ing)?)\b"
    r"|\b(?:typ|key|scann|transcrib|digiti[sz])(?:ed|ing)\s+(?:in\s+|up\s+)?(?:this|the)\s+(?:\w+\s+)?(?:book|text|novel|work)"
)
_PREFACE = re.compile(
    r"[\W_]*+(?!.*\bauthor)(?:[\w'’-]+ ){0,3}"
    r"(?:preface|introduction|foreword|afterword|notes?|comments?|about th(?:is|e))"
    r"\b[^\n]{0,50}"
)
_NUMBERED_ITEM = re.compile(r"\d{1,2}[.)] +\w+(?:\W+\w+){2,}?(?:[\[:]|.*\b(?:is|are|been|was|were)\b)")
_PART = re.compile(r"[\W_]*+(?:chapter|book|part|act|canto|prologue|contents|dedicat\w+|author\W?s|(?:[ivx]+|\d+)\.?$)")
_PAGE_LABEL = re.compile(r"(?:page|pg|p)\.? ?\d+[.:]?")
_RULE = re.compile(r"[\s*_=+~—―\x1a-]*")


def licence_spans(text: str) -> list[Span]:
    folded = fold(text)
    return [match.span() for block in _LICENCE_BLOCKS for match in block.finditer(folded)]


def bracketed_note_spans(text: str) -> Iterator[Span]:
    folded, position = fold(text), 0
    while opening := _BRACKETED.search(folded, position):
        position = _closing_bracket(folded, opening.start()) or opening.end()
        if position > opening.end():
            yield opening.start(), position


def _closing_bracket(folded: str, start: int) -> int | None:
    """An unclosed note must not reach a stray bracket in the story, so a wide gap ends the search."""
    gap = folded.find("\n" * 5, start, start + _LONGEST_NOTE)
    depth = 0
    for bracket in _BRACKETS[folded[start]].finditer(folded, start, gap if gap > 0 else start + _LONGEST_NOTE):
        depth += 1 if bracket[0] == folded[start] else -1
        if depth == 0:
            return bracket.end()
        if depth > 3:
            break
    return None


def note_spans(text: str) -> list[Span]:
    folded, paragraphs = fold(text), paragraph_spans(text)
    finders = [_headed_notes, _volunteers_prefaces, _edge_notes, _mentions]
    return [span for find in finders for span in find(folded, paragraphs)]


def _headed_notes(folded: str, paragraphs: list[Span]) -> Iterator[Span]:
    end = 0
    for index, (start, stop) in enumerate(paragraphs):
        if start >= end and stop - start <= _LONGEST_NOTE and _HEADING.match(folded, start, stop):
            end = len(folded) if _is_closing_note(folded, paragraphs, index) else _note_end(folded, paragraphs, index)
            yield start, end


def _is_closing_note(folded: str, paragraphs: list[Span], index: int) -> bool:
    """Notes after the story run to the end of the text, whatever each of their paragraphs says."""
    start = paragraphs[index][0]
    if len(folded) - start > min(_LONGEST_NOTE, start):
        return False
    if _ERRATA.match(folded, start):
        return True
    rest = paragraphs[index + 1 :]
    # A list of corrections quotes the story, under the number of each page.
    if sum(bool(_PAGE_LABEL.fullmatch(folded, *span)) for span in rest) >= max(3, len(rest) / 4):
        return True
    return 2 * _size([span for span in rest if _is_about_editing(folded, span)]) >= _size(rest)


def _note_end(folded: str, paragraphs: list[Span], index: int) -> int:
    """A note goes on while its paragraphs talk about editing, up to the wide gap that opens a section."""
    start, end = paragraphs[index]
    for following in range(index + 1, len(paragraphs)):
        span = paragraphs[following]
        bare_heading = end - start < 40
        new_section = folded.count("\n", end, span[0]) > 3 and not bare_heading
        is_item = _NUMBERED_ITEM.match(folded, *span) and _size([span]) < _CHARACTERS_PER_EDITING_WORD
        if new_section or span[1] - start > _LONGEST_NOTE or not (is_item or _is_about_editing(folded, span)):
            break
        end = span[1]
    return end


def _volunteers_prefaces(folded: str, paragraphs: list[Span]) -> Iterator[Span]:
    """A section at either end that tells how the e-text was made. Only some of its paragraphs need say so."""
    for section in _sections(folded, paragraphs):
        start, end = section[0][0], section[-1][1]
        if _LONGEST_NOTE < start < len(folded) - _LONGEST_NOTE:
            continue
        making = [at for at, span in enumerate(section) if _MAKING_TALK.search(folded, *span)]
        is_headed = bool(_PREFACE.fullmatch(folded, *section[0]))
        terms = {term[0] for term in _MAKING_TALK.finditer(folded, start, end)}
        if not making or making[0] > 3 or (len(terms) < 2 and not (is_headed and making[0] < 2)):
            continue
        last = making[0]
        for at in range(last + 1, len(section)):
            if at - last <= 3 and (at in making or _is_about_editing(folded, section[at])):
                last = at
        # The story may follow with no heading of its own. A last word of thanks, or a signature, is short.
        if (
            is_headed
            and end < len(folded.rstrip())
            and end - section[last][1] < min(_LONGEST_CREDIT, (end - start) / 2)
        ):
            last = len(section) - 1
        first = 0 if is_headed else making[0]
        if section[last][1] - section[first][0] <= _LONGEST_NOTE and (is_headed or last - first < 2 * len(making) + 1):
            yield section[first][0], section[last][1]


def _sections(folded: str, paragraphs: list[Span]) -> Iterator[list[Span]]:
    """One opens at a wide gap, and at the heading of a preface or a chapter."""
    section: list[Span] = []
    for span in paragraphs:
        is_bare = len(section) == 1 and _PREFACE.fullmatch(folded, *section[0])
        is_apart = section and not is_bare and folded.count("\n", section[-1][1], span[0]) > 3
        is_heading = span[1] - span[0] < 80 and (_PREFACE.fullmatch(folded, *span) or _PART.match(folded, *span))
        if section and (is_apart or is_heading):
            yield section
            section = []
        section.append(span)
    if section:
        yield section


def _is_about_editing(folded: str, span: Span) -> bool:
    return len(_EDITING_TALK.findall(folded, *span)) * _CHARACTERS_PER_EDITING_WORD >= _size([span])


def _edge_notes(folded: str, paragraphs: list[Span]) -> Iterator[Span]:
    for start, end in paragraphs:
        at_edge = start < _EDGE or end > len(folded) - _EDGE
        if at_edge and end - start <= _LONGEST_CREDIT and _COMPUTER_TALK.search(folded, start, end):
            yield start, end


def _mentions(folded: str, paragraphs: list[Span]) -> Iterator[Span]:
    """The paragraphs that name Project Gutenberg, or only the lines where a paragraph is too long for a note."""
    for pattern in _MENTIONS:
        position = 0
        while mention := pattern.search(folded, position):
            first, last = (_unit_around(folded, paragraphs, at) for at in [mention.start() + 1, mention.end() - 1])
            yield first[0], last[1]
            position = max(last[1], mention.end())


def _unit_around(folded: str, paragraphs: list[Span], offset: int) -> Span:
    line_start, line_end = folded.rfind("\n", 0, offset) + 1, folded.find("\n", offset)
    line_end = line_end if line_end >= 0 else len(folded)
    start, end = paragraphs[bisect_left(paragraphs, (line_end,)) - 1]
    return (start, end) if end - start <= _LONGEST_CREDIT else (line_start, line_end)


def credit_and_rule_spans(text: str) -> list[Span]:
    """Only at the very edges: past the title, "Produced by" belongs to a play's first performance."""

    def is_rule(span: Span) -> bool:
        return bool(_RULE.fullmatch(text, *span))

    def is_credit(span: Span) -> bool:
        return _size([span]) <= _LONGEST_CREDIT and bool(_CREDIT.match(fold(text[span[0] : span[1]])))

    paragraphs = paragraph_spans(text)
    opening = takewhile(lambda span: is_rule(span) or is_credit(span), paragraphs)
    return [*opening, *takewhile(is_rule, reversed(paragraphs))]


def _size(spans: list[Span]) -> int:
    return sum(end - start for start, end in spans)
